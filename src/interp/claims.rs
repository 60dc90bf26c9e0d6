//! Claims, which may hold, fail, or stay undecided.

use std::sync::Arc;

use super::Evaluation;
use super::env::{Env, World};
use super::models::Built;
use super::outcome::{Check, Standing};
use super::value::Value;
use crate::check::builtins::{Action, Call, Claim, Fold, Shape};
use crate::check::wrong_type;
use crate::context::Effort;
use crate::diag::{Cause, Diagnostic, Fallible};
use crate::expr::{Expr, SpaceId};
use crate::quantity::{Binary, Comparison, Quantity, Status};
use crate::query::{Fact, Region, Verdict};
use crate::syntax::ast::{self, ExprKind, Relation};

/// Joins verdicts by `and`, or by `or`. One that is undecided matters only if no other settles the whole.
struct Junction {
    is_and: bool,
    so_far: Option<Verdict>,
}

impl Junction {
    /// Tells whether that settles it.
    fn add(&mut self, verdict: Verdict) -> bool {
        let settles = matches!((&verdict, self.is_and), (Verdict::Fails(..), true) | (Verdict::Holds, false));
        if settles || !matches!(self.so_far, Some(Verdict::Undecided(_))) {
            self.so_far = Some(verdict);
        }
        settles
    }

    fn finish(self) -> Verdict {
        self.so_far.unwrap_or_else(|| {
            if self.is_and {
                Verdict::Holds
            } else {
                Verdict::Fails("there is nothing that could hold".to_owned(), None)
            }
        })
    }
}

