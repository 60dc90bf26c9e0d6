//! Estimates a long-run average with a fixed amount of work, choosing the step, the length and the burn-in itself.

use super::schemes::Reader;
use super::{Halt, Measure, Moments, Plan, faults};
use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::{Average, Expr, Observable};
use crate::jit::floats::{Float, Graph, Routine};
use crate::jit::kernels::{Isa, Random};
use crate::model::{Diffusion, Dynamics, Model};

const PATHS: u64 = 256;
const LEAST_STEPS: f64 = 4096.0;
/// A time that no path of jumps reaches unless it is absorbed.
const FOR_EVER: f64 = 1e30;
/// The most that a diffusion's drift should change over a step, times the step, as a share of the move.
const STEP_ERROR: f64 = 0.02;

pub struct Estimate {
    pub mean: f64,
    pub stderr: f64,
    pub has_varied: bool,
    /// Whether the end of the burn-in agrees with the rest.
    pub has_settled: bool,
    /// The time that each path covered.
    pub length: f64,
}

/// `work` is in nanoseconds of one core, by an engine's own rough count, so that no digit depends on the machine's speed.
pub fn long_run(model: &Model, f: &Average, work: f64, seed: u64, span: Span) -> Fallible<Estimate> {
    let dt = match &model.dynamics {
        Dynamics::Diffusion(diffusion) => suitable_step(model, diffusion, seed),
        Dynamics::Euler(scheme) => scheme.dt.estimate(),
        _ => 1.0,
    };
    let estimate = |f: &Observable, work: f64| {
        let plan = Plan { model, span, measure: Measure::Average(f.clone()), stops: vec![0.0], dt, paths: PATHS, seed };
        match model.dynamics {
            Dynamics::Diffusion(_) => extrapolated(plan, work),
            _ => sample(plan, work),
        }
    };
    match f {
        Average::Plain(f) => estimate(f, work),
        Average::Ratio(top, bottom) => {
            // With r near the ratio, the error of top - r bottom is that of the ratio times the bottom.
            let (above, below) = (estimate(top, work / 8.0)?, estimate(bottom, work / 8.0)?);
            let guess = above.mean / below.mean;
            if !guess.is_finite() {
                return Err(Diagnostic::new(span, "the divisor of this ratio was 0 on every path"));
            }
            let rest =
                estimate(&top.clone().plus(bottom.times(&Expr::constant(super::decimal(-guess, 17)))), work * 0.75)?;
            Ok(Estimate { mean: guess + rest.mean / below.mean, stderr: rest.stderr / below.mean.abs(), ..rest })
        }
    }
}

/// Euler–Maruyama's bias is of first order in its step, so the estimates at two steps cancel that.
fn extrapolated(mut plan: Plan, work: f64) -> Fallible<Estimate> {
    let both = |plan: &Plan| {
        let coarse = sample(Plan { dt: 2.0 * plan.dt, seed: !plan.seed, ..plan.clone() }, work / 4.0)?;
        Ok((coarse, sample(plan.clone(), work * 0.75)?))
    };
    // Longer paths may go where the step is unstable.
    let (coarse, fine) = (0..3).fold(both(&plan), |outcome: Fallible<_>, _| {
        outcome.or_else(|_| {
            plan.dt /= 4.0;
            both(&plan)
        })
    })?;
    // The bias that is left is taken to be to the correction as that is to the mean.
    let correction = fine.mean - coarse.mean;
    let bias = correction.abs().min(correction * correction / fine.mean.abs());
    let stderr = (2.0 * fine.stderr).hypot(coarse.stderr).hypot(bias);
    Ok(Estimate { mean: fine.mean + correction, stderr, has_settled: fine.has_settled && coarse.has_settled, ..fine })
}

