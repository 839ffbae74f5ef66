//! `flags`: what a compile or a link needs.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgMatches};
use sqtt_format::options::{SPECS, Settings, Spec};
use sqtt_setup::{Flags, IDS_FILE, Installation, quote};

use crate::output::{self, Document};

const EXAMPLES: &str = "Examples:
  hipcc $(sqtt-markers flags) app.cpp -o app
  hipcc $(sqtt-markers flags --mode map --functions 10) -c kernels.hip
  hipcc $(sqtt-markers flags --roctx --link) kernels.o main.o -o app

An option that is not given is taken from its variable in the environment, if that is set.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    compiler: CompilerArgs,
    /// Only the flags for compiling
    #[arg(long, conflicts_with = "link")]
    compile: bool,
    /// Only the flags for linking
    #[arg(long)]
    link: bool,
    /// Only the flags that complete the scope map when the HIP compiler links with -fgpu-rdc
    #[arg(long, conflicts_with_all = ["compile", "link"])]
    device_link: bool,
    /// Also the ROCTx headers and library of sqtt-markers, in place of ROCm's
    #[arg(long)]
    roctx: bool,
    /// The form of the result
    #[arg(long, value_enum, default_value_t = Format::Shell)]
    format: Format,
    #[command(flatten)]
    options: OptionArgs,
}

#[derive(clap::Args)]
pub struct CompilerArgs {
    /// The hipcc or clang++ that builds your program [default: $HIPCXX, or hipcc]
    #[arg(long, value_name = "PROGRAM")]
    pub compiler: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Words on one line
    Shell,
    /// One flag on each line, unquoted
    Lines,
    /// The lists `compile`, `link` and `device_link`
    Json,
}

/// One argument for each build option.
struct OptionArgs(Settings);

fn specs() -> impl Iterator<Item = Spec> {
    SPECS.into_iter().chain([Spec { name: IDS_FILE, default: "", allowed: "the path of a JSON file for the ID table" }])
}

/// The build options that the environment sets.
pub fn environment_settings() -> Settings {
    specs().filter_map(|spec| Some((spec.name.to_owned(), env::var_os(spec.name)?.to_string_lossy().into()))).collect()
}

/// `SQTT_INSTRUMENT_FUNCTIONS` is `--functions`, and also `--instrument-functions`.
fn argument(spec: Spec) -> Arg {
    let full = spec.name.trim_start_matches("SQTT_").to_ascii_lowercase().replace('_', "-");
    let short = full.strip_prefix("instrument-").map(str::to_owned);
    let default = if spec.default.is_empty() { String::new() } else { format!(" [default: {}]", spec.default) };
    let argument = Arg::new(spec.name)
        .aliases(short.as_ref().map(|_| full.clone()))
        .long(short.unwrap_or(full))
        .value_name("VALUE")
        .allow_negative_numbers(true)
        .help_heading("Build options")
        .help(format!("{}: {}{default}", spec.name, spec.allowed));
    let is_switch = spec.allowed.contains("true or on");
    if is_switch { argument.num_args(0..=1).default_missing_value("1") } else { argument }
}

impl clap::Args for OptionArgs {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(specs().map(argument))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for OptionArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut options = Self(environment_settings());
        options.update_from_arg_matches(matches).map(|()| options)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for spec in specs() {
            // The pass takes an empty value as none given, and would fall back on the environment.
            let given = |value: &String| if value.is_empty() { spec.default.to_owned() } else { value.clone() };
            self.0.extend(matches.get_one(spec.name).map(|value| (spec.name.to_owned(), given(value))));
        }
        Ok(())
    }
}

/// `hipcc $(sqtt-markers flags ...)` ignores our exit status, and must not quietly build without markers.
pub fn stop_the_compile() {
    let _ = output::emit(None, |out| writeln!(out, "--sqtt-markers-flags-failed"));
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let flags = Installation::for_compiler(args.compiler.compiler.as_deref())
        .and_then(|installation| Flags::new(&installation, &args.options.0, args.roctx));
    let mut flags = flags.inspect_err(|_| {
        if matches!(args.format, Format::Shell) {
            stop_the_compile();
        }
    })?;
    if args.link || args.device_link {
        flags.compile.clear();
    }
    if args.compile || args.device_link {
        flags.link.clear();
    }
    let words = || flags.compile.iter().chain(&flags.link).chain(flags.device_link.iter().filter(|_| args.device_link));
    if matches!(args.format, Format::Shell) && words().any(|word| quote(word) != **word) {
        output::note("a path needs quoting, which $(...) alone does not undo: use eval, or --format lines");
    }
    output::emit(None, |out| match args.format {
        Format::Shell => writeln!(out, "{}", Vec::from_iter(words().map(|word| quote(word))).join(" ")),
        Format::Lines => words().try_for_each(|word| writeln!(out, "{word}")),
        Format::Json => output::write_json(out, &Document { format: "sqtt-markers-flags", version: 1, body: &flags }),
    })?;
    Ok(ExitCode::SUCCESS)
}
