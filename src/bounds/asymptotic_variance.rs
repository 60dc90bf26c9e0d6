//! Theorem 4.6: for a reversible model, Λ has Bernstein's form with the asymptotic variance σ² of its generator, and
//! M = αB, where f rises at most B above its mean.

use super::bernstein;
use crate::interval::Interval;

pub fn bias(alpha: f64, sigma_squared: f64, reach: f64, eta: f64) -> f64 {
    let scale = if reach.is_finite() { Interval::point(alpha) * reach } else { Interval::INFINITY };
    bernstein(sigma_squared.into(), scale, eta.into()).hi()
}
