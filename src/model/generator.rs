//! A model's generator, applied to a formula.

use super::{Branch, Clock, Command, Diffusion, Dynamics, Jump, Model, Scheme, Update};
use crate::expr::{Derivatives, Expr, SpaceId, sum};
use crate::quantity::{Comparison, Real};

/// The most moves that a model's synchronised jumps may multiply out to.
const MAX_MOVES: usize = 100_000;
/// The highest power of one variable whose normal expectation is worked out.
const MAX_DEGREE: i64 = 40;

/// One way for a jump to fire.
#[derive(Clone, Debug)]
pub struct Move {
    /// Its place among the model's jumps.
    pub jump: usize,
    pub guard: Expr,
    pub rate: Expr,
    pub updates: Vec<Update>,
}

impl Move {
    /// `expr`, read after the move.
    pub fn after(&self, expr: &Expr) -> Expr {
        expr.replacing(&|index| {
            self.updates.iter().find(|update| update.variable == index).map(|update| update.value.clone())
        })
    }

    /// The rate times `value`, which is read only where the move can happen.
    pub fn times(&self, value: Expr) -> Expr {
        let (zero, is_total) = (|| Expr::constant(0), value.is_total());
        let product = self.rate.clone() * value;
        let product = if is_total {
            product
        } else {
            self.rate.clone().is(Comparison::NotEqual, zero()).then_else(product, zero())
        };
        self.guard.clone().then_else(product, zero())
    }

    pub fn can_happen(&self) -> Expr {
        self.guard.clone().and(self.rate.clone().is(Comparison::NotEqual, Expr::constant(0)))
    }
}

impl Diffusion {
    /// s, if σ is s times the identity for a constant s that is not 0.
    pub fn even_noise(&self) -> Option<Real> {
        let own = |(k, row): (usize, &Vec<(usize, Expr)>)| match &row[..] {
            [(column, entry)] if *column == k => entry.as_constant().cloned(),
            _ => None,
        };
        let all: Vec<Real> = self.noise.iter().enumerate().map(own).collect::<Option<_>>()?;
        all.first()
            .filter(|&first| all.iter().all(|other| other == first) && (first.is_positive() || first.is_negative()))
            .cloned()
    }

    /// The potential, if it is the whole drift and the noise is even, so that the invariant law is a power of e^-V.
    pub fn gradient_potential(&self) -> Option<&Expr> {
        self.potential.as_ref().filter(|_| self.even_noise().is_some() && self.drift.iter().all(Expr::is_zero))
    }

    pub fn whole_drift(&self, index: usize) -> Expr {
        self.drift[index].clone()
            - self.potential.as_ref().map_or(Expr::constant(0), |potential| Derivatives::new(index).of(potential))
    }

    /// An entry of σσᵀ.
    pub fn covariance(&self, i: usize, j: usize) -> Expr {
        let shared = |(column, own): &(usize, Expr)| {
            let (_, other) = self.noise[j].iter().find(|(other, _)| other == column)?;
            Some(if i == j { own.clone().square() } else { own.clone() * other.clone() })
        };
        sum(self.noise[i].iter().filter_map(shared))
    }

    /// Ag; or A(e^g) / e^g, if `is_exponent`. Variables past the model's own stay still.
    pub fn apply(&self, g: &Expr, is_exponent: bool) -> Expr {
        let slopes: Vec<(usize, Expr)> = g
            .variables()
            .into_iter()
            .filter(|&i| i < self.drift.len())
            .map(|i| (i, Derivatives::new(i).of(g)))
            .collect();
        let mut terms = Vec::new();
        for (i, slope) in &slopes {
            terms.push(self.whole_drift(*i) * slope.clone());
            for (j, other) in &slopes {
                let covariance = if self.noise[*i].is_empty() { Expr::constant(0) } else { self.covariance(*i, *j) };
                if !covariance.is_zero() {
                    let product = if i == j { slope.clone().square() } else { slope.clone() * other.clone() };
                    let curvature =
                        Derivatives::new(*j).of(slope) + if is_exponent { product } else { Expr::constant(0) };
                    terms.push(covariance / Expr::constant(2) * curvature);
                }
            }
        }
        let given = self.potential.iter().chain(self.noise.iter().flatten().map(|(_, entry)| entry));
        given.chain([g]).fold(sum(terms), Expr::only_where_defined)
    }
}

impl Scheme {
    /// The expectation of a polynomial, a `time` after the start of a step, as a function of the state at that start.
    /// `None` if it is no polynomial, or the noise is not constant.
    pub fn after(&self, g: &Expr, time: &Expr) -> Option<Expr> {
        let (frozen, zero) = (&self.frozen, Expr::constant(0));
        frozen.noise.iter().flatten().all(|(_, entry)| entry.as_constant().is_some()).then_some(())?;
        let heat = Diffusion { potential: None, drift: vec![zero; frozen.drift.len()], noise: frozen.noise.clone() };
        let (mut term, mut terms) = (g.clone(), Vec::new());
        for k in 1.. {
            terms.push(time.clone().pow(Expr::constant(k - 1)) * term.clone());
            term = heat.apply(&term, false) / Expr::constant(k);
            if term.is_zero() {
                break;
            }
            if 2 * k > MAX_DEGREE || term.size() > 200_000 {
                return None;
            }
        }
        let moved: Vec<Expr> = (0..frozen.drift.len())
            .map(|index| Expr::variable(SpaceId::SCRATCH, index) + time.clone() * frozen.whole_drift(index))
            .collect();
        Some(sum(terms).replacing(&|index| moved.get(index).cloned()))
    }
}

