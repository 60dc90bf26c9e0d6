//! From an SBML file, and values for its params, to a generator whose states are counts of molecules.

use indexmap::{IndexMap, IndexSet};

use super::directions::Form;
use super::symbols::{Scope, Symbols, When};
use super::{File, Kind, Participant, Reaction, Species};
use crate::diag::{Cause, Diagnostic, Fallible, Span, listed};
use crate::expr::{Expr, JumpSet, Name, SpaceId};
use crate::import::{Given, Imported, Meaningful};
use crate::model::{Branch, Command, Datum, Domain, Dynamics, Jump, Meaning, Model, Update, Variable};
use crate::quantity::Binary;
use crate::syntax::ast::Ident;

const MAX_STOICHIOMETRY: i64 = 1 << 31;

/// A warning and its help.
type Doubt = [&'static str; 2];

const SPLIT: Doubt = [
    "a reversible reaction is split into two jumps",
    "its law is read as the rate of `name[1]`, less that of the reverse `name[2]`",
];
const NOT_SPLIT: Doubt = [
    "a reversible reaction only runs forward, as its law is not one difference",
    "the law is the whole rate; if it is a net flow, write two reactions",
];
const NO_STOICHIOMETRY: Doubt = ["a missing stoichiometry is taken to be 1", "SBML level 3 gives it no default"];
const ROUNDED_AWAY: Doubt = ["an initial amount rounds to no molecules", "a larger `molecules` would keep some"];

struct Lowering<'a> {
    file: &'a File,
    symbols: Symbols<'a>,
    space: SpaceId,
    /// The species that reactions may change, in the order of their variables.
    states: IndexMap<&'a Name, &'a Species>,
    /// What each warning is about. A large network gets one of each kind, not hundreds.
    doubts: IndexMap<Doubt, Vec<Ident>>,
}

pub fn lower(file: &File, given: &[Given]) -> Fallible<Imported> {
    let space = SpaceId::fresh();
    let states = file.symbols.iter().filter_map(|(name, symbol)| match &symbol.kind {
        Kind::Species(species) if !species.is_held && symbol.rule.is_none() => Some((name, species)),
        _ => None,
    });
    let states: IndexMap<&Name, &Species> = states.collect();
    if states.is_empty() {
        return Err(Diagnostic::new(file.name.span, "the model has no species that a reaction can change"));
    }
    let counts = states.keys().enumerate().map(|(index, &name)| (name, Expr::variable(space, index))).collect();
    let symbols = Symbols::new(file, given, counts)?;
    Lowering { file, symbols, space, states, doubts: IndexMap::new() }
        .finish()
        .map_err(|error| error.because(Cause::Invalid))
}

