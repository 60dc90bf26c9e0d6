//! The laws of a semi-Markov process's waits. Their parameters may read the state.

use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::{Expr, sum};
use crate::quantity::Comparison;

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

impl Wait {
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
                Wait::PhaseType { start, matrix }
            }
        })
    }
}
