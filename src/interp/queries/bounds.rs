//! Reads the arguments of `bound` and `compare`, and makes values of their answers.

use std::sync::Arc;

use crate::check::builtins::{self, Action, Call};
use crate::diag::{Diagnostic, Fallible, listed};
use crate::interp::Evaluation;
use crate::interp::env::Env;
use crate::interp::models::Built;
use crate::interp::value::Value;
use crate::quantity::{Quantity, Range, Real};
use crate::query::{Bound, BoundRequest, Closeness, Formula, Method};
use crate::syntax::ast;

impl Evaluation<'_> {
    pub(super) fn bound(
        &mut self,
        call: &Call,
        built: &Built,
        f: Formula,
        horizon: Option<Real>,
        [outer, env]: [&Env; 2],
    ) -> Fallible<Value> {
        let alt = call.get("against").map(|alt| self.model(alt, outer).and_then(|alt| self.build(&alt))).transpose()?;
        let closeness = match (call.get("eta"), &alt) {
            (None, Some(alt)) => Closeness::Against(&alt.instance),
            (Some(written), None) => Closeness::Eta(self.not_negative(written, "eta", env)?),
            _ => {
                let message = format!(
                    "`{}` needs exactly one of `eta` and `against`, to say how close the truth is",
                    call.builtin.name
                );
                return Err(Diagnostic::new(call.span, message).with_help("for example, `eta = 0.01`"));
            }
        };
        let starts_stationary =
            match call.get("start").map(|start| self.text(start, env).map(|text| (text, start.span))).transpose()? {
                Some((_, span)) if horizon.is_none() => {
                    return Err(Diagnostic::new(span, "`start` has a meaning only with `horizon`"));
                }
                Some((text, span)) if &*text != "stationary" => {
                    return Err(Diagnostic::new(span, "`start` can only be \"stationary\""));
                }
                start => start.is_some(),
            };
        let [alpha, beta] = ["alpha", "beta"].map(|name| {
            call.get(name)
                .map(|written| self.not_negative(written, name, env).map(|given| self.strip(&given)))
                .transpose()
        });
        let request = BoundRequest { f, closeness, horizon, starts_stationary, alpha: alpha?, beta: beta? };
        if call.builtin.action == Action::Query(builtins::Query::Compare) {
            return Ok(Value::List(
                self.asking(call.span, env).compare(&built.instance, &request)?.into_iter().map(row).collect(),
            ));
        }
        let method = call.get("method").map_or(Ok(Method::Best), |written| self.method(written, env))?;
        self.asking(call.span, env).bound(&built.instance, &request, method).map(record)
    }

    fn method(&mut self, written: &ast::Expr, env: &Env) -> Fallible<Method> {
        let (name, all) = (self.text(written, env)?, || [Method::Best].into_iter().chain(Method::NAMED));
        all().find(|method| method.name() == &*name).ok_or_else(|| {
            Diagnostic::new(written.span, format!("there is no method \"{name}\""))
                .with_help(format!("the methods are {}", listed(all().map(Method::name), "and")))
                .suggesting(&name, all().map(Method::name))
        })
    }
}

fn record(bound: Bound) -> Value {
    let fields = [
        ("range", Some(Value::Range(Arc::new(bound.range)))),
        ("bias", Some(Value::Range(Arc::new(bound.bias)))),
        ("mean", Some(Value::Number(bound.mean))),
        ("actual", bound.actual.map(Value::Number)),
        ("eta", bound.eta.map(Value::Number)),
        ("method", Some(Value::Text(bound.method.name().into()))),
        ("basis", Some(Value::Text(bound.basis.into()))),
    ];
    Value::record(fields.into_iter().filter_map(|(name, value)| Some((name, value?))))
}

/// A method that does not apply rules nothing out.
fn row((method, bound): (Method, Fallible<Bound>)) -> Value {
    let (range, note) = match bound {
        Ok(bound) => (bound.range, bound.basis),
        Err(error) => {
            let reason = error.message().trim_start_matches(&format!("the method \"{}\" ", method.name()));
            (Range::new(Quantity::unknown(), Vec::new()), reason.to_owned())
        }
    };
    let name = Value::Text(method.name().into());
    Value::record([("method", name), ("range", Value::Range(Arc::new(range))), ("note", Value::Text(note.into()))])
}
