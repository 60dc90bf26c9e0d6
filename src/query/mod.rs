//! The questions that a script can ask of a model. Each checks its hypotheses, picks an engine, and says when an answer
//! is wide.

mod averages;
mod bound;
mod claims;
mod constants;
mod continuous;
mod decisions;
mod density;
mod entropy;
mod extremes;
mod facts;
mod infinite;
mod reuse;
pub mod simulation;
mod structure;
mod waits;

use std::sync::Arc;

pub use bound::{Bound, BoundRequest, Closeness, Method};
pub use claims::{Region, Verdict};
pub use constants::Constant;
pub use decisions::{Budget, Open, Period, Sensitivity, Target};
pub use facts::Fact;

pub use crate::chain::When;

use crate::cache::Cache;
use crate::chain::Chain;
use crate::context::Context;
use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::Expr;
use crate::model::{Clock, Dynamics, Model};
use crate::quantity::Quantity;

/// A model with its params set, and whatever has been worked out about it.
#[derive(Clone)]
pub struct Instance {
    pub model: Arc<Model>,
    /// The diffusion of a scheme or a sampler. For a semi-Markov process, the generator with the same mean waits.
    parent: Option<Box<Instance>>,
    space: Arc<Cache<Space>>,
    law: Arc<Cache<continuous::Law>>,
    facts: Arc<facts::Facts>,
    /// How it differs from the model that it was made from, where its jumps do not make that plain.
    pub note: Option<String>,
    template: Option<reuse::Template>,
    shape: Arc<Cache<reuse::Shape>>,
}

/// The reachable states of a model with jumps.
enum Space {
    Listed(Arc<Chain>),
    Unlisted(Box<infinite::Unlisted>),
}

impl Instance {
    pub fn new(model: impl Into<Arc<Model>>) -> Instance {
        Instance {
            model: model.into(),
            parent: None,
            space: Arc::default(),
            law: Arc::default(),
            facts: Arc::default(),
            note: None,
            template: None,
            shape: Arc::default(),
        }
    }

    pub fn derive(&self, model: Model) -> Instance {
        let parent = model
            .wait
            .as_ref()
            .and_then(|wait| self.model.slowed(&wait.mean()))
            .map_or_else(|| self.clone(), Instance::new);
        Instance { parent: Some(Box::new(parent)), ..Instance::new(model) }
    }

    /// A Markov model with the same states, long-run means and hitting times.
    fn averaged(&self) -> &Instance {
        self.parent.as_deref().filter(|_| self.model.wait.is_some()).unwrap_or(self)
    }

    /// For a model that is not listed: the one in continuous time whose generator is the same, P - I for a chain with jumps.
    fn as_generator(&self) -> Instance {
        if self.model.clock() == Clock::Continuous || self.model.is_continuous() {
            return self.clone();
        }
        // A move's probability includes the chance that its command is the one picked.
        let flat = self.model.flattened().expect("a model that is not listed has its moves");
        Instance { facts: Arc::clone(&self.facts), ..Instance::new(Model { dynamics: Dynamics::Generator, ..flat }) }
    }

    /// Whether it is a kernel, a scheme or a sampler.
    fn is_in_real_steps(&self) -> bool {
        self.model.is_continuous() && !matches!(self.model.dynamics, Dynamics::Diffusion(_))
    }

    /// The same model, with nothing known of its states.
    pub fn unexplored(&self) -> Instance {
        Instance { space: Arc::default(), ..self.averaged().clone() }
    }

    pub fn summary(&self) -> String {
        self.model.summary() + &self.note.as_ref().map_or(String::new(), |note| format!(", at its worst: {note}"))
    }

    /// A measure of the memory that it holds.
    pub fn weight(&self) -> usize {
        match self.space.peek().as_deref() {
            Some(Space::Listed(chain)) => chain.n_edges() + 4 * chain.n_states(),
            _ => 0,
        }
    }
}

/// A function of the state, and where it was written.
#[derive(Clone)]
pub struct Formula {
    pub expr: Expr,
    pub span: Span,
}

/// One question, as it is being answered.
pub struct Query<'a> {
    pub context: Context,
    pub span: Span,
    pub warnings: &'a mut Vec<Diagnostic>,
}

impl Query<'_> {
    fn space(&self, instance: &Instance) -> Fallible<Arc<Space>> {
        if instance.model.is_continuous() {
            return Err(Diagnostic::new(
                self.span,
                format!("this needs a model with jumps, and `{}` has `real` states", instance.model.name),
            ));
        }
        self.need_markov(instance)?;
        instance.space.try_get(|| match instance.rerated() {
            Some(chain) => Ok(Space::Listed(Arc::new(chain))),
            None => infinite::survey(&instance.model, &self.context),
        })
    }

    /// For a query that needs every state.
    fn chain(&self, instance: &Instance) -> Fallible<Arc<Chain>> {
        match &*self.space(instance)? {
            Space::Listed(chain) => Ok(Arc::clone(chain)),
            Space::Unlisted(unlisted) => Err(unlisted.refusal(self.span)),
        }
    }

    fn listed(&self, instance: &Instance) -> Fallible<Option<Arc<Chain>>> {
        match (!instance.model.is_continuous()).then(|| self.space(instance)).transpose()?.as_deref() {
            Some(Space::Listed(chain)) => Ok(Some(Arc::clone(chain))),
            _ => Ok(None),
        }
    }

    fn need_markov(&self, instance: &Instance) -> Fallible<()> {
        match instance.model.wait {
            Some(_) => Err(Diagnostic::new(self.span, "this needs a Markov model, not a semi-Markov process")
                .with_help(
                    "it has long-run means and hitting times, and can be simulated or be the `against` of a bound",
                )),
            None => Ok(()),
        }
    }

    /// Asks a question whose warnings are not the user's concern.
    fn quietly<T>(&self, question: impl FnOnce(&mut Query) -> T) -> T {
        question(&mut Query { context: self.context, span: self.span, warnings: &mut Vec::new() })
    }

    fn warn(&mut self, message: String, help: &str) {
        self.warnings.push(Diagnostic::new(self.span, message).with_help(help));
    }

    /// Warns of an enclosure that is wide, both for its own value and beside `scale`.
    fn vetted(&mut self, answer: Quantity, scale: f64) -> Quantity {
        let enclosure = answer.interval();
        if enclosure.relative_width() > 1e-6 && !(enclosure.contains(0.0) && enclosure.width() <= 1e-12 * scale) {
            let message = format!("the solver stopped short of the usual accuracy: the answer is {}", answer.real());
            self.warn(message, "the enclosure is wide, but it holds");
        }
        answer
    }

    fn warn_of_classes(&mut self, chain: &Chain) {
        if let count @ 2.. = chain.n_closed_classes() {
            let message = format!(
                "`{}` has {count} closed classes, so its long run depends on where it ends",
                chain.model().name
            );
            self.warn(message, "each class is weighed by the chance of ending there");
        }
    }

    fn need_one_class(&self, chain: &Chain, what: &str) -> Fallible<()> {
        match chain.n_closed_classes() {
            1 => Ok(()),
            count => Err(Diagnostic::new(
                self.span,
                format!("{what} needs one closed class, but `{}` has {count}", chain.model().name),
            )),
        }
    }
}
