//! Taylor coefficients in one direction, enclosed over a whole box.
//!
//! Coefficient k encloses the k-th derivative over k!, at every point of the box. Where there may be no such
//! derivative it is unbounded. Past a corner the first still bounds the slope of every chord.

use smallvec::{SmallVec, smallvec};

use super::enclose::image;
use crate::expr::{Expr, ExprId, Op, Tape};
use crate::interval::Interval;
use crate::quantity::{Binary, Unary};

/// The coefficients that are left out are 0, up to the order that was asked for.
#[derive(Clone, Debug)]
pub struct Series(SmallVec<[Interval; 11]>);

/// Some expressions, which must have values on the boxes that they are asked about.
pub struct Taylor {
    tape: Tape,
    outputs: Vec<ExprId>,
}

impl Taylor {
    pub fn new(outputs: &[Expr]) -> Taylor {
        let mut tape = Tape::default();
        Taylor { outputs: outputs.iter().map(|output| tape.add(output)).collect(), tape }
    }

    /// The first `len` coefficients of each output, along one variable.
    pub fn along(&self, sides: &[Interval], direction: usize, len: usize) -> SmallVec<[Series; 3]> {
        let mut all: Vec<Series> = Vec::with_capacity(self.tape.len());
        for (op, args) in self.tape.nodes() {
            let args: SmallVec<[&Series; 3]> = args.iter().map(|arg| &all[arg.index()]).collect();
            let series = match op {
                Op::Variable(index) if *index == direction && len > 1 => {
                    Series(smallvec![sides[*index], Interval::ONE])
                }
                Op::Variable(index) => Series::constant(sides[*index]),
                _ => {
                    let value = image(op, &args.iter().map(|arg| arg.0[0]).collect::<SmallVec<[_; 3]>>());
                    if args.iter().all(|arg| arg.0.len() == 1) {
                        Series::constant(value)
                    } else {
                        rule(op, &args, value, len).at(value)
                    }
                }
            };
            drop(args);
            all.push(series);
        }
        self.outputs.iter().map(|id| all[id.index()].clone()).collect()
    }

    /// Only the values.
    pub fn values(&self, sides: &[Interval]) -> SmallVec<[Interval; 3]> {
        let mut all: SmallVec<[Interval; 64]> = SmallVec::new();
        for (op, args) in self.tape.nodes() {
            let args: SmallVec<[_; 3]> = args.iter().map(|arg| all[arg.index()]).collect();
            all.push(if let Op::Variable(index) = op { sides[*index] } else { image(op, &args) });
        }
        self.outputs.iter().map(|id| all[id.index()]).collect()
    }
}

fn rule(op: &Op, args: &[&Series], value: Interval, len: usize) -> Series {
    let (a, b, one) = (args[0], args[args.len() - 1], Series::constant(Interval::ONE));
    let corner = |slope: Interval| Series((0..len).map(|k| if k == 1 { slope } else { Interval::ENTIRE }).collect());
    let log = || a.composed(&one.over(a, len), len).at(a.get(0).log());
    let whole =
        Some(b.get(0).lo()).filter(|&n| b.0.len() == 1 && n == b.get(0).hi() && n.fract() == 0.0 && n.abs() <= 64.0);
    match (op, whole) {
        (Op::Unary(Unary::Neg), _) => a.scaled(-1.0),
        (Op::Unary(Unary::Abs), _) if a.get(0).lo() >= 0.0 => a.clone(),
        (Op::Unary(Unary::Abs), _) if a.get(0).hi() <= 0.0 => a.scaled(-1.0),
        (Op::Unary(Unary::Abs), _) => corner(Interval::within(a.get(1).magnitude())),
        (Op::Unary(Unary::Exp | Unary::Expm1), _) => a.exp(a.get(0).exp(), len),
        (Op::Unary(Unary::Sqrt), _) => log().scaled(0.5).exp(value, len),
        (Op::Unary(Unary::Log), _) => log(),
        (Op::Unary(Unary::Log1p), _) => a.composed(&one.over(&one.plus(a), len), len),
        (Op::Unary(Unary::Atan), _) => a.composed(&one.over(&one.plus(&a.power(2, len)), len), len),
        (Op::Unary(Unary::Sin), _) => a.pair([value, a.get(0).cos()], [1.0, -1.0], len),
        (Op::Unary(Unary::Cos), _) => a.pair([value, a.get(0).sin()], [-1.0, 1.0], len),
        (Op::Unary(Unary::Sinh), _) => a.pair([value, a.get(0).cosh()], [1.0, 1.0], len),
        (Op::Unary(Unary::Cosh), _) => a.pair([value, a.get(0).sinh()], [1.0, 1.0], len),
        (Op::Unary(Unary::Tan), _) if value.is_finite() => a.tangent(value, 1.0, len),
        (Op::Unary(Unary::Tanh), _) => a.tangent(value, -1.0, len),
        (Op::Binary(Binary::Add), _) => a.plus(b),
        (Op::Binary(Binary::Sub), _) => a.plus(&b.scaled(-1.0)),
        (Op::Binary(Binary::Mul), _) => a.times(b, len),
        (Op::Binary(Binary::Div), _) => a.over(b, len),
        (Op::Binary(Binary::Pow), Some(n @ 0.0..)) => a.power(n as u64, len),
        (Op::Binary(Binary::Pow), Some(n)) => one.over(&a.power(-n as u64, len), len),
        (Op::Binary(Binary::Pow), None) if a.get(0).lo() > 0.0 => log().times(b, len).exp(value, len),
        (Op::Binary(which @ (Binary::Min | Binary::Max)), _) => match *which == Binary::Min {
            is_min if a.get(0).hi() <= b.get(0).lo() => if is_min { a } else { b }.clone(),
            is_min if b.get(0).hi() <= a.get(0).lo() => if is_min { b } else { a }.clone(),
            _ => corner(a.get(1).hull(b.get(1))),
        },
        (Op::If, _) if a.get(0) == Interval::ZERO => args[2].clone(),
        (Op::If, _) if !a.get(0).contains(0.0) => args[1].clone(),
        (Op::If, _) if a.0.len() == 1 => args[1].zip(args[2], Interval::hull),
        _ if value.width() == 0.0 => Series::constant(value),
        _ => corner(Interval::ENTIRE),
    }
}

