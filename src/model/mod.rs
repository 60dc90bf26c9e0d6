//! The one description of a process. Scripts and imported files both lower to it, and engines read nothing else.

mod generator;
mod variable;
mod wait;

pub use generator::Move;
pub use variable::{Datum, Domain, Meaning, Variable};
pub use wait::Wait;

use crate::diag::Span;
use crate::expr::{Expr, JumpSet, Name, SpaceId};
use crate::quantity::Real;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    Continuous,
    Discrete,
}

/// How a model moves. The first three say how the numbers on its jumps are to be read; the others have no jumps.
#[derive(Clone, Debug)]
pub enum Dynamics {
    /// As rates.
    Generator,
    /// As probabilities, which sum to 1 unless the chain `stays` with what is left.
    Chain {
        stays: bool,
    },
    /// As probabilities within a command, once one enabled combination of commands has been picked uniformly.
    UniformChoice,
    Diffusion(Diffusion),
    /// The mean and the standard deviation of each variable's next value, which are normal and independent.
    Kernel(Vec<[Expr; 2]>),
    Euler(Scheme),
    Metropolis(Sampler),
}

/// Euler–Maruyama: over each step of length `dt`, the drift and the noise keep the values that they had at its start.
#[derive(Clone, Debug)]
pub struct Scheme {
    /// The parent's noise, and its drift unless the scheme has one of its own.
    pub frozen: Diffusion,
    pub dt: Real,
    /// Whether an average is over the whole path, rather than the mesh points.
    pub is_interpolated: bool,
}

/// A Metropolis chain for the law with a density proportional to e^-`energy`.
#[derive(Clone, Debug)]
pub struct Sampler {
    pub energy: Expr,
    /// The standard deviation of a proposal, in each variable.
    pub step: Real,
    /// Whether a proposal is centred at x - (step² / 2) ∇`energy`, rather than at x.
    pub is_langevin: bool,
}

/// The record that a model was fitted to.
#[derive(Clone, Debug)]
pub struct Sample {
    /// In steps, or in the model's unit of time.
    pub length: Real,
    /// The transition that was seen least often, as a message would name it, and how often.
    pub rarest: Option<(String, usize)>,
}

/// dX = (`drift` - ∇`potential`) dt + σ dW.
#[derive(Clone, Debug)]
pub struct Diffusion {
    pub potential: Option<Expr>,
    pub drift: Vec<Expr>,
    /// The entries of σ that are not 0, row by row, each with its column.
    pub noise: Vec<Vec<(usize, Expr)>>,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub name: Name,
    pub span: Span,
    pub space: SpaceId,
    pub variables: Vec<Variable>,
    pub dynamics: Dynamics,
    pub jumps: Vec<Jump>,
    /// A condition on the state. A jump that would make it false does not happen.
    pub constraint: Option<Expr>,
    /// For a semi-Markov process: it holds in x for this, over the total rate of all jumps in x, those that stay included.
    pub wait: Option<Wait>,
    pub sample: Option<Sample>,
}

/// A product of factors: it fires by taking one branch of one enabled command from each, at the product of their rates.
#[derive(Clone, Debug)]
pub struct Jump {
    /// The name is empty if it has none.
    pub name: JumpSet,
    pub factors: Vec<Vec<Command>>,
}

#[derive(Clone, Debug)]
pub struct Command {
    pub span: Span,
    pub guard: Expr,
    pub branches: Vec<Branch>,
}

#[derive(Clone, Debug)]
pub struct Branch {
    pub rate: Expr,
    pub rate_span: Span,
    /// No two updates of a branch, or of branches in different factors, are of the same variable.
    pub updates: Vec<Update>,
}

#[derive(Clone, Debug)]
pub struct Update {
    pub variable: usize,
    pub value: Expr,
    pub span: Span,
}

impl Model {
    pub fn new(
        name: Name,
        span: Span,
        space: SpaceId,
        variables: Vec<Variable>,
        dynamics: Dynamics,
        jumps: Vec<Jump>,
    ) -> Model {
        Model { name, span, space, variables, dynamics, jumps, constraint: None, wait: None, sample: None }
    }

