//! One step of each kind of model with real states, as floats.

use crate::expr::Expr;
use crate::jit::floats::{Float, Graph, Numbers};
use crate::jit::kernels::Law;
use crate::model::{Diffusion, Dynamics, Sampler};
use crate::quantity::Comparison;

/// Lowers expressions in one state, and collects the places where they have no value.
pub struct Reader<'g> {
    graph: &'g Graph,
    state: Vec<Float<'g>>,
    numbers: Numbers<'g>,
    faults: Vec<Float<'g>>,
}

/// Each lists the variables, and then whatever a path carries along so as not to compute it twice.
pub struct Step<'g> {
    pub start: Vec<Float<'g>>,
    pub next: Vec<Float<'g>>,
    pub fault: Float<'g>,
}

impl<'g> Reader<'g> {
    pub fn new(graph: &'g Graph, state: &[Float<'g>]) -> Reader<'g> {
        Reader { graph, state: state.to_vec(), numbers: Numbers::real(graph, state), faults: Vec::new() }
    }

    pub fn read(&mut self, expr: &Expr) -> Float<'g> {
        let number = self.numbers.lower(expr);
        self.faults.push(number.fault);
        number.float()
    }

    /// Set where anything that has been read has no value.
    pub fn fault(&self) -> Float<'g> {
        self.graph.any(self.faults.iter().copied())
    }

    pub fn drift(&mut self, diffusion: &Diffusion) -> Vec<Float<'g>> {
        let potential = diffusion.potential.as_ref().map_or(self.graph.constant(0.0), |potential| self.read(potential));
        let slopes = potential.gradient(&self.state);
        diffusion.drift.iter().zip(slopes).map(|(drift, slope)| self.read(drift) - slope).collect()
    }

    /// Where Euler–Maruyama is after `time`, with the drift and the noise of this state.
    pub fn euler(&mut self, diffusion: &Diffusion, time: Float<'g>) -> Vec<Float<'g>> {
        let n_columns = diffusion.noise.iter().flatten().map(|&(column, _)| column + 1).max().unwrap_or(0);
        let kicks: Vec<Float> = (0..n_columns).map(|_| self.graph.draw(Law::Normal) * time.sqrt()).collect();
        let (graph, drift) = (self.graph, self.drift(diffusion));
        let moved = |(k, row): (usize, &Vec<(usize, Expr)>)| {
            let noise = graph.sum(row.iter().map(|(column, entry)| self.read(entry) * kicks[*column]));
            self.state[k] + drift[k] * time + noise
        };
        diffusion.noise.iter().enumerate().map(moved).collect()
    }

    fn normal_step(&mut self, laws: &[[Expr; 2]]) -> Vec<Float<'g>> {
        let draw = |[mean, deviation]: &[Expr; 2]| {
            let is_negative = self.numbers.lower(deviation).versus_zero(Comparison::Less);
            self.faults.push(is_negative);
            self.read(mean) + self.read(deviation) * self.graph.draw(Law::Normal)
        };
        laws.iter().map(draw).collect()
    }

    /// The state, its energy, and for a Langevin proposal the gradient of that.
    fn site(mut self, sampler: &Sampler) -> (Vec<Float<'g>>, Float<'g>) {
        let energy = self.read(&sampler.energy);
        let slopes = if sampler.is_langevin { energy.gradient(&self.state) } else { Vec::new() };
        ([&self.state[..], &[energy], &slopes].concat(), self.fault())
    }
}

pub fn diffusion_of(dynamics: &Dynamics) -> Option<&Diffusion> {
    match dynamics {
        Dynamics::Diffusion(diffusion) => Some(diffusion),
        Dynamics::Euler(scheme) => Some(&scheme.frozen),
        _ => None,
    }
}

/// `state` is the first rows of a block.
pub fn step<'g>(graph: &'g Graph, dynamics: &Dynamics, state: &[Float<'g>], dt: f64) -> Step<'g> {
    let mut reader = Reader::new(graph, state);
    let next = match (dynamics, diffusion_of(dynamics)) {
        (_, Some(diffusion)) => reader.euler(diffusion, graph.constant(dt)),
        (Dynamics::Kernel(laws), _) => reader.normal_step(laws),
        (Dynamics::Metropolis(sampler), _) => return metropolis(graph, sampler, state),
        _ => unreachable!("the other kinds have jumps"),
    };
    Step { start: state.to_vec(), fault: reader.fault() | graph.sum(next.iter().copied()).overflow(), next }
}

/// A proposal where the energy has no value is rejected, as the density there is 0.
fn metropolis<'g>(graph: &'g Graph, sampler: &Sampler, state: &[Float<'g>]) -> Step<'g> {
    let (n, s) = (state.len(), sampler.step.estimate());
    let (mut start, start_fault) = Reader::new(graph, state).site(sampler);
    start[n] = start[n] | start_fault;
    let here: Vec<Float> = (0..start.len()).map(|row| graph.input(row)).collect();
    let kicks: Vec<Float> = state.iter().map(|_| graph.draw(Law::Normal)).collect();
    let centre = |k: usize| here.get(n + 1 + k).map_or(state[k], |&slope| state[k] - slope * (s * s / 2.0));
    let proposal: Vec<Float> = (0..n).map(|k| centre(k) + kicks[k] * s).collect();
    let (there, is_outside) = Reader::new(graph, &proposal).site(sampler);

    // The way back takes the kick m - z, where m is s/2 times the sum of both gradients; ((m - z)² - z²) / 2 is this.
    let extra_effort = |k: usize| {
        let m = (here[n + 1 + k] + there[n + 1 + k]) * (s / 2.0);
        m * (m * 0.5 - kicks[k])
    };
    let barrier = there[n] - here[n] + graph.sum((0..here.len() - n - 1).map(extra_effort));
    let is_accepted = barrier.below(graph.draw(Law::Exponential)) & !is_outside;
    let next = there.iter().zip(&here).map(|(&new, &old)| is_accepted.select(new, old)).collect();
    Step { start, next, fault: graph.sum(here[n..].iter().copied()).overflow() }
}
