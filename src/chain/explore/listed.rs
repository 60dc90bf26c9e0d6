//! Jumps that list their transitions state by state, as those of a matrix do.
//!
//! Compiled code would test every command in every state. These are filed under their states instead, so that the time
//! to explore them grows only with their number.

use hashbrown::HashMap;

use super::code::MAX_RATE;
use crate::chain::moves::Kinds;
use crate::expr::{Expr, Op};
use crate::jit::Layout;
use crate::model::{Command, Dynamics, Model};
use crate::quantity::{Comparison, Real};

/// Fewer commands than this are tested quickly enough.
const MIN_COMMANDS: usize = 64;

#[derive(Default)]
pub struct Listed {
    /// The kind and the packed target of each edge, by packed state.
    edges: HashMap<u64, Vec<(u32, u64)>>,
    jumps: Vec<bool>,
}

impl Listed {
    pub fn new(model: &Model, layout: &Layout, kinds: &mut Kinds) -> Listed {
        let mut listed = Listed::default();
        let n_commands: usize = model.jumps.iter().flat_map(|jump| &jump.factors).map(Vec::len).sum();
        if model.variables.len() != 1 || n_commands < MIN_COMMANDS || matches!(model.dynamics, Dynamics::UniformChoice)
        {
            return listed;
        }
        for (number, jump) in model.jumps.iter().enumerate() {
            let entries: Option<Vec<_>> = match &jump.factors[..] {
                [commands] => commands.iter().map(|command| entry(command, layout)).collect(),
                _ => None,
            };
            listed.jumps.push(entries.is_some());
            for (from, rate, to) in entries.into_iter().flatten() {
                listed.edges.entry(from).or_default().push((kinds.number(Some(number as u32), rate.clone()), to));
            }
        }
        listed
    }

    pub fn has(&self, jump: usize) -> bool {
        self.jumps.get(jump) == Some(&true)
    }

    #[inline]
    pub fn edges(&self, state: &[u64]) -> &[(u32, u64)] {
        if self.edges.is_empty() { &[] } else { self.edges.get(&state[0]).map_or(&[], Vec::as_slice) }
    }
}

/// The packed state, rate and packed target of a command such as `s -> 7 at 0.5 when s == 3`, if nothing is wrong with it.
fn entry<'a>(command: &'a Command, layout: &Layout) -> Option<(u64, &'a Real, u64)> {
    let packed = |code: &Expr| Some(layout.pack([code.as_constant()?.integer()?])?[0]);
    let (Op::Compare(Comparison::Equal), [variable, from], [branch]) =
        (command.guard.op(), command.guard.args(), &command.branches[..])
    else {
        return None;
    };
    let rate = branch.rate.as_constant().filter(|rate| rate.is_positive() && rate.interval().hi() <= MAX_RATE)?;
    let from = packed(from).filter(|_| matches!(variable.op(), Op::Variable(_)))?;
    Some((from, rate, branch.updates.first().map_or(Some(from), |update| packed(&update.value))?))
}