fn sample(mut plan: Plan, work: f64) -> Fallible<Estimate> {
    let engine = plan.engine()?;
    let steps = (work / engine.cost() / plan.paths as f64).max(LEAST_STEPS);
    // Paths of jumps take their own time, so a trial finds how far its steps go. Each failure shortens the next try.
    let (mut length, mut budget) =
        if plan.model.is_continuous() { (steps * plan.dt, steps) } else { (FOR_EVER, steps / 8.0) };
    for _ in 0..8 {
        let unit = if plan.model.is_continuous() || length > 1e3 { plan.dt } else { length / 1024.0 };
        plan.stops = [0.125, 0.25, 1.0].map(|share| (share * length / unit).ceil() * unit).to_vec();
        match plan.run_on(&*engine, budget as u64) {
            // Every path was absorbed within an eighth of its steps, so there is time for more of them.
            Ok(_)
                if length == FOR_EVER
                    && steps > LEAST_STEPS
                    && let Ok(more) = sample(Plan { paths: 8 * plan.paths, ..plan.clone() }, work)
                    && more.length >= FOR_EVER =>
            {
                return Ok(more);
            }
            Ok(tally) => return summary(&plan, &tally.moments[1], &tally.moments[2]),
            Err(Halt::Spent(0.0)) => break,
            Err(Halt::Spent(time)) => {
                (length, budget) = (time * if length == FOR_EVER { 6.0 } else { 0.5 }, 2.0 * steps)
            }
            Err(halt) => return Err(faults::explain(&plan, halt)),
        }
    }
    Err(Diagnostic::new(
        plan.span,
        format!("the paths of `{}` jump ever faster, and have no long run", plan.model.name),
    ))
}

fn summary(plan: &Plan, early: &Moments, late: &Moments) -> Fallible<Estimate> {
    if !late.is_finite() {
        return Err(Diagnostic::new(plan.span, "the average overflows"));
    }
    let (mean, stderr) = (late.mean(), late.error_of_mean());
    let has_settled = (early.mean() - mean).abs() <= 4.0 * early.error_of_mean().hypot(stderr) + 1e-9 * mean.abs();
    Ok(Estimate { mean, stderr, has_varied: late.has_varied(), has_settled, length: plan.end() })
}

fn squared_distance<'g>(graph: &'g Graph, from: &[Float<'g>], to: &[Float<'g>]) -> Float<'g> {
    graph.sum(from.iter().zip(to).map(|(&a, &b)| (b - a) * (b - a)))
}

/// Adjusts a step until short paths from the start show about [`STEP_ERROR`].
fn suitable_step(model: &Model, diffusion: &Diffusion, seed: u64) -> f64 {
    const LANES: usize = 32;
    const TRIAL_STEPS: usize = 512;
    let (graph, n) = (Graph::default(), model.variables.len());
    let state: Vec<_> = (0..n).map(|row| graph.input(row)).collect();
    let [step, changes, moves] = [n, n + 1, n + 2].map(|row| graph.input(row));
    let mut reader = Reader::new(&graph, &state);
    let next = reader.euler(diffusion, step);
    let change = squared_distance(&graph, &reader.drift(diffusion), &Reader::new(&graph, &next).drift(diffusion));
    let mut outputs = vec![(n + 1, changes + change), (n + 2, moves + squared_distance(&graph, &state, &next))];
    outputs.extend(next.into_iter().enumerate());
    let routine = Routine::compile(Isa::widest(), &graph, &outputs, n + 3, LANES);

    let (mut block, mut random, mut dt) =
        (Routine::block_for(&[&routine]), Random::new(Isa::widest(), seed, u64::MAX), 1e-2);
    for _ in 0..24 {
        let start = model.variables.iter().map(|variable| variable.start().estimate());
        start.chain([dt, 0.0, 0.0]).enumerate().for_each(|(row, value)| block.fill(row, value));
        for _ in 0..TRIAL_STEPS {
            routine.run(&mut block, LANES, &mut random);
            block.advance();
        }
        let [changes, moves] = [n + 1, n + 2].map(|row| block.now(row)[..LANES].iter().sum::<f64>());
        let factor = match STEP_ERROR / (dt * (changes / moves).sqrt()) {
            _ if changes == 0.0 && dt > 1.0 => break,
            _ if changes == 0.0 => 8.0,
            factor if factor.is_nan() => 0.125,
            factor => factor.clamp(0.125, 8.0),
        };
        dt *= factor;
        if (0.7..1.4).contains(&factor) {
            break;
        }
    }
    dt
}

#[cfg(test)]
mod tests;
