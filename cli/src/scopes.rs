//! `scopes`: where each scope's instructions lie in a program.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use regex::Regex;
use sqtt_trace::program::{Layout, Program};

use crate::output::Column::{Number, Text};
use crate::output::{self, Document, Format, OutputArgs, Table, inert};
use crate::targets::TargetArgs;
use crate::wording::{grouped, indented, joined, percent};

const EXAMPLES: &str = "Examples:
  sqtt-markers scopes app
  sqtt-markers scopes app --kernel gemm --target gfx942
  sqtt-markers scopes app --format json         # with the address ranges";

const NO_SCOPES: &str = "no instruction lies in a scope: the source has none, it was compiled without \
    -DSQTT_ENABLED=1, or the device code was stripped of its debug information";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// An executable, library, object, archive, bundle or code object, or a capture with .out files
    path: PathBuf,
    #[command(flatten)]
    targets: TargetArgs,
    /// Only kernels whose name matches this regular expression
    #[arg(short, long, alias = "match", value_name = "REGEX")]
    kernel: Option<Regex>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let path = args.path.display();
    let program = Program::open(&args.path, &args.targets.filter())?.require_code()?;
    let maps = program.map(|code| match code.section(sqtt_format::TABLE_SECTION)? {
        Some(_) => Ok(Some((code.target().to_owned(), code.scope_map()?))),
        None => Ok(None),
    })?;
    let maps = Vec::from_iter(maps.into_iter().flatten());
    anyhow::ensure!(
        !maps.is_empty(),
        "{path}: it has no scope map, because it was built without the plugin. `sqtt-markers flags` prints the flags"
    );
    let mut layout = Layout::default();
    for (target, map) in &maps {
        layout.add(target, map, |name| args.kernel.as_ref().is_none_or(|pattern| pattern.is_match(name)));
    }
    anyhow::ensure!(args.kernel.is_none() || !layout.scopes.is_empty(), "{path}: no kernel matches the pattern");
    if !maps.iter().any(|(_, map)| map.has_scopes()) {
        output::note(format_args!("{path}: {NO_SCOPES}"));
    }
    if let Some(caveat) = maps.iter().find_map(|(_, map)| map.caveat()) {
        output::note(format_args!("{path}: {caveat}"));
    }
    output::emit(args.output.output.as_deref(), |out| match args.output.format() {
        Format::Table => write_text(out, &layout),
        Format::Csv => write_csv(out, &layout),
        Format::Json => output::write_json(out, &Document { format: "sqtt-markers-scopes", version: 1, body: &layout }),
    })?;
    Ok(ExitCode::SUCCESS)
}

fn write_text(out: &mut dyn Write, layout: &Layout) -> io::Result<()> {
    for (index, scopes) in layout.scopes.chunk_by(|_, next| !next.path.is_empty()).enumerate() {
        let root = &scopes[0];
        writeln!(out, "{}{} ({})\n", if index > 0 { "\n" } else { "" }, inert(&root.kernel), inert(&root.target))?;
        let mut table = Table::new([Text("Scope"), Number("Bytes"), Number("Self"), Number("Share"), Text("Source")]);
        for scope in scopes {
            table.row([
                indented(&scope.path, "(kernel)"),
                grouped(scope.bytes),
                grouped(scope.self_bytes),
                percent(scope.bytes as f64 / root.bytes as f64),
                scope.location.clone().unwrap_or_default(),
            ]);
        }
        table.write_text(out)?;
    }
    Ok(())
}

fn write_csv(out: &mut dyn Write, layout: &Layout) -> io::Result<()> {
    let [code_object, start, end] = ["code_object", "start", "end"].map(Number);
    let mut table = Table::new([Text("target"), code_object, start, end, Text("kernel"), Text("path")]);
    for range in &layout.ranges {
        let numbers = [range.code_object as u64, range.start, range.end].map(|number| number.to_string());
        table.row([range.target.clone()].into_iter().chain(numbers).chain([range.kernel.clone(), joined(&range.path)]));
    }
    table.write_csv(out)
}
