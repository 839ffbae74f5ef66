//! `doctor`: checks what a build and a capture need, and says how to fix what fails.

use std::io::{self, Write};
use std::process::ExitCode;

use serde::Serialize;
use sqtt_record::Rocprofv3;
use sqtt_setup::doctor::{self, Check, Status};
use sqtt_setup::{Error, Installation};

use crate::flags::{self, CompilerArgs};
use crate::output::{self, Document, inert};

#[derive(clap::Args)]
#[command(after_help = "The exit status is 1 if a build with markers would fail. Warnings leave it at 0.")]
pub struct Args {
    #[command(flatten)]
    compiler: CompilerArgs,
    /// The target to compile the test kernel for
    #[arg(short, long, default_value = "gfx942")]
    target: String,
    /// The form of the result
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

#[derive(Serialize)]
struct Json<'a> {
    checks: &'a [Check],
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let mut checks =
        doctor::check_build(args.compiler.compiler.as_deref(), &args.target, &flags::environment_settings());
    let roctx = Installation::any_roctx_library().map(|library| library.display().to_string());
    checks.extend([
        Check::new("ROCTx", Status::Warning, roctx),
        Check::new(Rocprofv3::NAME, Status::Warning, profiler()),
    ]);
    output::emit(None, |out| match args.format {
        Format::Table => checks.iter().try_for_each(|check| write_check(out, check)),
        Format::Json => output::write_json(
            out,
            &Document { format: "sqtt-markers-doctor", version: 1, body: Json { checks: &checks } },
        ),
    })?;
    Ok(ExitCode::from(u8::from(checks.iter().any(|check| check.status == Status::Failed))))
}

fn profiler() -> Result<String, Error> {
    let fix = "Only `record` on a GPU needs it. Install rocprofiler-sdk of ROCm 7 or later, and put its bin on PATH.";
    let path = Rocprofv3::locate().map_err(|_| Error::fixable("not on PATH, in $ROCM_PATH or in /opt/rocm", fix))?;
    let traces = Rocprofv3::open(&path).and_then(|profiler| profiler.require(["--att"]));
    traces.map(|()| path.display().to_string()).map_err(|error| Error::fixable(error.to_string(), fix))
}

fn write_check(out: &mut dyn Write, check: &Check) -> io::Result<()> {
    let status = match check.status {
        Status::Ok => "ok",
        Status::Warning => "warning",
        Status::Failed => "FAILED",
    };
    let mut label = format!("{status:<9}{}", check.name);
    for line in check.detail.lines().chain(check.fix.iter().flat_map(|fix| fix.lines())) {
        writeln!(out, "{:<20}{}", std::mem::take(&mut label), inert(line))?;
    }
    Ok(())
}
