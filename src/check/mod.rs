//! Finds errors of name and type before anything runs, and works out which params each definition reads.

mod block;
pub mod builtins;
mod calls;
mod expression;
mod types;

use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;
use indexmap::{IndexMap, IndexSet};

pub use calls::{match_arguments, no_such_jump, no_such_param, outside_a_query};
pub use expression::{NUMBER_FIELDS, no_such_field};

use crate::diag::{Diagnostic, Span};
use crate::syntax::ast::{Body, Definition, Ident, Name, Statement, StatementKind};
use builtins::{CONSTANTS, Shape};
use types::{Interface, Type};

/// More errors than this would only be noise.
const MAX_ERRORS: usize = 20;

/// Params of the script, each by its place among the script's definitions.
pub type Reads = BTreeSet<usize>;

/// What is known of the statements that have been accepted.
#[derive(Default)]
pub struct Checker {
    /// For each definition of the script, in order: the params that it reads, directly or not.
    pub reads: Vec<Reads>,
    /// The same for each expression that is called and may be a model, by its place.
    pub callee_reads: HashMap<Span, Reads>,
    /// The params of the script and of its models.
    pub params: IndexSet<Name>,
    /// Whether it loads a file, which may have more.
    pub loads: bool,
    globals: IndexMap<Name, Type>,
    /// The scopes inside the script's, outermost first.
    scopes: Vec<Scope>,
    /// The names being defined, outermost first, and what the outermost has read so far.
    defining: Vec<Name>,
    reading: Reads,
    mentions: Mentions,
    errors: Vec<Diagnostic>,
}

/// What a statement refers to outside itself.
#[derive(Clone, Default)]
pub struct Mentions {
    /// Definitions of the script.
    pub names: IndexSet<Name>,
    /// Names that the script does not define, such as built-ins.
    pub others: IndexSet<Name>,
    /// The strings that are paths of files.
    pub paths: Vec<Span>,
}

enum Scope {
    /// A loop's variables, or a function's arguments.
    Variables(IndexMap<Name, Type>),
    /// What a model's block, or a loop in it, has defined so far.
    Block(IndexMap<Name, Type>),
    /// The later arguments of a query.
    Query(Option<Arc<Interface>>),
}

/// The error for a loop variable or argument that a query's model also defines.
pub fn ambiguous(name: &str, span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("`{name}` could mean the model's own `{name}`, or the loop variable or argument"))
        .with_help("give the loop variable or argument another name")
}

pub fn defined_twice(ident: &Ident) -> Diagnostic {
    Diagnostic::new(ident.span, format!("`{}` is already defined here", ident.name))
        .with_help("a name is defined once in each scope")
}

pub fn wrong_type(span: Span, expected: Shape, found: &str) -> Diagnostic {
    let error = Diagnostic::new(span, format!("expected {}, found {found}", expected.describe()));
    match (expected, found) {
        (Shape::Truth, "a number") => error.with_help("compare it with something, as in `x > 0`"),
        (Shape::Number | Shape::Numeric, "a record") => {
            error.with_help("pick one of its fields, such as a bound's `.range`")
        }
        _ => error,
    }
}

impl Checker {
    /// Takes in further statements. If any has an error, none is kept.
    pub fn accept(&mut self, statements: &[Statement]) -> Result<Vec<Mentions>, Vec<Diagnostic>> {
        let known = self.globals.len();
        let mentions = statements.iter().map(|statement| self.statement(statement)).collect();
        if self.errors.is_empty() {
            return Ok(mentions);
        }
        self.keep_definitions(known);
        Err(std::mem::take(&mut self.errors).into_iter().take(MAX_ERRORS).collect())
    }

    /// What a statement would refer to, whether or not it is right.
    pub fn glance(&mut self, statement: &Statement) -> Mentions {
        let mentions = match statement.definition() {
            Some(definition) => {
                self.body(definition);
                std::mem::take(&mut self.mentions)
            }
            None => self.statement(statement),
        };
        self.errors.clear();
        mentions
    }

    /// Forgets all but the first `count`.
    pub fn keep_definitions(&mut self, count: usize) {
        self.globals.truncate(count);
        self.reads.truncate(count);
    }

    fn statement(&mut self, statement: &Statement) -> Mentions {
        match &statement.kind {
            StatementKind::Define(definition) | StatementKind::ShowAs(definition) => {
                self.reading.clear();
                let known = self.globals.len();
                self.definition(definition);
                if matches!(definition.body, Body::Param(_)) {
                    self.reading.insert(known);
                }
                self.reads.resize(self.globals.len(), self.reading.clone());
            }
            StatementKind::Show(expr) | StatementKind::Save(expr) => _ = self.expr(expr),
            StatementKind::Check(claim) | StatementKind::Assume(claim) => _ = self.expect(claim, Shape::Truth),
        }
        std::mem::take(&mut self.mentions)
    }

