//! `bound(M, time_to(M, c), rates = …)`.
//!
//! Let M start afresh whenever c holds. By the renewal theorem, the time to c is then the long-run ratio of the time
//! outside c to the number of fresh starts, under any choice of rates, and whatever the rate of starting afresh.

use std::sync::Arc;

use super::Asked;
use crate::check::builtins::{self, Action, Call};
use crate::diag::{Diagnostic, Fallible};
use crate::expr::{Expr, JumpSet};
use crate::interp::Evaluation;
use crate::interp::env::Env;
use crate::interp::models::{Built, ModelValue};
use crate::interp::value::Value;
use crate::model::{Branch, Command, Dynamics, Jump, Update, Variable};
use crate::quantity::Binary;
use crate::query::{Formula, Instance};
use crate::syntax::ast::ExprKind;

impl Evaluation<'_> {
    /// `None` if f is anything else.
    pub(super) fn bound_on_time_to(
        &mut self,
        call: &Call,
        subject: &Arc<ModelValue>,
        built: &Built,
        [outer, env]: [&Env; 2],
    ) -> Fallible<Option<Value>> {
        let (span, model) = (call.at(1).span, &*built.instance.model);
        let ExprKind::Call(callee, arguments) = &*call.at(1).kind else { return Ok(None) };
        let inner = self.called_builtin(callee, arguments, span, env)?;
        let Some(inner) = inner.filter(|inner| inner.builtin.action == Action::Query(builtins::Query::TimeTo)) else {
            return Ok(None);
        };
        let is_plain = call.given.iter().flatten().count() == 3 && call.get("rates").is_some();
        if !is_plain
            || !matches!(model.dynamics, Dynamics::Generator)
            || model.wait.is_some()
            || !Arc::ptr_eq(&self.model(inner.at(0), outer)?, subject)
        {
            return Err(Diagnostic::new(span, "a `time_to` is bounded only for a generator, by `rates` alone")
                .with_help(
                    "write `bound(M, time_to(M, c), rates = …)`, with one name for both models; or sweep a param",
                ));
        }
        let reached = self.limiting_condition(model, inner.at(1), env)?;
        let name = JumpSet { name: "(afresh)".into(), indices: Vec::new() };
        let reset = |(variable, own): (usize, &Variable)| Update { variable, value: Expr::constant(own.initial), span };
        let updates = model.variables.iter().enumerate().map(reset).collect();
        let branches = vec![Branch { rate: Expr::constant(1), rate_span: span, updates }];
        let mut renewed = model.stopped_at(&reached);
        renewed
            .jumps
            .push(Jump { name: name.clone(), factors: vec![vec![Command { span, guard: reached.clone(), branches }]] });

        let expr = reached.negation().binary(Binary::Div, Expr::count(model.space, name, span), span);
        let (subject, built) = (Arc::clone(subject), Arc::new(built.lending_to(Instance::new(renewed))));
        let asked = Asked { call, subject, built, f: Formula { expr, span }, when: None, outer, env };
        let context =
            |cause: &str| format!("this time is a ratio in a model that starts afresh when it is reached, but {cause}");
        self.bound(&asked)
            .map(Some)
            .map_err(|error| if [span, call.span].contains(&error.span()) { error.reworded(context) } else { error })
    }
}
