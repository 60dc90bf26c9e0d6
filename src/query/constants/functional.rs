//! The constants α and β of the Poincaré and log-Sobolev inequalities, and the claims that bear on them.

use super::{Constant, Limits, infinity, point, quotient, unknown};
use crate::context::Effort;
use crate::diag::{Cause, Fallible};
use crate::expr::Expr;
use crate::interval::Interval;
use crate::model::{Clock, Dynamics};
use crate::prove::{enclose, truth_at};
use crate::quantity::{Binary, Comparison, Real, Status};
use crate::query::{Fact, Formula, Instance, Query, Space, Verdict};

/// So many variables are tried as test functions.
const MAX_TESTS: usize = 3;

fn times(factor: f64, x: &Real) -> Real {
    Binary::Mul.apply(&point(factor), x).unwrap_or_else(|_| infinity(1.0))
}

/// Theorem 4.10. Rates per step of a chain give less than the same rates in continuous time.
fn alpha_by_decay(total: &Real, clock: Clock) -> Real {
    match clock {
        Clock::Continuous => quotient(2, total),
        Clock::Discrete => (Interval::ONE / -(total.interval() * -0.5).expm1()).into(),
    }
}

impl Query<'_> {
    pub(super) fn functional_constant(
        &mut self,
        instance: &Instance,
        which: &Constant,
        goal: Option<&Real>,
    ) -> Fallible<Limits> {
        let mut limits = self.constant_from_above(instance, which, goal)?;
        if !limits.meets(goal) && self.listed(instance)?.is_none() {
            // β is at least 2α.
            let factor = if matches!(which, Constant::Poincare) { 1.0 } else { 2.0 };
            let least = (Interval::point(self.alpha_by_test_functions(instance)) * factor).lo();
            if least > limits.lo.interval().hi() && least <= limits.hi.interval().lo() {
                limits.lo = point(least);
            }
        }
        Ok(limits)
    }

    /// Works only for the upper end, which is all that a theorem needs.
    pub(in crate::query) fn constant_from_above(
        &mut self,
        instance: &Instance,
        which: &Constant,
        goal: Option<&Real>,
    ) -> Fallible<Limits> {
        let is_alpha = matches!(which, Constant::Poincare);
        let mut limits =
            if is_alpha { self.derived_alpha(instance, goal)? } else { self.derived_beta(instance, goal)? };
        for (fact, status) in instance.known() {
            match (fact, is_alpha) {
                (Fact::PoincareAtMost(hi), true) | (Fact::LogSobolevAtMost(hi), false) => {
                    limits.capped(hi, status, "assumed", goal)
                }
                (Fact::LogSobolevAtMost(beta), true) => {
                    limits.capped(times(0.5, &beta), status, "half of an assumed β", goal)
                }
                (Fact::Decay(total), true)
                    if let (Verdict::Holds, balance) = self.decide(instance, &Fact::Reversible)? =>
                {
                    let alpha = alpha_by_decay(&total, instance.model.clock());
                    limits.capped(alpha, status.and(balance), "from the assumed rates of decay, by Theorem 4.10", goal)
                }
                _ => {}
            }
        }
        Ok(limits)
    }

    fn derived_alpha(&mut self, instance: &Instance, goal: Option<&Real>) -> Fallible<Limits> {
        if instance.model.is_continuous() {
            return self.continuous_constant(instance, 1, goal);
        }
        let (gap, source) = match &*self.space(instance)? {
            Space::Listed(chain) => {
                let gap = chain.gap(Effort::Thorough);
                (Limits::between(point(gap.lo()), point(gap.hi())), "from the spectral gap")
            }
            Space::Unlisted(unlisted) => {
                match self.tailed(unlisted, instance).and_then(|tailed| tailed.birth_death_gap()) {
                    Ok(gap) => (Limits::between(gap, infinity(1.0)), "from Chen's formula for a birth–death chain"),
                    Err(error) if error.cause() == Cause::Invalid => return Err(error),
                    Err(error) => return Ok(unknown(error.message())),
                }
            }
        };
        Ok(Limits { source, ..gap.reciprocal() })
    }

    fn derived_beta(&mut self, instance: &Instance, goal: Option<&Real>) -> Fallible<Limits> {
        if instance.model.is_continuous() {
            return self.continuous_constant(instance, 2, goal);
        }
        let Some(chain) = self.listed(instance)? else {
            return Ok(unknown("this constant is derived only where the states can be listed; it can be assumed"));
        };
        let alpha = self.constant_from_above(instance, &Constant::Poincare, None)?;
        let (ratio, least) = chain.log_sobolev().unwrap_or((f64::INFINITY, 0.0));
        let (lo, hi) = (point(least.max(times(2.0, &alpha.lo).interval().lo())), times(ratio, &alpha.hi));
        Ok(Limits { status: alpha.status, source: "from α and the least probability", ..Limits::between(lo, hi) })
    }

    /// α is at least Var(g) / E(g) for any g, and E(g) is the mean of (A g² - 2 g Ag) / 2.
    fn alpha_by_test_functions(&mut self, instance: &Instance) -> f64 {
        let (model, span) = (&instance.model, self.span);
        let quotient = |index: usize| {
            let g = model.variable(index);
            let energy = match &model.dynamics {
                Dynamics::Diffusion(diffusion) => diffusion.covariance(index, index) / Expr::constant(2),
                _ => model.drift(&g.clone().square()).ok()? / Expr::constant(2) - g.clone() * model.drift(&g).ok()?,
            };
            let energy = Formula { expr: crate::prove::Algebra::default().simplified(&energy), span };
            let (variance, energy) = self.quietly(|quiet| {
                let variance = quiet.certified_variance(instance, &Formula { expr: g, span }).ok()?;
                Some((variance, quiet.certified_mean(instance, &energy, None).ok()?))
            })?;
            let is_proved = variance.status().and(energy.status()) == Status::Certified && variance.lo() > 0.0;
            is_proved.then(|| {
                if energy.hi() > 0.0 { (Interval::point(variance.lo()) / energy.hi()).lo() } else { f64::INFINITY }
            })
        };
        (0..model.variables.len().min(MAX_TESTS)).map_while(quotient).fold(0.0, f64::max)
    }

    /// It cannot be proved, but it is false if the constant that it gives is too small.
    pub(in crate::query) fn decay(&mut self, instance: &Instance, total: &Real) -> Fallible<Verdict> {
        let alpha = alpha_by_decay(total, instance.model.clock());
        if let (Verdict::Holds, Status::Certified) = self.decide(instance, &Fact::Reversible)? {
            let least = self.functional_constant(instance, &Constant::Poincare, Some(&alpha))?.lo;
            if Comparison::Greater.decide(&least, &alpha) == Some(true) {
                return Ok(Verdict::Fails(
                    format!("these rates would make α at most {alpha}, but it is at least {:.6}", least.estimate()),
                    None,
                ));
            }
        }
        Ok(Verdict::Undecided("rates of decay are not derived; they can be assumed".to_owned()))
    }

    /// It cannot be proved, but g = 1 or a function that is flat but for one state may refute it.
    pub(in crate::query) fn f_sobolev(&mut self, instance: &Instance, function: &Expr) -> Fallible<Verdict> {
        if truth_at(&function.clone().is(Comparison::LessOrEqual, Expr::constant(0)), &[Real::ONE]) == Some(false) {
            return Ok(Verdict::Fails("for g = 1 it needs F(1) <= 0".to_owned(), None));
        }
        let entropy = |t: Interval| if t == Interval::ZERO { t } else { t * enclose(function, &[t]) };
        if let Some(chain) = self.listed(instance)?
            && let Some(x) = chain.refute_with_a_spike(entropy)
        {
            return Ok(Verdict::Fails(
                format!("it is false of a function that stands out only when {}", chain.describe(x)),
                None,
            ));
        }
        Ok(Verdict::Undecided("an F-Sobolev inequality is not derived; it can be assumed".to_owned()))
    }
}
