//! `bound` with `params`: branch and bound over a box of params.
//!
//! Two theorems bound the average on a cell. Letting each rate roam over its range is good on a wide cell. And for any
//! u(θ), the mean at θ lies between the extremes of f + Au(θ); with u solved to first order at the middle, the
//! mean-value form of that is off by only the square of the cell's width.

use std::sync::Arc;

use rayon::prelude::*;

use super::sites::Sites;
use super::{Open, Period};
use crate::bounds::{enclosing, two_sided};
use crate::chain::{Control, Start};
use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::{Average, Expr};
use crate::interval::{Ball, Interval};
use crate::linalg::{Components, Poisson, Rates, map_rows};
use crate::model::{Clock, Model};
use crate::prove::Taylor;
use crate::quantity::{Comparison, Range, Real};
use crate::query::bound::rough;
use crate::query::{Bound, Formula, Instance, Method, Query, When};

/// The relative gap between an end and a value that is attained, to aim at.
const GAP: f64 = 1e-4;
/// For each end: the most cells, and the most of them times the edges.
const MAX_CELLS: usize = 6000;
const MAX_WORK: usize = 6_000_000;

struct Search<'a> {
    sites: Sites,
    model: &'a Model,
    span: Span,
    when: Option<&'a When>,
    start: Start,
    /// The rates, then for each observable its weights and its earnings.
    formulas: Taylor,
    n_parts: usize,
    is_irreducible: bool,
}

/// A cell, with an upper bound on it and the side to halve.
struct Cell {
    sides: Vec<Interval>,
    most: f64,
    worst_side: usize,
}

impl Query<'_> {
    /// `ends` has a pair for each param that is open.
    pub fn bound_by_params(
        &mut self,
        instance: &Instance,
        f: &Formula,
        open: &Open,
        ends: &[[Real; 2]],
        period: &Period,
    ) -> Fallible<Bound> {
        self.need_markov(instance)?;
        let (chain, mean) = (self.chain(instance)?, self.own_mean(instance, f, period)?);
        let parts = match Average::new(&open.f)? {
            Average::Plain(only) => vec![only],
            Average::Ratio(top, bottom) => vec![top, bottom],
        };
        let outer: Vec<Interval> = ends.iter().map(|[lo, hi]| lo.interval().hull(hi.interval())).collect();
        let moves = open.model.moves().ok_or_else(|| self.too_many_moves())?;
        let read = moves
            .iter()
            .flat_map(|own| [&own.guard, &own.rate].into_iter().chain(own.updates.iter().map(|update| &update.value)));
        let read: hashbrown::HashSet<usize> = read.chain([&open.f]).flat_map(Expr::variables).collect();
        if let Some((_, name)) = (Open::FIRST..).zip(&open.names).find(|(index, _)| !read.contains(index)) {
            return Err(Diagnostic::new(self.span, format!("neither the model nor f reads the param `{name}`")));
        }
        let sites = Sites::new(&open.model, &moves, &parts, &outer, &self.context, self.span)?;
        let start = period
            .start(&chain)
            .renumbered(|x| sites.states.get_index_of(&chain.codes(x)))
            .filter(|_| !period.starts_stationary || sites.states.len() == chain.n_states());
        let start = start.ok_or_else(|| {
            Diagnostic::new(self.span, "`start = \"stationary\"` needs the same states for all params in the box")
        })?;
        let of_parts = (0..parts.len())
            .flat_map(|k| sites.weights.iter().chain(&sites.earnings).map(move |formulas| formulas[k].clone()));
        let formulas = Taylor::new(&sites.rates.iter().cloned().chain(of_parts).collect::<Vec<Expr>>());
        let is_irreducible = Components::new(&sites.graph).count() == 1;
        let search = Search {
            sites,
            model: &open.model,
            span: self.span,
            when: period.when.as_ref(),
            start,
            formulas,
            n_parts: parts.len(),
            is_irreducible,
        };

        let (upper, lower) = rayon::join(|| search.greatest(&outer, ends, 1.0), || search.greatest(&outer, ends, -1.0));
        let ((upper, highest), (lower, lowest)) = (upper?, lower?);
        let (range, seen) = (two_sided([upper, lower]), highest.hull(-lowest));
        if range.interval().width() - seen.width() > 100.0 * GAP * seen.magnitude() {
            let message = format!(
                "the search stopped short: the averages that were found run only from {} to {}",
                rough(seen.lo()),
                rough(seen.hi())
            );
            self.warn(message, "the range may be wider than it need be, but it holds");
        }
        // The model's own params may lie outside the box, so its mean is no witness.
        let is_inside = ends.iter().zip(&open.values).all(|([lo, hi], own)| {
            [(lo, own), (own, hi)].iter().all(|(a, b)| Comparison::LessOrEqual.decide(a, b) == Some(true))
        });
        let witnesses = [highest, -lowest].into_iter().filter(|end| end.is_finite()).map(enclosing);
        let attained = is_inside.then(|| mean.clone()).into_iter().chain(witnesses).collect();
        let basis = format!("the extremes {}, by branch and bound over the box of params", period.words());
        Ok(Bound::new(Range::new(range, attained), mean, Method::Sharp, basis))
    }
}

