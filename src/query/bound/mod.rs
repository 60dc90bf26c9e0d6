//! `bound` and `compare`: the range of an average over every alternative that is close to the model.

mod distance;
mod ingredients;
mod method;
mod sharp;
mod theorems;

pub use method::Method;
pub(super) use theorems::rough;

use super::{Formula, Instance, Period, Query, When};
use crate::diag::{Cause, Diagnostic, Fallible};
use crate::model::Dynamics;
use crate::quantity::{Binary, Quantity, Range, Real, Status};
use distance::Distance;
use ingredients::Ingredients;

pub enum Closeness<'a> {
    Eta(Quantity),
    Against(&'a Instance),
}

pub struct BoundRequest<'a> {
    pub f: Formula,
    pub closeness: Closeness<'a>,
    pub horizon: Option<Real>,
    pub starts_stationary: bool,
    /// Constants to use in place of the best that are known.
    pub alpha: Option<Real>,
    pub beta: Option<Real>,
}

pub struct Bound {
    pub range: Range,
    pub bias: Range,
    pub mean: Quantity,
    /// The average of the alternative, if one was named.
    pub actual: Option<Quantity>,
    pub eta: Option<Quantity>,
    pub method: Method,
    /// The theorem that was used, and what went into it.
    pub basis: String,
}

/// What one method gives.
struct Found {
    range: Quantity,
    /// The distance from the long-run mean, where a theorem bounds that without the mean itself.
    bias: Option<Quantity>,
    basis: String,
    /// Whether the method's solver finished. The range holds either way.
    is_tight: bool,
}

/// One request, with whatever its methods share.
struct Study<'a> {
    instance: &'a Instance,
    request: &'a BoundRequest<'a>,
    known: Ingredients<'a>,
    distance: Distance,
    /// The model's own average, unless there is no certificate for it.
    own: Option<Quantity>,
}

/// Gives `None` in place of an error that says only that there is no certificate.
fn if_certified<T>(answer: Fallible<T>) -> Fallible<Option<T>> {
    match answer {
        Err(error) if matches!(error.cause(), Cause::Undecided | Cause::TooLarge) => Ok(None),
        answer => answer.map(Some),
    }
}

impl Query<'_> {
    pub fn bound(&mut self, instance: &Instance, request: &BoundRequest, method: Method) -> Fallible<Bound> {
        for (name, given, is_used) in
            [("alpha", &request.alpha, method.takes_alpha()), ("beta", &request.beta, method.takes_beta())]
        {
            if given.is_some() && !is_used {
                let message =
                    format!("`{name}` is for a named method that uses it, and \"{}\" does not", method.name());
                return Err(Diagnostic::new(self.span, message));
            }
        }
        let study = self.study(instance, request)?;
        let (method, found) = if method == Method::Best { study.best()? } else { (method, study.by(method)?) };
        if !found.is_tight {
            let message = "the solver stopped short of the narrowest range".to_owned();
            self.warn(message, "the range may be wider than it need be, but it holds");
        }
        Ok(study.finish(method, found))
    }

    /// Every method, with its bound or the reason why it does not apply.
    pub fn compare(&mut self, instance: &Instance, request: &BoundRequest) -> Fallible<Vec<(Method, Fallible<Bound>)>> {
        let study = self.study(instance, request)?;
        Ok(Method::NAMED.map(|method| (method, study.by(method).map(|found| study.finish(method, found)))).into())
    }

    fn study<'a>(&mut self, instance: &'a Instance, request: &'a BoundRequest) -> Fallible<Study<'a>> {
        self.need_markov(instance)?;
        if let Dynamics::Euler(_) = instance.model.dynamics {
            return Err(Diagnostic::new(self.span, "a scheme can be only the `against` of a bound")
                .with_help("its diffusion is the model"));
        }
        let (f, known) = (&request.f, Ingredients::new(self, instance, &request.f));
        let period =
            Period { when: request.horizon.clone().map(When::Over), starts_stationary: request.starts_stationary };
        let mut own = match instance.model.is_continuous() {
            true => self.quietly(|quiet| quiet.own_mean(instance, f, &period)),
            false => self.own_mean(instance, f, &period),
        };
        if request.horizon.is_none() {
            own = known.keep_mean(own);
        }
        Ok(Study { instance, request, known, own: if_certified(own)?, distance: self.distance(instance, request)? })
    }
}

