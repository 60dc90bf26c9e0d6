//! The constants of a model that the theorems need.

mod certify;
mod functional;

use super::claims::{Region, Verdict, open, point_of, scan, witness};
use super::{Fact, Instance, Query, Space};
use crate::diag::{Diagnostic, Fallible};
use crate::expr::{Expr, Op};
use crate::interval::Interval;
use crate::model::{Dynamics, Model};
use crate::prove::{Outcome, Point, Prover};
use crate::quantity::{Binary, Comparison, Real, Status, Unary};

pub enum Constant {
    Hessian(Region),
    Poincare,
    LogSobolev,
    Liapunov { u: Expr, phi: Expr, region: Region },
}

/// What is known of a constant. The ends are exact where a claim may hold with equality.
pub struct Limits {
    pub lo: Real,
    pub hi: Real,
    pub status: Status,
    /// Where the end that a theorem needs came from.
    pub source: &'static str,
    /// A state at which the end that is not a proof is attained.
    pub at: Option<Point>,
    /// Set if the constant does not exist or could not be bounded, or if the goal is refuted.
    pub obstacle: Option<Verdict>,
}

pub(super) fn unknown(reason: &str) -> Limits {
    Limits::between(Real::ZERO, infinity(1.0)).blocked(Verdict::Undecided(reason.to_owned()))
}

pub(super) fn point(x: f64) -> Real {
    Interval::point(x).into()
}

pub(super) fn infinity(sign: f64) -> Real {
    (Interval::INFINITY * sign).into()
}

pub(super) fn quotient(a: i64, b: &Real) -> Real {
    if b.is_positive() { Binary::Div.apply(&a.into(), b).expect("the divisor is positive") } else { infinity(1.0) }
}

impl Limits {
    pub(super) fn between(lo: Real, hi: Real) -> Limits {
        Limits { lo, hi, status: Status::Certified, source: "", at: None, obstacle: None }
    }

    fn blocked(self, obstacle: Verdict) -> Limits {
        Limits { obstacle: Some(obstacle), ..self }
    }

    /// Of a constant that is not negative.
    pub(super) fn reciprocal(self) -> Limits {
        Limits { lo: quotient(1, &self.hi), hi: quotient(1, &self.lo), ..self }
    }

    pub(super) fn meets(&self, goal: Option<&Real>) -> bool {
        goal.is_some_and(|goal| Comparison::LessOrEqual.decide(&self.hi, goal) == Some(true))
    }

    /// Takes an upper bound in place of its own, if that is better and the goal is not yet met. A weaker status is not
    /// worth a gain that is only rounding, unless a goal hangs on it.
    pub(super) fn capped(&mut self, hi: Real, status: Status, source: &'static str, goal: Option<&Real>) {
        let is_slight = (self.hi.estimate() - hi.estimate()).abs() <= 1e-6 * hi.estimate().abs();
        if !self.meets(goal)
            && (goal.is_some() || !is_slight || status <= self.status)
            && Comparison::Less.decide(&hi, &self.hi) == Some(true)
            && Comparison::Less.decide(&hi, &self.lo) != Some(true)
        {
            (self.hi, self.status, self.source, self.obstacle) = (hi, status, source, None);
        }
    }

    fn negated(self) -> Limits {
        let negative = |x: &Real| Unary::Neg.apply(x).expect("every number has a negative");
        Limits { lo: negative(&self.hi), hi: negative(&self.lo), ..self }
    }

    pub fn witness(&self, model: &Model) -> Option<super::claims::Witness> {
        witness(model, self.at.as_ref()?)
    }
}

impl Constant {
    /// The comparison that a proof of it gives.
    pub fn sense(&self) -> Comparison {
        if matches!(self, Constant::Hessian(_)) { Comparison::GreaterOrEqual } else { Comparison::LessOrEqual }
    }

    /// Whether it is α or β.
    pub fn is_functional(&self) -> bool {
        matches!(self, Constant::Poincare | Constant::LogSobolev)
    }

