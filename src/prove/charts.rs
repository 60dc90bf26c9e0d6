//! A change of variables that makes an unbounded cell compact.
//!
//! Far out, one of the unbounded variables is the largest in size. Write it as ±1/s and the others as t/s, with |t| ≤ 1.
//! A polynomial of degree k, times s^k, is then a polynomial in s and t, whose value at s = 0 is its top-degree part.
//! Where the variables have unlike degrees, as in x⁴ + y², each is given a weight w, and written with s^w for s.

use super::cell::Cell;
use super::polynomial::{Algebra, Atom, Monomial};
use super::signs::Settler;
use crate::expr::{Expr, SpaceId, sum};
use crate::interval::{Interval, Rational};

/// The functions times one positive factor, and the bounded box on which to study them.
pub struct Chart {
    pub functions: Vec<Expr>,
    pub sides: Vec<Interval>,
}

/// Some functions on an unbounded cell, as polynomials in its unbounded variables.
pub struct Tail {
    /// For each function, its terms: a factor, and the unbounded variables with repeats.
    terms: Vec<Vec<(Expr, Vec<usize>)>>,
    sides: Vec<Interval>,
    far: Vec<usize>,
}

impl Tail {
    /// A factor that is not a power of a variable is replaced by its range, so the functions are enclosures. `None` if
    /// that range is unbounded, or if no unbounded side stays clear of 0.
    pub fn new(functions: &[Expr], cell: &Cell, algebra: &mut Algebra, variables: &[usize]) -> Option<Tail> {
        let sides = cell.intervals();
        let far: Vec<usize> = variables.iter().copied().filter(|&index| !sides[index].is_finite()).collect();
        far.iter().find(|&&index| !sides[index].contains(0.0))?;
        let polys: Vec<_> = functions.iter().map(|function| algebra.poly(function)).collect();
        let settler = Settler::new(algebra, cell);
        let term = |(monomial, coefficient): (&Monomial, &Rational)| {
            let mut powers = monomial.powers.clone();
            powers.retain(|atom, power| matches!(atom, Atom::Variable(index) if far.contains(index)) && *power > 0);
            let powers = Monomial { powers, ..Monomial::default() };
            let (rest, factors) =
                (monomial.times(&powers.inverse()), powers.factors().expect("these are powers of variables"));
            let varying = |part: &Monomial| {
                Some(settler.monomial_range(part)).filter(|range| range.is_finite()).map(Expr::constant)
            };
            let (factor, factors) = match settler.algebra.monomial_expr(&rest) {
                exact if !exact.variables().iter().any(|index| far.contains(index)) => (exact, factors),
                // A proof for every constant in the range covers each point by itself.
                _ if let Some(whole) = varying(monomial) => (whole, Vec::new()),
                _ => (varying(&rest)?, factors),
            };
            Some((Expr::constant(coefficient.clone()) * factor, factors))
        };
        let terms = polys.iter().map(|poly| poly.0.iter().map(term).collect()).collect::<Option<_>>()?;
        Some(Tail { terms, sides, far })
    }

    /// Charts that cover the cell. `None` if weights are asked for, and would change nothing.
    pub fn charts(&self, is_weighted: bool) -> Option<Vec<Chart>> {
        let Tail { terms, sides, far } = self;
        let monomials = || terms.iter().flatten().map(|(_, factors)| factors.as_slice());
        let weights = if is_weighted { balancing(monomials(), sides.len())? } else { vec![1; sides.len()] };
        let weight = |factors: &[usize]| factors.iter().map(|&index| weights[index]).sum::<usize>();
        let degree = monomials().map(weight).max().unwrap_or(0);
        let reach =
            |&index: &usize| (-Interval::point(sides[index].abs().lo()).log() / weights[index] as f64).exp().hi();
        let reach = far.iter().filter(|&&index| !sides[index].contains(0.0)).map(reach).fold(f64::INFINITY, f64::min);
        let variable = |index: usize| Expr::variable(SpaceId::SCRATCH, index);
        let chart = |(largest, sign): (usize, i64)| {
            let term = |(factor, factors): &(Expr, Vec<usize>)| {
                let power = |run: &[usize]| {
                    if run[0] == largest { Expr::constant(sign) } else { variable(run[0]) }
                        .pow(Expr::constant(run.len() as i64))
                };
                factors.chunk_by(usize::eq).map(power).fold(
                    factor.clone() * variable(largest).pow(Expr::constant((degree - weight(factors)) as i64)),
                    |a, b| a * b,
                )
            };
            let mut chart_sides = sides.clone();
            for &index in far {
                chart_sides[index] = Interval::new(
                    if sides[index].lo() < 0.0 { -1.0 } else { 0.0 },
                    if sides[index].hi() > 0.0 { 1.0 } else { 0.0 },
                );
            }
            chart_sides[largest] = Interval::new(0.0, reach);
            Chart { functions: terms.iter().map(|own| sum(own.iter().map(term))).collect(), sides: chart_sides }
        };
        let directions = far.iter().flat_map(|&index| [(index, 1), (index, -1)]);
        Some(directions.filter(|&(index, sign)| (sides[index] * sign as f64).hi() > 0.0).map(chart).collect())
    }
}

/// Weights that give the highest pure power of each variable the same degree. `None` if even ones do.
fn balancing<'a>(monomials: impl Iterator<Item = &'a [usize]>, n_variables: usize) -> Option<Vec<usize>> {
    let mut degrees = vec![0; n_variables];
    for pure in monomials.filter(|factors| !factors.is_empty() && factors.first() == factors.last()) {
        degrees[pure[0]] = pure.len().max(degrees[pure[0]]);
    }
    let common = (1..=60).find(|common| degrees.iter().all(|&degree| degree == 0 || common % degree == 0))?;
    let is_uneven = degrees.iter().any(|&degree| degree != 0 && degree != common);
    is_uneven.then(|| degrees.iter().map(|&degree| common.checked_div(degree).unwrap_or(1)).collect())
}
