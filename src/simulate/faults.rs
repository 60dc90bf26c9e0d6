//! An engine only knows where a path went wrong. Exact evaluation in that state finds why, and puts it in words.

use super::channels::{MAX_TOTAL, SUM_TOLERANCE};
use super::schemes::diffusion_of;
use super::{Halt, MAX_CELLS, Measure, Plan, Point, waits};
use crate::diag::{Cause, Diagnostic, Fallible, Span};
use crate::expr::{Expr, sum};
use crate::jit::floats::MAX_COUNT;
use crate::model::{Branch, Clock, Command, Dynamics, Jump, Model};
use crate::quantity::{Binary, Real};

const ADD_A_GUARD: &str = "add a guard that disables the jump in that state";

/// To six digits, for a message.
fn rough(x: f64) -> Real {
    super::decimal(x, 6)
}

pub(super) fn explain(plan: &Plan, halt: Halt) -> Diagnostic {
    match halt {
        Halt::Fault(point) => Scene::new(plan, &point).fault(),
        Halt::Endless(point, true) => {
            let place = Scene::new(plan, &point).place;
            Diagnostic::new(plan.span, format!("a path seems to explode: its jumps come ever faster {place}"))
                .with_help("stop at an earlier time, or bound the state with `truncate`")
        }
        Halt::Endless(point, false) => {
            let (place, limit) = (Scene::new(plan, &point).place, rough(plan.max_steps()));
            Diagnostic::new(
                plan.span,
                format!("a path is on course to pass the limit of {limit} jumps; it was left {place}"),
            )
            .with_help("stop at an earlier time, or bound the state with `truncate` if it grows for ever")
        }
        Halt::Refused(error) => error,
        Halt::Spent(_) | Halt::Cancelled => unreachable!("only a trial is spent, and an earlier failure comes first"),
    }
}

pub(super) fn too_many_steps(plan: &Plan) -> Diagnostic {
    let (steps, limit) = (rough((plan.end() / plan.dt).min(f64::MAX)), rough(plan.max_steps()));
    Diagnostic::new(plan.span, format!("a path would take {steps} steps, and the limit for so many paths is {limit}"))
}

pub(super) fn too_long(plan: &Plan, time: f64) -> Diagnostic {
    Diagnostic::new(plan.span, format!("this path passes the limit of {MAX_CELLS} numbers at time {}", rough(time)))
        .with_help("stop earlier, or use `ensemble` to read paths at chosen times")
}

struct Scene<'a> {
    plan: &'a Plan<'a>,
    model: &'a Model,
    state: Vec<Expr>,
    /// The time and the state, in words.
    place: String,
    time: f64,
    /// Whether the state is far larger than any model means it to be.
    is_huge: bool,
}

