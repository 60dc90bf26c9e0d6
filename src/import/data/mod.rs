//! Tables and matrices, from files as people save them.
//!
//! What can be read in only one way is read that way. What is in doubt is an error or a warning that names the line.

mod market;
mod matrix;
mod numeral;
mod sheet;
mod table;
mod text;

use std::path::Path;

pub use matrix::Matrix;
pub use numeral::Mark;
pub use table::Table;
pub use text::{guarded, reads_as_text};

use crate::diag::{Diagnostic, Fallible, Source, Span, unreadable};

/// Just under a gigabyte.
const MAX_BYTES: u64 = 950 << 20;
const MAX_ROWS: usize = 10_000_000;
const MAX_CELLS: usize = 100_000_000;

/// A file, and the place in the script that asked for it.
#[derive(Clone)]
pub struct Origin {
    pub name: String,
    pub span: Span,
}

impl Origin {
    fn error(&self, problem: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(self.span, format!("`{}` {problem}", self.name))
    }

    fn at(&self, line: usize, problem: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(self.span, format!("`{}`, line {line}: {problem}", self.name))
    }

    fn past_limit(&self, limit: usize, noun: &str) -> Diagnostic {
        self.error(format_args!("has more than the limit of {limit} {noun}"))
    }

    fn read(&self, path: &Path) -> Fallible<String> {
        let text = Source::read_text(path, MAX_BYTES).map_err(|error| unreadable(self.span, path, &error))?;
        match text.chars().take(8).any(|c| c.is_control() && !c.is_whitespace()) {
            true => Err(self.error("is not a text file").with_help("save it as \"CSV UTF-8\"")),
            false => Ok(text),
        }
    }
}

/// The number of line ends in `text`, of whichever system.
fn count_line_ends(text: &str) -> usize {
    let bytes = text.as_bytes();
    (0..bytes.len()).filter(|&k| bytes[k] == b'\n' || (bytes[k] == b'\r' && bytes.get(k + 1) != Some(&b'\n'))).count()
}

/// A cell as a message shows it.
fn quoted(cell: &str) -> String {
    match cell.char_indices().nth(40) {
        Some((end, _)) => format!("`{}…`", &cell[..end]),
        None => format!("`{cell}`"),
    }
}
