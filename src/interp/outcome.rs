//! What a run reports.

use super::Evaluation;
use super::value::Value;
use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::Name;
use crate::quantity::{Quantity, Range, Status};

pub enum Event {
    Result { name: String, value: Shown },
    Check(Check),
    Warning(Diagnostic),
}

/// A value that a script shows.
#[derive(Clone, Debug)]
pub enum Shown {
    Number(Quantity),
    Range(Range),
    Truth(bool),
    Text(String),
    List(Vec<Shown>),
    Record(Vec<(Name, Shown)>),
    /// An empty cell of a table.
    Blank,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Holds,
    Fails,
    Undecided,
    /// Taken on trust.
    Assumed,
}

impl Standing {
    pub fn name(self) -> &'static str {
        match self {
            Standing::Holds => "holds",
            Standing::Assumed => "assumed",
            Standing::Fails => "fails",
            Standing::Undecided => "undecided",
        }
    }
}

/// A claim and its verdict.
#[derive(Clone, Debug)]
pub struct Check {
    pub line: usize,
    pub claim: String,
    pub standing: Standing,
    /// That of what the verdict rests on.
    pub status: Status,
    /// Why it fails, or is undecided.
    pub reason: Option<String>,
    /// A state in which it fails.
    pub witness: Option<Shown>,
}

impl Evaluation<'_> {
    /// Every number in it is weakened to `status`.
    pub fn shown(&mut self, value: &Value, status: Status, span: Span) -> Fallible<Shown> {
        self.step(1, span)?;
        Ok(match value {
            Value::Number(x) => Shown::Number(x.clone().weakened(status)),
            Value::Range(range) => Shown::Range(range.weakened(status)),
            Value::Truth(truth) => Shown::Truth(*truth),
            Value::Text(text) => Shown::Text(text.to_string()),
            Value::List(items) => {
                Shown::List(items.iter().map(|item| self.shown(item, status, span)).collect::<Fallible<_>>()?)
            }
            Value::Record(record) => {
                let field = |(name, value): (&Name, _)| Ok((name.clone(), self.shown(value, status, span)?));
                Shown::Record(record.names.iter().zip(&*record.values).map(field).collect::<Fallible<_>>()?)
            }
            Value::Stored(_) => {
                self.written_out(value.clone(), span).and_then(|rows| self.shown(&rows, status, span))?
            }
            Value::Blank(_) => Shown::Blank,
            Value::Function(closure) => Shown::Text(format!("fn {}", closure.definition.name.name)),
            Value::Model(model) => {
                let instance = &self.build(model)?.instance;
                let changes = instance.note.as_ref().map_or(String::new(), |note| format!(", at its worst: {note}"));
                Shown::Text(instance.model.summary() + &changes)
            }
            Value::Formula(_) | Value::Condition(_) | Value::Choice(..) => {
                return Err(Diagnostic::new(span, format!("{} cannot be shown", value.describe())));
            }
        })
    }
}
