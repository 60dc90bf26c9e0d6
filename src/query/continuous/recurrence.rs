//! Whether a model with `real` states settles into one law, wherever it starts.

use super::Law;
use crate::diag::Fallible;
use crate::expr::{Derivatives, Expr, sum};
use crate::model::{Dynamics, Model};
use crate::prove::{Cell, Outcome, Prover, Side};
use crate::quantity::{Comparison, Status};
use crate::query::extremes::supremum;
use crate::query::{Instance, Query, Verdict};

impl Instance {
    /// Such a chain is reversible, as its consecutive states have a symmetric normal law.
    pub(in crate::query) fn is_normal_on_a_line(&self) -> bool {
        self.model.variables.len() == 1 && matches!(*self.law(), Law::Normal(_))
    }
}

impl Query<'_> {
    /// Theorem (Khasminskii): it is enough that AV ≤ cV + b, where V is the squared distance from 0.
    pub(super) fn never_explodes(&mut self, instance: &Instance) -> Fallible<bool> {
        let model = &instance.model;
        let size = squared_distance(model);
        let is_tame =
            |drift: Expr| supremum(&(drift - size.clone() * Expr::constant(1 << 40)), &[Cell::of(model)]).is_finite();
        Ok(!matches!(*instance.law(), Law::Unknown)
            || model.drift(&size).is_ok_and(is_tame)
            || matches!(self.continuous_recurrence(instance)?, Verdict::Holds))
    }

    /// A law with a positive density that can be normalised is enough. A strongly convex potential has one.
    pub(in crate::query) fn continuous_recurrence(&mut self, instance: &Instance) -> Fallible<Verdict> {
        Ok(match (&*instance.law(), &instance.model.dynamics, &instance.parent) {
            (Law::Gibbs(_), ..) => Verdict::Holds,
            (Law::Normal(normal), ..) if normal.covariance.is_definite() => Verdict::Holds,
            (_, Dynamics::Metropolis(_), Some(parent)) => return self.continuous_recurrence(parent),
            (_, Dynamics::Euler(_), _) => {
                Verdict::Undecided("it is proved only for the scheme of a linear model".to_owned())
            }
            _ if self.curvature(instance, None)?.is_some_and(|(_, status)| status == Status::Certified) => {
                Verdict::Holds
            }
            _ => by_drift(&instance.model),
        })
    }
}

fn squared_distance(model: &Model) -> Expr {
    sum((0..model.variables.len()).map(|index| model.variable(index).square()))
}

/// Theorem (Foster, Khasminskii): with smooth coefficients and noise in every direction, a function V that grows without
/// limit and has AV ≤ -1 outside a box makes the process ergodic. Here V is the squared distance from 0.
fn by_drift(model: &Model) -> Verdict {
    let (everywhere, zero) = ([Cell::of(model)], || Expr::constant(0));
    let (centres, spreads): (Vec<Expr>, Vec<Expr>) = match &model.dynamics {
        Dynamics::Kernel(laws) => laws.iter().map(|[mean, deviation]| (mean.clone(), deviation.clone())).unzip(),
        Dynamics::Diffusion(diffusion) => {
            // A triangular σ is invertible if its diagonal is.
            let entries =
                || diffusion.noise.iter().enumerate().flat_map(|(i, row)| row.iter().map(move |(j, _)| (i, *j)));
            let is_triangular = entries().all(|(i, j)| j <= i) || entries().all(|(i, j)| j >= i);
            let own = |i: usize| {
                diffusion.noise[i]
                    .iter()
                    .find(|(j, _)| *j == i && is_triangular)
                    .map_or_else(zero, |(_, entry)| entry.clone())
            };
            (0..model.variables.len()).map(|i| (diffusion.whole_drift(i), own(i))).unzip()
        }
        _ => unreachable!("the caller has real states"),
    };
    let noise = if let Dynamics::Diffusion(diffusion) = &model.dynamics {
        diffusion.noise.concat().into_iter().map(|(_, entry)| entry).collect()
    } else {
        spreads.clone()
    };
    let slopes = centres
        .iter()
        .chain(&noise)
        .flat_map(|part| part.variables().into_iter().map(|index| Derivatives::new(index).of(part).is_defined()));
    let is_noisy =
        if matches!(model.dynamics, Dynamics::Kernel(_)) { Comparison::Greater } else { Comparison::NotEqual };
    let is_regular = Expr::all(spreads.iter().map(|spread| spread.clone().is(is_noisy, zero())).chain(slopes));
    let Ok(drift) = model.drift(&squared_distance(model)) else {
        return Verdict::Undecided("the drift of the squared distance from 0 is too long a formula".to_owned());
    };
    if !matches!(Prover::with_share(4).always(&drift.is_defined().and(is_regular), &everywhere), Outcome::Proved) {
        return Verdict::Undecided(
            "the coefficients were not shown to be smooth, with noise in every direction".to_owned(),
        );
    }
    let pulls_back = drift.is(Comparison::LessOrEqual, Expr::constant(-1));
    let works = |radius: i64| {
        let core = Cell(vec![
            Side { lo: Some((-radius).into()), hi: Some(radius.into()), is_whole: false };
            model.variables.len()
        ]);
        matches!(Prover::with_share(4).given_a_value(&pulls_back, &everywhere[0].outside(&core)), Outcome::Proved)
    };
    if [64, 1 << 20].into_iter().any(works) {
        Verdict::Holds
    } else {
        Verdict::Undecided("the squared distance from 0 was not shown to drift down far out".to_owned())
    }
}
