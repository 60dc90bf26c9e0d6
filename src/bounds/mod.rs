//! The theorems that bound an alternative model's average.

mod bernstein;
mod certify;
mod descent;
mod ratio;
mod search;

pub use bernstein::bernstein;
pub use certify::{Budget, Ends, Window, entropy_range};
pub use descent::descend;
pub use ratio::ratio_range;
pub use search::minimise;
