//! The questions of someone who knows how far off a rate or a param may be, rather than an entropy.

mod params;
mod rates;
mod sampling;
mod sensitivity;
mod sites;
mod tolerance;
mod worst_case;

pub use sensitivity::Sensitivity;
pub use tolerance::Target;
pub use worst_case::Budget;

use super::{Formula, Instance, Query, When};
use crate::chain::{Chain, Start};
use crate::diag::{Diagnostic, Fallible};
use crate::expr::{Average, Expr, Name, SpaceId};
use crate::model::Model;
use crate::quantity::{Quantity, Real};

/// When the average is taken: in the long run, unless there is a time or a horizon.
#[derive(Clone, Default)]
pub struct Period {
    pub when: Option<When>,
    pub starts_stationary: bool,
}

/// A model and an observable, in which some params are left open.
pub struct Open {
    pub model: Model,
    pub f: Expr,
    /// The name of each, and the value that it has in the model itself.
    pub names: Vec<Name>,
    pub values: Vec<Real>,
}

impl Open {
    /// Open params are numbered from here, past the variables of any model.
    const FIRST: usize = 1 << 30;

    pub fn param(k: usize) -> Expr {
        Expr::variable(SpaceId::PARAMS, Open::FIRST + k)
    }

    fn is_read_by(expr: &Expr) -> bool {
        expr.variables().last().is_some_and(|&index| index >= Open::FIRST)
    }

    /// The expression with its one open param at a value.
    fn at(expr: &Expr, value: &Real) -> Expr {
        expr.replacing(&|index| (index >= Open::FIRST).then(|| Expr::constant(value.clone())))
    }
}

impl Period {
    fn start(&self, chain: &Chain) -> Start {
        if self.starts_stationary { Start::stationary(chain) } else { Start::initial() }
    }

    fn words(&self) -> String {
        match &self.when {
            None => "in the long run".to_owned(),
            Some(When::At(time)) => format!("at time {time}"),
            Some(When::Over(length)) => format!("over a horizon of {length}"),
        }
    }
}

impl Query<'_> {
    /// The model's own average.
    pub(super) fn own_mean(&mut self, instance: &Instance, f: &Formula, period: &Period) -> Fallible<Quantity> {
        match (&period.when, self.listed(instance)?) {
            (Some(when), Some(chain)) if period.starts_stationary => {
                self.need_one_class(&chain, "`start = \"stationary\"`")?;
                self.average(&chain, &Average::new(&f.expr)?, f, Some((when, &period.start(&chain))))
            }
            (when, _) => self.certified_mean(instance, f, when.as_ref().filter(|_| !period.starts_stationary)),
        }
    }

    /// The same process with one jump for each move, so that an edge tells which move it is.
    fn flat(&self, instance: &Instance) -> Fallible<Instance> {
        match instance.model.is_flat() {
            true => Ok(instance.clone()),
            false => instance.model.flattened().map(Instance::new).ok_or_else(|| self.too_many_moves()),
        }
    }

    fn too_many_moves(&self) -> Diagnostic {
        Diagnostic::new(
            self.span,
            "this needs each combination of synchronised commands by itself, and there are too many",
        )
    }
}
