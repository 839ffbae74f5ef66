//! AMD's listings with figures beside each instruction: `code.json`, and its copy as `stats_*.csv`.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::columns::Columns;
use super::samples::{State, States};
use super::sheet::{Part, Pc, Row, Sheet, source_line};
use crate::capture::inputs::{folder_of, parse_decoded_name};
use crate::capture::json;
use crate::profile::{Basis, Why};

/// What an instruction stalls on, by the start of its mnemonic. The first that fits counts.
const UNITS: [(&[&str], &str); 8] = [
    (&["s_barrier"], "barrier"),
    (&["s_wait", "s_sleep"], "wait"),
    (&["s_ttracedata"], "marker"),
    (&["s_load", "s_buffer_"], "smem"),
    (&["s_"], "salu"),
    (&["v_"], "valu"),
    (&["ds_"], "lds"),
    (&["global_", "buffer_", "tbuffer_", "flat_", "scratch_", "image_"], "vmem"),
];

/// A sheet that grows by the lines of a listing.
struct Listing {
    sheet: Sheet,
    function: Option<String>,
}

impl Listing {
    /// `folder` is the `ui_output` folder, or has its name at the end.
    fn new(file: &Path, folder: &Path, basis: Basis) -> Self {
        let (agent, dispatch) = parse_decoded_name(folder).unzip();
        let run = folder_of(folder).to_owned();
        Self { sheet: Sheet { run, agent, dispatches: vec![dispatch], ..Sheet::new(file, basis) }, function: None }
    }

    /// An instruction that never ran is kept too, to tell builds apart.
    fn add(&mut self, pc: Pc, text: &str, comment: &str, figures: Row) {
        if let Some(symbol) = text.strip_prefix(';').map(str::trim) {
            self.sheet.loaded.entry(pc.0).or_default().symbols.push((symbol.to_owned(), Some(pc.1)));
            self.function = Some(symbol.to_owned());
            return;
        }
        if figures.count > 0 || figures.amount > 0 || figures.why.is_some() {
            self.sheet.parts.push(Part { dispatch: 0, row: self.sheet.rows.len() as u32, samples: 0 });
        }
        let (source, function) = (source_line(comment), self.function.clone().filter(|_| pc.0 != 0));
        self.sheet.rows.push(Row { pc: Some(pc), text: text.to_owned(), source, function, ..figures });
    }

    fn finish(self) -> Sheet {
        if self.sheet.parts.is_empty() { Sheet::default() } else { self.sheet }
    }
}

/// An instruction's latency includes its stall. The idle time before it comes on top.
fn traced(text: &str, [hits, latency, stall, idle]: [u64; 4]) -> Row {
    let unit = UNITS.iter().find(|(starts, _)| starts.iter().any(|start| text.starts_with(start)));
    let stalls = (stall > 0).then(|| (unit.map_or("other", |unit| unit.1).to_owned(), stall));
    let why = Why { busy: latency.saturating_sub(stall), stall: stalls.into_iter().collect(), idle, ..Why::default() };
    Row { count: hits, amount: latency, why: Some(why).filter(|why| why.total() > 0), ..Row::default() }
}

fn sampled(issued: u64, stalled: u64, reasons: &[Value]) -> Row {
    let (mut states, mut unexplained) = (States::default(), stalled);
    states.add(State::Issued, issued);
    for (reason, samples) in reasons.iter().enumerate() {
        let samples = samples.as_u64().unwrap_or(0).min(unexplained);
        states.add(State::Stalled(reason), samples);
        unexplained -= samples;
    }
    states.add(State::STALLED_FOR_UNKNOWN_REASON, unexplained);
    let count = issued.saturating_add(stalled);
    Row { count, amount: count, why: states.why(), ..Row::default() }
}

/// The figures of a thread trace, then the PC samples. Either sheet can be empty.
pub(super) fn read_json(path: &Path) -> Result<Vec<Sheet>, String> {
    #[derive(Deserialize)]
    struct Code {
        code: Option<Vec<Vec<Value>>>,
    }
    let [mut trace, mut samples] =
        [Basis::Instructions, Basis::Samples].map(|it| Listing::new(path, folder_of(path), it));
    for (index, row) in json::read::<Code>(path)?.code.into_iter().flatten().enumerate() {
        let bad = |column: usize| format!("row {index} of its code lacks a proper value in column {column}");
        let number = |column: usize| row.get(column).and_then(Value::as_u64).ok_or_else(|| bad(column));
        let text = row.first().and_then(Value::as_str).ok_or_else(|| bad(0))?;
        let (comment, pc) = (row.get(3).and_then(Value::as_str).unwrap_or_default(), (number(4)?, number(5)?));
        trace.add(pc, text, comment, traced(text, [number(6)?, number(7)?, number(8)?, number(9).unwrap_or(0)]));
        if let Some(reasons) = row.get(12).and_then(Value::as_array) {
            samples.add(pc, text, comment, sampled(number(10)?, number(11)?, reasons));
        }
    }
    // A host trap does not see what the wave does, and all its samples are listed in one column.
    let is_uninformed = |why: &Why| why.stall.keys().all(|reason| matches!(&**reason, "none" | "unknown"));
    if samples.sheet.rows.iter().flat_map(|row| &row.why).all(is_uninformed) {
        samples.sheet.rows.iter_mut().for_each(|row| row.why = None);
    }
    Ok(vec![trace.finish(), samples.finish()])
}

pub(super) fn read_csv(path: &Path) -> Result<Sheet, String> {
    let mut listing = Listing::new(path, &path.with_extension(""), Basis::Instructions);
    let mut csv = Columns::open(path)?;
    let [id, address, text, hits, latency, stall] = ["CodeObj", "Vaddr", "Instruction", "Hitcount", "Latency", "Stall"]
        .map(|heading| csv.headings.require(heading));
    let (id, address, text, hits, latency, stall) = (id?, address?, text?, hits?, latency?, stall?);
    let (idle, source) = (csv.headings.find("Idle"), csv.headings.find("Source"));
    while csv.advance()? {
        let idle = idle.map_or(Ok(0), |idle| csv.number(idle))?;
        let figures = [csv.number(hits)?, csv.number(latency)?, csv.number(stall)?, idle];
        let (text, comment) = (csv.text(text), source.map(|source| csv.text(source)).unwrap_or_default());
        listing.add((csv.number(id)?, csv.number(address)?), &text, &comment, traced(&text, figures));
    }
    Ok(listing.finish())
}
