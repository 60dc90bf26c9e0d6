//! State variables. Each holds an integer code, which stands for a number, a truth value or a label.

use std::fmt;
use std::sync::Arc;

use dashu_base::Gcd;

use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::{Expr, Name, joined};
use crate::interval::Rational;
use crate::quantity::{Binary, Comparison, Real};

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    /// Its place in an array, from 1.
    pub index: Option<usize>,
    pub domain: Domain,
    pub meaning: Meaning,
    /// Its code at the start, unless it is `real`.
    pub initial: i64,
}

/// The codes that a variable may hold.
#[derive(Clone, Debug, PartialEq)]
pub enum Domain {
    /// A missing end is unbounded.
    Range(Option<i64>, Option<i64>),
    /// In increasing order.
    Set(Arc<[i64]>),
    /// Every real number, which is its own code; and the one to start from.
    Real(Real),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    /// The code times this unit, which is 1 unless the domain has fractions in it.
    Number(Rational),
    Truth,
    /// The label at that place, from 0.
    Label(Arc<[Name]>),
}

/// A variable's value, as the user knows it.
#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Number(Real),
    Truth(bool),
    Label(Name),
}

impl Domain {
    /// No code is larger than this, so that differences of codes fit a machine word.
    pub const LIMIT: i64 = (1 << 60) - 1;

    pub fn between(lo: i64, hi: i64) -> Domain {
        Domain::Range(Some(lo), Some(hi))
    }

    /// The whole numbers from `lo` to `hi`, of which there must be some.
    pub fn of_range(lo: &Real, hi: &Real, span: Span) -> Fallible<Domain> {
        let error = |problem: &str| Err(Diagnostic::new(span, format!("the domain {lo}..{hi} {problem}")));
        if [lo, hi].iter().any(|end| end.estimate().abs() >= Domain::LIMIT as f64) {
            return error("reaches past the limit of 2^60");
        }
        match (lo.integer(), hi.integer()) {
            (Some(lo), Some(hi)) if lo <= hi => Ok(Domain::between(lo, hi)),
            (Some(_), Some(_)) => error("is empty"),
            _ => error("does not have whole numbers for its ends"),
        }
    }

    pub fn is_bounded(&self) -> bool {
        matches!(self, Domain::Range(Some(_), Some(_)) | Domain::Set(_))
    }

    pub fn contains(&self, code: i64) -> bool {
        match self {
            Domain::Range(lo, hi) => (lo.unwrap_or(-Domain::LIMIT)..=hi.unwrap_or(Domain::LIMIT)).contains(&code),
            Domain::Set(codes) => codes.binary_search(&code).is_ok(),
            Domain::Real(_) => true,
        }
    }
}

impl Meaning {
    pub const INTEGER: Meaning = Meaning::Number(Rational::ONE);

