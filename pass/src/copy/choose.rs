//! Chooses each kernel's layout. Two copies share one register budget, so a kernel that is short
//! of registers is compiled on trial, and gets the first layout that costs it no wave and no spill.

use std::collections::HashMap;

use super::join::{Joiner, Layout, idle_copy};
use super::pressure;
use crate::calls::CallGraph;
use crate::llvm::Function;
use crate::lower;
use crate::placeholder::has_more_placeholders_than;
use crate::stages::Job;

/// A larger kernel takes the first layout untried, since each trial would take many seconds.
const MAX_TRIAL_INSTRUCTIONS: usize = 20_000;
const MAX_TRIAL_MARKERS: usize = 1000;
const WAVES_ATTRIBUTE: &str = "amdgpu-waves-per-eu";

/// The occupancy that the back end is told to keep, even if it must spill.
#[derive(Clone, Copy)]
enum Insist {
    No,
    OnPlain,
    /// On the best that any layout has reached, if that was a guarded one.
    OnGuarded,
}

/// The layout, the occupancy to insist on, and whether whole blocks are scheduled. Cheapest for idle waves first.
const ATTEMPTS: [(Layout, Insist, bool); 7] = [
    (Layout::IdleFirst, Insist::No, false),
    (Layout::IdleFirst, Insist::OnPlain, true),
    (Layout::IdleFirst, Insist::OnPlain, false),
    (Layout::TracedFirst, Insist::OnPlain, true),
    (Layout::Guarded, Insist::No, false),
    (Layout::Guarded, Insist::OnPlain, true),
    (Layout::IdleFirst, Insist::OnGuarded, true),
];

#[derive(Clone, Copy, Debug)]
struct Candidate {
    kernel: Function,
    layout: Layout,
    least_waves: Option<u32>,
    whole_blocks: bool,
}

/// What the back end made of a kernel.
#[derive(Clone, Copy, Debug, Default)]
struct Resources {
    occupancy: u32,
    scratch: u32,
    lds: u32,
    scalar_spills: u32,
}

/// What a layout loses against the plain build, the worst kind first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Loss {
    scratch: u32,
    waves: u32,
    /// More LDS, or more scalar registers kept in vector lanes.
    other: bool,
    /// Idle waves pay for every run of markers.
    is_guarded: bool,
}

impl Loss {
    fn of(layout: Layout, marked: Resources, plain: Resources) -> Self {
        Self {
            scratch: marked.scratch.saturating_sub(plain.scratch),
            waves: plain.occupancy.saturating_sub(marked.occupancy),
            other: marked.lds > plain.lds || marked.scalar_spills > plain.scalar_spills,
            is_guarded: layout == Layout::Guarded,
        }
    }
}

impl Candidate {
    fn new(kernel: Function, layout: Layout) -> Self {
        Self { kernel, layout, least_waves: None, whole_blocks: false }
    }

    fn apply(self, joiner: &mut Joiner) {
        if let Some(least) = self.least_waves {
            let range = self.kernel.text_attribute(WAVES_ATTRIBUTE).unwrap_or_default();
            let most = range.find(',').map_or("", |comma| &range[comma..]);
            self.kernel.set_text_attribute(WAVES_ATTRIBUTE, &format!("{least}{most}"));
        }
        if self.whole_blocks {
            self.kernel.set_text_attribute(lower::WHOLE_BLOCKS, "");
        }
        joiner.apply(self.kernel, self.layout);
    }
}

