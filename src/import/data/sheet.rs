//! The cells of a delimited file: which separator parts them, and which mark their decimals have.

use std::ops::Range;

use hashbrown::HashMap;

use super::numeral::{Mark, Numeral, is_numeral};
use super::{MAX_CELLS, MAX_ROWS, Origin, count_line_ends, quoted};
use crate::diag::{Diagnostic, Fallible};

/// So many rows at the top show how a file is laid out.
pub const SAMPLE: usize = 200;
/// A comma comes first, and so loses a tie: it may be a decimal one.
const SEPARATORS: [u8; 3] = *b",;\t";

/// The rows that are not blank, with their cells trimmed.
pub struct Sheet {
    pub origin: Origin,
    separator: u8,
    /// The mark that the script asked for.
    mark: Option<Mark>,
    /// All the cells, end to end, and where each starts.
    text: String,
    starts: Vec<u32>,
    pub rows: Vec<Row>,
}

pub struct Row {
    cells: Range<u32>,
    line: u32,
    pub follows_blank: bool,
}

impl Row {
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    pub fn line(&self) -> usize {
        self.line as usize
    }
}

impl Sheet {
    pub fn new(text: &str, origin: Origin, mark: Option<Mark>, needs_header: bool) -> Fallible<Sheet> {
        // Excel takes a first line of this form to name the separator.
        let (text, named) = match text.as_bytes() {
            [b's', b'e', b'p', b'=', named, b'\r' | b'\n', ..] if named.is_ascii() => (&text[5..], Some(*named)),
            _ => (text, None),
        };
        let has_decimal_commas = needs_header && is_column_with_commas(text);
        let found = named.or_else(|| separator(text).filter(|_| !has_decimal_commas));
        let separator = found.unwrap_or(if has_decimal_commas { b';' } else { b',' });
        // The parser would hold one endless row whole, before its cells could be counted.
        if text.bytes().filter(|&byte| byte == separator).count() > MAX_CELLS {
            return Err(origin.past_limit(MAX_CELLS, "cells"));
        }
        let mut sheet = Sheet { origin, separator, mark, text: String::new(), starts: vec![0], rows: Vec::new() };
        let (mut reader, mut record) = (reader(text, separator), csv::StringRecord::new());
        let (mut next, mut line, mut last) = (0, 1, 0..0);
        while reader.read_record(&mut record).expect("the text is UTF-8, and rows may have any length") {
            let read = next..reader.position().byte() as usize;
            let start = read.end - text[read.clone()].trim_start_matches(['\r', '\n']).len();
            let written = text[start..read.end].trim_end_matches(['\r', '\n']);
            next = read.end;
            // With one column, a pair of quotes is how a blank cell is told from a blank line.
            let is_blank =
                record.iter().all(|cell| trimmed(cell).is_empty()) && !(found.is_none() && written == "\"\"");
            if is_blank || is_fence(written) {
                continue;
            }
            line += count_line_ends(&text[last.start..start]);
            let follows_blank = count_line_ends(&text[last.end..start]) > 1;
            last = start..start + written.len();
            if written.contains(['\r', '\n']) && written.matches('"').count() % 2 == 1 {
                return Err(sheet.origin.at(line, "a quote is not closed"));
            }
            sheet.push(record.iter(), line, follows_blank)?;
        }
        if sheet.rows.is_empty() { Err(sheet.origin.error("is empty")) } else { Ok(sheet) }
    }

