//! A matrix, and finding one among the titles and names of a sheet.

use std::path::Path;

use super::numeral::{Mark, Numeral, is_numeral};
use super::sheet::{Row, Sheet, is_total};
use super::{Origin, market, quoted};
use crate::diag::{Diagnostic, Fallible};
use crate::quantity::{Binary, Real};

#[derive(Clone)]
pub struct Matrix {
    pub n_columns: usize,
    /// The entries that are not 0, each with its column, in order.
    pub rows: Vec<Vec<(usize, Real)>>,
    /// The name of its file, and the line of each row if rows have lines.
    pub file: Option<(String, Vec<usize>)>,
}

impl Matrix {
    pub fn read(path: &Path, origin: Origin, mark: Option<Mark>, warnings: &mut Vec<Diagnostic>) -> Fallible<Matrix> {
        let text = origin.read(path)?;
        if text.trim_start().starts_with("%%") || path.extension().is_some_and(|end| end.eq_ignore_ascii_case("mtx")) {
            return market::parse(&text, &origin);
        }
        let mut sheet = Sheet::new(&text, origin, mark, false)?.parted_at_spaces()?;
        sheet.drop_totals(warnings);
        Grid::find(&sheet, warnings)?.numbers()
    }

    pub fn entry(&self, row: usize, column: usize) -> Real {
        let entries = &self.rows[row];
        entries.binary_search_by_key(&column, |entry| entry.0).map_or(Real::ZERO, |k| entries[k].1.clone())
    }

    /// A row, as a message names it.
    pub fn describe(&self, row: usize) -> String {
        match &self.file {
            Some((name, lines)) if !lines.is_empty() => format!("`{name}`, line {}: row {}", lines[row], row + 1),
            Some((name, _)) => format!("`{name}`: row {}", row + 1),
            None => format!("row {}", row + 1),
        }
    }
}

/// The part of a sheet that holds the numbers.
struct Grid<'a> {
    sheet: &'a Sheet,
    rows: &'a [Row],
    columns: Vec<usize>,
}

impl<'a> Grid<'a> {
    /// A row or column that could be either names or numbers is names only if that leaves a square.
    fn find(sheet: &'a Sheet, warnings: &mut Vec<Diagnostic>) -> Fallible<Grid<'a>> {
        let first = sheet.rows.iter().position(|row| !sheet.is_comment(row) && sheet.cells(row).any(is_entry));
        let first = first.ok_or_else(|| {
            let last = &sheet.rows[sheet.rows.len() - 1];
            sheet.error(last, format_args!("{} is not a number, nor is any other cell", quoted(sheet.cell(last, 0))))
        })?;
        let (rows, mut header) = (&sheet.rows[first..], first.checked_sub(1).map(|above| &sheet.rows[above]));
        let is_named = |column: usize| {
            column > 0
                && header.is_some_and(|header| !sheet.cell(header, column).is_empty() && !sheet.is_comment(header))
        };
        let is_used = |&column: &usize| rows.iter().any(|row| !sheet.cell(row, column).is_empty()) || is_named(column);
        let mut grid = Grid { sheet, rows, columns: (0..sheet.common_width(first)?).filter(is_used).collect() };
        let (top, side) = (grid.across(&rows[0]), grid.down(0));
        let (n_rows, n_columns) = (side.len(), top.len());
        let is_text = |cell: &&str| !cell.is_empty() && !is_entry(cell);

        let has_both = n_rows == n_columns && n_rows > 2 && !is_entry(top[0]) && {
            let (top, side) = (&top[1..], &side[1..]);
            top == side && (top.iter().any(is_text) || is_increasing(top))
        };
        let has_side = has_both
            || side.iter().all(|cell| !is_entry(cell))
            || (n_columns == n_rows + 1
                && n_rows > 1
                && header.is_some()
                && (side.iter().any(is_text) || counts_up(&side)));
        let names = &top[usize::from(has_side)..];
        let is_numbered = counts_up(names) && header.is_none_or(|header| sheet.filled(header).count() < names.len());
        let has_top = has_both
            || (has_side && top[0].is_empty() && n_rows > 1 && !side[1].is_empty())
            || (n_rows == names.len() + 1 && n_rows > 2 && (names.iter().any(is_text) || is_numbered));
        let corner = header.map(|header| sheet.cell(header, grid.columns[0]));
        for (is_guess, noun) in [
            (has_top && top.iter().all(|cell| is_entry(cell)), "row is taken to number the columns"),
            (
                has_side && side.iter().all(|cell| is_entry(cell)) && corner != Some(""),
                "column is taken to number the rows",
            ),
        ] {
            warnings.extend(is_guess.then(|| sheet.error(&rows[0], format_args!("the first {noun}"))));
        }
        if has_top {
            (header, grid.rows) = (Some(&rows[0]), &rows[1..]);
        }
        let row_names = has_side.then(|| grid.down(0));
        grid.columns.drain(..usize::from(has_side));

        if let Some(header) = header {
            if grid.columns.len() > 1 && grid.columns.pop_if(|last| is_total(sheet.cell(header, *last))).is_some() {
                warnings.push(sheet.error(header, "the column of totals is left out"));
            }
            row_names.map_or(Ok(()), |row_names| grid.check_order(header, row_names))?;
        }
        Ok(grid)
    }

    fn across(&self, row: &Row) -> Vec<&'a str> {
        self.columns.iter().map(|&column| self.sheet.cell(row, column)).collect()
    }

