//! Models from files in other languages.

pub mod prism;

pub use prism::File;

use crate::diag::{Diagnostic, Span};
use crate::expr::{Expr, Name};
use crate::model::{Datum, Model};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Prism,
    Sbml,
}

impl Format {
    pub fn of(path: &std::path::Path) -> Option<Format> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "sm" | "pm" | "nm" | "prism" => Some(Format::Prism),
            "xml" | "sbml" => Some(Format::Sbml),
            _ => None,
        }
    }
}

/// A value that a script gives to a constant of a file.
pub struct Given {
    pub name: Name,
    pub value: Datum,
    pub span: Span,
}

/// A model, with the names that queries may use.
pub struct Imported {
    pub model: Model,
    /// Constants, formulas and variables.
    pub names: Vec<(Name, Meaningful)>,
    pub labels: Vec<(Name, Expr)>,
    /// A reward may have no name.
    pub rewards: Vec<(Option<Name>, Expr)>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone)]
pub enum Meaningful {
    Number(Expr),
    Condition(Expr),
}
