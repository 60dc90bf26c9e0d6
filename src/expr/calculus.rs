//! Arithmetic on expressions, their derivatives, and where they have a value.
//!
//! The operators here drop terms that are plainly 0, and with them any part that was undefined. A caller that cares
//! keeps [`Expr::is_defined`] of the original beside the result.

use std::ops::{Add, Div, Mul, Neg, Sub};

use hashbrown::HashMap;

use super::{Expr, Op, joined};
use crate::diag::{Cause, Diagnostic, Span};
use crate::quantity::{Binary, Comparison, Real, Unary};

fn is_one(expr: &Expr) -> bool {
    expr.as_constant() == Some(&Real::ONE)
}

impl Add for Expr {
    type Output = Expr;

    fn add(self, other: Expr) -> Expr {
        if self.is_zero() {
            other
        } else if other.is_zero() {
            self
        } else {
            self.binary(Binary::Add, other, Span::default())
        }
    }
}

impl Sub for Expr {
    type Output = Expr;

    fn sub(self, other: Expr) -> Expr {
        if other.is_zero() {
            self
        } else if self.is_zero() {
            -other
        } else {
            self.binary(Binary::Sub, other, Span::default())
        }
    }
}

impl Mul for Expr {
    type Output = Expr;

    fn mul(self, other: Expr) -> Expr {
        match (self.op(), other.op()) {
            _ if self.is_zero() || is_one(&other) => self,
            _ if other.is_zero() || is_one(&self) => other,
            (Op::Constant(_), Op::Binary(Binary::Mul)) if other.args()[0].as_constant().is_some() => {
                self * other.args()[0].clone() * other.args()[1].clone()
            }
            (own, Op::Constant(_)) if !matches!(own, Op::Constant(_)) => other * self,
            _ => self.binary(Binary::Mul, other, Span::default()),
        }
    }
}

impl Div for Expr {
    type Output = Expr;

    fn div(self, other: Expr) -> Expr {
        match other.as_constant() {
            _ if self.is_zero() => self,
            Some(divisor) if !divisor.is_zero() => {
                Expr::constant(1).binary(Binary::Div, other, Span::default()).mul(self)
            }
            _ => self.binary(Binary::Div, other, Span::default()),
        }
    }
}

impl Neg for Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        Expr::constant(-1) * self
    }
}

pub fn sum(terms: impl IntoIterator<Item = Expr>) -> Expr {
    joined(terms, Add::add).unwrap_or_else(|| Expr::constant(0))
}

impl Expr {
    pub fn apply(self, op: Unary) -> Expr {
        self.unary(op, Span::default())
    }

    pub fn pow(self, exponent: Expr) -> Expr {
        match exponent.as_constant().and_then(Real::integer) {
            Some(0) => Expr::constant(1),
            Some(1) => self,
            _ => self.binary(Binary::Pow, exponent, Span::default()),
        }
    }

    pub fn max(self, least: i64) -> Expr {
        self.binary(Binary::Max, Expr::constant(least), Span::default())
    }

    pub fn square(self) -> Expr {
        self.pow(Expr::constant(2))
    }

    pub fn is(self, op: Comparison, other: Expr) -> Expr {
        self.compare(op, other, Span::default())
    }

    /// The conjunction of the conditions, without those that are plainly true.
    pub fn all(conditions: impl IntoIterator<Item = Expr>) -> Expr {
        joined(conditions.into_iter().filter(|condition| !is_one(condition)), Expr::and)
            .unwrap_or_else(|| Expr::constant(true))
    }

    /// `choose(n, k)` as a product, if k is a small constant.
    pub fn as_product(&self) -> Option<Expr> {
        let (Op::Binary(Binary::Choose), [n, k]) = (self.op(), self.args()) else { return None };
        let k = k.as_constant()?.integer().filter(|k| (0..=64).contains(k))?;
        Some(
            (0..k).fold(Expr::constant(1), |product, i| {
                product * (n.clone() - Expr::constant(i)) / Expr::constant(i + 1)
            }),
        )
    }

    /// The condition under which it has a value. Read from left to right, that condition always has one.
    pub fn is_defined(&self) -> Expr {
        defined(self, &mut HashMap::new())
    }

    /// Whether its form alone shows that it has a value everywhere.
    pub fn is_total(&self) -> bool {
        is_one(&self.is_defined())
    }

