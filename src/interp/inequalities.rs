//! `gibbs` and `bernstein`, the two bounds that need no model.

use super::Evaluation;
use super::env::{Binding, Entry, Env, Taint};
use super::value::Value;
use crate::bounds::{bernstein_of, descend};
use crate::check::builtins::{Call, Inequality, Shape};
use crate::check::wrong_type;
use crate::diag::{Cause, Diagnostic, Fallible};
use crate::interval::rational_of;
use crate::quantity::{Binary, Quantity};
use crate::syntax::ast::{self, Body};

impl Evaluation<'_> {
    pub fn inequality(&mut self, which: Inequality, call: &Call, env: &Env) -> Fallible<Value> {
        let mut given = |place: usize| self.not_negative(call.at(place), call.builtin.params[place].name, env);
        let bound = match which {
            Inequality::Bernstein => bernstein_of([given(0)?, given(1)?, given(2)?]),
            Inequality::Gibbs => given(1).and_then(|eta| self.gibbs(call, &eta, env))?,
        };
        Ok(Value::Number(bound))
    }

    pub fn not_negative(&mut self, written: &ast::Expr, name: &str, env: &Env) -> Fallible<Quantity> {
        let value = self.eval(written, env)?;
        match value.as_quantity().ok_or_else(|| wrong_type(written.span, Shape::Number, value.describe()))? {
            x if x.real().is_negative() => {
                Err(Diagnostic::new(written.span, format!("`{name}` must not be negative, but it is {}", x.real())))
            }
            x => Ok(x.not_negative()),
        }
    }

    /// The body of a `fn` of one argument, at that argument.
    pub fn function_at(&mut self, function: &Value, argument: Value, written: &ast::Expr) -> Fallible<Value> {
        if let Value::Function(closure) = function
            && let Body::Function(parameters, body) = &closure.definition.body
            && let [parameter] = &parameters[..]
        {
            let binding = Binding { value: argument, taint: Taint::default() };
            return self.eval(body, &closure.env.with(Entry::Variable(parameter.name.clone(), binding)));
        }
        Err(Diagnostic::new(written.span, "expected the name of a `fn` of one argument"))
    }

    /// A search proves no lower end, since the function may dip between the points that were tried.
    fn gibbs(&mut self, call: &Call, eta: &Quantity, env: &Env) -> Fallible<Quantity> {
        let (written, function) = (call.at(0), self.eval(call.at(0), env)?);
        let limit =
            match call.get("upto").map(|upto| self.real(upto, env).map(|limit| (limit, upto.span))).transpose()? {
                Some((limit, span)) if !limit.is_positive() => {
                    return Err(Diagnostic::new(span, "`upto` must be above 0"));
                }
                limit => limit.map_or(f64::INFINITY, |(limit, _)| limit.interval().lo()),
            };
        let at = |this: &mut Self, c: f64| {
            let c = Quantity::exact(rational_of(c));
            let value = this.function_at(&function, Value::Number(c.clone()), written)?;
            let value = value.as_quantity().ok_or_else(|| wrong_type(written.span, Shape::Number, value.describe()))?;
            value
                .binary(Binary::Add, eta)
                .and_then(|sum| sum.binary(Binary::Div, &c))
                .map_err(|fault| fault.at(call.span))
        };
        let (n_warnings, taint, mut fatal) = (self.warnings.len(), self.taint, None);
        let best = descend(1.0, limit, 1e-9, |c| match fatal.is_none().then(|| at(self, c)) {
            Some(Ok(bound)) => bound.hi(),
            Some(Err(error)) if !matches!(error.cause(), Cause::Undefined | Cause::Undecided) => {
                fatal = Some(error);
                f64::INFINITY
            }
            _ => f64::INFINITY,
        });
        fatal.map_or(Ok(()), Err)?;
        // Only what the best c rests on bears on the answer.
        self.warnings.truncate(n_warnings);
        self.taint = taint;
        let bound = at(self, best)?;
        Ok(Quantity::infinity().negated().hull(&bound).estimated(bound.value()))
    }
}
