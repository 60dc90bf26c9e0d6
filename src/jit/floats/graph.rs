//! A deduplicated graph of floats. A condition is a mask: a float whose bits are all set or all clear.
//!
//! Constant factors move outward and merge. That changes roundings, but no zero and no whole number below 2^53.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};
use std::sync::Arc;

use indexmap::IndexSet;
use smallvec::SmallVec;

use crate::expr::joined;
use crate::jit::kernels::{Function, Law, Random};

pub(super) type Id = usize;
pub(super) type Args = SmallVec<[Id; 3]>;

const TRUE: f64 = f64::from_bits(u64::MAX);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    Constant(u64),
    /// A row of the block.
    Input(usize),
    Add,
    Mul,
    Div,
    Min,
    Max,
    Abs,
    Sqrt,
    Floor,
    Less,
    AtMost,
    Equal,
    And,
    Or,
    /// The first, and not the second.
    Unless,
    Select,
    /// An entry of that table, counted from 0. An index past either end reads that end.
    Lookup(usize),
    Function(Function),
    /// Each draw has its own number, so that no two are merged.
    Draw(Law, usize),
    /// Of a uniform draw and weights, whose constant factors are that table.
    Pick {
        factors: usize,
        is_relative: bool,
    },
    /// The sum of the weights of a `Pick`.
    Total,
    /// Of a mask, a value for where it is clear, and the arguments of that [`Custom`] for where it is set.
    Custom(usize),
}

/// Rust code that is run on one lane at a time.
#[derive(Clone)]
pub(super) enum Custom {
    /// Slow, so its answers are remembered.
    Pure(Arc<PureFn>),
    Random(Arc<RandomFn>),
}

type PureFn = dyn Fn(&[f64]) -> f64 + Send + Sync;
type RandomFn = dyn Fn(&[f64], &mut Random) -> f64 + Send + Sync;

#[derive(Default)]
pub struct Graph {
    /// A node's arguments come before it.
    pub(super) nodes: RefCell<IndexSet<(Op, Args), hashbrown::DefaultHashBuilder>>,
    pub(super) tables: RefCell<Vec<Arc<[f64]>>>,
    pub(super) customs: RefCell<Vec<Custom>>,
}

#[derive(Clone, Copy)]
pub struct Float<'g> {
    pub(super) graph: &'g Graph,
    pub(super) id: Id,
}

impl Op {
    /// The value, unless it needs more than the arguments.
    #[inline]
    pub(super) fn evaluate(self, arg: impl Fn(usize) -> f64) -> Option<f64> {
        let (mask, bits) = (|truth: bool| if truth { TRUE } else { 0.0 }, |k: usize| arg(k).to_bits());
        Some(match self {
            Op::Constant(bits) => f64::from_bits(bits),
            Op::Add => arg(0) + arg(1),
            Op::Mul => arg(0) * arg(1),
            Op::Div => arg(0) / arg(1),
            Op::Min => arg(if arg(0) < arg(1) { 0 } else { 1 }),
            Op::Max => arg(if arg(1) < arg(0) { 0 } else { 1 }),
            Op::Abs => arg(0).abs(),
            Op::Sqrt => arg(0).sqrt(),
            Op::Floor => arg(0).floor(),
            Op::Less => mask(arg(0) < arg(1)),
            Op::AtMost => mask(arg(0) <= arg(1)),
            Op::Equal => mask(arg(0) == arg(1)),
            Op::And => f64::from_bits(bits(0) & bits(1)),
            Op::Or => f64::from_bits(bits(0) | bits(1)),
            Op::Unless => f64::from_bits(bits(0) & !bits(1)),
            Op::Select => arg(if bits(0) == 0 { 2 } else { 1 }),
            Op::Function(function) => function.of(arg(0)),
            Op::Input(_) | Op::Lookup(_) | Op::Draw(..) | Op::Pick { .. } | Op::Total | Op::Custom(_) => return None,
        })
    }
}

impl Graph {
    pub fn len(&self) -> usize {
        self.nodes.borrow().len()
    }

