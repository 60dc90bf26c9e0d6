//! The irreducible chains that a chain's questions come down to: its closed classes, and restarted copies of it.

use std::sync::{Arc, Mutex};

use super::law::Law;
use super::links::Links;
use super::moves::Moves;
use crate::cache::{Cache, lock};
use crate::linalg::{Components, Poisson};
use crate::quantity::Quantity;

/// A chain in which every state leads to every other, with what has been worked out about it.
pub struct Irreducible {
    pub moves: Moves,
    /// The state of the whole chain that each of its own stands for, unless they are the same.
    origins: Option<Vec<u32>>,
    solver: Mutex<Option<Box<Poisson>>>,
    links: Cache<Links>,
    law: Cache<Option<Law>>,
    /// With the usual effort, and with more.
    pub gaps: [Cache<Quantity>; 2],
}

impl Irreducible {
    pub fn new(moves: Moves, origins: Option<Vec<u32>>) -> Irreducible {
        Irreducible {
            moves,
            origins,
            solver: Mutex::default(),
            links: Cache::default(),
            law: Cache::default(),
            gaps: Default::default(),
        }
    }

    /// The chain that goes back to its initial state instead of entering one where it `stops`.
    ///
    /// `None` if it may run for ever without stopping. The initial state must not be a stop.
    pub fn restarted(moves: &Moves, stops: impl Fn(usize) -> bool) -> Option<Irreducible> {
        let mut place = vec![u32::MAX; moves.graph.n_states()];
        let (mut states, mut next, mut can_stop) = (vec![0u32], 0, false);
        place[0] = 0;
        while let Some(&x) = states.get(next) {
            for &y in moves.graph.targets(x as usize) {
                match place[y as usize] {
                    u32::MAX if stops(y as usize) => (place[y as usize], can_stop) = (0, true),
                    u32::MAX => {
                        place[y as usize] = states.len() as u32;
                        states.push(y);
                    }
                    _ => {}
                }
            }
            next += 1;
        }
        let moves = moves.restricted(&states, |_, y| Some(place[y] as usize));
        (can_stop && Components::new(&moves.graph).count() == 1).then(|| Irreducible::new(moves, Some(states)))
    }

    pub fn len(&self) -> usize {
        self.moves.graph.n_states()
    }

    /// The number that its state `x` has in the whole chain.
    #[inline]
    pub fn state(&self, x: usize) -> usize {
        self.origins.as_ref().map_or(x, |origins| origins[x] as usize)
    }

    /// Lends out the solver, whose set-up serves every right-hand side.
    pub fn with_solver<T>(&self, work: impl FnOnce(&mut Poisson) -> T) -> T {
        let kept = lock(&self.solver).take();
        let mut solver = kept.unwrap_or_else(|| Box::new(Poisson::new(self.moves.floats())));
        let result = work(&mut solver);
        *lock(&self.solver) = Some(solver);
        result
    }

    pub fn links(&self) -> Arc<Links> {
        self.links.get(|| Links::new(&self.moves))
    }

    /// The invariant law, unless no method could certify it.
    pub fn law(&self) -> Arc<Option<Law>> {
        self.law.get(|| Law::new(&self.links()))
    }
}

/// A closed class. There may be millions of absorbing states, so those cost next to nothing.
pub enum Closed {
    Absorbing(usize),
    Larger(Box<Irreducible>),
}

impl Closed {
    pub fn state(&self, x: usize) -> usize {
        match self {
            Closed::Absorbing(state) => *state,
            Closed::Larger(class) => class.state(x),
        }
    }
}

pub struct Classes {
    pub components: Components,
    closed: Vec<Closed>,
    until_closed: Cache<Irreducible>,
}

impl Classes {
    pub fn new(moves: &Moves) -> Classes {
        let components = Components::new(&moves.graph);
        let closed = components.closed().iter().map(|&k| match components.members(k) {
            &[only] => Closed::Absorbing(only as usize),
            _ => Closed::Larger(Box::new(component(moves, &components, k))),
        });
        Classes { closed: closed.collect(), components, until_closed: Cache::default() }
    }

    pub fn closed(&self) -> &[Closed] {
        &self.closed
    }

    /// The place among [`Classes::closed`] of the class of `x`, if that is closed.
    pub fn closed_class_of(&self, x: usize) -> Option<usize> {
        self.components.closed().binary_search(&self.components.of(x)).ok()
    }

    /// The transient part, restarted whenever it enters a closed class. There must be such a part.
    pub fn until_closed(&self, moves: &Moves) -> Arc<Irreducible> {
        self.until_closed.get(|| {
            Irreducible::restarted(moves, |x| self.closed_class_of(x).is_some())
                .expect("a finite chain ends in a closed class")
        })
    }
}

/// Component `k`, without the edges that leave it.
pub fn component(moves: &Moves, components: &Components, k: usize) -> Irreducible {
    if components.count() == 1 {
        return Irreducible::new(moves.clone(), None);
    }
    let members = components.members(k);
    let place = |_, y: usize| (components.of(y) == k).then(|| members.partition_point(|&member| (member as usize) < y));
    Irreducible::new(moves.restricted(members, place), Some(members.to_vec()))
}
