//! Models with `real` states. Two kinds have an invariant law that can be worked with: a linear model's is normal, and
//! a potential's on the line or the plane can be integrated against.

mod certify;
mod constants;
mod entropy;
mod line;
mod linear;
mod moments;
mod normal;
mod recurrence;
mod sharp;

use std::sync::Arc;

pub(super) use constants::lipschitz_energy;

use super::{Formula, Instance, Query};
use crate::diag::{Cause, Diagnostic, Fallible, Span};
use crate::expr::Expr;
use crate::interval::Interval;
use crate::model::Dynamics;
use crate::prove::Weight;
use linear::Linear;
use normal::Normal;

pub enum Law {
    Normal(Normal),
    Gibbs(Arc<Weight>),
    /// Of a linear model that was not shown to be stable.
    Unstable,
    Unknown,
}

fn no_certificate(span: Span, reason: impl Into<String>) -> Diagnostic {
    Diagnostic::new(span, reason).because(Cause::Undecided)
}

impl Instance {
    /// A Metropolis chain has the law of the diffusion that it was made from.
    fn law(&self) -> Arc<Law> {
        if let (Dynamics::Metropolis(_), Some(parent)) = (&self.model.dynamics, &self.parent) {
            return parent.law();
        }
        self.law.get(|| match Linear::of(&self.model) {
            Some(linear) => Normal::new(linear).map_or(Law::Unstable, Law::Normal),
            None => self.gibbs_weight().map_or(Law::Unknown, Law::Gibbs),
        })
    }

    /// A potential with a step in it exerts no force there, so its law would not be e^-V.
    fn gibbs_weight(&self) -> Option<Arc<Weight>> {
        let (model, n) = (&self.model, self.model.variables.len());
        let energy = || model.energy().or_else(|| linear::energy_on_a_line(model)).filter(Expr::is_continuous);
        Weight::new(&(n <= 2).then(energy)??, n).map(Arc::new)
    }

    /// For a polynomial f of a linear model: a u for which f + Au is constant.
    pub(super) fn poisson_solution(&self, f: &Expr) -> Option<Expr> {
        matches!(*self.law(), Law::Normal(_)).then(|| moments::Moments::new(&self.model, f)?.potential())?
    }

    fn weight_on_a_line(&self) -> Option<Arc<Weight>> {
        (self.model.variables.len() == 1).then_some(())?;
        if let Law::Gibbs(weight) = &*self.law() { Some(Arc::clone(weight)) } else { self.gibbs_weight() }
    }

    /// For a diffusion on the line: its law, and half the square of its noise.
    fn line(&self) -> Option<(Arc<Weight>, Interval)> {
        let Dynamics::Diffusion(diffusion) = &self.model.dynamics else { return None };
        Some((self.weight_on_a_line()?, diffusion.covariance(0, 0).as_constant()?.interval() / 2.0))
    }
}

impl Query<'_> {
    /// f as a function of the state at the start of a step, with the same average.
    fn on_the_mesh(&self, instance: &Instance, f: &Formula) -> Fallible<Expr> {
        match &instance.model.dynamics {
            _ if f.expr.has_counts() => {
                Err(Diagnostic::new(f.span, "a model with `real` states has no jumps to count"))
            }
            Dynamics::Euler(scheme) if scheme.is_interpolated => moments::over_a_step(scheme, &f.expr)
                .ok_or_else(|| no_certificate(f.span, "along a scheme's path, only a polynomial has a certified mean")),
            _ => Ok(f.expr.clone()),
        }
    }
}