    pub(super) fn at(&self, id: Id) -> Float<'_> {
        Float { graph: self, id }
    }

    fn node<'g>(&'g self, op: Op, args: &[Float<'g>]) -> Float<'g> {
        if !args.is_empty()
            && args.iter().all(|arg| arg.as_constant().is_some())
            && let Some(value) = op.evaluate(|k| args[k].as_constant().expect("all are constants"))
        {
            return self.constant(value);
        }
        self.at(self.nodes.borrow_mut().insert_full((op, args.iter().map(|arg| arg.id).collect())).0)
    }

    fn table(&self, entries: Arc<[f64]>) -> usize {
        self.tables.borrow_mut().push(entries);
        self.tables.borrow().len() - 1
    }

    pub fn constant(&self, value: f64) -> Float<'_> {
        self.node(Op::Constant(value.to_bits()), &[])
    }

    pub fn truth(&self, truth: bool) -> Float<'_> {
        self.constant(if truth { TRUE } else { 0.0 })
    }

    pub fn input(&self, row: usize) -> Float<'_> {
        self.node(Op::Input(row), &[])
    }

    pub fn draw(&self, law: Law) -> Float<'_> {
        self.node(Op::Draw(law, self.len()), &[])
    }

    pub fn sum<'g>(&'g self, terms: impl IntoIterator<Item = Float<'g>>) -> Float<'g> {
        joined(terms, Add::add).unwrap_or_else(|| self.constant(0.0))
    }

    pub fn any<'g>(&'g self, masks: impl IntoIterator<Item = Float<'g>>) -> Float<'g> {
        joined(masks.into_iter().filter(|mask| !mask.is_zero()), BitOr::bitor).unwrap_or_else(|| self.truth(false))
    }

    /// The place of a weight that is drawn at random, or their number if none is; and their total.
    pub fn pick<'g>(&'g self, weights: &[Float<'g>], is_relative: bool) -> (Float<'g>, Float<'g>) {
        let (factors, cores): (Vec<f64>, Vec<Float>) = weights.iter().map(|weight| weight.factored()).unzip();
        let op = Op::Pick { factors: self.table(factors.into()), is_relative };
        let place = self.node(op, &[&[self.draw(Law::Uniform)], &cores[..]].concat());
        (place, self.node(Op::Total, &[place]))
    }

    /// What `sample` draws, given the values of `args`.
    pub fn sampled<'g>(
        &'g self,
        args: &[Float<'g>],
        sample: impl Fn(&[f64], &mut Random) -> f64 + Send + Sync + 'static,
    ) -> Float<'g> {
        self.constant(0.0).custom(self.truth(true), args, Custom::Random(Arc::new(sample)))
    }
}

impl<'g> Float<'g> {
    pub(super) fn op(self) -> Op {
        self.graph.nodes.borrow()[self.id].0
    }