    fn down(&self, column: usize) -> Vec<&'a str> {
        self.rows.iter().map(|row| self.sheet.cell(row, self.columns[column])).collect()
    }

    /// Names do not change the states, so the same ones in another order would silently make another matrix.
    fn check_order(&self, header: &Row, row_names: Vec<&str>) -> Fallible<()> {
        let mut column_names = self.across(header);
        let Some(k) = row_names.iter().zip(&column_names).position(|(a, b)| a != b) else { return Ok(()) };
        let (row, column, mut row_names) = (quoted(row_names[k]), quoted(column_names[k]), row_names);
        row_names.sort_unstable();
        column_names.sort_unstable();
        if row_names != column_names {
            return Ok(());
        }
        let problem = format!("row {0} is named {row}, but column {0} is named {column}", k + 1);
        Err(self.sheet.error(&self.rows[k], problem).with_help("put the rows and the columns in the same order"))
    }

    fn numbers(&self) -> Fallible<Matrix> {
        let sheet = self.sheet;
        let cells = |row: &'a Row| self.columns.iter().map(move |&column| sheet.cell(row, column));
        let numerals = self.rows.iter().flat_map(|row| cells(row).map(move |cell| (row, cell)));
        let mark = sheet.mark_of(numerals.filter(|(_, cell)| fraction(cell).is_none()))?.map_err(|(row, cell)| {
            let column = cells(row).position(|other| other == cell).expect("the cell is in its row") + 1;
            let error = |problem: String| sheet.error(row, format_args!("the entry in column {column} {problem}"));
            match cell {
                "" => error("is blank".to_owned()).with_help("write 0 if that is meant"),
                _ if is_numeral(cell) => error(format!("is `{cell}`, which has another decimal mark")),
                _ => error(format!("is {}, which is not a number", quoted(cell))),
            }
        })?;
        let value = |cell| Numeral::new(cell, mark).map(|numeral| numeral.value()).or_else(|| fraction(cell));
        let entries = |row| {
            let values = cells(row).map(|cell| value(cell).expect("every cell was checked"));
            values.enumerate().filter(|(_, value)| !value.is_zero()).collect()
        };
        let file = Some((sheet.origin.name.clone(), self.rows.iter().map(Row::line).collect()));
        Ok(Matrix { n_columns: self.columns.len(), rows: self.rows.iter().map(entries).collect(), file })
    }
}

/// Such as `1/3`. In a table that could be a date.
fn fraction(cell: &str) -> Option<Real> {
    let (top, bottom) = cell.split_once('/')?;
    let [top, bottom] = [top, bottom].map(|part| part.trim().parse::<i64>().ok());
    Binary::Div.apply(&top?.into(), &bottom?.into()).ok()
}

fn is_entry(cell: &str) -> bool {
    is_numeral(cell) || fraction(cell).is_some()
}

fn whole_numbers(cells: &[&str]) -> Option<Vec<i64>> {
    cells.iter().map(|cell| cell.parse().ok()).collect()
}

fn is_increasing(cells: &[&str]) -> bool {
    whole_numbers(cells).is_some_and(|numbers| numbers.is_sorted_by(|a, b| a < b))
}

/// Whether they are 0, 1, 2, … or 1, 2, 3, ….
fn counts_up(cells: &[&str]) -> bool {
    whole_numbers(cells).is_some_and(|numbers| (0..2).any(|start| numbers.iter().zip(start..).all(|(a, b)| *a == b)))
}
