//! What markers cost, beside the recorded figures of AMD's plugin. These are instruction counts from the wave
//! interpreter, not times on a GPU.
//!
//! `make bench-overhead ONLY="named gemm_tiled gfx942 SQTT_LOWERING=guard"` narrows the run to parts (`named`,
//! `trips`, `modes`, `compile`), workloads and targets, and sets options for the marked builds.

mod amd;
mod compile_time;
mod measure;
mod modes;
mod named;

use sqtt_tests::{Launch, MAIN_TARGETS};

/// The workload that has no launch, and so only static figures.
const STATIC_WORKLOAD: &str = "gemm_matrix";

struct Selection {
    workloads: Vec<String>,
    targets: Vec<&'static str>,
    /// `NAME=VALUE` words.
    options: String,
}

impl Selection {
    fn rows(&self) -> Vec<(&str, &'static str)> {
        self.workloads.iter().flat_map(|name| self.targets.iter().map(move |&target| (name.as_str(), target))).collect()
    }
}

type Part = fn(&Selection);
const PARTS: [(&str, Part); 4] = [
    ("named", named::report),
    ("trips", named::report_trips),
    ("modes", modes::report),
    ("compile", compile_time::report),
];

/// Those of `all` that `words` name, which are taken out of `words`; all of them if it names none.
fn chosen<T: Clone>(words: &mut Vec<String>, all: &[T], name: impl Fn(&T) -> &str) -> Vec<T> {
    let named: Vec<T> = all.iter().filter(|item| words.iter().any(|word| word == name(item))).cloned().collect();
    words.retain(|word| named.iter().all(|item| name(item) != word));
    if named.is_empty() { all.to_vec() } else { named }
}

fn main() {
    let arguments = std::env::args().skip(1).filter(|word| word != "--bench");
    let (options, mut words): (Vec<_>, Vec<_>) = arguments.partition(|word| word.contains('='));
    let mut workloads: Vec<_> = Launch::workloads().into_keys().chain([STATIC_WORKLOAD.to_owned()]).collect();
    workloads.sort_by_key(|name| !amd::measured(name));

    let parts = chosen(&mut words, &PARTS, |part| part.0);
    let workloads = chosen(&mut words, &workloads, |name| name);
    let targets = chosen(&mut words, &MAIN_TARGETS, |target| target);
    assert!(words.is_empty(), "{words:?} name no part, workload or target");
    let selection = Selection { workloads, targets, options: options.join(" ") };
    parts.iter().for_each(|(_, report)| report(&selection));
}