impl<'a> Scene<'a> {
    fn new(plan: &'a Plan, Point { time, state }: &Point) -> Scene<'a> {
        let model = plan.model;
        let to_digits = |digits: usize| state.iter().map(move |&x| super::decimal(x, digits));
        let shown: Vec<Real> = to_digits(if model.is_continuous() { 6 } else { 17 }).collect();
        let when =
            if model.clock() == Clock::Discrete { format!("step {time}") } else { format!("time {}", rough(*time)) };
        let place = format!("at {when}, when {}", model.describe_point(&shown));
        let is_huge = state.iter().any(|x| x.abs() > 1e30);
        Scene { time: *time, is_huge, plan, model, state: to_digits(17).map(Expr::constant).collect(), place }
    }

    fn fault(&self) -> Diagnostic {
        let checked = if self.model.is_continuous() { self.motion() } else { self.jumps() };
        let error = checked.and_then(|()| self.observables()).err().unwrap_or_else(|| {
            let problem = match self.model.is_continuous() {
                true if self.is_huge => "the path blows up",
                true => "the path overflows, or something has no value within its step,",
                false if self.model.wait.is_some() => "a wait overflows, or has too many phases,",
                false => "a number overflows",
            };
            self.error(self.plan.span, problem)
        });
        match diffusion_of(&self.model.dynamics) {
            Some(_) => {
                error.with_help(format!("the step dt = {} may be too long; try a shorter one", rough(self.plan.dt)))
            }
            None => error,
        }
    }

    fn error(&self, span: Span, problem: &str) -> Diagnostic {
        Diagnostic::new(span, format!("{problem} {}", self.place))
    }

    /// `part` says what it is the value of.
    fn value(&self, expr: &Expr, part: &str) -> Fallible<Real> {
        expr.substituted(&self.state).fixed_value().map_err(|error| {
            error.because(Cause::Invalid).reworded(|cause| format!("{cause}, in {part} {}", self.place))
        })
    }

    fn observables(&self) -> Fallible<()> {
        let functions = match &self.plan.measure {
            Measure::Average(f) => {
                std::iter::once(&f.state).chain(f.weights.iter().map(|(_, weight)| weight)).collect()
            }
            Measure::Values(functions) => functions.iter().collect(),
            Measure::Path => Vec::new(),
        };
        functions.into_iter().try_for_each(|f| match self.value(f, "the observable")?.interval() {
            value if value.is_finite() || self.model.is_continuous() => Ok(()),
            _ => Err(self.error(self.plan.span, "the observable overflows")),
        })
    }

    fn motion(&self) -> Fallible<()> {
        // One sum has the faults of all its terms, and reads what they share only once.
        let each =
            |terms: &mut dyn Iterator<Item = &Expr>, part: &str| self.value(&sum(terms.cloned()), part).map(drop);
        if let Some(diffusion) = diffusion_of(&self.model.dynamics) {
            each(&mut diffusion.potential.iter(), "the potential")?;
            each(&mut diffusion.drift.iter(), "the drift")?;
            each(&mut diffusion.noise.iter().flatten().map(|(_, entry)| entry), "the noise")?;
        }
        match &self.model.dynamics {
            Dynamics::Metropolis(sampler) => self.value(&sampler.energy, "the potential").map(drop),
            Dynamics::Kernel(laws) => {
                each(&mut laws.iter().flatten(), "the step")?;
                laws.iter().zip(&self.model.variables).try_for_each(|([_, deviation], variable)| {
                    match self.value(deviation, "the step")?.is_negative() {
                        true => {
                            Err(self
                                .error(self.model.span, &format!("the standard deviation of `{variable}` is negative")))
                        }
                        false => Ok(()),
                    }
                })
            }
            _ => Ok(()),
        }
    }

    fn jumps(&self) -> Fallible<()> {
        let model = self.model;
        let total = model.jumps.iter().try_fold(Real::ZERO, |total, jump| Ok(add(&total, &self.jump(jump)?)))?;
        match model.dynamics {
            _ if total.is_zero() => Ok(()),
            Dynamics::Chain { stays: true } if total.estimate() <= 1.0 => Ok(()),
            Dynamics::Chain { .. } => self.sums_to_one(&total, model.span).map_err(|error| match total.estimate() {
                ..1.0 => error.with_help("write `stay` in the block to leave the rest of the probability where it is"),
                _ => error,
            }),
            _ => model.wait.iter().flat_map(waits::parameters).try_for_each(|x| self.value(x, "the wait").map(drop)),
        }
    }

    fn sums_to_one(&self, total: &Real, span: Span) -> Fallible<()> {
        match (total.estimate() - 1.0).abs() > SUM_TOLERANCE / 2.0 {
            true => Err(self.error(span, &format!("the probabilities sum to {total}, not 1,"))),
            false => Ok(()),
        }
    }

    /// Gives the jump's total weight.
    fn jump(&self, jump: &Jump) -> Fallible<Real> {
        let (name, mut enabled) = (jump.describe(), Vec::<Vec<&Command>>::new());
        for factor in &jump.factors {
            let guards = factor.iter().map(|command| self.value(&command.guard, &format!("the guard of {name}")));
            let guards = guards.collect::<Fallible<Vec<Real>>>()?;
            enabled.push(factor.iter().zip(guards).filter(|(_, guard)| !guard.is_zero()).map(|(own, _)| own).collect());
        }
        if enabled.iter().any(Vec::is_empty) {
            return Ok(Real::ZERO);
        }
        enabled.iter().try_fold(Real::ONE, |product, commands| {
            let total = commands
                .iter()
                .try_fold(Real::ZERO, |total, command| Ok(add(&total, &self.command(command, &name)?)))?;
            Ok(Binary::Mul.apply(&product, &total).expect("weights are finite"))
        })
    }

    fn command(&self, command: &Command, name: &str) -> Fallible<Real> {
        let total =
            command.branches.iter().try_fold(Real::ZERO, |total, own| Ok(add(&total, &self.branch(own, name)?)))?;
        if matches!(self.model.dynamics, Dynamics::UniformChoice) {
            self.sums_to_one(&total, command.span)?;
        }
        Ok(total)
    }

    fn branch(&self, branch: &Branch, name: &str) -> Fallible<Real> {
        let noun = if self.model.clock() == Clock::Continuous { "rate" } else { "probability" };
        let rate = self.value(&branch.rate, &format!("the {noun} of {name}"))?;
        let bad_rate = |problem: &str| {
            self.error(branch.rate_span, &format!("the {noun} of {name} is {problem}"))
                .with_label(format!("this is {rate}"))
        };
        if rate.is_negative() {
            return Err(bad_rate("negative").with_help(ADD_A_GUARD));
        }
        if rate.estimate() > MAX_TOTAL {
            let hint = if self.time > 0.0 { ", so the path seems to explode," } else { "" };
            return Err(bad_rate(&format!("above the limit of {MAX_TOTAL:e}{hint}")));
        }
        for update in branch.updates.iter().filter(|_| rate.is_positive()) {
            let variable = &self.model.variables[update.variable];
            let code = self.value(&update.value, &format!("the update of {name}"))?;
            let sets = |problem: String| {
                self.error(
                    update.span,
                    &format!("{name} sets `{variable}` to {}, {problem},", variable.meaning.datum(&code)),
                )
            };
            if code.estimate().abs() > MAX_COUNT && super::channels::codes(variable).contains(code.estimate()) {
                return Err(sets(format!("past a path's limit of {MAX_COUNT:e}")));
            }
            if !code.integer().is_some_and(|code| variable.domain.contains(code)) {
                return Err(sets(format!("outside its domain {}", variable.range())).with_help(ADD_A_GUARD));
            }
        }
        Ok(rate)
    }
}

fn add(a: &Real, b: &Real) -> Real {
    Binary::Add.apply(a, b).expect("weights are finite")
}
