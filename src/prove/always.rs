//! Proves that a condition holds all over some cells, or finds a point where it does not.

use super::branch::{Finding, Problem};
use super::cell::{Cell, Point, Side, simplest};
use super::charts::Tail;
use super::climb::Floats;
use super::margin::margin;
use super::polynomial::Algebra;
use super::signs::Settler;
use crate::diag::Cause;
use crate::expr::{Expr, Op};
use crate::interval::{Interval, Rational, rational_of};
use crate::quantity::Real;

/// The effort for one claim: multiplications of vectors of intervals, and cells that algebra looks at.
const MAX_WORK: usize = 400_000_000;
const MAX_CELLS: usize = 6000;
/// A tail is pushed outward no further than this.
const FARTHEST: f64 = 1e15;

#[derive(Clone, Debug)]
pub enum Outcome {
    Proved,
    /// The condition is false at this point, or has no value there.
    Refuted(Point),
    /// Why it is neither.
    Open(Obstacle),
}

#[derive(Clone, Debug)]
pub enum Obstacle {
    Effort,
    /// The two sides are equal, or nearly, at about this point.
    Tie(Point),
    Tail,
}

/// One effort limit, shared by all the proofs that a question needs.
pub struct Prover {
    pub(super) algebra: Algebra,
    pub(super) work: usize,
    cells: usize,
}

impl Default for Prover {
    fn default() -> Prover {
        Prover::with_share(1)
    }
}

/// What is left to prove on a cell, and how many ties have been cut around on the way to it.
type Task = (Cell, Expr, u32);

/// Whether `condition` holds at `point`. One with no value does not; `None` if rounding leaves it open.
pub fn truth_at(condition: &Expr, point: &[Real]) -> Option<bool> {
    match condition.at(point) {
        Ok(truth) => Some(!truth.is_zero()),
        Err(error) => (error.cause() == Cause::Undefined).then_some(false),
    }
}

impl Prover {
    /// With one part in `parts` of the usual effort.
    pub fn with_share(parts: usize) -> Prover {
        Prover { algebra: Algebra::default(), work: MAX_WORK / parts, cells: MAX_CELLS / parts }
    }

    /// Starts on another of many small problems, which has an allowance of cells of its own.
    pub(super) fn renew(&mut self) {
        self.cells = self.cells.max(MAX_CELLS / 8);
    }

    /// The condition must have a value everywhere, as well as be true.
    pub fn always(&mut self, condition: &Expr, cells: &[Cell]) -> Outcome {
        match self.given_a_value(&condition.is_defined(), cells) {
            Outcome::Proved => self.given_a_value(condition, cells),
            Outcome::Refuted(point) if truth_at(condition, &point) != Some(false) => {
                Outcome::Open(Obstacle::Tie(point))
            }
            other => other,
        }
    }

    /// For a condition that is known to have a value on the cells.
    pub fn given_a_value(&mut self, condition: &Expr, cells: &[Cell]) -> Outcome {
        let mut tasks: std::collections::VecDeque<Task> =
            cells.iter().map(|cell| (cell.clone(), condition.clone(), 0)).collect();
        let (mut obstacle, mut seen) = (None, hashbrown::HashMap::new());
        self.cells += cells.len();
        while let Some(task) = tasks.pop_front() {
            if seen.insert((task.0.clone(), task.1.address()), task.1.clone()).is_some() {
                continue;
            }
            if self.cells == 0 || self.work == 0 {
                return Outcome::Open(obstacle.unwrap_or(Obstacle::Effort));
            }
            self.cells -= usize::from(!matches!(task.1.op(), Op::And));
            match self.advance(&task) {
                Ok(more) => tasks.extend(more),
                Err(Outcome::Refuted(point)) if truth_at(condition, &point) == Some(false) => {
                    return Outcome::Refuted(point);
                }
                Err(Outcome::Refuted(point)) => obstacle = Some(Obstacle::Tie(point)),
                // There may still be a counterexample elsewhere, but it is not worth much more effort.
                Err(Outcome::Open(own)) => (obstacle, self.work) = (obstacle.or(Some(own)), self.work / 2),
                Err(Outcome::Proved) => {}
            }
        }
        obstacle.map_or(Outcome::Proved, Outcome::Open)
    }

