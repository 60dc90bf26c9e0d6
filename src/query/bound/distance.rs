//! How far the alternatives are from the model.

use super::{BoundRequest, Closeness};
use crate::chain::{Chain, Start};
use crate::diag::{Diagnostic, Fallible};
use crate::expr::{Average, Expr};
use crate::interval::Ball;
use crate::model::{Dynamics, Meaning, Model};
use crate::quantity::{Quantity, Real};
use crate::query::entropy::Rate;
use crate::query::{Formula, Instance, Query, When};

pub struct Distance {
    pub eta: Quantity,
    /// The average of a named alternative, where that is certified.
    pub actual: Option<Quantity>,
    /// Why η is infinite, and where the average must be all the same.
    pub beyond: Option<(String, Quantity)>,
    /// The entropy per unit time in each state of the model.
    pub local: Option<Local>,
    /// The step of an alternative whose average is only over its mesh points.
    pub mesh: Option<Real>,
}

pub enum Local {
    Listed(Vec<Ball>),
    Formula(Expr),
}

impl Query<'_> {
    pub(super) fn distance(&mut self, base: &Instance, request: &BoundRequest) -> Fallible<Distance> {
        let plain = |eta| Distance { eta, actual: None, beyond: None, local: None, mesh: None };
        let alt = match &request.closeness {
            Closeness::Eta(eta) => return Ok(plain(eta.clone())),
            Closeness::Against(alt) => *alt,
        };
        let (f, horizon) = (&request.f, request.horizon.as_ref());
        let (own, matching) = (&*alt.model, self.matching(&alt.model, &base.model)?);
        let there = Formula { expr: f.expr.substituted(&self.recoded(&base.model, own, &matching)?), span: f.span };
        let over = horizon.cloned().map(When::Over);
        let chains = self.listed(alt.averaged())?.zip(self.listed(base)?);
        let (rate, local, actual) = match &chains {
            Some((chain, base)) => {
                let (rate, local, start) = self.between_chains(alt, [chain, base], request)?;
                let average = Average::new(&there.expr)?;
                let actual = self.quietly(|quiet| quiet.average(chain, &average, f, over.as_ref().zip(Some(&start))));
                (rate, Some(Local::Listed(local)), actual.ok())
            }
            None => {
                let counted = Average::new(&f.expr)?.counted();
                let (rate, density) = self.rate_by_formula(alt, base, &counted, horizon, request.starts_stationary)?;
                let actual = (!request.starts_stationary)
                    .then(|| self.quietly(|quiet| quiet.certified_mean(alt, &there, over.as_ref())).ok());
                (rate, density.map(Local::Formula), actual.flatten())
            }
        };
        let Rate { value: eta, obstacle } = rate;
        if let Some(obstacle) = obstacle {
            // f says nothing of a label that its own model lacks.
            let is_foreign =
                |index: usize| match (&base.model.variables[index].meaning, &own.variables[matching[index]].meaning) {
                    (Meaning::Label(known), Meaning::Label(labels)) => {
                        labels.iter().any(|label| !known.contains(label))
                    }
                    _ => false,
                };
            // From the model's law, the alternative may go to states that its own start does not lead to.
            if request.starts_stationary && chains.is_none() && !own.is_continuous() {
                return Ok(Distance { beyond: Some((obstacle, Quantity::unknown())), ..plain(eta) });
            }
            if f.expr.variables().into_iter().any(is_foreign) {
                let obstacle = "the alternative has a label that f does not speak of".to_owned();
                return Ok(Distance { beyond: Some((obstacle, Quantity::unknown())), ..plain(eta) });
            }
            let range = self.possible(base, f)?.hull(&self.possible(alt.averaged(), &there)?);
            return Ok(Distance { actual, beyond: Some((obstacle, range)), ..plain(eta) });
        }
        let mesh = match &own.dynamics {
            Dynamics::Euler(scheme) if !scheme.is_interpolated => Some(scheme.dt.clone()),
            _ => None,
        };
        Ok(Distance { actual, local, mesh, ..plain(eta) })
    }

    /// The entropy rate; its value in each state of the base; and where the alternative starts.
    fn between_chains(
        &mut self,
        alt: &Instance,
        [chain, base]: [&Chain; 2],
        request: &BoundRequest,
    ) -> Fallible<(Rate, Vec<Ball>, Start)> {
        let (horizon, counted) = (request.horizon.as_ref(), Average::new(&request.f.expr)?.counted());
        let entropy = self.entropy(alt, [chain, base], &counted, horizon)?;
        let start = match request.starts_stationary {
            true => entropy.translate(&Start::stationary(base)).ok_or_else(|| {
                let message = "the alternative cannot start from the model's invariant law, as it does not reach all those states";
                Diagnostic::new(self.span, message)
            })?,
            false => Start::initial(),
        };
        let is_pinned = horizon.is_some() && !request.starts_stationary;
        Ok((self.rate(chain, &entropy, horizon.zip(Some(&start)), is_pinned), entropy.in_base(), start))
    }

    /// Each variable of the base, as an expression in those of the alternative.
    fn recoded(&self, base: &Model, alt: &Model, matching: &[usize]) -> Fallible<Vec<Expr>> {
        let pairs = base.variables.iter().zip(matching);
        let recoded = pairs.map(|(variable, &k)| variable.meaning.recode(&alt.variables[k].meaning, alt.variable(k)));
        recoded
            .collect::<Option<_>>()
            .ok_or_else(|| Diagnostic::new(self.span, "a variable holds labels in one model, and numbers in the other"))
    }
}
