//! The Perron root and vector of a tilted irreducible chain, by Newton's method on the logarithm ψ of the vector.
//!
//! That is policy iteration for a controller who multiplies each rate by e^θ and pays the entropy. Any θ is a policy,
//! so a step may be damped edge by edge, and each step is one Poisson equation on the tilted rates.

use std::sync::Arc;

use super::{Poisson, Rates, map_rows};
use crate::interval::Ball;

const MAX_STEPS: usize = 200;
/// The most that a tilt moves in one step. Larger steps along a whole path dig traps that the chain never leaves.
const MAX_CHANGE: f64 = 2.0;
/// Keeps tilted rates positive and finite.
const MAX_TILT: f64 = 300.0;

/// With δ = c·weight + ψ(y) - ψ(x), a row's ratio is c·`earning` + `fixed` + s, where s = Σ q (e^δ - 1) - `leak`.
/// In discrete time log(1 + s) stands for s. The root lies between the least and the greatest ratio.
pub struct Tilted {
    pub rates: Rates,
    pub is_discrete: bool,
    /// For each edge; empty if all are 0.
    pub weights: Vec<f64>,
    pub earning: Vec<f64>,
    pub fixed: Vec<f64>,
    pub leak: Vec<f64>,
}

/// The ratio of a row, and its value under the current policy, which is no greater.
#[derive(Clone, Copy, Default)]
struct Row {
    ratio: f64,
    policy: f64,
}

impl Tilted {
    /// A generator plus a diagonal.
    pub fn of_potential(rates: Rates, fixed: Vec<f64>) -> Tilted {
        let zeros = vec![0.0; fixed.len()];
        Tilted { rates, is_discrete: false, weights: Vec::new(), earning: zeros.clone(), fixed, leak: zeros }
    }

    #[inline]
    fn weight(&self, edge: usize) -> f64 {
        self.weights.get(edge).copied().unwrap_or(0.0)
    }

    /// The part s or log(1 + s) of the ratio of `x`, for the exponents `tilt`. Writes the tilted rates to `rates`.
    #[inline]
    fn gain(&self, x: usize, tilt: impl Fn(usize) -> f64, rates: &mut [f64]) -> f64 {
        let edges = self.rates.graph.row(x);
        let mut gain = -self.leak[x];
        for (k, edge) in edges.clone().enumerate() {
            let (rate, tilt) = (self.rates.rate(edge), tilt(k));
            let growth = pxfm::f_expm1(tilt);
            gain += rate * growth;
            rates[k] = rate * if tilt > -1.0 { 1.0 + growth } else { tilt.max(-MAX_TILT).exp() };
        }
        if !self.is_discrete {
            return gain;
        }
        if gain.abs() < 0.5 {
            rates.iter_mut().for_each(|rate| *rate /= 1.0 + gain);
            return gain.ln_1p();
        }
        let top = (0..rates.len()).map(&tilt).fold(f64::NEG_INFINITY, f64::max);
        edges.enumerate().for_each(|(k, edge)| rates[k] = self.rates.rate(edge) * (tilt(k) - top).max(-MAX_TILT).exp());
        let total: f64 = rates.iter().sum();
        rates.iter_mut().for_each(|rate| *rate /= total);
        top + total.ln()
    }

    /// The root and its slope in c, for a state whose only edges are self-loops.
    pub fn isolated(&self, x: usize, c: f64) -> (f64, f64) {
        let edges = self.rates.graph.row(x);
        let mut rates = smallvec::SmallVec::<[f64; 4]>::from_elem(0.0, edges.len());
        let gain = self.gain(x, |k| c * self.weight(edges.start + k), &mut rates);
        let counted: f64 = edges.zip(rates).map(|(edge, rate)| rate * self.weight(edge)).sum();
        (c * self.earning[x] + self.fixed[x] + gain, self.earning[x] + counted)
    }
}

pub struct Perron {
    problem: Tilted,
    c: f64,
    logarithms: Vec<Ball>,
    /// The derivative of `logarithms` in c, when that was last worked out.
    velocity: Vec<f64>,
    policy: Vec<f64>,
    solver: Option<Poisson>,
}

/// The least and the greatest ratio.
#[derive(Clone, Copy, Debug)]
pub struct Bracket {
    pub lo: f64,
    pub hi: f64,
}

impl Bracket {
    const ENTIRE: Bracket = Bracket { lo: f64::NEG_INFINITY, hi: f64::INFINITY };

    fn of(values: impl Iterator<Item = f64>) -> Bracket {
        let join = |Bracket { lo, hi }, value: f64| {
            if value.is_nan() { Bracket::ENTIRE } else { Bracket { lo: lo.min(value), hi: hi.max(value) } }
        };
        values.fold(Bracket { lo: f64::INFINITY, hi: f64::NEG_INFINITY }, join)
    }

    fn width(self) -> f64 {
        self.hi - self.lo
    }

