//! Integrals against e^-E over the whole line or plane: Gauss's rule on the cells of a box, and a proof for the rest.
//!
//! Theorem: on an interval of length w, the rule with five nodes is off by w¹¹ (5!)⁴ / (11 (10!)²) times a tenth Taylor
//! coefficient somewhere in it. Its weights are positive, so on a rectangle the errors of the two directions add, and it
//! is never off by more than the integrand varies.

use rayon::prelude::*;
use smallvec::SmallVec;

use super::always::{Outcome, Prover};
use super::cell::{Cell, Side};
use super::climb::Floats;
use super::polynomial::Algebra;
use super::series::Taylor;
use crate::expr::{Derivatives, Expr, SpaceId, sum};
use crate::interval::{Interval, rational_of};
use crate::quantity::{Comparison, Unary};

const ORDER: usize = 10;
const GAUSS_ERROR: f64 = 1.432e-6;
/// Outside the box, E is above its floor by at least this times the 1-norm over the box's radius.
const RISE: f64 = 200.0;
/// By dimension: the relative error to aim at, and the most cells.
const TOLERANCES: [f64; 2] = [1e-11, 1e-8];
const MAX_CELLS: [usize; 2] = [20_000, 60_000];

type Sides = SmallVec<[Interval; 2]>;

/// The function e^-E of variables 0 and perhaps 1, which has been proved to be integrable.
pub struct Weight {
    /// E as it was given, and after the `shear`: a change of variables that keeps areas.
    energy: Expr,
    sheared: Expr,
    shear: Vec<Expr>,
    radius: f64,
    floor: f64,
    /// Integrals are kept multiplied by e^`shift`.
    shift: f64,
    total: Interval,
    /// A division of the box on which the weight itself is resolved.
    cells: Vec<Sides>,
}

/// A cell. `rough` and `error` are multiplied by e^`level`, which is about the least that E is on it.
struct Piece {
    sides: Sides,
    worst_direction: usize,
    /// The logarithms of about its shares of the integrals of |g| e^-E, and of e^-E.
    log_shares: [f64; 2],
    level: f64,
    /// The integral lies in `rough`, and within `error` of what the rule gives.
    rough: Interval,
    error: f64,
}

fn norm(n: usize) -> Expr {
    sum((0..n).map(|index| Expr::variable(SpaceId::SCRATCH, index).apply(Unary::Abs)))
}

fn beyond(radius: f64, n: usize) -> Vec<Cell> {
    let side = Side { lo: Some(rational_of(-radius)), hi: Some(rational_of(radius)), is_whole: false };
    Cell(vec![Side::REALS; n]).outside(&Cell(vec![side; n]))
}

impl Weight {
    /// `None` unless E is proved to have a value everywhere, and to grow at least linearly.
    pub fn new(given: &Expr, n: usize) -> Option<Weight> {
        let plain: Vec<Expr> = (0..n).map(|index| Expr::variable(SpaceId::SCRATCH, index)).collect();
        // Where E is a parabola in one variable, measuring that from its vertex straightens a valley that bends.
        let straightened = |index: usize| {
            let (mut algebra, mut derivatives, mut shear) =
                (Algebra::default(), Derivatives::new(index), plain.clone());
            let slope = derivatives.of(Some(given).filter(|given| n == 2 && given.is_total())?);
            let bend = algebra
                .simplified(&derivatives.of(&slope))
                .as_constant()
                .filter(|bend| bend.is_positive() && slope.is_total())?
                .clone();
            let vertex = algebra.simplified(&(plain[index].clone() - slope / Expr::constant(bend)));
            (!vertex.variables().contains(&index) && algebra.affine(&vertex).is_none()).then_some(())?;
            shear[index] = plain[index].clone() + vertex;
            Weight::of(&algebra.simplified(&given.substituted(&shear)), n).map(|weight| (weight, shear))
        };
        let (weight, shear) = (0..n).find_map(straightened).or_else(|| Some((Weight::of(given, n)?, plain.clone())))?;
        Some(Weight { energy: given.clone(), shear, ..weight })
    }

