//! How far off a model may be before its average crosses a limit.

use super::Period;
use crate::bounds::{descend, enclosing};
use crate::diag::{Diagnostic, Fallible};
use crate::expr::{Average, Expr, Observable};
use crate::interval::{Interval, rational_of};
use crate::model::Dynamics;
use crate::quantity::{Comparison, Quantity, Real};
use crate::query::{Formula, Instance, Query, When};

/// The relative width to aim at.
const ACCURACY: f64 = 1e-7;

/// The average of `sign` times f is to stay at or below `sign` times the limit.
pub struct Target<'a> {
    pub f: &'a Formula,
    pub sign: i64,
    pub limit: Real,
    pub period: Period,
    /// Whether each jump's rate may be off, if only some may.
    pub varies: Option<Vec<bool>>,
}

impl Query<'_> {
    /// The greatest share and the greatest η, each where it has a meaning.
    pub fn tolerance(&mut self, instance: &Instance, target: &Target) -> Fallible<[Option<Quantity>; 2]> {
        let (f, mean) = (target.f, self.own_mean(instance, target.f, &target.period)?);
        let takes_eta = target.varies.is_none() && !matches!(target.period.when, Some(When::At(_)));
        let takes_rates = matches!(instance.model.dynamics, Dynamics::Generator) || !takes_eta;
        if takes_rates {
            self.need_rates(instance)?;
        }
        let crosses = if target.sign > 0 { Comparison::Greater } else { Comparison::Less };
        if crosses.decide(mean.real(), &target.limit) == Some(true) {
            return Ok([takes_rates, takes_eta].map(|is_wanted| is_wanted.then(|| Quantity::exact(0))));
        }
        let (sign, limit) = (Expr::constant(target.sign), Expr::constant(target.limit.clone()));
        // The average of `observable` is to stay at or below `level`. For a ratio G/D, that is G - limit·D and 0.
        let (observable, level) = match Average::new(&f.expr)? {
            Average::Plain(observable) => (observable.times(&sign), target.limit.interval() * target.sign as f64),
            Average::Ratio(top, bottom) => {
                if self.possible(instance, &bottom.formula(instance, f))?.lo() < 0.0 {
                    return Err(Diagnostic::new(f.span, "`tolerance` needs a denominator that is never negative"));
                }
                (top.plus(bottom.times(&-limit)).times(&sign), Interval::ZERO)
            }
        };
        let rates = takes_rates.then(|| self.share_within(instance, target, &observable, level)).transpose()?;
        let eta = takes_eta
            .then(|| self.entropy_within(instance, target, &observable.formula(instance, f), level))
            .transpose()?;
        let mut vetted = |found: Interval| match found.relative_width() > 1e-3 {
            true => self.vetted(enclosing(found), 0.0),
            false => enclosing(found),
        };
        Ok([rates, eta].map(|found| found.map(&mut vetted)))
    }

    /// The greatest average rises with the share. One that keeps it within the level is a lower end, and one at which
    /// some choice of rates passes the level is an upper end.
    fn share_within(
        &mut self,
        instance: &Instance,
        target: &Target,
        observable: &Observable,
        level: Interval,
    ) -> Fallible<Interval> {
        let (proved, n_jumps) = ([0.0, 1.0].map(std::cell::Cell::new), instance.model.jumps.len());
        let excess = |share: f64| -> Fallible<f64> {
            let varies = |jump: usize| target.varies.as_ref().is_none_or(|varies| varies[jump]);
            let shares: Vec<Real> =
                (0..n_jumps).map(|jump| rational_of(if varies(jump) { share } else { 0.0 }).into()).collect();
            let excess = self.greatest(instance, target.f, &shares, &target.period)?(observable, 1)? - level;
            if excess.hi() <= 0.0 {
                proved[0].set(share.max(proved[0].get()));
            } else if excess.lo() > 0.0 {
                proved[1].set(share.min(proved[1].get()));
            }
            Ok(excess.hi())
        };
        // Shares near 100% are the hardest to solve for, so the bracket grows from below.
        let mut ends = [(0.0, excess(0.0)?); 2];
        for share in [0.25, 0.7, 1.0] {
            if ends[1].1 <= 0.0 {
                ends = [ends[1], (share, excess(share)?)];
            }
        }
        let mut last_side = 2;
        for _ in 0..if ends[1].1 > 0.0 { 60 } else { 0 } {
            let [(left, below), (right, above)] = ends;
            if right - left <= ACCURACY * right {
                break;
            }
            // Regula falsi, with the weight of an end that stays halved.
            let place = Some(below / (below - above)).filter(|place| *place > 0.0).unwrap_or(0.5);
            let margin = 0.4 * ACCURACY * right;
            let share = (left + place * (right - left)).clamp(left + margin, right - margin);
            let found = excess(share)?;
            let side = usize::from(found > 0.0);
            ends[1 - side].1 *= if side == last_side { 0.5 } else { 1.0 };
            (ends[side], last_side) = ((share, found), side);
        }
        for share in [1e-6, 1e-4, 1e-2].map(|slack| ends[1].0 * (1.0 + slack)) {
            if share < proved[1].get() {
                excess(share)?;
            }
        }
        Ok(Interval::new(proved[0].get(), proved[1].get()))
    }

    /// Theorem: it is the supremum over c > 0 of c·level - Λ(c). That is concave, so once three points rise and fall,
    /// their chords cap it.
    fn entropy_within(
        &mut self,
        instance: &Instance,
        target: &Target,
        f: &Formula,
        level: Interval,
    ) -> Fallible<Interval> {
        if self.possible(instance, f)?.hi() <= level.lo() {
            return Ok(Interval::INFINITY);
        }
        let horizon = if let Some(When::Over(length)) = &target.period.when { Some(length) } else { None };
        let gain = |c: f64| {
            self.quietly(|quiet| quiet.cgf(instance, f, &rational_of(c).into(), horizon))
                .map(|growth| level * c - growth.interval())
        };
        let guess = self.quietly(|quiet| {
            let (mean, variance) =
                (quiet.certified_mean(instance, f, None).ok()?, quiet.asymptotic_variance(instance, f).ok()?);
            Some(0.1 * (level.mid() - mean.value()) / variance.value())
                .filter(|guess| guess.is_normal() && *guess > 0.0)
        });
        let guess = guess.unwrap_or(1.0);
        gain(guess)?;
        let c = descend(guess, 1e9 * guess, 1e-4, |c| gain(c).map_or(f64::INFINITY, |gain| -gain.lo()));
        let middle = gain(c)?;
        for step in [2f64.powi(-10), 2f64.powi(-6), 0.25] {
            let sides = [c * (1.0 - step), c * (1.0 + step)];
            let (left, right) = (gain(sides[0])?, gain(sides[1])?);
            if left.hi().max(right.hi()) < middle.lo() {
                let stretch = (Interval::point(sides[1]) - c) / (Interval::point(c) - sides[0]);
                let most = middle + ((middle - left) * stretch).max((middle - right) / stretch);
                return Ok(Interval::new(middle.lo(), most.hi()).max(Interval::ZERO));
            }
        }
        Ok(Interval::new(middle.lo().max(0.0), f64::INFINITY))
    }
}

impl Observable {
    fn formula(&self, instance: &Instance, written: &Formula) -> Formula {
        let counted = |(jumps, weight): &(_, Expr)| {
            weight.clone() * Expr::count(instance.model.space, Clone::clone(jumps), written.span)
        };
        Formula {
            expr: self.weights.iter().map(counted).fold(self.state.clone(), |total, term| total + term),
            span: written.span,
        }
    }
}
