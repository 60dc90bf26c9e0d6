//! Gauss–Seidel sweeps over a generator.
//!
//! With each row divided by its pivot, minus the generator is D - L - U - C: a diagonal, the edges to earlier and to
//! later states of the same block, and those that cross to another block. Blocks are swept side by side.

use std::ops::Range;

use rayon::prelude::*;

use super::graph::Numbering;
use super::krylov::{self, Preconditioned};
use super::vector::{dot, largest_product};
use super::{Graph, Rates};

/// A block with fewer edges is not worth a thread.
const MIN_BLOCK_EDGES: usize = 1 << 17;
/// The part of the dropped fill that goes to the pivots. All of it would make the factors nearly singular.
const RELAXATION: f64 = 0.7;
/// A reverse edge is looked for only this far along a row, so that dense rows do not cost their square.
const MAX_SCAN: usize = 32;

pub struct Sweeps {
    blocks: Vec<Block>,
    block_size: usize,
    pub pivots: Vec<f64>,
}

struct Block {
    states: Range<usize>,
    lower: Triangle,
    upper: Triangle,
    /// The row within the block, the state that it goes to, and the value.
    crossing: Vec<(u32, u32, f64)>,
    diagonal: Vec<f64>,
    inverse_pivots: Vec<f64>,
}

/// Rows are short and uneven, so one loop over entries beats a loop over rows, whose ends are mispredicted.
/// Every row has an entry, if only a 0, and its first is marked.
struct Triangle {
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl Triangle {
    const FIRST: u32 = 1 << 31;

    fn with_capacity(capacity: usize) -> Triangle {
        Triangle { columns: Vec::with_capacity(capacity), values: Vec::with_capacity(capacity) }
    }

    #[inline(always)]
    fn push_row(&mut self, entries: impl Iterator<Item = (usize, f64)>) {
        let start = self.columns.len();
        for (column, value) in entries {
            self.columns.push(column as u32);
            self.values.push(value);
        }
        if self.columns.len() == start {
            self.columns.push(0);
            self.values.push(0.0);
        }
        self.columns[start] |= Triangle::FIRST;
    }

    /// Each column and value, and whether it begins a row.
    #[inline(always)]
    fn entries(&self) -> impl DoubleEndedIterator<Item = (usize, f64, usize)> {
        let entry =
            |(&column, &value): (&u32, &f64)| ((column & !Triangle::FIRST) as usize, value, (column >> 31) as usize);
        self.columns.iter().zip(&self.values).map(entry)
    }
}

impl Block {
    /// The pivots are those of incomplete LU factors, less a part of the fill that is dropped.
    fn new<I: Iterator<Item = (usize, f64)>>(
        moves: impl Fn(usize) -> I,
        n_edges: usize,
        states: Range<usize>,
        pivots: &mut [f64],
    ) -> Block {
        let (first, n) = (states.start, states.len());
        let (mut lower, mut upper) = (Triangle::with_capacity(n_edges + n), Triangle::with_capacity(n_edges + n));
        let (mut diagonal, mut inverse_pivots) = (Vec::with_capacity(n), Vec::with_capacity(n));
        // For each finished row: where its part of `upper` ends, and the sum of that part.
        let (mut ends, mut onward) = (vec![0u32], Vec::<f64>::with_capacity(n));
        let (mut crossing, mut row) = (Vec::new(), Vec::new());
        for i in 0..n {
            row.clear();
            row.extend(moves(first + i).map(|(y, rate)| (y.wrapping_sub(first), rate)));
            let (mut exit, mut returning, mut dropped) = (0.0, 0.0, 0.0);
            for &(j, rate) in &row {
                exit += rate;
                if j < i {
                    let scanned = (ends[j] as usize..ends[j + 1] as usize).take(MAX_SCAN);
                    let is_back = |&k: &usize| upper.columns[k] & !Triangle::FIRST == i as u32;
                    let back: f64 = scanned.filter(is_back).map(|k| upper.values[k]).sum();
                    returning += rate * back;
                    dropped += rate * (onward[j] - back);
                }
            }
            pivots[i] = (exit - returning - RELAXATION * dropped).max(0.01 * exit);
            let inverse = 1.0 / pivots[i];
            let within = |columns: Range<usize>| {
                row.iter().filter(move |(j, _)| columns.contains(j)).map(|&(j, rate)| (j, rate * inverse))
            };
            lower.push_row(within(0..i));
            upper.push_row(within(i..n));
            let outside = row.iter().filter(|&&(j, _)| j >= n);
            crossing.extend(outside.map(|&(j, rate)| (i as u32, j.wrapping_add(first) as u32, rate * inverse)));
            onward.push(upper.values[ends[i] as usize..].iter().sum());
            ends.push(upper.values.len() as u32);
            inverse_pivots.push(inverse);
            diagonal.push(exit * inverse);
        }
        Block { states, lower, upper, crossing, diagonal, inverse_pivots }
    }

