//! Quotients, powers and elementary functions of numbers, and where each has no value.

use super::graph::Op;
use super::{Float, Number, Numbers};
use crate::expr::Expr;
use crate::interval::{Interval, Rational};
use crate::jit::kernels::Function;
use crate::quantity::{Comparison, Real, Unary};

/// A whole power up to this is a product.
const MAX_PRODUCT_POWER: u64 = 1 << 10;

/// z, if `x` is plainly e^z + `offset`. The functions of 1 + e^z that statistics uses have kernels that never overflow.
fn exponent_in(x: Float, offset: f64) -> Option<Float> {
    let terms = if x.op() == Op::Add { vec![x.arg(0), x.arg(1)] } else { vec![x] };
    let is_it = |term: &&Float| term.op() == Op::Function(Function::Exp) && x.offset_from(**term) == Some(offset);
    terms.iter().find(is_it).map(|exponential| exponential.arg(0))
}

impl<'g> Number<'g> {
    pub(super) fn over(&self, divisor: &Number<'g>) -> Number<'g> {
        let fault = self.fault | divisor.fault | divisor.versus_zero(Comparison::Equal);
        // Constant factors come outside, where they merge with others.
        let ((a, x), (b, y)) = (self.float().factored(), divisor.float().factored());
        let value = match exponent_in(y, 1.0) {
            _ if !(a / b).is_normal() => self.float() / divisor.float(),
            Some(z) if exponent_in(x, 0.0).is_some_and(|own| own.id == z.id) => z.apply(Function::Logistic) * (a / b),
            Some(z) => x * (-z).apply(Function::Logistic) * (a / b),
            None => x / y * (a / b),
        };
        Number::inexact(value, self.range / divisor.range, fault)
    }
}

impl<'g> Numbers<'g> {
    pub(super) fn function(&self, op: Unary, argument: &Number<'g>) -> Number<'g> {
        // A logarithm is 0, or undefined, at a whole number that the argument must not miss by a rounding.
        let x = if matches!(op, Unary::Log | Unary::Log1p) { argument.rounded_once() } else { argument.float() };
        let never = self.graph.truth(false);
        let (value, fault) = match op {
            Unary::Sqrt => (x.sqrt(), argument.versus_zero(Comparison::Less)),
            Unary::Exp => (x.apply(Function::Exp), never),
            Unary::Expm1 => (x.apply(Function::Expm1), never),
            Unary::Log | Unary::Log1p if let Some(z) = exponent_in(x, f64::from(op == Unary::Log)) => {
                (z.apply(Function::Softplus), never)
            }
            Unary::Log => (x.apply(Function::Log), argument.versus_zero(Comparison::LessOrEqual)),
            Unary::Log1p => {
                (x.apply(Function::Log1p), if argument.range.lo() > -1.0 { never } else { x.at_most(-1.0) })
            }
            Unary::Sin => (x.apply(Function::Sin), never),
            Unary::Cos => (x.apply(Function::Cos), never),
            Unary::Tan => (x.apply(Function::Sin) / x.apply(Function::Cos), never),
            Unary::Atan => (x.apply(Function::Atan), never),
            Unary::Sinh => ((x.apply(Function::Expm1) - (-x).apply(Function::Expm1)) * 0.5, never),
            Unary::Cosh => ((x.apply(Function::Exp) + (-x).apply(Function::Exp)) * 0.5, never),
            Unary::Tanh => (x.apply(Function::Tanh), never),
            Unary::Neg | Unary::Abs | Unary::Floor | Unary::Ceil => unreachable!("these keep a number exact"),
        };
        let range = op.enclose(argument.range).filter(|range| range.lo() <= range.hi()).unwrap_or(Interval::ENTIRE);
        Number::inexact(value, range, argument.fault | fault)
    }

    pub(super) fn power(&self, base: &Number<'g>, exponent: &Number<'g>, written: &Expr) -> Number<'g> {
        let halves =
            written.as_constant().and_then(Real::exact).and_then(|y| Real::from(y * Rational::from(2)).integer());
        match halves.filter(|halves| halves.unsigned_abs() <= 2 * MAX_PRODUCT_POWER) {
            Some(halves) if halves % 2 == 0 => self.product_power(base, halves / 2),
            Some(halves) => self.product_power(&self.function(Unary::Sqrt, base), halves),
            None => general_power(base, exponent),
        }
    }

    fn product_power(&self, base: &Number<'g>, n: i64) -> Number<'g> {
        let (one, count) = (self.constant(&Real::ONE), n.unsigned_abs());
        let mut power = Number { fault: base.fault, ..one.clone() };
        for bit in (0..u64::BITS - count.leading_zeros()).rev() {
            power = power.times(&power);
            if count >> bit & 1 == 1 {
                power = power.times(base);
            }
        }
        power.range = base.range.powi(count);
        if n < 0 { one.over(&power) } else { power }
    }
}

/// x^y is e^(y log |x|), but for a base of 0, and for the sign where a negative base has a whole exponent.
fn general_power<'g>(base: &Number<'g>, exponent: &Number<'g>) -> Number<'g> {
    let (x, y) = (base.float(), exponent.rounded_once());
    let (is_zero, is_negative) = (base.versus_zero(Comparison::Equal), base.versus_zero(Comparison::Less));
    let is_whole = |x: Float<'g>| x.floor().equals(x);
    let log = is_zero.select(1.0, is_negative.select(-x, x)).apply(Function::Log);
    let size = is_zero.select(exponent.is_nonzero().select(0.0, 1.0), (y * log).apply(Function::Exp));
    let fault = (is_zero & exponent.versus_zero(Comparison::Less)) | (is_negative & !is_whole(y));
    let range = match base.range.lo() {
        ..0.0 => Interval::ENTIRE,
        0.0 => Interval::NON_NEGATIVE,
        _ => (base.range.log() * exponent.range).exp(),
    };
    Number::inexact((is_negative & !is_whole(y * 0.5)).select(-size, size), range, base.fault | exponent.fault | fault)
}
