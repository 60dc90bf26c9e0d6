//! The greatest expectation at a time, or average up to one.
//!
//! Let the rates be chosen at the ticks of a Poisson clock that is faster than any state. A controller who knows how
//! many ticks are left does at least as well as any choice of rates; and one who only counts them as they pass makes
//! such a choice. Both are sweeps of the same monotone step, and they close in on each other as the clock quickens.

use super::{Control, Extreme};
use crate::chain::transient::Weights;
use crate::chain::{Start, When};
use crate::context::checkpoint;
use crate::interval::{Ball, Interval, ROUNDING};
use crate::model::Clock;

/// The most visits to edges: for one pass, and for closing the gap.
const MAX_WORK: f64 = 4e9;
const MAX_EXTRA_WORK: f64 = 1e8;
/// What a step costs besides its edges, as a number of them.
const OVERHEAD: usize = 20;
/// Once the gains of the states agree so nearly, the steps that are left are summed at once.
const LEVEL: f64 = 1e-8;

/// In floats, each within two roundings, or else rounded up.
struct Sweeps<'a> {
    control: &'a Control,
    ends: Vec<[f64; 2]>,
    earnings: Vec<[f64; 2]>,
    weights: Vec<[f64; 2]>,
    /// The greatest rate, or 1 if that is more.
    fastest: f64,
}

impl Control {
    /// It aims at a relative `gap`. In discrete time only the upper end is worked for, and it holds for those choices that are probabilities.
    pub fn transient(&self, clock: Clock, when: &When, start: &Start, gap: f64) -> Extreme {
        let (When::At(time) | When::Over(time)) = when;
        let both =
            |values: &[Ball]| values.iter().map(|value| [value.interval().lo(), value.interval().hi()]).collect();
        let ends: Vec<[f64; 2]> =
            self.ends.iter().map(|[lo, hi]| [lo.interval().lo().max(0.0), hi.interval().hi()]).collect();
        let is_exact = self.ends.iter().flatten().all(|end| end.interval().relative_width() <= 8.0 * ROUNDING);
        let fastest = ends.iter().map(|&[_, hi]| hi).fold(1.0, f64::max);
        let sweeps =
            Sweeps { control: self, ends, earnings: both(&self.earnings), weights: both(&self.weights), fastest };
        let exit = |x: usize| {
            self.graph
                .edges(x)
                .filter(|&(_, y)| y != x)
                .map(|(edge, _)| self.ends(edge)[1].interval())
                .sum::<Interval>()
                .hi()
        };
        let (cost, length) = ((self.graph.n_edges() + 2 * self.graph.n_states() + OVERHEAD) as f64, time.interval());
        let max_steps = (MAX_WORK / cost) as u64;
        let mut value = Interval::ENTIRE;
        if clock == Clock::Discrete {
            let steps = Weights::only(time.integer().expect("a chain's time is a whole number") as u64);
            value = Interval::new(
                f64::NEG_INFINITY,
                sweeps.knowing(when, start, &steps, Interval::ONE, length, max_steps).0,
            );
        }
        let mut ticks = (length * self.graph.fold_rows(0.0, exit, f64::max)).hi().max(1.0).ceil();
        while clock == Clock::Continuous && ticks.is_finite() {
            let (weights, tick) = (Weights::poisson(ticks, max_steps), length / ticks);
            let ((most, n_steps), least) = rayon::join(
                || sweeps.knowing(when, start, &weights, tick, ticks.into(), max_steps),
                || {
                    if is_exact && ticks < max_steps as f64 {
                        sweeps.counting(when, start, &weights, tick, ticks)
                    } else {
                        f64::NEG_INFINITY
                    }
                },
            );
            value = value.intersect(Interval::new(least, most));
            // A pass that levels out early still has the window of weights to go through.
            let n_steps = (n_steps as f64 + 75.0 * ticks.sqrt()).min(ticks);
            let affordable = (MAX_EXTRA_WORK / (cost * n_steps)).min(0.9 * max_steps as f64 / ticks);
            if value.relative_width() <= gap
                || value.width() <= 1e-280
                || time.is_zero()
                || affordable < 2.0
                || !value.is_finite()
            {
                break;
            }
            ticks = (ticks * (1.2 * value.relative_width() / gap).clamp(2.0, 64.0).min(affordable)).ceil();
        }
        Extreme { value, is_high: Vec::new(), variation: f64::INFINITY }
    }
}

/// Encloses the change in every state.
fn gains(old: &[f64], new: &[f64]) -> Interval {
    old.iter().zip(new).map(|(&old, &new)| Interval::point(new) - old).fold(Interval::EMPTY, Interval::hull)
}

/// Whether so many more `steps` would end at nearly the same place, whichever state's gain they had.
fn is_level(old: &[f64], new: &[f64], steps: f64) -> bool {
    let gains = gains(old, new);
    gains.width() * steps <= LEVEL * (new[0] + steps * gains.mid()).abs()
        || gains.width() <= 32.0 * ROUNDING * new[0].abs()
}

