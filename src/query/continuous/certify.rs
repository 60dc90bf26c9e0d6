//! Means, fluctuations and generating functions under the invariant law of a model with `real` states.

use super::moments::Moments;
use super::{Law, no_certificate};
use crate::diag::{Diagnostic, Fallible};
use crate::expr::Expr;
use crate::interval::{Interval, rational_of};
use crate::model::Dynamics;
use crate::prove::{Algebra, Weight};
use crate::quantity::{Binary, Quantity, Real, Unary};
use crate::query::{Formula, Instance, Query, When};

/// log μ[exp(t f)] as a function of t: a quick estimate, and an upper bound.
pub type Generating = Box<dyn Fn(f64, bool) -> f64>;

impl Query<'_> {
    pub(in crate::query) fn continuous_mean(
        &mut self,
        instance: &Instance,
        f: &Formula,
        when: Option<&When>,
    ) -> Fallible<Quantity> {
        if let Some(value) = f.expr.as_constant() {
            return Ok(Quantity::certified(value.interval()).estimated(value.estimate()));
        }
        let (model, lacking) = (&*instance.model, |reason: &str| no_certificate(self.span, reason));
        if let Some(when) = when {
            let (expr, when) = match (when, &model.dynamics) {
                (When::At(time), Dynamics::Euler(scheme)) if scheme.is_interpolated => {
                    let rest = Binary::Mod.apply(time, &scheme.dt).map_err(|fault| fault.at(self.span))?;
                    let start = Binary::Sub.apply(time, &rest).map_err(|fault| fault.at(self.span))?;
                    (scheme.after(&f.expr, &Expr::constant(rest)), When::At(start))
                }
                (When::At(_), _) => (Some(f.expr.clone()), when.clone()),
                (When::Over(_), _) => (Some(self.on_the_mesh(instance, f)?), when.clone()),
            };
            let mean = expr.and_then(|expr| Moments::new(model, &expr)?.expectation(&when));
            return mean.map(Quantity::certified).ok_or_else(|| {
                lacking("at a finite time, only a polynomial of a small linear model has a certified mean")
            });
        }
        let (expr, law) = (self.on_the_mesh(instance, f)?, instance.law());
        let mean = match &*law {
            Law::Unstable => {
                let message = format!(
                    "`{}` was not shown to have a long run: its linear drift must pull it back in every direction",
                    model.name
                );
                return Err(Diagnostic::new(self.span, message).with_help("ask for a `time` or a `horizon`"));
            }
            Law::Unknown => {
                return Err(lacking(
                    "a mean is certified only for a linear model, or a confining potential in one or two dimensions",
                ));
            }
            Law::Normal(normal) if let Some(polynomial) = Algebra::default().expansion(&expr) => {
                Some(normal.expectation(&polynomial).interval())
            }
            Law::Normal(normal) => {
                self.need_a_value(instance, &expr, f)?;
                normal.marginal(&expr).and_then(|(weight, expr)| weight.mean(&expr))
            }
            Law::Gibbs(weight) => self.need_a_value(instance, &expr, f).map(|()| weight.mean(&expr))?,
        };
        let mean = mean.ok_or_else(|| {
            no_certificate(f.span, "this was not shown to have a mean, or reads too many variables to integrate")
        })?;
        Ok(Quantity::certified(mean))
    }

    /// Theorem: if f + Au is constant, the limit is twice the covariance of f and u, less the variance of f for a chain.
    pub(in crate::query) fn continuous_asymptotic_variance(
        &mut self,
        instance: &Instance,
        f: &Formula,
    ) -> Fallible<Quantity> {
        let (model, mean) = (&*instance.model, self.continuous_mean(instance, f, None)?);
        let expr = self.on_the_mesh(instance, f)?;
        let u = instance.poisson_solution(&expr);
        let step = match &model.dynamics {
            _ if expr.is_fixed() => return Ok(Quantity::exact(0)),
            Dynamics::Diffusion(diffusion)
                if u.is_none()
                    && let Some(weight) = instance.weight_on_a_line() =>
            {
                let noise = diffusion.covariance(0, 0).fixed_value()?.interval();
                return super::line::asymptotic_variance(&weight, &expr, mean.interval(), noise / 2.0)
                    .map(Quantity::certified)
                    .ok_or_else(|| no_certificate(self.span, "the fluctuations far out could not be bounded"));
            }
            Dynamics::Euler(scheme) if !scheme.is_interpolated => Some(scheme.dt.interval()),
            Dynamics::Diffusion(_) | Dynamics::Kernel(_) => Some(Interval::ONE),
            _ => None,
        };
        let lacking = || {
            no_certificate(
                f.span,
                "with `real` states, this needs a polynomial of a linear model, or a potential on the line",
            )
        };
        let (u, step) = u.zip(step).ok_or_else(lacking)?;
        let centred = expr - Expr::constant(mean.real().clone());
        let is_in_steps = !matches!(model.dynamics, Dynamics::Diffusion(_));
        let other = u * Expr::constant(2) - if is_in_steps { centred.clone() } else { Expr::constant(0) };
        let limit = self.continuous_mean(instance, &Formula { expr: centred * other, span: f.span }, None)?;
        Ok(Quantity::certified((limit.interval() * step).max(Interval::ZERO)))
    }

    /// For an f that has a value everywhere.
    pub(in crate::query) fn generating(&self, instance: &Instance, f: &Expr) -> Option<Generating> {
        match &*instance.law() {
            Law::Normal(normal) => {
                match Algebra::default().expansion(f).and_then(|quadratic| normal.log_generating(&quadratic)) {
                    Some(exact) => Some(Box::new(move |t, _| exact(t))),
                    None => normal.marginal(f).map(|(weight, f)| by_quadrature(weight.into(), f)),
                }
            }
            Law::Gibbs(weight) => Some(by_quadrature(weight.clone(), f.clone())),
            _ => None,
        }
    }

    /// The growth rate of E exp(∫f). Jensen's inequality gives the lower end, where there is no better.
    pub(in crate::query) fn continuous_cgf(
        &mut self,
        instance: &Instance,
        f: &Formula,
        horizon: Option<&Real>,
    ) -> Fallible<Quantity> {
        if let Some([mean, variance]) = self.normal_average(instance, f, horizon)? {
            return Ok(Quantity::certified(mean + variance / 2.0));
        }
        let line = self.line_of(instance, f, horizon)?;
        let (estimate, most) = super::sharp::growth(&line.0, line.1, &f.expr);
        let least = self.continuous_mean(instance, f, None).map_or(f64::NEG_INFINITY, |mean| mean.lo());
        Ok(Quantity::certified(Interval::new(least, most)).estimated(estimate))
    }

    /// The sharp range, with an entropy `density` folded in state by state if one is given.
    pub(in crate::query) fn continuous_range(
        &mut self,
        instance: &Instance,
        f: &Formula,
        eta: f64,
        density: Option<&Expr>,
        horizon: Option<&Real>,
    ) -> Fallible<Quantity> {
        let flat = density.map_or(Some(0.0), |density| density.as_constant().map(|rate| rate.interval().hi()));
        if let Some((flat, [mean, variance])) =
            flat.map(|flat| Ok(Some(flat).zip(self.normal_average(instance, f, horizon)?))).transpose()?.flatten()
        {
            return Ok(Quantity::certified(
                mean + Interval::within((variance * (Interval::point(eta) + flat) * 2.0).sqrt().hi()),
            ));
        }
        let (weight, diffusivity) = self.line_of(instance, f, horizon)?;
        if eta == 0.0 && flat == Some(0.0) {
            return self.continuous_mean(instance, f, None);
        }
        let density = density.cloned().unwrap_or_else(|| Expr::constant(0));
        self.need_a_value(instance, &density, f)?;
        let end = |sign: i64| {
            super::sharp::end(&weight, diffusivity, [&(Expr::constant(sign) * f.expr.clone()), &density], eta)
        };
        let (upper, lower) = rayon::join(|| end(1), || end(-1));
        Ok(Quantity::certified(Interval::new(-lower, upper)))
    }

    /// For an affine f of a linear model, the time average is normal: its mean, and T times its variance.
    fn normal_average(
        &mut self,
        instance: &Instance,
        f: &Formula,
        horizon: Option<&Real>,
    ) -> Fallible<Option<[Interval; 2]>> {
        let is_affine =
            Algebra::default().expansion(&f.expr).is_some_and(|terms| terms.keys().all(|factors| factors.len() <= 1));
        if !is_affine || !matches!(*instance.law(), Law::Normal(_) | Law::Unstable) {
            return Ok(None);
        }
        let mean = self.continuous_mean(instance, f, horizon.cloned().map(When::Over).as_ref())?.interval();
        let Some(length) = horizon else {
            return Ok(Some([mean, self.continuous_asymptotic_variance(instance, f)?.interval()]));
        };
        // One more variable sums f, less about its mean.
        let (mut model, centred) =
            (crate::model::Model::clone(&instance.model), f.expr.clone() - Expr::constant(rational_of(mean.mid())));
        let total = model.variable(model.variables.len());
        model.variables.push(crate::model::Variable {
            domain: crate::model::Domain::Real(Real::ZERO),
            ..model.variables[0].clone()
        });
        match &mut model.dynamics {
            Dynamics::Diffusion(diffusion) => (diffusion.drift.push(centred), diffusion.noise.push(Vec::new())).0,
            Dynamics::Kernel(laws) => laws.push([total.clone() + centred, Expr::constant(0)]),
            _ => return Ok(None),
        }
        let square =
            Moments::new(&model, &total.square()).and_then(|moments| moments.expectation(&When::At(length.clone())));
        let variance = |square: Interval| square / length.interval() - (mean - mean.mid()).square() * length.interval();
        Ok(square.map(|square| [mean, variance(square).max(Interval::ZERO)]))
    }

    /// The law of a diffusion on the line, and half the square of its noise.
    fn line_of(
        &mut self,
        instance: &Instance,
        f: &Formula,
        horizon: Option<&Real>,
    ) -> Fallible<(std::sync::Arc<Weight>, Interval)> {
        let (Some(line), None) = (instance.line(), horizon) else {
            let reason = "with `real` states, the exact generating function needs an affine f of a linear model, or the long run of a potential on the line";
            return Err(no_certificate(self.span, reason));
        };
        self.need_a_value(instance, &f.expr, f).map(|()| line)
    }
}

/// It is the logarithm of a ratio of two integrals of weights.
fn by_quadrature(weight: std::sync::Arc<Weight>, f: Expr) -> Generating {
    let (n, terms) = (weight.dimension(), weight.sample(&f));
    let rough = move |t: f64| {
        let top = terms.iter().map(|(value, log)| t * value + log).fold(f64::MIN, f64::max);
        top + terms.iter().map(|(value, log)| (t * value + log - top).exp()).sum::<f64>().ln()
    };
    Box::new(move |t, is_proved| {
        let exponent = Expr::constant(rational_of(t)) * f.clone();
        let as_mean = || weight.mean(&exponent.clone().apply(Unary::Exp)).map(Interval::log);
        let as_weight =
            || Some(Weight::new(&(weight.energy().clone() - exponent.clone()), n)?.log_total() - weight.log_total());
        if is_proved { as_weight().or_else(as_mean).map_or(f64::INFINITY, Interval::hi) } else { rough(t) - rough(0.0) }
    })
}
