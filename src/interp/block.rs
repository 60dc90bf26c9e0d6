//! From the block of a `generator` or `chain` to a model.

use std::sync::Arc;

use hashbrown::HashMap;
use indexmap::IndexSet;

use super::Evaluation;
use super::env::{Binding, Entry, Env};
use super::models::{Built, Replaced};
use super::value::Value;
use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::{Expr, Name, SpaceId};
use crate::model::{Datum, Domain, Dynamics, Jump, Meaning, Model, Variable};
use crate::quantity::Real;
use crate::query::Instance;
use crate::syntax::ast::{self, Body, Definition, ExprKind, Item, ItemKind, ModelKind, Target};

const MAX_VARIABLES: usize = 100_000;
const MAX_JUMPS: usize = 1_000_000;

/// A model, as far as its block has been read.
pub struct Draft<'a> {
    own: &'a Replaced,
    pub space: SpaceId,
    pub variables: Vec<Variable>,
    /// The place of each state's first variable, and its length if it is an array.
    pub states: HashMap<Name, (usize, Option<usize>)>,
    jumps: Vec<Jump>,
    stays: bool,
    pub motion: super::continuous::Motion,
}

impl Evaluation<'_> {
    pub fn block(&mut self, definition: &Definition, own: &Replaced, env: &Env) -> Fallible<Built> {
        let Body::Model(kind, items) = &definition.body else { unreachable!("a block is a model's") };
        let space = SpaceId::fresh();
        let mut draft = Draft {
            own,
            space,
            variables: Vec::new(),
            states: HashMap::new(),
            jumps: Vec::new(),
            stays: false,
            motion: Default::default(),
        };
        let inner = self.items_of_block(items, &env.with(Entry::Block(space)), None, &mut draft)?;
        let member = |entry: &Entry| {
            if let Entry::Member(name, binding) = entry { Some((name.clone(), Some(binding.clone()))) } else { None }
        };
        let names = inner.entries().filter_map(member).collect();
        let is_real = |variable: &Variable| variable.is_real();
        let dynamics = match kind {
            _ if *kind == ModelKind::Diffusion || draft.variables.iter().any(is_real) || draft.motion.has_steps() => {
                if !draft.variables.iter().all(is_real) || !draft.jumps.is_empty() {
                    let message = "a `diffusion`, or a `chain` with a `step` or a `real` state, has only `real` states and no jumps";
                    return Err(Diagnostic::new(definition.name.span, message));
                }
                draft.motion.finish(*kind, &draft.variables, definition.name.span)?
            }
            ModelKind::Chain => Dynamics::Chain { stays: draft.stays },
            _ => Dynamics::Generator,
        };
        let (name, span) = (definition.name.name.clone(), definition.name.span);
        let model = Model::new(name, span, space, draft.variables, dynamics, draft.jumps);
        Ok(Built { instance: Instance::new(model), taint: self.taint, names, labels: Vec::new(), rewards: Vec::new() })
    }

    /// `filter` is a condition on the state that the loops around these items put on their jumps.
    fn items_of_block(&mut self, items: &[Item], env: &Env, filter: Option<&Expr>, draft: &mut Draft) -> Fallible<Env> {
        let mut env = env.clone();
        for item in items {
            match &item.kind {
                ItemKind::Define(definition) => {
                    let replaced =
                        draft.own.get(&definition.name.name).filter(|_| matches!(definition.body, Body::Param(_)));
                    let binding =
                        replaced.map_or_else(|| self.define(definition, &env), |(binding, _)| Ok(binding.clone()))?;
                    env = env.with(Entry::Member(definition.name.name.clone(), binding));
                }
                ItemKind::State { target, domain, initial } => env = self.state(target, domain, initial, env, draft)?,
                ItemKind::Jump(_) if draft.jumps.len() >= MAX_JUMPS => {
                    return Err(Diagnostic::new(item.span, format!("a model is limited to {MAX_JUMPS} jumps")));
                }
                ItemKind::Jump(jump) => {
                    let jump = self.jump(jump, item.span, filter, &env, draft)?;
                    draft.jumps.push(jump);
                }
                ItemKind::For(loops, items) => self.each_round(loops, &env, &mut |this, env, own| {
                    let both = filter.cloned().into_iter().chain(own).reduce(Expr::and);
                    this.items_of_block(items, env, both.as_ref(), draft).map(|_| false)
                })?,
                ItemKind::Stay => draft.stays = true,
                ItemKind::Step(..) | ItemKind::Potential(_) | ItemKind::Drift(..) | ItemKind::Noise(..) => {
                    self.motion(item, filter, &env, draft)?;
                }
            }
        }
        Ok(env)
    }

    fn state(
        &mut self,
        target: &Target,
        domain: &ast::Domain,
        initial: &ast::Expr,
        mut env: Env,
        draft: &mut Draft,
    ) -> Fallible<Env> {
        let member =
            |name: &Name, value: Value| Entry::Member(name.clone(), Binding { value, taint: Default::default() });
        if let ast::Domain::Labels(labels) = domain {
            env = labels.iter().fold(env, |env, label| env.with(member(&label.name, Value::Text(label.name.clone()))));
        }
        let (domain, meaning) = self.domain(domain, &env)?;
        let length = target.indices.first().map(|length| self.whole(length, &env)).transpose()?;
        let (name, first) = (&target.name.name, draft.variables.len());
        if length.is_some_and(|length| !(0..=(MAX_VARIABLES.saturating_sub(first)) as i64).contains(&length)) {
            return Err(Diagnostic::new(
                target.span,
                format!("an array's length must not be negative, and a model is limited to {MAX_VARIABLES} variables"),
            ));
        }
        let length = length.map(|length| length as usize);
        let starts = match (self.eval(initial, &env)?, length) {
            (Value::List(starts), Some(length)) if starts.len() == length => starts.to_vec(),
            (Value::List(starts), Some(length)) => {
                return Err(Diagnostic::new(
                    initial.span,
                    format!("`{name}` has {length} elements, but {} initial values", starts.len()),
                ));
            }
            (start, _) => vec![start; length.unwrap_or(1)],
        };
        for (k, start) in starts.iter().enumerate() {
            let variable = Variable {
                name: name.clone(),
                index: length.map(|_| k + 1),
                domain: domain.clone(),
                meaning: meaning.clone(),
                initial: 0,
            };
            draft.variables.push(variable.starting_at(&self.datum(start, initial.span)?, initial.span)?);
        }
        draft.states.insert(name.clone(), (first, length));
        let value = |index: usize| Value::of_code(&meaning, Expr::variable(draft.space, index));
        Ok(env.with(member(
            name,
            length.map_or_else(|| value(first), |length| Value::List((first..first + length).map(value).collect())),
        )))
    }

    fn domain(&mut self, domain: &ast::Domain, env: &Env) -> Fallible<(Domain, Meaning)> {
        let written = match domain {
            ast::Domain::Nat => return Ok((Domain::Range(Some(0), None), Meaning::INTEGER)),
            ast::Domain::Int => return Ok((Domain::Range(None, None), Meaning::INTEGER)),
            ast::Domain::Bool => return Ok((Domain::between(0, 1), Meaning::Truth)),
            ast::Domain::Real => return Ok((Domain::Real(crate::quantity::Real::ZERO), Meaning::INTEGER)),
            ast::Domain::Labels(labels) => {
                return Ok(of_labels(labels.iter().map(|label| label.name.clone()).collect()));
            }
            ast::Domain::Values(written) => written,
        };
        if let ExprKind::Range(lo, hi) = &*written.kind {
            return Ok((Domain::of_range(&self.real(lo, env)?, &self.real(hi, env)?, written.span)?, Meaning::INTEGER));
        }
        let (mut labels, mut numbers) = (IndexSet::new(), Vec::new());
        for value in &*self.eval(written, env)?.into_list(written.span)? {
            match self.datum(value, written.span)? {
                Datum::Label(label) => _ = labels.insert(label),
                Datum::Number(x) => numbers.push(x),
                Datum::Truth(truth) => numbers.push(truth.into()),
            }
        }
        match (labels.is_empty(), numbers.is_empty()) {
            (false, true) => Ok(of_labels(labels.into_iter().collect())),
            (true, false) => of_numbers(&numbers, written.span),
            (true, true) => Err(Diagnostic::new(written.span, "this domain is empty")),
            (false, false) => Err(Diagnostic::new(written.span, "a domain holds labels or numbers, but not both")),
        }
    }
}

fn of_labels(labels: Arc<[Name]>) -> (Domain, Meaning) {
    (Domain::between(0, labels.len() as i64 - 1), Meaning::Label(labels))
}

fn of_numbers(numbers: &[Real], span: Span) -> Fallible<(Domain, Meaning)> {
    let unfit = || {
        Diagnostic::new(
            span,
            "the numbers of a domain must be exact, and below 2^60 once their denominators are cleared",
        )
    };
    let meaning = Meaning::of_numbers(numbers).map_err(|_| unfit())?;
    let code = |x: &Real| {
        meaning.code(&Datum::Number(x.clone())).filter(|code| code.unsigned_abs() <= Domain::LIMIT.unsigned_abs())
    };
    let mut codes = numbers.iter().map(code).collect::<Option<Vec<_>>>().ok_or_else(unfit)?;
    codes.sort_unstable();
    codes.dedup();
    Ok((Domain::Set(codes.into()), meaning))
}
