//! Double-double enclosures, for sums in which nearly everything cancels.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::Interval;
use super::round::two_sum;

/// Twice the relative error of one rounding. The slack covers the rounding of the error bounds themselves.
const EPS: f64 = f64::EPSILON;

/// The numbers within `radius` of `head + tail`. One that overflowed says nothing, and encloses everything.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ball {
    head: f64,
    tail: f64,
    radius: f64,
}

/// An upper bound on a sum or product of non-negative numbers that took at most ten roundings.
#[inline(always)]
fn inflate(bound: f64) -> f64 {
    bound * (1.0 + 8.0 * EPS)
}

impl Ball {
    pub const ZERO: Ball = Ball::point(0.0);
    pub const ONE: Ball = Ball::point(1.0);

    pub const fn point(x: f64) -> Ball {
        Ball { head: x, tail: 0.0, radius: 0.0 }
    }

    /// The numbers within `radius` of `head + tail`.
    #[inline(always)]
    pub fn new(head: f64, tail: f64, radius: f64) -> Ball {
        let (head, tail) = two_sum(head, tail);
        Ball { head, tail, radius }
    }

    /// The nearest double to the centre.
    #[inline(always)]
    pub fn estimate(self) -> f64 {
        self.head
    }

    /// The centre, as two doubles to be added.
    #[inline(always)]
    pub fn centre(self) -> [f64; 2] {
        [self.head, self.tail]
    }

    /// Only its centre, for a proposal.
    #[inline(always)]
    pub fn centred(self) -> Ball {
        Ball { radius: 0.0, ..self }
    }

    #[inline(always)]
    pub fn radius(self) -> f64 {
        self.radius
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        self.head == 0.0 && self.radius == 0.0
    }

    /// An upper bound on the distance from [`Ball::estimate`] to any number inside.
    #[inline(always)]
    pub fn error(self) -> f64 {
        inflate(self.tail.abs() + self.radius)
    }

    #[inline(always)]
    fn magnitude(self) -> f64 {
        self.head.abs() + self.tail.abs()
    }

    #[inline]
    pub fn interval(self) -> Interval {
        if !(self.head + self.tail + self.radius).is_finite() {
            return Interval::ENTIRE;
        }
        Interval::within(self.radius) + self.tail + self.head
    }
}

impl From<Interval> for Ball {
    #[inline]
    fn from(x: Interval) -> Ball {
        let mid = x.mid();
        Ball { head: mid, tail: 0.0, radius: (x - mid).magnitude() }
    }
}

impl Neg for Ball {
    type Output = Ball;

    #[inline(always)]
    fn neg(self) -> Ball {
        Ball { head: -self.head, tail: -self.tail, radius: self.radius }
    }
}

impl Add for Ball {
    type Output = Ball;

    /// Only the two sums of low parts are rounded, and a sum that underflows is exact.
    #[inline(always)]
    fn add(self, other: Ball) -> Ball {
        let (head, lost) = two_sum(self.head, other.head);
        let tails = self.tail + other.tail;
        let tail = lost + tails;
        Ball::new(head, tail, inflate(self.radius + other.radius + EPS * (tails.abs() + tail.abs())))
    }
}

impl Sub for Ball {
    type Output = Ball;

    #[inline(always)]
    fn sub(self, other: Ball) -> Ball {
        Ball::add(self, -other)
    }
}

impl Mul for Ball {
    type Output = Ball;

    #[inline(always)]
    fn mul(self, other: Ball) -> Ball {
        let head = self.head * other.head;
        let lost = self.head.mul_add(other.head, -head);
        let first = self.head.mul_add(other.tail, lost);
        let tail = self.tail.mul_add(other.head, first);
        let rounding = EPS * (first.abs() + tail.abs()) + (self.tail * other.tail).abs();
        let spread = self.magnitude() * other.radius + (other.magnitude() + other.radius) * self.radius;
        // Each product above may underflow, which costs at most the least double.
        let is_plain = self.tail == 0.0 && other.tail == 0.0 && self.radius == 0.0 && other.radius == 0.0;
        let is_exact = (is_plain && head.abs() > 1e-280) || self.is_zero() || other.is_zero();
        let underflow = if is_exact { 0.0 } else { f64::MIN_POSITIVE };
        Ball::new(head, tail, inflate(rounding + spread + underflow))
    }
}

impl Div for Ball {
    type Output = Ball;

    /// A first quotient, corrected by what it leaves over.
    fn div(self, other: Ball) -> Ball {
        let first = Ball::point(self.head / other.head);
        let divisor = other.interval();
        let rest = if divisor.contains(0.0) { Interval::ENTIRE } else { (self - first * other).interval() / divisor };
        first + Ball::from(rest)
    }
}

impl std::iter::Sum for Ball {
    #[inline(always)]
    fn sum<I: Iterator<Item = Ball>>(terms: I) -> Ball {
        terms.fold(Ball::ZERO, Add::add)
    }
}
