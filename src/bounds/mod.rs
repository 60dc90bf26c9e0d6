//! The theorems that bound an alternative model's average.
//!
//! Each bounds it from above, and rounds up; the lower end is the same for -f. They take plain numbers, upper bounds
//! unless it is said otherwise, and leave their hypotheses to the caller. So they serve every kind of model.

pub mod asymptotic_variance;
mod atoms;
mod bernstein;
mod certify;
mod descent;
pub mod f_sobolev;
pub mod liapunov;
pub mod lipschitz;
pub mod log_sobolev;
pub mod poincare;
mod ratio;
mod search;

pub use atoms::Atoms;
use bernstein::bernstein;
pub use certify::{Budget, Ends, Window, bernstein_of, enclosing, entropy_range, two_sided};
pub use descent::descend;
pub use ratio::range_of_average;
pub use search::minimise;
