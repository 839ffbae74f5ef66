//! Compiles a workload, and runs one workgroup of it plain, traced and idle.

use sqtt_tests::interpreter::Run;
use sqtt_tests::{Build, CodeObject, Launch, Stream, paths};

pub fn workload(name: &str, target: &str) -> Build {
    Build::file(paths::kernel(&format!("{name}.hip"))).target(target)
}

/// Means over the waves.
pub struct Counts {
    pub plain: f64,
    pub traced_added: f64,
    pub idle_added: f64,
    pub words: f64,
    /// Without bare exits, so that fusing more of them does not look like losing markers.
    pub words_with_id: f64,
    /// What makes the figures worthless, if anything.
    pub fault: Option<&'static str>,
}

impl Counts {
    pub fn of(launch: &Launch, plain: &Run, marked: &CodeObject) -> Self {
        let (traced, idle, table) = (launch.run(marked), launch.idle().run(marked), marked.table());
        let a_wave = |count: usize| count as f64 / plain.waves.len() as f64;
        let sent = || traced.waves.iter().flat_map(|wave| &wave.sent);
        let faults = [
            (traced.buffers != idle.buffers, "TRACED AND IDLE RESULTS DIFFER"),
            (!traced.is_close_to(plain), "WRONG RESULTS"),
            (traced.waves.iter().any(|wave| Stream::try_read(wave, &table).is_err()), "UNSOUND STREAM"),
            (idle.waves.iter().any(|wave| !wave.sent.is_empty()), "IDLE WAVES SEND"),
        ];
        Self {
            plain: a_wave(plain.executed()),
            traced_added: a_wave(traced.executed()) - a_wave(plain.executed()),
            idle_added: a_wave(idle.executed()) - a_wave(plain.executed()),
            words: a_wave(sent().count()),
            words_with_id: a_wave(sent().filter(|sent| sent.word != 1).count()),
            fault: faults.into_iter().find_map(|(found, fault)| found.then_some(fault)),
        }
    }
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// A figure that may be missing, right-aligned.
pub fn cell(value: Option<f64>, width: usize, decimals: usize) -> String {
    value.map_or(format!("{:>width$}", "-"), |value| format!("{value:>width$.decimals$}"))
}
