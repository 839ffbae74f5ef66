//! The `sqtt-markers` command: arguments and presentation only.

mod captures;
mod cost;
mod decode;
mod diff;
mod doctor;
mod flags;
mod list_ids;
mod manual;
mod output;
mod record;
mod report;
mod scopes;
mod setup;
mod targets;
mod wording;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

const EXAMPLES: &str = "Examples:
  hipcc $(sqtt-markers flags) app.cpp -o app
  sqtt-markers list-ids app
  sqtt-markers record -o run -- ./app
  sqtt-markers report run";

/// Shows where the cycles go inside an AMD GPU kernel.
#[derive(Parser)]
#[command(name = "sqtt-markers", version, after_help = EXAMPLES)]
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
    /// Run a program under rocprofv3 with the flags that its markers need, and report
    Record(record::Args),
    /// List the instruction bytes and address ranges of each scope of a program
    Scopes(scopes::Args),
    /// Show where the cycles of a capture went, scope by scope
    Report(report::Args),
    /// Compare two captures or saved reports, with a verdict for CI
    Diff(diff::Args),
    /// Print the waves and words of one raw thread trace (.att)
    Decode(decode::Args),
    /// Print the flags that a compile or a link with markers needs
    Flags(flags::Args),
    /// Build the plugin and the ROCTx library for your compiler, and install them for this user
    Setup(setup::Args),
    /// Check the compiler, the plugin, the headers and rocprofv3, and say how to fix what fails
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions(manual::CompletionsArgs),
    /// Print the manual page
    Man,
    /// Copy this build into a prefix, as `make install` does
    #[command(hide = true)]
    Install(setup::InstallArgs),
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::ListIds(args) => list_ids::run(&args),
        Command::Cost(args) => cost::run(&args),
        Command::Scopes(args) => scopes::run(&args),
        Command::Decode(args) => decode::run(&args),
        Command::Flags(args) => flags::run(&args),
        Command::Setup(args) => setup::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Completions(args) => manual::completions(&args),
        Command::Man => manual::man(),
        Command::Install(args) => setup::install(&args),
        Command::Record(args) => record::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Diff(args) => diff::run(&args),
    }
}

fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        if error.use_stderr() && std::env::args_os().nth(1).is_some_and(|command| command == "flags") {
            flags::stop_the_compile();
        }
        error.exit()
    });
    run(cli.command).unwrap_or_else(|error| {
        output::note(format_args!("{error:#}"));
        ExitCode::from(2)
    })
}