    fn forward(&self, x: &mut [f64]) {
        let mut rows = 0;
        for (column, value, begins) in self.lower.entries() {
            rows += begins;
            x[rows - 1] += value * x[column];
        }
    }

    fn backward(&self, x: &mut [f64]) {
        let mut rows = x.len();
        for (column, value, begins) in self.upper.entries().rev() {
            x[rows - 1] += value * x[column];
            rows -= begins;
        }
    }

    fn forward_transposed(&self, x: &mut [f64]) {
        let mut rows = x.len();
        for (column, value, begins) in self.lower.entries().rev() {
            x[column] += value * x[rows - 1];
            rows -= begins;
        }
    }

    fn backward_transposed(&self, x: &mut [f64]) {
        let mut rows = 0;
        for (column, value, begins) in self.upper.entries() {
            rows += begins;
            x[column] += value * x[rows - 1];
        }
    }
}

impl Sweeps {
    /// `moves` gives the edges of a state, in a chain of the size of `graph`.
    pub fn new<I: Iterator<Item = (usize, f64)>>(graph: &Graph, moves: impl Fn(usize) -> I + Sync) -> Sweeps {
        let n_blocks = (graph.n_edges() / MIN_BLOCK_EDGES).clamp(1, rayon::current_num_threads());
        let (mut pivots, block_size) = (vec![0.0; graph.n_states()], graph.n_states().div_ceil(n_blocks));
        let block = |(k, pivots): (usize, &mut [f64])| {
            Block::new(&moves, graph.n_edges() / n_blocks, k * block_size..k * block_size + pivots.len(), pivots)
        };
        Sweeps { blocks: pivots.par_chunks_mut(block_size).enumerate().map(block).collect(), block_size, pivots }
    }

    fn each_block(&self, x: &mut [f64], work: impl Fn(&Block, &mut [f64]) + Sync) {
        match &self.blocks[..] {
            [only] => work(only, x),
            blocks => blocks.par_iter().zip(x.par_chunks_mut(self.block_size)).for_each(|(block, x)| work(block, x)),
        }
    }

    /// Divides `x` by the pivots, and applies (I - L)⁻¹.
    pub fn forward(&self, x: &mut [f64]) {
        self.each_block(x, |block, x| {
            x.iter_mut().zip(&block.inverse_pivots).for_each(|(x, inverse)| *x *= inverse);
            block.forward(x);
        });
    }

    /// Applies (I - U)⁻¹.
    pub fn backward(&self, x: &mut [f64]) {
        self.each_block(x, Block::backward);
    }
}

/// Sweeps on either side of the equation. The first state should be a typical one.
pub struct Swept {
    sweeps: Sweeps,
    /// u is free up to a constant, so the mean is stored in it: as this multiple of its first entry.
    mean_scale: f64,
}

impl Swept {
    pub fn new(rates: &Rates, numbering: &Numbering) -> Swept {
        let sweeps = Sweeps::new(&rates.graph, |x| numbering.moves(rates, x));
        let mut time_per_sweep = vec![1.0; sweeps.pivots.len()];
        sweeps.forward(&mut time_per_sweep);
        sweeps.backward(&mut time_per_sweep);
        Swept { sweeps, mean_scale: 0.5 / time_per_sweep[0] }
    }

