//! Chains and models that have this chain's edges, at other rates.

use std::sync::Arc;

use super::moves::{Kind, Moves};
use super::{Chain, Reward};
use crate::cache::Cache;
use crate::expr::Expr;
use crate::interval::{Ball, rational_of};
use crate::model::{Clock, Model};
use crate::quantity::{Binary, Real};

impl Chain {
    /// The same states with other moves.
    pub(super) fn with_moves(&self, model: Arc<Model>, moves: Moves) -> Chain {
        let (layout, states) = (Arc::clone(&self.layout), Arc::clone(&self.states));
        Chain { model, layout, states, moves, classes: Cache::default(), balance: Cache::default() }
    }

    /// The chain of a generator that differs only by a positive factor on each jump. `None` if a rate gets too large.
    pub fn scaled(&self, model: Arc<Model>, factors: &[Real]) -> Option<Chain> {
        let scaled = |kind: &Kind| {
            let rate = kind
                .jump
                .map_or(Ok(kind.rate.clone()), |jump| Binary::Mul.apply(&kind.rate, &factors[jump as usize]))
                .ok()?;
            (rate.interval().hi() < 1e290).then(|| Kind { jump: kind.jump, ball: rate.ball(), rate })
        };
        let kinds = Arc::new(self.moves.kinds.iter().map(scaled).collect::<Option<_>>()?);
        Some(self.with_moves(model, Moves { kinds, ..self.moves.clone() }))
    }

    /// The model with each edge's rate multiplied by `factor(edge, jump)`, and in discrete time scaled to sum to 1; and
    /// the least and the greatest factor of each jump. Each jump of the model must be a single move.
    pub fn rerated(&self, factor: impl Fn(usize, Option<usize>) -> Real) -> (Model, Vec<[f64; 2]>) {
        let (mut model, is_discrete) = (self.model().clone(), self.clock() == Clock::Discrete);
        let mut tables = vec![Vec::new(); model.jumps.len()];
        let mut ranges = vec![[f64::INFINITY, 0.0]; model.jumps.len()];
        for x in 0..self.n_states() {
            let (codes, jump) =
                (Arc::new(self.codes(x)), |edge: usize| self.moves.kind(edge).jump.map(|jump| jump as usize));
            let mut values: Vec<Real> = self.graph().row(x).map(|edge| factor(edge, jump(edge))).collect();
            if is_discrete {
                // The table holds the probabilities themselves, so that they sum to exactly 1.
                let shares = values
                    .iter()
                    .zip(self.graph().row(x))
                    .map(|(factor, edge)| rational_of(factor.estimate() * self.moves.kind(edge).float()));
                let shares: Vec<_> = shares.collect();
                let total = shares.iter().fold(crate::interval::Rational::ZERO, |total, share| total + share);
                values = shares.into_iter().map(|share| (share / &total).into()).collect();
            }
            for (edge, value) in self.graph().row(x).zip(values) {
                let Some(jump) = jump(edge) else { continue };
                let ratio = value.estimate() / if is_discrete { self.moves.kind(edge).float() } else { 1.0 };
                ranges[jump] = [ranges[jump][0].min(ratio), ranges[jump][1].max(ratio)];
                tables[jump].push((Arc::clone(&codes), value));
            }
        }
        for (jump, mut table) in model.jumps.iter_mut().zip(tables).filter(|(_, table)| !table.is_empty()) {
            table.sort_by(|a, b| a.0.cmp(&b.0));
            let (rate, looked_up) = (&mut jump.factors[0][0].branches[0].rate, lookup(self.model(), &table, 0));
            let is_on = rate.clone().is(crate::quantity::Comparison::NotEqual, Expr::constant(0));
            *rate = if is_discrete { is_on.then_else(looked_up, Expr::constant(0)) } else { rate.clone() * looked_up };
        }
        (model, ranges)
    }
}

/// A formula for a table that is sorted by state, and whose states agree before variable `index`. It bisects.
fn lookup(model: &Model, table: &[(Arc<Vec<i64>>, Real)], index: usize) -> Expr {
    let (first, last) = (&table[0], &table[table.len() - 1]);
    if table.iter().all(|(_, value)| *value == first.1) {
        return Expr::constant(first.1.clone());
    }
    if first.0[index] == last.0[index] {
        return lookup(model, table, index + 1);
    }
    let cut = table[table.len() / 2].0[index].max(first.0[index] + 1);
    let (below, above) = table.split_at(table.partition_point(|(codes, _)| codes[index] < cut));
    let is_below = model.variable(index).is(crate::quantity::Comparison::Less, Expr::constant(cut));
    is_below.then_else(lookup(model, below, index), lookup(model, above, index))
}

impl Reward<'_> {
    /// For each edge, the factor e^(c·weight) g(y)/g(x) by which the tilted model changes its rate.
    pub fn tilts(&self, c: f64, logarithms: &[Ball]) -> Vec<f64> {
        let exponent = |(edge, (x, y)): (usize, (usize, usize))| {
            (logarithms[y] - logarithms[x] + Ball::point(c) * self.weight(x, edge)).estimate()
        };
        self.chain()
            .graph()
            .pairs()
            .enumerate()
            .map(exponent)
            .map(|exponent| exponent.clamp(-200.0, 200.0).exp())
            .collect()
    }
}
