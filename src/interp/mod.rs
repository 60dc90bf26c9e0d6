//! Runs a script: evaluates its statements in order, lowers its models, and reports what it finds.

mod block;
mod claims;
mod constants;
mod continuous;
mod data;
mod derived;
mod env;
mod eval;
pub mod figure;
mod files;
mod inequalities;
mod jumps;
mod lists;
mod models;
mod operators;
mod outcome;
mod outline;
mod queries;
mod session;
mod simulation;
mod summary;
mod sweeps;
mod value;

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

pub use outcome::{Check, Event, Shown, Standing, as_table};
pub use session::Session;

use crate::check::Checker;
use crate::context::{Context, Effort};
use crate::diag::{Diagnostic, Fallible, Source, Sources, Span, attempt};
use crate::expr::Name;
use crate::quantity::Quantity;
use crate::syntax::ast::{Body, Definition, Statement, StatementKind};
use crate::syntax::{parse_expr, parse_script};
use env::{Binding, Env, Taint, World};
use value::{Closure, Value};

/// How to run a script.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Params to replace, each with the text of its new value.
    pub settings: Vec<(String, String)>,
    /// `None` leaves the limit to the machine's memory.
    pub max_states: Option<usize>,
    /// For a simulation that names no seed.
    pub seed: u64,
    /// Skips what no claim needs.
    pub claims_only: bool,
    /// What `save` calls. Without it, a script can write no files.
    pub writer: Option<Writer>,
}

/// Writes a value to a path. It is given the claims that have been assumed, in order.
pub type Writer = fn(&Shown, &Path, &[String]) -> std::io::Result<()>;

/// Takes each result as soon as it is known.
pub type Listener<'a> = &'a mut dyn FnMut(Event);

pub fn run(
    source: &Source,
    sources: &Arc<Sources>,
    options: &Options,
    report: Listener,
) -> Result<(), Vec<Diagnostic>> {
    let (statements, mut script) = (parse_script(source)?, Script::new(sources, options));
    script.checked.accept(&statements)?;
    script.run(&statements, report).map_err(|error| vec![error])
}

/// Finds the errors of syntax, name and type, and gives the names of the params.
pub fn compile(source: &Source) -> Result<Vec<Name>, Vec<Diagnostic>> {
    let mut checked = Checker::default();
    checked.accept(&parse_script(source)?)?;
    Ok(checked.params.into_iter().collect())
}

/// Reports the size of the model in a file, and the long-run mean of each of its labels, rewards or species.
pub fn summarise(path: &Path, sources: &Arc<Sources>, options: &Options, report: Listener) -> Fallible<()> {
    let mut script = Script::new(sources, options);
    script.checked.loads = true;
    script.read_settings()?;
    attempt(Span::default(), || script.summarise(path, report))
}

/// What has been defined so far.
struct Script {
    sources: Arc<Sources>,
    options: Options,
    checked: Checker,
    globals: IndexMap<Name, Global>,
    settings: IndexMap<Name, Setting>,
    root: Arc<World>,
    models: models::Recent,
    files: Arc<files::Files>,
    /// The claims that have been taken on trust, in order.
    assumptions: Vec<String>,
    /// Made once, so that every mention of it is known to be the same number.
    e: Quantity,
}

#[derive(Clone)]
struct Global {
    definition: Arc<Definition>,
    binding: Binding,
}

/// A value from the command line.
struct Setting {
    binding: Binding,
    span: Span,
}

/// The evaluation of one statement.
struct Evaluation<'a> {
    script: &'a Script,
    taint: Taint,
    warnings: Vec<Diagnostic>,
    depth: u32,
    steps: usize,
    /// Those steps that were taken many at once, to fill a list.
    cells: usize,
    /// The weight of the heaviest model that a query has been asked of.
    heaviest: Option<usize>,
    /// Whether some params are left open, so that no query can be answered.
    is_open: bool,
}

impl Script {
    fn new(sources: &Arc<Sources>, options: &Options) -> Script {
        Script {
            sources: Arc::clone(sources),
            options: options.clone(),
            checked: Checker::default(),
            globals: IndexMap::new(),
            settings: IndexMap::new(),
            root: World::new(Default::default(), Effort::Usual),
            models: Default::default(),
            files: Default::default(),
            assumptions: Vec::new(),
            e: env::euler_number(),
        }
    }

    fn read_settings(&mut self) -> Fallible<()> {
        for (name, text) in &self.options.settings {
            let source = self.sources.add(&format!("--set {name}"), text);
            let expr = parse_expr(&source)?;
            if !self.checked.params.contains(name.as_str()) && !self.checked.loads {
                return Err(self.unknown_setting(name, expr.span));
            }
            let binding = match (attempt(expr.span, || self.evaluation().bind(&expr, &self.env())), expr.as_name()) {
                // A shell takes the quotes off a string.
                (Err(_), Some(word)) => Binding { value: Value::Text(word.clone()), taint: Taint::default() },
                (binding, _) => binding?,
            };
            self.settings.insert(name.as_str().into(), Setting { binding, span: expr.span });
        }
        Ok(())
    }

