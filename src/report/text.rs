//! Results and messages, for a person to read.

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, MietteError, MietteSpanContents, Severity,
    SourceCode, SourceSpan, SpanContents,
};

use super::grid::{Cell, grid};
use super::{as_matrix, as_table, digits, printable};
use crate::diag::{Diagnostic, Sources, Span};
use crate::expr::Name;
use crate::interp::{Check, Shown, Standing};
use crate::quantity::Status;

/// A list that is longer than this on one line gets a line for each item.
const MAX_LINE: usize = 90;
/// Of a longer list than this, only so many items are kept at each end.
const MAX_ITEMS: usize = 120;
const KEPT: usize = 10;
/// More of a source line than this is not worth quoting.
const MAX_QUOTED: usize = 400;

/// The status that all the numbers in a value have at least. `None` if they are all exact, so that it goes without saying.
fn status(value: &Shown) -> Option<Status> {
    match value {
        Shown::Number(x) if x.status() == Status::Certified && x.real().short_decimal(30).is_some() => None,
        Shown::Number(x) => Some(x.status()),
        Shown::Range(range) => Some(range.whole().status()),
        Shown::Truth(_) | Shown::Text(_) | Shown::Blank => None,
        Shown::List(items) => items.iter().filter_map(status).reduce(Status::and),
        Shown::Record(fields) => fields.iter().filter_map(|(_, value)| status(value)).reduce(Status::and),
    }
}

