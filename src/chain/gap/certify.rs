//! Picks the proofs that a chain's size and shape allow.

use super::network::Network;
use super::{dense, tree};
use crate::chain::Chain;
use crate::chain::classes::{Closed, Irreducible};
use crate::context::Effort;
use crate::interval::Interval;
use crate::linalg::dense::symmetric_eigen;
use crate::quantity::Quantity;

/// The most states for which a dense proof is tried.
const DENSE: usize = 2000;
/// The most operations for a proof on a larger chain, when a claim or a theorem hangs on it.
const THOROUGH_WORK: f64 = 6e11;
/// Up to this size a dense eigenvector costs less than an iteration.
const TINY: usize = 100;

impl Chain {
    /// The gap on the closed class: 0 if there are several, and infinite for a single state.
    pub fn gap(&self, effort: Effort) -> Quantity {
        match self.classes().closed() {
            [Closed::Absorbing(_)] => Quantity::infinity(),
            [Closed::Larger(class)] => {
                let usual = class.gaps[0].get(|| gap(class, Effort::Usual));
                let is_enough = effort == Effort::Usual || usual.lo() > 0.0;
                let known = if is_enough { usual } else { class.gaps[1].get(|| gap(class, effort)) };
                Quantity::clone(&known)
            }
            _ => Quantity::exact(0),
        }
    }
}

fn gap(class: &Irreducible, effort: Effort) -> Quantity {
    let (links, n) = (class.links(), class.len());
    if links.is_tree() {
        return Quantity::certified(tree::gap(&links));
    }
    let law = class.law();
    let Some(law) = &*law else { return Quantity::certified(Interval::NON_NEGATIVE) };
    let network = Network::new(&links, law);
    let iterated = (n > TINY).then(|| network.estimate());
    let (estimate, vector) = match iterated {
        Some((estimate, vector, converged)) if converged || n > DENSE => (estimate, vector),
        _ => match symmetric_eigen(&network.matrix().0) {
            Some((values, vectors)) => (values[1], vectors.column(1).iter().copied().collect()),
            None => return Quantity::certified(Interval::NON_NEGATIVE),
        },
    };
    let mut gap = Interval::new(0.0, network.rayleigh(&vector));
    if n <= DENSE {
        let least = dense::lower_bound(&network, estimate).unwrap_or(0.0);
        gap = gap.intersect(Interval::new(least, f64::INFINITY));
        if gap.relative_width() > if n <= TINY { 1e-10 } else { 1e-7 } {
            gap = gap.intersect(dense::from_green_matrix(&network).unwrap_or(gap));
        }
    } else if effort == Effort::Thorough {
        let least = network.counted_bound(estimate, THOROUGH_WORK).unwrap_or(0.0);
        gap = gap.intersect(Interval::new(least, f64::INFINITY));
    }
    if effort == Effort::Thorough && gap.lo() == 0.0 {
        gap = gap.intersect(Interval::new(network.hitting_bound(), f64::INFINITY));
    }
    let estimate = if gap.relative_width() < 1e-6 { gap.mid() } else { gap.hi() };
    Quantity::certified(gap.with_log_error(network.error)).estimated(estimate)
}
