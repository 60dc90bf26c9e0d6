//! What each name of a file stands for. Values are worked out on demand, so rules may come in any order.

use hashbrown::HashMap;

use super::directions::Formula;
use super::operators::no_value;
use super::{File, Kind, MOLECULES, Reaction, Species, Symbol, Term, TermKind};
use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::{Expr, MAX_DEPTH, Name};
use crate::import::{Given, Setting};
use crate::interval::Rational;
use crate::model::Datum;
use crate::quantity::{Binary, Real, Unary};

/// Functions that call each other twice over can multiply a short file out to any size.
const MAX_TERMS: usize = 3_000_000;
/// A count that is this near a whole number was only written with too few digits.
const WHOLE_TOLERANCE: f64 = 1e-6;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum When {
    Start,
    /// In whichever state the model is.
    Running,
}

/// The names that hide the file's own.
#[derive(Clone, Copy)]
pub enum Scope<'s> {
    Global,
    Law(&'s Reaction),
    /// A function sees only its arguments.
    Call(&'s [Name], &'s [Formula]),
}

pub struct Symbols<'a> {
    file: &'a File,
    given: &'a [Given],
    /// The count of each species that is a state.
    states: HashMap<&'a Name, Expr>,
    /// The number in one unit of substance, if that was given.
    pub molecules: Option<Real>,
    /// `None` while it is being worked out.
    known: HashMap<(Name, When), Option<Formula>>,
    calling: Vec<Name>,
    depth: u32,
    n_terms: usize,
}

fn number_of(given: &Given) -> Fallible<Real> {
    match &given.value {
        Setting::Fixed(Datum::Number(value)) => Ok(value.clone()),
        Setting::Fixed(Datum::Truth(truth)) => Ok((*truth).into()),
        Setting::Fixed(Datum::Label(_)) | Setting::Open(_) => {
            Err(Diagnostic::new(given.span, format!("`{}` must be a number", given.name)))
        }
    }
}