    /// Settles a task, or gives those that would. Each must be smaller than it, as one that comes round again is skipped.
    fn advance(&mut self, (cell, condition, ties): &Task) -> Result<Vec<Task>, Outcome> {
        if *condition.op() == Op::And {
            return Ok(condition.args().iter().map(|part| (cell.clone(), part.clone(), *ties)).collect());
        }
        let mut settler = Settler::new(&mut self.algebra, cell);
        let rest = settler.settled(condition);
        let (variables, origin) = (rest.variables(), vec![0.0; cell.0.len()]);
        let cut = |index: usize, sides: Vec<Side>| {
            sides.into_iter().map(|side| (cell.with(index, side), rest.clone(), *ties)).collect::<Vec<_>>()
        };
        match rest.as_constant() {
            Some(truth) if !truth.is_zero() => return Err(Outcome::Proved),
            _ if variables.is_empty() => return Err(Outcome::Refuted(cell.nearest(&origin))),
            _ => {}
        }
        if let Some((index, parts)) =
            settler.cuts.iter().map(|(index, at)| (*index, cell.0[*index].cut(at))).find(|(_, parts)| parts.len() > 1)
        {
            return Ok(cut(index, parts));
        }
        let function = margin(&rest);
        let sides = cell.intervals();
        let far = variables.iter().copied().filter(|&index| !sides[index].is_finite());
        let Some(index) = far.min_by(|&i, &j| sides[i].abs().lo().total_cmp(&sides[j].abs().lo())) else {
            return self.bounded(cell, &rest, &function, *ties);
        };
        if self.by_charts(std::slice::from_ref(&function), None, cell, &variables) {
            return Err(Outcome::Proved);
        }
        if variables.len() > 3 && sides[index].contains(0.0) {
            self.counterexample(&rest, &function, cell, None)?;
        }
        push_outward(&cell.0[index]).map(|parts| cut(index, parts)).ok_or(Outcome::Open(Obstacle::Tail))
    }

    /// Whether the functions are positive, or make a positive definite matrix, on an unbounded cell.
    pub(super) fn by_charts(
        &mut self,
        functions: &[Expr],
        n_rows: Option<usize>,
        cell: &Cell,
        variables: &[usize],
    ) -> bool {
        let Some(tail) = Tail::new(functions, cell, &mut self.algebra, variables) else { return false };
        [false, true].into_iter().filter_map(|is_weighted| tail.charts(is_weighted)).any(|charts| {
            charts.iter().all(|chart| {
                let problem = match n_rows {
                    Some(n_rows) => Problem::definite(&chart.functions, n_rows, variables),
                    None => Problem::positive(&chart.functions[0], variables, vec![false; variables.len()]),
                };
                let sides: Vec<Interval> = variables.iter().map(|&index| chart.sides[index]).collect();
                matches!(self.spending(200, |budget| problem.search(&sides, budget, &|_| false)), Finding::Proved)
            })
        })
    }

    /// Lets a search spend one part in `parts` of the usual effort, if that much is left.
    pub(super) fn spending(&mut self, parts: usize, search: impl FnOnce(&mut usize) -> Finding) -> Finding {
        let allowed = self.work.min(MAX_WORK / parts);
        let mut left = allowed;
        let finding = search(&mut left);
        self.work -= allowed - left;
        finding
    }

    fn counterexample(
        &self,
        condition: &Expr,
        function: &Expr,
        cell: &Cell,
        start: Option<&[f64]>,
    ) -> Result<(), Outcome> {
        let refutes = |point: &Point| truth_at(condition, point) == Some(false);
        let near = |x: &[f64]| {
            [0, 1, 3, 6, 10]
                .map(|places| cell.plain_point(x, places))
                .into_iter()
                .chain([cell.nearest(x)])
                .find(refutes)
        };
        let climbed =
            || near(&Floats::new(std::slice::from_ref(function)).climb(cell, start, &|outputs| -outputs[0]).0);
        start.and_then(near).or_else(climbed).map_or(Ok(()), |point| Err(Outcome::Refuted(point)))
    }

