//! What a run gives a Rust program: plain values that hold nothing of the engine.

use std::fmt;

use crate::diag::{Diagnostic, Sources};
use crate::interp::{Event, Shown, Standing};
use crate::quantity::{self, Quantity};
use crate::report;

/// All that a script showed and checked, in order.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// Each under its name, or under the text of its expression if it has none.
    pub results: Vec<(String, Value)>,
    /// One for each `check` and `assume`.
    pub checks: Vec<Check>,
    /// Doubts that did not stop the run.
    pub warnings: Vec<Message>,
    assumptions: Vec<String>,
}

/// A value that a script showed. A plot is its data, and a model a record that describes it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// One number, somewhere in its enclosure.
    Number(Number),
    /// Where the average of any alternative model can be. Its `value` is that of the model itself.
    Range(Number),
    /// `true` or `false`.
    Bool(bool),
    /// A string or a label.
    Text(String),
    /// A table is a list of records.
    List(Vec<Value>),
    /// Its fields, in order.
    Record(Vec<(String, Value)>),
    /// An empty cell of a table.
    Blank,
}

/// An estimate, an enclosure, and the grounds for believing that.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Number {
    /// The best estimate, which proves nothing.
    pub value: f64,
    /// The lower end, which may be infinite.
    pub lo: f64,
    /// The upper end, which may be infinite.
    pub hi: f64,
    /// What the ends are worth.
    pub status: Status,
    /// The standard error, if it is statistical.
    pub stderr: Option<f64>,
}

/// Why the true value lies in an enclosure, or a verdict is right.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// It is a theorem about the model as written.
    Certified,
    /// Provided that these claims hold.
    Assumed(Vec<String>),
    /// With 95% confidence.
    Statistical,
    /// By an estimate of the error, which is no proof.
    Numerical,
}

/// A claim, and what came of it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Check {
    /// Counted from 1.
    pub line: usize,
    /// As it was written.
    pub claim: String,
    /// Whether it holds.
    pub verdict: Verdict,
    /// That of what the verdict rests on.
    pub status: Status,
    /// Why it fails, or is undecided.
    pub reason: Option<String>,
    /// A state in which it fails, as a record.
    pub witness: Option<Value>,
}

/// The outcome of a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It was proved.
    Holds,
    /// It was refuted.
    Fails,
    /// It was neither.
    Undecided,
    /// It was neither, and is taken on trust.
    Assumed,
}

/// An error or a warning. It displays as the command line would print it, with its source line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// What is wrong.
    pub text: String,
    /// What to do about it.
    pub help: Option<String>,
    /// The script, or a file that it loads.
    pub file: Option<String>,
    /// Counted from 1.
    pub line: Option<usize>,
    /// In characters, counted from 1.
    pub column: Option<usize>,
    rendered: String,
}

/// Why a script could not be compiled, or stopped.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Error {
    /// There is at least one.
    pub messages: Vec<Message>,
    /// What the script had reported by then.
    pub so_far: Box<Report>,
}

impl Report {
    /// The result of that name.
    pub fn get(&self, name: &str) -> Option<&Value> {
        find(&self.results, name)
    }

    /// Whether no claim failed or was left undecided.
    pub fn all_hold(&self) -> bool {
        self.checks.iter().all(|check| matches!(check.verdict, Verdict::Holds | Verdict::Assumed))
    }

    pub(super) fn add(&mut self, event: Event, sources: &Sources) {
        match event {
            Event::Result { name, value } => self.results.push((name, self.value(&value))),
            Event::Warning(warning) => self.warnings.push(Message::new(&warning, false, sources)),
            Event::Note(_) => {}
            Event::Check(check) => {
                self.assumptions.extend((check.standing == Standing::Assumed).then(|| check.claim.clone()));
                let verdict = match check.standing {
                    Standing::Holds => Verdict::Holds,
                    Standing::Fails => Verdict::Fails,
                    Standing::Undecided => Verdict::Undecided,
                    Standing::Assumed => Verdict::Assumed,
                };
                let (status, witness) = (self.status(check.status), check.witness.map(|state| self.value(&state)));
                self.checks.push(Check {
                    line: check.line,
                    claim: check.claim,
                    verdict,
                    status,
                    reason: check.reason,
                    witness,
                });
            }
        }
    }

    fn value(&self, shown: &Shown) -> Value {
        let number = |x: &Quantity| Number {
            value: x.value(),
            lo: x.lo(),
            hi: x.hi(),
            status: self.status(x.status()),
            stderr: x.stderr(),
        };
        match shown {
            Shown::Number(x) => Value::Number(number(x)),
            Shown::Range(range) => Value::Range(number(range.whole())),
            Shown::Truth(truth) => Value::Bool(*truth),
            Shown::Text(text) => Value::Text(text.clone()),
            Shown::List(items) => Value::List(items.iter().map(|item| self.value(item)).collect()),
            Shown::Record(fields) => {
                Value::Record(fields.iter().map(|(name, item)| (name.to_string(), self.value(item))).collect())
            }
            Shown::Blank => Value::Blank,
            Shown::Plot(plot) => self.value(&plot.data),
        }
    }

    fn status(&self, status: quantity::Status) -> Status {
        match status {
            quantity::Status::Certified => Status::Certified,
            quantity::Status::Assumed(_) => {
                Status::Assumed(status.assumptions().map(|k| self.assumptions[k].clone()).collect())
            }
            quantity::Status::Statistical => Status::Statistical,
            quantity::Status::Numerical => Status::Numerical,
        }
    }
}

fn find<'a>(entries: &'a [(String, Value)], name: &str) -> Option<&'a Value> {
    entries.iter().rfind(|(own, _)| own == name).map(|(_, value)| value)
}

impl Value {
    /// If it is a number or a range.
    pub fn number(&self) -> Option<&Number> {
        if let Value::Number(number) | Value::Range(number) = self { Some(number) } else { None }
    }

    /// If it is a string or a label.
    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = self { Some(text) } else { None }
    }

    /// The items of a list, or the rows of a table.
    ///
    /// ```
    /// let report = uq::Script::compile("show t = [{square = i^2} for i in 1..3]")?.run()?;
    /// let rows = report.get("t").and_then(uq::Value::items).unwrap();
    /// assert_eq!(rows[2].field("square").and_then(uq::Value::number).unwrap().value, 9.0);
    /// # Ok::<(), uq::Error>(())
    /// ```
    pub fn items(&self) -> Option<&[Value]> {
        if let Value::List(items) = self { Some(items) } else { None }
    }

    /// If it is a record with that field.
    pub fn field(&self, name: &str) -> Option<&Value> {
        if let Value::Record(fields) = self { find(fields, name) } else { None }
    }
}

impl Message {
    fn new(diagnostic: &Diagnostic, is_error: bool, sources: &Sources) -> Message {
        let place = sources.place(diagnostic.span());
        Message {
            text: diagnostic.message().to_owned(),
            help: diagnostic.help().map(str::to_owned),
            line: place.as_ref().map(|place| place.1),
            column: place.as_ref().map(|place| place.2),
            file: place.map(|place| place.0),
            rendered: anstream::adapter::strip_str(&report::diagnostic(diagnostic, is_error, sources)).to_string(),
        }
    }
}

impl Error {
    pub(super) fn new(errors: &[Diagnostic], sources: &Sources, so_far: Report) -> Error {
        Error {
            messages: errors.iter().map(|error| Message::new(error, true, sources)).collect(),
            so_far: so_far.into(),
        }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.rendered)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.messages.iter().map(Message::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for Error {}
