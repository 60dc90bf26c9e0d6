//! The finite chains that stand in for a model inside a box.

use std::sync::Arc;

use super::{Tailed, no_certificate};
use crate::chain::Chain;
use crate::diag::Fallible;
use crate::expr::{Expr, JumpSet};
use crate::interval::{Interval, parse_decimal};
use crate::model::{Branch, Command, Domain, Dynamics, Jump, Meaning, Model, Move, Update, Variable};
use crate::prove::{Cell, Prover, enclose};
use crate::quantity::Comparison;

/// The most states of a box.
const MAX_VOLUME: f64 = 3e6;

/// The model without the jumps that leave an outer box. It is irreducible, it has every reachable state of the inner box,
/// and it has all of those states' jumps.
pub struct Boxed {
    pub chain: Chain,
    pub inner: Vec<i64>,
    pub outer: Vec<i64>,
}

fn volume(cells: &[Cell]) -> f64 {
    cells.iter().map(|cell| cell.intervals().iter().map(|side| side.width() + 1.0).product::<f64>()).sum()
}

impl Tailed<'_> {
    pub(super) fn fits(&self, limits: &[i64]) -> bool {
        volume(&self.space.inside(limits)) <= MAX_VOLUME.min(0.5 * self.context.state_limit() as f64)
    }

    fn is_within(&self, limits: &[i64]) -> Expr {
        let size = |index: usize| self.space.model.variable(index).apply(crate::quantity::Unary::Abs);
        Expr::all(
            self.space
                .free()
                .into_iter()
                .zip(limits)
                .map(|(index, &limit)| size(index).is(Comparison::LessOrEqual, Expr::constant(limit))),
        )
    }

    /// The least box. That it exists shows that there is one closed class.
    pub fn around_the_core(&self) -> Fallible<Boxed> {
        self.boxed(self.least_limits())
    }

    /// A chain on a box outside which the function, and the chance of being there, are negligible.
    pub fn nearly_all(&self, function: &Expr) -> Fallible<Chain> {
        let size = function.clone().apply(crate::quantity::Unary::Abs) + Expr::constant(1);
        self.boxed(self.limits_for(&size, 1e-20)).map(|boxed| boxed.chain)
    }

    fn least_limits(&self) -> Vec<i64> {
        self.space
            .free()
            .iter()
            .zip(&self.tail.core)
            .map(|(&index, &core)| core.max(self.space.model.variables[index].initial.abs()))
            .collect()
    }

    /// Limits outside which the function over U, times μ[U], is about `tolerance` at most, if such a box fits.
    pub(super) fn limits_for(&self, function: &Expr, tolerance: f64) -> Vec<i64> {
        let (mut limits, mut prover, share) =
            (self.least_limits(), Prover::default(), function.clone() / self.tail.u.clone());
        let mut pending: Vec<usize> = (0..limits.len()).collect();
        while !pending.is_empty() {
            pending.retain(|&k| {
                let mut alone = vec![Domain::LIMIT; limits.len()];
                alone[k] = limits[k];
                let beyond: Vec<Cell> = self
                    .space
                    .outside(&alone)
                    .into_iter()
                    .filter(|cell| cell.intervals().iter().all(|side| side.abs().lo() < 1e18))
                    .collect();
                let (size, mut larger) = (prover.magnitude(&share, &beyond) * self.tail.moment, limits.clone());
                larger[k] += larger[k] / 4 + 4;
                let grows = size > tolerance && size.is_finite() && self.fits(&larger);
                limits = if grows { larger } else { std::mem::take(&mut limits) };
                grows
            });
        }
        limits
    }

    pub(super) fn boxed(&self, inner: Vec<i64>) -> Fallible<Boxed> {
        let (space, model) = (self.space, &self.space.model);
        let lacking =
            |reason: &str| no_certificate(self.span, format!("`{}` has unbounded states, and {reason}", model.name));
        let cells = space.inside(&inner);
        let reach = |(index, limit): (usize, &i64)| {
            let updates = space.moves.iter().flat_map(|own| &own.updates).filter(|update| update.variable == index);
            let targets = updates.flat_map(|update| cells.iter().map(|cell| enclose(&update.value, &cell.intervals())));
            targets.fold(Interval::point(*limit as f64), Interval::hull).magnitude().min(1e18).ceil() as i64
        };
        let outer: Vec<i64> = space.free().into_iter().zip(&inner).map(reach).collect();
        if volume(&space.inside(&outer)) > 4.0 * MAX_VOLUME {
            return Err(lacking("the box that holds most of its law is too large"));
        }
        let constraint = Expr::all(model.constraint.clone().into_iter().chain([self.is_within(&outer)]));
        let chain = Chain::new(Arc::new(Model { constraint: Some(constraint), ..Model::clone(model) }), &self.context)?;
        let free = space.free();
        let is_inner = |codes: Vec<i64>| free.iter().zip(&inner).all(|(&index, &limit)| codes[index].abs() <= limit);
        if (0..chain.n_states()).filter(|&x| is_inner(chain.codes(x))).count() as f64 != volume(&cells) {
            return Err(lacking("it could not be told which states of a box are reachable"));
        }
        if chain.is_irreducible() {
            Ok(Boxed { chain, inner, outer })
        } else {
            Err(lacking("not all the states of a box lead to one another"))
        }
    }

    /// The jumps that take move `k` out of the box. Whatever counts the move counts them too.
    pub(super) fn exits(&self, k: usize) -> JumpSet {
        let own = &self.space.model.jumps[self.space.moves[k].jump].name;
        JumpSet { name: own.name.clone(), indices: [&own.indices[..], &[i64::MIN, k as i64]].concat() }
    }

    /// The box, and one more state for all that is outside it, where a last variable is 1. That state leads back to the
    /// initial one, very slowly, if it `returns`.
    pub(super) fn with_exit(&self, outer: &[i64], returns: bool) -> Fallible<Chain> {
        let (model, span) = (&self.space.model, self.span);
        let (flag, is_within) = (model.variables.len(), self.is_within(outer));
        let set = |variable: usize, value: i64| Update { variable, value: Expr::constant(value), span };
        let leaving: Vec<Update> = model
            .variables
            .iter()
            .enumerate()
            .map(|(index, own)| set(index, own.initial))
            .chain([set(flag, 1)])
            .collect();
        let jump = |name: JumpSet, guard: Expr, rate: Expr, updates: Vec<Update>| Jump {
            name,
            factors: vec![vec![Command { span, guard, branches: vec![Branch { rate, rate_span: span, updates }] }]],
        };
        let both = |(k, own): (usize, &Move)| {
            let happens = model.variable(flag).negation().and(own.can_happen());
            let inside = jump(
                model.jumps[own.jump].name.clone(),
                happens.clone().and(own.after(&is_within)),
                own.rate.clone(),
                own.updates.clone(),
            );
            [
                inside,
                jump(self.exits(k), happens.and(own.after(&is_within).negation()), own.rate.clone(), leaving.clone()),
            ]
        };
        let slowly = Expr::constant(parse_decimal("1e-30").expect("it is a decimal"));
        let back = jump(
            JumpSet { name: "(return)".into(), indices: Vec::new() },
            model.variable(flag),
            slowly,
            vec![set(flag, 0)],
        );
        let outside = Variable {
            name: "outside".into(),
            index: None,
            domain: Domain::between(0, 1),
            meaning: Meaning::Truth,
            initial: 0,
        };
        let extended = Model {
            variables: model.variables.iter().cloned().chain([outside]).collect(),
            jumps: self.space.moves.iter().enumerate().flat_map(both).chain(returns.then_some(back)).collect(),
            dynamics: if matches!(model.dynamics, Dynamics::Generator) {
                Dynamics::Generator
            } else {
                Dynamics::Chain { stays: true }
            },
            constraint: None,
            wait: None,
            sample: None,
            ..Model::clone(model)
        };
        Chain::new(Arc::new(extended), &self.context)
    }
}
