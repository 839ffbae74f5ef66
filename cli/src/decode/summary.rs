//! `decode --summary`: the totals of one trace.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use sqtt_trace::att::{Category, InstructionTotals, Summary, Trace};

use crate::output::{self, Column, Document, Format, Table};

/// Numbers by name, as a JSON object that keeps their order.
struct Figures(Vec<(&'static str, u64)>);

impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().copied())
    }
}

#[derive(Serialize)]
struct CodeObject {
    id: u64,
    load_address: u64,
    size: u64,
}

#[derive(Serialize)]
struct Body {
    family: &'static str,
    complete: bool,
    damage: Option<String>,
    #[serde(flatten)]
    totals: Figures,
    instructions: Figures,
    cycles: Figures,
    code_objects: Vec<CodeObject>,
}

impl Body {
    fn new(trace: &Trace, summary: &Summary, detail: &InstructionTotals) -> Self {
        let cycles = &detail.cycles;
        let objects = summary.code_objects.iter();
        Self {
            family: trace.family().name(),
            complete: summary.is_complete(),
            damage: summary.damage.map(|damage| damage.to_string()),
            totals: Figures(vec![
                ("bytes", trace.size()),
                ("last_time", summary.last_time),
                ("dispatches", summary.dispatches.into()),
                ("waves_started", summary.waves_started),
                ("waves_ended", summary.waves_ended),
                ("waves_cut_off", summary.waves_cut_off),
                ("waves_without_start", summary.waves_without_start),
                ("waves_in_detail", detail.waves),
                ("records", summary.records),
                ("records_without_wave", summary.records_without_wave),
                ("packets_lost", summary.packets_lost),
            ]),
            instructions: Figures(Category::ALL.map(Category::name).into_iter().zip(detail.counts).collect()),
            cycles: Figures(vec![
                ("busy", cycles.busy),
                ("stall", cycles.stalled()),
                ("wait", cycles.wait),
                ("barrier", cycles.barrier),
                ("end", cycles.end),
                ("idle", cycles.idle),
            ]),
            code_objects: objects
                .map(|it| CodeObject { id: it.id, load_address: it.load_address, size: it.size })
                .collect(),
        }
    }

    fn table(&self) -> Table {
        let mut table = Table::new([Column::Text("figure"), Column::Number("value")]);
        table.row(["family".into(), self.family.into()]);
        table.row(["complete".into(), self.complete.to_string()]);
        for (prefix, figures) in [("", &self.totals), ("instructions.", &self.instructions), ("cycles.", &self.cycles)]
        {
            for (name, value) in figures.0.iter().filter(|(_, value)| prefix.is_empty() || *value != 0) {
                table.row([format!("{prefix}{name}"), value.to_string()]);
            }
        }
        table
    }
}

pub fn write(
    out: &mut dyn Write,
    format: Format,
    trace: &Trace,
    summary: &Summary,
    detail: &InstructionTotals,
) -> io::Result<()> {
    let body = Body::new(trace, summary, detail);
    match format {
        Format::Json => output::write_json(out, &Document { format: "sqtt-markers-trace-summary", version: 1, body }),
        Format::Table => body.table().write_text(out),
        Format::Csv => body.table().write_csv(out),
    }
}

/// What is missing from a trace, a sentence for each kind.
pub fn gaps(summary: &Summary) -> impl Iterator<Item = String> {
    let counted = [
        (summary.packets_lost, "times that the GPU dropped packets"),
        (summary.waves_cut_off, "waves cut off by a truncated file, a full buffer or lost packets"),
        (summary.waves_without_start, "waves that began before the trace"),
        (summary.records_without_wave, "records whose wave is unknown"),
    ];
    let counted = counted.into_iter().filter(|&(count, _)| count > 0);
    let empty = (summary.waves_started == 0).then(|| "no wave starts in this trace".to_owned());
    counted.map(|(count, what)| format!("incomplete: {what}: {count}")).chain(empty)
}
