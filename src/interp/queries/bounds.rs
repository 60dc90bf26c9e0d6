//! Reads the arguments of `bound` and `compare`, and makes values of their answers.

use std::sync::Arc;

use super::Asked;
use crate::check::builtins::{self, Action};
use crate::diag::{Diagnostic, Fallible, listed};
use crate::interp::Evaluation;
use crate::interp::env::Env;
use crate::interp::value::Value;
use crate::quantity::{Quantity, Range};
use crate::query::{Bound, BoundRequest, Closeness, Method, Period, When};
use crate::syntax::ast;

impl Evaluation<'_> {
    pub(super) fn bound(&mut self, asked: &Asked) -> Fallible<Value> {
        let Asked { call, built, f, when, outer, env, .. } = asked;
        let horizon = if let Some(When::Over(length)) = when { Some(length.clone()) } else { None };
        let (closeness, written) =
            asked.one_of(&["rates", "params", "eta", "against", "confidence"], "to say how close the truth is")?;
        if let Some(time) = call.get("time").filter(|_| !matches!(closeness, "rates" | "params")) {
            return Err(Diagnostic::new(time.span, "an entropy rate bounds averages, and says nothing of one `time`")
                .with_help("use `horizon`; or `params`; or, for a generator, `rates`"));
        }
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
        let method = call.get("method").map_or(Ok(Method::Best), |written| self.method(written, env))?;
        if matches!(closeness, "rates" | "params") {
            let other = call.get("method").filter(|_| !matches!(method, Method::Best | Method::Sharp));
            if let Some(other) = other.or(call.get("alpha")).or(call.get("beta")) {
                return Err(Diagnostic::new(
                    other.span,
                    format!("this is for a bound by entropy; `{closeness}` gives the exact extremes"),
                ));
            }
            let period = Period { when: when.clone(), starts_stationary };
            return match closeness {
                "rates" => {
                    let shares = self.shares(asked, written)?;
                    self.asking(call.span, env).bound_by_rates(&built.instance, f, &shares, &period)
                }
                _ => self.bound_by_params(asked, written, &period),
            }
            .map(record);
        }
        let alt = (closeness == "against")
            .then(|| self.model(written, outer).and_then(|alt| self.build(&alt)))
            .transpose()?;
        let closeness = match &alt {
            Some(alt) => Closeness::Against(&alt.instance),
            None if closeness == "eta" => Closeness::Eta(self.not_negative(written, "eta", env)?),
            None => {
                let level = self.real(written, env)?;
                Closeness::Eta(self.asking(written.span, env).entropy_of_sampling(&built.instance, &level)?)
            }
        };
        let [alpha, beta] = ["alpha", "beta"].map(|name| {
            call.get(name)
                .map(|written| self.not_negative(written, name, env).map(|given| self.strip(&given)))
                .transpose()
        });
        let request = BoundRequest { f: f.clone(), closeness, horizon, starts_stationary, alpha: alpha?, beta: beta? };
        let mut query = self.asking(call.span, env);
        match call.builtin.action == Action::Query(builtins::Query::Compare) {
            true => Ok(Value::List(query.compare(&built.instance, &request)?.into_iter().map(row).collect())),
            false => query.bound(&built.instance, &request, method).map(record),
        }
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
