//! `uq` answers one question: my Markov model is not quite right, so how wrong can its answer be?
//!
//! `ARCHITECTURE.md` has a map of the modules.

mod bounds;
mod cache;
mod chain;
mod check;
pub mod cli;
mod context;
mod diag;
mod expr;
mod import;
mod interp;
mod interval;
mod jit;
mod linalg;
mod model;
mod prove;
mod quantity;
mod query;
mod report;
mod simulate;
mod syntax;
