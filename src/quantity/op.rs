//! The closed set of operations on numbers: exact where that is possible, else rounded outward.

use std::cmp::Ordering;

use dashu_base::{Abs, NthRoot, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::Real;
use super::real::{MAX_EXACT_BITS, bits};
use crate::diag::{Cause, Diagnostic, Span};
use crate::interval::{Interval, Rational};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Unary {
    Neg,
    Abs,
    Floor,
    Ceil,
    Sqrt,
    Exp,
    Expm1,
    Log,
    Log1p,
    Sin,
    Cos,
    Tan,
    Atan,
    Sinh,
    Cosh,
    Tanh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Pow,
    Min,
    Max,
    /// The quotient rounded down.
    FloorDiv,
    /// What `FloorDiv` leaves over.
    Mod,
    Choose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// Why an operation gave no number.
#[derive(Clone, Debug)]
pub struct Fault {
    cause: Cause,
    message: String,
}

impl Fault {
    fn undefined(message: impl Into<String>) -> Fault {
        Fault { cause: Cause::Undefined, message: message.into() }
    }

    fn undecided(message: String) -> Fault {
        Fault { cause: Cause::Undecided, message }
    }

    pub fn at(self, span: Span) -> Diagnostic {
        let diagnostic = Diagnostic::new(span, self.message).because(self.cause);
        match self.cause {
            Cause::Undecided => diagnostic.with_help("use one end of the enclosure, `.lo` or `.hi`"),
            _ => diagnostic,
        }
    }
}

/// Fails unless `x` is known to compare so with `limit`, which `what` needs.
fn require(x: &Real, comparison: Comparison, limit: i64, what: &str) -> Result<(), Fault> {
    match comparison.decide(x, &limit.into()) {
        Some(true) => Ok(()),
        Some(false) => Err(Fault::undefined(format!("{what} {x}"))),
        None => Err(Fault::undecided(format!("cannot rule out {what} {limit}, for a number that is {x}"))),
    }
}

fn nonzero(divisor: &Real) -> Result<(), Fault> {
    match Comparison::Equal.decide(divisor, &Real::ZERO) {
        Some(false) => Ok(()),
        Some(true) => Err(Fault::undefined("division by zero")),
        None => Err(Fault::undecided(format!("cannot rule out division by zero, as the divisor is {divisor}"))),
    }
}

impl Unary {
    pub fn apply(self, x: &Real) -> Result<Real, Fault> {
        Ok(self.work_out(x)?.result_of(self, &[x]))
    }

    fn work_out(self, x: &Real) -> Result<Real, Fault> {
        use Comparison::{Greater, GreaterOrEqual};
        match (self, x) {
            (Unary::Neg, Real::Exact(x)) => return Ok(Real::Exact(-x)),
            (Unary::Abs, Real::Exact(x)) => return Ok(Real::Exact(x.clone().abs())),
            (Unary::Floor, Real::Exact(x)) => return Ok(Real::Exact(x.floor().into())),
            (Unary::Ceil, Real::Exact(x)) => return Ok(Real::Exact(x.ceil().into())),
            (Unary::Sqrt, _) => {
                require(x, GreaterOrEqual, 0, "the square root of")?;
                if let Some(root) = x.exact().and_then(|x| exact_root(x, 2)) {
                    return Ok(root.into());
                }
            }
            (Unary::Log, _) => {
                require(x, Greater, 0, "the logarithm of")?;
                if let Some(x) = x.exact() {
                    return Ok(log_of_rational(x).into());
                }
            }
            (Unary::Log1p, _) => require(x, Greater, -1, "`log1p` of")?,
            (Unary::Sin | Unary::Cos | Unary::Tan, _) if x.is_infinite() => {
                return Err(Fault::undefined("a circular function of infinity has no value"));
            }
            _ => {}
        }
        let pole = || Fault::undecided(format!("cannot rule out a pole of `tan`, for a number that is {x}"));
        let image = Real::from(self.enclose(x.interval()).ok_or_else(pole)?)
            .with_square(x.exact().filter(|_| self == Unary::Sqrt));
        Ok(image.estimated(self.enclose(x.estimate().into()).map_or(f64::NAN, Interval::mid)))
    }

    /// The image of the part of `x` where it is defined. `None` if a pole may lie inside.
    pub fn enclose(self, x: Interval) -> Option<Interval> {
        Some(match self {
            Unary::Neg => -x,
            Unary::Abs => x.abs(),
            Unary::Floor => x.floor(),
            Unary::Ceil => -(-x).floor(),
            Unary::Sqrt => x.sqrt(),
            Unary::Exp => x.exp(),
            Unary::Expm1 => x.expm1(),
            Unary::Log => x.log(),
            Unary::Log1p => x.log1p(),
            Unary::Sin => x.sin(),
            Unary::Cos => x.cos(),
            Unary::Tan => x.tan()?,
            Unary::Atan => x.atan(),
            Unary::Sinh => x.sinh(),
            Unary::Cosh => x.cosh(),
            Unary::Tanh => x.tanh(),
        })
    }
}

/// Accurate also next to 1, and outside the range of doubles.
fn log_of_rational(x: &Rational) -> Interval {
    use dashu_base::BitTest;
    let shift = x.numerator().bit_len() as isize - x.denominator().bit_len() as isize;
    if shift.abs() <= 1 {
        return Interval::from(&(x - Rational::ONE)).log1p();
    }
    if shift.abs() < 1000 {
        return Interval::from(x).log();
    }
    let scale = Rational::from(UBig::ONE << shift.unsigned_abs());
    let near_one = if shift > 0 { x / scale } else { x * scale };
    Interval::from(&near_one).log() + Interval::point(2.0).log() * shift as f64
}

/// The `degree`-th root of `x >= 0`, if that is rational.
fn exact_root(x: &Rational, degree: usize) -> Option<Rational> {
    let root = |n: &UBig| Some(NthRoot::nth_root(n, degree)).filter(|root| root.pow(degree) == *n);
    Some(Rational::from_parts(root(&x.numerator().unsigned_abs())?.into(), root(x.denominator())?))
}

impl Binary {
    pub fn apply(self, a: &Real, b: &Real) -> Result<Real, Fault> {
        Ok(self.work_out(a, b)?.result_of(self, &[a, b]))
    }

    fn work_out(self, a: &Real, b: &Real) -> Result<Real, Fault> {
        if matches!(self, Binary::Div | Binary::FloorDiv | Binary::Mod) {
            nonzero(b)?;
        }
        let is_at_most = |a, b| Comparison::LessOrEqual.decide(a, b) == Some(true);
        match (self, a, b) {
            (Binary::Add, Real::Exact(a), Real::Exact(b)) => Ok((a + b).into()),
            (Binary::Sub, Real::Exact(a), Real::Exact(b)) => Ok((a - b).into()),
            (Binary::Mul, Real::Exact(a), Real::Exact(b)) => Ok((a * b).into()),
            (Binary::Div, Real::Exact(a), Real::Exact(b)) => Ok((a / b).into()),
            (Binary::Mul, ..) if let Some(square) = a.known_square().filter(|_| a == b) => Ok(square.clone().into()),
            (Binary::Add, ..) if a.is_zero() => Ok(b.clone()),
            (Binary::Add | Binary::Sub, ..) if b.is_zero() => Ok(a.clone()),
            (Binary::Mul, ..) if *a == Real::ONE => Ok(b.clone()),
            (Binary::Mul | Binary::Div, ..) if *b == Real::ONE => Ok(a.clone()),
            (Binary::Sub, ..) if a == b && a.interval().is_finite() => Ok(Real::ZERO),
            (Binary::Div, ..) if a == b && a.interval().is_finite() => Ok(Real::ONE),
            (Binary::Min | Binary::Max, ..) if is_at_most(a, b) || is_at_most(b, a) => {
                Ok(if is_at_most(a, b) == (self == Binary::Min) { a.clone() } else { b.clone() })
            }
            (Binary::Add, ..) => enclose(a, b, |a, b| a + b),
            (Binary::Sub, ..) => enclose(a, b, |a, b| a - b),
            (Binary::Mul, ..) if (a.is_infinite() && b.is_zero()) || (a.is_zero() && b.is_infinite()) => {
                Err(Fault::undefined("zero times infinity has no value"))
            }
            (Binary::Mul, ..) => {
                Ok(enclose(a, b, |a, b| a * b)?.with_square(squares(a, b).map(|[a, b]| a * b).as_ref()))
            }
            (Binary::Div, ..) => {
                Ok(enclose(a, b, |a, b| a / b)?.with_square(squares(a, b).map(|[a, b]| a / b).as_ref()))
            }
            (Binary::Min, ..) => enclose(a, b, Interval::min),
            (Binary::Max, ..) => enclose(a, b, Interval::max),
            (Binary::FloorDiv, ..) => Unary::Floor.apply(&Binary::Div.apply(a, b)?),
            (Binary::Mod, ..) => Binary::Sub.apply(a, &Binary::Mul.apply(b, &Binary::FloorDiv.apply(a, b)?)?),
            (Binary::Pow, ..) => power(a, b),
            (Binary::Choose, ..) => choose(a, b),
        }
    }
}

/// The squares of two numbers, if both are rational and short.
fn squares(a: &Real, b: &Real) -> Option<[Rational; 2]> {
    a.known_square().or(b.known_square())?;
    let square =
        |x: &Real| x.known_square().cloned().or_else(|| x.exact().map(|x| x * x)).filter(|square| bits(square) < 1024);
    Some([square(a)?, square(b)?])
}

fn enclose(a: &Real, b: &Real, f: fn(Interval, Interval) -> Interval) -> Result<Real, Fault> {
    let image = f(a.interval(), b.interval());
    if a.is_infinite() && b.is_infinite() && image == Interval::ENTIRE {
        return Err(Fault::undefined("two infinities that cancel have no value"));
    }
    Ok(Real::from(image).estimated(f(a.estimate().into(), b.estimate().into()).mid()))
}

fn power(base: &Real, exponent: &Real) -> Result<Real, Fault> {
    if let Some(n) = exponent.integer() {
        if n < 0 {
            nonzero(base)?;
        }
        if let Some(square) = base.known_square().filter(|_| n % 2 == 0) {
            return power(&square.clone().into(), &(n / 2).into());
        }
        let count = n.unsigned_abs();
        if let Some(x) = base.exact().filter(|x| bits(x).saturating_mul(count as usize) <= 2 * MAX_EXACT_BITS) {
            let power = Rational::from_parts(x.numerator().pow(count as usize), x.denominator().pow(count as usize));
            return Ok((if n < 0 { Rational::ONE / power } else { power }).into());
        }
        let raise = |x: Interval| if n < 0 { (Interval::ONE / x).powi(count) } else { x.powi(count) };
        return Ok(Real::from(raise(base.interval())).estimated(raise(base.estimate().into()).mid()));
    }
    require(base, Comparison::GreaterOrEqual, 0, "a fractional power of")?;
    if Comparison::Greater.decide(exponent, &Real::ZERO) != Some(true) {
        nonzero(base)?;
    }
    if let (Some(x), Some(y)) = (base.exact(), exponent.exact())
        && let Ok(degree @ 2..=64) = usize::try_from(y.denominator())
        && let Some(root) = exact_root(x, degree)
    {
        return power(&root.into(), &Real::Exact(y.numerator().clone().into()));
    }
    match base.exact() {
        Some(x) if x.is_zero() => Ok(Real::ZERO),
        Some(x) => enclose(&log_of_rational(x).into(), exponent, |log, y| (log * y).exp()),
        None => enclose(base, exponent, |x, y| (x.log() * y).exp()),
    }
}

/// n (n - 1) ... (n - k + 1) / k!, for a whole k; 0 if k is negative.
fn choose(n: &Real, k: &Real) -> Result<Real, Fault> {
    const MAX_FACTORS: i64 = 20_000;
    let Some(mut k) = k.integer() else {
        return Err(Fault::undefined(format!("`choose` picks a whole number of things, not {k}")));
    };
    if let Some(n @ 0..) = n.integer() {
        k = k.min(n.saturating_sub(k));
    }
    if k < 0 {
        return Ok(Real::ZERO);
    }
    if k > MAX_FACTORS {
        return Err(Fault { cause: Cause::Invalid, message: format!("`choose` is limited to {MAX_FACTORS} factors") });
    }
    if let Some(n) = n.integer() {
        return Ok(Rational::from((0..k).fold(IBig::ONE, |ways, i| ways * (IBig::from(n) - i) / (i + 1))).into());
    }
    (0..k).try_fold(Real::ONE, |ways, i| {
        Binary::Div.apply(&Binary::Mul.apply(&ways, &Binary::Sub.apply(n, &i.into())?)?, &(i + 1).into())
    })
}

impl Comparison {
    pub fn negated(self) -> Comparison {
        use Comparison::*;
        match self {
            Equal => NotEqual,
            NotEqual => Equal,
            Less => GreaterOrEqual,
            LessOrEqual => Greater,
            Greater => LessOrEqual,
            GreaterOrEqual => Less,
        }
    }

    /// The same comparison, read from the right.
    pub fn mirrored(self) -> Comparison {
        use Comparison::*;
        match self {
            Less => Greater,
            LessOrEqual => GreaterOrEqual,
            Greater => Less,
            GreaterOrEqual => LessOrEqual,
            symmetric => symmetric,
        }
    }

    /// `None` if the enclosures allow either answer.
    pub fn decide(self, a: &Real, b: &Real) -> Option<bool> {
        self.decide_between(a.least_versus_greatest(b), b.least_versus_greatest(a).reverse())
    }

    /// For a number that is known to lie between two others.
    pub fn decide_within(self, [lo, hi]: [&Real; 2], other: &Real) -> Option<bool> {
        self.decide_between(lo.least_versus_greatest(other), other.least_versus_greatest(hi).reverse())
    }

    /// The answer, given that the order of the two sides is no less than `least` and no more than `greatest`.
    pub fn decide_between(self, least: Ordering, greatest: Ordering) -> Option<bool> {
        let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater];
        let mut answers =
            orders.into_iter().filter(|order| (least..=greatest).contains(order)).map(|o| self.accepts(o));
        let first = answers.next()?;
        answers.all(|answer| answer == first).then_some(first)
    }

    pub fn apply(self, a: &Real, b: &Real) -> Result<bool, Fault> {
        self.decide(a, b).ok_or_else(|| {
            Fault::undecided(format!("the comparison is not decided: the left side is {a}, and the right side is {b}"))
        })
    }

    fn accepts(self, order: Ordering) -> bool {
        match self {
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::LessOrEqual => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::GreaterOrEqual => order.is_ge(),
        }
    }
}
