//! The weights with which the powers of a stochastic matrix make up an expectation. They sum to 1.

use crate::interval::Interval;

/// A Poisson probability this far below the greatest is left to a bound on the tail.
const NEGLIGIBLE: f64 = 1e-305;

pub struct Weights {
    /// Each of the terms before `first` has the weight `early`.
    first: u64,
    early: Interval,
    /// From there on: a term's weight, and that of all later ones.
    window: Vec<(Interval, Interval)>,
}

impl Weights {
    pub fn only(step: u64) -> Weights {
        Weights { first: step, early: Interval::ZERO, window: vec![(Interval::ONE, Interval::ZERO)] }
    }

    pub fn uniform(steps: u64) -> Weights {
        let each = Interval::ONE / whole(steps);
        Weights { first: steps - 1, early: each, window: vec![(each, Interval::ZERO)] }
    }

    /// Pr(K = k), for a Poisson variable K with a `mean` of at least 1. No term past `reach` will be asked for.
    pub fn poisson(mean: f64, reach: u64) -> Weights {
        if mean > 2.0 * reach as f64 + 1e4 {
            // By Chernoff's bound, Pr(K ≤ mean/2) ≤ exp(-0.15 mean).
            return Weights { first: u64::MAX, early: Interval::new(0.0, NEGLIGIBLE), window: Vec::new() };
        }
        // Outward from the mode, as exp(-mean) underflows.
        let (mut first, mut terms) = (mean as u64, vec![Interval::ONE]);
        while first > 0 && terms[terms.len() - 1].hi() > NEGLIGIBLE {
            terms.push(terms[terms.len() - 1] * first as f64 / mean);
            first -= 1;
        }
        terms.reverse();
        let next = |terms: &[Interval]| (first + terms.len() as u64) as f64;
        while terms[terms.len() - 1].hi() > NEGLIGIBLE {
            terms.push(terms[terms.len() - 1] * mean / next(&terms));
        }
        // Terms grow up to the window, and fall faster than a geometric series after it.
        let before = Interval::ZERO.hull(terms[0] * first as f64);
        let after = Interval::ZERO.hull(terms[terms.len() - 1] * mean / (Interval::point(next(&terms)) - mean));
        let total = before + terms.iter().copied().sum::<Interval>() + after;
        Weights {
            first,
            early: before / total,
            window: with_rests(terms.iter().map(|&term| term / total), after / total),
        }
    }

    /// Pr(K > k) / `mean`: the share of the time that is spent after exactly k ticks of a Poisson clock.
    pub fn poisson_average(mean: f64, reach: u64) -> Weights {
        let Weights { first, early, window } = Weights::poisson(mean, reach);
        // What lies beyond the window falls geometrically too.
        let next = Interval::point(first.saturating_add(window.len() as u64) as f64);
        let after = window.last().map_or(Interval::ZERO, |&(_, rest)| rest / (next - mean));
        Weights {
            first,
            early: (Interval::ONE - early) / mean,
            window: with_rests(window.iter().map(|&(_, rest)| rest / mean), after),
        }
    }

    /// The weight of term `k` and that of all later ones, unless those have been given already.
    #[inline]
    pub fn term(&self, k: u64) -> Option<(Interval, Interval)> {
        match k.checked_sub(self.first) {
            Some(place) => self.window.get(place as usize).copied(),
            None => Some((self.early, Interval::ONE - self.early * whole(k + 1))),
        }
    }

    /// The expected number of terms by which the one that is drawn exceeds `k`, for a law with that `mean` whose terms
    /// fall at least as fast as Poisson's do.
    pub fn ticks_after(&self, k: u64, mean: Interval) -> Interval {
        let rest = self.term(k).map_or(Interval::ZERO, |(_, rest)| rest);
        match (mean / (whole(k) + 2.0)).hi() {
            _ if k < self.first => mean - whole(k) + Interval::new(0.0, 1.0) * (Interval::ONE - rest) * whole(k),
            ratio if ratio < 1.0 => Interval::ZERO.hull(rest / (Interval::ONE - ratio)),
            _ => Interval::ZERO.hull(mean),
        }
    }

    /// The number of leading terms that share one weight, which is negligible in a Poisson law.
    pub fn n_early(&self) -> u64 {
        self.first
    }

    pub fn is_last(&self, k: u64) -> bool {
        k >= self.first && self.term(k + 1).is_none()
    }
}

fn with_rests(weights: impl DoubleEndedIterator<Item = Interval>, after: Interval) -> Vec<(Interval, Interval)> {
    let step = |rest: &mut Interval, weight| Some((weight, std::mem::replace(rest, *rest + weight)));
    let mut window: Vec<_> = weights.rev().scan(after, step).collect();
    window.reverse();
    window
}

pub fn whole(n: u64) -> Interval {
    let x = n as f64;
    if n <= 1 << 53 { Interval::point(x) } else { Interval::new(x.next_down(), x.next_up()) }
}
