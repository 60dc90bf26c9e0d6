//! The normal law of a stable linear model.
//!
//! Theorem (Lyapunov): if P is positive definite and the drift lowers it by at least I/2, then the model is stable. A
//! covariance whose equation has a residual of norm r is then within 2rP of the true one, in the order of definite
//! matrices, and a mean with a residual r is within 4‖P‖|r|.

use hashbrown::HashMap;

use super::linear::Linear;
use crate::expr::{Expr, SpaceId, sum};
use crate::interval::{Ball, Interval};
use crate::linalg::Balls;
use crate::linalg::dense::{Matrix, balancing_units, greatest_quotient, lyapunov};
use crate::prove::{Expansion, Weight};

const REFINEMENTS: usize = 4;
/// The most variables of a quadratic whose generating function is worked out.
const MAX_QUADRATIC: usize = 200;

pub struct Normal {
    pub linear: Linear,
    mean: Vec<Ball>,
    pub covariance: Balls,
}

impl Normal {
    /// Solves in units that balance the drift, which matters where the variables differ by orders of magnitude.
    pub fn new(linear: Linear) -> Option<Normal> {
        let units: Vec<Ball> = balancing_units(&linear.a.floats()).into_iter().map(Ball::point).collect();
        let Normal { mean, covariance, .. } = Normal::solve(linear.in_units(&units))?;
        Some(Normal {
            linear,
            mean: mean.iter().zip(&units).map(|(&mean, &unit)| mean * unit).collect(),
            covariance: Balls::from_fn(units.len(), |i, j| covariance[(i, j)] * units[i] * units[j]),
        })
    }

    fn solve(linear: Linear) -> Option<Normal> {
        let (n, a, h) = (linear.c.len(), linear.a.floats(), linear.h.estimate());
        let p = Balls::symmetric(&lyapunov(&a, h, &Matrix::identity(n, n))?);
        (linear.change(&p).plus(Ball::ONE, &Balls::identity(n)).norm() <= 0.5 && p.is_definite()).then_some(())?;

        let (mut covariance, mut mean, factors) =
            (Balls::from_fn(n, |_, _| Ball::ZERO), vec![Ball::ZERO; n], a.clone().lu());
        let (mut residual, mut pull) = (linear.sigma.clone(), linear.c.clone());
        for _ in 0..REFINEMENTS {
            if residual.norm() > 1e-28 * linear.sigma.norm() {
                let better = covariance.plus(Ball::ONE, &Balls::symmetric(&lyapunov(&a, h, &residual.floats())?));
                covariance = Balls::from_fn(n, |i, j| better[(i.max(j), i.min(j))].centred());
                residual = linear.change(&covariance).plus(Ball::ONE, &linear.sigma);
            }
            let step = factors.solve(&Matrix::from_fn(n, 1, |i, _| pull[i].estimate()))?;
            mean.iter_mut().zip(&step).for_each(|(mean, &step)| *mean = (*mean - Ball::point(step)).centred());
            pull = linear.a.apply(&mean).into_iter().zip(&linear.c).map(|(product, &c)| product + c).collect();
        }
        let (r, pull) = (
            Interval::point(residual.norm()) * 2.0,
            pull.iter().map(|x| x.interval().square()).sum::<Interval>().sqrt(),
        );
        let widened = |x: Ball, error: Interval| x + Interval::within(error.hi()).into();
        let covariance =
            Balls::from_fn(n, |i, j| widened(covariance[(i, j)], (p[(i, i)] * p[(j, j)]).interval().sqrt() * r));
        let mean = mean.into_iter().map(|x| widened(x, pull * p.norm() * 4.0)).collect();
        Some(Normal { linear, mean, covariance })
    }

    /// By Stein's identity: E xᵢg = mᵢ E g + Σ Cᵢⱼ E ∂ⱼg.
    pub fn expectation(&self, polynomial: &Expansion) -> Ball {
        fn moment(law: &Normal, factors: &[usize], known: &mut HashMap<Vec<usize>, Ball>) -> Ball {
            let Some((&i, rest)) = factors.split_first() else { return Ball::ONE };
            if let Some(&value) = known.get(factors) {
                return value;
            }
            let (mut total, mut place) = (law.mean[i] * moment(law, rest, known), 0);
            for repeats in rest.chunk_by(usize::eq) {
                let without = [&rest[..place], &rest[place + 1..]].concat();
                total = total
                    + law.covariance[(i, repeats[0])]
                        * Ball::point(repeats.len() as f64)
                        * moment(law, &without, known);
                place += repeats.len();
            }
            *known.entry(factors.to_vec()).or_insert(total)
        }
        let mut known = HashMap::new();
        polynomial.iter().map(|(factors, coefficient)| coefficient.ball() * moment(self, factors, &mut known)).sum()
    }

