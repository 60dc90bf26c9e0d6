//! Jumps that list their transitions state by state, as those of a matrix do.
//!
//! Compiled code would try every jump in every state. These transitions are filed under their states instead, so that the time
//! to explore them grows only with their number.

use hashbrown::HashMap;

use super::code::MAX_RATE;
use crate::chain::moves::Kinds;
use crate::expr::{Expr, Op};
use crate::jit::Layout;
use crate::model::{Command, Domain, Dynamics, Model};
use crate::quantity::{Binary, Comparison, Real};

/// A model with fewer rates than this is compiled quickly enough.
const MIN_SIZE: usize = 64;

#[derive(Default)]
pub struct Listed {
    /// The kind and the packed target of each edge, by packed state.
    edges: HashMap<u64, Vec<(u32, u64)>>,
    jumps: Vec<bool>,
}

impl Listed {
    pub fn new<'a>(model: &'a Model, layout: &Layout, kinds: &mut Kinds) -> Listed {
        let mut listed = Listed::default();
        let commands = model.jumps.iter().flat_map(|jump| &jump.factors).flatten();
        let size: usize = commands.flat_map(|command| &command.branches).map(|own| own.rate.args().len().max(1)).sum();
        let [variable] = &model.variables[..] else { return listed };
        if size < MIN_SIZE || matches!(model.dynamics, Dynamics::UniformChoice) {
            return listed;
        }
        for (number, jump) in model.jumps.iter().enumerate() {
            let commands = jump.factors.first().filter(|_| jump.factors.len() == 1);
            let edges = |commands: &'a Vec<Command>| {
                let entries = match &commands[..] {
                    [only] if let Some(entries) = looked_up(only, &variable.domain) => entries,
                    _ => commands.iter().map(guarded).collect::<Option<_>>()?,
                };
                entries.into_iter().filter(|entry| !entry.rate.is_zero()).map(|entry| entry.edge(layout)).collect()
            };
            let entries: Option<Vec<_>> = commands.and_then(edges);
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

/// A transition from the state with the code `from`.
struct Entry<'a> {
    from: i64,
    rate: &'a Expr,
    to: &'a Expr,
}

impl<'a> Entry<'a> {
    /// Its packed state, rate and packed target. Anything that may be a fault is left for compiled code to report.
    fn edge(&self, layout: &Layout) -> Option<(u64, &'a Real, u64)> {
        let packed = |code: i64| Some(layout.pack([code])?[0]);
        let rate = self.rate.as_constant().filter(|rate| rate.is_positive() && rate.interval().hi() <= MAX_RATE)?;
        Some((packed(self.from)?, rate, packed(code(self.to)?)?))
    }
}

fn code(expr: &Expr) -> Option<i64> {
    expr.as_constant()?.integer()
}

fn is_state(expr: &Expr) -> bool {
    matches!(expr.op(), Op::Variable(_))
}

fn rate_and_target(command: &Command) -> Option<(&Expr, &Expr)> {
    let [branch] = &command.branches[..] else { return None };
    Some((&branch.rate, &branch.updates.first()?.value))
}

/// The entry of a command such as `s -> 7 at 0.5 when s == 3`.
fn guarded(command: &Command) -> Option<Entry<'_>> {
    let (Op::Compare(Comparison::Equal), [state, from]) = (command.guard.op(), command.guard.args()) else {
        return None;
    };
    let (rate, to) = rate_and_target(command).filter(|_| is_state(state))?;
    Some(Entry { from: code(from)?, rate, to })
}

/// The entries of a command such as `s -> [2, 1][s] at [0.5, 4][s]`, whose lists have an item for each state.
fn looked_up<'a>(command: &'a Command, domain: &Domain) -> Option<Vec<Entry<'a>>> {
    let &Domain::Range(Some(lo), Some(hi)) = domain else { return None };
    let items = |list: &'a Expr| {
        let (place, items) = list.args().split_first().filter(|_| *list.op() == Op::Select)?;
        let offset = match (place.op(), place.args()) {
            (Op::Binary(Binary::Add), [state, offset]) if is_state(state) => code(offset)?,
            _ => is_state(place).then_some(0)?,
        };
        (offset == 1 - lo && items.len() as i64 == hi - lo + 1).then_some(items)
    };
    let (rates, targets) = rate_and_target(command).filter(|_| code(&command.guard) == Some(1))?;
    Some((lo..).zip(items(rates)?).zip(items(targets)?).map(|((from, rate), to)| Entry { from, rate, to }).collect())
}
