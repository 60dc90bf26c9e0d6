//! Numbers in decimal, with only the digits that mean something. What is printed always encloses what is known.

use dashu_int::{IBig, UBig};

use crate::interval::{Rational, rational_of};
use crate::quantity::{Quantity, Real, nearest};

/// The most significant digits of an enclosure's centre, and of a range's ends.
const MAX_DIGITS: i32 = 10;
const RANGE_DIGITS: i32 = 6;

fn power_of_ten(exponent: i32) -> Rational {
    let power = Rational::from(UBig::from(10u8).pow(exponent.unsigned_abs() as usize));
    if exponent < 0 { Rational::ONE / power } else { power }
}

/// The weight of the leading digit of `x`, which is not 0, as a power of ten.
fn leading(x: f64) -> i32 {
    let text = format!("{x:e}");
    text.rsplit('e').next().and_then(|exponent| exponent.parse().ok()).expect("the format has an exponent")
}

fn decimal(units: IBig, exponent: i32) -> String {
    Real::Exact(Rational::from(units) * power_of_ten(exponent)).short_decimal(usize::MAX).expect("it is a decimal")
}

/// `x` rounded to a multiple of 10^`exponent`: up, or else down.
fn rounded(x: f64, exponent: i32, is_up: bool) -> String {
    if x.is_infinite() {
        return x.to_string();
    }
    let scaled = rational_of(x) / power_of_ten(exponent);
    decimal(if is_up { scaled.ceil() } else { scaled.floor() }, exponent)
}

/// Two ends, rounded outward, with enough digits to tell them apart.
pub fn range(lo: f64, hi: f64) -> String {
    let end = |x: f64, is_up: bool| {
        let own = if x == 0.0 || x.is_infinite() { 0 } else { leading(x) };
        let resolution = if (hi - lo).is_normal() { leading(hi - lo) - 2 } else { own - MAX_DIGITS };
        rounded(x, (own + 1 - RANGE_DIGITS).min(resolution).max(own + 1 - MAX_DIGITS), is_up)
    };
    format!("{} to {}", end(lo, false), end(hi, true))
}

/// `x` to `n_digits` significant digits: rounded up, or else down.
pub fn significant(x: f64, n_digits: i32, is_up: bool) -> String {
    rounded(x, if x.is_finite() { leading(x) + 1 - n_digits } else { 0 }, is_up)
}

/// Its enclosure, and its standard error if it has one.
pub fn number(x: &Quantity) -> String {
    match x.stderr().filter(|stderr| stderr.is_normal()) {
        Some(stderr) => {
            let is_centred = (x.value() - x.lo().midpoint(x.hi())).abs() <= 0.1 * stderr;
            let shown = if is_centred { centred(x.lo(), x.hi(), leading(stderr) - 1) } else { enclosure(x) };
            let rough = nearest(stderr, 2);
            format!("{shown} (stderr {})", significant(rough.next_down(), 2, true))
        }
        None => enclosure(x),
    }
}

/// The number itself if it is exact and short; else a centre and a radius; or two ends if those are far apart.
fn enclosure(x: &Quantity) -> String {
    let (lo, hi) = (x.lo(), x.hi());
    if let Some(exact) = x.real().short_decimal(if x.real().exact().is_some_and(Rational::is_int) { 30 } else { 15 }) {
        return exact;
    }
    if lo == hi && lo.is_infinite() {
        return lo.to_string();
    }
    let (size, width) = (lo.abs().max(hi.abs()), hi - lo);
    if !width.is_finite() || (width > 0.1 * size && !(lo < 0.0 && hi > 0.0)) {
        let is_informative = width.is_finite() && (x.value() - lo.midpoint(hi)).abs() > 0.01 * width;
        let estimate = if is_informative {
            format!("about {}, within ", rounded(x.value(), leading(x.value()) - 8, x.value() < 0.0))
        } else {
            String::new()
        };
        return format!("{estimate}{}", range(lo, hi));
    }
    centred(lo, hi, if width > 0.0 { leading(width) } else { i32::MIN })
}

/// A centre and a radius, with no digit of less weight than 10^`finest`.
fn centred(lo: f64, hi: f64, finest: i32) -> String {
    let exponent = (leading(lo.abs().max(hi.abs())) + 1 - MAX_DIGITS).max(finest);
    let [lo, hi] = [lo, hi].map(|end| rational_of(end) / power_of_ten(exponent));
    let centre = ((&lo + &hi) / Rational::from(2)).round();
    let radius = (hi - Rational::from(centre.clone())).max(Rational::from(centre.clone()) - lo).ceil().max(IBig::ONE);
    let is_plain = (-3..=3).contains(&exponent) || radius >= IBig::from(20);
    let radius = if is_plain { decimal(radius, exponent) } else { format!("{radius}e{exponent}") };
    format!("{} ± {radius}", decimal(centre, exponent))
}
