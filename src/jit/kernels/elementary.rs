//! Elementary functions of a row of numbers: a reduction of the argument, then a Taylor series.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E};

use super::{Kernel, fused};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Exp,
    Expm1,
    Log,
    Log1p,
    Sin,
    Cos,
    Tanh,
    Atan,
    /// log(1 + e^x).
    Softplus,
    /// 1 / (1 + e^-x).
    Logistic,
}

impl Function {
    pub fn of(self, x: f64) -> f64 {
        match self {
            Function::Exp => x.exp(),
            Function::Expm1 => x.exp_m1(),
            Function::Log => x.ln(),
            Function::Log1p => x.ln_1p(),
            Function::Sin => x.sin(),
            Function::Cos => x.cos(),
            Function::Tanh => x.tanh(),
            Function::Atan => x.atan(),
            Function::Softplus => (-x.abs()).exp().ln_1p() + x.max(0.0),
            Function::Logistic => 1.0 / (1.0 + (-x).exp()),
        }
    }
}

pub struct Apply<'a> {
    pub function: Function,
    pub arguments: &'a [f64],
    pub out: &'a mut [f64],
}

impl Kernel for Apply<'_> {
    type Output = ();

    #[inline(always)]
    fn run<const FMA: bool>(mut self) {
        // Each series serves a range of arguments. The rare lanes outside it go to the standard library.
        macro_rules! within {
            ($range:expr, $series:expr) => {{
                let ([lo, hi], mut n_inside) = ($range, 0usize);
                for (out, &x) in self.out.iter_mut().zip(self.arguments) {
                    *out = $series(x);
                    n_inside = n_inside.wrapping_add(usize::from((lo <= x) & (x <= hi)));
                }
                if n_inside < self.out.len() {
                    self.mend(lo, hi);
                }
            }};
        }
        match self.function {
            Function::Exp => within!([f64::NEG_INFINITY, MAX_EXPONENT], exp::<FMA>),
            Function::Expm1 => within!([f64::NEG_INFINITY, MAX_EXPONENT], expm1::<FMA>),
            Function::Log => within!([f64::MIN_POSITIVE, f64::MAX], log::<FMA>),
            Function::Log1p => within!([f64::EPSILON - 1.0, f64::MAX], log1p::<FMA>),
            Function::Sin => within!([-MAX_ANGLE, MAX_ANGLE], sine::<FMA, 0>),
            Function::Cos => within!([-MAX_ANGLE, MAX_ANGLE], sine::<FMA, 1>),
            Function::Tanh => within!([f64::NEG_INFINITY, f64::INFINITY], tanh::<FMA>),
            Function::Atan => within!([f64::MIN, f64::MAX], atan::<FMA>),
            Function::Softplus => within!([f64::NEG_INFINITY, f64::INFINITY], softplus::<FMA>),
            Function::Logistic => within!([f64::NEG_INFINITY, f64::INFINITY], logistic::<FMA>),
        }
    }
}

impl Apply<'_> {
    #[cold]
    fn mend(&mut self, lo: f64, hi: f64) {
        for (out, &x) in self.out.iter_mut().zip(self.arguments).filter(|(_, x)| !(lo..=hi).contains(*x)) {
            *out = self.function.of(x);
        }
    }
}

const MAX_EXPONENT: f64 = 709.0;
const MAX_ANGLE: f64 = 1e6;
/// Adding this rounds to a whole number, which is then in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// log 2 and π/2 in parts, all but the last short enough that their multiples are exact.
const LN_2_PARTS: [f64; 2] = [leading(LN_2), (LN_2 - leading(LN_2)) + 2.3190468138462996e-17];
const RIGHT_ANGLE_PARTS: [f64; 3] = [leading(FRAC_PI_2), FRAC_PI_2 - leading(FRAC_PI_2), 6.123233995736766e-17];

const fn leading(x: f64) -> f64 {
    f64::from_bits(x.to_bits() >> 21 << 21)
}

/// sign^k / (first + stride k)!, for each k.
const fn inverse_factorials<const N: usize>(first: usize, stride: usize, sign: f64) -> [f64; N] {
    let (mut terms, mut k, mut n, mut factorial) = ([0.0; N], 0, 0, 1.0);
    while k < N {
        if n == first + stride * k {
            terms[k] = 1.0 / factorial;
            (k, factorial) = (k + 1, factorial * sign);
        }
        n += 1;
        factorial *= n as f64;
    }
    terms
}

/// sign^(k + 1) / (2k + 3), for each k.
const fn inverse_odd_numbers<const N: usize>(sign: f64) -> [f64; N] {
    let (mut terms, mut k) = ([0.0; N], 0);
    while k < N {
        terms[k] = if k % 2 == 0 { sign } else { 1.0 } / (2 * k + 3) as f64;
        k += 1;
    }
    terms
}

/// Horner's rule on pairs of terms, which halves the wait for the result. The constant term comes first.
#[inline(always)]
fn series<const FMA: bool, const N: usize>(terms: [f64; N], x: f64) -> f64 {
    let mut k = (N - 1) / 2 * 2;
    let mut total = if k + 1 < N { fused::<FMA>(terms[k + 1], x, terms[k]) } else { terms[k] };
    while k > 0 {
        k -= 2;
        total = fused::<FMA>(total, x * x, fused::<FMA>(terms[k + 1], x, terms[k]));
    }
    total
}

