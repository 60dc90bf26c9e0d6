//! Means and generating functions on the whole space, from a box and its tail.

use super::boxed::Boxed;
use super::proposal::{bases, least};
use super::{Tailed, no_certificate};
use crate::bounds::minimise;
use crate::chain::{Cgf, Extreme, LongRun, Start, Tilt, When};
use crate::diag::{Fallible, Span};
use crate::expr::{Average, Expr, Observable, sum};
use crate::interval::{Interval, rational_of};
use crate::model::{Clock, Move};
use crate::prove::{Outcome, Prover};
use crate::quantity::{Binary, Comparison, Quantity, Unary};
use crate::query::Formula;

impl Tailed<'_> {
    fn weight(&self, observable: &Observable, own: &Move) -> Expr {
        observable.weight(&self.space.model.jumps[own.jump].name)
    }

    /// The state part, and what each move earns per unit time. They must have values everywhere.
    fn parts(&self, observable: &Observable, span: Span) -> Fallible<Vec<Expr>> {
        let counted = self
            .space
            .moves
            .iter()
            .map(|own| (own, self.weight(observable, own)))
            .filter(|(_, weight)| !weight.is_zero());
        let parts: Vec<Expr> =
            std::iter::once(observable.state.clone()).chain(counted.map(|(own, weight)| own.times(weight))).collect();
        match Prover::with_share(4).given_a_value(&Expr::all(parts.iter().map(Expr::is_defined)), &self.space.cover) {
            Outcome::Proved => Ok(parts),
            Outcome::Refuted(at) => {
                Err(no_certificate(span, format!("this has no value when {}", self.space.model.describe_point(&at))))
            }
            Outcome::Open(_) => Err(no_certificate(span, "this was not shown to have a value in every state")),
        }
    }

    fn exit_rate(&self) -> Expr {
        sum(self.space.moves.iter().map(|own| own.times(Expr::constant(1))))
    }

    /// A box, and for each group of functions, a bound on the mean of their absolute values outside it.
    fn box_for<const N: usize>(
        &self,
        groups: [&[Expr]; N],
        tolerance: f64,
        span: Span,
    ) -> Fallible<(Boxed, [Interval; N])> {
        let each: Vec<Vec<i64>> = groups.concat().iter().map(|part| self.limits_for(part, tolerance)).collect();
        let largest: Vec<i64> =
            (0..each[0].len()).map(|k| each.iter().map(|limits| limits[k]).fold(0, i64::max)).collect();
        let inner = if self.fits(&largest) { largest } else { each[0].clone() };
        let (outside, mut prover) = (self.space.outside(&inner), Prover::default());
        let mut share =
            |part: &Expr| Interval::new(0.0, prover.magnitude(&(part.clone() / self.tail.u.clone()), &outside));
        let shares = groups.map(|group| group.iter().map(&mut share).sum::<Interval>() * self.tail.moment);
        if !shares.iter().all(|share| share.is_finite()) {
            return Err(no_certificate(
                span,
                "the mean was not shown to exist: this grows faster than the law is known to fall",
            ));
        }
        Ok((self.boxed(inner)?, shares))
    }

    /// Theorem: extend the box's Poisson solution u by one of its own values. In the inner box F + Au is then as it was,
    /// within m. Elsewhere it is within |F| + |m| + q·osc(u) of that, where q is the exit rate. The mean of this error
    /// is at most μ[U] times its greatest ratio to U; and μ[Au] = 0, since u is bounded and μ[q] is finite.
    ///
    /// With shares it is the same for the greatest average, where rates are at most twice their own.
    pub(in crate::query) fn mean(&self, observable: &Observable, span: Span) -> Fallible<Interval> {
        let earned = self.parts(observable, span)?;
        let (mut tolerance, mut mean) = (1e-16, Interval::ENTIRE);
        for _ in 0..3 {
            let (boxed, [earned, moving, chance]) =
                self.box_for([&earned, &[self.exit_rate()], &[Expr::constant(1)]], tolerance, span)?;
            let (reward, is_exact) = (boxed.chain.reward(observable, span)?, self.space.shares.is_empty());
            let (within, oscillation) = match is_exact {
                true => reward.poisson_bounds(),
                false => {
                    let Extreme { value, variation, .. } = reward.control(&self.space.shares, 1.0).long_run();
                    (value, variation)
                }
            };
            let error =
                ((earned + chance * within.magnitude() + moving * oscillation) * if is_exact { 1.0 } else { 2.0 }).hi();
            mean = mean.intersect(within + Interval::within(error));
            let goal = (1e-10 * within.magnitude()).max(within.width());
            if error <= goal || !mean.is_finite() {
                break;
            }
            tolerance *= (0.01 * goal / error).max(1e-60);
        }
        Ok(mean.intersect(self.possible(observable)))
    }

    /// Where the average must lie, whatever the rates.
    fn possible(&self, observable: &Observable) -> Interval {
        let (mut prover, cover) = (Prover::default(), &self.space.cover);
        let weights = observable
            .weights
            .iter()
            .map(|(_, weight)| prover.range(weight, cover))
            .fold(Interval::ZERO, Interval::hull);
        prover.range(&observable.state, cover) + weights * Interval::NON_NEGATIVE
    }

    pub fn average(&self, f: &Formula) -> Fallible<Quantity> {
        match Average::new(&f.expr)? {
            Average::Plain(observable) => self.mean(&observable, f.span).map(Quantity::certified),
            Average::Ratio(top, bottom) => {
                let [top, bottom] = [top, bottom].map(|part| self.mean(&part, f.span).map(Quantity::certified));
                top?.binary(Binary::Div, &bottom?).map_err(|fault| fault.at(f.span))
            }
        }
    }

    /// Theorem: until the process leaves a box, it is the box's own chain. What it earns afterwards is at most the chance
    /// of having left, times the most that the inner box earns; plus E U times the greatest ratio to U outside that. By
    /// the drift condition, E U never exceeds both its start and the bound on μ[U].
    pub fn transient_mean(&self, f: &Formula, when: &When) -> Fallible<Quantity> {
        let Average::Plain(observable) = Average::new(&f.expr)? else { return Err(f.only_in_the_long_run()) };
        let (model, earned) = (&self.space.model, self.parts(&observable, f.span)?);
        let start: Vec<Interval> = model.variables.iter().map(|variable| variable.start().interval()).collect();
        let surplus = (crate::prove::enclose(&self.tail.u, &start) / self.tail.moment).max(Interval::ONE);
        let (boxed, [outside, _]) = self.box_for([&earned, &[self.exit_rate()]], 1e-18 / surplus.hi(), f.span)?;
        let (killed, has_left) = (self.with_exit(&boxed.outer, false)?, model.variable(model.variables.len()));
        let state = has_left.clone().then_else(Expr::constant(0), observable.state.clone());
        let reward = killed.reward(&Observable { state, ..observable.clone() }, f.span)?;
        let (When::At(time) | When::Over(time)) = when;
        let left = killed
            .reward(&Observable::of_state(has_left), f.span)?
            .transient_mean(&When::At(time.clone()), &Start::initial());
        let (mut prover, inside) = (Prover::default(), self.space.inside(&boxed.inner));
        let most: Interval = earned.iter().map(|part| Interval::point(prover.magnitude(part, &inside))).sum();
        let error = (left.interval() * most + outside * surplus).hi();
        let mean = reward.transient_mean(when, &Start::initial()).interval() + Interval::within(error);
        Ok(Quantity::certified(mean.intersect(self.possible(&observable))))
    }

    /// Theorem: with u as for a mean, σ is within σ(r) of √μ[Σ q δ²], and σ²(r) ≤ 2α μ[r²] for a Poincaré constant α.
    /// Outside the inner box, δ² ≤ 2w² + 2 osc(u)², and the square of a sum of k terms is at most k times their squares.
    pub fn asymptotic_variance(&self, f: &Formula, alpha: f64) -> Fallible<Quantity> {
        let Average::Plain(observable) = Average::new(&f.expr)? else { return Err(f.only_in_the_long_run()) };
        let squares: Vec<Expr> = self.parts(&observable, f.span)?.into_iter().map(Expr::square).collect();
        let counted: Vec<Expr> =
            self.space.moves.iter().map(|own| own.times(self.weight(&observable, own).square())).collect();
        let groups = [&squares[..], &counted, &[self.exit_rate().square()], &[self.exit_rate()], &[Expr::constant(1)]];
        let (boxed, [earned, counted, moving_squared, moving, chance]) = self.box_for(groups, 1e-40, f.span)?;
        let [(within, step), (noise, noise_step)] = boxed.chain.reward(&observable, f.span)?.martingale_bounds();
        let step = Interval::point(step).square();
        let noise_error = (counted + moving * step) * 2.0 + chance * noise.magnitude() + moving * noise_step;
        let outside = (earned + chance * within.square() + moving_squared * step) * (squares.len() + 2) as f64;
        let error = ((Interval::point(within.width()).square() + outside) * alpha * 2.0).sqrt();
        let sigma =
            (noise + Interval::within(noise_error.hi())).max(Interval::ZERO).sqrt() + Interval::within(error.hi());
        Ok(Quantity::certified(sigma.max(Interval::ZERO).square()))
    }

    /// An upper bound on the growth rate of E exp(∫f), near the `estimate` that the box alone gives.
    ///
    /// Theorem: a function g that is bounded away from 0, with f + Ag/g ≤ λ everywhere, bounds it by λ. Outside the box g is
    /// a geometric g₀, for which that is proved by algebra. Inside it is the Perron vector of the box joined to one state
    /// that stands for g₀ and grows at the rate λ. Where that is nowhere above g₀, it cannot spoil the rows outside.
    fn growth_above(&self, f: &Observable, boxed: &Boxed, estimate: f64, scale: f64) -> Fallible<f64> {
        let (space, model) = (self.space, &self.space.model);
        let tilt = |own: &Move| self.weight(f, own).apply(Unary::Exp);
        let sample = space.sample(&boxed.inner, &f.state, &tilt);
        let logs = least(vec![0.3; self.tail.n_features], |logs| sample.worst(logs, false));
        let (bases, sampled) = (bases(&logs), sample.worst(&logs, false));
        let growth = space.growth(&bases, &tilt);
        let ratio =
            f.state.clone() + if model.clock() == Clock::Discrete { growth.apply(Unary::Log1p) } else { growth };
        // g₀ is scaled to be about 1 at the corner of the box.
        let corner = boxed.outer.iter().copied().chain(std::iter::repeat(0)).map(Expr::constant);
        let exponents = space.features().into_iter().zip(corner).map(|(feature, corner)| feature - corner);
        let log_outside = sum(bases
            .iter()
            .zip(exponents)
            .map(|(base, exponent)| Expr::constant(base.clone()).apply(Unary::Log) * exponent));
        let mut chain = None;
        for slack in [1e-9, 1e-6, 1e-3, 0.3] {
            let level = estimate.max(sampled) + slack * scale;
            if !(level - estimate <= 10.0 * scale && level.is_finite()) {
                break;
            }
            let below = ratio.clone().is(Comparison::LessOrEqual, Expr::constant(rational_of(level)));
            if !matches!(Prover::with_share(20).given_a_value(&below, &space.outside(&boxed.inner)), Outcome::Proved) {
                continue;
            }
            let built = chain.take().map_or_else(|| self.with_exit(&boxed.outer, true), Ok)?;
            let chain = &*chain.insert(built);
            let exits = space.moves.iter().enumerate().map(|(k, own)| (self.exits(k), own.after(&log_outside)));
            let state =
                model.variable(model.variables.len()).then_else(Expr::constant(rational_of(level)), f.state.clone());
            let reward = chain
                .reward(&Observable { state, weights: f.weights.iter().cloned().chain(exits).collect() }, self.span)?;
            let mut perron = LongRun::new(Tilt { reward: &reward, sign: 1.0, fixed: None });
            let (root, vector) = perron.with_vector(1.0);
            let Some(exit) =
                (0..chain.n_states()).find(|&x| chain.codes(x).last() == Some(&1)).filter(|_| chain.is_irreducible())
            else {
                break;
            };
            let is_below = |x: usize| {
                let sides: Vec<Interval> =
                    chain.codes(x).into_iter().map(|code| Interval::point(code as f64)).collect();
                x == exit
                    || (vector[x] - vector[exit]).interval().hi() <= crate::prove::enclose(&log_outside, &sides).lo()
            };
            if root.hi() <= level + 10.0 * slack * scale && (0..chain.n_states()).all(is_below) {
                return Ok(root.hi().max(level));
            }
        }
        Ok(f64::INFINITY)
    }

    /// Boxes of growing size, for a search that ends when they agree with their certificates.
    fn boxes(&self) -> impl Iterator<Item = Fallible<Boxed>> {
        let doubled = |limits: &Vec<i64>| {
            Some(limits.iter().map(|limit| 2 * limit).collect::<Vec<_>>())
                .filter(|limits| limits.iter().map(|&limit| limit as f64).product::<f64>() < 3e5)
        };
        std::iter::successors(Some(self.limits_for(&Expr::constant(1), 1e-16)), doubled)
            .take(6)
            .map(|limits| self.boxed(limits))
    }

    /// Killing the process when it leaves a box only lowers the expectation.
    pub fn cgf(&self, f: &Formula) -> Fallible<Quantity> {
        let Average::Plain(observable) = Average::new(&f.expr)? else { return Err(f.only_in_the_long_run()) };
        self.parts(&observable, f.span)?;
        let mut growth = Interval::ENTIRE;
        for boxed in self.boxes() {
            let (boxed, model) = (boxed?, &self.space.model);
            let killed = self.with_exit(&boxed.outer, false)?;
            let state = model
                .variable(model.variables.len())
                .then_else(Expr::constant(rational_of(-1e300)), observable.state.clone());
            let reward = killed.reward(&Observable { state, ..observable.clone() }, f.span)?;
            let least = LongRun::new(Tilt { reward: &reward, sign: 1.0, fixed: None }).at(1.0).lo();
            let least = if least > -1e299 { least } else { f64::NEG_INFINITY };
            let most = self.growth_above(&observable, &boxed, least, least.abs().max(1e-12))?;
            growth = growth.intersect(Interval::new(least, most));
            if growth.relative_width() < 1e-7 {
                break;
            }
        }
        Ok(Quantity::certified(growth))
    }

    /// The sharp range, and a note on any end that is infinite. An entropy `density` is folded in state by state.
    pub fn range(
        &self,
        observable: &Observable,
        span: Span,
        eta: f64,
        density: Option<&Expr>,
    ) -> Fallible<(Quantity, &'static str)> {
        let density = density.map(|density| Observable::of_state(density.clone()));
        density.iter().try_for_each(|density| self.parts(density, span).map(drop))?;
        self.parts(observable, span)?;
        let possible = self.possible(observable);
        let end = |sign: f64| -> Fallible<f64> {
            let (mut best, mut failures) = ((possible * sign).hi(), 0);
            for boxed in self.boxes().take_while(|_| eta.is_finite()) {
                let boxed = boxed?;
                let reward = boxed.chain.reward(observable, span)?;
                let fixed = density.as_ref().map(|density| boxed.chain.reward(density, span)).transpose()?;
                let mut cgf = LongRun::new(Tilt { reward: &reward, sign, fixed: fixed.as_ref() });
                minimise(&mut cgf, eta, (reward.range() * sign).hi(), reward.size());
                let Some((c, within)) = cgf.certify().filter(|(c, within)| *c > 0.0 && within.hi().is_finite()) else {
                    break;
                };
                let estimate = (within.hi() + eta) / c;
                if estimate < best {
                    let scaled = observable.times(&Expr::constant(rational_of(sign * c)));
                    let scaled = density.iter().cloned().fold(scaled, Observable::plus);
                    let growth = self.growth_above(&scaled, &boxed, within.hi(), within.hi().abs() + eta)?;
                    (best, failures) = (
                        best.min(((Interval::point(growth) + eta) / c).hi()),
                        failures + usize::from(growth.is_infinite()),
                    );
                }
                if best - estimate <= 1e-7 * estimate.abs() || failures == 3 {
                    break;
                }
            }
            Ok(best)
        };
        let (upper, lower) = rayon::join(|| end(1.0), || end(-1.0));
        let range = Interval::new(-lower?, upper?);
        let note = "; an end is infinite because no geometric tail holds f down, as when long excursions cost an alternative too little";
        Ok((Quantity::certified(range), if range.is_finite() { "" } else { note }))
    }
}
