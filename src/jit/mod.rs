//! Compiles functions of a packed state to machine code, in exact integers.
//!
//! [`Lowering`] turns expressions into [`integers`] that provably cannot overflow. What is not such an integer, a rate
//! say, is evaluated in Rust once for each value of its *key*: its largest integer parts. The code only looks it up.
//!
//! Simulation needs speed rather than proofs, and has code of its own: [`floats`], which calls [`kernels`].
#![allow(unsafe_code, reason = "calling generated code")]

mod emit;
pub mod floats;
mod integers;
pub mod kernels;
mod layout;
mod lower;
mod program;

pub use layout::Layout;
pub use lower::Lowering;
pub use program::{Output, Program};

#[cfg(test)]
mod tests;
