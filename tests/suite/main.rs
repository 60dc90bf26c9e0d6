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
mod prism;
mod prover;
mod sbml;
mod simulation;
mod theorems;
