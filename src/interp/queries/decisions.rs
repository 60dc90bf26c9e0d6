//! Reads `rates` and `params`, and the arguments of `worst_case`, `tolerance` and `sensitivity`.

use std::sync::Arc;

use super::Asked;
use crate::check::builtins::Shape;
use crate::check::{no_such_jump, no_such_param, wrong_type};
use crate::diag::{Diagnostic, Fallible, Span, listed};
use crate::expr::Name;
use crate::interp::Evaluation;
use crate::interp::env::{Binding, Entry, Env, Overrides, Taint};
use crate::interp::models::{Built, Recipe, Replaced};
use crate::interp::value::Value;
use crate::model::Model;
use crate::quantity::{Binary, Comparison, Quantity, Real};
use crate::query::{Bound, Budget, Open, Period, Sensitivity, Target};
use crate::syntax::ast;

/// The most params in one box.
const MAX_PARAMS: usize = 12;

impl<'a> Asked<'a> {
    /// The one of these arguments that was given.
    pub fn one_of(&self, names: &[&'static str], purpose: &str) -> Fallible<(&'static str, &'a ast::Expr)> {
        let known = || names.iter().filter(|name| self.call.builtin.params.iter().any(|param| param.name == **name));
        match known().filter_map(|&name| Some((name, self.call.get(name)?))).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            _ => {
                let message =
                    format!("`{}` needs exactly one of {}, {purpose}", self.call.builtin.name, listed(known(), "and"));
                Err(Diagnostic::new(self.call.span, message)
                    .with_help(format!("for example, `{}`", self.call.builtin.example)))
            }
        }
    }

    fn need_a_jump(&self, name: &Name, span: Span) -> Fallible<()> {
        let known: indexmap::IndexSet<&Name> =
            self.built.instance.model.jumps.iter().map(|jump| &jump.name.name).collect();
        if known.contains(name) { Ok(()) } else { Err(no_such_jump(name, span, known.iter().copied())) }
    }
}

