//! Proves inequalities over integers and reals, on boxes that may be unbounded.
//!
//! [`always`] cuts a box into cells on which every branch is settled. On each it tries exact algebra (`polynomial`,
//! `signs`), then a change of variables that makes an unbounded cell compact (`charts`), then branch and bound
//! (`branch`) on vectors of intervals (`lanes`). Searches in floats (`climb`) only propose points.
//!
//! [`Weight`] encloses integrals in one and two dimensions, with the Taylor coefficients of `series`.

mod always;
mod branch;
mod cell;
mod charts;
mod climb;
mod cover;
mod enclose;
mod extreme;
mod hessian;
mod integral;
mod lanes;
mod margin;
mod polynomial;
mod ridges;
mod series;
mod signs;

pub use always::{Obstacle, Outcome, Prover, truth_at};
pub use cell::{Cell, Point, Side, simplest};
pub use climb::Floats;
pub use cover::cover;
pub use enclose::enclose;
pub use integral::Weight;
pub use polynomial::{Algebra, Expansion};
pub use series::Taylor;
pub use signs::Settler;
