//! Reads AMD GPU code objects and captures into one profile model.

pub mod att;
pub mod capture;
pub mod host;
pub mod profile;

pub mod file;
mod headings;
pub mod program;
