//! What can be said of a function on which all the paths agreed.

use hashbrown::HashSet;

use super::channels;
use super::schemes::diffusion_of;
use crate::expr::{Expr, Observable};
use crate::interval::Interval;
use crate::jit::floats::{Graph, Numbers};
use crate::model::Model;

/// The values that an average of `f` could have, going by the domains of the variables alone.
///
/// `None` if chance plays no part in `f`, so that one path speaks for all.
pub fn range_of(model: &Model, f: &Observable) -> Option<Interval> {
    if f.weights.is_empty() && is_beyond_chance(model, &f.state) {
        return None;
    }
    let graph = Graph::default();
    let state: Vec<_> = (0..model.variables.len()).map(|index| graph.input(index)).collect();
    let mut numbers = match model.is_continuous() {
        true => Numbers::real(&graph, &state),
        false => Numbers::discrete(&graph, state.into_iter().zip(model.variables.iter().map(channels::codes))),
    };
    let earned: Interval =
        f.weights.iter().map(|(_, weight)| numbers.lower(weight).range * Interval::NON_NEGATIVE).sum();
    Some(numbers.lower(&f.state).range + earned).filter(|range| range.relative_width() > 1e-12)
}

/// Whether it reads only variables that no jump changes, or that no noise reaches.
fn is_beyond_chance(model: &Model, f: &Expr) -> bool {
    let mut pending = f.variables();
    let Some(diffusion) = diffusion_of(&model.dynamics) else {
        let branches = model.jumps.iter().flat_map(|jump| jump.factors.iter().flatten()).flat_map(|own| &own.branches);
        let mut changed = branches.flat_map(|branch| &branch.updates).map(|update| update.variable);
        return pending.is_empty()
            || !(model.is_continuous() || changed.any(|own| pending.binary_search(&own).is_ok()));
    };
    let (mut coupled, mut seen) = (diffusion.potential.as_ref().map_or(Vec::new(), Expr::variables), HashSet::new());
    while let Some(variable) = pending.pop() {
        if !diffusion.noise[variable].is_empty() {
            return false;
        }
        if seen.insert(variable) {
            pending.extend(diffusion.drift[variable].variables());
            if coupled.binary_search(&variable).is_ok() {
                pending.append(&mut coupled);
            }
        }
    }
    true
}
