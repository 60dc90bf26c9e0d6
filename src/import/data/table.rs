//! A sheet as named columns. A column gets its type when it is first used, so the faults of the others do no harm.

use std::path::Path;

use indexmap::IndexMap;

use super::numeral::{Mark, Numeral, is_numeral};
use super::sheet::{Row, SAMPLE, Sheet, most_common};
use super::{Origin, quoted, text};
use crate::diag::{Diagnostic, Fallible};
use crate::expr::Name;
use crate::model::Datum;

const MAX_COLUMNS: usize = 20_000;
/// A column with more different texts than this is not one of labels.
const MAX_LABELS: usize = 1000;
/// The most rows of notes that look like rows of the table.
const MAX_NOTES: usize = 20;

pub struct Table {
    sheet: Sheet,
    /// The place of the first row below the header.
    first: usize,
    pub names: Vec<Name>,
    /// The place of each column in the sheet.
    places: Vec<usize>,
}

impl Table {
    pub fn read(path: &Path, origin: Origin, mark: Option<Mark>, warnings: &mut Vec<Diagnostic>) -> Fallible<Table> {
        let mut sheet = Sheet::new(&origin.read(path)?, origin, mark, true)?;
        sheet.drop_totals(warnings);
        let first = header(&sheet, warnings) + 1;
        let (header, rows) = (&sheet.rows[first - 1], &sheet.rows[first..]);
        if sheet.filled(header).all(is_numeral) && !sheet.cell(header, 0).is_empty() {
            let error = sheet.error(header, "expected the names of the columns, but found only numbers");
            return Err(error.with_help("add a row of names, or read the file with `matrix`"));
        }
        let Some(top) = rows.first() else { return Err(sheet.error(header, "there are no rows below this header")) };

        // The header and the rows may differ by a separator at the end, but by nothing that would shift a cell.
        let width = sheet.common_width(first)?;
        if width > MAX_COLUMNS {
            return Err(sheet.origin.past_limit(MAX_COLUMNS, "columns"));
        }
        let has_values = |place: usize| rows.iter().any(|row| !sheet.cell(row, place).is_empty());
        if sheet.cells(header).skip(width).any(|name| !name.is_empty()) || (header.width()..width).any(has_values) {
            return Err(sheet.ragged(top, 0, header.width()));
        }
        let places: Vec<usize> =
            (0..width).filter(|&place| !sheet.cell(header, place).is_empty() || has_values(place)).collect();
        let name = |&place: &usize| match sheet.cell(header, place) {
            "" => format!("column{}", place + 1).into(),
            name => text::label(name),
        };
        let names = places.iter().map(name).collect();
        if let Some(row) = rows[1..].iter().find(|row| row.follows_blank).filter(|_| places.len() == 1) {
            let warning = sheet.origin.at(row.line() - 1, "this blank line is skipped");
            warnings.push(warning.with_help("in a table of one column it may be a missing value"));
        }
        Ok(Table { sheet, first, names, places })
    }

    pub fn origin(&self) -> &Origin {
        &self.sheet.origin
    }

    fn rows(&self) -> &[Row] {
        &self.sheet.rows[self.first..]
    }

    pub fn n_rows(&self) -> usize {
        self.rows().len()
    }

    pub fn blank_cell(&self, row: usize, column: usize) -> Diagnostic {
        self.sheet.error(&self.rows()[row], format_args!("the cell in the column `{}` is blank", self.names[column]))
    }

    /// Its cells, which are all numbers, all truth values or all text. A blank one is `None`.
    pub fn column(
        &self,
        column: usize,
        warnings: &mut Vec<Diagnostic>,
    ) -> Fallible<impl Iterator<Item = Option<Datum>>> {
        let (sheet, name) = (&self.sheet, &self.names[column]);
        if self.names.iter().filter(|other| *other == name).count() > 1 {
            return Err(sheet.error(&sheet.rows[self.first - 1], format_args!("two columns are named `{name}`")));
        }
        let cells = self.rows().iter().map(move |row| (row, sheet.cell(row, self.places[column])));
        let filled = cells.clone().filter(|(_, cell)| !cell.is_empty());
        let mark = sheet.mark_of(filled.clone())?;
        let is_truth = filled.clone().all(|(_, cell)| text::truth(cell).is_some());
        let mut labels = Labels::default();
        if let (Err(misfit), false) = (mark, is_truth) {
            if let Some((row, cell)) = filled.clone().find(|(_, cell)| cell.contains(char::REPLACEMENT_CHARACTER)) {
                let error = sheet.error(row, format_args!("{} has a character that is not UTF-8", quoted(cell)));
                return Err(error.with_help("save the file as \"CSV UTF-8\""));
            }
            for (row, cell) in filled {
                if labels.len() < MAX_LABELS {
                    labels.entry(cell).or_insert_with(|| (text::label(cell), row));
                }
            }
            warnings.extend(self.doubt(name, &labels, misfit));
        }
        Ok(cells.map(move |(_, cell)| match mark {
            _ if cell.is_empty() => None,
            Ok(mark) => Numeral::new(cell, mark).map(|numeral| Datum::Number(numeral.value())),
            _ if is_truth => text::truth(cell).map(Datum::Truth),
            _ => Some(Datum::Label(labels.get(cell).map_or_else(|| text::label(cell), |(label, _)| label.clone()))),
        }))
    }

