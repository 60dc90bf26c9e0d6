//! Models that are made from others: `truncate`, `until`, `semi_markov`, `euler` and `metropolis`.

use std::sync::Arc;

use super::Evaluation;
use super::env::Env;
use super::models::{Built, ModelValue, Recipe, Replaced, own_formula};
use super::value::Value;
use crate::check::builtins::{Call, Derivation, Family};
use crate::diag::{Diagnostic, Fallible, Span, listed};
use crate::expr::Expr;
use crate::model::{Diffusion, Dynamics, Model, Sampler, Scheme, Wait};
use crate::quantity::Real;
use crate::query::Instance;
use crate::syntax::ast;

const MAX_PHASES: usize = 50;

/// A call, kept so that it can be read again with the parent's params replaced.
pub struct Derived {
    how: Derivation,
    span: Span,
    /// Those after the parent.
    arguments: Vec<Option<ast::Expr>>,
    env: Env,
}

impl Derived {
    fn first(&self) -> &ast::Expr {
        self.arguments[0].as_ref().expect("the first argument is required")
    }
}

/// A semi-Markov process is derived from its generator.
fn with_its_waits(model: Model) -> Instance {
    match model.wait {
        Some(_) => Instance::new(Model { wait: None, ..model.clone() }).derive(model),
        None => Instance::new(model),
    }
}

