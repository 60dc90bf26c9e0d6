//! Bernstein's lemma (2.15): if Λ(c) ≤ σ²c² / (2(1 - cM)) for 0 < c < 1/M, then the bias is at most √(2σ²η) + Mη.

use crate::interval::Interval;

/// None of the three is negative. With no entropy to spend there is no bias, even if the others are infinite.
pub fn bernstein(variance: Interval, scale: Interval, eta: Interval) -> Interval {
    if eta == Interval::ZERO { eta } else { (variance * eta * 2.0).sqrt() + scale * eta }
}
