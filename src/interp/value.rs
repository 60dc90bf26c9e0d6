//! The values that a script computes with.

use std::sync::Arc;

use super::data::{Blank, Stored};
use super::env::Env;
use super::figure::Plot;
use super::models::ModelValue;
use crate::check::builtins::Shape;
use crate::check::wrong_type;
use crate::diag::{Diagnostic, Span};
use crate::expr::{Expr, Name};
use crate::model::{Datum, Meaning, Variable};
use crate::quantity::{Quantity, Range, Real, Status};
use crate::syntax::ast::Definition;

/// `Formula`, `Condition` and `Choice` are a number, a truth value and a label that depend on a model's state.
#[derive(Clone)]
pub enum Value {
    Number(Quantity),
    Truth(bool),
    Text(Name),
    Range(Arc<Range>),
    List(Arc<[Value]>),
    Record(Record),
    Formula(Expr),
    Condition(Expr),
    /// The label at the place, from 0, that the expression gives.
    Choice(Arc<[Name]>, Expr),
    Function(Arc<Closure>),
    Model(Arc<ModelValue>),
    Plot(Arc<Plot>),
    /// A name may hold one, but `eval` gives it as a list.
    Stored(Arc<Stored>),
    /// Only ever a field of a row.
    Blank(Blank),
}

/// The rows of a table share their names.
#[derive(Clone)]
pub struct Record {
    pub names: Arc<[Name]>,
    pub values: Arc<[Value]>,
}

pub struct Closure {
    pub definition: Arc<Definition>,
    pub env: Env,
}

impl Record {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.names.iter().position(|own| &**own == name).map(|place| &self.values[place])
    }
}

impl Value {
    pub fn integer(n: i64) -> Value {
        Value::Number(Quantity::exact(n))
    }

    pub fn record<N: Into<Name>>(fields: impl IntoIterator<Item = (N, Value)>) -> Value {
        let (names, values): (Vec<Name>, Vec<Value>) =
            fields.into_iter().map(|(name, value)| (name.into(), value)).unzip();
        Value::Record(Record { names: names.into(), values: values.into() })
    }

    /// A condition, or plainly true or false if it reads no state.
    pub fn condition(expr: Expr) -> Value {
        expr.as_constant().map(|truth| !truth.is_zero()).map_or(Value::Condition(expr), Value::Truth)
    }

    pub fn formula(expr: Expr) -> Value {
        expr.as_constant().cloned().map_or(Value::Formula(expr), |value| Value::Number(Quantity::given(value)))
    }

    /// What the code of a variable stands for.
    pub fn of_code(meaning: &Meaning, code: Expr) -> Value {
        match meaning {
            Meaning::Truth => Value::Condition(code),
            Meaning::Label(labels) => Value::Choice(Arc::clone(labels), code),
            _ => Value::Formula(Meaning::INTEGER.recode(meaning, code).expect("both are numbers")),
        }
    }

    /// A state as one value for each variable, where an array is a list.
    pub fn of_state(variables: &[Variable], mut data: impl Iterator<Item = Datum>) -> Vec<(Name, Value)> {
        let group = |group: &[Variable]| {
            let mut values = data.by_ref().take(group.len()).map(Value::from);
            let value = if group[0].index.is_some() { Some(Value::List(values.collect())) } else { values.next() };
            (group[0].name.clone(), value.expect("each variable has a value"))
        };
        variables.chunk_by(|a, b| a.name == b.name).map(group).collect()
    }

    /// A number that is known now, where `true` is 1.
    pub fn as_quantity(&self) -> Option<Quantity> {
        match self {
            Value::Number(x) => Some(x.clone()),
            Value::Truth(truth) => Some(Quantity::exact(u8::from(*truth))),
            _ => None,
        }
    }

    pub fn not_a_number(&self, span: Span) -> Diagnostic {
        let error = wrong_type(span, Shape::Number, self.describe());
        match self {
            Value::Range(_) => error.with_help("use one of its ends, `.lo` or `.hi`"),
            Value::Text(text) => {
                error.with_help(format!("it is the text \"{}\"", text.chars().take(40).collect::<String>()))
            }
            Value::Blank(blank) => blank.error(),
            _ => error,
        }
    }

    pub fn weakened(&self, status: Status) -> Value {
        let each = |values: &[Value]| values.iter().map(|value| value.weakened(status)).collect();
        match self {
            _ if status == Status::Certified => self.clone(),
            Value::Number(x) => Value::Number(x.clone().weakened(status)),
            Value::Range(range) => Value::Range(Arc::new(range.weakened(status))),
            Value::List(items) => Value::List(each(items)),
            Value::Record(record) => {
                Value::Record(Record { names: Arc::clone(&record.names), values: each(&record.values) })
            }
            _ => self.clone(),
        }
    }

    /// Whether the two are known to be the same, so that a model made with one serves for the other.
    pub fn is_same(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Number(a), Value::Number(b)) => a.real() == b.real() && a.status() == b.status(),
            (Value::Truth(a), Value::Truth(b)) => a == b,
            (Value::Text(a), Value::Text(b)) => a == b,
            (Value::Stored(a), Value::Stored(b)) => Arc::ptr_eq(a, b),
            (Value::List(a), Value::List(b)) => {
                Arc::ptr_eq(a, b) || (a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| a.is_same(b)))
            }
            _ => false,
        }
    }

    pub fn describe(&self) -> &'static str {
        match self {
            Value::Number(_) => "a number",
            Value::Truth(_) => "a condition",
            Value::Text(_) => "a string or label",
            Value::Range(_) => "a range",
            Value::List(_) | Value::Stored(_) => "a list",
            Value::Blank(_) => "a blank cell",
            Value::Record(_) => "a record",
            Value::Formula(_) => "a number that depends on the state",
            Value::Condition(_) => "a condition that depends on the state",
            Value::Choice(..) => "a label that depends on the state",
            Value::Function(_) => "a function",
            Value::Model(_) => "a model",
            Value::Plot(_) => "a plot",
        }
    }
}

impl From<Datum> for Value {
    fn from(datum: Datum) -> Value {
        match datum {
            Datum::Number(x) => x.into(),
            Datum::Truth(truth) => Value::Truth(truth),
            Datum::Label(name) => Value::Text(name),
        }
    }
}

impl From<Real> for Value {
    fn from(x: Real) -> Value {
        Value::Number(Quantity::given(x))
    }
}
