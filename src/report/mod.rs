//! Results as text for a person, as JSON for a program, and as files.
//!
//! Text always has its colours. Whoever prints it takes them out where they are not wanted.

mod digits;
mod grid;
pub mod json;
mod message;
mod picture;
pub mod save;
pub mod text;

pub use message::diagnostic;

use crate::interp::Shown;
use crate::quantity::Status;

/// The items of each item, if all are lists of one length.
fn as_matrix(items: &[Shown]) -> Option<Vec<&[Shown]>> {
    let entries = items.iter().map(|item| if let Shown::List(entries) = item { Some(&entries[..]) } else { None });
    let rows: Vec<&[Shown]> = entries.collect::<Option<_>>()?;
    let width = rows.first()?.len();
    (width > 0 && rows.iter().all(|row| row.len() == width)).then_some(rows)
}

/// Assumptions are numbered from 1, in the order in which they were made.
fn worth(status: Status) -> String {
    status.assumptions().fold(status.name().to_owned(), |text, k| format!("{text} #{}", k + 1))
}

/// The same text, with anything that a terminal would obey spelt out.
pub fn printable(text: &str) -> String {
    let is_obeyed = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().fold(String::new(), |mut out, c| {
        if is_obeyed(c) {
            out.extend(c.escape_default())
        } else {
            out.push(c)
        }
        out
    })
}

/// Breaks lines only at spaces, so that a number stays whole.
pub fn wrapping<'a>(width: usize) -> textwrap::Options<'a> {
    let options = textwrap::Options::new(width).break_words(false);
    options.word_separator(textwrap::WordSeparator::AsciiSpace).word_splitter(textwrap::WordSplitter::NoHyphenation)
}
