//! Jump models with too many states to list: a finite box, and a function that tames the tail outside it.

mod birth_death;
mod boxed;
mod certify;
mod form;
mod proposal;
mod tail;
mod vast;

use std::sync::Arc;

use indexmap::IndexSet;

use super::claims::point_of;
use super::{Instance, Query, Space};
use crate::cache::Cache;
use crate::chain::Chain;
use crate::context::Context;
use crate::diag::{Cause, Diagnostic, Fallible, Span};
use crate::expr::{Expr, SpaceId};
use crate::interval::Rational;
use crate::model::{Domain, Model, Move};
use crate::prove::{Algebra, Cell, Outcome, Point, Prover, Side, cover};
use crate::quantity::Real;

/// So many states are listed before asking whether there is an end to them.
const SAMPLE: usize = 4000;

pub struct Unlisted {
    model: Arc<Model>,
    moves: Vec<Move>,
    /// For each move, what it adds to each variable that it updates, where that is a constant.
    shifts: Vec<Vec<(usize, Option<i64>)>>,
    seen: IndexSet<Vec<i64>>,
    /// Cells that hold every reachable state, and do not overlap.
    pub cover: Vec<Cell>,
    /// Why the states were not listed, unless they are proved to be infinitely many.
    too_many: Option<Diagnostic>,
    /// The share by which each jump's rate may be off. It is empty if none may.
    shares: Vec<Real>,
    form: Cache<()>,
    tail: Cache<tail::Tail>,
}

/// A model whose tail has been tamed.
pub struct Tailed<'a> {
    space: &'a Unlisted,
    tail: Arc<tail::Tail>,
    context: Context,
    span: Span,
}

pub(super) fn survey(model: &Arc<Model>, context: &Context) -> Fallible<Space> {
    let list = || Chain::new(Arc::clone(model), context).map(|chain| Space::Listed(Arc::new(chain)));
    let is_bounded = model.variables.iter().all(|variable| variable.domain.is_bounded());
    let sample = |size: usize| Chain::if_small(Arc::clone(model), context, size.min(context.state_limit()));
    let mut too_many = None;
    if is_bounded && !vast::may_be(model) {
        match list() {
            Err(error) if error.cause() == Cause::TooLarge => too_many = Some(error),
            listed => return listed,
        }
    }
    let seen = match sample(if is_bounded { vast::SAMPLE } else { SAMPLE })? {
        Ok(chain) => return Ok(Space::Listed(Arc::new(chain))),
        Err(seen) => seen,
    };
    let Some(moves) = model.moves() else { return too_many.map_or_else(list, Err) };
    let mut algebra = Algebra::default();
    let mut shift = |update: &crate::model::Update| {
        let change = algebra
            .affine(&(update.value.clone() - model.variable(update.variable)))
            .filter(|(_, slopes)| slopes.is_empty());
        (update.variable, change.and_then(|(change, _)| Real::Exact(change).integer()))
    };
    let shifts = moves.iter().map(|own| own.updates.iter().map(&mut shift).collect()).collect();
    let cover = if is_bounded { vec![Cell::of(model)] } else { cover(model, &moves, &seen) };
    let mut unlisted = Unlisted {
        model: Arc::clone(model),
        moves,
        shifts,
        seen: seen.into_iter().collect(),
        cover,
        too_many,
        shares: Vec::new(),
        form: Cache::default(),
        tail: Cache::default(),
    };
    if is_bounded && unlisted.too_many.is_none() {
        unlisted.too_many = unlisted.refused_unseen(context);
    }
    if unlisted.too_many.is_none() && !unlisted.has_endless_ray() {
        match list() {
            Err(error) if error.cause() == Cause::TooLarge => unlisted.too_many = Some(error),
            listed => return listed,
        }
    }
    Ok(Space::Unlisted(unlisted.into()))
}

impl Unlisted {
    pub fn is_infinite(&self) -> bool {
        self.too_many.is_none()
    }

    /// The same, with a tail that is to serve every choice of rates within the `shares`.
    pub fn within(&self, shares: &[Real]) -> Unlisted {
        Unlisted {
            model: Arc::clone(&self.model),
            moves: self.moves.clone(),
            shifts: self.shifts.clone(),
            seen: self.seen.clone(),
            cover: self.cover.clone(),
            too_many: self.too_many.clone(),
            shares: shares.to_vec(),
            form: Cache::default(),
            tail: Cache::default(),
        }
    }

    /// Whether its states are finitely many, although too many to list.
    pub fn is_bounded(&self) -> bool {
        self.free().is_empty()
    }

    pub fn is_well_formed(&self, span: Span) -> Fallible<()> {
        self.form.try_get(|| form::check(self, span)).map(drop)
    }

