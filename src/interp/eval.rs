//! Evaluates expressions. One that reads a model's state evaluates to a formula in it.

use std::sync::Arc;

use super::Evaluation;
use super::env::{Binding, Entry, Env, Taint, World};
use super::value::{Closure, Value};
use crate::check::builtins::{Action, Call, Shape, builtin};
use crate::check::{NUMBER_FIELDS, match_arguments, no_such_field, wrong_type};
use crate::context::{Effort, checkpoint, fits_in_memory};
use crate::diag::{Cause, Diagnostic, Fallible, Span};
use crate::expr::{Expr, MAX_DEPTH, too_deep};
use crate::quantity::{Binary, Comparison, Quantity, Real, Unary};
use crate::syntax::ast::{self, Argument, Body, ExprKind, Ident, Relation};

/// The most loop rounds, calls and list elements in one statement.
const MAX_STEPS: usize = 30_000_000;

/// An expression with no value is an error only in a state that evaluates it.
pub fn deferred<T>(result: Fallible<T>, undefined: impl FnOnce(Expr) -> T) -> Fallible<T> {
    match result {
        Err(error) if matches!(error.cause(), Cause::Undefined | Cause::Undecided) => {
            Ok(undefined(Expr::undefined(error)))
        }
        other => other,
    }
}