    fn push<'a>(&mut self, cells: impl Iterator<Item = &'a str>, line: usize, follows_blank: bool) -> Fallible<()> {
        let first = self.starts.len() as u32 - 1;
        for cell in cells {
            self.text.push_str(trimmed(cell));
            self.starts.push(self.text.len() as u32);
        }
        self.rows.push(Row { cells: first..self.starts.len() as u32 - 1, line: line as u32, follows_blank });
        match (self.rows.len() > MAX_ROWS + 1, self.starts.len() > MAX_CELLS + 1) {
            (true, _) => Err(self.origin.past_limit(MAX_ROWS, "rows")),
            (_, true) => Err(self.origin.past_limit(MAX_CELLS, "cells")),
            _ => Ok(()),
        }
    }

    /// The same sheet, but with its one column parted at spaces, if it has only one.
    pub fn parted_at_spaces(self) -> Fallible<Sheet> {
        if self.rows.iter().any(|row| row.width() > 1 && !self.is_comment(row)) {
            return Ok(self);
        }
        let origin = self.origin.clone();
        let mut parted = Sheet { origin, text: String::new(), starts: vec![0], rows: Vec::new(), ..self };
        let mut push = |row| parted.push(self.cell(row, 0).split_whitespace(), row.line(), row.follows_blank);
        self.rows.iter().try_for_each(&mut push)?;
        Ok(parted)
    }

    /// Past the end of a row, a cell is blank.
    pub fn cell(&self, row: &Row, column: usize) -> &str {
        let at = row.cells.start as usize + column;
        if column < row.width() { &self.text[self.starts[at] as usize..self.starts[at + 1] as usize] } else { "" }
    }

    pub fn cells<'a>(&'a self, row: &'a Row) -> impl Iterator<Item = &'a str> + Clone {
        (0..row.width()).map(|column| self.cell(row, column))
    }

    pub fn filled<'a>(&'a self, row: &'a Row) -> impl Iterator<Item = &'a str> + Clone {
        self.cells(row).filter(|cell| !cell.is_empty())
    }

    pub fn is_comment(&self, row: &Row) -> bool {
        self.cell(row, 0).starts_with("# ")
    }

    pub fn error(&self, row: &Row, problem: impl std::fmt::Display) -> Diagnostic {
        self.origin.at(row.line(), problem)
    }

    /// Leaves out a last row that only adds up the others.
    pub fn drop_totals(&mut self, warnings: &mut Vec<Diagnostic>) {
        let [_, above @ .., last] = &self.rows[..] else { return };
        let is_totals = |row: &Row| self.filled(row).next().is_some_and(is_total) && self.filled(row).any(is_numeral);
        if is_totals(last) && !above.is_empty() && !above.iter().any(is_totals) {
            let warning = self.error(last, "this row of totals is left out");
            warnings.push(warning.with_help("if it is a row of data, give it another name"));
            self.rows.pop();
        }
    }

    /// The number of cells that every row from `first` on must have.
    pub fn common_width(&self, first: usize) -> Fallible<usize> {
        let rows = &self.rows[first..];
        // Where two widths are equally common, the row above decides.
        let votes = self.rows[first.saturating_sub(1)..].iter().take(SAMPLE).map(Row::width);
        let above = usize::from(rows.len() > 2 && first > 0);
        let width = most_common(votes.skip(above)).map_or(0, |(width, _)| width);
        match rows.iter().position(|row| row.width() != width) {
            Some(k) => Err(self.ragged(&rows[k], k, width)),
            None => Ok(width),
        }
    }

    pub fn ragged(&self, row: &Row, place: usize, width: usize) -> Diagnostic {
        let cells = if row.width() == 1 { "1 cell".to_owned() } else { format!("{} cells", row.width()) };
        let error = self.error(row, format_args!("row {} has {cells}, where {width} are expected", place + 1));
        match (row.width() > width, self.separator) {
            (true, b',') => error.with_help("a cell with a comma in it, even a decimal one, must be in quotes"),
            (true, _) => error,
            (false, _) => error.with_help(format!("the row begins with {}", quoted(self.cell(row, 0)))),
        }
    }

    /// The decimal mark with which all these cells are numbers, or else the first cell that no mark fits.
    pub fn mark_of<'a>(
        &self,
        cells: impl Iterator<Item = (&'a Row, &'a str)>,
    ) -> Fallible<Result<Mark, (&'a Row, &'a str)>> {
        let mut fitting = Mark::BOTH.to_vec();
        fitting.retain(|&mark| self.mark.is_none_or(|asked| asked == mark));
        let mut marked = None;
        for (row, cell) in cells {
            fitting.retain(|&mark| Numeral::new(cell, mark).is_some());
            if fitting.is_empty() {
                return Ok(Err((row, cell)));
            }
            marked = marked.or_else(|| Some((row, cell, *fitting.iter().find(|mark| cell.contains(mark.symbol()))?)));
        }
        match (&fitting[..], marked) {
            ([_, _], Some((_, _, mark))) if self.is_decimal(mark) => Ok(Ok(mark)),
            ([_, _], Some((row, cell, mark))) => {
                let symbol = mark.symbol();
                let error = self.error(row, format_args!("the `{symbol}` in `{cell}` may mark decimals or thousands"));
                Err(error.with_help("say which mark the decimals have, with `decimal = \".\"` or `decimal = \",\"`"))
            }
            _ => Ok(Ok(fitting[0])),
        }
    }

    /// Whether the rest of the file shows that the mark in a cell such as `1.234` is a decimal one.
    fn is_decimal(&self, mark: Mark) -> bool {
        let is_seen = |mark: Mark| {
            let needs_it = |cell| Numeral::new(cell, mark).is_some() && Numeral::new(cell, mark.other()).is_none();
            self.rows.iter().flat_map(|row| self.cells(row)).any(needs_it)
        };
        let is_usual = (self.separator == b';') == (mark == Mark::Comma);
        (is_usual && self.separator == b',') || ((is_usual || is_seen(mark)) && !is_seen(mark.other()))
    }
}