    /// The law of the one or two variables that f reads, and f in its variables.
    pub fn marginal(&self, f: &Expr) -> Option<(Weight, Expr)> {
        let read = Some(f.variables()).filter(|read| (1..=2).contains(&read.len()))?;
        let (variable, constant) =
            (|k: usize| Expr::variable(SpaceId::SCRATCH, k), |x: Ball| Expr::constant(x.interval()));
        let (first, last) = (read[0], read[read.len() - 1]);
        let (spread, away) = (self.covariance[(first, first)], |k: usize| variable(k) - constant(self.mean[read[k]]));
        let slope = self.covariance[(first, last)] / spread;
        let mut parts = vec![(away(0), spread)];
        if first != last {
            parts.push((
                away(1) - constant(slope) * away(0),
                self.covariance[(last, last)] - slope * self.covariance[(first, last)],
            ));
        }
        parts.iter().all(|(_, spread)| spread.interval().lo() > 0.0).then_some(())?;
        let energy = sum(parts.into_iter().map(|(part, spread)| constant(Ball::point(0.5) / spread) * part.square()));
        Some((Weight::new(&energy, read.len())?, f.replacing(&|index| Some(variable(usize::from(index != first))))))
    }

    /// For a quadratic f, an upper bound on log E exp(t f) as a function of t.
    ///
    /// With z = x - m and f = f(m) + g·z + zᵀHz/2, it is t f(m) + t² vᵀM⁻¹v / 2 - log(det M / det C) / 2, where v = Cg, if
    /// M = C - tCHC is positive definite.
    pub fn log_generating(&self, f: &Expansion) -> Option<impl Fn(f64) -> f64 + use<>> {
        let read: indexmap::IndexSet<usize> = f.keys().flatten().copied().collect();
        let n = Some(read.len())
            .filter(|n| (1..=MAX_QUADRATIC).contains(n) && f.keys().all(|factors| factors.len() <= 2))?;
        let (mut value, mut slope, mut bend) = (Ball::ZERO, vec![Ball::ZERO; n], Balls::from_fn(n, |_, _| Ball::ZERO));
        for (factors, coefficient) in f {
            let (coefficient, places) =
                (coefficient.ball(), factors.iter().map(|index| read.get_index_of(index)).collect::<Option<Vec<_>>>()?);
            value = value + factors.iter().fold(coefficient, |product, &index| product * self.mean[index]);
            for (k, &i) in places.iter().enumerate() {
                let other = places.get(1 - k).copied();
                slope[i] = slope[i] + other.map_or(coefficient, |j| coefficient * self.mean[read[j]]);
                other.into_iter().for_each(|j| bend[(i, j)] = bend[(i, j)] + coefficient);
            }
        }
        let covariance = Balls::from_fn(n, |i, j| self.covariance[(read[i], read[j])]);
        let (v, bend) = (covariance.apply(&slope), covariance.times(&bend.times(&covariance)));
        let (_, own) = covariance.clone().solve(v.clone(), false)?;
        Some(move |t: f64| {
            let solved = covariance.plus(Ball::point(-t), &bend).solve(v.clone(), false);
            let Some((x, pivots)) = solved.filter(|(_, pivots)| pivots.iter().all(|pivot| pivot.interval().lo() > 0.0))
            else {
                return f64::INFINITY;
            };
            let volume: Interval =
                pivots.iter().zip(&own).map(|(&pivot, &own)| ((pivot - own) / own).interval().log1p()).sum();
            let shift: Ball = x.iter().zip(&v).map(|(&a, &b)| a * b).sum();
            (((shift.interval() * t) / 2.0 + value.interval()) * t - volume / 2.0).hi()
        })
    }

    /// Encloses the greatest vᵀCv / vᵀΣv. `None` unless there is noise in every direction.
    pub fn spread_over_noise(&self) -> Option<Interval> {
        let (covariance, sigma) = (&self.covariance, &self.linear.sigma);
        let (estimate, v) = greatest_quotient(&covariance.floats(), &sigma.floats())?;
        let v: Vec<Ball> = v.into_iter().map(Ball::point).collect();
        let form = |matrix: &Balls| matrix.apply(&v).iter().zip(&v).map(|(&a, &b)| a * b).sum::<Ball>().interval();
        let scaled =
            |factor: f64| Balls::from_fn(v.len(), |i, j| sigma[(i, j)] * Ball::point(factor) - covariance[(i, j)]);
        let most = [1e-12, 1e-9, 1e-6, 1e-2]
            .into_iter()
            .map(|slack| estimate * (1.0 + slack))
            .find(|&most| scaled(most).is_definite())?;
        Some(Interval::new((form(covariance) / form(sigma)).lo().clamp(0.0, most), most))
    }
}
