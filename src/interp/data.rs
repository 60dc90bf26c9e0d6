//! The built-ins that read and write files, or make a model from data.

mod models;
mod stored;

use std::sync::Arc;

pub use stored::{Blank, Stored};

use super::Evaluation;
use super::env::Env;
use super::value::Value;
use crate::check::builtins::{Call, Data};
use crate::diag::{Diagnostic, Fallible};
use crate::import::data::{Mark, Matrix, Origin, Table};
use crate::model::Clock;

impl Evaluation<'_> {
    pub fn data(&mut self, action: Data, call: &Call, env: &Env) -> Fallible<Value> {
        match action {
            Data::Load => self.load(call, env).map(Value::Model),
            Data::Table | Data::Matrix => self.sheet(action == Data::Table, call, env).map(Value::Stored),
            Data::GeneratorFrom => self.matrix_model(Clock::Continuous, call, env),
            Data::ChainFrom => self.matrix_model(Clock::Discrete, call, env),
            Data::Fit => self.fit(call, env),
            Data::Plot => self.plot(call, env),
            Data::Save => self.save(call, env),
        }
    }

    fn sheet(&mut self, is_table: bool, call: &Call, env: &Env) -> Fallible<Arc<Stored>> {
        let name = self.text(call.at(0), env)?;
        let mark = |written| {
            let text = self.text(written, env)?;
            let found = Mark::BOTH.into_iter().find(|mark| *text == mark.symbol().to_string());
            found.ok_or_else(|| Diagnostic::new(written.span, "a decimal mark is \".\" or \",\""))
        };
        let mark = call.get("decimal").map(mark).transpose()?;
        let (script, origin) = (self.script, Origin { name: name.to_string(), span: call.at(0).span });
        let path = script.sources.resolve(&name, call.span);
        script.files.sheets.get(&path, (is_table, mark), || match is_table {
            true => Table::read(&path, origin, mark, &mut self.warnings).map(Stored::table),
            false => Matrix::read(&path, origin, mark, &mut self.warnings).map(Stored::matrix),
        })
    }

    fn save(&mut self, call: &Call, env: &Env) -> Fallible<Value> {
        let (binding, name) = (self.bind(call.at(0), env)?, self.text(call.at(1), env)?);
        let value = self.shown(&binding.value, binding.taint.status.and(self.taint.status), call.at(0).span)?;
        let failed = |problem: String| Diagnostic::new(call.span, format!("cannot save `{name}`: {problem}"));
        let write = self.script.options.writer.ok_or_else(|| failed("this program writes no files".to_owned()))?;
        write(&value, &self.script.sources.resolve(&name, call.span), &self.script.assumptions)
            .map_err(|error| failed(error.to_string()))?;
        // A file can be written twice within one tick of its clock.
        self.script.files.sheets.clear();
        Ok(Value::Text(name))
    }
}
