//! A Liapunov function for the whole space.
//!
//! Theorem: let U ≥ 1 grow without limit, with AU ≤ -εU outside a finite core and AU ≤ RU inside it. Then the model does
//! not explode, every closed class meets the core and is positive recurrent, and μ[U] ≤ (1 + R/ε) times the greatest U
//! in the core.

use super::proposal::{bases, least};
use super::{Unlisted, no_certificate};
use crate::diag::{Fallible, Span};
use crate::expr::{Expr, sum};
use crate::interval::{Interval, Rational};
use crate::model::Move;
use crate::prove::{Outcome, Prover, simplest};
use crate::quantity::{Comparison, Unary};

/// The logarithm of U in the core stays below this, clear of overflow.
const MAX_LOG: f64 = 300.0;

pub struct Tail {
    pub u: Expr,
    /// A limit for each free variable.
    pub core: Vec<i64>,
    /// An upper bound on μ[U].
    pub moment: f64,
    /// How many of the features a geometric function needs.
    pub n_features: usize,
}

pub fn find(space: &Unlisted, hints: &[Expr], span: Span) -> Fallible<Tail> {
    space.is_well_formed(span)?;
    let hinted =
        || hints.iter().rev().take(if space.shares.is_empty() { 6 } else { 0 }).find_map(|hint| from_hint(space, hint));
    let (n_free, n_features) = (space.free().len(), space.features().len());
    let with_phases = || (n_features > n_free).then(|| geometric(space, n_features))?;
    geometric(space, n_free).or_else(with_phases).or_else(hinted).ok_or_else(|| {
        no_certificate(span, format!("`{}` has unbounded states, and no function was found whose drift pulls them back", space.model.name))
            .with_help("it may be transient or explode; if not, `check` a Liapunov function first, as in `always(M, drift(V) <= 1 - V / 10)`")
    })
}

/// `growth` is AU/U.
fn verified(space: &Unlisted, u: Expr, growth: &Expr, core: Vec<i64>, decay: Rational) -> Option<Tail> {
    let mut prover = Prover::with_share(10);
    let decays = growth.clone().is(Comparison::LessOrEqual, Expr::constant(-&decay));
    matches!(prover.given_a_value(&decays, &space.outside(&core)), Outcome::Proved).then_some(())?;
    let inside = space.inside(&core);
    let (most, highest) = (prover.range(growth, &inside).hi().max(0.0), prover.magnitude(&u, &inside));
    let moment = ((Interval::point(most) / Interval::from(&decay) + 1.0) * highest).hi();
    (moment.is_finite() && !inside.is_empty()).then_some(Tail { u, n_features: core.len(), core, moment })
}

fn geometric(space: &Unlisted, n_features: usize) -> Option<Tail> {
    let (n, one) = (space.free().len(), |_: &Move| Expr::constant(1));
    let mut candidates = Vec::new();
    for limit in (2..=24).map(|k| 1i64 << k).take_while(|&limit| (limit as f64).powi(n as i32) < 1e9) {
        let sample = space.sample(&vec![limit; n], &Expr::constant(0), &one);
        // Until the growth is negative, only the direction matters: shrinking g toward 1 would merely hide it.
        let depth = |logs: &[f64]| match sample.worst(logs, true) {
            worst if worst < 0.0 => worst,
            worst => worst / logs[..n].iter().sum::<f64>(),
        };
        let deepest = least(vec![0.01; n_features], depth);
        let needed = 0.2 * sample.worst(&deepest, true);
        if needed < 0.0 {
            let steepest = least(deepest, |logs| {
                if sample.worst(logs, true) <= needed {
                    logs[..n].iter().map(|log| -log.ln()).sum()
                } else {
                    f64::INFINITY
                }
            });
            let scale = (MAX_LOG / (steepest[..n].iter().sum::<f64>() * limit as f64)).min(1.0);
            let logs: Vec<f64> = steepest.iter().map(|log| log * scale).collect();
            let needed_log = logs[..n].iter().sum::<f64>() * limit as f64 + 40.0;
            candidates.push((
                logs[..n].iter().map(|log| needed_log / log).product::<f64>(),
                limit,
                -0.5 * sample.worst(&logs, false),
                logs,
            ));
        }
        if candidates.len() == 3 {
            break;
        }
    }
    candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
    candidates.into_iter().filter(|(_, _, decay, _)| decay.is_normal() && *decay > 0.0).find_map(
        |(_, limit, decay, logs)| {
            let bases = bases(&logs);
            verified(
                space,
                space.geometric(&bases),
                &space.growth(&bases, &one),
                vec![limit; n],
                simplest(decay, 0.1 * decay),
            )
            .map(|tail| Tail { n_features, ..tail })
        },
    )
}

fn from_hint(space: &Unlisted, hint: &Expr) -> Option<Tail> {
    let (free, u) = (space.free(), hint.clone() + Expr::constant(1));
    let size = sum(free.iter().map(|&index| space.model.variable(index).apply(Unary::Abs)));
    let drift = space.model.drift(hint).ok()?;
    let grows =
        drift.is_defined().and(hint.clone().is(Comparison::GreaterOrEqual, size / Expr::constant(1_000_000_000)));
    matches!(Prover::with_share(10).always(&grows, &space.cover), Outcome::Proved).then_some(())?;
    let attempts = [(8, 10), (64, 1000), (1024, 1_000_000)];
    attempts.into_iter().find_map(|(limit, time)| {
        verified(
            space,
            u.clone(),
            &(drift.clone() / u.clone()),
            vec![limit; free.len()],
            Rational::ONE / Rational::from(time),
        )
    })
}
