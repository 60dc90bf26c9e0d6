//! What a name means: the scopes of a script, and the params that have been replaced.

use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use super::Evaluation;
use super::models::Built;
use super::value::{Closure, Value};
use crate::cache::lock;
use crate::check::ambiguous;
use crate::context::Effort;
use crate::diag::{Diagnostic, Fallible, Span};
use crate::expr::{Name, SpaceId};
use crate::quantity::{Quantity, Status, Unary};
use crate::syntax::ast::Body;

/// What a value rests on besides the statuses of its own numbers: comparisons, indices and so on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Taint {
    pub status: Status,
    /// Whether more effort might narrow it.
    pub is_refinable: bool,
    /// The script's params that were read to make it, each as its [`param_bit`].
    pub params: u64,
}

pub fn param_bit(place: usize) -> u64 {
    1 << (place % 64)
}

impl Taint {
    pub fn join(&mut self, other: Taint) {
        self.status = self.status.and(other.status);
        self.is_refinable |= other.is_refinable;
        self.params |= other.params;
    }
}

#[derive(Clone)]
pub struct Binding {
    pub value: Value,
    pub taint: Taint,
}

impl Binding {
    pub fn is_same(&self, other: &Binding) -> bool {
        Taint { params: other.taint.params, ..self.taint } == other.taint && self.value.is_same(&other.value)
    }
}

/// New values for params of the script, by their places among its definitions.
pub type Overrides = std::collections::BTreeMap<usize, Binding>;

/// The script's definitions, as they are with some params replaced.
pub struct World {
    pub overrides: Overrides,
    pub effort: Effort,
    recomputed: Mutex<HashMap<usize, Binding>>,
}

impl World {
    pub fn new(overrides: Overrides, effort: Effort) -> Arc<World> {
        Arc::new(World { overrides, effort, recomputed: Mutex::default() })
    }

    pub fn with(&self, more: &Overrides) -> Arc<World> {
        World::new(
            self.overrides.iter().chain(more).map(|(&place, binding)| (place, binding.clone())).collect(),
            self.effort,
        )
    }
}

#[derive(Clone)]
pub struct Env {
    pub world: Arc<World>,
    /// The number of the script's definitions that are in scope.
    pub visible: usize,
    innermost: Option<Arc<Link>>,
}

struct Link {
    entry: Entry,
    outer: Option<Arc<Link>>,
}

pub enum Entry {
    /// A loop's variable, or a function's argument.
    Variable(Name, Binding),
    /// A name that a model's block defines.
    Member(Name, Binding),
    /// The start of a model's block.
    Block(SpaceId),
    /// The later arguments of a query on this model.
    Query(Arc<Built>),
}

impl Env {
    pub fn new(world: Arc<World>, visible: usize) -> Env {
        Env { world, visible, innermost: None }
    }

    pub fn with(&self, entry: Entry) -> Env {
        Env { innermost: Some(Arc::new(Link { entry, outer: self.innermost.clone() })), ..self.clone() }
    }

    pub fn in_world(&self, world: Arc<World>) -> Env {
        Env { world, ..self.clone() }
    }

    /// Innermost first.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> + Clone {
        std::iter::successors(self.innermost.as_deref(), |link| link.outer.as_deref()).map(|link| &link.entry)
    }
}

impl Evaluation<'_> {
    /// The value of a name that the script or a model defines.
    pub fn lookup(&mut self, name: &Name, span: Span, env: &Env) -> Fallible<Option<Value>> {
        let mut entries = env.entries();
        while let Some(entry) = entries.next() {
            let binding = match entry {
                Entry::Variable(own, binding) | Entry::Member(own, binding) if own == name => binding,
                Entry::Query(built) if let Some(binding) = built.member(name, span)? => {
                    if entries.any(|outer| matches!(outer, Entry::Variable(own, _) if own == name)) {
                        return Err(ambiguous(name, span));
                    }
                    binding
                }
                _ => continue,
            };
            return Ok(Some(self.read(binding)));
        }
        let place = self.script.globals.get_index_of(name).filter(|&place| place < env.visible);
        if let Some(place) = place.filter(|&place| matches!(self.script.globals[place].definition.body, Body::Param(_)))
        {
            self.taint.params |= param_bit(place);
        }
        place.map(|place| self.global(place, &env.world).map(|binding| self.read(&binding))).transpose()
    }

    pub fn name(&mut self, name: &Name, span: Span, env: &Env) -> Fallible<Value> {
        if let Some(value) = self.lookup(name, span, env)? {
            return Ok(value);
        }
        Ok(Value::Number(match &**name {
            "pi" => Quantity::pi(),
            "e" => self.script.e.clone(),
            "inf" => Quantity::infinity(),
            _ => {
                let models =
                    env.entries().filter_map(|entry| if let Entry::Query(built) = entry { Some(built) } else { None });
                let mut error =
                    Diagnostic::new(span, format!("`{name}` is not defined, by the script or by the model"));
                if let Some(built) = models.clone().next() {
                    let states = built.instance.model.variables.iter().map(|own| format!("{own}: {}", own.range()));
                    error = error.with_help(format!("its state is {}", crate::diag::listed(states, "and")));
                }
                return Err(error
                    .suggesting(name, models.flat_map(|built| built.names.keys()).chain(self.script.globals.keys())));
            }
        }))
    }

    pub fn read(&mut self, binding: &Binding) -> Value {
        self.taint.join(binding.taint);
        binding.value.clone()
    }

    /// A definition is worked out again only if it reads a param that has been replaced, or may gain from more effort.
    fn global(&mut self, place: usize, world: &Arc<World>) -> Fallible<Binding> {
        let (global, reads) = (&self.script.globals[place], &self.script.checked.reads[place]);
        if let Some(replaced) = world.overrides.get(&place) {
            return Ok(replaced.clone());
        }
        if let Body::Function(..) = global.definition.body {
            let closure =
                Closure { definition: Arc::clone(&global.definition), env: Env::new(Arc::clone(world), place) };
            return Ok(Binding { value: Value::Function(Arc::new(closure)), taint: Taint::default() });
        }
        let is_stale = world.overrides.keys().any(|param| reads.contains(param));
        if !is_stale && (world.effort == Effort::Usual || !global.binding.taint.is_refinable) {
            return Ok(global.binding.clone());
        }
        if let Some(known) = lock(&world.recomputed).get(&place) {
            return Ok(known.clone());
        }
        let binding = self.define(&global.definition, &Env::new(Arc::clone(world), place))?;
        lock(&world.recomputed).insert(place, binding.clone());
        Ok(binding)
    }
}

pub fn euler_number() -> Quantity {
    Quantity::exact(1).unary(Unary::Exp).expect("every number has an exponential")
}
