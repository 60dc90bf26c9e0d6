//! The long-run cumulant generating function Λ(c): the greatest Perron root among the tilted communicating classes.

mod certify;

use super::classes::component;
use super::moves::Moves;
use super::{Chain, Reward};
use crate::interval::Ball;
use crate::linalg::{Components, Perron, Tilted};
use crate::model::Clock;
use crate::quantity::Quantity;

/// What is in the exponent: `sign`·c times the reward, plus a function of the state that c does not scale.
#[derive(Clone, Copy)]
pub struct Tilt<'a> {
    pub reward: &'a Reward<'a>,
    pub sign: f64,
    pub fixed: Option<&'a Reward<'a>>,
}

impl Tilt<'_> {
    pub(super) fn fixed(&self, x: usize) -> Ball {
        self.fixed.map_or(Ball::ZERO, |fixed| fixed.state(x))
    }

    pub(super) fn chain(&self) -> &Chain {
        self.reward.chain()
    }
}

/// Estimates at one c, which guide a search and prove nothing.
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    /// About what a certificate would give as an upper bound.
    pub upper: f64,
    pub value: f64,
    pub slope: f64,
}

/// A convex function of c that can be estimated cheaply, and certified at a price.
pub trait Cgf {
    /// `accuracy` is the error that can be put up with in the slope, and in the value over c.
    fn probe(&mut self, c: f64, accuracy: f64) -> Probe;

    /// After a probe at 0: about the c at which the tilted model has the entropy rate `eta`, if that is cheap to tell.
    fn first_guess(&mut self, eta: f64) -> Option<f64>;

    /// Remembers the last probe as the one to certify.
    fn keep(&mut self);

    /// The kept c, and the function there.
    fn certify(&self) -> Option<(f64, Quantity)>;
}

pub struct LongRun<'a> {
    tilt: Tilt<'a>,
    /// The classes of several states, each with its members.
    classes: Vec<(Vec<u32>, Perron)>,
    /// The states that are classes by themselves.
    singles: Tilted,
    /// The class with the greatest root at the last probe, unless that is a single state.
    leader: Option<usize>,
    c: f64,
    kept: Option<(f64, Vec<Ball>)>,
}

impl<'a> LongRun<'a> {
    pub fn new(tilt: Tilt<'a>) -> LongRun<'a> {
        let chain = tilt.chain();
        let all = chain.classes();
        let components = &all.components;
        let (mut classes, mut singles) = (Vec::new(), Vec::new());
        for k in 0..components.count() {
            match components.members(k) {
                &[only] => singles.push(only),
                members => {
                    let moves = component(&chain.moves, components, k).moves;
                    classes.push((members.to_vec(), Perron::new(tilted(tilt, components, members, &moves))));
                }
            }
        }
        singles.sort_unstable();
        let loops =
            chain.moves.restricted(&singles, |x, y| (x == y).then(|| singles.partition_point(|&s| (s as usize) < x)));
        LongRun { tilt, classes, singles: tilted(tilt, components, &singles, &loops), leader: None, c: 0.0, kept: None }
    }

    /// Λ(c), as narrowly as it can be had.
    pub fn at(mut self, c: f64) -> Quantity {
        self.with_vector(c).0
    }

    /// The c that was kept, with the logarithm of its vector.
    pub fn kept(&self) -> Option<(f64, &[Ball])> {
        self.kept.as_ref().map(|(c, logarithms)| (*c, &logarithms[..]))
    }

    /// Also the logarithm of the vector that proves it, whose ratios are all at most its upper end in a single class.
    pub fn with_vector(&mut self, c: f64) -> (Quantity, &[Ball]) {
        self.c = c;
        self.classes.iter_mut().for_each(|(_, perron)| _ = perron.solve(c, &|root| 1e-10 * root.abs()));
        self.keep();
        let (_, logarithms) = self.kept.as_ref().expect("a vector was just kept");
        (certify::root(self.tilt, c, logarithms), logarithms)
    }
}

impl Cgf for LongRun<'_> {
    fn probe(&mut self, c: f64, accuracy: f64) -> Probe {
        (self.c, self.leader) = (c, None);
        let mut best = Probe { upper: f64::NEG_INFINITY, value: f64::NEG_INFINITY, slope: f64::NEG_INFINITY };
        for x in 0..self.singles.earning.len() {
            let (value, slope) = self.singles.isolated(x, c);
            if (value, slope) > (best.value, best.slope) {
                best = Probe { upper: value, value, slope };
            }
        }
        for (k, (_, perron)) in self.classes.iter_mut().enumerate() {
            let bracket = perron.solve(c, &|root| if c == 0.0 { 1e-3 * root.abs() } else { accuracy * c });
            let (upper, value) = (best.upper.max(bracket.hi), bracket.middle());
            if bracket.hi >= best.value {
                let slope = perron.slope(&|slope| accuracy.max(1e-7 * slope.abs()));
                if (value, slope) > (best.value, best.slope) {
                    (best, self.leader) = (Probe { upper, value, slope }, Some(k));
                }
            }
            best.upper = upper;
        }
        best
    }

    fn first_guess(&mut self, eta: f64) -> Option<f64> {
        let (curvature, steepest) = self.classes[self.leader?].1.curvature()?;
        // Λ stops being a parabola once some rate has changed by a large factor.
        Some((2.0 * eta / curvature).sqrt().min(3.0 / steepest))
    }

    fn keep(&mut self) {
        let mut logarithms = vec![Ball::ZERO; self.tilt.chain().n_states()];
        for (members, perron) in &self.classes {
            members.iter().zip(perron.logarithms()).for_each(|(&x, &log)| logarithms[x as usize] = log);
        }
        self.kept = Some((self.c, logarithms));
    }

    fn certify(&self) -> Option<(f64, Quantity)> {
        let (c, logarithms) = self.kept.as_ref()?;
        Some((*c, certify::root(self.tilt, *c, logarithms)))
    }
}

/// The problem on `states`, in floats. `inner` has those of their edges that stay within a component.
fn tilted(tilt: Tilt, components: &Components, states: &[u32], inner: &Moves) -> Tilted {
    let (chain, reward) = (tilt.chain(), tilt.reward);
    let states = states.iter().map(|&x| x as usize);
    let edges = |x: usize, stays: bool| {
        chain
            .graph()
            .edges(x)
            .filter(move |&(_, y)| (components.of(y) == components.of(x)) == stays)
            .map(|(edge, _)| edge)
    };
    let weights = states.clone().take_while(|_| reward.has_weights());
    Tilted {
        rates: inner.floats(),
        is_discrete: chain.clock() == Clock::Discrete,
        weights: weights
            .flat_map(|x| edges(x, true).map(move |edge| tilt.sign * reward.weight(x, edge).estimate()))
            .collect(),
        earning: states.clone().map(|x| tilt.sign * reward.state(x).estimate()).collect(),
        fixed: states.clone().map(|x| tilt.fixed(x).estimate()).collect(),
        leak: states.map(|x| edges(x, false).map(|edge| chain.moves.kind(edge).float()).sum()).collect(),
    }
}
