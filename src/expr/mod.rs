//! Expressions that read a model's state.
//!
//! An [`Expr`] is a value that a script can hold and combine. Whatever evaluates one first puts it on a [`Tape`], where
//! equal parts are one node. A condition is an expression whose value is 0 or 1.

mod calculus;
mod display;
mod observable;
mod tape;

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use hashbrown::HashMap;
use smallvec::SmallVec;

pub use calculus::{Derivatives, sum};
pub use observable::{Average, JumpSet, Observable};
pub use tape::{Evaluator, ExprId, Tape, position_in};

use crate::context::checkpoint;
use crate::diag::{Diagnostic, Span};
use crate::quantity::{Binary, Comparison, Real, Unary};

/// The deepest nesting of an expression, as written or as built up by lets and functions.
pub const MAX_DEPTH: u32 = 10_000;

pub type Name = Arc<str>;

/// Tells the variables of one model from those of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SpaceId(u64);

impl SpaceId {
    /// Stands for the variables of several models at once.
    const MIXED: SpaceId = SpaceId(0);
    /// For variables that an engine brings in for its own use.
    pub const SCRATCH: SpaceId = SpaceId::MIXED;

    /// For params that are left open. They go with the variables of any model.
    pub const PARAMS: SpaceId = SpaceId(u64::MAX);

