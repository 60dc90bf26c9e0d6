//! The Matrix Market exchange format: a banner, comments, the sizes, and then one entry on each line.

use super::numeral::{Mark, Numeral};
use super::{MAX_CELLS, MAX_ROWS, Matrix, Origin, count_line_ends, quoted};
use crate::diag::{Diagnostic, Fallible};
use crate::quantity::{Real, Unary};

#[derive(Clone, Copy, PartialEq)]
enum Symmetry {
    General,
    Symmetric,
    Skew,
}

struct Reader<'a> {
    text: &'a str,
    origin: &'a Origin,
    /// Whether an entry gives its row and column. Otherwise all are listed, column by column.
    has_coordinates: bool,
    /// Whether it gives only those, and its value is 1.
    is_pattern: bool,
    symmetry: Symmetry,
}

pub fn parse(text: &str, origin: &Origin) -> Fallible<Matrix> {
    let mut lines = text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty());
    let reader = Reader::new(text, origin, lines.next().ok_or_else(|| origin.error("is empty"))?)?;
    let mut lines = lines.filter(|line| !line.starts_with('%'));
    let (n_rows, n_columns, n_entries) =
        reader.sizes(lines.next().ok_or_else(|| origin.error("ends before the line with its sizes"))?)?;

    // Of a symmetric array only the lower triangle is listed, and of a skew one not even the diagonal.
    let first_row = |column: usize| match reader.symmetry {
        Symmetry::General => 0,
        symmetry => column + usize::from(symmetry == Symmetry::Skew),
    };
    let mut places = (0..n_columns).flat_map(|column| (first_row(column)..n_rows).map(move |row| [row, column]));
    let mut rows = vec![Vec::new(); n_rows];
    for k in 0..n_entries {
        let line =
            lines.next().ok_or_else(|| origin.error(format_args!("ends after {k} of its {n_entries} entries")))?;
        let (given, value) = reader.entry(line, [n_rows, n_columns])?;
        let [row, column] = given.or_else(|| places.next()).expect("an array has a place for each entry");
        match (reader.symmetry, row == column) {
            _ if value.is_zero() && given.is_none() => continue,
            (Symmetry::Skew, true) => return Err(reader.error(line, "a skew-symmetric matrix lists no diagonal")),
            (Symmetry::Skew, _) => rows[column].push((row, Unary::Neg.apply(&value).expect("it has a negative"))),
            (Symmetry::Symmetric, false) => rows[column].push((row, value.clone())),
            _ => {}
        }
        rows[row].push((column, value));
    }
    if let Some(line) = lines.next() {
        return Err(reader.error(line, format!("this is one entry more than the {n_entries} that the file declares")));
    }
    for (row, entries) in rows.iter_mut().enumerate() {
        entries.sort_unstable_by_key(|entry| entry.0);
        if let Some(pair) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(origin.error(format_args!("gives row {}, column {} twice", row + 1, pair[0].0 + 1)));
        }
        entries.retain(|(_, value)| !value.is_zero());
    }
    Ok(Matrix { n_columns, rows, file: Some((origin.name.clone(), Vec::new())) })
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, origin: &'a Origin, banner: &str) -> Fallible<Reader<'a>> {
        let plain = Reader { text, origin, has_coordinates: true, is_pattern: false, symmetry: Symmetry::General };
        let lower = banner.to_lowercase();
        let refused = |word: &str| Err(plain.error(banner, format!("a {} matrix is not supported", quoted(word))));
        let ["%%matrixmarket", "matrix", layout, field, symmetry] = lower.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return Err(
                plain.error(banner, "expected a banner such as `%%MatrixMarket matrix coordinate real general`")
            );
        };
        let (has_coordinates, is_pattern) = match (layout, field) {
            ("coordinate" | "array", "real" | "double" | "integer") => (layout == "coordinate", false),
            ("coordinate", "pattern") => (true, true),
            ("coordinate" | "array", _) => return refused(field),
            _ => return refused(layout),
        };
        let symmetry = match symmetry {
            "general" => Symmetry::General,
            "symmetric" => Symmetry::Symmetric,
            "skew-symmetric" => Symmetry::Skew,
            _ => return refused(symmetry),
        };
        Ok(Reader { has_coordinates, is_pattern, symmetry, ..plain })
    }

    /// `line` must be a part of the text.
    fn error(&self, line: &str, problem: impl std::fmt::Display) -> Diagnostic {
        let before = &self.text[..line.as_ptr().addr() - self.text.as_ptr().addr()];
        self.origin.at(count_line_ends(before) + 1, problem)
    }

    /// The numbers of rows, columns and listed entries.
    fn sizes(&self, line: &str) -> Fallible<(usize, usize, usize)> {
        let sizes: Option<Vec<usize>> = line.split_whitespace().map(|word| word.parse().ok()).collect();
        let (n_rows, n_columns, declared) = match (sizes.as_deref(), self.has_coordinates) {
            (Some(&[n_rows, n_columns, n_entries]), true) => (n_rows, n_columns, Some(n_entries)),
            (Some(&[n_rows, n_columns]), false) => (n_rows, n_columns, None),
            (_, true) => return Err(self.error(line, "expected the numbers of rows, columns and entries")),
            (_, false) => return Err(self.error(line, "expected the numbers of rows and columns")),
        };
        if n_rows.min(n_columns) == 0 {
            return Err(self.error(line, "the matrix is empty"));
        }
        if n_rows.max(n_columns) > MAX_ROWS {
            return Err(self.origin.past_limit(MAX_ROWS, "rows or columns"));
        }
        if self.symmetry != Symmetry::General && n_rows != n_columns {
            return Err(self.error(line, "a symmetric matrix must be square"));
        }
        let n_entries = declared.unwrap_or(match self.symmetry {
            Symmetry::General => n_rows * n_columns,
            Symmetry::Symmetric => n_rows * (n_rows + 1) / 2,
            Symmetry::Skew => n_rows * (n_rows - 1) / 2,
        });
        match n_entries > MAX_CELLS {
            true => Err(self.origin.past_limit(MAX_CELLS, "entries")),
            false => Ok((n_rows, n_columns, n_entries)),
        }
    }

    /// Its row and column from 0, if it gives them, and its value.
    fn entry(&self, line: &str, sizes: [usize; 2]) -> Fallible<(Option<[usize; 2]>, Real)> {
        let mut words = line.split_whitespace();
        let mut next = |noun: &str| words.next().ok_or_else(|| self.error(line, format!("the {noun} is missing")));
        let mut index = |noun: &str, size: usize| {
            let word = next(noun)?;
            let index = word.parse::<usize>().ok().filter(|index| (1..=size).contains(index));
            let outside = || self.error(line, format!("the {noun} {} is not one of 1 to {size}", quoted(word)));
            index.map(|index| index - 1).ok_or_else(outside)
        };
        let place = match self.has_coordinates {
            true => Some([index("row", sizes[0])?, index("column", sizes[1])?]),
            false => None,
        };
        let word = if self.is_pattern { "1" } else { next("value")? };
        // The format has no separator of thousands, so a comma would be a decimal one.
        let numeral = Numeral::new(word, Mark::Point).filter(|_| !word.contains(','));
        match (numeral, words.next()) {
            (None, _) => Err(self.error(line, format!("{} is not a number", quoted(word)))),
            (_, Some(more)) => Err(self.error(line, format!("{} follows the entry", quoted(more)))),
            (Some(numeral), None) => Ok((place, numeral.value())),
        }
    }
}
