//! Loops, lists, and the functions on them.

use super::Evaluation;
use super::env::{Binding, Entry, Env};
use super::eval::deferred;
use super::operators::Tests;
use super::value::Value;
use crate::check::builtins::{Call, Fold, ListAction};
use crate::diag::{Cause, Diagnostic, Fallible, Span};
use crate::expr::{Expr, balanced};
use crate::quantity::{Binary, Unary};
use crate::syntax::ast::{self, ExprKind, Loops};

pub const MAX_LIST: usize = 10_000_000;

/// The body of a loop. It is given the loop's filter where that depends on the state, and tells whether to stop.
pub type Round<'r, E> = &'r mut dyn FnMut(&mut E, &Env, Option<Expr>) -> Fallible<bool>;

pub fn too_long(span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("this list is longer than the limit of {MAX_LIST} items"))
}

impl Evaluation<'_> {
    /// The numbers of a range, without a list of them.
    fn items(&mut self, list: &ast::Expr, env: &Env) -> Fallible<Box<dyn Iterator<Item = Value>>> {
        let ExprKind::Range(lo, hi) = &*list.kind else {
            let items = self.eval(list, env)?.into_list(list.span)?;
            self.step(items.len(), list.span)?;
            return Ok(Box::new((0..items.len()).map(move |k| items[k].clone())));
        };
        let (lo, hi) = (self.whole(lo, env)?, self.whole(hi, env)?);
        self.step(hi.saturating_sub(lo).saturating_add(1).max(0) as usize, list.span)?;
        Ok(Box::new((lo..=hi).map(Value::integer)))
    }

    pub fn each_round(&mut self, loops: &Loops, env: &Env, body: Round<Self>) -> Fallible<()> {
        self.rounds_from(0, loops, env, body).map(drop)
    }

    fn rounds_from(&mut self, level: usize, loops: &Loops, env: &Env, body: Round<Self>) -> Fallible<bool> {
        let Some((variable, list)) = loops.binders.get(level) else {
            return match loops.filter.as_ref().map(|filter| self.test(filter, env)).transpose()?.map(Value::condition) {
                Some(Value::Truth(false)) => Ok(false),
                Some(Value::Condition(filter)) => body(self, env, Some(filter)),
                _ => body(self, env, None),
            };
        };
        let (items, taint) = self.apart(|this| this.items(list, env))?;
        self.taint.join(taint);
        let taint = super::env::Taint { params: taint.params, ..Default::default() };
        for value in items {
            let inner = env.with(Entry::Variable(variable.name.clone(), Binding { value, taint }));
            if self.rounds_from(level + 1, loops, &inner, body)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn list(&mut self, kind: &ExprKind, span: Span, env: &Env) -> Fallible<Value> {
        let mut items = Vec::new();
        match kind {
            ExprKind::List(written) => {
                items = written.iter().map(|item| self.eval(item, env)).collect::<Fallible<_>>()?
            }
            ExprKind::Range(lo, hi) => {
                let (lo, hi) = (self.whole(lo, env)?, self.whole(hi, env)?);
                if hi.saturating_sub(lo) >= MAX_LIST as i64 {
                    return Err(too_long(span));
                }
                items.extend((lo..=hi).map(Value::integer));
                self.step(items.len(), span)?;
            }
            ExprKind::Comprehension(item, loops) => items = self.comprehension(item, loops, span, env)?,
            _ => unreachable!("the caller matched a list"),
        }
        Ok(Value::List(items.into()))
    }

    pub fn fold(&mut self, fold: Fold, call: &Call, env: &Env) -> Fallible<Value> {
        let (list, span) = (call.at(0), call.span);
        let (op, neutral) = match fold {
            Fold::Any | Fold::All => return self.quantified(fold == Fold::All, list, env).map(Value::condition),
            Fold::Sum => (Binary::Add, Some(0)),
            Fold::Product => (Binary::Mul, Some(1)),
            Fold::Min => (Binary::Min, None),
            Fold::Max => (Binary::Max, None),
        };
        let (mut items, mut n_blocks) = (Vec::new(), 0);
        match (&*list.kind, neutral) {
            _ if !call.rest.is_empty() => {
                let all = std::iter::once(list).chain(call.rest.iter().map(|argument| &argument.value));
                items = all.map(|item| self.eval(item, env)).collect::<Fallible<_>>()?;
            }
            (ExprKind::Comprehension(item, loops), Some(neutral)) => {
                self.each_round(loops, env, &mut |this, env, filter| {
                    let term = match filter {
                        None => this.eval(item, env)?,
                        Some(filter) => Value::Formula(
                            filter.then_else(deferred(this.formula(item, env), |x| x)?, Expr::constant(neutral)),
                        ),
                    };
                    items.push(term);
                    // A long sum is joined a block at a time, so that it is neither deep nor held whole.
                    if items.len() == n_blocks + 4096 {
                        let block = items.split_off(n_blocks);
                        items.extend(this.reduced(op, block, span)?);
                        n_blocks += 1;
                    }
                    Ok(false)
                })?
            }
            _ => items.extend(self.items(list, env)?),
        }
        let empty = || {
            Diagnostic::new(span, format!("`{}` of an empty list has no value", call.builtin.name))
                .because(Cause::Undefined)
        };
        self.reduced(op, items, span)?.or(neutral.map(Value::integer)).ok_or_else(empty)
    }

    fn reduced(&mut self, op: Binary, items: Vec<Value>, span: Span) -> Fallible<Option<Value>> {
        // Even one item must come out as a number.
        match &items[..] {
            [only] => self.binary(Binary::Add, only, &Value::integer(0), span).map(Some),
            _ => balanced(items, |a, b| self.binary(op, &a, &b, span)),
        }
    }

    fn quantified(&mut self, is_all: bool, list: &ast::Expr, env: &Env) -> Fallible<Expr> {
        let ExprKind::Comprehension(item, loops) = &*list.kind else {
            let items = self.items(list, env)?;
            return self.joined_lazily(items, is_all, |_, item| item.into_condition(list.span));
        };
        let mut tests = Tests::new(is_all);
        self.each_round(loops, env, &mut |this, env, filter| match filter {
            Some(filter) => tests.push(
                this.lazily(if is_all { filter.negation() } else { filter }, !is_all, |this| this.test(item, env)),
            ),
            None => tests.push(this.test(item, env)),
        })?;
        Ok(tests.finish())
    }

    pub fn list_action(&mut self, action: ListAction, call: &Call, env: &Env) -> Fallible<Value> {
        let (first, span) = match self.eval_stored(call.at(0), env)? {
            Value::Stored(stored) if action == ListAction::Len => return Ok(Value::integer(stored.n_rows() as i64)),
            first => (self.written_out(first, call.span)?, call.span),
        };
        match action {
            ListAction::Len => Ok(Value::integer(first.into_list(call.at(0).span)?.len() as i64)),
            ListAction::Dot => self.eval(call.at(1), env).and_then(|second| self.dot(&first, &second, span)),
            ListAction::Norm => {
                self.dot(&first, &first, span).and_then(|square| self.unary(Unary::Sqrt, &square, span))
            }
            ListAction::Linspace | ListAction::Logspace => {
                let (last, count) = (self.eval(call.at(1), env)?, self.whole(call.at(2), env)?);
                if !(0..=MAX_LIST as i64).contains(&count) {
                    return Err(Diagnostic::new(
                        call.at(2).span,
                        format!("the number of points must be from 0 to {MAX_LIST}"),
                    ));
                }
                self.step(count as usize, span)?;
                let (apart, scale, join) = match action {
                    ListAction::Linspace => (Binary::Sub, Binary::Mul, Binary::Add),
                    _ => (Binary::Div, Binary::Pow, Binary::Mul),
                };
                let distance = self.binary(apart, &last, &first, span)?;
                let point = |k: i64| match k {
                    0 => Ok(first.clone()),
                    _ if k == count - 1 => Ok(last.clone()),
                    _ => {
                        let share = self.binary(Binary::Div, &Value::integer(k), &Value::integer(count - 1), span)?;
                        self.binary(scale, &distance, &share, span)
                            .and_then(|part| self.binary(join, &first, &part, span))
                    }
                };
                (0..count).map(point).collect::<Fallible<_>>().map(Value::List)
            }
        }
    }

    /// A matrix on the left is taken row by row. One on the right is then a list of rows to combine.
    fn dot(&mut self, a: &Value, b: &Value, span: Span) -> Fallible<Value> {
        let (rows, other) = (a.clone().into_list(span)?, b.clone().into_list(span)?);
        if let Some(Value::List(_)) = rows.first() {
            return rows.iter().map(|row| self.dot(row, b, span)).collect::<Fallible<_>>().map(Value::List);
        }
        let products = self.binary(Binary::Mul, a, &Value::List(other), span)?.into_list(span)?;
        Ok(self.reduced(Binary::Add, products.to_vec(), span)?.unwrap_or(Value::integer(0)))
    }
}
