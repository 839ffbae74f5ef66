//! `cost`: what markers did to each kernel's registers, scratch, LDS, code size and occupancy.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{bail, ensure};
use regex::Regex;
use serde::{Serialize, Serializer};
use sqtt_format::demangle;
use sqtt_trace::program::cost::{Change, Comparison, KernelCost};

use crate::output::Column::{self, Number, Text};
use crate::output::{self, Document, Format, OutputArgs, Table};
use crate::targets::TargetArgs;

const EXAMPLES: &str = "Examples:
  sqtt-markers cost app
  sqtt-markers cost plain app --target gfx942
  sqtt-markers cost plain app --deny      # exits 1 on a lost wave or a new spill";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The program built without markers; given alone, any program
    plain: PathBuf,
    /// The same program built with markers
    marked: Option<PathBuf>,
    /// Exit with status 1 if a kernel lost a wave or has a new spill
    #[arg(long, requires = "marked")]
    deny: bool,
    #[command(flatten)]
    targets: TargetArgs,
    /// Only kernels whose name or symbol matches this regular expression
    #[arg(short = 'm', long = "match", value_name = "REGEX")]
    pattern: Option<Regex>,
    #[command(flatten)]
    output: OutputArgs,
}

/// One figure of a kernel, in every output.
struct Figure {
    key: &'static str,
    key_before: &'static str,
    heading: &'static str,
    /// Whether the table keeps the column when every kernel has 0.
    always_shown: bool,
    value: fn(&KernelCost) -> Option<u64>,
}

macro_rules! figure {
    ($key:literal, $heading:literal, $always_shown:literal, $value:expr) => {
        Figure {
            key: $key,
            key_before: concat!($key, "_before"),
            heading: $heading,
            always_shown: $always_shown,
            value: $value,
        }
    };
}

const FIGURES: [Figure; 9] = [
    figure!("occupancy", "Waves", true, |kernel| kernel.waves().map(u64::from)),
    figure!("vgprs", "VGPRs", true, |kernel| Some(kernel.resources.vgprs.into())),
    figure!("agprs", "AGPRs", false, |kernel| Some(kernel.resources.agprs.into())),
    figure!("sgprs", "SGPRs", true, |kernel| Some(kernel.resources.sgprs.into())),
    figure!("vgpr_spills", "VGPR spills", false, |kernel| Some(kernel.resources.vgpr_spills.into())),
    figure!("sgpr_spills", "SGPR spills", false, |kernel| Some(kernel.resources.sgpr_spills.into())),
    figure!("scratch_bytes", "Scratch", true, |kernel| Some(kernel.resources.scratch_bytes.into())),
    figure!("lds_bytes", "LDS", true, |kernel| Some(kernel.resources.lds_bytes.into())),
    figure!("code_bytes", "Code", true, |kernel| Some(kernel.code_bytes)),
];

/// A kernel, with its plain build if two programs are compared.
struct Row<'a> {
    kernel: &'a KernelCost,
    change: Option<&'a Change>,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let mut plain = read(args, &args.plain)?;
    let Some(marked_path) = &args.marked else {
        KernelCost::sort_worst_first(&mut plain);
        print(args, &Vec::from_iter(plain.iter().map(|kernel| Row { kernel, change: None })), &Comparison::default())?;
        return Ok(ExitCode::SUCCESS);
    };
    let comparison = Comparison::new(plain, read(args, marked_path)?);
    for (path, unpaired) in [(&args.plain, &comparison.only_before), (marked_path, &comparison.only_after)] {
        if let Some(first) = unpaired.first() {
            let (path, count, name) = (path.display(), unpaired.len(), demangle(&first.symbol));
            output::note(format_args!(
                "{count} not compared, being only in {path}; the first is {name} for {}",
                first.target
            ));
        }
    }
    let changes = &comparison.changes;
    ensure!(!changes.is_empty(), "the two programs have no kernel of the same name and target");
    let rows = Vec::from_iter(changes.iter().map(|change| Row { kernel: &change.after, change: Some(change) }));
    print(args, &rows, &comparison)?;
    if args.deny && changes.iter().any(Change::is_regression) {
        output::note(format_args!("denied: {}", verdict(changes)));
        return Ok(ExitCode::FAILURE);
    }
    if let Some(change) = changes.iter().find(|change| args.deny && change.lost_waves().is_none()) {
        bail!("--deny cannot judge the waves on {}: leave it out with --target", change.after.target);
    }
    Ok(ExitCode::SUCCESS)
}

fn read(args: &Args, path: &Path) -> anyhow::Result<Vec<KernelCost>> {
    let mut kernels = KernelCost::read_all(path, &args.targets.filter())?;
    if let Some(pattern) = &args.pattern {
        kernels.retain(|kernel| pattern.is_match(&kernel.symbol) || pattern.is_match(&demangle(&kernel.symbol)));
        ensure!(!kernels.is_empty(), "{}: no kernel matches {pattern}", path.display());
    }
    let unknown = kernels.iter().filter(|kernel| kernel.occupancy.is_none()).map(|kernel| &kernel.target);
    for target in BTreeSet::from_iter(unknown) {
        output::note(format_args!("{}: this release has no occupancy model for {target}", path.display()));
    }
    Ok(kernels)
}

