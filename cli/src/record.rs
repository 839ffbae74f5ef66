//! `record`: from a program to a capture and its report.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use regex::Regex;
use sqtt_launch_log::{Dispatches, Process, Regions, Selection};
use sqtt_record::{Error, Folder, Invocation, Markers, Method, Plan, Request, Rocprofv3};
use sqtt_setup::{Installation, quote};
use sqtt_trace::profile::Profile;

use crate::captures::CaptureArgs;
use crate::targets::TargetArgs;
use crate::wording::counted;
use crate::{output, report};

const EXAMPLES: &str = "Examples:
  sqtt-markers record -o run -- ./app
  sqtt-markers record -o run --kernel gemm --dispatch 3 -- ./app
  sqtt-markers record -o run --range 'step 10$' --program libops.so -- python train.py
  sqtt-markers record -o run --host-only -- ./app

The exit status is the program's.";

#[derive(Clone, Copy, clap::ValueEnum)]
enum MethodName {
    /// The thread trace
    Trace,
    /// PC samples, from gfx90a
    HostTrap,
    /// PC samples with stall reasons, from gfx942
    Stochastic,
}

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
    /// The folder for the capture. It must not hold another [default: sqtt-capture, sqtt-capture-2, ...]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The library, program or ID file with the markers, if PROGRAM is a script or a launcher. Can be repeated
    #[arg(short, long, value_name = "FILE")]
    program: Vec<PathBuf>,
    #[command(flatten)]
    targets: TargetArgs,
    /// Log only host ranges and launches. This needs no rocprofv3
    #[arg(long, conflicts_with_all = ["method", "rocprofv3", "rocprofv3_arg"])]
    host_only: bool,
    /// Print the command instead of running it
    #[arg(short = 'n', long)]
    dry_run: bool,

    /// Only launches inside a host range whose name matches this regular expression
    #[arg(short, long, value_name = "REGEX", help_heading = "What to capture")]
    range: Option<Regex>,
    /// Only kernels whose name matches this regular expression [default: those of the ID table]
    #[arg(short, long, value_name = "REGEX", help_heading = "What to capture")]
    kernel: Option<Regex>,
    /// Which launches of each kernel, from 1: 3, 2-5 or 1,4-6 [default: the first; all in a range or region]
    #[arg(short, long, value_name = "LIST", help_heading = "What to capture")]
    dispatch: Option<Dispatches>,
    /// Start paused, and collect only from roctxProfilerResume to roctxProfilerPause
    #[arg(long, help_heading = "What to capture")]
    selected_regions: bool,
    /// Let resumes and pauses nest
    #[arg(long, help_heading = "What to capture")]
    selected_regions_ref_count: bool,

    /// What collects the device's side [default: trace; host-trap for SQTT_MODE=map on gfx9]
    #[arg(short, long, value_enum, help_heading = "How")]
    method: Option<MethodName>,
    /// The CU to trace in detail [default: one that SQTT_SCOPE_CU admits]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(0..16), help_heading = "How")]
    target_cu: Option<u32>,
    /// The shader engines to trace [default: 0x1]
    #[arg(long, value_name = "MASK", value_parser = parse_mask, help_heading = "How")]
    shader_engines: Option<u32>,
    /// The trace buffer, from 1M to 2G [default: 384M; 1G for addresses or markers on more than two CUs]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, help_heading = "How")]
    buffer_size: Option<u64>,
    /// Leave instruction tokens out of the trace: smaller, and without the reasons
    #[arg(long, help_heading = "How")]
    no_detail: bool,
    /// The time between PC samples [default: 1 microsecond; 1048576 cycles if stochastic]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..), help_heading = "How")]
    interval: Option<u64>,
    /// The rocprofv3 to run [default: on PATH, under ROCM_PATH or in /opt/rocm]
    #[arg(long, value_name = "FILE", help_heading = "How")]
    rocprofv3: Option<PathBuf>,
    /// One more argument for rocprofv3, such as --att-gpu-index=0. Can be repeated
    #[arg(long, value_name = "ARG", allow_hyphen_values = true, help_heading = "How")]
    rocprofv3_arg: Vec<OsString>,
}

