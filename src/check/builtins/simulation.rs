//! Queries that are answered by drawing paths.

use super::{Action, Builtin, F, MODEL, Param, Shape, named, required, table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Simulation {
    Simulate,
    Ensemble,
    Trajectory,
}

const TIME: Param = required("time", Shape::Number);
const PATHS: Param = required("paths", Shape::Number);
const DT: Param = named("dt", Shape::Number);
const SEED: Param = named("seed", Shape::Number);

pub(super) static TABLE: &[Builtin] = {
    use Shape::*;
    table! {
        "simulate", Action::Simulation(Simulation::Simulate), &[MODEL, F, TIME, PATHS, named("burn_in", Number), DT, SEED], Number,
            "The expected average of f from the burn-in to a time, from random paths. A diffusion needs a step dt.",
            "simulate(queue, n, time = 100, paths = 1000)";
        "ensemble", Action::Simulation(Simulation::Ensemble), &[MODEL, required("f", Any), required("times", List), PATHS, DT, SEED], Any,
            "A table of the mean and the sd of f at those times, from random paths; for a record of functions, a record of tables.",
            "ensemble(well, x^2, times = [0.1, 1], dt = 0.01, paths = 1000)";
        "trajectory", Action::Simulation(Simulation::Trajectory), &[MODEL, TIME, DT, SEED], Table(&[]),
            "One random path, as a table of the time and the state after each jump or step.", "trajectory(queue, time = 2)";
    }
};
