//! Theorem 4.4: a Poincaré constant α bounds the bias of an f that rises at most B above its mean.
//!
//! Splitting g into its mean and the rest bounds κ(c f) by the top eigenvalue of a two-by-two matrix, (A.4). The best c
//! gives 2√(Var p(1 - p)) + Bp, where p is αη until that stops gaining. The paper relaxes this to Bernstein's form.

use crate::interval::Interval;

pub fn bias(alpha: f64, variance: f64, reach: f64, eta: f64) -> f64 {
    if eta == 0.0 || reach == 0.0 {
        return 0.0;
    }
    if !(variance + reach).is_finite() {
        return f64::INFINITY;
    }
    let (variance, reach) = (Interval::point(variance), Interval::point(reach));
    let most = ((reach / (reach.square() + variance * 4.0).sqrt() + 1.0) / 2.0).min(Interval::ONE);
    let p = (Interval::point(alpha) * eta).min(most);
    ((variance * p * (Interval::ONE - p)).sqrt() * 2.0 + reach * p).hi()
}
