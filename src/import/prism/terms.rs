//! The names and types in PRISM's expressions.

use hashbrown::HashMap;
use indexmap::IndexMap;

use super::{Constant, Sort, Term, TermKind};
use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::{Expr, MAX_DEPTH, Name, joined, too_deep};
use crate::import::{Given, Setting};
use crate::interval::Rational;
use crate::model::Datum;
use crate::quantity::{Binary, Comparison, Real, Unary};
use crate::syntax::ast::Ident;

#[derive(Clone)]
pub struct Typed {
    pub expr: Expr,
    pub sort: Sort,
}

pub enum Symbol<'a> {
    Constant(&'a Constant, Option<&'a Given>),
    Formula(&'a Term),
    Variable(usize, Typed),
}

/// The replacements that make a module out of the one that was written, and a number that tells it from others.
#[derive(Default)]
pub struct Renaming {
    pub number: usize,
    pub names: HashMap<Name, Name>,
}

impl Renaming {
    pub fn apply<'a>(&'a self, name: &'a Name) -> &'a Name {
        self.names.get(name).unwrap_or(name)
    }
}

#[derive(Default)]
pub struct Symbols<'a> {
    pub table: IndexMap<Name, Symbol<'a>>,
    /// Constants, and formulas under each renaming. `None` while one is being worked out.
    values: HashMap<(Name, usize), Option<Typed>>,
    depth: u32,
}

impl Sort {
    fn describe(self) -> &'static str {
        match self {
            Sort::Bool => "a `bool`",
            Sort::Int => "an `int`",
            Sort::Double => "a `double`",
        }
    }
}

impl Typed {
    /// An `int` serves as a `double`.
    pub fn expect(self, sort: Sort, span: Span) -> Fallible<Expr> {
        if self.sort == sort || (self.sort, sort) == (Sort::Int, Sort::Double) {
            return Ok(self.expr);
        }
        let expected = if sort == Sort::Double { "a number" } else { sort.describe() };
        let error = Diagnostic::new(span, format!("expected {expected}, found {}", self.sort.describe()));
        Err(if (self.sort, sort) == (Sort::Double, Sort::Int) {
            error.with_help("`/` gives a `double`; round it with `floor` or `ceil`")
        } else {
            error
        })
    }
}

impl<'a> Symbols<'a> {
    pub fn declare(&mut self, name: &Ident, symbol: Symbol<'a>) -> Fallible<()> {
        match self.table.insert(name.name.clone(), symbol) {
            None => Ok(()),
            Some(_) => Err(Diagnostic::new(name.span, format!("`{}` is declared twice", name.name))),
        }
    }

    pub fn expect(&mut self, term: &Term, sort: Sort, renaming: &Renaming) -> Fallible<Expr> {
        self.term(term, renaming)?.expect(sort, term.span)
    }

    pub fn constant(&mut self, term: &Term, sort: Sort, renaming: &Renaming) -> Fallible<Real> {
        match self.expect(term, sort, renaming)? {
            expr if expr.is_fixed() => expr.fixed_value(),
            _ => Err(Diagnostic::new(term.span, "this must be constant, but it reads a variable")),
        }
    }

