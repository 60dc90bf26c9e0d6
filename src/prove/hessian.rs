//! The infimum of the least eigenvalue of a potential's Hessian.
//!
//! Theorem: a term φ(a·x) has the Hessian φ″ aaᵀ, which is at least (inf φ″) aaᵀ. So a potential made of such terms is
//! bounded by one constant matrix, in any dimension. A term that is not of that kind is bounded on its own variables.
//! In a few dimensions, branch and bound on the whole Hessian does better where the terms' worst cases do not coincide.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::always::{Outcome, Prover, push_outward};
use super::branch::{Finding, Problem};
use super::cell::{Cell, Point, Side, simplest};
use super::climb::Floats;
use super::extreme::Extreme;
use super::polynomial::{Expansion, Poly};
use super::ridges::{of_one_form, terms};
use super::signs::{Settler, is_semidefinite};
use crate::expr::{Derivatives, Expr, Op, SpaceId, sum};
use crate::interval::{Interval, Rational, rational_of};
use crate::linalg::dense::{Matrix, least_eigenvalue, symmetric_eigen};
use crate::quantity::{Binary, Comparison, Real, Unary};

const MAX_BISECTED: usize = 8;
const MAX_DENSE: usize = 400;
/// The whole Hessian is written out, to look for its least eigenvalue, only if its terms have about this many entries.
const MAX_ENTRIES: usize = 30_000;

/// The entries on and below the diagonal that are not 0.
type Lower<T> = BTreeMap<(usize, usize), T>;
type Direction = Vec<(usize, Rational)>;

fn may_be_affine(expr: &Expr) -> bool {
    let is_linear = matches!(
        expr.op(),
        Op::Variable(_) | Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Div) | Op::Unary(Unary::Neg)
    );
    is_linear && expr.size() < 20_000 && expr.is_total()
}

fn second_derivatives(term: &Expr) -> Lower<Expr> {
    let variables = term.variables();
    let mut derivatives: Vec<_> = variables.iter().map(|&index| Derivatives::new(index)).collect();
    let mut entries = Lower::new();
    for i in 0..variables.len() {
        let slope = derivatives[i].of(term);
        entries.extend(
            (0..=i)
                .map(|j| ((variables[i], variables[j]), derivatives[j].of(&slope)))
                .filter(|(_, entry)| !entry.is_zero()),
        );
    }
    entries
}

