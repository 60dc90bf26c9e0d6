//! The Poisson equation f + Au = m of an irreducible chain, by the cheapest method that works.

use std::sync::Arc;

use super::graph::Numbering;
use super::krylov;
use super::multilevel::Multilevel;
use super::sweeps::Swept;
use super::vector::add_scaled;
use super::{Factors, Pattern, Rates};
use crate::interval::Wide;

/// Sweeps get about as long as a multilevel solve would take.
const SWEPT_STEPS: usize = 400;
const MULTILEVEL_STEPS: usize = 300;

/// How far f + Au may stray from the mean m, given the estimate of m so far.
pub type Tolerance<'a> = &'a dyn Fn(f64) -> f64;

/// A proposal, which nothing vouches for.
pub struct Solution {
    pub potential: Vec<f64>,
    pub mean: f64,
    pub converged: bool,
}

impl Solution {
    pub(super) fn add(&mut self, scale: f64, potential: &[f64], mean: f64) {
        add_scaled(&mut self.potential, scale, potential);
        self.mean += scale * mean;
    }
}

/// A solver that keeps its method and set-up from one right-hand side to the next.
pub struct Poisson {
    rates: Rates,
    method: Method,
    /// The order in which iterative methods take the states: by distance to a typical one, which comes first. Most of the
    /// flow then goes to earlier states, and one sweep carries news all the way upstream.
    downwind: Option<Numbering>,
}

/// The methods, in the order in which they are tried. Elimination comes first where it is cheap.
enum Method {
    Krylov(Swept),
    Multilevel(Multilevel),
    Direct(Direct),
    /// The last resort: as many Krylov steps as can be afforded.
    Patient(Swept),
}

/// The downwind order, which is kept for as long as its first state is near the typical ones.
fn downwind<'a>(rates: &Rates, kept: &'a mut Option<Numbering>) -> &'a Numbering {
    let typical = typical_state(rates);
    kept.take_if(|kept| kept.position(typical) > rates.graph.n_states() / 16);
    kept.get_or_insert_with(|| Numbering::new(rates.graph.reversed().breadth_first(typical)))
}

impl Poisson {
    pub fn new(rates: Rates) -> Poisson {
        let cheap = 100.0 * rates.graph.n_edges() as f64 + 1e6;
        let direct = Pattern::banded(&rates.graph, cheap).and_then(|pattern| Direct::new(&rates, Arc::new(pattern)));
        let mut order = None;
        let method =
            direct.map_or_else(|| Method::Krylov(Swept::new(&rates, downwind(&rates, &mut order))), Method::Direct);
        Poisson { rates, method, downwind: order }
    }

    /// A solver for other rates on the same graph, which starts from the method that this one has come to.
    pub fn with_rates(self, rates: Rates) -> Poisson {
        let mut order = self.downwind;
        let method = match self.method {
            Method::Direct(direct) => Direct::new(&rates, Arc::clone(direct.factors.pattern())).map(Method::Direct),
            Method::Multilevel(_) => {
                Multilevel::new(downwind(&rates, &mut order).apply(&rates)).map(Method::Multilevel)
            }
            Method::Krylov(_) => None,
            Method::Patient(_) => Some(Method::Patient(Swept::new(&rates, downwind(&rates, &mut order)))),
        };
        let method = method.unwrap_or_else(|| Method::Krylov(Swept::new(&rates, downwind(&rates, &mut order))));
        Poisson { rates, method, downwind: order }
    }

    pub fn rates(&self) -> &Rates {
        &self.rates
    }

    /// The order in which the current method wants its vectors, if that is not the chain's own.
    fn order(&self) -> Option<&[u32]> {
        self.downwind.as_ref().filter(|_| !matches!(self.method, Method::Direct(_))).map(|downwind| &downwind.order[..])
    }

    /// A state that the chain visits often.
    pub fn typical_state(&self) -> usize {
        match &self.method {
            Method::Direct(direct) => direct.factors.pattern().last(),
            _ => typical_state(&self.rates),
        }
    }

    /// A typical state, and roughly a multiple of the time to reach it: finite, never negative, and 0 there.
    pub fn height(&mut self) -> (usize, Vec<f64>) {
        let z = self.typical_state();
        let rhs: Vec<f64> = (0..self.rates.graph.n_states()).map(|x| if x == z { -1.0 } else { 0.0 }).collect();
        let u = self.solve(&rhs, &|mean| 0.01 * mean.abs()).potential;
        (
            z,
            u.iter()
                .map(|own| own - u[z])
                .map(|height| if height.is_finite() { height.max(0.0) } else { 0.0 })
                .collect(),
        )
    }

