//! Writes the inline assembly of one run of markers.
//!
//! Every run has a statement, if only an empty one: the back end runs a block when no lane is
//! active, if that saves it a branch, unless the block has assembly.

use std::fmt::Write;

use super::runs::Run;
use super::words::Send;
use crate::auto::access::Fields;
use crate::llvm::{Asm, Emit, Value};
use crate::stages::Job;
use crate::target::{ClockSource, Family};

/// The largest word that `s_ttracedata_imm` sends whole.
const MAX_IMMEDIATE: u64 = 0xFF;
const SKIP: &str = "s_cbranch_scc1 1f";

pub(super) struct Statement<'a> {
    family: &'static Family,
    job: &'a Job<'a>,
    lanes: u32,
    lines: Vec<Line>,
    inputs: Vec<(&'static str, Value)>,
    /// How many scalar scratch registers the text uses.
    scratch: usize,
    writes_m0: bool,
    writes_scc: bool,
    /// The constant that M0 is known to hold.
    in_m0: Option<u64>,
}

/// The text before and after an input, whose operand number is known only once the outputs are.
struct Line(String, Option<usize>, &'static str);

impl<'a> Statement<'a> {
    pub(super) fn new(job: &'a Job<'a>, lanes: u32) -> Self {
        let family = job.target.family;
        Self {
            family,
            job,
            lanes,
            lines: Vec::new(),
            inputs: Vec::new(),
            scratch: 0,
            writes_m0: false,
            writes_scc: false,
            in_m0: None,
        }
    }

    fn line(&mut self, text: &str) {
        self.lines.extend(text.lines().map(|line| Line(line.to_owned(), None, "")));
    }

    /// A line with `value` between `before` and `after`. `class` is the kind of register it needs.
    fn line_with(&mut self, before: &str, class: &'static str, value: Value, after: &'static str) {
        match value.as_integer().filter(|_| class == "s") {
            Some(constant) => self.line(&format!("{before}{constant:#x}{after}")),
            None => {
                // The back end does not look for this hazard in assembly.
                if class == "s" && self.inputs.is_empty() {
                    self.line(self.family.scalar_write_gap);
                }
                self.lines.push(Line(before.to_owned(), Some(self.inputs.len()), after));
                self.inputs.push((class, value));
            }
        }
    }

    fn send_m0(&mut self, constant: Option<u64>) {
        self.line(self.family.m0_gap);
        self.line("s_ttracedata");
        (self.writes_m0, self.in_m0) = (true, constant);
    }

    fn send(&mut self, word: Value) {
        match word.as_integer() {
            Some(small @ ..=MAX_IMMEDIATE) if self.family.has_immediate_form => {
                self.line(&format!("s_ttracedata_imm {small:#x}"))
            }
            Some(constant) if self.in_m0 == Some(constant) => self.line("s_ttracedata"),
            constant => {
                self.line_with("s_mov_b32 m0, ", "s", word, "");
                self.send_m0(constant);
            }
        }
    }

    fn send_with_clock(&mut self, word: Value, clock: sqtt_format::ClockLayout, source: ClockSource) {
        match source {
            ClockSource::Register(register) => {
                self.line(&format!("s_getreg_b32 m0, hwreg({register}, {}, {})", clock.shift, clock.bits))
            }
            ClockSource::Instruction => {
                // The instruction needs a pair of registers, and VCC is one that has names for its halves.
                self.line(&format!("s_get_shader_cycles_u64 vcc\ns_lshr_b32 m0, vcc_lo, {}", clock.shift));
            }
        }
        self.line(&format!("s_lshl_b32 m0, m0, {}", 32 - clock.bits));
        self.line_with("s_or_b32 m0, m0, ", "s", word, "");
        self.send_m0(None);
        self.writes_scc = true;
    }

    fn send_addresses(&mut self, fields: &Fields) {
        for half in ["exec_lo", if self.lanes == 64 { "exec_hi" } else { "0" }] {
            self.line(&format!("s_mov_b32 m0, {half}"));
            self.send_m0(None);
        }
        for &scalar in &fields.scalars {
            self.line_with("s_mov_b32 m0, ", "s", scalar, "");
            self.send_m0(None);
        }
        // Outputs 1 and 2 are the lane and its value.
        (self.scratch, self.writes_scc) = (2, true);
        for values in &fields.by_lane {
            self.line("s_mov_b32 $1, 0\n2:");
            self.line(self.family.scalar_write_gap);
            for &value in values {
                self.line_with("v_readlane_b32 $2, ", "v", value, ", $1");
                self.line("s_mov_b32 m0, $2");
                self.send_m0(None);
            }
            self.line("s_add_u32 $1, $1, 1");
            self.line(self.family.scalar_write_gap);
            self.line(&format!("s_cmp_lt_u32 $1, {}\ns_cbranch_scc1 2b", self.lanes));
        }
    }

    /// Makes an idle wave jump over everything. Call this first.
    pub(super) fn guard(&mut self, idleness: Value) {
        self.line_with("s_cmp_lg_u32 ", "s", idleness, ", 0");
        self.line(SKIP);
        self.writes_scc = true;
    }

    pub(super) fn add(&mut self, send: &Send) {
        match (send, self.job.options.clock.zip(self.family.clock)) {
            (Send::Marker(word), Some((clock, source))) => self.send_with_clock(*word, clock, source),
            (Send::Marker(word) | Send::Raw(word), _) => self.send(*word),
            (Send::Addresses(fields), _) => self.send_addresses(fields),
            (Send::Drain, _) => self.line(self.family.drain),
        }
    }

    /// Leaves a word in M0 for a later `s_ttracedata`. Call this last.
    pub(super) fn load_m0(&mut self, word: u64) {
        if self.in_m0 != Some(word) {
            self.line(&format!("s_mov_b32 m0, {word:#x}"));
        }
        self.writes_m0 = true;
    }

    /// Emits the statement, and returns M0 if it writes that.
    pub(super) fn finish(self, emit: &Emit, run: Option<&Run>) -> Option<Value> {
        // M0 is reserved, so it has to be an output and cannot be a clobber.
        let mut constraints = vec!["=&{m0}"; usize::from(self.writes_m0)];
        constraints.extend(vec!["=&s"; self.scratch]);
        let outputs = constraints.len();
        let mut text = String::new();
        for Line(before, input, after) in &self.lines {
            let operand = input.map(|index| format!("${}", outputs + index)).unwrap_or_default();
            let _ = write!(text, "{before}{operand}{after}\n\t");
        }
        let uses = |part: &str| text.contains(part);
        constraints.extend(self.inputs.iter().map(|(class, _)| class));
        constraints.extend(
            [("~{scc}", self.writes_scc), ("~{vcc}", uses("vcc"))].iter().filter(|(_, on)| *on).map(|(name, _)| name),
        );
        let label = if uses(SKIP) { "1:" } else { "" };
        let inputs: Vec<Value> = self.inputs.iter().map(|(_, value)| *value).collect();
        // This keeps a load from sinking in the back end. It is slow to compile, so only where one could.
        constraints.extend(run.filter(|run| !run.loose_loads.is_empty()).map(|_| "~{memory}"));
        let call = emit.asm(&Asm {
            text: (text.clone() + label).trim_end(),
            constraints: &constraints.join(","),
            outputs,
            inputs: &inputs,
        });
        call.add_call_attributes(&["convergent", "nomerge", "nounwind", "nocallback"]);
        // Accesses are not merged across a call that might not return, but a loop with one gets worse addressing.
        if !run.is_some_and(|run| run.parts_accesses) {
            call.add_call_attributes(&["willreturn"]);
        }
        // Uniform loads after the statement then stay scalar.
        call.touch_only_hidden_memory();
        self.writes_m0.then(|| emit.first_output(call, outputs))
    }
}
