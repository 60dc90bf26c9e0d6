//! Floating-point code for simulation.
//!
//! [`Numbers`] lowers expressions to a [`Graph`]. A [`Routine`] evaluates a graph on a [`Block`] of paths at once, in
//! Cranelift loops with kernels between them. An [`Incremental`] evaluates it on one path, and only where it changed.

mod block;
mod code;
mod emit;
mod functions;
mod gradient;
mod graph;
mod incremental;
mod numbers;
mod routine;
mod schedule;
mod tables;

pub use block::Block;
pub use graph::{Float, Graph};
pub use incremental::{Incremental, Registers};
pub use numbers::{MAX_COUNT, Number, Numbers};
pub use routine::Routine;

#[cfg(test)]
mod tests;
