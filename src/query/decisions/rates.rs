//! `bound` with `rates`: the exact extremes, when each jump's rate may be off by a share of itself.

use super::Period;
use crate::bounds::{Ends, enclosing, range_of_average, two_sided};
use crate::diag::{Cause, Diagnostic, Fallible};
use crate::expr::{Average, Expr, Observable};
use crate::interval::Interval;
use crate::model::{Clock, Dynamics};
use crate::quantity::{Range, Real};
use crate::query::{Bound, Formula, Instance, Method, Query, Space};

/// The relative accuracy to aim at for a finite time.
const GAP: f64 = 1e-6;
/// One end of a heavier model keeps every thread busy, and two at once would crowd each other out of the cache.
const LARGE: usize = 1_000_000;

/// Encloses the greatest average of `sign` times an observable.
pub(super) type Greatest<'a> = Box<dyn Fn(&Observable, i64) -> Fallible<Interval> + Sync + 'a>;

impl Query<'_> {
    /// There is a share for each jump.
    pub fn bound_by_rates(
        &mut self,
        instance: &Instance,
        f: &Formula,
        shares: &[Real],
        period: &Period,
    ) -> Fallible<Bound> {
        let greatest = self.greatest(instance, f, shares, period)?;
        let (mean, average) = (self.own_mean(instance, f, period)?, Average::new(&f.expr)?);
        let (possible, mut attained) = (self.possible(instance, f)?, vec![mean.clone()]);
        let both = |observable: &Observable| {
            let (upper, lower) = match instance.weight() > LARGE {
                true => (greatest(observable, 1), greatest(observable, -1)),
                false => rayon::join(|| greatest(observable, 1), || greatest(observable, -1)),
            };
            Ok([upper?, lower?])
        };
        let ends = |extremes: [Interval; 2]| {
            let size = extremes.iter().map(|end| end.hi().abs()).filter(|end| end.is_finite()).fold(0.0, f64::max);
            let is_tight =
                extremes.iter().all(|end| end.width() <= 1e-3 * size || end.lo() == f64::NEG_INFINITY || size < 1e-15);
            Ends { range: two_sided(extremes.map(Interval::hi)), is_tight }
        };
        let Ends { range, mut is_tight } = match &average {
            Average::Plain(observable) => {
                let [upper, lower] = both(observable)?;
                attained.extend([upper, -lower].into_iter().filter(|end| end.is_finite()).map(enclosing));
                ends([upper, lower])
            }
            Average::Ratio(..) => {
                let own = |bottom: &Observable| Ok(greatest(bottom, 1)?.mid());
                range_of_average(average, mean.value(), own, |observable| both(observable).map(ends))?
            }
        };
        let mut basis =
            format!("the extremes {}, over every choice of rates in each state and at each time", period.words());
        if !range.interval().is_finite() && self.listed(instance)?.is_none() {
            basis += "; some choice was not shown to be stable, which leaves only the range of f";
            is_tight = true;
        }
        if !is_tight {
            self.warn(
                "the ends of this range were not shown to be attained".to_owned(),
                "it may be wider than it need be, but it holds",
            );
        }
        Ok(Bound::new(Range::new(range.within(&possible), attained), mean, Method::Sharp, basis))
    }

    pub(super) fn need_rates(&self, instance: &Instance) -> Fallible<()> {
        match instance.model.dynamics {
            Dynamics::Generator => self.need_markov(instance),
            _ => Err(Diagnostic::new(
                self.span,
                "`rates` is for a generator, and this model is not one",
            )
            .with_help("use `params`, or `against` a second model, or `eta` (about 0.005 for 10% on each probability of a chain)")),
        }
    }

    pub(super) fn greatest<'a>(
        &self,
        instance: &'a Instance,
        f: &'a Formula,
        shares: &'a [Real],
        period: &'a Period,
    ) -> Fallible<Greatest<'a>> {
        self.need_rates(instance)?;
        let (context, span) = (self.context, self.span);
        Ok(match (&*self.space(instance)?, &period.when) {
            (Space::Listed(chain), when) => {
                let (chain, start) = (chain.clone(), when.as_ref().map(|when| (when, period.start(chain))));
                Box::new(move |observable, sign| {
                    let control = chain.reward(observable, f.span)?.control(shares, sign as f64);
                    Ok(start
                        .as_ref()
                        .map_or_else(
                            || control.long_run(),
                            |(when, start)| control.transient(Clock::Continuous, when, start, GAP),
                        )
                        .value)
                })
            }
            (Space::Unlisted(unlisted), None) if !unlisted.is_bounded() => {
                let unlisted = unlisted.within(shares);
                let is_stable = match self.tailed(&unlisted, instance) {
                    Err(error) if error.cause() == Cause::Undecided => false,
                    tailed => tailed.map(|_| true)?,
                };
                Box::new(move |observable, sign| match is_stable {
                    true => Query { context, span, warnings: &mut Vec::new() }
                        .tailed(&unlisted, instance)?
                        .mean(&observable.times(&Expr::constant(sign)), f.span),
                    false => Ok(Interval::ENTIRE),
                })
            }
            (Space::Unlisted(unlisted), _) => return Err(unlisted.refusal(self.span)),
        })
    }
}