impl Lowering<'_> {
    fn finish(mut self) -> Fallible<Imported> {
        let (file, states) = (self.file, self.states.clone());
        let variables = states.into_iter().map(|(name, own)| self.variable(name, own)).collect::<Fallible<_>>()?;
        let mut jumps = Vec::new();
        for reaction in &file.reactions {
            jumps.extend(self.jumps(reaction)?);
        }
        let mut names = Vec::new();
        for (name, symbol) in &file.symbols {
            let expr = match &symbol.kind {
                Kind::Species(species) => self.symbols.count(name, species, When::Running),
                Kind::Reaction(_) | Kind::Stoichiometry => continue,
                _ => self.symbols.value(name, symbol.span, When::Running).map(|formula| formula.expr),
            };
            // What has no value is an error only in a query that reads it.
            let unused = |error: Diagnostic| match error.cause() {
                Cause::Undefined => Ok(Expr::undefined(error)),
                _ => Err(error),
            };
            names.push((name.clone(), Meaningful::Number(expr.or_else(unused)?)));
        }
        let model =
            Model::new(file.name.name.clone(), file.name.span, self.space, variables, Dynamics::Generator, jumps);
        let warning = |([message, help], ids): (Doubt, Vec<Ident>)| {
            let names: IndexSet<&Name> = ids.iter().map(|id| &id.name).collect();
            Diagnostic::new(ids[0].span, format!("{message}: {}", listed(names, "and"))).with_help(help)
        };
        let warnings = self.doubts.into_iter().map(warning).collect();
        Ok(Imported { model, names, labels: Vec::new(), rewards: Vec::new(), warnings })
    }

    fn variable(&mut self, name: &Name, species: &Species) -> Fallible<Variable> {
        let span = self.file.symbols[name].span;
        let start = self.symbols.count(name, species, When::Start)?.fixed_value()?;
        if start.is_zero() && self.symbols.exact_start(name, species)?.is_positive() {
            self.doubts.entry(ROUNDED_AWAY).or_default().push(Ident { name: name.clone(), span });
        }
        let domain = Domain::Range(Some(0), None);
        Variable { name: name.clone(), index: None, domain, meaning: Meaning::INTEGER, initial: 0 }
            .starting_at(&Datum::Number(start), span)
    }

    fn jumps(&mut self, reaction: &Reaction) -> Fallible<Vec<Jump>> {
        let (name, span, changes) = (&reaction.id.name, reaction.id.span, self.changes(reaction)?);
        let law = self.symbols.value(name, span, When::Running)?;
        let jump = |indices: Vec<i64>, sign: i64, law: Expr| {
            let update = |(&variable, &(change, span)): (&usize, &(i64, Span))| {
                let value =
                    Expr::variable(self.space, variable).binary(Binary::Add, Expr::constant(sign * change), span);
                Update { variable, value, span }
            };
            let rate =
                self.symbols.molecules.iter().fold(law, |law, molecules| law * Expr::constant(molecules.clone()));
            let branch = Branch { rate, rate_span: reaction.law.span, updates: changes.iter().map(update).collect() };
            let command = Command { span, guard: Expr::constant(true), branches: vec![branch] };
            Jump { name: JumpSet { name: name.clone(), indices }, factors: vec![vec![command]] }
        };
        Ok(match law.form {
            Form::Difference([forward, backward]) if reaction.is_reversible => {
                self.doubts.entry(SPLIT).or_default().push(reaction.id.clone());
                vec![jump(vec![1], 1, forward), jump(vec![2], -1, backward)]
            }
            Form::Tangled if reaction.is_reversible => {
                self.doubts.entry(NOT_SPLIT).or_default().push(reaction.id.clone());
                vec![jump(Vec::new(), 1, law.expr)]
            }
            _ => vec![jump(Vec::new(), 1, law.expr)],
        })
    }

    /// What a reaction adds to each variable that it changes, with the place that says so.
    fn changes(&mut self, reaction: &Reaction) -> Fallible<IndexMap<usize, (i64, Span)>> {
        let mut changes = IndexMap::new();
        for (sign, participant) in &reaction.participants {
            let (name, span) = (&participant.species.name, participant.species.span);
            match (self.states.get_index_of(name), &self.file.symbols[name].kind) {
                (Some(variable), _) => {
                    changes.entry(variable).or_insert((0, span)).0 +=
                        sign * self.stoichiometry(participant, reaction)?;
                }
                (None, Kind::Species(Species { is_held: true, .. })) => {}
                (None, _) => {
                    let message = format!("`{name}` is set by a rule, so `{}` cannot change it", reaction.id.name);
                    return Err(Diagnostic::new(span, message).with_help("make it a boundary species"));
                }
            }
        }
        changes.retain(|_, (change, _)| *change != 0);
        Ok(changes)
    }

    fn stoichiometry(&mut self, participant: &Participant, reaction: &Reaction) -> Fallible<i64> {
        let what = format!("the stoichiometry of `{}` in `{}`", participant.species.name, reaction.id.name);
        let Some(term) = &participant.stoichiometry else {
            self.doubts
                .entry(NO_STOICHIOMETRY)
                .or_default()
                .push(Ident { span: participant.species.span, ..reaction.id.clone() });
            return Ok(1);
        };
        let expr = self.symbols.term(term, Scope::Global, When::Running)?.expr;
        if !expr.is_fixed() {
            return Err(Diagnostic::new(term.span, format!("{what} depends on the state, which is not supported")));
        }
        let value = expr.fixed_value()?;
        value.integer().filter(|count| (-MAX_STOICHIOMETRY..=MAX_STOICHIOMETRY).contains(count)).ok_or_else(|| {
            let problem = if value.estimate().abs() > MAX_STOICHIOMETRY as f64 { "huge" } else { "fractional" };
            Diagnostic::new(term.span, format!("{what} is {value}, and {problem} stoichiometries are not supported"))
        })
    }
}
