//! Questions about a chain itself, with no observable.

use super::{Instance, Query, Space};
use crate::diag::{Diagnostic, Fallible};
use crate::quantity::Quantity;

/// A table of more rows than this is refused.
const MAX_ROWS: usize = 5_000_000;
const MAX_EIGENVALUES: usize = 2000;

impl Query<'_> {
    pub fn states(&mut self, instance: &Instance) -> Fallible<Quantity> {
        Ok(if self.is_infinite(instance)? {
            Quantity::infinity()
        } else {
            Quantity::exact(self.chain(instance.averaged())?.n_states())
        })
    }

    pub fn transitions(&mut self, instance: &Instance) -> Fallible<Quantity> {
        Ok(if self.is_infinite(instance)? {
            Quantity::infinity()
        } else {
            Quantity::exact(self.chain(instance.averaged())?.n_transitions())
        })
    }

    fn is_infinite(&self, instance: &Instance) -> Fallible<bool> {
        Ok(instance.model.is_continuous()
            || matches!(&*self.space(instance.averaged())?, Space::Unlisted(unlisted) if unlisted.is_infinite()))
    }

    /// The codes of each state, in order, with its long-run probability.
    pub fn stationary(&mut self, instance: &Instance) -> Fallible<Vec<(Vec<i64>, Quantity)>> {
        let chain = self.chain(instance.averaged())?;
        let cells = chain.n_states() * (instance.model.variables.len() + 2);
        if chain.n_states() > MAX_ROWS || !crate::context::fits_in_memory(200 * cells) {
            let message = format!("a table of {} states is too large", chain.n_states());
            return Err(
                Diagnostic::new(self.span, message).with_help("ask for the `mean` of each condition that matters")
            );
        }
        self.warn_of_classes(&chain);
        let mut rows: Vec<_> =
            chain.stationary().into_iter().enumerate().map(|(x, probability)| (chain.codes(x), probability)).collect();
        rows.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        let likeliest = rows.iter().map(|(_, probability)| probability).max_by(|a, b| a.hi().total_cmp(&b.hi()));
        self.vetted(likeliest.expect("there is a state").clone(), 0.0);
        Ok(rows)
    }

    pub fn gap(&mut self, instance: &Instance) -> Fallible<Quantity> {
        if let Some(chain) = self.listed(instance)? {
            return Ok(chain.gap(self.context.effort));
        }
        Ok(self.constant(instance, &super::Constant::Poincare, None)?.reciprocal().enclosure())
    }

    pub fn spectrum(&mut self, instance: &Instance, wanted: usize) -> Fallible<Vec<[Quantity; 2]>> {
        let chain = self.chain(instance)?;
        let error = |message: String| Diagnostic::new(self.span, message);
        if wanted > chain.n_states() {
            return Err(error(format!(
                "`{}` has only {} eigenvalues, one for each state",
                instance.model.name,
                chain.n_states()
            )));
        }
        let limit = if chain.n_states() <= MAX_EIGENVALUES {
            MAX_EIGENVALUES
        } else {
            (20_000_000 / chain.n_states()).clamp(3, 50)
        };
        if wanted > limit {
            return Err(error(format!("a chain of this size is limited to {limit} eigenvalues")));
        }
        chain.spectrum(wanted).ok_or_else(|| error("the eigenvalue solver did not converge".to_owned()))
    }
}
