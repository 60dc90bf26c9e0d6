//! Theorem 4.13: a log-Sobolev constant β gives Λ(c) = log μ[exp(βc f)] / β. That is the Gibbs bound for one draw from
//! μ, with the entropy βη.

use super::descend;
use crate::interval::Interval;

/// The upper end of the range. Both functions are of t: `proved` bounds log μ[exp(t f)] from above, and `rough` is a
/// quicker estimate that guides the search. `spread` is about the standard deviation of f.
pub fn end(beta: f64, eta: f64, spread: f64, rough: impl Fn(f64) -> f64, proved: impl Fn(f64) -> f64) -> f64 {
    let entropy = Interval::point(beta) * eta;
    let guess = Some((2.0 * entropy.hi()).sqrt().min(2.0) / spread).filter(|guess| guess.is_normal()).unwrap_or(1.0);
    let bound = |t: f64| if t < 1e-6 * guess { f64::INFINITY } else { (rough(t) + entropy.hi()) / t };
    let best = descend(guess, 1e12 * guess, 1e-7, bound);
    // The estimate may have strayed to where the function is infinite.
    let tries = [1.0, 0.9, 0.4].into_iter().map(|share| share * best).filter(|&t| bound(t).is_finite());
    tries.map(|t| ((entropy + proved(t)) / t).hi()).find(|end| end.is_finite()).unwrap_or(f64::INFINITY)
}

/// The bias, when all that is known of f is the width of its range: Hoeffding's lemma bounds its generating function.
pub fn bounded_bias(beta: f64, eta: f64, width: f64) -> f64 {
    if width.is_finite() { ((Interval::point(beta) * eta / 2.0).sqrt() * width).hi() } else { width }
}
