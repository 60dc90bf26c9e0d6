//! Detailed balance, decided in exact arithmetic.

use hashbrown::HashMap;

use super::Chain;
use super::classes::Closed;
use super::links::Links;
use super::moves::Kinds;
use crate::quantity::{Binary, Comparison, Real};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Balance {
    Holds,
    /// The flows between these two states differ.
    Fails(usize, usize),
    /// Some rates are known only by enclosures.
    Undecided,
}

impl Chain {
    /// Transient states carry no weight in any invariant law, so only the closed classes matter.
    pub fn balance(&self) -> Balance {
        *self.balance.get(|| self.balance_of_classes())
    }

    fn balance_of_classes(&self) -> Balance {
        let mut verdict = Balance::Holds;
        for class in self.classes().closed() {
            let Closed::Larger(class) = class else { continue };
            match balance(&class.links()) {
                Balance::Holds => {}
                Balance::Fails(x, y) => return Balance::Fails(class.state(x), class.state(y)),
                Balance::Undecided => verdict = Balance::Undecided,
            }
        }
        verdict
    }
}

/// Weights that balance a spanning tree must balance every other edge too. Equal weights share one number, so that a
/// large regular chain takes little arithmetic.
pub fn balance(links: &Links) -> Balance {
    let graph = &links.graph;
    if let Some((_, (x, y))) = graph.pairs().enumerate().find(|&(edge, _)| !links.is_two_way(edge)) {
        return Balance::Fails(x, y);
    }
    if links.is_tree() {
        return Balance::Holds;
    }
    let (mut numbers, mut ratios) = (Kinds::default(), HashMap::new());
    let mut weights = vec![numbers.number(None, Real::ONE); graph.n_states()];
    let mut across = |numbers: &mut Kinds, weight: u32, edge: usize| {
        let ratio = ratios.entry(links.kinds_of[edge]).or_insert_with(|| {
            let [along, against] = links.kinds_of[edge].map(|kind| &links.kinds[kind as usize].rate);
            Some(numbers.number(
                None,
                Binary::Div.apply(along, against).ok().filter(|x| x.interval().is_finite() || x.exact().is_some())?,
            ))
        });
        Some(numbers.combine(Binary::Mul, weight, (*ratio)?))
    };
    for step in links.spanning_tree() {
        let Some(weight) = across(&mut numbers, weights[step.parent], step.edge) else { return Balance::Undecided };
        weights[step.child] = weight;
    }
    let mut verdict = Balance::Holds;
    for (edge, (x, y)) in graph.pairs().enumerate().filter(|(_, (x, y))| x < y) {
        let Some(implied) = across(&mut numbers, weights[x], edge) else { return Balance::Undecided };
        if implied != weights[y] {
            match Comparison::Equal.decide(&numbers.get(implied).rate, &numbers.get(weights[y]).rate) {
                Some(false) => return Balance::Fails(x, y),
                Some(true) => {}
                None => verdict = Balance::Undecided,
            }
        }
    }
    verdict
}
