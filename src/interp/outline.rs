//! What `show` says of a model: its params, variables, jumps and size.

use std::sync::Arc;

use super::Evaluation;
use super::models::ModelValue;
use super::outcome::Shown;
use crate::diag::{Cause, Fallible, Span};
use crate::expr::{Expr, Name, Op};
use crate::model::{Branch, Command, Domain, Dynamics, Jump, Meaning, Model, Update};
use crate::quantity::Real;
use crate::query::Instance;

/// A look at a model should be quick, so no more states than this are listed for it.
const MAX_STATES: usize = 1_000_000;
const MAX_ROWS: usize = 24;
/// The most parts of an expression that is written out.
const MAX_PARTS: usize = 120;

impl Evaluation<'_> {
    pub fn outline(&mut self, model: &Arc<ModelValue>, span: Span) -> Fallible<Shown> {
        let built = self.build(model)?;
        let (instance, env) = (&built.instance, self.script.env());
        let mut fields = vec![("model", Shown::Text(instance.summary()))];

        let (_, inner) = self.enter(model, &env)?;
        let mut params = Vec::new();
        for name in self.script.params_of(model) {
            if let Some(value) = self.lookup(&name, span, &inner)? {
                params.extend(self.shown(&value, self.taint.status, span).ok().map(|value| (name, value)));
            }
        }
        fields.extend((!params.is_empty()).then_some(("params", Shown::Record(params))));

        if !instance.model.is_continuous() {
            // A search that gives up early must not be remembered as the model's own.
            let trial = if instance.weight() > 0 { instance.clone() } else { instance.unexplored() };
            let mut query = self.asking(span, &env);
            query.context.max_states = Some(query.context.state_limit().min(MAX_STATES));
            match query.states(&trial).and_then(|states| Ok([states, query.transitions(&trial)?])) {
                Ok(sizes) => fields.extend(["states", "transitions"].into_iter().zip(sizes.map(Shown::Number))),
                Err(error) if error.cause() == Cause::Invalid => self.warnings.push(error),
                Err(_) => {
                    fields.push(("states", Shown::Text("too many to count at a glance: ask `states`".to_owned())))
                }
            }
        }
        fields.extend(dynamics(&instance.model).into_iter().chain(jumps(instance)));
        Ok(Shown::record(fields))
    }
}

impl super::Script {
    /// Its own, and those of the script that its block reads.
    pub fn params_of(&self, model: &ModelValue) -> Vec<Name> {
        let read = model.block_place().into_iter().flat_map(|place| &self.checked.reads[place]);
        let outer = read.map(|&place| &self.globals[place].definition.name.name);
        outer.chain(model.own_params()).cloned().collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }
}

pub fn written(model: &Model, expr: &Expr) -> String {
    let text = expr.written_with_labels(
        &|index| model.variables[index].to_string(),
        &|index, code| label(model, index, code),
        MAX_PARTS,
    );
    text.unwrap_or_else(|| "(too long to show)".to_owned())
}

fn label(model: &Model, variable: usize, code: &Real) -> Option<String> {
    let meaning = &model.variables[variable].meaning;
    (!matches!(meaning, Meaning::Number(_))).then(|| meaning.datum(code).to_string())
}

/// The first rows, and one that tells if there are more.
fn table<const N: usize>(columns: [&str; N], mut rows: impl Iterator<Item = [String; N]>) -> Shown {
    let mut kept: Vec<_> = rows.by_ref().take(MAX_ROWS).collect();
    kept.extend(rows.next().map(|_| std::array::from_fn(|k| if k == 0 { "…" } else { "" }.to_owned())));
    Shown::List(kept.into_iter().map(|row| Shown::record(columns.into_iter().zip(row.map(Shown::Text)))).collect())
}

