//! From a `jump` or a `react` to a jump of the model.

use indexmap::IndexMap;

use super::Evaluation;
use super::block::Draft;
use super::env::Env;
use super::eval::deferred;
use super::value::Value;
use crate::check::builtins::Shape;
use crate::check::wrong_type;
use crate::diag::{Cause, Diagnostic, Fallible, Span};
use crate::expr::{Expr, JumpSet, position_in};
use crate::model::{Branch, Command, Datum, Jump, Meaning, Update, Variable};
use crate::quantity::{Binary, Comparison};
use crate::syntax::ast::{self, Effect, Target};

/// The variables that a target names.
pub enum Place {
    One(usize),
    Whole(std::ops::Range<usize>),
    /// The element of an array that the state picks, counted from 1.
    Picked(std::ops::Range<usize>, Expr),
}

/// For each variable that a jump updates: where it does, if not in every state, and the update.
type Updates = IndexMap<usize, (Option<Expr>, Update)>;

impl Evaluation<'_> {
    pub fn jump(
        &mut self,
        jump: &ast::Jump,
        span: Span,
        filter: Option<&Expr>,
        env: &Env,
        draft: &Draft,
    ) -> Fallible<Jump> {
        let indices = jump
            .name
            .iter()
            .flat_map(|name| &name.indices)
            .map(|index| self.whole(index, env))
            .collect::<Fallible<_>>()?;
        let name = JumpSet { name: jump.name.as_ref().map_or("".into(), |target| target.name.name.clone()), indices };
        let own = |this: &mut Self| jump.guard.as_ref().map_or(Ok(Expr::constant(true)), |guard| this.test(guard, env));
        let guard = self.lazily(filter.cloned().unwrap_or_else(|| Expr::constant(true)), true, own)?;
        let is_zero = |expr: &Expr| expr.as_constant().is_some_and(|value| value.is_zero());
        let mut rate = if is_zero(&guard) {
            Expr::constant(0)
        } else {
            deferred(self.formula(&jump.rate, env), |undefined| undefined)?
        };
        if is_zero(&rate) {
            return Ok(Jump { name, factors: vec![Vec::new()] });
        }
        let updates = match &jump.effect {
            Effect::Updates(written) => self.updates(written, env, draft),
            Effect::Reaction(sides) => self.reaction(sides, &mut rate, env, draft),
        };
        // An update with no value waits in some variable for a state that makes the jump.
        let updates = match draft.variables.is_empty() {
            true => updates?,
            false => deferred(updates, |value| vec![Update { variable: 0, value, span }])?,
        };
        if [&guard, &rate].into_iter().chain(updates.iter().map(|update| &update.value)).any(Expr::has_counts) {
            return Err(Diagnostic::new(span, "a jump cannot depend on a count of jumps"));
        }
        let branch = Branch { rate, rate_span: jump.rate.span, updates };
        Ok(Jump { name, factors: vec![vec![Command { span, guard, branches: vec![branch] }]] })
    }

    pub fn place(&mut self, target: &Target, env: &Env, draft: &Draft) -> Fallible<Place> {
        let (first, length) = draft.states[&target.name.name];
        let elements = first..first + length.unwrap_or(1);
        let Some(written) = target.indices.first() else {
            return Ok(if length.is_some() { Place::Whole(elements) } else { Place::One(first) });
        };
        if length.is_none() || target.indices.len() > 1 {
            return Err(Diagnostic::new(
                target.span,
                format!("`{}` does not have that many indices", target.name.name),
            ));
        }
        let index = self.formula(written, env)?;
        match index.as_constant() {
            Some(index) => Ok(Place::One(first + position_in(index, elements.len(), written.span)?)),
            None if elements.is_empty() => {
                Err(Diagnostic::new(target.span, "this array is empty").because(Cause::Undefined))
            }
            None => Ok(Place::Picked(
                elements.clone(),
                index.select((1..=elements.len() as i64).map(Expr::constant), written.span),
            )),
        }
    }

    fn updates(&mut self, written: &[(Target, ast::Expr)], env: &Env, draft: &Draft) -> Fallible<Vec<Update>> {
        let mut updates = Updates::new();
        for (target, expr) in written {
            let (place, value, span) =
                (self.place(target, env, draft)?, self.eval(expr, env)?, target.span.to(expr.span));
            let mut set = |variable: usize, value: &Value, when: Option<Expr>| {
                let value = self.encoded(value, &draft.variables[variable], expr.span)?;
                add_update(&mut updates, when, Update { variable, value, span }, draft)
            };
            match place {
                Place::One(variable) => set(variable, &value, None)?,
                Place::Whole(elements) => {
                    let values = value.into_list(expr.span)?;
                    if values.len() != elements.len() {
                        return Err(Diagnostic::new(
                            span,
                            format!("the array has {} elements, but the list has {}", elements.len(), values.len()),
                        ));
                    }
                    elements.zip(&*values).try_for_each(|(variable, value)| set(variable, value, None))?;
                }
                Place::Picked(elements, index) => {
                    let is = |k: i64| Some(index.clone().compare(Comparison::Equal, Expr::constant(k), span));
                    elements.zip(1..).try_for_each(|(variable, k)| set(variable, &value, is(k)))?;
                }
            }
        }
        let whole = |(when, update): (Option<Expr>, Update)| match when {
            Some(when) => {
                Update { value: when.then_else(update.value, Expr::variable(draft.space, update.variable)), ..update }
            }
            None => update,
        };
        Ok(updates.into_values().map(whole).collect())
    }

    /// The code that stands for `value` in `variable`.
    fn encoded(&mut self, value: &Value, variable: &Variable, span: Span) -> Fallible<Expr> {
        let (meaning, code) = match (&variable.meaning, value) {
            (Meaning::Label(_), Value::Text(label))
                if variable.meaning.code(&Datum::Label(label.clone())).is_none() =>
            {
                let message = format!("`{label}` is outside the domain {} of `{variable}`", variable.range());
                return Err(Diagnostic::new(span, message).because(Cause::Undefined));
            }
            (Meaning::Label(_), _) => {
                value.as_choice().ok_or_else(|| wrong_type(span, Shape::Text, value.describe()))?
            }
            _ => (Meaning::INTEGER, self.formula_of(value, span)?),
        };
        Ok(variable.meaning.recode(&meaning, code).expect("both are labels, or both are numbers"))
    }

    /// Multiplies `rate` by the number of ways to pick the reactants.
    fn reaction(
        &mut self,
        sides: &[Vec<(i64, Target)>; 2],
        rate: &mut Expr,
        env: &Env,
        draft: &Draft,
    ) -> Fallible<Vec<Update>> {
        let mut species: IndexMap<usize, ([i64; 2], Span)> = IndexMap::new();
        for (side, (coefficient, target)) in
            sides.iter().enumerate().flat_map(|(side, terms)| terms.iter().map(move |term| (side, term)))
        {
            match self.place(target, env, draft)? {
                Place::One(variable) if !matches!(draft.variables[variable].meaning, Meaning::Label(_)) => {
                    species.entry(variable).or_insert(([0; 2], target.span)).0[side] += coefficient;
                }
                _ => {
                    return Err(Diagnostic::new(
                        target.span,
                        "a species must be one numeric variable, which the state does not pick",
                    ));
                }
            }
        }
        let mut updates = Vec::new();
        for (variable, ([used, made], span)) in species {
            let amount = self.formula_of(
                &Value::of_code(&draft.variables[variable].meaning, Expr::variable(draft.space, variable)),
                span,
            )?;
            if used > 0 {
                *rate = rate.clone().binary(
                    Binary::Mul,
                    amount.clone().binary(Binary::Choose, Expr::constant(used), span),
                    span,
                );
            }
            if made != used {
                let after = Value::Formula(amount.binary(Binary::Add, Expr::constant(made - used), span));
                updates.push(Update { variable, value: self.encoded(&after, &draft.variables[variable], span)?, span });
            }
        }
        Ok(updates)
    }
}

/// Two updates of one variable are an error in any state where both apply.
fn add_update(updates: &mut Updates, when: Option<Expr>, update: Update, draft: &Draft) -> Fallible<()> {
    let twice =
        || Diagnostic::new(update.span, format!("`{}` is updated twice by one jump", draft.variables[update.variable]));
    let merged = match (updates.get(&update.variable), when) {
        (None, when) => (when, update),
        (Some((None, _)), None) => return Err(twice()),
        (Some((earlier_when, earlier)), when) => {
            let always = || Expr::constant(true);
            let (earlier_when, when) = (earlier_when.clone().unwrap_or_else(always), when.unwrap_or_else(always));
            let first = when.clone().then_else(Expr::undefined(twice()), earlier.value.clone());
            (
                Some(earlier_when.clone().or(when)),
                Update { value: earlier_when.then_else(first, update.value), ..update },
            )
        }
    };
    updates.insert(merged.1.variable, merged);
    Ok(())
}
