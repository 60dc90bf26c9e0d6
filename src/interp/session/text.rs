//! A session as the text of a script.

use std::path::{Path, absolute};

use super::revision::WRITE_NOTHING;
use super::{Entry, Session};
use crate::bundle;
use crate::diag::{Cause, Fallible};
use crate::interp::{Event, Listener};

impl Session {
    /// The definitions and the claims, as they stand.
    pub fn listing(&self) -> String {
        let kept = self.entries.values().filter(|entry| entry.name().is_some() || entry.statement.is_claim());
        kept.map(|entry| self.text(entry, Path::new("."))).collect()
    }

    /// All of it, for a file in `folder`. What was shown before a change is left out if it no longer runs.
    pub fn script(&mut self, folder: &Path, report: Listener) -> Fallible<String> {
        let mut failed = Vec::new();
        let writer = std::mem::replace(&mut self.script.options.writer, WRITE_NOTHING);
        for (key, entry) in self.entries.iter_mut().filter(|(_, entry)| entry.is_untried) {
            let checked = self.script.checked.accept(std::slice::from_ref(&entry.statement));
            match checked.map_err(|mut errors| errors.remove(0)).and_then(|_| entry.run(&mut self.script, &mut drop)) {
                Ok(()) => entry.is_untried = false,
                Err(error) => failed.push((key.clone(), error)),
            }
        }
        self.script.options.writer = writer;
        for (key, error) in failed {
            if error.cause() == Cause::Interrupted {
                return Err(error);
            }
            let statement = self.entries.shift_remove(&key).expect("it is an entry").statement;
            report(Event::Note(format!(
                "left out `{}`: {}",
                self.script.sources.quote(statement.span),
                error.message()
            )));
        }
        Ok(self.entries.values().map(|entry| self.text(entry, folder)).collect())
    }

    /// With its comments, and with its paths as they would be written in `folder`.
    fn text(&self, entry: &Entry, folder: &Path) -> String {
        let (source, range) = (self.script.sources.of(entry.statement.span), entry.statement.span.range());
        let mut statement = source.text[range.clone()].to_owned();
        let mut paths = entry.mentions.paths.clone();
        paths.sort_by_key(|span| std::cmp::Reverse(span.range().start));
        for span in paths {
            let written = source.text[span.range()].trim_matches(['(', ')', ' ']).trim_matches('"');
            if let (Ok(path), Ok(folder)) = (absolute(source.resolve(written)), absolute(folder))
                && Path::new(written).is_relative()
                && !written.starts_with(bundle::PREFIX)
            {
                let moved = format!("\"{}\"", path.strip_prefix(folder).unwrap_or(&path).display());
                statement.replace_range(span.range().start - range.start..span.range().end - range.start, &moved);
            }
        }
        let is_comment = |line: &&str| line.trim_start().starts_with('#');
        let above = source.text[..range.start].trim_end_matches([' ', '\t']).lines().rev().take_while(is_comment);
        let above: String = above.collect::<Vec<_>>().iter().rev().map(|line| format!("{line}\n")).collect();
        let beside = source.text[range.end..].lines().next().filter(is_comment).unwrap_or("");
        let keyword = entry.statement.implied.map_or(String::new(), |keyword| format!("{keyword} "));
        format!("{above}{keyword}{statement}{beside}\n")
    }
}
