//! The built-ins that read and write files, or make a model from data.

use super::Evaluation;
use super::env::Env;
use super::value::Value;
use crate::check::builtins::{Call, Data};
use crate::diag::Fallible;

impl Evaluation<'_> {
    pub fn data(&mut self, action: Data, call: &Call, env: &Env) -> Fallible<Value> {
        match action {
            Data::Load => self.load(call, env).map(Value::Model),
        }
    }
}