    pub(super) fn arg(self, k: usize) -> Float<'g> {
        self.graph.at(self.graph.nodes.borrow()[self.id].1[k])
    }

    fn with(self, op: Op, other: impl Operand<'g>) -> Float<'g> {
        self.graph.node(op, &[self, other.on(self.graph)])
    }

    pub fn as_constant(self) -> Option<f64> {
        if let Op::Constant(bits) = self.op() { Some(f64::from_bits(bits)) } else { None }
    }

    /// Whether it is plainly 0, or false.
    pub fn is_zero(self) -> bool {
        self.as_constant() == Some(0.0)
    }

    fn is_true(self) -> bool {
        self.op() == Op::Constant(TRUE.to_bits())
    }

    /// A constant, and what it multiplies.
    pub fn factored(self) -> (f64, Float<'g>) {
        match self.op() {
            Op::Constant(bits) => (f64::from_bits(bits), self.graph.constant(1.0)),
            Op::Mul if let Some(factor) = self.arg(0).as_constant() => (factor, self.arg(1)),
            _ => (1.0, self),
        }
    }

    /// c, if it is plainly `base` + c.
    pub fn offset_from(self, base: Float) -> Option<f64> {
        match self.op() {
            _ if self.id == base.id => Some(0.0),
            Op::Add => (0..2).find(|&k| self.arg(k).id == base.id).and_then(|k| self.arg(1 - k).as_constant()),
            _ => None,
        }
    }

    fn scaled(self, factor: f64) -> Float<'g> {
        match factor {
            0.0 => self.graph.constant(0.0),
            1.0 => self,
            _ => self.graph.constant(factor).with(Op::Mul, self),
        }
    }

    /// Equal operands in either order make one node.
    fn commuting(self, op: Op, other: Float<'g>) -> Float<'g> {
        if self.id <= other.id { self.with(op, other) } else { other.with(op, self) }
    }

    pub fn min(self, other: impl Operand<'g>) -> Float<'g> {
        self.with(Op::Min, other)
    }

    pub fn max(self, other: impl Operand<'g>) -> Float<'g> {
        self.with(Op::Max, other)
    }

    pub fn abs(self) -> Float<'g> {
        self.graph.node(Op::Abs, &[self])
    }

    pub fn sqrt(self) -> Float<'g> {
        self.graph.node(Op::Sqrt, &[self])
    }

    pub fn floor(self) -> Float<'g> {
        self.graph.node(Op::Floor, &[self])
    }

    pub fn apply(self, function: Function) -> Float<'g> {
        self.graph.node(Op::Function(function), &[self])
    }

    pub fn below(self, other: impl Operand<'g>) -> Float<'g> {
        self.with(Op::Less, other)
    }

    pub fn above(self, other: impl Operand<'g>) -> Float<'g> {
        other.on(self.graph).below(self)
    }

    pub fn at_most(self, other: impl Operand<'g>) -> Float<'g> {
        self.with(Op::AtMost, other)
    }

    pub fn equals(self, other: impl Operand<'g>) -> Float<'g> {
        let other = other.on(self.graph);
        let is_indicator = self.op() == Op::Select && self.arg(1).as_constant() == Some(1.0) && self.arg(2).is_zero();
        if is_indicator && other.is_zero() { !self.arg(0) } else { self.with(Op::Equal, other) }
    }

    pub fn is_finite(self) -> Float<'g> {
        self.abs().below(f64::INFINITY)
    }

    /// 0 where it is finite, else NaN. As a flag this serves like a mask, and takes one instruction.
    pub fn overflow(self) -> Float<'g> {
        self.with(Op::Add, self.graph.constant(-1.0).with(Op::Mul, self))
    }

    /// `yes` where this mask is set, else `no`.
    pub fn select(self, yes: impl Operand<'g>, no: impl Operand<'g>) -> Float<'g> {
        let (yes, no) = (yes.on(self.graph), no.on(self.graph));
        match self.negated() {
            _ if self.is_zero() || yes.id == no.id => no,
            _ if self.is_true() => yes,
            Some(opposite) => opposite.select(no, yes),
            None => self.graph.node(Op::Select, &[self, yes, no]),
        }
    }

    /// The mask of which it is the negation.
    fn negated(self) -> Option<Float<'g>> {
        (self.op() == Op::Unless && self.arg(0).is_true()).then(|| self.arg(1))
    }

    /// The entry at this place, from 0, of a table that is not empty.
    pub fn look_up(self, table: Vec<f64>) -> Float<'g> {
        match table.iter().all(|&entry| entry == table[0]) {
            true => self.graph.constant(table[0]),
            false => self.graph.node(Op::Lookup(self.graph.table(table.into())), &[self]),
        }
    }

    /// Itself, but for the lanes of `mask`, which get what `function` makes of `args`.
    pub fn replaced(
        self,
        mask: Float<'g>,
        args: &[Float<'g>],
        function: impl Fn(&[f64]) -> f64 + Send + Sync + 'static,
    ) -> Float<'g> {
        match args.iter().map(|arg| arg.as_constant()).collect::<Option<Vec<_>>>() {
            Some(values) => mask.select(function(&values), self),
            None => self.custom(mask, args, Custom::Pure(Arc::new(function))),
        }
    }

    fn custom(self, mask: Float<'g>, args: &[Float<'g>], custom: Custom) -> Float<'g> {
        let number = self.graph.customs.borrow().len();
        self.graph.customs.borrow_mut().push(custom);
        self.graph.node(Op::Custom(number), &[&[mask, self], args].concat())
    }
}