/// 2^k and e^r - 1, where x = k log 2 + r. The power is 0 where it would be subnormal.
#[inline(always)]
fn exp_parts<const FMA: bool>(x: f64) -> (f64, f64) {
    let x = if x > -MAX_EXPONENT { x } else { -MAX_EXPONENT };
    let shifted = fused::<FMA>(x, LOG2_E, ROUNDER + 1023.0);
    let k = shifted - (ROUNDER + 1023.0);
    let r = fused::<FMA>(k, -LN_2_PARTS[1], fused::<FMA>(k, -LN_2_PARTS[0], x));
    let tail = series::<FMA, 12>(const { inverse_factorials(2, 1, 1.0) }, r);
    (f64::from_bits(shifted.to_bits() << 52), fused::<FMA>(r * r, tail, r))
}

#[inline(always)]
fn exp<const FMA: bool>(x: f64) -> f64 {
    let (power, excess) = exp_parts::<FMA>(x);
    fused::<FMA>(power, excess, power)
}

#[inline(always)]
fn expm1<const FMA: bool>(x: f64) -> f64 {
    let (power, excess) = exp_parts::<FMA>(x);
    fused::<FMA>(power, excess, power - 1.0)
}

#[inline(always)]
fn tanh<const FMA: bool>(x: f64) -> f64 {
    let excess = expm1::<FMA>(-2.0 * x.abs());
    (excess / (excess + 2.0)).copysign(x)
}

/// For a normal x = 2^k m, with m within a factor √2 of 1: log m = 2 atanh((m - 1) / (m + 1)).
#[inline(always)]
fn log<const FMA: bool>(x: f64) -> f64 {
    let exponent = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let m = f64::from_bits(x.to_bits().wrapping_sub(exponent << 52).wrapping_add(1f64.to_bits()));
    let k = f64::from_bits(ROUNDER.to_bits() | exponent) - (ROUNDER + 1023.0);
    let s = (m - 1.0) / (m + 1.0);
    let tail = series::<FMA, 9>(const { inverse_odd_numbers(1.0) }, s * s);
    fused::<FMA>(k, LN_2, 2.0 * fused::<FMA>(s * (s * s), tail, s))
}

/// The second term puts back what was lost in rounding 1 + x.
#[inline(always)]
fn log1p<const FMA: bool>(x: f64) -> f64 {
    let sum = 1.0 + x;
    log::<FMA>(sum) + (x - (sum - 1.0)) / sum
}

#[inline(always)]
fn softplus<const FMA: bool>(x: f64) -> f64 {
    log1p::<FMA>(exp::<FMA>(-x.abs())) + if x > 0.0 { x } else { 0.0 }
}

#[inline(always)]
fn logistic<const FMA: bool>(x: f64) -> f64 {
    let odds = exp::<FMA>(-x.abs());
    (if x > 0.0 { 1.0 } else { odds }) / (1.0 + odds)
}

/// For an angle of at most π/4.
#[inline(always)]
fn sin_cos<const FMA: bool>(angle: f64) -> (f64, f64) {
    let square = angle * angle;
    let sine_tail = series::<FMA, 7>(const { inverse_factorials(3, 2, -1.0) }, square);
    let cosine_tail = series::<FMA, 8>(const { inverse_factorials(2, 2, -1.0) }, square);
    (fused::<FMA>(-angle * square, sine_tail, angle), fused::<FMA>(-square, cosine_tail, 1.0))
}

/// Of x plus some right angles.
#[inline(always)]
fn sine<const FMA: bool, const RIGHT_ANGLES: u64>(x: f64) -> f64 {
    let shifted = fused::<FMA>(x, FRAC_2_PI, ROUNDER);
    let (k, quadrant) = (shifted - ROUNDER, shifted.to_bits().wrapping_add(RIGHT_ANGLES));
    let [first, second, third] = RIGHT_ANGLE_PARTS;
    let (sin, cos) = sin_cos::<FMA>(fused::<FMA>(k, -third, fused::<FMA>(k, -second, fused::<FMA>(k, -first, x))));
    f64::from_bits(if quadrant & 1 == 0 { sin } else { cos }.to_bits() ^ (quadrant >> 1 << 63))
}

/// Turns the point (1, |x|) back by the nearest multiple of π/4.
#[inline(always)]
fn atan<const FMA: bool>(x: f64) -> f64 {
    const TAN_EIGHTH: f64 = std::f64::consts::SQRT_2 - 1.0;
    let y = x.abs();
    let (turn, rise, run) = if y < TAN_EIGHTH { (0.0, y, 1.0) } else { (FRAC_PI_2 / 2.0, y - 1.0, y + 1.0) };
    let (turn, rise, run) = if y > 1.0 / TAN_EIGHTH { (FRAC_PI_2, -1.0, y) } else { (turn, rise, run) };
    let t = rise / run;
    let tail = series::<FMA, 19>(const { inverse_odd_numbers(-1.0) }, t * t);
    (turn + fused::<FMA>(t * (t * t), tail, t)).copysign(x)
}
