//! What a run reports.

use std::sync::Arc;

use super::Evaluation;
use super::env::Binding;
use super::figure::Plot;
use super::value::Value;
use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::Name;
use crate::quantity::{Quantity, Range, Status};

pub enum Event {
    Result {
        name: String,
        value: Shown,
    },
    Check(Check),
    Warning(Diagnostic),
    /// Something that was done, and has no value.
    Note(String),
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
    Plot(Arc<Plot>),
}

impl Shown {
    pub fn record<N: Into<Name>>(fields: impl IntoIterator<Item = (N, Shown)>) -> Shown {
        Shown::Record(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }

    /// The status that all the numbers in it have at least. `None` if they are all exact, so that it goes without saying.
    pub fn status(&self) -> Option<Status> {
        match self {
            Shown::Number(x) if x.status() == Status::Certified && x.real().short_decimal(30).is_some() => None,
            Shown::Number(x) => Some(x.status()),
            Shown::Range(range) => Some(range.whole().status()),
            Shown::Truth(_) | Shown::Text(_) | Shown::Blank => None,
            Shown::List(items) => items.iter().filter_map(Shown::status).reduce(Status::and),
            Shown::Record(fields) => fields.iter().filter_map(|(_, value)| value.status()).reduce(Status::and),
            Shown::Plot(plot) => plot.figure.status,
        }
    }
}

/// The fields of each item, if all are records with the same names.
pub fn as_table(items: &[Shown]) -> Option<Vec<&[(Name, Shown)]>> {
    let fields = items.iter().map(|item| if let Shown::Record(fields) = item { Some(&fields[..]) } else { None });
    let rows: Vec<&[(Name, Shown)]> = fields.collect::<Option<_>>()?;
    let first = *rows.first()?;
    rows.iter().all(|row| row.iter().map(|field| &field.0).eq(first.iter().map(|field| &field.0))).then_some(rows)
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
    /// What `show` reports. A model gets more than the line that it would have in a list.
    pub fn displayed(&mut self, binding: &Binding, span: Span) -> Fallible<Shown> {
        match &binding.value {
            Value::Model(model) => self.outline(model, span),
            value => self.shown(value, binding.taint.status, span),
        }
    }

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
            Value::Plot(plot) => Shown::Plot(Arc::clone(plot)),
            Value::Function(closure) => Shown::Text(format!("fn {}", closure.definition.name.name)),
            Value::Model(model) => Shown::Text(self.build(model)?.instance.summary()),
            Value::Formula(_) | Value::Condition(_) | Value::Choice(..) => {
                return Err(Diagnostic::new(span, format!("{} cannot be shown", value.describe())));
            }
        })
    }
}
