//! Bernstein's lemma (2.15): if Λ(c) ≤ σ²c² / (2(1 - cM)) for 0 < c < 1/M, then the bias is at most √(2σ²η) + Mη.

use crate::quantity::{Binary, Fault, Quantity, Unary};

/// None of the three is negative.
pub fn bernstein(variance: &Quantity, scale: &Quantity, eta: &Quantity) -> Result<Quantity, Fault> {
    let square = variance.binary(Binary::Mul, eta)?.binary(Binary::Mul, &Quantity::exact(2))?;
    square.not_negative().unary(Unary::Sqrt)?.binary(Binary::Add, &scale.binary(Binary::Mul, eta)?)
}
