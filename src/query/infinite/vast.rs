//! What can be told of a model's states from its moves alone, when there are far too many to list.

use std::sync::Arc;

use super::Unlisted;
use crate::chain::Chain;
use crate::context::Context;
use crate::diag::{Cause, Diagnostic};
use crate::expr::{Evaluator, Expr, Tape};
use crate::model::{Domain, Dynamics, Model, Move};
use crate::prove::{Outcome, Prover};
use crate::quantity::Comparison;

/// So many states are listed before asking whether the rest are worth trying for.
pub const SAMPLE: usize = 20_000;
/// The variables are taken in blocks of at most this many bits.
const BLOCK_BITS: f64 = 12.0;

fn bits(domain: &Domain) -> f64 {
    match domain {
        Domain::Range(Some(lo), Some(hi)) => ((hi - lo + 1) as f64).log2(),
        Domain::Set(codes) => (codes.len() as f64).log2(),
        _ => f64::INFINITY,
    }
}

/// Whether the domains leave room for far more states than any machine can list.
pub fn may_be(model: &Model) -> bool {
    model.variables.iter().map(|variable| bits(&variable.domain)).sum::<f64>() >= 36.0
}

impl Unlisted {
    /// A refusal, if the states can be shown to be too many without listing them.
    ///
    /// Jumps that keep to separate blocks of variables do not hinder each other, so the numbers of states that each
    /// block reaches by itself, from any one state, multiply.
    pub(super) fn refused_unseen(&self, context: &Context) -> Option<Diagnostic> {
        let (model, state) = (&*self.model, self.wander());
        let (mut block_of, mut used) = (Vec::new(), (0, 0.0));
        for size in model.variables.iter().map(|variable| bits(&variable.domain)) {
            used = if used.1 + size > BLOCK_BITS { (used.0 + 1, size) } else { (used.0, used.1 + size) };
            block_of.push(used.0);
        }
        let mut homes: Vec<Vec<usize>> = vec![Vec::new(); model.jumps.len()];
        for own in &self.moves {
            let read = [&own.guard, &own.rate].into_iter().chain(own.updates.iter().map(|update| &update.value));
            let touched = read.flat_map(Expr::variables).chain(own.updates.iter().map(|update| update.variable));
            homes[own.jump].extend(touched.map(|index| block_of[index]));
        }
        let mut count = 1.0;
        for block in 0..=used.0 {
            let jumps = model.jumps.iter().zip(&homes).filter(|(_, home)| home.iter().all(|&own| own == block));
            let mut part = Model {
                dynamics: Dynamics::Generator,
                jumps: jumps.map(|(jump, _)| jump.clone()).collect(),
                ..model.clone()
            };
            part.variables.iter_mut().zip(&state).for_each(|(variable, &code)| variable.initial = code);
            let reached = Chain::if_small(Arc::new(part), &Context::default(), 1 << 14).ok()?;
            count *= reached.map_or_else(|seen| seen.len(), |chain| chain.n_states()) as f64;
            if count > context.state_limit() as f64 {
                let message = format!("`{}` has more than the limit of {} states", model.name, context.state_limit());
                let help =
                    "a bound by \"poincare\" or \"log_sobolev\" needs no list of them, and neither does `simulate`";
                return Some(Diagnostic::new(model.span, message).because(Cause::TooLarge).with_help(help));
            }
        }
        None
    }

    /// The state after a seeded walk, which forgets any special order of the start.
    fn wander(&self) -> Vec<i64> {
        let mut tape = Tape::default();
        let mut ids = |own: &Move| {
            (tape.add(&own.can_happen()), own.updates.iter().map(|update| tape.add(&update.value)).collect())
        };
        let moves: Vec<(_, Vec<_>)> = self.moves.iter().map(&mut ids).collect();
        let (mut random, mut evaluator) = (fastrand::Rng::with_seed(1), Evaluator::new(&tape));
        let mut state = self.seen.last().expect("some states were seen").clone();
        for _ in 0..(2_000_000 / state.len()).min(1000 * moves.len()) {
            let k = random.usize(..moves.len());
            if evaluator.move_to(state.iter().copied()).truth(moves[k].0).unwrap_or(false) {
                let value = |(update, &id): (&crate::model::Update, _)| {
                    let code = evaluator.value(id).ok()?.integer()?;
                    self.model.variables[update.variable].domain.contains(code).then_some((update.variable, code))
                };
                let changes: Option<Vec<_>> = self.moves[k].updates.iter().zip(&moves[k].1).map(value).collect();
                changes.into_iter().flatten().for_each(|(index, code)| state[index] = code);
            }
        }
        state
    }

    fn proves(&self, claim: Expr) -> bool {
        matches!(Prover::with_share(20).always(&self.on_states(claim), &self.cover), Outcome::Proved)
    }

    /// Whether some move leads straight back after each. All the reachable states are then one class.
    pub fn can_undo_every_move(&self) -> bool {
        let written =
            |own: &Move| own.updates.iter().map(|update| update.variable).collect::<std::collections::BTreeSet<_>>();
        let mut alike: hashbrown::HashMap<_, Vec<&Move>> = hashbrown::HashMap::new();
        self.moves.iter().for_each(|own| alike.entry(written(own)).or_default().push(own));
        self.moves.iter().all(|own| {
            let is_back = |after: &dyn Fn(&Expr) -> Expr| {
                let variables = own.updates.iter().map(|update| self.model.variable(update.variable));
                Expr::all(variables.map(|variable| own.after(&after(&variable)).is(Comparison::Equal, variable)))
            };
            let undoes = |other: &&Move| own.after(&other.can_happen()).and(is_back(&|variable| other.after(variable)));
            let ways = alike[&written(own)].iter().map(undoes).fold(is_back(&Expr::clone), Expr::or);
            self.proves(own.can_happen().negation().or(ways))
        })
    }

    /// The initial state, if some variable leaves its initial value and no move ever gives it that value again.
    pub fn abandoned_start(&self) -> Option<String> {
        let start = self.seen.first()?;
        let is_abandoned = |index: usize| {
            let is_initial = self.model.variable(index).is(Comparison::Equal, Expr::constant(start[index]));
            let mut movers = self.moves.iter().filter(|own| own.updates.iter().any(|update| update.variable == index));
            self.seen.iter().any(|state| state[index] != start[index])
                && movers.all(|own| {
                    self.proves(is_initial.clone().or(own.can_happen().and(own.after(&is_initial)).negation()))
                })
        };
        (0..start.len()).any(is_abandoned).then(|| self.model.describe(start))
    }
}