impl Prover {
    /// With a `goal`, it stops as soon as that is proved or refuted. An error is a potential that may not be smooth.
    pub fn hessian(&mut self, potential: &Expr, cell: &Cell, goal: Option<&Real>) -> Result<Extreme, Outcome> {
        let all = terms(potential);
        let (mut ridges, mut others): (BTreeMap<Direction, Vec<Expr>>, Vec<Expr>) = Default::default();
        let mut wide: Vec<(Expr, Expansion)> = Vec::new();
        for term in &all {
            let (mut direction, mut form) = (None, None);
            let mut as_wide = || of_one_form(term, &mut form, &mut HashMap::new()).zip(form.take());
            if let Some(ridge) = (term.variables().len() > MAX_BISECTED).then(&mut as_wide).flatten() {
                wide.push(ridge);
            } else if let Some((profile, direction)) =
                self.along(term, &mut direction, &mut HashMap::new()).zip(direction)
            {
                ridges.entry(direction).or_default().push(profile);
            } else if let Some(ridge) =
                (cell.0.len() > MAX_BISECTED || !cell.0.iter().all(Side::is_bounded)).then(&mut as_wide).flatten()
            {
                wide.push(ridge);
            } else {
                others.push(term.clone());
            }
        }
        let (n, is_bounded) = (cell.0.len(), cell.0.iter().all(Side::is_bounded));
        let is_enough = |extreme: &Extreme| {
            let versus = |op: Comparison, value: &Real| goal.is_some_and(|goal| op.decide(value, goal) == Some(true));
            extreme.proved.as_ref().is_some_and(|lo| versus(Comparison::GreaterOrEqual, lo))
                || extreme.attained.as_ref().is_some_and(|(hi, _)| versus(Comparison::Less, hi))
        };
        let entries = |terms: &[Expr]| {
            let mut entries: Lower<Vec<Expr>> = Lower::new();
            terms
                .iter()
                .flat_map(second_derivatives)
                .for_each(|(place, entry)| entries.entry(place).or_default().push(entry));
            entries.into_iter().map(|(place, parts)| (place, sum(parts))).collect::<Lower<Expr>>()
        };
        let rest = entries(&others);
        self.is_smooth(others.iter().chain(rest.values()), cell)?;
        let (mut constant, mut known, mut worst) = (Some(Lower::new()), HashMap::new(), vec![0.0; n]);
        let size: usize = all.iter().map(|term| term.variables().len().pow(2)).sum();
        let is_writable = size <= MAX_ENTRIES * if goal.is_some() { 10 } else { 1 } && n * size <= 500_000_000;
        let mut least_on = |this: &mut Prover, profile: &Expr, line: Side| {
            this.least_curvature(profile, line, &mut known).map_err(|_| {
                let rough = is_writable.then(|| this.is_smooth(all.iter().chain(entries(&all).values()), cell).err());
                rough.flatten().unwrap_or(Outcome::Open(super::always::Obstacle::Effort))
            })
        };
        let mut rounded: HashMap<(usize, usize), Interval> = HashMap::new();
        for (profile, form) in &wide {
            let slopes: Vec<(usize, Interval)> =
                form.iter().filter_map(|(factors, slope)| Some((*factors.first()?, slope.interval()))).collect();
            let offset = form.get(&Vec::new()).map_or(Interval::ZERO, Real::interval);
            let values =
                slopes.iter().fold(offset, |values, &(index, slope)| values + slope * cell.0[index].interval());
            let [lo, hi] = [values.lo(), values.hi()].map(|end| end.is_finite().then(|| rational_of(end)));
            match least_on(self, profile, Side { lo, hi, is_whole: false })?.proved {
                Some(bound) if bound.is_zero() => {}
                Some(bound) => {
                    let bound = bound.interval();
                    for (k, &(i, a)) in slopes.iter().enumerate() {
                        for &(j, b) in &slopes[..=k] {
                            let entry = rounded.entry((i, j)).or_insert(Interval::ZERO);
                            *entry = *entry - bound * a * b;
                        }
                    }
                }
                None => constant = None,
            }
        }
        constant = constant.and_then(|matrix| with_enclosures(matrix, rounded));
        for (direction, profiles) in ridges {
            let least = least_on(self, &sum(profiles), values_along(&direction, cell))?;
            if let ([(index, _)], Some((_, at))) = (&direction[..], &least.attained) {
                worst[*index] = at[0].estimate();
            }
            let pairs = direction.iter().enumerate().flat_map(|(k, a)| direction[..=k].iter().map(move |b| (a, b)));
            constant = constant.zip(least.proved.as_ref().and_then(Real::exact)).map(|(mut matrix, bound)| {
                pairs.for_each(|((i, a), (j, b))| *matrix.entry((*i, *j)).or_insert(Rational::ZERO) -= bound * a * b);
                matrix
            });
        }
        let is_whole_better = n <= MAX_BISECTED && is_bounded && goal.is_some() && !others.is_empty();
        for term in others.iter().filter(|_| !is_whole_better) {
            constant = constant.and_then(|matrix| self.with_term(matrix, term, cell));
        }
        let mut extreme = Extreme {
            proved: constant.filter(|_| !is_whole_better).map(|matrix| least_of_constant(&matrix, n, goal)),
            attained: None,
        };
        if is_enough(&extreme) || !is_writable {
            return Ok(extreme);
        }
        let whole = entries(&all);
        if let Some(goal) = goal.filter(|_| is_whole_better) {
            match self.is_above(&whole, goal, cell) {
                Ok(()) => return Ok(Extreme { proved: Some(goal.clone()), attained: None }),
                Err(doubt) => worst = doubt.unwrap_or(worst),
            }
        }
        extreme.attained = attained(&whole, cell, &worst);
        if !is_enough(&extreme) && n <= MAX_BISECTED && n > 1 && !is_whole_better {
            extreme = self.bisected(&whole, cell, goal, extreme);
        }
        Ok(extreme)
    }

