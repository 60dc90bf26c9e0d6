//! A model as a value: a recipe, and the params that have been replaced. It is built when a query first needs it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;

use super::Evaluation;
use super::derived::Derived;
use super::env::{Binding, Entry, Env, Overrides, Taint, World, param_bit};
use super::value::Value;
use crate::cache::{Cache, lock};
use crate::check::builtins::Shape;
use crate::check::{no_such_param, wrong_type};
use crate::context::Effort;
use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::{Expr, Name};
use crate::import::File;
use crate::model::{Meaning, Model, Variable};
use crate::query::Instance;
use crate::syntax::ast::{self, Argument, Body, Definition, ItemKind};

/// How many models are kept after their last use, and how many edges between them.
const MAX_RECENT: usize = 64;
const MAX_RECENT_WEIGHT: usize = 20_000_000;

pub struct ModelValue {
    recipe: Recipe,
    /// New values for its own params, each with the place where it was given.
    own: Replaced,
    pub overrides: Overrides,
    built: Cache<Built>,
}

pub type Replaced = IndexMap<Name, (Binding, Span)>;

#[derive(Clone)]
pub enum Recipe {
    /// A block, and its place among the script's definitions.
    Block(Arc<Definition>, usize),
    File(Arc<File>),
    /// From values, so that it has no params of its own.
    Made(Arc<Model>),
    Derived(Arc<ModelValue>, Arc<Derived>),
    /// The answer to a query.
    Found(Arc<Built>),
}

/// A model, and the names that it lends to a query.
pub struct Built {
    pub instance: Instance,
    pub taint: Taint,
    /// `None` for a name that a file uses for more than one thing.
    pub names: IndexMap<Name, Option<Binding>>,
    pub labels: Vec<(Name, Expr)>,
    pub rewards: Vec<(Option<Name>, Expr)>,
}

impl Built {
    /// Another model, with the same names.
    pub fn lending_to(&self, instance: Instance) -> Built {
        Built {
            instance,
            taint: self.taint,
            names: self.names.clone(),
            labels: self.labels.clone(),
            rewards: self.rewards.clone(),
        }
    }

    /// A model that lends only the names of its states and their labels. No state is an array.
    fn of_states(model: Arc<Model>) -> Built {
        let state = |(index, variable): (usize, &Variable)| {
            let value = Value::of_code(&variable.meaning, model.variable(index));
            (variable.name.clone(), Some(Binding { value, taint: Taint::default() }))
        };
        let labels = model
            .variables
            .iter()
            .flat_map(|variable| if let Meaning::Label(labels) = &variable.meaning { &labels[..] } else { &[] });
        let labels = labels
            .map(|label| (label.clone(), Some(Binding { value: Value::Text(label.clone()), taint: Taint::default() })));
        let names = labels.chain(model.variables.iter().enumerate().map(state)).collect();
        Built {
            instance: Instance::new(model),
            taint: Taint::default(),
            names,
            labels: Vec::new(),
            rewards: Vec::new(),
        }
    }

    pub fn member(&self, name: &Name, span: Span) -> Fallible<Option<&Binding>> {
        let clash = || {
            Diagnostic::new(span, format!("`{name}` is both a label and a reward of the model"))
                .with_help(format!("write `label(\"{name}\")` or `reward(\"{name}\")`"))
        };
        self.names.get(name).map(|binding| binding.as_ref().ok_or_else(clash)).transpose()
    }
}

impl ModelValue {
    pub fn own_params(&self) -> Vec<&Name> {
        match &self.recipe {
            Recipe::Block(definition, _) => {
                let Body::Model(_, items) = &definition.body else { unreachable!("a block is a model's") };
                let defined = items
                    .iter()
                    .filter_map(|item| if let ItemKind::Define(inner) = &item.kind { Some(inner) } else { None });
                defined.filter(|inner| matches!(inner.body, Body::Param(_))).map(|inner| &inner.name.name).collect()
            }
            Recipe::File(file) => file.constants().collect(),
            Recipe::Made(_) | Recipe::Found(_) => Vec::new(),
            Recipe::Derived(parent, _) => parent.own_params(),
        }
    }

    pub fn built_so_far(&self) -> Option<Arc<Built>> {
        self.built.peek()
    }

    pub fn block_place(&self) -> Option<usize> {
        match &self.recipe {
            Recipe::Block(_, place) => Some(*place),
            Recipe::File(_) | Recipe::Made(_) | Recipe::Found(_) => None,
            Recipe::Derived(parent, _) => parent.block_place(),
        }
    }

