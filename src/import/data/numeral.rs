//! Numbers as a cell spells them. They are read exactly.

use dashu_int::{IBig, UBig};

use crate::interval::{Interval, Rational};
use crate::quantity::Real;

/// More digits than this, or a larger exponent, would only take time to expand.
const MAX_DIGITS: usize = 1000;
/// Besides the mark that is not the decimal one, these may part thousands.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// What comes before the decimals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mark {
    Point,
    Comma,
}

impl Mark {
    pub const BOTH: [Mark; 2] = [Mark::Point, Mark::Comma];

    pub fn symbol(self) -> char {
        if self == Mark::Point { '.' } else { ',' }
    }

    pub(super) fn other(self) -> Mark {
        if self == Mark::Point { Mark::Comma } else { Mark::Point }
    }
}

pub struct Numeral<'a> {
    is_negative: bool,
    /// Empty, like `decimals`, for infinity.
    whole: &'a str,
    decimals: &'a str,
    exponent: isize,
}

impl<'a> Numeral<'a> {
    /// Accepts `-1.5`, `.5`, `2e-3`, `12.5%`, `1,234.5` and `inf`, or the same with the marks exchanged.
    pub fn new(cell: &'a str, mark: Mark) -> Option<Numeral<'a>> {
        let negated = cell.strip_prefix(['-', '−']);
        let (is_negative, rest) = (negated.is_some(), negated.or(cell.strip_prefix('+')).unwrap_or(cell));
        if !rest.starts_with(|c: char| c.is_ascii_digit() || c == mark.symbol()) {
            let is_infinite = ["inf", "infinity"].iter().any(|word| rest.eq_ignore_ascii_case(word));
            return is_infinite.then_some(Numeral { is_negative, whole: "", decimals: "", exponent: 0 });
        }
        let (rest, shift) = rest.strip_suffix('%').map_or((rest, 0), |share| (share.trim_end(), 2));
        let (digits, exponent) = match rest.split_once(['e', 'E']) {
            Some((digits, exponent)) => (digits, exponent.parse::<i16>().ok()?.into()),
            None => (rest, 0isize),
        };
        let (whole, decimals) = digits.split_once(mark.symbol()).unwrap_or((digits, ""));
        let is_number = (is_digits(whole) || is_grouped(whole, mark))
            && is_digits(decimals)
            && (1..=MAX_DIGITS).contains(&(whole.len() + decimals.len()))
            && exponent.unsigned_abs() <= MAX_DIGITS;
        is_number.then_some(Numeral { is_negative, whole, decimals, exponent: exponent - shift })
    }

    pub fn is_finite(&self) -> bool {
        !(self.whole.is_empty() && self.decimals.is_empty())
    }

    pub fn value(&self) -> Real {
        if !self.is_finite() {
            return if self.is_negative { -Interval::INFINITY } else { Interval::INFINITY }.into();
        }
        let digits = || self.whole.bytes().chain(self.decimals.bytes()).filter(u8::is_ascii_digit).map(|d| d - b'0');
        let short = digits().try_fold(0u128, |so_far, digit| so_far.checked_mul(10)?.checked_add(digit.into()));
        let size = short.map_or_else(|| digits().fold(UBig::ZERO, |so_far, digit| so_far * 10u8 + digit), UBig::from);
        let units = if self.is_negative { -IBig::from(size) } else { size.into() };
        let exponent = self.exponent - self.decimals.len() as isize;
        let power = || UBig::from(10u8).pow(exponent.unsigned_abs());
        Real::Exact(match exponent {
            0 => units.into(),
            1.. => (units * power()).into(),
            _ => Rational::from_parts(units, power()),
        })
    }
}

/// Whether it is a finite number, with one mark or the other.
pub fn is_numeral(cell: &str) -> bool {
    Mark::BOTH.into_iter().any(|mark| Numeral::new(cell, mark).is_some_and(|numeral| numeral.is_finite()))
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_grouped(whole: &str, mark: Mark) -> bool {
    let spacer = whole.chars().find(|c| !c.is_ascii_digit());
    spacer.filter(|spacer| *spacer == mark.other().symbol() || SPACERS.contains(spacer)).is_some_and(|spacer| {
        let is_group = |(k, group): (usize, &str)| match k {
            0 => (1..=3).contains(&group.len()) && !group.starts_with('0'),
            _ => group.len() == 3 && is_digits(group),
        };
        whole.split(spacer).enumerate().all(is_group)
    })
}
