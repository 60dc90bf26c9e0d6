//! The range of a ratio G/D of two averages. Its upper end is the r at which that of G - rD falls to 0.

use super::certify::{Ends, ratio_end, two_sided};
use crate::context::TARGET_WIDTH;
use crate::diag::Fallible;
use crate::expr::{Average, Expr, Observable};
use crate::interval::rational_of;
use crate::quantity::Quantity;

const MAX_STEPS: usize = 30;

/// The range of an average or a ratio, given the `ends` of any plain average. The model's own value, and its own mean of
/// a denominator, guide the search.
pub fn range_of_average(
    average: Average,
    own: f64,
    own_mean: impl FnOnce(&Observable) -> Fallible<f64>,
    ends: impl Fn(&Observable) -> Fallible<Ends> + Sync,
) -> Fallible<Ends> {
    let (top, bottom) = match average {
        Average::Plain(observable) => return ends(&observable),
        Average::Ratio(top, bottom) => (top, bottom),
    };
    let own_denominator = own_mean(&bottom)?;
    let sign = Expr::constant(if own_denominator < 0.0 { -1 } else { 1 });
    let (top, bottom) = (top.times(&sign), bottom.times(&sign));
    let denominator = ends(&bottom)?.range;
    if denominator.lo() < 0.0 || !own.is_finite() {
        return Ok(Ends { range: Quantity::unknown(), is_tight: true });
    }
    let excess = |r: f64| ends(&top.clone().plus(bottom.times(&Expr::constant(rational_of(-r)))));
    ratio_range(excess, own, own_denominator.abs(), &denominator)
}

/// `excess(r)` gives the range of G - rD. The model's own ratio and its own D, which is positive, guide the search.
fn ratio_range(
    excess: impl Fn(f64) -> Fallible<Ends> + Sync,
    own: f64,
    own_denominator: f64,
    denominator: &Quantity,
) -> Fallible<Ends> {
    let end = |sign: f64| -> Fallible<(f64, bool)> {
        let (mut tried, mut r, mut slope) = (Vec::<(f64, Quantity)>::new(), sign * own, own_denominator);
        for _ in 0..MAX_STEPS {
            let Ends { range, is_tight } = excess(sign * r)?;
            let here = if sign > 0.0 { range } else { range.negated() };
            if let Some((last_r, last)) = tried.last() {
                slope =
                    Some((last.hi() - here.hi()) / (r - last_r)).filter(|secant| *secant > 0.0).unwrap_or(0.1 * slope);
            }
            let (step, goal) = (here.hi() / slope, 4.0 * TARGET_WIDTH * r.abs().max((r - sign * own).abs()));
            tried.push((r, here));
            let end = ratio_end(&tried, denominator);
            // The function is convex, so secants creep up on the root from below. The last step goes just past it.
            if end - (r + step) <= goal || !(r + step + goal).is_finite() {
                return Ok((end, is_tight));
            }
            // It stops at 0 on the way, which settles a G that keeps one sign.
            r = (r + step + 0.25 * goal).min(if r < 0.0 { 0.0 } else { f64::INFINITY });
        }
        let end = ratio_end(&tried, denominator);
        Ok((end, end == f64::INFINITY))
    };
    let (upper, lower) = rayon::join(|| end(1.0), || end(-1.0));
    let (upper, lower) = (upper?, lower?);
    Ok(Ends { range: two_sided([upper.0, lower.0]), is_tight: upper.1 && lower.1 })
}