    fn of(energy: &Expr, n: usize) -> Option<Weight> {
        let (everywhere, taylor) = ([Cell(vec![Side::REALS; n])], Taylor::new(std::slice::from_ref(energy)));
        matches!(Prover::with_share(10).given_a_value(&energy.is_defined(), &everywhere), Outcome::Proved)
            .then_some(())?;
        let at = |point: &[f64]| taylor.values(&point.iter().map(|&x| x.into()).collect::<Sides>())[0];
        let (lowest, _) = Floats::new(std::slice::from_ref(energy)).climb(&everywhere[0], None, &|values| -values[0]);
        let (mut floor, mut radius) = (Some(at(&lowest).hi()).filter(|floor| floor.abs() < 1e15)?, 2f64.powi(-40));
        for _ in 0..4 {
            let looks_high = |radius: f64| {
                let rim = (0..if n == 1 { 2 } else { 64 })
                    .map(|k| if n == 1 { f64::from(k) } else { f64::from(k) / 32.0 } * std::f64::consts::PI);
                let mut points = rim.flat_map(|angle| {
                    let (sin, cos) = angle.sin_cos();
                    [1.0, 1.3, 2.0, 4.0, 64.0]
                        .map(|far| [cos, sin].map(|part| part * far * radius / cos.abs().max(sin.abs())))
                });
                points.all(|[x, y]| at(&[x, y]).lo() - floor >= 1.3 * RISE * (x.abs() + y.abs()) / radius)
            };
            radius = std::iter::successors(Some(radius), |radius| Some(2.0 * radius))
                .take_while(|&radius| radius < 1e13)
                .find(|&radius| looks_high(radius))?;
            let least =
                Expr::constant(rational_of(floor.ceil())) + Expr::constant(rational_of(RISE / radius)) * norm(n);
            match Prover::with_share(10)
                .given_a_value(&energy.clone().is(Comparison::GreaterOrEqual, least), &beyond(radius, n))
            {
                Outcome::Proved => return Weight::on_a_box(energy, n, radius, floor.ceil()),
                Outcome::Refuted(point) => {
                    let point: Vec<f64> = point.iter().map(|x| x.estimate()).collect();
                    floor = floor.min(at(&point).hi()).max(-1e15);
                    radius = point.iter().fold(radius, |radius, x| radius.max(x.abs().log2().ceil().exp2())) * 2.0;
                }
                Outcome::Open(_) => radius *= 4.0,
            }
        }
        None
    }

    fn on_a_box(energy: &Expr, n: usize, radius: f64, floor: f64) -> Option<Weight> {
        let taylor = Taylor::new(&[energy.clone(), Expr::constant(1)]);
        let pieces = refined(&taylor, &[vec![Interval::within(radius); n].into()]);
        let shift = -pieces.iter().map(|piece| piece.log_shares[1]).fold(f64::NEG_INFINITY, f64::max);
        let cells = pieces.iter().map(|piece| piece.sides.clone()).collect();
        let weight = Weight {
            energy: energy.clone(),
            sheared: energy.clone(),
            shear: Vec::new(),
            radius,
            floor,
            shift,
            total: Interval::ENTIRE,
            cells,
        };
        let total = weight.sum(&taylor, &pieces) + weight.tail(1.0);
        (total.lo() > 0.0 && total.is_finite()).then_some(Weight { total, ..weight })
    }

    pub fn energy(&self) -> &Expr {
        &self.energy
    }

    pub fn dimension(&self) -> usize {
        self.cells[0].len()
    }

    /// The logarithm of the integral of e^-E.
    pub fn log_total(&self) -> Interval {
        self.total.log() - self.shift
    }

    /// The mean of a function that has a value everywhere. `None` unless it is proved to grow slowly enough.
    pub fn mean(&self, function: &Expr) -> Option<Interval> {
        let (n, function) = (self.dimension(), &function.substituted(&self.shear));
        let damping = (Expr::constant(rational_of(-0.5 * RISE / self.radius)) * norm(n)).apply(Unary::Exp);
        let (mut prover, outside) = (Prover::default(), beyond(self.radius, n));
        let growth = Some(prover.magnitude(function, &outside)).filter(|size| size.is_finite()).or_else(|| {
            Some(prover.magnitude(&(function.clone() * damping), &outside)).filter(|size| size.is_finite())
        })?;
        let taylor = Taylor::new(&[self.sheared.clone(), function.clone()]);
        Some((self.sum(&taylor, &refined(&taylor, &self.cells)) + self.tail(growth)) / self.total)
            .filter(|mean| mean.is_finite())
    }

