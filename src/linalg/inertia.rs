//! Counts the eigenvalues of a sparse symmetric matrix that lie below a shift.
//!
//! States at the same distance from one of them form a level, which makes the matrix block tridiagonal. Elimination then
//! needs only two dense blocks at a time.

use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, Mat, Side};

use super::Graph;
use super::graph::Numbering;
use crate::interval::ROUNDING;

/// Thinner levels are joined, so that each is worth a dense product.
const LEAST_BLOCK: usize = 24;

pub struct Levels<'a> {
    graph: &'a Graph,
    numbering: Numbering,
    starts: Vec<usize>,
}

/// The matrix less the shift is within `residual`, in norm, of one that has exactly `n_negative` negative eigenvalues.
pub struct Inertia {
    pub n_negative: usize,
    pub residual: f64,
}

impl<'a> Levels<'a> {
    /// The graph is connected, and has the reverse of each edge.
    pub fn new(graph: &'a Graph) -> Levels<'a> {
        let farthest = *graph.breadth_first(0).last().expect("there is a state");
        let numbering = Numbering::new(graph.breadth_first(farthest as usize));
        let (mut starts, mut reach) = (vec![0], 1);
        while let Some(&start) = starts.last().filter(|&&start| start < graph.n_states()) {
            let end = reach.max(start + LEAST_BLOCK).min(graph.n_states());
            let neighbours = numbering.order[start..end].iter().flat_map(|&x| graph.targets(x as usize));
            reach = neighbours.map(|&y| numbering.position(y as usize) + 1).fold(reach, usize::max);
            starts.push(end);
        }
        Levels { graph, numbering, starts }
    }

    /// About the number of floating-point operations in one count.
    pub fn work(&self) -> f64 {
        self.starts.windows(2).map(|ends| 4.0 * ((ends[1] - ends[0]) as f64).powi(3)).sum()
    }

    /// The entries `beside` the diagonal are negated, and read from the later state of each pair.
    ///
    /// Theorem (Sylvester): F J Fᵀ has as many negative eigenvalues as the diagonal of signs J, for any invertible F.
    /// Elimination proposes F, and the residual is measured afterwards, so its stability is not relied on.
    pub fn inertia(&self, diagonal: &[f64], beside: &[f64], shift: f64) -> Option<Inertia> {
        use BlockStructure::{Rectangular as Full, TriangularLower as Lower, TriangularUpper as Upper};
        let (n, par) = (self.graph.n_states(), faer::get_global_parallelism());
        let level = |k: usize| self.starts[k]..self.starts.get(k + 1).copied().unwrap_or(n);
        let block = |of_rows: usize, of_columns: usize| {
            let (rows, columns) = (level(of_rows), level(of_columns));
            let mut block = Mat::<f64>::zeros(rows.len(), columns.len());
            for (i, &x) in self.numbering.order[rows.clone()].iter().enumerate() {
                for (edge, y) in self.graph.edges(x as usize) {
                    let j = self.numbering.position(y);
                    if columns.contains(&j) && j < rows.start + i {
                        block[(i, j - columns.start)] = -beside[edge];
                    }
                }
                if of_rows == of_columns {
                    block[(i, i)] = diagonal[x as usize] - shift;
                }
            }
            block
        };
        let (mut errors, mut n_negative, mut pivots) = (vec![0.0; n], 0, block(0, 0));
        for k in 0..self.starts.len() - 1 {
            let factors = pivots.ldlt(Side::Lower).ok()?;
            let (size, d) = (pivots.nrows(), factors.D().column_vector());
            let own = Mat::from_fn(size, size, |i, j| factors.L()[(i, j)] * d[j].abs().sqrt());
            if !(0..size).all(|j| own[(j, j)].is_normal()) {
                return None;
            }
            n_negative += d.iter().filter(|&&pivot| pivot < 0.0).count();
            let signed = |part: &Mat<f64>| Mat::from_fn(part.nrows(), size, |i, j| part[(i, j)] * d[j].signum());
            let mut coupling = block(k + 1, k);
            let mut below = coupling.clone();
            own.solve_lower_triangular_in_place(below.as_mut().transpose_mut());

            // What is left of each block is its residual.
            matmul(&mut pivots, Lower, Accum::Add, signed(&own), Lower, own.transpose(), Upper, -1.0, par);
            matmul(&mut coupling, Full, Accum::Add, &below, Full, own.transpose(), Upper, -1.0, par);
            let rounding = 2.0 * (size + 4) as f64 * ROUNDING;
            for j in 0..size {
                let factor = || own.col_as_slice(j).iter().chain(below.col_as_slice(j));
                let residuals = pivots.col_as_slice(j).iter().chain(coupling.col_as_slice(j));
                let (weight, mut mirrored) = (rounding * factor().map(|entry| entry.abs()).sum::<f64>(), 0.0);
                for ((error, entry), residual) in errors[self.starts[k]..].iter_mut().zip(factor()).zip(residuals) {
                    *error += residual.abs() + weight * entry.abs();
                    mirrored += residual.abs();
                }
                errors[self.starts[k] + j] += mirrored;
            }
            pivots = block(k + 1, k + 1);
            matmul(&mut pivots, Lower, Accum::Add, signed(&below), Full, below.transpose(), Full, -1.0, par);
        }
        // The entries of the matrix took part in the same sums.
        let widest = self.starts.windows(2).map(|ends| ends[1] - ends[0]).max()?;
        let size = |x: usize| diagonal[x].abs() + shift.abs() + beside[self.graph.row(x)].iter().sum::<f64>();
        let given = 2.0 * (widest + 4) as f64 * ROUNDING * self.graph.fold_rows(0.0, size, f64::max);
        let residual = 1.001 * (errors.iter().copied().fold(0.0, f64::max) + given) + 1e-290;
        (errors.iter().all(|error| error.is_finite()) && residual.is_finite())
            .then_some(Inertia { n_negative, residual })
    }
}