    pub fn fresh() -> SpaceId {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        SpaceId(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant(Real),
    Variable(usize),
    /// The number of jumps of a set per unit time.
    Count(JumpSet),
    /// No value, for this reason. It is an error only if a state evaluates it.
    Undefined(Reason),
    Unary(Unary),
    Binary(Binary),
    Compare(Comparison),
    /// This and the rest evaluate only the arguments that they need.
    And,
    Or,
    If,
    /// The first argument, counted from 1, picks one of the others.
    Select,
}

#[derive(Clone, Debug)]
pub struct Reason(Arc<Diagnostic>);

impl PartialEq for Reason {
    fn eq(&self, other: &Reason) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Reason {}

impl Hash for Reason {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

#[derive(Clone, Debug)]
pub struct Expr(Arc<Node>);

#[derive(Debug)]
struct Node {
    op: Op,
    args: SmallVec<[Expr; 2]>,
    span: Span,
    depth: u32,
    space: Option<SpaceId>,
    has_counts: bool,
}

impl Expr {
    /// Folds constants, and drops a branch that a constant rules out. Neither changes a value or hides a missing one.
    fn new(op: Op, args: impl IntoIterator<Item = Expr>, span: Span) -> Expr {
        let mut args: SmallVec<[Expr; 2]> = args.into_iter().collect();
        let constant = |k: usize| args.get(k).and_then(Expr::as_constant);
        let folded = match (&op, constant(0), constant(1)) {
            (Op::Unary(op), Some(x), _) => Some(op.apply(x)),
            (Op::Binary(op), Some(a), Some(b)) => Some(op.apply(a, b)),
            (Op::Compare(op), Some(a), Some(b)) => Some(op.apply(a, b).map(Real::from)),
            (Op::And, Some(first), _) => return args.swap_remove(usize::from(!first.is_zero())),
            (Op::Or, Some(first), _) => return args.swap_remove(usize::from(first.is_zero())),
            (Op::If, Some(condition), _) => return args.swap_remove(1 + usize::from(condition.is_zero())),
            _ => None,
        };
        match folded {
            Some(Ok(value)) => return Expr::constant(value),
            Some(Err(fault)) => return Expr::undefined(fault.at(span)),
            None => {}
        }
        let depth = args.iter().map(|arg| arg.0.depth + 1).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Expr::undefined(too_deep(span));
        }
        let space = args.iter().filter_map(|arg| arg.0.space).reduce(|a, b| match (a, b) {
            (SpaceId::PARAMS, own) | (own, SpaceId::PARAMS) => own,
            _ if a == b => a,
            _ => SpaceId::MIXED,
        });
        let has_counts = args.iter().any(Expr::has_counts);
        Expr(Arc::new(Node { op, args, span, depth, space, has_counts }))
    }

    fn leaf(op: Op, span: Span, space: Option<SpaceId>) -> Expr {
        let has_counts = matches!(op, Op::Count(_));
        Expr(Arc::new(Node { op, args: SmallVec::new(), span, depth: 0, space, has_counts }))
    }

    pub fn constant(value: impl Into<Real>) -> Expr {
        Expr::leaf(Op::Constant(value.into()), Span::default(), None)
    }

    pub fn variable(space: SpaceId, index: usize) -> Expr {
        Expr::leaf(Op::Variable(index), Span::default(), Some(space))
    }

    pub fn count(space: SpaceId, jumps: JumpSet, span: Span) -> Expr {
        Expr::leaf(Op::Count(jumps), span, Some(space))
    }

    pub fn undefined(reason: Diagnostic) -> Expr {
        let span = reason.span();
        Expr::leaf(Op::Undefined(Reason(Arc::new(reason))), span, None)
    }

    pub fn unary(self, op: Unary, span: Span) -> Expr {
        Expr::new(Op::Unary(op), [self], span)
    }

    pub fn binary(self, op: Binary, other: Expr, span: Span) -> Expr {
        Expr::new(Op::Binary(op), [self, other], span)
    }

    pub fn compare(self, op: Comparison, other: Expr, span: Span) -> Expr {
        Expr::new(Op::Compare(op), [self, other], span)
    }

    pub fn negation(self) -> Expr {
        self.compare(Comparison::Equal, Expr::constant(false), Span::default())
    }

    pub fn and(self, other: Expr) -> Expr {
        Expr::new(Op::And, [self, other], Span::default())
    }

    pub fn or(self, other: Expr) -> Expr {
        Expr::new(Op::Or, [self, other], Span::default())
    }

    pub fn then_else(self, yes: Expr, no: Expr) -> Expr {
        Expr::new(Op::If, [self, yes, no], Span::default())
    }

    pub fn select(self, items: impl IntoIterator<Item = Expr>, span: Span) -> Expr {
        Expr::new(Op::Select, std::iter::once(self).chain(items), span)
    }

    pub fn op(&self) -> &Op {
        &self.0.op
    }

    pub fn args(&self) -> &[Expr] {
        &self.0.args
    }

    /// The same operation on other arguments.
    pub fn with_args(&self, args: impl IntoIterator<Item = Expr>) -> Expr {
        let args: SmallVec<[Expr; 2]> = args.into_iter().collect();
        let is_same = args.iter().zip(self.args()).all(|(new, old)| new.address() == old.address());
        if is_same { self.clone() } else { Expr::new(self.0.op.clone(), args, self.0.span) }
    }

    pub fn is_zero(&self) -> bool {
        self.as_constant().is_some_and(Real::is_zero)
    }

    pub fn size(&self) -> usize {
        self.parts().count()
    }

    pub fn as_constant(&self) -> Option<&Real> {
        if let Op::Constant(value) = &self.0.op { Some(value) } else { None }
    }

    pub fn has_counts(&self) -> bool {
        self.0.has_counts
    }

    /// Whether it reads no state at all.
    pub fn is_fixed(&self) -> bool {
        self.0.space.is_none()
    }

    /// Whether it reads open params, and no state.
    pub fn reads_only_params(&self) -> bool {
        self.0.space == Some(SpaceId::PARAMS)
    }

    /// Whether it reads no state but that of `space`.
    pub fn belongs_to(&self, space: SpaceId) -> bool {
        self.0.space.is_none_or(|own| own == space || own == SpaceId::PARAMS)
    }

    /// The value of an expression that reads no state.
    pub fn fixed_value(&self) -> Result<Real, Diagnostic> {
        if !self.is_fixed() {
            return Err(Diagnostic::new(self.0.span, "this must be a fixed number"));
        }
        self.at(&[])
    }

    /// Its value in one state.
    pub fn at(&self, state: &[Real]) -> Result<Real, Diagnostic> {
        let mut tape = Tape::default();
        let id = tape.add(self);
        Evaluator::new(&tape).move_to(state.iter().cloned()).value(id)
    }

    /// Its distinct parts, itself included.
    fn parts(&self) -> impl Iterator<Item = &Node> {
        let (mut pending, mut seen) = (vec![self], hashbrown::HashSet::new());
        std::iter::from_fn(move || {
            let expr = pending.pop()?;
            pending.extend(expr.0.args.iter().filter(|arg| seen.insert(arg.address())));
            Some(&*expr.0)
        })
    }

    /// The jumps that it counts, each with the place where it does.
    pub fn counts(&self) -> Vec<(JumpSet, Span)> {
        self.parts()
            .filter_map(|node| if let Op::Count(jumps) = &node.op { Some((jumps.clone(), node.span)) } else { None })
            .collect()
    }

    /// The variables that it reads, in order.
    pub fn variables(&self) -> Vec<usize> {
        let mut found: Vec<_> = self
            .parts()
            .filter_map(|node| if let Op::Variable(index) = node.op { Some(index) } else { None })
            .collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The same expression, with `replacements[i]` for variable i.
    pub fn substituted(&self, replacements: &[Expr]) -> Expr {
        self.replacing(&|index| replacements.get(index).cloned())
    }

    /// The same, for only those variables that have a replacement.
    pub fn replacing(&self, replacement: &dyn Fn(usize) -> Option<Expr>) -> Expr {
        fn visit(expr: &Expr, replacement: &dyn Fn(usize) -> Option<Expr>, done: &mut HashMap<usize, Expr>) -> Expr {
            match expr.0.op {
                Op::Variable(index) => replacement(index).unwrap_or_else(|| expr.clone()),
                _ if expr.is_fixed() => expr.clone(),
                _ if done.contains_key(&expr.address()) => done[&expr.address()].clone(),
                _ => {
                    let result = expr.with_args(expr.0.args.iter().map(|arg| visit(arg, replacement, done)));
                    done.insert(expr.address(), result.clone());
                    result
                }
            }
        }
        visit(self, replacement, &mut HashMap::new())
    }

    /// Tells it from every other expression that exists at the same time.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

pub fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("this is nested more deeply than the limit of {MAX_DEPTH} levels"))
        .with_help("write a long sum or product as `sum([…])` or `prod([…])`")
}

/// Joins the items pairwise, in order, so that a long sum makes a shallow expression.
pub fn balanced<T, E>(mut items: Vec<T>, mut join: impl FnMut(T, T) -> Result<T, E>) -> Result<Option<T>, E> {
    while items.len() > 1 {
        let mut rest = std::mem::take(&mut items).into_iter();
        while let Some(first) = rest.next() {
            checkpoint();
            items.push(match rest.next() {
                Some(second) => join(first, second)?,
                None => first,
            });
        }
    }
    Ok(items.pop())
}

/// [`balanced`], for a `join` that cannot fail.
pub fn joined<T>(items: impl IntoIterator<Item = T>, mut join: impl FnMut(T, T) -> T) -> Option<T> {
    let Ok(result) = balanced(items.into_iter().collect(), |a, b| Ok::<_, std::convert::Infallible>(join(a, b)));
    result
}
