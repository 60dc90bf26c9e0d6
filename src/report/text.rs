//! Results, for a person to read.

use nu_ansi_term::Color;

use super::grid::{Cell, grid};
use super::{as_matrix, digits, picture, printable, worth};
use crate::expr::Name;
use crate::interp::{Check, Shown, Standing, as_table};
use crate::quantity::Status;

/// A list that is longer than this on one line gets a line for each item.
const MAX_LINE: usize = 90;
/// Of a longer list than this, only so many items are kept at each end.
const MAX_ITEMS: usize = 120;
const KEPT: usize = 10;

fn inline(value: &Shown) -> String {
    match value {
        Shown::Number(x) => digits::number(x),
        Shown::Range(range) => digits::range(range.whole().lo(), range.whole().hi()),
        Shown::Truth(truth) => truth.to_string(),
        Shown::Text(text) => printable(text),
        Shown::Blank => String::new(),
        Shown::Plot(plot) => format!("a plot of {}", printable(&plot.figure.title)),
        Shown::List(items) => {
            let item =
                |place: Option<usize>| place.map_or_else(|| cut_note(items.len(), "more"), |k| inline(&items[k]));
            format!("[{}]", places(items.len()).map(item).collect::<Vec<_>>().join(", "))
        }
        Shown::Record(fields) => {
            let field = |(name, value): &(Name, Shown)| format!("{} = {}", printable(name), inline(value));
            format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
    }
}

/// The places of the items that are printed, with `None` where the middle of a long list is left out.
fn places(len: usize) -> impl Iterator<Item = Option<usize>> {
    let (head, tail) = if len > MAX_ITEMS { (KEPT, len - KEPT) } else { (len, len) };
    (0..head).map(Some).chain((head < tail).then_some(None)).chain((tail..len).map(Some))
}

fn cut_note(len: usize, noun: &str) -> String {
    format!("… {} {noun} …", len - 2 * KEPT)
}

fn is_cut(value: &Shown) -> bool {
    match value {
        Shown::List(items) => items.len() > MAX_ITEMS || items.iter().any(is_cut),
        Shown::Record(fields) => fields.iter().any(|(_, value)| is_cut(value)),
        _ => false,
    }
}

fn badge(status: Status) -> String {
    let colour = if status == Status::Certified { Color::Green } else { Color::Yellow };
    colour.paint(format!("({})", worth(status))).to_string()
}

fn tag(value: &Shown) -> String {
    value.status().map_or(String::new(), badge)
}

/// Prose is wrapped, and a plot is drawn, to `width` columns.
pub fn result(name: &str, value: &Shown, width: usize) -> String {
    if let Shown::Plot(plot) = value {
        return picture::terminal::draw(&plot.figure, width);
    }
    let text = named(&printable(name), value, width).join("\n");
    if !is_cut(value) {
        return text;
    }
    let name = if name.chars().count() <= 40 { printable(name) } else { "…".to_owned() };
    let extension = if matches!(value, Shown::List(_)) { "csv" } else { "json" };
    format!("{text}\n  `save({name}, \"all.{extension}\")` writes all of it")
}

fn named(name: &str, value: &Shown, width: usize) -> Vec<String> {
    let (heading, width) = (|tag: String| format!("{name} = {tag}").trim_end().to_owned(), width.saturating_sub(2));
    let (heading, body) = match (value, list_lines(value, width)) {
        (Shown::Record(fields), _) if is_block(value) => (heading(String::new()), record_lines(fields, width)),
        (_, Some(lines)) => (heading(tag(value)), lines),
        _ => (heading(format!("{}  {}", inline(value), tag(value))), Vec::new()),
    };
    std::iter::once(heading).chain(body.iter().map(|line| format!("  {line}").trim_end().to_owned())).collect()
}

/// Whether it takes lines of its own.
fn is_block(value: &Shown) -> bool {
    match value {
        Shown::List(items) => as_table(items).is_some(),
        Shown::Record(fields) => {
            value.status().is_some() || fields.iter().any(|field| is_block(&field.1)) || inline(value).len() > MAX_LINE
        }
        _ => false,
    }
}

fn record_lines(fields: &[(Name, Shown)], width: usize) -> Vec<String> {
    let row = |(name, value): &(Name, Shown)| {
        let cells = [printable(name), inline(value), tag(value)];
        cells.into_iter().filter(|cell| !cell.is_empty()).map(Cell::text).collect()
    };
    let mut rows = grid(None, fields.iter().filter(|field| !is_block(&field.1)).map(row).collect(), width).into_iter();
    let field = |(name, value): &(Name, Shown)| match is_block(value) {
        true => named(&printable(name), value, width),
        false => rows.next().unwrap_or_default(),
    };
    fields.iter().flat_map(field).collect()
}

/// The lines of a table, or of a list that is too long for one.
fn list_lines(value: &Shown, width: usize) -> Option<Vec<String>> {
    let Shown::List(items) = value else { return None };
    let cell =
        |value: &Shown| Cell { text: inline(value), is_number: matches!(value, Shown::Number(_) | Shown::Range(_)) };
    let rows = |noun: &str, row: &dyn Fn(usize) -> Vec<Cell>| {
        let cut = || vec![Cell::text(cut_note(items.len(), noun))];
        places(items.len()).map(|place| place.map_or_else(cut, row)).collect()
    };
    if let Some(table) = as_table(items) {
        let header = table[0].iter().map(|(name, _)| printable(name)).collect();
        return Some(
            grid(Some(header), rows("more rows", &|k| table[k].iter().map(|field| cell(&field.1)).collect()), width)
                .concat(),
        );
    }
    let place = |k: usize| Cell::text(format!("[{}]", k + 1));
    (inline(value).chars().count() > MAX_LINE).then(|| match as_matrix(items) {
        Some(matrix) => {
            let entries = |k: usize| places(matrix[k].len()).map(move |j| j.map(|j| (k, j)));
            let entry =
                |at: Option<(usize, usize)>| at.map_or(Cell::text("…".to_owned()), |(k, j)| cell(&matrix[k][j]));
            grid(
                None,
                rows("more rows", &|k| std::iter::once(place(k)).chain(entries(k).map(entry)).collect()),
                usize::MAX,
            )
            .concat()
        }
        None => grid(None, rows("more", &|k| vec![place(k), cell(&items[k])]), width).concat(),
    })
}

pub fn check(check: &Check) -> String {
    let colour = match check.standing {
        Standing::Holds => Color::Green,
        Standing::Fails => Color::Red,
        Standing::Undecided | Standing::Assumed => Color::Yellow,
    };
    let verdict = format!("{}: {}", colour.bold().paint(check.standing.name()), printable(&check.claim));
    match (&check.reason, check.standing) {
        (Some(reason), _) => format!("{verdict}\n  {}", printable(reason)),
        (None, Standing::Holds | Standing::Assumed) => format!("{verdict}  {}", badge(check.status)),
        (None, _) => verdict,
    }
}