impl Evaluation<'_> {
    fn number_in(&mut self, value: &Value, span: Span) -> Fallible<Real> {
        let number = value.as_quantity().ok_or_else(|| wrong_type(span, Shape::Number, value.describe()))?;
        Ok(self.strip(&number))
    }

    fn share(&mut self, value: &Value, most: Option<&Real>, span: Span) -> Fallible<Real> {
        let share = self.number_in(value, span)?;
        let is_at_most = |a: &Real, b: &Real| Comparison::LessOrEqual.decide(a, b) == Some(true);
        if is_at_most(&Real::ZERO, &share)
            && share.interval().is_finite()
            && most.is_none_or(|most| is_at_most(&share, most))
        {
            return Ok(share);
        }
        let (rule, percent) =
            (if most.is_some() { "be from 0% to 100%" } else { "not be negative" }, 100.0 * share.estimate());
        let error = Diagnostic::new(span, format!("a share must {rule}, but this is {percent}%"));
        Err(if percent > 100.0 { error.with_help(format!("for {share} per cent, write `{share}%`")) } else { error })
    }

    /// `rates`: the share by which each jump may be off.
    pub(super) fn shares(&mut self, asked: &Asked, written: &ast::Expr) -> Fallible<Vec<Real>> {
        let (jumps, value) = (&asked.built.instance.model.jumps, self.eval(written, asked.env)?);
        let Value::Record(record) = &value else {
            return Ok(vec![self.share(&value, Some(&Real::ONE), written.span)?; jumps.len()]);
        };
        let mut named = hashbrown::HashMap::new();
        for (name, value) in record.names.iter().zip(&*record.values) {
            asked.need_a_jump(name, written.span)?;
            named.insert(name, self.share(value, Some(&Real::ONE), written.span)?);
        }
        Ok(jumps.iter().map(|jump| named.get(&jump.name.name).cloned().unwrap_or(Real::ZERO)).collect())
    }

    /// The model's own params, then those of the script, each with its place among the script's definitions.
    fn params_of(&self, asked: &Asked) -> indexmap::IndexMap<Name, Option<usize>> {
        let mut params: indexmap::IndexMap<_, _> =
            asked.subject.own_params().into_iter().map(|name| (name.clone(), None)).collect();
        for (place, (name, global)) in self.script.globals.iter().enumerate().take(asked.outer.visible) {
            if matches!(global.definition.body, ast::Body::Param(_)) && !asked.built.names.contains_key(name) {
                params.entry(name.clone()).or_insert(Some(place));
            }
        }
        params
    }

    /// The model and f again, with a variable in place of each of these params.
    fn open(&mut self, asked: &Asked, names: &[Name], span: Span) -> Fallible<Open> {
        let (known, mut own, mut overrides, mut values) =
            (self.params_of(asked), Replaced::new(), Overrides::new(), Vec::new());
        // A loop's variable or an argument may have a param's name, and must not lend it a value.
        let scope =
            Env::new(Arc::clone(&asked.env.world), asked.env.visible).with(Entry::Query(Arc::clone(&asked.built)));
        for (k, name) in names.iter().enumerate() {
            let binding = Binding { value: Value::Formula(Open::param(k)), taint: Taint::default() };
            match known.get(name).ok_or_else(|| no_such_param(name, span, known.keys()))? {
                None => _ = own.insert(name.clone(), (binding, span)),
                Some(place) => _ = overrides.insert(*place, binding),
            }
            let value = self.name(name, span, &scope)?;
            let Value::Number(value) = value else {
                return Err(Diagnostic::new(
                    span,
                    format!("`{name}` is {}, and only a number can be varied", value.describe()),
                ));
            };
            values.push(self.strip(&value));
        }
        let (n_warnings, mut subject) = (self.warnings.len(), Arc::clone(&asked.subject));
        self.is_open = true;
        let mut rebuild = || {
            if !overrides.is_empty() {
                subject = self.remade(asked.call.at(0), &overrides, asked.outer)?;
            }
            let (built, env) = self.enter(&self.script.models.replaced(&subject, &own, &overrides), asked.outer)?;
            let f = self.observable(asked.call.at(1), false, &built.instance.model, &env)?.expr;
            Ok((Model::clone(&built.instance.model), f))
        };
        let rebuilt: Fallible<_> = rebuild();
        self.is_open = false;
        self.warnings.truncate(n_warnings);
        let (model, f) = rebuilt.map_err(|error| {
            error
                .reworded(|cause| {
                    format!("{} cannot be varied, since this needs a fixed value ({cause})", listed(names, "or"))
                })
                .with_help("sweep over its values with a comprehension")
        })?;
        self.need_one_meaning(asked, &overrides, span)?;
        Ok(Open { model, f, names: names.to_vec(), values })
    }

    /// In `M(k = 3, a = k)` the model's `k` is not the one that `a` was given, yet opening it would move both. So giving
    /// the `varied` params the values that they have already must change nothing.
    fn need_one_meaning(&mut self, asked: &Asked, varied: &Overrides, span: Span) -> Fallible<()> {
        let Asked { subject, built, .. } = asked;
        let mut kept = subject.overrides.clone();
        kept.retain(|place, _| varied.contains_key(place));
        if kept.is_empty() {
            return Ok(());
        }
        let again = self.remade(asked.call.at(0), &kept, asked.outer)?;
        let again = self.script.models.replaced(&again, &Replaced::new(), &kept);
        let rebuilt = self.build(&again)?;
        let of_script = subject.overrides.iter().filter_map(|(place, old)| Some((old, again.overrides.get(place)?)));
        let own = |name: &Name| built.names.get(name)?.as_ref().zip(rebuilt.names.get(name)?.as_ref());
        let has_moved = |(old, new): (&Binding, &Binding)| {
            matches!(old.value, Value::Number(_) | Value::Truth(_) | Value::List(_)) && !old.value.is_same(&new.value)
        };
        match of_script.chain(subject.own_params().into_iter().filter_map(own)).any(has_moved) {
            true => {
                Err(Diagnostic::new(span, "this model replaces a param that is varied, and also reads its old value")
                    .with_help("give the other params plain numbers, or values from a second `param`"))
            }
            false => Ok(()),
        }
    }

    pub(super) fn bound_by_params(&mut self, asked: &Asked, written: &ast::Expr, period: &Period) -> Fallible<Bound> {
        let (span, value) = (written.span, self.eval(written, asked.env)?);
        let Value::Record(record) = &value else {
            return Err(Diagnostic::new(
                span,
                "expected a share or two ends for each param, as in `{k = 30%, mu = [1, 2]}`",
            ));
        };
        if !(1..=MAX_PARAMS).contains(&record.names.len()) {
            return Err(Diagnostic::new(span, format!("a box has from 1 to {MAX_PARAMS} params")));
        }
        let (open, mut ends) = (self.open(asked, &record.names, span)?, Vec::new());
        for ((name, own), given) in open.names.iter().zip(&open.values).zip(&*record.values) {
            let pair = match given {
                Value::List(pair) if pair.len() == 2 => {
                    [self.number_in(&pair[0], span)?, self.number_in(&pair[1], span)?]
                }
                _ => {
                    let room =
                        Binary::Mul.apply(own, &self.share(given, None, span)?).map_err(|fault| fault.at(span))?;
                    let ops = if own.is_negative() { [Binary::Add, Binary::Sub] } else { [Binary::Sub, Binary::Add] };
                    let [lo, hi] = ops.map(|op| op.apply(own, &room).map_err(|fault| fault.at(span)));
                    [lo?, hi?]
                }
            };
            if !pair.iter().all(|end| end.interval().is_finite())
                || Comparison::Greater.decide(&pair[0], &pair[1]) == Some(true)
            {
                return Err(Diagnostic::new(
                    span,
                    format!("the ends for `{name}` must be finite, with the lower first"),
                ));
            }
            ends.push(pair);
        }
        self.asking(asked.call.span, asked.env).bound_by_params(&asked.built.instance, &asked.f, &open, &ends, period)
    }

    pub(super) fn worst_case(&mut self, asked: &Asked) -> Fallible<Value> {
        let Asked { call, built, env, .. } = asked;
        let budget = match asked.one_of(&["rates", "eta"], "to say how close the truth is")? {
            ("rates", written) => Budget::Rates(self.shares(asked, written)?),
            (_, written) => {
                let eta = self.not_negative(written, "eta", env).map(|eta| self.strip(&eta))?;
                if eta.interval().relative_width() > 1e-4 && !eta.is_infinite() {
                    return Err(Diagnostic::new(
                        written.span,
                        format!("a worst case needs one entropy rate, but this is {eta}"),
                    )
                    .with_help("use one end of the enclosure, `.lo` or `.hi`"));
                }
                Budget::Eta(eta.interval().lo())
            }
        };
        let sign = if self.choice(call.get("side"), ["upper", "lower"], env)? { -1.0 } else { 1.0 };
        let worst = self.asking(call.span, env).worst_case(&built.instance, &asked.f, &budget, sign)?;
        let found = Recipe::Found(Arc::new(Built { taint: self.taint, ..built.lending_to(worst) }));
        Ok(Value::Model(self.script.models.find(found, Replaced::new(), env.world.overrides.clone())))
    }

    pub(super) fn tolerance(&mut self, asked: &Asked) -> Fallible<Value> {
        let Asked { call, built, env, .. } = asked;
        let (side, written) = asked.one_of(&["below", "above"], "to say where the average must stay")?;
        let limit = Some(self.real(written, env)?).filter(|limit| limit.interval().is_finite());
        let limit = limit.ok_or_else(|| Diagnostic::new(written.span, "a limit must be finite"))?;
        let mut varies = None;
        if let Some(written) = call.get("jumps") {
            let name = |item: &Value| match item {
                Value::Text(name) => asked.need_a_jump(name, written.span).map(|()| name.clone()),
                other => Err(wrong_type(written.span, Shape::Text, other.describe())),
            };
            let names =
                self.eval(written, env)?.into_list(written.span)?.iter().map(name).collect::<Fallible<Vec<_>>>()?;
            varies = Some(built.instance.model.jumps.iter().map(|jump| names.contains(&jump.name.name)).collect());
        }
        let period = Period { when: asked.when.clone(), starts_stationary: false };
        let target = Target { f: &asked.f, sign: if side == "below" { 1 } else { -1 }, limit, period, varies };
        let found = self.asking(call.span, env).tolerance(&built.instance, &target)?;
        Ok(Value::record(
            ["rates", "eta"].into_iter().zip(found).filter_map(|(name, found)| Some((name, Value::Number(found?)))),
        ))
    }

    pub(super) fn sensitivity(&mut self, asked: &Asked) -> Fallible<Value> {
        let span = asked.call.span;
        let names: Vec<Name> = self.params_of(asked).into_keys().collect();
        // A param that the model cannot leave open sets a size or a choice, and has no derivative.
        let opened: Vec<Open> = names
            .chunks(1)
            .filter_map(|name| self.apart(|this| Ok(this.open(asked, name, span))).ok()?.0.ok())
            .collect();
        let Sensitivity { params, jumps } =
            self.asking(span, asked.env).sensitivity(&asked.built.instance, &asked.f, &opened)?;
        let record = |entries: Vec<(Name, Quantity)>| {
            Value::record(entries.into_iter().map(|(name, share)| (name, Value::Number(share))))
        };
        Ok(Value::record([("params", record(params)), ("jumps", record(jumps))]))
    }
}