    fn is_smooth<'e>(&mut self, parts: impl Iterator<Item = &'e Expr>, cell: &Cell) -> Result<(), Outcome> {
        match self.given_a_value(&Expr::all(parts.map(Expr::is_defined)), std::slice::from_ref(cell)) {
            Outcome::Proved => Ok(()),
            other => Err(other),
        }
    }

    /// The expression as a function of variable 0, if it reads the state only along one direction.
    fn along(
        &mut self,
        expr: &Expr,
        direction: &mut Option<Direction>,
        done: &mut HashMap<usize, Expr>,
    ) -> Option<Expr> {
        if let Some(known) = done.get(&expr.address()).or(expr.is_fixed().then_some(expr)) {
            return Some(known.clone());
        }
        let is_plain = may_be_affine(expr);
        let result =
            match is_plain.then(|| self.algebra.affine(expr)).flatten().filter(|(_, slopes)| !slopes.is_empty()) {
                Some((constant, slopes)) => {
                    let own: Direction = slopes.iter().map(|(index, slope)| (*index, slope / &slopes[0].1)).collect();
                    (*direction.get_or_insert_with(|| own.clone()) == own).then_some(())?;
                    Expr::constant(slopes[0].1.clone()) * Expr::variable(SpaceId::SCRATCH, 0) + Expr::constant(constant)
                }
                None => expr.with_args(
                    expr.args().iter().map(|arg| self.along(arg, direction, done)).collect::<Option<Vec<_>>>()?,
                ),
            };
        done.insert(expr.address(), result.clone());
        Some(result)
    }

    /// The supremum of -φ″ over the `line`. Like profiles are studied once.
    fn least_curvature(
        &mut self,
        profile: &Expr,
        line: Side,
        known: &mut HashMap<(Poly, Poly, Side), Extreme>,
    ) -> Result<Extreme, Outcome> {
        let line = Cell(vec![line]);
        let curvature = second_derivatives(profile).into_values().next().unwrap_or_else(|| Expr::constant(0));
        self.renew();
        let has_values = profile.is_defined().and(curvature.is_defined());
        let key = (self.algebra.poly(&curvature), self.algebra.poly(&has_values), line.0[0].clone());
        if !known.contains_key(&key) {
            self.is_smooth([profile, &curvature].into_iter(), &line)?;
        }
        Ok(known.entry(key).or_insert_with(|| self.supremum(&-curvature, &[line])).clone())
    }

    /// Adds a lower bound on one term's Hessian: the Hessian itself if that is constant, else a multiple of the identity.
    fn with_term(&mut self, mut matrix: Lower<Rational>, term: &Expr, cell: &Cell) -> Option<Lower<Rational>> {
        let (entries, variables) = (second_derivatives(term), term.variables());
        let constants: Option<Vec<_>> =
            entries.iter().map(|(&place, entry)| Some((place, self.algebra.poly(entry).as_constant()?))).collect();
        let added = match constants {
            Some(constants) => constants,
            None => {
                let mut settler = Settler::new(&mut self.algebra, cell);
                let ranges: Lower<Interval> =
                    entries.iter().map(|(&place, entry)| (place, settler.range(entry))).collect();
                // Gershgorin's discs, row by row.
                let row = |i: usize| {
                    let part =
                        |(&(a, b), range): (&(usize, usize), &Interval)| if a == b { *range } else { -range.abs() };
                    let lo = ranges.iter().filter(|((a, b), _)| *a == i || *b == i).map(part).sum::<Interval>().lo();
                    lo.is_finite().then(|| ((i, i), rational_of(lo)))
                };
                variables.into_iter().map(row).collect::<Option<_>>()?
            }
        };
        added.into_iter().for_each(|(place, entry)| *matrix.entry(place).or_default() += entry);
        Some(matrix)
    }

    /// Tries the goal, or else levels ever further below the least value that has been seen.
    fn bisected(&mut self, entries: &Lower<Expr>, cell: &Cell, goal: Option<&Real>, mut extreme: Extreme) -> Extreme {
        for slack in if goal.is_some() { &[0.0][..] } else { &[1e-5, 1e-3, 3e-2, 0.5] } {
            let below = |(least, _): &(Real, Point)| (least.estimate(), slack * least.estimate().abs().max(1e-2));
            let Some(level) = goal.cloned().or(extreme
                .attained
                .as_ref()
                .map(below)
                .map(|(least, slack)| simplest(least - slack, 0.5 * slack).into()))
            else {
                break;
            };
            if extreme
                .proved
                .as_ref()
                .is_some_and(|proved| Comparison::GreaterOrEqual.decide(proved, &level) == Some(true))
            {
                break;
            }
            match Prover::with_share(if goal.is_some() { 1 } else { 4 }).is_above(entries, &level, cell) {
                Ok(()) => return Extreme { proved: Some(level), ..extreme },
                Err(doubt) => {
                    let found = doubt.and_then(|doubt| attained(entries, cell, &doubt));
                    extreme.attained = extreme
                        .attained
                        .into_iter()
                        .chain(found)
                        .min_by(|(a, _), (b, _)| a.estimate().total_cmp(&b.estimate()));
                }
            }
        }
        extreme
    }

    /// Proves that every eigenvalue is above `level`, or else may give a point that is in doubt.
    fn is_above(&mut self, entries: &Lower<Expr>, level: &Real, cell: &Cell) -> Result<(), Option<Vec<f64>>> {
        let (n, variables) = (cell.0.len(), (0..cell.0.len()).collect::<Vec<_>>());
        let entry = |(i, j): (usize, usize)| {
            entries.get(&(i, j)).cloned().unwrap_or_else(|| Expr::constant(0))
                - Expr::constant(if i == j { level.clone() } else { Real::ZERO })
        };
        let shorter = |entry: Expr| {
            [self.algebra.simplified(&entry), entry].into_iter().min_by_key(Expr::size).expect("there are two")
        };
        let triangle: Vec<Expr> = (0..n).flat_map(|i| (0..=i).map(move |j| (i, j))).map(entry).map(shorter).collect();
        let (problem, mut cells) =
            (Problem::definite(&triangle, n, &variables), std::collections::VecDeque::from([cell.clone()]));
        for _ in 0..3000 {
            let Some(cell) = cells.pop_front() else { return Ok(()) };
            let sides = cell.intervals();
            match (0..n)
                .filter(|&i| !sides[i].is_finite())
                .min_by(|&i, &j| sides[i].abs().lo().total_cmp(&sides[j].abs().lo()))
            {
                None => match self.spending(1, |budget| problem.search(&sides, budget, &|_| false)) {
                    Finding::Proved => {}
                    Finding::Doubt(point) => return Err(Some(point)),
                    Finding::Spent => break,
                },
                Some(_) if self.work == 0 => break,
                Some(_) if self.by_charts(&triangle, Some(n), &cell, &variables) => {}
                Some(index) => cells
                    .extend(push_outward(&cell.0[index]).ok_or(None)?.into_iter().map(|side| cell.with(index, side))),
            }
        }
        Err(None)
    }
}