    /// Whether its form alone shows that it is continuous wherever it has a value.
    pub fn is_continuous(&self) -> bool {
        self.parts().all(|node| match node.op {
            Op::Unary(Unary::Floor | Unary::Ceil) | Op::Binary(Binary::FloorDiv | Binary::Mod) => false,
            Op::Constant(_) | Op::Variable(_) | Op::Unary(_) | Op::Binary(_) => true,
            _ => false,
        })
    }

    /// The same value, but none where `other` has none.
    pub fn only_where_defined(self, other: &Expr) -> Expr {
        if other.is_total() {
            self
        } else {
            Expr::constant(0).binary(Binary::Mul, other.clone(), Span::default()) + self
        }
    }
}

fn defined(expr: &Expr, done: &mut HashMap<usize, Expr>) -> Expr {
    use Comparison::{Equal, Greater, GreaterOrEqual, LessOrEqual, NotEqual};
    if let Some(known) = done.get(&expr.address()) {
        return known.clone();
    }
    let (args, yes) = (expr.args(), || Expr::constant(true));
    let parts: Vec<Expr> = args.iter().map(|arg| defined(arg, done)).collect();
    let versus = |k: usize, op: Comparison, limit: i64| args[k].clone().is(op, Expr::constant(limit));
    let is_whole = |k: usize| args[k].clone().apply(Unary::Floor).is(Equal, args[k].clone());
    let when = |condition: Expr, part: &Expr| if is_one(part) { yes() } else { condition.negation().or(part.clone()) };
    let result = match expr.op() {
        Op::Undefined(_) | Op::Count(_) => Expr::constant(false),
        Op::Constant(value) => Expr::constant(!value.is_infinite()),
        Op::And => Expr::all([parts[0].clone(), when(args[0].clone(), &parts[1])]),
        Op::Or => Expr::all([parts[0].clone(), when(args[0].clone().negation(), &parts[1])]),
        Op::If => {
            Expr::all([parts[0].clone(), when(args[0].clone(), &parts[1]), when(args[0].clone().negation(), &parts[2])])
        }
        Op::Select => {
            let index = [
                parts[0].clone(),
                is_whole(0),
                versus(0, GreaterOrEqual, 1),
                versus(0, LessOrEqual, args.len() as i64 - 1),
            ];
            Expr::all(index.into_iter().chain((1..args.len()).map(|k| when(versus(0, Equal, k as i64), &parts[k]))))
        }
        op => {
            let own = match (op, args.get(1).and_then(Expr::as_constant).and_then(Real::integer)) {
                (Op::Unary(Unary::Sqrt), _) => versus(0, GreaterOrEqual, 0),
                (Op::Unary(Unary::Log), _) => versus(0, Greater, 0),
                (Op::Unary(Unary::Log1p), _) => versus(0, Greater, -1),
                (Op::Unary(Unary::Tan), _) => args[0].clone().apply(Unary::Cos).is(NotEqual, Expr::constant(0)),
                (Op::Binary(Binary::Div | Binary::FloorDiv | Binary::Mod), _) => versus(1, NotEqual, 0),
                (Op::Binary(Binary::Pow), Some(..0)) => versus(0, NotEqual, 0),
                (Op::Binary(Binary::Pow), None) => {
                    let at_zero = versus(0, Equal, 0).and(versus(1, GreaterOrEqual, 0));
                    versus(0, Greater, 0)
                        .or(versus(0, GreaterOrEqual, 0).and(versus(1, Greater, 0)))
                        .or(at_zero)
                        .or(versus(0, NotEqual, 0).and(is_whole(1)))
                }
                (Op::Binary(Binary::Choose), None) => is_whole(1),
                _ => yes(),
            };
            Expr::all(parts.into_iter().chain([own]))
        }
    };
    done.insert(expr.address(), result.clone());
    result
}

/// Derivatives in one variable. They have no value at a corner or a jump, nor wherever a branch changes.
pub struct Derivatives {
    variable: usize,
    /// Holding each expression keeps its address from being reused.
    known: HashMap<usize, (Expr, Expr)>,
}

impl Derivatives {
    pub fn new(variable: usize) -> Derivatives {
        Derivatives { variable, known: HashMap::new() }
    }

    pub fn of(&mut self, expr: &Expr) -> Expr {
        if expr.as_constant().is_some() {
            return Expr::constant(0);
        }
        if let Some((_, known)) = self.known.get(&expr.address()) {
            return known.clone();
        }
        let derivative = match expr.as_product() {
            Some(product) => self.of(&product),
            None => self.by_rule(expr),
        };
        self.known.insert(expr.address(), (expr.clone(), derivative.clone()));
        derivative
    }

