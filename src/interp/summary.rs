//! Running a model file with no script.

use std::path::Path;

use super::models::Built;
use super::outline::written;
use super::value::Value;
use super::{Evaluation, Event, Script, warning_once};
use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::{Expr, Name};
use crate::import::File;
use crate::model::{Jump, Model, Update};
use crate::query::Formula;

/// Many networks are far too large to solve, and a summary should say so soon.
const MAX_NETWORK_STATES: usize = 200_000;

struct Summary<'a, 'r> {
    evaluation: Evaluation<'a>,
    built: &'a Built,
    report: &'r mut dyn FnMut(Event),
}

impl Script {
    pub fn summarise(&self, path: &Path, report: &mut dyn FnMut(Event)) -> Fallible<()> {
        let file = self.file(path, Span::default())?;
        self.check_settings()?;
        let mut evaluation = self.evaluation();
        let built = &evaluation.import(&file, &self.settings_for(&file))?;
        let mut summary = Summary { evaluation, built, report: &mut warning_once(report) };
        match *file {
            File::Prism(_) => summary.of_prism(),
            File::Sbml(_) => summary.of_network(&file),
        }
    }
}

impl Summary<'_, '_> {
    fn show(&mut self, name: &str, value: Value) -> Fallible<()> {
        self.evaluation.warnings.drain(..).for_each(|warning| (self.report)(Event::Warning(warning)));
        let value = self.evaluation.shown(&value, self.evaluation.taint.status, self.built.instance.model.span)?;
        (self.report)(Event::Result { name: name.to_owned(), value });
        Ok(())
    }

    /// The size of the model, and then the long-run mean of each formula.
    fn solve(&mut self, formulas: Vec<(String, Expr)>, max_states: Option<usize>) -> Fallible<()> {
        let (instance, env) = (&self.built.instance, self.evaluation.script.env());
        let sizes = ["states", "transitions"].map(|name| (name.to_owned(), None));
        for (name, expr) in sizes.into_iter().chain(formulas.into_iter().map(|(name, expr)| (name, Some(expr)))) {
            let mut query = self.evaluation.asking(instance.model.span, &env);
            query.context.max_states = query.context.max_states.or(max_states);
            let answer = match expr {
                Some(expr) => query.mean(instance, &Formula { expr, span: query.span }, None),
                None if name == "states" => query.states(instance),
                None => query.transitions(instance),
            };
            self.show(&name, Value::Number(answer?))?;
        }
        Ok(())
    }

    fn of_prism(&mut self) -> Fallible<()> {
        let labels = self.built.labels.iter().map(|(name, expr)| (format!("label(\"{name}\")"), expr.clone()));
        let reward = |(k, (name, expr)): (usize, &(Option<Name>, Expr))| match name {
            Some(name) => (format!("reward(\"{name}\")"), expr.clone()),
            None => (format!("reward({})", k + 1), expr.clone()),
        };
        self.solve(labels.chain(self.built.rewards.iter().enumerate().map(reward)).collect(), None)
    }

    /// How the file was read, and then its long run if that is within reach.
    fn of_network(&mut self, file: &File) -> Fallible<()> {
        let (model, names) = (&*self.built.instance.model, &self.built.names);
        let param =
            |name: &Name| Some((name.clone(), names.get(name)?.as_ref()?.value.as_quantity().map(Value::Number)?));
        self.show("params", Value::record(file.constants().filter_map(param)))?;
        let start = model.variables.iter().map(|variable| (variable.name.clone(), Value::integer(variable.initial)));
        self.show("start", Value::record(start))?;
        self.show("reactions", Value::List(model.jumps.iter().map(|jump| reaction(model, jump)).collect()))?;

        let species = model.variables.iter().enumerate();
        let means = species.map(|(index, variable)| (format!("mean({variable})"), model.variable(index))).collect();
        self.solve(means, Some(MAX_NETWORK_STATES)).or_else(|error| match error.span() == model.span {
            // A fault of a reaction points at that reaction, and is an error like any other.
            false => Err(error),
            true => {
                let query = format!("ensemble(load(…), {}, times = [1, 10], paths = 1000)", model.variables[0]);
                let warning =
                    Diagnostic::new(Span::default(), format!("the long run is left out: {}", error.message()));
                (self.report)(Event::Warning(warning.with_help(format!("a script can simulate it: `show {query}`"))));
                Ok(())
            }
        })
    }
}

fn reaction(model: &Model, jump: &Jump) -> Value {
    let branch = &jump.factors[0][0].branches[0];
    let change = |update: &Update| {
        let from_none = update.value.replacing(&|_| Some(Expr::constant(0)));
        let amount =
            from_none.as_constant().and_then(|amount| amount.integer()).expect("a reaction adds a whole number");
        format!("{} {amount:+}", model.variables[update.variable])
    };
    let cells = [
        ("name", jump.describe().replace('`', "")),
        ("change", branch.updates.iter().map(change).collect::<Vec<_>>().join(", ")),
        ("rate", written(model, &branch.rate)),
    ];
    Value::record(cells.map(|(name, text)| (name, Value::Text(text.into()))))
}
