//! An estimate must be within 4.5 of its own standard errors, so a fresh seed fails less than once in 10,000.

use super::*;
use crate::expr::{JumpSet, SpaceId};
use crate::model::{Branch, Command, Domain, Jump, Meaning, Update, Variable};
use crate::quantity::{Comparison, Real};

const WORK: f64 = 5e7;

fn x(index: usize) -> Expr {
    Expr::variable(SpaceId::SCRATCH, index)
}

fn number(value: f64) -> Expr {
    Expr::constant(crate::interval::rational_of(value))
}

fn model(domains: &[Domain], dynamics: Dynamics, jumps: Vec<Jump>) -> Model {
    let variable = |domain: &Domain| Variable {
        name: "x".into(),
        index: None,
        domain: domain.clone(),
        meaning: Meaning::INTEGER,
        initial: 1,
    };
    Model::new("m".into(), Span::default(), SpaceId::SCRATCH, domains.iter().map(variable).collect(), dynamics, jumps)
}

/// Only the last variable has noise, of 1.
fn diffusion(drift: Vec<Expr>) -> Model {
    let n = drift.len();
    let noise = (0..n).map(|row| if row + 1 == n { vec![(0, number(1.0))] } else { Vec::new() }).collect();
    model(
        &vec![Domain::Real(Real::ONE); n],
        Dynamics::Diffusion(Diffusion { potential: None, drift, noise }),
        Vec::new(),
    )
}

fn named(name: &str) -> JumpSet {
    JumpSet { name: name.into(), indices: Vec::new() }
}

fn birth_and_death(birth: Expr, death: f64) -> Model {
    let jump = |name: &str, guard: Expr, rate: Expr, step: f64| {
        let span = Span::default();
        let branch =
            Branch { rate, rate_span: span, updates: vec![Update { variable: 0, value: x(0) + number(step), span }] };
        Jump { name: named(name), factors: vec![vec![Command { span, guard, branches: vec![branch] }]] }
    };
    let is_alive = x(0).is(Comparison::Greater, number(0.0));
    let jumps = vec![jump("birth", number(1.0), birth, 1.0), jump("death", is_alive, number(death), -1.0)];
    model(&[Domain::Range(Some(0), None)], Dynamics::Generator, jumps)
}

fn estimate(model: &Model, f: Expr) -> Estimate {
    long_run(model, &Average::new(&f).unwrap(), WORK, 0, Span::default()).unwrap()
}

#[track_caller]
fn check(model: &Model, f: Expr, exact: f64, precision: f64) {
    let Estimate { mean, stderr, has_settled, .. } = estimate(model, f);
    assert!(has_settled && (mean - exact).abs() <= 4.5 * stderr, "{mean} ± {stderr} should be {exact}");
    assert!(stderr <= precision * exact, "{mean} ± {stderr} is too rough");
}

#[test]
fn the_step_suits_any_scale_of_time() {
    for rate in [1e-6, 1.0, 1e6] {
        check(&diffusion(vec![number(-rate) * x(0)]), x(0).square(), 0.5 / rate, 0.02);
        check(&birth_and_death(number(rate), 2.0 * rate), x(0), 1.0, 0.02);
    }
}

#[test]
fn a_lightly_damped_oscillator_gets_a_shorter_step() {
    let force = -x(0).pow(number(3.0)) - number(0.25) * x(1);
    check(&diffusion(vec![x(1), force]), x(1).square(), 2.0, 0.1);
}

#[test]
fn a_ratio_of_counts_has_an_error() {
    let count = |name: &str| Expr::count(SpaceId::SCRATCH, named(name), Span::default());
    check(&birth_and_death(number(1.0), 2.0), x(0) * count("death") / count("birth"), 2.0, 0.02);
}

#[test]
fn absorbed_paths_weigh_their_ends() {
    let mut walk = birth_and_death(number(1.0), 1.0);
    let is_inside = x(0).is(Comparison::Greater, number(0.0)).and(x(0).is(Comparison::Less, number(4.0)));
    walk.jumps.iter_mut().for_each(|jump| jump.factors[0][0].guard = is_inside.clone());
    check(&walk, x(0), 1.0, 0.05);
}

#[test]
fn an_average_that_drifts_has_not_settled() {
    assert!(!estimate(&birth_and_death(number(3.0), 2.0), x(0)).has_settled);
    assert!(!estimate(&diffusion(vec![number(0.0)]), x(0).square()).has_settled);
}