fn values_along(direction: &Direction, cell: &Cell) -> Side {
    let end = |is_upper: bool| {
        let term = |(index, slope): &(usize, Rational)| {
            Some(
                slope
                    * if (*slope > Rational::ZERO) == is_upper { &cell.0[*index].hi } else { &cell.0[*index].lo }
                        .as_ref()?,
            )
        };
        direction.iter().map(term).try_fold(Rational::ZERO, |total, term| Some(total + term?))
    };
    Side { lo: end(false), hi: end(true), is_whole: false }
}

/// Adds a matrix that is below any within the enclosures: their middles, less their radii on the diagonal.
fn with_enclosures(
    mut matrix: Lower<Rational>,
    enclosures: HashMap<(usize, usize), Interval>,
) -> Option<Lower<Rational>> {
    for ((i, j), entry) in enclosures {
        let radius = rational_of(entry.is_finite().then(|| (entry - entry.mid()).magnitude())?);
        *matrix.entry((i, j)).or_default() += rational_of(entry.mid());
        for k in [i].into_iter().chain((i != j).then_some(j)) {
            *matrix.entry((k, k)).or_default() -= &radius;
        }
    }
    Some(matrix)
}

fn floats(n: usize, entries: impl Iterator<Item = ((usize, usize), f64)>) -> Matrix {
    let mut matrix = Matrix::zeros(n, n);
    entries.for_each(|((i, j), entry)| (matrix[(i, j)], matrix[(j, i)]) = (entry, entry));
    matrix
}

