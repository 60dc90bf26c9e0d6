//! Expectations at a finite time, and over a finite horizon.

mod certify;
mod series;
mod squaring;
mod weights;

pub(super) use weights::Weights;

use super::{Cgf, Chain, Probe, Tilt};
use crate::interval::{Ball, Interval};
use crate::model::Clock;
use crate::quantity::{Quantity, Real};

/// In discrete time the number is a whole one that fits a machine word.
#[derive(Clone, Debug)]
pub enum When {
    /// A time, which is not negative.
    At(Real),
    /// The average up to a horizon, which is positive.
    Over(Real),
}

/// The probability of starting in each of some states.
#[derive(Clone, Debug)]
pub struct Start(pub(super) Vec<(usize, Interval)>);

impl Start {
    pub fn initial() -> Start {
        Start(vec![(0, Interval::ONE)])
    }

    pub fn stationary(chain: &Chain) -> Start {
        Start(chain.probabilities().into_iter().enumerate().filter(|(_, probability)| probability.hi() > 0.0).collect())
    }

    /// The same start, in other numbers for the states.
    pub fn renumbered(&self, place: impl Fn(usize) -> Option<usize>) -> Option<Start> {
        self.0.iter().map(|&(x, probability)| Some((place(x)?, probability))).collect::<Option<_>>().map(Start)
    }

    pub(super) fn average(&self, value: impl Fn(usize) -> Interval) -> Interval {
        self.0.iter().map(|&(x, probability)| probability * value(x)).sum()
    }
}

/// The matrix M whose powers, or whose exponential in continuous time, carry a function back in time.
///
/// It has been shifted so that the result never grows: its rows sum to at most 1, or at most 0 in continuous time.
struct Operator<'a> {
    chain: &'a Chain,
    /// Not negative, and 0 on self-loops, which are part of the diagonal.
    edges: Vec<Ball>,
    diagonal: Vec<Ball>,
    /// The growth per unit time that was taken out.
    shift: f64,
}

impl<'a> Operator<'a> {
    fn plain(chain: &'a Chain) -> Operator<'a> {
        let moves = &chain.moves;
        let is_discrete = chain.clock() == Clock::Discrete;
        let edges =
            chain.graph().pairs().enumerate().map(|(edge, (x, y))| if x == y { Ball::ZERO } else { moves.rate(edge) });
        let diagonal = |x: usize| match is_discrete {
            true => moves.flow(x, |_, y| Ball::point((y == x).into())),
            false => -moves.flow(x, |_, y| Ball::point((y != x).into())),
        };
        Operator { chain, edges: edges.collect(), diagonal: (0..chain.n_states()).map(diagonal).collect(), shift: 0.0 }
    }

    fn tilted(tilt: Tilt<'a>, c: f64) -> Operator<'a> {
        let (chain, c) = (tilt.reward.chain(), Ball::point(tilt.sign * c));
        let (moves, graph) = (&chain.moves, chain.graph());
        let own = |x: usize| c * tilt.reward.state(x) + tilt.fixed(x);
        let on_edge = |x: usize, edge: usize| c * tilt.reward.weight(x, edge);
        let growth = |exponent: Ball| if exponent.is_zero() { Ball::ZERO } else { exponent.interval().expm1().into() };
        let exponential = |exponent: Ball| match exponent.estimate() > -1.0 {
            true => Ball::ONE + growth(exponent),
            false => exponent.interval().exp().into(),
        };
        let is_discrete = chain.clock() == Clock::Discrete;
        let most = |x: usize| match is_discrete {
            true => {
                graph.row(x).map(|edge| (own(x) + on_edge(x, edge)).interval().hi()).fold(f64::NEG_INFINITY, f64::max)
            }
            false => (own(x) + moves.flow(x, |edge, _| growth(on_edge(x, edge)))).interval().hi(),
        };
        let shift = graph.fold_rows(f64::NEG_INFINITY, most, f64::max);
        let (mut edges, mut diagonal) = (Vec::with_capacity(graph.n_edges()), Vec::with_capacity(graph.n_states()));
        for x in 0..graph.n_states() {
            let own = own(x) - Ball::point(shift);
            let mut staying = if is_discrete { Ball::ZERO } else { own };
            for (edge, y) in graph.edges(x) {
                let (rate, exponent) =
                    (moves.rate(edge), if is_discrete { own + on_edge(x, edge) } else { on_edge(x, edge) });
                edges.push(if y == x { Ball::ZERO } else { rate * exponential(exponent) });
                staying = staying
                    + match (is_discrete, y == x) {
                        (true, true) => rate * exponential(exponent),
                        (true, false) => Ball::ZERO,
                        (false, true) => rate * growth(exponent),
                        (false, false) => -rate,
                    };
            }
            diagonal.push(staying);
        }
        Operator { chain, edges, diagonal, shift }
    }

    /// An upper bound on the size of a diagonal entry.
    fn speed(&self) -> f64 {
        self.diagonal.iter().map(|entry| entry.interval().magnitude()).fold(0.0, f64::max)
    }
}

/// Λ_T(c), the logarithm of E exp(c ∫f) over T, averaged over the state at the start.
pub struct Horizon<'a> {
    tilt: Tilt<'a>,
    length: &'a Real,
    start: &'a Start,
    /// About the least c that makes a difference.
    least_step: f64,
    last: Option<(f64, Quantity)>,
    kept: Option<(f64, Quantity)>,
}

impl<'a> Horizon<'a> {
    pub fn new(tilt: Tilt<'a>, length: &'a Real, start: &'a Start) -> Horizon<'a> {
        let size = tilt.reward.size();
        Horizon { tilt, length, start, least_step: 1e-7 / (size * length.estimate()), last: None, kept: None }
    }

    pub fn at(&self, c: f64) -> Quantity {
        certify::growth(&Operator::tilted(self.tilt, c), self.length, self.start)
    }
}

impl Cgf for Horizon<'_> {
    fn probe(&mut self, c: f64, _accuracy: f64) -> Probe {
        let step = (1e-4 * c).max(self.least_step);
        let (here, beyond) = (self.at(c), self.at(c + step));
        let probe = Probe { upper: here.hi(), value: here.hi(), slope: (beyond.hi() - here.hi()) / step };
        self.last = Some((c, here));
        probe
    }

    fn first_guess(&mut self, _eta: f64) -> Option<f64> {
        None
    }

    fn keep(&mut self) {
        self.kept.clone_from(&self.last);
    }

    fn certify(&self) -> Option<(f64, Quantity)> {
        self.kept.clone()
    }
}