fn parse_mask(text: &str) -> Result<u32, &'static str> {
    let lower = text.to_ascii_lowercase();
    let mask = lower.strip_prefix("0x").map_or_else(|| lower.parse(), |hex| u32::from_str_radix(hex, 16));
    mask.ok().filter(|&mask| mask != 0).ok_or("use a non-zero mask of up to 32 bits, such as 0xF")
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let upper = text.to_ascii_uppercase();
    let (digits, unit) = upper.split_at(upper.find(|it: char| !it.is_ascii_digit()).unwrap_or(upper.len()));
    let shift = match unit.trim_start() {
        "" | "B" => Some(0),
        "K" | "KB" | "KIB" => Some(10),
        "M" | "MB" | "MIB" => Some(20),
        "G" | "GB" | "GIB" => Some(30),
        _ => None,
    };
    let bytes = digits.parse::<u64>().ok().zip(shift).and_then(|(number, shift)| number.checked_mul(1 << shift));
    bytes.filter(|bytes| (1 << 20..=2 << 30).contains(bytes)).ok_or("use a whole size from 1M to 2G, such as 512M")
}

impl Args {
    fn request(&self) -> Request {
        // The library reads an empty variable as none, and the empty pattern matches every name.
        let text = |pattern: &Regex| if pattern.as_str().is_empty() { "^".to_owned() } else { pattern.to_string() };
        let method = self.method.map(|name| match name {
            MethodName::Trace => Method::Trace,
            MethodName::HostTrap => Method::HostTrap,
            MethodName::Stochastic => Method::Stochastic,
        });
        Request {
            method: if self.host_only { Some(Method::HostOnly) } else { method },
            regions: Regions { selected: self.selected_regions, ref_count: self.selected_regions_ref_count },
            selection: Selection {
                range: self.range.as_ref().map(text),
                kernel: self.kernel.as_ref().map(text),
                dispatches: self.dispatch.clone(),
            },
            target_cu: self.target_cu,
            shader_engines: self.shader_engines,
            buffer_bytes: self.buffer_size,
            no_detail: self.no_detail,
            interval: self.interval,
        }
    }

    /// The ID tables, and the file that names the scopes of PC samples.
    fn markers(&self, executable: PathBuf) -> Result<(Markers, Option<PathBuf>), Error> {
        if self.host_only {
            return Ok(Default::default());
        }
        if let Some(first) = self.program.first() {
            return Ok((Markers::of_named(&self.program, &self.targets.filter())?, Some(first.clone())));
        }
        let markers = Markers::of_command(&executable, &self.targets.filter())?;
        if markers.is_empty() {
            output::note(format_args!(
                "{} has no ID table, so the default options are assumed. If its markers are in another file, name \
                 that with --program; if it was built without them, see `sqtt-markers flags`",
                executable.display()
            ));
        }
        let program = (!markers.is_empty()).then_some(executable);
        Ok((markers, program))
    }

    /// rocprofv3 and the user's own arguments for it, once it is known to have the plan's options.
    fn profiler(&self, plan: &Plan) -> Result<Vec<OsString>, Error> {
        if self.host_only {
            return Ok(Vec::new());
        }
        let path = match self.rocprofv3.clone().map_or_else(Rocprofv3::locate, Ok) {
            Ok(path) => {
                Rocprofv3::open(&path)?.require(plan.flags.iter().map(|(flag, _)| *flag).chain(Invocation::OPTIONS))?;
                path
            }
            Err(_) if self.dry_run => {
                output::note("rocprofv3 is not installed here, so these flags were not checked against it");
                Rocprofv3::NAME.into()
            }
            Err(error) => return Err(error),
        };
        Ok([path.into()].into_iter().chain(self.rocprofv3_arg.iter().cloned()).collect())
    }
}

fn shell_line(invocation: &Invocation) -> String {
    let quoted = |word: &OsString| quote(&word.to_string_lossy()).into_owned();
    let settings =
        invocation.environment.iter().filter_map(|(name, value)| Some(format!("{name}={}", quoted(value.as_ref()?))));
    Vec::from_iter(settings.chain(invocation.words.iter().map(quoted))).join(" ")
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    /// As a shell's.
    const NOT_EXECUTABLE: u8 = 126;
    const NOT_FOUND: u8 = 127;
    record(args).or_else(|error| match error.downcast_ref() {
        Some(Error::Start { error: cause, .. }) => {
            output::note(&error);
            Ok(if cause.kind() == ErrorKind::NotFound { NOT_FOUND } else { NOT_EXECUTABLE }.into())
        }
        _ => Err(error),
    })
}

