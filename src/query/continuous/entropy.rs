//! The entropy that a model with `real` states spends per unit time.

use super::linear::Linear;
use super::{Law, no_certificate};
use crate::bounds::two_sided;
use crate::diag::{Diagnostic, Fallible};
use crate::expr::{Derivatives, Expr, Tape, sum};
use crate::interval::Interval;
use crate::model::{Diffusion, Dynamics, Model, Scheme};
use crate::prove::{Algebra, Cell, Prover};
use crate::quantity::{Comparison, Real, Unary};
use crate::query::density::Density;
use crate::query::extremes::supremum;
use crate::query::{Instance, Query, Region, Verdict};

/// Σ = L D Lᵀ, for the noise of a diffusion.
struct Metric {
    /// The entries of L below its diagonal that are not 0, column by column.
    steps: Vec<(usize, usize, Expr)>,
    pivots: Vec<Expr>,
}

impl Metric {
    fn new(diffusion: &Diffusion, algebra: &mut Algebra) -> Metric {
        let n = diffusion.drift.len();
        let mut rows: Vec<Vec<Expr>> = (0..n).map(|i| (0..=i).map(|j| diffusion.covariance(i, j)).collect()).collect();
        let (mut steps, mut pivots) = (Vec::new(), Vec::new());
        for k in 0..n {
            let pivot = if algebra.poly(&rows[k][k]).0.is_empty() { Expr::constant(0) } else { rows[k][k].clone() };
            let column: Vec<(usize, Expr)> = (k + 1..n)
                .map(|i| (i, rows[i][k].clone()))
                .filter(|(_, entry)| !entry.is_zero() && !pivot.is_zero())
                .collect();
            for (place, (i, entry)) in column.iter().enumerate() {
                let factor = entry.clone() / pivot.clone();
                column[..=place]
                    .iter()
                    .for_each(|(j, other)| rows[*i][*j] = rows[*i][*j].clone() - factor.clone() * other.clone());
                steps.push((*i, k, factor));
            }
            pivots.push(pivot);
        }
        Metric { steps, pivots }
    }

    /// vᵀΣ⁻¹v, and the parts of v that no noise reaches.
    fn square(&self, mut v: Vec<Expr>, algebra: &mut Algebra) -> (Expr, Vec<Expr>) {
        self.steps.iter().for_each(|(i, k, factor)| v[*i] = v[*i].clone() - factor.clone() * v[*k].clone());
        let parts = v.iter().map(|part| algebra.simplified(part)).zip(&self.pivots).filter(|(part, _)| !part.is_zero());
        let (quiet, noisy): (Vec<_>, Vec<_>) = parts.partition(|(_, pivot)| pivot.is_zero());
        (
            sum(noisy.into_iter().map(|(part, pivot)| part.square() / pivot.clone())),
            quiet.into_iter().map(|(part, _)| part).collect(),
        )
    }
}

/// The base's dynamics, in the variables of the alternative and in their order.
fn renamed(base: &Model, alt: &Model, matching: &[usize]) -> Dynamics {
    let (moved, mut order) =
        (|expr: &Expr| expr.replacing(&|index| Some(alt.variable(matching[index]))), vec![0; matching.len()]);
    matching.iter().enumerate().for_each(|(index, &k)| order[k] = index);
    match &base.dynamics {
        Dynamics::Diffusion(own) => Dynamics::Diffusion(Diffusion {
            potential: own.potential.as_ref().map(moved),
            drift: order.iter().map(|&index| moved(&own.drift[index])).collect(),
            noise: order
                .iter()
                .map(|&index| own.noise[index].iter().map(|(column, entry)| (*column, moved(entry))).collect())
                .collect(),
        }),
        Dynamics::Kernel(laws) => {
            Dynamics::Kernel(order.iter().map(|&index| laws[index].each_ref().map(moved)).collect())
        }
        other => other.clone(),
    }
}

