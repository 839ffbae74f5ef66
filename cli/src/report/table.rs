//! The report for a terminal.

use std::io::{self, Write};

use sqtt_trace::profile::{Basis, Kernel, Point, Profile, Scope, ScopeKind, Summary, Why};

use crate::output::Column::{self, Number, Text};
use crate::output::{Table, inert};
use crate::wording::{counted, grouped, indented, joined, percent};

pub(super) const SYNTHETIC: &str = "SYNTHETIC capture: a program made up these times. They were not measured on a GPU.";
const PROBLEMS_SHOWN: usize = 20;
const REASONS_SHOWN: usize = 4;
const HOTTEST_SHOWN: usize = 3;

pub fn write(out: &mut dyn Write, profile: &Profile) -> io::Result<()> {
    if profile.synthetic {
        writeln!(out, "{SYNTHETIC}\n")?;
    }
    for kernel in &profile.kernels {
        writeln!(out, "{}\n{}\n", inert(&kernel.name), inert(&heading(profile, kernel)))?;
        let tables = [Some(scopes(profile.basis, kernel)), points(kernel), hottest_lines(kernel), hottest(kernel)];
        for table in tables.iter().flatten() {
            table.write_text(out)?;
            writeln!(out)?;
        }
    }
    profile.host.iter().try_for_each(|host| super::host::write(out, host, profile.basis))?;
    // The label is the first remark, and has been printed.
    remarks(profile).iter().skip(profile.synthetic.into()).try_for_each(|line| writeln!(out, "{line}"))
}

/// All that must be said beside the figures, a line each.
pub fn remarks(profile: &Profile) -> Vec<String> {
    let mut lines = Vec::from_iter(profile.synthetic.then(|| SYNTHETIC.to_owned()));
    lines.extend(profile.notes.iter().cloned());
    if !profile.is_complete() {
        lines.push("INCOMPLETE: the totals are partial.".to_owned());
        lines.extend(profile.problems.iter().take(PROBLEMS_SHOWN).map(|problem| format!("  {problem}")));
        let more = profile.problems.len().saturating_sub(PROBLEMS_SHOWN);
        lines.extend((more > 0).then(|| format!("  and {more} more, which --format json lists")));
    }
    if profile.timeline.omitted_slices > 0 {
        lines.push("The timeline ends early, at --max-slices. Raise it, or choose with --kernel or --dispatch.".into());
    }
    lines.iter().map(|line| inert(line).into_owned()).collect()
}

fn heading(profile: &Profile, kernel: &Kernel) -> String {
    let mut parts = kernel.targets.clone();
    parts.extend((!kernel.dispatches.is_empty()).then(|| counted(kernel.dispatches.len() as u64, "dispatch")));
    parts.extend((kernel.waves > 0).then(|| counted(kernel.waves, "wave")));
    if profile.basis == Basis::Markers {
        let marked = if kernel.has_scopes() { grouped(kernel.measured_waves) } else { "none".to_owned() };
        parts.push(format!("{marked} with markers"));
        parts.extend((kernel.detailed_waves > 0).then(|| format!("{} in detail", grouped(kernel.detailed_waves))));
    }
    let partial = if profile.is_complete() { "" } else { " (partial)" };
    format!("{}. Totals are {}{partial}.", parts.join(", "), profile.basis.unit())
}

/// The largest parts, with each stalling unit as a part of its own.
fn reasons(why: &Why) -> String {
    let others =
        why.parts().into_iter().filter(|(name, _)| *name != "stall").map(|(name, part)| (name.to_owned(), part));
    let mut parts = Vec::from_iter(others.chain(why.stall.iter().map(|(unit, &part)| (format!("{unit} stall"), part))));
    parts.sort_by_key(|(_, part)| std::cmp::Reverse(*part));
    let shares = parts.iter().map(|(name, part)| (name, *part as f64 * 100.0 / why.total().max(1) as f64));
    let shown = shares.take(REASONS_SHOWN).filter(|(_, share)| *share >= 1.0);
    Vec::from_iter(shown.map(|(name, share)| format!("{share:.0}% {name}"))).join(", ")
}

/// The innermost place of a location, without its folder.
fn source(location: &Option<String>) -> String {
    let innermost = location.as_deref().and_then(|location| location.split(" -> ").next());
    innermost.and_then(|place| place.rsplit('/').next()).unwrap_or_default().to_owned()
}

