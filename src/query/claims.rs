//! Claims about a whole state space: `always`, `reversible` and `ergodic`.

use super::{Fact, Instance, Query, Space};
use crate::chain::{Balance, Chain};
use crate::diag::{Cause, Diagnostic, Fallible};
use crate::expr::{Evaluator, Expr, Observable, Tape};
use crate::interval::{Rational, rational_of};
use crate::model::{Datum, Dynamics, Meaning, Model, Variable};
use crate::prove::{Algebra, Cell, Obstacle, Outcome, Point, Prover, Settler};
use crate::quantity::{Real, Status};

/// What is known of a claim.
#[derive(Clone, Debug)]
pub enum Verdict {
    Holds,
    /// Why, and a state that shows it, if there is one.
    Fails(String, Option<Witness>),
    /// What stood in the way.
    Undecided(String),
}

/// The value of each variable, or of each element of an array.
pub type Witness = Vec<(Variable, Datum)>;

pub(super) fn witness(model: &Model, point: &[Real]) -> Option<Witness> {
    Some(
        model
            .variables
            .iter()
            .zip(point)
            .map(|(variable, code)| (variable.clone(), variable.meaning.datum(code)))
            .collect(),
    )
}

pub(super) fn point_of(codes: &[i64]) -> Point {
    codes.iter().map(|&code| code.into()).collect()
}

/// The ends that a claim is limited to, for each variable that has some.
#[derive(Clone, Default)]
pub struct Region(pub Vec<(usize, [Real; 2])>);

impl Region {
    /// A cell around it, or else one inside it. They differ if an end is known only by an enclosure.
    fn cell(&self, model: &Model, is_outer: bool) -> Option<Cell> {
        let mut cell = Cell::of(model);
        for (index, [lo, hi]) in &self.0 {
            let is_vague = |x: &Real, beyond: f64| x.exact().is_none() && x.interval().contains(beyond);
            if !is_outer && (is_vague(lo, f64::INFINITY) || is_vague(hi, f64::NEG_INFINITY)) {
                return None;
            }
            let unit =
                if let Meaning::Number(unit) = &model.variables[*index].meaning { unit.clone() } else { Rational::ONE };
            let end = |x: &Real, is_up: bool| {
                let rounded =
                    Some(if is_up { x.interval().hi() } else { x.interval().lo() }).filter(|end| end.is_finite());
                x.exact().cloned().or(rounded.map(rational_of)).map(|end| end / &unit)
            };
            cell.0[*index] = cell.0[*index].within(end(lo, !is_outer).as_ref(), end(hi, is_outer).as_ref())?;
        }
        Some(cell)
    }

    /// A cell that holds all of it. `None` if it is empty.
    pub(super) fn hull(&self, model: &Model) -> Option<Cell> {
        self.cell(model, true)
    }

    /// Tells whether a state is surely in it.
    pub(super) fn membership(&self, model: &Model) -> impl Fn(&Point) -> bool + use<> {
        let (is_whole, inner) = (self.0.is_empty(), self.cell(model, false));
        move |point| is_whole || inner.as_ref().is_some_and(|cell| cell.contains(point))
    }
}

/// Why a condition fails at a point.
pub(super) fn failure(model: &Model, condition: &Expr, point: &Point) -> Verdict {
    let reason = match condition.at(point) {
        Err(error) => format!("it has no value when {}: {}", model.describe_point(point), error.message()),
        Ok(_) => format!("it is false when {}", model.describe_point(point)),
    };
    Verdict::Fails(reason, witness(model, point))
}

pub(super) fn open(model: &Model, obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Effort => "algebra did not settle it, and branch and bound ran out of effort; more slack or a smaller `on` box would help".to_owned(),
        Obstacle::Tie(point) => format!("it is too close to call near {}; a little more slack would help", model.describe_point(point)),
        Obstacle::Tail => "no term was found to rule it far out; it can be checked on a box with `on`".to_owned(),
    }
}

/// Whether a condition holds at each of the states, or else the first where it does not.
pub(super) fn scan(model: &Model, condition: &Expr, states: impl Iterator<Item = Point>) -> Verdict {
    let mut tape = Tape::default();
    let id = tape.add(condition);
    let (mut evaluator, mut verdict) = (Evaluator::new(&tape), Verdict::Holds);
    for point in states {
        match evaluator.move_to(point.iter().cloned()).truth(id) {
            Ok(true) => {}
            Err(error) if error.cause() != Cause::Undefined => {
                verdict = Verdict::Undecided(format!("{}, when {}", error.message(), model.describe_point(&point)))
            }
            _ => return failure(model, condition, &point),
        }
    }
    verdict
}