    /// That it is at least as good as `limit`. No fact comes of a claim about a box.
    pub fn fact(&self, limit: Real) -> Option<Fact> {
        match self {
            Constant::Hessian(region) => region.0.is_empty().then_some(Fact::HessianAtLeast(limit)),
            Constant::Poincare => Some(Fact::PoincareAtMost(limit)),
            Constant::LogSobolev => Some(Fact::LogSobolevAtMost(limit)),
            Constant::Liapunov { phi, region, .. } => {
                region.0.is_empty().then(|| Fact::Liapunov { phi: phi.clone(), b: limit })
            }
        }
    }
}

impl Query<'_> {
    /// With a `goal`, the work stops once it is known whether the constant is that good.
    pub fn constant(&mut self, instance: &Instance, constant: &Constant, goal: Option<&Real>) -> Fallible<Limits> {
        let goal = goal.filter(|goal| goal.interval().is_finite());
        match constant {
            Constant::Hessian(region) => self.hessian(instance, region, goal),
            Constant::Liapunov { u, phi, region } => {
                let limits = self.liapunov(instance, u, phi, region, goal)?;
                let fact =
                    constant.fact(limits.hi.clone()).filter(|_| limits.obstacle.is_none() && !limits.hi.is_infinite());
                fact.into_iter().for_each(|fact| instance.record(fact, Status::Certified));
                Ok(limits)
            }
            Constant::Poincare | Constant::LogSobolev => self.functional_constant(instance, constant, goal),
        }
    }

    fn hessian(&mut self, instance: &Instance, region: &Region, goal: Option<&Real>) -> Fallible<Limits> {
        let model = &*instance.model;
        let Dynamics::Diffusion(crate::model::Diffusion { potential: Some(potential), .. }) = &model.dynamics else {
            return Err(Diagnostic::new(
                self.span,
                format!("`{}` has no `potential`, so it has no Hessian", model.name),
            ));
        };
        let known = || {
            instance.known().into_iter().filter_map(|(fact, status)| {
                if let Fact::HessianAtLeast(lo) = fact { Some((lo, status)) } else { None }
            })
        };
        let meets = |lo: &Real| goal.is_some_and(|goal| Comparison::GreaterOrEqual.decide(lo, goal) == Some(true));
        let mut limits = Limits::between(infinity(-1.0), infinity(1.0));
        if let Some((lo, _)) = known().find(|(lo, status)| *status == Status::Certified && meets(lo)) {
            return Ok(Limits { lo, ..limits });
        }
        let cell = region.hull(model).ok_or_else(|| Diagnostic::new(self.span, "the box is empty"))?;
        let is_inside = region.membership(model);
        match Prover::default().hessian(potential, &cell, goal) {
            Ok(extreme) => {
                if let Some((hi, at)) = extreme.attained.filter(|(_, at)| is_inside(at)) {
                    (limits.hi, limits.at) = (hi, Some(at));
                }
                if let Some(lo) = extreme.proved {
                    Constant::Hessian(region.clone())
                        .fact(lo.clone())
                        .into_iter()
                        .for_each(|fact| instance.record(fact, Status::Certified));
                    limits.lo = lo;
                }
            }
            Err(Outcome::Refuted(at)) if is_inside(&at) => {
                let reason = format!(
                    "the potential has no second derivative that can be worked out when {}",
                    model.describe_point(&at)
                );
                return Ok(limits.blocked(Verdict::Undecided(reason)));
            }
            Err(Outcome::Open(obstacle)) => {
                limits.obstacle = Some(Verdict::Undecided(format!(
                    "the potential was not shown to be smooth: {}",
                    open(model, &obstacle)
                )))
            }
            Err(_) => {}
        }
        let (mut mirrored, goal) = (limits.negated(), goal.and_then(|goal| Unary::Neg.apply(goal).ok()));
        known().for_each(|(lo, status)| {
            mirrored.capped(
                Unary::Neg.apply(&lo).expect("every number has a negative"),
                status,
                "assumed",
                goal.as_ref(),
            )
        });
        Ok(mirrored.negated())
    }

    /// The least b with AU/U + φ ≤ b.
    fn liapunov(
        &mut self,
        instance: &Instance,
        u: &Expr,
        phi: &Expr,
        region: &Region,
        goal: Option<&Real>,
    ) -> Fallible<Limits> {
        let (model, limits) = (&*instance.model, Limits::between(infinity(-1.0), infinity(1.0)));
        let exponent = (*u.op() == Op::Unary(Unary::Exp)).then(|| &u.args()[0]);
        let at_least = |expr: &Expr, limit: i64| expr.clone().is(Comparison::GreaterOrEqual, Expr::constant(limit));
        let is_large = exponent.map_or_else(|| at_least(u, 1), |exponent| at_least(exponent, 0));
        for (name, condition) in [("U >= 1", is_large), ("phi >= 0", at_least(phi, 0))] {
            match self.always(instance, &condition, region)? {
                Verdict::Holds => {}
                Verdict::Fails(reason, at) => {
                    return Ok(limits.blocked(Verdict::Fails(format!("it needs {name}, but {reason}"), at)));
                }
                Verdict::Undecided(reason) => {
                    return Ok(limits.blocked(Verdict::Undecided(format!("it needs {name}, but {reason}"))));
                }
            }
        }
        instance.suggest_tail(u);
        let growth = match (&model.dynamics, exponent) {
            (Dynamics::Diffusion(diffusion), Some(exponent)) => diffusion.apply(exponent, true),
            _ => {
                model.drift(u).map_err(|reason| Diagnostic::new(self.span, format!("U has no drift: {reason}")))?
                    / u.clone()
            }
        };
        let excess = growth + phi.clone();
        let condition = goal.map_or_else(
            || excess.is_defined(),
            |goal| excess.clone().is(Comparison::LessOrEqual, Expr::constant(goal.clone())),
        );
        match (self.always(instance, &condition, region)?, goal) {
            (Verdict::Holds, Some(goal)) => Ok(Limits { hi: goal.clone(), ..limits }),
            (Verdict::Holds, None) => self.supremum(instance, &excess, region),
            (obstacle, _) => Ok(limits.blocked(obstacle)),
        }
    }

    /// Of a function that has a value in every state of the region.
    fn supremum(&mut self, instance: &Instance, function: &Expr, region: &Region) -> Fallible<Limits> {
        let (model, mut limits) = (&*instance.model, Limits::between(infinity(-1.0), infinity(1.0)));
        let space = (!model.is_continuous()).then(|| self.space(instance)).transpose()?;
        let mut points: Vec<Point> = match space.as_deref() {
            Some(Space::Listed(chain)) => (0..chain.n_states()).map(|x| point_of(&chain.codes(x))).collect(),
            Some(Space::Unlisted(unlisted)) => unlisted.seen().take(200).collect(),
            None => Vec::new(),
        };
        let cells = self.cells(instance, region)?;
        if !matches!(space.as_deref(), Some(Space::Listed(_))) {
            let extreme = Prover::default().supremum(function, &cells);
            let is_state =
                |at: &Point| !matches!(space.as_deref(), Some(Space::Unlisted(unlisted)) if !unlisted.reaches(at));
            points.extend(extreme.attained.map(|(_, at)| at).filter(is_state));
            limits.hi = extreme.proved.unwrap_or(limits.hi);
        }
        let is_inside = region.membership(model);
        for point in points.iter().filter(|point| is_inside(point)) {
            if let Some(higher) = function
                .at(point)
                .ok()
                .and_then(|value| Binary::Max.apply(&limits.lo, &value).ok())
                .filter(|higher| *higher != limits.lo)
            {
                (limits.lo, limits.at) = (higher, Some(point.clone()));
            }
        }
        let is_at_most =
            function.clone().is(Comparison::LessOrEqual, Expr::constant(Interval::point(limits.lo.interval().hi())));
        if matches!(space.as_deref(), Some(Space::Listed(_)))
            && matches!(
                scan(
                    model,
                    &is_at_most,
                    points.into_iter().filter(|point| cells.iter().any(|cell| cell.contains(point)))
                ),
                Verdict::Holds
            )
        {
            limits.hi = limits.lo.clone();
        }
        Ok(limits)
    }
}
