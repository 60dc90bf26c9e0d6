//! Weights with a proved relative error.
//!
//! Most bounds here rest on the matrix-tree theorem: a state's weight is a sum of products with one rate from each other
//! row. So if each row's rates are off by a factor of at most e^δ, a weight is off by at most e^(Σδ).

use std::sync::Arc;

use crate::chain::classes::Closed;
use crate::chain::links::Links;
use crate::chain::moves::Kind;
use crate::chain::{Chain, Reward};
use crate::interval::{Interval, ROUNDING, Wide};
use crate::linalg::{Factors, Pattern, pairwise_sum};
use crate::quantity::Quantity;

/// Covers the rounding of a sum of up to 2^32 error terms, and their products.
const SLACK: f64 = 1.001;

/// Each true probability is within a factor e^`error` of its weight.
pub struct Law {
    weights: Vec<Wide>,
    error: f64,
}

impl Law {
    /// `error` bounds the logarithmic error of the weights, up to a factor that they all share.
    fn normalised(mut weights: Vec<Wide>, error: f64) -> Law {
        let total = pairwise_sum(&weights);
        weights.iter_mut().for_each(|weight| *weight = *weight / total);
        let roundings = f64::from(weights.len().next_power_of_two().ilog2() + 1);
        Law { weights, error: SLACK * (2.0 * error + roundings * ROUNDING) }
    }

    /// For a chain that is known to be reversible: the product of the ratios of rates along a path.
    pub(super) fn balanced(links: &Links) -> Law {
        let (weights, error) = tree_weights(links, &wide_rates(links));
        Law::normalised(weights, error)
    }

    /// The same weights are exactly invariant for rates that are changed just enough to balance every edge.
    pub(super) fn nearly_balanced(links: &Links) -> Option<Law> {
        if !(0..links.graph.n_edges()).all(|edge| links.is_two_way(edge)) {
            return None;
        }
        if links.is_tree() {
            return Some(Law::balanced(links));
        }
        let rates = wide_rates(links);
        let (weights, _) = tree_weights(links, &rates);
        // Both flows become their geometric mean.
        let change = |x: usize| {
            let mut greatest: f64 = 0.0;
            for (edge, y) in links.graph.edges(x) {
                let [(along, first), (against, second)] = links.kinds_of[edge].map(|kind| rates[kind as usize]);
                let ratio = ((weights[x] * along) / (weights[y] * against)).to_f64();
                let imbalance = if ratio > 0.5 { (ratio - 1.0).abs() / ratio.min(1.0) } else { f64::INFINITY };
                greatest = greatest.max(0.5 * (imbalance + first + second + 3.0 * ROUNDING));
            }
            greatest
        };
        let error = links.graph.fold_rows(0.0, change, |a, b| a + b);
        Some(Law::normalised(weights, error))
    }

    pub(super) fn eliminated(links: &Links, pattern: Arc<Pattern>) -> Law {
        let rates = wide_rates(links);
        let along = |edge: usize| rates[links.kinds_of[edge][0] as usize];
        let factors = Factors::new(pattern, &links.graph, |edge| along(edge).0);
        let given = links.graph.fold_rows(
            0.0,
            |x| links.graph.row(x).map(|edge| along(edge).1).fold(0.0, f64::max),
            |a, b| a + b,
        );
        Law::normalised(factors.weights(), given + factors.roundings() * ROUNDING)
    }

    /// Judges any positive `weights` w, with the help of a proposed `height` that is least at `z`.
    ///
    /// Theorem: h = μ/w solves Ãh + ρh = 0, where Ã has the rates w(y) q(y, x) / w(x) and ρ is their sum less the exit
    /// rate. If v ≥ 0, v(z) = 0 and -Ãv ≥ |ρ|(1 + v) off z, then 1 + v and 1 - v are a super- and a subsolution, and
    /// enclose h/h(z). Here v is a multiple of the height.
    pub(super) fn verified(links: &Links, weights: Vec<Wide>, z: usize, height: &[f64]) -> Option<Law> {
        const MAX_ERROR: f64 = 0.01;
        let height = |x: usize| if x == z { 0.0 } else { height[x].max(0.0) };
        let rates = wide_rates(links);
        let multiple_needed = |x: usize| {
            let (mut surplus, mut descent) = (Interval::ZERO, Interval::ZERO);
            for (edge, y) in links.graph.edges(x) {
                let [along, against] = links.kinds_of[edge].map(|kind| kind as usize);
                let (rate, error) = rates[against];
                let reversed =
                    (weights[y] * rate / weights[x]).interval().with_log_error(SLACK * (error + 2.0 * ROUNDING));
                surplus = surplus + (reversed - links.kinds[along].ball.interval());
                descent = descent + reversed * (Interval::point(height(x)) - height(y));
            }
            match descent.lo() {
                _ if x == z => 0.0,
                least if least > 0.0 => (surplus.abs() * (1.0 + 2.0 * MAX_ERROR) / least).hi(),
                _ => f64::INFINITY,
            }
        };
        let multiple = links.graph.fold_rows(0.0, multiple_needed, f64::max);
        let greatest = Interval::point(links.graph.fold_rows(0.0, height, f64::max)) * multiple;
        (multiple.is_finite() && greatest.hi() <= MAX_ERROR)
            .then(|| Law::normalised(weights, -(-greatest).log1p().lo()))
    }

