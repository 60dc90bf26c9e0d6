//! Arithmetic, comparison and choice, on values that may be lists, ranges, or formulas in a state.

use std::sync::Arc;

use indexmap::IndexSet;

use super::Evaluation;
use super::eval::deferred;
use super::value::{Record, Value};
use crate::check::builtins::Shape;
use crate::check::wrong_type;
use crate::diag::{Cause, Diagnostic, Fallible, Span};
use crate::expr::{Expr, Name, joined, position_in};
use crate::model::Meaning;
use crate::quantity::{Binary, Comparison, Quantity, Range, Unary};
use crate::syntax::ast::Ident;

impl Value {
    pub fn into_condition(self, span: Span) -> Fallible<Expr> {
        match self {
            Value::Truth(truth) => Ok(Expr::constant(truth)),
            Value::Condition(expr) => Ok(expr),
            Value::Formula(_) => Err(wrong_type(span, Shape::Truth, "a number")),
            other => Err(wrong_type(span, Shape::Truth, other.describe())),
        }
    }

    pub fn into_list(self, span: Span) -> Fallible<Arc<[Value]>> {
        match self {
            Value::List(items) => Ok(items),
            other => Err(wrong_type(span, Shape::List, other.describe())),
        }
    }

    /// The labels that it may be, and its place among them.
    pub fn as_choice(&self) -> Option<(Meaning, Expr)> {
        match self {
            Value::Text(text) => Some((Meaning::Label(Arc::new([text.clone()])), Expr::constant(0))),
            Value::Choice(labels, code) => Some((Meaning::Label(Arc::clone(labels)), code.clone())),
            _ => None,
        }
    }

    /// An enclosure of all that a number or a range stands for. That of a range is new each time, so that it neither
    /// cancels against itself nor equals itself.
    fn as_enclosure(&self) -> Option<Quantity> {
        if let Value::Range(range) = self { Some(range.whole().hull(range.whole())) } else { self.as_quantity() }
    }
}

fn unequal_lengths(a: usize, b: usize, span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("the lists have different lengths, {a} and {b}"))
}

