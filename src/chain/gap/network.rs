//! A chain's Dirichlet form, as a symmetric matrix.
//!
//! With weights m, an edge has the conductance c = (m(x) q(x, y) + m(y) q(y, x)) / 2, and the gap is the least of
//! Σ c (g(x) - g(y))² over the variance of g. Errors in m and q scale both sums by at most their own size, so the gap of
//! the chain is within e^`error` of that of this network, whose weights and rates are floats.

use std::sync::Arc;

use crate::chain::law::{Law, wide_rates};
use crate::chain::links::Links;
use crate::interval::{Interval, ROUNDING, Wide};
use crate::linalg::dense::Matrix;
use crate::linalg::{Levels, Poisson, Rates, dot, dot_error, least_eigenpair, map_rows};

/// Bounds the relative error of [`Network::rate`], and of an entry of the matrix off its diagonal.
pub const ENTRY_ERROR: f64 = 12.0 * ROUNDING;

pub struct Network<'a> {
    pub links: &'a Links,
    /// The exact square roots of the weights, which are the null vector of the matrix.
    pub roots: Vec<Wide>,
    rates: Vec<Wide>,
    /// Minus the entries off the diagonal, c / √(m(x) m(y)).
    couplings: Vec<f64>,
    pub diagonal: Vec<f64>,
    pub error: f64,
}

