//! `uq` answers one question: my Markov model is not quite right, so how wrong can its answer be?
//!
//! Compile a [`Script`], set its params, run it, and read the [`Report`]:
//!
//! ```
//! use uq::{Script, Status, Verdict};
//!
//! let script = Script::compile(
//!     "param failure = 0.001
//!      generator server {
//!        state s: {up, down} = up
//!        jump fail: s -> down at failure when s == up
//!        jump fix:  s -> up   at 0.5     when s == down
//!      }
//!      show risk = bound(server, s == down, rates = 20%)
//!      check risk.range < 1%",
//! )?;
//! let report = script.set("failure", 0.002).run()?;
//!
//! let range = report.get("risk").and_then(|risk| risk.field("range")?.number()).unwrap();
//! assert_eq!(range.status, Status::Certified);
//! // At worst, it fails 20% faster and is repaired 20% more slowly.
//! assert!((range.hi - 0.0024 / 0.4024).abs() < 1e-10);
//! assert_eq!(report.checks[0].verdict, Verdict::Holds);
//! # Ok::<(), uq::Error>(())
//! ```
//!
//! The library never prints. The language is described in the package's `docs` folder.

#![warn(missing_docs)]

mod api;
mod bounds;
mod bundle;
mod cache;
mod chain;
mod check;
/// The entry point of the `uq` program, which is no part of the library's interface.
#[doc(hidden)]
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

pub use api::{Check, Error, Message, Number, Report, Script, Status, Value, Verdict};
