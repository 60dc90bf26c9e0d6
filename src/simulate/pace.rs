//! Tells a path of jumps that is long from one that will never end.

use super::{Halt, Point, Task};

/// No path is given up before about this many nanoseconds' work.
const PATIENCE: f64 = 5e8;
/// A path has a trend only after so many steps. Epidemics and decays end, so any trend short of an explosion needs more.
const STEPS_TO_EXPLODE: f64 = 1e6;
const STEPS_TO_CHANGE: f64 = 3e7;
const BETWEEN_LOOKS: u64 = 1 << 10;

/// Follows the slowest path of a block.
#[derive(Default)]
pub struct Pace {
    steps: u64,
    /// The times at the last few doublings of `steps`, the latest first.
    times: [f64; 4],
}

impl Pace {
    #[inline]
    pub fn step(&mut self, task: &Task, slowest: impl FnOnce() -> Point) -> Result<(), Halt> {
        self.steps += 1;
        if self.steps.is_multiple_of(BETWEEN_LOOKS) { self.look(task, slowest) } else { Ok(()) }
    }

    #[cold]
    fn look(&mut self, task: &Task, slowest: impl FnOnce() -> Point) -> Result<(), Halt> {
        let (point, run, steps) = (slowest(), task.run, self.steps as f64);
        task.go_on(point.time)?;
        if self.steps >= task.run.budget {
            return Err(Halt::Spent(point.time));
        }
        if !self.steps.is_power_of_two() {
            return Ok(());
        }
        self.times.rotate_right(1);
        self.times[0] = point.time;
        if steps > run.plan.max_steps() {
            return Err(Halt::Endless(point, false));
        }
        if steps * run.engine.cost() * (run.engine.width() as f64) < PATIENCE || run.budget != u64::MAX {
            return Ok(());
        }
        // The time that a doubling gains is twice the last at a steady pace, the same in exponential growth, and
        // less on the way to an explosion.
        let gains = [0, 1, 2].map(|k| self.times[k] - self.times[k + 1]);
        let ratio = (gains[0] / gains[1]).max(gains[1] / gains[2]).max(0.0);
        let is_exploding = ratio < 0.9 && steps > STEPS_TO_EXPLODE;
        if !(is_exploding || (1.98..2.02).contains(&ratio) || steps > STEPS_TO_CHANGE) {
            return Ok(());
        }
        let doublings_left = (run.plan.max_steps() / steps).log2().ceil() as i32;
        let to_come: f64 = (1..=doublings_left).map(|k| gains[0] * ratio.powi(k)).sum();
        if point.time + to_come < run.plan.end() { Err(Halt::Endless(point, is_exploding)) } else { Ok(()) }
    }
}