    pub fn weights(&self) -> &[Wide] {
        &self.weights
    }

    pub fn error(&self) -> f64 {
        self.error
    }

    pub fn probabilities(&self) -> impl Iterator<Item = Interval> {
        let factor = Interval::ONE.with_log_error(self.error);
        self.weights.iter().map(move |weight| (weight.interval() * factor).min(Interval::ONE))
    }

    /// The logarithm of each probability, however small that is.
    pub fn logarithms(&self) -> impl Iterator<Item = Interval> {
        self.weights.iter().map(|weight| (weight.log() + Interval::within(self.error)).min(Interval::ZERO))
    }

    pub fn mean(&self, f: impl Fn(usize) -> Interval) -> Interval {
        self.probabilities().enumerate().map(|(x, probability)| probability * f(x)).sum()
    }
}

pub fn wide_rates(links: &Links) -> Vec<(Wide, f64)> {
    links.kinds.iter().map(Kind::wide).collect()
}

/// Weights that balance the edges of a spanning tree, and the greatest logarithmic error along a path of it.
fn tree_weights(links: &Links, rates: &[(Wide, f64)]) -> (Vec<Wide>, f64) {
    let n = links.graph.n_states();
    let (mut weights, mut errors) = (vec![Wide::ONE; n], vec![0.0; n]);
    for step in links.spanning_tree() {
        let [(along, first), (against, second)] = links.kinds_of[step.edge].map(|kind| rates[kind as usize]);
        weights[step.child] = weights[step.parent] * along / against;
        errors[step.child] = errors[step.parent] + first + second + 2.0 * ROUNDING;
    }
    (weights, errors.into_iter().fold(0.0, f64::max))
}

impl Chain {
    /// The long-run probability of each state, from the initial one.
    pub fn stationary(&self) -> Vec<Quantity> {
        self.probabilities().into_iter().map(Quantity::certified).collect()
    }

    pub(in crate::chain) fn probabilities(&self) -> Vec<Interval> {
        let unknown = Interval::new(0.0, 1.0);
        let enclosed =
            |law: &Option<Law>, n: usize| law.as_ref().map_or(vec![unknown; n], |law| law.probabilities().collect());
        let classes = self.classes();
        let mut shares = vec![Interval::ONE];
        if classes.closed().len() > 1 {
            // The chance of ending in a class is its share of the flow out of the restarted transient part.
            let restarted = classes.until_closed(&self.moves);
            shares = vec![Interval::ZERO; classes.closed().len()];
            for (x, probability) in enclosed(&restarted.law(), restarted.len()).into_iter().enumerate() {
                for (edge, y) in self.graph().edges(restarted.state(x)) {
                    if let Some(k) = classes.closed_class_of(y) {
                        shares[k] = shares[k] + probability * self.moves.rate(edge).interval();
                    }
                }
            }
            let total: Interval = shares.iter().copied().sum();
            shares.iter_mut().for_each(|share| *share = (*share / total).intersect(unknown));
        }
        let mut probabilities = vec![Interval::ZERO; self.n_states()];
        for (class, share) in classes.closed().iter().zip(shares) {
            let within = match class {
                Closed::Absorbing(_) => vec![Interval::ONE],
                Closed::Larger(class) => enclosed(&class.law(), class.len()),
            };
            within
                .into_iter()
                .enumerate()
                .for_each(|(x, probability)| probabilities[class.state(x)] = share * probability);
        }
        probabilities
    }
}

impl Reward<'_> {
    /// The values of the state part under the invariant law, each with the logarithm of its probability. `None` unless
    /// there is one closed class, with a known law.
    pub fn histogram(&self) -> Option<Vec<(Interval, Interval)>> {
        let classes = self.chain().classes();
        let class = match classes.closed() {
            [Closed::Absorbing(x)] => return Some(vec![(self.state(*x).interval(), Interval::ZERO)]),
            [Closed::Larger(class)] => class,
            _ => return None,
        };
        let (law, mut groups) = (class.law(), indexmap::IndexMap::new());
        let law = law.as_ref().as_ref()?;
        for (x, &weight) in law.weights.iter().enumerate() {
            let value = self.state(class.state(x)).interval();
            let (_, total) = groups.entry([value.lo(), value.hi()].map(f64::to_bits)).or_insert((value, Wide::ZERO));
            *total = *total + weight;
        }
        let error = Interval::within(law.error + SLACK * class.len() as f64 * ROUNDING);
        Some(groups.into_values().map(|(value, total)| (value, total.log() + error)).collect())
    }
}
