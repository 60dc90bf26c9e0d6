//! Rows of cells in aligned columns.

use textwrap::core::display_width;

pub struct Cell {
    pub text: String,
    /// The numbers of a column line up at their units.
    pub is_number: bool,
}

impl Cell {
    pub fn text(text: String) -> Cell {
        Cell { text, is_number: false }
    }

    /// The width of what comes before its point.
    fn lead(&self) -> Option<usize> {
        let digits = self.text.bytes().take_while(|byte| byte.is_ascii_digit() || *byte == b'-').count();
        (self.is_number && digits > 0).then_some(digits)
    }
}

/// Prose is not wrapped to fewer columns than this.
const NARROWEST: usize = 40;

/// The lines of each row. A header gets a rule under it. The last cell of a short row runs on, and does not widen its
/// column. A last cell that is prose is wrapped to end within `room`.
pub fn grid(header: Option<Vec<String>>, mut rows: Vec<Vec<Cell>>, room: usize) -> Vec<Vec<String>> {
    let n_columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    for column in 0..n_columns {
        let most = rows.iter().filter_map(|row| row.get(column)?.lead()).max().unwrap_or(0);
        for cell in rows.iter_mut().filter_map(|row| row.get_mut(column)) {
            cell.text.insert_str(0, &" ".repeat(cell.lead().map_or(0, |lead| most - lead)));
        }
    }
    let has_header = header.is_some();
    rows.splice(..0, header.map(|names| names.into_iter().map(Cell::text).collect()));
    let width = |column: usize| {
        let counted = rows.iter().filter(|row| row.len() == n_columns || column + 1 < row.len());
        counted.map(|row| display_width(&row[column].text)).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..n_columns).map(width).collect();
    let lines = |row: &Vec<Cell>| {
        let Some((last, rest)) = row.split_last() else { return Vec::new() };
        let padded =
            |(cell, width): (&Cell, &usize)| cell.text.clone() + &" ".repeat(width + 2 - display_width(&cell.text));
        let lead: String = rest.iter().zip(&widths).map(padded).collect();
        let indent = display_width(&lead);
        let room = if last.is_number { usize::MAX } else { room.saturating_sub(indent).max(NARROWEST) };
        let wrapped = textwrap::wrap(&last.text, super::wrapping(room));
        let start = |k: usize| if k == 0 { lead.clone() } else { " ".repeat(indent) };
        wrapped.iter().enumerate().map(|(k, part)| start(k) + part).collect()
    };
    let mut lines: Vec<Vec<String>> = rows.iter().map(lines).collect();
    if has_header && let Some((_, rest)) = widths.split_last() {
        let longest = lines.iter().flatten().map(|line| display_width(line)).max().unwrap_or(0);
        let last = longest.saturating_sub(rest.iter().map(|width| width + 2).sum()).min(widths[rest.len()]);
        lines[0].push(rest.iter().chain([&last]).map(|&width| "─".repeat(width)).collect::<Vec<_>>().join("  "));
    }
    lines
}
