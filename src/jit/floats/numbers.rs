//! From expressions to floats, without letting a rounding decide anything discrete.
//!
//! Where the state is discrete, a number is kept as a rational unit times a whole float for as long as it can be, so
//! `0.3 - 0.1 * n` is a tenth of `3 - n`. A whole float is exact below 2^52. Other numbers keep their relative accuracy
//! unless they cancel, and a lane where they nearly do is *settled*: evaluated again, exactly, in Rust.

use dashu_base::{Abs, Gcd, UnsignedAbs};
use hashbrown::HashMap;

use super::{Float, Graph};
use crate::diag::Span;
use crate::expr::{Expr, Op};
use crate::interval::{Interval, Rational, rational_of};
use crate::quantity::{Binary, Comparison, Real, Unary, bits};

/// No discrete variable may be larger in size, so that small sums of them are exact.
pub const MAX_COUNT: f64 = 1e15;
/// A whole float that is smaller than this is exact.
const EXACT: f64 = (1u64 << 52) as f64;
/// A difference that is less than this share of its terms may have the wrong sign.
const DOUBTFUL: f64 = 1e-7;
const MAX_UNIT_BITS: usize = 128;

#[derive(Clone)]
pub struct Number<'g> {
    pub(super) value: Float<'g>,
    /// If there is one, it is positive, `value` is whole, and the number is their product.
    pub(super) unit: Option<Rational>,
    pub range: Interval,
    /// Set where it has no value.
    pub fault: Float<'g>,
}

impl<'g> Number<'g> {
    pub(super) fn inexact(value: Float<'g>, range: Interval, fault: Float<'g>) -> Number<'g> {
        Number { value, unit: None, range, fault }
    }

    pub fn float(&self) -> Float<'g> {
        self.unit.as_ref().map_or(self.value, |unit| self.value * unit.to_f64().value())
    }

    /// Slower than [`Number::float`], but exact where the number is whole.
    pub(super) fn rounded_once(&self) -> Float<'g> {
        let Some(unit) = &self.unit else { return self.value };
        self.value * unit.numerator().to_f64().value() / unit.denominator().to_f64().value()
    }

    pub fn is_nonzero(&self) -> Float<'g> {
        self.versus_zero(Comparison::NotEqual)
    }

    pub fn versus_zero(&self, op: Comparison) -> Float<'g> {
        let (x, order) = (self.value, |end: f64| end.partial_cmp(&0.0).expect("an end is never NaN"));
        match (op.decide_between(order(self.range.lo()), order(self.range.hi())), op) {
            (Some(answer), _) => x.graph.truth(answer),
            (_, Comparison::Equal) => x.equals(0.0),
            (_, Comparison::NotEqual) => !x.equals(0.0),
            (_, Comparison::Less) => x.below(0.0),
            (_, Comparison::LessOrEqual) => x.at_most(0.0),
            (_, Comparison::Greater) => x.above(0.0),
            (_, Comparison::GreaterOrEqual) => x.graph.constant(0.0).at_most(x),
        }
    }

    fn negated(&self) -> Number<'g> {
        Number { value: -self.value, range: -self.range, ..self.clone() }
    }

    pub(super) fn times(&self, other: &Number<'g>) -> Number<'g> {
        let (range, fault) = (self.range * other.range, self.fault | other.fault);
        match self.unit.as_ref().zip(other.unit.as_ref()).map(|(a, b)| a * b).filter(|unit| bits(unit) <= MAX_UNIT_BITS)
        {
            None => Number::inexact(self.float() * other.float(), range, fault),
            unit => Number { value: self.value * other.value, unit, range, fault },
        }
    }

    /// Both as multiples of one unit, if they have one.
    fn aligned(&self, other: &Number<'g>) -> (Float<'g>, Float<'g>, Option<Rational>) {
        let common = || {
            let (a, b) = self.unit.as_ref().zip(other.unit.as_ref())?;
            if self.value.is_zero() || other.value.is_zero() {
                return Some((self.value, other.value, Some(if self.value.is_zero() { b } else { a }.clone())));
            }
            let top = a.numerator().unsigned_abs().gcd(b.numerator().unsigned_abs());
            let bottom = a.denominator() / a.denominator().gcd(b.denominator()) * b.denominator();
            let unit = Rational::from_parts(top.into(), bottom);
            let multiple = |own: &Rational| Some((own / &unit).to_f64().value()).filter(|&times| times < EXACT);
            Some((self.value * multiple(a)?, other.value * multiple(b)?, Some(unit)))
        };
        common().unwrap_or_else(|| (self.float(), other.float(), None))
    }

    /// Whether it may be so many of these units that a sum with a smaller number is rounded.
    fn may_be_huge(&self, unit: &Rational) -> bool {
        self.range.magnitude() / unit.to_f64().value() > EXACT / 2.0
    }

    /// `self` where `mask` is set, else `other`.
    fn or_else(&self, mask: Float<'g>, other: &Number<'g>) -> Number<'g> {
        let (yes, no, unit) = self.aligned(other);
        let fault = (mask & self.fault) | (!mask & other.fault);
        Number { value: mask.select(yes, no), unit, range: self.range.hull(other.range), fault }
    }
}