    /// The error for a query that needs every state.
    pub fn refusal(&self, span: Span) -> Diagnostic {
        self.too_many.clone().unwrap_or_else(|| {
            Diagnostic::new(
                span,
                format!("`{}` has infinitely many states, and this query needs a finite model", self.model.name),
            )
            .with_help("`truncate` makes one, which is another model with answers of its own")
        })
    }

    pub fn seen(&self) -> impl Iterator<Item = Point> {
        self.seen.iter().map(|codes| point_of(codes))
    }

    /// Whether the state was seen, or lies on a straight run of one move from a state that was.
    pub fn reaches(&self, point: &[Real]) -> bool {
        let Some(codes) = point.iter().map(Real::integer).collect::<Option<Vec<_>>>() else { return false };
        let along = |k: usize| {
            let &(lead, step) = self.shifts[k].iter().find(|(_, step)| *step != Some(0))?;
            self.seen.iter().rev().find_map(|from| {
                let count =
                    Some(codes[lead].checked_sub(from[lead])?.checked_div(step?)?).filter(|&count| count > 0)?;
                let mut end = from.clone();
                for &(index, step) in &self.shifts[k] {
                    end[index] = end[index].checked_add(step?.checked_mul(count)?)?;
                }
                (end == codes).then(|| self.can_repeat(k, from, Some(count)))
            })
        };
        self.seen.contains(&codes) || (0..self.moves.len()).any(|k| along(k) == Some(true))
    }

    /// Whether move `k`, which only adds constants, can happen `count` times in a row from a state; or for ever.
    fn can_repeat(&self, k: usize, from: &[i64], count: Option<i64>) -> bool {
        let step = |index: usize| {
            self.shifts[k].iter().find(|(own, _)| *own == index).and_then(|(_, step)| *step).unwrap_or(0)
        };
        let on_ray = |index: usize| {
            Some(Expr::constant(from[index]) + Expr::constant(step(index)) * Expr::variable(SpaceId::SCRATCH, 0))
        };
        let times =
            Cell(vec![Side { lo: Some(Rational::ZERO), hi: count.map(|count| (count - 1).into()), is_whole: true }]);
        matches!(
            Prover::with_share(50).always(&self.moves[k].can_happen().replacing(&on_ray), &[times]),
            Outcome::Proved
        )
    }

    fn has_endless_ray(&self) -> bool {
        let has_room = |&(index, step): &(usize, Option<i64>)| {
            matches!(
                (&self.model.variables[index].domain, step),
                (_, Some(0)) | (Domain::Range(None, None), Some(_)) | (Domain::Range(_, None), Some(1..))
            )
        };
        let outward = (0..self.moves.len()).filter(|&k| {
            self.shifts[k].iter().all(has_room) && self.shifts[k].iter().any(|(_, step)| *step != Some(0))
        });
        outward.take(50).any(|k| {
            self.seen.iter().rev().take(12).chain(self.seen.iter().take(12)).any(|from| self.can_repeat(k, from, None))
        })
    }

    /// The variables that the cover does not bound.
    fn free(&self) -> Vec<usize> {
        (0..self.model.variables.len())
            .filter(|&index| self.cover.iter().any(|cell| !cell.0[index].is_bounded()))
            .collect()
    }

    /// The states in which each free variable is no larger in size than its limit.
    fn box_of(&self, limits: &[i64]) -> Cell {
        let side = |limit: i64| Side { lo: Some((-limit).into()), hi: Some(limit.into()), is_whole: true };
        let everything = Cell(vec![Side { is_whole: true, ..Side::REALS }; self.model.variables.len()]);
        self.free().into_iter().zip(limits).fold(everything, |cell, (index, &limit)| cell.with(index, side(limit)))
    }

    fn inside(&self, limits: &[i64]) -> Vec<Cell> {
        let whole = self.box_of(limits);
        self.cover.iter().filter_map(|cell| cell.intersect(&whole)).collect()
    }

    fn outside(&self, limits: &[i64]) -> Vec<Cell> {
        let whole = self.box_of(limits);
        self.cover.iter().flat_map(|cell| cell.outside(&whole)).collect()
    }
}

impl Query<'_> {
    pub(super) fn tailed<'a>(&self, space: &'a Unlisted, instance: &Instance) -> Fallible<Tailed<'a>> {
        if space.is_bounded() {
            return Err(space.refusal(self.span));
        }
        let tail = space.tail.try_get(|| tail::find(space, &instance.hints(), self.span))?;
        Ok(Tailed { space, tail, context: self.context, span: self.span })
    }
}

/// An answer that is lacking, which in a claim leaves it undecided.
fn no_certificate(span: Span, reason: impl Into<String>) -> Diagnostic {
    Diagnostic::new(span, reason).because(Cause::Undecided)
}
