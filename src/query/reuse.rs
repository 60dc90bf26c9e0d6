//! In a sweep, one model's states and edges often serve the next.

use std::sync::Arc;

use super::{Instance, Space};
use crate::chain::Chain;
use crate::expr::{Expr, Tape};
use crate::model::{Dynamics, Jump, Model};
use crate::prove::Algebra;
use crate::quantity::Real;

impl Instance {
    /// Offers it the chain of another, if that has been listed.
    pub fn after(self, sibling: &Instance) -> Instance {
        match sibling.space.peek().as_deref() {
            Some(Space::Listed(chain)) => Instance { template: Some(Arc::clone(chain)), ..self },
            _ => self,
        }
    }
}

/// The chain of `model`, if that differs from the one that is `known` only by a positive factor on each jump.
pub fn rerated(known: &Chain, model: &Arc<Model>) -> Option<Chain> {
    let (old, mut tape, mut algebra) = (known.model(), Tape::default(), Algebra::default());
    let mut structure = |model: &Model| {
        let domains: Vec<_> =
            model.variables.iter().map(|own| (own.domain.clone(), own.meaning.clone(), own.initial)).collect();
        let mut shape = vec![model.constraint.iter().map(|condition| (0, tape.add(condition))).collect::<Vec<_>>()];
        for (place, factor) in model.jumps.iter().flat_map(|jump| jump.factors.iter().enumerate()) {
            for (command, branch) in
                factor.iter().flat_map(|command| command.branches.iter().map(move |branch| (command, branch)))
            {
                let tests = [(place, tape.add(&command.guard)), (factor.len(), tape.add(&branch.rate.is_defined()))];
                shape.push(
                    tests
                        .into_iter()
                        .chain(branch.updates.iter().map(|update| (update.variable, tape.add(&update.value))))
                        .collect(),
                );
            }
        }
        let sizes: Vec<Vec<usize>> = model
            .jumps
            .iter()
            .map(|jump| jump.factors.iter().map(|factor| rates(std::slice::from_ref(factor)).count()).collect())
            .collect();
        matches!(model.dynamics, Dynamics::Generator).then_some((domains, shape, sizes))
    };
    (structure(old)? == structure(model)?).then_some(())?;
    let mut ratio = |(old, new): (&Expr, &Expr)| algebra.ratio(new, old).filter(|ratio| *ratio > 0.into());
    let mut of_jump = |(old, new): (&Jump, &Jump)| {
        old.factors.chunks(1).zip(new.factors.chunks(1)).try_fold(
            crate::interval::Rational::ONE,
            |product, (old, new)| {
                let ratios: Vec<_> = rates(old).zip(rates(new)).map(&mut ratio).collect::<Option<_>>()?;
                ratios
                    .iter()
                    .all(|ratio| *ratio == ratios[0])
                    .then(|| ratios.first().map_or(product.clone(), |ratio| ratio * &product))
            },
        )
    };
    let factors: Vec<Real> =
        old.jumps.iter().zip(&model.jumps).map(|pair| of_jump(pair).map(Real::from)).collect::<Option<_>>()?;
    known.scaled(Arc::clone(model), &factors)
}

fn rates(factors: &[Vec<crate::model::Command>]) -> impl Iterator<Item = &Expr> {
    factors.iter().flatten().flat_map(|command| &command.branches).map(|branch| &branch.rate)
}