fn inline(value: &Shown) -> String {
    match value {
        Shown::Number(x) => digits::number(x),
        Shown::Range(range) => digits::range(range.whole().lo(), range.whole().hi()),
        Shown::Truth(truth) => truth.to_string(),
        Shown::Text(text) => printable(text),
        Shown::Blank => String::new(),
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

/// Assumptions are numbered from 1, in the order in which they were made.
fn worth(status: Status) -> String {
    status.assumptions().fold(status.name().to_owned(), |text, k| format!("{text} #{}", k + 1))
}

fn tag(value: &Shown) -> String {
    status(value).map_or(String::new(), |status| format!("({})", worth(status)))
}

pub fn result(name: &str, value: &Shown) -> String {
    let text = named(&printable(name), value).join("\n");
    if !is_cut(value) {
        return text;
    }
    let name = if name.chars().all(|c| c.is_alphanumeric() || c == '_') { name } else { "…" };
    let extension = if matches!(value, Shown::List(_)) { "csv" } else { "json" };
    format!("{text}\n  `show save({name}, \"all.{extension}\")` writes all of it")
}

fn named(name: &str, value: &Shown) -> Vec<String> {
    let heading = |tag: String| format!("{name} = {tag}").trim_end().to_owned();
    let (heading, body) = match (value, list_lines(value)) {
        (Shown::Record(fields), _) if status(value).is_some() || fields.iter().any(|field| is_table(&field.1)) => {
            (heading(String::new()), record_lines(fields))
        }
        (_, Some(lines)) => (heading(tag(value)), lines),
        _ => (heading(format!("{}  {}", inline(value), tag(value))), Vec::new()),
    };
    std::iter::once(heading).chain(body.iter().map(|line| format!("  {line}").trim_end().to_owned())).collect()
}

fn is_table(value: &Shown) -> bool {
    matches!(value, Shown::List(items) if as_table(items).is_some())
}

/// A line for each field, except that a table gets a block.
fn record_lines(fields: &[(Name, Shown)]) -> Vec<String> {
    let row = |(name, value): &(Name, Shown)| {
        [printable(name), inline(value), tag(value)]
            .into_iter()
            .filter(|cell| !cell.is_empty())
            .map(Cell::text)
            .collect()
    };
    let mut lines = grid(None, fields.iter().filter(|field| !is_table(&field.1)).map(row).collect()).into_iter();
    let field = |(name, value): &(Name, Shown)| match is_table(value) {
        true => named(&printable(name), value),
        false => Vec::from_iter(lines.next()),
    };
    fields.iter().flat_map(field).collect()
}

/// The lines of a table, or of a list that is too long for one.
fn list_lines(value: &Shown) -> Option<Vec<String>> {
    let Shown::List(items) = value else { return None };
    let cell =
        |value: &Shown| Cell { text: inline(value), is_number: matches!(value, Shown::Number(_) | Shown::Range(_)) };
    let rows = |noun: &str, row: &dyn Fn(usize) -> Vec<Cell>| {
        let cut = || vec![Cell::text(cut_note(items.len(), noun))];
        places(items.len()).map(|place| place.map_or_else(cut, row)).collect()
    };
    if let Some(table) = as_table(items) {
        let header = table[0].iter().map(|(name, _)| printable(name)).collect();
        return Some(grid(Some(header), rows("more rows", &|k| table[k].iter().map(|field| cell(&field.1)).collect())));
    }
    let place = |k: usize| Cell::text(format!("[{}]", k + 1));
    (inline(value).chars().count() > MAX_LINE).then(|| match as_matrix(items) {
        Some(matrix) => {
            let entries = |k: usize| places(matrix[k].len()).map(move |j| j.map(|j| (k, j)));
            let entry =
                |at: Option<(usize, usize)>| at.map_or(Cell::text("…".to_owned()), |(k, j)| cell(&matrix[k][j]));
            grid(None, rows("more rows", &|k| std::iter::once(place(k)).chain(entries(k).map(entry)).collect()))
        }
        None => grid(None, rows("more", &|k| vec![place(k), cell(&items[k])])),
    })
}

pub fn check(check: &Check) -> String {
    let verdict = format!("{}: {}", check.standing.name(), printable(&check.claim));
    match (&check.reason, check.standing) {
        (Some(reason), _) => format!("{verdict}\n  {}", printable(reason)),
        (None, Standing::Holds) => format!("{verdict}  ({})", worth(check.status)),
        (None, Standing::Assumed) => format!("{verdict}  ({})", worth(check.status)),
        (None, _) => verdict,
    }
}

/// A message with its source line, its label and its hint.
pub fn diagnostic(diagnostic: &Diagnostic, is_error: bool, sources: &Sources) -> String {
    let (heading, span) = (if is_error { "error" } else { "warning" }, diagnostic.span());
    let mut message = MietteDiagnostic::new(printable(diagnostic.message())).with_severity(Severity::Advice);
    message.help = diagnostic.help().map(printable);
    let mut theme = GraphicalTheme::unicode_nocolor();
    theme.characters.advice = format!("{heading}:");
    let report = if span == Span::default() {
        miette::Report::new(message)
    } else {
        let (source, range) = (sources.of(span), span.range());
        let (line, column) = source.position(span);
        let line_start = source.text[..range.start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = source.text[range.start..].find('\n').map_or(source.text.len(), |at| range.start + at);
        if line_end - line_start > MAX_QUOTED {
            message.message = format!("{}:{line}:{column}: {}", printable(&source.name), message.message);
            miette::Report::new(message)
        } else {
            // Only the line itself is quoted. Each byte that a terminal would obey becomes a space, which keeps the places.
            let blanked = |c: char| {
                if printable(&c.to_string()).starts_with('\\') && !matches!(c, '\\' | '\t') {
                    " ".repeat(c.len_utf8())
                } else {
                    c.into()
                }
            };
            let text = source.text[line_start..line_end].chars().map(blanked).collect::<String>() + " ";
            let width = (range.end.min(line_end) - range.start).max(1);
            let label = LabeledSpan::new(diagnostic.label().map(printable), range.start - line_start, width);
            let quoted = QuotedLine { name: printable(&source.name), text, line, column };
            miette::Report::new(message.with_label(label)).with_source_code(quoted)
        }
    };
    let mut rendered = String::new();
    let handler =
        GraphicalReportHandler::new_themed(theme).with_context_lines(0).with_wrap_lines(false).with_links(false);
    handler.render_report(&mut rendered, report.as_ref()).expect("writing to a string cannot fail");
    rendered.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

/// One whole line of a file, whatever part of it is asked for. `line` and `column` count from 1.
struct QuotedLine {
    name: String,
    text: String,
    line: usize,
    column: usize,
}

impl SourceCode for QuotedLine {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let (name, bytes) = (self.name.clone(), self.text.as_bytes());
        Ok(Box::new(MietteSpanContents::new_named(
            name,
            bytes,
            (0..bytes.len()).into(),
            self.line - 1,
            self.column - 1,
            1,
        )))
    }
}
