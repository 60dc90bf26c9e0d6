//! Means, variances, hitting times and generating functions.

use super::simulation::Sampling;
use super::{Constant, Fact, Formula, Instance, Query, Space, Verdict};
use crate::chain::{Chain, Horizon, LongRun, Reward, Start, Tilt, When};
use crate::diag::{Cause, Diagnostic, Fallible};
use crate::expr::{Average, Expr, Observable};
use crate::interval::rational_of;
use crate::model::Dynamics;
use crate::quantity::{Binary, Quantity, Real};

/// The fewest steps of a diffusion whose mean at a time is estimated.
const ESTIMATE_STEPS: f64 = 2000.0;

impl Formula {
    /// For a query that takes no ratio.
    fn reward<'a>(&self, chain: &'a Chain) -> Fallible<Reward<'a>> {
        match Average::new(&self.expr)? {
            Average::Plain(observable) => chain.reward(&observable, self.span),
            Average::Ratio(..) => Err(self.only_in_the_long_run()),
        }
    }

    /// For a query that takes no count.
    pub(super) fn state_reward<'a>(&self, chain: &'a Chain, query: &str) -> Fallible<Reward<'a>> {
        if self.expr.has_counts() {
            return Err(self.takes_no_count(query));
        }
        chain.reward(&Observable::of_state(self.expr.clone()), self.span)
    }

    fn takes_no_count(&self, query: &str) -> Diagnostic {
        Diagnostic::new(self.span, format!("`{query}` takes a function of the state, not a count of jumps"))
    }

    pub(super) fn only_in_the_long_run(&self) -> Diagnostic {
        Diagnostic::new(self.span, "a ratio with a count has a meaning only in a long-run `mean` or `bound`")
            .with_help("ask for the numerator and the denominator separately")
    }
}

