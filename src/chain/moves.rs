//! The transitions of a chain, with their exact rates.

use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use crate::interval::{Ball, Wide};
use crate::linalg::{Graph, Rates};
use crate::quantity::{Binary, Real};

/// What many edges have in common.
#[derive(Clone, Debug)]
pub struct Kind {
    /// Its place among the model's jumps. A chain that stays where it is makes no jump.
    pub jump: Option<u32>,
    pub rate: Real,
    pub ball: Ball,
}

impl Kind {
    /// The rate for a solver, which needs it positive.
    #[inline]
    pub fn float(&self) -> f64 {
        self.ball.estimate().max(1e-300)
    }

    /// The rate, however small, and a bound on the error of its logarithm.
    pub fn wide(&self) -> (Wide, f64) {
        match &self.rate {
            Real::Exact(rate) => Wide::of_rational(rate),
            rate => (Wide::new(rate.interval().hi().min(f64::MAX)), rate.interval().relative_width().next_up()),
        }
    }
}

/// Numbers the kinds, and remembers arithmetic on their rates.
#[derive(Default)]
pub struct Kinds {
    list: Vec<Kind>,
    index: HashTable<u32>,
    hasher: DefaultHashBuilder,
    results: HashMap<(Binary, u32, u32), u32>,
}

impl Kinds {
    /// Starts with these kinds, under the numbers that they have.
    pub fn after(known: &[Kind]) -> Kinds {
        Kinds { list: known.to_vec(), ..Kinds::default() }
    }

    pub fn number(&mut self, jump: Option<u32>, rate: Real) -> u32 {
        let Kinds { list, index, hasher, .. } = self;
        let key = |id: &u32| (list[*id as usize].jump, &list[*id as usize].rate);
        let entry =
            index.entry(hasher.hash_one((jump, &rate)), |id| key(id) == (jump, &rate), |id| hasher.hash_one(key(id)));
        let id = *entry.or_insert(list.len() as u32).get();
        if id as usize == list.len() {
            list.push(Kind { jump, ball: rate.ball(), rate });
        }
        id
    }

    /// The kind with the jump of `a`, and a rate made from both. A divisor must be known to be positive.
    #[inline]
    pub fn combine(&mut self, op: Binary, a: u32, b: u32) -> u32 {
        if let Some(&known) = self.results.get(&(op, a, b)) {
            return known;
        }
        let rate = op.apply(&self.get(a).rate, &self.get(b).rate).expect("rates are finite");
        let result = self.number(self.get(a).jump, rate);
        self.results.insert((op, a, b), result);
        result
    }

    /// The kind whose rate is the sum of these, of which there is at least one.
    pub fn total(&mut self, terms: &[u32]) -> u32 {
        // Partial sums of a short row come up again and again. Those of a long one would only fill memory.
        if terms.len() <= 16 {
            return terms[1..].iter().fold(terms[0], |total, &term| self.combine(Binary::Add, total, term));
        }
        let add = |total, &term| Binary::Add.apply(&total, &self.get(term).rate).expect("rates are finite");
        let total = terms.iter().fold(Real::ZERO, add);
        self.number(None, total)
    }

    #[inline]
    pub fn get(&self, id: u32) -> &Kind {
        &self.list[id as usize]
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn finish(self) -> Vec<Kind> {
        self.list
    }
}

/// Parallel edges and self-loops are kept. In discrete time the rates of a row sum to 1.
#[derive(Clone, Debug)]
pub struct Moves {
    pub graph: Arc<Graph>,
    pub kind_of: Arc<Vec<u32>>,
    pub kinds: Arc<Vec<Kind>>,
}

impl Moves {
    #[inline(always)]
    pub fn kind(&self, edge: usize) -> &Kind {
        &self.kinds[self.kind_of[edge] as usize]
    }

    #[inline(always)]
    pub fn rate(&self, edge: usize) -> Ball {
        self.kind(edge).ball
    }

    pub fn floats(&self) -> Rates {
        Rates::shared(Arc::clone(&self.graph), Arc::clone(&self.kind_of), self.kinds.iter().map(Kind::float).collect())
    }

    /// The sum of `rate * value(edge, target)` over the edges that leave `x`.
    #[inline(always)]
    pub fn flow(&self, x: usize, value: impl Fn(usize, usize) -> Ball) -> Ball {
        let mut total = Ball::ZERO;
        for (edge, y) in self.graph.edges(x) {
            total = total + self.rate(edge) * value(edge, y);
        }
        total
    }

    /// The chain on `states`, numbered in that order. `place` renumbers a target, or drops the edge.
    pub fn restricted(&self, states: &[u32], place: impl Fn(usize, usize) -> Option<usize>) -> Moves {
        let (graph, kind_of) = self.graph.restricted(states, place, |edge| self.kind_of[edge]);
        Moves { graph: Arc::new(graph), kind_of: Arc::new(kind_of), kinds: Arc::clone(&self.kinds) }
    }
}
