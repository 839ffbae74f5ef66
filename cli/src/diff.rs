//! `diff`: what changed between two captures or saved reports, and a verdict for CI.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use serde::Serialize;
use sqtt_trace::profile::{Basis, Diff, ScopeChange, Side};

use crate::captures::CaptureArgs;
use crate::output::Column::{Number, Text};
use crate::output::{self, Document, Format, OutputArgs, Table, inert};
use crate::wording::{counted, grouped, indented, joined, percent};

const EXAMPLES: &str = "Examples:
  sqtt-markers diff before after
  sqtt-markers diff baseline.json run --fail-over 5%
  sqtt-markers diff baseline.json run --fail-over 5% --min-share 1% --kernel gemm";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The earlier capture, or a JSON report of it
    before: PathBuf,
    /// The later one
    after: PathBuf,
    /// Exit with status 1 if a kernel or scope grew by more than this, or a capture is incomplete
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_over: Option<f64>,
    /// Let no scope fail that has less than this share of its kernel
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, requires = "fail_over")]
    min_share: Option<f64>,
    /// The program or ID file that names the markers, for captures without .out files. Given twice: each side's own
    #[arg(short, long, value_name = "FILE")]
    program: Vec<PathBuf>,
    #[command(flatten)]
    capture: CaptureArgs,
    #[command(flatten)]
    output: OutputArgs,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let (number, has_sign) = text.trim().strip_suffix('%').map_or((text, false), |number| (number, true));
    match number.trim().parse::<f64>() {
        Ok(number) if !has_sign && number > 0.0 && number < 1.0 => Err("this could be a fraction: add a % sign"),
        Ok(number) if number.is_finite() && number >= 0.0 => Ok(number / 100.0),
        _ => Err("use a percentage that is not negative, such as 5% or 2.5%"),
    }
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    scope: &'a ScopeChange,
    within_noise: bool,
    over_limit: bool,
}

