//! Dense matrices: nalgebra holds them, and lends its storage to faer for the cubic work.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Side};
use num_complex::Complex64;

use crate::interval::{Interval, ROUNDING};

pub type Matrix = nalgebra::DMatrix<f64>;

pub(super) fn lend(matrix: &Matrix) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(matrix.as_slice(), matrix.nrows(), matrix.ncols())
}

fn own(matrix: MatRef<f64>) -> Matrix {
    Matrix::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)])
}

/// The eigenvalues of a symmetric matrix, least first.
pub fn symmetric_eigenvalues(matrix: &Matrix) -> Option<Vec<f64>> {
    lend(matrix).self_adjoint_eigenvalues(Side::Lower).ok()
}

/// The same, with their eigenvectors as columns.
pub fn symmetric_eigen(matrix: &Matrix) -> Option<(Vec<f64>, Matrix)> {
    let eigen = lend(matrix).self_adjoint_eigen(Side::Lower).ok()?;
    Some((eigen.S().column_vector().iter().copied().collect(), own(eigen.U())))
}

pub fn eigenvalues(matrix: &Matrix) -> Option<Vec<Complex64>> {
    lend(matrix).eigenvalues().ok()
}

/// Roughly the greatest vᵀAv / vᵀBv, and a v that attains it, if B is positive definite.
pub fn greatest_quotient(a: &Matrix, b: &Matrix) -> Option<(f64, Vec<f64>)> {
    let inverse = cholesky(b)?.try_inverse()?;
    let (values, vectors) = symmetric_eigen(&(&inverse * a * inverse.transpose()))?;
    let last = values.len() - 1;
    Some((values[last], (inverse.transpose() * vectors.column(last)).iter().copied().collect()))
}

/// Roughly the X with AX + XAᵀ + h AXAᵀ + R = 0, by summing a geometric series in ever longer strides. `None` if that
/// does not converge, as when A is not stable.
pub fn lyapunov(a: &Matrix, h: f64, r: &Matrix) -> Option<Matrix> {
    let identity = Matrix::identity(a.nrows(), a.nrows());
    let (mut step, mut total) = (&identity + a * h, r * h);
    if h == 0.0 {
        // Cayley's transform makes it a problem in steps.
        let time = 0.5 / norm(a);
        let inverse = (&identity - a * time).try_inverse()?;
        (step, total) = (&inverse * (&identity + a * time), &inverse * r * inverse.transpose() * (2.0 * time));
    }
    for _ in 0..60 {
        match norm(&step) {
            size if size < 1e-9 => return Some(total),
            size if size > 1e100 => break,
            _ => (total, step) = (&step * &total * step.transpose() + total, &step * &step),
        }
    }
    None
}

/// A lower triangular L for which L Lᵀ is near `matrix`.
fn cholesky(matrix: &Matrix) -> Option<Matrix> {
    Some(own(lend(matrix).llt(Side::Lower).ok()?.L()))
}

/// L Lᵀ. Each entry is an ordinary inner product, summed in some order.
fn gram(factor: &Matrix) -> Matrix {
    let n = factor.nrows();
    let mut product = Matrix::zeros(n, n);
    let target = MatMut::from_column_major_slice_mut(product.as_mut_slice(), n, n);
    matmul(target, Accum::Replace, lend(factor), lend(factor).transpose(), 1.0, faer::get_global_parallelism());
    product
}

/// An upper bound on the sum of absolute values in any row, which bounds the norm of a symmetric matrix.
pub fn norm(matrix: &Matrix) -> f64 {
    let sums = matrix.abs().column_sum();
    if sums.iter().all(|sum| sum.is_finite()) { 1.001 * sums.max() } else { f64::INFINITY }
}

/// A lower bound on the least eigenvalue of any symmetric matrix whose rows are within `error` of these, in sum.
///
/// Theorem: L Lᵀ has no negative eigenvalue, whatever L is, so those of M are at least γ - ‖M - γ - L Lᵀ‖.
pub fn least_eigenvalue(matrix: &Matrix, error: f64, estimate: f64) -> Option<f64> {
    let (n, size) = (matrix.nrows(), norm(matrix));
    let first_margin = 1e-13 * estimate.abs() + 8.0 * ROUNDING * size;
    let (shift, shifted, factor) = (0..6).find_map(|attempt| {
        let shift = estimate - first_margin * 300f64.powi(attempt);
        let mut shifted = matrix.clone();
        (0..n).for_each(|x| shifted[(x, x)] -= shift);
        cholesky(&shifted).map(|factor| (shift, shifted, factor))
    })?;
    // An inner product is off by at most n roundings of the same sum in absolute values.
    let absolute = factor.abs();
    let product_error = (n + 2) as f64 * ROUNDING * 1.001 * (&absolute * absolute.row_sum_tr()).max();
    let residual = norm(&(shifted - gram(&factor))) + product_error + 2.0 * ROUNDING * (size + shift.abs()) + 1e-300;
    Some((Interval::point(shift) - (Interval::point(residual) + error) * 1.001).lo())
}

/// Powers of two d for which the rows and columns of a(i, j) d(j) / d(i) have like sizes.
pub fn balancing_units(a: &Matrix) -> Vec<f64> {
    match a.iter().all(|entry| entry.abs() < 1e150) {
        true => nalgebra::linalg::balancing::balance_parlett_reinsch(&mut a.clone()).iter().copied().collect(),
        false => vec![1.0; a.nrows()],
    }
}
