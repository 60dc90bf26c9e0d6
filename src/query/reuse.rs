//! In a sweep, one model's states and edges often serve the next.

use std::sync::Arc;

use super::{Instance, Space};
use crate::cache::Cache;
use crate::chain::Chain;
use crate::expr::{Expr, ExprId, Tape};
use crate::interval::Rational;
use crate::model::{Command, Dynamics, Jump, Model};
use crate::prove::Algebra;
use crate::quantity::Real;

/// The chain of another model, which may have the same edges.
#[derive(Clone)]
pub(super) struct Template {
    chain: Arc<Chain>,
    shape: Arc<Cache<Shape>>,
}

impl Instance {
    /// Offers it the chain of another, if that has been listed.
    pub fn after(self, sibling: &Instance) -> Instance {
        let space = sibling.space.peek();
        let Some(Space::Listed(chain)) = space.as_deref() else { return self };
        Instance { template: Some(Template { chain: Arc::clone(chain), shape: Arc::clone(&sibling.shape) }), ..self }
    }

    /// Its chain, if it is a generator that differs from its template only by a positive factor on each jump.
    pub(super) fn rerated(&self) -> Option<Chain> {
        let Template { chain, shape } = self.template.as_ref()?;
        let (old, new, mut algebra) = (chain.model(), &*self.model, Algebra::default());
        let is_alike = [old, new].iter().all(|model| matches!(model.dynamics, Dynamics::Generator))
            && states(old).eq(states(new))
            && shape.get(|| Shape::new(old)) == self.shape.get(|| Shape::new(new));
        is_alike.then_some(())?;
        let factors = old.jumps.iter().zip(&new.jumps).map(|(old, new)| factor(old, new, &mut algebra));
        chain.scaled(Arc::clone(&self.model), &factors.collect::<Option<Vec<_>>>()?)
    }
}

fn states(model: &Model) -> impl Iterator<Item = impl PartialEq> {
    model.variables.iter().map(|own| (&own.domain, &own.meaning, own.initial))
}

/// All that a model's jumps say, but for the sizes of their rates.
pub(super) struct Shape {
    /// It numbers nodes in the order in which they are met, so that like models have the same numbers.
    tape: Tape,
    constraint: Option<ExprId>,
    /// The number of branches in each factor of each jump.
    sizes: Vec<Vec<usize>>,
    /// For each branch: its guard, and where its rate has a value.
    conditions: Vec<[ExprId; 2]>,
    updates: Vec<Vec<(usize, ExprId)>>,
}

impl Shape {
    fn new(model: &Model) -> Shape {
        let (mut tape, mut conditions, mut updates) = (Tape::default(), Vec::new(), Vec::new());
        let constraint = model.constraint.as_ref().map(|condition| tape.add(condition));
        for command in model.jumps.iter().flat_map(|jump| &jump.factors).flatten() {
            for branch in &command.branches {
                conditions.push([tape.add(&command.guard), tape.add(&branch.rate.is_defined())]);
                updates.push(branch.updates.iter().map(|update| (update.variable, tape.add(&update.value))).collect());
            }
        }
        let sizes =
            model.jumps.iter().map(|jump| jump.factors.iter().map(|own| rates(own).count()).collect()).collect();
        Shape { tape, constraint, sizes, conditions, updates }
    }
}

impl PartialEq for Shape {
    fn eq(&self, other: &Shape) -> bool {
        (self.constraint, &self.sizes, &self.conditions, &self.updates)
            == (other.constraint, &other.sizes, &other.conditions, &other.updates)
            && self.tape.nodes().eq(other.tape.nodes())
    }
}

/// The positive number by which every rate of a jump has been multiplied, if there is one.
fn factor(old: &Jump, new: &Jump, algebra: &mut Algebra) -> Option<Real> {
    let mut product = Rational::ONE;
    for (old, new) in old.factors.iter().zip(&new.factors) {
        let mut ratios = rates(old).zip(rates(new)).map(|(old, new)| algebra.ratio(new, old));
        let Some(first) = ratios.next() else { continue };
        let first = first.filter(|first| *first > Rational::ZERO)?;
        product *= ratios.all(|ratio| ratio.as_ref() == Some(&first)).then_some(first)?;
    }
    Some(product.into())
}

fn rates(commands: &[Command]) -> impl Iterator<Item = &Expr> {
    commands.iter().flat_map(|command| &command.branches).map(|branch| &branch.rate)
}
