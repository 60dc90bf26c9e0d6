//! Sparse elimination that never subtracts (Grassmann, Taksar and Heyman), so that stiffness costs no accuracy.

use std::ops::{Add, Div, Mul};
use std::sync::Arc;

use super::{Graph, Pattern};
use crate::context::checkpoint;
use crate::interval::Wide;

/// A float type to eliminate in.
pub trait Scalar: Copy + PartialEq + Add<Output = Self> + Mul<Output = Self> + Div<Output = Self> {
    const ZERO: Self;
    const ONE: Self;
}

impl Scalar for f64 {
    const ZERO: f64 = 0.0;
    const ONE: f64 = 1.0;
}

impl Scalar for Wide {
    const ZERO: Wide = Wide::ZERO;
    const ONE: Wide = Wide::ONE;
}

/// The LU factors of minus the generator of an irreducible chain.
///
/// Removing a state leaves the chain as watched on the others. Row i of `rates` holds that chain's rates out of i at
/// the moment that i goes, and `pivots[i]` is their sum.
pub struct Factors<T> {
    pattern: Arc<Pattern>,
    multipliers: Vec<T>,
    rates: Vec<T>,
    pivots: Vec<T>,
}

impl<T: Scalar> Factors<T> {
    pub fn new(pattern: Arc<Pattern>, graph: &Graph, rate: impl Fn(usize) -> T) -> Factors<T> {
        let Pattern { order, position, earlier, later } = &*pattern;
        let n = order.len();
        let mut multipliers = Vec::with_capacity(earlier.n_edges());
        let mut rates = Vec::with_capacity(later.n_edges());
        let mut pivots: Vec<T> = Vec::with_capacity(n);
        let mut row = vec![T::ZERO; n];
        for (i, &state) in order.iter().enumerate() {
            for (edge, y) in graph.edges(state as usize) {
                let j = position[y] as usize;
                row[j] = row[j] + rate(edge);
            }
            for &k in earlier.targets(i) {
                let k = k as usize;
                let multiplier = std::mem::replace(&mut row[k], T::ZERO) / pivots[k];
                if multiplier != T::ZERO {
                    add_multiple(&mut row, later.targets(k), &rates[later.row(k)], multiplier);
                }
                multipliers.push(multiplier);
            }
            row[i] = T::ZERO;
            rates.extend(later.targets(i).iter().map(|&j| std::mem::replace(&mut row[j as usize], T::ZERO)));
            pivots.push(pairwise_sum(&rates[later.row(i)]));
        }
        Factors { pattern, multipliers, rates, pivots }
    }

    /// The invariant law, scaled so that the last state has weight 1.
    pub fn weights(&self) -> Vec<T> {
        let n = self.pivots.len();
        let mut weights = vec![T::ZERO; n];
        weights[n - 1] = T::ONE;
        for i in (0..n).rev() {
            let (earlier, weight) = (&self.pattern.earlier, weights[i]);
            add_multiple(&mut weights, earlier.targets(i), &self.multipliers[earlier.row(i)], weight);
        }
        self.by_state(&weights)
    }

    /// The first half of a solve. Its last entry is the sum of `rhs` under [`Factors::weights`].
    pub fn fold(&self, rhs: impl Fn(usize) -> T) -> Vec<T> {
        let mut folded: Vec<T> = Vec::with_capacity(self.pivots.len());
        for (i, &state) in self.pattern.order.iter().enumerate() {
            let terms = self.pattern.earlier.edges(i).map(|(edge, k)| self.multipliers[edge] * folded[k]);
            let total = terms.fold(rhs(state as usize), Add::add);
            folded.push(total);
        }
        folded
    }

    /// The second half: the u that is 0 at the last state, with -Au = `rhs` elsewhere.
    pub fn unfold(&self, mut folded: Vec<T>) -> Vec<T> {
        let last = folded.len() - 1;
        folded[last] = T::ZERO;
        for i in (0..last).rev() {
            let terms = self.pattern.later.edges(i).map(|(edge, j)| self.rates[edge] * folded[j]);
            folded[i] = terms.fold(folded[i], Add::add) / self.pivots[i];
        }
        self.by_state(&folded)
    }

    pub fn pattern(&self) -> &Arc<Pattern> {
        &self.pattern
    }

    /// Bounds the effect of rounding on [`Factors::weights`], as a number of roundings, if nothing underflowed.
    ///
    /// Removing a state with d neighbours changes d rows, each entry by r roundings: those of the pivot, a quotient, a
    /// product and a sum. By the matrix-tree theorem a weight is a sum of products with one entry from each row, so it
    /// moves by at most d r roundings. Recovering the removed state's own weight takes d + r more.
    pub fn roundings(&self) -> f64 {
        let per_state = |k: usize| {
            let d = self.pattern.later.row(k).len();
            let r = d.next_power_of_two().ilog2() as usize + 3;
            d * r + d + r
        };
        (0..self.pivots.len()).map(per_state).sum::<usize>() as f64
    }

    fn by_state(&self, by_position: &[T]) -> Vec<T> {
        self.pattern.position.iter().map(|&at| by_position[at as usize]).collect()
    }
}

/// `row[columns[k]] += multiplier * values[k]`, for increasing columns.
#[inline]
fn add_multiple<T: Scalar>(row: &mut [T], columns: &[u32], values: &[T], multiplier: T) {
    checkpoint();
    match *columns {
        [first, .., last] if (last - first) as usize == columns.len() - 1 => {
            let run = row[first as usize..=last as usize].iter_mut();
            run.zip(values).for_each(|(entry, &value)| *entry = *entry + multiplier * value);
        }
        _ => columns.iter().zip(values).for_each(|(&j, &value)| row[j as usize] = row[j as usize] + multiplier * value),
    }
}

/// No term goes through more than ⌈log₂ n⌉ roundings.
pub fn pairwise_sum<T: Scalar>(terms: &[T]) -> T {
    match *terms {
        [] => T::ZERO,
        [only] => only,
        [first, second] => first + second,
        _ => {
            let (left, right) = terms.split_at(terms.len() / 2);
            pairwise_sum(left) + pairwise_sum(right)
        }
    }
}