    pub fn solve(&mut self, rhs: &[f64], tolerance: Tolerance) -> Solution {
        // Squares of the entries must neither overflow nor vanish.
        let scale = rhs.iter().fold(f64::MIN_POSITIVE, |scale, entry| scale.max(entry.abs()));
        let tolerance = |mean: f64| tolerance(mean * scale) / scale;
        loop {
            let place = |k: usize| self.order().map_or(k, |order| order[k] as usize);
            let scaled: Vec<f64> = (0..rhs.len()).map(|k| rhs[place(k)] / scale).collect();
            let affordable = (1e10 / self.rates.graph.n_edges() as f64).clamp(300.0, 20_000.0) as usize;
            let found = match &self.method {
                Method::Krylov(swept) => krylov::solve(swept, scaled, &tolerance, SWEPT_STEPS),
                Method::Multilevel(multilevel) => krylov::solve(multilevel, scaled, &tolerance, MULTILEVEL_STEPS),
                Method::Direct(direct) => direct.solve(&scaled),
                Method::Patient(swept) => krylov::solve(swept, scaled, &tolerance, affordable),
            };
            let mut potential = vec![0.0; rhs.len()];
            found.potential.iter().enumerate().for_each(|(k, entry)| potential[place(k)] = entry * scale);
            if found.converged || !self.escalate() {
                return Solution { potential, mean: found.mean * scale, ..found };
            }
        }
    }

    /// The invariant law, to absolute accuracy, if the chain is one that plain sweeps serve.
    pub fn law(&self) -> Option<Vec<f64>> {
        let (Method::Krylov(swept), Some(order)) = (&self.method, self.order()) else { return None };
        let mut law = vec![0.0; order.len()];
        swept.law(SWEPT_STEPS).into_iter().zip(order).for_each(|(weight, &x)| law[x as usize] = weight);
        law.iter().all(|weight| weight.is_finite()).then_some(law)
    }

    /// Moves on to a sturdier method. `false` if there is none.
    pub fn escalate(&mut self) -> bool {
        let (rates, order) = (&self.rates, &mut self.downwind);
        let direct =
            |max_work| Direct::new(rates, Arc::new(Pattern::sparse(&rates.graph, max_work)?)).map(Method::Direct);
        let sturdier = match self.method {
            Method::Krylov(_) => {
                // Finding an order is itself slow on a large graph.
                let is_small = rates.graph.n_edges() <= 400_000;
                let eliminated = if is_small { direct(1000.0 * rates.graph.n_edges() as f64 + 1e8) } else { None };
                eliminated.or_else(|| Multilevel::new(downwind(rates, order).apply(rates)).map(Method::Multilevel))
            }
            Method::Multilevel(_) => None,
            Method::Direct(_) | Method::Patient(_) => return false,
        };
        self.method = sturdier
            .or_else(|| direct(2e10))
            .unwrap_or_else(|| Method::Patient(Swept::new(rates, downwind(rates, order))));
        true
    }
}

/// The state that one seeded walk visits most in its second half.
fn typical_state(rates: &Rates) -> usize {
    let n = rates.graph.n_states();
    let steps = 200 + 20 * n.isqrt();
    let mut random = fastrand::Rng::with_seed(1);
    let step = |&x: &usize| {
        let mut left = random.f64() * rates.exit(x);
        let chosen = rates.moves(x).find(|(_, rate)| {
            left -= rate;
            left <= 0.0
        });
        Some(chosen.map_or(x, |(y, _)| y))
    };
    let mut visited: Vec<usize> = std::iter::successors(Some(0), step).skip(steps / 2).take(steps / 2).collect();
    visited.sort_unstable();
    visited.chunk_by(usize::eq).max_by_key(|visits| visits.len()).map_or(0, |visits| visits[0])
}

/// Elimination that ends on a state where the chain spends much of its time. Ending on a rare one would make u a small difference
/// of huge hitting times.
pub(super) struct Direct {
    factors: Factors<f64>,
    folded_ones: Vec<f64>,
}

impl Direct {
    pub(super) fn new(rates: &Rates, pattern: Arc<Pattern>) -> Option<Direct> {
        const RAREST: f64 = 1e-3;
        let graph = &rates.graph;
        if !(0..graph.n_edges()).all(|edge| rates.rate(edge).is_finite()) {
            return None;
        }
        let factors = Factors::new(Arc::clone(&pattern), graph, |edge| rates.rate(edge));
        let weights = factors.weights();
        if weights.iter().all(|weight| weight * RAREST <= 1.0) {
            return Some(Direct::of(factors));
        }
        let weights: Vec<Wide> = match weights.iter().all(|weight| weight.is_finite() && *weight >= 0.0) {
            true => weights.into_iter().map(Wide::new).collect(),
            false => {
                // A tilted rate may have underflowed, which would leave a pivot of 0.
                let rate = |edge: usize| Wide::new(rates.rate(edge).max(f64::MIN_POSITIVE));
                Factors::new(Arc::clone(&pattern), graph, rate).weights()
            }
        };
        let likeliest = (0..weights.len()).fold(0, |best, x| if weights[x] > weights[best] { x } else { best });
        Some(Direct::of(Factors::new(Arc::new(pattern.ending_with(graph, likeliest)?), graph, |edge| rates.rate(edge))))
    }

    fn of(factors: Factors<f64>) -> Direct {
        Direct { folded_ones: factors.fold(|_| 1.0), factors }
    }

    pub(super) fn solve(&self, rhs: &[f64]) -> Solution {
        let mut folded = self.factors.fold(|x| rhs[x]);
        let last = folded.len() - 1;
        let mean = folded[last] / self.folded_ones[last];
        add_scaled(&mut folded, -mean, &self.folded_ones);
        Solution { potential: self.factors.unfold(folded), mean, converged: true }
    }
}
