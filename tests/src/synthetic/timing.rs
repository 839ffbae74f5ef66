//! A toy machine that gives times to the instructions of an interpreter run. It has the kinds of delay that a GPU
//! has, so that a report shows them all, and it predicts nothing about one.

use std::collections::HashMap;

use sqtt_trace::att::{Category, Location, ShaderData, Writer};

use crate::interpreter::{Placement, Run, WaveRun};
use crate::{CodeObject, Instruction};

/// Every time is a multiple of this, as on gfx9.
const TICK: u64 = 4;
const FIRST_START: u64 = 100 * TICK;
const LDS_BUSY: u64 = 3 * TICK;
const LDS_LATENCY: u64 = 12 * TICK;
const MEMORY_BUSY: u64 = 4 * TICK;
const MEMORY_LATENCY_TICKS: std::ops::Range<u64> = 90..260;

/// The first row whose text starts the instruction counts. `None` stands for one that writes no token.
const CATEGORIES: [(&str, Option<Category>); 9] = [
    ("s_delay_alu s_wait_alu s_barrier_signal", None),
    ("s_ttracedata", Some(Category::Message)),
    ("s_endpgm", Some(Category::End)),
    ("s_barrier", Some(Category::Barrier)),
    ("s_wait s_nop s_clause", Some(Category::Wait)),
    ("s_load", Some(Category::Smem)),
    ("s_", Some(Category::Salu)),
    ("ds_", Some(Category::Lds)),
    ("global_ flat_ buffer_ scratch_", Some(Category::Vmem)),
];

fn category(instruction: &Instruction) -> Option<Category> {
    let row = CATEGORIES.iter().find(|(starts, _)| starts.split(' ').any(|start| instruction.text.starts_with(start)));
    row.map_or(Some(Category::Valu), |row| row.1)
}

struct Wave<'a> {
    run: &'a WaveRun,
    location: Location,
    step: usize,
    words_sent: usize,
    /// When it can try its next instruction.
    time: u64,
    /// When the results that it has asked for are there.
    memory_done: u64,
    lds_done: u64,
    is_at_barrier: bool,
}

struct Machine<'a> {
    writer: &'a mut Writer,
    instructions: HashMap<u64, (Option<Category>, &'a Instruction)>,
    random: fastrand::Rng,
    /// When each unit of the workgroup's CU takes its next instruction.
    units_free: HashMap<Category, u64>,
}

impl Machine<'_> {
    fn execute(&mut self, wave: &mut Wave) {
        let (category, instruction) = self.instructions[&wave.run.path[wave.step]];
        wave.step += 1;
        let Some(category) = category else { return };
        let mut queue = |busy| {
            let free = self.units_free.entry(category).or_default();
            *free = wave.time.max(*free) + busy;
            *free - busy
        };
        let waits_for = |counters: [&str; 2]| counters.iter().any(|counter| instruction.text.contains(counter));
        let issue = match category {
            Category::Barrier => return wave.is_at_barrier = true,
            Category::Lds => queue(LDS_BUSY),
            Category::Vmem => queue(MEMORY_BUSY),
            Category::Wait if waits_for(["vmcnt", "loadcnt"]) => wave.time.max(wave.memory_done),
            Category::Wait if waits_for(["kmcnt", "dscnt"]) => wave.time.max(wave.lds_done),
            _ => wave.time,
        };
        self.writer.instruction(issue, wave.location, category, (issue - wave.time) as u32);
        wave.time = issue + TICK;
        match category {
            Category::Vmem => wave.memory_done = issue + TICK * self.random.u64(MEMORY_LATENCY_TICKS),
            Category::Lds | Category::Smem => wave.lds_done = issue + LDS_LATENCY,
            Category::Message => {
                let sent = wave.run.sent[wave.words_sent];
                wave.words_sent += 1;
                let (location, short) = (wave.location, sent.m0_gap.is_none());
                self.writer.shader_data(ShaderData { time: issue, location, value: sent.word, short });
            }
            _ => {}
        }
    }

    /// Runs the waves of one workgroup side by side, the earliest first.
    fn run(&mut self, waves: &mut [Wave]) {
        self.units_free.clear();
        loop {
            let can_run = waves.iter_mut().filter(|wave| !wave.is_at_barrier && wave.step < wave.run.path.len());
            if let Some(wave) = can_run.min_by_key(|wave| wave.time) {
                self.execute(wave);
                continue;
            }
            let Some(last) = waves.iter().filter(|wave| wave.is_at_barrier).map(|wave| wave.time).max() else { return };
            for wave in waves.iter_mut().filter(|wave| wave.is_at_barrier) {
                let release = last + TICK;
                self.writer.instruction(release, wave.location, Category::Barrier, (release - wave.time) as u32);
                (wave.time, wave.is_at_barrier) = (release + TICK, false);
            }
        }
    }
}

/// Adds every wave of a run to a trace. A workgroup starts when its wave slots are free.
pub(super) fn write(writer: &mut Writer, object: &CodeObject, run: &Run, seed: u64) {
    let instructions = object.instructions().iter().map(|it| (it.address, (category(it), it))).collect();
    let mut machine =
        Machine { writer, instructions, random: fastrand::Rng::with_seed(seed), units_free: HashMap::new() };
    let location = |Placement { cu, simd, slot, .. }| Location { cu: cu as u8, simd: simd as u8, slot: slot as u8 };
    let mut slots_free = HashMap::new();
    for workgroup in run.waves.chunk_by(|a, b| a.workgroup == b.workgroup) {
        let free = workgroup.iter().filter_map(|wave| slots_free.get(&location(wave.placement)).copied());
        let start = free.max().unwrap_or(FIRST_START) + TICK * machine.random.u64(10..200);
        let mut waves = Vec::new();
        for run in workgroup {
            let (location, time) = (location(run.placement), start + 2 * TICK * u64::from(run.index));
            machine.writer.wave_start(time, location);
            let (memory_done, lds_done, time) = (0, 0, time + TICK);
            waves.push(Wave {
                run,
                location,
                step: 0,
                words_sent: 0,
                time,
                memory_done,
                lds_done,
                is_at_barrier: false,
            });
        }
        machine.run(&mut waves);
        for wave in waves {
            let end = wave.time.max(wave.memory_done);
            machine.writer.wave_end(end, wave.location);
            slots_free.insert(wave.location, end);
        }
    }
}