    /// A formula is expanded before names are replaced, so the renaming reaches inside it.
    pub fn value(&mut self, name: &Name, span: Span, renaming: &Renaming) -> Fallible<Typed> {
        let plain = Renaming::default();
        let (name, renaming) = match self.table.get(name) {
            Some(Symbol::Formula(_)) => (name, renaming),
            _ => (renaming.apply(name), &plain),
        };
        let key = (name.clone(), renaming.number);
        if let Some(known) = self.values.get(&key) {
            return known
                .clone()
                .ok_or_else(|| Diagnostic::new(span, format!("`{name}` is defined in terms of itself")));
        }
        self.values.insert(key.clone(), None);
        let value = match self.table.get(name) {
            None => {
                return Err(
                    Diagnostic::new(span, format!("`{name}` is not declared")).suggesting(name, self.table.keys())
                );
            }
            Some(Symbol::Variable(_, value)) => value.clone(),
            Some(&Symbol::Formula(term)) => self.term(term, renaming)?,
            Some(&Symbol::Constant(constant, given)) => {
                let value = match (given, &constant.value) {
                    (Some(given), _) => given_value(constant, given)?,
                    (None, Some(term)) => match self.term(term, renaming)?.expect(constant.sort, term.span)? {
                        open if open.reads_only_params() => open,
                        _ => Expr::constant(self.constant(term, constant.sort, renaming)?),
                    },
                    (None, None) => {
                        return Err(Diagnostic::new(constant.name.span, format!("the constant `{name}` has no value"))
                            .with_help(format!("give one with `load(…, {name} = …)`, or `--set {name}=…`")));
                    }
                };
                Typed { expr: value, sort: constant.sort }
            }
        };
        self.values.insert(key, Some(value.clone()));
        Ok(value)
    }

    pub fn term(&mut self, term: &Term, renaming: &Renaming) -> Fallible<Typed> {
        if self.depth > MAX_DEPTH {
            return Err(too_deep(term.span));
        }
        self.depth += 1;
        let typed = match &*term.kind {
            TermKind::Number(value, sort) => Typed { expr: Expr::constant(value.clone()), sort: *sort },
            TermKind::Truth(truth) => Typed { expr: Expr::constant(*truth), sort: Sort::Bool },
            TermKind::Name(name) => self.value(name, term.span, renaming)?,
            TermKind::Apply(name, arguments) => {
                let typed = arguments
                    .iter()
                    .map(|argument| Ok((self.term(argument, renaming)?, argument.span)))
                    .collect::<Fallible<Vec<_>>>()?;
                apply(name, &typed, term.span)?
            }
        };
        self.depth -= 1;
        Ok(typed)
    }
}

fn given_value(constant: &Constant, given: &Given) -> Fallible<Expr> {
    let wrong = |value: &dyn std::fmt::Display| {
        Err(Diagnostic::new(
            given.span,
            format!("`{}` is {}, so it cannot be {value}", given.name, constant.sort.describe()),
        ))
    };
    match (&given.value, constant.sort) {
        (Setting::Fixed(Datum::Truth(truth)), Sort::Bool) => Ok(Expr::constant(*truth)),
        (Setting::Fixed(Datum::Number(value)), Sort::Int) if value.integer().is_some() => {
            Ok(Expr::constant(value.clone()))
        }
        (Setting::Fixed(Datum::Number(value)), Sort::Double) => Ok(Expr::constant(value.clone())),
        (Setting::Fixed(value), _) => wrong(value),
        (Setting::Open(open), Sort::Double) => Ok(open.clone()),
        (Setting::Open(_), _) => wrong(&"varied smoothly"),
    }
}