impl<'a> Network<'a> {
    pub fn new(links: &'a Links, law: &Law) -> Network<'a> {
        let (rates, errors): (Vec<_>, Vec<_>) = wide_rates(links).into_iter().unzip();
        let rate_error = links.kinds_of.iter().flatten().map(|&kind| errors[kind as usize]).fold(0.0, f64::max);
        let error = 1.001 * (2.0 * (law.error() + 2.0 * ROUNDING) + rate_error);
        let roots = map_rows(&links.graph, |x| law.weights()[x].sqrt());
        let mut network = Network { links, roots, rates, couplings: Vec::new(), diagonal: Vec::new(), error };
        let mut couplings = vec![0.0; links.graph.n_edges()];
        network.diagonal = links.graph.map_rows_and_edges(&mut couplings, |x, couplings| {
            let mut exit = 0.0;
            for (coupling, (edge, y)) in couplings.iter_mut().zip(links.graph.edges(x)) {
                let (rate, ratio) = network.rate_and_ratio(x, edge, y);
                (*coupling, exit) = ((rate / ratio).to_f64(), exit + rate.to_f64());
            }
            exit
        });
        Network { couplings, ..network }
    }

    pub fn len(&self) -> usize {
        self.roots.len()
    }

    /// c / m(x), and √(m(y) / m(x)).
    #[inline(always)]
    fn rate_and_ratio(&self, x: usize, edge: usize, y: usize) -> (Wide, Wide) {
        let [along, against] = self.links.kinds_of[edge].map(|kind| self.rates[kind as usize]);
        let ratio = self.roots[y] / self.roots[x];
        ((along + against * ratio * ratio) * Wide::new(0.5), ratio)
    }

    pub fn rate(&self, x: usize, edge: usize) -> Wide {
        self.rate_and_ratio(x, edge, self.links.graph.target(edge)).0
    }

    pub fn null_vector(&self) -> Vec<f64> {
        self.roots.iter().map(|root| root.to_f64()).collect()
    }

    /// The matrix, and a bound on the sum of the errors in a row.
    pub fn matrix(&self) -> (Matrix, f64) {
        let graph = &self.links.graph;
        let mut matrix = Matrix::from_diagonal(&self.diagonal.clone().into());
        graph.pairs().zip(&self.couplings).for_each(|((x, y), coupling)| matrix[(x, y)] = -coupling);
        (matrix, self.row_error())
    }

    fn row_error(&self) -> f64 {
        let graph = &self.links.graph;
        let in_row = |x: usize| {
            let beside: f64 = self.couplings[graph.row(x)].iter().sum();
            beside * ENTRY_ERROR + self.diagonal[x] * (ENTRY_ERROR + graph.row(x).len() as f64 * ROUNDING) + 1e-300
        };
        1.001 * graph.fold_rows(0.0, in_row, f64::max)
    }

    /// A lower bound on the network's gap, from a shift that has only one eigenvalue below it.
    pub fn counted_bound(&self, estimate: f64, max_work: f64) -> Option<f64> {
        let (levels, mut margin, mut best) = (Levels::new(&self.links.graph), 1e-9, None::<f64>);
        for _ in 0..((max_work / levels.work()) as usize).min(5) {
            // With work for only one try, it had better succeed.
            margin = if 2.0 * levels.work() > max_work { 1e-5 } else { margin };
            let shift = estimate * (1.0 - margin);
            match levels.inertia(&self.diagonal, &self.couplings, shift).filter(|found| found.n_negative <= 1) {
                Some(found) => {
                    let least = (Interval::point(shift) - found.residual - self.row_error()).lo();
                    let (loss, has_gained) = (found.residual / estimate, best.is_none_or(|best| least > best));
                    best = Some(best.unwrap_or(0.0).max(least));
                    if loss <= (100.0 * margin).max(1e-6) || !has_gained {
                        break;
                    }
                    // A small pivot costs about the inverse of the margin.
                    margin = (loss * margin).sqrt();
                }
                None => margin *= 300.0,
            }
            margin = margin.min(0.5);
        }
        best
    }

    /// An estimate of the gap with its eigenvector, and whether it has converged.
    pub fn estimate(&self) -> (f64, Vec<f64>, bool) {
        let graph = &self.links.graph;
        let apply = |v: &[f64], image: &mut [f64]| {
            graph.fill_rows(
                image,
                #[inline(always)]
                |x| self.diagonal[x] * v[x] - graph.gather(x, &self.couplings, v),
            )
        };
        // The slowest mode often follows the distance from the initial state.
        let (known, mut depths) = (self.null_vector(), vec![0.0; self.len()]);
        for x in 1..self.len() {
            // States are numbered as they were found, so the first neighbour that came earlier is about the nearest.
            depths[x] = 1.0 + graph.targets(x).iter().find(|&&y| (y as usize) < x).map_or(0.0, |&y| depths[y as usize]);
        }
        let hint: Vec<f64> = known.iter().zip(depths).map(|(root, depth)| root * depth).collect();
        let max_steps = (2e10 / graph.n_edges() as f64).clamp(200.0, 20.0 * self.len() as f64 + 200.0) as usize;
        let pair = least_eigenpair(apply, &known, &hint, max_steps);
        (pair.value, pair.vector, pair.converged)
    }

    /// A lower bound on the network's gap that is cheap at any size, but weak unless some state is visited often.
    ///
    /// Theorem: if g is 0 at one state and positive elsewhere, the gap is at least the least of -Ag/g. Here g is about the
    /// time to reach that state.
    pub fn hitting_bound(&self) -> f64 {
        let graph = &self.links.graph;
        let rates: Vec<Wide> = graph.pairs().enumerate().map(|(edge, (x, _))| self.rate(x, edge)).collect();
        let floats = rates.iter().map(|rate| rate.to_f64().max(1e-300)).collect();
        let (z, g) = Poisson::new(Rates::per_edge(Arc::clone(graph), floats)).height();
        let decay = |x: usize| match g[x] {
            _ if x == z => f64::INFINITY,
            own if own > 0.0 => {
                let term = |(edge, y): (usize, usize)| {
                    rates[edge].interval().with_log_error(ENTRY_ERROR) * (Interval::point(own) - g[y])
                };
                (graph.edges(x).map(term).sum::<Interval>() / own).lo()
            }
            _ => 0.0,
        };
        graph.fold_rows(f64::INFINITY, decay, f64::min).max(0.0)
    }

    /// An upper bound on the network's gap: the Rayleigh quotient of g = v / √m.
    pub fn rayleigh(&self, v: &[f64]) -> f64 {
        if !v.iter().all(|entry| entry.abs() <= 2.0) {
            return f64::INFINITY;
        }
        let (null, error) = (self.null_vector(), dot_error(self.len()));
        let square = |x: &[f64]| Interval::point(dot(x, x)).with_log_error(error) + Interval::within(1e-290);
        let overlap = (square(v) * square(&null)).sqrt() * Interval::within(error) + dot(v, &null);
        let variance = square(v) - overlap.square() / square(&null);
        if variance.lo() > 0.0 { (self.energy(v) / variance).hi() } else { f64::INFINITY }
    }

    /// Its upper end bounds Σ c (g(x) - g(y))².
    fn energy(&self, v: &[f64]) -> Interval {
        let graph = &self.links.graph;
        // As a product with the matrix this is quick, but stiff rates cancel.
        let product = |x: usize| {
            let (own, beside) = (self.diagonal[x] * v[x] * v[x], graph.gather(x, &self.couplings, v) * v[x]);
            [own - beside, own, graph.row(x).len() as f64]
        };
        let [total, size, degree] =
            graph.fold_rows([0.0; 3], product, |a, b| [a[0] + b[0], a[1] + b[1], a[2].max(b[2])]);
        // In absolute values, the terms off the diagonal sum to no more than those on it.
        let error = 2.01 * size * (ENTRY_ERROR + (2.0 * degree + graph.fold_depth() as f64 + 6.0) * ROUNDING) + 1e-290;
        if error <= 1e-10 * total {
            return Interval::point(total) + error;
        }
        let squares = |x: usize| {
            let mut total = 0.0;
            // Each edge is taken from its lighter end, so that the ratio cannot overflow.
            for (edge, y) in graph.edges(x).filter(|&(_, y)| (self.roots[x], x) < (self.roots[y], y)) {
                let (rate, ratio) = self.rate_and_ratio(x, edge, y);
                let other = v[y] * (Wide::ONE / ratio).to_f64();
                let step = (v[x] - other).abs() + 4.0 * ROUNDING * other.abs() + 1e-150;
                total += (rate.to_f64() + 1e-307) * (step * step) + 1e-307;
            }
            Interval::point(total) * (1.0 + 2.0 * ENTRY_ERROR + 2.0 * graph.row(x).len() as f64 * ROUNDING)
        };
        graph.fold_rows(Interval::ZERO, squares, |a, b| a + b)
    }
}
