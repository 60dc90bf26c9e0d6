//! How high and how low a function of the state goes.

use super::claims::Region;
use super::{Formula, Instance, Query, Verdict};
use crate::bounds::two_sided;
use crate::diag::{Cause, Diagnostic, Fallible};
use crate::expr::{Average, Expr};
use crate::interval::Interval;
use crate::prove::{Cell, Prover};
use crate::quantity::Quantity;

/// For a function of more variables than this, a quick enclosure will do.
const MAX_SEARCHED: usize = 4;

impl Query<'_> {
    /// Where the average of f must lie, for any process that makes only the model's moves.
    pub(super) fn possible(&mut self, instance: &Instance, f: &Formula) -> Fallible<Quantity> {
        let Average::Plain(observable) = Average::new(&f.expr)? else { return Ok(Quantity::unknown()) };
        let range = match self.listed(instance)? {
            Some(chain) => chain.reward(&observable, f.span)?.range(),
            None => {
                let (cells, state) = (self.cells(instance, &Region::default())?, &observable.state);
                self.need_a_value(instance, state, f)?;
                let weights = observable.weights.iter().map(|(_, weight)| Prover::default().range(weight, &cells));
                Interval::new(-supremum(&-state.clone(), &cells), supremum(state, &cells))
                    + weights.fold(Interval::ZERO, Interval::hull) * Interval::NON_NEGATIVE
            }
        };
        Ok(two_sided([range.hi(), -range.lo()]))
    }

    /// An upper bound on a function that is known to have a value in every state.
    pub(super) fn highest(&mut self, instance: &Instance, f: &Formula) -> Fallible<f64> {
        match self.listed(instance)? {
            Some(_) => self.possible(instance, f).map(|range| range.hi()),
            None => Ok(supremum(&f.expr, &self.cells(instance, &Region::default())?)),
        }
    }

    pub(super) fn need_a_value(&mut self, instance: &Instance, expr: &Expr, f: &Formula) -> Fallible<()> {
        match if expr.is_total() {
            Verdict::Holds
        } else {
            self.always(instance, &expr.is_defined(), &Region::default())?
        } {
            Verdict::Holds => Ok(()),
            Verdict::Fails(reason, _) => {
                Err(Diagnostic::new(f.span, format!("this must have a value in every state, but {reason}")))
            }
            Verdict::Undecided(_) => {
                Err(Diagnostic::new(f.span, "this was not shown to have a value in every state")
                    .because(Cause::Undecided))
            }
        }
    }
}

pub(super) fn supremum(function: &Expr, cells: &[Cell]) -> f64 {
    let mut prover = Prover::default();
    match function.variables().len() <= MAX_SEARCHED {
        true => prover.supremum(function, cells).proved.map_or(f64::INFINITY, |most| most.interval().hi()),
        false => prover.range(function, cells).hi(),
    }
}