    pub fn middle(self) -> f64 {
        self.lo.midpoint(self.hi)
    }
}

impl Perron {
    pub fn new(problem: Tilted) -> Perron {
        let (n, n_edges) = (problem.rates.graph.n_states(), problem.rates.graph.n_edges());
        Perron {
            problem,
            c: 0.0,
            logarithms: vec![Ball::ZERO; n],
            velocity: Vec::new(),
            policy: vec![0.0; n_edges],
            solver: None,
        }
    }

    pub fn logarithms(&self) -> &[Ball] {
        &self.logarithms
    }

    /// The solver for the rates of the last policy.
    pub fn into_solver(self) -> Option<Poisson> {
        self.solver
    }

    /// Iterates until the bracket is within `width(root)`, or stops narrowing. Starts from the vector of the last c.
    pub fn solve(&mut self, c: f64, width: &dyn Fn(f64) -> f64) -> Bracket {
        let mut trial = shifted(&self.logarithms, c - self.c, &self.velocity);
        self.c = c;
        let (mut best, mut best_logarithms) = (Bracket::ENTIRE, self.logarithms.clone());
        let (mut idle, mut failures, mut previous) = (0, 0, f64::MIN_POSITIVE);
        for steps in 0..MAX_STEPS {
            // Steps that shrink break a cycle, which damping edge by edge can fall into.
            let (rows, rates, change) = self.improve_policy(&trial, MAX_CHANGE * 0.99f64.powi(steps as i32));
            let bracket = Bracket::of(rows.iter().map(|row| row.ratio));
            let (spread, goal) = (bracket.width(), width(bracket.middle()));
            // Where two eigenvalues nearly meet, the policy can move a long way while the bracket hardly narrows.
            let is_damped = change > 1.0;
            idle = if change > 1e-3 || spread < 0.5 * best.width() { 0 } else { idle + 1 };
            if spread < best.width() {
                (best, best_logarithms) = (bracket, trial.clone());
            }
            if spread <= goal && spread.is_finite() && !is_damped {
                self.logarithms = trial;
                self.use_rates(rates);
                return bracket;
            }
            if (spread <= goal && spread.is_finite()) || idle > if spread < 1e6 * goal { 1 } else { 6 } {
                break;
            }
            // A poor policy has values so large that they would swamp the digits of the vector.
            let mut rhs: Vec<f64> = rows.iter().map(|row| row.policy).collect();
            let spread_of = |values: &[f64]| Bracket::of(values.iter().copied()).width();
            match is_damped.then(|| self.policy_values(&self.logarithms)) {
                Some(from_old) if spread_of(&from_old) < spread_of(&rhs) => rhs = from_old,
                _ => self.logarithms = trial,
            }
            let values = Bracket::of(rhs.iter().copied());
            if !values.width().is_finite() {
                break;
            }
            rhs.iter_mut().for_each(|value| *value -= values.middle());
            // The next error will be about the square of this one, so the step need be no more accurate than that.
            let forcing = if is_damped { 1e-4 } else { (0.3 * (values.width() / previous).powi(2)).clamp(1e-5, 0.01) };
            previous = values.width();
            let step = self
                .use_rates(rates)
                .solve(&rhs, &|mean| (forcing * previous).max(0.2 * width(values.middle() + mean)));
            failures += usize::from(!step.converged);
            if failures > 2 {
                break;
            }
            trial = shifted(&self.logarithms, 1.0, &step.potential);
        }
        self.logarithms = best_logarithms.clone();
        let (_, rates, _) = self.improve_policy(&best_logarithms, f64::INFINITY);
        self.use_rates(rates);
        best
    }

    fn use_rates(&mut self, rates: Rates) -> &mut Poisson {
        let solver = match self.solver.take() {
            Some(solver) => solver.with_rates(rates),
            None => Poisson::new(rates),
        };
        self.solver.insert(solver)
    }

    /// The derivative of the root in c, which is the mean under the tilted rates, to within `width(slope)`.
    pub fn slope(&mut self, width: &dyn Fn(f64) -> f64) -> f64 {
        let (problem, Some(solver)) = (&self.problem, &mut self.solver) else { return f64::NAN };
        let (graph, rates) = (&problem.rates.graph, solver.rates());
        // The last derivative is a good start.
        self.velocity.resize(graph.n_states(), 0.0);
        let rhs = map_rows(graph, |x| {
            rates.drift(&self.velocity, x)
                + problem.earning[x]
                + graph.row(x).map(|e| rates.rate(e) * problem.weight(e)).sum::<f64>()
        });
        let centre = rhs[0];
        let solution =
            solver.solve(&rhs.iter().map(|value| value - centre).collect::<Vec<_>>(), &|mean| width(centre + mean));
        self.velocity.iter_mut().zip(&solution.potential).for_each(|(velocity, change)| *velocity += change);
        if !self.velocity.iter().all(|entry| entry.is_finite()) {
            self.velocity.clear();
        }
        centre + solution.mean
    }