    fn definition(&mut self, definition: &Definition) {
        let defined = self.body(definition);
        self.define(&definition.name, defined);
    }

    fn body(&mut self, definition: &Definition) -> Type {
        self.defining.push(definition.name.name.clone());
        let defined = match &definition.body {
            Body::Let(value) => self.expr(value),
            Body::Param(value) => {
                self.params.insert(definition.name.name.clone());
                self.expr(value)
            }
            Body::Function(arguments, body) => {
                self.scopes.push(Scope::Variables(IndexMap::new()));
                arguments.iter().for_each(|argument| self.define(argument, Type::Unknown));
                let result = self.expr(body);
                self.scopes.pop();
                Type::Function(arguments.iter().map(|argument| argument.name.clone()).collect(), Arc::new(result))
            }
            Body::Model(kind, items) => Type::Model(Some(Arc::new(self.model(&definition.name, *kind, items)))),
        };
        self.defining.pop();
        defined
    }

    fn define(&mut self, ident: &Ident, defined: Type) {
        let names = match self.scopes.last_mut() {
            Some(Scope::Variables(names) | Scope::Block(names)) => names,
            Some(Scope::Query(_)) => unreachable!("whatever defines a name opens a scope first"),
            None => &mut self.globals,
        };
        if names.insert(ident.name.clone(), defined).is_some() {
            self.errors.push(defined_twice(ident));
        }
    }

    /// The type of a name that the script defines. Where a loaded model might define it, that is unknown.
    fn lookup(&mut self, name: &Name, span: Span) -> Option<Type> {
        let mut is_open = false;
        for (depth, scope) in self.scopes.iter().enumerate().rev() {
            let found = match scope {
                Scope::Variables(names) | Scope::Block(names) => names.get(name),
                Scope::Query(Some(model)) => model.names.get(name),
                Scope::Query(None) => {
                    is_open = true;
                    None
                }
            };
            let Some(found) = found else { continue };
            let hides = |outer: &Scope| matches!(outer, Scope::Variables(names) if names.contains_key(name));
            if matches!(scope, Scope::Query(_)) && self.scopes[..depth].iter().any(hides) {
                self.errors.push(ambiguous(name, span));
            }
            return Some(if is_open { Type::Unknown } else { found.clone() });
        }
        let global = self.globals.get_full(name).map(|(place, _, found)| {
            self.reading.extend(self.reads.get(place).into_iter().flatten());
            found.clone()
        });
        let mentioned = if global.is_some() { &mut self.mentions.names } else { &mut self.mentions.others };
        mentioned.insert(name.clone());
        if is_open { Some(Type::Unknown) } else { global }
    }

    fn name(&mut self, name: &Name, span: Span) -> Type {
        match self.lookup(name, span) {
            Some(found) => found,
            None if CONSTANTS.contains(&&**name) => Type::Number,
            None => self.unknown(name, span, &CONSTANTS),
        }
    }

    fn unknown(&mut self, name: &Name, span: Span, others: &[&str]) -> Type {
        if self.errors.len() >= MAX_ERRORS {
            return Type::Unknown;
        }
        let is_jump =
            self.scopes.iter().any(|scope| matches!(scope, Scope::Query(Some(model)) if model.jumps.contains(name)));
        let is_owner =
            |(_, own): &(_, &Type)| matches!(own, Type::Model(Some(model)) if model.names.contains_key(name));
        let error = Diagnostic::new(span, format!("`{name}` is not defined"));
        self.fail(if self.defining.contains(name) {
            Diagnostic::new(span, format!("`{name}` is used in its own definition"))
                .with_help("there is no recursion: use `sum`, `prod` or a list")
        } else if is_jump {
            error.with_help(format!("it is a jump: `count({name})` is how often it happens"))
        } else if let Some(builtin) = builtins::builtin(name) {
            error.with_help(format!("the built-in of that name is called as `{}`", builtin.signature()))
        } else if let Some(own) = builtins::translation(name) {
            error.with_help(format!("write `{own}`"))
        } else if let Some((model, _)) = self.globals.iter().find(is_owner).filter(|_| self.scopes.is_empty()) {
            error
                .with_help(format!("it belongs to `{model}`, so write it in a query, as in `mean({model}, {name})`, or in an `observable` of the model"))
        } else {
            let inner = self.scopes.iter().filter_map(|scope| match scope {
                Scope::Variables(names) | Scope::Block(names) => Some(names),
                Scope::Query(model) => model.as_ref().map(|model| &model.names),
            });
            let known = inner.chain([&self.globals]).flat_map(IndexMap::keys).map(|known| &**known);
            error.suggesting(name, known.chain(others.iter().copied()))
        })
    }

    fn fail(&mut self, error: Diagnostic) -> Type {
        self.errors.push(error);
        Type::Unknown
    }
}
