//! The change in a long-run mean, in per cent, for one per cent more of each rate and each param.

use indexmap::IndexMap;

use super::Open;
use crate::bounds::enclosing;
use crate::chain::{Chain, Gradient, Reward};
use crate::diag::{Diagnostic, Fallible};
use crate::expr::{Average, Derivatives, Expr, Name, Observable, Tape, sum};
use crate::interval::{Ball, Interval};
use crate::model::Dynamics;
use crate::prove::Algebra;
use crate::quantity::{Binary, Comparison, Quantity, Real, Status};
use crate::query::{Formula, Instance, Query, Space};

#[derive(Default)]
pub struct Sensitivity {
    pub params: Vec<(Name, Quantity)>,
    pub jumps: Vec<(Name, Quantity)>,
}

/// θ times the derivative in θ, at its value.
fn elasticity(expr: &Expr, value: &Real) -> Expr {
    Expr::constant(value.clone()) * Open::at(&Derivatives::new(Open::FIRST).of(expr), value)
}

/// How one param moves a chain: the share by which each move's rate changes, as a number or else state by state.
struct Pull<'a> {
    place: usize,
    even: Vec<Real>,
    uneven: Vec<Option<Reward<'a>>>,
}

impl Query<'_> {
    /// Each of the `opened` has one param open. It is left out if the mean does not depend on it smoothly, or not at all.
    pub fn sensitivity(&mut self, instance: &Instance, f: &Formula, opened: &[Open]) -> Fallible<Sensitivity> {
        self.need_markov(instance)?;
        if instance.model.is_continuous() {
            return self.continuous_sensitivity(instance, f, opened);
        }
        let flat = self.flat(instance)?;
        let (chain, status, slack) = match &*self.space(&flat)? {
            Space::Listed(chain) => (chain.clone(), Status::Certified, 0.0),
            Space::Unlisted(unlisted) => {
                let state = if f.expr.has_counts() { Expr::constant(0) } else { f.expr.clone() };
                let whole = self.quietly(|quiet| quiet.certified_mean(instance, f, None))?.interval();
                let chain = self.tailed(unlisted, &flat)?.nearly_all(&state)?;
                let inside = self.quietly(|quiet| quiet.average(&chain, &Average::new(&f.expr)?, f, None))?.interval();
                let doubt = whole.hull(inside).relative_width();
                if !(whole.is_finite() && (doubt <= 1e-6 || whole.contains(0.0))) {
                    return Err(Diagnostic::new(f.span, "no finite box was shown to hold nearly all of this mean")
                        .with_help("`truncate` the model"));
                }
                // A derivative leans on the tail more than the mean does.
                (chain.into(), Status::Numerical, 1e-9 + 100.0 * doubt)
            }
        };
        self.need_one_class(&chain, "`sensitivity`")?;
        let of_part = |pick: fn(Average) -> Option<Observable>| match pick(Average::new(&f.expr)?) {
            Some(observable) => self.on_a_chain(&chain, f, &observable, opened, pick).map(Some),
            None => Ok(None),
        };
        let top = of_part(|(Average::Plain(top) | Average::Ratio(top, _))| Some(top))?.expect("there is a first part");
        let bottom = of_part(|average| if let Average::Ratio(_, bottom) = average { Some(bottom) } else { None })?;
        // The logarithm of a ratio is a difference.
        let [params, jumps] = [0, 1].map(|k| {
            let less =
                |name: &Name| bottom.as_ref().map_or(Some(Interval::ZERO), |bottom| bottom[k].get(name).copied());
            let entries = top[k].iter().filter_map(|(name, &own)| Some((name.clone(), own - less(name)?)));
            entries.map(|(name, value)| (name, enclosing(value + Interval::within(slack)).weakened(status))).collect()
        });
        Ok(Sensitivity { params, jumps })
    }

    fn need_a_sign(&self, mean: Interval, f: &Formula) -> Fallible<()> {
        match mean.contains(0.0) {
            true => Err(Diagnostic::new(
                f.span,
                "the mean is 0, or too close to it to tell, so a change in per cent has no meaning",
            )
            .with_help("add a constant to f")),
            false => Ok(()),
        }
    }

    /// For the params and for the jumps. `pick` takes the observable out of an average.
    fn on_a_chain(
        &self,
        chain: &Chain,
        f: &Formula,
        observable: &Observable,
        opened: &[Open],
        pick: fn(Average) -> Option<Observable>,
    ) -> Fallible<[IndexMap<Name, Interval>; 2]> {
        let (jumps, reward) = (&chain.model().jumps, chain.reward(observable, f.span)?);
        let gradient = Gradient::new(&reward);
        self.need_a_sign(gradient.mean, f)?;
        let pulls: Vec<Pull> = (0..opened.len()).filter_map(|place| self.pull(chain, place, &opened[place])).collect();

        // Moves that have one name, and that every param pulls alike, share one sum.
        let mut groups = indexmap::IndexSet::new();
        let group =
            |k: usize| (jumps[k].name.name.clone(), pulls.iter().map(|pull| pull.even[k].clone()).collect::<Vec<_>>());
        let group_of: Vec<usize> = (0..jumps.len()).map(|k| groups.insert_full(group(k)).0).collect();
        let uneven: Vec<&Pull> = pulls.iter().filter(|pull| pull.uneven.iter().any(Option::is_some)).collect();
        let sums = gradient.along(groups.len() + uneven.len(), |k, x, jump| match k.checked_sub(groups.len()) {
            None => Ball::point((group_of[jump] == k).into()),
            Some(k) => uneven[k].uneven[jump].as_ref().map_or(Ball::ZERO, |shares| shares.state(x)),
        });

        let mut by_name: IndexMap<Name, Interval> = IndexMap::new();
        if matches!(chain.model().dynamics, Dynamics::Generator) {
            for ((name, _), &sum) in groups.iter().zip(&sums).filter(|((name, _), _)| !name.is_empty()) {
                let total = by_name.entry(name.clone()).or_insert(Interval::ZERO);
                *total = *total + sum / gradient.mean;
            }
        }
        let of_param = |(column, pull): (usize, &Pull)| {
            let open = &opened[pull.place];
            let (name, value) = (&open.names[0], &open.values[0]);
            let even: Interval =
                groups.iter().zip(&sums).map(|((_, shares), &sum)| sum * shares[column].interval()).sum();
            let rest = uneven
                .iter()
                .position(|other| other.place == pull.place)
                .map_or(Interval::ZERO, |k| sums[groups.len() + k]);
            let direct = pick(Average::new(&open.f).ok()?)?.map(|part| elasticity(&part, value));
            let is_read =
                Open::is_read_by(&open.f) || open.model.moves()?.iter().any(|own| Open::is_read_by(&own.rate));
            let direct = if Open::is_read_by(&open.f) {
                chain.reward(&direct, f.span).ok()?.mean().interval()
            } else {
                Interval::ZERO
            };
            is_read.then(|| (name.clone(), (even + rest + direct) / gradient.mean))
        };
        Ok([pulls.iter().enumerate().filter_map(of_param).collect(), by_name])
    }

    /// `None` if the param shapes the chain, or a rate has no derivative in it, or it would open an edge.
    fn pull<'c>(&self, chain: &'c Chain, place: usize, open: &Open) -> Option<Pull<'c>> {
        let value = &open.values[0];
        let moves = open.model.moves().filter(|moves| moves.len() == chain.model().jumps.len())?;
        let guards =
            open.model.jumps.iter().flat_map(|jump| jump.factors.iter().flatten()).map(|command| &command.guard);
        let updates = moves.iter().flat_map(|own| &own.updates).map(|update| &update.value);
        let is_shaped = guards.chain(&open.model.constraint).chain(updates).any(Open::is_read_by);
        (!is_shaped).then_some(())?;
        let (mut pull, mut algebra, mut doubts) =
            (Pull { place, even: Vec::new(), uneven: Vec::new() }, Algebra::default(), Vec::new());
        let (zero, mut tape, mut seen) = (|| Expr::constant(0), Tape::default(), hashbrown::HashSet::new());
        for own in &moves {
            let (guard, rate, change) =
                (Open::at(&own.guard, value), Open::at(&own.rate, value), elasticity(&own.rate, value));
            let proportional = algebra
                .ratio(&change, &rate)
                .filter(|_| change.is_total() || tape.add(&change.is_defined()) == tape.add(&rate.is_defined()));
            let is_on = guard.clone().and(rate.clone().is(Comparison::NotEqual, zero()));
            let opens = guard
                .and(rate.clone().is(Comparison::Equal, zero()))
                .and(change.clone().is(Comparison::NotEqual, zero()));
            doubts.extend((proportional.is_none() && seen.insert(tape.add(&opens))).then_some(opens));
            let shares = Observable::of_state(is_on.then_else(change / rate, zero()));
            pull.uneven.push(proportional.is_none().then(|| chain.reward(&shares, self.span)).transpose().ok()?);
            pull.even.push(proportional.map_or(Real::ZERO, Real::from));
        }
        let opens = || {
            chain
                .reward(&Observable::of_state(sum(doubts.clone())), self.span)
                .map_or(true, |reward| reward.range().hi() > 0.0)
        };
        (doubts.is_empty() || !opens()).then_some(pull)
    }

    /// Theorem: for a law e^-E, the derivative is μ[∂f] - Cov(f, ∂E). If f + Au is constant, it is μ[∂f + (∂A)u].
    fn continuous_sensitivity(&mut self, instance: &Instance, f: &Formula, opened: &[Open]) -> Fallible<Sensitivity> {
        let mean = self.certified_mean(instance, f, None)?;
        self.need_a_sign(mean.interval(), f)?;
        let (mut found, potential) = (Sensitivity::default(), instance.poisson_solution(&f.expr));
        for open in opened {
            let (name, value) = (&open.names[0], &open.values[0]);
            let through_the_law = match (&potential, &open.model.dynamics) {
                (Some(u), Dynamics::Diffusion(_) | Dynamics::Kernel(_)) => open.model.drift(u).ok(),
                (_, Dynamics::Diffusion(own))
                    if instance.model.energy().is_some() && own.drift.iter().all(Expr::is_zero) =>
                {
                    let is_even = (0..own.drift.len()).all(|i| {
                        Algebra::default().poly(&(own.covariance(i, i) - own.covariance(0, 0))).0.is_empty()
                            && own.noise[i].len() == 1
                    });
                    let energy = own
                        .potential
                        .clone()
                        .filter(|_| is_even)
                        .map(|potential| potential * Expr::constant(2) / own.covariance(0, 0));
                    energy.map(|energy| (Expr::constant(mean.real().clone()) - f.expr.clone()) * energy)
                }
                _ => {
                    return Err(Diagnostic::new(
                        self.span,
                        "with `real` states, `sensitivity` needs a polynomial of a linear model, or a potential",
                    ));
                }
            };
            // A step that moves with the param adds to the derivative, where no formula shows it.
            let is_smooth = !Open::is_read_by(&open.f) || open.f.is_continuous();
            let total =
                through_the_law.map(|part| if Open::is_read_by(&open.f) { part + open.f.clone() } else { part });
            let Some(total) = total.filter(|total| Open::is_read_by(total) && is_smooth) else { continue };
            let change = Formula { expr: elasticity(&total, value), span: f.span };
            let share = self
                .quietly(|quiet| quiet.certified_mean(instance, &change, None))
                .ok()
                .and_then(|change| change.binary(Binary::Div, &mean).ok());
            found.params.extend(share.map(|share| (name.clone(), share)));
        }
        Ok(found)
    }
}
