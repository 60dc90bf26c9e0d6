//! Powers of a sparse matrix with no negative entry, on a lower and an upper bound side by side.
//!
//! Nothing cancels, so a sum of d products is off by at most d + 1 roundings, and one factor per row covers that.

use super::weights::{Weights, whole};
use super::{Operator, Start};
use crate::context::{Progress, TARGET_WIDTH};
use crate::interval::{Ball, Interval, ROUNDING};
use crate::linalg::Graph;

/// Vectors are scaled up to about 2^`TOP`, and move outward by `FLOOR` at each step, which covers underflow. That keeps
/// clear of subnormal numbers, which are slow.
const TOP: i32 = 460;
const FLOOR: f64 = 1e-168;

type Lanes = [f64; 2];

fn lanes(x: Interval) -> Lanes {
    [x.lo().max(0.0), x.hi()]
}

#[inline(always)]
fn outward([lo, hi]: Lanes, roundings: usize) -> Lanes {
    let slack = (roundings / 2 + 3) as f64 * 2.0 * ROUNDING;
    [(lo * (1.0 - slack) - FLOOR).max(0.0), hi * (1.0 + slack) + FLOOR]
}

/// A matrix whose rows sum to at most 1.
pub struct Step<'a> {
    graph: &'a Graph,
    edges: Vec<Lanes>,
    diagonal: Vec<Lanes>,
}

/// The function whose values lie within `lanes` times 2^`exponent`.
#[derive(Clone)]
pub struct Bounds {
    lanes: Vec<Lanes>,
    exponent: i64,
    /// No value is above this, now or after any step. It keeps the upper bounds finite when the rates are wide.
    ceiling: f64,
}

impl Bounds {
    /// The values must be finite, and not negative.
    pub fn new(values: impl Iterator<Item = Interval>) -> Bounds {
        let mut bounds = Bounds { lanes: values.map(lanes).collect(), exponent: 0, ceiling: 0.0 };
        bounds.rescale();
        bounds
    }

    /// Scaling up by a power of two is exact.
    fn rescale(&mut self) {
        let shift = (f64::from(TOP) - self.hull().hi().log2().ceil()).clamp(0.0, 1020.0) as i32;
        let factor = 2f64.powi(shift);
        self.lanes.iter_mut().flatten().for_each(|entry| *entry *= factor);
        self.exponent -= i64::from(shift);
        self.ceiling = self.hull().hi();
    }

    fn at(&self, x: usize) -> Interval {
        Interval::new(self.lanes[x][0], self.lanes[x][1])
    }

    fn hull(&self) -> Interval {
        let [lo, hi] =
            self.lanes.iter().fold([f64::INFINITY, 0.0], |[lo, hi], entry| [lo.min(entry[0]), entry[1].max(hi)]);
        Interval::new(lo, hi)
    }

    fn log_scale(exponent: i64) -> Interval {
        Interval::point(2.0).log() * exponent as f64
    }

    pub fn log_at(&self, x: usize) -> Interval {
        let centre = self.lanes[x][1].log2().round();
        (self.at(x) / 2f64.powi(centre as i32)).log() + Bounds::log_scale(self.exponent + centre as i64)
    }

    /// If some matrix with no negative entry takes `earlier` to `self`, each further use of it multiplies the lower
    /// bounds by at least e^lo, and the upper bounds by at most e^hi.
    pub fn log_growth_from(&self, earlier: &Bounds) -> Interval {
        let ratios = |lane: usize| {
            self.lanes
                .iter()
                .zip(&earlier.lanes)
                .filter(move |(_, old)| old[lane] > 0.0)
                .map(move |(new, old)| new[lane] / old[lane])
        };
        let (least, greatest) = (ratios(0).reduce(f64::min).unwrap_or(0.0), ratios(1).fold(0.0, f64::max));
        Interval::new(least.next_down(), greatest.next_up()).log() + Bounds::log_scale(self.exponent - earlier.exponent)
    }
}

