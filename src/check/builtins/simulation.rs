//! Queries that are answered by drawing paths.

use super::Builtin;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Simulation {}

pub(super) static TABLE: &[Builtin] = &[];
