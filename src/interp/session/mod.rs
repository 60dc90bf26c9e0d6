//! Statements that come a few at a time, where a name may be defined again.
//!
//! A session always means what one script would: its statements so far, with each new definition in the place of the old.

mod revision;
mod text;

use std::sync::Arc;

use super::value::Value;
use super::{Event, Listener, Options, Script, Standing, warning_once};
use crate::check::Mentions;
use crate::diag::{Diagnostic, Source, Sources, Span, listed};
use crate::expr::Name;
use crate::syntax::ast::{Body, Statement};
use crate::syntax::parse_input;

pub struct Session {
    script: Script,
    entries: Entries,
}

type Entries = indexmap::IndexMap<Key, Entry>;

/// A statement takes the place of an earlier one with the same key.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Defines(Name),
    Says(Name),
}

#[derive(Clone)]
struct Entry {
    statement: Arc<Statement>,
    mentions: Arc<Mentions>,
    standing: Option<Standing>,
    /// Whether it is a `show` that has not been run since something that it uses was changed.
    is_untried: bool,
}

/// The names inside a value.
#[derive(Default)]
pub struct Parts {
    /// What a call of it takes.
    pub arguments: Vec<Name>,
    /// What a query on it sees.
    pub members: Vec<Name>,
    pub fields: Vec<Name>,
}

impl Session {
    pub fn new(sources: &Arc<Sources>, options: &Options) -> Session {
        Session { script: Script::new(sources, options), entries: Entries::default() }
    }

    /// An error keeps what came before it, except that input which defines a name again is taken whole or not at all.
    pub fn enter(&mut self, source: &Source, report: Listener) -> Result<(), Vec<Diagnostic>> {
        let is_param =
            |name: &str| self.script.globals.get(name).is_some_and(|own| matches!(own.definition.body, Body::Param(_)));
        let (statements, report) = (parse_input(source, &is_param)?, &mut warning_once(report));
        let is_known = |statement: &Statement| {
            statement.definition().is_some_and(|new| self.script.globals.contains_key(&new.name.name))
        };
        let is_earlier_reading =
            |entry: &Entry| source.is_file() && self.script.sources.of(entry.statement.span).is_same_file(source);
        if statements.iter().any(is_known) || (source.is_file() && self.entries.values().any(is_earlier_reading)) {
            let kept: hashbrown::HashSet<Key> = statements.iter().map(|statement| self.key(statement)).collect();
            let mut entries = self.entries.clone();
            entries.retain(|key, entry| kept.contains(key) || !is_earlier_reading(entry));
            return self.redefine(entries, statements, report);
        }
        let mentions = self.script.checked.accept(&statements)?;
        let outcome = statements.into_iter().zip(mentions).try_for_each(|(statement, mentions)| {
            let mut entry = Entry::new(statement, mentions);
            entry.run(&mut self.script, report)?;
            // What is asked again may now rest on later definitions. A verdict that stands stays before what relies on it.
            let key = self.key(&entry.statement);
            let stands = |old: &Entry| {
                old.standing.is_some() && [entry.standing, Some(Standing::Assumed)].contains(&old.standing)
            };
            if !self.entries.get(&key).is_some_and(stands) {
                self.entries.shift_remove(&key);
            }
            self.entries.entry(key).or_insert(entry);
            Ok(())
        });
        self.script.checked.keep_definitions(self.script.globals.len());
        outcome.map_err(|error| vec![error])
    }

    /// Removes a definition, and whatever depends on it.
    pub fn forget(&mut self, name: &str, report: Listener) -> Result<(), Vec<Diagnostic>> {
        let Some((name, _)) = self.script.globals.get_key_value(name) else {
            let error = Diagnostic::new(Span::default(), format!("`{name}` is not defined"));
            return Err(vec![error.suggesting(name, self.names())]);
        };
        let (mut gone, mut entries) = (indexmap::IndexSet::from([name.clone()]), self.entries.clone());
        entries.retain(|key, entry| {
            let stays = *key != Key::Defines(name.clone()) && gone.is_disjoint(&entry.mentions.names);
            gone.extend(entry.name().filter(|_| !stays).cloned());
            stays
        });
        self.revise(entries, &Default::default(), report)?;
        report(Event::Note(format!("dropped {}", listed(&gone, "and"))));
        Ok(())
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.script.globals.keys()
    }

    pub fn parts(&self, name: &str) -> Parts {
        let Some(global) = self.script.globals.get(name) else { return Parts::default() };
        let first = |value: &'_ Value| if let Value::List(items) = value { items.first().cloned() } else { None };
        match (first(&global.binding.value).as_ref().unwrap_or(&global.binding.value), &global.definition.body) {
            (Value::Record(record), _) => Parts { fields: record.names.to_vec(), ..Parts::default() },
            (Value::Stored(stored), _) => Parts { fields: stored.column_names(), ..Parts::default() },
            (Value::Number(_) | Value::Range(_), _) => {
                Parts { fields: crate::check::NUMBER_FIELDS.map(Name::from).into(), ..Parts::default() }
            }
            (Value::Model(model), _) => {
                let members = model.built_so_far().map_or_else(Vec::new, |built| {
                    let jumps = built.instance.model.jumps.iter().map(|jump| &jump.name.name);
                    built.names.keys().chain(jumps.filter(|name| !name.is_empty())).cloned().collect()
                });
                Parts { arguments: self.script.params_of(model), members, ..Parts::default() }
            }
            (_, Body::Function(arguments, _)) => {
                Parts { arguments: arguments.iter().map(|own| own.name.clone()).collect(), ..Parts::default() }
            }
            _ => Parts::default(),
        }
    }

    fn key(&self, statement: &Statement) -> Key {
        match statement.definition() {
            Some(definition) => Key::Defines(definition.name.name.clone()),
            None => Key::Says(self.script.sources.quote(statement.span).trim_start_matches("show ").into()),
        }
    }
}

impl Entry {
    fn new(statement: Statement, mentions: Mentions) -> Entry {
        Entry { statement: Arc::new(statement), mentions: Arc::new(mentions), standing: None, is_untried: false }
    }

    fn name(&self) -> Option<&Name> {
        self.statement.definition().map(|definition| &definition.name.name)
    }

    fn run(&mut self, script: &mut Script, report: Listener) -> Result<(), Diagnostic> {
        script.execute(&self.statement, &mut |event| {
            if let Event::Check(check) = &event {
                self.standing = Some(check.standing);
            }
            report(event);
        })
    }
}