impl Query<'_> {
    /// A verdict, with the status of what it rests on. What cannot be decided holds if it has been assumed.
    pub fn decide(&mut self, instance: &Instance, fact: &Fact) -> Fallible<(Verdict, Status)> {
        self.decide_on(instance, fact, &Region::default())
    }

    pub fn decide_on(&mut self, instance: &Instance, fact: &Fact, region: &Region) -> Fallible<(Verdict, Status)> {
        let verdict = match fact {
            Fact::Always(condition) => self.always(instance.averaged(), condition, region),
            Fact::Reversible => self.reversible(instance),
            Fact::Ergodic => self.ergodic(instance.averaged()),
            Fact::Decay(rate) => self.decay(instance, rate),
            Fact::FSobolev(function) => self.f_sobolev(instance, function),
            _ => unreachable!("the others are bounds on constants"),
        };
        let verdict = match verdict {
            Err(error) if matches!(error.cause(), Cause::Undecided | Cause::TooLarge) => {
                Verdict::Undecided(error.message().to_owned())
            }
            verdict => verdict?,
        };
        Ok(match (verdict, instance.grounds_for(fact)) {
            (Verdict::Undecided(_), Some(status)) => (Verdict::Holds, status),
            (verdict, _) => (verdict, Status::Certified),
        })
    }

    /// A reachable state that is known to be left for good.
    pub(super) fn transient_state(&mut self, instance: &Instance) -> Fallible<Option<String>> {
        Ok(match (!instance.model.is_continuous()).then(|| self.space(instance)).transpose()?.as_deref() {
            Some(Space::Listed(chain)) => chain.transient_state().map(|x| chain.describe(x)),
            Some(Space::Unlisted(unlisted)) => unlisted.abandoned_start(),
            None => None,
        })
    }

    pub(super) fn may_have_unseen_transients(&mut self, instance: &Instance) -> Fallible<bool> {
        Ok(!instance.model.is_continuous()
            && matches!(&*self.space(instance)?, Space::Unlisted(unlisted) if !unlisted.can_undo_every_move()))
    }

    /// Cells that hold every state in the region.
    pub(super) fn cells(&self, instance: &Instance, region: &Region) -> Fallible<Vec<Cell>> {
        let Some(outer) = region.hull(&instance.model) else { return Ok(Vec::new()) };
        match (!instance.model.is_continuous()).then(|| self.space(instance)).transpose()?.as_deref() {
            Some(Space::Unlisted(unlisted)) => {
                Ok(unlisted.cover.iter().filter_map(|cell| cell.intersect(&outer)).collect())
            }
            _ => Ok(vec![outer]),
        }
    }

    pub(super) fn always(&mut self, instance: &Instance, condition: &Expr, region: &Region) -> Fallible<Verdict> {
        let model = &*instance.model;
        let space = (!model.is_continuous()).then(|| self.space(instance)).transpose()?;
        let (outer, is_inside) = (region.hull(model), region.membership(model));
        let in_region =
            |point: &Point| outer.as_ref().is_some_and(|outer| region.0.is_empty() || outer.contains(point));
        let outcome = match space.as_deref() {
            Some(Space::Listed(chain)) if self.holds_throughout(chain, condition) => return Ok(Verdict::Holds),
            Some(Space::Listed(chain)) => {
                let states = || (0..chain.n_states()).map(|x| point_of(&chain.codes(x))).filter(in_region);
                let is_edge = |point: &Point| !is_inside(point);
                return Ok(match scan(model, condition, states().filter(&is_inside)) {
                    Verdict::Holds if !matches!(scan(model, condition, states().filter(is_edge)), Verdict::Holds) => {
                        Verdict::Undecided(
                            "it depends on a state that is too close to an end of `on` to call".to_owned(),
                        )
                    }
                    verdict => verdict,
                });
            }
            _ => Prover::default().always(condition, &self.cells(instance, region)?),
        };
        let is_state = |point: &Point| match space.as_deref() {
            Some(Space::Unlisted(unlisted)) => unlisted.reaches(point),
            _ => true,
        };
        Ok(match (outcome, space.as_deref()) {
            // The cells hold every state only if no update leaves its domain.
            (Outcome::Proved, Some(Space::Unlisted(unlisted))) => match unlisted.is_well_formed(self.span) {
                Ok(()) => Verdict::Holds,
                Err(error) if error.cause() == Cause::Undecided => Verdict::Undecided(error.message().to_owned()),
                Err(error) => return Err(error),
            },
            (Outcome::Proved, _) => Verdict::Holds,
            (Outcome::Refuted(point), _) if is_inside(&point) && is_state(&point) => failure(model, condition, &point),
            (_, Some(Space::Unlisted(unlisted)))
                if let fails @ Verdict::Fails(..) = scan(model, condition, unlisted.seen().filter(&is_inside)) =>
            {
                fails
            }
            (Outcome::Refuted(point), _) => Verdict::Undecided(format!(
                "it is false when {}, but that was not shown to be a reachable state",
                model.describe_point(&point)
            )),
            (Outcome::Open(obstacle), _) => Verdict::Undecided(open(model, &obstacle)),
        })
    }

    /// By compiled code, which is quick but names no state.
    fn holds_throughout(&self, chain: &Chain, condition: &Expr) -> bool {
        chain.reward(&Observable::of_state(condition.clone()), self.span).is_ok_and(|reward| reward.range().lo() == 1.0)
    }

    fn reversible(&mut self, instance: &Instance) -> Fallible<Verdict> {
        match &instance.model.dynamics {
            Dynamics::Diffusion(diffusion) if diffusion.gradient_potential().is_some() => {
                return self.ergodic(instance);
            }
            Dynamics::Diffusion(_) if instance.model.variables.len() == 1 => return self.ergodic(instance),
            Dynamics::Metropolis(_) => return self.ergodic(instance),
            Dynamics::Kernel(_) if instance.is_normal_on_a_line() => return Ok(Verdict::Holds),
            Dynamics::Diffusion(_) | Dynamics::Kernel(_) | Dynamics::Euler(_) => {
                return Ok(Verdict::Undecided(
                    "it is proved only where a `potential` is the whole drift, and the noise is even".to_owned(),
                ));
            }
            _ => {}
        }
        match &*self.space(instance)? {
            Space::Listed(chain) => Ok(balance(chain)),
            Space::Unlisted(unlisted) => {
                let tailed = self.tailed(unlisted, instance)?;
                // A cycle inside a box is a cycle of the whole model.
                Ok(match balance(&tailed.around_the_core()?.chain) {
                    fails @ Verdict::Fails(..) => fails,
                    _ if tailed.has_detailed_balance() => Verdict::Holds,
                    _ => Verdict::Undecided("it holds in a box, but beyond that it is proved only for steps of one in one variable at a time".to_owned()),
                })
            }
        }
    }

    fn ergodic(&mut self, instance: &Instance) -> Fallible<Verdict> {
        if instance.model.is_continuous() {
            return self.continuous_recurrence(instance);
        }
        match &*self.space(instance)? {
            Space::Listed(chain) if let [x, y, ..] = chain.closed_representatives()[..] => {
                let reason =
                    format!("({}) and ({}) are in different closed classes", chain.describe(x), chain.describe(y));
                Ok(Verdict::Fails(reason, witness(&instance.model, &point_of(&chain.codes(x)))))
            }
            Space::Listed(_) => Ok(Verdict::Holds),
            Space::Unlisted(unlisted) if unlisted.is_bounded() && unlisted.can_undo_every_move() => {
                unlisted.is_well_formed(self.span).map(|()| Verdict::Holds)
            }
            Space::Unlisted(unlisted) => self.tailed(unlisted, instance)?.around_the_core().map(|_| Verdict::Holds),
        }
    }

    /// The expression with whatever cancels gone, as text.
    pub fn formula(&mut self, instance: &Instance, expr: &Expr) -> Fallible<String> {
        // Written as a factor, a guard lets its term cancel with others.
        fn unguarded(expr: &Expr, done: &mut hashbrown::HashMap<usize, Expr>) -> Expr {
            if let Some(known) = done.get(&expr.address()) {
                return known.clone();
            }
            let node = expr.with_args(expr.args().iter().map(|arg| unguarded(arg, done)));
            let result = match (node.op(), node.args()) {
                (crate::expr::Op::If, [guard, term, otherwise]) if otherwise.is_zero() => guard.clone() * term.clone(),
                _ => node,
            };
            done.entry(expr.address()).or_insert(result).clone()
        }
        let (model, mut algebra) = (&instance.model, Algebra::default());
        let settled = Settler::new(&mut algebra, &Cell::of(model)).settled(expr);
        let text = algebra
            .simplified(&unguarded(&settled, &mut Default::default()))
            .written(&|index| model.variables[index].to_string(), 200_000);
        text.ok_or_else(|| Diagnostic::new(self.span, "the formula is too long to write out"))
    }
}

fn balance(chain: &Chain) -> Verdict {
    match chain.balance() {
        Balance::Holds => Verdict::Holds,
        Balance::Fails(x, y) => {
            let reason = format!(
                "no law balances every jump, among them those between ({}) and ({})",
                chain.describe(x),
                chain.describe(y)
            );
            Verdict::Fails(reason, witness(chain.model(), &point_of(&chain.codes(x))))
        }
        Balance::Undecided => {
            Verdict::Undecided("the flows balance to within rounding, but some rates are not rational".to_owned())
        }
    }
}
