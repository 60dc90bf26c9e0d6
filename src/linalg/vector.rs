//! Operations on long vectors, in vector instructions and on all threads. Sums are taken in a fixed order.

use multiversion::multiversion;
use rayon::prelude::*;

use crate::context::checkpoint;

/// Shorter stretches are not worth a task.
const CHUNK: usize = 1 << 15;
const LANES: usize = 16;

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    checkpoint();
    if a.len() <= CHUNK {
        return dot_chunk(a, b);
    }
    a.par_chunks(CHUNK).zip(b.par_chunks(CHUNK)).map(|(a, b)| dot_chunk(a, b)).collect::<Vec<_>>().iter().sum()
}

/// Bounds the error of [`dot`], relative to the same sum in absolute values, apart from underflow.
pub fn dot_error(len: usize) -> f64 {
    1.01 * (len.min(CHUNK) / LANES + 2 * LANES + len / CHUNK + 3) as f64 * crate::interval::ROUNDING
}

/// `y = keep * y + scale * x`.
pub fn combine(y: &mut [f64], keep: f64, scale: f64, x: &[f64]) {
    if y.len() <= CHUNK {
        return combine_chunk(y, keep, scale, x);
    }
    y.par_chunks_mut(CHUNK).zip(x.par_chunks(CHUNK)).for_each(|(y, x)| combine_chunk(y, keep, scale, x));
}

/// `y += scale * x`.
pub fn add_scaled(y: &mut [f64], scale: f64, x: &[f64]) {
    combine(y, 1.0, scale, x);
}

/// Scales `x` to length 1, and returns the length that it had.
pub fn normalise(x: &mut [f64]) -> f64 {
    let length = dot(x, x).sqrt();
    let inverse = 1.0 / length;
    x.par_chunks_mut(CHUNK).for_each(|chunk| chunk.iter_mut().for_each(|entry| *entry *= inverse));
    length
}

/// The greatest `|a[i] * b[i]|`.
pub fn largest_product(a: &[f64], b: &[f64]) -> f64 {
    a.par_chunks(CHUNK).zip(b.par_chunks(CHUNK)).map(|(a, b)| largest_chunk(a, b)).reduce(|| 0.0, f64::max)
}

/// The same pseudo-random numbers on every call, between -1/2 and 1/2.
pub fn noise(len: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..len).map(|_| random.f64() - 0.5).collect()
}

#[inline(always)]
fn fold_products(a: &[f64], b: &[f64], join: impl Fn(f64, f64) -> f64) -> f64 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], a[lane] * b[lane]);
        }
    }
    a_rest.iter().zip(b_rest).map(|(a, b)| a * b).chain(lanes).fold(0.0, join)
}

#[multiversion(targets("x86_64+avx2"))]
fn dot_chunk(a: &[f64], b: &[f64]) -> f64 {
    fold_products(a, b, |sum, term| sum + term)
}

#[multiversion(targets("x86_64+avx2"))]
fn largest_chunk(a: &[f64], b: &[f64]) -> f64 {
    fold_products(a, b, |largest, term| if term.abs() > largest { term.abs() } else { largest })
}

#[multiversion(targets("x86_64+avx2"))]
fn combine_chunk(y: &mut [f64], keep: f64, scale: f64, x: &[f64]) {
    for (y, x) in y.iter_mut().zip(x) {
        *y = keep * *y + scale * x;
    }
}