impl Evaluation<'_> {
    pub fn derive(&mut self, how: Derivation, call: &Call, env: &Env) -> Fallible<Arc<ModelValue>> {
        let parent = self.model(call.at(0), env)?;
        let world = env.world.with(&parent.overrides);
        let (overrides, arguments) =
            (world.overrides.clone(), call.given[1..].iter().map(|given| given.cloned()).collect());
        let derived = Derived { how, span: call.span, arguments, env: env.in_world(world) };
        let model = self.script.models.find(Recipe::Derived(parent, Arc::new(derived)), Replaced::new(), overrides);
        self.validate(&model)?;
        Ok(model)
    }

    pub fn derived(&mut self, parent: &Arc<ModelValue>, call: &Derived) -> Fallible<Built> {
        let (built, env) = &self.enter(parent, &call.env)?;
        let (parent, model) = (&built.instance, &*built.instance.model);
        let instance = match call.how {
            Derivation::Truncate => self.truncated(model, call.first(), env)?,
            Derivation::Until => {
                with_its_waits(model.stopped_at(&self.limiting_condition(model, call.first(), env)?))
            }
            Derivation::SemiMarkov => {
                if !matches!(model.dynamics, Dynamics::Generator) || model.wait.is_some() {
                    return Err(Diagnostic::new(call.span, "`semi_markov` changes the waits of a `generator`"));
                }
                parent.derive(Model { wait: Some(self.wait(call.first(), model, env)?), ..model.clone() })
            }
            Derivation::Euler => {
                parent.derive(Model { dynamics: Dynamics::Euler(self.scheme(model, call, env)?), ..model.clone() })
            }
            Derivation::Metropolis => parent
                .derive(Model { dynamics: Dynamics::Metropolis(self.sampler(model, call, env)?), ..model.clone() }),
        };
        Ok(built.lending_to(instance))
    }

    pub fn limiting_condition(&mut self, model: &Model, written: &ast::Expr, env: &Env) -> Fallible<Expr> {
        let condition = self.test(written, env)?;
        own_formula(&condition, model, written.span)?;
        match () {
            _ if model.is_continuous() => {
                Err(Diagnostic::new(written.span, "only a model with jumps can be truncated or stopped"))
            }
            _ if condition.has_counts() => {
                Err(Diagnostic::new(written.span, "a count of jumps has no value in a single state"))
            }
            _ => Ok(condition),
        }
    }

    fn truncated(&mut self, model: &Model, written: &ast::Expr, env: &Env) -> Fallible<Instance> {
        let condition = self.limiting_condition(model, written, env)?;
        let start: Vec<i64> = model.variables.iter().map(|variable| variable.initial).collect();
        let constants: Vec<Expr> = start.iter().map(|&code| Expr::constant(code)).collect();
        if condition.substituted(&constants).fixed_value()?.is_zero() {
            let message = format!("this is already false in the initial state, {}", model.describe(&start));
            return Err(Diagnostic::new(written.span, message));
        }
        let constraint = Some(model.constraint.clone().map_or(condition.clone(), |earlier| earlier.and(condition)));
        Ok(with_its_waits(Model { constraint, ..model.clone() }))
    }

    fn scheme(&mut self, model: &Model, call: &Derived, env: &Env) -> Fallible<Scheme> {
        let Dynamics::Diffusion(diffusion) = &model.dynamics else {
            return Err(Diagnostic::new(call.span, "`euler` makes a scheme for a `diffusion`"));
        };
        let mut frozen = diffusion.clone();
        if let Some(written) = &call.arguments[2] {
            let (n, value) = (model.variables.len(), self.eval(written, env)?);
            let drift = match &value {
                Value::List(_) => self.formulas(&value, model, written.span)?,
                _ => vec![self.own_formula_of(&value, model, written.span)?; n],
            };
            if drift.len() != n {
                let message = format!("the model has {n} variables, but this drift has {} entries", drift.len());
                return Err(Diagnostic::new(written.span, message));
            }
            frozen = Diffusion { potential: None, drift, ..frozen };
        }
        let is_interpolated = self.choice(call.arguments[1].as_ref(), ["mesh", "interpolated"], env)?;
        Ok(Scheme { frozen, dt: self.step_size(call.first(), env)?, is_interpolated })
    }

    fn sampler(&mut self, model: &Model, call: &Derived, env: &Env) -> Fallible<Sampler> {
        let energy = model.energy().filter(|_| matches!(model.dynamics, Dynamics::Diffusion(_))).ok_or_else(|| {
            Diagnostic::new(
                call.span,
                "`metropolis` needs a diffusion whose whole drift is a `potential`, with even noise",
            )
        })?;
        let is_langevin = self.choice(call.arguments[1].as_ref(), ["random_walk", "langevin"], env)?;
        Ok(Sampler { energy, step: self.step_size(call.first(), env)?, is_langevin })
    }

    fn step_size(&mut self, written: &ast::Expr, env: &Env) -> Fallible<Real> {
        match self.real(written, env)? {
            size if size.is_positive() && size.interval().is_finite() => Ok(size),
            size => {
                Err(Diagnostic::new(written.span, format!("a step must be finite and above 0, but this is {size}")))
            }
        }
    }

    /// Whether it is the second of two words. The first is the default.
    pub fn choice(&mut self, written: Option<&ast::Expr>, words: [&str; 2], env: &Env) -> Fallible<bool> {
        let Some(written) = written else { return Ok(false) };
        let text = self.text(written, env)?;
        words.iter().position(|word| *word == &*text).map(|place| place == 1).ok_or_else(|| {
            Diagnostic::new(written.span, format!("expected {}", listed(words, "or"))).suggesting(&text, words)
        })
    }

    /// A law is a record of its family and its arguments, which may read the state.
    pub fn wait_law(&mut self, family: Family, call: &Call, env: &Env) -> Fallible<Value> {
        let mut fields = vec![("family", Value::Text(call.builtin.name.into()))];
        for (param, given) in call.builtin.params.iter().zip(&call.given) {
            let value = given.map_or(Ok(Value::integer(1)), |given| self.eval(given, env))?;
            if let (Some(x), Some(given), false) = (value.as_quantity(), given, family == Family::PhaseType)
                && !(x.real().is_positive() && x.interval().is_finite())
            {
                let message = format!("`{}` must be finite and above 0, but it is {}", param.name, x.real());
                return Err(Diagnostic::new(given.span, message));
            }
            fields.push((param.name, value));
        }
        Ok(Value::record(fields))
    }

    fn wait(&mut self, written: &ast::Expr, model: &Model, env: &Env) -> Fallible<Wait> {
        let (value, span) = (self.eval(written, env)?, written.span);
        let unknown = || {
            Diagnostic::new(span, "expected a law of waits")
                .with_help("it is made by `gamma`, `weibull`, `lognormal` or `phase_type`")
        };
        let Value::Record(law) = &value else { return Err(unknown()) };
        let [Value::Text(family), first, second] = &*law.values else { return Err(unknown()) };
        if &**family == "phase_type" {
            let (start, rows) = (self.formulas(first, model, span)?, second.clone().into_list(span)?);
            let matrix = rows.iter().map(|row| self.formulas(row, model, span)).collect::<Fallible<Vec<_>>>()?;
            if start.is_empty() || matrix.len() != start.len() || matrix.iter().any(|row| row.len() != start.len()) {
                return Err(Diagnostic::new(span, "the matrix needs a row and a column for each entry of `start`"));
            }
            if start.len() > MAX_PHASES {
                return Err(Diagnostic::new(span, format!("a phase-type wait is limited to {MAX_PHASES} phases")));
            }
            return Wait::PhaseType { start, matrix }.checked(span);
        }
        let (shape, mean) = (self.own_formula_of(first, model, span)?, self.own_formula_of(second, model, span)?);
        match &**family {
            "gamma" => Wait::Gamma { shape, mean },
            "weibull" => Wait::Weibull { shape, mean },
            "lognormal" => Wait::Lognormal { sigma: shape, mean },
            _ => return Err(unknown()),
        }
        .checked(span)
    }

    fn formulas(&mut self, list: &Value, model: &Model, span: Span) -> Fallible<Vec<Expr>> {
        list.clone().into_list(span)?.iter().map(|item| self.own_formula_of(item, model, span)).collect()
    }

    fn own_formula_of(&mut self, value: &Value, model: &Model, span: Span) -> Fallible<Expr> {
        let expr = self.formula_of(value, span)?;
        own_formula(&expr, model, span).map(|()| expr)
    }
}