/// A node, or a constant.
pub trait Operand<'g> {
    fn on(self, graph: &'g Graph) -> Float<'g>;
}

impl<'g> Operand<'g> for Float<'g> {
    fn on(self, _: &'g Graph) -> Float<'g> {
        self
    }
}

impl<'g> Operand<'g> for f64 {
    fn on(self, graph: &'g Graph) -> Float<'g> {
        graph.constant(self)
    }
}

impl<'g, T: Operand<'g>> Add<T> for Float<'g> {
    type Output = Float<'g>;

    fn add(self, other: T) -> Float<'g> {
        let other = other.on(self.graph);
        let ((a, x), (b, y)) = (self.factored(), other.factored());
        match () {
            _ if a == 0.0 => other,
            _ if b == 0.0 => self,
            _ if x.id == y.id => x.scaled(a + b),
            _ if a != 1.0 && b != 1.0 && a.abs() == b.abs() && a.is_finite() => (x + y.scaled(b / a)).scaled(a),
            _ => self.commuting(Op::Add, other),
        }
    }
}

impl<'g, T: Operand<'g>> Mul<T> for Float<'g> {
    type Output = Float<'g>;

    fn mul(self, other: T) -> Float<'g> {
        let other = other.on(self.graph);
        let ((a, x), (b, y)) = (self.factored(), other.factored());
        match (x.as_constant(), y.as_constant()) {
            _ if a == 0.0 || b == 0.0 => self.graph.constant(0.0),
            _ if !(a * b).is_normal() => self.commuting(Op::Mul, other),
            (Some(_), _) => y.scaled(a * b),
            (_, Some(_)) => x.scaled(a * b),
            _ => x.commuting(Op::Mul, y).scaled(a * b),
        }
    }
}

/// Always a true division, which is exact where a product with the reciprocal need not be.
impl<'g, T: Operand<'g>> Div<T> for Float<'g> {
    type Output = Float<'g>;

    fn div(self, other: T) -> Float<'g> {
        let other = other.on(self.graph);
        if other.as_constant() == Some(1.0) { self } else { self.with(Op::Div, other) }
    }
}

impl<'g, T: Operand<'g>> Sub<T> for Float<'g> {
    type Output = Float<'g>;

    fn sub(self, other: T) -> Float<'g> {
        Float::add(self, -other.on(self.graph))
    }
}

impl<'g> Neg for Float<'g> {
    type Output = Float<'g>;

    fn neg(self) -> Float<'g> {
        self * -1.0
    }
}

impl<'g> Not for Float<'g> {
    type Output = Float<'g>;

    fn not(self) -> Float<'g> {
        self.negated().unwrap_or_else(|| self.graph.truth(true).with(Op::Unless, self))
    }
}

impl<'g> BitAnd for Float<'g> {
    type Output = Float<'g>;

    fn bitand(self, other: Float<'g>) -> Float<'g> {
        match (self.negated(), other.negated()) {
            _ if self.is_zero() || other.is_true() => self,
            _ if other.is_zero() || self.is_true() => other,
            (_, Some(excluded)) => self.with(Op::Unless, excluded),
            (Some(excluded), _) => other.with(Op::Unless, excluded),
            _ => self.commuting(Op::And, other),
        }
    }
}

impl<'g> BitOr for Float<'g> {
    type Output = Float<'g>;

    fn bitor(self, other: Float<'g>) -> Float<'g> {
        match () {
            _ if self.is_zero() || other.is_true() || self.id == other.id => other,
            _ if other.is_zero() || self.is_true() => self,
            _ => self.commuting(Op::Or, other),
        }
    }
}
