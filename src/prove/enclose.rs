//! The range of an expression over a box, operation by operation.
//!
//! It encloses the values at the points where the expression has one, and says nothing of whether it has.

use hashbrown::HashMap;

use crate::context::checkpoint;
use crate::expr::{Expr, Op};
use crate::interval::Interval;
use crate::quantity::Binary;

pub fn enclose(expr: &Expr, sides: &[Interval]) -> Interval {
    checkpoint();
    fn visit(expr: &Expr, sides: &[Interval], done: &mut HashMap<usize, Interval>) -> Interval {
        match (expr.op(), done.get(&expr.address())) {
            (Op::Variable(index), _) => sides[*index],
            (_, Some(&known)) => known,
            (op, None) => {
                let args: smallvec::SmallVec<[_; 3]> = expr.args().iter().map(|arg| visit(arg, sides, done)).collect();
                *done.entry(expr.address()).or_insert(image(op, &args))
            }
        }
    }
    visit(expr, sides, &mut HashMap::new())
}

/// The image of any operation but reading a variable. A condition is 0, 1, or both.
pub fn image(op: &Op, args: &[Interval]) -> Interval {
    let either = Interval::new(0.0, 1.0);
    let truth = |x: Interval| {
        if x == Interval::ZERO {
            x
        } else if x.contains(0.0) {
            either
        } else {
            Interval::ONE
        }
    };
    let image = match op {
        Op::Constant(value) => value.interval(),
        Op::Variable(_) | Op::Count(_) | Op::Undefined(_) => Interval::ENTIRE,
        Op::Unary(op) => op.enclose(args[0]).unwrap_or(Interval::ENTIRE),
        Op::Binary(op) => binary(*op, args[0], args[1]),
        Op::Compare(op) => {
            let order = |a: f64, b: f64| a.partial_cmp(&b).expect("an end is never NaN");
            let (a, b) = (args[0], args[1]);
            op.decide_between(order(a.lo(), b.hi()), order(a.hi(), b.lo()))
                .map_or(either, |holds| f64::from(u8::from(holds)).into())
        }
        Op::And => truth(args[0]).min(truth(args[1])),
        Op::Or => truth(args[0]).max(truth(args[1])),
        Op::If if args[0] == Interval::ZERO => args[2],
        Op::If if args[0].contains(0.0) => args[1].hull(args[2]),
        Op::If => args[1],
        Op::Select => (1..args.len())
            .filter(|&k| args[0].contains(k as f64))
            .map(|k| args[k])
            .fold(Interval::EMPTY, Interval::hull),
    };
    // Nothing is left of a box that lies outside the domain, and an end at infinity is only a limit.
    if image.lo() <= image.hi() {
        Interval::new(image.lo().min(f64::MAX), image.hi().max(f64::MIN))
    } else {
        Interval::ENTIRE
    }
}

fn binary(op: Binary, a: Interval, b: Interval) -> Interval {
    let count = Some(b.lo()).filter(|&n| n == b.hi() && n.fract() == 0.0 && n.abs() < 1e15);
    match (op, count) {
        (Binary::Add, _) => a + b,
        (Binary::Sub, _) => a - b,
        (Binary::Mul, _) => a * b,
        (Binary::Div, _) => a / b,
        (Binary::Min, _) => a.min(b),
        (Binary::Max, _) => a.max(b),
        (Binary::FloorDiv, _) => (a / b).floor(),
        (Binary::Mod, _) => match (a / b).floor() {
            times if times.width() == 0.0 => a - b * times,
            _ => Interval::ZERO.hull(b),
        },
        (Binary::Pow, Some(n @ 0.0..)) => a.powi(n as u64),
        (Binary::Pow, Some(n)) => Interval::ONE / a.powi(-n as u64),
        (Binary::Pow, None) if a.lo() >= 0.0 && a.hi() > 0.0 => (a.log() * b).exp(),
        (Binary::Choose, Some(k @ 0.0..=64.0)) => {
            (0..k as u32).fold(Interval::ONE, |ways, i| ways * (a - f64::from(i)) / f64::from(i + 1))
        }
        (Binary::Pow | Binary::Choose, _) => Interval::ENTIRE,
    }
}
