//! The entropy rate of one model with respect to another.

use super::{Formula, Instance, Query};
use crate::chain::{Chain, Entropy, Start, When};
use crate::diag::{Diagnostic, Fallible, listed};
use crate::expr::{Average, Expr, JumpSet, Observable};
use crate::model::{Clock, Model};
use crate::quantity::{Quantity, Real};

/// An entropy rate, and why it is infinite if it is.
pub(super) struct Rate {
    pub value: Quantity,
    pub obstacle: Option<String>,
}

impl Query<'_> {
    pub fn entropy_rate(
        &mut self,
        alt: &Instance,
        base: &Instance,
        f: Option<&Formula>,
        horizon: Option<&Real>,
    ) -> Fallible<Quantity> {
        let counted = f.map(|f| Average::new(&f.expr)).transpose()?.map_or(Vec::new(), |average| average.counted());
        self.need_markov(base)?;
        let (Some(chain), Some(other)) = (self.listed(alt.averaged())?, self.listed(base)?) else {
            let (Rate { value, obstacle }, _) = self.rate_by_formula(alt, base, &counted, horizon, false)?;
            if let (Some(reason), true) = (obstacle, value.lo().is_finite()) {
                self.warn(reason, "the enclosure is wide, but it holds");
            }
            return Ok(value);
        };
        let (entropy, start) = (self.entropy(alt, [&chain, &other], &counted, horizon)?, Start::initial());
        Ok(self.rate(&chain, &entropy, horizon.map(|length| (length, &start)), horizon.is_some()).value)
    }

    /// `chain` lists the states of the alternative.
    pub(super) fn entropy<'c>(
        &self,
        alt: &Instance,
        [chain, base]: [&'c Chain; 2],
        counted: &[JumpSet],
        horizon: Option<&Real>,
    ) -> Fallible<Entropy<'c>> {
        let mut entropy = Entropy::new(chain, base, &self.matching(chain.model(), base.model())?, counted);
        if let Some(cost) = self.cost_of_waits(alt, horizon)? {
            entropy.add_waits(
                &chain.reward(
                    &Observable { state: Expr::constant(0), weights: every_jump(&alt.model, &cost) },
                    self.span,
                )?,
            );
        }
        Ok(entropy)
    }

    /// The place in `alt` of each variable of `base`.
    pub(super) fn matching(&self, alt: &Model, base: &Model) -> Fallible<Vec<usize>> {
        if alt.clock() != base.clock() {
            return Err(Diagnostic::new(
                self.span,
                "one of the two models is in continuous time, and the other in steps",
            ));
        }
        let places: hashbrown::HashMap<_, _> =
            alt.variables.iter().enumerate().map(|(k, own)| ((&own.name, own.index), k)).collect();
        let matching: Option<Vec<_>> =
            base.variables.iter().map(|variable| places.get(&(&variable.name, variable.index)).copied()).collect();
        matching.filter(|matching| matching.len() == places.len()).ok_or_else(|| {
            let names = |model: &Model| listed(model.variables.iter().map(ToString::to_string), "and");
            Diagnostic::new(
                self.span,
                format!(
                    "the two models must have the same variables, but one has {} and the other {}",
                    names(alt),
                    names(base)
                ),
            )
        })
    }

    /// In the long run, or over a horizon from a start of the alternative. `is_pinned` says that the base starts from its
    /// own initial state, which must then be the same.
    pub(super) fn rate(
        &mut self,
        alt: &Chain,
        entropy: &Entropy,
        window: Option<(&Real, &Start)>,
        is_pinned: bool,
    ) -> Rate {
        let is_in_time = |moves: usize| match window {
            Some((length, _)) if is_pinned && alt.model().clock() == Clock::Discrete => {
                (moves as f64) < length.estimate()
            }
            _ => true,
        };
        let obstacle = match entropy.forbidden() {
            _ if is_pinned && !entropy.starts_alike() => Some("the two models start in different states".to_owned()),
            Some((x, moves)) if is_in_time(moves) => {
                Some(format!("when {}, the alternative can do what the model cannot", alt.describe(x)))
            }
            _ => None,
        };
        if obstacle.is_some() {
            return Rate { value: Quantity::infinity(), obstacle };
        }
        let rates = entropy.in_alt();
        let value = window
            .map_or_else(|| rates.mean(), |(length, start)| rates.transient_mean(&When::Over(length.clone()), start));
        // A mean passes over transient states, but one forbidden move there makes every path entropy infinite.
        let value = if entropy.may_be_infinite() { value.hull(&Quantity::infinity()) } else { value };
        Rate { value: self.vetted(value.not_negative(), 1.0), obstacle }
    }
}

fn every_jump(model: &Model, weight: &Expr) -> Vec<(JumpSet, Expr)> {
    let names: indexmap::IndexSet<_> = model.jumps.iter().map(|jump| &jump.name.name).collect();
    names.into_iter().map(|name| (JumpSet { name: name.clone(), indices: Vec::new() }, weight.clone())).collect()
}
