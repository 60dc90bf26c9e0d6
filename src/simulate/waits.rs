//! Draws the waits of a semi-Markov process.

use crate::expr::Expr;
use crate::jit::floats::{Float, Graph, Numbers};
use crate::jit::kernels::{Function, Law, Random};
use crate::model::Wait;

/// A phase-type wait that has not ended after so many phases is taken to have no end.
const MAX_PHASES: usize = 1_000_000;

/// A wait, and where the law or the draw is at fault.
pub fn draw<'g>(graph: &'g Graph, numbers: &mut Numbers<'g>, law: &Wait) -> (Float<'g>, Float<'g>) {
    let parameters: Vec<_> = parameters(law).into_iter().map(|parameter| numbers.lower(parameter)).collect();
    let x: Vec<Float> = parameters.iter().map(|parameter| parameter.float()).collect();
    let wait = match law {
        Wait::Gamma { .. } => graph.sampled(&x[..1], |shape, random| gamma(shape[0], random)) * (x[1] / x[0]),
        Wait::Weibull { .. } => {
            let log_mean = x[0].replaced(graph.truth(true), &x[..1], |shape| log_factorial(1.0 / shape[0]));
            (graph.draw(Law::Exponential).apply(Function::Log) / x[0] - log_mean).apply(Function::Exp) * x[1]
        }
        Wait::Lognormal { .. } => ((graph.draw(Law::Normal) - x[0] * 0.5) * x[0]).apply(Function::Exp) * x[1],
        Wait::PhaseType { start, .. } => {
            let n = start.len();
            graph.sampled(&x, move |parameters, random| phase_type(&parameters[..n], &parameters[n..], random))
        }
    };
    (wait, graph.any(parameters.iter().map(|parameter| parameter.fault)) | !wait.is_finite())
}

pub fn parameters(law: &Wait) -> Vec<&Expr> {
    match law {
        Wait::Gamma { shape: first, mean }
        | Wait::Weibull { shape: first, mean }
        | Wait::Lognormal { sigma: first, mean } => {
            vec![first, mean]
        }
        Wait::PhaseType { start, matrix } => start.iter().chain(matrix.iter().flatten()).collect(),
    }
}

/// log Γ(x + 1) for x > 0, by Stirling's series at x + 20, to within 1e-12.
fn log_factorial(x: f64) -> f64 {
    let (y, steps_back) = (x + 20.0, (1..=20).map(|k| (x + f64::from(k)).ln()).sum::<f64>());
    let correction = (1.0 / 12.0 - (1.0 / 360.0 - 1.0 / (1260.0 * y * y)) / (y * y)) / y;
    (y + 0.5) * y.ln() - y + std::f64::consts::TAU.ln() / 2.0 + correction - steps_back
}

/// Of scale 1, by the rejection method of Marsaglia and Tsang.
fn gamma(shape: f64, random: &mut Random) -> f64 {
    if !(shape > 0.0 && shape.is_finite()) {
        return f64::NAN;
    }
    if shape < 1.0 {
        return gamma(shape + 1.0, random) * (-random.draw(Law::Exponential) / shape).exp();
    }
    let d = shape - 1.0 / 3.0;
    loop {
        let (z, slack) = (random.draw(Law::Normal), random.draw(Law::Exponential));
        let v = (1.0 + z / (9.0 * d).sqrt()).powi(3);
        // The first test implies the second, and spares nearly all its logarithms.
        let squeeze = 0.0331 * z.powi(4);
        if v > 0.0 && (slack * (1.0 - squeeze) > squeeze || -slack < z * z / 2.0 + d * (1.0 - v + v.ln())) {
            return d * v;
        }
    }
}

/// `matrix` is given row by row.
fn phase_type(start: &[f64], matrix: &[f64], random: &mut Random) -> f64 {
    fn reached(weights: impl Iterator<Item = f64>, mut draw: f64) -> Option<usize> {
        weights.into_iter().position(|weight| {
            draw -= weight;
            draw < 0.0
        })
    }
    let (mut time, mut phase) = (0.0, reached(start.iter().copied(), random.draw(Law::Uniform)));
    for _ in 0..MAX_PHASES {
        let Some(now) = phase else { return time };
        let row = &matrix[now * start.len()..][..start.len()];
        time += random.draw(Law::Exponential) / -row[now];
        phase = reached(row.iter().map(|rate| rate.max(0.0)), random.draw(Law::Uniform) * -row[now]);
    }
    f64::NAN
}
