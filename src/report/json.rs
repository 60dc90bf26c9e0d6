//! A whole run as one JSON object.

use serde_json::{Map, Value, json};

use crate::diag::{Diagnostic, Sources};
use crate::interp::{Check, Event, Shown, Standing};
use crate::quantity::{Quantity, Status};

#[derive(Default)]
pub struct Document {
    results: Map<String, Value>,
    checks: Vec<Value>,
    warnings: Vec<Value>,
    /// The claims that have been assumed, in order.
    assumptions: Vec<String>,
}

impl Document {
    pub fn add(&mut self, event: &Event, sources: &Sources) {
        match event {
            Event::Result { name, value } => _ = self.results.insert(name.clone(), result(value, &self.assumptions)),
            Event::Check(verdict) => {
                self.assumptions.extend((verdict.standing == Standing::Assumed).then(|| verdict.claim.clone()));
                self.checks.push(with_assumptions(check(verdict), verdict.status, &self.assumptions));
            }
            Event::Note(_) => {}
            Event::Warning(warning) => self.warnings.push(message(warning, sources)),
        }
    }

    pub fn finish(self, errors: &[Diagnostic], sources: &Sources) -> Value {
        let errors = errors.iter().map(|error| message(error, sources)).collect();
        let parts = [
            ("results", self.results.into()),
            ("checks", self.checks.into()),
            ("warnings", self.warnings.into()),
            ("errors", errors),
        ];
        Value::Object(parts.into_iter().map(|(name, part)| (name.to_owned(), part)).collect())
    }
}

/// `assumptions` are the claims that have been assumed, in order.
pub fn result(value: &Shown, assumptions: &[String]) -> Value {
    shown(value, &|x| with_assumptions(number(x), x.status(), assumptions))
}

fn with_assumptions(mut entry: Value, status: Status, assumptions: &[String]) -> Value {
    if let Status::Assumed(_) = status {
        entry["assumes"] = status.assumptions().map(|k| assumptions[k].as_str()).collect();
    }
    entry
}

fn float(x: f64) -> Value {
    match x {
        _ if x.is_infinite() => x.to_string().into(),
        _ if x.fract() == 0.0 && x.abs() < 1e15 => (x as i64).into(),
        _ => x.into(),
    }
}

fn number(x: &Quantity) -> Value {
    let mut entry =
        json!({"value": float(x.value()), "lo": float(x.lo()), "hi": float(x.hi()), "status": x.status().name()});
    if let Some(stderr) = x.stderr() {
        entry["stderr"] = float(stderr);
    }
    entry
}

fn shown(value: &Shown, number: &dyn Fn(&Quantity) -> Value) -> Value {
    match value {
        Shown::Number(x) => number(x),
        Shown::Range(range) => number(range.whole()),
        Shown::Truth(truth) => (*truth).into(),
        Shown::Text(text) => text.as_str().into(),
        Shown::Blank => Value::Null,
        Shown::Plot(plot) => shown(&plot.data, number),
        Shown::List(items) => items.iter().map(|item| shown(item, number)).collect(),
        Shown::Record(fields) => {
            Value::Object(fields.iter().map(|(name, value)| (name.to_string(), shown(value, number))).collect())
        }
    }
}

fn check(check: &Check) -> Value {
    let mut entry = json!({"line": check.line, "claim": check.claim, "verdict": check.standing.name(), "status": check.status.name()});
    if let Some(reason) = &check.reason {
        entry["reason"] = reason.as_str().into();
    }
    if let Some(witness) = &check.witness {
        entry["witness"] = shown(witness, &|x| x.real().integer().map_or_else(|| float(x.value()), Value::from));
    }
    entry
}

fn message(diagnostic: &Diagnostic, sources: &Sources) -> Value {
    let place = sources.place(diagnostic.span());
    let (line, column) = place.as_ref().map(|place| (place.1, place.2)).unzip();
    // A program shows only the message, so what would be under the source line goes into it.
    let notes = diagnostic.label().into_iter().chain(diagnostic.help());
    let text = notes.fold(diagnostic.message().to_owned(), |text, note| format!("{text}; {note}"));
    json!({"message": text, "file": place.map(|place| place.0), "line": line, "column": column})
}
