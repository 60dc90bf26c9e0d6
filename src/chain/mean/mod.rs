//! Long-run averages, their fluctuations, and hitting times.

mod certify;
mod gradient;
mod near_law;
mod residual;

pub use gradient::Gradient;
