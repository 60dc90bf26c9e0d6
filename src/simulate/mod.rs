//! Draws paths of a model.
//!
//! A [`Plan`] goes to one of three engines: `mesh` for real states, and for jumps `lockstep` or, where a jump changes few
//! of many rates, `sparse`. The paths are split into tasks in a way that depends on the plan alone. Each task has its own
//! random numbers, and the tallies are merged in a fixed order, so the number of threads changes no digit.

mod channels;
mod faults;
mod lockstep;
mod long_run;
mod mesh;
mod moments;
mod pace;
mod range;
mod schemes;
mod sparse;
mod waits;

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

pub use long_run::long_run;
pub use moments::Moments;
pub use range::range_of;

use crate::context::{Progress, checkpoint};
use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::{Expr, Observable};
use crate::interval::parse_decimal;
use crate::jit::floats::Graph;
use crate::jit::kernels::{GROUP, Isa, Random};
use crate::model::Model;
use crate::quantity::Real;

pub const MAX_PATHS: u64 = 10_000_000_000;
/// The most steps or jumps of one path, and of all together.
const MAX_STEPS: f64 = 1e11;
const MAX_TOTAL_STEPS: f64 = 1e13;
/// The most numbers in a trajectory.
const MAX_CELLS: usize = 5_000_000;
const MAX_NODES: usize = 10_000_000;
const MAX_TASKS: u64 = 256;
/// What a task counts for in the progress of a run.
const TASK_UNITS: u64 = 1000;

#[derive(Clone)]
pub struct Plan<'a> {
    pub model: &'a Model,
    /// Of the query, for errors that have no better place.
    pub span: Span,
    pub measure: Measure,
    /// The times at which to measure, in order. There is at least one.
    pub stops: Vec<f64>,
    /// The length of a step, for a diffusion or its scheme. Otherwise 1.
    pub dt: f64,
    pub paths: u64,
    pub seed: u64,
}

#[derive(Clone)]
pub enum Measure {
    /// The average between each stop and the one before. What comes before the first is not read.
    Average(Observable),
    /// These functions of the state, at each stop.
    Values(Vec<Expr>),
    /// The time and the state, at the start and after each step.
    Path,
}

/// What some paths have shown.
#[derive(Default)]
pub struct Tally {
    /// Stop by stop, for each thing that is measured.
    pub moments: Vec<Moments>,
    /// The rows of a path, end to end.
    pub path: Vec<f64>,
}

/// Why some paths were not drawn to their end.
enum Halt {
    /// Something has no value in this state, or the step from it breaks a rule.
    Fault(Point),
    /// At this pace the path would never end. With `true`, time itself is coming to a stop.
    Endless(Point, bool),
    /// A trial run has taken its steps by this time.
    Spent(f64),
    Refused(Diagnostic),
    /// An earlier task has failed.
    Cancelled,
}

struct Point {
    time: f64,
    state: Vec<f64>,
}

trait Engine: Sync {
    /// How many paths it draws at once.
    fn width(&self) -> usize;

    /// Roughly how long a step of one path takes, in nanoseconds.
    fn cost(&self) -> f64;

    fn draw(&self, n_paths: u64, task: &mut Task) -> Result<(), Halt>;
}

struct Task<'a> {
    number: u64,
    run: &'a Run<'a>,
    random: Random,
    tally: Tally,
    /// How much of its [`TASK_UNITS`] has been counted as done.
    credited: Cell<u64>,
}

struct Run<'a> {
    plan: &'a Plan<'a>,
    engine: &'a dyn Engine,
    /// The most steps of a path, in a trial run.
    budget: u64,
    n_tasks: u64,
    first_failure: AtomicU64,
    progress: Progress,
}

impl Plan<'_> {
    pub fn run(&self) -> Fallible<Tally> {
        self.run_on(&*self.engine()?, u64::MAX).map_err(|halt| faults::explain(self, halt))
    }

    fn engine(&self) -> Fallible<Box<dyn Engine>> {
        let graph = Graph::default();
        if self.model.is_continuous() {
            return Ok(Box::new(mesh::Mesh::new(&graph, self)?));
        }
        let mut channels = channels::Channels::new(&graph, self)?;
        Ok(match sparse::Sparse::new(&graph, &mut channels, self) {
            Some(sparse) => Box::new(sparse),
            None => Box::new(lockstep::Lockstep::new(&graph, channels, self)?),
        })
    }

    fn run_on(&self, engine: &dyn Engine, budget: u64) -> Result<Tally, Halt> {
        let n_tasks = self.paths.div_ceil(engine.width() as u64).min(MAX_TASKS);
        let progress = Progress::start("drawing paths", Some(n_tasks * TASK_UNITS));
        Run { plan: self, engine, budget, n_tasks, first_failure: AtomicU64::new(u64::MAX), progress }.tasks(0..n_tasks)
    }

    fn end(&self) -> f64 {
        self.stops[self.stops.len() - 1]
    }

    fn max_steps(&self) -> f64 {
        MAX_STEPS.min(MAX_TOTAL_STEPS / self.paths as f64)
    }

    /// The lanes of a block: enough to hide the cost of a call, few enough to stay in the cache and to occupy each core.
    fn width_for(&self, graph: &Graph) -> Fallible<usize> {
        if graph.len() > MAX_NODES {
            let message =
                format!("a step of `{}` takes more than the limit of {MAX_NODES} operations", self.model.name);
            return Err(Diagnostic::new(self.span, message));
        }
        let widest = if graph.len() > 500 { 2 * GROUP } else { 4 * GROUP };
        Ok((self.paths.div_ceil(8) as usize).next_multiple_of(GROUP).min(widest))
    }
}