fn verdict(changes: &[Change]) -> String {
    let lost = changes.iter().filter(|change| change.lost_waves().is_some_and(|lost| lost > 0)).count();
    let spilling = changes.iter().filter(|change| change.has_new_spills()).count();
    format!("{} compared, {lost} with fewer waves, {spilling} with new spills", changes.len())
}

fn print(args: &Args, rows: &[Row], comparison: &Comparison) -> anyhow::Result<()> {
    output::emit(args.output.output.as_deref(), |out| match args.output.format() {
        Format::Table => write_text(out, rows, &comparison.changes),
        Format::Csv => write_csv(out, rows, args.marked.is_some()),
        Format::Json => write_json(out, rows, comparison),
    })
}

fn limit(kernel: &KernelCost) -> Option<&'static str> {
    kernel.occupancy.map(|occupancy| occupancy.limit.as_str())
}

fn write_text(out: &mut dyn Write, rows: &[Row], changes: &[Change]) -> io::Result<()> {
    let builds = || rows.iter().map(|row| row.kernel).chain(changes.iter().map(|change| &change.before));
    let is_shown = |figure: &&Figure| figure.always_shown || builds().any(|kernel| (figure.value)(kernel) != Some(0));
    let figures = Vec::from_iter(FIGURES.iter().filter(is_shown));
    let mut columns = vec![Text(""), Text("Target")];
    columns.extend(figures.iter().map(|figure| Number(figure.heading)));
    columns.extend([Text("Limited by"), Text("Kernel")]);
    let flagged = changes.iter().any(Change::is_regression);
    let mut table = Table::new(&columns[usize::from(!flagged)..]);
    for &Row { kernel, change } in rows {
        let cell = |figure: &&Figure| {
            let text = |kernel| (figure.value)(kernel).map_or("?".to_owned(), |value| value.to_string());
            match (change.map(|change| text(&change.before)), text(kernel)) {
                (Some(before), after) if before != after => format!("{before} -> {after}"),
                (_, after) => after,
            }
        };
        let flag = flagged.then(|| if change.is_some_and(Change::is_regression) { "!" } else { "" }.to_owned());
        let last = [limit(kernel).unwrap_or("?").to_owned(), demangle(&kernel.symbol)];
        table.row(flag.into_iter().chain([kernel.target.clone()]).chain(figures.iter().map(cell)).chain(last));
    }
    table.write_text(out)?;
    if changes.is_empty() { Ok(()) } else { writeln!(out, "\n{}", verdict(changes)) }
}

fn write_csv(out: &mut dyn Write, rows: &[Row], compared: bool) -> io::Result<()> {
    let mut columns: Vec<Column> = vec![Text("target"), Text("name"), Text("symbol")];
    for figure in &FIGURES {
        columns.extend(compared.then_some(Number(figure.key_before)).into_iter().chain([Number(figure.key)]));
    }
    columns.push(Text("limited_by"));
    let mut table = Table::new(columns);
    for &Row { kernel, change } in rows {
        let builds = change.map(|change| &change.before).into_iter().chain([kernel]);
        let values = FIGURES.iter().flat_map(|figure| builds.clone().map(figure.value));
        let figures = values.map(|value| value.map(|value| value.to_string()).unwrap_or_default());
        let names = [kernel.target.clone(), demangle(&kernel.symbol), kernel.symbol.clone()];
        table.row(names.into_iter().chain(figures).chain([limit(kernel).unwrap_or_default().to_owned()]));
    }
    table.write_csv(out)
}

struct Figures<'a>(&'a KernelCost);

impl Serialize for Figures<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(FIGURES.iter().map(|figure| (figure.key, (figure.value)(self.0))))
    }
}

#[derive(Serialize)]
struct JsonKernel<'a> {
    target: &'a str,
    name: String,
    symbol: &'a str,
    #[serde(flatten)]
    figures: Figures<'a>,
    limited_by: Option<&'static str>,
    wave_size: u32,
    dynamic_stack: bool,
    #[serde(flatten)]
    change: Option<JsonChange<'a>>,
}

#[derive(Serialize)]
struct JsonChange<'a> {
    before: Figures<'a>,
    lost_waves: Option<u32>,
    new_spills: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    kernels: Vec<JsonKernel<'a>>,
    only_in_plain: Vec<JsonKernel<'a>>,
    only_in_marked: Vec<JsonKernel<'a>>,
}

fn json_kernel<'a>(kernel: &'a KernelCost, change: Option<&'a Change>) -> JsonKernel<'a> {
    JsonKernel {
        target: &kernel.target,
        name: demangle(&kernel.symbol),
        symbol: &kernel.symbol,
        figures: Figures(kernel),
        limited_by: limit(kernel),
        wave_size: kernel.resources.wave_size,
        dynamic_stack: kernel.resources.dynamic_stack,
        change: change.map(|change| JsonChange {
            before: Figures(&change.before),
            lost_waves: change.lost_waves(),
            new_spills: change.has_new_spills(),
        }),
    }
}

fn write_json(out: &mut dyn Write, rows: &[Row], comparison: &Comparison) -> io::Result<()> {
    let body = Json {
        kernels: rows.iter().map(|row| json_kernel(row.kernel, row.change)).collect(),
        only_in_plain: comparison.only_before.iter().map(|kernel| json_kernel(kernel, None)).collect(),
        only_in_marked: comparison.only_after.iter().map(|kernel| json_kernel(kernel, None)).collect(),
    };
    output::write_json(out, &Document { format: "sqtt-markers-cost", version: 1, body })
}