/// Generates code for the candidates, all in one scratch module.
fn trial(job: &Job, candidates: &[Candidate]) -> Vec<Resources> {
    if candidates.is_empty() {
        return Vec::new();
    }
    let figures = job.module.with_scratch_copy(|module| {
        let job = Job { module, options: job.options.clone(), target: job.target.clone() };
        let twin =
            |candidate: &Candidate| module.function(&candidate.kernel.name()).expect("a copy has the same functions");
        let mut joiner = Joiner::new(&job);
        candidates.iter().for_each(|candidate| Candidate { kernel: twin(candidate), ..*candidate }.apply(&mut joiner));
        let called_indirectly =
            module.definitions().into_iter().filter(|function| !function.is_kernel() && function.is_address_taken());
        let needed = CallGraph::of(module).with_callees(candidates.iter().map(twin).chain(called_indirectly));
        module.definitions().into_iter().filter(|function| !needed.contains(function)).for_each(Function::delete_body);
        lower::remaining_functions(&job);
        module.generate_trial_code(&job.target.processor)
    });
    let figures: HashMap<(&str, &str), u32> = figures
        .iter()
        .filter_map(|[kernel, key, value]| Some(((&kernel[..], &key[..]), value.parse().ok()?)))
        .collect();
    let resources = |candidate: &Candidate| {
        let name = candidate.kernel.name();
        let figure = |key| figures.get(&(&name[..], key)).copied().unwrap_or(0);
        Resources {
            occupancy: figure("Occupancy"),
            scratch: figure("ScratchSize"),
            lds: figure("BytesLDS"),
            scalar_spills: figure("SGPRSpill"),
        }
    };
    candidates.iter().map(resources).collect()
}

/// The search for one kernel's layout.
struct Search {
    plain: Resources,
    best: Candidate,
    loss: Option<Loss>,
}

impl Search {
    /// The candidate for an attempt, if that could do better than the best so far.
    fn next(&self, layout: Layout, insist: Insist, whole_blocks: bool) -> Option<Candidate> {
        let loss = self.loss.unwrap_or(Loss { scratch: u32::MAX, ..Loss::default() });
        let least_waves = match insist {
            Insist::No => None,
            Insist::OnPlain if self.plain.occupancy > 0 => Some(self.plain.occupancy),
            Insist::OnGuarded if loss.waves > 0 && loss.is_guarded => Some(self.plain.occupancy - loss.waves),
            _ => return None,
        };
        (loss > Loss::of(layout, self.plain, self.plain)).then_some(Candidate {
            layout,
            least_waves,
            whole_blocks,
            ..self.best
        })
    }
}

fn by_trial(job: &Job, kernels: &[Function]) -> Vec<Candidate> {
    let plain = trial(job, &kernels.iter().map(|&kernel| Candidate::new(kernel, Layout::Plain)).collect::<Vec<_>>());
    let start = |(&kernel, plain)| Search { plain, best: Candidate::new(kernel, Layout::IdleFirst), loss: None };
    let mut searches: Vec<Search> = kernels.iter().zip(plain).map(start).collect();
    for (layout, insist, whole_blocks) in ATTEMPTS {
        let (candidates, open): (Vec<_>, Vec<_>) =
            searches.iter_mut().filter_map(|search| Some((search.next(layout, insist, whole_blocks)?, search))).unzip();
        for ((marked, candidate), search) in trial(job, &candidates).into_iter().zip(candidates).zip(open) {
            let loss = Loss::of(layout, marked, search.plain);
            if search.loss.is_none_or(|least| loss < least) {
                (search.best, search.loss) = (candidate, Some(loss));
            }
        }
    }
    searches.into_iter().map(|search| search.best).collect()
}

fn is_too_large_to_try(kernel: Function) -> bool {
    kernel.instructions().nth(MAX_TRIAL_INSTRUCTIONS).is_some() || has_more_placeholders_than(kernel, MAX_TRIAL_MARKERS)
}

/// Joins each kernel that has an idle copy with it, or drops the copy.
pub(crate) fn lower_kernels(job: &Job) {
    let is_heavy = |copy: Function| !pressure::stays_within(job.module, copy, job.target.family.free_registers / 2);
    let needs_trial = |&kernel: &Function| {
        job.options.lowering.is_none()
            && !is_too_large_to_try(kernel)
            && (is_heavy(kernel) || idle_copy(job, kernel).is_some_and(is_heavy))
    };
    let copied = job.module.definitions().into_iter().filter(|&kernel| idle_copy(job, kernel).is_some());
    let (heavy, light): (Vec<_>, Vec<_>) = copied.partition(needs_trial);
    let chosen = by_trial(job, &heavy);
    let mut joiner = Joiner::new(job);
    for candidate in light.into_iter().map(|kernel| Candidate::new(kernel, Layout::IdleFirst)).chain(chosen) {
        candidate.apply(&mut joiner);
    }
    joiner.finish();
}
