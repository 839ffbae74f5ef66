//! The table of host ranges, with the kernels that each launched and their device scopes.

use std::io::{self, Write};

use sqtt_trace::host::{Host, HostRange, Origin};
use sqtt_trace::profile::Basis;

use super::table::without_empty_columns;
use crate::output::Column::{Number, Text};
use crate::wording::{counted, grouped, indented};

const RANGES_SHOWN: usize = 100;
const KERNEL_CHARACTERS: usize = 64;

/// A time with three or four digits, or nothing for none.
fn duration(nanoseconds: u64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "us")];
    match units.into_iter().find(|(size, _)| nanoseconds as f64 >= *size) {
        Some((size, unit)) => format!("{:.2} {unit}", nanoseconds as f64 / size),
        None if nanoseconds > 0 => format!("{nanoseconds} ns"),
        None => String::new(),
    }
}

fn some(count: u64) -> String {
    if count > 0 { grouped(count) } else { String::new() }
}

fn title(range: &HostRange) -> String {
    let name = range.path.last().map_or("", String::as_str);
    match range.origin {
        Origin::Push => name.to_owned(),
        Origin::Start => format!("{name} (started)"),
        Origin::Further => "(further ranges)".to_owned(),
        Origin::Outside => "(no range)".to_owned(),
        Origin::Runtime => "(HIP's own kernels)".to_owned(),
        Origin::Unknown => "(range not certain)".to_owned(),
    }
}

fn rows(range: &HostRange) -> Vec<[String; 7]> {
    let depth = range.path.len().saturating_sub(1);
    let at = |depth: usize, name: &str| indented(&vec![name; depth], name);
    let none = String::new;
    let open = if range.unclosed > 0 { format!(" ({} open)", grouped(range.unclosed)) } else { none() };
    let count = format!("{}{open}", some(range.count));
    let mut rows = vec![[at(depth, &title(range)), count, duration(range.total_ns), none(), none(), none(), none()]];
    for kernel in &range.kernels {
        let cut = kernel.name.char_indices().nth(KERNEL_CHARACTERS);
        let name = cut.map_or_else(|| kernel.name.clone(), |(end, _)| format!("{}...", &kernel.name[..end]));
        let collected = if kernel.launches > 0 { grouped(kernel.collected) } else { none() };
        let whole = kernel.scopes.first().filter(|root| root.path.is_empty()).map_or(0, |root| root.total);
        let (launches, dispatches) = (some(kernel.launches), some(kernel.dispatches));
        rows.push([
            at(depth + 1, &format!("> {name}")),
            launches,
            none(),
            collected,
            dispatches,
            duration(kernel.gpu_ns),
            some(whole),
        ]);
        for (scope, name) in kernel.scopes.iter().filter_map(|scope| Some((scope, scope.path.last()?))) {
            let name = at(depth + 2 + scope.path.len(), name);
            rows.push([name, grouped(scope.count), none(), none(), none(), none(), grouped(scope.total)]);
        }
    }
    rows
}

/// The first ranges, and every later one with device figures, together with the ranges round it.
fn shown_ranges(ranges: &[HostRange]) -> Vec<&HostRange> {
    let mut shown = Vec::<&HostRange>::new();
    for (index, range) in ranges.iter().enumerate().rev() {
        let encloses = |inner: &&HostRange| inner.origin == range.origin && inner.path.starts_with(&range.path);
        let is_traced = range.kernels.iter().any(|kernel| !kernel.scopes.is_empty());
        if index < RANGES_SHOWN || range.path.is_empty() || is_traced || shown.last().is_some_and(encloses) {
            shown.push(range);
        }
    }
    shown.reverse();
    shown
}

pub fn write(out: &mut dyn Write, host: &Host, basis: Basis) -> io::Result<()> {
    let launches = format!("{}, {} collected", counted(host.launches, "launch"), grouped(host.collected));
    let parts = [(host.launches, launches), (host.dispatches, counted(host.dispatches, "dispatch"))];
    let parts = Vec::from_iter(parts.into_iter().filter(|(count, _)| *count > 0).map(|(_, part)| part));
    writeln!(out, "Host: {}.\n", if parts.is_empty() { "no launches".to_owned() } else { parts.join(", ") })?;

    let shown = shown_ranges(&host.ranges);
    let hidden = host.ranges.len() - shown.len();
    let amount = if basis == Basis::Samples { "Samples" } else { "Cycles" };
    let [count, host_time, collected, dispatches, gpu_time, amount] =
        ["Count", "Host time", "Collected", "Dispatches", "GPU time", amount].map(Number);
    let columns = [Text("Range > kernel"), count, host_time, collected, dispatches, gpu_time, amount];
    if let Some(table) = without_empty_columns(columns, shown.into_iter().flat_map(rows).collect()) {
        table.write_text(out)?;
        if hidden > 0 {
            writeln!(out, "and {}, which --format json lists", counted(hidden as u64, "more range"))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
