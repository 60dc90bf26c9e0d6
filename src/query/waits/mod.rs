//! The entropy that a semi-Markov process spends on the shape of its waits.
//!
//! Theorem (6.7): a wait W costs its relative entropy with respect to the model's exponential law. The logarithm of the
//! ratio of two exponential densities is affine, so that splits in two: the cost of the exponential law with W's mean,
//! which is a change of rates; and 1 + log E W - h(W) more at each jump, where h is the differential entropy.

mod phase_type;

use indexmap::IndexSet;

use super::{Instance, Query};
use crate::diag::{Cause, Diagnostic, Fallible};
use crate::expr::{Expr, sum};
use crate::interval::{Interval, Rational};
use crate::model::Wait;
use crate::quantity::{Comparison, Real, Unary};

/// The most phase-type laws that one process may have among its states.
const MAX_LAWS: usize = 500;
/// Stirling's series is used this far above the argument.
const SHIFT: i64 = 12;
/// B₂, B₄, …, B₁₂.
const BERNOULLI: [(i64, i64); 6] = [(1, 6), (-1, 30), (1, 42), (-1, 30), (5, 66), (-691, 2730)];

fn number(n: i64) -> Expr {
    Expr::constant(n)
}

fn log(x: Expr) -> Expr {
    x.apply(Unary::Log)
}

fn log_two_pi() -> Expr {
    Expr::constant((Interval::pi() * 2.0).log())
}

/// Σ B₂ₖ / (`divisor`(k) z^(2k - 1)), for z above [`SHIFT`]. The rest of either series is less than its next term.
fn stirling(z: &Expr, divisor: fn(i64) -> i64) -> Expr {
    let term = |(k, (top, bottom)): (i64, (i64, i64))| {
        Expr::constant(Rational::from(top) / Rational::from(bottom * divisor(k))) / z.clone().pow(number(2 * k - 1))
    };
    sum((1..).zip(BERNOULLI).map(term)) + Expr::constant(Interval::within(1e-15))
}

/// For x > 0.
fn log_gamma(x: &Expr) -> Expr {
    let z = x.clone() + number(SHIFT);
    let main = (z.clone() - number(1) / number(2)) * log(z.clone()) - z.clone() + log_two_pi() / number(2);
    main + stirling(&z, |k| 2 * k * (2 * k - 1)) - sum((0..SHIFT).map(|i| log(x.clone() + number(i))))
}

fn digamma(x: &Expr) -> Expr {
    let z = x.clone() + number(SHIFT);
    let below = sum((0..SHIFT).map(|i| number(1) / (x.clone() + number(i))));
    log(z.clone()) - (number(1) / number(2) + stirling(&z, |k| 2 * k)) / z - below
}

impl Query<'_> {
    /// What each jump of a semi-Markov process costs, beyond that of the generator with the same mean waits.
    pub(super) fn cost_of_waits(&self, instance: &Instance, horizon: Option<&Real>) -> Fallible<Option<Expr>> {
        let Some(wait) = &instance.model.wait else { return Ok(None) };
        if horizon.is_some() {
            return Err(Diagnostic::new(
                self.span,
                "the entropy of a semi-Markov process is known only in the long run",
            ));
        }
        let unless_exponential =
            |shape: &Expr, cost: Expr| shape.clone().is(Comparison::Equal, number(1)).then_else(number(0), cost);
        let cost = match wait {
            Wait::Gamma { shape: k, .. } => unless_exponential(
                k,
                (k.clone() - number(1)) * (digamma(k) - number(1)) + log(k.clone()) - log_gamma(k),
            ),
            Wait::Weibull { shape: k, .. } => {
                let inverse = number(1) / k.clone();
                let rest = digamma(&number(1)) * (number(1) - inverse.clone());
                unless_exponential(k, log(k.clone()) + log_gamma(&(number(1) + inverse)) + rest)
            }
            Wait::Lognormal { sigma, .. } => {
                (number(1) + sigma.clone().square() - log_two_pi()) / number(2) - log(sigma.clone())
            }
            Wait::PhaseType { start, matrix } => {
                number(1) + log(wait.mean()) - self.entropy_of_phases(instance, start, &matrix.concat())?
            }
        };
        Ok(Some(cost.max(0)))
    }

    /// It has no formula, so it is worked out for each value of the variables that the law reads.
    fn entropy_of_phases(&self, instance: &Instance, start: &[Expr], matrix: &[Expr]) -> Fallible<Expr> {
        let (model, parts) = (&instance.model, || start.iter().chain(matrix));
        let read: Vec<usize> = parts().flat_map(Expr::variables).collect::<IndexSet<_>>().into_iter().collect();
        let mut cases = IndexSet::from([Vec::new()]);
        if !read.is_empty() {
            let chain = self.chain(instance.averaged())?;
            cases = (0..chain.n_states())
                .map(|x| chain.codes(x))
                .map(|codes| read.iter().map(|&index| codes[index]).collect())
                .collect();
        }
        if cases.len() > MAX_LAWS {
            let message = format!("a phase-type wait is limited to {MAX_LAWS} different laws");
            return Err(Diagnostic::new(self.span, message).because(Cause::Undecided));
        }
        cases.iter().try_fold(number(0), |others, codes: &Vec<i64>| {
            let value = |part: &Expr| {
                let fixed = part.replacing(&|index| Some(number(codes[read.iter().position(|&own| own == index)?])));
                fixed.fixed_value().map(|value| value.ball())
            };
            let values = parts().map(value).collect::<Fallible<Vec<_>>>()?;
            let (start, matrix) = values.split_at(start.len());
            let is_case =
                read.iter().zip(codes).map(|(&index, &code)| model.variable(index).is(Comparison::Equal, number(code)));
            Ok(Expr::all(is_case).then_else(Expr::constant(phase_type::entropy(start, matrix)), others))
        })
    }
}
