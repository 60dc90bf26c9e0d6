//! Long times on small chains, by repeated squaring of a dense matrix in double-double arithmetic.

use super::Operator;
use crate::interval::{Ball, Interval};
use crate::linalg::Balls;
use crate::model::Clock;
use crate::quantity::Real;

/// The exponential series is summed over a time in which the generator's norm is at most `SHORT`.
const SHORT: f64 = 1.0 / 64.0;
const TERMS: usize = 16;
/// Above the sum of the later terms, which is about `SHORT`^17 / 17!.
const REMAINDER: f64 = 1e-45;

pub fn hull(values: &[Ball]) -> Interval {
    values.iter().map(|value| value.interval()).fold(Interval::EMPTY, Interval::hull)
}

/// `a + factor * b`.
fn plus(a: &[Ball], factor: Ball, b: &[Ball]) -> Vec<Ball> {
    a.iter().zip(b).map(|(&a, &b)| a + factor * b).collect()
}

/// A time, as a number of equal steps.
pub struct Squaring<'a> {
    operator: &'a Operator<'a>,
    /// The length of a step in continuous time.
    tick: Option<Ball>,
    /// The binary digits of the number of steps, after the leading 1.
    digits: Vec<bool>,
}

impl<'a> Squaring<'a> {
    /// The time must be positive.
    pub fn new(operator: &'a Operator<'a>, time: &Real) -> Option<Squaring<'a>> {
        if operator.chain.clock() == Clock::Discrete {
            let steps = time.integer()?;
            return Some(Squaring {
                operator,
                tick: None,
                digits: (0..steps.ilog2()).rev().map(|k| steps >> k & 1 == 1).collect(),
            });
        }
        // A row sums to at most 0, so its norm is at most twice its diagonal.
        let doublings = ((time.interval() * operator.speed() * (2.0 / SHORT)).hi().log2() + 1.0).max(0.0);
        (doublings < 900.0).then(|| Squaring {
            operator,
            tick: Some(time.ball() * Ball::point(0.5f64.powi(doublings as i32 + 1))),
            digits: vec![false; doublings as usize + 1],
        })
    }

    /// In units of one multiplication of floats.
    pub fn cost(&self) -> f64 {
        5.0 * (self.operator.diagonal.len() as f64).powi(3) * (self.digits.len() + 8) as f64 + 1e4
    }

    /// The matrix of one step, and the average of `f` during it.
    fn step(&self, f: &[Ball]) -> (Balls, Vec<Ball>) {
        let Operator { chain, edges, diagonal, .. } = self.operator;
        let mut matrix = Balls::from_fn(f.len(), |x, y| if x == y { diagonal[x] } else { Ball::ZERO });
        chain.graph().pairs().zip(edges).for_each(|(place, &entry)| matrix[place] = matrix[place] + entry);
        let Some(tick) = self.tick else { return (matrix, f.to_vec()) };
        let (matrix, identity) = (matrix.map(|entry| entry * tick), Balls::identity(f.len()));
        // Horner's rule for Σ Mᵏ / k!, and for Σ Mᵏ f / (k + 1)!.
        let (mut exponential, mut average) = (identity.clone(), f.to_vec());
        let inverse = |k: usize| Ball::ONE / Ball::point(k as f64);
        for k in (1..=TERMS).rev() {
            exponential = identity.plus(inverse(k), &matrix.times(&exponential));
            average = plus(f, inverse(k + 1), &matrix.apply(&average));
        }
        let [of_one, of_f] = [1.0, hull(f).magnitude()].map(|size| Ball::from(Interval::within(REMAINDER) * size));
        (exponential.map(|entry| entry + of_one), average.into_iter().map(|entry| entry + of_f).collect())
    }

    /// `f` at the end, and its average on the way. The rows must be those of a Markov chain.
    pub fn expectations(&self, f: &[Ball]) -> (Vec<Interval>, Vec<Interval>) {
        let (step, during_step) = self.step(f);
        let (mut power, mut total, mut count) = (step.clone(), during_step.clone(), Ball::ONE);
        // Rounding doubles with each squaring, but `f` at any earlier time encloses all that follows.
        let mut range = hull(f);
        for &digit in &self.digits {
            range = range.intersect(hull(&power.apply(f)));
            (total, count) = (plus(&total, Ball::ONE, &power.apply(&total)), count + count);
            power = power.times(&power);
            if digit {
                (total, count) = (plus(&total, Ball::ONE, &power.apply(&during_step)), count + Ball::ONE);
                power = step.times(&power);
            }
        }
        let at_end = power.apply(f).iter().map(|entry| entry.interval().intersect(range)).collect();
        (at_end, total.iter().map(|&entry| (entry / count).interval()).collect())
    }

    /// The logarithm of each row's sum at the end.
    pub fn log_sums(&self) -> Vec<Interval> {
        let ones = vec![Ball::ONE; self.operator.diagonal.len()];
        let (step, _) = self.step(&ones);
        let (mut power, mut exponent) = (step.clone(), Interval::ZERO);
        for &digit in &self.digits {
            let shift = (-power.norm().log2()).clamp(0.0, 1000.0).floor();
            power = power.map(|entry| entry * Ball::point(2f64.powi(shift as i32)));
            (power, exponent) = (power.times(&power), (exponent - shift) * 2.0);
            if digit {
                power = step.times(&power);
            }
        }
        let log_scale = exponent * Interval::point(2.0).log();
        power.apply(&ones).iter().map(|entry| entry.interval().log() + log_scale).collect()
    }
}
