//! What each kernel of a program takes of the GPU, and how two builds of a program differ in that.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::path::Path;

use super::{Cause, Occupancy, Program, ProgramError, Resources, TargetFilter};

/// One kernel on one target.
#[derive(Clone, Debug)]
pub struct KernelCost {
    /// The processor with its features.
    pub target: String,
    /// The mangled name.
    pub symbol: String,
    /// The bytes of its own code, without functions that it calls.
    pub code_bytes: u64,
    /// Registers, scratch and LDS.
    pub resources: Resources,
    /// Waves for each SIMD, unless the processor is unknown.
    pub occupancy: Option<Occupancy>,
}

impl KernelCost {
    /// Every kernel of a program, in file order. A program without one is an error.
    pub fn read_all(path: &Path, filter: &TargetFilter) -> Result<Vec<Self>, ProgramError> {
        let by_code_object = Program::open(path, filter)?.require_code()?.map(|code_object| {
            let costs = code_object.kernels()?.into_iter().map(|kernel| Self {
                target: code_object.target().to_owned(),
                occupancy: Occupancy::of(code_object.target(), &kernel.resources),
                symbol: kernel.symbol,
                code_bytes: kernel.size,
                resources: kernel.resources,
            });
            Ok(costs.collect::<Vec<_>>())
        })?;
        let kernels: Vec<_> = by_code_object.into_iter().flatten().collect();
        if kernels.is_empty() {
            return Err(ProgramError::new(path.display(), Cause::Missing("its device code has no kernel".into())));
        }
        Ok(kernels)
    }

    /// Waves for each SIMD, unless the processor is unknown.
    pub fn waves(&self) -> Option<u32> {
        self.occupancy.map(|occupancy| occupancy.waves)
    }

    /// Sorts kernels that spill first, then those with the fewest waves and the most registers.
    pub fn sort_worst_first(kernels: &mut [Self]) {
        kernels.sort_by_key(|kernel| {
            let Resources { vgpr_spills, sgpr_spills, vgprs, .. } = kernel.resources;
            (Reverse(vgpr_spills), Reverse(sgpr_spills), kernel.waves().unwrap_or(u32::MAX), Reverse(vgprs))
        });
    }

    /// What stays the same between builds: the suffix of a kernel with internal linkage hashes the command line.
    fn identity(&self) -> (String, String) {
        let symbol = self.symbol.split_once(".intern.").map_or(&*self.symbol, |(name, _)| name);
        (self.target.clone(), symbol.to_owned())
    }
}

/// One kernel in two builds.
#[derive(Clone, Debug)]
pub struct Change {
    /// In the plain build.
    pub before: KernelCost,
    /// In the marked build.
    pub after: KernelCost,
}

impl Change {
    /// How many fewer waves fit a SIMD, unless the processor is unknown.
    pub fn lost_waves(&self) -> Option<u32> {
        Some(self.before.waves()?.saturating_sub(self.after.waves()?))
    }

    /// Whether it spills more. Spills in a function that the kernel calls show only as more scratch.
    pub fn has_new_spills(&self) -> bool {
        let (before, after) = (self.before.resources, self.after.resources);
        after.vgpr_spills > before.vgpr_spills
            || after.sgpr_spills > before.sgpr_spills
            || after.scratch_bytes > before.scratch_bytes
    }

    /// Whether it lost a wave or spills more.
    pub fn is_regression(&self) -> bool {
        self.lost_waves().is_some_and(|lost| lost > 0) || self.has_new_spills()
    }

    fn severity(&self) -> (u32, bool, [i64; 4]) {
        let per_mille_lost = self.lost_waves().zip(self.before.waves()).map_or(0, |(lost, had)| lost * 1000 / had);
        let growth = |figure: fn(&KernelCost) -> i64| figure(&self.after) - figure(&self.before);
        let figures: [fn(&KernelCost) -> i64; 4] = [
            |kernel| kernel.resources.scratch_bytes.into(),
            |kernel| kernel.resources.vgprs.into(),
            |kernel| kernel.resources.sgprs.into(),
            |kernel| kernel.code_bytes.min(u32::MAX.into()) as i64,
        ];
        (per_mille_lost, self.has_new_spills(), figures.map(growth))
    }
}

/// Two builds of a program, kernel by kernel.
#[derive(Debug, Default)]
pub struct Comparison {
    /// The kernels of both: the largest share of waves lost first, then new spills, then added registers.
    pub changes: Vec<Change>,
    /// The kernels that only the plain build has.
    pub only_before: Vec<KernelCost>,
    /// The kernels that only the marked build has.
    pub only_after: Vec<KernelCost>,
}

impl Comparison {
    /// Pairs kernels by target and name. Those that share both, from different source files, pair in file order.
    pub fn new(before: Vec<KernelCost>, after: Vec<KernelCost>) -> Self {
        let mut waiting = HashMap::<_, VecDeque<usize>>::new();
        for (index, kernel) in before.iter().enumerate() {
            waiting.entry(kernel.identity()).or_default().push_back(index);
        }
        let mut unpaired: Vec<_> = before.into_iter().map(Some).collect();
        let mut comparison = Self::default();
        for after in after {
            match waiting.get_mut(&after.identity()).and_then(|indices| unpaired[indices.pop_front()?].take()) {
                Some(before) => comparison.changes.push(Change { before, after }),
                None => comparison.only_after.push(after),
            }
        }
        comparison.only_before = unpaired.into_iter().flatten().collect();
        comparison.changes.sort_by_cached_key(|change| Reverse(change.severity()));
        comparison
    }
}
