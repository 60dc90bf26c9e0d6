//! Numbers that say what they are worth.

mod op;
mod range;
mod real;

pub use op::{Binary, Comparison, Fault, Unary};
pub use range::Range;
pub use real::{Real, bits, nearest};

use crate::interval::{Interval, Rational};

/// A normal variate is within this many standard deviations of its mean, 95 times in 100.
pub const NORMAL_95: f64 = 1.959963984540054;

/// The grounds for believing that an enclosure holds the true value, strongest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Status {
    /// A theorem about the model as written.
    #[default]
    Certified,
    /// Provided that some assumptions hold: those whose bits are set, in the order in which they were made.
    Assumed(u64),
    /// With 95% confidence.
    Statistical,
    /// An error estimate that is not a proof.
    Numerical,
}

impl Status {
    /// The status of what rests on both.
    pub fn and(self, other: Status) -> Status {
        match (self, other) {
            (Status::Assumed(a), Status::Assumed(b)) => Status::Assumed(a | b),
            _ => self.max(other),
        }
    }

    /// The assumptions that it rests on, each by its place among all that were made.
    pub fn assumptions(self) -> impl Iterator<Item = usize> {
        (0..64).filter(move |k| matches!(self, Status::Assumed(bits) if bits >> k & 1 == 1))
    }

    pub fn name(self) -> &'static str {
        match self {
            Status::Certified => "certified",
            Status::Assumed(_) => "assumed",
            Status::Statistical => "statistical",
            Status::Numerical => "numerical",
        }
    }
}

/// A number with its status. Arithmetic can only weaken the status.
#[derive(Clone, Debug)]
pub struct Quantity {
    real: Real,
    status: Status,
}

impl Quantity {
    /// Vouches that the true value lies in `enclosure`. Only files named `certify.rs` may call this.
    pub(crate) fn certified(enclosure: Interval) -> Quantity {
        Quantity { real: enclosure.into(), status: Status::Certified }
    }

    pub(crate) fn numerical(enclosure: Interval) -> Quantity {
        Quantity { real: enclosure.into(), status: Status::Numerical }
    }

    /// An estimate with its interval of 95% confidence.
    pub(crate) fn statistical(value: f64, stderr: f64) -> Quantity {
        let enclosure = Interval::point(value) + Interval::new(-stderr, stderr) * NORMAL_95;
        Quantity { real: Real::from(enclosure).estimated(value), status: Status::Statistical }
    }

    /// A number that is given or counted, rather than computed.
    pub(crate) fn exact(value: impl Into<Rational>) -> Quantity {
        Quantity { real: Real::Exact(value.into()), status: Status::Certified }
    }

    /// A constant of a model, as the model has it. Whatever it rests on must be accounted for beside it.
    pub(crate) fn given(real: Real) -> Quantity {
        Quantity { real, status: Status::Certified }
    }

    pub(crate) fn pi() -> Quantity {
        Quantity { real: Real::from(Interval::pi()).result_of("pi", &[]), status: Status::Certified }
    }

    pub(crate) fn infinity() -> Quantity {
        Quantity::certified(Interval::INFINITY)
    }

    /// A number of which nothing is known.
    pub(crate) fn unknown() -> Quantity {
        Quantity::certified(Interval::ENTIRE)
    }

    pub(crate) fn real(&self) -> &Real {
        &self.real
    }

    pub(crate) fn interval(&self) -> Interval {
        self.real.interval()
    }

    pub fn status(&self) -> Status {
        self.status
    }

    /// The best estimate.
    pub fn value(&self) -> f64 {
        self.real.estimate()
    }

    pub fn lo(&self) -> f64 {
        self.interval().lo()
    }

    pub fn hi(&self) -> f64 {
        self.interval().hi()
    }

    /// Of a statistical number. It is read off the enclosure, so that it follows arithmetic.
    pub fn stderr(&self) -> Option<f64> {
        let width = if self.real.exact().is_some() { 0.0 } else { self.interval().width() };
        (self.status == Status::Statistical).then_some(width / (2.0 * NORMAL_95))
    }

    pub(crate) fn weakened(self, status: Status) -> Quantity {
        Quantity { status: self.status.and(status), ..self }
    }

    /// The same enclosure, with an estimate that is better than its middle.
    pub(crate) fn estimated(self, estimate: f64) -> Quantity {
        Quantity { real: self.real.estimated(estimate), ..self }
    }

    /// The lower end, as a number in its own right.
    pub(crate) fn lower_end(&self) -> Quantity {
        Quantity { real: Interval::point(self.lo()).into(), status: self.status }
    }

    pub(crate) fn upper_end(&self) -> Quantity {
        Quantity { real: Interval::point(self.hi()).into(), status: self.status }
    }

    /// Of a number that is known not to be negative, although its enclosure may reach below 0.
    pub(crate) fn not_negative(&self) -> Quantity {
        self.binary(Binary::Max, &Quantity::exact(0)).expect("any two numbers have a maximum")
    }

    /// What it has in common with another enclosure of the same numbers. Two that do not meet rest on a false assumption.
    pub(crate) fn within(&self, other: &Quantity) -> Quantity {
        let (lo, hi) = (self.lo().max(other.lo()), self.hi().min(other.hi()));
        let real = if lo <= hi { Interval::new(lo, hi).into() } else { self.real.clone() };
        Quantity { real, status: self.status.and(other.status) }
    }

    /// Encloses anything that lies between the two.
    pub(crate) fn hull(&self, other: &Quantity) -> Quantity {
        Quantity { real: self.interval().hull(other.interval()).into(), status: self.status.and(other.status) }
    }

    pub(crate) fn negated(&self) -> Quantity {
        self.unary(Unary::Neg).expect("every number has a negative")
    }

    pub(crate) fn unary(&self, op: Unary) -> Result<Quantity, Fault> {
        Ok(Quantity { real: op.apply(&self.real)?, status: self.status })
    }

    pub(crate) fn binary(&self, op: Binary, other: &Quantity) -> Result<Quantity, Fault> {
        Ok(Quantity { real: op.apply(&self.real, &other.real)?, status: self.status.and(other.status) })
    }
}
