//! `report` and `diff`, through the command.

mod bad_input;
mod browser;
mod diff;
mod end_to_end;
mod inputs;
mod outputs;
mod perfetto;
mod real;
mod scopes;
mod support;
