//! The built-ins that read and write files, or make a model from data.

mod models;
mod stored;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

pub use stored::{Blank, Stored};

use super::Evaluation;
use super::env::Env;
use super::value::Value;
use crate::cache::lock;
use crate::check::builtins::{Call, Data};
use crate::diag::{Diagnostic, Fallible};
use crate::import::data::{Mark, Matrix, Origin, Table};
use crate::model::Clock;

/// The data files that have been read.
#[derive(Default)]
pub struct Sheets(Mutex<HashMap<Reading, Arc<Stored>>>);

/// A path, whether it is read as a table, and the decimal mark that was asked for.
type Reading = (PathBuf, bool, Option<Mark>);

impl Evaluation<'_> {
    pub fn data(&mut self, action: Data, call: &Call, env: &Env) -> Fallible<Value> {
        match action {
            Data::Load => self.load(call, env).map(Value::Model),
            Data::Table | Data::Matrix => self.sheet(action == Data::Table, call, env).map(Value::Stored),
            Data::GeneratorFrom => self.matrix_model(Clock::Continuous, call, env),
            Data::ChainFrom => self.matrix_model(Clock::Discrete, call, env),
            Data::Fit => self.fit(call, env),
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
        let key = (self.script.options.folder.join(&*name), is_table, mark);
        if let Some(known) = lock(&self.script.sheets.0).get(&key) {
            return Ok(Arc::clone(known));
        }
        let origin = Origin { name: name.to_string(), span: call.at(0).span };
        let stored = match is_table {
            true => Stored::table(Table::read(&key.0, origin, mark, &mut self.warnings)?),
            false => Stored::matrix(Matrix::read(&key.0, origin, mark, &mut self.warnings)?),
        };
        Ok(Arc::clone(lock(&self.script.sheets.0).entry(key).or_insert(stored)))
    }

    fn save(&mut self, call: &Call, env: &Env) -> Fallible<Value> {
        let (binding, name) = (self.bind(call.at(0), env)?, self.text(call.at(1), env)?);
        let value = self.shown(&binding.value, binding.taint.status.and(self.taint.status), call.at(0).span)?;
        let failed = |problem: String| Diagnostic::new(call.span, format!("cannot save `{name}`: {problem}"));
        let write = self.script.options.writer.ok_or_else(|| failed("this program writes no files".to_owned()))?;
        write(&value, &self.script.options.folder.join(&*name), &self.script.assumptions)
            .map_err(|error| failed(error.to_string()))?;
        // Whichever path it was read by, a file that has been written must be read afresh.
        lock(&self.script.sheets.0).clear();
        Ok(Value::Text(name))
    }
}