    pub fn clock(&self) -> Clock {
        match self.dynamics {
            Dynamics::Generator | Dynamics::Diffusion(_) | Dynamics::Euler(_) => Clock::Continuous,
            Dynamics::Chain { .. } | Dynamics::UniformChoice | Dynamics::Kernel(_) | Dynamics::Metropolis(_) => {
                Clock::Discrete
            }
        }
    }

    /// Whether its variables are real numbers.
    pub fn is_continuous(&self) -> bool {
        matches!(
            self.dynamics,
            Dynamics::Diffusion(_) | Dynamics::Kernel(_) | Dynamics::Euler(_) | Dynamics::Metropolis(_)
        )
    }

    pub fn variable(&self, index: usize) -> Expr {
        Expr::variable(self.space, index)
    }

    /// With no jump out of a state in which the condition holds.
    pub fn stopped_at(&self, condition: &Expr) -> Model {
        let (goes_on, mut model) = (condition.clone().negation(), self.clone());
        for command in model.jumps.iter_mut().flat_map(|jump| &mut jump.factors).flatten() {
            command.guard = goes_on.clone().and(command.guard.clone());
        }
        model
    }

    /// Its kind, name and variables, in a line.
    pub fn summary(&self) -> String {
        let declared = |group: &[Variable]| match group[0].index {
            Some(_) => format!("{}[{}]: {}", group[0].name, group.len(), group[0].range()),
            None => format!("{}: {}", group[0].name, group[0].range()),
        };
        let variables: Vec<_> = self.variables.chunk_by(|a, b| a.name == b.name).map(declared).collect();
        let (name, variables) = (&self.name, variables.join(", "));
        match &self.dynamics {
            Dynamics::Euler(scheme) => format!("Euler scheme for {name} ({variables}) with dt = {}", scheme.dt),
            Dynamics::Metropolis(sampler) => {
                format!("Metropolis chain for {name} ({variables}) with step = {}", sampler.step)
            }
            _ if self.wait.is_some() => {
                format!("semi-Markov process {name} ({variables}) with {} jumps", self.jumps.len())
            }
            Dynamics::Diffusion(_) => format!("diffusion {name} ({variables})"),
            Dynamics::Kernel(_) => format!("chain {name} ({variables})"),
            Dynamics::Generator => format!("generator {name} ({variables}) with {} jumps", self.jumps.len()),
            _ => format!("chain {name} ({variables}) with {} jumps", self.jumps.len()),
        }
    }

    /// A state in the user's own names, as in `n = 3, s = up`.
    pub fn describe(&self, state: &[i64]) -> String {
        self.describe_point(&state.iter().map(|&code| code.into()).collect::<Vec<_>>())
    }

    pub fn describe_point(&self, state: &[Real]) -> String {
        const SHOWN: usize = 40;
        let mut rest = state;
        let mut parts = Vec::new();
        for group in self.variables.chunk_by(|a, b| a.name == b.name) {
            let values = rest.split_off(..group.len()).expect("a state has a value for each variable");
            let shown = group.iter().zip(values).map(|(variable, code)| variable.meaning.datum(code).to_string());
            let shown =
                shown.take(SHOWN).chain((group.len() > SHOWN).then(|| "…".to_owned())).collect::<Vec<_>>().join(", ");
            let name = &group[0].name;
            parts.push(if group[0].index.is_some() {
                format!("{name} = [{shown}]")
            } else {
                format!("{name} = {shown}")
            });
        }
        if parts.len() > SHOWN {
            parts.splice(SHOWN.., ["…".to_owned()]);
        }
        parts.join(", ")
    }
}

impl Jump {
    /// How a message refers to it.
    pub fn describe(&self) -> String {
        let JumpSet { name, indices } = &self.name;
        match (&**name, &indices[..]) {
            ("", _) => "this jump".to_owned(),
            (_, []) => format!("`{name}`"),
            _ => format!("`{name}{indices:?}`"),
        }
    }
}