    /// The invariant law, to absolute accuracy.
    pub fn law(&self, max_steps: usize) -> Vec<f64> {
        let mut rhs = vec![0.0; self.sweeps.pivots.len()];
        rhs[0] = self.mean_scale;
        let flows = krylov::solve(&Transposed(self), rhs, &|_| 0.0, max_steps).potential;
        flows.iter().zip(&self.sweeps.pivots).map(|(flow, pivot)| flow / pivot).collect()
    }
}

impl Preconditioned for Swept {
    fn prepare(&self, rhs: &mut [f64]) {
        self.sweeps.forward(rhs);
    }

    fn size(&self, residual: &[f64]) -> f64 {
        2.0 * largest_product(residual, &self.sweeps.pivots)
    }

    /// By Eisenstat's trick, both sweeps and the product take one pass over the edges between them.
    fn apply(&self, v: &[f64], u: &mut [f64], image: &mut [f64]) -> f64 {
        self.sweeps.each_block(u, |block, u| {
            u.copy_from_slice(&v[block.states.clone()]);
            block.backward(u);
        });
        let (m, all_u) = (self.mean_scale * u[0], &*u);
        self.sweeps.each_block(image, |block, image| {
            let (u, v) = (&all_u[block.states.clone()], &v[block.states.clone()]);
            let rows = u.iter().zip(v).zip(block.diagonal.iter().zip(&block.inverse_pivots));
            for (entry, ((u, v), (diagonal, inverse))) in image.iter_mut().zip(rows) {
                *entry = v + (diagonal - 2.0) * u + m * inverse;
            }
            for &(i, y, value) in &block.crossing {
                image[i as usize] -= value * all_u[y as usize];
            }
            block.forward(image);
            image.iter_mut().zip(u).for_each(|(entry, u)| *entry += u);
        });
        m
    }
}

/// The transpose of the same equation. Its solution is the invariant law times the pivots.
struct Transposed<'a>(&'a Swept);

impl Preconditioned for Transposed<'_> {
    fn prepare(&self, rhs: &mut [f64]) {
        self.0.sweeps.each_block(rhs, Block::backward_transposed);
    }

    fn size(&self, residual: &[f64]) -> f64 {
        largest_product(residual, residual).sqrt()
    }

    fn apply(&self, v: &[f64], y: &mut [f64], image: &mut [f64]) -> f64 {
        let sweeps = &self.0.sweeps;
        sweeps.each_block(y, |block, y| {
            y.copy_from_slice(&v[block.states.clone()]);
            block.forward_transposed(y);
        });
        let all_y = &*y;
        let mass: f64 =
            sweeps.blocks.iter().map(|block| dot(&all_y[block.states.clone()], &block.inverse_pivots)).sum();
        sweeps.each_block(image, |block, image| {
            let (y, v) = (&all_y[block.states.clone()], &v[block.states.clone()]);
            for (entry, ((y, v), diagonal)) in image.iter_mut().zip(y.iter().zip(v).zip(&block.diagonal)) {
                *entry = v + (diagonal - 2.0) * y;
            }
            if block.states.start == 0 {
                image[0] += self.0.mean_scale * mass;
            }
            for other in &sweeps.blocks {
                for &(i, target, value) in
                    other.crossing.iter().filter(|edge| block.states.contains(&(edge.1 as usize)))
                {
                    image[target as usize - block.states.start] -= value * all_y[other.states.start + i as usize];
                }
            }
            block.backward_transposed(image);
            image.iter_mut().zip(y).for_each(|(entry, y)| *entry += y);
        });
        0.0
    }
}