pub fn is_total(cell: &str) -> bool {
    let words = ["total", "totals", "sum", "grand total"];
    words.iter().any(|word| cell.trim_end_matches(':').eq_ignore_ascii_case(word))
}

/// A table that is copied from a chat or a README may come with its code fence.
fn is_fence(line: &str) -> bool {
    line.strip_prefix("```").is_some_and(|language| language.chars().all(char::is_alphabetic))
}

/// The value that occurs most often, or the earliest of those that do, and how often.
pub fn most_common(values: impl Iterator<Item = usize> + Clone) -> Option<(usize, usize)> {
    let mut counts = HashMap::<usize, usize>::new();
    values.clone().for_each(|value| *counts.entry(value).or_default() += 1);
    values.map(|value| (value, counts[&value])).min_by_key(|&(_, count)| std::cmp::Reverse(count))
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

fn top_rows(text: &str, separator: u8) -> impl Iterator<Item = csv::StringRecord> {
    let top = &text[..text.floor_char_boundary(1 << 20)];
    let rows = reader(top, separator).into_records().flatten();
    rows.filter(|row| row.iter().any(|cell| !trimmed(cell).is_empty())).take(SAMPLE)
}

/// The one that gives the most rows the same number of cells. `None` if the file has one column.
fn separator(text: &str) -> Option<u8> {
    let agreeing = |separator: u8| {
        let widths: Vec<usize> = top_rows(text, separator).map(|row| row.len()).collect();
        let (_, count) = most_common(widths.iter().copied().filter(|&width| width > 1))?;
        (2 * count > widths.iter().filter(|&&width| width == 1).count()).then_some((separator, count))
    };
    SEPARATORS.into_iter().filter_map(agreeing).max_by_key(|&(_, count)| count).map(|(separator, _)| separator)
}

/// Whether it is one named column of numbers with decimal commas. Parted at those, it would have no header.
fn is_column_with_commas(text: &str) -> bool {
    let rows: Vec<_> = top_rows(text, b';').collect();
    let is_number = |row: &csv::StringRecord| Numeral::new(trimmed(&row[0]), Mark::Comma).is_some();
    matches!(&rows[..], [name, below @ ..] if !name[0].contains(',')
        && !is_number(name)
        && below.iter().all(|row| row.len() == 1 && is_number(row))
        && below.iter().any(|row| Numeral::new(trimmed(&row[0]), Mark::Point).is_none()))
}

/// Quotes that follow a space are still in the cell.
fn trimmed(cell: &str) -> &str {
    let bare = cell.trim_matches(|c: char| c.is_whitespace() || c == '\0');
    let inner = bare.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|_| cell.starts_with(' ')).map_or(bare, str::trim)
}
