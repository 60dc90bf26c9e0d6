//! Models whose transitions are listed state by state: from a matrix, or from a record of what was seen.
//!
//! They become ordinary jumps. The k-th transition of every state is the k-th jump, so no two transitions of one state
//! share a jump, and each can be off by a factor of its own.

mod fit;
mod matrix;

pub use fit::fit;
pub use matrix::from_matrix;

use hashbrown::HashMap;

use crate::diag::Span;
use crate::expr::{Expr, JumpSet, SpaceId};
use crate::model::{Branch, Clock, Command, Domain, Dynamics, Jump, Model, Update, Variable};
use crate::quantity::{Comparison, Real};

/// A jump looks its rate and target up in lists if at least one state in this many has it, so that the lists are never
/// much longer than the entries. Any other jump has a command for each state that has it.
const DENSE_SHARE: usize = 4;

/// For each state, its targets and their positive rates. States are numbered from 0, in the order of their codes.
type Rows = Vec<Vec<(usize, Real)>>;

fn model(name: &str, span: Span, variable: Variable, clock: Clock, rows: Rows) -> Model {
    let space = SpaceId::fresh();
    let (state, n_states) = (Expr::variable(space, 0), rows.len());
    let (codes, place): (Vec<Expr>, _) = match &variable.domain {
        Domain::Set(codes) => (codes.iter().map(|&code| Expr::constant(code)).collect(), None),
        &Domain::Range(Some(lo), Some(hi)) => {
            ((lo..=hi).map(Expr::constant).collect(), Some(state.clone() + Expr::constant(1 - lo)))
        }
        _ => unreachable!("the states are listed"),
    };
    let mut known = HashMap::new();
    let mut shared = |rate: Real| known.entry(rate).or_insert_with_key(|rate| Expr::constant(rate.clone())).clone();
    let mut entries_of_jump: Vec<Vec<(usize, usize, Expr)>> = Vec::new();
    for (from, row) in rows.into_iter().enumerate() {
        entries_of_jump.resize_with(entries_of_jump.len().max(row.len()), Vec::new);
        row.into_iter().zip(&mut entries_of_jump).for_each(|((to, rate), own)| own.push((from, to, shared(rate))));
    }

    let command = |guard: Expr, rate: Expr, value: Expr| Command {
        span,
        guard,
        branches: vec![Branch { rate, rate_span: span, updates: vec![Update { variable: 0, value, span }] }],
    };
    let is_in = |from: usize| state.clone().is(Comparison::Equal, codes[from].clone());
    let jump = |entries: Vec<(usize, usize, Expr)>| {
        let commands = match place.as_ref().filter(|_| entries.len() * DENSE_SHARE >= n_states) {
            Some(place) => {
                let (mut rates, mut targets) = (vec![Expr::constant(0); n_states], codes.clone());
                for (from, to, rate) in entries {
                    (rates[from], targets[from]) = (rate, codes[to].clone());
                }
                let [rate, target] = [rates, targets].map(|items| place.clone().select(items, span));
                vec![command(Expr::constant(true), rate, target)]
            }
            None => entries.into_iter().map(|(from, to, rate)| command(is_in(from), rate, codes[to].clone())).collect(),
        };
        Jump { name: JumpSet { name: "".into(), indices: Vec::new() }, factors: vec![commands] }
    };
    let dynamics = if clock == Clock::Continuous { Dynamics::Generator } else { Dynamics::Chain { stays: false } };
    Model::new(name.into(), span, space, vec![variable], dynamics, entries_of_jump.into_iter().map(jump).collect())
}
