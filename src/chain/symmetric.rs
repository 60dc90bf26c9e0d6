//! The symmetrised generator, whose Perron roots are the κ of Corollary 3.5.

use std::sync::Arc;

use super::classes::Closed;
use super::law::wide_rates;
use super::moves::{Kind, Moves};
use super::{Balance, Chain};
use crate::interval::ROUNDING;
use crate::model::{Dynamics, Model};

impl Chain {
    /// The generator with the rates (q(x, y) + μ(y) q(y, x) / μ(x)) / 2, on the same states. The chain must be
    /// irreducible. `None` if its law could not be certified.
    pub fn symmetrised(&self) -> Option<Chain> {
        let moves = match self.classes().closed() {
            [Closed::Larger(class)] if self.balance() != Balance::Holds => {
                let (links, law) = (class.links(), class.law());
                let (law, rates) = (law.as_ref().as_ref()?, wide_rates(&links));
                let kind = |(edge, (x, y)): (usize, (usize, usize))| {
                    let [along, against] = links.kinds_of[edge].map(|kind| kind as usize);
                    let (rate, error) = rates[against];
                    let back = (law.weights()[y] * rate / law.weights()[x]).interval();
                    let back = back.with_log_error(1.001 * (2.0 * law.error() + error + 2.0 * ROUNDING));
                    let rate = (links.kinds[along].ball.interval() + back) / 2.0;
                    Kind { jump: None, rate: rate.into(), ball: rate.into() }
                };
                let kinds: Vec<Kind> = links.graph.pairs().enumerate().map(kind).collect();
                let kind_of = Arc::new((0..kinds.len() as u32).collect());
                Moves { graph: Arc::clone(&links.graph), kind_of, kinds: Arc::new(kinds) }
            }
            _ => self.moves.clone(),
        };
        Some(self.with_moves(Arc::new(Model { dynamics: Dynamics::Generator, ..self.model().clone() }), moves))
    }
}