impl Model {
    /// E, if the invariant law is known to have a density proportional to e^-E wherever that can be normalised.
    pub fn energy(&self) -> Option<Expr> {
        match &self.dynamics {
            Dynamics::Diffusion(diffusion) => {
                let coldness = Expr::constant(2) / Expr::constant(diffusion.even_noise()?).square();
                Some(diffusion.gradient_potential()?.clone() * coldness)
            }
            Dynamics::Metropolis(sampler) => Some(sampler.energy.clone()),
            _ => None,
        }
    }

    /// Every combination of branches. `None` if there are too many.
    pub fn moves(&self) -> Option<Vec<Move>> {
        let mut all = Vec::new();
        for (jump, factors) in self.jumps.iter().map(|jump| &jump.factors).enumerate() {
            let mut moves =
                vec![Move { jump, guard: Expr::constant(true), rate: Expr::constant(1), updates: Vec::new() }];
            for factor in factors {
                let branches =
                    factor.iter().flat_map(|command| command.branches.iter().map(move |branch| (command, branch)));
                let joined = branches.flat_map(|(command, branch)| {
                    moves.iter().map(|earlier| Move {
                        jump,
                        guard: earlier.guard.clone().and(command.guard.clone()),
                        rate: earlier.rate.clone() * branch.rate.clone(),
                        updates: [&earlier.updates[..], &branch.updates].concat(),
                    })
                });
                moves = joined.take(MAX_MOVES + 1).collect();
            }
            all.extend(moves);
            if all.len() > MAX_MOVES {
                return None;
            }
        }
        if matches!(self.dynamics, Dynamics::UniformChoice) {
            let enabled = |commands: &Vec<Command>| sum(commands.iter().map(|command| command.guard.clone()));
            let n_choices =
                sum(self.jumps.iter().filter_map(|jump| jump.factors.iter().map(enabled).reduce(|a, b| a * b)));
            all.iter_mut().for_each(|own| own.rate = own.rate.clone() / n_choices.clone());
        }
        if let Some(constraint) = &self.constraint {
            all.iter_mut().for_each(|own| own.guard = own.can_happen().and(own.after(constraint)));
        }
        Some(all)
    }

    /// The same process, with a jump for each move. `None` if there are too many.
    pub fn flattened(&self) -> Option<Model> {
        let jump = |own: Move| {
            let (name, span) = (self.jumps[own.jump].name.clone(), self.span);
            let branches = vec![Branch { rate: own.rate, rate_span: span, updates: own.updates }];
            Jump { name, factors: vec![vec![Command { span, guard: own.guard, branches }]] }
        };
        let dynamics =
            if self.clock() == Clock::Discrete { Dynamics::Chain { stays: true } } else { Dynamics::Generator };
        Some(Model { jumps: self.moves()?.into_iter().map(jump).collect(), dynamics, constraint: None, ..self.clone() })
    }

    /// Whether each jump is a single move, which nothing else holds back.
    pub fn is_flat(&self) -> bool {
        let is_single = |jump: &Jump| matches!(&jump.factors[..], [commands] if matches!(&commands[..], [command] if command.branches.len() == 1));
        self.jumps.iter().all(is_single)
            && self.constraint.is_none()
            && !matches!(self.dynamics, Dynamics::UniformChoice)
    }

    /// Ag, or why there is no formula for it.
    pub fn drift(&self, g: &Expr) -> Result<Expr, &'static str> {
        match &self.dynamics {
            Dynamics::Diffusion(diffusion) => Ok(diffusion.apply(g, false)),
            Dynamics::Kernel(laws) => normal_expectation(g, laws)
                .map(|next| next - g.clone())
                .ok_or("for a normal step it must be a polynomial"),
            Dynamics::Euler(_) | Dynamics::Metropolis(_) => Err("a sampler's step has no closed form"),
            _ if self.wait.is_some() => Err("a semi-Markov process has no generator"),
            _ => {
                let moves = self.moves().ok_or("this model's jumps cannot be listed one by one")?;
                let changing =
                    moves.iter().map(|own| (own, own.after(g))).filter(|(_, after)| after.address() != g.address());
                Ok(sum(changing.map(|(own, after)| own.times(after - g.clone()))).only_where_defined(g))
            }
        }
    }
}

/// For a polynomial, E g(m + s ξ) is the sum over k of s^(2k) g^(2k)(m) / (2^k k!), in one variable after another.
fn normal_expectation(g: &Expr, laws: &[[Expr; 2]]) -> Option<Expr> {
    let n = laws.len();
    // The deviations depend on the old state, so they are kept as variables of their own until the end.
    let deviation = |index: usize| Expr::variable(SpaceId::SCRATCH, n + index);
    let mut total = g.clone();
    for index in g.variables().into_iter().filter(|&index| index < n) {
        let (mut derivatives, mut term, mut terms) = (Derivatives::new(index), total, Vec::new());
        for k in 1.. {
            terms.push(term.clone());
            let slope = derivatives.of(&term);
            term = derivatives.of(&slope) * deviation(index).square() / Expr::constant(2 * k);
            if term.is_zero() {
                break;
            }
            if 2 * k > MAX_DEGREE || term.size() > 200_000 {
                return None;
            }
        }
        total = sum(terms);
    }
    let next =
        total.replacing(&|index| Some(if index < n { laws[index][0].clone() } else { laws[index - n][1].clone() }));
    Some(laws.iter().flatten().fold(next, Expr::only_where_defined))
}
