//! A model's constants, as numbers and in claims; and the calculus that such claims are written in.

use std::sync::Arc;

use super::Evaluation;
use super::env::Env;
use super::models::{Built, own_formula};
use super::value::Value;
use crate::check::builtins::{self, Action, Call, Within};
use crate::diag::{Diagnostic, Fallible};
use crate::expr::{Derivatives, Expr, Op};
use crate::quantity::{Comparison, Real};
use crate::query::{Constant, Fact, Instance, Region, Verdict};
use crate::syntax::ast::{self, ExprKind, Relation};

/// `constant op limit`.
struct Stated<'e> {
    call: Call<'e>,
    built: Arc<Built>,
    constant: Constant,
    op: Comparison,
    limit: Real,
}

impl Evaluation<'_> {
    pub fn state_function(
        &mut self,
        written: &ast::Expr,
        is_condition: bool,
        built: &Built,
        env: &Env,
    ) -> Fallible<Expr> {
        let expr = self.observable(written, is_condition, &built.instance.model, env)?.expr;
        if expr.has_counts() {
            Err(Diagnostic::new(written.span, "a count of jumps has no value in a single state"))
        } else {
            Ok(expr)
        }
    }

    /// `drift(g)` and `diff(g, x)`.
    pub fn calculus(&mut self, what: Within, call: &Call, instance: Option<&Instance>, env: &Env) -> Fallible<Expr> {
        let g = self.formula(call.at(0), env)?;
        if what == Within::Diff {
            let Op::Variable(index) = *self.formula(call.at(1), env)?.op() else {
                return Err(Diagnostic::new(call.at(1).span, "expected a variable of the model"));
            };
            return Ok(Derivatives::new(index).of(&g).only_where_defined(&g));
        }
        let instance = instance.ok_or_else(|| {
            Diagnostic::new(call.span, "`drift` needs the whole model, so it cannot be used inside its block")
        })?;
        own_formula(&g, &instance.model, call.at(0).span)?;
        if !instance.model.is_continuous()
            && !instance.model.variables.iter().all(|variable| variable.domain.is_bounded())
        {
            instance.suggest_tail(&g);
        }
        instance.model.drift(&g).map_err(|reason| {
            Diagnostic::new(call.at(0).span, format!("there is no formula for the drift of this: {reason}"))
        })
    }

    /// `on = [lo, hi]` for every variable, or a record of such pairs for some.
    pub fn region(&mut self, call: &Call, built: &Built, env: &Env) -> Fallible<Region> {
        let Some(written) = call.get("on") else { return Ok(Region::default()) };
        let (variables, value) = (&built.instance.model.variables, self.eval(written, env)?);
        let mut ends = |value: &Value| {
            let pair = if let Value::List(items) = value {
                items.iter().map(Value::as_quantity).collect::<Option<Vec<_>>>()
            } else {
                None
            };
            match pair.as_deref() {
                Some([lo, hi]) if lo.lo() <= hi.hi() && lo.lo() < f64::INFINITY && hi.hi() > f64::NEG_INFINITY => {
                    Ok([self.strip(lo), self.strip(hi)])
                }
                _ => Err(Diagnostic::new(
                    written.span,
                    "expected a lower and an upper end, as in `[-3, 3]` or `{x = [0, 1]}`",
                )),
            }
        };
        let Value::Record(record) = &value else {
            return ends(&value).map(|ends| Region((0..variables.len()).map(|index| (index, ends.clone())).collect()));
        };
        let mut region = Region::default();
        for (name, value) in record.names.iter().zip(&*record.values) {
            let (ends, before) = (ends(value)?, region.0.len());
            region.0.extend(
                (0..variables.len()).filter(|&index| variables[index].name == *name).map(|index| (index, ends.clone())),
            );
            if region.0.len() == before {
                return Err(Diagnostic::new(written.span, format!("`{name}` is not a state of the model"))
                    .suggesting(name, variables.iter().map(|own| &own.name)));
            }
        }
        Ok(region)
    }

    fn constant(&mut self, which: builtins::Constant, call: &Call, env: &Env) -> Fallible<(Arc<Built>, Constant)> {
        let (built, inner) = self.model(call.at(0), env).and_then(|model| self.enter(&model, env))?;
        let region = self.region(call, &built, &inner)?;
        let constant = match which {
            builtins::Constant::Hessian => Constant::Hessian(region),
            builtins::Constant::Poincare => Constant::Poincare,
            builtins::Constant::LogSobolev => Constant::LogSobolev,
            builtins::Constant::Liapunov => {
                let [u, phi] = [1, 2].map(|place| self.state_function(call.at(place), false, &built, &inner));
                Constant::Liapunov { u: u?, phi: phi?, region }
            }
        };
        Ok((built, constant))
    }

    pub fn constant_as_value(&mut self, which: builtins::Constant, call: &Call, env: &Env) -> Fallible<Value> {
        let (built, constant) = self.constant(which, call, env)?;
        let limits = self.asking(call.span, env).constant(&built.instance, &constant, None)?;
        match &limits.obstacle {
            Some(Verdict::Fails(reason, _)) => {
                return Err(Diagnostic::new(call.span, format!("there is no such constant: {reason}")));
            }
            Some(Verdict::Undecided(reason)) => {
                self.warnings.push(Diagnostic::new(call.span, format!("no bound was found: {reason}")))
            }
            _ => {}
        }
        Ok(Value::Number(limits.enclosure()))
    }

    /// The claim, if it compares a constant with a number.
    fn stated<'e>(&mut self, claim: &'e ast::Expr, env: &Env) -> Fallible<Option<Stated<'e>>> {
        let ExprKind::Compare(left, links) = &*claim.kind else { return Ok(None) };
        let [(Relation::Order(op), right)] = &links[..] else { return Ok(None) };
        for (own, op, other) in [(left, *op, right), (right, op.mirrored(), left)] {
            if let ExprKind::Call(callee, arguments) = &*own.kind
                && let Some(call) = self.called_builtin(callee, arguments, own.span, env)?
                && let Action::Constant(which) = call.builtin.action
                && let Some(limit) = self.eval(other, env)?.as_quantity()
            {
                let (built, constant) = self.constant(which, &call, env)?;
                return Ok(Some(Stated { call, built, constant, op, limit: self.strip(&limit) }));
            }
        }
        Ok(None)
    }

    pub fn constant_claim(&mut self, claim: &ast::Expr, env: &Env) -> Fallible<Option<Verdict>> {
        let Some(Stated { call, built, constant, op, limit }) = self.stated(claim, env)? else { return Ok(None) };
        let limits = self.asking(call.span, env).constant(
            &built.instance,
            &constant,
            (op == constant.sense()).then_some(&limit),
        )?;
        let (model, name) = (&built.instance.model, self.script.sources.quote(call.span));
        let place = limits.at.as_ref().map_or(String::new(), |at| format!(", as when {}", model.describe_point(at)));
        let known = format!("{name} is {}", limits.enclosure().real());
        let verdict = match (op.decide_within([&limits.lo, &limits.hi], &limit), &limits.obstacle) {
            (decided, Some(obstacle)) if decided.is_none() || !constant.is_functional() => {
                return Ok(Some(obstacle.clone()));
            }
            (Some(true), _) => Verdict::Holds,
            (Some(false), _) => Verdict::Fails(format!("{known}{place}"), limits.witness(model)),
            (None, _) => {
                let remedy = if constant.is_functional() {
                    "it can be assumed"
                } else {
                    "more slack, or a smaller `on` box, may help"
                };
                return Ok(Some(Verdict::Undecided(format!("all that could be proved is that {known}; {remedy}"))));
            }
        };
        self.taint.status = self.taint.status.and(limits.status);
        Ok(Some(verdict))
    }

    /// What an assumed claim says of its model.
    pub fn constant_fact(&mut self, claim: &ast::Expr, env: &Env) -> Fallible<Option<(Arc<Built>, Fact)>> {
        let Some(Stated { built, constant, op, limit, .. }) = self.stated(claim, env)? else { return Ok(None) };
        let implies = [constant.sense(), constant.sense().negated().mirrored(), Comparison::Equal].contains(&op);
        Ok(constant.fact(limit).filter(|_| implies).map(|fact| (built, fact)))
    }
}
