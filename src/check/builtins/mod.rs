//! The one table of built-in functions: what each takes and gives, what it does, and an example.

mod analysis;
mod data;
mod numbers;
mod simulation;
mod words;

use std::sync::LazyLock;

use hashbrown::HashMap;

pub use analysis::*;
pub use data::*;
pub use numbers::*;
pub use simulation::*;
pub use words::{KEYWORDS, argument_help};

use crate::diag::{Diagnostic, Fallible, Span, listed};
use crate::quantity::{Binary, Unary};
use crate::syntax::ast::{Argument, Expr};

pub struct Builtin {
    pub name: &'static str,
    pub action: Action,
    pub params: &'static [Param],
    pub result: Shape,
    pub help: &'static str,
    /// An expression, which may use one of [`EXAMPLE_MODELS`].
    pub example: &'static str,
}

pub const EXAMPLE_MODELS: [(&str, &str); 4] = [
    ("weak_log", "fn weak_log(t) = log(t) / 10"),
    ("normal_cgf", "fn normal_cgf(c) = c^2 / 2"),
    (
        "queue",
        "generator queue {
  param arrival = 2
  state n: 0..5 = 0
  jump arrive: n -> n + 1 at arrival when n < 5
  jump serve: n -> n - 1 at 3 when n > 0
}",
    ),
    ("well", "diffusion well {\n  state x: real = 0\n  potential x^4 + x^2\n}"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Unary(Unary),
    Binary(Binary),
    Fold(Fold),
    List(ListAction),
    /// Speaks of the model of the query that it is in.
    Within(Within),
    Data(Data),
    /// Makes a model from another.
    Derive(Derivation),
    /// A law of waiting times.
    Wait(Family),
    /// A bound that needs no model.
    Inequality(Inequality),
    Simulation(Simulation),
    Query(Query),
    Claim(Claim),
    /// A number that a claim may ask to have proved.
    Constant(Constant),
}

/// The type of an argument or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Number,
    /// A number, or a list of them to any depth.
    Numeric,
    Truth,
    Text,
    List,
    Table(&'static [&'static str]),
    Bound,
    /// As the first argument, it lends its names to the later ones. Any other model is read outside it.
    Model,
    Jumps,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Required,
    Optional,
    /// Optional, and given only by name.
    Named,
    /// Any number of further arguments: by place for [`Shape::Numeric`], else by name.
    Rest,
}

pub struct Param {
    pub name: &'static str,
    pub shape: Shape,
    pub need: Need,
}

const fn required(name: &'static str, shape: Shape) -> Param {
    Param { name, shape, need: Need::Required }
}

const fn named(name: &'static str, shape: Shape) -> Param {
    Param { name, shape, need: Need::Named }
}

const fn optional(name: &'static str, shape: Shape) -> Param {
    Param { name, shape, need: Need::Optional }
}

const MODEL: Param = required("model", Shape::Model);
const F: Param = required("f", Shape::Number);

/// Each row is: name, action, parameters, result, help, example.
macro_rules! table {
    ($($name:literal, $action:expr, $params:expr, $result:expr, $help:literal, $example:literal;)*) => {
        &[$($crate::check::builtins::Builtin { name: $name, action: $action, params: $params, result: $result, help: $help, example: $example }),*]
    };
}

use table;

pub fn all() -> impl Iterator<Item = &'static Builtin> + Clone {
    [analysis::TABLE, simulation::TABLE, data::TABLE, numbers::TABLE].into_iter().flatten()
}

pub const CONSTANTS: [&str; 3] = ["pi", "e", "inf"];

pub const BOUND_FIELDS: [&str; 7] = ["range", "bias", "mean", "actual", "eta", "method", "basis"];

pub fn builtin(name: &str) -> Option<&'static Builtin> {
    static BY_NAME: LazyLock<HashMap<&str, &Builtin>> =
        LazyLock::new(|| all().map(|builtin| (builtin.name, builtin)).collect());
    BY_NAME.get(name).copied()
}

