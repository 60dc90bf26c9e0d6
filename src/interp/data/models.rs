//! Reads the arguments of `generator_from`, `chain_from` and `fit`.

use std::sync::Arc;

use crate::check::builtins::Call;
use crate::diag::{Diagnostic, Fallible, Span};
use crate::import::data::Matrix;
use crate::import::rows;
use crate::interp::Evaluation;
use crate::interp::env::Env;
use crate::interp::models::{Recipe, Replaced};
use crate::interp::value::Value;
use crate::model::{Clock, Model};
use crate::quantity::Real;

impl Evaluation<'_> {
    pub(super) fn matrix_model(&mut self, clock: Clock, call: &Call, env: &Env) -> Fallible<Value> {
        let span = call.at(0).span;
        let matrix = match self.eval_stored(call.at(0), env)? {
            Value::Stored(ref stored) if let Some(matrix) = stored.as_matrix() => Arc::clone(matrix),
            other => Arc::new(self.written_out(other, span).and_then(|rows| self.matrix(rows, span))?),
        };
        let start = match call.get("start") {
            Some(start) => (self.real(start, env)?, start.span),
            None => (Real::ONE, span),
        };
        Ok(self.made(rows::from_matrix(&matrix, clock, start, call.span)?, env))
    }

    fn matrix(&mut self, value: Value, span: Span) -> Fallible<Matrix> {
        let (mut rows, mut n_columns) = (Vec::new(), None);
        for row in &*value.into_list(span)? {
            if !matches!(row, Value::List(_)) {
                let error = Diagnostic::new(span, format!("a row of a matrix is a list, not {}", row.describe()));
                return Err(error.with_help("a file of numbers is read with `matrix`"));
            }
            let entries = self.reals(row.clone(), span)?;
            if entries.len() != *n_columns.get_or_insert(entries.len()) {
                let (place, first) = (rows.len() + 1, n_columns.unwrap_or(0));
                let message =
                    format!("the length of row {place} is {}, but that of the first is {first}", entries.len());
                return Err(Diagnostic::new(span, message));
            }
            rows.push(entries.into_iter().enumerate().filter(|(_, value)| !value.is_zero()).collect());
        }
        Ok(Matrix { n_columns: n_columns.unwrap_or(0), rows, file: None })
    }

    fn reals(&mut self, list: Value, span: Span) -> Fallible<Vec<Real>> {
        let real = |item: &Value| Ok(self.strip(&item.as_quantity().ok_or_else(|| item.not_a_number(span))?));
        list.into_list(span)?.iter().map(real).collect()
    }

    pub(super) fn fit(&mut self, call: &Call, env: &Env) -> Fallible<Value> {
        let span = call.at(0).span;
        let datum = |this: &mut Self, item: &Value| match item {
            Value::Record(_) => Err(Diagnostic::new(span, "`fit` takes one column, not a whole table")),
            _ => this.datum(item, span),
        };
        let seen = self.eval(call.at(0), env)?.into_list(span)?;
        let seen = seen.iter().map(|item| datum(self, item)).collect::<Fallible<Vec<_>>>()?;
        let times =
            |written| Ok((self.eval(written, env).and_then(|list| self.reals(list, written.span))?, written.span));
        let times = call.get("times").map(times).transpose()?;
        Ok(self.made(rows::fit(&seen, times.as_ref().map(|(times, span)| (&times[..], *span)), call.span)?, env))
    }

    fn made(&self, model: Model, env: &Env) -> Value {
        Value::Model(self.script.models.find(
            Recipe::Made(Arc::new(model)),
            Replaced::new(),
            env.world.overrides.clone(),
        ))
    }
}
