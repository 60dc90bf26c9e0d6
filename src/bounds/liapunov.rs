//! Theorem 4.8: for a reversible model with -AU/U ≥ φ - b, Λ has Bernstein's form with the asymptotic variance σ², and
//! M = (1 + αb) K wherever f - m ≤ Kφ. So f may be unbounded.
//!
//! Any δ ≥ 0 may be added to both φ and b. For a given K the least that works makes Kδ the supremum of f - m - Kφ, and
//! then M is convex in K. At K = 0 this is Theorem 4.6.

use super::{bernstein, descend};
use crate::interval::Interval;

/// `excess(K)` bounds f - m - Kφ from above, and `guess` is a K to start from.
pub fn bias(alpha: f64, b: f64, sigma_squared: f64, eta: f64, guess: f64, excess: impl Fn(f64) -> f64) -> f64 {
    let scale = |k: f64| match excess(k) {
        f64::INFINITY => f64::INFINITY,
        excess => ((Interval::point(alpha) * b.max(0.0) + 1.0) * k + Interval::point(alpha) * excess.max(0.0)).hi(),
    };
    let (at_zero, small) = (scale(0.0), 1e-6 * guess);
    let least = if at_zero.is_finite() && scale(small) >= at_zero {
        at_zero
    } else {
        scale(descend(guess, f64::MAX, 1e-4, scale))
    };
    bernstein(sigma_squared.into(), least.min(at_zero).into(), eta.into()).hi()
}