impl<'a> Symbols<'a> {
    pub fn new(file: &'a File, given: &'a [Given], states: HashMap<&'a Name, Expr>) -> Fallible<Symbols<'a>> {
        let scale = given.iter().find(|given| &*given.name == MOLECULES && !file.symbols.contains_key(MOLECULES));
        let molecules = scale.map(number_of).transpose()?;
        match (&molecules, scale, &file.unit) {
            (Some(count), Some(given), _) if !count.is_positive() || count.is_infinite() => {
                Err(Diagnostic::new(given.span, format!("`{MOLECULES}` must be finite and above 0, but it is {count}")))
            }
            (None, _, Some(unit)) => Err(Diagnostic::new(
                unit.span,
                format!("the file's amounts are in units of `{}`, not counts", unit.name),
            )
            .with_help("say how many molecules one such unit is, as in `load(…, molecules = 100)`")),
            _ => Ok(Symbols {
                file,
                given,
                states,
                molecules,
                known: HashMap::new(),
                calling: Vec::new(),
                depth: 0,
                n_terms: 0,
            }),
        }
    }

    pub fn term(&mut self, term: &Term, scope: Scope, when: When) -> Fallible<Formula> {
        self.n_terms += 1;
        if self.n_terms > MAX_TERMS || self.depth > MAX_DEPTH {
            let limits = format!("{MAX_TERMS} terms, or {MAX_DEPTH} levels");
            return Err(Diagnostic::new(term.span, format!("written out, the formulas pass the limit of {limits}")));
        }
        self.depth += 1;
        let mut each =
            |terms: &[Term]| terms.iter().map(|term| self.term(term, scope, when)).collect::<Fallible<Vec<_>>>();
        let formula = match &term.kind {
            TermKind::Number(value) => Ok(Formula::plain(Expr::constant(value.clone()), false)),
            TermKind::NotANumber => Ok(Formula::plain(Expr::undefined(no_value(term.span, "this is NaN")), false)),
            TermKind::Apply(operator, operands) => {
                each(operands).map(|operands| Formula::apply(operator, &operands, term.span))
            }
            TermKind::Call(name, operands) => each(operands).and_then(|values| self.call(name, &values, term.span)),
            TermKind::Name(name) => self.name(name, term.span, scope, when),
        };
        self.depth -= 1;
        formula
    }

    fn call(&mut self, name: &Name, values: &[Formula], span: Span) -> Fallible<Formula> {
        let functions = &self.file.functions;
        let function = functions.get(name).ok_or_else(|| {
            Diagnostic::new(span, format!("the file has no function `{name}`")).suggesting(name, functions.keys())
        })?;
        if function.arguments.len() != values.len() {
            let counts = format!("{}, but it is given {}", function.arguments.len(), values.len());
            return Err(Diagnostic::new(span, format!("the number of arguments of `{name}` is {counts}")));
        }
        if self.calling.contains(name) {
            return Err(Diagnostic::new(span, format!("the function `{name}` calls itself")));
        }
        self.calling.push(name.clone());
        let formula = self.term(&function.body, Scope::Call(&function.arguments, values), When::Start);
        self.calling.pop();
        formula
    }

    fn name(&mut self, name: &Name, span: Span, scope: Scope, when: When) -> Fallible<Formula> {
        match scope {
            Scope::Call(names, values) => {
                let place = names.iter().position(|own| own == name);
                let unknown = || Diagnostic::new(span, format!("`{name}` is not an argument of this function"));
                Ok(values[place.ok_or_else(unknown)?].clone())
            }
            Scope::Law(reaction) if let Some((id, value)) = reaction.locals.iter().find(|own| own.0.name == *name) => {
                let missing = || Diagnostic::new(id.span, format!("the local parameter `{name}` has no value"));
                Ok(Formula::plain(Expr::constant(value.clone().ok_or_else(missing)?), false))
            }
            _ => self.value(name, span, when),
        }
    }

    /// What a symbol stands for in a formula.
    pub fn value(&mut self, name: &Name, span: Span, when: When) -> Fallible<Formula> {
        let symbols = &self.file.symbols;
        let symbol = symbols.get(name).ok_or_else(|| {
            Diagnostic::new(span, format!("`{name}` is not declared in the file")).suggesting(name, symbols.keys())
        })?;
        let key = (name.clone(), when);
        if let Some(known) = self.known.get(&key) {
            return known
                .clone()
                .ok_or_else(|| Diagnostic::new(span, format!("`{name}` is defined in terms of itself")));
        }
        self.known.insert(key.clone(), None);
        let formula = self.work_out(name, symbol, when).inspect_err(|_| _ = self.known.remove(&key))?;
        if matches!(symbol.kind, Kind::Compartment { .. }) && !formula.expr.is_fixed() {
            let message = format!("the size of `{name}` depends on the state, which is not supported");
            return Err(Diagnostic::new(symbol.rule.as_ref().map_or(span, |rule| rule.span), message));
        }
        self.known.insert(key, Some(formula.clone()));
        Ok(formula)
    }

    fn work_out(&mut self, name: &Name, symbol: &Symbol, when: When) -> Fallible<Formula> {
        let given = self.given.iter().find(|given| given.name == *name);
        let constant = |value: Real| Formula::plain(Expr::constant(value), false);
        match (&symbol.kind, &symbol.rule, &symbol.initial) {
            (_, Some(rule), _) => self.term(rule, Scope::Global, when),
            (Kind::Reaction(place), ..) => {
                let reaction = &self.file.reactions[*place];
                self.term(&reaction.law, Scope::Law(reaction), when)
            }
            (Kind::Species(species), ..) => {
                let count = self.count(name, species, when)?;
                Ok(Formula::plain(count / self.molecules_per_unit(species, species.is_amount)?, true))
            }
            _ if let Some(Given { value: Setting::Open(open), .. }) = given => Ok(Formula::plain(open.clone(), false)),
            _ if let Some(given) = given => number_of(given).map(constant),
            (_, _, Some(initial)) => Ok(Formula::plain(self.term(initial, Scope::Global, When::Start)?.expr, false)),
            (kind, ..) => symbol.value.clone().map(constant).ok_or_else(|| match kind {
                Kind::Compartment { .. } => no_value(symbol.span, format!("the compartment `{name}` has no size")),
                Kind::Stoichiometry => no_value(symbol.span, format!("the stoichiometry `{name}` has no value")),
                _ => no_value(symbol.span, format!("the parameter `{name}` has no value"))
                    .with_help(format!("give it one, as in `load(…, {name} = 1)`")),
            }),
        }
    }

    /// The molecules in one unit of a species' amount, or else of its concentration.
    fn molecules_per_unit(&mut self, species: &Species, is_amount: bool) -> Fallible<Expr> {
        let (molecules, compartment) = (self.molecules.clone().unwrap_or(Real::ONE), &species.compartment);
        if is_amount {
            return Ok(Expr::constant(molecules));
        }
        match self.value(&compartment.name, compartment.span, When::Running)?.expr.fixed_value()? {
            size if size.is_positive() && !size.is_infinite() => Ok(Expr::constant(size) * Expr::constant(molecules)),
            size => {
                let message =
                    format!("`{}` has the size {size}, so there are no concentrations in it", compartment.name);
                Err(Diagnostic::new(compartment.span, message))
            }
        }
    }

    /// The number of molecules of a species.
    pub fn count(&mut self, name: &Name, species: &Species, when: When) -> Fallible<Expr> {
        let symbol = &self.file.symbols[name];
        match self.states.get(name) {
            Some(state) if when == When::Running => Ok(state.clone()),
            _ if symbol.rule.is_some() => {
                Ok(self.value(name, symbol.span, when)?.expr * self.molecules_per_unit(species, species.is_amount)?)
            }
            None if self.molecules.is_none() => self.exact_start(name, species).map(Expr::constant),
            _ => {
                let exact = self.exact_start(name, species)?;
                let rounded = nearest(&exact, symbol.span)?;
                let is_whole = (exact.estimate() - rounded.estimate()).abs() <= WHOLE_TOLERANCE * exact.estimate();
                if self.molecules.is_none() && !is_whole {
                    return Err(Diagnostic::new(
                        symbol.span,
                        format!("`{name}` starts at {exact}, which is not a count"),
                    )
                    .with_help("say how many molecules one unit is, as in `load(…, molecules = 100)`"));
                }
                Ok(Expr::constant(rounded))
            }
        }
    }

    /// The initial number of molecules, before it is rounded.
    pub fn exact_start(&mut self, name: &Name, species: &Species) -> Fallible<Real> {
        let symbol = &self.file.symbols[name];
        let (value, is_amount) = match (&symbol.initial, &symbol.value) {
            (Some(initial), _) => (self.term(initial, Scope::Global, When::Start)?.expr, species.is_amount),
            (_, Some(value)) => (Expr::constant(value.clone()), !species.starts_as_concentration),
            _ => return Err(no_value(symbol.span, format!("the species `{name}` has no initial amount"))),
        };
        match value.binary(Binary::Mul, self.molecules_per_unit(species, is_amount)?, symbol.span).fixed_value()? {
            count if count.is_negative() || count.is_infinite() => {
                Err(Diagnostic::new(symbol.span, format!("`{name}` starts at {count}, which is not an amount")))
            }
            count => Ok(count),
        }
    }
}

/// A half rounds up.
fn nearest(x: &Real, span: Span) -> Fallible<Real> {
    let half = Real::from(Rational::ONE / Rational::from(2));
    Binary::Add.apply(x, &half).and_then(|raised| Unary::Floor.apply(&raised)).map_err(|fault| fault.at(span))
}
