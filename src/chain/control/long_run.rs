//! Theorem: for any u, let δ = weight + u(y) - u(x), and H(x) = f(x) + Σ max(lo δ, hi δ). No choice of rates has a
//! long-run average above the greatest H, and the choice that attains each maximum has one of at least the least H.
//! Policy iteration proposes a u that makes H constant.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Control, Extreme};
use crate::context::TARGET_WIDTH;
use crate::interval::{Ball, Interval};
use crate::linalg::{Components, Poisson, Rates, map_rows};

const MAX_STEPS: usize = 100;
/// A rate that may vanish is kept this far above 0 in proposals, so that the chain stays irreducible.
const LEAST_SHARE: f64 = 1e-12;

impl Control {
    /// From state 0.
    pub fn long_run(&self) -> Extreme {
        let components = Components::new(&self.graph);
        if components.count() == 1 {
            return self.irreducible();
        }
        let mut is_high = vec![false; self.graph.n_edges()];
        let solve = |&k: &usize| self.part(components.members(k), |y| components.of(y) == k);
        let solved: Vec<_> = components.closed().par_iter().map(solve).collect();
        for (extreme, origins) in &solved {
            origins.iter().zip(&extreme.is_high).for_each(|(&edge, &choice)| is_high[edge] = choice);
        }
        let worth = |y: usize| components.closed().binary_search(&components.of(y)).ok().map(|k| solved[k].0.value);
        let [least, most] = [Interval::min, Interval::max]
            .map(|pick| solved.iter().map(|(extreme, _)| extreme.value).reduce(pick).expect("some class is closed"));
        let value = match self.lingering(|x| worth(x).is_none()) {
            // The best class is a bound; so is the best of staying for good, if that beats them all.
            Some(lingering) => Interval::new(least.lo(), most.hi().max(lingering)),
            None if least.hull(most).relative_width() <= TARGET_WIDTH => least.hull(most),
            None => self.by_restarts(worth, least.hull(most), &mut is_high),
        };
        Extreme { value, is_high, variation: f64::INFINITY }
    }

    fn restricted(&self, states: &[u32], place: impl Fn(usize) -> Option<usize>) -> (Control, Vec<usize>) {
        let (graph, origins) = self.graph.restricted(states, |_, y| place(y), |edge| edge);
        let part = Control {
            graph: Arc::new(graph),
            kind_of: Arc::new(origins.iter().map(|&edge| self.kind_of[edge]).collect()),
            ends: Arc::clone(&self.ends),
            earnings: states.iter().map(|&x| self.earnings[x as usize]).collect(),
            weights: origins.iter().filter_map(|&edge| self.weights.get(edge).copied()).collect(),
        };
        (part, origins)
    }

    /// The extreme on some states that lead to one another, in order, and the origins of their edges.
    fn part(&self, states: &[u32], is_inside: impl Fn(usize) -> bool) -> (Extreme, Vec<usize>) {
        let (part, origins) =
            self.restricted(states, |y| is_inside(y).then(|| states.partition_point(|&x| (x as usize) < y)));
        (part.irreducible(), origins)
    }

    /// An upper bound on the average of a process that stays among the transient states, if rates of 0 let one do that.
    fn lingering(&self, is_transient: impl Fn(usize) -> bool) -> Option<f64> {
        let n = self.graph.n_states();
        let can_vanish = |edge: usize| self.ends(edge)[0].interval().lo() <= 0.0;
        (0..self.graph.n_edges()).any(can_vanish).then_some(())?;
        let forced = self.graph.pairs().enumerate().filter(|&(edge, _)| !can_vanish(edge)).map(|(_, (x, y))| (y, x));
        let (forced, mut must_leave) =
            (crate::linalg::Graph::from_pairs(n, forced), (0..n).map(|x| !is_transient(x)).collect::<Vec<_>>());
        let mut pending: Vec<usize> = (0..n).filter(|&x| must_leave[x]).collect();
        while let Some(y) = pending.pop() {
            pending.extend(
                forced.targets(y).iter().map(|&x| x as usize).filter(|&x| !std::mem::replace(&mut must_leave[x], true)),
            );
        }
        let states: Vec<u32> = (0..n as u32).filter(|&x| !must_leave[x as usize]).collect();
        (!states.is_empty()).then_some(())?;
        let (inner, _) = self.restricted(&states, |y| states.binary_search(&(y as u32)).ok());
        let components = Components::of_any(&inner.graph);
        (0..components.count())
            .map(|k| inner.part(components.members(k), |y| components.of(y) == k).0.value.hi())
            .reduce(f64::max)
    }