impl<'a> Step<'a> {
    /// M itself, or I + `tick`·M for a generator.
    pub fn new(operator: &Operator<'a>, tick: Option<Ball>) -> Step<'a> {
        let edge = |&entry: &Ball| lanes(tick.map_or(entry, |tick| tick * entry).interval());
        let diagonal = |&entry: &Ball| lanes(tick.map_or(entry, |tick| Ball::ONE + tick * entry).interval());
        let (edges, diagonal) =
            (operator.edges.iter().map(edge).collect(), operator.diagonal.iter().map(diagonal).collect());
        Step { graph: operator.chain.graph(), edges, diagonal }
    }

    /// The number of multiplications in one step.
    pub fn cost(&self) -> u64 {
        (self.graph.n_edges() + 2 * self.graph.n_states() + 20) as u64
    }

    fn apply(&self, v: &mut Bounds, scratch: &mut Vec<Lanes>) {
        scratch.resize(v.lanes.len(), [0.0; 2]);
        let (old, ceiling) = (&v.lanes[..], v.ceiling);
        self.graph.fill_rows(
            scratch,
            #[inline(always)]
            |x| {
                let terms = self.graph.targets(x).iter().zip(&self.edges[self.graph.row(x)]);
                let mut sum = [self.diagonal[x][0] * old[x][0], self.diagonal[x][1] * old[x][1]];
                for (&y, entry) in terms {
                    let value = old[y as usize];
                    sum = [sum[0] + entry[0] * value[0], sum[1] + entry[1] * value[1]];
                }
                let [lo, hi] = outward(sum, self.graph.row(x).len());
                [lo, if hi < ceiling { hi } else { ceiling }]
            },
        );
        std::mem::swap(&mut v.lanes, scratch);
    }

    /// Σ weight(k) Pᵏv from `start`, and whether `max_steps` were enough. The rows must sum to exactly 1.
    ///
    /// Later powers stay within the extremes of the current one, so the weight that is left can go to those.
    pub fn expectation(&self, mut v: Bounds, weights: &Weights, start: &Start, max_steps: u64) -> (Interval, bool) {
        let (mut total, mut scratch) = (Interval::ZERO, Vec::new());
        let drift_per_step = 8.0 * ROUNDING * (4 + self.graph.n_edges() / self.graph.n_states()) as f64;
        let progress = Progress::start("stepping through time", Some(weights.n_early().min(max_steps)));
        for k in 0.. {
            progress.advance(1);
            let (weight, rest) = weights.term(k).expect("the last term ends the loop");
            total = total + weight * start.average(|x| v.at(x));
            let is_last = weights.is_last(k);
            if is_last || k >= max_steps || k % 8 == 0 {
                let later = rest * v.hull();
                let whole = total + later;
                let is_settled = later.width() <= whole.lo() * (0.01 * TARGET_WIDTH).max(k as f64 * drift_per_step);
                if is_last || is_settled || k >= max_steps {
                    return (whole * 2f64.powi(v.exponent as i32), is_last || is_settled);
                }
            }
            self.apply(&mut v, &mut scratch);
        }
        unreachable!("the steps are limited")
    }

    /// Σ weight(k) Pᵏv in every state, and the number of steps that it took.
    pub fn combination(&self, mut v: Bounds, weights: &Weights) -> (Bounds, u64) {
        let mut total = Bounds { lanes: vec![[0.0; 2]; v.lanes.len()], ..v };
        let mut scratch = Vec::new();
        for k in 0.. {
            let (weight, rest) = weights.term(k).expect("the last term ends the loop");
            let [lo, hi] = lanes(weight);
            total.lanes.iter_mut().zip(&v.lanes).for_each(|(sum, v)| *sum = [sum[0] + lo * v[0], sum[1] + hi * v[1]]);
            if weights.is_last(k) || (k % 8 == 0 && rest.hi() < 1e-15) {
                let later = (rest * v.hull()).hi();
                if weights.is_last(k) || total.lanes.iter().all(|sum| later <= 1e-15 * sum[1]) {
                    total.lanes.iter_mut().for_each(|sum| *sum = outward([sum[0], sum[1] + later], k as usize + 2));
                    total.rescale();
                    return (total, k);
                }
            }
            self.apply(&mut v, &mut scratch);
        }
        unreachable!("the weights end")
    }

    pub fn power(&self, mut v: Bounds, steps: u64) -> Bounds {
        let mut scratch = Vec::new();
        for _ in 0..steps {
            self.apply(&mut v, &mut scratch);
            v.rescale();
        }
        v
    }
}

/// Applies `piece` to `v` `count` times, or as often as `budget` allows, and bounds the rest by the growth of the last.
/// Gives the logarithm from `start`, and whether that is as narrow as more work would make it.
pub fn log_after(
    mut v: Bounds,
    count: u64,
    start: &Start,
    mut budget: u64,
    piece: impl Fn(Bounds) -> (Bounds, u64),
) -> (Interval, bool) {
    let mut later = (Interval::ZERO, true);
    for done in 1..=count {
        let (next, steps) = piece(v.clone());
        let (growth, left) = (next.log_growth_from(&v), count - done);
        (v, budget) = (next, budget.saturating_sub(steps));
        let is_steady = growth.width() <= 1e-11;
        if left > 0 && (is_steady || budget == 0) {
            later = (growth * whole(left), is_steady);
            break;
        }
    }
    (start.average(|x| v.log_at(x)) + later.0, later.1)
}