fn apply(name: &str, arguments: &[(Typed, Span)], span: Span) -> Fallible<Typed> {
    let of = |k: usize, sort: Sort| arguments[k].0.clone().expect(sort, arguments[k].1);
    let (truth, number) = (|k| of(k, Sort::Bool), |k| of(k, Sort::Double));
    let widest = |first: usize| arguments[first..].iter().map(|(typed, _)| typed.sort).max().unwrap_or(Sort::Int);
    let compare = |op, sort: Sort| Ok::<_, Diagnostic>((of(0, sort)?.compare(op, of(1, sort)?, span), Sort::Bool));
    let arithmetic = |op| Ok::<_, Diagnostic>((number(0)?.binary(op, number(1)?, span), widest(0)));
    let (expr, sort) = match (name, arguments.len()) {
        ("!", 1) => (truth(0)?.negation(), Sort::Bool),
        ("&", 2) => (truth(0)?.and(truth(1)?), Sort::Bool),
        ("|", 2) => (truth(0)?.or(truth(1)?), Sort::Bool),
        ("=>", 2) => (truth(0)?.negation().or(truth(1)?), Sort::Bool),
        ("<=>", 2) => compare(Comparison::Equal, Sort::Bool)?,
        ("=", 2) => compare(Comparison::Equal, widest(0))?,
        ("!=", 2) => compare(Comparison::NotEqual, widest(0))?,
        ("<", 2) => compare(Comparison::Less, Sort::Double)?,
        ("<=", 2) => compare(Comparison::LessOrEqual, Sort::Double)?,
        (">", 2) => compare(Comparison::Greater, Sort::Double)?,
        (">=", 2) => compare(Comparison::GreaterOrEqual, Sort::Double)?,
        ("?", 3) => (truth(0)?.then_else(of(1, widest(1))?, of(2, widest(1))?), widest(1)),
        ("-", 1) => (number(0)?.unary(Unary::Neg, span), widest(0)),
        ("+", 2) => arithmetic(Binary::Add)?,
        ("-", 2) => arithmetic(Binary::Sub)?,
        ("*", 2) => arithmetic(Binary::Mul)?,
        ("/", 2) => (arithmetic(Binary::Div)?.0, Sort::Double),
        ("pow", 2) if widest(0) == Sort::Int => {
            let fraction = Diagnostic::new(span, "a power of an `int` cannot have a negative exponent")
                .because(crate::diag::Cause::Undefined);
            let is_negative = number(1)?.is(Comparison::Less, Expr::constant(0));
            (is_negative.then_else(Expr::undefined(fraction), arithmetic(Binary::Pow)?.0), Sort::Int)
        }
        ("pow", 2) => arithmetic(Binary::Pow)?,
        ("mod", 2) => (of(0, Sort::Int)?.binary(Binary::Mod, of(1, Sort::Int)?, span), Sort::Int),
        ("log", 2) => (logarithm(number(0)?, number(1)?, span), Sort::Double),
        ("floor", 1) => (number(0)?.unary(Unary::Floor, span), Sort::Int),
        ("ceil", 1) => (number(0)?.unary(Unary::Ceil, span), Sort::Int),
        ("round", 1) => {
            let half = Expr::constant(Rational::ONE / Rational::from(2));
            (number(0)?.binary(Binary::Add, half, span).unary(Unary::Floor, span), Sort::Int)
        }
        ("min" | "max", 2..) => {
            let op = if name == "min" { Binary::Min } else { Binary::Max };
            let numbers = (0..arguments.len()).map(number).collect::<Fallible<Vec<_>>>()?;
            (joined(numbers, |a, b| a.binary(op, b, span)).expect("there are some"), widest(0))
        }
        (_, count) => {
            return Err(Diagnostic::new(span, format!("PRISM has no function `{name}` of {count} argument{}", if count == 1 { "" } else { "s" }))
                .with_help("its functions are min(a, b, …), max(a, b, …), floor(x), ceil(x), round(x), pow(x, y), mod(i, n) and log(x, base)"));
        }
    };
    Ok(Typed { expr, sort })
}

/// Exact at whole powers of the base, so that `ceil(log(8, 2))` is decided.
fn logarithm(x: Expr, base: Expr, span: Span) -> Expr {
    let quotient = x.clone().unary(Unary::Log, span).binary(Binary::Div, base.clone().unary(Unary::Log, span), span);
    // An irrational offset keeps the rounding clear of ties.
    let nearest = quotient.clone().binary(
        Binary::Add,
        Expr::constant(crate::interval::rational_of(std::f64::consts::FRAC_1_PI)),
        span,
    );
    let nearest = nearest.unary(Unary::Floor, span);
    let is_power = base.binary(Binary::Pow, nearest.clone(), span).compare(Comparison::Equal, x, span);
    is_power.then_else(nearest, quotient)
}
