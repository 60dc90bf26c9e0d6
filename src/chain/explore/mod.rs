//! Finds the reachable states of a model, breadth first, and the edges between them.

mod code;
mod faults;
mod index;
mod listed;
mod row;

use std::sync::Arc;

pub use index::StateIndex;

use super::moves::{Kinds, Moves};
use crate::context::{Context, Progress};
use crate::diag::{Cause, Diagnostic, Fallible};
use crate::expr::{Evaluator, Tape};
use crate::jit::{Layout, Lowering, Output, Program};
use crate::linalg::GraphBuilder;
use crate::model::{Clock, Domain, Model};
use listed::Listed;
use row::Row;

/// The sizes of code that an unbounded variable gets room for, in turn.
const REACHES: [i64; 3] = [(1 << 15) - 1, (1 << 31) - 1, Domain::LIMIT];

/// About what a chain and its solvers need.
const BYTES_PER_STATE: usize = 220;
const BYTES_PER_EDGE: usize = 24;
const BYTES_PER_KIND: usize = 200;
const MAX_EDGES: usize = 1 << 31;

enum Stop {
    Error(Diagnostic),
    /// An unbounded variable needs more bits.
    Cramped,
    /// There are more states than were wanted. These are the codes of the first.
    Enough(Vec<Vec<i64>>),
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Stop {
        Stop::Error(error)
    }
}

pub enum Explored {
    /// The layout, the packed states with the initial one first, and their edges.
    Whole(Layout, Vec<u64>, Moves),
    /// The codes of the states that were found first.
    Part(Vec<Vec<i64>>),
}

/// Stops early, and without an error, if there are more states than `enough`.
pub fn explore(model: &Model, context: &Context, enough: usize) -> Fallible<Explored> {
    for reach in REACHES {
        let layout = Layout::new(&model.variables, reach);
        match search(model, &layout, context, enough) {
            Ok((states, moves)) => return Ok(Explored::Whole(layout, states, moves)),
            Err(Stop::Enough(states)) => return Ok(Explored::Part(states)),
            Err(Stop::Error(error)) => return Err(error),
            Err(Stop::Cramped) => {}
        }
    }
    unreachable!("the widest layout holds every code of every domain")
}

fn search(model: &Model, layout: &Layout, context: &Context, enough: usize) -> Result<(Vec<u64>, Moves), Stop> {
    let (mut tape, mut kinds) = (Tape::default(), Kinds::default());
    let listed = Listed::new(model, layout, &mut kinds);
    let sites = code::sites(model, layout, &listed, &mut tape);
    let constraint = model.constraint.as_ref().map(|condition| tape.add(condition));
    let mut program = code::compile(&sites, &tape, layout, &mut kinds);
    let mut constraint = constraint.map(|condition| {
        let mut lowering = Lowering::new(&tape, layout);
        let (checked, when) = (lowering.condition(condition), lowering.ints().constant(1));
        (condition, Program::compile(lowering, &[Output { when, words: vec![checked.value, checked.fault] }]))
    });
    let mut is_allowed = |state: &[u64]| -> Fallible<bool> {
        let Some((condition, program)) = &mut constraint else { return Ok(true) };
        if let [truth, 0] = *program.run(state, &mut |_, _| unreachable!("a condition asks no questions")) {
            return Ok(truth == 1);
        }
        let codes: Vec<_> = layout.unpack(state).collect();
        let truth = Evaluator::new(&tape).move_to(codes.iter().copied()).truth(*condition);
        truth.map_err(|error| {
            error.because(Cause::Invalid).reworded(|cause| format!("{cause}, when {}", model.describe(&codes)))
        })
    };

    let mut index = StateIndex::new(layout);
    let mut state = layout.pack(model.variables.iter().map(|variable| variable.initial)).ok_or(Stop::Cramped)?;
    index.number(&state);
    let (mut graph, mut kind_of) = (GraphBuilder::default(), Vec::new());
    let mut row = Row::new(model, layout, &tape, &sites, kinds);
    let (mut x, mut next_look, progress) = (0, 0, Progress::start("listing states", None));
    while x < index.len() {
        state.iter_mut().zip(index.state(x)).for_each(|(word, &stored)| *word = stored);
        let records =
            program.run(&state, &mut |site, evaluator| code::outcome(&sites[site], evaluator, &mut row.kinds));
        row.fill(&state, records, listed.edges(&state))?;
        for (k, target) in row.targets.chunks_exact(state.len()).enumerate() {
            let kind = row.found[k];
            if model.constraint.is_none() || target == state || is_allowed(target)? {
                graph.push(index.number(target));
                kind_of.push(kind);
            } else if model.clock() == Clock::Discrete {
                graph.push(x);
                kind_of.push(row.kinds.number(None, row.kinds.get(kind).rate.clone()));
            }
        }
        graph.end_row();
        x += 1;
        if x % 256 == 0 {
            progress.advance(256);
        }
        if index.len() > enough {
            return Err(Stop::Enough((0..enough).map(|x| layout.unpack(index.state(x)).collect()).collect()));
        }
        if index.len() > context.state_limit() {
            return Err(faults::too_many_states(model, context.state_limit()).into());
        }
        if graph.n_edges() > next_look {
            next_look = graph.n_edges() + (1 << 16);
            let per_state = BYTES_PER_STATE + 8 * state.len();
            let bytes = index.len() * per_state + graph.n_edges() * BYTES_PER_EDGE + row.kinds.len() * BYTES_PER_KIND;
            if graph.n_edges() > MAX_EDGES || !context.allows(bytes) {
                return Err(faults::too_much_memory(model, index.len(), graph.n_edges()).into());
            }
        }
    }
    let moves =
        Moves { graph: Arc::new(graph.finish()), kind_of: Arc::new(kind_of), kinds: Arc::new(row.kinds.finish()) };
    Ok((index.into_words(), moves))
}
