//! The laws of a semi-Markov process's waits. Their parameters may read the state.

use super::Model;
use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::{Expr, sum};
use crate::quantity::{Binary, Comparison, Real};

#[derive(Clone, Debug)]
pub enum Wait {
    Gamma {
        shape: Expr,
        mean: Expr,
    },
    Weibull {
        shape: Expr,
        mean: Expr,
    },
    /// `sigma` is the standard deviation of its logarithm.
    Lognormal {
        sigma: Expr,
        mean: Expr,
    },
    /// The time to leave a chain with these initial probabilities and this sub-generator.
    PhaseType {
        start: Vec<Expr>,
        matrix: Vec<Vec<Expr>>,
    },
}

impl Model {
    /// The generator that stays `factor` times as long in each state. `None` if that is 1.
    pub fn slowed(&self, factor: &Expr) -> Option<Model> {
        let mut model = (factor.as_constant() != Some(&Real::ONE)).then(|| self.clone())?;
        let commands = model.jumps.iter_mut().filter_map(|jump| jump.factors.first_mut()).flatten();
        commands
            .flat_map(|command| &mut command.branches)
            .for_each(|branch| branch.rate = branch.rate.clone() / factor.clone());
        Some(model)
    }
}

impl Wait {
    pub fn mean(&self) -> Expr {
        let (start, mut rows) = match self {
            Wait::Gamma { mean, .. } | Wait::Weibull { mean, .. } | Wait::Lognormal { mean, .. } => {
                return mean.clone();
            }
            Wait::PhaseType { start, matrix } => (start, matrix.clone()),
        };
        // Gauss–Jordan on S t = -1, which needs no pivoting.
        rows.iter_mut().for_each(|row| row.push(Expr::constant(-1)));
        let n = start.len();
        for k in 0..n {
            let pivot = rows[k].clone();
            for row in rows.iter_mut().enumerate().filter(|&(i, _)| i != k).map(|(_, row)| row) {
                let factor = row[k].clone() / pivot[k].clone();
                (k + 1..=n).for_each(|j| row[j] = row[j].clone() - factor.clone() * pivot[j].clone());
            }
        }
        let time = |k: usize| rows[k][n].clone().binary(Binary::Div, rows[k][k].clone(), Span::default());
        sum((0..n).map(|k| start[k].clone().binary(Binary::Mul, time(k), Span::default())))
    }

    /// The same law, whose parameters have no value in a state where they make no sense.
    pub fn checked(self, span: Span) -> Fallible<Wait> {
        let number = Expr::constant;
        let guarded = |value: Expr, condition: Expr, problem: &str| {
            let value = condition.then_else(value, Expr::undefined(Diagnostic::new(span, problem)));
            if value.is_fixed() { value.fixed_value().map(Expr::constant) } else { Ok(value) }
        };
        let positive = |value: Expr| {
            guarded(value.clone(), value.is(Comparison::Greater, number(0)), "a parameter of the wait is not above 0")
        };
        Ok(match self {
            Wait::Gamma { shape, mean } => Wait::Gamma { shape: positive(shape)?, mean: positive(mean)? },
            Wait::Weibull { shape, mean } => Wait::Weibull { shape: positive(shape)?, mean: positive(mean)? },
            Wait::Lognormal { sigma, mean } => Wait::Lognormal { sigma: positive(sigma)?, mean: positive(mean)? },
            Wait::PhaseType { mut start, mut matrix } => {
                let at_least_0 = |x: &Expr| x.clone().is(Comparison::GreaterOrEqual, number(0));
                let is_law =
                    Expr::all(start.iter().map(at_least_0)).and(sum(start.clone()).is(Comparison::Equal, number(1)));
                start[0] = guarded(start[0].clone(), is_law, "`start` must be probabilities that sum to 1")?;
                for (i, row) in matrix.iter_mut().enumerate() {
                    let others = row.iter().enumerate().filter(|&(j, _)| j != i).map(|(_, rate)| at_least_0(rate));
                    let is_row = Expr::all(others).and(at_least_0(&(number(0) - sum(row.clone()))));
                    let problem = format!(
                        "row {} of a sub-generator may be negative only on the diagonal, and must sum to at most 0",
                        i + 1
                    );
                    row[i] =
                        guarded(row[i].clone(), is_row.and(row[i].clone().is(Comparison::Less, number(0))), &problem)?;
                }
                let mean = Wait::PhaseType { start: start.clone(), matrix: matrix.clone() }.mean();
                start[0] = guarded(start[0].clone(), mean.is_defined(), "some phase of the wait never ends")?;
                Wait::PhaseType { start, matrix }
            }
        })
    }
}
