//! The pass and the headers, through the real compiler and by executing what it builds.

mod addresses;
mod automatic;
mod builds;
mod faults;
mod generated;
mod generated_maps;
mod generator;
mod guards;
mod headers;
mod ids_file;
mod linking;
mod lowering;
mod options;
mod scopes;
mod seeds;
mod support;
mod workloads;
