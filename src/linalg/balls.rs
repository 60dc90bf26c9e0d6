//! Small square matrices of double-double enclosures.

use std::ops::{Index, IndexMut};

use rayon::prelude::*;

use super::dense::Matrix;
use crate::context::checkpoint;
use crate::interval::{Ball, Interval};

#[derive(Clone)]
pub struct Balls {
    n: usize,
    entries: Vec<Ball>,
}

impl Index<(usize, usize)> for Balls {
    type Output = Ball;

    fn index(&self, (i, j): (usize, usize)) -> &Ball {
        &self.entries[i * self.n + j]
    }
}

impl IndexMut<(usize, usize)> for Balls {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut Ball {
        &mut self.entries[i * self.n + j]
    }
}

#[multiversion::multiversion(targets("x86_64+avx2+fma"))]
fn add_multiple(row: &mut [Ball], factor: Ball, other: &[Ball]) {
    checkpoint();
    for (entry, &term) in row.iter_mut().zip(other) {
        *entry = *entry + factor * term;
    }
}

impl Balls {
    pub fn from_fn(n: usize, mut entry: impl FnMut(usize, usize) -> Ball) -> Balls {
        Balls { n, entries: (0..n * n).map(|k| entry(k / n, k % n)).collect() }
    }

    pub fn identity(n: usize) -> Balls {
        Balls::from_fn(n, |i, j| Ball::point((i == j).into()))
    }

    /// The symmetric matrix with the same entries below the diagonal.
    pub fn symmetric(matrix: &Matrix) -> Balls {
        Balls::from_fn(matrix.nrows(), |i, j| Ball::point(matrix[(i.max(j), i.min(j))]))
    }

    pub fn floats(&self) -> Matrix {
        Matrix::from_fn(self.n, self.n, |i, j| self[(i, j)].estimate())
    }

    pub fn transposed(&self) -> Balls {
        Balls::from_fn(self.n, |i, j| self[(j, i)])
    }

    pub fn map(mut self, f: impl Fn(Ball) -> Ball) -> Balls {
        self.entries.iter_mut().for_each(|entry| *entry = f(*entry));
        self
    }

    pub fn plus(&self, factor: Ball, other: &Balls) -> Balls {
        let mut sum = self.clone();
        add_multiple(&mut sum.entries, factor, &other.entries);
        sum
    }

    /// It is quick where `self` is sparse.
    pub fn times(&self, other: &Balls) -> Balls {
        let (n, mut product) = (self.n, vec![Ball::ZERO; self.n * self.n]);
        product.par_chunks_mut(n).zip(self.entries.par_chunks(n)).with_min_len(20_000 / (n * n) + 1).for_each(
            |(row, own)| {
                let terms = own.iter().zip(other.entries.chunks(n)).filter(|(factor, _)| !factor.is_zero());
                terms.for_each(|(&factor, other)| add_multiple(row, factor, other));
            },
        );
        Balls { n, entries: product }
    }

    pub fn apply(&self, v: &[Ball]) -> Vec<Ball> {
        self.entries.chunks(self.n).map(|row| row.iter().zip(v).map(|(&a, &b)| a * b).sum()).collect()
    }

    fn largest_row(&self, size: impl Fn(Ball) -> f64) -> f64 {
        let total = |row: &[Ball]| row.iter().map(|&entry| Interval::point(size(entry))).sum::<Interval>().hi();
        self.entries.chunks(self.n).map(total).fold(0.0, f64::max)
    }

    /// An upper bound on the sum of absolute values in any row.
    pub fn norm(&self) -> f64 {
        self.largest_row(|entry| entry.interval().magnitude())
    }

    /// Whether a symmetric matrix is proved to be positive definite.
    pub fn is_definite(&self) -> bool {
        let (floats, error) = (self.floats(), self.largest_row(|entry| entry.error()));
        let floats = Balls::symmetric(&floats).floats();
        let error = error.max(self.transposed().largest_row(|entry| entry.error())) * 2.0;
        let least =
            || super::dense::symmetric_eigenvalues(&floats).map(|values| values[0]).filter(|&least| least > 0.0);
        self.norm().is_finite()
            && least()
                .and_then(|least| super::dense::least_eigenvalue(&floats, error, 0.9 * least))
                .is_some_and(|least| least > 0.0)
    }

    pub fn power(&self, exponent: u64) -> Balls {
        (0..u64::BITS - exponent.leading_zeros()).rev().fold(Balls::identity(self.n), |power, bit| {
            let square = power.times(&power);
            if exponent >> bit & 1 == 1 { self.times(&square) } else { square }
        })
    }

    /// e^(tM), by squaring a series whose terms past the twelfth sum to less than 2^-110.
    pub fn exponential(&self, time: Ball) -> Option<Balls> {
        let size = (time.interval().abs() * self.norm()).hi();
        let halvings = (size < 1e17).then(|| (size.max(1e-3).log2() + 6.1).ceil().max(0.0) as i32)?;
        let (step, identity) = (time * Ball::point(2f64.powi(-halvings)), Balls::identity(self.n));
        let series = (1..=12)
            .rev()
            .fold(identity.clone(), |rest, k| identity.plus(step / Ball::point(f64::from(k)), &self.times(&rest)));
        let power = series.map(|entry| entry + Interval::within(2f64.powi(-110)).into());
        Some((0..halvings).fold(power, |power, _| power.times(&power)))
    }

    /// The solution of Mx = b and the pivots, by elimination. Without `exchanges`, the pivots of a symmetric matrix have
    /// the signs of its eigenvalues. `None` if a pivot may be 0.
    pub fn solve(mut self, mut b: Vec<Ball>, exchanges: bool) -> Option<(Vec<Ball>, Vec<Ball>)> {
        let n = self.n;
        for k in 0..n {
            let largest = (k..if exchanges { n } else { k + 1 })
                .max_by(|&i, &j| self[(i, k)].estimate().abs().total_cmp(&self[(j, k)].estimate().abs()))?;
            (0..n).for_each(|j| self.entries.swap(k * n + j, largest * n + j));
            b.swap(k, largest);
            let (above, below) = self.entries.split_at_mut((k + 1) * n);
            let pivot = Some(&above[k * n + k..]).filter(|pivot| !pivot[0].interval().contains(0.0))?;
            for (row, i) in below.chunks_mut(n).zip(k + 1..).filter(|(row, _)| !row[k].is_zero()) {
                let factor = -(row[k] / pivot[0]);
                add_multiple(&mut row[k..], factor, pivot);
                b[i] = b[i] + factor * b[k];
            }
        }
        for k in (0..n).rev() {
            b[k] = (b[k] - (k + 1..n).map(|j| self[(k, j)] * b[j]).sum()) / self[(k, k)];
        }
        Some((b, (0..n).map(|k| self[(k, k)]).collect()))
    }
}
