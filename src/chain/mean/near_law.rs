//! Weights w that are nearly the invariant law. One solve for them serves any number of means.
//!
//! Theorem: if g + Au is constant then w[g] - μ[g] = -(wA)·u, and u strays from its value in one state by at most the
//! oscillation of g times the longest time to reach that state.

use crate::chain::classes::Irreducible;
use crate::interval::{Ball, Interval};
use crate::linalg::Graph;

pub struct NearLaw {
    weights: Vec<f64>,
    total: Interval,
    /// That time, times the 1-norm of wA.
    doubt: f64,
}

impl NearLaw {
    pub fn new(class: &Irreducible, longest: f64) -> Option<NearLaw> {
        let (weights, moves) = (class.with_solver(|solver| solver.law())?, &class.moves);
        let mut surplus = vec![Ball::ZERO; weights.len()];
        for (edge, (x, y)) in moves.graph.pairs().enumerate().filter(|(_, (x, y))| x != y) {
            let flow = moves.rate(edge) * Ball::point(weights[x]);
            (surplus[x], surplus[y]) = (surplus[x] - flow, surplus[y] + flow);
        }
        let sum = |term: &(dyn Fn(usize) -> Interval + Sync)| moves.graph.fold_rows(Interval::ZERO, term, |a, b| a + b);
        let (total, imbalance) = (sum(&|x| weights[x].into()), sum(&|x| surplus[x].interval().abs()));
        (total.lo() > 0.0 && longest.is_finite()).then(|| NearLaw { doubt: (imbalance * longest).hi(), weights, total })
    }

    pub fn mean(&self, graph: &Graph, g: &[Ball]) -> Interval {
        let one = |x: usize| (g[x].interval() * self.weights[x], g[x].interval());
        let (sum, range) = graph.fold_rows((Interval::ZERO, Interval::EMPTY), one, |a, b| (a.0 + b.0, a.1.hull(b.1)));
        (sum + Interval::within(self.doubt) * Interval::within(range.width())) / self.total
    }
}
