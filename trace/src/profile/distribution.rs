//! Quantiles of any number of values in bounded memory.

use serde::{Deserialize, Serialize};

/// Up to so many values are kept as they are.
const EXACT_VALUES: usize = 1024;
/// A bucket holds the values that agree in so many leading bits after the first: they differ by under 0.8%.
const PRECISION_BITS: u32 = 7;

/// The shape of a set of values. Each quantile is the value of nearest rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The least.
    pub min: u64,
    /// The middle one, or the lower of the two.
    pub median: u64,
    /// The one that 99% do not exceed.
    pub p99: u64,
    /// The greatest.
    pub max: u64,
    /// The mean.
    pub mean: f64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Bucket {
    count: u64,
    greatest: u64,
}

/// Collects values. Quantiles are exact for up to 1,024, and beyond that a value that occurred, at most 0.8% too
/// high. The result does not depend on the order of adding and merging.
#[derive(Clone, Debug)]
pub struct Distribution {
    count: u64,
    sum: u128,
    least: u64,
    exact: Vec<u64>,
    first_bucket: usize,
    buckets: Vec<Bucket>,
}

impl Default for Distribution {
    fn default() -> Self {
        Self { count: 0, sum: 0, least: u64::MAX, exact: Vec::new(), first_bucket: 0, buckets: Vec::new() }
    }
}

fn bucket_of(value: u64) -> usize {
    let dropped_bits = (value | 1).ilog2().saturating_sub(PRECISION_BITS);
    ((dropped_bits as usize) << PRECISION_BITS) + (value >> dropped_bits) as usize
}

impl Distribution {
    /// Adds one value.
    #[inline]
    pub fn add(&mut self, value: u64) {
        self.count += 1;
        self.sum += u128::from(value);
        self.least = self.least.min(value);
        if self.count <= EXACT_VALUES as u64 { self.exact.push(value) } else { self.add_to_bucket(value, 1) }
    }

    /// Adds all values of another.
    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.least = self.least.min(other.least);
        if self.count <= EXACT_VALUES as u64 {
            return self.exact.extend(&other.exact);
        }
        for bucket in other.ascending() {
            self.add_to_bucket(bucket.greatest, bucket.count);
        }
    }

    #[inline]
    fn add_to_bucket(&mut self, value: u64, count: u64) {
        let index = bucket_of(value);
        if index.wrapping_sub(self.first_bucket) >= self.buckets.len() {
            self.make_room(index);
        }
        let bucket = &mut self.buckets[index - self.first_bucket];
        bucket.count += count;
        bucket.greatest = bucket.greatest.max(value);
    }

    #[cold]
    fn make_room(&mut self, index: usize) {
        if self.buckets.is_empty() {
            self.first_bucket = index;
        }
        let below = self.first_bucket.saturating_sub(index);
        self.buckets.splice(..0, std::iter::repeat_n(Bucket::default(), below));
        self.first_bucket -= below;
        self.buckets.resize(self.buckets.len().max(index - self.first_bucket + 1), Bucket::default());
        for value in std::mem::take(&mut self.exact) {
            self.add_to_bucket(value, 1);
        }
    }

    fn ascending(&self) -> Vec<Bucket> {
        let mut all: Vec<_> = self.exact.iter().map(|&greatest| Bucket { count: 1, greatest }).collect();
        all.sort_unstable_by_key(|bucket| bucket.greatest);
        all.extend(self.buckets.iter().filter(|bucket| bucket.count > 0));
        all
    }

    /// The shape, unless there is no value.
    pub fn summary(&self) -> Option<Summary> {
        let buckets = self.ascending();
        let percentile = |percent: u64| {
            let (rank, mut seen) = ((self.count * percent).div_ceil(100), 0);
            let reaches_rank = |bucket: &&Bucket| {
                seen += bucket.count;
                seen >= rank
            };
            buckets.iter().find(reaches_rank).map(|bucket| bucket.greatest)
        };
        let mean = self.sum as f64 / self.count as f64;
        Some(Summary { min: self.least, median: percentile(50)?, p99: percentile(99)?, max: percentile(100)?, mean })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(values: &[u64]) -> Distribution {
        let mut distribution = Distribution::default();
        values.iter().for_each(|&value| distribution.add(value));
        distribution
    }

    #[test]
    fn few_values_give_exact_quantiles() {
        let values: Vec<u64> = (1..=1000).rev().map(|n| 1_000_000 + n).collect();
        let expected = Summary { min: 1_000_001, median: 1_000_500, p99: 1_000_990, max: 1_001_000, mean: 1_000_500.5 };
        assert_eq!(of(&values).summary(), Some(expected));
        assert_eq!(of(&[]).summary(), None);
    }

    #[test]
    fn many_values_stay_within_the_bound_however_they_are_split() {
        let mut values: Vec<u64> = (0..50_000_u64).map(|n| n.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (n % 64)).collect();
        let whole = of(&values).summary().unwrap();
        for size in [1, 700, 1024, 1025, 30_000] {
            let mut merged = Distribution::default();
            values.chunks(size).rev().for_each(|chunk| merged.merge(&of(chunk)));
            assert_eq!(merged.summary(), Some(whole), "in parts of {size}");
        }
        values.sort_unstable();
        for (found, exact) in [(whole.median, values[24_999]), (whole.p99, values[49_499])] {
            assert!(found >= exact && found - exact <= exact / 128, "{found} for {exact}");
        }
        assert_eq!((whole.min, whole.max), (values[0], values[49_999]));
    }
}