impl Query<'_> {
    /// Variable k of the base is variable `matching[k]` of the alternative.
    pub(in crate::query) fn continuous_density(
        &mut self,
        alt: &Instance,
        base: &Instance,
        matching: &[usize],
        horizon: Option<&Real>,
    ) -> Fallible<Density> {
        match (&alt.model.dynamics, &renamed(&base.model, &alt.model, matching)) {
            (Dynamics::Diffusion(own), Dynamics::Diffusion(other)) => self.girsanov(alt, own, other),
            (Dynamics::Kernel(own), Dynamics::Kernel(other)) => self.between_kernels(alt, own, other, horizon),
            (Dynamics::Euler(_), Dynamics::Diffusion(_)) if horizon.is_some() => {
                Err(Diagnostic::new(self.span, "the entropy of a scheme is known only in the long run"))
            }
            (Dynamics::Euler(scheme), Dynamics::Diffusion(other)) => self.of_a_scheme(alt, base, scheme, other),
            _ => Err(Diagnostic::new(
                self.span,
                "with `real` states, an entropy rate is between two diffusions, two normal chains, or a scheme and a diffusion",
            )),
        }
    }

    /// Why the entropy is infinite, if one of the expressions is not 0 somewhere that the alternative goes. They are
    /// not 0 by their form. A few steps of a chain may not have `time_to_roam`.
    fn obstacle(
        &mut self,
        alt: &Instance,
        differences: &[Expr],
        time_to_roam: bool,
        what: &str,
    ) -> Fallible<Option<Density>> {
        let start: Vec<Real> = alt.model.variables.iter().map(|variable| variable.start()).collect();
        let differs_at = |point: &Vec<Real>| {
            let differs = |value: Real| Comparison::NotEqual.decide(&value, &Real::ZERO) == Some(true);
            differences.iter().any(|difference| difference.is_continuous() && difference.at(point).is_ok_and(differs))
        };
        let elsewhere =
            [3, -5].map(|k| (0..start.len() as i64).map(|index| Real::from(k + index * index)).collect::<Vec<_>>());
        // A chain is at its start only once, but that step alone has infinite entropy.
        if differs_at(&start)
            || (time_to_roam
                && elsewhere.iter().any(differs_at)
                && matches!(self.continuous_recurrence(alt)?, Verdict::Holds))
        {
            return Ok(Some(Density::Infinite(format!("the two models {what}"))));
        }
        match differences {
            [] => Ok(None),
            _ => Err(no_certificate(self.span, format!("it could not be told whether the two models {what}"))),
        }
    }

    /// The metric of the noise that the two share, unless they do not.
    fn shared_noise(
        &mut self,
        alt: &Instance,
        own: &Diffusion,
        other: &Diffusion,
        algebra: &mut Algebra,
    ) -> Fallible<Result<Metric, Density>> {
        let pairs =
            (0..own.drift.len()).flat_map(|i| (0..=i).map(move |j| (own.covariance(i, j), other.covariance(i, j))));
        let differences: Vec<Expr> = pairs
            .filter(|(a, b)| !(a.is_zero() && b.is_zero()))
            .map(|(a, b)| algebra.simplified(&(a - b)))
            .filter(|part| !part.is_zero())
            .collect();
        if let Some(infinite) =
            self.obstacle(alt, &differences, true, "differ in their noise, which a path reveals at once")?
        {
            return Ok(Err(infinite));
        }
        Ok(Ok(Metric::new(other, algebra)))
    }

    /// Theorem (Girsanov): a change σγ of the drift costs |γ|²/2, for the least such γ.
    fn girsanov(&mut self, alt: &Instance, own: &Diffusion, other: &Diffusion) -> Fallible<Density> {
        let mut algebra = Algebra::default();
        let metric = match self.shared_noise(alt, own, other, &mut algebra)? {
            Ok(metric) => metric,
            Err(infinite) => return Ok(infinite),
        };
        let given = [own, other].map(|side| {
            side.potential.iter().chain(&side.drift).chain(side.noise.iter().flatten().map(|(_, entry)| entry))
        });
        self.need_values(alt, given.into_iter().flatten().chain(&metric.pivots))?;
        let [a, b] = [own, other].map(|side| side.potential.clone().unwrap_or_else(|| Expr::constant(0)));
        let rise = algebra.simplified(&(a - b));
        let changes: Vec<Expr> = (0..own.drift.len())
            .map(|i| own.drift[i].clone() - other.drift[i].clone() - Derivatives::new(i).of(&rise))
            .collect();
        self.need_values(alt, changes.iter())?;
        let (square, quiet) = metric.square(changes, &mut algebra);
        // Where a pivot vanishes, the algebra above may have cancelled it.
        let vanishing =
            metric.pivots.iter().filter(|pivot| !pivot.is_zero()).map(|pivot| Expr::constant(1) / pivot.clone());
        self.need_values(alt, vanishing.collect::<Vec<_>>().iter())?;
        // A constant cost has a mean whatever the paths do, but they must go on for ever to pay it in full.
        let is_lasting = square.is_zero() || !square.is_fixed() || self.never_explodes(alt)?;
        let density = if is_lasting { Density::Exact } else { Density::AtMost };
        Ok(self
            .obstacle(alt, &quiet, true, "differ in a drift that no noise can hide")?
            .unwrap_or(density(square / Expr::constant(2))))
    }

    fn need_values<'e>(&mut self, alt: &Instance, parts: impl Iterator<Item = &'e Expr>) -> Fallible<()> {
        match self.always(alt, &Expr::all(parts.map(Expr::is_defined)), &Region::default())? {
            Verdict::Holds => Ok(()),
            _ => Err(no_certificate(
                self.span,
                "the entropy rate needs coefficients with a value everywhere, and noise that never vanishes",
            )),
        }
    }

    fn between_kernels(
        &mut self,
        alt: &Instance,
        own: &[[Expr; 2]],
        other: &[[Expr; 2]],
        horizon: Option<&Real>,
    ) -> Fallible<Density> {
        self.need_values(alt, own.iter().chain(other).flatten())?;
        let (mut algebra, mut terms) = (Algebra::default(), Vec::new());
        for ([mean, deviation], [centre, scale]) in own.iter().zip(other) {
            let (shift, spreads) = (
                algebra.simplified(&(mean.clone() - centre.clone())),
                [deviation, scale].map(|side| side.clone().square()),
            );
            let widening = algebra.simplified(&(spreads[0].clone() - spreads[1].clone()));
            if spreads.iter().any(Expr::is_zero) {
                let differences: Vec<Expr> = [shift, widening].into_iter().filter(|part| !part.is_zero()).collect();
                match self.obstacle(
                    alt,
                    &differences,
                    horizon.is_none(),
                    "differ in a step that one of them takes with no noise",
                )? {
                    Some(infinite) => return Ok(infinite),
                    None => continue,
                }
            }
            let ratio = widening / spreads[1].clone();
            terms.push(shift.square() / spreads[1].clone() + ratio.clone() - ratio.apply(Unary::Log1p));
        }
        self.need_values(alt, terms.iter())?;
        Ok(Density::Exact(sum(terms) / Expr::constant(2)))
    }

    /// (6.29): within a step, the scheme's drift lags the true one along its own path.
    fn of_a_scheme(
        &mut self,
        alt: &Instance,
        base: &Instance,
        scheme: &Scheme,
        other: &Diffusion,
    ) -> Fallible<Density> {
        let (own, n, mut algebra) = (&scheme.frozen, other.drift.len(), Algebra::default());
        let unknown = |reason: &str| {
            Ok(Density::Rate(
                two_sided([f64::INFINITY, 0.0]),
                Some(format!("no bound on the scheme's entropy was found: {reason}")),
            ))
        };
        if own.noise.iter().flatten().any(|(_, entry)| entry.as_constant().is_none()) {
            return unknown("its noise is frozen in each step, unlike the diffusion's");
        }
        let metric = match self.shared_noise(alt, own, other, &mut algebra)? {
            Ok(metric) => metric,
            Err(infinite) => return Ok(infinite),
        };
        if let (Some(_), Law::Normal(_)) = (Linear::of(&base.model), &*alt.law()) {
            // Variable n is the time within the step. Those after it hold the state at its start, and do not move.
            let held = |expr: Expr| expr.replacing(&|index| Some(alt.model.variable(n + 1 + index)));
            let (square, quiet) =
                metric.square((0..n).map(|i| held(own.whole_drift(i)) - other.whole_drift(i)).collect(), &mut algebra);
            if !quiet.is_empty() {
                return unknown("it lags in a direction that has no noise");
            }
            let mean = scheme.after(&square, &alt.model.variable(n)).and_then(|lag| {
                super::moments::averaged_over(
                    &lag.replacing(&|index| index.checked_sub(n + 1).map(|own| alt.model.variable(own))),
                    scheme,
                )
            });
            if let (Some(mean), Law::Normal(normal)) = (mean.and_then(|mean| algebra.expansion(&mean)), &*alt.law()) {
                let rate = normal.expectation(&mean).interval() / 2.0;
                return Ok(Density::Rate(two_sided([rate.hi(), -rate.lo()]).not_negative(), None));
            }
        }
        let mut tape = Tape::default();
        let Some(potential) = other
            .gradient_potential()
            .filter(|&base| own.gradient_potential().is_some_and(|own| tape.add(own) == tape.add(base)))
        else {
            return unknown("that needs linear drifts, or else one `potential` that is the whole drift of both");
        };
        let everywhere = Cell::of(&alt.model);
        let bend = |potential: &Expr| {
            let least = Prover::default().hessian(potential, &everywhere, None).ok().and_then(|extreme| extreme.proved);
            least.map_or(f64::INFINITY, |least| -least.interval().lo())
        };
        let is_convex =
            self.curvature(base, None)?.is_some_and(|(_, status)| status == crate::quantity::Status::Certified);
        let steepest = bend(&-potential.clone()).max(if is_convex { 0.0 } else { bend(potential) });
        let (k, h) = (Interval::point(steepest), scheme.dt.interval());
        let is_bounded_below = || {
            is_convex
                || matches!(*base.law(), Law::Gibbs(_))
                || supremum(&-potential.clone(), std::slice::from_ref(&everywhere)).is_finite()
        };
        match (k * h).hi() {
            f64::INFINITY => unknown("the potential's Hessian was not shown to be bounded"),
            2.0.. => {
                unknown(&format!("the step is not below 2 over the potential's greatest curvature, {steepest:.4}"))
            }
            _ if !is_bounded_below() => unknown("the potential was not shown to be bounded below"),
            // Theorem: the lag is at most K times the distance moved, and the mean of |b|² at most K d s² / (2 - Kh).
            _ => {
                let rate = k.square() * h * n as f64 * (k * h / ((-(k * h) + 2.0) * 6.0) + 0.25);
                Ok(Density::Rate(two_sided([rate.hi(), 0.0]).estimated(rate.hi()), None))
            }
        }
    }
}