    /// Roughly the second derivative of the root in c, just after [`Perron::slope`], and the greatest derivative of a tilt.
    pub fn curvature(&mut self) -> Option<(f64, f64)> {
        let (problem, u, solver) =
            (&self.problem, &self.velocity, self.solver.as_mut().filter(|_| !self.velocity.is_empty())?);
        let (graph, rates) = (&problem.rates.graph, solver.rates());
        let noise = |x: usize| {
            let steps = graph.edges(x).map(|(edge, y)| (rates.rate(edge), problem.weight(edge) + u[y] - u[x]));
            let centre = if problem.is_discrete { steps.clone().map(|(rate, step)| rate * step).sum() } else { 0.0 };
            steps.map(|(rate, step)| rate * (step - centre).powi(2)).sum()
        };
        let rhs = map_rows(graph, noise);
        let floor = 1e-9 * rhs.iter().copied().fold(0.0, f64::max);
        let steepest = graph
            .pairs()
            .enumerate()
            .map(|(edge, (x, y))| (problem.weight(edge) + u[y] - u[x]).abs())
            .fold(0.0, f64::max);
        Some((solver.solve(&rhs, &|mean| (0.2 * mean.abs()).max(floor)).mean, steepest))
    }

    #[inline]
    fn exponent(&self, logarithms: &[Ball], x: usize, edge: usize) -> f64 {
        let ([y_head, y_tail], [x_head, x_tail]) =
            (logarithms[self.problem.rates.graph.target(edge)].centre(), logarithms[x].centre());
        (y_head - x_head) + (y_tail - x_tail) + self.c * self.problem.weight(edge)
    }

    /// Moves the policy toward the best one for `logarithms`: all the way if that is near, else by a logarithm.
    /// Also gives the greatest distance from it.
    fn improve_policy(&mut self, logarithms: &[Ball], max_change: f64) -> (Vec<Row>, Rates, f64) {
        let mut policy = std::mem::take(&mut self.policy);
        let (problem, graph) = (&self.problem, &self.problem.rates.graph);
        let mut rates = vec![0.0; graph.n_edges()];
        let (mut rows, mut greatest) = (Vec::with_capacity(graph.n_states()), 0.0);
        for x in 0..graph.n_states() {
            let edges = graph.row(x);
            let (policy, rates) = (&mut policy[edges.clone()], &mut rates[edges.clone()]);
            let exponent = |k: usize| self.exponent(logarithms, x, edges.start + k);
            let mut is_greedy = true;
            for (k, tilt) in policy.iter_mut().enumerate() {
                let (best, change) = (exponent(k), exponent(k) - *tilt);
                let is_near = change.abs() <= 1.0 || best.max(*tilt) < -MAX_TILT || max_change == f64::INFINITY;
                *tilt = if is_near { best } else { *tilt + (1.0 + change.abs().ln()).min(max_change).copysign(change) };
                is_greedy &= is_near;
                greatest = if best < -MAX_TILT && is_near { greatest } else { change.abs().max(greatest) };
            }
            let own = self.c * problem.earning[x] + problem.fixed[x];
            let ratio = own + problem.gain(x, exponent, rates);
            let value = if is_greedy { ratio } else { self.policy_value(logarithms, x, policy, rates) };
            rows.push(Row { ratio, policy: value });
        }
        let rates = Rates::per_edge(Arc::clone(graph), rates);
        self.policy = policy;
        (rows, rates, greatest)
    }

    /// The ratio of `x`, linearised about the tilts `policy` of its edges.
    fn policy_value(&self, logarithms: &[Ball], x: usize, policy: &[f64], rates: &mut [f64]) -> f64 {
        let (problem, first) = (&self.problem, self.problem.rates.graph.row(x).start);
        let gain = problem.gain(x, |k| policy[k], rates);
        let lag: f64 = rates
            .iter()
            .enumerate()
            .map(|(k, rate)| rate * (self.exponent(logarithms, x, first + k) - policy[k]))
            .sum();
        self.c * problem.earning[x] + problem.fixed[x] + gain + lag
    }

    fn policy_values(&self, logarithms: &[Ball]) -> Vec<f64> {
        let graph = &self.problem.rates.graph;
        map_rows(graph, |x| {
            self.policy_value(logarithms, x, &self.policy[graph.row(x)], &mut vec![0.0; graph.row(x).len()])
        })
    }
}

/// `logarithms + scale * step`, as exact points. An empty step is 0.
fn shifted(logarithms: &[Ball], scale: f64, step: &[f64]) -> Vec<Ball> {
    let moved = |(x, &log): (usize, &Ball)| (log + Ball::point(scale * step.get(x).copied().unwrap_or(0.0))).centred();
    logarithms.iter().enumerate().map(moved).collect()
}
