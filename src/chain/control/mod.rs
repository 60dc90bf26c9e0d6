//! The greatest average, when each rate may be anywhere in an interval of its own, and may change at any time.

mod long_run;
mod transient;

use std::sync::Arc;

use super::Reward;
use crate::interval::{Ball, Interval};
use crate::linalg::{Graph, map_rows};
use crate::quantity::Real;

/// Every state can be reached from state 0.
#[derive(Clone)]
pub struct Control {
    pub graph: Arc<Graph>,
    pub kind_of: Arc<Vec<u32>>,
    /// The least and the greatest rate of each kind of edge.
    pub ends: Arc<Vec<[Ball; 2]>>,
    /// Per unit time in each state; and on each edge, unless all of those are 0.
    pub earnings: Vec<Ball>,
    pub weights: Vec<Ball>,
}

pub struct Extreme {
    /// No choice of rates passes its upper end, and some choice reaches its lower end.
    pub value: Interval,
    /// For the long run: whether that choice has each edge at its greatest rate, and how much its potential varies.
    pub is_high: Vec<bool>,
    pub variation: f64,
}

impl Reward<'_> {
    /// For `sign` times the reward, where each jump's rate may be off by its own share.
    pub fn control(&self, shares: &[Real], sign: f64) -> Control {
        let (chain, sign) = (self.chain(), Ball::point(sign));
        let shares: Vec<Ball> = shares.iter().map(Real::ball).collect();
        let ends = chain.moves.kinds.iter().map(|kind| {
            let share = kind.jump.map_or(Ball::ZERO, |jump| shares[jump as usize]);
            [Ball::ONE - share, Ball::ONE + share].map(|factor| factor * kind.ball)
        });
        let sources = chain.graph().pairs().take_while(|_| self.has_weights());
        Control {
            graph: Arc::clone(&chain.moves.graph),
            kind_of: Arc::clone(&chain.moves.kind_of),
            ends: Arc::new(ends.collect()),
            earnings: map_rows(chain.graph(), |x| sign * self.state(x)),
            weights: sources.enumerate().map(|(edge, (x, _))| sign * self.weight(x, edge)).collect(),
        }
    }
}

impl Control {
    #[inline(always)]
    fn ends(&self, edge: usize) -> [Ball; 2] {
        self.ends[self.kind_of[edge] as usize]
    }

    #[inline(always)]
    fn weight(&self, edge: usize) -> Ball {
        self.weights.get(edge).copied().unwrap_or(Ball::ZERO)
    }
}
