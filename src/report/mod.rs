//! Results as text for a person, as JSON for a program, and as files.

mod digits;
mod grid;
pub mod json;
pub mod save;
pub mod text;

use crate::expr::Name;
use crate::interp::Shown;

/// The fields of each item, if all are records with the same names.
fn as_table(items: &[Shown]) -> Option<Vec<&[(Name, Shown)]>> {
    let fields = items.iter().map(|item| if let Shown::Record(fields) = item { Some(&fields[..]) } else { None });
    let rows: Vec<&[(Name, Shown)]> = fields.collect::<Option<_>>()?;
    let first = *rows.first()?;
    rows.iter().all(|row| row.iter().map(|field| &field.0).eq(first.iter().map(|field| &field.0))).then_some(rows)
}

/// The items of each item, if all are lists of one length.
fn as_matrix(items: &[Shown]) -> Option<Vec<&[Shown]>> {
    let entries = items.iter().map(|item| if let Shown::List(entries) = item { Some(&entries[..]) } else { None });
    let rows: Vec<&[Shown]> = entries.collect::<Option<_>>()?;
    let width = rows.first()?.len();
    (width > 0 && rows.iter().all(|row| row.len() == width)).then_some(rows)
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