    fn unknown_setting(&self, name: &str, span: Span) -> Diagnostic {
        let known: Vec<Name> = self.checked.params.iter().cloned().chain(self.files.constants()).collect();
        let error = Diagnostic::new(span, format!("there is no param named `{name}` to set"));
        error.with_help(format!("the params are: {}", crate::diag::listed(&known, "and"))).suggesting(name, &known)
    }

    /// A setting that no `param` takes must be a constant of some file that has been loaded.
    fn check_settings(&self) -> Fallible<()> {
        let constants = self.files.constants();
        match self.settings.iter().find(|(name, _)| !self.checked.params.contains(*name) && !constants.contains(name)) {
            Some((name, setting)) => Err(self.unknown_setting(name, setting.span)),
            None => Ok(()),
        }
    }

    fn env(&self) -> Env {
        Env::new(Arc::clone(&self.root), self.globals.len())
    }

    fn evaluation(&self) -> Evaluation<'_> {
        Evaluation {
            script: self,
            taint: Taint::default(),
            warnings: Vec::new(),
            depth: 0,
            steps: 0,
            cells: 0,
            heaviest: None,
            is_open: false,
        }
    }

    fn run(&mut self, statements: &[Statement], report: Listener) -> Fallible<()> {
        self.read_settings()?;
        let needed = match self.options.claims_only {
            true => statements.iter().rposition(Statement::is_claim).map_or(0, |last| last + 1),
            false => statements.len(),
        };
        let mut report = warning_once(report);
        statements[..needed].iter().try_for_each(|statement| self.execute(statement, &mut report))?;
        if needed == statements.len() { self.check_settings() } else { Ok(()) }
    }

    /// Runs a statement that has been checked. One that fails changes nothing.
    fn execute(&mut self, statement: &Statement, report: Listener) -> Fallible<()> {
        let mut evaluation = self.evaluation();
        let outcome = attempt(statement.span, || evaluation.statement(statement));
        evaluation.warnings.into_iter().for_each(|warning| report(Event::Warning(warning)));
        let (global, event) = outcome?;
        self.globals.extend(global.map(|global| (global.definition.name.name.clone(), global)));
        if let Some(Event::Check(Check { standing: Standing::Assumed, claim, .. })) = &event {
            self.assumptions.push(claim.clone());
        }
        event.into_iter().for_each(report);
        Ok(())
    }
}

fn warning_once(report: Listener) -> impl FnMut(Event) {
    let mut warned = hashbrown::HashSet::new();
    move |event| match &event {
        Event::Warning(warning) if !warned.insert(warning.message().to_owned()) => {}
        _ => report(event),
    }
}

impl Evaluation<'_> {
    fn context(&self, env: &Env) -> Context {
        Context { max_states: self.script.options.max_states, effort: env.world.effort, seed: self.script.options.seed }
    }

    fn statement(&mut self, statement: &Statement) -> Fallible<(Option<Global>, Option<Event>)> {
        let (env, shows) = (self.script.env(), !self.script.options.claims_only);
        match &statement.kind {
            StatementKind::Define(definition) | StatementKind::ShowAs(definition) => {
                let binding = self.define(definition, &env)?;
                if let (Body::Model(..), Value::Model(model)) = (&definition.body, &binding.value) {
                    self.build(model)?;
                }
                let is_shown = shows && matches!(statement.kind, StatementKind::ShowAs(_));
                let shown = is_shown.then(|| self.displayed(&binding, definition.name.span)).transpose()?;
                let event = shown.map(|value| Event::Result { name: definition.name.name.to_string(), value });
                Ok((Some(Global { definition: Arc::clone(definition), binding }), event))
            }
            StatementKind::Show(expr) if shows => {
                let binding = self.bind(expr, &env)?;
                let value = self.displayed(&binding, expr.span)?;
                Ok((None, Some(Event::Result { name: self.script.sources.quote(expr.span), value })))
            }
            StatementKind::Save(call) if shows => Ok(match self.eval(call, &env)? {
                Value::Text(path) => (None, Some(Event::Note(format!("saved {path}")))),
                _ => (None, None),
            }),
            StatementKind::Show(_) | StatementKind::Save(_) => Ok((None, None)),
            StatementKind::Check(claim) => Ok((None, Some(Event::Check(self.check(claim, &env)?)))),
            StatementKind::Assume(claim) => Ok((None, Some(Event::Check(self.assume(claim, &env)?)))),
        }
    }

    fn define(&mut self, definition: &Arc<Definition>, env: &Env) -> Fallible<Binding> {
        let plain = |value| Ok(Binding { value, taint: Taint::default() });
        match &definition.body {
            Body::Param(_) if let Some(setting) = self.script.settings.get(&definition.name.name) => {
                Ok(setting.binding.clone())
            }
            Body::Param(expr) | Body::Let(expr) => self.bind(expr, env),
            Body::Function(..) => {
                plain(Value::Function(Arc::new(Closure { definition: Arc::clone(definition), env: env.clone() })))
            }
            Body::Model(..) => plain(Value::Model(self.block_model(definition, env))),
        }
    }
}
