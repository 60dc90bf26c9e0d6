//! Proposes a function g = Π kᵢ^|xᵢ|, perhaps with a weight for each phase, whose growth Ag/g is low outside a box.
//! Nothing here is trusted.

use super::Unlisted;
use crate::expr::{Expr, sum};
use crate::interval::Rational;
use crate::model::Move;
use crate::prove::{Floats, simplest};
use crate::quantity::{Comparison, Real, Unary};

const MAX_PHASES: usize = 8;

/// Some states outside a box: for each, a potential, and each move's rate and change in every feature.
pub struct Sample {
    rows: Vec<Vec<f64>>,
    n_features: usize,
    shares: Vec<f64>,
}

impl Unlisted {
    /// The exponents of g: |xᵢ| for each free variable, and then whether each small variable has each of its values.
    pub(super) fn features(&self) -> Vec<Expr> {
        let (free, model) = (self.free(), &self.model);
        let mut phases = Vec::new();
        for index in (0..model.variables.len()).filter(|index| !free.contains(index)) {
            let values: Option<indexmap::IndexSet<&Rational>> =
                self.cover.iter().map(|cell| cell.0[index].only_value()).collect();
            phases.extend(
                values
                    .into_iter()
                    .flatten()
                    .map(|value| model.variable(index).is(Comparison::Equal, Expr::constant(value.clone()))),
            );
        }
        free.iter()
            .map(|&index| model.variable(index).apply(Unary::Abs))
            .chain(phases.into_iter().take(MAX_PHASES))
            .collect()
    }

    pub(super) fn geometric(&self, bases: &[Rational]) -> Expr {
        powers(bases, self.features().into_iter())
    }

    /// The greatest Ag/g that the shares allow, where each move's rate also has the factor `tilt`.
    pub(super) fn growth(&self, bases: &[Rational], tilt: &dyn Fn(&Move) -> Expr) -> Expr {
        let features = self.features();
        sum(self.moves.iter().map(|own| {
            let gain = tilt(own) * powers(bases, changes(own, &features)) - Expr::constant(1);
            let share = Expr::constant(self.shares.get(own.jump).cloned().unwrap_or(Real::ZERO));
            own.times(gain.clone() + share * gain.apply(Unary::Abs))
        }))
    }

    pub(super) fn sample(&self, limits: &[i64], potential: &Expr, tilt: &dyn Fn(&Move) -> Expr) -> Sample {
        let features = self.features();
        let (cells, mut random) = (self.outside(limits), fastrand::Rng::with_seed(1));
        let reach = limits.iter().copied().max().unwrap_or(1) as f64;
        let mut points = Vec::new();
        for round in 0..(12 * limits.len().pow(2))
            .max(240 * limits.len().saturating_sub(1) / cells.len().max(1))
            .min(2000 / cells.len().max(1))
            .max(2)
        {
            for sides in cells.iter().map(|cell| cell.intervals()) {
                let coordinate = |side: &crate::interval::Interval| {
                    let (near, sign) = (
                        0f64.clamp(side.lo(), side.hi()),
                        if side.hi() <= 0.0 || (side.lo() < 0.0 && random.bool()) { -1.0 } else { 1.0 },
                    );
                    let distance = [0.0, 1.0, random.f64() * reach, reach * 10f64.powf(6.0 * random.f64())]
                        [if round == 0 { 0 } else { random.usize(..4) }];
                    (near + sign * if round == 1 { 1e6 * reach } else { distance }).round().clamp(side.lo(), side.hi())
                };
                points.push(sides.iter().map(coordinate).collect());
            }
        }
        let per_move = |own: &Move| {
            [own.times(Expr::constant(1)), own.times(tilt(own))]
                .into_iter()
                .chain(changes(own, &features))
                .collect::<Vec<_>>()
        };
        let outputs: Vec<Expr> =
            std::iter::once(potential.clone()).chain(self.moves.iter().flat_map(per_move)).collect();
        let shares = self.moves.iter().map(|own| self.shares.get(own.jump).map_or(0.0, Real::estimate)).collect();
        Sample { rows: Floats::new(&outputs).at(&points), n_features: features.len(), shares }
    }
}

fn changes(own: &Move, features: &[Expr]) -> impl Iterator<Item = Expr> {
    features.iter().map(|feature| match own.after(feature) {
        after if after.address() == feature.address() => Expr::constant(0),
        after => after - feature.clone(),
    })
}

/// Features beyond the last base take no part.
fn powers(bases: &[Rational], exponents: impl Iterator<Item = Expr>) -> Expr {
    bases
        .iter()
        .zip(exponents)
        .fold(Expr::constant(1), |product, (base, exponent)| product * Expr::constant(base.clone()).pow(exponent))
}

impl Sample {
    /// The greatest of potential + Ag/g, for g with these logarithms of kᵢ; per jump if `is_relative`.
    pub fn worst(&self, logs: &[f64], is_relative: bool) -> f64 {
        let in_row = |row: &Vec<f64>| {
            let (mut growth, mut total) = (row[0], 1e-300);
            for (own, share) in
                row[1..].chunks(self.n_features + 2).zip(&self.shares).filter(|(own, _)| own[0] > 1e-100)
            {
                let change: f64 = own[2..].iter().zip(logs).map(|(change, log)| change * log).sum();
                let gain = own[1] * change.exp_m1() + (own[1] - own[0]);
                (growth, total) = (growth + gain + share * gain.abs(), total + own[0]);
            }
            if is_relative { growth / total } else { growth }
        };
        self.rows.iter().map(in_row).fold(f64::NEG_INFINITY, f64::max)
    }
}

/// A random search among positive vectors, in steps of their logarithms.
pub fn least(start: Vec<f64>, objective: impl Fn(&[f64]) -> f64) -> Vec<f64> {
    let (mut random, mut step) = (fastrand::Rng::with_seed(1), 1.0);
    let (mut value, n, mut best) = (objective(&start), start.len(), start);
    for _ in 0..(60 * n * n).min(3000) {
        let common = if random.bool() { 2.0 * random.f64() - 1.0 } else { 0.0 };
        let direction: Vec<f64> = (0..n).map(|_| common + (2.0 * random.f64() - 1.0) * random.f64().powi(2)).collect();
        let moved = |sign: f64| {
            best.iter()
                .zip(&direction)
                .map(|(x, d)| (x * (sign * step * d).exp()).clamp(1e-7, 20.0))
                .collect::<Vec<_>>()
        };
        match [1.0, -1.0].map(moved).into_iter().map(|next| (objective(&next), next)).find(|(own, _)| *own < value) {
            Some(better) => ((value, best), step) = (better, (1.5 * step).min(2.0)),
            None => step *= 1.0 - 0.25 / n as f64,
        }
    }
    best
}

pub fn bases(logs: &[f64]) -> Vec<Rational> {
    logs.iter().map(|log| Rational::ONE + simplest(log.exp_m1(), 1e-5 * log.exp_m1())).collect()
}
