//! How a long-run mean moves with the rates.
//!
//! Theorem: if f + Au is constant, the derivative of the mean in the logarithm of one edge's rate is μ(x) q δ, where
//! δ = weight + u(y) - u(x). If instead f + Au varies by ω, then u is off by at most ω times the longest time to reach
//! one state.

use std::sync::Arc;

use rayon::prelude::*;

use super::near_law::NearLaw;
use super::residual::Residual;
use crate::chain::Reward;
use crate::chain::classes::{Classes, Closed};
use crate::interval::{Ball, Interval};
use crate::linalg::map_rows;

/// The error to aim at, as a share of the mean.
const ACCURACY: f64 = 2e-8;
/// More solves than this cost more than the law to relative accuracy in every state, as any do on a small chain.
const MAX_SOLVES: usize = 8;
const SMALL: usize = 20_000;

pub struct Gradient<'a> {
    reward: &'a Reward<'a>,
    classes: Arc<Classes>,
    pub mean: Interval,
    potential: Vec<Ball>,
    /// The most by which a δ is off.
    error: f64,
    longest: f64,
}

impl<'a> Gradient<'a> {
    /// The chain has one closed class.
    pub fn new(reward: &'a Reward<'a>) -> Gradient<'a> {
        let classes = reward.chain().classes();
        let (mean, potential, error, longest) = match &classes.closed()[0] {
            Closed::Absorbing(x) => (reward.rate(*x).interval(), Vec::new(), 0.0, 0.0),
            Closed::Larger(class) => {
                let (graph, longest) = (&*class.moves.graph, class.longest_return());
                let fastest =
                    graph.fold_rows(0.0, |x| graph.row(x).map(|edge| class.moves.kind(edge).float()).sum(), f64::max);
                let f = map_rows(graph, |x| reward.rate(class.state(x)));
                let residual =
                    Residual::new(class, f, true, &|mean| mean.abs() * (ACCURACY / (longest * fastest)).min(1e-9));
                (
                    residual.extremes(),
                    residual.potential.clone(),
                    (Interval::point(longest) * residual.oscillation() * 2.0).hi(),
                    longest,
                )
            }
        };
        Gradient { reward, classes, mean, potential, error, longest }
    }

    /// For each k below `count`, the derivative along a change of each rate by `factor(k, state, jump)` times itself.
    pub fn along(&self, count: usize, factor: impl Fn(usize, usize, usize) -> Ball + Sync) -> Vec<Interval> {
        let (chain, closed) = (self.reward.chain(), &self.classes.closed()[0]);
        // A closed class keeps each state's edges in order. The second sum is of the sizes of the changes.
        let sums = |k: usize, x: usize| {
            let (state, mut totals) = (closed.state(x), (Ball::ZERO, 0.0));
            for (place, edge) in chain.graph().row(state).enumerate() {
                let factor = chain.moves.kind(edge).jump.map_or(Ball::ZERO, |jump| factor(k, state, jump as usize));
                if !factor.is_zero() {
                    let step = match closed {
                        Closed::Larger(class) => {
                            self.potential[class.moves.graph.targets(x)[place] as usize] - self.potential[x]
                        }
                        Closed::Absorbing(_) => Ball::ZERO,
                    };
                    let change = chain.moves.rate(edge) * factor;
                    totals = (
                        totals.0 + change * (step + self.reward.weight(state, edge)),
                        totals.1 + 1.001 * change.interval().magnitude(),
                    );
                }
            }
            totals
        };
        let Closed::Larger(class) = closed else { return (0..count).map(|k| sums(k, 0).0.interval()).collect() };
        let graph = &*class.moves.graph;
        let is_narrow = |sum: &Interval| sum.width() <= 50.0 * ACCURACY * sum.magnitude().max(self.mean.magnitude());
        let terms = |k: usize| {
            let (terms, sizes): (Vec<Ball>, Vec<f64>) = map_rows(graph, |x| sums(k, x)).into_iter().unzip();
            (terms, Interval::within(self.error) * sizes.into_iter().fold(0.0, f64::max))
        };
        let is_small = graph.n_edges() < SMALL;
        let near = if is_small { None } else { NearLaw::new(class, self.longest) };
        let quickly = |k: usize| {
            let (near, (terms, doubt)) = (near.as_ref()?, terms(k));
            Some(near.mean(graph, &terms)).filter(is_narrow).map(|sum| sum + doubt)
        };
        let found: Vec<Option<Interval>> = (0..count).map(quickly).collect();
        let law = (is_small || found.iter().filter(|sum| sum.is_none()).count() > MAX_SOLVES).then(|| class.law());
        let surely = |k: usize| {
            let (terms, doubt) = terms(k);
            let by_law = law.as_deref().and_then(Option::as_ref).map(|law| law.mean(|x| terms[x].interval()));
            let width = |sum: f64| 10.0 * ACCURACY * sum.abs().max(0.1 * self.mean.magnitude());
            by_law.filter(is_narrow).unwrap_or_else(|| Residual::new(class, terms, false, &width).extremes()) + doubt
        };
        found.into_par_iter().enumerate().map(|(k, sum)| sum.unwrap_or_else(|| surely(k))).collect()
    }
}
