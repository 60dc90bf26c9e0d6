//! The methods that use an exact generating function: "sharp", "local", and κ.

use super::distance::Local;
use super::{Closeness, Found, Study};
use crate::bounds::{Budget, Ends, Window, entropy_range, range_of_average};
use crate::chain::{Chain, Reward, Start};
use crate::diag::Fallible;
use crate::expr::{Average, Expr, Observable};
use crate::quantity::{Quantity, Real};
use crate::query::{Instance, Space};

impl Study<'_> {
    pub fn sharp(&self, is_local: bool) -> Fallible<Found> {
        if self.distance.mesh.is_some() {
            return Err(self.on_the_mesh());
        }
        let local = match (&self.distance.local, &self.request.closeness) {
            _ if !is_local => None,
            (Some(local), _) => Some(local),
            (None, Closeness::Eta(_)) => {
                return Err(self
                    .error("the method \"local\" needs `against`")
                    .with_help("it uses the entropy of a named alternative in each state"));
            }
            (None, _) => return Err(self.error("the method \"local\" needs an entropy that depends only on the state")),
        };
        let span = self
            .request
            .horizon
            .as_ref()
            .map_or("in the long run".to_owned(), |length| format!("over a horizon of {length}"));
        let how =
            if is_local { "the entropy folded in state by state" } else { "the exact cumulant generating function" };
        let basis = format!("the Gibbs bound {span}, with {how}");
        let eta = if is_local { 0.0 } else { self.distance.eta.hi() };
        let Some(chain) = self.known.chain() else {
            let density = local.map(|local| match local {
                Local::Formula(density) => density,
                Local::Listed(_) => unreachable!("the model is not listed"),
            });
            return self.without_a_list(self.instance, eta, density, self.request.horizon.as_ref(), basis);
        };
        let rates = match local {
            Some(Local::Listed(rates)) => Some(Reward::of_states(&chain, rates.clone())),
            Some(Local::Formula(density)) => {
                Some(chain.reward(&Observable::of_state(density.clone().max(0)), self.known.span)?)
            }
            None => None,
        };
        let start = || if self.request.starts_stationary { Start::stationary(&chain) } else { Start::initial() };
        let window = self.request.horizon.clone().map(|length| Window { length, start: start() });
        let Ends { range, is_tight } =
            self.on_a_chain(&chain, rates.as_ref().map_or(Budget::Overall(eta), Budget::Local), window.as_ref())?;
        Ok(Found { range, bias: None, basis, is_tight })
    }

    /// Corollary 3.5. κ is the growth rate of the symmetrised generator, which for a reversible model is its own.
    pub fn kappa(&self, eta: f64) -> Fallible<Found> {
        let basis = "Corollary 3.5, with κ from the symmetrised generator".to_owned();
        let Some(chain) = self.known.chain() else {
            if self.instance.is_in_real_steps() {
                return Err(self.error("with `real` states, it needs a diffusion"));
            }
            let status = self.known.balance()?;
            let found = self.without_a_list(&self.instance.as_generator(), eta, None, None, basis)?;
            return Ok(Found { range: found.range.weakened(status), ..found });
        };
        let symmetric = self.known.ask(|query| query.symmetrised(&chain))?;
        let Ends { range, is_tight } = self.on_a_chain(&symmetric, Budget::Overall(eta), None)?;
        Ok(Found { range, bias: None, basis, is_tight })
    }

    fn without_a_list(
        &self,
        instance: &Instance,
        eta: f64,
        density: Option<&Expr>,
        horizon: Option<&Real>,
        basis: String,
    ) -> Fallible<Found> {
        if horizon.is_some() && (self.request.starts_stationary || !instance.model.is_continuous()) {
            return Err(self
                .error("with this `horizon`, the exact generating function needs a finite model")
                .with_help("\"kappa\" holds at every horizon"));
        }
        if instance.model.is_continuous() {
            let range = match eta {
                f64::INFINITY => Quantity::unknown(),
                _ => {
                    self.known.ask(|query| query.continuous_range(instance, &self.request.f, eta, density, horizon))?
                }
            };
            return Ok(Found { range: range.within(&self.known.possible_range()?), bias: None, basis, is_tight: true });
        }
        let (f, space) = (&self.request.f, self.known.ask(|query| query.space(instance))?);
        let Space::Unlisted(unlisted) = &*space else { unreachable!("the caller found no list") };
        let tailed = self.known.ask(|query| query.tailed(unlisted, instance))?;
        let Average::Plain(observable) = Average::new(&f.expr)? else { return Err(unlisted.refusal(self.known.span)) };
        let (range, note) = match eta == 0.0 && density.is_none() {
            true => (tailed.average(f)?, ""),
            false => tailed.range(&observable, f.span, eta, density)?,
        };
        Ok(Found { range, bias: None, basis: format!("{basis}, on a box and its tail{note}"), is_tight: true })
    }

    fn on_a_chain(&self, chain: &Chain, budget: Budget, window: Option<&Window>) -> Fallible<Ends> {
        let f = &self.request.f;
        let ends = |observable: &Observable| Ok(entropy_range(&chain.reward(observable, f.span)?, budget, window));
        let denominator = |bottom: &Observable| Ok(chain.reward(bottom, f.span)?.mean().value());
        range_of_average(Average::new(&f.expr)?, self.own.as_ref().map_or(f64::NAN, Quantity::value), denominator, ends)
    }
}
