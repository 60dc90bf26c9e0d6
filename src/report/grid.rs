//! Rows of cells in aligned columns.

use unicode_width::UnicodeWidthStr;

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

/// A header gets a rule under it. The last cell of a short row runs on, and does not widen its column.
pub fn grid(header: Option<Vec<String>>, mut rows: Vec<Vec<Cell>>) -> Vec<String> {
    let n_columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    for column in 0..n_columns {
        let most = rows.iter().filter_map(|row| row.get(column)?.lead()).max().unwrap_or(0);
        for cell in rows.iter_mut().filter_map(|row| row.get_mut(column)) {
            cell.text.insert_str(0, &" ".repeat(cell.lead().map_or(0, |lead| most - lead)));
        }
    }
    let mut rows: Vec<Vec<String>> =
        rows.into_iter().map(|row| row.into_iter().map(|cell| cell.text).collect()).collect();
    let width = |column: usize| {
        let counted = header.iter().chain(&rows).filter(|row| row.len() == n_columns || column + 1 < row.len());
        counted.map(|row| row[column].width()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..n_columns).map(width).collect();
    if let Some(header) = header {
        rows.splice(..0, [header, widths.iter().map(|&width| "─".repeat(width)).collect()]);
    }
    let padded = |(cell, width): (&String, &usize)| cell.clone() + &" ".repeat(width.saturating_sub(cell.width()));
    rows.iter().map(|row| row.iter().zip(&widths).map(padded).collect::<Vec<_>>().join("  ")).collect()
}
