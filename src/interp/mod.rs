//! Runs a script: evaluates its statements in order, lowers its models, and reports what it finds.

mod block;
mod claims;
mod constants;
mod continuous;
mod data;
mod derived;
mod env;
mod eval;
mod files;
mod inequalities;
mod jumps;
mod lists;
mod models;
mod operators;
mod outcome;
mod queries;
mod simulation;
mod summary;
mod sweeps;
mod value;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

pub use outcome::{Check, Event, Shown, Standing};

use crate::check::{Checked, check};
use crate::context::{Context, Effort};
use crate::diag::{Diagnostic, Fallible, Source, Sources, Span};
use crate::expr::Name;
use crate::quantity::Quantity;
use crate::syntax::ast::{Body, Definition, Statement};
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
    /// Where relative paths start.
    pub folder: PathBuf,
    /// What `save` calls. Without it, a script can write no files.
    pub writer: Option<Writer>,
}

/// Writes a value to a path. It is given the claims that have been assumed, in order.
pub type Writer = fn(&Shown, &Path, &[String]) -> std::io::Result<()>;

/// Runs a script, and hands over each result as soon as it is known.
pub fn run(
    source: &Source,
    sources: &Sources,
    options: &Options,
    report: &mut dyn FnMut(Event),
) -> Result<(), Vec<Diagnostic>> {
    let statements = parse_script(source).map_err(|error| vec![error])?;
    let mut script = Script::new(sources, options, check(&statements)?).map_err(|error| vec![error])?;
    script.run(&statements, report).map_err(|error| vec![error])
}

/// Reports the size of the model in a file, and the long-run mean of each of its labels, rewards or species.
pub fn summarise(
    path: &Path,
    sources: &Sources,
    options: &Options,
    report: &mut dyn FnMut(Event),
) -> Result<(), Vec<Diagnostic>> {
    let checked = Checked { loads: true, ..check(&[])? };
    let script = Script::new(sources, options, checked).map_err(|error| vec![error])?;
    script.summarise(path, report).map_err(|error| vec![error])
}

/// What has been defined so far.
struct Script<'a> {
    sources: &'a Sources,
    options: &'a Options,
    checked: Checked,
    globals: IndexMap<Name, Global>,
    settings: IndexMap<Name, Setting>,
    root: Arc<World>,
    models: models::Recent,
    files: files::Files,
    sheets: data::Sheets,
    n_assumptions: u32,
    assumptions: Vec<String>,
    /// Made once, so that every mention of it is known to be the same number.
    e: Quantity,
}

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
    script: &'a Script<'a>,
    taint: Taint,
    warnings: Vec<Diagnostic>,
    depth: u32,
    steps: usize,
    /// The weight of the heaviest model that a query has been asked of.
    heaviest: Option<usize>,
    /// Whether some params are left open, so that no query can be answered.
    is_open: bool,
}

impl<'a> Script<'a> {
    fn new(sources: &'a Sources, options: &'a Options, checked: Checked) -> Fallible<Script<'a>> {
        let (root, e) = (World::new(Default::default(), Effort::Usual), env::euler_number());
        let mut script = Script {
            sources,
            options,
            checked,
            globals: IndexMap::new(),
            settings: IndexMap::new(),
            root,
            n_assumptions: 0,
            assumptions: Vec::new(),
            sheets: Default::default(),
            models: Default::default(),
            files: Default::default(),
            e,
        };
        for (name, text) in &options.settings {
            let source = sources.add(&format!("--set {name}"), text);
            let expr = parse_expr(&source)?;
            if !script.checked.params.contains(name.as_str()) && !script.checked.loads {
                return Err(script.unknown_setting(name, expr.span));
            }
            let mut evaluation = script.evaluation();
            let binding = match (evaluation.bind(&expr, &script.env()), expr.as_name()) {
                // A shell takes the quotes off a string.
                (Err(_), Some(word)) => Binding { value: Value::Text(word.clone()), taint: Taint::default() },
                (binding, _) => binding?,
            };
            script.settings.insert(name.as_str().into(), Setting { binding, span: expr.span });
        }
        Ok(script)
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
            heaviest: None,
            is_open: false,
        }
    }

    fn run(&mut self, statements: &[Statement], report: &mut dyn FnMut(Event)) -> Fallible<()> {
        let mut warned = hashbrown::HashSet::new();
        let is_claim = |statement: &Statement| matches!(statement, Statement::Check(_) | Statement::Assume(_));
        let needed = if self.options.claims_only {
            statements.iter().rposition(is_claim).map_or(0, |last| last + 1)
        } else {
            statements.len()
        };
        for statement in &statements[..needed] {
            let mut evaluation = self.evaluation();
            let outcome = evaluation.statement(statement);
            let fresh = evaluation.warnings.into_iter().filter(|warning| warned.insert(warning.message().to_owned()));
            fresh.for_each(|warning| report(Event::Warning(warning)));
            let (global, event) = outcome?;
            self.globals.extend(global.map(|global| (global.definition.name.name.clone(), global)));
            if let Some(Event::Check(Check { standing: Standing::Assumed, claim, .. })) = &event {
                self.n_assumptions += 1;
                self.assumptions.push(claim.clone());
            }
            event.into_iter().for_each(&mut *report);
        }
        if needed == statements.len() { self.check_settings() } else { Ok(()) }
    }
}

impl Evaluation<'_> {
    fn context(&self, env: &Env) -> Context {
        Context { max_states: self.script.options.max_states, effort: env.world.effort, seed: self.script.options.seed }
    }

    fn statement(&mut self, statement: &Statement) -> Fallible<(Option<Global>, Option<Event>)> {
        let (env, shows) = (self.script.env(), !self.script.options.claims_only);
        match statement {
            Statement::Define(definition) | Statement::ShowAs(definition) => {
                let binding = self.define(definition, &env)?;
                if let (Body::Model(..), Value::Model(model)) = (&definition.body, &binding.value) {
                    self.build(model)?;
                }
                let is_shown = shows && matches!(statement, Statement::ShowAs(_));
                let shown = is_shown
                    .then(|| self.shown(&binding.value, binding.taint.status, definition.name.span))
                    .transpose()?;
                let event = shown.map(|value| Event::Result { name: definition.name.name.to_string(), value });
                Ok((Some(Global { definition: Arc::clone(definition), binding }), event))
            }
            Statement::Show(expr) if shows => {
                let binding = self.bind(expr, &env)?;
                let value = self.shown(&binding.value, binding.taint.status, expr.span)?;
                Ok((None, Some(Event::Result { name: self.script.sources.quote(expr.span), value })))
            }
            Statement::Show(_) => Ok((None, None)),
            Statement::Check(claim) => Ok((None, Some(Event::Check(self.check(claim, &env)?)))),
            Statement::Assume(claim) => Ok((None, Some(Event::Check(self.assume(claim, &env)?)))),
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