/// A table without the columns that are empty in every row.
pub(super) fn without_empty_columns<const N: usize>(columns: [Column; N], rows: Vec<[String; N]>) -> Option<Table> {
    let is_used: [bool; N] = std::array::from_fn(|column| rows.iter().any(|row| !row[column].is_empty()));
    let mut table = Table::new(Vec::from_iter(columns.into_iter().zip(is_used).filter(|it| it.1).map(|it| it.0)));
    let has_rows = !rows.is_empty();
    for row in rows {
        table.row(row.into_iter().zip(is_used).filter(|it| it.1).map(|it| it.0));
    }
    has_rows.then_some(table)
}

fn scopes(basis: Basis, kernel: &Kernel) -> Table {
    let root = if kernel.root().kind == ScopeKind::Waves { "(waves)" } else { "(kernel)" };
    let row = |(path, scope): (Vec<&str>, &Scope)| {
        let open = if scope.unfinished > 0 { format!(" ({} open)", grouped(scope.unfinished)) } else { String::new() };
        let no_detail = if basis == Basis::Markers { "no detail" } else { "" };
        let traced = scope.why.as_ref().filter(|_| basis == Basis::Instructions);
        [
            indented(&path, root),
            format!("{}{open}", grouped(scope.count)),
            grouped(scope.total),
            grouped(scope.own),
            traced
                .map(|why| grouped(why.stall.values().fold(0, |sum, &part| part.saturating_add(sum))))
                .unwrap_or_default(),
            traced.map(|why| grouped(why.idle)).unwrap_or_default(),
            percent(kernel.share(scope.total)),
            scope
                .share_interval
                .map(|[low, high]| format!("{} to {}", percent(low), percent(high)))
                .unwrap_or_default(),
            scope.duration.map(|duration| grouped(duration.median)).unwrap_or_default(),
            scope.duration.map(|duration| grouped(duration.p99)).unwrap_or_default(),
            scope.why.as_ref().map_or(no_detail.to_owned(), reasons),
            source(&scope.location),
        ]
    };
    let [count, total] = if basis == Basis::Instructions { ["Hits", "Latency"] } else { ["Count", "Total"] };
    let [count, total, own, stall, idle, share, interval, median, p99] =
        [count, total, "Self", "Stall", "Idle", "Share", "95% interval", "Median", "p99"].map(Number);
    let columns =
        [Text("Scope"), count, total, own, stall, idle, share, interval, median, p99, Text("Why"), Text("Source")];
    without_empty_columns(columns, kernel.paths().map(row).collect()).expect("a kernel has a root")
}

fn range(summary: &Summary) -> String {
    let [min, median, max] = [summary.min, summary.median, summary.max].map(grouped);
    if min == max { min } else { format!("{median} ({min} to {max})") }
}

fn points(kernel: &Kernel) -> Option<Table> {
    let row = |path: &[&str], point: &Point| {
        let access = point.access.as_ref();
        let summaries = [
            point.values,
            access.map(|access| access.lanes),
            access.and_then(|access| access.cache_lines),
            access.and_then(|access| access.bank_conflict_ways),
        ];
        let [values, lanes, lines, ways] = summaries.map(|summary| summary.as_ref().map(range).unwrap_or_default());
        [point.name.clone(), joined(path), grouped(point.count), values, lanes, lines, ways, source(&point.location)]
    };
    let rows = kernel.paths().flat_map(|(path, scope)| scope.points.iter().map(move |point| row(&path, point)));
    let [count, values, lanes, lines, ways] =
        ["Count", "Median value", "Lanes", "Cache lines", "Bank conflict ways"].map(Number);
    without_empty_columns(
        [Text("Point"), Text("In"), count, values, lanes, lines, ways, Text("Source")],
        rows.collect(),
    )
}

fn hottest_lines(kernel: &Kernel) -> Option<Table> {
    let mut rows = Vec::new();
    for (path, scope) in kernel.paths() {
        rows.extend(scope.hottest_lines.iter().take(HOTTEST_SHOWN).map(|hot| {
            let share = percent(kernel.share(hot.amount));
            [source(&Some(hot.location.clone())), joined(&path), grouped(hot.amount), share]
        }));
    }
    without_empty_columns([Text("Hottest line"), Text("In"), Number("Total"), Number("Share")], rows)
}

fn hottest(kernel: &Kernel) -> Option<Table> {
    let mut rows = Vec::new();
    for (path, scope) in kernel.paths() {
        rows.extend(scope.hottest.iter().take(HOTTEST_SHOWN).map(|hot| {
            let address = hot.address.map(|address| format!("{address:#x}")).unwrap_or_default();
            let share = percent(kernel.share(hot.amount));
            [hot.text.clone(), joined(&path), grouped(hot.amount), share, address, source(&hot.location)]
        }));
    }
    let [total, share, address] = ["Total", "Share", "Address"].map(Number);
    without_empty_columns([Text("Hottest instruction"), Text("In"), total, share, address, Text("Source")], rows)
}
