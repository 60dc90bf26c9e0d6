//! A real number: exact, or known only to lie in an interval.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{self, AtomicU64};

use dashu_base::BitTest;
use dashu_int::{IBig, UBig};

use crate::interval::{Ball, Interval, Rational, rational_of};

/// A rational whose parts have more bits than this between them is enclosed instead, so that arithmetic stays quick.
pub(super) const MAX_EXACT_BITS: usize = 1 << 16;

/// `==` tells whether two are known to be the same number. Enclosures with equal ends need not be.
#[derive(Clone, Debug)]
pub enum Real {
    Exact(Rational),
    Enclosed(Enclosure),
}

#[derive(Clone, Debug)]
pub struct Enclosure {
    interval: Interval,
    estimate: f64,
    /// 0 and a serial number; or an odd word and another, which hash the operation and operands that gave it.
    identity: [u64; 2],
    /// Known for a rational multiple of the square root of a rational, such as the size of a noise.
    square: Option<std::sync::Arc<Rational>>,
}

impl Real {
    pub const ZERO: Real = Real::Exact(Rational::ZERO);
    pub const ONE: Real = Real::Exact(Rational::ONE);

    pub fn exact(&self) -> Option<&Rational> {
        match self {
            Real::Exact(x) => Some(x),
            Real::Enclosed(_) => None,
        }
    }

    /// The value, if it is known to be a whole number that fits.
    pub fn integer(&self) -> Option<i64> {
        self.exact().filter(|x| x.is_int()).and_then(|x| x.numerator().try_into().ok())
    }

    pub fn is_zero(&self) -> bool {
        self.exact().is_some_and(Rational::is_zero)
    }

    /// Whether it is known to be above 0.
    pub fn is_positive(&self) -> bool {
        match self {
            Real::Exact(x) => *x.numerator() > IBig::ZERO,
            Real::Enclosed(x) => x.interval.lo() > 0.0,
        }
    }

    pub fn is_negative(&self) -> bool {
        match self {
            Real::Exact(x) => *x.numerator() < IBig::ZERO,
            Real::Enclosed(x) => x.interval.hi() < 0.0,
        }
    }

    pub fn is_infinite(&self) -> bool {
        matches!(self, Real::Enclosed(x) if x.interval.lo() == x.interval.hi())
    }

    pub fn interval(&self) -> Interval {
        match self {
            Real::Exact(x) => x.into(),
            Real::Enclosed(x) => x.interval,
        }
    }

    pub fn ball(&self) -> Ball {
        match self {
            Real::Exact(x) => x.into(),
            Real::Enclosed(x) => x.interval.into(),
        }
    }

    pub fn estimate(&self) -> f64 {
        match self {
            Real::Exact(x) => x.to_f64().value(),
            Real::Enclosed(x) => x.estimate,
        }
    }

    pub(super) fn with_square(self, square: Option<&Rational>) -> Real {
        match self {
            Real::Enclosed(x) => Real::Enclosed(Enclosure { square: square.cloned().map(Into::into), ..x }),
            exact => exact,
        }
    }

    /// Makes it the same number as any other that was worked out in the same way, unless it is one of the operands.
    ///
    /// Two different numbers would be confused if their ends and 127 bits of hash all agreed. One word would be too
    /// few: many numbers may have the same ends, and among 2^32 of them two would be likely to collide.
    pub(super) fn result_of(self, operation: impl Hash, operands: &[&Real]) -> Real {
        match self {
            Real::Enclosed(x) if !operands.contains(&&self) => {
                let mut hasher = DefaultHasher::new();
                (operation, operands).hash(&mut hasher);
                let first = hasher.finish();
                hasher.write_u8(0);
                Real::Enclosed(Enclosure { identity: [first | 1, hasher.finish()], ..x })
            }
            unchanged => unchanged,
        }
    }

    /// Some other number in the same enclosure.
    pub(super) fn unrelated(&self) -> Real {
        if self.exact().is_some() { self.clone() } else { Real::from(self.interval()).estimated(self.estimate()) }
    }

    pub(super) fn known_square(&self) -> Option<&Rational> {
        if let Real::Enclosed(x) = self { x.square.as_deref() } else { None }
    }

    pub(super) fn estimated(self, estimate: f64) -> Real {
        match self {
            Real::Enclosed(x) if !estimate.is_nan() => {
                Real::Enclosed(Enclosure { estimate: estimate.clamp(x.interval.lo(), x.interval.hi()), ..x })
            }
            unchanged => unchanged,
        }
    }

    /// How the least value that `self` may have compares with the greatest that `other` may have.
    pub(super) fn least_versus_greatest(&self, other: &Real) -> Ordering {
        let versus =
            |end: f64, x: &Rational| if end.is_finite() { rational_of(end).cmp(x) } else { end.total_cmp(&0.0) };
        match (self, other) {
            (Real::Exact(a), Real::Exact(b)) => a.cmp(b),
            (Real::Enclosed(a), Real::Exact(b)) => versus(a.interval.lo(), b),
            (Real::Exact(a), Real::Enclosed(b)) => versus(b.interval.hi(), a).reverse(),
            (Real::Enclosed(_), Real::Enclosed(_)) if self == other => Ordering::Equal,
            (Real::Enclosed(a), Real::Enclosed(b)) => {
                a.interval.lo().partial_cmp(&b.interval.hi()).expect("an end is never NaN")
            }
        }
    }
}

