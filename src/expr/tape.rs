//! The deduplicated expression graph, and its plain evaluation.

use hashbrown::HashMap;
use indexmap::IndexMap;
use smallvec::SmallVec;

use super::{Expr, Op};
use crate::context::checkpoint;
use crate::diag::{Cause, Diagnostic, Fallible, Span};
use crate::quantity::Real;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExprId(u32);

impl ExprId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

type Args = SmallVec<[ExprId; 4]>;

/// A node's arguments come before it. A node that was written twice keeps the place of its first use.
#[derive(Default)]
pub struct Tape {
    nodes: IndexMap<(Op, Args), Span, hashbrown::DefaultHashBuilder>,
    /// Holding each expression keeps its address from being reused.
    added: HashMap<usize, (Expr, ExprId)>,
}

impl Tape {
    pub fn add(&mut self, expr: &Expr) -> ExprId {
        if let Some(&(_, id)) = self.added.get(&expr.address()) {
            return id;
        }
        let args = expr.0.args.iter().map(|arg| self.add(arg)).collect();
        let entry = self.nodes.entry((expr.0.op.clone(), args));
        let id = ExprId(entry.index() as u32);
        entry.or_insert(expr.0.span);
        self.added.insert(expr.address(), (expr.clone(), id));
        id
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// In order.
    pub fn nodes(&self) -> impl Iterator<Item = (&Op, &[ExprId])> {
        self.nodes.keys().map(|(op, args)| (op, &args[..]))
    }

    pub fn node(&self, id: ExprId) -> (&Op, &[ExprId]) {
        let ((op, args), _) = self.nodes.get_index(id.index()).expect("the id is from this tape");
        (op, args)
    }
}

/// Evaluates nodes in one state at a time: exactly where that is possible, else in intervals.
pub struct Evaluator<'a> {
    tape: &'a Tape,
    state: Vec<Real>,
    values: Vec<Option<Real>>,
    /// The nodes that have a value for the current state.
    filled: Vec<ExprId>,
}

impl<'a> Evaluator<'a> {
    pub fn new(tape: &'a Tape) -> Evaluator<'a> {
        Evaluator { tape, state: Vec::new(), values: vec![None; tape.len()], filled: Vec::new() }
    }

    pub fn move_to(&mut self, state: impl IntoIterator<Item = impl Into<Real>>) -> &mut Self {
        checkpoint();
        self.filled.drain(..).for_each(|id| self.values[id.index()] = None);
        self.state.clear();
        self.state.extend(state.into_iter().map(Into::into));
        self
    }

    pub fn truth(&mut self, id: ExprId) -> Fallible<bool> {
        Ok(!self.value(id)?.is_zero())
    }

    pub fn value(&mut self, id: ExprId) -> Fallible<Real> {
        if let Some(value) = &self.values[id.index()] {
            return Ok(value.clone());
        }
        let (op, args) = self.tape.node(id);
        let span = self.tape.nodes[id.index()];
        let value = match op {
            Op::Constant(value) => return Ok(value.clone()),
            Op::Variable(index) => return Ok(self.state[*index].clone()),
            Op::Count(_) => return Err(Diagnostic::new(span, "a count of jumps has no value in a single state")),
            Op::Undefined(reason) => return Err(Diagnostic::clone(&reason.0)),
            Op::Unary(op) => op.apply(&self.value(args[0])?).map_err(|fault| fault.at(span))?,
            Op::Binary(op) => op.apply(&self.value(args[0])?, &self.value(args[1])?).map_err(|fault| fault.at(span))?,
            Op::Compare(op) => {
                op.apply(&self.value(args[0])?, &self.value(args[1])?).map_err(|fault| fault.at(span))?.into()
            }
            Op::And => (self.truth(args[0])? && self.truth(args[1])?).into(),
            Op::Or => (self.truth(args[0])? || self.truth(args[1])?).into(),
            Op::If => {
                let branch = if self.truth(args[0])? { args[1] } else { args[2] };
                self.value(branch)?
            }
            Op::Select => {
                let position = position_in(&self.value(args[0])?, args.len() - 1, span)?;
                self.value(args[1 + position])?
            }
        };
        self.values[id.index()] = Some(value.clone());
        self.filled.push(id);
        Ok(value)
    }
}

/// The place, from 0, that `index` names in a list of that length.
pub fn position_in(index: &Real, len: usize, span: Span) -> Fallible<usize> {
    match index.integer() {
        Some(n) if (1..=len as i64).contains(&n) => Ok(n as usize - 1),
        whole => {
            let problem = if whole.is_some() { "out of range" } else { "not a whole number" };
            let error = Diagnostic::new(span, format!("the index {index} is {problem}, for a list of length {len}"));
            Err(if whole == Some(0) { error.with_help("lists count from 1") } else { error }.because(Cause::Undefined))
        }
    }
}
