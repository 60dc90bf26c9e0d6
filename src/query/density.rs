//! The entropy rate between models whose states are not listed, as the mean of a formula.

use std::collections::BTreeMap;
use std::mem::discriminant;

use indexmap::IndexMap;

use super::entropy::Rate;
use super::{Formula, Instance, Query, Region, Verdict, When};
use crate::bounds::two_sided;
use crate::diag::{Cause, Diagnostic, Fallible};
use crate::expr::{Expr, JumpSet, sum};
use crate::model::{Clock, Datum, Model, Move, Variable};
use crate::prove::Algebra;
use crate::quantity::{Comparison, Quantity, Real, Unary};

/// The entropy per unit time in each state of the alternative.
pub(super) enum Density {
    Exact(Expr),
    AtMost(Expr),
    /// Only its long-run mean is known; perhaps with the reason why that has no finite bound.
    Rate(Quantity, Option<String>),
    /// Why there is no finite one.
    Infinite(String),
}

/// The model whose states the alternative goes to. From the base's invariant law those are the base's, with the
/// `matching` of its variables, and not only those that the alternative's own start leads to.
struct Visited<'a> {
    instance: &'a Instance,
    matching: Option<&'a [usize]>,
}

impl Visited<'_> {
    /// An expression of the alternative, in this model's variables.
    fn own(&self, expr: &Expr) -> Expr {
        self.matching.map_or_else(|| expr.clone(), |matching| in_base(expr, &self.instance.model, matching))
    }
}

/// An expression of the alternative, whose variable `matching[k]` is variable k of the base.
fn in_base(expr: &Expr, base: &Model, matching: &[usize]) -> Expr {
    expr.replacing(&|index| Some(base.variable(matching.iter().position(|&k| k == index)?)))
}

/// By their values, which two models may code differently. `None` if that cannot be told.
fn start_alike(own: &Variable, other: &Variable) -> Option<bool> {
    match [own, other].map(|variable| variable.meaning.datum(&variable.start())) {
        [Datum::Number(a), Datum::Number(b)] => Comparison::Equal.decide(&a, &b),
        [a, b] => (discriminant(&a) == discriminant(&b)).then(|| a == b),
    }
}

