//! Changes the definitions of a session, and works out again whatever depends on them.

use std::sync::Arc;

use hashbrown::HashSet;

use super::{Entries, Entry, Key, Session};
use crate::diag::{Cause, Diagnostic, listed};
use crate::expr::Name;
use crate::interp::{Event, Listener, Script, Writer};
use crate::syntax::ast::{Statement, StatementKind};

/// For statements that are run again: a file is written only when the user asks.
pub const WRITE_NOTHING: Option<Writer> = Some(|_, _, _| Ok(()));

impl Session {
    pub(super) fn redefine(
        &mut self,
        mut entries: Entries,
        statements: Vec<Statement>,
        report: Listener,
    ) -> Result<(), Vec<Diagnostic>> {
        let mut given = HashSet::new();
        let mut still_to_come: HashSet<Key> = statements.iter().map(|statement| self.key(statement)).collect();
        for statement in statements {
            let key = self.key(&statement);
            if let Some(definition) = statement.definition().filter(|_| given.contains(&key)) {
                return Err(vec![crate::check::defined_twice(&definition.name)]);
            }
            let mut mentions = self.script.checked.glance(&statement);
            mentions.names.extend(std::mem::take(&mut mentions.others));
            still_to_come.remove(&key);
            mentions.names.retain(|name| !still_to_come.contains(&Key::Defines(name.clone())));
            entries.insert(key.clone(), Entry::new(statement, mentions));
            given.insert(key);
        }
        let (entries, circle) = in_order(entries);
        self.revise(entries, &given, report).map_err(|errors| match circle {
            Some(circle)
                if ["is not defined", "its own definition"].iter().any(|end| errors[0].message().ends_with(end)) =>
            {
                vec![circle]
            }
            _ => errors,
        })
    }

    /// Takes `entries` for its own if they run. Only those that are `given` report their results.
    pub(super) fn revise(
        &mut self,
        mut entries: Entries,
        given: &HashSet<Key>,
        report: Listener,
    ) -> Result<(), Vec<Diagnostic>> {
        let (old, mut next) = (&self.script, Script::new(&self.script.sources, &self.script.options));
        let mut dropped = Vec::new();
        let stale = self.recheck(&mut next, &mut entries, given, &mut dropped)?;

        // An assumption lives on in the models that it speaks of, so nothing can be kept if it, or anything before it, is run again.
        let is_assumption = |entry: &Entry| matches!(entry.statement.kind, StatementKind::Assume(_));
        let starts_afresh =
            entries.iter().skip_while(|(key, _)| !stale.contains(*key)).any(|(_, entry)| is_assumption(entry))
                || self.entries.iter().any(|(key, entry)| is_assumption(entry) && !entries.contains_key(key));
        next.files = Arc::clone(&old.files);
        if !starts_afresh {
            next.models = old.models.keeping(|place| {
                old.globals.get_index(place).is_some_and(|(name, _)| !stale.contains(&Key::Defines(name.clone())))
            });
            next.assumptions.clone_from(&old.assumptions);
        }

        let mut verdicts = Vec::new();
        for (key, entry) in &mut entries {
            if given.contains(key) {
                next.options.writer = old.options.writer;
                entry.run(&mut next, report).map_err(|error| vec![error])?;
            } else if !starts_afresh && !stale.contains(key) {
                next.globals.extend(entry.name().map(|name| (name.clone(), old.globals[name].clone())));
            } else if entry.name().is_none() && !entry.statement.is_claim() {
                entry.is_untried = true;
            } else if !dropped.contains(key) {
                next.options.writer = WRITE_NOTHING;
                let before = entry.standing;
                let mut keep_news = |event: Event| {
                    if matches!(&event, Event::Check(check) if Some(check.standing) != before) {
                        verdicts.push(event);
                    }
                };
                if let Err(error) = entry.run(&mut next, &mut keep_news) {
                    dropped.push(set_aside(key, entry, vec![error])?);
                }
            }
        }
        next.options.writer = old.options.writer;

        let updated = followers(&entries, given);
        if !updated.is_empty() {
            report(Event::Note(format!("updated {}", listed(updated, "and"))));
        }
        verdicts.into_iter().for_each(&mut *report);
        for entry in dropped.iter().filter_map(|key| entries.shift_remove(key)) {
            report(Event::Note(format!("dropped `{}`, which no longer runs", old.sources.quote(entry.statement.span))));
        }
        (self.script, self.entries) = (next, entries);
        Ok(())
    }