    /// Outside the box, for a function of at most `growth` times e^(a|x|/2), where E rises by a|x|.
    fn tail(&self, growth: f64) -> Interval {
        let n = self.dimension();
        let lines = (Interval::point(self.radius) * 4.0 / RISE).powi(n as u64) * n as f64;
        Interval::within(((Interval::point(self.shift) - self.floor - 0.5 * RISE).exp() * lines * growth).hi())
    }

    fn sum(&self, taylor: &Taylor, pieces: &[Piece]) -> Interval {
        let nodes = gauss_nodes();
        let integral = |piece: &Piece| {
            let (scale, mut integral) = ((Interval::point(self.shift) - piece.level).exp(), piece.rough);
            if piece.error < integral.width() && (scale * integral.width()).hi() > 1e-60 {
                let term = |(point, weight): (Sides, Interval)| {
                    let values = taylor.values(&point);
                    weight * values[1] * (Interval::point(piece.level) - values[0]).exp()
                };
                integral = integral
                    .intersect(grid(&piece.sides, &nodes).map(term).sum::<Interval>() + Interval::within(piece.error));
            }
            scale * integral
        };
        pieces.par_iter().map(integral).collect::<Vec<_>>().into_iter().sum()
    }

    /// Values of a function, each with roughly the logarithm of its probability.
    /// Some are far out, to show a tilt that has no mean.
    pub fn sample(&self, function: &Expr) -> Vec<(f64, f64)> {
        let (taylor, n) = (Taylor::new(&[self.sheared.clone(), function.substituted(&self.shear)]), self.dimension());
        let nodes = if n == 1 { gauss_nodes() } else { vec![(0.0.into(), 2.0.into())] };
        let far = (1..40).map(|k| Sides::from(vec![Interval::within(self.radius * 2f64.powi(k)); n]));
        let points = self.cells.iter().flat_map(|sides| grid(sides, &nodes).collect::<Vec<_>>());
        let points = points.chain(far.flat_map(|sides| {
            grid(&sides, &gauss_nodes())
                .filter(|(point, _)| point.iter().any(|x| x.magnitude() > self.radius))
                .collect::<Vec<_>>()
        }));
        let weighed = |(point, weight): (Sides, Interval)| {
            let values = taylor.values(&point);
            (values[1].mid(), weight.mid().ln() - values[0].mid() - self.log_total().mid())
        };
        points.map(weighed).collect()
    }

    /// On the line: about the least interval outside which E is `depth` above its least, and the point where it is least.
    pub fn bulk(&self, depth: f64) -> (Interval, f64) {
        let taylor = Taylor::new(std::slice::from_ref(&self.sheared));
        let spaced = |side: Interval| (0..16).map(move |k| side.lo() + side.width() * f64::from(k) / 16.0);
        let points: Vec<(f64, f64)> = self
            .cells
            .iter()
            .flat_map(|sides| spaced(sides[0]))
            .map(|x| (x, taylor.values(&[x.into()])[0].mid()))
            .collect();
        let (lowest, least) = points.iter().copied().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are cells");
        let low = points.iter().filter(|(_, energy)| *energy <= least + depth);
        (low.fold(Interval::point(lowest), |hull, &(x, _)| hull.hull(x.into())), lowest)
    }
}

/// On [-1, 1], each with its weight.
fn gauss_nodes() -> Vec<(Interval, Interval)> {
    let root = |top: f64, bottom: f64| (Interval::point(top) / bottom).sqrt();
    let pair = |sign: f64| {
        let (node, weight) =
            ((root(10.0, 7.0) * (2.0 * sign) + 5.0).sqrt() / 3.0, (root(70.0, 1.0) * (-13.0 * sign) + 322.0) / 900.0);
        [(node, weight), (-node, weight)]
    };
    [pair(1.0), pair(-1.0)].concat().into_iter().chain([(Interval::ZERO, Interval::point(128.0) / 225.0)]).collect()
}

fn length(side: Interval) -> Interval {
    Interval::point(side.hi()) - side.lo()
}