    /// By the renewal theorem, the expected `worth` of the class that is entered is a ratio G/D of two flows, in the
    /// chain that starts afresh each time. It exceeds r by the average of G - rD, over D.
    fn by_restarts(
        &self,
        worth: impl Fn(usize) -> Option<Interval>,
        mut value: Interval,
        is_high: &mut [bool],
    ) -> Interval {
        let states: Vec<u32> = (0..self.graph.n_states() as u32).filter(|&x| worth(x as usize).is_none()).collect();
        let (part, origins) = self.restricted(&states, |y| Some(states.binary_search(&(y as u32)).unwrap_or(0)));
        let flow = |earned: &dyn Fn(Interval) -> Ball| {
            let weights =
                origins.iter().map(|&edge| worth(self.graph.target(edge)).map_or(Ball::ZERO, earned)).collect();
            Control { earnings: vec![Ball::ZERO; states.len()], weights, ..part.clone() }.irreducible()
        };
        let exits =
            Interval::new(-flow(&|_| -Ball::ONE).value.hi(), flow(&|_| Ball::ONE).value.hi()).max(Interval::ZERO);
        let (mut r, mut slope, mut last) = (0f64.clamp(value.lo(), value.hi()), exits.mid(), None);
        for _ in 0..40 {
            let excess = flow(&|worth| Ball::from(worth) - Ball::point(r));
            origins.iter().zip(&excess.is_high).for_each(|(&edge, &choice)| is_high[edge] = choice);
            value = value.intersect(excess.value / exits + r);
            let here = excess.value.mid();
            slope = last
                .map(|(r_before, before): (f64, f64)| (before - here) / (r - r_before))
                .filter(|&secant| secant > 0.0)
                .unwrap_or(slope);
            if value.relative_width() <= 4.0 * TARGET_WIDTH || excess.value.contains(0.0) || !(here / slope).is_finite()
            {
                break;
            }
            (last, r) = (Some((r, here)), (r + here / slope).clamp(value.lo(), value.hi()));
        }
        value
    }

    /// H in each state, and whether each edge is at its greatest rate.
    fn greedy(&self, ends: &[[Ball; 2]], u: &[Ball], is_high: &mut [bool]) -> Vec<Ball> {
        self.graph.map_rows_and_edges(
            is_high,
            #[inline(always)]
            |x, is_high| {
                let mut total = self.earnings[x];
                for ((edge, y), is_high) in self.graph.edges(x).zip(is_high) {
                    let (ends, step) = (&ends[self.kind_of[edge] as usize], u[y] - u[x]);
                    let step = if self.weights.is_empty() { step } else { step + self.weights[edge] };
                    *is_high = step.estimate() > 0.0;
                    total = total + ends[usize::from(*is_high)] * step;
                    if step.estimate().abs() < step.error() {
                        total = total + (ends[1].interval() * Interval::within(2.0 * step.error())).into();
                    }
                }
                total
            },
        )
    }

