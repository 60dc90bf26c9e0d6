//! Text in cells: keeping it from being read as something else, and noticing where it was probably meant to be.

use hashbrown::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::numeral::{Mark, Numeral};
use crate::expr::Name;

/// A spreadsheet takes a cell that begins with one of these for a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];
/// What programs write for a value that they lack. A spreadsheet's errors, such as `#DIV/0!`, count too.
const MISSING: [&str; 8] = ["na", "n/a", "#n/a", "nan", "null", "#name?", "?", "-"];

pub fn truth(cell: &str) -> Option<bool> {
    [("true", true), ("false", false)].into_iter().find(|(word, _)| cell.eq_ignore_ascii_case(word)).map(|pair| pair.1)
}

/// Whether a column with this cell in it is read as text.
pub fn reads_as_text(cell: &str) -> bool {
    truth(cell).is_none() && Mark::BOTH.into_iter().all(|mark| Numeral::new(cell, mark).is_none())
}

fn may_be_guarded(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.is_empty() || text.starts_with(FORMULA_STARTS) || !reads_as_text(text)
}

/// The cell for a text. An apostrophe goes before one that would be read as a formula or a blank, or as a number or a
/// truth value unless `has_other_text` in its column prevents that.
pub fn guarded(text: &str, has_other_text: bool) -> String {
    let is_safe = has_other_text && !reads_as_text(text) && !text.starts_with(FORMULA_STARTS);
    if may_be_guarded(text) && !is_safe { format!("'{text}") } else { text.to_owned() }
}

/// The text of a cell. Accents are composed, as a keyboard types them.
pub fn label(cell: &str) -> Name {
    let text = cell.strip_prefix('\'').filter(|rest| may_be_guarded(rest)).unwrap_or(cell);
    if text.is_ascii() { text.into() } else { text.nfc().collect::<String>().into() }
}

pub fn looks_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)) || (cell.starts_with('#') && cell.ends_with('!'))
}

/// The places of two labels that differ only in case, width, spacing or a full stop.
pub fn lookalikes<'a>(labels: impl Iterator<Item = &'a Name>) -> Option<[usize; 2]> {
    let mut seen: HashMap<String, (usize, &Name)> = HashMap::new();
    labels.enumerate().find_map(|(k, label)| {
        let letters = label.trim_end_matches('.').nfkc().filter(|c| !c.is_whitespace() && !c.is_control());
        let &mut (first, other) = seen.entry(letters.flat_map(char::to_lowercase).collect()).or_insert((k, label));
        (other != label).then_some([first, k])
    })
}