/// Where it starts and, if its states are `real`, how each moves.
fn dynamics(model: &Model) -> Vec<(&'static str, Shown)> {
    let start: Vec<Real> = model.variables.iter().map(|variable| variable.start()).collect();
    let mut fields = vec![("start", Shown::Text(model.describe_point(&start)))];
    let names = model.variables.iter().map(ToString::to_string);
    let diffusion = match &model.dynamics {
        Dynamics::Diffusion(diffusion) => diffusion,
        Dynamics::Euler(scheme) => &scheme.frozen,
        Dynamics::Kernel(laws) => {
            let rows = names.zip(laws).map(|(name, [mean, sd])| [name, written(model, mean), written(model, sd)]);
            fields.push(("steps", table(["state", "mean", "sd"], rows)));
            return fields;
        }
        _ => return fields,
    };
    fields.extend(diffusion.potential.iter().map(|potential| ("potential", Shown::Text(written(model, potential)))));
    let noise = |row: &[(usize, Expr)]| {
        row.iter()
            .map(|(column, size)| format!("{} dW{}", written(model, size), column + 1))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let rows =
        names.enumerate().map(|(k, name)| [name, written(model, &diffusion.drift[k]), noise(&diffusion.noise[k])]);
    let drift = if diffusion.potential.is_some() { "other drift" } else { "drift" };
    fields.push(("motion", table(["state", drift, "noise"], rows)));
    fields
}

/// A row for each branch. A worst case has a rate for each state, and its summary says which matter.
fn jumps(instance: &Instance) -> Option<(&'static str, Shown)> {
    let model = &*instance.model;
    let update = |update: &Update| {
        let word = update.value.as_constant().and_then(|code| label(model, update.variable, code));
        format!("{} -> {}", model.variables[update.variable], word.unwrap_or_else(|| written(model, &update.value)))
    };
    let row = |jump: &Jump, command: &Command, branch: &Branch| {
        let name = if jump.name.name.is_empty() { String::new() } else { jump.describe().replace('`', "") };
        let guard = if command.guard.as_constant().is_some_and(|truth| !truth.is_zero()) {
            String::new()
        } else {
            written(model, &command.guard)
        };
        [name, branch.updates.iter().map(update).collect::<Vec<_>>().join(", "), written(model, &branch.rate), guard]
    };
    if let Some(rows) = entries(model).filter(|_| instance.note.is_none()) {
        return Some(("jumps", table(["from", "to", "at"], rows)));
    }
    let rows = model.jumps.iter().flat_map(|jump| {
        let commands = jump.factors.iter().flatten();
        commands.flat_map(move |command| command.branches.iter().map(move |branch| row(jump, command, branch)))
    });
    (instance.note.is_none() && !model.jumps.is_empty())
        .then(|| ("jumps", table(["name", "update", "at", "when"], rows)))
}

/// The entries of a model that was made from a matrix or a record. Its jumps look up the state in lists.
fn entries(model: &Model) -> Option<impl Iterator<Item = [String; 3]>> {
    let [variable] = &model.variables[..] else { return None };
    let codes: Vec<i64> = match &variable.domain {
        Domain::Range(Some(lo), Some(hi)) => (*lo..=*hi).take(MAX_ROWS + 1).collect(),
        Domain::Set(codes) => codes.iter().copied().take(MAX_ROWS + 1).collect(),
        _ => return None,
    };
    let commands = || model.jumps.iter().flat_map(|jump| jump.factors.iter().flatten());
    let is_listed = model.jumps.iter().all(|jump| jump.name.name.is_empty() && jump.factors.len() == 1)
        && commands().flat_map(|command| &command.branches).any(|branch| matches!(branch.rate.op(), Op::Select));
    let entry = move |code: i64, command: &Command, branch: &Branch| {
        let at = |expr: &Expr| expr.at(&[code.into()]).ok();
        at(&command.guard).filter(|truth| !truth.is_zero())?;
        let rate = at(&branch.rate).filter(|rate| !rate.is_zero())?;
        let target = branch.updates.first().map_or(Some(code.into()), |update| at(&update.value))?;
        let [from, to] = [code.into(), target].map(|code| variable.meaning.datum(&code).to_string());
        Some([from, to, rate.to_string()])
    };
    let row = move |code| {
        commands()
            .flat_map(move |command| command.branches.iter().filter_map(move |branch| entry(code, command, branch)))
    };
    is_listed.then(|| codes.into_iter().flat_map(row))
}