impl Evaluation<'_> {
    pub fn check(&mut self, claim: &ast::Expr, env: &Env) -> Fallible<Check> {
        let (mut verdict, mut taint) = self.apart(|this| this.claim(claim, env))?;
        if matches!(verdict, Verdict::Undecided(_)) && taint.is_refinable {
            let thorough = env.in_world(World::new(env.world.overrides.clone(), Effort::Thorough));
            (verdict, taint) = self.apart(|this| this.claim(claim, &thorough))?;
        }
        let (standing, reason, witness) = match verdict {
            Verdict::Holds => (Standing::Holds, None, None),
            Verdict::Fails(reason, witness) => (Standing::Fails, Some(reason), witness),
            Verdict::Undecided(reason) => (Standing::Undecided, Some(reason), None),
        };
        let witness = witness.map(|witness| {
            let (variables, data): (Vec<_>, Vec<_>) = witness.into_iter().unzip();
            self.shown(&Value::record(Value::of_state(&variables, data.into_iter())), Status::Certified, claim.span)
        });
        let (line, _) = self.script.sources.of(claim.span).position(claim.span);
        let claim = self.script.sources.quote(claim.span);
        Ok(Check { line, claim, standing, status: taint.status, reason, witness: witness.transpose()? })
    }

    /// A part that rests on an estimate proves nothing, so its status is left out of a verdict that does without it.
    fn claim(&mut self, claim: &ast::Expr, env: &Env) -> Fallible<Verdict> {
        let (verdict, taint) = self.apart(|this| match this.unvetted(claim, env) {
            Err(error) if error.cause() == Cause::Undecided => Ok(Verdict::Undecided(error.message().to_owned())),
            other => other,
        })?;
        let is_estimate = taint.status >= Status::Statistical;
        self.taint.join(if is_estimate { super::env::Taint { status: Status::Certified, ..taint } } else { taint });
        Ok(if is_estimate {
            Verdict::Undecided(format!("it rests on a {} figure, which proves nothing", taint.status.name()))
        } else {
            verdict
        })
    }

    fn unvetted(&mut self, claim: &ast::Expr, env: &Env) -> Fallible<Verdict> {
        match &*claim.kind {
            ExprKind::Not(inner) => Ok(match self.claim(inner, env)? {
                Verdict::Holds => Verdict::Fails(format!("{} holds", self.script.sources.quote(inner.span)), None),
                Verdict::Fails(..) => Verdict::Holds,
                undecided => undecided,
            }),
            ExprKind::And(a, b) | ExprKind::Or(a, b) => {
                let mut junction = Junction { is_and: matches!(*claim.kind, ExprKind::And(..)), so_far: None };
                if !junction.add(self.claim(a, env)?) {
                    junction.add(self.claim(b, env)?);
                }
                Ok(junction.finish())
            }
            ExprKind::Compare(..) if let Some(verdict) = self.constant_claim(claim, env)? => Ok(verdict),
            ExprKind::Compare(first, links) if links.iter().all(|(relation, _)| *relation != Relation::In) => {
                let (mut junction, mut left) =
                    (Junction { is_and: true, so_far: None }, (first, self.eval(first, env)?));
                for (relation, next) in links {
                    let (Relation::Order(op), right) = (relation, (next, self.eval(next, env)?)) else {
                        unreachable!("none is `in`")
                    };
                    if junction.add(self.comparison(*op, [&left, &right])?) {
                        break;
                    }
                    left = right;
                }
                Ok(junction.finish())
            }
            ExprKind::Call(callee, arguments)
                if let Some(call) = self.called_builtin(callee, arguments, claim.span, env)? =>
            {
                match (call.builtin.action, &*call.at(0).kind) {
                    (Action::Claim(which), _) => self.model_claim(which, &call, env),
                    (Action::Fold(fold @ (Fold::All | Fold::Any)), ExprKind::Comprehension(item, loops)) => {
                        let mut junction = Junction { is_and: fold == Fold::All, so_far: None };
                        self.each_round(loops, env, &mut |this, env, _| Ok(junction.add(this.claim(item, env)?)))?;
                        Ok(junction.finish())
                    }
                    _ => self.plain_claim(claim, env),
                }
            }
            _ => self.plain_claim(claim, env),
        }
    }

    fn plain_claim(&mut self, claim: &ast::Expr, env: &Env) -> Fallible<Verdict> {
        match self.eval(claim, env)? {
            Value::Truth(true) => Ok(Verdict::Holds),
            Value::Truth(false) => {
                Ok(Verdict::Fails(format!("{} is false", self.script.sources.quote(claim.span)), None))
            }
            other => Err(wrong_type(claim.span, Shape::Truth, other.describe())),
        }
    }

    /// A comparison with a range holds if it does for all of it, and fails if it is false of a value that is attained.
    fn comparison(&mut self, op: Comparison, sides: [&(&ast::Expr, Value); 2]) -> Fallible<Verdict> {
        let [(left, a), (right, b)] = sides;
        let truth = match self.compare(op, a, b, left.span.to(right.span)) {
            Err(error) if error.cause() == Cause::Undecided => None,
            decided => Some(!decided?.fixed_value()?.is_zero()),
        };
        if truth == Some(true) {
            return Ok(Verdict::Holds);
        }
        let attained = |value: &Value| {
            if let Value::Range(range) = value {
                range.attained().to_vec()
            } else {
                value.as_quantity().into_iter().collect()
            }
        };
        let refutes = |(a, b): &(Quantity, Quantity)| op.decide(a.real(), b.real()) == Some(false);
        let has_two_ranges = matches!((a, b), (Value::Range(_), Value::Range(_)));
        let pairs = attained(a).into_iter().flat_map(|a| attained(b).into_iter().map(move |b| (a.clone(), b)));
        let counterexample =
            pairs.take(if has_two_ranges { 1 } else { usize::MAX }).find(refutes).filter(|_| truth.is_none());

        let fact = |(expr, value): &(&ast::Expr, Value), instance: Option<&Quantity>| {
            let number = match (value, instance) {
                _ if matches!(*expr.kind, ExprKind::Number(_) | ExprKind::Negate(_)) => return None,
                (Value::Range(_), Some(instance)) => format!("includes a model's average of {}", instance.real()),
                (Value::Range(range), None) => format!("is {}", range.whole().real()),
                (Value::Number(x), _) => format!("is {}", x.real()),
                _ => return None,
            };
            Some(format!("{} {number}", self.script.sources.quote(expr.span)))
        };
        let (first, second) = counterexample.as_ref().map(|(a, b)| (a, b)).unzip();
        let facts: Vec<String> = [fact(sides[0], first), fact(sides[1], second)].into_iter().flatten().collect();
        let reason = if facts.is_empty() { "the comparison is false".to_owned() } else { facts.join(", and ") };
        Ok(if truth.is_some() || counterexample.is_some() {
            Verdict::Fails(reason, None)
        } else {
            Verdict::Undecided(reason)
        })
    }

    /// The model of a claim, the claim as a fact about it, and the box that it is limited to.
    fn model_fact(&mut self, claim: Claim, call: &Call, env: &Env) -> Fallible<(Arc<Built>, Fact, Region)> {
        let (built, inner) = self.model(call.at(0), env).and_then(|model| self.enter(&model, env))?;
        let fact = match claim {
            Claim::Reversible => Fact::Reversible,
            Claim::Ergodic => Fact::Ergodic,
            Claim::Decay => {
                let [functions, measures] = ["functions", "measures"].map(|name| {
                    self.not_negative(call.get(name).expect("it is required"), name, &inner)
                        .map(|rate| self.strip(&rate))
                });
                match Binary::Add.apply(&functions?, &measures?).map_err(|fault| fault.at(call.span))? {
                    total if total.is_positive() => Fact::Decay(total),
                    _ => return Err(Diagnostic::new(call.span, "one of the two rates must be above 0")),
                }
            }
            Claim::FSobolev => {
                let (function, t) = (self.eval(call.at(1), env)?, Expr::variable(SpaceId::SCRATCH, 0));
                let value = self.function_at(&function, Value::Formula(t), call.at(1))?;
                Fact::FSobolev(self.formula_of(&value, call.at(1).span)?)
            }
            Claim::Always => Fact::Always(self.state_function(call.at(1), true, &built, &inner)?),
        };
        let region = self.region(call, &built, &inner)?;
        Ok((built, fact, region))
    }

    fn model_claim(&mut self, claim: Claim, call: &Call, env: &Env) -> Fallible<Verdict> {
        let (built, fact, region) = self.model_fact(claim, call, env)?;
        let (verdict, status) = self.asking(call.span, env).decide_on(&built.instance, &fact, &region)?;
        self.taint.status = self.taint.status.and(status);
        Ok(verdict)
    }

    /// A claim that can be decided needs no trust, and gets none.
    pub fn assume(&mut self, claim: &ast::Expr, env: &Env) -> Fallible<Check> {
        let check = self.check(claim, env)?;
        if check.standing != Standing::Undecided {
            return Ok(check);
        }
        let bit = 1u64
            .checked_shl(self.script.assumptions.len() as u32)
            .ok_or_else(|| Diagnostic::new(claim.span, "a script is limited to 64 standing assumptions"))?;
        // Nothing is recorded until nothing more can fail.
        for (built, fact, status) in self.usable_facts(claim, env)? {
            built.instance.record(fact, status.and(Status::Assumed(bit)));
        }
        Ok(Check { standing: Standing::Assumed, status: Status::Assumed(bit), reason: None, ..check })
    }

    /// Those parts of a claim that later queries can use, each with its model and what else it rests on.
    fn usable_facts(&mut self, claim: &ast::Expr, env: &Env) -> Fallible<Vec<(Arc<Built>, Fact, Status)>> {
        if let ExprKind::And(a, b) = &*claim.kind {
            return Ok([self.usable_facts(a, env)?, self.usable_facts(b, env)?].concat());
        }
        let (found, taint) = self.apart(|this| match &*claim.kind {
            ExprKind::Call(callee, arguments)
                if let Some(call) = this.called_builtin(callee, arguments, claim.span, env)?
                    && let Action::Claim(which) = call.builtin.action =>
            {
                this.model_fact(which, &call, env)
                    .map(|(built, fact, region)| region.0.is_empty().then_some((built, fact)))
            }
            _ => this.constant_fact(claim, env),
        })?;
        Ok(found.into_iter().map(|(built, fact)| (built, fact, taint.status)).collect())
    }

    /// Outside a claim, one that is undecided is an error.
    pub fn claim_as_value(&mut self, claim: Claim, call: &Call, env: &Env) -> Fallible<Value> {
        match self.model_claim(claim, call, env)? {
            Verdict::Undecided(reason) => {
                Err(Diagnostic::new(call.span, format!("this is undecided: {reason}")).because(Cause::Undecided))
            }
            verdict => Ok(Value::Truth(matches!(verdict, Verdict::Holds))),
        }
    }
}
