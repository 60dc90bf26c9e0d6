//! From a PRISM file, and values for its constants, to a model.

use indexmap::IndexMap;

use super::initial::least_state;
use super::terms::{Renaming, Symbol, Symbols, Typed};
use super::{Command, Declaration, File, Module, RewardItem, Sort};
use crate::diag::{Diagnostic, Fallible};
use crate::expr::{Expr, JumpSet, Name, SpaceId, joined};
use crate::import::{Given, Imported, Meaningful};
use crate::model::{self, Branch, Datum, Domain, Jump, Meaning, Model, Update, Variable};
use crate::quantity::Binary;
use crate::syntax::ast::Ident;

/// A module as it was written, with the renaming that makes this copy of it.
struct Copy<'a> {
    name: &'a Ident,
    declarations: &'a [Declaration],
    commands: &'a [Command],
    renaming: Renaming,
}

struct Lowering<'a> {
    symbols: Symbols<'a>,
    space: SpaceId,
    /// The module that owns each variable, unless it is global.
    owners: Vec<Option<usize>>,
}

pub fn lower<'a>(file: &'a File, given: &'a [Given]) -> Fallible<Imported> {
    let copies = (0..file.modules.len()).map(|k| copy(file, k)).collect::<Fallible<Vec<_>>>()?;
    let mut lowering = Lowering { symbols: Symbols::default(), space: SpaceId::fresh(), owners: Vec::new() };
    for constant in &file.constants {
        let given = given.iter().find(|given| given.name == constant.name.name);
        lowering.symbols.declare(&constant.name, Symbol::Constant(constant, given))?;
    }
    file.formulas.iter().try_for_each(|(name, term)| lowering.symbols.declare(name, Symbol::Formula(term)))?;
    let mut variables = lowering.variables(file, &copies)?;

    let (plain, mut warnings) = (Renaming::default(), Vec::new());
    let mut names = Vec::new();
    for name in lowering.symbols.table.keys().cloned().collect::<Vec<_>>() {
        let Typed { expr, sort } = lowering.symbols.value(&name, file.span, &plain)?;
        names.push((name, if sort == Sort::Bool { Meaningful::Condition(expr) } else { Meaningful::Number(expr) }));
    }
    let mut several = None;
    if let Some(condition) = &file.initial {
        let (state, has_others) = least_state(condition, &variables, &mut lowering.symbols)?;
        variables.iter_mut().zip(&state).for_each(|(variable, &code)| variable.initial = code);
        several = has_others.then_some((condition.span, state));
    }
    let jumps = lowering.jumps(&copies)?;
    let model = Model {
        name: file.name.clone(),
        span: file.span,
        space: lowering.space,
        variables,
        dynamics: file.dynamics.clone(),
        jumps,
        constraint: None,
        wait: None,
        sample: None,
    };
    if let Some((span, state)) = several {
        warnings.push(Diagnostic::new(
            span,
            format!("there are several initial states; the model starts from the least, {}", model.describe(&state)),
        ));
    }

    distinct(file.labels.iter().map(|(name, _)| name), "label")?;
    distinct(file.rewards.iter().filter_map(|(name, _)| name.as_ref()), "reward")?;
    let label = |(name, term): &(Ident, _)| Ok((name.name.clone(), lowering.symbols.expect(term, Sort::Bool, &plain)?));
    let labels = file.labels.iter().map(label).collect::<Fallible<_>>()?;
    let reward = |(name, items): &(Option<Ident>, Vec<_>)| {
        Ok((name.as_ref().map(|name| name.name.clone()), lowering.reward(items, &model)?))
    };
    let rewards = file.rewards.iter().map(reward).collect::<Fallible<_>>()?;
    Ok(Imported { model, names, labels, rewards, warnings })
}

