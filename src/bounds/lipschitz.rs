//! Herbst's argument: for a diffusion with a log-Sobolev constant β, an f with |σᵀ∇f|² ≤ Γ has
//! log μ[exp(t(f - m))] ≤ βΓt²/8. Theorem 4.13 then bounds the bias with no integral, in any dimension.

use crate::interval::Interval;

/// The second β is the one for Theorem 4.13. It is the larger on the mesh of a scheme.
pub fn bias([beta, outer]: [f64; 2], energy: f64, eta: f64) -> f64 {
    (Interval::point(beta) * outer * energy * eta / 2.0).sqrt().hi()
}
