//! Reads the arguments of `simulate`, `ensemble` and `trajectory`.

use super::Evaluation;
use super::env::Env;
use super::value::Value;
use crate::check::builtins::{Call, Simulation};
use crate::diag::Fallible;

impl Evaluation<'_> {
    pub fn simulation(&mut self, which: Simulation, _call: &Call, _env: &Env) -> Fallible<Value> {
        match which {}
    }
}
