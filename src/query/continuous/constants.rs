//! α and β for a model with `real` states, from each theorem that applies; and the steepness of an observable.

use super::{Law, Normal, line};
use crate::bounds::descend;
use crate::diag::Fallible;
use crate::expr::{Derivatives, Expr, sum};
use crate::interval::Interval;
use crate::model::{Diffusion, Dynamics};
use crate::prove::{Cell, Floats, Outcome, Prover, Taylor, simplest};
use crate::quantity::{Real, Status};
use crate::query::constants::{Limits, infinity, point, quotient, unknown};
use crate::query::extremes::supremum;
use crate::query::{Constant, Instance, Query, Region, Verdict};

/// The Carlen–Loss bound needs a supremum over the whole space, which is sought in so many dimensions at most.
const MAX_CARLEN_LOSS: usize = 4;

impl Query<'_> {
    /// A positive lower bound on the Hessian of a potential that is the whole drift.
    pub(super) fn curvature(&mut self, instance: &Instance, goal: Option<&Real>) -> Fallible<Option<(Real, Status)>> {
        if !matches!(&instance.model.dynamics, Dynamics::Diffusion(diffusion) if diffusion.gradient_potential().is_some())
        {
            return Ok(None);
        }
        let hessian = Constant::Hessian(Region::default());
        let limits = match goal {
            Some(_) => std::sync::Arc::new(self.constant(instance, &hessian, goal)?),
            None => instance.facts.curvature.try_get(|| self.constant(instance, &hessian, None))?,
        };
        Ok(limits.lo.is_positive().then(|| (limits.lo.clone(), limits.status)))
    }

    /// `factor` is 1 for α, and 2 for β.
    pub(in crate::query) fn continuous_constant(
        &mut self,
        instance: &Instance,
        factor: i64,
        goal: Option<&Real>,
    ) -> Fallible<Limits> {
        let (law, is_alpha) = (instance.law(), factor == 1);
        let mut limits = unknown(match &instance.model.dynamics {
            Dynamics::Diffusion(_) => {
                "it is derived for a linear model with noise in every direction, a convex potential, or a potential on the line"
            }
            Dynamics::Kernel(_) if !is_alpha && matches!(self.continuous_recurrence(instance)?, Verdict::Holds) => {
                // The energy of a spike is bounded, and its entropy is not.
                return Ok(Limits::between(infinity(1.0), infinity(1.0)));
            }
            Dynamics::Kernel(_) => "only α is derived for a chain, and only if that is linear and stable",
            _ => return Ok(unknown("it is not derived for a scheme or a sampler")),
        });
        // Theorem (Bakry–Émery): a Hessian of at least θ > 0 gives α ≤ 1/θ and β ≤ 2/θ.
        let needed = goal.filter(|goal| goal.is_positive()).map(|goal| quotient(factor, goal));
        if let Some((least, status)) = self.curvature(instance, needed.as_ref())? {
            limits.capped(quotient(factor, &least), status, "from the Hessian, by Bakry–Émery", goal);
        }
        match &*law {
            Law::Normal(normal) if let Some(spread) = normal.spread_over_noise() => {
                let exact = match &instance.model.dynamics {
                    Dynamics::Diffusion(_) => spread * (2 * factor) as f64,
                    _ => alpha_in_steps(normal, spread),
                };
                limits.capped(point(exact.hi()), Status::Certified, "from the normal law", goal);
                limits.lo = point(exact.lo());
            }
            _ if limits.meets(goal) => {}
            _ if is_alpha => {
                let by_hardy = || {
                    instance.line().and_then(|(weight, diffusivity)| {
                        Some((Interval::point(line::poincare(&weight)?) / diffusivity).hi())
                    })
                };
                if let Some(alpha) = *instance.facts.hardy.get(by_hardy) {
                    limits.capped(point(alpha), Status::Certified, "from Hardy's inequality", goal);
                }
            }
            _ if instance.model.variables.len() <= MAX_CARLEN_LOSS && instance.model.energy().is_some() => {
                let alpha = self.constant_from_above(instance, &Constant::Poincare, None)?;
                if let Some(beta) = carlen_loss(instance, &law, alpha.hi.interval().hi(), limits.hi.estimate()) {
                    limits.capped(point(beta), alpha.status, "from α, by the corrected Carlen–Loss bound", goal);
                }
            }
            _ => {}
        }
        Ok(limits)
    }
}

