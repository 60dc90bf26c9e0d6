//! A value as CSV, which `table` or `matrix` can read back.
//!
//! A number that is not a short exact decimal takes several columns: `x`, `x_lo`, `x_hi` and `x_status`, and
//! `x_stderr` or `x_assumes` if any in its column has one.

use std::io::{self, Write};

use indexmap::IndexMap;

use crate::import::data::{guarded, reads_as_text};
use crate::interp::Shown;
use crate::quantity::{Quantity, Status};
use crate::report::{as_matrix, digits};

/// The digits that tell any double from its neighbours.
const FULL_DIGITS: i32 = 17;
const MAX_EXACT_DIGITS: usize = 40;

/// The cells of each column, down to its last filled row. One that a row lacks is blank.
type Columns<'a> = IndexMap<String, Vec<&'a Shown>, hashbrown::DefaultHashBuilder>;

/// One column of the file, as what it writes for a cell of the value.
type Field<'a> = Box<dyn Fn(&Shown) -> String + 'a>;

pub fn write(value: &Shown, assumptions: &[String], out: &mut dyn Write) -> io::Result<()> {
    let rows = if let Shown::List(items) = value { &items[..] } else { std::slice::from_ref(value) };
    let mut builder = csv::WriterBuilder::new();
    if let Some(matrix) = as_matrix(rows).filter(|matrix| matrix.iter().copied().flatten().all(is_exact)) {
        let mut writer = builder.from_writer(out);
        matrix.iter().try_for_each(|row| writer.write_record(row.iter().map(|entry| cell(entry, false))))?;
        return writer.flush();
    }

    let mut columns = Columns::default();
    for (row, item) in rows.iter().enumerate() {
        let mut name = if matches!(item, Shown::Record(_)) { String::new() } else { "value".to_owned() };
        flatten(item, row, &mut name, &mut columns)?;
    }
    let mut fields = IndexMap::new();
    for (name, cells) in &columns {
        for (suffix, field) in self::fields(cells, assumptions) {
            if fields.insert(format!("{name}{suffix}"), (cells, field)).is_some() {
                return Err(clash(&format!("{name}{suffix}")));
            }
        }
    }
    // With one column, no comma shows that a semicolon or a tab in a text parts nothing.
    let style = if fields.len() == 1 { csv::QuoteStyle::NonNumeric } else { csv::QuoteStyle::Necessary };
    let mut writer = builder.quote_style(style).from_writer(out);
    if fields.is_empty() {
        return Ok(());
    }
    writer.write_record(fields.keys().map(|name| guarded(name, false)))?;
    for row in 0..rows.len() {
        writer.write_record(fields.values().map(|(cells, field)| field(cells.get(row).unwrap_or(&&Shown::Blank))))?;
    }
    writer.flush()
}

fn clash(name: &str) -> io::Error {
    io::Error::other(format!("two of its columns would be named `{name}`; rename a field, or save it as JSON"))
}

/// What is inside a field gets columns of its own, such as `risk_range` or `x_2`.
fn flatten<'a>(value: &'a Shown, row: usize, name: &mut String, columns: &mut Columns<'a>) -> io::Result<()> {
    let mut part = |own: &str, value: &'a Shown| {
        let outer = name.len();
        name.extend([if outer == 0 { "" } else { "_" }, own]);
        flatten(value, row, name, columns).map(|()| name.truncate(outer))
    };
    match value {
        Shown::Record(fields) => fields.iter().try_for_each(|(own, value)| part(own, value)),
        Shown::List(items) => (1..).zip(items).try_for_each(|(place, item): (usize, _)| part(&place.to_string(), item)),
        _ => {
            let place = columns.get_index_of(name).unwrap_or_else(|| columns.insert_full(name.clone(), Vec::new()).0);
            let cells = &mut columns[place];
            if cells.len() > row {
                return Err(clash(name));
            }
            cells.resize(row, &Shown::Blank);
            cells.push(value);
            Ok(())
        }
    }
}

fn number(cell: &Shown) -> Option<&Quantity> {
    match cell {
        Shown::Number(x) => Some(x),
        Shown::Range(range) => Some(range.whole()),
        _ => None,
    }
}

fn exact(x: &Quantity) -> Option<String> {
    x.real().short_decimal(MAX_EXACT_DIGITS)
}

fn is_exact(cell: &Shown) -> bool {
    matches!(cell, Shown::Number(x) if x.status() == Status::Certified && (x.real().integer().is_some() || exact(x).is_some()))
}

fn float(x: f64) -> String {
    if x == 0.0 || (1e-5..1e16).contains(&x.abs()) { format!("{x}") } else { format!("{x:e}") }
}

fn cell(value: &Shown, has_other_text: bool) -> String {
    match (value, number(value)) {
        (_, Some(x)) => exact(x).unwrap_or_else(|| float(x.value())),
        (Shown::Text(text), _) => guarded(text, has_other_text),
        (Shown::Truth(truth), _) => truth.to_string(),
        _ => String::new(),
    }
}

/// The columns of the file for one of the value, each with what its name ends in.
fn fields<'a>(cells: &[&Shown], assumptions: &'a [String]) -> Vec<(&'static str, Field<'a>)> {
    let has_text = cells.iter().any(|cell| matches!(cell, Shown::Text(text) if reads_as_text(text.trim())));
    let mut fields: Vec<(_, Field)> = vec![("", Box::new(move |value| cell(value, has_text)))];
    let mut add = |suffix, part: Box<dyn Fn(&Quantity) -> String + 'a>| {
        fields.push((suffix, Box::new(move |cell| number(cell).map(&part).unwrap_or_default())));
    };
    if cells.iter().any(|cell| number(cell).is_some() && !is_exact(cell)) {
        // Decimal ends are rounded outward, so that they still enclose the number.
        add("_lo", Box::new(|x| exact(x).unwrap_or_else(|| digits::significant(x.lo(), FULL_DIGITS, false))));
        add("_hi", Box::new(|x| exact(x).unwrap_or_else(|| digits::significant(x.hi(), FULL_DIGITS, true))));
        add("_status", Box::new(|x| x.status().name().to_owned()));
    }
    let mut numbers = cells.iter().filter_map(|cell| number(cell));
    if numbers.clone().any(|x| x.stderr().is_some()) {
        add("_stderr", Box::new(|x| x.stderr().map(float).unwrap_or_default()));
    }
    if numbers.any(|x| matches!(x.status(), Status::Assumed(_))) {
        let claims = |x: &Quantity| x.status().assumptions().map(|k| &*assumptions[k]).collect::<Vec<_>>().join("; ");
        add(
            "_assumes",
            Box::new(move |x| {
                Some(claims(x)).filter(|text| !text.is_empty()).map_or_else(String::new, |text| guarded(&text, true))
            }),
        );
    }
    fields
}
