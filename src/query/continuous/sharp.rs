//! The growth rate of E exp(∫V) for a diffusion on the line, and the sharp bound that it gives.
//!
//! Theorem: for a reversible model, κ(V) is at most the supremum of V + Ag/g, for any g > 0 whose corners are concave.
//! With p = g′/g that is V + D(p′ + p² - E′p). Here p is linear on each cell of a grid, and E′/2 beyond it. It is
//! proposed by solving the equation for a constant supremum inward from both ends.

use super::line::{Grid, Local};
use crate::bounds::descend;
use crate::expr::{Derivatives, Expr};
use crate::interval::{Interval, rational_of};
use crate::prove::{Cell, Outcome, Prover, Side, Taylor, Weight, enclose, simplest};
use crate::quantity::Comparison;

const N_CELLS: usize = 4096;

/// V is c f + r.
struct Problem {
    grid: Grid,
    diffusivity: Interval,
    /// E′, f and r on each cell.
    cells: [Vec<Local>; 3],
    /// f, and r + Ag/g, beyond the grid: as formulas, and at some points.
    outside: [Expr; 2],
    far: Vec<[f64; 2]>,
    /// p at the two ends, rounded so that the corners there are concave.
    ends: [f64; 2],
}

/// An estimate of the growth rate for f, and an upper bound.
pub fn growth(weight: &Weight, diffusivity: Interval, f: &Expr) -> (f64, f64) {
    let found = [1.0, 4.0]
        .into_iter()
        .filter_map(|stretch| Problem::new(weight, diffusivity, [f, &Expr::constant(0)], stretch));
    found
        .map(|problem| (problem.estimate(1.0), problem.proved(1.0)))
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .unwrap_or((f64::NAN, f64::INFINITY))
}

/// The upper end of the range of f, with the entropy η and r more in each state.
pub fn end(weight: &Weight, diffusivity: Interval, parts: [&Expr; 2], eta: f64) -> f64 {
    let mut best = f64::INFINITY;
    for stretch in [1.0, 3.0, 10.0] {
        let Some(problem) = Problem::new(weight, diffusivity, parts, stretch) else { break };
        let (middle, width) = (problem.grid.lowest, problem.grid.nodes[N_CELLS] - problem.grid.nodes[0]);
        let near = problem.cells[1][middle.saturating_sub(N_CELLS / 16)..N_CELLS.min(middle + N_CELLS / 16)].iter();
        let spread = near.fold(Interval::EMPTY, |hull, local| hull.hull(local.range)).width();
        let guess = Some(30.0 * (eta.max(1e-3) * diffusivity.mid()).sqrt() / (width * spread))
            .filter(|guess| guess.is_normal())
            .unwrap_or(1.0);
        let c = descend(guess, 1e6 * guess, 1e-3, |c| {
            if c < 1e-7 * guess { f64::INFINITY } else { (problem.estimate(c) + eta) / c }
        });
        best = best.min(((Interval::point(problem.proved(c)) + eta) / c).hi());
        // Unless the tails set the rate, a wider grid would be only coarser.
        if problem.far_out(1.05 * c) < problem.estimate(c) || problem.far_out(c) == f64::INFINITY {
            break;
        }
    }
    best
}

impl Problem {
    fn new(weight: &Weight, diffusivity: Interval, [f, r]: [&Expr; 2], stretch: f64) -> Option<Problem> {
        let (grid, mut derivatives) = (Grid::new(weight, N_CELLS, stretch), Derivatives::new(0));
        let slope = derivatives.of(weight.energy());
        let bend = derivatives.of(&slope);
        let mut prover = Prover::with_share(10);
        let is_smooth = prover.given_a_value(&slope.is_defined().and(bend.is_defined()), &[Cell(vec![Side::REALS])]);
        (matches!(is_smooth, Outcome::Proved) && grid.nodes.is_sorted_by(|a, b| a < b)).then_some(())?;
        let growth =
            Expr::constant(diffusivity) * (bend / Expr::constant(2) - slope.clone().square() / Expr::constant(4));
        let outside = [f.clone(), r.clone() + growth];
        let (taylor, [first, last]) = (Taylor::new(&outside), [grid.nodes[0], grid.nodes[N_CELLS]]);
        let distances = (0..120).map(|k| (last - first) * (1.3f64.powi(k) - 1.0) / 20.0);
        let values = distances.flat_map(|far| [first - far, last + far]).map(|x| taylor.values(&[x.into()]));
        let far =
            values.filter(|values| values[1].is_finite()).map(|values| [values[0].hi(), values[1].hi()]).collect();
        let ends = [(enclose(&slope, &[first.into()]) / 2.0).lo(), (enclose(&slope, &[last.into()]) / 2.0).hi()];
        Some(Problem { cells: [&slope, f, r].map(|part| grid.locals(part)), grid, diffusivity, outside, far, ends })
    }

    /// About the supremum beyond the grid.
    fn far_out(&self, c: f64) -> f64 {
        let most = |points: &[[f64; 2]]| points.iter().map(|[f, rest]| c * f + rest).fold(f64::NEG_INFINITY, f64::max);
        let (near, farthest) = self.far.split_at(self.far.len().saturating_sub(2));
        if most(farthest) > most(near) + 1e-6 * most(near).abs() { f64::INFINITY } else { most(&self.far) }
    }