impl Evaluation<'_> {
    pub fn formula_of(&mut self, value: &Value, span: Span) -> Fallible<Expr> {
        match (value, value.as_quantity()) {
            (Value::Formula(expr) | Value::Condition(expr), _) => Ok(expr.clone()),
            (_, Some(number)) => Ok(Expr::constant(self.strip(&number))),
            _ => Err(value.not_a_number(span)),
        }
    }

    fn mapped(
        &mut self,
        items: &[Value],
        span: Span,
        mut f: impl FnMut(&mut Self, usize, &Value) -> Fallible<Value>,
    ) -> Fallible<Value> {
        self.step(items.len(), span)?;
        items.iter().enumerate().map(|(k, item)| f(self, k, item)).collect::<Fallible<_>>().map(Value::List)
    }

    pub fn unary(&mut self, op: Unary, x: &Value, span: Span) -> Fallible<Value> {
        match (x, x.as_quantity()) {
            (_, Some(x)) => x.unary(op).map(Value::Number).map_err(|fault| fault.at(span)),
            (Value::List(items), _) => self.mapped(items, span, |this, _, item| this.unary(op, item, span)),
            (Value::Range(range), _) => {
                Ok(Value::Range(Arc::new(range.map(|x| x.unary(op)).map_err(|fault| fault.at(span))?)))
            }
            _ => Ok(Value::Formula(self.formula_of(x, span)?.unary(op, span))),
        }
    }

    pub fn binary(&mut self, op: Binary, a: &Value, b: &Value, span: Span) -> Fallible<Value> {
        let range = match (a, b) {
            (Value::Number(a), Value::Number(b)) => {
                return a.binary(op, b).map(Value::Number).map_err(|fault| fault.at(span));
            }
            (Value::List(a), Value::List(b)) if a.len() != b.len() => {
                return Err(unequal_lengths(a.len(), b.len(), span));
            }
            (Value::List(a), Value::List(b)) => {
                return self.mapped(a, span, |this, k, a| this.binary(op, a, &b[k], span));
            }
            (Value::List(items), _) => return self.mapped(items, span, |this, _, a| this.binary(op, a, b, span)),
            (_, Value::List(items)) => return self.mapped(items, span, |this, _, b| this.binary(op, a, b, span)),
            // Two ranges may be those of different alternatives, so no pair of values is known to be attained.
            (Value::Range(a), Value::Range(b)) => {
                a.whole().binary(op, &b.whole().hull(b.whole())).map(|whole| Range::new(whole, Vec::new()))
            }
            (Value::Range(range), _) if let Some(b) = b.as_quantity() => range.map(|a| a.binary(op, &b)),
            (_, Value::Range(range)) if let Some(a) = a.as_quantity() => range.map(|b| a.binary(op, b)),
            _ => {
                return match a.as_quantity().zip(b.as_quantity()) {
                    Some((a, b)) => self.binary(op, &Value::Number(a), &Value::Number(b), span),
                    None => Ok(Value::Formula(self.formula_of(a, span)?.binary(op, self.formula_of(b, span)?, span))),
                };
            }
        };
        range.map(|range| Value::Range(Arc::new(range))).map_err(|fault| fault.at(span))
    }

    /// A condition, which is constant unless a side reads the state.
    pub fn compare(&mut self, op: Comparison, a: &Value, b: &Value, span: Span) -> Fallible<Expr> {
        if let Some((a, b)) = a.as_enclosure().zip(b.as_enclosure()) {
            return op.apply(&self.strip(&a), &self.strip(&b)).map(Expr::constant).map_err(|fault| fault.at(span));
        }
        let is_equality = matches!(op, Comparison::Equal | Comparison::NotEqual);
        let equal = match (a, b, a.as_choice().zip(b.as_choice())) {
            (Value::Text(a), Value::Text(b), _) if is_equality => Expr::constant(a == b),
            (Value::Text(_), Value::Choice(..), _) if is_equality => return self.compare(op, b, a, span),
            (_, _, Some(((own, code), (other, other_code)))) if is_equality => {
                code.compare(Comparison::Equal, own.recode(&other, other_code).expect("both are labels"), span)
            }
            (Value::List(a), Value::List(b), _) if is_equality && a.len() != b.len() => {
                return Err(unequal_lengths(a.len(), b.len(), span));
            }
            (Value::List(a), Value::List(b), _) if is_equality => {
                self.step(a.len(), span)?;
                self.joined_lazily(a.iter().zip(&**b), true, |this, (a, b)| {
                    this.compare(Comparison::Equal, a, b, span)
                })?
            }
            _ => {
                let mismatch = |_| {
                    let error = Diagnostic::new(span, format!("cannot compare {} with {}", a.describe(), b.describe()));
                    match (a, b) {
                        (Value::Formula(_), Value::Text(_)) => {
                            error.with_help("the states of a matrix are numbered from 1, as in `s == 2`")
                        }
                        _ => error,
                    }
                };
                return Ok(self.formula_of(a, span).map_err(mismatch)?.compare(
                    op,
                    self.formula_of(b, span).map_err(mismatch)?,
                    span,
                ));
            }
        };
        Ok(if op == Comparison::Equal { equal } else { equal.negation() })
    }

    /// Whether all, or else any, of the items pass. It stops at the first that settles that in every state.
    pub fn joined_lazily<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        is_and: bool,
        mut test: impl FnMut(&mut Self, T) -> Fallible<Expr>,
    ) -> Fallible<Expr> {
        let mut tests = Tests::new(is_and);
        for item in items {
            if tests.push(test(self, item))? {
                break;
            }
        }
        Ok(tests.finish())
    }

    pub fn index(&mut self, owner: &Value, index: &Value, span: Span) -> Fallible<Value> {
        match (owner, index, index.as_quantity()) {
            (Value::List(_) | Value::Record(_) | Value::Stored(_), Value::Text(name), _) => {
                self.field(owner, &Ident { name: name.clone(), span })
            }
            (Value::Stored(stored), ..) => self.stored_index(stored, index, span),
            (Value::List(items), _, Some(index)) => {
                Ok(items[position_in(&self.strip(&index), items.len(), span)?].clone())
            }
            (Value::List(items), _, None) => {
                let index = self.formula_of(index, span)?;
                self.select(items.iter().cloned().map(Ok).collect(), span, &|items| index.clone().select(items, span))
            }
            _ => Err(wrong_type(span, Shape::List, owner.describe())),
        }
    }

    /// One of several like values, where the state decides which. `pick` does that for their scalar parts.
    pub fn select(
        &mut self,
        options: Vec<Fallible<Value>>,
        span: Span,
        pick: &dyn Fn(Vec<Expr>) -> Expr,
    ) -> Fallible<Value> {
        self.step(options.len(), span)?;
        if let Some(error) = options
            .iter()
            .filter_map(|option| option.as_ref().err())
            .find(|error| matches!(error.cause(), Cause::Invalid | Cause::TooLarge))
        {
            return Err(error.clone());
        }
        let unlike = || Diagnostic::new(span, "the state picks among values that differ in kind or in length");
        let defined = || options.iter().flatten();
        let mut parts = |n_parts: usize, parts_of: &dyn Fn(&Value) -> Option<&[Value]>| {
            let part = |k: usize, option: &Fallible<Value>| match option {
                Ok(value) => parts_of(value).map(|parts| parts[k].clone()).ok_or_else(unlike),
                Err(error) => Err(error.clone()),
            };
            if !defined().all(|value| parts_of(value).is_some_and(|parts| parts.len() == n_parts)) {
                return Err(unlike());
            }
            (0..n_parts)
                .map(|k| self.select(options.iter().map(|option| part(k, option)).collect(), span, pick))
                .collect::<Fallible<Arc<[_]>>>()
        };
        let scalars = |scalar: &mut dyn FnMut(&Value) -> Fallible<Expr>| {
            let each = options
                .iter()
                .map(|option| deferred(option.clone().and_then(|value| scalar(&value)), |undefined| undefined));
            each.collect::<Fallible<Vec<_>>>().map(pick)
        };
        match defined().next() {
            Some(Value::List(first)) => {
                parts(first.len(), &|value| if let Value::List(items) = value { Some(items) } else { None })
                    .map(Value::List)
            }
            Some(Value::Record(Record { names, .. })) => {
                let values = parts(names.len(), &|value| match value {
                    Value::Record(record) if record.names == *names => Some(&record.values),
                    _ => None,
                })?;
                Ok(Value::Record(Record { names: Arc::clone(names), values }))
            }
            Some(Value::Text(_) | Value::Choice(..)) => {
                let mut labels: IndexSet<Name> = IndexSet::new();
                for value in defined() {
                    let Some((Meaning::Label(own), _)) = value.as_choice() else { return Err(unlike()) };
                    labels.extend(own.iter().cloned());
                }
                let labels: Arc<[Name]> = labels.into_iter().collect();
                let all = Meaning::Label(Arc::clone(&labels));
                let code = scalars(&mut |value| {
                    value.as_choice().and_then(|(own, code)| all.recode(&own, code)).ok_or_else(unlike)
                })?;
                Ok(Value::Choice(labels, code))
            }
            _ => {
                let picked = scalars(&mut |value| self.formula_of(value, span))?;
                let is_condition = defined().all(|value| matches!(value, Value::Truth(_) | Value::Condition(_)));
                Ok(if is_condition { Value::Condition(picked) } else { Value::Formula(picked) })
            }
        }
    }
}

/// Conditions that are being joined by `and`, or by `or`.
pub struct Tests {
    is_and: bool,
    open: Vec<Expr>,
}

impl Tests {
    pub fn new(is_and: bool) -> Tests {
        Tests { is_and, open: Vec::new() }
    }

    /// Adds one, and tells whether later ones can no longer matter.
    pub fn push(&mut self, test: Fallible<Expr>) -> Fallible<bool> {
        let test = if self.open.is_empty() { test? } else { deferred(test, |undefined| undefined)? };
        let settles = test.as_constant().map(|truth| truth.is_zero() == self.is_and);
        self.open.extend((settles != Some(false)).then_some(test));
        Ok(settles == Some(true))
    }

    pub fn finish(self) -> Expr {
        joined(self.open, if self.is_and { Expr::and } else { Expr::or }).unwrap_or_else(|| Expr::constant(self.is_and))
    }
}