/// Theorem: a step shrinks a centred function by at least √(1 - 1/spread). On the line that is the size of the slope a,
/// and the eigenvalues are the powers of a.
fn alpha_in_steps(normal: &Normal, spread: Interval) -> Interval {
    let most = Interval::ONE / (Interval::ONE - (Interval::ONE - Interval::ONE / spread).sqrt());
    match (normal.linear.c.len(), normal.linear.a[(0, 0)].interval() + 1.0) {
        (1, slope) if slope.hi() <= 0.0 => spread,
        (1, slope) if slope.lo() >= 0.0 => most,
        _ => Interval::new(0.0, most.hi()),
    }
}

/// Theorem (Carlen and Loss): for the generator Δ - ∇E·∇, with ∫e^-E = 1 and Q = |∇E|²/4 - ΔE/2, and any ε > 0,
/// β ≤ ε + α(2 + sup(E - εQ) - d(1 + log(πε)/2)). It is proved only if it promises to be below `rival`.
fn carlen_loss(instance: &Instance, law: &Law, alpha: f64, rival: f64) -> Option<f64> {
    let (model, energy) = (&*instance.model, instance.model.energy().filter(|_| alpha.is_finite())?);
    let Dynamics::Diffusion(diffusion) = &model.dynamics else { return None };
    let (d, everywhere, diffusivity) =
        (model.variables.len(), [Cell::of(model)], diffusion.covariance(0, 0).as_constant()?.interval() / 2.0);
    let q = sum((0..d).map(|index| {
        let mut derivatives = Derivatives::new(index);
        let slope = derivatives.of(&energy);
        slope.clone().square() / Expr::constant(4) - derivatives.of(&slope) / Expr::constant(2)
    }));
    matches!(
        Prover::with_share(10).given_a_value(&q.is_defined().and(energy.is_defined()), &everywhere),
        Outcome::Proved
    )
    .then_some(())?;
    let log_total = match law {
        Law::Gibbs(weight) => weight.log_total().hi(),
        // E is above a paraboloid, whose integral is known.
        _ => {
            let square = sum((0..d).map(|index| model.variable(index).square()));
            (Interval::pi().log() * (0.5 * d as f64) + supremum(&(square - energy.clone()), &everywhere)).hi()
        }
    };
    let beta = |epsilon: Interval, most: f64| {
        let defect = Interval::point(most) + log_total - ((Interval::pi() * epsilon).log() / 2.0 + 1.0) * d as f64;
        ((epsilon + (defect + 2.0).max(Interval::ZERO) * alpha * diffusivity) / diffusivity).hi()
    };
    let floats = Floats::new(&[energy.clone(), q.clone()]);
    let rough = |epsilon: f64| {
        beta(epsilon.into(), floats.climb(&everywhere[0], None, &|values| values[0] - epsilon * values[1]).1)
    };
    let best = descend(alpha * diffusivity.mid(), 1e9 * alpha * diffusivity.mid(), 0.01, rough);
    (rough(best) < rival && log_total.is_finite()).then_some(())?;
    [1.01, 1.5].into_iter().find_map(|slack| {
        let epsilon = simplest(slack * best, 0.005 * best);
        let most = supremum(&(energy.clone() - Expr::constant(epsilon.clone()) * q.clone()), &everywhere);
        Some(beta((&epsilon).into(), most)).filter(|beta| beta.is_finite())
    })
}

/// An upper bound on |σᵀ∇f|², which is s²L² for even noise. It is infinite unless f is continuous.
pub fn lipschitz_energy(diffusion: &Diffusion, f: &Expr) -> f64 {
    let (n, read) = (diffusion.drift.len(), f.variables());
    let (everywhere, taylor) = (vec![Interval::ENTIRE; n], Taylor::new(std::slice::from_ref(f)));
    let (mut ranges, mut formulas) =
        (std::collections::BTreeMap::new(), std::collections::BTreeMap::<usize, Vec<Expr>>::new());
    for &index in &read {
        let (range, slope) = (taylor.along(&everywhere, index, 2)[0].get(1), Derivatives::new(index).of(f));
        for (column, entry) in &diffusion.noise[index] {
            let total = ranges.entry(*column).or_insert(Interval::ZERO);
            *total = *total + range * crate::prove::enclose(entry, &everywhere);
            formulas.entry(*column).or_default().push(entry.clone() * slope.clone());
        }
    }
    let quick = ranges.values().map(|range| range.square()).sum::<Interval>().hi();
    let (square, cells) =
        (sum(formulas.into_values().map(|terms| sum(terms).square())), [Cell(vec![crate::prove::Side::REALS; n])]);
    let is_smooth = || {
        f.is_continuous()
            && matches!(Prover::with_share(20).given_a_value(&square.is_defined(), &cells), Outcome::Proved)
    };
    if !square.is_fixed() && is_smooth() { quick.min(supremum(&square, &cells)) } else { quick }
}