fn distinct<'a>(mut names: impl Iterator<Item = &'a Ident>, noun: &str) -> Fallible<()> {
    let mut seen = hashbrown::HashSet::new();
    match names.find(|name| !seen.insert(&name.name)) {
        Some(again) => Err(Diagnostic::new(again.span, format!("the {noun} `{}` is given twice", again.name))),
        None => Ok(()),
    }
}

fn copy(file: &File, number: usize) -> Fallible<Copy<'_>> {
    let (name, module) = &file.modules[number];
    let (original, pairs) = match module {
        Module::Written(declarations, commands) => {
            return Ok(Copy { name, declarations, commands, renaming: Renaming::default() });
        }
        Module::Renamed(original, pairs) => (original, pairs),
    };
    let Some((_, Module::Written(declarations, commands))) =
        file.modules.iter().find(|(other, _)| other.name == original.name)
    else {
        let error =
            Diagnostic::new(original.span, format!("no module `{}` is written out in this file", original.name));
        return Err(error.suggesting(&original.name, file.modules.iter().map(|(name, _)| &name.name)));
    };
    distinct(pairs.iter().map(|[old, _]| old), "replacement of")?;
    let names = pairs.iter().map(|[old, new]| (old.name.clone(), new.name.clone())).collect();
    let renaming = Renaming { number: number + 1, names };
    match declarations.iter().find(|declaration| !renaming.names.contains_key(&declaration.name.name)) {
        Some(kept) => {
            Err(Diagnostic::new(name.span, format!("`{}` must rename the variable `{}`", name.name, kept.name.name)))
        }
        None => Ok(Copy { name, declarations, commands, renaming }),
    }
}

