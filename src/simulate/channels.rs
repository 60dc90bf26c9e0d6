//! A model's jumps as floats: the weight of each way to move, and where it leads.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::{Measure, Plan};
use crate::diag::{Diagnostic, Fallible};
use crate::expr::Expr;
use crate::interval::Interval;
use crate::jit::floats::{Float, Graph, MAX_COUNT, Number, Numbers};
use crate::model::{Branch, Clock, Command, Domain, Dynamics, Jump, Model, Move, Variable};
use crate::quantity::Comparison;

/// Probabilities whose sum is further from 1 than this have not merely been rounded.
pub const SUM_TOLERANCE: f64 = 1e-11;
/// Sums of rates up to this do not overflow.
pub const MAX_TOTAL: f64 = 1e300;

pub struct Channels<'g> {
    /// The variables, which are the first rows of a block.
    pub state: Vec<Float<'g>>,
    pub numbers: Numbers<'g>,
    pub list: Vec<Channel<'g>>,
    /// Set in a state where a guard or a rate is at fault.
    pub fault: Float<'g>,
}

pub struct Channel<'g> {
    pub weight: Float<'g>,
    pub changes: Vec<Change<'g>>,
    /// What the observable earns when it fires.
    pub reward: Float<'g>,
    /// Set where it would be a fault to fire. That does not cover leaving a domain.
    pub fault: Float<'g>,
}

pub struct Change<'g> {
    pub variable: usize,
    pub value: Float<'g>,
    pub range: Interval,
}

/// The branches of one factor of a jump.
struct Factor<'g> {
    branches: Vec<Channel<'g>>,
    is_enabled: Float<'g>,
    guard_fault: Float<'g>,
    rate_fault: Float<'g>,
}

/// The least and the greatest code of a discrete variable.
pub fn codes(variable: &Variable) -> Interval {
    let end = |code: Option<i64>, missing: f64| code.map_or(missing, |code| code as f64);
    match &variable.domain {
        Domain::Range(lo, hi) => Interval::new(end(*lo, f64::NEG_INFINITY), end(*hi, f64::INFINITY)),
        Domain::Set(codes) => Interval::new(codes[0] as f64, codes[codes.len() - 1] as f64),
        Domain::Real(_) => Interval::ENTIRE,
    }
}

/// Those of its codes that a path may reach.
pub fn reach(variable: &Variable) -> Interval {
    codes(variable).max((-MAX_COUNT).into()).min(MAX_COUNT.into())
}