impl Evaluation<'_> {
    pub fn step(&mut self, count: usize, span: Span) -> Fallible<()> {
        checkpoint();
        self.steps = self.steps.saturating_add(count);
        self.cells = self.cells.saturating_add(count.saturating_sub(1));
        let limit = match self.steps {
            steps if steps > MAX_STEPS => format!("the limit of {MAX_STEPS}"),
            _ if count > 1 && !fits_in_memory(self.cells * size_of::<Value>()) => "the memory allows of".to_owned(),
            _ => return Ok(()),
        };
        Err(Diagnostic::new(span, format!("this takes more than {limit} loop rounds, calls and list elements")))
    }

    /// Does some work, and gives what it rests on apart from what the rest of the statement does.
    pub fn apart<T>(&mut self, work: impl FnOnce(&mut Self) -> Fallible<T>) -> Fallible<(T, Taint)> {
        let outer = std::mem::take(&mut self.taint);
        let result = work(self);
        let taint = std::mem::replace(&mut self.taint, outer);
        // No value records the params that went into it.
        self.taint.params |= taint.params;
        result.inspect_err(|_| self.taint.join(taint)).map(|result| (result, taint))
    }

    pub fn bind(&mut self, expr: &ast::Expr, env: &Env) -> Fallible<Binding> {
        self.apart(|this| this.eval_stored(expr, env)).map(|(value, taint)| Binding { value, taint })
    }

    /// A number without its status, on which the result now rests.
    pub fn strip(&mut self, x: &Quantity) -> Real {
        self.taint.status = self.taint.status.and(x.status());
        x.real().clone()
    }

    /// A number that is known now.
    pub fn real(&mut self, expr: &ast::Expr, env: &Env) -> Fallible<Real> {
        let value = self.eval(expr, env)?;
        let number = value.as_quantity().ok_or_else(|| wrong_type(expr.span, Shape::Number, value.describe()))?;
        Ok(self.strip(&number))
    }

    pub fn whole(&mut self, expr: &ast::Expr, env: &Env) -> Fallible<i64> {
        let value = self.real(expr, env)?;
        let problem = if value.estimate().abs() > 9e18 { "is too large here" } else { "is not a whole number" };
        value.integer().ok_or_else(|| Diagnostic::new(expr.span, format!("{value} {problem}")))
    }

    pub fn text(&mut self, expr: &ast::Expr, env: &Env) -> Fallible<crate::expr::Name> {
        match self.eval(expr, env)? {
            Value::Text(text) => Ok(text),
            other => Err(wrong_type(expr.span, Shape::Text, other.describe())),
        }
    }

    /// A condition, as an expression that may be constant.
    pub fn test(&mut self, expr: &ast::Expr, env: &Env) -> Fallible<Expr> {
        self.eval(expr, env)?.into_condition(expr.span)
    }

    pub fn formula(&mut self, expr: &ast::Expr, env: &Env) -> Fallible<Expr> {
        let value = self.eval(expr, env)?;
        self.formula_of(&value, expr.span)
    }

    pub fn eval(&mut self, expr: &ast::Expr, env: &Env) -> Fallible<Value> {
        match self.eval_stored(expr, env)? {
            stored @ Value::Stored(_) => self.written_out(stored, expr.span),
            value => Ok(value),
        }
    }

    /// The same, for a caller that can take a table or a matrix as it is stored.
    pub fn eval_stored(&mut self, expr: &ast::Expr, env: &Env) -> Fallible<Value> {
        if self.depth > 2 * MAX_DEPTH {
            return Err(too_deep(expr.span));
        }
        self.depth += 1;
        let value = self.eval_kind(&expr.kind, expr.span, env);
        self.depth -= 1;
        value
    }

    fn eval_kind(&mut self, kind: &ExprKind, span: Span, env: &Env) -> Fallible<Value> {
        match kind {
            ExprKind::Number(value) => Ok(Value::Number(Quantity::exact(value.clone()))),
            ExprKind::Truth(truth) => Ok(Value::Truth(*truth)),
            ExprKind::Text(text) => Ok(Value::Text(text.clone())),
            ExprKind::Name(name) => self.name(name, span, env),
            ExprKind::Negate(inner) => self.eval(inner, env).and_then(|value| self.unary(Unary::Neg, &value, span)),
            ExprKind::Not(inner) => Ok(Value::condition(self.test(inner, env)?.negation())),
            ExprKind::Arithmetic(op, a, b) => match (self.eval_stored(a, env)?, self.eval_stored(b, env)?) {
                (Value::Stored(matrix), factor) if let Some(scaled) = matrix.scaled(*op, &factor) => Ok(scaled),
                (factor, Value::Stored(matrix))
                    if *op == Binary::Mul
                        && let Some(scaled) = matrix.scaled(*op, &factor) =>
                {
                    Ok(scaled)
                }
                (a, b) => {
                    let (a, b) = (self.written_out(a, span)?, self.written_out(b, span)?);
                    self.binary(*op, &a, &b, span)
                }
            },
            ExprKind::And(a, b) | ExprKind::Or(a, b) => {
                let first = self.test(a, env)?;
                self.lazily(first, matches!(kind, ExprKind::And(..)), |this| this.test(b, env)).map(Value::condition)
            }
            ExprKind::Compare(first, links) => {
                let left = self.eval(first, env)?;
                self.chained((first, left), links, env).map(Value::condition)
            }
            ExprKind::Range(..) | ExprKind::List(_) | ExprKind::Comprehension(..) => self.list(kind, span, env),
            ExprKind::If(condition, yes, no) => match Value::condition(self.test(condition, env)?) {
                Value::Condition(condition) => {
                    let (yes, no) = (self.eval(yes, env), self.eval(no, env));
                    self.select(vec![yes, no], span, &|mut branches| {
                        let no = branches.pop().expect("there are two branches");
                        condition.clone().then_else(branches.remove(0), no)
                    })
                }
                known => self.eval(if matches!(known, Value::Truth(true)) { yes } else { no }, env),
            },
            ExprKind::Record(entries) => {
                let field = |(name, value): &(Ident, _)| Ok((name.name.clone(), self.eval(value, env)?));
                Ok(Value::record(entries.iter().map(field).collect::<Fallible<Vec<_>>>()?))
            }
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, span, env),
            ExprKind::Index(owner, index) => {
                let (owner, at) = (self.eval_stored(owner, env)?, self.eval(index, env)?);
                self.index(&owner, &at, index.span)
            }
            // More effort would move the ends of an enclosure, which are numbers in their own right.
            ExprKind::Field(owner, name) if NUMBER_FIELDS.contains(&&*name.name) => {
                let usual = (env.world.effort != Effort::Usual)
                    .then(|| env.in_world(World::new(env.world.overrides.clone(), Effort::Usual)));
                let Binding { value, taint } = self.bind(owner, usual.as_ref().unwrap_or(env))?;
                self.taint.join(Taint { is_refinable: false, ..taint });
                self.field(&value, name)
            }
            ExprKind::Field(owner, name) => self.eval_stored(owner, env).and_then(|owner| self.field(&owner, name)),
        }
    }

    /// `first and rest`, or `first or rest`, where `rest` is evaluated only if it may be needed.
    pub fn lazily(
        &mut self,
        first: Expr,
        is_and: bool,
        rest: impl FnOnce(&mut Self) -> Fallible<Expr>,
    ) -> Fallible<Expr> {
        match first.as_constant().map(|truth| truth.is_zero() == is_and) {
            Some(true) => Ok(first),
            Some(false) => rest(self),
            None => deferred(rest(self), |undefined| undefined)
                .map(|rest| if is_and { first.and(rest) } else { first.or(rest) }),
        }
    }

    fn chained(
        &mut self,
        (left_expr, left): (&ast::Expr, Value),
        links: &[(Relation, ast::Expr)],
        env: &Env,
    ) -> Fallible<Expr> {
        let ((relation, right_expr), rest) = links.split_first().expect("a comparison has two sides");
        let span = left_expr.span.to(right_expr.span);
        if let (Relation::In, ExprKind::Range(lo, hi), []) = (relation, &*right_expr.kind, rest) {
            let (lo, hi, floor) = (self.eval(lo, env)?, self.eval(hi, env)?, self.unary(Unary::Floor, &left, span)?);
            let above = self.compare(Comparison::LessOrEqual, &lo, &left, span)?;
            let inside = self.lazily(above, true, |this| this.compare(Comparison::LessOrEqual, &left, &hi, span))?;
            return self.lazily(inside, true, |this| this.compare(Comparison::Equal, &floor, &left, span));
        }
        let right = self.eval(right_expr, env)?;
        misspelt_label(&left, right_expr).and_then(|()| misspelt_label(&right, left_expr))?;
        let holds = match relation {
            Relation::Order(op) => self.compare(*op, &left, &right, span)?,
            Relation::In => {
                let items = right.clone().into_list(right_expr.span)?;
                self.joined_lazily(items.iter(), false, |this, item| {
                    this.compare(Comparison::Equal, &left, item, span)
                })?
            }
        };
        if rest.is_empty() {
            Ok(holds)
        } else {
            self.lazily(holds, true, |this| this.chained((right_expr, right), rest, env))
        }
    }

    pub fn field(&mut self, owner: &Value, field: &Ident) -> Fallible<Value> {
        let number = match owner {
            Value::Record(record) => {
                return match record.get(&field.name) {
                    Some(Value::Blank(blank)) => Err(blank.error()),
                    Some(value) => Ok(value.clone()),
                    None => Err(no_such_field(field, "this record", &*record.names)),
                };
            }
            Value::Stored(stored) => return self.stored_field(stored, field),
            Value::List(rows) => {
                self.step(rows.len(), field.span)?;
                return rows.iter().map(|row| self.field(row, field)).collect::<Fallible<_>>().map(Value::List);
            }
            Value::Number(x) => x,
            Value::Range(range) => range.whole(),
            _ => return Err(Diagnostic::new(field.span, format!("{} has no fields", owner.describe()))),
        };
        Ok(Value::Number(match &*field.name {
            "lo" => number.lower_end(),
            "hi" => number.upper_end(),
            "value" => Quantity::numerical(number.value().into()),
            _ => return Err(no_such_field(field, "a number", NUMBER_FIELDS)),
        }))
    }

    /// The built-in that a call is of, unless a function or a model has taken its name.
    pub fn called_builtin<'e>(
        &mut self,
        callee: &ast::Expr,
        arguments: &'e [Argument],
        span: Span,
        env: &Env,
    ) -> Fallible<Option<Call<'e>>> {
        let Some((name, builtin)) = callee.as_name().and_then(|name| Some((name, builtin(name)?))) else {
            return Ok(None);
        };
        match self.apart(|this| Ok(this.lookup(name, callee.span, env)))?.0 {
            Ok(Some(Value::Function(_) | Value::Model(_))) => Ok(None),
            _ => builtin.bind(arguments, span).map(Some),
        }
    }

    fn call(&mut self, callee: &ast::Expr, arguments: &[Argument], span: Span, env: &Env) -> Fallible<Value> {
        self.step(1, span)?;
        if let Some(call) = self.called_builtin(callee, arguments, span, env)? {
            return self.builtin(&call, env);
        }
        match self.eval(callee, env)? {
            Value::Function(closure) => self.apply(&closure, arguments, span, env),
            Value::Model(model) => self.replace(model, callee, arguments, env).map(Value::Model),
            other => Err(Diagnostic::new(callee.span, format!("{} cannot be called", other.describe()))),
        }
    }

    fn apply(&mut self, closure: &Arc<Closure>, arguments: &[Argument], span: Span, env: &Env) -> Fallible<Value> {
        let Body::Function(parameters, body) = &closure.definition.body else {
            unreachable!("a closure is made from a function")
        };
        let names: Vec<_> = parameters.iter().map(|parameter| parameter.name.clone()).collect();
        let mut inner = closure.env.clone();
        for (name, argument) in names.iter().zip(match_arguments(&names, arguments, span)?) {
            inner = inner.with(Entry::Variable(name.clone(), self.bind(argument, env)?));
        }
        self.eval(body, &inner)
    }

    fn builtin(&mut self, call: &Call, env: &Env) -> Fallible<Value> {
        let is_question = matches!(
            call.builtin.action,
            Action::Simulation(_) | Action::Query(_) | Action::Constant(_) | Action::Claim(_)
        );
        if is_question && self.is_open {
            return Err(Diagnostic::new(call.span, "a query cannot be part of what depends on a param that is varied")
                .with_help("name its answer with `let`, outside the model, if it does not read that param"));
        }
        self.heaviest = self.heaviest.or(is_question.then_some(0));
        match call.builtin.action {
            Action::Unary(op) => self.eval(call.at(0), env).and_then(|x| self.unary(op, &x, call.span)),
            Action::Binary(op) => {
                let (a, b) = (self.eval(call.at(0), env)?, self.eval(call.at(1), env)?);
                self.binary(op, &a, &b, call.span)
            }
            Action::Fold(fold) => self.fold(fold, call, env),
            Action::List(action) => self.list_action(action, call, env),
            Action::Within(what) => self.within(what, call, env),
            Action::Data(action) => self.data(action, call, env),
            Action::Derive(derivation) => self.derive(derivation, call, env).map(Value::Model),
            Action::Wait(family) => self.wait_law(family, call, env),
            Action::Inequality(which) => self.inequality(which, call, env),
            Action::Simulation(which) => self.simulation(which, call, env),
            Action::Query(query) => self.query(query, call, env),
            Action::Constant(constant) => self.constant_as_value(constant, call, env),
            Action::Claim(claim) => self.claim_as_value(claim, call, env),
        }
    }
}

/// A string that a state is compared with, and can never equal, is surely a slip.
fn misspelt_label(value: &Value, other: &ast::Expr) -> Fallible<()> {
    match (value, &*other.kind) {
        (Value::Choice(labels, _), ExprKind::Text(text)) if !labels.contains(text) => {
            let error = Diagnostic::new(other.span, format!("the state is never \"{text}\""));
            Err(error
                .with_help(format!("it is one of {}", crate::diag::listed(&**labels, "or")))
                .suggesting(text, &**labels))
        }
        _ => Ok(()),
    }
}
