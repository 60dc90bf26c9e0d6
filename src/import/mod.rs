//! Models and data from files in other formats.

pub mod data;
mod prism;
pub mod rows;
mod sbml;

use crate::diag::{Diagnostic, Fallible, Source, Span};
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

/// A model file as it was written.
pub enum File {
    Prism(prism::File),
    Sbml(sbml::File),
}

impl File {
    pub fn parse(format: Format, source: &Source) -> Fallible<File> {
        match format {
            Format::Prism => prism::parse(source).map(File::Prism),
            Format::Sbml => sbml::parse(source).map(File::Sbml),
        }
    }

    /// The names that a script may give values to.
    pub fn constants(&self) -> std::vec::IntoIter<&Name> {
        let names: Vec<_> = match self {
            File::Prism(file) => file.constants().collect(),
            File::Sbml(file) => file.constants().iter().collect(),
        };
        names.into_iter()
    }

    /// Those of them that the file gives no value.
    pub fn open_constants(&self) -> Vec<&Name> {
        match self {
            File::Prism(file) => file.open_constants().collect(),
            File::Sbml(file) => file.open_constants().collect(),
        }
    }

    pub fn lower(&self, given: &[Given]) -> Fallible<Imported> {
        match self {
            File::Prism(file) => prism::lower(file, given),
            File::Sbml(file) => sbml::lower(file, given),
        }
    }
}

/// A value that a script gives to a constant of a file.
pub struct Given {
    pub name: Name,
    pub value: Setting,
    pub span: Span,
}

pub enum Setting {
    Fixed(Datum),
    /// A formula in params that are left open.
    Open(Expr),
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