impl Sweeps<'_> {
    /// Sets `next` to v + `tick`·H, with earnings and weights scaled by `share`, rounded up if `side` is 1 and else down.
    fn step(&self, v: &[f64], next: &mut [f64], tick: Interval, share: f64, side: usize) {
        checkpoint();
        let (graph, kind_of, sign) = (&*self.control.graph, &self.control.kind_of, if side == 1 { 1.0 } else { -1.0 });
        // What underflows in a row is then multiplied by the tick, and perhaps by a rate.
        let underflow = 1e-300 + tick.hi() * self.fastest * 1e-313;
        let row = |x: usize| {
            let mut total = share * self.earnings[x][side];
            let mut size = total.abs();
            for (edge, y) in graph.edges(x) {
                let (weight, change) = (self.weights.get(edge).map_or(0.0, |weight| share * weight[side]), v[y] - v[x]);
                let [lo, hi] = self.ends[kind_of[edge] as usize];
                total += (lo * (weight + change)).max(hi * (weight + change));
                size += hi * (weight.abs() + change.abs());
            }
            // This covers the rates and the share, as well as the arithmetic.
            let roundings = (graph.row(x).len() + 40) as f64 * (tick.hi() * size) + 3.0 * v[x].abs();
            let outer_tick = if sign * total > 0.0 { tick.hi() } else { tick.lo() };
            v[x] + outer_tick * total + sign * (roundings * ROUNDING + underflow)
        };
        if next.len() < 2000 {
            next.iter_mut().enumerate().for_each(|(x, slot)| *slot = row(x))
        } else {
            graph.fill_rows(next, row)
        }
    }

    /// What is earned per unit time at the best rates.
    fn at_the_end(&self, side: usize) -> Vec<f64> {
        let mut values = vec![0.0; self.earnings.len()];
        self.step(&values.clone(), &mut values, Interval::ONE, 1.0, side);
        values
    }

    /// An upper bound, and the steps that it took. The step is monotone and commutes with constants, so no later step
    /// gains more than the last.
    fn knowing(
        &self,
        when: &When,
        start: &Start,
        weights: &Weights,
        tick: Interval,
        ticks: Interval,
        max_steps: u64,
    ) -> (f64, u64) {
        let (last, is_average) = (self.at_the_end(1), matches!(when, When::Over(_)));
        let highest = last.iter().map(|&value| Interval::point(value).hi()).fold(f64::NEG_INFINITY, f64::max);
        let (mut v, mut next) = (if is_average { vec![0.0; last.len()] } else { last.clone() }, last);
        let (mut total, mut k) = (Interval::ZERO, 0);
        loop {
            let ((weight, rest), here) =
                (weights.term(k).expect("the last term ends the loop"), start.average(|x| v[x].into()));
            total = total + weight * here;
            self.step(&v, &mut next, tick, is_average.into(), 1);
            let is_spent =
                k >= max_steps || weights.is_last(k) || rest.hi() * (1.0 + highest.abs()) < 1e-25 * total.magnitude();
            if is_spent
                || (k % 64 == 63 && k < weights.n_early() && is_level(&v, &next, (ticks.hi() - k as f64).max(1.0)))
            {
                total = total + rest * here + weights.ticks_after(k, ticks) * gains(&v, &next).hi();
                let bound = if is_average { total / (tick * ticks) } else { total };
                return (if v.iter().all(|value| value.is_finite()) { bound.hi().min(highest) } else { highest }, k);
            }
            std::mem::swap(&mut v, &mut next);
            k += 1;
        }
    }

    /// A lower bound. Tick k earns the end value with the chance that it is the last, or a tick's earnings with the
    /// chance that it is not.
    fn counting(&self, when: &When, start: &Start, weights: &Weights, tick: Interval, ticks: f64) -> f64 {
        let (last, is_average) = (self.at_the_end(0), matches!(when, When::Over(_)));
        let (mut v, mut next) = (vec![0.0; last.len()], vec![0.0; last.len()]);
        let (size, mut doubt) = (self.size(), Interval::ZERO);
        let end = (weights.n_early()..)
            .find(|&k| weights.is_last(k) || weights.term(k).is_some_and(|(_, rest)| rest.hi() < 1e-60))
            .expect("the weights end");
        for k in (0..=end).rev() {
            let (weight, rest) = weights.term(k).expect("it is not past the last");
            self.step(&v, &mut next, tick, if is_average { rest.lo().max(0.0) } else { 0.0 }, 0);
            if is_average {
                doubt = doubt + tick * rest.width() * size;
            } else if weight.hi() > 1e-290 {
                next.iter_mut().zip(&last).for_each(|(value, &last)| *value = (weight * last + *value).lo());
            }
            // The k steps that are left are like this one, so none gains less.
            if k % 64 == 63 && k < weights.n_early() && is_level(&v, &next, k as f64) {
                let (steps, least) = (Interval::point(k as f64), gains(&v, &next).lo());
                v = next.iter().map(|&value| (steps * least + value).lo()).collect();
                doubt = doubt + steps * tick * (Interval::ONE - rest.lo()) * size;
                break;
            }
            std::mem::swap(&mut v, &mut next);
        }
        let left = (weights.ticks_after(end, ticks.into()) + 1e-60 + 1e-270) * size;
        let total = start.average(|x| v[x].into());
        let bound = if is_average { (total - doubt) / (tick * ticks) } else { total } - left;
        if v.iter().all(|value| value.is_finite()) { bound.lo() } else { f64::NEG_INFINITY }
    }

    /// The most that any choice earns or loses per unit time.
    fn size(&self) -> f64 {
        let control = self.control;
        let in_row = |x: usize| {
            let counted =
                control.graph.row(x).map(|edge| (control.ends(edge)[1] * control.weight(edge)).interval().abs());
            (counted.sum::<Interval>() + control.earnings[x].interval().abs()).hi()
        };
        control.graph.fold_rows(0.0, in_row, f64::max)
    }
}
