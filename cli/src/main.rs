//! The `sqtt-markers` command: arguments and presentation only.

mod cost;
mod decode;
mod list_ids;
mod output;
mod targets;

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
enum Command {
    /// List the marker IDs of a program, an ID file or a capture
    ListIds(list_ids::Args),
    /// Show what markers did to each kernel's registers, spills and occupancy
    Cost(cost::Args),
    /// Print the waves and words of one raw thread trace (.att)
    Decode(decode::Args),
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::ListIds(args) => list_ids::run(&args),
        Command::Cost(args) => cost::run(&args),
        Command::Decode(args) => decode::run(&args),
    }
}

fn main() -> ExitCode {
    run(Cli::parse().command).unwrap_or_else(|error| {
        output::note(format_args!("{error:#}"));
        ExitCode::from(2)
    })
}