impl Query<'_> {
    pub fn mean(&mut self, instance: &Instance, f: &Formula, when: Option<&When>) -> Fallible<Quantity> {
        match self.certified_mean(instance, f, when) {
            Err(error) if self.may_estimate(instance, when, &error) => self.estimate(instance, f, when),
            mean => mean,
        }
    }

    /// Where jumps were not shown to settle, their long run may not exist, and an estimate would hide that.
    fn may_estimate(&self, instance: &Instance, when: Option<&When>, error: &Diagnostic) -> bool {
        error.cause() == Cause::Undecided && (instance.model.is_continuous() || when.is_some())
    }

    fn estimate(&mut self, instance: &Instance, f: &Formula, when: Option<&When>) -> Fallible<Quantity> {
        let Some(When::At(time) | When::Over(time)) = when else { return self.estimate_mean(instance, f) };
        let (time, is_diffusion) = (time.estimate(), matches!(instance.model.dynamics, Dynamics::Diffusion(_)));
        let dt = is_diffusion.then_some((time / ESTIMATE_STEPS).min(0.01).max(time / 1e6).max(f64::MIN_POSITIVE));
        if let Some(dt) = dt.filter(|_| time > 0.0) {
            let message =
                format!("this is estimated by Euler–Maruyama with dt = {dt:.1e}, whose bias is not in its error");
            self.warn(message, "`simulate` and `ensemble` take a `dt` of your own");
        }
        let work = dt.map_or(ESTIMATE_STEPS, |dt| (time / dt).max(1.0)) * instance.model.variables.len() as f64;
        let sampling = Sampling { paths: (1e8 / work).clamp(200.0, 1e5) as u64, dt, seed: self.context.seed };
        match when {
            Some(When::At(_)) => {
                Ok(self.ensemble(instance, std::slice::from_ref(f), &[time], sampling)?.remove(0).remove(0).mean)
            }
            _ => self.simulate(instance, f, [0.0, time], sampling),
        }
    }

    pub(super) fn certified_mean(
        &mut self,
        instance: &Instance,
        f: &Formula,
        when: Option<&When>,
    ) -> Fallible<Quantity> {
        if instance.model.is_continuous() {
            return self.continuous_mean(instance, f, when).map(|mean| self.vetted(mean, 1e3));
        }
        let instance = if when.is_none() { instance.averaged() } else { instance };
        if let Space::Unlisted(unlisted) = &*self.space(instance)? {
            let tailed = self.tailed(unlisted, instance)?;
            let mean = when.map_or_else(|| tailed.average(f), |when| tailed.transient_mean(f, when))?;
            return Ok(self.vetted(mean, 1.0));
        }
        let chain = self.chain(instance)?;
        let start = Start::initial();
        self.average(&chain, &Average::new(&f.expr)?, f, when.map(|when| (when, &start)))
    }

    pub(super) fn average(
        &mut self,
        chain: &Chain,
        average: &Average,
        f: &Formula,
        when: Option<(&When, &Start)>,
    ) -> Fallible<Quantity> {
        match (average, when) {
            (Average::Plain(observable), _) => {
                let reward = chain.reward(observable, f.span)?;
                let mean = when.map_or_else(|| reward.mean(), |(when, start)| reward.transient_mean(when, start));
                if when.is_none() {
                    self.warn_of_classes(chain);
                }
                Ok(self.vetted(mean, reward.size()))
            }
            (Average::Ratio(..), Some(_)) => Err(f.only_in_the_long_run()),
            (Average::Ratio(top, bottom), None) => {
                self.need_one_class(chain, "a ratio")?;
                let (top, bottom) = (chain.reward(top, f.span)?, chain.reward(bottom, f.span)?);
                let (above, below) = (top.mean(), bottom.mean());
                let ratio = above.binary(Binary::Div, &below).map_err(|fault| {
                    let cause = fault.at(f.span).cause();
                    Diagnostic::new(f.span, format!("the long-run average of the denominator is {}", below.real()))
                        .because(if cause == Cause::Undecided { cause } else { Cause::Invalid })
                })?;
                Ok(self.vetted(ratio, top.size() / below.value().abs()))
            }
        }
    }

    pub fn time_to(&mut self, instance: &Instance, condition: &Formula) -> Fallible<Quantity> {
        let time = condition.state_reward(&*self.chain(instance.averaged())?, "time_to")?.time_to();
        Ok(self.vetted(time, 0.0))
    }

    pub fn variance(&mut self, instance: &Instance, f: &Formula) -> Fallible<Quantity> {
        match self.certified_variance(instance, f) {
            Err(error) if self.may_estimate(instance, None, &error) => {
                variance_by(f, |f| self.estimate_mean(instance, f))
            }
            variance => variance,
        }
    }

    pub(super) fn certified_variance(&mut self, instance: &Instance, f: &Formula) -> Fallible<Quantity> {
        let instance = instance.averaged();
        if self.listed(instance)?.is_none() {
            let variance = variance_by(f, |f| self.quietly(|quiet| quiet.certified_mean(instance, f, None)))?;
            return Ok(self.vetted(variance, 1.0));
        }
        let chain = self.chain(instance)?;
        let reward = f.state_reward(&chain, "variance")?;
        self.warn_of_classes(&chain);
        Ok(self.vetted(reward.variance(), reward.size().powi(2)))
    }

    pub fn asymptotic_variance(&mut self, instance: &Instance, f: &Formula) -> Fallible<Quantity> {
        if instance.model.is_continuous() {
            return self.continuous_asymptotic_variance(instance, f);
        }
        if let Space::Unlisted(unlisted) = &*self.space(instance)? {
            let (tailed, alpha) = (
                self.tailed(unlisted, instance)?,
                self.constant_from_above(instance, &Constant::Poincare, None)?.enclosure(),
            );
            if alpha.hi().is_infinite() {
                return Err(Diagnostic::new(
                    self.span,
                    "with unbounded states, this needs a Poincaré constant, and none was found",
                )
                .because(Cause::Undecided)
                .with_help("a rough one will do, as in `assume poincare(M) <= 1000`"));
            }
            return tailed
                .asymptotic_variance(f, alpha.hi())
                .map(|variance| self.vetted(variance.weakened(alpha.status()), 1.0));
        }
        let chain = self.chain(instance)?;
        self.need_one_class(&chain, "`asymptotic_variance`")?;
        let reward = f.reward(&chain)?;
        Ok(self.vetted(reward.asymptotic_variance(), reward.size().powi(2)))
    }

    /// The growth rate for the symmetrised generator.
    pub fn kappa(&mut self, instance: &Instance, f: &Formula) -> Fallible<Quantity> {
        let Some(chain) = self.listed(instance)? else {
            return match self.decide(instance, &Fact::Reversible)? {
                _ if f.expr.has_counts() => Err(f.takes_no_count("kappa")),
                _ if instance.is_in_real_steps() => {
                    Err(Diagnostic::new(self.span, "with `real` states, `kappa` needs a diffusion"))
                }
                (Verdict::Holds, status) => {
                    Ok(self.cgf(&instance.as_generator(), f, &Real::ONE, None)?.weakened(status))
                }
                _ => Err(Diagnostic::new(self.span, "without a list of the states, `kappa` needs a reversible model")),
            };
        };
        if !chain.is_irreducible() {
            return Err(Diagnostic::new(self.span, "`kappa` needs all the reachable states to be one recurrent class"));
        }
        let symmetric = self.symmetrised(&chain)?;
        let reward = f.state_reward(&symmetric, "kappa")?;
        Ok(self.vetted(LongRun::new(Tilt { reward: &reward, sign: 1.0, fixed: None }).at(1.0), reward.size()))
    }

    pub(super) fn symmetrised(&self, chain: &Chain) -> Fallible<Chain> {
        chain.symmetrised().ok_or_else(|| {
            Diagnostic::new(self.span, "κ needs the invariant law in every state, which could not be certified")
                .because(Cause::Undecided)
        })
    }

    pub fn cgf(&mut self, instance: &Instance, f: &Formula, c: &Real, horizon: Option<&Real>) -> Fallible<Quantity> {
        // The exponent takes c in exactly; the engine's own factor is a float.
        let scaled =
            Formula { expr: f.expr.clone().binary(Binary::Mul, Expr::constant(c.clone()), f.span), span: f.span };
        if instance.model.is_continuous() {
            return self.continuous_cgf(instance, &scaled, horizon);
        }
        if let (Space::Unlisted(unlisted), None) = (&*self.space(instance)?, horizon) {
            return self.tailed(unlisted, instance)?.cgf(&scaled).map(|growth| self.vetted(growth, 1.0));
        }
        let chain = self.chain(instance)?;
        let reward = scaled.reward(&chain)?;
        let tilt = Tilt { reward: &reward, sign: 1.0, fixed: None };
        let growth = match horizon {
            Some(length) => Horizon::new(tilt, length, &Start::initial()).at(1.0),
            None => LongRun::new(tilt).at(1.0),
        };
        Ok(self.vetted(growth, reward.size().max(f64::from(u8::from(horizon.is_some())))))
    }
}

/// For any a, the variance is the mean of (f - a)², less (mean - a)².
fn variance_by(f: &Formula, mut mean: impl FnMut(&Formula) -> Fallible<Quantity>) -> Fallible<Quantity> {
    if f.expr.has_counts() {
        return Err(f.takes_no_count("variance"));
    }
    let own = mean(f)?;
    let centre = rational_of(Some(own.value()).filter(|centre| centre.is_finite()).unwrap_or(0.0));
    let square = mean(&Formula { expr: (f.expr.clone() - Expr::constant(centre.clone())).square(), span: f.span })?;
    let offset = own
        .binary(Binary::Sub, &Quantity::exact(centre))
        .and_then(|offset| offset.binary(Binary::Pow, &Quantity::exact(2)));
    offset
        .and_then(|offset| square.binary(Binary::Sub, &offset))
        .map(|variance| variance.not_negative())
        .map_err(|fault| fault.at(f.span))
}