/// Lowers expressions in one state.
pub struct Numbers<'g> {
    pub(super) graph: &'g Graph,
    variables: Vec<Number<'g>>,
    is_discrete: bool,
    /// Holding each expression keeps its address from being reused.
    lowered: HashMap<usize, (Expr, Number<'g>)>,
}

impl<'g> Numbers<'g> {
    pub fn real(graph: &'g Graph, state: &[Float<'g>]) -> Numbers<'g> {
        let variables = state.iter().map(|&x| Number::inexact(x, Interval::ENTIRE, graph.truth(false))).collect();
        Numbers { graph, variables, is_discrete: false, lowered: HashMap::new() }
    }

    /// The caller keeps each variable whole, and within its range.
    pub fn discrete(graph: &'g Graph, state: impl IntoIterator<Item = (Float<'g>, Interval)>) -> Numbers<'g> {
        let variable = |(value, range)| Number { value, unit: Some(Rational::ONE), range, fault: graph.truth(false) };
        let variables = state.into_iter().map(variable).collect();
        Numbers { graph, variables, is_discrete: true, lowered: HashMap::new() }
    }

    pub fn lower(&mut self, expr: &Expr) -> Number<'g> {
        match expr.op() {
            Op::Constant(value) => return self.constant(value),
            Op::Variable(index) => return self.variables[*index].clone(),
            _ if let Some((_, known)) = self.lowered.get(&expr.address()) => return known.clone(),
            _ => {}
        }
        let number = self.lower_node(expr);
        self.lowered.insert(expr.address(), (expr.clone(), number.clone()));
        number
    }

    /// A number that must be whole, and is at fault where it is not.
    pub fn whole(&mut self, expr: &Expr) -> Number<'g> {
        let x = self.lower(expr);
        let value = match &x.unit {
            Some(unit) if unit.is_int() => return Number { value: x.float(), unit: Some(Rational::ONE), ..x },
            None if self.is_discrete => self.settled(expr, x.value, self.graph.truth(true), 1.0),
            _ => x.rounded_once(),
        };
        Number { value, unit: Some(Rational::ONE), range: x.range, fault: x.fault | !value.floor().equals(value) }
    }

    pub(super) fn constant(&self, x: &Real) -> Number<'g> {
        let (graph, range) = (self.graph, x.interval());
        match x.exact().filter(|x| bits(x) <= MAX_UNIT_BITS) {
            Some(x) => {
                let (sign, unit) =
                    if x.is_zero() { (0.0, Rational::ONE) } else { (range.lo().signum(), x.clone().abs()) };
                Number { value: graph.constant(sign), unit: Some(unit), range, fault: graph.truth(false) }
            }
            None => Number::inexact(graph.constant(x.estimate()), range, graph.truth(false)),
        }
    }

    fn lower_node(&mut self, expr: &Expr) -> Number<'g> {
        let (graph, args) = (self.graph, expr.args());
        let indicator = |mask: Float<'g>, fault| {
            let range = mask.as_constant().map_or(Interval::new(0.0, 1.0), |set| f64::from(set != 0.0).into());
            Number { value: mask.select(1.0, 0.0), unit: Some(Rational::ONE), range, fault }
        };
        match expr.op() {
            Op::Constant(_) | Op::Variable(_) => unreachable!("`lower` deals with leaves"),
            Op::Count(_) | Op::Undefined(_) => indicator(graph.truth(false), graph.truth(true)),
            Op::Unary(op) => self.unary(*op, expr),
            Op::Binary(op) => self.binary(*op, expr),
            Op::Compare(op) => {
                let difference = self.lower(&args[0].clone().binary(Binary::Sub, args[1].clone(), Span::default()));
                indicator(difference.versus_zero(*op), difference.fault)
            }
            op @ (Op::And | Op::Or) => {
                let (a, b) = (self.lower(&args[0]), self.lower(&args[1]));
                let (first, second) = (a.is_nonzero(), b.is_nonzero());
                let (mask, goes_on) = if *op == Op::And { (first & second, first) } else { (first | second, !first) };
                indicator(mask, a.fault | (goes_on & b.fault))
            }
            Op::If => {
                let condition = self.lower(&args[0]);
                let chosen = self.lower(&args[1]).or_else(condition.is_nonzero(), &self.lower(&args[2]));
                Number { fault: condition.fault | chosen.fault, ..chosen }
            }
            Op::Select => self.select(&args[0], &args[1..]),
        }
    }

    fn select(&mut self, index: &Expr, items: &[Expr]) -> Number<'g> {
        let index = self.whole(index);
        let (place, last) = (index.value - 1.0, items.len() as f64 - 1.0);
        let is_inside = index.range.lo() >= 1.0 && index.range.hi() <= last + 1.0;
        let fault = if is_inside { index.fault } else { index.fault | place.below(0.0) | place.above(last) };
        let chosen = match items.iter().map(Expr::as_constant).collect::<Option<Vec<_>>>() {
            Some(table) if table.is_empty() => self.constant(&Real::ZERO),
            Some(table) => {
                let unit = table.iter().all(|entry| entry.integer().is_some()).then_some(Rational::ONE);
                let range = table.iter().map(|entry| entry.interval()).fold(Interval::EMPTY, Interval::hull);
                let value = place.look_up(table.into_iter().map(Real::estimate).collect());
                Number { value, unit, range, fault }
            }
            None => {
                let items = items.iter().enumerate().map(|(k, item)| (k as f64, self.lower(item)));
                let either = |(from, low): (f64, Number<'g>), (split, high): (f64, Number<'g>)| {
                    (from, low.or_else(place.below(split), &high))
                };
                crate::expr::joined(items, either).expect("some item is not a constant").1
            }
        };
        Number { fault: fault | chosen.fault, ..chosen }
    }

    fn unary(&mut self, op: Unary, expr: &Expr) -> Number<'g> {
        let arg = &expr.args()[0];
        let x = self.lower(arg);
        match op {
            Unary::Neg => x.negated(),
            Unary::Abs => Number { value: x.value.abs(), range: x.range.abs(), ..x },
            Unary::Floor => self.floor(expr, &x, &self.constant(&Real::ONE)),
            Unary::Ceil => self.lower(&(-arg.clone()).apply(Unary::Floor)).negated(),
            _ => self.function(op, &x),
        }
    }

    fn binary(&mut self, op: Binary, expr: &Expr) -> Number<'g> {
        let [left, right] = expr.args() else { unreachable!("there are two arguments") };
        let (a, b) = (self.lower(left), self.lower(right));
        let fault = a.fault | b.fault;
        match op {
            Binary::Add => self.sum(expr, &a, &b),
            Binary::Sub => self.sum(expr, &a, &b.negated()),
            Binary::Mul => a.times(&b),
            Binary::Div => match right.as_constant().and_then(|divisor| Binary::Div.apply(&Real::ONE, divisor).ok()) {
                Some(reciprocal) => a.times(&self.constant(&reciprocal)),
                None => a.over(&b),
            },
            Binary::Min | Binary::Max => {
                let (x, y, unit) = a.aligned(&b);
                match op {
                    Binary::Min => Number { value: x.min(y), unit, range: a.range.min(b.range), fault },
                    _ => Number { value: x.max(y), unit, range: a.range.max(b.range), fault },
                }
            }
            Binary::FloorDiv => self.floor(expr, &a, &b),
            Binary::Mod => {
                let quotient = left.clone().binary(Binary::FloorDiv, right.clone(), Span::default());
                let multiple = b.times(&self.lower(&quotient));
                Number { range: b.range.hull(Interval::ZERO), ..self.sum(expr, &a, &multiple.negated()) }
            }
            Binary::Pow => self.power(&a, &b, right),
            Binary::Choose => match expr.as_product() {
                Some(product) => {
                    let ways = self.lower(&product);
                    let is_count = a.unit.as_ref().is_some_and(Rational::is_int) && a.range.lo() >= 0.0;
                    let range = if is_count { ways.range.max(Interval::ZERO) } else { ways.range };
                    Number { range, fault: fault | ways.fault, ..ways }
                }
                None => {
                    let value = self.settled(expr, a.value, self.graph.truth(true), 1.0);
                    Number::inexact(value, Interval::ENTIRE, !value.is_finite())
                }
            },
        }
    }

    /// a + b, which is the value of `expr`.
    fn sum(&self, expr: &Expr, a: &Number<'g>, b: &Number<'g>) -> Number<'g> {
        let (x, y, unit) = a.aligned(b);
        let may_cancel = self.is_discrete && (a.range * b.range).lo() < 0.0;
        let value = match &unit {
            Some(unit) if may_cancel && a.may_be_huge(unit) && b.may_be_huge(unit) => {
                let doubt = !x.abs().below(EXACT) & (x + y).abs().below(EXACT);
                self.settled(expr, x + y, doubt, unit.to_f64().value())
            }
            None if may_cancel => self.settled(expr, x + y, (x + y).abs().below(x.abs() * DOUBTFUL), 1.0),
            _ => x + y,
        };
        Number { value, unit, range: a.range + b.range, fault: a.fault | b.fault }
    }

    /// a / b rounded down, which is the value of `expr`.
    fn floor(&self, expr: &Expr, a: &Number<'g>, b: &Number<'g>) -> Number<'g> {
        let ((x, y, unit), Number { range, fault, .. }) = (a.aligned(b), a.over(b));
        let quotient = x / y;
        let doubt = match &unit {
            Some(unit) if self.is_discrete && a.may_be_huge(unit) => !x.abs().below(EXACT),
            None if self.is_discrete => (quotient - (quotient + 0.5).floor()).abs().below(quotient.abs() * DOUBTFUL),
            _ => self.graph.truth(false),
        };
        let value = self.settled(expr, quotient.floor(), doubt, 1.0);
        Number { value, unit: Some(Rational::ONE), range: range.floor(), fault }
    }

    /// `value`, but in the lanes of `doubt` the exact value of `expr` in that unit, or NaN if it has none.
    fn settled(&self, expr: &Expr, value: Float<'g>, doubt: Float<'g>, unit: f64) -> Float<'g> {
        if doubt.is_zero() {
            return value;
        }
        let (expr, read) = (expr.clone(), expr.variables());
        let args: Vec<Float> = read.iter().map(|&index| self.variables[index].value).collect();
        value.replaced(doubt, &args, move |values| {
            let value_of = |index: usize| Some(Expr::constant(rational_of(values[read.binary_search(&index).ok()?])));
            let is_state = values.iter().all(|value| value.is_finite());
            match is_state.then(|| expr.replacing(&value_of).fixed_value()) {
                Some(Ok(exact)) if exact.interval().contains(0.0) => 0.0,
                Some(Ok(exact)) if unit == 1.0 => exact.estimate(),
                Some(Ok(exact)) => (exact.estimate() / unit).round(),
                _ => f64::NAN,
            }
        })
    }
}
