//! Chooses each kernel's layout. Two copies share one register budget, so a kernel that is short
//! of registers is compiled on trial, and gets the first layout that costs it no wave and no spill.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::join::{Joiner, Layout, idle_copy};
use super::pressure;
use crate::calls::CallGraph;
use crate::llvm::Function;
use crate::lower;
use crate::stages::Job;

const WAVES_ATTRIBUTE: &str = "amdgpu-waves-per-eu";

#[derive(Clone, Copy, Debug, PartialEq)]
struct Candidate {
    layout: Layout,
    /// Whether the back end is told to keep the plain build's occupancy.
    insists: bool,
}

const fn candidate(layout: Layout, insists: bool) -> Candidate {
    Candidate { layout, insists }
}

/// Cheapest for idle waves first.
const CANDIDATES: [Candidate; 5] = [
    candidate(Layout::IdleFirst, false),
    candidate(Layout::TracedFirst, false),
    candidate(Layout::IdleFirst, true),
    candidate(Layout::Guarded, false),
    candidate(Layout::Guarded, true),
];

/// What the back end made of a kernel.
#[derive(Clone, Copy, Debug, Default)]
struct Resources {
    occupancy: u32,
    scratch: u32,
    lds: u32,
    scalar_spills: u32,
}

impl Resources {
    /// What is lost against the plain build, the worst kind first.
    fn loss(self, plain: Self) -> (u32, u32, bool) {
        (
            self.scratch.saturating_sub(plain.scratch),
            plain.occupancy.saturating_sub(self.occupancy),
            self.lds > plain.lds || self.scalar_spills > plain.scalar_spills,
        )
    }
}

fn apply(joiner: &mut Joiner, kernel: Function, candidate: Candidate, plain: Resources) {
    if candidate.insists && plain.occupancy > 0 {
        let most =
            kernel.text_attribute(WAVES_ATTRIBUTE).and_then(|range| Some(format!(",{}", range.split_once(',')?.1)));
        kernel.set_text_attribute(WAVES_ATTRIBUTE, &format!("{}{}", plain.occupancy, most.unwrap_or_default()));
    }
    joiner.apply(kernel, candidate.layout);
}

/// Generates code for the kernels, all in one scratch module.
fn trial(job: &Job, kernels: &[(Function, Resources)], candidate: Candidate) -> Vec<Resources> {
    if kernels.is_empty() {
        return Vec::new();
    }
    let figures = job.module.with_scratch_copy(|module| {
        let job = Job { module, options: job.options.clone(), target: job.target.clone() };
        let twin = |kernel: Function| module.function(&kernel.name()).expect("a copy has the same functions");
        let mut joiner = Joiner::new(&job);
        kernels.iter().for_each(|&(kernel, plain)| apply(&mut joiner, twin(kernel), candidate, plain));
        let called_indirectly =
            module.definitions().into_iter().filter(|function| !function.is_kernel() && function.is_address_taken());
        let needed = CallGraph::of(module)
            .with_callees(kernels.iter().map(|&(kernel, _)| twin(kernel)).chain(called_indirectly));
        module.definitions().into_iter().filter(|function| !needed.contains(function)).for_each(Function::delete_body);
        lower::remaining_functions(&job);
        module.generate_trial_code(&job.target.processor)
    });
    let figures: HashMap<(&str, &str), u32> = figures
        .iter()
        .filter_map(|[kernel, key, value]| Some(((&kernel[..], &key[..]), value.parse().ok()?)))
        .collect();
    let resources = |(kernel, _): &(Function, Resources)| {
        let name = kernel.name();
        let figure = |key| figures.get(&(&name[..], key)).copied().unwrap_or(0);
        Resources {
            occupancy: figure("Occupancy"),
            scratch: figure("ScratchSize"),
            lds: figure("BytesLDS"),
            scalar_spills: figure("SGPRSpill"),
        }
    };
    kernels.iter().map(resources).collect()
}

/// The best candidate for each kernel, with the plain build's figures.
fn by_trial(job: &Job, kernels: &[Function]) -> HashMap<Function, (Candidate, Resources)> {
    let unknown: Vec<_> = kernels.iter().map(|&kernel| (kernel, Resources::default())).collect();
    let mut undecided: Vec<_> =
        kernels.iter().copied().zip(trial(job, &unknown, candidate(Layout::Plain, false))).collect();
    let mut best = HashMap::new();
    for candidate in CANDIDATES {
        for (&(kernel, plain), marked) in undecided.iter().zip(trial(job, &undecided, candidate)) {
            let merit = Reverse(marked.loss(plain));
            if std::env::var_os("SQTT_DEBUG").is_some() {
                eprintln!("{} {candidate:?} {marked:?} plain {plain:?}", kernel.name());
            }
            if best.get(&kernel).is_none_or(|&(known, _)| merit > known) {
                best.insert(kernel, (merit, (candidate, plain)));
            }
        }
        undecided.retain(|(kernel, _)| best[kernel].0 != Reverse(Default::default()));
    }
    best.into_iter().map(|(kernel, (_, choice))| (kernel, choice)).collect()
}

/// Joins each kernel that has an idle copy with it, or drops the copy.
pub(crate) fn lower_kernels(job: &Job) {
    let kernels: Vec<Function> =
        job.module.definitions().into_iter().filter(|&kernel| idle_copy(job, kernel).is_some()).collect();
    let is_light = |copy| pressure::stays_within(job.module, copy, job.target.family.free_registers / 2);
    let needs_trial = |&kernel: &Function| {
        job.options.lowering.is_none() && !(is_light(kernel) && idle_copy(job, kernel).is_some_and(is_light))
    };
    let choices = by_trial(job, &kernels.iter().copied().filter(needs_trial).collect::<Vec<_>>());
    let mut joiner = Joiner::new(job);
    for kernel in kernels {
        let (candidate, plain) = choices.get(&kernel).copied().unwrap_or((CANDIDATES[0], Resources::default()));
        apply(&mut joiner, kernel, candidate, plain);
    }
    joiner.finish();
}