    fn has_the_recipe_of(&self, other: &ModelValue) -> bool {
        match (&self.recipe, &other.recipe) {
            (Recipe::Block(a, _), Recipe::Block(b, _)) => Arc::ptr_eq(a, b),
            (Recipe::File(a), Recipe::File(b)) => Arc::ptr_eq(a, b),
            (Recipe::Made(a), Recipe::Made(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    fn is_same(&self, other: &ModelValue) -> bool {
        self.has_the_recipe_of(other)
            && (self.own.len(), self.overrides.len()) == (other.own.len(), other.overrides.len())
            && self
                .own
                .iter()
                .all(|(name, (value, _))| other.own.get(name).is_some_and(|(other, _)| value.is_same(other)))
            && self
                .overrides
                .iter()
                .all(|(place, value)| other.overrides.get(place).is_some_and(|other| value.is_same(other)))
    }
}

/// The models that were made last, so that writing one again finds its chain already built.
#[derive(Default)]
pub struct Recent(Mutex<VecDeque<Arc<ModelValue>>>);

impl Recent {
    pub fn find(&self, recipe: Recipe, own: Replaced, overrides: Overrides) -> Arc<ModelValue> {
        let wanted = ModelValue { recipe, own, overrides, built: Cache::default() };
        let mut recent = lock(&self.0);
        let known = recent.iter().position(|model| model.is_same(&wanted)).and_then(|place| recent.remove(place));
        let model = known.unwrap_or_else(|| Arc::new(wanted));
        let mut weight = 0;
        let mut count = 0;
        recent.retain(|older| {
            let built = older.built.peek();
            (count, weight) = (count + 1, weight + built.as_ref().map_or(0, |built| built.instance.weight()));
            (count < MAX_RECENT && weight <= MAX_RECENT_WEIGHT)
                || built.is_some_and(|built| built.instance.is_annotated())
        });
        recent.push_front(Arc::clone(&model));
        model
    }

    /// Without the models of blocks whose definitions no longer stand.
    pub fn keeping(&self, stands: impl Fn(usize) -> bool) -> Recent {
        let kept = lock(&self.0).iter().filter(|model| model.block_place().is_none_or(&stands)).cloned().collect();
        Recent(Mutex::new(kept))
    }

    /// The latest model of the same recipe whose states have been listed.
    fn sibling(&self, model: &ModelValue) -> Option<Arc<Built>> {
        let recent = lock(&self.0);
        recent
            .iter()
            .filter(|other| other.has_the_recipe_of(model))
            .filter_map(|other| other.built.peek())
            .find(|built| built.instance.weight() > 0)
    }

    pub fn replaced(&self, model: &ModelValue, own: &Replaced, overrides: &Overrides) -> Arc<ModelValue> {
        let recipe = match &model.recipe {
            Recipe::Derived(parent, how) => Recipe::Derived(self.replaced(parent, own, overrides), Arc::clone(how)),
            other => other.clone(),
        };
        let own = model.own.clone().into_iter().chain(own.clone()).collect();
        self.find(recipe, own, model.overrides.clone().into_iter().chain(overrides.clone()).collect())
    }
}

impl Evaluation<'_> {
    pub fn block_model(&self, definition: &Arc<Definition>, env: &Env) -> Arc<ModelValue> {
        self.script.models.find(
            Recipe::Block(Arc::clone(definition), env.visible),
            Replaced::new(),
            env.world.overrides.clone(),
        )
    }

    pub fn model(&mut self, expr: &ast::Expr, env: &Env) -> Fallible<Arc<ModelValue>> {
        match self.eval(expr, env)? {
            Value::Model(model) => Ok(model),
            other => Err(wrong_type(expr.span, Shape::Model, other.describe())),
        }
    }

    /// The model again, with params of the script replaced. One that a variable holds was made once and for all.
    pub fn remade(&mut self, expr: &ast::Expr, overrides: &Overrides, env: &Env) -> Fallible<Arc<ModelValue>> {
        let (model, taint) = self.apart(|this| this.model(expr, &env.in_world(env.world.with(overrides))))?;
        self.taint.join(taint);
        let is_left_behind = |(place, new): &(&usize, &Binding)| {
            taint.params & param_bit(**place) != 0 && !model.overrides.get(place).is_some_and(|own| own.is_same(new))
        };
        // A function that is held still reads the params as they were when it was named.
        let is_held = env.entries().any(|entry| match entry {
            Entry::Variable(_, held) | Entry::Member(_, held) => {
                held.taint.params != 0 || matches!(held.value, Value::Function(_))
            }
            Entry::Query(built) => built.taint.params != 0,
            Entry::Block(_) => false,
        });
        match overrides.iter().find(is_left_behind).filter(|_| is_held) {
            None => Ok(model),
            Some((&place, _)) => {
                let name = &self.script.globals[place].definition.name.name;
                Err(Diagnostic::new(
                    expr.span,
                    format!("this model was passed on with the old value of `{name}` worked into it"),
                )
                .with_help("name the model itself here, rather than an argument or a loop's variable"))
            }
        }
    }

    /// `M(a = 3)`. If `a` is a param of the script, whatever made the model is evaluated again with it.
    pub fn replace(
        &mut self,
        mut model: Arc<ModelValue>,
        callee: &ast::Expr,
        arguments: &[Argument],
        env: &Env,
    ) -> Fallible<Arc<ModelValue>> {
        let (checked, globals) = (&self.script.checked, &self.script.globals);
        let read = checked
            .callee_reads
            .get(&callee.span)
            .into_iter()
            .chain(model.block_place().map(|place| &checked.reads[place]));
        let outer: IndexMap<&Name, usize> =
            read.flatten().map(|&place| (&globals[place].definition.name.name, place)).collect();
        let (mut own, mut overrides, params) = (Replaced::new(), Overrides::new(), model.own_params());
        for argument in arguments {
            let name = argument
                .name
                .as_ref()
                .ok_or_else(|| Diagnostic::new(argument.value.span, "a param is replaced by name, as in `M(a = 3)`"))?;
            let value = self.bind(&argument.value, env)?;
            match outer.get(&name.name) {
                _ if params.contains(&&name.name) => _ = own.insert(name.name.clone(), (value, argument.value.span)),
                Some(&place) => {
                    // A param that is being varied takes the place of this value, in all that was worked out from it.
                    let is_varied = |given: &&Binding| self.is_open && matches!(given.value, Value::Formula(_));
                    overrides
                        .insert(place, env.world.overrides.get(&place).filter(is_varied).cloned().unwrap_or(value));
                }
                None => return Err(no_such_param(&name.name, name.span, params.iter().chain(outer.keys()).copied())),
            }
        }
        if !overrides.is_empty() {
            model = self.remade(callee, &overrides, env)?;
            let is_replaced_again = |(place, new): &(&usize, &Binding)| {
                let others = model.overrides.iter().filter(|(other, _)| other != place).map(|(_, binding)| binding);
                let mut given = others.chain(model.own.values().map(|(binding, _)| binding));
                model.overrides.get(place).is_some_and(|earlier| !earlier.is_same(new))
                    && given.any(|binding| binding.taint.params & param_bit(**place) != 0)
            };
            if let Some((&place, _)) = overrides.iter().find(is_replaced_again).filter(|_| !self.is_open) {
                let name = &globals[place].definition.name.name;
                let message =
                    format!("`{name}` has been replaced here already, and other params were worked out from it");
                return Err(Diagnostic::new(callee.span, message).with_help("replace it once, in the original model"));
            }
        }
        Ok(self.script.models.replaced(&model, &own, &overrides))
    }

    pub fn build(&mut self, model: &Arc<ModelValue>) -> Fallible<Arc<Built>> {
        let built = model.built.try_get(|| {
            let (built, taint) = self.apart(|this| match &model.recipe {
                Recipe::Block(definition, place) => this.block(
                    definition,
                    &model.own,
                    &Env::new(World::new(model.overrides.clone(), Effort::Usual), *place),
                ),
                Recipe::File(file) => this.import(file, &model.own),
                Recipe::Made(model) => Ok(Built::of_states(Arc::clone(model))),
                Recipe::Derived(parent, how) => this.derived(parent, how),
                Recipe::Found(built) => Ok(built.lending_to(built.instance.clone())),
            })?;
            let instance = match self.script.models.sibling(model) {
                Some(sibling) => built.instance.after(&sibling.instance),
                None => built.instance,
            };
            Ok(Built {
                instance,
                taint: Taint { status: taint.status.and(built.taint.status), is_refinable: false, ..taint },
                ..built
            })
        })?;
        self.taint.join(built.taint);
        Ok(built)
    }

    /// Builds it only to find its faults. It still follows the params that it reads, unlike the answer to a query.
    pub fn validate(&mut self, model: &Arc<ModelValue>) -> Fallible<()> {
        let params = self.taint.params;
        self.build(model)?;
        self.taint.params = params;
        Ok(())
    }

    /// A model, and the scope of the later arguments of a query on it.
    pub fn enter(&mut self, model: &Arc<ModelValue>, env: &Env) -> Fallible<(Arc<Built>, Env)> {
        let built = self.build(model)?;
        let world = if model.overrides.is_empty() { Arc::clone(&env.world) } else { env.world.with(&model.overrides) };
        Ok((Arc::clone(&built), env.in_world(world).with(Entry::Query(built))))
    }
}

/// Fails if an expression reads the state of some other model.
pub fn own_formula(expr: &Expr, model: &Model, span: Span) -> Fallible<()> {
    match expr.belongs_to(model.space) {
        true => Ok(()),
        false => Err(Diagnostic::new(span, format!("this reads the state of a model other than `{}`", model.name))),
    }
}