    fn irreducible(&self) -> Extreme {
        let (graph, n) = (&*self.graph, self.graph.n_states());
        let lifted = |&[lo, hi]: &[Ball; 2]| {
            [
                if lo.estimate() < LEAST_SHARE * hi.estimate() { Ball::point(LEAST_SHARE * hi.estimate()) } else { lo },
                hi,
            ]
        };
        let ends: Vec<[Ball; 2]> = self.ends.iter().map(lifted).collect();
        let floats: Vec<f64> = ends.iter().flatten().map(|end| end.estimate().max(1e-300)).collect();
        let hull = |values: &[Ball], of: fn(Ball) -> Interval| {
            graph.fold_rows(Interval::EMPTY, |x| of(values[x]), Interval::hull)
        };
        let centres = |values: &[Ball]| hull(values, |value| value.estimate().into());

        let (mut u, mut is_high) = (vec![Ball::ZERO; n], vec![false; graph.n_edges()]);
        let mut values = self.greedy(&ends, &u, &mut is_high);
        let (first, mut solver, mut chosen) = (centres(&values), None::<Poisson>, Vec::new());
        let floor = first.magnitude() * if first.lo() < 0.0 && first.hi() > 0.0 { 1e-21 } else { 1e-44 };
        let goal = |mean: f64| (0.5 * TARGET_WIDTH * mean.abs()).max(floor);
        let (mut previous, mut best) = (f64::INFINITY, (f64::INFINITY, u.clone()));
        for step in 0..MAX_STEPS {
            let mut spread = centres(&values);
            if spread.width() < best.0 {
                best = (spread.width(), u.clone());
            }
            let is_settled = is_high == chosen;
            let is_stuck =
                is_settled && spread.width() > 0.1 * previous && !solver.as_mut().is_some_and(Poisson::escalate);
            if spread.width() <= goal(spread.mid()) || is_stuck || !spread.is_finite() {
                break;
            }
            if !is_settled {
                let places = (0..graph.n_edges())
                    .map(|edge| 2 * self.kind_of[edge] + u32::from(is_high[edge] && step > 0))
                    .collect();
                // The first step takes the middle of each interval.
                let middles = || {
                    ends.iter().flat_map(|[lo, hi]| [lo.estimate().midpoint(hi.estimate()).max(1e-300); 2]).collect()
                };
                let rates = Rates::shared(
                    Arc::clone(&self.graph),
                    Arc::new(places),
                    if step == 0 { middles() } else { floats.clone() },
                );
                solver =
                    Some(solver.map_or_else(|| Poisson::new(rates.clone()), |solver| solver.with_rates(rates.clone())));
                chosen = if step == 0 { vec![] } else { is_high.clone() };
            }
            let solver = solver.as_mut().expect("the first step made one");
            if spread.width() > 1e6 * first.width() {
                // A poor choice has a potential so large that it would swamp the digits of the next.
                let earned = |x: usize| {
                    self.earnings[x]
                        + graph.row(x).map(|edge| self.weight(edge) * Ball::point(solver.rates().rate(edge))).sum()
                };
                (u, values) = (vec![Ball::ZERO; n], map_rows(graph, earned));
                spread = centres(&values);
            }
            let (middle, rough) = (
                0f64.clamp(spread.lo(), spread.hi()),
                spread.width()
                    * if is_settled {
                        0.0
                    } else if step == 0 {
                        1e-3
                    } else {
                        (0.1 * spread.width() / previous).clamp(1e-5, 1e-3)
                    },
            );
            let rhs = map_rows(graph, |x| (values[x] - Ball::point(middle)).estimate());
            let change = solver.solve(&rhs, &|mean| rough.max(0.4 * goal(middle + mean))).potential;
            u = map_rows(graph, |x| (u[x] + Ball::point(change[x])).centred());
            (previous, values) = (spread.width(), self.greedy(&ends, &u, &mut is_high));
        }
        if best.0 < centres(&values).width() || ends != *self.ends || !centres(&values).is_finite() {
            (u, values) = (best.1.clone(), self.greedy(&self.ends, &best.1, &mut is_high));
        }
        Extreme { value: hull(&values, Ball::interval), is_high, variation: hull(&u, Ball::interval).width() }
    }
}
