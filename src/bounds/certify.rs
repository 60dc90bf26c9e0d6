//! The Gibbs bound, with the exact cumulant generating function.
//!
//! Theorem: if an alternative's paths have an entropy rate of at most η, then for every c > 0 its average of f is at
//! most (Λ(c) + η) / c. If instead its entropy per unit time is r(x) while it is in x, then the average of c f + r is at
//! most Λ[c f + r] plus the average of r. That average cancels, which leaves Λ[c f + r] / c.

use super::search::minimise;
use crate::chain::{Cgf, Horizon, LongRun, Reward, Start, Tilt, When};
use crate::interval::Interval;
use crate::quantity::{Quantity, Real};

/// How much entropy an alternative may spend.
#[derive(Clone, Copy)]
pub enum Budget<'a> {
    /// At most this much per unit time, on average. It may be infinite.
    Overall(f64),
    /// At most this much per unit time, in each state.
    Local(&'a Reward<'a>),
}

/// A finite stretch of time, from a start that the alternative shares.
pub struct Window {
    pub length: Real,
    pub start: Start,
}

pub struct Ends {
    /// Encloses every alternative's average.
    pub range: Quantity,
    /// Whether the search for the best c finished. The range holds either way.
    pub is_tight: bool,
}

pub fn entropy_range(reward: &Reward, budget: Budget, window: Option<&Window>) -> Ends {
    let possible = reward.range();
    let (eta, fixed) = match budget {
        Budget::Overall(eta) => (eta, None),
        Budget::Local(rates) => (0.0, Some(rates).filter(|rates| rates.range().hi() > 0.0)),
    };
    if eta == f64::INFINITY || possible.width() == 0.0 {
        return Ends { range: Quantity::certified(possible), is_tight: true };
    }
    if eta == 0.0 && fixed.is_none() {
        // In the long run, the choice of a closed class costs nothing per unit time.
        let own = |window: &Window| reward.transient_mean(&When::Over(window.length.clone()), &window.start);
        return Ends { range: window.map_or_else(|| reward.closed_means(), own), is_tight: true };
    }
    let end = |sign: f64| {
        let (tilt, ceiling) = (Tilt { reward, sign, fixed }, (possible * sign).hi());
        let mut cgf: Box<dyn Cgf> = match window {
            Some(window) => Box::new(Horizon::new(tilt, &window.length, &window.start)),
            None => Box::new(LongRun::new(tilt)),
        };
        let is_tight = minimise(&mut *cgf, eta, ceiling, reward.size());
        let proved = cgf.certify().filter(|&(c, _)| c > 0.0).map(|(c, growth)| ((growth.interval() + eta) / c).hi());
        (proved.map_or(ceiling, |proved| proved.min(ceiling)), is_tight)
    };
    let (upper, lower) = rayon::join(|| end(1.0), || end(-1.0));
    Ends { range: Quantity::certified(Interval::new(-lower.0, upper.0)), is_tight: upper.1 && lower.1 }
}

/// An upper bound on G/D, given upper ends for G - rD at some r, and a lower end for D that is not negative.
///
/// Theorem: G/D = r + (G - rD)/D.
pub(super) fn ratio_end(tried: &[(f64, Quantity)], denominator: &Quantity) -> f64 {
    let end = |(r, excess): &(f64, Quantity)| match excess.hi() {
        excess if excess <= 0.0 => *r,
        excess if denominator.lo() > 0.0 => (Interval::point(excess) / denominator.lo() + *r).hi(),
        _ => f64::INFINITY,
    };
    tried.iter().map(end).fold(f64::INFINITY, f64::min)
}

/// From an upper bound on the average of f, and one on that of -f.
pub fn two_sided([upper, negated_lower]: [f64; 2]) -> Quantity {
    Quantity::certified(Interval::new(-negated_lower, upper))
}

/// From both bounds at once.
pub fn enclosing(ends: Interval) -> Quantity {
    Quantity::certified(ends)
}

/// Bernstein's bound for a variance, a scale and an entropy.
pub fn bernstein_of(given: [Quantity; 3]) -> Quantity {
    let [variance, scale, eta] = given.each_ref().map(Quantity::interval);
    given
        .iter()
        .fold(Quantity::certified(super::bernstein(variance, scale, eta)), |bound, x| bound.weakened(x.status()))
}