    fn potential(&self, c: f64) -> Vec<f64> {
        self.cells[1].iter().zip(&self.cells[2]).map(|(f, r)| (f.middle * c + r.middle).hi()).collect()
    }

    /// p at the nodes from each end to the lowest, by the midpoint rule. `None` if the rate is too low to leave a
    /// concave corner where they meet.
    fn shoot(&self, potential: &[f64], rate: f64) -> Option<[Vec<f64>; 2]> {
        let (nodes, lowest, inverse) = (&self.grid.nodes, self.grid.lowest, 1.0 / self.diffusivity.mid());
        let sweep = |side: usize, sign: f64, count: usize| {
            let mut values = Vec::with_capacity(count + 1);
            let mut p = sign * self.ends[side];
            for k in (0..count).map(|k| if side == 0 { k } else { N_CELLS - 1 - k }) {
                values.push(sign * p);
                let half = 0.5 * (nodes[k + 1] - nodes[k]);
                let (b, c) =
                    (1.0 - half * sign * self.cells[0][k].middle.mid(), p + half * (rate - potential[k]) * inverse);
                p = 4.0 * c / (b + (b * b + 4.0 * half * c).sqrt()) - p;
            }
            values.push(sign * p);
            values
        };
        let (left, right) = (sweep(0, 1.0, lowest), sweep(1, -1.0, N_CELLS - lowest));
        (left[lowest] >= right[N_CELLS - lowest] && (left[lowest] - right[N_CELLS - lowest]).is_finite())
            .then_some([left, right])
    }

    /// About the least rate that works, and is at least `floor`.
    fn least_rate(&self, potential: &[f64], floor: f64) -> f64 {
        let at_the_bottom = potential[self.grid.lowest];
        let spread = potential.iter().map(|value| (value - at_the_bottom).abs()).fold(1e-300, f64::max);
        let mut ends = [floor.max(at_the_bottom - spread), floor.max(at_the_bottom + spread) + 1e-3 * spread];
        if self.shoot(potential, ends[0]).is_some() {
            return ends[0];
        }
        for _ in 0..42 {
            let middle = ends[0].midpoint(ends[1]);
            ends[usize::from(self.shoot(potential, middle).is_some())] = middle;
        }
        ends[1]
    }

    fn estimate(&self, c: f64) -> f64 {
        let floor = self.far_out(c);
        if floor < f64::INFINITY { self.least_rate(&self.potential(c), floor) } else { floor }
    }

    /// An upper bound on V + Ag/g over cell k, where p goes from `left` to `right`.
    fn ratio(&self, c: f64, k: usize, left: f64, right: f64) -> f64 {
        let ([force, f, r], h) = (self.cells.each_ref().map(|cells| cells[k]), self.grid.length(k));
        let (p, slope, offset) = (
            (Interval::point(left) + right) / 2.0,
            (Interval::point(right) - left) / h,
            Interval::within((h / 2.0).hi()),
        );
        let middle = f.middle * c + r.middle + (slope + p * (p - force.middle)) * self.diffusivity;
        let along = (p * 2.0 - force.middle + slope * offset) * slope - force.slope * (p + slope * offset);
        (middle + (f.slope * c + r.slope + along * self.diffusivity) * offset).hi()
    }

    fn proved(&self, c: f64) -> f64 {
        let (floor, mut potential, mut best) = (self.far_out(c), self.potential(c), f64::INFINITY);
        for _ in 0..if floor < f64::INFINITY { 5 } else { 0 } {
            let rate = self.least_rate(&potential, floor);
            let Some([left, right]) = self.shoot(&potential, rate) else { break };
            let ends = |k: usize| {
                if k < self.grid.lowest { (left[k], left[k + 1]) } else { (right[N_CELLS - k], right[N_CELLS - k - 1]) }
            };
            let ratios: Vec<f64> = (0..N_CELLS).map(|k| self.ratio(c, k, ends(k).0, ends(k).1)).collect();
            best = best.min(ratios.iter().copied().fold(floor, f64::max));
            // The next proposal leaves room for what the enclosures lose, so that a rare cell does not set the rate.
            potential.iter_mut().zip(ratios).for_each(|(value, ratio)| *value += 1.1 * (ratio - rate).max(0.0));
        }
        let ratio = Expr::constant(rational_of(c)) * self.outside[0].clone() + self.outside[1].clone();
        let holds = |level: &f64| {
            let below = ratio.clone().is(
                Comparison::LessOrEqual,
                Expr::constant(simplest(level - 1e-10 * level.abs(), 5e-11 * level.abs())),
            );
            matches!(Prover::with_share(20).given_a_value(&below, &self.grid.tails()), Outcome::Proved)
        };
        let mut levels =
            [1e-9, 1e-3, 0.3].into_iter().map(|slack| best + slack * best.abs()).filter(|level| level.is_finite());
        levels.find(holds).unwrap_or(f64::INFINITY)
    }
}
