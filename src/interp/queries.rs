//! Reads the arguments of a query, asks it, and makes a value of the answer.

mod bounds;
mod decisions;
mod hitting;

use std::sync::Arc;

use super::Evaluation;
use super::env::{Entry, Env};
use super::models::{Built, ModelValue, own_formula};
use super::value::{Record, Value};
use crate::check::builtins::{self, Call, Shape, Within};
use crate::check::{no_such_jump, outside_a_query, wrong_type};
use crate::diag::{Diagnostic, Fallible, Span, listed};
use crate::expr::{Expr, JumpSet, Name, position_in};
use crate::model::{Clock, Model};
use crate::quantity::{Quantity, Real};
use crate::query::{Formula, Query, When};
use crate::syntax::ast;

/// What the queries with many arguments have in common.
struct Asked<'a> {
    call: &'a Call<'a>,
    subject: Arc<ModelValue>,
    built: Arc<Built>,
    f: Formula,
    when: Option<When>,
    /// The scope of the call, and that of its later arguments.
    outer: &'a Env,
    env: &'a Env,
}

impl Evaluation<'_> {
    pub fn asking(&mut self, span: Span, env: &Env) -> Query<'_> {
        Query { context: self.context(env), span, warnings: &mut self.warnings }
    }

    /// What went into the answer is carried by the statuses of its numbers, so it does not spread to their neighbours.
    pub fn query(&mut self, query: builtins::Query, call: &Call, env: &Env) -> Fallible<Value> {
        let (answer, taint) = self.apart(|this| {
            let subject = this.model(call.at(0), env)?;
            let answer = this.answer(query, call, &subject, env)?;
            this.heaviest = this.heaviest.max(Some(this.build(&subject)?.instance.weight()));
            Ok(answer)
        })?;
        self.taint.is_refinable |= taint.is_refinable || query == builtins::Query::Gap;
        if matches!(answer, Value::List(_) | Value::Text(_)) {
            self.taint.join(taint);
        }
        Ok(answer.weakened(taint.status))
    }

    fn answer(
        &mut self,
        query: builtins::Query,
        call: &Call,
        subject: &Arc<ModelValue>,
        outer: &Env,
    ) -> Fallible<Value> {
        use builtins::Query as Q;
        let (built, env) = &self.enter(subject, outer)?;
        let (instance, model, span) = (&built.instance, &*built.instance.model, call.span);
        if query == Q::Bound
            && let Some(range) = self.bound_on_time_to(call, subject, built, [outer, env])?
        {
            return Ok(range);
        }
        let outside = self.heaviest.take();
        let f = call.get("f").or(call.get("condition")).map(|f| self.observable(f, query == Q::TimeTo, model, env));
        let asks_another = self.heaviest.is_some();
        self.heaviest = self.heaviest.max(outside);
        let f = f.transpose()?;
        if matches!(query, Q::Bound | Q::Compare | Q::WorstCase | Q::Tolerance | Q::Sensitivity)
            && f.as_ref().is_some_and(|f| f.expr.as_constant().is_some())
        {
            self.constant_observable(call, asks_another)?;
        }
        let horizon = call.get("horizon").map(|length| self.duration(length, false, model, env)).transpose()?;
        let when = match (call.get("time"), &horizon) {
            (Some(_), Some(_)) => {
                return Err(Diagnostic::new(
                    span,
                    format!("`{}` takes `time` or `horizon`, but not both", call.builtin.name),
                ));
            }
            (Some(time), None) => Some(When::At(self.duration(time, true, model, env)?)),
            (None, horizon) => horizon.clone().map(When::Over),
        };
        if model.sample.is_some()
            && call.get("confidence").is_none()
            && !matches!(query, Q::States | Q::Transitions | Q::Formula)
        {
            let warning =
                Diagnostic::new(span, "this takes the fitted model as exact, so sampling error is not included");
            self.warnings.push(warning.with_help("`bound` with `confidence = 95%` includes it"));
        }
        let asked = |f: &Formula| Asked {
            call,
            subject: Arc::clone(subject),
            built: Arc::clone(built),
            f: f.clone(),
            when: when.clone(),
            outer,
            env,
        };
        let required = || f.as_ref().expect("this query has an observable");
        let number = match query {
            Q::States => self.asking(span, env).states(instance),
            Q::Transitions => self.asking(span, env).transitions(instance),
            Q::Gap => self.asking(span, env).gap(instance),
            Q::TimeTo => self.asking(span, env).time_to(instance, required()),
            Q::Variance => self.asking(span, env).variance(instance, required()),
            Q::AsymptoticVariance => self.asking(span, env).asymptotic_variance(instance, required()),
            Q::Mean => self.asking(span, env).mean(instance, required(), when.as_ref()),
            Q::Cgf => {
                let c = self.real(call.at(2), env)?;
                self.asking(span, env).cgf(instance, required(), &c, horizon.as_ref())
            }
            Q::EntropyRate => {
                let base = self.model(call.at(1), outer).and_then(|base| self.build(&base))?;
                self.asking(span, env).entropy_rate(instance, &base.instance, f.as_ref(), horizon.as_ref())
            }
            Q::Formula => {
                return self.asking(span, env).formula(instance, &required().expr).map(|text| Value::Text(text.into()));
            }
            Q::Stationary => return self.stationary(built, span, env),
            Q::Spectrum => {
                let wanted = usize::try_from(self.whole(call.at(1), env)?)
                    .map_err(|_| Diagnostic::new(call.at(1).span, "this is negative"))?;
                let row = |parts: [Quantity; 2]| Value::record(["re", "im"].into_iter().zip(parts.map(Value::Number)));
                return Ok(Value::List(
                    self.asking(span, env).spectrum(instance, wanted)?.into_iter().map(row).collect(),
                ));
            }
            Q::Kappa => self.asking(span, env).kappa(instance, required()),
            Q::Bound | Q::Compare => return self.bound(&asked(required())),
            Q::WorstCase => return self.worst_case(&asked(required())),
            Q::Tolerance => return self.tolerance(&asked(required())),
            Q::Sensitivity => return self.sensitivity(&asked(required())),
        };
        number.map(Value::Number)
    }

    /// Every model has the same average of a constant. The user most likely hoped that a query would be varied.
    fn constant_observable(&mut self, call: &Call, asks_another: bool) -> Fallible<()> {
        let (written, name) = (call.at(1), call.builtin.name);
        let doubt = |what: &str| {
            Diagnostic::new(written.span, format!("`{name}` varies the average of a function of the state, but this is {what}"))
                .with_help("for the chance of reaching c by t, use `until(M, c)` and `time = t`; for the time, `bound(M, time_to(M, c), rates = …)`")
        };
        if asks_another {
            return Err(doubt("the answer to another query"));
        }
        self.warnings.extend((!matches!(*written.kind, ast::ExprKind::Number(_))).then(|| doubt("a constant")));
        Ok(())
    }

    pub fn observable(
        &mut self,
        written: &ast::Expr,
        is_condition: bool,
        model: &Model,
        env: &Env,
    ) -> Fallible<Formula> {
        let expr = if is_condition { self.test(written, env)? } else { self.formula(written, env)? };
        own_formula(&expr, model, written.span)?;
        // A count in a block is read before the jumps are known.
        for (jumps, span) in expr.counts().into_iter().filter(|(jumps, _)| !jumps.name.is_empty()) {
            known_jumps(&jumps, model, span)?;
        }
        Ok(Formula { expr, span: written.span })
    }

    pub fn duration(&mut self, written: &ast::Expr, may_be_zero: bool, model: &Model, env: &Env) -> Fallible<Real> {
        let length = self.real(written, env)?;
        let error = |problem: &str| Err(Diagnostic::new(written.span, format!("{problem}, but this is {length}")));
        if !(length.is_positive() || (may_be_zero && length.is_zero())) {
            error(if may_be_zero { "a time must not be negative" } else { "a horizon must be above 0" })
        } else if !length.interval().is_finite() {
            error("a time must be finite").map_err(|error| error.with_help("leave it out for the long run"))
        } else if model.clock() == Clock::Discrete && length.integer().is_none() {
            error("a chain's time is a whole number of steps, below 2^63")
        } else {
            Ok(length)
        }
    }

    fn stationary(&mut self, built: &Built, span: Span, env: &Env) -> Fallible<Value> {
        let variables = &built.instance.model.variables;
        let mut names: Vec<Name> = variables.iter().map(|variable| variable.name.clone()).collect();
        names.dedup();
        if names.iter().any(|name| &**name == "probability") {
            return Err(Diagnostic::new(span, "a state named `probability` would clash with the column of that name"));
        }
        let names: Arc<[Name]> = names.into_iter().chain(["probability".into()]).collect();
        let row = |(codes, probability): (Vec<i64>, Quantity)| {
            let data = variables.iter().zip(codes).map(|(variable, code)| variable.meaning.datum(&code.into()));
            let values = Value::of_state(variables, data)
                .into_iter()
                .map(|(_, value)| value)
                .chain([Value::Number(probability)]);
            Value::Record(Record { names: Arc::clone(&names), values: values.collect() })
        };
        Ok(Value::List(self.asking(span, env).stationary(&built.instance)?.into_iter().map(row).collect()))
    }

    /// `count`, `label` and `reward`, which speak of the nearest model around them.
    pub fn within(&mut self, what: Within, call: &Call, env: &Env) -> Fallible<Value> {
        let (space, built) = match env.entries().find(|entry| matches!(entry, Entry::Block(_) | Entry::Query(_))) {
            Some(Entry::Query(built)) => (built.instance.model.space, Some(built)),
            Some(Entry::Block(space)) => (*space, None),
            _ => return Err(outside_a_query(call.builtin, call.span)),
        };
        let written = call.at(0);
        if matches!(what, Within::Drift | Within::Diff) {
            return self.calculus(what, call, built.map(|built| &built.instance), env).map(Value::formula);
        }
        if what == Within::Count {
            let (name, indices) =
                written.as_jumps().ok_or_else(|| wrong_type(written.span, Shape::Jumps, "something else"))?;
            let is_jump =
                built.is_none_or(|built| built.instance.model.jumps.iter().any(|jump| jump.name.name == *name));
            let name = match written
                .as_name()
                .filter(|_| !is_jump)
                .map(|name| self.lookup(name, written.span, env))
                .transpose()?
            {
                Some(Some(Value::Text(held))) => held,
                _ => name.clone(),
            };
            let jumps = JumpSet {
                name,
                indices: indices.into_iter().map(|index| self.whole(index, env)).collect::<Fallible<_>>()?,
            };
            return Ok(Value::Formula(Expr::count(space, jumps, written.span)));
        }
        let labels = built.iter().flat_map(|built| &built.labels).map(|(name, expr)| (Some(name), expr));
        let rewards = built.iter().flat_map(|built| &built.rewards).map(|(name, expr)| (name.as_ref(), expr));
        let known: Vec<_> = if what == Within::Label { labels.collect() } else { rewards.collect() };
        let expr = match self.eval(written, env)? {
            Value::Number(place) if what == Within::Reward => {
                known[position_in(&self.strip(&place), known.len(), written.span)?].1
            }
            Value::Text(name) => {
                known.iter().find(|(own, _)| *own == Some(&name)).map(|&(_, expr)| expr).ok_or_else(|| {
                    let (noun, names) = (call.builtin.name, || known.iter().filter_map(|&(name, _)| name));
                    let error = Diagnostic::new(written.span, format!("the model has no {noun} \"{name}\""));
                    error.with_help(format!("its {noun}s are: {}", listed(names(), "and"))).suggesting(&name, names())
                })?
            }
            other => return Err(wrong_type(written.span, Shape::Text, other.describe())),
        };
        Ok(if what == Within::Label { Value::condition(expr.clone()) } else { Value::formula(expr.clone()) })
    }
}

fn known_jumps(jumps: &JumpSet, model: &Model, span: Span) -> Fallible<()> {
    let names = || model.jumps.iter().map(|jump| &jump.name);
    if names().any(|name| jumps.contains(name)) {
        Ok(())
    } else if names().any(|name| name.name == jumps.name) {
        Err(Diagnostic::new(span, format!("no jump `{}` has the indices {:?}", jumps.name, jumps.indices)))
    } else {
        let known: indexmap::IndexSet<&Name> = names().map(|name| &name.name).collect();
        Err(no_such_jump(&jumps.name, span, known.iter().copied()))
    }
}
