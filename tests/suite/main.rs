//! The tests that go through the public interfaces. They are one program, as linking many is slow.

#[macro_use]
mod common;

mod awkward;
mod closed_forms;
mod continuous;
mod data;
mod decisions;
mod diagnostics;
mod exact;
mod examples;
mod infinite;
mod language;
mod layers;
mod library;
mod pictures;
mod prism;
mod prover;
mod sbml;
mod session;
mod simulation;
#[cfg(unix)]
mod terminal;
mod theorems;