    fn bounded(&mut self, cell: &Cell, condition: &Expr, function: &Expr, ties: u32) -> Result<Vec<Task>, Outcome> {
        let variables = condition.variables();
        let sides: Vec<Interval> = variables.iter().map(|&index| cell.0[index].interval()).collect();
        let in_cell = |x: &[f64]| {
            let mut point = vec![0.0; cell.0.len()];
            variables.iter().zip(x).for_each(|(&index, &x)| point[index] = x);
            point
        };
        // Multiplying out cancels terms, but it can also tear a square apart. The shorter form goes first.
        let mut forms = [Algebra::gathered(function), self.algebra.simplified(function)];
        forms.sort_by_key(Expr::size);
        let mut doubt = None;
        for (form, parts) in [(&forms[0], 3), (&forms[1], 6), (function, 1)] {
            let problem =
                Problem::positive(form, &variables, variables.iter().map(|&index| cell.0[index].is_whole).collect());
            let holds_at = |x: &[f64]| truth_at(condition, &cell.nearest(&in_cell(x))) == Some(true);
            match self.spending(parts, |budget| problem.search(&sides, budget, &holds_at)) {
                Finding::Proved => return Err(Outcome::Proved),
                Finding::Doubt(x) => doubt = Some(in_cell(&x)),
                Finding::Spent => {}
            }
            self.counterexample(condition, function, cell, doubt.as_deref())?;
            if doubt.is_some() {
                break;
            }
        }
        let doubt = doubt.ok_or(Outcome::Open(Obstacle::Effort))?;
        if ties >= 2 || variables.len() > 3 {
            return Err(Outcome::Open(Obstacle::Tie(cell.plain_point(&doubt, 6))));
        }
        // If the tie is at a plain point, algebra may settle the small cells that have it for a corner.
        let mut cells = vec![cell.clone()];
        for (&index, side) in variables.iter().zip(&sides) {
            let (at, radius) = (
                simplest(doubt[index], 1e-5 * side.magnitude()),
                rational_of(2f64.powi(side.width().min(1.0).log2() as i32 - 7)),
            );
            for place in [&at - &radius, at.clone(), &at + &radius] {
                let parts = |cell: &Cell| {
                    cell.0[index].cut(&place).into_iter().map(|side| cell.with(index, side)).collect::<Vec<_>>()
                };
                cells = cells.iter().flat_map(parts).collect();
            }
        }
        match cells.len() {
            0 | 1 => Err(Outcome::Open(Obstacle::Tie(cell.plain_point(&doubt, 6)))),
            _ => Ok(cells.into_iter().map(|cell| (cell, condition.clone(), ties + 1)).collect()),
        }
    }
}

/// An unbounded side, as a bounded part and tails that start further out. An end past the floats counts as missing.
pub(super) fn push_outward(side: &Side) -> Option<Vec<Side>> {
    let range = side.interval();
    let nearest = range.abs().lo();
    let radius = Some(if nearest < 1e4 { 4.0 * nearest.max(1.0) } else { 64.0 * nearest }.ceil())
        .filter(|&radius| radius < FARTHEST)?;
    let (radius, step) = (rational_of(radius), Rational::from(u8::from(side.is_whole)));
    let (lo, hi) = (range.lo().is_infinite().then(|| -&radius), range.hi().is_infinite().then_some(radius));
    let below = lo.as_ref().and_then(|lo| side.within(None, Some(&(lo - &step))));
    let above = hi.as_ref().and_then(|hi| side.within(Some(&(hi + &step)), None));
    Some([side.within(lo.as_ref(), hi.as_ref()), below, above].into_iter().flatten().collect())
}
