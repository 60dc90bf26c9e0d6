//! Paths with real states, which all step together.
//!
//! A stop may fall within a step. What is measured there is drawn on the side, and the path goes on from its mesh point.

use super::schemes::{self, Reader, diffusion_of};
use super::{Engine, Halt, MAX_CELLS, Measure, Plan, Point, Task, blocks, faults};
use crate::diag::Fallible;
use crate::expr::Expr;
use crate::jit::floats::{Block, Float, Graph, Routine};
use crate::jit::kernels::{Isa, Law, is_clear};
use crate::model::Dynamics;

/// The rows that follow those which a step carries. This is the sum of the observable since the last stop.
const EARNED: usize = 0;
/// The number of the next stop, and how far it is into its step.
const STOP: usize = 1;
const FRACTION: usize = 2;
/// Set at a fault.
const FLAG: usize = 3;
const VALUES: usize = 4;

pub struct Mesh {
    /// The number of rows that a step carries.
    m: usize,
    width: usize,
    start: Routine,
    step: Routine,
    /// Writes the values at a stop, or for an average what is earned in the part of the step before it; or NaN.
    observe: Routine,
}

/// The whole steps before a time, and the fraction of one that is left. A time such as 0.3 is three steps of 0.1.
fn position(time: f64, dt: f64) -> (u64, f64) {
    let steps = time / dt;
    let steps = if (steps - steps.round()).abs() <= 1e-14 * steps { steps.round() } else { steps };
    (steps as u64, steps.fract())
}

impl Mesh {
    pub fn new(graph: &Graph, plan: &Plan) -> Fallible<Mesh> {
        let (dynamics, n, n_steps) = (&plan.model.dynamics, plan.model.variables.len(), plan.end() / plan.dt);
        if n_steps > plan.max_steps() {
            return Err(faults::too_many_steps(plan));
        }
        if matches!(plan.measure, Measure::Path) && n_steps * (n + 1) as f64 > MAX_CELLS as f64 {
            return Err(faults::too_long(plan, (MAX_CELLS / (n + 1)) as f64 * plan.dt));
        }
        let state: Vec<Float> = (0..n).map(|row| graph.input(row)).collect();
        let schemes::Step { start, next, mut fault } = schemes::step(graph, dynamics, &state, plan.dt);
        let m = next.len();
        let [earned, stop, fraction] = [EARNED, STOP, FRACTION].map(|row| graph.input(m + row));
        let is_on_mesh = plan.stops.iter().all(|&time| position(time, plan.dt).1 == 0.0);
        let is_interpolated = matches!(dynamics, Dynamics::Euler(scheme) if scheme.is_interpolated);
        // The state so far into a step, and a function of that state with its fault.
        let within = |fraction| {
            let diffusion = diffusion_of(dynamics).expect("only a diffusion is anywhere between its steps");
            let moved = Reader::new(graph, &state).euler(diffusion, fraction * plan.dt);
            moved.into_iter().zip(&state).map(|(new, &old)| Float::above(fraction, 0.0).select(new, old)).collect()
        };
        let read = |f: &Expr, state: &Vec<_>| {
            let mut reader = Reader::new(graph, state);
            (reader.read(f), reader.fault())
        };

        let mut step: Vec<_> = next.into_iter().enumerate().collect();
        let values: Vec<Float> = match &plan.measure {
            Measure::Average(f) => {
                // A point at a uniform time gives the average over that stretch without bias.
                let somewhere =
                    |stretch| if is_interpolated { within(graph.draw(Law::Uniform) * stretch) } else { state.clone() };
                let (value, value_fault) = read(&f.state, &somewhere(graph.constant(1.0)));
                step.push((m + EARNED, earned + value));
                fault = fault | (stop.above(0.0) & value_fault);
                let part = (!is_on_mesh).then(|| read(&f.state, &somewhere(fraction)));
                vec![part.map_or(graph.constant(0.0), |(value, fault)| {
                    fraction.above(0.0).select((value * fraction) | fault, 0.0)
                })]
            }
            Measure::Values(functions) => {
                let moves_between = is_interpolated || matches!(dynamics, Dynamics::Diffusion(_));
                let there = if moves_between && !is_on_mesh { within(fraction) } else { state.clone() };
                functions.iter().map(|f| read(f, &there)).map(|(value, fault)| value | fault).collect()
            }
            Measure::Path => Vec::new(),
        };
        step.push((m + FLAG, fault));
        let (n_rows, width) = (m + VALUES + values.len(), plan.width_for(graph)?);
        let [start, step, observe] =
            [start.into_iter().enumerate().skip(n).collect(), step, (m + VALUES..).zip(values).collect()]
                .map(|outputs: Vec<_>| Routine::compile(Isa::widest(), graph, &outputs, n_rows, width));
        Ok(Mesh { m, width, start, step, observe })
    }

    fn draw_block(&self, block: &mut Block, n_lanes: usize, task: &mut Task) -> Result<(), Halt> {
        let (m, plan, n) = (self.m, task.run.plan, task.run.plan.model.variables.len());
        let fault =
            |block: &Block, time: f64, lane| Halt::Fault(Point { time, state: block.lane(0..n, lane).collect() });
        plan.model
            .variables
            .iter()
            .enumerate()
            .for_each(|(row, variable)| block.fill(row, variable.start().estimate()));
        self.start.run(block, n_lanes, &mut task.random);
        block.advance();
        task.trace(0.0, block.lane(0..n, 0))?;
        let mut taken = 0u64;
        for (stop, &time) in plan.stops.iter().enumerate() {
            let (n_steps, fraction) = position(time, plan.dt);
            block.fill(m + STOP, stop as f64);
            block.fill(m + FRACTION, fraction);
            while taken < n_steps {
                if taken.is_multiple_of(32) {
                    task.go_on(taken as f64 * plan.dt)?;
                }
                self.step.run(block, n_lanes, &mut task.random);
                let flags = &block.next(m + FLAG)[..n_lanes];
                if !is_clear(flags) {
                    let lane = flags.iter().position(|flag| flag.is_nan()).expect("a flag is set");
                    return Err(fault(block, taken as f64 * plan.dt, lane));
                }
                block.advance();
                taken += 1;
                task.trace(taken as f64 * plan.dt, block.lane(0..n, 0))?;
            }
            self.observe.run(block, n_lanes, &mut task.random);
            for function in 0..plan.measure.n_values() {
                for lane in 0..n_lanes {
                    let mut value = block.next(m + VALUES + function)[lane];
                    if let Measure::Average(_) = plan.measure {
                        let earned = block.now(m + EARNED)[lane];
                        block.set(m + EARNED, lane, -value);
                        value = if stop == 0 { value } else { (earned + value) * plan.dt };
                    }
                    if !value.is_finite() {
                        return Err(fault(block, time, lane));
                    }
                    task.record(stop, function, value);
                }
            }
        }
        Ok(())
    }
}

impl Engine for Mesh {
    fn width(&self) -> usize {
        self.width
    }

    fn cost(&self) -> f64 {
        self.step.cost()
    }

    fn draw(&self, n_paths: u64, task: &mut Task) -> Result<(), Halt> {
        let mut block = Routine::block_for(&[&self.start, &self.step, &self.observe]);
        blocks(n_paths, self.width).try_for_each(|n_lanes| self.draw_block(&mut block, n_lanes, task))
    }
}