impl Search<'_> {
    /// An upper bound on `sign` times the average, and an enclosure of a value near it that is attained.
    fn greatest(&self, outer: &[Interval], ends: &[[Real; 2]], sign: f64) -> Fallible<(f64, Interval)> {
        let (mut cells, mut attained) = (Vec::new(), Interval::ENTIRE);
        let mut budget = (MAX_WORK / (self.sites.graph.n_edges() + 1)).clamp(8, MAX_CELLS)
            / if self.when.is_some() { 8 } else { 1 }
            + 8;
        let mut pending = vec![Cell { sides: outer.to_vec(), most: f64::INFINITY, worst_side: 0 }];
        loop {
            let found: Vec<_> = pending
                .par_iter()
                .map(|cell| self.examine(cell, outer, ends, sign, attained.lo()))
                .collect::<Fallible<_>>()?;
            for (cell, value) in found {
                attained = if value.lo() > attained.lo() { value } else { attained };
                cells.push(cell);
            }
            cells.sort_by(|a, b| a.most.total_cmp(&b.most));
            let most = cells[cells.len() - 1].most;
            budget = budget.saturating_sub(pending.len());
            let is_open = |cell: &Cell| {
                cell.most > attained.lo() + GAP * attained.lo().abs() + 1e-280 || attained.lo().is_infinite()
            };
            let n_open = cells.iter().rev().take(4).take_while(|cell| is_open(cell)).count();
            if n_open == 0 || budget == 0 {
                return Ok((most, attained));
            }
            pending = cells.split_off(cells.len() - n_open).into_iter().flat_map(Cell::halves).collect();
        }
    }

    /// The cell with its own bound, and the value at a promising point of it.
    fn examine(
        &self,
        cell: &Cell,
        outer: &[Interval],
        ends: &[[Real; 2]],
        sign: f64,
        to_beat: f64,
    ) -> Fallible<(Cell, Interval)> {
        let sides = &cell.sides;
        let (mut most, mut lean, mut doubts) = (cell.most, vec![0.0; sides.len()], vec![0.0; sides.len()]);
        if self.when.is_none() && self.is_irreducible {
            let parts: Vec<_> = (0..self.n_parts).map(|part| self.expanded(sides, part)).collect();
            let ratio = parts.get(1).map_or(0.0, |bottom| parts[0].0.mid() / bottom.0.mid());
            most = most.min((parts.get(1).map_or(parts[0].0, |bottom| parts[0].0 / bottom.0) * sign).hi());
            for (k, (lean, doubt)) in lean.iter_mut().zip(&mut doubts).enumerate() {
                *lean = sign * (parts[0].1[k].mid() - parts.get(1).map_or(0.0, |bottom| ratio * bottom.1[k].mid()));
                *doubt = parts.iter().map(|part| part.1[k].width()).sum::<f64>() * sides[k].width();
            }
        }
        let is_hopeless = |most: f64| most <= to_beat + GAP * to_beat.abs();
        if !is_hopeless(most) {
            most = most.min(self.roaming(sides, sign)?);
        }
        // A corner of the box is tried where the slope leans that way, or where nothing is known of the slope.
        let point = |k: usize| match (lean[k], sides[k].lo() == outer[k].lo(), sides[k].hi() == outer[k].hi()) {
            (..=0.0, true, false) | (..0.0, true, _) => ends[k][0].interval(),
            (0.0.., false, true) | (f64::MIN_POSITIVE.., _, true) => ends[k][1].interval(),
            _ if ends[k][0].interval().hi() < sides[k].mid() && sides[k].mid() < ends[k][1].interval().lo() => {
                sides[k].mid().into()
            }
            _ => ends[k][0].interval(),
        };
        let point: Vec<Interval> = (0..sides.len()).map(point).collect();
        let value = if is_hopeless(most) {
            Interval::ENTIRE
        } else {
            Interval::new(-self.roaming(&point, -sign)?, self.roaming(&point, sign)?)
        };
        let size = |k: usize| (doubts[k].min(f64::MAX), sides[k].width() / outer[k].width().max(f64::MIN_POSITIVE));
        let worst_side = (0..sides.len())
            .max_by(|&a, &b| size(a).0.total_cmp(&size(b).0).then(size(a).1.total_cmp(&size(b).1)))
            .unwrap_or(0);
        Ok((Cell { sides: sides.clone(), most, worst_side }, value))
    }

    /// Where an observable's weights and earnings begin among the formulas.
    fn places(&self, part: usize) -> (usize, usize) {
        let n_sites = self.sites.rates.len();
        let first = n_sites + part * (n_sites + self.sites.earnings.len());
        (first, first + n_sites)
    }

    /// An upper bound on `sign` times the average, where each rate roams over its range on the cell.
    fn roaming(&self, sides: &[Interval], sign: f64) -> Fallible<f64> {
        let (sites, values) = (&self.sites, self.formulas.values(sides));
        self.need_a_model(&values)?;
        let ends = values[..sites.rates.len()]
            .iter()
            .map(|rate| [Ball::point(rate.lo().max(0.0)), Ball::point(rate.hi().max(0.0))]);
        let ends: Arc<Vec<_>> = Arc::new(ends.collect());
        let greatest = |part: usize, sign: f64| {
            let ((weights, earnings), upper) =
                (self.places(part), |place: usize| Ball::point((values[place] * sign).hi()));
            let is_counted = values[weights..earnings].iter().any(|weight| *weight != Interval::ZERO);
            let control = Control {
                graph: Arc::clone(&sites.graph),
                kind_of: Arc::clone(&sites.site_of),
                ends: Arc::clone(&ends),
                earnings: sites.level_of.iter().map(|&level| upper(earnings + level as usize)).collect(),
                weights: sites
                    .site_of
                    .iter()
                    .filter(|_| is_counted)
                    .map(|&site| upper(weights + site as usize))
                    .collect(),
            };
            match self.when {
                _ if !values.iter().all(|value| value.magnitude() < 1e290) => f64::INFINITY,
                Some(when) => control.transient(self.model.clock(), when, &self.start, 0.3 * GAP).value.hi(),
                None => control.long_run().value.hi(),
            }
        };
        let range = |part: usize| Interval::new(-greatest(part, -1.0), greatest(part, 1.0));
        Ok(if self.n_parts == 1 { greatest(0, sign) } else { (range(0) / range(1) * sign).hi() })
    }

    /// Fails if a rate is negative all over a cell, or probabilities sum to more than 1.
    fn need_a_model(&self, values: &[Interval]) -> Fallible<()> {
        let (graph, rate) = (&self.sites.graph, |edge: usize| values[self.sites.site_of[edge] as usize]);
        let fault = |x: usize| match graph.row(x).map(rate).sum::<Interval>() {
            _ if graph.row(x).any(|edge| rate(edge).hi() < 0.0) => Some((x, "a rate is negative")),
            total if self.model.clock() == Clock::Discrete && total.lo() > 1.0 => {
                Some((x, "the probabilities sum to more than 1"))
            }
            _ => None,
        };
        (0..graph.n_states()).find_map(fault).map_or(Ok(()), |(x, problem)| {
            Err(Diagnostic::new(
                self.span,
                format!("for some params in the box, {problem} when {}", self.model.describe(&self.sites.states[x])),
            ))
        })
    }

    /// The range of a long-run mean on a cell, and of the derivatives of f + Au(θ).
    fn expanded(&self, sides: &[Interval], part: usize) -> (Interval, Vec<Interval>) {
        let (graph, site) = (&*self.sites.graph, |edge: usize| self.sites.site_of[edge] as usize);
        let ((weights, earnings), middle) =
            (self.places(part), sides.iter().map(|side| side.mid().into()).collect::<Vec<Interval>>());
        let level = |x: usize| earnings + self.sites.level_of[x] as usize;
        let slopes = |at: &[Interval], k: usize| {
            self.formulas.along(at, k, 2).iter().map(|series| series.get(1)).collect::<Vec<_>>()
        };
        let (here, over) = (self.formulas.values(&middle), self.formulas.values(sides));
        let floats = (0..self.sites.rates.len()).map(|site| here[site].mid().clamp(1e-200, 1e200)).collect();
        let mut solver =
            Poisson::new(Rates::shared(Arc::clone(&self.sites.graph), Arc::clone(&self.sites.site_of), floats));
        let mut solve = |rhs: &(dyn Fn(usize) -> Interval + Sync)| {
            let rhs = map_rows(graph, |x| Some(rhs(x).mid()).filter(|value| value.abs() < 1e200).unwrap_or(0.0));
            let floor = 1e-13 * rhs.iter().fold(0.0, |size: f64, value| size.max(value.abs()));
            solver.solve(&rhs, &|mean| (0.01 * GAP * mean.abs()).max(floor)).potential
        };
        let change = |u: &[f64], x: usize, y: usize| Interval::point(u[y]) - u[x];
        let flow = |x: usize, term: &dyn Fn(usize, usize) -> Interval| {
            graph.edges(x).map(|(edge, y)| term(site(edge), y)).sum::<Interval>()
        };
        let u = solve(&|x| here[level(x)] + flow(x, &|site, _| here[site] * here[weights + site]));
        let velocities: Vec<Vec<f64>> = (0..sides.len())
            .map(|k| {
                let slope = slopes(&middle, k);
                solve(&|x| {
                    slope[level(x)]
                        + flow(x, &|site, y| {
                            slope[site] * (here[weights + site] + change(&u, x, y)) + here[site] * slope[weights + site]
                        })
                })
            })
            .collect();
        let (slopes, offsets): (Vec<_>, Vec<_>) =
            (0..sides.len()).map(|k| (slopes(sides, k), sides[k] - middle[k])).unzip();
        let (mut range, mut derivatives) = (Interval::EMPTY, vec![Interval::EMPTY; sides.len()]);
        for x in 0..graph.n_states() {
            let step = |site: usize, y: usize| {
                velocities
                    .iter()
                    .zip(&offsets)
                    .fold(over[weights + site] + change(&u, x, y), |step, (v, &offset)| step + change(v, x, y) * offset)
            };
            let mut value = here[level(x)] + flow(x, &|site, y| here[site] * (here[weights + site] + change(&u, x, y)));
            for (k, slope) in slopes.iter().enumerate() {
                let derivative = slope[level(x)]
                    + flow(x, &|site, y| {
                        slope[site] * step(site, y)
                            + over[site] * (slope[weights + site] + change(&velocities[k], x, y))
                    });
                (value, derivatives[k]) = (value + derivative * offsets[k], derivatives[k].hull(derivative));
            }
            range = range.hull(value);
        }
        (range, derivatives)
    }
}

impl Cell {
    fn halves(self) -> [Cell; 2] {
        let side = self.sides[self.worst_side];
        [Interval::new(side.lo(), side.mid()), Interval::new(side.mid(), side.hi())].map(|half| {
            let mut sides = self.sides.clone();
            sides[self.worst_side] = half;
            Cell { sides, ..self }
        })
    }
}
