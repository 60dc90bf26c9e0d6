//! Reads the arguments of `simulate`, `ensemble` and `trajectory`.

use std::sync::Arc;

use super::Evaluation;
use super::env::Env;
use super::models::own_formula;
use super::value::{Record, Value};
use crate::check::builtins::{Call, Shape, Simulation};
use crate::check::wrong_type;
use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::Name;
use crate::model::{Clock, Model};
use crate::quantity::{Real, Status};
use crate::query::simulation::{MAX_PATHS, Sampling, Spread};
use crate::query::{Formula, Instance};

/// The most rows in all the tables of an ensemble.
const MAX_ROWS: usize = 1_000_000;

impl Evaluation<'_> {
    pub fn simulation(&mut self, which: Simulation, call: &Call, outer: &Env) -> Fallible<Value> {
        let (answer, taint) = self.apart(|this| {
            let subject = this.model(call.at(0), outer)?;
            let (built, env) = &this.enter(&subject, outer)?;
            let sampling = this.sampling(call, env)?;
            match which {
                Simulation::Simulate => this.simulate(call, &built.instance, sampling, env),
                Simulation::Ensemble => this.ensemble(call, &built.instance, sampling, env),
                Simulation::Trajectory => this.trajectory(call, &built.instance, sampling, env),
            }
        })?;
        if which != Simulation::Trajectory {
            return Ok(answer.weakened(taint.status));
        }
        // One path proves nothing and has no standard error. That goes for its length and its labels too.
        self.taint.status = self.taint.status.and(Status::Numerical);
        Ok(answer)
    }

    fn sampling(&mut self, call: &Call, env: &Env) -> Fallible<Sampling> {
        let mut whole = |name: &str, least: u64, most: u64| {
            let Some(written) = call.get(name) else { return Ok(None) };
            let given = self.whole(written, env)?;
            u64::try_from(given).ok().filter(|given| (least..=most).contains(given)).map(Some).ok_or_else(|| {
                let limit = if given < least as i64 { format!("at least {least}") } else { format!("at most {most}") };
                Diagnostic::new(written.span, format!("`{name}` must be {limit}, but this is {given}"))
            })
        };
        let (paths, seed) = (whole("paths", 2, MAX_PATHS)?.unwrap_or(1), whole("seed", 0, u64::MAX)?);
        let dt = call.get("dt").map(|written| match self.real(written, env)? {
            dt if dt.is_positive() && dt.estimate().is_normal() => Ok(dt.estimate()),
            dt => Err(Diagnostic::new(written.span, format!("`dt` must be finite and above 0, but this is {dt}"))),
        });
        Ok(Sampling { paths, dt: dt.transpose()?, seed: seed.unwrap_or(self.context(env).seed) })
    }

    /// A time that is given by name, or else 0.
    fn named_time(&mut self, call: &Call, name: &str, model: &Model, env: &Env) -> Fallible<f64> {
        call.get(name).map_or(Ok(0.0), |written| instant(&self.real(written, env)?, model, written.span))
    }

    fn simulate(&mut self, call: &Call, instance: &Instance, sampling: Sampling, env: &Env) -> Fallible<Value> {
        let model = &instance.model;
        let f = self.observable(call.at(1), false, model, env)?;
        let times = [self.named_time(call, "burn_in", model, env)?, self.named_time(call, "time", model, env)?];
        if times[0] >= times[1] {
            let start = if call.get("burn_in").is_some() { "`burn_in`" } else { "0" };
            return Err(Diagnostic::new(call.at(2).span, format!("an average needs a `time` that is above {start}")));
        }
        self.asking(call.span, env).simulate(instance, &f, times, sampling).map(Value::Number)
    }

    fn ensemble(&mut self, call: &Call, instance: &Instance, sampling: Sampling, env: &Env) -> Fallible<Value> {
        let (model, span, times_span) = (&instance.model, call.at(1).span, call.at(2).span);
        let f = self.eval(call.at(1), env)?;
        let fields = if let Value::Record(record) = &f { &record.values[..] } else { std::slice::from_ref(&f) };
        let formula = |field: &Value| {
            let expr = self.formula_of(field, span)?;
            own_formula(&expr, model, span).map(|()| Formula { expr, span })
        };
        let functions = fields.iter().map(formula).collect::<Fallible<Vec<_>>>()?;
        let given = self.eval(call.at(2), env)?.into_list(times_span)?;
        if !(1..=MAX_ROWS).contains(&(given.len() * functions.len())) {
            let message = format!("an ensemble needs a time and a function, and has a limit of {MAX_ROWS} rows in all");
            return Err(Diagnostic::new(times_span, message));
        }
        let time = |given: &Value| {
            let time = given.as_quantity().ok_or_else(|| wrong_type(times_span, Shape::Number, given.describe()))?;
            instant(&self.strip(&time), model, times_span)
        };
        let times = given.iter().map(time).collect::<Fallible<Vec<_>>>()?;

        let names: Arc<[Name]> = ["time", "mean", "sd"].map(Name::from).into();
        let row = |(time, Spread { mean, sd }): (&Value, Spread)| {
            let values = [time.clone(), Value::Number(mean), Value::Number(sd)].into();
            Value::Record(Record { names: Arc::clone(&names), values })
        };
        let tables = self.asking(call.span, env).ensemble(instance, &functions, &times, sampling)?;
        let mut tables = tables.into_iter().map(|rows| Value::List(given.iter().zip(rows).map(row).collect()));
        Ok(match f {
            Value::Record(Record { names, .. }) => Value::Record(Record { names, values: tables.collect() }),
            _ => tables.next().expect("there is one function"),
        })
    }

    fn trajectory(&mut self, call: &Call, instance: &Instance, sampling: Sampling, env: &Env) -> Fallible<Value> {
        let variables = &instance.model.variables;
        if variables.iter().any(|variable| &*variable.name == "time") {
            return Err(Diagnostic::new(call.span, "a state named `time` would clash with the column of that name"));
        }
        let mut names: Vec<Name> =
            ["time".into()].into_iter().chain(variables.iter().map(|own| own.name.clone())).collect();
        names.dedup();
        let names: Arc<[Name]> = names.into();
        let end = self.named_time(call, "time", &instance.model, env)?;
        let mut cells = self.asking(call.span, env).trajectory(instance, end, sampling)?;
        let row = || {
            let time = Value::from(cells.next()?);
            let data = variables.iter().zip(&mut cells).map(|(variable, code)| variable.meaning.datum(&code));
            let values = [time].into_iter().chain(Value::of_state(variables, data).into_iter().map(|(_, value)| value));
            let values = values.map(|value| value.weakened(Status::Numerical)).collect();
            Some(Value::Record(Record { names: Arc::clone(&names), values }))
        };
        Ok(Value::List(std::iter::from_fn(row).collect()))
    }
}

fn instant(time: &Real, model: &Model, span: Span) -> Fallible<f64> {
    let problem = match time.estimate() {
        ..0.0 => "a time must not be negative",
        f64::INFINITY => "a time must be finite",
        _ if model.clock() == Clock::Discrete && time.integer().is_none() => {
            "a chain's time is a whole number of steps, below 2^63"
        }
        estimate => return Ok(estimate),
    };
    Err(Diagnostic::new(span, format!("{problem}, but this is {time}")))
}
