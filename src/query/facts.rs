//! What has been proved or assumed of one model, with its params as they are.

use std::sync::Mutex;

use super::Instance;
use super::constants::Limits;
use crate::cache::{Cache, lock};
use crate::expr::{Expr, Tape};
use crate::quantity::{Real, Status};

/// Each speaks of the whole state space.
#[derive(Clone)]
pub enum Fact {
    HessianAtLeast(Real),
    PoincareAtMost(Real),
    LogSobolevAtMost(Real),
    /// -AU/U ≥ φ - b, for some U ≥ 1, with φ ≥ 0.
    Liapunov {
        phi: Expr,
        b: Real,
    },
    /// The sum of the two rates of Theorem 4.10.
    Decay(Real),
    /// The function F, of variable 0.
    FSobolev(Expr),
    Always(Expr),
    Ergodic,
    Reversible,
}

#[derive(Default)]
pub struct Facts {
    known: Mutex<Vec<(Fact, Status)>>,
    /// Functions whose drift a script has looked at. Each may serve for a tail, once it has been proved to.
    hints: Mutex<Vec<Expr>>,
    /// Bounds that are slow to prove: on the Hessian, and on α for a potential on the line.
    pub(super) curvature: Cache<Limits>,
    pub(super) hardy: Cache<Option<f64>>,
}

impl Instance {
    pub fn record(&self, fact: Fact, status: Status) {
        if status != Status::Certified {
            self.facts.curvature.clear();
        }
        lock(&self.facts.known).push((fact, status));
    }

    pub fn suggest_tail(&self, function: &Expr) {
        lock(&self.facts.hints).push(function.clone());
    }

    /// Whether forgetting it would lose something that a script has said.
    pub fn is_annotated(&self) -> bool {
        let is_said =
            |(fact, status): &(Fact, Status)| *status != Status::Certified || matches!(fact, Fact::Liapunov { .. });
        self.known().iter().any(is_said) || !self.hints().is_empty()
    }

    pub(super) fn known(&self) -> Vec<(Fact, Status)> {
        lock(&self.facts.known).clone()
    }

    pub(super) fn hints(&self) -> Vec<Expr> {
        lock(&self.facts.hints).clone()
    }

    /// The status of a fact with no number in it, if it is known.
    pub fn grounds_for(&self, wanted: &Fact) -> Option<Status> {
        let mut tape = Tape::default();
        let is_it = |(fact, _): &(Fact, Status)| match (fact, wanted) {
            (Fact::Decay(known), Fact::Decay(rate)) => known == rate,
            (Fact::Always(a), Fact::Always(b)) | (Fact::FSobolev(a), Fact::FSobolev(b)) => tape.add(a) == tape.add(b),
            (Fact::Ergodic, Fact::Ergodic) | (Fact::Reversible, Fact::Reversible) => true,
            _ => false,
        };
        self.known().into_iter().filter(is_it).map(|(_, status)| status).min()
    }
}