impl Study<'_> {
    fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.known.span, message)
    }

    fn by(&self, method: Method) -> Fallible<Found> {
        if let Some((obstacle, range)) = &self.distance.beyond {
            let what = if range.interval().is_finite() { "only the range of f itself" } else { "no finite range" };
            return Ok(Found {
                range: range.clone(),
                bias: None,
                basis: format!("{what}, since {obstacle}"),
                is_tight: true,
            });
        }
        match method {
            Method::Best => unreachable!("the caller names a method"),
            Method::Sharp | Method::Local => self.sharp(method == Method::Local),
            _ => self.under_the_invariant_law(method),
        }
    }

    /// No other method can improve on an exact generating function, so they are tried only where that falls short.
    fn best(&self) -> Fallible<(Method, Found)> {
        let (exact, others) = Method::NAMED.split_at(2);
        let mut tried: Vec<_> = exact.iter().map(|&method| (method, self.by(method))).collect();
        let is_exact = |found: &Found| found.is_tight && (found.range.interval().is_finite() || self.known.is_listed());
        if self.instance.model.is_continuous() || !tried[0].1.as_ref().is_ok_and(is_exact) {
            // For a reversible model κ is the sharp bound again.
            let is_new = |method: &&Method| **method != Method::Kappa || self.request.horizon.is_some();
            tried.extend(others.iter().rev().filter(is_new).map(|&method| (method, self.by(method))));
        }
        let possible = self.known.possible().map_or(f64::INFINITY, |possible| possible.width());
        let rank = |found: &Found| {
            let shown = found.bias.as_ref().unwrap_or(&found.range);
            let n_infinite = [shown.lo(), shown.hi()].iter().filter(|end| end.is_infinite()).count();
            let finite = |end: f64| if end.is_finite() { end } else { 0.0 };
            let says_nothing = found.bias.is_none() && possible.is_finite() && shown.interval().width() >= possible;
            let is_proved = shown.status() == Status::Certified;
            (
                (n_infinite, says_nothing, !is_proved),
                finite(found.range.hi()) - finite(found.range.lo()),
                shown.interval().width(),
            )
        };
        let (mut best, mut first_error) = (None::<(Method, Found)>, None);
        for (method, found) in tried {
            match found {
                Ok(found) if best.as_ref().is_none_or(|(_, best)| rank(&found) < rank(best)) => {
                    best = Some((method, found))
                }
                Ok(_) => {}
                // Without a list of the states, the most telling reason is that of the theorem that needs least.
                Err(error)
                    if first_error.is_none() || (method == Method::Poincare && self.known.is_beyond_listing()) =>
                {
                    first_error = Some(error)
                }
                Err(_) => {}
            }
        }
        match (best, first_error) {
            (None, Some(error)) if self.instance.model.is_continuous() => {
                let basis = format!("only the range of f itself, since {}", error.message());
                Ok((Method::Best, Found { range: self.known.possible_range()?, bias: None, basis, is_tight: true }))
            }
            (best, error) => best.ok_or_else(|| error.expect("some method was tried")),
        }
    }

    fn finish(&self, method: Method, found: Found) -> Bound {
        let Distance { eta, actual, .. } = &self.distance;
        let is_settled = self.request.horizon.is_none() || self.request.starts_stationary;
        let mean = match &self.own {
            Some(own) => own.clone(),
            None if is_settled => self.known.mean().unwrap_or_else(|_| Quantity::unknown()),
            // The model is one of its own alternatives.
            None => found.range.clone(),
        };
        let attained = self.own.iter().chain(actual).cloned().collect();
        let mut bound = Bound::new(Range::new(found.range.weakened(eta.status()), attained), mean, method, found.basis);
        if let (Some(bias), true) = (found.bias, is_settled) {
            let moved = actual.iter().filter_map(|actual| actual.binary(Binary::Sub, &bound.mean).ok());
            let attained = std::iter::once(Quantity::exact(0)).chain(moved).collect();
            bound.bias = Range::new(bias.within(bound.bias.whole()).weakened(eta.status()), attained);
        }
        Bound { eta: Some(eta.clone()), actual: actual.clone(), ..bound }
    }
}

impl Bound {
    pub(super) fn new(range: Range, mean: Quantity, method: Method, basis: String) -> Bound {
        let bias = range
            .map(|average| average.binary(Binary::Sub, &mean))
            .unwrap_or_else(|_| Range::new(Quantity::unknown(), Vec::new()));
        Bound { range, bias, mean, actual: None, eta: None, method, basis }
    }
}
