//! A law on finitely many values, which gives every convex function at least the mean that the law of f gives it.

use crate::interval::Interval;

/// A law with more values than this is spread onto so many knots before a search.
const MAX_KNOTS: usize = 1024;

#[derive(Clone)]
pub struct Atoms {
    /// Each value, with the logarithm of its probability.
    atoms: Vec<(Interval, Interval)>,
    pub mean: Interval,
}

impl Atoms {
    pub fn new(atoms: Vec<(Interval, Interval)>, mean: Interval) -> Atoms {
        Atoms { atoms, mean }
    }

    /// The most spread out law with this mean, within a finite range.
    pub fn at_the_ends(range: Interval, mean: Interval) -> Atoms {
        let share = |near: Interval| (near / (Interval::point(range.hi()) - range.lo())).min(Interval::ONE).log();
        let (low, high) = (share(Interval::point(range.hi()) - mean), share(mean - range.lo()));
        Atoms { atoms: vec![(range.lo().into(), low), (range.hi().into(), high)], mean }
    }

    pub fn times(&self, sign: f64) -> Atoms {
        Atoms { atoms: self.atoms.iter().map(|&(value, log)| (value * sign, log)).collect(), mean: self.mean * sign }
    }

    /// Each value with its probability.
    pub fn weighted(&self) -> Vec<(Interval, Interval)> {
        self.atoms.iter().map(|&(value, log)| (value, log.exp())).collect()
    }

    /// Roughly the standard deviation.
    pub fn spread(&self) -> f64 {
        self.weighted().iter().map(|(value, p)| p.hi() * (value.mid() - self.mean.mid()).powi(2)).sum::<f64>().sqrt()
    }

    /// Sharing an atom between the knots on either side of it keeps the mean, and only spreads the law.
    pub fn coarsened(&self) -> Atoms {
        let range = self.atoms.iter().fold(Interval::EMPTY, |range, atom| range.hull(atom.0));
        let step = range.width() / (MAX_KNOTS - 2) as f64;
        // The knots must differ, and the last, which lies past the range, must not overflow.
        let has_room = step > (1e-9 * range.magnitude()).max(f64::MIN_POSITIVE) && range.magnitude() < f64::MAX / 4.0;
        if self.atoms.len() <= MAX_KNOTS || !has_room {
            return self.clone();
        }
        let knots: Vec<f64> = (0..MAX_KNOTS).map(|k| range.lo() + k as f64 * step).collect();
        let (mut weights, mut astride) = (vec![Interval::ZERO; MAX_KNOTS], Vec::new());
        for &(value, log) in &self.atoms {
            let k = knots.partition_point(|&knot| knot <= value.lo()) - 1;
            if value.hi() > knots[k + 1] {
                astride.push((value, log));
                continue;
            }
            let share = (value - knots[k]) / (Interval::point(knots[k + 1]) - knots[k]);
            weights[k] = weights[k] + log.exp() * (Interval::ONE - share);
            weights[k + 1] = weights[k + 1] + log.exp() * share;
        }
        let filled = knots.into_iter().zip(weights).filter(|(_, weight)| weight.hi() > 0.0);
        Atoms {
            atoms: filled.map(|(knot, weight)| (knot.into(), weight.log())).chain(astride).collect(),
            mean: self.mean,
        }
    }

    /// An upper bound on log E exp(t f).
    pub fn log_generating(&self, t: f64) -> f64 {
        let exponents = || self.atoms.iter().map(|&(value, log)| (value * t + log).hi());
        let top = exponents().fold(f64::NEG_INFINITY, f64::max);
        let centre = self.mean.mid();
        if top - t * centre > 1.0 || self.atoms.iter().any(|atom| t * (atom.0.hi() - centre) > 300.0) {
            return (exponents().map(|exponent| (Interval::point(exponent) - top).exp()).sum::<Interval>().log() + top)
                .hi();
        }
        // The mean is known better than the probabilities are, so they are used only beyond the first order.
        let beyond = |&(value, log): &(Interval, Interval)| {
            let y = (value - centre) * t;
            log.exp() * (y.expm1() - y)
        };
        let growth = (self.mean - centre) * t + self.atoms.iter().map(beyond).sum::<Interval>();
        (growth.log1p() + Interval::point(centre) * t).hi()
    }
}