    fn by_rule(&mut self, expr: &Expr) -> Expr {
        let slopes: Vec<Expr> = expr.args().iter().map(|arg| self.of(arg)).collect();
        let (arg, slope, number) =
            (|k: usize| expr.args()[k].clone(), |k: usize| slopes[k].clone(), |n: i64| Expr::constant(n));
        let corner =
            || Expr::undefined(Diagnostic::new(expr.0.span, "this has no derivative").because(Cause::Undefined));
        let either = |a: Expr, b: Expr, below: Expr, above: Expr| {
            a.clone()
                .is(Comparison::Less, b.clone())
                .then_else(below, a.is(Comparison::Greater, b).then_else(above, corner()))
        };
        // A bare bool has a slope as a number, but as a condition it is a step.
        let steady = |k: usize| match expr.args()[k].op() {
            Op::Compare(_) | Op::And | Op::Or => slope(k),
            _ if slopes[k].is_zero() => number(0),
            _ => either(number(2) * arg(k), number(1), number(0), number(0)).only_where_defined(&slopes[k]),
        };
        match expr.op() {
            Op::Variable(index) => Expr::constant(*index == self.variable),
            Op::Undefined(_) => expr.clone(),
            _ if slopes.iter().all(Expr::is_zero) => number(0),
            Op::Unary(Unary::Neg) => -slope(0),
            Op::Unary(Unary::Abs) => either(arg(0), number(0), -slope(0), slope(0)),
            // The argument may leap over a whole number without ever being one.
            Op::Unary(Unary::Floor | Unary::Ceil) => {
                either(expr.clone(), arg(0), number(0), number(0)).only_where_defined(&slopes[0])
            }
            Op::Unary(Unary::Sqrt) => slope(0) / (number(2) * expr.clone()),
            Op::Unary(Unary::Exp) => slope(0) * expr.clone(),
            Op::Unary(Unary::Expm1) => slope(0) * arg(0).apply(Unary::Exp),
            Op::Unary(Unary::Log) => slope(0) / arg(0),
            Op::Unary(Unary::Log1p) => slope(0) / (number(1) + arg(0)),
            Op::Unary(Unary::Sin) => slope(0) * arg(0).apply(Unary::Cos),
            Op::Unary(Unary::Cos) => -slope(0) * arg(0).apply(Unary::Sin),
            Op::Unary(Unary::Tan) => slope(0) * (number(1) + expr.clone().square()),
            Op::Unary(Unary::Atan) => slope(0) / (number(1) + arg(0).square()),
            Op::Unary(Unary::Sinh) => slope(0) * arg(0).apply(Unary::Cosh),
            Op::Unary(Unary::Cosh) => slope(0) * arg(0).apply(Unary::Sinh),
            Op::Unary(Unary::Tanh) => slope(0) * (number(1) - expr.clone().square()),
            Op::Binary(Binary::Add) => slope(0) + slope(1),
            Op::Binary(Binary::Sub) => slope(0) - slope(1),
            Op::Binary(Binary::Mul) => slope(0) * arg(1) + arg(0) * slope(1),
            Op::Binary(Binary::Div) => slope(0) / arg(1) - arg(0) * slope(1) / arg(1).square(),
            Op::Binary(Binary::Pow) if slopes[1].is_zero() => arg(1) * slope(0) * arg(0).pow(arg(1) - number(1)),
            Op::Binary(Binary::Pow) => {
                expr.clone() * (slope(1) * arg(0).apply(Unary::Log) + arg(1) * slope(0) / arg(0))
            }
            Op::Binary(Binary::Min) => either(arg(0), arg(1), slope(0), slope(1)),
            Op::Binary(Binary::Max) => either(arg(0), arg(1), slope(1), slope(0)),
            // A condition has the derivative 0 wherever it is steady and its parts have one.
            Op::Compare(_) => either(arg(0), arg(1), number(0), number(0))
                .only_where_defined(&slopes[0])
                .only_where_defined(&slopes[1]),
            Op::And => steady(0) + arg(0).then_else(steady(1), number(0)),
            Op::Or => steady(0) + arg(0).then_else(number(0), steady(1)),
            Op::If => steady(0) + arg(0).then_else(slope(1), slope(2)),
            _ => corner(),
        }
    }
}