fn record(args: &Args) -> anyhow::Result<ExitCode> {
    let (markers, program) = args.markers(sqtt_record::find_program(args.command[0].as_ref())?)?;
    let plan = Plan::new(&args.request(), &markers)?;
    let folder = Folder::choose(args.output.as_deref())?;
    let library = Installation::any_roctx_library()?;
    let invocation = Invocation::new(&plan, &args.profiler(&plan)?, &library, folder.path(), &args.command)?;
    if args.dry_run {
        output::emit(None, |out| writeln!(out, "{}", shell_line(&invocation)))?;
        return Ok(ExitCode::SUCCESS);
    }

    folder.claim(&shell_line(&invocation))?;
    let (pid, status) = invocation.run().inspect_err(|_| folder.release_if_empty())?;
    let logs = folder.finish_logs(|journal| {
        output::note(format_args!(
            "waiting for the processes that still have {} open. After Ctrl-C, `report` reads it as it is",
            journal.display()
        ));
    });
    let process = Process { pid, exited: status.code().is_some(), ..Process::default() };
    let logs = logs.and_then(|()| if args.host_only { folder.ensure_log(&process) } else { Ok(()) });
    // A thread trace comes with the code objects that ran.
    let shown = show(folder.path(), program.as_deref().filter(|_| plan.method != Method::Trace), &plan);
    folder.release_if_empty();
    match logs.map_err(anyhow::Error::from).and(shown) {
        Err(error) if status.success() => return Err(error),
        Err(error) => output::note(format_args!("{error:#}")),
        Ok(()) => {}
    }
    if !status.success() {
        output::note(format_args!("the program ended with {status}"));
    }
    Ok(sqtt_record::end_like(status))
}

/// Prints the report, and why the capture is empty if it is.
fn show(folder: &Path, program: Option<&Path>, plan: &Plan) -> anyhow::Result<()> {
    let profile = match CaptureArgs::default().read(&[folder.to_owned()], program, false, 0) {
        Err(error) if matches!(error.downcast_ref(), Some(sqtt_trace::capture::Error::NoTrace { .. })) => {
            Profile::default()
        }
        profile => profile?,
    };
    output::emit(None, |out| report::write_table(out, &profile))?;
    for line in [why_empty(&profile, plan), left_out(&profile, plan)].into_iter().flatten() {
        output::note(line);
    }
    if profile.host.is_some() || !profile.kernels.is_empty() {
        output::note(format_args!("the capture is in {}", folder.display()));
    }
    Ok(())
}

fn why_empty(profile: &Profile, plan: &Plan) -> Option<String> {
    let (launches, collected) = profile.host.as_ref().map_or((0, 0), |host| (host.launches, host.collected));
    let why = match plan.method {
        _ if !profile.kernels.is_empty() => return None,
        _ if launches == 0 => "no kernel launch was seen. The program made none, or reached HIP through dlsym",
        _ if collected == 0 => "no launch was collected",
        Method::HostOnly => return None,
        Method::Trace if plan.settings.selection.is_empty() && !plan.settings.regions.selected => {
            "kernels ran, but no wave was traced. Check rocprofv3's messages, --kernel and --dispatch; for a small \
             grid, trace more --shader-engines"
        }
        Method::Trace => {
            "kernels were selected, but no wave was traced. Check rocprofv3's messages; for a small grid, \
             trace more --shader-engines"
        }
        Method::HostTrap | Method::Stochastic => {
            "kernels ran, but no sample was taken. Check rocprofv3's messages, or lower --interval"
        }
    };
    Some(format!("the capture is empty: {why}"))
}

/// Tells of the kernels that ran and that the derived filter kept out, as they may have markers of their own.
fn left_out(profile: &Profile, plan: &Plan) -> Option<String> {
    let filter = Regex::new(plan.derived_filter.as_ref()?).ok()?;
    let kernels = profile.host.as_ref()?.ranges.iter().flat_map(|range| &range.kernels);
    let others = kernels.filter(|kernel| kernel.collected > 0 && !filter.is_match(&kernel.name));
    let names = std::collections::BTreeSet::from_iter(others.map(|kernel| sqtt_trace::host::base_name(&kernel.name)));
    let (count, first) = (counted(names.len() as u64, "other kernel"), names.first()?);
    Some(format!("{count} ran untraced, such as {first}: the ID table has no markers there. Add --kernel or --program"))
}
