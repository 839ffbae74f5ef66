//! Map mode: the code stays as it is, the map is right, and figures for instructions are summed by it.

mod code;
mod debugging;
mod listings;
mod origins;
mod real;
mod samples;
mod scopes;
mod support;
