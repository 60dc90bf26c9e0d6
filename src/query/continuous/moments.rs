//! Models whose generator does not raise the degree of a polynomial, so that its moments solve a finite linear system.

use indexmap::IndexSet;

use crate::expr::{Expr, SpaceId, sum};
use crate::interval::{Ball, Interval, Rational};
use crate::linalg::Balls;
use crate::model::{Dynamics, Model, Scheme};
use crate::prove::{Algebra, Expansion};
use crate::quantity::{Binary, Real};
use crate::query::When;

const MAX_MONOMIALS: usize = 240;

/// The monomials that f leads to, the constant first, with the generator's matrix on them and the coefficients of f.
pub struct Moments<'a> {
    model: &'a Model,
    monomials: IndexSet<Vec<usize>>,
    rows: Vec<Expansion>,
    f: Expansion,
}

fn product(factors: &[usize]) -> Expr {
    factors.iter().fold(Expr::constant(1), |product, &index| product * Expr::variable(SpaceId::SCRATCH, index))
}

/// The average of a polynomial over one step of a scheme's path.
pub fn over_a_step(scheme: &Scheme, f: &Expr) -> Option<Expr> {
    averaged_over(&scheme.after(f, &product(&[scheme.frozen.drift.len()]))?, scheme)
}

/// The average over a step of a polynomial whose last variable, after the model's own, is the time.
pub fn averaged_over(polynomial: &Expr, scheme: &Scheme) -> Option<Expr> {
    let (time, terms) = (scheme.frozen.drift.len(), Algebra::default().expansion(polynomial)?);
    Some(sum(terms.into_iter().map(|(factors, coefficient)| {
        let n_own = factors.partition_point(|&index| index < time);
        let power = (factors.len() - n_own) as i64;
        Expr::constant(coefficient) * Expr::constant(scheme.dt.clone()).pow(Expr::constant(power))
            / Expr::constant(power + 1)
            * product(&factors[..n_own])
    })))
}

/// Ag; for a scheme, the change over one step.
fn change(model: &Model, g: &Expr) -> Option<Expr> {
    match &model.dynamics {
        Dynamics::Euler(scheme) => Some(scheme.after(g, &Expr::constant(scheme.dt.clone()))? - g.clone()),
        _ => model.drift(g).ok(),
    }
}

impl<'a> Moments<'a> {
    pub fn new(model: &'a Model, f: &Expr) -> Option<Moments<'a>> {
        let mut algebra = Algebra::default();
        let f = algebra.expansion(f)?;
        let mut row = |factors: &[usize]| {
            algebra
                .expansion(&change(model, &product(factors))?)
                .filter(|row| row.keys().all(|term| term.len() <= factors.len()))
        };
        // Coefficients that grow at most linearly give every moment, and make each equation hold.
        (0..model.variables.len()).try_for_each(|index| row(&[index]).and_then(|_| row(&[index, index])).map(drop))?;
        let (mut monomials, mut rows): (IndexSet<_>, _) =
            ([Vec::new()].into_iter().chain(f.keys().cloned()).collect(), Vec::new());
        while let Some(factors) = monomials.get_index(rows.len()) {
            (monomials.len() <= MAX_MONOMIALS).then_some(())?;
            rows.push(row(factors)?);
            monomials.extend(rows[rows.len() - 1].keys().cloned());
        }
        Some(Moments { model, monomials, rows, f })
    }

    fn coefficient(&self, of: &Expansion, k: usize) -> Ball {
        self.monomials.get_index(k).and_then(|factors| of.get(factors)).map_or(Ball::ZERO, Real::ball)
    }

    /// The expectation at a time, or its average up to one. A scheme's time must be a whole number of steps.
    pub fn expectation(&self, when: &When) -> Option<Interval> {
        let (n, When::At(time) | When::Over(time)) = (self.rows.len(), when);
        // A last row sums f along the way.
        let matrix = Balls::from_fn(n + 1, |i, j| self.coefficient(self.rows.get(i).unwrap_or(&self.f), j));
        let (onward, length) = match &self.model.dynamics {
            Dynamics::Diffusion(_) => (matrix.exponential(time.ball())?, time.ball()),
            dynamics => {
                let step =
                    if let Dynamics::Euler(scheme) = dynamics { scheme.dt.clone() } else { Rational::ONE.into() };
                let steps = Binary::Div.apply(time, &step).ok()?;
                (Balls::identity(n + 1).plus(Ball::ONE, &matrix).power(steps.integer()? as u64), steps.ball())
            }
        };
        let at_start = |factors: &Vec<usize>| {
            factors.iter().fold(Ball::ONE, |value, &index| value * self.model.variables[index].start().ball())
        };
        let moments = onward.apply(&self.monomials.iter().map(at_start).chain([Ball::ZERO]).collect::<Vec<_>>());
        let value = match when {
            When::At(_) => (0..n).map(|k| self.coefficient(&self.f, k) * moments[k]).sum(),
            When::Over(_) => moments[n] / length,
        };
        Some(value.interval()).filter(|value| value.is_finite())
    }

    /// A polynomial u for which f + Au is constant.
    pub fn potential(&self) -> Option<Expr> {
        let n = Some(self.rows.len() - 1).filter(|&n| n > 0)?;
        let matrix = Balls::from_fn(n, |i, j| self.coefficient(&self.rows[j + 1], i + 1));
        let (u, _) = matrix.solve((1..=n).map(|k| -self.coefficient(&self.f, k)).collect(), true)?;
        u.iter().all(|entry| entry.interval().is_finite()).then_some(())?;
        Some(sum(u
            .iter()
            .zip(self.monomials.iter().skip(1))
            .map(|(entry, factors)| Expr::constant(entry.interval()) * product(factors))))
    }
}