pub fn bits(x: &Rational) -> usize {
    x.numerator().bit_len() + x.denominator().bit_len()
}

impl From<Rational> for Real {
    fn from(x: Rational) -> Real {
        if bits(&x) <= MAX_EXACT_BITS { Real::Exact(x) } else { Interval::from(&x).into() }
    }
}

impl From<i64> for Real {
    fn from(n: i64) -> Real {
        Real::Exact(n.into())
    }
}

impl From<bool> for Real {
    fn from(truth: bool) -> Real {
        if truth { Real::ONE } else { Real::ZERO }
    }
}

impl From<Interval> for Real {
    fn from(interval: Interval) -> Real {
        static NEXT_IDENTITY: AtomicU64 = AtomicU64::new(0);
        if interval.lo() == interval.hi() && interval.is_finite() {
            return Real::Exact(rational_of(interval.lo()));
        }
        let identity = [0, NEXT_IDENTITY.fetch_add(1, atomic::Ordering::Relaxed)];
        Real::Enclosed(Enclosure { interval, estimate: interval.mid(), identity, square: None })
    }
}

impl PartialEq for Real {
    fn eq(&self, other: &Real) -> bool {
        match (self, other) {
            (Real::Exact(a), Real::Exact(b)) => a == b,
            (Real::Enclosed(a), Real::Enclosed(b)) => a.identity == b.identity && a.interval == b.interval,
            _ => false,
        }
    }
}

impl Eq for Real {}

impl Hash for Real {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Real::Exact(x) => (true, x).hash(state),
            Real::Enclosed(x) => (false, x.identity).hash(state),
        }
    }
}

impl Real {
    /// The number in full, if it is a decimal of at most `max_digits` significant digits.
    pub fn short_decimal(&self, max_digits: usize) -> Option<String> {
        let x = self.exact().filter(|x| bits(x) < 4096)?;
        let places = x.denominator().bit_len();
        let scaled = x * Rational::from(UBig::from(10u8).pow(places));
        if !scaled.is_int() {
            return None;
        }
        let text = scaled.numerator().to_string();
        let (sign, all_digits) = text.split_at(usize::from(text.starts_with('-')));
        let digits = all_digits.trim_end_matches('0');
        let exponent = all_digits.len() as i64 - 1 - places as i64;
        (digits.len() <= max_digits).then(|| format!("{sign}{}", write_decimal(digits, exponent)))
    }
}

/// Writes significant digits, of which the first has the weight 10^`exponent`.
fn write_decimal(digits: &str, exponent: i64) -> String {
    let whole = usize::try_from(exponent + 1).unwrap_or(0);
    match exponent {
        _ if digits.is_empty() => "0".to_owned(),
        -5..0 => format!("0.{}{digits}", "0".repeat((-exponent - 1) as usize)),
        0.. if whole < digits.len() => format!("{}.{}", &digits[..whole], &digits[whole..]),
        0.. if whole <= digits.len().max(12) => format!("{digits:0<whole$}"),
        _ if digits.len() == 1 => format!("{digits}e{exponent}"),
        _ => format!("{}.{}e{exponent}", &digits[..1], &digits[1..]),
    }
}

/// `x` to so many significant digits. It is for display, as it may round either way.
pub fn nearest(x: f64, digits: i32) -> f64 {
    format!("{x:.*e}", digits as usize - 1).parse().unwrap_or(x)
}

/// For messages: the number itself where that is short, else roughly.
impl fmt::Display for Real {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let plain = |x: f64| if (1e-4..1e9).contains(&x.abs()) || x == 0.0 { format!("{x}") } else { format!("{x:e}") };
        let rough = |x: f64| plain(nearest(x, 12));
        // An end is rounded outward, to a few more digits than tell the two apart.
        let digits = ((3.0 - self.interval().relative_width().log10()) as i32).clamp(6, 15);
        let end = |x: f64, side: f64| match nearest(x, digits) {
            near if near == x || side * (near - x) > 0.0 => plain(near),
            _ => plain(nearest(x + side * x.abs() * 10f64.powi(1 - digits), digits)),
        };
        match (self, self.short_decimal(40)) {
            (_, Some(decimal)) => f.write_str(&decimal),
            (Real::Exact(x), _) if bits(x) <= 128 => write!(f, "{x}"),
            _ if self.is_infinite() => f.write_str(&rough(self.estimate())),
            _ if self.interval().relative_width() < 1e-11 => write!(f, "about {}", rough(self.estimate())),
            _ => write!(f, "between {} and {}", end(self.interval().lo(), -1.0), end(self.interval().hi(), 1.0)),
        }
    }
}
