//! `report`: where the cycles of a capture went, in the form that the user asks for.

mod csv;
mod folded;
mod host;
mod html;
mod perfetto;
mod table;
mod varint;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use sqtt_trace::profile::{ProblemKind, Profile};

use crate::captures::CaptureArgs;
use crate::output;
pub use table::write as write_table;

const EXAMPLES: &str = "Examples:
  sqtt-markers report run
  sqtt-markers report run -o run.html           # flame graph, timeline and table in one file
  sqtt-markers report run -o baseline.json      # for scripts, and for `diff` later
  sqtt-markers report trace.att --program app

The exit status is 1 if a file was bad and the rest was reported, and 2 if nothing could be.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
    /// Stacks for flame graph tools
    Folded,
    /// A trace for ui.perfetto.dev, with a track for each wave
    #[value(aliases = ["pftrace", "perfetto-trace"])]
    Perfetto,
    /// One page with a flame graph, a timeline and the table
    #[value(alias = "htm")]
    Html,
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Capture folders, ui_output folders, .att files, code.json, stats_*.csv and PC samples, or one saved JSON report
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The program or ID file that names the markers, if the capture has no .out files
    #[arg(short, long, value_name = "FILE")]
    program: Option<PathBuf>,
    #[command(flatten)]
    capture: CaptureArgs,
    /// Skip instruction tokens: faster, and without the reasons
    #[arg(long)]
    no_detail: bool,
    /// The form of the result [default: by the extension of --output, or else table]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The most scopes, points and waves on a timeline
    #[arg(long, value_name = "N", default_value_t = 10_000_000, value_parser = clap::value_parser!(u64).range(1..=1 << 31))]
    max_slices: u64,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let file = args.output.as_deref();
    let format = args.format.or_else(|| output::format_of_file(file)).unwrap_or(Format::Table);
    let is_for_terminal = file.is_none() && io::stdout().is_terminal();
    let has_timeline = matches!(format, Format::Perfetto | Format::Html);
    ensure!(!(has_timeline && is_for_terminal), "this format is not for a terminal: name a file with --output");
    let max_slices = if has_timeline { args.max_slices } else { 0 };
    let profile = args.capture.read(&args.paths, args.program.as_deref(), args.no_detail, max_slices)?;
    ensure!(
        format != Format::Perfetto || !profile.timeline.groups.is_empty() || profile.kernels.is_empty(),
        "a Perfetto trace needs the times of waves, and this input has only their sums: pass the thread trace"
    );

    let title = Vec::from_iter(args.paths.iter().map(|path| path.display().to_string())).join(", ");
    output::emit(file, |out| match format {
        Format::Table => table::write(out, &profile),
        Format::Json => output::write_json(out, &profile),
        Format::Csv => csv::write(out, &profile),
        Format::Folded => folded::write(out, &profile),
        Format::Perfetto => perfetto::write(out, &profile),
        Format::Html => html::write(out, &profile, &title),
    })?;
    if matches!(format, Format::Csv | Format::Folded) && profile.kernels.is_empty() && profile.host.is_some() {
        output::note("this format has only device scopes, and there are none: the host's side is in the other formats");
    }
    // A table on standard output has said all this, except to someone who watches only for errors.
    if format != Format::Table || file.is_some() {
        table::remarks(&profile).iter().for_each(output::note);
    } else if !is_for_terminal {
        bad_files(&profile).for_each(output::note);
    }
    Ok(if bad_files(&profile).next().is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn bad_files(profile: &Profile) -> impl Iterator<Item = &impl std::fmt::Display> {
    use ProblemKind::*;
    profile.problems.iter().filter(|problem| matches!(problem.kind, Unreadable | EmptyBuffer | Damaged))
}
