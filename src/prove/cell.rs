//! Boxes of states, with exact ends.

use crate::interval::{Interval, Rational, rational_of};
use crate::model::{Domain, Model};
use crate::quantity::Real;

pub type Point = Vec<Real>;

/// The values of one variable. Both ends belong to it, and a missing one is infinite.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Side {
    pub lo: Option<Rational>,
    pub hi: Option<Rational>,
    pub is_whole: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cell(pub Vec<Side>);

impl Side {
    pub const REALS: Side = Side { lo: None, hi: None, is_whole: false };

    /// The part that lies between the two, if any does.
    pub fn within(&self, lo: Option<&Rational>, hi: Option<&Rational>) -> Option<Side> {
        let lo = lo
            .map(|lo| if self.is_whole { lo.ceil().into() } else { lo.clone() })
            .into_iter()
            .chain(self.lo.clone())
            .max();
        let hi = hi
            .map(|hi| if self.is_whole { hi.floor().into() } else { hi.clone() })
            .into_iter()
            .chain(self.hi.clone())
            .min();
        lo.as_ref().zip(hi.as_ref()).is_none_or(|(lo, hi)| lo <= hi).then_some(Side { lo, hi, is_whole: self.is_whole })
    }

    pub fn interval(&self) -> Interval {
        let end = |end: &Option<Rational>| end.as_ref().map_or(Interval::ENTIRE, Interval::from);
        Interval::new(end(&self.lo).lo(), end(&self.hi).hi())
    }

    pub fn is_bounded(&self) -> bool {
        self.lo.is_some() && self.hi.is_some()
    }

    pub fn only_value(&self) -> Option<&Rational> {
        self.lo.as_ref().filter(|_| self.lo == self.hi)
    }

    /// The parts below and above `at`. Of whole numbers, `at` is a part of its own; of reals, it is in both.
    pub fn cut(&self, at: &Rational) -> Vec<Side> {
        if !self.is_whole {
            return [self.within(None, Some(at)), self.within(Some(at), None)]
                .into_iter()
                .flatten()
                .filter(|side| side.only_value().is_none())
                .collect();
        }
        let (below, above) = (Rational::from(at.ceil()) - Rational::ONE, Rational::from(at.floor()) + Rational::ONE);
        [self.within(None, Some(&below)), self.within(Some(at), Some(at)), self.within(Some(&above), None)]
            .into_iter()
            .flatten()
            .collect()
    }

    /// The value of its own that is nearest to `x`.
    pub fn nearest(&self, x: f64) -> Rational {
        let x = rational_of(if self.is_whole { x.round() } else { x }.clamp(f64::MIN, f64::MAX));
        let x = self.lo.clone().map_or(x.clone(), |lo| lo.max(x));
        self.hi.clone().map_or(x.clone(), |hi| hi.min(x))
    }
}

impl Cell {
    /// The domains of a model's variables, with any gaps in them filled.
    pub fn of(model: &Model) -> Cell {
        let side = |domain: &Domain| match domain {
            Domain::Real(_) => Side::REALS,
            Domain::Range(lo, hi) => Side { lo: lo.map(Into::into), hi: hi.map(Into::into), is_whole: true },
            Domain::Set(codes) => {
                Side { lo: Some(codes[0].into()), hi: Some(codes[codes.len() - 1].into()), is_whole: true }
            }
        };
        Cell(model.variables.iter().map(|variable| side(&variable.domain)).collect())
    }

    pub fn with(&self, index: usize, side: Side) -> Cell {
        let mut cell = self.clone();
        cell.0[index] = side;
        cell
    }

    pub fn intervals(&self) -> Vec<Interval> {
        self.0.iter().map(Side::interval).collect()
    }

    pub fn intersect(&self, other: &Cell) -> Option<Cell> {
        self.0
            .iter()
            .zip(&other.0)
            .map(|(own, other)| own.within(other.lo.as_ref(), other.hi.as_ref()))
            .collect::<Option<_>>()
            .map(Cell)
    }

    /// Cells that cover what is left of it without `core`. Of whole numbers they do not overlap.
    pub fn outside(&self, core: &Cell) -> Vec<Cell> {
        let (mut rest, mut parts) = (self.clone(), Vec::new());
        for (index, side) in core.0.iter().enumerate() {
            let step = Rational::from(u8::from(side.is_whole));
            let below = side.lo.as_ref().and_then(|lo| rest.0[index].within(None, Some(&(lo - &step))));
            let above = side.hi.as_ref().and_then(|hi| rest.0[index].within(Some(&(hi + &step)), None));
            parts.extend(below.into_iter().chain(above).map(|side| rest.with(index, side)));
            match rest.0[index].within(side.lo.as_ref(), side.hi.as_ref()) {
                Some(inside) => rest.0[index] = inside,
                None => break,
            }
        }
        parts
    }

    pub fn contains(&self, point: &[Real]) -> bool {
        self.0.iter().zip(point).all(|(side, x)| x.exact().is_some_and(|x| side.within(Some(x), Some(x)).is_some()))
    }

    /// Its point that is nearest to `x`.
    pub fn nearest(&self, x: &[f64]) -> Point {
        self.0.iter().zip(x).map(|(side, &x)| side.nearest(x).into()).collect()
    }

    /// Its point nearest to `x`, once that has been rounded to about so many decimal places.
    pub fn plain_point(&self, x: &[f64], places: i32) -> Point {
        let coordinate = |(side, &x): (&Side, &f64)| {
            let plain = simplest(x, 10f64.powi(-places) * x.abs().max(1.0));
            side.within(Some(&plain), Some(&plain)).map_or_else(|| side.nearest(x), |_| plain).into()
        };
        self.0.iter().zip(x).map(coordinate).collect()
    }
}

/// The rational with the least denominator within `radius` of `x`. A search that ended in NaN proposes 0.
pub fn simplest(x: f64, radius: f64) -> Rational {
    let x = if x.is_nan() { 0.0 } else { x.clamp(-1e300, 1e300) };
    let nearest = rational_of(x.round());
    if (x - x.round()).abs() <= radius {
        nearest
    } else {
        Rational::simplest_in(rational_of(x - radius), rational_of(x + radius))
    }
}
