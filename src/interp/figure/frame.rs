//! Any value as tables of plain columns.

use indexmap::{IndexMap, IndexSet};

use crate::interp::outcome::{Shown, as_table};
use crate::quantity::{Quantity, nearest};

/// The columns of one table, by name.
pub struct Frame<'a> {
    pub name: String,
    pub columns: IndexMap<String, Vec<Cell<'a>>>,
}

#[derive(Clone)]
pub enum Cell<'a> {
    Number(&'a Quantity),
    Range(&'a Quantity),
    Plain(f64),
    Label(String),
    Blank,
}

impl Cell<'_> {
    /// The estimate, and the two ends.
    pub fn numbers(&self) -> Option<[f64; 3]> {
        match self {
            Cell::Number(x) | Cell::Range(x) => Some([x.value(), x.lo(), x.hi()]),
            Cell::Plain(x) => Some([*x; 3]),
            Cell::Label(_) | Cell::Blank => None,
        }
    }

    pub fn text(&self) -> String {
        match self {
            Cell::Label(text) => text.clone(),
            Cell::Number(x) if let Some(decimal) = x.real().short_decimal(8) => decimal,
            _ => self.numbers().map_or(String::new(), |[value, ..]| nearest(value, 4).to_string()),
        }
    }
}

pub fn has_labels(column: &[Cell]) -> bool {
    column.iter().any(|cell| matches!(cell, Cell::Label(_)))
}

pub fn has_ranges(column: &[Cell]) -> bool {
    column.iter().any(|cell| matches!(cell, Cell::Range(_)))
}

/// What has been put on an axis.
#[derive(Default)]
pub struct Marks {
    pub labels: IndexSet<String>,
    pub has_numbers: bool,
}

/// The numbers of each cell. A label is its place among those of the axis.
pub fn numbers(column: &[Cell], axis: &mut Marks) -> Vec<Option<[f64; 3]>> {
    if has_labels(column) {
        return column.iter().map(|cell| Some([axis.labels.insert_full(cell.text()).0 as f64; 3])).collect();
    }
    axis.has_numbers = true;
    column.iter().map(Cell::numbers).collect()
}

fn field<'a>(value: &'a Shown, name: &str) -> Option<&'a Shown> {
    let Shown::Record(fields) = value else { return None };
    fields.iter().find(|(own, _)| &**own == name).map(|(_, value)| value)
}

fn is_bound(value: &Shown) -> bool {
    field(value, "range").and(field(value, "bias")).is_some()
}

/// The cells in a value, each with a name made of the fields and places that lead to it. A bound is its range.
fn flatten<'a>(name: &str, value: &'a Shown, add: &mut dyn FnMut(&str, Cell<'a>)) {
    match value {
        Shown::Number(x) => add(name, Cell::Number(x)),
        Shown::Range(range) => add(name, Cell::Range(range.whole())),
        Shown::Truth(truth) => add(name, Cell::Plain(f64::from(*truth))),
        Shown::Text(text) => add(name, Cell::Label(text.clone())),
        Shown::Blank | Shown::Plot(_) => add(name, Cell::Blank),
        Shown::List(items) => {
            (1..).zip(items).for_each(|(k, item): (usize, _)| flatten(&format!("{name}[{k}]"), item, add))
        }
        Shown::Record(_) if is_bound(value) && name.is_empty() => {
            for own in ["eta", "range", "actual"] {
                field(value, own).into_iter().for_each(|inner| flatten(own, inner, add));
            }
        }
        Shown::Record(_) if is_bound(value) => {
            field(value, "range").into_iter().for_each(|range| flatten(name, range, add))
        }
        Shown::Record(fields) if name.is_empty() => fields.iter().for_each(|(own, inner)| flatten(own, inner, add)),
        Shown::Record(fields) => fields.iter().for_each(|(own, inner)| flatten(&format!("{name}.{own}"), inner, add)),
    }
}

pub fn frames(value: &Shown) -> Vec<Frame<'_>> {
    let is_list = |item: &Shown| matches!(item, Shown::List(_));
    match value {
        Shown::List(items) if items.iter().all(is_list) => {
            (1..).zip(items).map(|(k, item): (usize, _)| frame(k.to_string(), item)).collect()
        }
        Shown::Record(fields) if fields.iter().all(|(_, item)| is_list(item)) => {
            fields.iter().map(|(name, item)| frame(name.to_string(), item)).collect()
        }
        _ => vec![frame(String::new(), value)],
    }
}

/// A list has a row for each item. Anything else has a row for each number in it.
fn frame(name: String, value: &Shown) -> Frame<'_> {
    let mut columns: IndexMap<String, Vec<Cell>> = IndexMap::new();
    let Shown::List(items) = value else {
        let mut rows = (Vec::new(), Vec::new());
        flatten("", value, &mut |own, cell| {
            if cell.numbers().is_some() && !(own == "eta" && is_bound(value)) {
                rows.extend([(Cell::Label(own.to_owned()), cell)]);
            }
        });
        return Frame { name, columns: [(String::new(), rows.0), ("value".to_owned(), rows.1)].into() };
    };
    let own_name = if as_table(items).is_some() || items.iter().all(is_bound) { "" } else { "value" };
    for (row, item) in items.iter().enumerate() {
        flatten(own_name, item, &mut |own, cell| {
            let place = columns.get_index_of(own).unwrap_or_else(|| columns.insert_full(own.to_owned(), Vec::new()).0);
            columns[place].resize(row, Cell::Blank);
            columns[place].push(cell);
        });
    }
    columns.values_mut().for_each(|column| column.resize(items.len(), Cell::Blank));
    if columns.len() == 1 || columns.first().is_some_and(|(_, first)| has_ranges(first)) {
        columns.shift_insert(0, "place".to_owned(), (1..=items.len()).map(|k| Cell::Plain(k as f64)).collect());
    }
    Frame { name, columns }
}