#[derive(Serialize)]
struct Outcome<'a> {
    complete: bool,
    basis: Basis,
    fail_over: Option<f64>,
    passed: Option<bool>,
    gaps: &'a [String],
    notes: &'a [String],
    scopes: Vec<Row<'a>>,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    anyhow::ensure!(args.program.len() <= 2, "--program can be given once for both sides, or once for each");
    let read = |path: &PathBuf, program: Option<&PathBuf>| {
        args.capture.read(std::slice::from_ref(path), program.map(PathBuf::as_path), false, 0)
    };
    let (before, after) = (read(&args.before, args.program.first())?, read(&args.after, args.program.last())?);
    let diff = Diff::new(&before, &after)?;
    let row = |scope| Row {
        scope,
        within_noise: ScopeChange::is_within_noise(scope),
        over_limit: args.fail_over.is_some_and(|limit| scope.exceeds(limit, args.min_share.unwrap_or(0.0))),
    };
    let scopes: Vec<Row> = diff.scopes.iter().map(row).collect();
    let outcome = Outcome {
        complete: before.is_complete() && after.is_complete(),
        basis: diff.basis,
        fail_over: args.fail_over,
        passed: args.fail_over.map(|_| diff.gaps.is_empty() && scopes.iter().all(|row| !row.over_limit)),
        gaps: &diff.gaps,
        notes: &diff.notes,
        scopes,
    };
    let (format, file) = (args.output.format(), args.output.output.as_deref());
    let per = if before.kernels.iter().any(|kernel| kernel.measured_waves > 0) { "wave" } else { "dispatch" };
    output::emit(file, |out| match format {
        Format::Table => write_text(out, &outcome, per),
        Format::Csv => write_csv(out, &outcome),
        Format::Json => output::write_json(out, &Document { format: "sqtt-markers-diff", version: 1, body: &outcome }),
    })?;
    if format != Format::Table || file.is_some() {
        remarks(&outcome).iter().for_each(output::note);
    }
    Ok(if outcome.passed == Some(false) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// The notes, the gaps and the verdict, a line each.
fn remarks(outcome: &Outcome) -> Vec<String> {
    let mut lines = outcome.notes.to_vec();
    lines.extend(outcome.gaps.iter().map(|gap| format!("Not a full comparison: {gap}.")));
    let over = outcome.scopes.iter().filter(|row| row.over_limit).map(|row| row.scope);
    let growth = |scope: &ScopeChange| scope.change.unwrap_or_default();
    let worst = over.clone().max_by(|a, b| growth(a).total_cmp(&growth(b)));
    lines.extend(outcome.fail_over.map(|limit| format!("{}%", (limit * 100.0) as f32)).map(|limit| match worst {
        Some(worst) => {
            let place = joined(&[std::slice::from_ref(&worst.kernel), &worst.path].concat());
            let (count, growth) = (counted(over.count() as u64, "scope"), percent(growth(worst)));
            format!("FAILED: {count} grew by more than {limit}; the most is {growth}, in {place}.")
        }
        None if outcome.gaps.is_empty() => format!("Passed: nothing grew by more than {limit}."),
        None => "FAILED: only a full comparison of complete captures can pass.".to_owned(),
    }));
    lines.iter().map(|line| inert(line).into_owned()).collect()
}

fn amount(value: f64) -> String {
    if value < 100.0 { format!("{value:.1}") } else { grouped(value.round() as u64) }
}

fn text_row(row: &Row) -> [String; 7] {
    let ScopeChange { path, before, after, change, margin, .. } = row.scope;
    let figure = |side: &Option<Side>| match side {
        Some(Side { mean, deviation: Some(deviation), .. }) => format!("{} ± {}", amount(*mean), amount(*deviation)),
        side => side.map_or("-".to_owned(), |side| amount(side.mean)),
    };
    let counts = match [before, after].map(|side| side.map(|side| amount(side.count).replace(".0", ""))) {
        [Some(before), Some(after)] if before != after => format!("{before} -> {after}"),
        [before, after] => before.or(after).unwrap_or_default(),
    };
    let flags = [
        (before.is_none(), "new"),
        (after.is_none(), "gone"),
        (row.over_limit, "over the limit"),
        (row.within_noise, "within noise"),
    ];
    [
        indented(path, "(kernel)"),
        figure(before),
        figure(after),
        change.map(|change| format!("{:+.1}%", change * 100.0)).unwrap_or_default(),
        change.map(|_| margin.map_or("unknown".to_owned(), |it| format!("± {}", percent(it)))).unwrap_or_default(),
        counts,
        Vec::from_iter(flags.iter().filter(|flag| flag.0).map(|flag| flag.1)).join(", "),
    ]
}

fn write_text(out: &mut dyn Write, outcome: &Outcome, per: &str) -> io::Result<()> {
    for rows in outcome.scopes.chunk_by(|_, next| !next.scope.path.is_empty()) {
        let root = rows[0].scope;
        let [before, after] = [root.before, root.after].map(|side| side.map_or(0, |side| side.dispatches as u64));
        writeln!(out, "{}\n{} before, {after} after\n", inert(&root.kernel), counted(before, "dispatch"))?;
        let figures = ["Before", "After", "Change", "95% margin", "Count"].map(Number);
        let mut table = Table::new([&[Text("Scope")], &figures[..], &[Text("")]].concat());
        rows.iter().for_each(|row| table.row(text_row(row)));
        table.write_text(out)?;
        writeln!(out)?;
    }
    writeln!(out, "Figures are {} a {per}: the mean ± standard deviation over dispatches.", outcome.basis.unit())?;
    if outcome.scopes.iter().any(|row| row.scope.change.is_some() && row.scope.margin.is_none()) {
        writeln!(out, "One dispatch has no spread: capture several, as with `record --dispatch 1-5`.")?;
    }
    remarks(outcome).iter().try_for_each(|line| writeln!(out, "{line}"))
}

fn write_csv(out: &mut dyn Write, outcome: &Outcome) -> io::Result<()> {
    let numbers = "before_dispatches before_mean before_deviation after_dispatches after_mean after_deviation change \
        margin within_noise over_limit complete";
    let mut table =
        Table::new(Vec::from_iter([Text("kernel"), Text("path")].into_iter().chain(numbers.split(' ').map(Number))));
    for Row { scope, within_noise, over_limit } in &outcome.scopes {
        let sides = [scope.before, scope.after]
            .map(|side| side.map_or([None; 3], |it| [Some(it.dispatches as f64), Some(it.mean), it.deviation]));
        let numbers = sides.into_iter().flatten().chain([scope.change, scope.margin]);
        let numbers = numbers.map(|number| number.map(|number| number.to_string()).unwrap_or_default());
        let flags = [within_noise, over_limit, &outcome.complete].map(bool::to_string);
        table.row([scope.kernel.clone(), joined(&scope.path)].into_iter().chain(numbers).chain(flags));
    }
    table.write_csv(out)
}
