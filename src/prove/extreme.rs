//! The supremum of a function: a value that it attains, and a bound that it provably never passes.

use super::always::{Outcome, Prover};
use super::cell::{Cell, Point, simplest};
use super::climb::Floats;
use super::signs::Settler;
use crate::expr::Expr;
use crate::interval::{Interval, rational_of};
use crate::quantity::{Comparison, Real};

/// Of a supremum; or of an infimum, for the Hessian.
#[derive(Clone, Debug, Default)]
pub struct Extreme {
    pub proved: Option<Real>,
    pub attained: Option<(Real, Point)>,
}

impl Prover {
    /// Combines `measure` over the cells, once they have been cut where that settles a branch of `function`.
    fn over_pieces(
        &mut self,
        function: &Expr,
        cells: &[Cell],
        measure: fn(&mut Settler, &Expr) -> Interval,
    ) -> Interval {
        let (mut pending, mut cuts_left, mut total) = (cells.to_vec(), 100, Interval::EMPTY);
        while let Some(cell) = pending.pop() {
            let mut settler = Settler::new(&mut self.algebra, &cell);
            settler.settled(function);
            match settler
                .cuts
                .iter()
                .map(|(index, at)| (*index, cell.0[*index].cut(at)))
                .find(|(_, parts)| parts.len() > 1 && cuts_left > 0)
            {
                Some((index, parts)) => {
                    (pending.extend(parts.into_iter().map(|side| cell.with(index, side))), cuts_left -= 1).0
                }
                None => total = total.hull(measure(&mut settler, function)),
            }
        }
        total
    }

    /// A quick enclosure of the values on the cells. It is empty if there are none.
    pub fn range(&mut self, function: &Expr, cells: &[Cell]) -> Interval {
        self.over_pieces(function, cells, |settler, function| settler.range(function))
    }

    /// A quick upper bound on the absolute value.
    pub fn magnitude(&mut self, function: &Expr, cells: &[Cell]) -> f64 {
        self.over_pieces(function, cells, |settler, function| Interval::new(0.0, settler.magnitude(function)))
            .hi()
            .max(0.0)
    }

    /// The function must be known to have a value on the cells.
    pub fn supremum(&mut self, function: &Expr, cells: &[Cell]) -> Extreme {
        let range = self.range(function, cells);
        let mut extreme =
            Extreme { proved: range.hi().is_finite().then(|| rational_of(range.hi()).into()), attained: None };
        let floats = Floats::new(std::slice::from_ref(function));
        let climb = |extreme: &mut Extreme, cell: &Cell, start: Option<&[f64]>| {
            let (top, _) = floats.climb(cell, start, &|outputs| outputs[0]);
            for point in [cell.plain_point(&top, 5), cell.nearest(&top)] {
                let value = function.at(&point).ok().filter(|value| value.interval().is_finite());
                let is_higher = |value: &Real| {
                    extreme
                        .attained
                        .as_ref()
                        .is_none_or(|(best, _)| Comparison::Greater.decide(value, best) == Some(true))
                };
                extreme.attained = value.filter(is_higher).map(|value| (value, point)).or(extreme.attained.take());
            }
        };
        cells.iter().take(64).for_each(|cell| climb(&mut extreme, cell, None));
        let mut slacks = [0.0, 1e-9, 1e-6, 1e-3, 0.1, 10.0].into_iter().peekable();
        for _ in 0..12 {
            let (Some((best, _)), Some(&slack)) = (&extreme.attained, slacks.peek()) else { break };
            let (top, scale) = (best.interval().hi(), best.estimate().abs().max(1e-3));
            // A supremum that is a plain number is worth having exactly.
            let plain = Some(simplest(top, 1e-11 * scale.max(1.0))).filter(|plain| {
                *plain.denominator() < dashu_int::UBig::from(10_000u32)
                    && Interval::from(plain).hi() >= best.interval().lo()
            });
            let limit: Real = match plain {
                _ if slack > 0.0 => simplest(top + 1.5 * slack * scale, 0.5 * slack * scale).into(),
                Some(plain) => plain.into(),
                None => {
                    slacks.next();
                    continue;
                }
            };
            if top > 1e100
                || extreme
                    .proved
                    .as_ref()
                    .is_some_and(|proved| Comparison::LessOrEqual.decide(proved, &limit) == Some(true))
            {
                break;
            }
            match Prover::with_share(8)
                .given_a_value(&function.clone().is(Comparison::LessOrEqual, Expr::constant(limit.clone())), cells)
            {
                Outcome::Proved => return Extreme { proved: Some(limit), ..extreme },
                Outcome::Refuted(point) => {
                    let cell = cells.iter().find(|cell| cell.contains(&point)).unwrap_or(&cells[0]);
                    climb(&mut extreme, cell, Some(&point.iter().map(Real::estimate).collect::<Vec<_>>()));
                    slacks.next_if(|_| extreme.attained.as_ref().is_some_and(|(best, _)| best.interval().hi() <= top));
                }
                Outcome::Open(_) => _ = slacks.next(),
            }
        }
        extreme
    }
}