impl Lowering<'_> {
    fn variables(&mut self, file: &File, copies: &[Copy]) -> Fallible<Vec<Variable>> {
        distinct(copies.iter().map(|copy| copy.name), "module")?;
        let plain = Renaming::default();
        let locals = copies
            .iter()
            .enumerate()
            .flat_map(|(k, copy)| copy.declarations.iter().map(move |d| (d, Some(k), &copy.renaming)));
        let all: Vec<_> = file.globals.iter().map(|declaration| (declaration, None, &plain)).chain(locals).collect();
        if all.is_empty() {
            return Err(Diagnostic::new(file.span, "the model has no variables"));
        }
        for (index, &(declaration, owner, renaming)) in all.iter().enumerate() {
            let name = Ident { name: renaming.apply(&declaration.name.name).clone(), span: declaration.name.span };
            let value = Typed { expr: Expr::variable(self.space, index), sort: declaration.sort };
            self.symbols.declare(&name, Symbol::Variable(index, value))?;
            self.owners.push(owner);
        }
        if let Some(term) =
            all.iter().find_map(|(declaration, ..)| declaration.initial.as_ref()).filter(|_| file.initial.is_some())
        {
            return Err(Diagnostic::new(
                term.span,
                "a variable cannot have an initial value beside an `init … endinit` block",
            ));
        }
        all.into_iter().map(|(declaration, _, renaming)| self.variable(declaration, renaming)).collect()
    }

    fn variable(&mut self, declaration: &Declaration, renaming: &Renaming) -> Fallible<Variable> {
        let name = renaming.apply(&declaration.name.name).clone();
        let (domain, meaning, least) = match (&declaration.range, declaration.sort) {
            (None, Sort::Bool) => (Domain::between(0, 1), Meaning::Truth, 0),
            (None, _) => (Domain::Range(None, None), Meaning::INTEGER, 0),
            (Some([lo, hi]), _) => {
                let span = lo.span.to(hi.span);
                let (lo, hi) =
                    (self.symbols.constant(lo, Sort::Int, renaming)?, self.symbols.constant(hi, Sort::Int, renaming)?);
                (Domain::of_range(&lo, &hi, span)?, Meaning::INTEGER, lo.integer().expect("the range was accepted"))
            }
        };
        let variable = Variable { name, index: None, domain, meaning, initial: least };
        match &declaration.initial {
            Some(term) => variable
                .starting_at(&Datum::Number(self.symbols.constant(term, declaration.sort, renaming)?), term.span),
            None => Ok(variable),
        }
    }

    /// A command with no action is a jump by itself. An action is one jump, with a factor for each module that has it.
    fn jumps(&mut self, copies: &[Copy]) -> Fallible<Vec<Jump>> {
        let mut jumps = Vec::new();
        let mut actions: IndexMap<Name, IndexMap<usize, Vec<model::Command>>> = IndexMap::new();
        for (module, copy) in copies.iter().enumerate() {
            for command in copy.commands {
                let lowered = self.command(command, module, &copy.renaming)?;
                match copy.renaming.apply(&command.action) {
                    none if none.is_empty() => jumps.push(Jump { name: named(none), factors: vec![vec![lowered]] }),
                    action => actions.entry(action.clone()).or_default().entry(module).or_default().push(lowered),
                }
            }
        }
        jumps.extend(
            actions
                .into_iter()
                .map(|(action, factors)| Jump { name: named(&action), factors: factors.into_values().collect() }),
        );
        Ok(jumps)
    }

    fn command(&mut self, command: &Command, module: usize, renaming: &Renaming) -> Fallible<model::Command> {
        let guard = self.symbols.expect(&command.guard, Sort::Bool, renaming)?;
        let mut branches = Vec::new();
        for branch in &command.branches {
            let rate = branch
                .rate
                .as_ref()
                .map_or(Ok(Expr::constant(1)), |rate| self.symbols.expect(rate, Sort::Double, renaming))?;
            let mut updates: Vec<Update> = Vec::new();
            for (target, term) in &branch.updates {
                let name = renaming.apply(&target.name);
                let error = |problem: &str| Err(Diagnostic::new(target.span, format!("`{name}` {problem}")));
                let Some(&Symbol::Variable(variable, Typed { sort, .. })) = self.symbols.table.get(name) else {
                    return error("is not a variable");
                };
                match self.owners[variable] {
                    Some(owner) if owner != module => {
                        return error("belongs to another module, so it cannot be updated here");
                    }
                    None if !command.action.is_empty() => {
                        return error("is global, so a command with an action cannot update it");
                    }
                    _ if updates.iter().any(|update| update.variable == variable) => return error("is updated twice"),
                    _ => updates.push(Update {
                        variable,
                        value: self.symbols.expect(term, sort, renaming)?,
                        span: target.span.to(term.span),
                    }),
                }
            }
            branches.push(Branch {
                rate,
                rate_span: branch.rate.as_ref().map_or(command.span, |rate| rate.span),
                updates,
            });
        }
        Ok(model::Command { span: command.span, guard, branches })
    }

    fn reward(&mut self, items: &[RewardItem], model: &Model) -> Fallible<Expr> {
        let plain = Renaming::default();
        let item = |item: &RewardItem| {
            let (guard, value) = (
                self.symbols.expect(&item.guard, Sort::Bool, &plain)?,
                self.symbols.expect(&item.value, Sort::Double, &plain)?,
            );
            let earned = guard.then_else(value, Expr::constant(0));
            let Some(Ident { name, span }) = &item.action else { return Ok(earned) };
            let actions = || model.jumps.iter().map(|jump| &jump.name.name);
            if !name.is_empty() && actions().all(|action| action != name) {
                return Err(
                    Diagnostic::new(*span, format!("no command has the action `{name}`")).suggesting(name, actions())
                );
            }
            Ok(earned.binary(Binary::Mul, Expr::count(self.space, named(name), *span), *span))
        };
        let terms = items.iter().map(item).collect::<Fallible<Vec<_>>>()?;
        Ok(joined(terms, |a, b| a.binary(Binary::Add, b, model.span)).unwrap_or_else(|| Expr::constant(0)))
    }
}

fn named(action: &Name) -> JumpSet {
    JumpSet { name: action.clone(), indices: Vec::new() }
}