/// A lower bound on the least eigenvalue: by Gershgorin's discs, by exact elimination at the goal, or by Cholesky.
fn least_of_constant(matrix: &Lower<Rational>, n: usize, goal: Option<&Real>) -> Real {
    use dashu_base::Abs;
    let mut discs = vec![Rational::ZERO; n];
    for (&(i, j), entry) in matrix {
        if i == j { discs[i] += entry } else { [i, j].into_iter().for_each(|k| discs[k] -= entry.clone().abs()) }
    }
    let by_discs = discs.into_iter().min().unwrap_or_default();
    let goal = goal.and_then(Real::exact);
    if goal.is_some_and(|goal| by_discs >= *goal) || n > if goal.is_some() { 5 * MAX_DENSE } else { MAX_DENSE } {
        return by_discs.into();
    }
    let shifted = |i: usize, j: usize, goal: &Rational| {
        matrix.get(&(i.max(j), i.min(j))).cloned().unwrap_or_default()
            - if i == j { goal.clone() } else { Rational::ZERO }
    };
    if let Some(goal) = goal.filter(|goal| {
        n <= 24 && is_semidefinite((0..n).map(|i| (0..n).map(|j| shifted(i, j, goal)).collect()).collect())
    }) {
        return goal.clone().into();
    }
    if !matrix.values().all(|entry| Interval::from(entry).is_finite()) {
        return by_discs.into();
    }
    let dense = floats(n, matrix.iter().map(|(&place, entry)| (place, Interval::from(entry).mid())));
    let error = 4.0 * f64::EPSILON * dense.abs().column_sum().max() + 1e-300;
    let proved = symmetric_eigen(&dense).and_then(|(values, _)| least_eigenvalue(&dense, error, values[0]));
    proved.filter(|lo| lo.is_finite()).map(rational_of).map_or(by_discs.clone(), |proved| proved.max(by_discs)).into()
}

/// A point with a low eigenvalue, and an upper bound on that: the Rayleigh quotient of some vector there.
fn attained(entries: &Lower<Expr>, cell: &Cell, start: &[f64]) -> Option<(Real, Point)> {
    let (n, code) = (cell.0.len(), Floats::new(&entries.values().cloned().collect::<Vec<_>>()));
    let eigen = |outputs: &[f64]| {
        outputs
            .iter()
            .all(|x| x.is_finite())
            .then(|| symmetric_eigen(&floats(n, entries.keys().copied().zip(outputs.iter().copied()))))?
    };
    let mut found = cell.nearest(start).iter().map(Real::estimate).collect::<Vec<_>>();
    if n <= 12 {
        found = code.climb(cell, Some(&found), &|outputs| eigen(outputs).map_or(f64::NAN, |(values, _)| -values[0])).0;
    }
    let quotient = |point: Point| {
        let vectors: Vec<Vec<f64>> = match n <= MAX_DENSE {
            true => vec![
                eigen(&code.at(&[point.iter().map(Real::estimate).collect()])[0])?
                    .1
                    .column(0)
                    .iter()
                    .copied()
                    .collect(),
            ],
            false => [1.0, -1.0].map(|ratio| (0..n).map(|k| if k % 2 == 0 { 1.0 } else { ratio }).collect()).to_vec(),
        };
        let of = |v: Vec<f64>| {
            let v: Vec<Expr> = v.into_iter().map(|x| Expr::constant(simplest(x, 1e-9))).collect();
            let form = entries.iter().map(|(&(i, j), entry)| {
                Expr::constant(if i == j { 1 } else { 2 }) * v[i].clone() * v[j].clone() * entry.clone()
            });
            (sum(form) / sum(v.iter().cloned().map(Expr::square))).at(&point).ok()
        };
        let least =
            vectors.into_iter().filter_map(of).min_by(|a, b| a.interval().hi().total_cmp(&b.interval().hi()))?;
        Some((least, point))
    };
    [cell.plain_point(&found, 4), cell.nearest(&found)]
        .into_iter()
        .filter_map(quotient)
        .min_by(|(a, _), (b, _)| a.interval().hi().total_cmp(&b.interval().hi()))
}