/// How to write what another language calls by this name.
pub fn translation(name: &str) -> Option<&'static str> {
    Some(match name {
        "True" => "true",
        "False" => "false",
        "range" => "a..b",
        "pow" => "a^b",
        "ln" => "log",
        "log10" => "log(x) / log(10)",
        "log2" => "log(x) / log(2)",
        "round" => "floor(x + 1 / 2)",
        "factorial" => "prod(1..n)",
        "length" | "size" => "len",
        "comb" | "binomial" => "choose",
        "np" | "numpy" | "math" => "exp(x)`, not `np.exp(x)",
        "steady_state" | "probability" | "expectation" => "mean(model, f)",
        "mttf" | "hitting_time" => "time_to(model, condition)",
        "reliability" => "1 - mean(until(model, failed), failed, time = t)",
        "chain" => "chain_from(matrix)",
        "generator" => "generator_from(matrix)",
        "read_csv" => "table(\"file.csv\")",
        _ => return None,
    })
}

/// The arguments of a call, matched with the parameters.
pub struct Call<'a> {
    pub builtin: &'static Builtin,
    pub span: Span,
    /// One for each parameter.
    pub given: Vec<Option<&'a Expr>>,
    pub rest: Vec<&'a Argument>,
}

impl<'a> Call<'a> {
    pub fn get(&self, name: &str) -> Option<&'a Expr> {
        self.given[self.builtin.params.iter().position(|param| param.name == name)?]
    }

    /// The argument for a required parameter.
    pub fn at(&self, place: usize) -> &'a Expr {
        self.given[place].expect("a required argument was given")
    }
}

impl Builtin {
    pub fn signature(&self) -> String {
        let written = |param: &Param| match param.need {
            Need::Required | Need::Rest => param.name.to_owned(),
            Need::Optional => format!("[{}]", param.name),
            Need::Named => format!("[{} = …]", param.name),
        };
        format!("{}({})", self.name, self.params.iter().map(written).collect::<Vec<_>>().join(", "))
    }

    pub fn bind<'a>(&'static self, arguments: &'a [Argument], span: Span) -> Fallible<Call<'a>> {
        let error = |span: Span, problem: String| {
            Diagnostic::new(span, format!("`{}` {problem}", self.name))
                .with_help(format!("it is called as `{}`", self.signature()))
        };
        let mut call = Call { builtin: self, span, given: vec![None; self.params.len()], rest: Vec::new() };
        let takes_more =
            |by_name: bool| self.params.iter().any(|p| p.need == Need::Rest && by_name != (p.shape == Shape::Numeric));
        for (k, argument) in arguments.iter().enumerate() {
            let place = match &argument.name {
                Some(_) if takes_more(true) => None,
                Some(given) => self.params.iter().position(|param| param.name == &*given.name),
                None => {
                    self.params.get(k).filter(|param| matches!(param.need, Need::Required | Need::Optional)).map(|_| k)
                }
            };
            match (place, &argument.name) {
                (Some(place), _) if call.given[place].is_some() => {
                    return Err(error(argument.value.span, format!("is given `{}` twice", self.params[place].name)));
                }
                (Some(place), _) => call.given[place] = Some(&argument.value),
                (None, name) if takes_more(name.is_some()) => call.rest.push(argument),
                (None, Some(given)) => {
                    let known = self.params.iter().map(|param| param.name);
                    return Err(
                        error(given.span, format!("has no argument `{}`", given.name)).suggesting(&given.name, known)
                    );
                }
                (None, None) => {
                    return Err(error(argument.value.span, "takes no more arguments without a name".to_owned()));
                }
            }
        }
        let missing = self
            .params
            .iter()
            .zip(&call.given)
            .filter(|(param, given)| param.need == Need::Required && given.is_none());
        match missing.map(|(param, _)| param.name).collect::<Vec<_>>() {
            missing if missing.is_empty() => Ok(call),
            missing => Err(error(span, format!("needs {}", listed(missing, "and")))),
        }
    }
}
