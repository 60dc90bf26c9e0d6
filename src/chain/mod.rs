//! The engine for finite chains: it lists the reachable states, and certifies answers about them.
//!
//! Each folder answers one kind of question. Its `certify.rs` holds the theorems; the rest only proposes vectors.

mod classes;
mod control;
mod entropy;
mod explore;
mod gap;
mod law;
mod links;
mod mean;
mod moves;
mod perron;
mod rerated;
mod reversible;
mod reward;
mod sobolev;
mod spectrum;
mod symmetric;
mod transient;

use std::sync::Arc;

pub use control::{Control, Extreme};
pub use entropy::Entropy;
pub use mean::Gradient;
pub use perron::{Cgf, LongRun, Probe, Tilt};
pub use reversible::Balance;
pub use reward::Reward;
pub use transient::{Horizon, Start, When};

use crate::cache::Cache;
use crate::context::Context;
use crate::diag::Fallible;
use crate::jit::Layout;
use crate::linalg::Graph;
use crate::model::{Clock, Model};
use classes::Classes;
use explore::Explored;
use moves::Moves;

/// The reachable states of a model, numbered from the initial one, and the edges between them.
pub struct Chain {
    model: Arc<Model>,
    layout: Arc<Layout>,
    states: Arc<Vec<u64>>,
    moves: Moves,
    classes: Cache<Classes>,
    balance: Cache<Balance>,
}

impl Chain {
    pub fn new(model: Arc<Model>, context: &Context) -> Fallible<Chain> {
        Ok(Chain::if_small(model, context, usize::MAX)?
            .unwrap_or_else(|_| unreachable!("no chain has that many states")))
    }

    /// The chain if it has at most `enough` states, or else the codes of that many.
    pub fn if_small(model: Arc<Model>, context: &Context, enough: usize) -> Fallible<Result<Chain, Vec<Vec<i64>>>> {
        Ok(match explore::explore(&model, context, enough)? {
            Explored::Whole(layout, states, moves) => {
                let (layout, states) = (Arc::new(layout), Arc::new(states));
                Ok(Chain { model, layout, states, moves, classes: Cache::default(), balance: Cache::default() })
            }
            Explored::Part(states) => Err(states),
        })
    }

    pub fn is_irreducible(&self) -> bool {
        self.classes().components.count() == 1
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn n_states(&self) -> usize {
        self.graph().n_states()
    }

    /// Parallel edges and self-loops included.
    pub fn n_edges(&self) -> usize {
        self.graph().n_edges()
    }

    /// The number of ordered pairs of different states with an edge.
    pub fn n_transitions(&self) -> usize {
        let mut last_source = vec![u32::MAX; self.n_states()];
        let is_new = |&(x, y): &(usize, usize)| x != y && std::mem::replace(&mut last_source[y], x as u32) != x as u32;
        self.graph().pairs().filter(is_new).count()
    }

    pub fn n_closed_classes(&self) -> usize {
        self.classes().closed().len()
    }

    /// A state that is in no closed class.
    pub fn transient_state(&self) -> Option<usize> {
        let classes = self.classes();
        (0..self.n_states()).find(|&x| classes.closed_class_of(x).is_none())
    }

    /// One state from each closed class.
    pub fn closed_representatives(&self) -> Vec<usize> {
        self.classes().closed().iter().map(|class| class.state(0)).collect()
    }

    /// The code of each variable in state `x`.
    pub fn codes(&self, x: usize) -> Vec<i64> {
        self.layout.unpack(self.packed(x)).collect()
    }

    pub fn describe(&self, x: usize) -> String {
        self.model.describe(&self.codes(x))
    }

    fn packed(&self, x: usize) -> &[u64] {
        &self.states[x * self.layout.n_words()..][..self.layout.n_words()]
    }

    fn graph(&self) -> &Graph {
        &self.moves.graph
    }

    fn clock(&self) -> Clock {
        self.model.clock()
    }

    fn classes(&self) -> Arc<Classes> {
        self.classes.get(|| Classes::new(&self.moves))
    }
}