impl Query<'_> {
    /// Also the density in the base's variables, if there is one. Both models start from the base's invariant law if
    /// `starts_stationary`.
    pub(super) fn rate_by_formula(
        &mut self,
        alt: &Instance,
        base: &Instance,
        counted: &[JumpSet],
        horizon: Option<&Real>,
        starts_stationary: bool,
    ) -> Fallible<(Rate, Option<Expr>)> {
        let matching = self.matching(&alt.model, &base.model)?;
        let infinite = |obstacle: String| Ok((Rate { value: Quantity::infinity(), obstacle: Some(obstacle) }, None));
        if horizon.is_some() && !starts_stationary {
            let pairs = base.model.variables.iter().zip(&matching);
            let alike: Vec<_> = pairs.map(|(own, &k)| start_alike(own, &alt.model.variables[k])).collect();
            if alike.contains(&Some(false)) {
                return infinite("the two models start in different states".to_owned());
            }
            if alike.contains(&None) {
                let message = "it could not be told whether the two models start in the same state";
                return Err(Diagnostic::new(self.span, message).because(Cause::Undecided));
            }
        }
        let is_continuous = alt.model.is_continuous() || base.model.is_continuous();
        let visited = match starts_stationary && !is_continuous {
            true => Visited { instance: base, matching: Some(&matching) },
            false => Visited { instance: alt.averaged(), matching: None },
        };
        let density = match is_continuous {
            true => self.continuous_density(alt, base, &matching, horizon)?,
            false => self.density_of_jumps(alt, &base.model, &matching, &visited, counted, horizon)?,
        };
        let (density, is_exact) = match density {
            Density::Rate(value, obstacle) => return Ok((Rate { value, obstacle }, None)),
            Density::Infinite(obstacle) => return infinite(obstacle),
            Density::Exact(density) => (density, true),
            Density::AtMost(density) => (density, false),
        };
        let (formula, over) = (Formula { expr: density, span: self.span }, horizon.cloned().map(When::Over));
        let mean = (!starts_stationary || formula.expr.is_fixed())
            .then(|| self.quietly(|quiet| quiet.certified_mean(alt, &formula, over.as_ref())));
        let value = match mean {
            Some(Ok(mean)) if is_exact => mean.not_negative(),
            Some(Ok(mean)) => mean.hull(&Quantity::exact(0)).not_negative(),
            Some(Err(error)) if error.cause() == Cause::Invalid && !alt.model.is_continuous() => return Err(error),
            _ => {
                match (self.highest(visited.instance, &Formula { expr: visited.own(&formula.expr), ..formula })?, mean)
                {
                    (f64::INFINITY, Some(Err(error))) => return Err(error),
                    (most, _) => two_sided([most.max(0.0), 0.0]),
                }
            }
        };
        let value = if is_exact { self.vetted(value, 1.0) } else { value };
        Ok((Rate { value, obstacle: None }, Some(in_base(&formula.expr, &base.model, &matching))))
    }

    /// Variable k of the base is variable `matching[k]` of the alternative.
    ///
    /// Moves are merged where their updates are the same formulas. Two that differ may still meet in some state, unless
    /// all add constants, and then telling them apart can only add entropy.
    fn density_of_jumps(
        &mut self,
        instance: &Instance,
        base: &Model,
        matching: &[usize],
        visited: &Visited,
        counted: &[JumpSet],
        horizon: Option<&Real>,
    ) -> Fallible<Density> {
        let (alt, zero) = (&*instance.averaged().model, || Expr::constant(0));
        let lacking = |reason: &str| {
            Diagnostic::new(self.span, format!("without a list of the states, {reason}")).because(Cause::Undecided)
        };
        let mut pairs = base.variables.iter().zip(matching).map(|(own, &k)| (own, &alt.variables[k]));
        let is_alike = pairs.all(|(own, other)| own.meaning == other.meaning && own.initial == other.initial);
        let (Some(alt_moves), Some(base_moves), true) = (alt.moves(), base.moves(), is_alike) else {
            return Err(lacking("the entropy rate needs like variables that start alike"));
        };
        let (mut algebra, mut rates, mut is_exact) = (Algebra::default(), IndexMap::<_, [Vec<Expr>; 2]>::new(), true);
        let mut has_unseen_jumps = false;
        let mut add = |side: usize, model: &Model, own: &Move, place: &dyn Fn(usize) -> usize| {
            let in_alt = |expr: &Expr| expr.replacing(&|index| Some(alt.variable(place(index))));
            let mut effect = BTreeMap::new();
            for update in &own.updates {
                let change = algebra.poly(&in_alt(&(update.value.clone() - model.variable(update.variable))));
                is_exact &= change.as_constant().is_some();
                effect.extend((!change.0.is_empty()).then_some((place(update.variable), change)));
            }
            let sets: Vec<bool> = counted.iter().map(|set| set.contains(&model.jumps[own.jump].name)).collect();
            has_unseen_jumps |= side == 0 && effect.is_empty() && !sets.contains(&true);
            if !effect.is_empty() || sets.contains(&true) {
                rates.entry((effect, sets)).or_default()[side].push(in_alt(&own.times(Expr::constant(1))));
            }
        };
        alt_moves.iter().for_each(|own| add(0, alt, own, &|index| index));
        base_moves.iter().for_each(|own| add(1, base, own, &|index| matching[index]));

        let mut pairs: Vec<[Expr; 2]> = rates.into_values().map(|sides| sides.map(sum)).collect();
        if alt.clock() == Clock::Discrete {
            pairs.push([0, 1].map(|side| Expr::constant(1) - sum(pairs.iter().map(|pair| pair[side].clone()))));
        }
        pairs.retain(|[a, b]| algebra.poly(a) != algebra.poly(b));
        let is_possible = Expr::all(pairs.iter().map(|[a, b]| {
            let is_zero = |rate: &Expr| rate.clone().is(Comparison::Equal, zero());
            b.clone().is(Comparison::Greater, zero()).or(is_zero(a).and(is_zero(b)))
        }));
        let unproved = lacking("it was not shown that the model can make every jump of the alternative");
        match self.always(visited.instance, &visited.own(&is_possible), &Region::default())? {
            Verdict::Holds => {}
            Verdict::Fails(..) if is_exact && (horizon.is_none() || alt.clock() == Clock::Continuous) => {
                return Ok(Density::Infinite("the alternative can do what the model cannot".to_owned()));
            }
            _ => return Err(unproved),
        }
        let divergence = |[a, b]: [Expr; 2]| {
            let rest = a.clone() * (a.clone() / b.clone()).apply(Unary::Log) - a.clone();
            b + a.is(Comparison::Greater, zero()).then_else(rest, zero())
        };
        let waits =
            self.cost_of_waits(instance, horizon)?.map(|cost| sum(alt_moves.iter().map(|own| own.times(cost.clone()))));
        is_exact &= waits.is_none() || !has_unseen_jumps;
        let density = sum(pairs.into_iter().map(divergence).chain(waits));
        Ok(if is_exact { Density::Exact(density) } else { Density::AtMost(density) })
    }
}
