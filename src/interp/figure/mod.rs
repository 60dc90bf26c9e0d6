//! `plot`: what a picture of a value shows, whatever it is then drawn on.

mod choose;
mod frame;

use std::sync::Arc;

pub use choose::Request;

use super::Evaluation;
use super::env::Env;
use super::outcome::Shown;
use super::value::Value;
use crate::check::builtins::Call;
use crate::diag::{Diagnostic, Fallible};
use crate::quantity::Status;
use crate::syntax::ast;

/// A longer expression makes a poor title.
const MAX_TITLE: usize = 72;

#[derive(Debug)]
pub struct Plot {
    pub data: Shown,
    pub figure: Figure,
}

#[derive(Debug)]
pub struct Figure {
    pub title: String,
    pub mark: Mark,
    /// What is given, and what depends on it.
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    /// How to read it, and what was left out.
    pub notes: Vec<String>,
    /// Whether its heights are probabilities, to be read from 0.
    pub is_law: bool,
    pub status: Option<Status>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Line,
    /// Each value holds until the next.
    Steps,
    Dots,
    /// Upright, from 0.
    Columns,
    /// One row for each label of x, from 0.
    Bars,
    /// One row for each label of x, from `lo` to `hi`.
    Ranges,
}

#[derive(Debug, Default)]
pub struct Axis {
    pub label: String,
    pub is_log: bool,
    /// If there are any, a value on it is a place among them, from 0.
    pub labels: Vec<String>,
}

#[derive(Debug)]
pub struct Series {
    pub name: String,
    pub points: Vec<Point>,
}

/// Any but `x` may be infinite.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub x: f64,
    pub value: f64,
    pub lo: f64,
    pub hi: f64,
}

impl Evaluation<'_> {
    pub fn plot(&mut self, call: &Call, env: &Env) -> Fallible<Value> {
        let shown = |this: &mut Self, written: &ast::Expr| {
            let binding = this.bind(written, env)?;
            this.shown(&binding.value, binding.taint.status.and(this.taint.status), written.span)
        };
        let (mut data, mut request) = (shown(self, call.at(0))?, Request::default());
        let name = |written: &ast::Expr| Some(self.script.sources.quote(written.span));
        request.title =
            name(call.at(0)).filter(|text| text.chars().count() <= MAX_TITLE && call.at(0).as_name().is_none());
        let names = [name(call.at(0)), call.get("y").and_then(name)];
        if let Some(written) = call.get("y") {
            let column = |item: &Shown| if let Shown::Text(name) = item { Some(name.clone()) } else { None };
            match (shown(self, written)?, &data) {
                (Shown::Text(name), _) => request.y = vec![name],
                (Shown::List(ys), _) if let Some(columns) = ys.iter().map(column).collect() => request.y = columns,
                (Shown::List(ys), Shown::List(xs)) if xs.len() == ys.len() => {
                    let [x, y] = names.map(Option::unwrap_or_default);
                    request.x = Some(x.clone());
                    let [y, x]: [Arc<str>; 2] = [if x == y { "value".into() } else { y.into() }, x.into()];
                    let row =
                        |(a, b): (&Shown, Shown)| Shown::Record(vec![(Arc::clone(&x), a.clone()), (Arc::clone(&y), b)]);
                    (data, request.title) = (Shown::List(xs.iter().zip(ys).map(row).collect()), None);
                }
                _ => {
                    return Err(Diagnostic::new(
                        written.span,
                        "expected the names of columns, or a list as long as the first",
                    ));
                }
            }
        }
        let mut text =
            |name: &str| call.get(name).map(|written| self.text(written, env).map(|text| text.to_string())).transpose();
        (request.x, request.x_label, request.y_label) = (text("x")?.or(request.x), text("x_label")?, text("y_label")?);
        request.title = text("title")?.or(request.title);
        request.is_log = match text("log")?.as_deref() {
            None => None,
            Some(axes @ ("x" | "y" | "xy" | "none")) => Some([axes.contains('x'), axes.contains('y')]),
            Some(_) => {
                let written = call.get("log").expect("it was given");
                return Err(Diagnostic::new(written.span, "`log` is \"x\", \"y\", \"xy\" or \"none\""));
            }
        };
        let figure = Figure::of(&data, request).map_err(|error| error.at(call.at(0).span))?;
        Ok(Value::Plot(Arc::new(Plot { data, figure })))
    }
}
