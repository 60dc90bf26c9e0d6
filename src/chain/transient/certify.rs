//! Uniformisation: exp(tM) is the average of the powers of P = I + (t/λ)M under a Poisson law of mean λ, and P has no
//! negative entry once λ is at least t times every diagonal entry's size.

use super::series::{Bounds, Step, log_after};
use super::squaring::{Squaring, hull};
use super::weights::Weights;
use super::{Operator, Start, When};
use crate::chain::Reward;
use crate::interval::{Ball, Interval};
use crate::linalg::map_rows;
use crate::model::Clock;
use crate::quantity::{Quantity, Real};

/// The most multiplications for one mean, and for one value of a generating function, which a search needs often.
const MAX_MEAN_WORK: f64 = 4e10;
const MAX_GROWTH_WORK: f64 = 1e9;
/// A piece of time is so short that nothing underflows during it.
const TICKS_PER_PIECE: f64 = 256.0;
/// A multiple of the usual periods.
const STEPS_PER_PIECE: u64 = 60;

/// A little above the least λ, so that no diagonal entry of P is the result of cancellation.
fn ticks(operator: &Operator, time: &Real) -> f64 {
    (time.interval() * operator.speed() * 1.02).hi().max(1.0)
}

fn steps(time: &Real) -> u64 {
    time.integer().expect("a chain's time is a whole number") as u64
}

impl Reward<'_> {
    pub fn transient_mean(&self, when: &When, start: &Start) -> Quantity {
        let (chain, When::At(time) | When::Over(time)) = (self.chain(), when);
        let f = map_rows(chain.graph(), |x| self.rate(x));
        let (range, operator) = (hull(&f), Operator::plain(chain));
        if time.is_zero() {
            return Quantity::certified(start.average(|x| f[x].interval()));
        }
        let ticks = ticks(&operator, time);
        if range.width() == 0.0 || !(range.width() + ticks).is_finite() {
            return Quantity::certified(range);
        }
        let squaring = Squaring::new(&operator, time).filter(|squaring| squaring.cost() <= MAX_MEAN_WORK);
        let is_discrete = chain.clock() == Clock::Discrete;
        let step = Step::new(&operator, (!is_discrete).then(|| time.ball() / Ball::point(ticks)));
        let max_steps = squaring.as_ref().map_or(MAX_MEAN_WORK, Squaring::cost) as u64 / step.cost();
        let weights = match (is_discrete, when) {
            (true, When::At(_)) => Weights::only(steps(time)),
            (true, When::Over(_)) => Weights::uniform(steps(time)),
            (false, When::At(_)) => Weights::poisson(ticks, max_steps),
            (false, When::Over(_)) => Weights::poisson_average(ticks, max_steps),
        };
        // The series keeps relative accuracy for a function that is not negative.
        let (sign, base) = if range.hi() <= 0.0 { (-1.0, 0.0) } else { (1.0, range.lo().min(0.0)) };
        let v = Bounds::new(f.iter().map(|&value| ((value - Ball::point(base)).interval() * sign).max(Interval::ZERO)));
        let (sum, is_finished) = step.expectation(v, &weights, start, max_steps);
        let mut mean = (sum * sign + base).intersect(range);
        if let Some(squaring) = squaring.filter(|_| !is_finished) {
            let (at_end, on_average) = squaring.expectations(&f);
            let values = if matches!(when, When::At(_)) { at_end } else { on_average };
            mean = mean.intersect(start.average(|x| values[x]));
        }
        Quantity::certified(mean)
    }
}

/// The average over `start` of log(exp(TM) 1), or of log(M^T 1), divided by T, with the operator's shift put back.
pub(super) fn growth(operator: &Operator, time: &Real, start: &Start) -> Quantity {
    let ticks = ticks(operator, time);
    if !operator.shift.is_finite() || !ticks.is_finite() {
        return Quantity::certified(Interval::ENTIRE);
    }
    let squaring = Squaring::new(operator, time).filter(|squaring| squaring.cost() <= MAX_GROWTH_WORK);
    let work = squaring.as_ref().map_or(MAX_GROWTH_WORK, Squaring::cost) as u64;
    let ones = Bounds::new(operator.diagonal.iter().map(|_| Interval::ONE));
    let (mut log, is_finished) = if operator.chain.clock() == Clock::Discrete {
        let step = Step::new(operator, None);
        let v = step.power(ones, steps(time) % STEPS_PER_PIECE);
        log_after(v, steps(time) / STEPS_PER_PIECE, start, work / step.cost(), |v| {
            (step.power(v, STEPS_PER_PIECE), STEPS_PER_PIECE)
        })
    } else if ticks < 1e15 {
        let pieces = (ticks / TICKS_PER_PIECE).ceil();
        let per_piece = (ticks / pieces).ceil();
        let step = Step::new(operator, Some(time.ball() / (Ball::point(pieces) * Ball::point(per_piece))));
        let weights = Weights::poisson(per_piece, u64::MAX);
        log_after(ones, pieces as u64, start, work / step.cost(), |v| step.combination(v, &weights))
    } else {
        (-Interval::NON_NEGATIVE, false)
    };
    if let Some(squaring) = squaring.filter(|_| !is_finished) {
        let logs = squaring.log_sums();
        log = log.intersect(start.average(|x| logs[x]));
    }
    Quantity::certified(log / time.interval() + operator.shift)
}