    fn is_like_header(&self, row: &Row) -> bool {
        self.sheet.filled(row).eq(self.sheet.filled(&self.sheet.rows[self.first - 1]))
    }

    /// A sign that a column of text does not hold what its author meant. `misfit` is its first cell that is no number.
    fn doubt(&self, name: &Name, labels: &Labels, (row, misfit): (&Row, &str)) -> Option<Diagnostic> {
        if let Some((cell, (_, row))) = labels.iter().find(|(cell, _)| text::looks_missing(cell)) {
            let problem = format!("`{cell}` in the column `{name}` is read as text, not as a missing value");
            return Some(self.sheet.error(row, problem));
        }
        if let Some((_, row)) = labels.get(&**name).filter(|(_, row)| self.is_like_header(row)) {
            return Some(self.sheet.error(row, "this row repeats the header, and is read as data"));
        }
        if 2 * labels.keys().filter(|cell| is_numeral(cell)).count() >= labels.len() {
            let reason = if is_numeral(misfit) { "has another decimal mark" } else { "is not a number" };
            let problem = format!("{} {reason}, so the whole column `{name}` is read as text", quoted(misfit));
            return Some(self.sheet.error(row, problem));
        }
        let [(first, _), (second, row)] =
            text::lookalikes(labels.values().map(|(label, _)| label))?.map(|k| &labels[k]);
        let problem = format!("{} and {} in the column `{name}` are read as different", quoted(first), quoted(second));
        Some(self.sheet.error(row, problem))
    }
}

/// The different cells of a column, each with its text and the row where it is first seen.
type Labels<'a> = IndexMap<&'a str, (Name, &'a Row), hashbrown::DefaultHashBuilder>;

/// The place of the row of names. Above it may be a title and notes, which fill fewer cells or stand apart.
fn header(sheet: &Sheet, warnings: &mut Vec<Diagnostic>) -> usize {
    let rows = &sheet.rows[..sheet.rows.len().min(SAMPLE)];
    let n_filled = |row: &Row| sheet.filled(row).count();
    let usual = most_common(rows.iter().rev().map(n_filled)).map_or(0, |(count, _)| count);
    // A column of row numbers often has no name.
    let lacks_only_first = |row: &Row| usual > 1 && sheet.cell(row, 0).is_empty() && n_filled(row) + 1 == usual;
    let is_wide = |row: &Row| !sheet.is_comment(row) && (2 * n_filled(row) > usual || lacks_only_first(row));
    let first = rows.iter().position(is_wide).unwrap_or(0);

    // Notes may be as wide as the table. Then the names are the first row after them, if that is plainly not data.
    let begins_anew =
        |&k: &usize| rows[k].follows_blank || (k <= first + 2 && n_filled(&rows[k]) > n_filled(&rows[k - 1]));
    let Some(later) = (first + 1..rows.len()).take(MAX_NOTES).find(begins_anew) else { return first };
    let (notes, names, below) = (&rows[first..later], &rows[later], &rows[later + 1..]);
    let has_numbers = |row: &Row| sheet.cells(row).any(is_numeral);
    let recurs = |(place, name): (usize, &str)| {
        !name.is_empty() && rows.iter().filter(|row| sheet.cell(row, place) == name).count() > 1
    };
    let is_title = usual == 1 && notes.iter().filter(|row| n_filled(row) > 0).count() == 1;
    let is_header = n_filled(names) >= usual
        && !has_numbers(names)
        && !sheet.cells(names).any(text::looks_missing)
        && !sheet.cells(names).enumerate().any(recurs)
        && below.first().is_some_and(|row| !row.follows_blank)
        && (below.iter().all(has_numbers) || is_title);
    if is_header && notes.iter().any(has_numbers) {
        warnings.push(sheet.error(names, "this is taken as the header, and what is above it as notes"));
    }
    if is_header { later } else { first }
}
