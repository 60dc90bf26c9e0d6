//! The differential entropy of a phase-type law, whose density is p(t) = α e^(St) s, with s = -S 1.
//!
//! Theorem: on a cell of length h and mass P, ∫ p log p exceeds P log(P/h) by a relative entropy, which is not negative,
//! and is at most both χ² ≤ L²h⁴ / 12P and P log(1 + Lh²/P), where L bounds |p′|.

use crate::interval::{Ball, Interval};
use crate::linalg::Balls;

/// The cells double in length after so many.
const CELLS_PER_DOUBLING: usize = 4096;
const MAX_DOUBLINGS: usize = 200;

/// The sub-generator is given row by row.
pub fn entropy(start: &[Ball], matrix: &[Ball]) -> Interval {
    let n = start.len();
    let matrix = Balls::from_fn(n, |i, j| matrix[i * n + j]);
    let slopes: Vec<Interval> =
        matrix.apply(&matrix.apply(&vec![-Ball::ONE; n])).iter().map(|slope| slope.interval()).collect();
    let speed = (0..n).map(|i| matrix[(i, i)].interval().magnitude()).fold(0.0, f64::max);
    if !speed.is_normal() {
        return Interval::ENTIRE;
    }
    let mut h = 2f64.powi(-26 - speed.log2().ceil() as i32);

    let Some(mut step) = matrix.exponential(Ball::point(h)) else { return Interval::ENTIRE };
    // The slope of the density from each phase, at any time within a cell.
    let steepest = slopes.iter().map(|slope| slope.magnitude()).fold(0.0, f64::max);
    let mut slopes: Vec<Interval> =
        slopes.iter().map(|&slope| slope + Interval::within(2.0 * h * speed * 1.001) * steepest).collect();

    let (mut alive, mut total): (Vec<Interval>, _) =
        (start.iter().map(|p| p.interval().max(Interval::ZERO)).collect(), Interval::ZERO);
    for _ in 0..MAX_DOUBLINGS {
        let onward: Vec<Interval> = (0..n * n).map(|k| step[(k / n, k % n)].interval().max(Interval::ZERO)).collect();
        let ending: Vec<Interval> = step
            .apply(&vec![Ball::ONE; n])
            .iter()
            .map(|&left| (Ball::ONE - left).interval().max(Interval::ZERO))
            .collect();
        for _ in 0..CELLS_PER_DOUBLING {
            let over_phases =
                |values: &[Interval]| alive.iter().zip(values).map(|(&p, &value)| p * value).sum::<Interval>();
            total = total + cell(over_phases(&ending), over_phases(&slopes).magnitude(), h);
            alive = (0..n).map(|j| (0..n).map(|i| alive[i] * onward[i * n + j]).sum()).collect();
        }
        // What is left has a density of at most the speed, and no more entropy than an exponential law with its mean.
        let (left, kept) = (
            alive.iter().copied().sum::<Interval>().hi(),
            (Interval::ONE - ending.iter().copied().fold(Interval::ONE, Interval::min)).hi(),
        );
        if left < 1e-16 && kept < 1.0 {
            let longest = Interval::point(h) / (Interval::ONE - kept);
            let logs = Interval::point(speed).log().abs() + longest.log().abs() + 40.0;
            return -total + Interval::within((logs * 1e-16).hi());
        }
        let later = (0..n).map(|i| (0..n).map(|j| onward[i * n + j] * slopes[j]).sum::<Interval>().hull(slopes[i]));
        (slopes, step, h) = (later.collect(), step.times(&step), 2.0 * h);
    }
    Interval::ENTIRE
}

/// Encloses ∫ p log p over a cell.
fn cell(mass: Interval, slope: f64, h: f64) -> Interval {
    let rise = Interval::point(slope) * h * h;
    if mass.lo() < 1e-25 {
        // Over so little mass, P log P is monotone, and the density is at most P/h + Lh.
        let most = Interval::point(mass.hi() + 1e-300);
        return Interval::within(
            (most * (most.log().abs() + Interval::point(h).log().abs() + (most + rise).log().abs() + 1.0)).hi(),
        );
    }
    let excess = (rise.square() / (mass * 12.0)).hi().min((mass * (rise / mass).log1p()).hi());
    mass * (mass / h).log() + Interval::new(0.0, excess)
}
