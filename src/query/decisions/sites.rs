//! The states that a model can reach for any params in a box, with its rates and earnings as formulas in the params.

use std::sync::Arc;

use hashbrown::HashMap;
use indexmap::IndexSet;

use super::Open;
use crate::context::Context;
use crate::diag::{Cause, Diagnostic, Fallible, Span};
use crate::expr::{Expr, Observable, SpaceId};
use crate::interval::Interval;
use crate::linalg::{Graph, GraphBuilder};
use crate::model::{Model, Move};
use crate::prove::enclose;

const MAX_STATES: usize = 2_000_000;
const MAX_SITES: usize = 500_000;

/// Param k is variable k of each formula.
pub struct Sites {
    pub graph: Arc<Graph>,
    pub states: IndexSet<Vec<i64>>,
    /// A site is a move, with values for the variables that it reads. Each has a rate, and a weight for each observable.
    pub site_of: Arc<Vec<u32>>,
    pub rates: Vec<Expr>,
    pub weights: Vec<Vec<Expr>>,
    /// The same for what is earned in a state.
    pub level_of: Vec<u32>,
    pub earnings: Vec<Vec<Expr>>,
}

/// Some formulas, and what they have come to for the values of their variables so far.
struct Memo<T> {
    read: Vec<usize>,
    known: HashMap<Vec<i64>, T>,
}

impl<T> Memo<T> {
    fn new<'e>(formulas: impl Iterator<Item = &'e Expr>) -> Memo<T> {
        let read: IndexSet<usize> = formulas.flat_map(Expr::variables).filter(|&index| index < Open::FIRST).collect();
        Memo { read: read.into_iter().collect(), known: HashMap::new() }
    }

    fn at(&mut self, state: &[i64], work: impl FnOnce() -> Fallible<T>) -> Fallible<&T> {
        let key: smallvec::SmallVec<[i64; 8]> = self.read.iter().map(|&index| state[index]).collect();
        if !self.known.contains_key(&key[..]) {
            self.known.insert(key.to_vec(), work()?);
        }
        Ok(&self.known[&key[..]])
    }
}

fn in_state(expr: &Expr, state: &[i64]) -> Expr {
    expr.replacing(&|index| {
        Some(
            index
                .checked_sub(Open::FIRST)
                .map_or_else(|| Expr::constant(state[index]), |k| Expr::variable(SpaceId::SCRATCH, k)),
        )
    })
}

impl Sites {
    pub fn new(
        model: &Model,
        moves: &[Move],
        observables: &[Observable],
        sides: &[Interval],
        context: &Context,
        span: Span,
    ) -> Fallible<Sites> {
        let weights = |own: &Move| observables.iter().map(|part| part.weight(&model.jumps[own.jump].name)).collect();
        let weights: Vec<Vec<Expr>> = moves.iter().map(weights).collect();
        let memo = |(own, weights): (&Move, &Vec<Expr>)| Memo::new([&own.guard, &own.rate].into_iter().chain(weights));
        let mut at_sites: Vec<Memo<Option<u32>>> = moves.iter().zip(&weights).map(memo).collect();
        let mut targets: Vec<Vec<Memo<i64>>> = moves
            .iter()
            .map(|own| own.updates.iter().map(|update| Memo::new([&update.value].into_iter())).collect())
            .collect();
        let mut at_levels: Memo<u32> = Memo::new(observables.iter().map(|part| &part.state));

        let (mut rates, mut site_weights, mut earnings) = (Vec::new(), Vec::new(), Vec::new());
        let (mut graph, mut site_of, mut level_of) = (GraphBuilder::default(), Vec::new(), Vec::new());
        let mut states = IndexSet::from([model.variables.iter().map(|variable| variable.initial).collect::<Vec<_>>()]);
        while let Some(state) = states.get_index(level_of.len()).cloned() {
            let fault = |problem: String| {
                Diagnostic::new(span, format!("for some params in the box, {problem} when {}", model.describe(&state)))
            };
            let defined = |expr: &Expr, what: &str| {
                let expr = in_state(expr, &state);
                match enclose(&expr.is_defined(), sides).lo() > 0.0 {
                    true => Ok(expr),
                    false => Err(fault(format!("{what} may have no value"))),
                }
            };
            for (k, own) in moves.iter().enumerate() {
                let jump = &model.jumps[own.jump];
                let site = at_sites[k].at(&state, || {
                    let rate = defined(
                        &own.guard.clone().then_else(own.rate.clone(), Expr::constant(0)),
                        &format!("the rate of {}", jump.describe()),
                    )?;
                    if enclose(&rate, sides) == Interval::ZERO {
                        return Ok(None);
                    }
                    site_weights.push(weights[k].iter().map(|weight| defined(weight, "f")).collect::<Fallible<_>>()?);
                    rates.push(rate);
                    Ok(Some(rates.len() as u32 - 1))
                })?;
                let Some(site) = *site else { continue };
                let mut next = state.clone();
                for (update, memo) in own.updates.iter().zip(&mut targets[k]) {
                    next[update.variable] = *memo.at(&state, || {
                        let code = in_state(&update.value, &state).as_constant().and_then(|code| code.integer());
                        code.filter(|&code| model.variables[update.variable].domain.contains(code)).ok_or_else(|| {
                            match Open::is_read_by(&update.value) {
                                true => {
                                    Diagnostic::new(update.span, "`params` cannot vary a param that an update reads")
                                }
                                false => fault(format!("{} may leave a domain", jump.describe())),
                            }
                        })
                    })?;
                }
                graph.push(states.insert_full(next).0);
                site_of.push(site);
            }
            graph.end_row();
            level_of.push(*at_levels.at(&state, || {
                earnings.push(observables.iter().map(|part| defined(&part.state, "f")).collect::<Fallible<_>>()?);
                Ok(earnings.len() as u32 - 1)
            })?);
            if states.len() > MAX_STATES.min(context.state_limit()) || rates.len() + earnings.len() > MAX_SITES {
                let message = format!("`params` is limited to {MAX_STATES} states, and {MAX_SITES} different rates");
                return Err(Diagnostic::new(span, message).because(Cause::TooLarge));
            }
        }
        Ok(Sites {
            graph: Arc::new(graph.finish()),
            states,
            site_of: Arc::new(site_of),
            rates,
            weights: site_weights,
            level_of,
            earnings,
        })
    }
}