    /// Counts in units of one over the common denominator. It fails at a number that is not exact, or that takes the
    /// denominator past 64 bits.
    pub fn of_numbers<'a>(numbers: impl IntoIterator<Item = &'a Real>) -> Result<Meaning, &'a Real> {
        let mut common = dashu_int::UBig::ONE;
        for x in numbers {
            let below = x.exact().ok_or(x)?.denominator();
            common = below / below.gcd(&common) * common;
            u64::try_from(&common).map_err(|_| x)?;
        }
        Ok(Meaning::Number(Rational::from_parts(1.into(), common)))
    }

    /// What `code` stands for. One that stands for nothing is given as a number.
    pub fn datum(&self, code: &Real) -> Datum {
        match (self, code.integer()) {
            (Meaning::Truth, Some(code @ 0..=1)) => Datum::Truth(code == 1),
            (Meaning::Label(labels), Some(code)) if (0..labels.len() as i64).contains(&code) => {
                Datum::Label(labels[code as usize].clone())
            }
            (Meaning::Number(unit), _) => {
                Datum::Number(Binary::Mul.apply(code, &unit.clone().into()).unwrap_or_else(|_| code.clone()))
            }
            _ => Datum::Number(code.clone()),
        }
    }

    /// The code that stands for `datum`, if one does.
    pub fn code(&self, datum: &Datum) -> Option<i64> {
        match (self, datum) {
            (Meaning::Label(labels), Datum::Label(name)) => {
                labels.iter().position(|own| own == name).map(|at| at as i64)
            }
            (Meaning::Label(_), _) | (_, Datum::Label(_)) => None,
            (_, Datum::Truth(truth)) => self.code(&Datum::Number((*truth).into())),
            (Meaning::Number(unit), Datum::Number(x)) => Real::from(x.exact()? / unit).integer(),
            (Meaning::Truth, Datum::Number(x)) => x.integer(),
        }
    }

    /// This variable's code as an expression in `code`, which has the meaning `other`.
    ///
    /// A label that this one lacks gets a code of its own, after the others.
    pub fn recode(&self, other: &Meaning, code: Expr) -> Option<Expr> {
        let unit = |meaning: &Meaning| match meaning {
            Meaning::Number(unit) => Some(unit.clone()),
            Meaning::Truth => Some(Rational::ONE),
            Meaning::Label(_) => None,
        };
        let nowhere = Span::default();
        match (self, other) {
            _ if self == other => Some(code),
            (Meaning::Label(own), Meaning::Label(labels)) => {
                let place = |(k, label)| own.iter().position(|own| own == label).unwrap_or(own.len() + k) as i64;
                let is = |k: usize| code.clone().compare(Comparison::Equal, Expr::constant(k as i64), nowhere);
                let term = |entry: (usize, _)| is(entry.0).binary(Binary::Mul, Expr::constant(place(entry)), nowhere);
                joined(labels.iter().enumerate().map(term), |a, b| a.binary(Binary::Add, b, nowhere))
            }
            _ => Some(code.binary(Binary::Mul, Expr::constant(unit(other)? / unit(self)?), nowhere)),
        }
    }
}

impl Variable {
    /// Its code at the start.
    pub fn start(&self) -> Real {
        if let Domain::Real(start) = &self.domain { start.clone() } else { self.initial.into() }
    }

    pub fn is_real(&self) -> bool {
        matches!(self.domain, Domain::Real(_))
    }

    /// Fails unless `initial` is in the domain.
    pub fn starting_at(mut self, initial: &Datum, span: Span) -> Fallible<Variable> {
        if let (Domain::Real(start), Datum::Number(x)) = (&mut self.domain, initial)
            && x.interval().is_finite()
        {
            *start = x.clone();
            return Ok(self);
        }
        match self.meaning.code(initial).filter(|&code| self.domain.contains(code)) {
            Some(code) => self.initial = code,
            None => {
                let message =
                    format!("the initial value of `{self}`, {initial}, is outside its domain {}", self.range());
                return Err(Diagnostic::new(span, message));
            }
        }
        Ok(self)
    }

    /// The domain, as a script would write it.
    pub fn range(&self) -> String {
        let set = |items: Vec<String>| format!("{{{}}}", items.join(", "));
        match (&self.meaning, &self.domain) {
            (_, Domain::Real(_)) => "real".to_owned(),
            (Meaning::Truth, _) => "bool".to_owned(),
            (Meaning::Label(labels), _) => set(labels.iter().map(Name::to_string).collect()),
            (meaning, Domain::Set(codes)) => {
                set(codes.iter().map(|&code| meaning.datum(&code.into()).to_string()).collect())
            }
            (_, Domain::Range(Some(lo), Some(hi))) => format!("{lo}..{hi}"),
            (_, Domain::Range(Some(_), None)) => "nat".to_owned(),
            (_, Domain::Range(None, _)) => "int".to_owned(),
        }
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.index {
            Some(index) => write!(f, "{}[{index}]", self.name),
            None => f.write_str(&self.name),
        }
    }
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Datum::Number(x) => x.fmt(f),
            Datum::Truth(truth) => truth.fmt(f),
            Datum::Label(name) => f.write_str(name),
        }
    }
}
