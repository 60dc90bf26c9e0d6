//! Exact rationals: reading them, and enclosing them in floats.

use dashu_base::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::{Ball, Interval, ROUNDING, Wide};

pub type Rational = dashu_ratio::RBig;

/// A literal such as `1e-99999999` would take too long to expand.
const MAX_DECIMAL_EXPONENT: i64 = 10_000;

/// Reads digits with an optional point and exponent, exactly. `None` if that is not their form, or it is too long.
pub fn parse_decimal(text: &str) -> Option<Rational> {
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let exponent = exponent.parse::<i64>().ok()?.checked_sub(fraction.len() as i64)?;
    if exponent.saturating_abs() > MAX_DECIMAL_EXPONENT || digits.len() as i64 > MAX_DECIMAL_EXPONENT {
        return None;
    }
    let mantissa = Rational::from(format!("{whole}{fraction}").parse::<IBig>().ok()?);
    let scale = Rational::from(UBig::from(10u8).pow(exponent.unsigned_abs() as usize));
    Some(if exponent < 0 { mantissa / scale } else { mantissa * scale })
}

/// The exact value of a finite double.
pub fn rational_of(x: f64) -> Rational {
    Rational::try_from(x).expect("the double is finite")
}

/// The numerator and denominator, if doubles hold both exactly.
fn small_parts(x: &Rational) -> Option<(f64, f64)> {
    let (numerator, denominator) = (i64::try_from(x.numerator()).ok()?, u64::try_from(x.denominator()).ok()?);
    (numerator.unsigned_abs().max(denominator) <= 1 << 53).then_some((numerator as f64, denominator as f64))
}

impl From<&Rational> for Interval {
    fn from(x: &Rational) -> Interval {
        if let Some((numerator, denominator)) = small_parts(x) {
            return Interval::point(numerator) / denominator;
        }
        // The library's conversion is only a guess here; exact comparisons settle each end.
        let guess = x.to_f64().value().clamp(f64::MIN, f64::MAX);
        let (mut lo, mut hi) = (guess, guess);
        while lo.is_finite() && rational_of(lo) > *x {
            lo = lo.next_down();
        }
        while hi.is_finite() && rational_of(hi) < *x {
            hi = hi.next_up();
        }
        Interval::new(lo, hi)
    }
}

impl From<&Rational> for Ball {
    fn from(x: &Rational) -> Ball {
        if let Some((numerator, denominator)) = small_parts(x) {
            let head = numerator / denominator;
            let tail = (-head).mul_add(denominator, numerator) / denominator;
            return Ball::new(head, tail, tail.abs() * f64::EPSILON);
        }
        let rough = Interval::from(x);
        if !rough.is_finite() {
            return rough.into();
        }
        Ball::point(rough.mid()) + Interval::from(&(x - rational_of(rough.mid()))).into()
    }
}

impl Wide {
    /// The size of `x`, and a bound on the error of its logarithm.
    pub fn of_rational(x: &Rational) -> (Wide, f64) {
        let leading = |n: &UBig| {
            let dropped = n.bit_len().saturating_sub(64);
            let top = u64::try_from(n >> dropped).expect("64 bits are left");
            Wide::new(top as f64) * Wide::power_of_two(dropped as i64)
        };
        (leading(&x.numerator().unsigned_abs()) / leading(x.denominator()), 3.1 * ROUNDING)
    }
}
