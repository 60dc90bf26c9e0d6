//! The checks that listing the states would make, proved on all of them.

use super::{Unlisted, no_certificate};
use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::{Expr, sum};
use crate::model::{Domain, Dynamics, Move, Update};
use crate::prove::{Outcome, Prover};
use crate::quantity::{Comparison, Unary};

pub fn check(space: &Unlisted, span: Span) -> Fallible<()> {
    let (model, number) = (&space.model, |n: i64| Expr::constant(n));
    let in_domain = |update: &Update| in_domain(&model.variables[update.variable].domain, &update.value);
    let is_sound = |own: &Move| {
        let has_rate = own.guard.clone().negation().or(own.rate.clone().is(Comparison::GreaterOrEqual, number(0)));
        let claim = has_rate.and(own.can_happen().negation().or(Expr::all(own.updates.iter().map(in_domain))));
        let jump = &model.jumps[own.jump];
        let place = jump.factors.iter().flatten().next().map_or(span, |command| command.span);
        (
            place,
            format!("the rate of {} is never negative and its updates stay in their domains", jump.describe()),
            claim,
        )
    };
    let total = sum(space.moves.iter().map(|own| own.times(number(1))));
    let is_total = |op: Comparison, value: i64| total.clone().is(op, number(value));
    let sums = match model.dynamics {
        Dynamics::Generator => None,
        _ if matches!(model.dynamics, Dynamics::Chain { stays: true }) || model.constraint.is_some() => {
            Some(is_total(Comparison::LessOrEqual, 1))
        }
        _ => Some(is_total(Comparison::Equal, 1).or(is_total(Comparison::Equal, 0))),
    };
    for (span, what, claim) in
        space.moves.iter().map(is_sound).chain(sums.map(|claim| (span, "the probabilities sum to 1".to_owned(), claim)))
    {
        match Prover::with_share(10).always(&space.on_states(claim), &space.cover) {
            Outcome::Proved => {}
            Outcome::Refuted(at) if space.reaches(&at) => {
                let state = model.describe_point(&at);
                return Err(Diagnostic::new(span, format!("`{}` breaks a rule when {state}", model.name))
                    .with_help(format!("a model is valid only if {what}")));
            }
            _ => return Err(no_certificate(span, format!("it could not be proved for all the states that {what}"))),
        }
    }
    Ok(())
}

fn in_domain(domain: &Domain, value: &Expr) -> Expr {
    let is = |op: Comparison, limit: i64| value.clone().is(op, Expr::constant(limit));
    match domain {
        Domain::Set(codes) => {
            codes.iter().map(|&code| is(Comparison::Equal, code)).reduce(Expr::or).expect("a domain is not empty")
        }
        Domain::Range(lo, hi) => {
            let ends = lo
                .map(|lo| is(Comparison::GreaterOrEqual, lo))
                .into_iter()
                .chain(hi.map(|hi| is(Comparison::LessOrEqual, hi)));
            Expr::all(ends.chain([value.clone().apply(Unary::Floor).is(Comparison::Equal, value.clone())]))
        }
        Domain::Real(_) => unreachable!("a model with jumps has no real states"),
    }
}

impl Unlisted {
    /// The claim, excused in the gaps of a domain such as {-1, 1}, which the cells fill in.
    pub(super) fn on_states(&self, claim: Expr) -> Expr {
        let gapped =
            claim.variables().into_iter().filter(|&index| matches!(self.model.variables[index].domain, Domain::Set(_)));
        Expr::all(gapped.map(|index| in_domain(&self.model.variables[index].domain, &self.model.variable(index))))
            .negation()
            .or(claim)
    }
}
