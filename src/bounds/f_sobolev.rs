//! Theorem B.2, repaired. If μ[g² F(g²)] ≤ E(g) whenever μ[g²] = 1, then for every a,
//! Λ(c) ≤ a + μ[Ψ(c f - a)], where Ψ(v) is the supremum of tv - tF(t) over t ≥ 0, and tF(t) is 0 at 0.

use super::{Atoms, descend};
use crate::expr::{Derivatives, Expr, SpaceId};
use crate::interval::{Interval, Rational};
use crate::prove::{Cell, Outcome, Prover, Side, enclose};
use crate::quantity::{Comparison, Unary};

/// The ratio between one value of log t and the next. It costs a few millionths of the bias.
const FINENESS: f64 = 1.006;

/// Upper bounds on Ψ at rising values of v. Ψ is convex and never falls, so chords bound it between them.
pub struct Conjugate {
    knots: Vec<(f64, f64)>,
    /// About F(1) + F′(1), the v that puts the supremum at t = 1.
    centre: f64,
}

impl Conjugate {
    /// F is an expression in variable 0. `None` if tF(t) could not be bounded from below.
    pub fn new(function: &Expr) -> Option<Conjugate> {
        let t = Expr::variable(SpaceId::SCRATCH, 0);
        let (slope, logs) = (Derivatives::new(0).of(function), || {
            (0..).map(|k| 1e-7 * FINENESS.powi(k)).take_while(|&log| log < 300.0)
        });
        let mut grid: Vec<f64> = logs().flat_map(|log| [log, -log]).map(f64::exp).chain([1.0]).collect();
        grid.sort_by(f64::total_cmp);
        let (tangent, bend) = (function.clone() + t.clone() * slope.clone(), Derivatives::new(0).of(&slope));
        let at = |expr: &Expr, t: f64| enclose(expr, &[t.into()]);
        let is_convex =
            (slope.clone() + slope.clone() + t.clone() * bend).is(Comparison::GreaterOrEqual, Expr::constant(0));
        let mut knots: Vec<(f64, f64)> = if holds_above_zero(&function.is_defined().and(is_convex)) {
            // The supremum for the slope at t is at t, or else at 0.
            grid.iter().map(|&t| (at(&tangent, t).lo(), (at(&slope, t) * t * t).hi().max(0.0))).collect()
        } else {
            holds_above_zero(&function.is_defined()).then_some(())?;
            by_cells(
                function,
                &grid,
                grid.iter().step_by(8).flat_map(|&t| [at(&tangent, t).mid(), at(function, t).mid()]),
            )
        };
        knots.retain(|(v, psi)| (v + psi).is_finite());
        knots.sort_by(|a, b| a.0.total_cmp(&b.0));
        knots.dedup_by(|next, kept| next.0 == kept.0);
        (!knots.is_empty()).then(|| Conjugate { knots, centre: at(&tangent, 1.0).mid() })
    }

    fn at(&self, v: f64) -> f64 {
        match self.knots.partition_point(|knot| knot.0 < v) {
            0 => self.knots[0].1,
            k if k == self.knots.len() => f64::INFINITY,
            k => {
                let [(left, low), (right, high)] = [self.knots[k - 1], self.knots[k]];
                ((Interval::point(v) - left) / (Interval::point(right) - left) * (Interval::point(high) - low) + low)
                    .hi()
            }
        }
    }
}

fn holds_above_zero(condition: &Expr) -> bool {
    let t = Expr::variable(SpaceId::SCRATCH, 0);
    let half_line = [Cell(vec![Side { lo: Some(Rational::ZERO), ..Side::REALS }])];
    let plain = t.clone().is(Comparison::LessOrEqual, Expr::constant(0)).or(condition.clone());
    let is_proved =
        |condition: &Expr, cells: &[Cell]| matches!(Prover::with_share(20).always(condition, cells), Outcome::Proved);
    // With t = e^y, every power of t is an exponential.
    is_proved(&condition.substituted(&[t.apply(Unary::Exp)]), &[Cell(vec![Side::REALS])])
        || is_proved(&plain, &half_line)
}

/// For any F: between two points of the grid, F is at least the lower end of its enclosure.
fn by_cells(function: &Expr, grid: &[f64], slopes: impl Iterator<Item = f64>) -> Vec<(f64, f64)> {
    let ends: Vec<f64> = [0.0].into_iter().chain(grid.iter().copied()).chain([f64::INFINITY]).collect();
    let floor =
        |ends: &[f64]| (Interval::new(ends[0], ends[1]), enclose(function, &[Interval::new(ends[0], ends[1])]).lo());
    let cells: Vec<(Interval, f64)> = ends.windows(2).map(floor).collect();
    let supremum = |v: f64| cells.iter().map(|&(t, least)| (t * (Interval::point(v) - least)).hi()).fold(0.0, f64::max);
    slopes.map(|v| (v, supremum(v))).collect()
}

/// The upper end of the range.
pub fn end(psi: &Conjugate, eta: f64, law: &Atoms) -> f64 {
    let (atoms, centre) = (law.coarsened().weighted(), law.mean.mid());
    let growth = |c: f64, a: f64| {
        let term = |&(value, p): &(Interval, Interval)| p * psi.at(((value - centre) * c - a).hi());
        (atoms.iter().map(term).sum::<Interval>() + a).hi()
    };
    let range = atoms.iter().fold(Interval::EMPTY, |range, atom| range.hull(atom.0)) - centre;
    let bias = |c: f64| {
        // The best a lies where c f - a straddles the centre. It is sought by its distance above the least such a.
        let (least, width) = (c * range.lo() - psi.centre, c * range.width());
        let a = least + descend(-c * range.lo(), 1e6 * width, 1e-6, |above| growth(c, least + above));
        ((Interval::point(growth(c, a)) + eta) / c).hi()
    };
    let guess = Some(eta.sqrt() / law.spread()).filter(|guess| guess.is_normal()).unwrap_or(1.0);
    (Interval::point(bias(descend(guess, 1e9 * guess, 1e-4, bias))) + centre).hi()
}
