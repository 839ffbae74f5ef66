//! Compares two profiles by kernel name and scope path.
//!
//! The waves of one dispatch share its data, its caches and its clocks, so they are no independent samples. Each
//! dispatch gives one figure for a scope, and the spread is that of those figures.

use serde::Serialize;

use super::{Basis, Kernel, Profile, Scope, ScopeKind, Tree};

/// The 97.5% points of Student's distribution for 1 to 10 degrees of freedom.
const STUDENT: [f64; 10] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228];

/// The profiles measure different things.
#[derive(Debug, thiserror::Error)]
#[error("one profile is made from {} and the other from {}, so their figures do not compare", .0.name(), .1.name())]
pub struct BasisMismatch(Basis, Basis);

/// One scope in one profile. Amounts are for one wave or, where the input does not count waves, for one dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Side {
    /// The dispatches behind the figures.
    pub dispatches: usize,
    /// The mean of their totals.
    pub mean: f64,
    /// The standard deviation of their totals. One dispatch has none.
    pub deviation: Option<f64>,
    /// The mean without the scope's children.
    pub self_mean: f64,
    /// The mean count.
    pub count: f64,
    /// Its part of the kernel, from 0 to 1.
    pub share: f64,
}

/// One scope path in either profile or both.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ScopeChange {
    /// The kernel's name.
    pub kernel: String,
    /// The names below the kernel, outermost first.
    pub path: Vec<String>,
    /// What it stands for.
    pub kind: ScopeKind,
    /// `None` if it is new.
    pub before: Option<Side>,
    /// `None` if it is gone.
    pub after: Option<Side>,
    /// The change of the mean, as a fraction of the earlier one. A mean of 0 counts as 1 there.
    pub change: Option<f64>,
    /// Half the width of the change's 95% confidence interval (Welch's). It needs two dispatches on each side.
    pub margin: Option<f64>,
}

/// Two profiles side by side.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diff {
    /// What the figures were made from.
    pub basis: Basis,
    /// Each kernel's root, followed by its scopes.
    pub scopes: Vec<ScopeChange>,
    /// Why the comparison does not cover all that the earlier profile does. With any, no gate passes.
    pub gaps: Vec<String>,
    /// What else the reader should know.
    pub notes: Vec<String>,
}

/// Each dispatch's weight: one over its measured waves. A dispatch in which none was measured has none.
fn weights(kernel: &Kernel) -> Vec<Option<f64>> {
    let counts_waves = kernel.measured_waves > 0;
    let weight = |waves: u64| (waves > 0 || !counts_waves).then(|| 1.0 / waves.max(1) as f64);
    kernel.dispatches.iter().map(|dispatch| weight(dispatch.measured_waves)).collect()
}

impl Side {
    fn new(kernel: &Kernel, weights: &[Option<f64>], scope: &Scope) -> Self {
        let scaled = |weight: f64, amounts: [u64; 3]| amounts.map(|amount| amount as f64 * weight);
        let parts = scope.by_dispatch.iter();
        let mut samples: Vec<[f64; 3]> =
            parts.filter_map(|it| Some(scaled((*weights.get(it.dispatch)?)?, [it.total, it.own, it.count]))).collect();
        if weights.is_empty() {
            samples.push(scaled(1.0 / kernel.measured_waves.max(1) as f64, [scope.total, scope.own, scope.count]));
        }
        // A dispatch in which the scope never ran is a sample of 0.
        samples.resize(weights.iter().flatten().count().max(samples.len()).max(1), [0.0; 3]);
        let dispatches = samples.len();
        let [mean, self_mean, count] =
            [0, 1, 2].map(|index| samples.iter().map(|sample| sample[index]).sum::<f64>() / dispatches as f64);
        let squares: f64 = samples.iter().map(|sample| (sample[0] - mean).powi(2)).sum();
        let deviation = (dispatches > 1).then(|| (squares / (dispatches - 1) as f64).sqrt());
        Self { dispatches, mean, deviation, self_mean, count, share: kernel.share(scope.total) }
    }
}

fn student(freedom: f64) -> f64 {
    // Rounding down widens the interval. Past the table, two terms of the series are within 0.1%.
    let whole = (freedom + 1e-9).floor().max(1.0);
    STUDENT.get(whole as usize - 1).copied().unwrap_or(1.96 + 2.372 / whole + 2.823 / (whole * whole))
}

/// Half the width of the interval of the difference of two means.
fn margin(sides: [Side; 2]) -> Option<f64> {
    let [before, after] = sides.map(|side| Some((side.deviation?.powi(2) / side.dispatches as f64, side.dispatches)));
    let (parts, variance) = ([before?, after?], before?.0 + after?.0);
    let freedom = variance.powi(2) / parts.iter().map(|(part, n)| part.powi(2) / (n - 1) as f64).sum::<f64>();
    Some(if variance > 0.0 { student(freedom) * variance.sqrt() } else { 0.0 })
}