    /// Gives the entries that are gone, or must be run again. A value knows the places of the definitions that it reads, so one
    /// that has moved counts as changed.
    fn recheck(
        &self,
        next: &mut Script,
        entries: &mut Entries,
        given: &HashSet<Key>,
        dropped: &mut Vec<Key>,
    ) -> Result<HashSet<Key>, Vec<Diagnostic>> {
        let mut stale: HashSet<Key> = self.entries.keys().filter(|key| !entries.contains_key(*key)).cloned().collect();
        for (key, entry) in entries {
            let place = next.checked.reads.len();
            if entry.name().is_some() || entry.statement.is_claim() || given.contains(key) {
                match next.checked.accept(std::slice::from_ref(&entry.statement)) {
                    Ok(mut mentions) => entry.mentions = Arc::new(mentions.remove(0)),
                    Err(errors) if given.contains(key) => return Err(errors),
                    Err(errors) => dropped.push(set_aside(key, entry, errors)?),
                }
            }
            let has_moved = entry.name().is_some_and(|name| self.script.globals.get_index_of(name) != Some(place));
            let is_changed = |name: &Name| stale.contains(&Key::Defines(name.clone()));
            if given.contains(key) || has_moved || entry.mentions.names.iter().any(is_changed) {
                stale.insert(key.clone());
            }
        }
        Ok(stale)
    }
}

/// An earlier `check` that now has an error is let go. Anything else is too much to lose, and stops the change.
fn set_aside(key: &Key, entry: &Entry, mut errors: Vec<Diagnostic>) -> Result<Key, Vec<Diagnostic>> {
    let error = errors.remove(0);
    match (&entry.statement.kind, entry.name()) {
        _ if error.cause() == Cause::Interrupted => Err(vec![error.with_help("nothing was changed")]),
        (StatementKind::Check(_), _) => Ok(key.clone()),
        (_, Some(name)) => Err(vec![
            error
                .reworded(|cause| format!("this would break `{name}`: {cause}"))
                .with_help(format!("nothing was changed; change `{name}` with it, or `:drop {name}` first")),
        ]),
        (_, None) => Err(vec![
            error
                .reworded(|cause| format!("this would break an assumption: {cause}"))
                .with_help("nothing was changed; `:drop` the name first, which drops the assumption too"),
        ]),
    }
}

/// The definitions that depend on those given.
fn followers<'a>(entries: &'a Entries, given: &HashSet<Key>) -> Vec<&'a Name> {
    let (mut changed, mut found) = (HashSet::new(), Vec::new());
    for (key, entry) in entries {
        if let Some(name) = entry.name()
            && (given.contains(key) || entry.mentions.names.iter().any(|used| changed.contains(used)))
        {
            changed.insert(name);
            found.extend((!given.contains(key)).then_some(name));
        }
    }
    found
}

/// Moves each definition up to before its first use. If that goes round in a circle, also gives the error to report.
fn in_order(entries: Entries) -> (Entries, Option<Diagnostic>) {
    let (mut ordered, mut circle) = (Entries::default(), None);
    let mut is_begun = vec![false; entries.len()];
    for first in 0..entries.len() {
        // Each entry that is waiting, and how many of its names have been seen to.
        let mut waiting = Vec::from_iter((!std::mem::replace(&mut is_begun[first], true)).then_some((first, 0)));
        while let Some((place, seen)) = waiting.pop() {
            let (key, entry) = entries.get_index(place).expect("it is a place of the entries");
            let Some(name) = entry.mentions.names.get_index(seen) else {
                ordered.insert(key.clone(), entry.clone());
                continue;
            };
            waiting.push((place, seen + 1));
            match entries.get_full(&Key::Defines(name.clone())) {
                Some((used, ..)) if !std::mem::replace(&mut is_begun[used], true) => waiting.push((used, 0)),
                Some((used, key, own)) if used != place && !ordered.contains_key(key) => {
                    let through = entry.name().expect("only a definition is waited for");
                    let message = format!("`{name}` cannot be defined from `{through}`, which depends on it");
                    circle = Some(Diagnostic::new(own.statement.span, message).with_help("give it a new name"));
                }
                Some((used, ..)) if used == place => {
                    let message = format!("`{name}` cannot be defined from itself, as its old definition is replaced");
                    circle = Some(Diagnostic::new(entry.statement.span, message).with_help("give it a new name"));
                }
                _ => {}
            }
        }
    }
    (ordered, circle)
}