/// The points of a product rule on a cell, each with its weight.
fn grid<'a>(sides: &'a [Interval], nodes: &'a [(Interval, Interval)]) -> impl Iterator<Item = (Sides, Interval)> + 'a {
    (0..nodes.len().pow(sides.len() as u32)).map(move |mut k| {
        let (mut point, mut weight) = (Sides::new(), Interval::ONE);
        for &side in sides {
            let ((node, own), half) = (nodes[k % nodes.len()], length(side) * 0.5);
            point.push((node + 1.0) * half + side.lo());
            (weight, k) = (weight * own * half, k / nodes.len());
        }
        (point, weight)
    })
}

/// Halves the worst cells, until the errors are small beside the integral of |g| e^-E.
fn refined(taylor: &Taylor, cells: &[Sides]) -> Vec<Piece> {
    let (tolerance, max_cells) = (TOLERANCES[cells[0].len() - 1], MAX_CELLS[cells[0].len() - 1]);
    let mut pieces: Vec<Piece> = cells.par_iter().map(|sides| Piece::new(taylor, sides.clone())).collect();
    loop {
        let [size, mass] = [0, 1].map(|k| {
            let top = pieces.iter().map(|piece| piece.log_shares[k]).fold(f64::MIN, f64::max);
            top + pieces.iter().map(|piece| (piece.log_shares[k] - top).exp()).sum::<f64>().ln()
        });
        let threshold = size.max(mass - 70.0) + (tolerance / pieces.len() as f64).ln();
        pieces.sort_by(|a, b| a.log_error().total_cmp(&b.log_error()));
        let n_split =
            pieces.iter().rev().take(pieces.len() / 3 + 4).take_while(|piece| piece.log_error() > threshold).count();
        if n_split == 0 || pieces.len() > max_cells {
            return pieces;
        }
        let worst = pieces.split_off(pieces.len() - n_split);
        pieces.par_extend(
            worst
                .par_iter()
                .flat_map_iter(|piece| piece.halves().map(|sides| Piece::new(taylor, sides)))
                .collect::<Vec<_>>(),
        );
    }
}

impl Piece {
    fn new(taylor: &Taylor, sides: Sides) -> Piece {
        let centre: Sides = sides.iter().map(|side| side.mid().into()).collect();
        let (middle, volume) =
            (taylor.values(&centre), sides.iter().fold(Interval::ONE, |volume, &side| volume * length(side)));
        let series: SmallVec<[_; 2]> =
            (0..sides.len()).map(|direction| taylor.along(&sides, direction, ORDER + 1)).collect();
        let changes = series.iter().zip(&sides).map(|(series, &side)| series[0].get(1) * (side - side.mid()));
        let (by_slopes, plain) = (changes.fold(middle[0], |energy, change| energy + change), series[0][0].get(0));
        let energy = by_slopes.intersect(plain);
        let level = energy.lo().max(-1e300);
        let weight = (Interval::point(level) - energy).exp();
        let rough = weight * series[0][1].get(0) * volume;
        // Where neither direction is smooth, the longer side is the worse.
        let (mut error, mut worst) = (Interval::ZERO, (0, (0.0, 0.0)));
        for (direction, (series, &side)) in series.iter().zip(&sides).enumerate() {
            let term = series[0].scaled(-1.0).exp(weight, ORDER + 1).product_term(&series[1], ORDER).magnitude();
            let own = (length(side).powi(ORDER as u64) * GAUSS_ERROR * volume * term).hi();
            error = error + Interval::new(0.0, own);
            if (own, side.width()) > worst.1 {
                worst = (direction, (own, side.width()));
            }
        }
        let log_mass = volume.mid().ln() - middle[0].mid();
        let log_shares = [log_mass + middle[1].mid().abs().ln(), log_mass];
        Piece { sides, worst_direction: worst.0, log_shares, level, rough, error: error.hi() }
    }

    /// Nothing is to be gained from a cell that cannot be halved.
    fn log_error(&self) -> f64 {
        let side = self.sides[self.worst_direction];
        let can_halve = side.width() > 1e-15 * side.magnitude() + 1e-200;
        if can_halve { self.error.min(self.rough.width()).ln() - self.level } else { f64::NEG_INFINITY }
    }

    fn halves(&self) -> [Sides; 2] {
        let side = self.sides[self.worst_direction];
        [Interval::new(side.lo(), side.mid()), Interval::new(side.mid(), side.hi())].map(|half| {
            let mut sides = self.sides.clone();
            sides[self.worst_direction] = half;
            sides
        })
    }
}
