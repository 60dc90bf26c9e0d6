//! Interval arithmetic on eight boxes at once.
//!
//! Each result is pushed outward by a relative step and a floor, which takes no branch. A lower end is never +∞ and an
//! upper end never -∞, so no sum is NaN.

use std::array::from_fn;
use std::ops::{Add, Mul, Sub};

use super::enclose::image;
use crate::context::checkpoint;
use crate::expr::{Expr, Op, Tape};
use crate::interval::Interval;
use crate::quantity::{Binary, Unary};

pub const WIDTH: usize = 8;
const FLOOR: f64 = 1e-150;

#[derive(Clone, Copy)]
pub struct Lanes {
    pub lo: [f64; WIDTH],
    pub hi: [f64; WIDTH],
}

#[inline(always)]
fn least(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
fn greatest(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
fn down(x: f64) -> f64 {
    let x = least(x, f64::MAX);
    x - (x.abs() * (2.0 * f64::EPSILON) + FLOOR)
}

/// Zero times an infinite end is zero.
#[inline(always)]
fn product(a: f64, b: f64) -> f64 {
    if (a * b).is_nan() { 0.0 } else { a * b }
}

impl Lanes {
    pub fn splat(x: Interval) -> Lanes {
        Lanes::of(|_| x)
    }

    #[inline(always)]
    pub fn of(lane: impl Fn(usize) -> Interval) -> Lanes {
        let all: [Interval; WIDTH] = from_fn(lane);
        Lanes { lo: from_fn(|k| least(all[k].lo(), f64::MAX)), hi: from_fn(|k| greatest(all[k].hi(), f64::MIN)) }
    }

    #[inline(always)]
    pub fn get(&self, k: usize) -> Interval {
        Interval::new(self.lo[k], self.hi[k])
    }

    #[inline(always)]
    fn rounded(lo: impl Fn(usize) -> f64, hi: impl Fn(usize) -> f64) -> Lanes {
        Lanes { lo: from_fn(|k| down(lo(k))), hi: from_fn(|k| -down(-hi(k))) }
    }

    #[inline(always)]
    pub fn square(self) -> Lanes {
        let nearest = |k: usize| greatest(greatest(self.lo[k], -self.hi[k]), 0.0);
        let farthest = |k: usize| greatest(-self.lo[k], self.hi[k]);
        let rounded = Lanes::rounded(|k| nearest(k) * nearest(k), |k| farthest(k) * farthest(k));
        Lanes { lo: from_fn(|k| greatest(rounded.lo[k], 0.0)), ..rounded }
    }

    #[inline(always)]
    pub fn inverse(self) -> Lanes {
        let is_clear = |k: usize| self.lo[k] > 0.0 || self.hi[k] < 0.0;
        Lanes::rounded(
            |k| if is_clear(k) { 1.0 / self.hi[k] } else { f64::NEG_INFINITY },
            |k| if is_clear(k) { 1.0 / self.lo[k] } else { f64::INFINITY },
        )
    }
}

const INVERSE_FACTORIALS: [f64; 30] = {
    let (mut table, mut k) = ([1.0; 30], 1);
    while k < table.len() {
        table[k] = table[k - 1] / k as f64;
        k += 1;
    }
    table
};

/// Σ x^k / (`step`·k)!, to that many terms.
#[inline(always)]
fn taylor<const TERMS: usize>(x: f64, step: usize) -> f64 {
    (0..TERMS).rev().fold(0.0, |later, k| INVERSE_FACTORIALS[step * k] + x * later)
}

/// Above the error of the functions below: that of reducing an argument below 700, of rounding, and of the series.
const SERIES_ERROR: f64 = 1e-12;

impl Lanes {
    /// e^x is 2^n e^r, where |r| ≤ 0.35.
    #[inline(always)]
    fn exp(self) -> Lanes {
        let at = |x: f64| {
            let n = (x * std::f64::consts::LOG2_E).round_ties_even();
            taylor::<13>(x - n * std::f64::consts::LN_2, 1)
                * f64::from_bits(((n + 1023.0) + 4_503_599_627_370_496.0).to_bits() << 52)
        };
        let clamped = |x: f64| least(greatest(x, -700.0), 700.0);
        Lanes {
            lo: from_fn(|k| if self.lo[k] < -700.0 { 0.0 } else { at(clamped(self.lo[k])) * (1.0 - SERIES_ERROR) }),
            hi: from_fn(|k| {
                if self.hi[k] > 700.0 { f64::INFINITY } else { at(clamped(self.hi[k])) * (1.0 + SERIES_ERROR) }
            }),
        }
    }

    /// cos(x - 2π·`phase`), in whole turns: it has a crest at each, and a trough halfway between.
    #[inline(always)]
    fn wave(self, phase: f64) -> Lanes {
        let turns = |x: f64, outward: f64| x * (0.5 / std::f64::consts::PI) - phase + outward * 1e-15 * (x.abs() + 1.0);
        let (from, to): ([f64; WIDTH], [f64; WIDTH]) =
            (from_fn(|k| turns(self.lo[k], -1.0)), from_fn(|k| turns(self.hi[k], 1.0)));
        let at = |turns: f64| {
            let angle = (turns - turns.round_ties_even()) * std::f64::consts::TAU;
            taylor::<15>(-angle * angle, 2)
        };
        let (first, last): ([f64; WIDTH], [f64; WIDTH]) = (from_fn(|k| at(from[k])), from_fn(|k| at(to[k])));
        let misses = |k: usize, offset: f64| (from[k] - offset).ceil() > to[k] - offset;
        Lanes {
            lo: from_fn(
                |k| if misses(k, 0.5) { greatest(least(first[k], last[k]) - SERIES_ERROR, -1.0) } else { -1.0 },
            ),
            hi: from_fn(|k| if misses(k, 0.0) { least(greatest(first[k], last[k]) + SERIES_ERROR, 1.0) } else { 1.0 }),
        }
    }
}

impl Add for Lanes {
    type Output = Lanes;

    #[inline(always)]
    fn add(self, other: Lanes) -> Lanes {
        Lanes::rounded(|k| self.lo[k] + other.lo[k], |k| self.hi[k] + other.hi[k])
    }
}

impl Sub for Lanes {
    type Output = Lanes;

    #[inline(always)]
    fn sub(self, other: Lanes) -> Lanes {
        Lanes::rounded(|k| self.lo[k] - other.hi[k], |k| self.hi[k] - other.lo[k])
    }
}

impl Mul for Lanes {
    type Output = Lanes;

    #[inline(always)]
    fn mul(self, other: Lanes) -> Lanes {
        let corners = |a: [f64; WIDTH], b: [f64; WIDTH]| -> [f64; WIDTH] { from_fn(|k| product(a[k], b[k])) };
        let [a, b, c, d] = [
            corners(self.lo, other.lo),
            corners(self.lo, other.hi),
            corners(self.hi, other.lo),
            corners(self.hi, other.hi),
        ];
        Lanes::rounded(
            |k| least(least(a[k], b[k]), least(c[k], d[k])),
            |k| greatest(greatest(a[k], b[k]), greatest(c[k], d[k])),
        )
    }
}

enum Step {
    Constant(Interval),
    Variable(usize),
    Add(usize, usize),
    Sub(usize, usize),
    Mul(usize, usize),
    Div(usize, usize),
    Square(usize),
    Neg(usize),
    /// By a finite constant that is not 0.
    Scale(usize, f64),
    Exp(usize),
    Wave(usize, f64),
    /// One lane at a time.
    Other(Op, Vec<usize>),
}

/// Some expressions, as a list of steps. Those for the first come first.
pub struct Code {
    steps: Vec<Step>,
    pub outputs: Vec<usize>,
}

impl Code {
    /// Variable `variables[k]` is read from input k.
    pub fn new(outputs: &[Expr], variables: &[usize]) -> Code {
        let mut tape = Tape::default();
        let outputs = outputs.iter().map(|expr| tape.add(expr).index()).collect();
        let step = |(op, args): (&Op, &[crate::expr::ExprId])| {
            let as_factor = |id| match tape.node(id).0 {
                Op::Constant(value) if value.interval().width() == 0.0 => {
                    Some(value.interval().lo()).filter(|x| x.is_normal())
                }
                _ => None,
            };
            let is_two = |id| matches!(tape.node(id).0, Op::Constant(value) if value.integer() == Some(2));
            match (op, &args.iter().map(|arg| arg.index()).collect::<Vec<_>>()[..]) {
                (Op::Constant(value), _) => Step::Constant(value.interval()),
                (Op::Variable(index), _) => {
                    Step::Variable(variables.iter().position(|own| own == index).expect("it is an input"))
                }
                (Op::Binary(Binary::Add), &[a, b]) => Step::Add(a, b),
                (Op::Binary(Binary::Sub), &[a, b]) => Step::Sub(a, b),
                (Op::Binary(Binary::Mul), &[a, b]) if a == b => Step::Square(a),
                (Op::Binary(Binary::Mul), &[_, b]) if let Some(factor) = as_factor(args[0]) => Step::Scale(b, factor),
                (Op::Binary(Binary::Mul), &[a, b]) => Step::Mul(a, b),
                (Op::Binary(Binary::Div), &[a, b]) => Step::Div(a, b),
                (Op::Binary(Binary::Pow), &[a, _]) if is_two(args[1]) => Step::Square(a),
                (Op::Unary(Unary::Neg), &[a]) => Step::Neg(a),
                (Op::Unary(Unary::Exp), &[a]) => Step::Exp(a),
                (Op::Unary(Unary::Cos), &[a]) => Step::Wave(a, 0.0),
                (Op::Unary(Unary::Sin), &[a]) => Step::Wave(a, 0.25),
                (op, args) => Step::Other(op.clone(), args.to_vec()),
            }
        };
        Code { steps: tape.nodes().map(step).collect(), outputs }
    }

    /// About the time of one run, in multiplications.
    pub fn cost(&self) -> usize {
        let cost = |step: &Step| match step {
            Step::Other(..) => 60,
            Step::Exp(_) | Step::Wave(..) => 10,
            _ => 1,
        };
        self.steps.iter().map(cost).sum::<usize>() + 100
    }

    /// Fills `values` as far as the first `n_outputs` need.
    pub fn run(&self, inputs: &[Lanes], n_outputs: usize, values: &mut Vec<Lanes>) {
        checkpoint();
        let needed = self.outputs[..n_outputs].iter().max().map_or(0, |last| last + 1);
        run(&self.steps[..needed], inputs, values);
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f+avx512dq+fma", "x86_64+avx2+fma"))]
fn run(steps: &[Step], inputs: &[Lanes], values: &mut Vec<Lanes>) {
    values.clear();
    for step in steps {
        let value = match *step {
            Step::Constant(value) => Lanes::splat(value),
            Step::Variable(place) => inputs[place],
            Step::Add(a, b) => values[a] + values[b],
            Step::Sub(a, b) => values[a] - values[b],
            Step::Mul(a, b) => values[a] * values[b],
            Step::Div(a, b) => values[a] * values[b].inverse(),
            Step::Square(a) => values[a].square(),
            Step::Neg(a) => Lanes { lo: values[a].hi.map(|x| -x), hi: values[a].lo.map(|x| -x) },
            Step::Scale(a, factor) => {
                let (lo, hi) = if factor > 0.0 { (values[a].lo, values[a].hi) } else { (values[a].hi, values[a].lo) };
                Lanes::rounded(|k| factor * lo[k], |k| factor * hi[k])
            }
            Step::Exp(a) => values[a].exp(),
            Step::Wave(a, phase) => values[a].wave(phase),
            Step::Other(ref op, ref args) => Lanes::of(|k| {
                image(op, &args.iter().map(|&arg| values[arg].get(k)).collect::<smallvec::SmallVec<[_; 3]>>())
            }),
        };
        values.push(value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::SpaceId;

    #[test]
    fn the_vector_functions_hold_the_correctly_rounded_ones() {
        let (x, mut random) = (Expr::variable(SpaceId::SCRATCH, 0), fastrand::Rng::with_seed(1));
        let ops = [Unary::Exp, Unary::Sin, Unary::Cos];
        let (code, mut values) = (Code::new(&ops.map(|op| x.clone().apply(op)), &[0]), Vec::new());
        for _ in 0..20_000 {
            let mut size = || {
                10f64.powf(24.0 * random.f64() - 6.0 - 14.0 * f64::from(u8::from(random.bool()))) * (random.f64() - 0.5)
            };
            let (lo, width) = (size(), size().abs());
            let input = Interval::new(lo, if width > 1e16 { f64::INFINITY } else { lo + width });
            code.run(&[Lanes::splat(input)], ops.len(), &mut values);
            for (op, &place) in ops.iter().zip(&code.outputs) {
                let got = values[place].get(0);
                for point in [lo, lo + 0.3 * width, lo + width] {
                    let exact = op.enclose(point.into()).unwrap();
                    assert!(
                        got.lo() <= exact.hi() && exact.lo() <= got.hi(),
                        "{op:?} of {point} in {input:?}: {got:?}"
                    );
                }
                assert!(width > 1e-9 || lo.abs() > 100.0 || got.width() < 1e-8 * got.magnitude().max(1.0));
            }
        }
    }
}