impl<'g> Channels<'g> {
    pub fn new(graph: &'g Graph, plan: &Plan) -> Fallible<Channels<'g>> {
        let model = plan.model;
        if let Some(variable) = model.variables.iter().find(|variable| (variable.initial as f64).abs() > MAX_COUNT) {
            return Err(Diagnostic::new(
                plan.span,
                format!("`{variable}` starts past a path's limit of {MAX_COUNT:e}"),
            ));
        }
        let state: Vec<Float> = (0..model.variables.len()).map(|row| graph.input(row)).collect();
        let numbers = Channels::numbers_at(graph, model, &state);
        let mut channels = Channels { state, numbers, list: Vec::new(), fault: graph.truth(false) };
        let weights = if let Measure::Average(f) = &plan.measure { &f.weights[..] } else { &[] };
        let mut faults = Vec::new();
        for jump in allowed_jumps(plan)?.iter() {
            let counting = weights.iter().filter(|(jumps, _)| jumps.contains(&jump.name));
            let rewards: Vec<Number> = counting.map(|(_, weight)| channels.numbers.lower(weight)).collect();
            let reward = graph.sum(rewards.iter().map(Number::float));
            let reward_fault = graph.any(rewards.iter().map(|reward| reward.fault));

            let factors: Vec<Factor> =
                jump.factors.iter().map(|factor| channels.factor(graph, model, factor)).collect();
            let is_enabled = !graph.any(factors.iter().map(|factor| !factor.is_enabled));
            faults.extend(factors.iter().map(|factor| factor.guard_fault | (is_enabled & factor.rate_fault)));
            let own = match <[Factor; 1]>::try_from(factors) {
                Ok([only]) => only.branches,
                Err(factors) => vec![channels.synchronised(graph, model, factors, is_enabled)],
            };
            channels.list.extend(own.into_iter().map(|own| Channel { reward, fault: own.fault | reward_fault, ..own }));
        }
        Ok(Channels { fault: graph.any(faults), ..channels })
    }

    pub fn numbers_at(graph: &'g Graph, model: &Model, state: &[Float<'g>]) -> Numbers<'g> {
        Numbers::discrete(graph, state.iter().copied().zip(model.variables.iter().map(reach)))
    }

    /// A function of the state, and where it has no finite value.
    pub fn value_of(&mut self, f: &Expr) -> (Float<'g>, Float<'g>) {
        let number = self.numbers.lower(f);
        (
            number.float(),
            if number.range.is_finite() { number.fault } else { number.fault | !number.float().is_finite() },
        )
    }

    fn factor(&mut self, graph: &'g Graph, model: &Model, commands: &[Command]) -> Factor<'g> {
        let (mut branches, mut guards, mut guard_faults, mut rate_faults) = (vec![], vec![], vec![], vec![]);
        for command in commands {
            let guard = self.numbers.lower(&command.guard);
            let is_enabled = guard.is_nonzero();
            let rates: Vec<Number> = command.branches.iter().map(|branch| self.numbers.lower(&branch.rate)).collect();
            let mut fault = graph.any(rates.iter().map(|rate| rate.fault | rate.versus_zero(Comparison::Less)));
            if matches!(model.dynamics, Dynamics::UniformChoice) {
                fault = fault | (graph.sum(rates.iter().map(Number::float)) - 1.0).abs().above(SUM_TOLERANCE);
            }
            for (branch, rate) in command.branches.iter().zip(rates) {
                branches.push(self.branch(graph, branch, is_enabled.select(rate.float(), 0.0)));
            }
            guards.push(is_enabled);
            guard_faults.push(guard.fault);
            rate_faults.push(is_enabled & fault);
        }
        let [is_enabled, guard_fault, rate_fault] = [guards, guard_faults, rate_faults].map(|masks| graph.any(masks));
        Factor { branches, is_enabled, guard_fault, rate_fault }
    }

    fn branch(&mut self, graph: &'g Graph, branch: &Branch, weight: Float<'g>) -> Channel<'g> {
        let values: Vec<Number> = branch.updates.iter().map(|update| self.numbers.whole(&update.value)).collect();
        let changes = branch.updates.iter().zip(&values);
        let changes = changes.map(|(update, value)| Change {
            variable: update.variable,
            value: value.float(),
            range: value.range,
        });
        let fault = graph.any(values.iter().map(|value| value.fault));
        Channel { weight, changes: changes.collect(), reward: graph.constant(0.0), fault }
    }

    /// The factors choose their branches independently, so their combinations are never listed.
    fn synchronised(
        &self,
        graph: &'g Graph,
        model: &Model,
        factors: Vec<Factor<'g>>,
        is_enabled: Float<'g>,
    ) -> Channel<'g> {
        let (mut product, mut faults, mut changes) = (graph.constant(1.0), Vec::new(), BTreeMap::new());
        for Factor { branches, .. } in factors {
            let (place, total) = match &branches[..] {
                [only] => (graph.constant(0.0), only.weight),
                _ => graph.pick(&branches.iter().map(|branch| branch.weight).collect::<Vec<_>>(), true),
            };
            product = product * total;
            for (k, branch) in branches.into_iter().enumerate() {
                let is_taken = place.equals(k as f64);
                faults.push(is_taken & branch.fault);
                for Change { variable, value, range } in branch.changes {
                    let unchanged =
                        || Change { variable, value: self.state[variable], range: reach(&model.variables[variable]) };
                    let change = changes.entry(variable).or_insert_with(unchanged);
                    (change.value, change.range) = (is_taken.select(value, change.value), change.range.hull(range));
                }
            }
        }
        let (weight, changes) = (is_enabled.select(product, 0.0), changes.into_values().collect());
        Channel { weight, changes, reward: graph.constant(0.0), fault: graph.any(faults) }
    }
}

/// A truncated generator's constraint goes into its guards. A truncated chain still takes the step, and stays.
fn allowed_jumps<'a>(plan: &Plan<'a>) -> Fallible<Cow<'a, [Jump]>> {
    let model = plan.model;
    if model.constraint.is_none() || model.clock() == Clock::Discrete {
        return Ok(Cow::Borrowed(&model.jumps));
    }
    let moves = model.moves().ok_or_else(|| {
        Diagnostic::new(plan.span, format!("`{}` has too many combinations of jumps to truncate its paths", model.name))
    })?;
    let jump = |Move { jump, guard, rate, updates }| {
        let branches = vec![Branch { rate, rate_span: model.span, updates }];
        Jump {
            name: model.jumps[jump].name.clone(),
            factors: vec![vec![Command { span: model.span, guard, branches }]],
        }
    };
    Ok(moves.into_iter().map(jump).collect())
}

/// The totals of the weights that are no fault, other than 0.
pub fn sound_totals(dynamics: &Dynamics) -> Interval {
    match *dynamics {
        Dynamics::Chain { stays } => Interval::new(if stays { 0.0 } else { 1.0 - SUM_TOLERANCE }, 1.0 + SUM_TOLERANCE),
        _ => Interval::new(0.0, MAX_TOTAL),
    }
}
