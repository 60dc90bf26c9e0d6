//! Non-negative floats with an exponent that cannot overflow, for weights such as 1e-400.

use std::ops::{Add, Div, Mul};

use super::Interval;

/// One step of the exponent is a factor of 2^512, and the mantissa stays within 2^±256.
const STEP_BITS: i64 = 512;
const STEP: f64 = power_of_two(STEP_BITS);
const HALF_STEP: f64 = power_of_two(STEP_BITS / 2);

const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// `mantissa` times 2^(512 `steps`). Each operation is rounded to nearest once, like that of a double.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Wide {
    steps: i64,
    mantissa: f64,
}

impl Wide {
    pub const ZERO: Wide = Wide { steps: i64::MIN / 4, mantissa: 0.0 };
    pub const ONE: Wide = Wide { steps: 0, mantissa: 1.0 };

    #[inline]
    fn normal(mut mantissa: f64, mut steps: i64) -> Wide {
        if (1.0 / HALF_STEP..HALF_STEP).contains(&mantissa) {
            return Wide { steps, mantissa };
        }
        if mantissa == 0.0 {
            return Wide::ZERO;
        }
        assert!(mantissa > 0.0 && mantissa.is_finite(), "a wide float is finite and not negative");
        while mantissa >= HALF_STEP {
            (mantissa, steps) = (mantissa / STEP, steps + 1);
        }
        while mantissa < 1.0 / HALF_STEP {
            (mantissa, steps) = (mantissa * STEP, steps - 1);
        }
        Wide { steps, mantissa }
    }

    /// Exactly `x`, which must be finite and not negative.
    #[inline]
    pub fn new(x: f64) -> Wide {
        Wide::normal(x, 0)
    }

    /// Exactly 2^`exponent`.
    pub fn power_of_two(exponent: i64) -> Wide {
        Wide::normal(power_of_two(exponent.rem_euclid(STEP_BITS)), exponent.div_euclid(STEP_BITS))
    }

    pub fn is_zero(self) -> bool {
        self.mantissa == 0.0
    }

    #[inline]
    pub fn sqrt(self) -> Wide {
        Wide::normal((self.mantissa * if self.steps & 1 == 1 { STEP } else { 1.0 }).sqrt(), self.steps >> 1)
    }

    /// Exact within the range of normal doubles; 0 or infinite far outside it.
    #[inline]
    pub fn to_f64(self) -> f64 {
        match self.steps {
            0 => self.mantissa,
            steps => {
                let factor = if steps > 0 { STEP } else { 1.0 / STEP };
                (0..steps.abs().min(3)).fold(self.mantissa, |x, _| x * factor)
            }
        }
    }

    pub fn log(self) -> Interval {
        Interval::point(self.mantissa).log() + Interval::point(STEP).log() * self.steps as f64
    }

    pub fn interval(self) -> Interval {
        let x = self.to_f64();
        let is_exact = self.is_zero() || (x > f64::MIN_POSITIVE && x.is_finite());
        if is_exact { Interval::point(x) } else { Interval::new(x.next_down().max(0.0), x.next_up()) }
    }
}

impl Default for Wide {
    fn default() -> Wide {
        Wide::ZERO
    }
}

impl Add for Wide {
    type Output = Wide;

    #[inline]
    fn add(self, other: Wide) -> Wide {
        let (large, small) = if self.steps >= other.steps { (self, other) } else { (other, self) };
        match large.steps - small.steps {
            0 => Wide::normal(large.mantissa + small.mantissa, large.steps),
            1 => Wide::normal(large.mantissa + small.mantissa / STEP, large.steps),
            _ => large,
        }
    }
}

impl Mul for Wide {
    type Output = Wide;

    #[inline]
    fn mul(self, other: Wide) -> Wide {
        Wide::normal(self.mantissa * other.mantissa, self.steps + other.steps)
    }
}

impl Div for Wide {
    type Output = Wide;

    #[inline]
    fn div(self, other: Wide) -> Wide {
        Wide::normal(self.mantissa / other.mantissa, self.steps - other.steps)
    }
}
