//! Installing sqtt-markers and building with it, as a user outside the checkout does.

mod build_systems;
mod compilers;
mod doctor;
mod flags;
mod packages;
mod user;