impl Measure {
    fn n_values(&self) -> usize {
        match self {
            Measure::Average(_) => 1,
            Measure::Values(functions) => functions.len(),
            Measure::Path => 0,
        }
    }
}

impl Run<'_> {
    /// If several fail, the first one's reason is given.
    fn tasks(&self, numbers: Range<u64>) -> Result<Tally, Halt> {
        if numbers.end - numbers.start == 1 {
            let result = self.task(numbers.start);
            return result.inspect_err(|_| _ = self.first_failure.fetch_min(numbers.start, Ordering::Relaxed));
        }
        let middle = numbers.start.midpoint(numbers.end);
        let (first, second) = rayon::join(|| self.tasks(numbers.start..middle), || self.tasks(middle..numbers.end));
        let mut tally = first?;
        tally.moments.iter_mut().zip(second?.moments).for_each(|(own, other)| own.merge(&other));
        Ok(tally)
    }

    fn task(&self, number: u64) -> Result<Tally, Halt> {
        let (plan, width) = (self.plan, self.engine.width() as u64);
        let first_path = |task: u64| (plan.paths.div_ceil(width) * task / self.n_tasks * width).min(plan.paths);
        let tally =
            Tally { moments: vec![Moments::default(); plan.stops.len() * plan.measure.n_values()], path: vec![] };
        let mut task = Task {
            number,
            run: self,
            random: Random::new(Isa::widest(), plan.seed, number),
            tally,
            credited: Cell::new(0),
        };
        self.engine.draw(first_path(number + 1) - first_path(number), &mut task)?;
        self.progress.advance(TASK_UNITS - task.credited.get());
        Ok(task.tally)
    }
}

impl Task<'_> {
    /// `time` is how far its current block has come.
    fn go_on(&self, time: f64) -> Result<(), Halt> {
        let Run { plan, engine, n_tasks, progress, .. } = self.run;
        let n_blocks = plan.paths.div_ceil(engine.width() as u64 * n_tasks);
        let done = (((time / plan.end()).min(1.0) * TASK_UNITS as f64) as u64 / n_blocks).max(self.credited.get());
        match done - self.credited.replace(done) {
            0 => checkpoint(),
            gain => progress.advance(gain),
        }
        if self.run.first_failure.load(Ordering::Relaxed) < self.number { Err(Halt::Cancelled) } else { Ok(()) }
    }

    /// Takes one path's value of a function at a stop, or its integral since the stop before.
    #[inline]
    fn record(&mut self, stop: usize, function: usize, value: f64) {
        let Plan { measure, stops, .. } = self.run.plan;
        let value = match measure {
            Measure::Average(_) if stop == 0 => return,
            Measure::Average(_) => value / (stops[stop] - stops[stop - 1]),
            _ => value,
        };
        self.tally.moments[stop * measure.n_values() + function].add(value);
    }

    /// Adds a row to the path, if one is wanted.
    #[inline]
    fn trace(&mut self, time: f64, state: impl Iterator<Item = f64>) -> Result<(), Halt> {
        if matches!(self.run.plan.measure, Measure::Path) {
            self.tally.path.extend(std::iter::once(time).chain(state));
        }
        if self.tally.path.len() > MAX_CELLS {
            Err(Halt::Refused(faults::too_long(self.run.plan, time)))
        } else {
            Ok(())
        }
    }
}

/// The sizes of the blocks that so many paths fill.
fn blocks(n_paths: u64, width: usize) -> impl Iterator<Item = usize> {
    (0..n_paths).step_by(width).map(move |first| (n_paths - first).min(width as u64) as usize)
}

/// A finite `x`, rounded to so many significant digits.
pub fn decimal(x: f64, digits: usize) -> Real {
    parse_decimal(&format!("{x:.*e}", digits - 1)).expect("a finite float prints as a decimal").into()
}
