//! The `sqtt-markers` command: arguments and presentation only.

pub mod output;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Shows where the cycles go inside an AMD GPU kernel.
#[derive(Parser)]
#[command(name = "sqtt-markers", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {}
}

fn main() -> ExitCode {
    run(Cli::parse().command).unwrap_or_else(|error| {
        output::note(format_args!("{error:#}"));
        ExitCode::from(2)
    })
}