impl ScopeChange {
    /// Whether the change is no larger than the scatter between dispatches explains.
    pub fn is_within_noise(&self) -> bool {
        self.change.zip(self.margin).is_some_and(|(change, margin)| change != 0.0 && change.abs() <= margin)
    }

    /// Whether it grew by more than `limit`, and has at least `min_share` of its kernel on one side. Source lines
    /// and the unattributed part move between builds, so they never do.
    pub fn exceeds(&self, limit: f64, min_share: f64) -> bool {
        // A change of exactly the limit must not fail on its last binary digit.
        const ROUNDING: f64 = 1e-12;
        !matches!(self.kind, ScopeKind::Line | ScopeKind::Unattributed)
            && self.change.is_some_and(|change| change > limit + ROUNDING)
            && self.before.iter().chain(&self.after).any(|side| side.share >= min_share)
    }
}

impl Diff {
    /// Pairs every kernel and scope of two profiles.
    pub fn new(before: &Profile, after: &Profile) -> Result<Self, BasisMismatch> {
        if before.basis != after.basis {
            return Err(BasisMismatch(before.basis, after.basis));
        }
        let mut tree = Tree::<&str, (ScopeKind, [Option<Side>; 2])>::default();
        for (index, profile) in [before, after].into_iter().enumerate() {
            for kernel in &profile.kernels {
                let (weights, mut open) = (weights(kernel), Vec::new());
                for scope in &kernel.scopes {
                    open.truncate(scope.depth);
                    let id = tree.node(open.last().copied(), &scope.name);
                    tree[id].value.0 = scope.kind;
                    tree[id].value.1[index] = Some(Side::new(kernel, &weights, scope));
                    open.push(id);
                }
            }
        }
        let (mut scopes, mut names) = (Vec::new(), Vec::new());
        for (id, depth) in tree.preorder() {
            names.truncate(depth);
            names.push(tree[id].key.to_owned());
            let (kind, [before, after]) = tree[id].value;
            let (both, base) = (before.zip(after), before.map(|it| it.mean).filter(|&it| it > 0.0).unwrap_or(1.0));
            let change = both.map(|(before, after)| (after.mean - before.mean) / base);
            let margin = both.and_then(|sides| margin(sides.into())).map(|margin| margin / base);
            let (kernel, path) = (names[0].clone(), names[1..].to_vec());
            scopes.push(ScopeChange { kernel, path, kind, before, after, change, margin });
        }
        let mut diff = Self { basis: before.basis, scopes, gaps: Vec::new(), notes: Vec::new() };
        diff.find_gaps(before, after);
        Ok(diff)
    }

    fn find_gaps(&mut self, before: &Profile, after: &Profile) {
        for (which, profile) in [("earlier", before), ("later", after)] {
            if let Some(first) = profile.problems.first() {
                self.gaps.push(format!("the {which} capture is incomplete ({first})"));
            }
            self.notes.extend(profile.synthetic.then(|| format!("The {which} capture is synthetic, not measured.")));
        }
        if self.scopes.iter().all(|scope| scope.change.is_none()) {
            self.gaps.push("the two have no kernel in common".to_owned());
        }
        let by_name: std::collections::HashMap<_, _> = after.kernels.iter().map(|it| (&it.name, it)).collect();
        for kernel in &before.kernels {
            let (name, later) = (&kernel.name, by_name.get(&kernel.name));
            if kernel.has_scopes() && !later.is_some_and(|later| later.has_scopes()) {
                self.gaps.push(format!("the later capture has no scopes of {name}"));
            }
            let waves = |kernel: &Kernel| kernel.waves as f64 / kernel.dispatches.len().max(1) as f64;
            let (earlier, later) = (waves(kernel), later.map_or(waves(kernel), |later| waves(later)));
            if (later - earlier).abs() > 0.1 * earlier {
                self.notes.push(format!(
                    "{name} has {later:.0} waves a dispatch, and had {earlier:.0}. The figures are for one wave, so \
                     they do not show that change."
                ));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_welchs() {
        let side =
            |deviation, dispatches| Side { dispatches, mean: 0.0, deviation, self_mean: 0.0, count: 0.0, share: 0.0 };
        // Equal variances of 3 samples each have 4 degrees of freedom: 2.776 * sqrt(9 / 3 + 9 / 3).
        assert!((margin([side(Some(3.0), 3); 2]).unwrap() - 6.7998).abs() < 1e-3);
        assert_eq!(margin([side(Some(0.0), 2); 2]), Some(0.0));
        assert_eq!(margin([side(Some(3.0), 3), side(None, 1)]), None);
        assert!((student(11.0) - 2.201).abs() < 0.003 && (student(120.0) - 1.980).abs() < 0.001);
    }
}