impl Series {
    fn constant(value: Interval) -> Series {
        Series(smallvec![value])
    }

    pub fn get(&self, k: usize) -> Interval {
        self.0.get(k).copied().unwrap_or(Interval::ZERO)
    }

    /// The same derivatives, with this enclosure of the value.
    pub fn at(mut self, value: Interval) -> Series {
        self.0[0] = value;
        self
    }

    pub fn scaled(&self, factor: f64) -> Series {
        Series(self.0.iter().map(|&term| term * factor).collect())
    }

    fn zip(&self, other: &Series, join: fn(Interval, Interval) -> Interval) -> Series {
        Series((0..self.0.len().max(other.0.len())).map(|k| join(self.get(k), other.get(k))).collect())
    }

    fn plus(&self, other: &Series) -> Series {
        self.zip(other, |a, b| a + b)
    }

    /// Coefficient k of the product.
    pub fn product_term(&self, other: &Series, k: usize) -> Interval {
        ((k + 1).saturating_sub(other.0.len())..self.0.len().min(k + 1)).map(|j| self.0[j] * other.0[k - j]).sum()
    }

    fn times(&self, other: &Series, len: usize) -> Series {
        Series((0..len.min(self.0.len() + other.0.len() - 1)).map(|k| self.product_term(other, k)).collect())
    }

    fn power(&self, n: u64, len: usize) -> Series {
        (1..=n).fold(Series::constant(Interval::ONE), |power, k| power.times(self, len).at(self.0[0].powi(k)))
    }

    fn over(&self, divisor: &Series, len: usize) -> Series {
        let (least, mut quotient) = (divisor.0[0], Series(SmallVec::new()));
        for k in 0..if divisor.0.len() == 1 { self.0.len() } else { len } {
            let term = (self.get(k) - quotient.product_term(divisor, k)) / least;
            quotient.0.push(if least.contains(0.0) { Interval::ENTIRE } else { term });
        }
        quotient
    }

    /// Coefficient k > 0 of a function of this series, from the earlier ones of that function's derivative.
    fn chain_term(&self, slope: &Series, k: usize) -> Interval {
        (1..self.0.len().min(k + 1)).map(|j| self.0[j] * j as f64 * slope.get(k - j)).sum::<Interval>() / k as f64
    }

    /// All but the value of a function of this series, given the series of that function's derivative.
    fn composed(&self, slope: &Series, len: usize) -> Series {
        Series(std::iter::once(Interval::ENTIRE).chain((1..len).map(|k| self.chain_term(slope, k))).collect())
    }

    /// Its exponential, whose `value` is given.
    pub fn exp(&self, value: Interval, len: usize) -> Series {
        let mut series = Series::constant(value);
        (1..len).for_each(|k| series.0.push(self.chain_term(&series, k)));
        series
    }

    /// The first of two functions, each of which is the other's derivative but for a sign.
    fn pair(&self, values: [Interval; 2], signs: [f64; 2], len: usize) -> Series {
        let [mut first, mut second] = values.map(Series::constant);
        for k in 1..len {
            first.0.push(self.chain_term(&second, k) * signs[0]);
            second.0.push(self.chain_term(&first, k) * signs[1]);
        }
        first
    }

    /// The function t with t′ = 1 + `sign` t².
    fn tangent(&self, value: Interval, sign: f64, len: usize) -> Series {
        let (mut series, mut slope) = (Series::constant(value), Series::constant(value.square() * sign + 1.0));
        for k in 1..len {
            series.0.push(self.chain_term(&slope, k));
            slope.0.push(series.product_term(&series, k) * sign);
        }
        series
    }
}
