//! An observable, evaluated in every state of a chain.

use indexmap::IndexSet;

use super::Chain;
use crate::diag::{Cause, Diagnostic, Fallible, Span};
use crate::expr::{Expr, JumpSet, Observable, Tape, joined};
use crate::interval::{Ball, Interval};
use crate::jit::{Lowering, Output, Program};
use crate::model::{Clock, Model};
use crate::quantity::Binary;

/// Earns [`Reward::state`] per unit time, and [`Reward::weight`] whenever an edge fires.
pub struct Reward<'a> {
    chain: &'a Chain,
    /// For each state, places in `values`: that of the state part, then that of each group of counted jumps.
    levels: Vec<u32>,
    n_columns: usize,
    values: Vec<Ball>,
    /// The column of each jump, or 0 if it is not counted.
    column_of_jump: Vec<usize>,
}

/// Groups a model's jumps by which of the `counted` sets they are in. Group 0 is in none.
pub fn group_jumps(model: &Model, counted: &[&JumpSet], groups: &mut IndexSet<Vec<usize>>) -> Vec<usize> {
    groups.insert(Vec::new());
    let sets_of = |jump: &JumpSet| (0..counted.len()).filter(|&k| counted[k].contains(jump)).collect();
    model.jumps.iter().map(|jump| groups.insert_full(sets_of(&jump.name)).0).collect()
}

impl Chain {
    /// Fails if the observable has no finite value somewhere. `span` is where it was written.
    pub fn reward(&self, observable: &Observable, span: Span) -> Fallible<Reward<'_>> {
        let mut groups = IndexSet::new();
        let counted: Vec<_> = observable.weights.iter().map(|(jumps, _)| jumps).collect();
        let column_of_jump = group_jumps(&self.model, &counted, &mut groups);
        let mut tape = Tape::default();
        let column = |sets: &Vec<usize>| {
            let weights = sets.iter().map(|&k| observable.weights[k].1.clone());
            let total: Option<Expr> = joined(weights, |a, b| a.binary(Binary::Add, b, span));
            tape.add(total.as_ref().unwrap_or(&observable.state))
        };
        let columns: Vec<_> = groups.iter().map(column).collect();

        let mut lowering = Lowering::new(&tape, &self.layout);
        let words = columns.iter().enumerate().map(|(k, &id)| lowering.keyed(&[id], k)).collect();
        let when = lowering.ints().constant(1);
        let mut program = Program::compile(lowering, &[Output { when, words }]);
        let (mut values, mut faults) = (Vec::new(), hashbrown::HashMap::new());
        let mut levels = Vec::with_capacity(self.n_states() * columns.len());
        for state in self.states.chunks_exact(self.layout.n_words()) {
            let found = program.run(state, &mut |column, evaluator| {
                let level = values.len() as u32;
                let value = evaluator.value(columns[column]).and_then(|value| match value.is_infinite() {
                    true => Err(Diagnostic::new(span, "this is infinite")),
                    false => Ok(value.ball()),
                });
                values.push(value.map_err(|error| faults.insert(level, error)).unwrap_or_default());
                level
            });
            levels.extend(found.iter().map(|&level| level as u32));
        }

        let reward = Reward { chain: self, levels, n_columns: columns.len(), values, column_of_jump };
        for x in (0..self.n_states()).take_while(|_| !faults.is_empty()) {
            let used = self.graph().row(x).map(|edge| reward.column(edge)).chain([0]);
            if let Some(error) =
                used.filter_map(|column| faults.get(&reward.levels[x * reward.n_columns + column])).next()
            {
                return Err(error
                    .clone()
                    .because(Cause::Invalid)
                    .reworded(|cause| format!("{cause}, when {}", self.describe(x))));
            }
        }
        Ok(reward)
    }
}

impl<'a> Reward<'a> {
    /// A function of the state, with a value for each.
    pub fn of_states(chain: &'a Chain, values: Vec<Ball>) -> Reward<'a> {
        let column_of_jump = vec![0; chain.model.jumps.len()];
        Reward { chain, levels: (0..values.len() as u32).collect(), n_columns: 1, values, column_of_jump }
    }

    pub fn chain(&self) -> &'a Chain {
        self.chain
    }

    pub fn has_weights(&self) -> bool {
        self.n_columns > 1
    }

    #[inline(always)]
    pub fn state(&self, x: usize) -> Ball {
        self.values[self.levels[x * self.n_columns] as usize]
    }

    #[inline]
    fn column(&self, edge: usize) -> usize {
        self.chain.moves.kind(edge).jump.map_or(0, |jump| self.column_of_jump[jump as usize])
    }

    /// What an edge of the whole chain, from `x`, earns.
    #[inline]
    pub(super) fn weight(&self, x: usize, edge: usize) -> Ball {
        match self.column(edge) {
            0 => Ball::ZERO,
            column => self.values[self.levels[x * self.n_columns + column] as usize],
        }
    }

    /// The expected earnings per unit time in `x`.
    #[inline]
    pub(super) fn rate(&self, x: usize) -> Ball {
        if self.has_weights() {
            self.state(x) + self.chain.moves.flow(x, |edge, _| self.weight(x, edge))
        } else {
            self.state(x)
        }
    }

    /// About the greatest amount that is earned per unit time, or by one jump.
    pub fn size(&self) -> f64 {
        let earned = self.chain.graph().fold_rows(0.0, |x| self.rate(x).estimate().abs(), f64::max);
        self.values.iter().map(|value| value.estimate().abs()).fold(earned.max(1e-300), f64::max)
    }

    /// Where the average must lie for any process that makes only this chain's moves, at whatever rates.
    pub fn range(&self) -> Interval {
        let graph = self.chain.graph();
        let in_state = |x: usize| {
            let own = self.state(x).interval();
            let weights = graph.row(x).map(|edge| self.weight(x, edge).interval());
            match self.chain.clock() {
                _ if !self.has_weights() => own,
                Clock::Discrete => own + weights.fold(Interval::EMPTY, Interval::hull),
                Clock::Continuous => own + weights.fold(Interval::ZERO, Interval::hull) * Interval::NON_NEGATIVE,
            }
        };
        graph.fold_rows(Interval::EMPTY, in_state, Interval::hull)
    }
}
