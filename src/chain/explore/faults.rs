//! Compiled code only flags a fault. Plain evaluation finds its cause, and puts it in words.

use super::code::{MAX_RATE, Site};
use crate::diag::{Cause, Diagnostic, Fallible, Span};
use crate::expr::{Evaluator, Tape};
use crate::model::{Clock, Domain, Model};
use crate::quantity::Real;

/// What is wrong with a branch in a state. `Ok` means that an unbounded variable has merely outgrown its bits.
pub fn diagnose(model: &Model, tape: &Tape, site: &Site, state: &[i64]) -> Fallible<()> {
    let (jump, place) = (model.jumps[site.jump as usize].describe(), model.describe(state));
    let within = |part: &str, error: Diagnostic| {
        error.because(Cause::Invalid).reworded(|cause| format!("{cause}, in the {part} of {jump} when {place}"))
    };
    let mut evaluator = Evaluator::new(tape);
    evaluator.move_to(state.iter().copied());
    evaluator.truth(site.guard).map_err(|error| within("guard", error))?;

    let noun = if model.clock() == Clock::Continuous { "rate" } else { "probability" };
    let rate = evaluator.value(site.rate).map_err(|error| within(noun, error))?;
    let bad_rate = |problem: &str| {
        Diagnostic::new(site.branch.rate_span, format!("the {noun} of {jump} is {problem} when {place}"))
            .with_label(format!("this is {rate}"))
    };
    if rate.interval().hi() > MAX_RATE {
        return Err(bad_rate(if rate.is_infinite() { "infinite" } else { "above the limit of 1e300" }));
    }
    if rate.is_negative() {
        return Err(bad_rate("negative").with_help("add a guard that disables the jump in that state"));
    }
    if !rate.is_positive() {
        return Err(bad_rate("too near 0 to tell whether the jump can happen")
            .with_help("add a guard that disables the jump where this is 0"));
    }

    for (update, &value) in site.branch.updates.iter().zip(&site.values) {
        let variable = &model.variables[update.variable];
        let code = evaluator.value(value).map_err(|error| within("update", error))?;
        if code.integer().is_some_and(|code| variable.domain.contains(code)) {
            continue;
        }
        let value = variable.meaning.datum(&code);
        let is_huge =
            matches!(variable.domain, Domain::Range(_, None)) && code.estimate().abs() >= Domain::LIMIT as f64;
        let problem = if is_huge {
            "past the limit of 2^60".to_owned()
        } else {
            format!("outside its domain {}", variable.range())
        };
        return Err(Diagnostic::new(
            update.span,
            format!("{jump} sets `{variable}` to {value}, {problem}, when {place}"),
        )
        .with_help("add a guard that disables the jump in that state, or widen the domain"));
    }
    Ok(())
}

pub fn too_fast(model: &Model, site: &Site, state: &[i64]) -> Diagnostic {
    let (jump, place) = (model.jumps[site.jump as usize].describe(), model.describe(state));
    Diagnostic::new(site.branch.rate_span, format!("the rate of {jump} is above the limit of 1e300 when {place}"))
}

pub fn wrong_total(model: &Model, span: Span, total: &Real, state: &[i64]) -> Diagnostic {
    Diagnostic::new(span, format!("the probabilities sum to {total}, not 1, when {}", model.describe(state)))
}

pub fn too_many_states(model: &Model, limit: usize) -> Diagnostic {
    with_advice(model, Diagnostic::new(model.span, format!("`{}` has more than {limit} states", model.name)))
}

pub fn too_much_memory(model: &Model, n_states: usize, n_edges: usize) -> Diagnostic {
    let message =
        format!("`{}` is too large for memory, with over {n_states} states and {n_edges} transitions", model.name);
    with_advice(model, Diagnostic::new(model.span, message))
}

fn with_advice(model: &Model, error: Diagnostic) -> Diagnostic {
    error.because(Cause::TooLarge).with_help(
        match model.variables.iter().find(|variable| matches!(variable.domain, Domain::Range(_, None))) {
            Some(variable) => {
                format!("if `{variable}` can grow for ever, bound it with `truncate`; else raise `--max-states`")
            }
            None => "make the model smaller, or raise the limit with `--max-states`".to_owned(),
        },
    )
}
