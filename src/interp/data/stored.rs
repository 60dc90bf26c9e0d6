//! A table or a matrix from a file. To a script it is a list of rows, but it is written out as one only if it must be:
//! a column, a length or a model needs far less.

use std::sync::Arc;

use crate::cache::Cache;
use crate::diag::{Diagnostic, Fallible, Span, listed};
use crate::expr::{Name, position_in};
use crate::import::data::{Matrix, Table};
use crate::interp::Evaluation;
use crate::interp::lists::MAX_LIST;
use crate::interp::value::{Record, Value};
use crate::quantity::{Binary, Real, Status};
use crate::syntax::ast::Ident;

pub struct Stored {
    contents: Contents,
    rows: Cache<Arc<[Value]>>,
}

enum Contents {
    Table(Arc<Table>, Vec<Cache<Column>>),
    Matrix(Arc<Matrix>),
}

struct Column {
    cells: Arc<[Value]>,
    first_blank: Option<usize>,
}

/// An empty cell of a table. It is an error to take it out of its row.
#[derive(Clone)]
pub struct Blank {
    table: Arc<Table>,
    row: usize,
    column: usize,
}

impl Blank {
    pub fn error(&self) -> Diagnostic {
        self.table.blank_cell(self.row, self.column)
    }
}

impl Stored {
    pub(super) fn table(table: Table) -> Arc<Stored> {
        let columns = table.names.iter().map(|_| Cache::default()).collect();
        Arc::new(Stored { contents: Contents::Table(Arc::new(table), columns), rows: Cache::default() })
    }

    pub(super) fn matrix(matrix: Matrix) -> Arc<Stored> {
        Arc::new(Stored { contents: Contents::Matrix(Arc::new(matrix)), rows: Cache::default() })
    }

    pub(super) fn as_matrix(&self) -> Option<&Arc<Matrix>> {
        if let Contents::Matrix(matrix) = &self.contents { Some(matrix) } else { None }
    }

    pub fn column_names(&self) -> Vec<Name> {
        if let Contents::Table(table, _) = &self.contents { table.names.clone() } else { Vec::new() }
    }

    pub fn n_rows(&self) -> usize {
        match &self.contents {
            Contents::Table(table, _) => table.n_rows(),
            Contents::Matrix(matrix) => matrix.rows.len(),
        }
    }

    /// A matrix times or over an exact number, which keeps its zeros. `None` for any other arithmetic.
    pub fn scaled(&self, op: Binary, factor: &Value) -> Option<Value> {
        let factor = factor.as_quantity().filter(|x| x.status() == Status::Certified && x.real().exact().is_some())?;
        let matrix =
            self.as_matrix().filter(|_| matches!(op, Binary::Mul | Binary::Div) && !factor.real().is_zero())?;
        let mut scaled = Matrix::clone(matrix);
        for (_, value) in scaled.rows.iter_mut().flatten() {
            *value = op.apply(value, factor.real()).ok()?;
        }
        Some(Value::Stored(Stored::matrix(scaled)))
    }
}

fn is_too_large(matrix: &Matrix) -> bool {
    matrix.rows.len() * matrix.n_columns > MAX_LIST
}

fn dense_row(matrix: &Matrix, row: usize) -> Value {
    let mut values = vec![Value::from(Real::ZERO); matrix.n_columns];
    matrix.rows[row].iter().for_each(|(column, value)| values[*column] = value.clone().into());
    Value::List(values.into())
}

impl Evaluation<'_> {
    /// The same value, with a stored one written out.
    pub fn written_out(&mut self, value: Value, span: Span) -> Fallible<Value> {
        let Value::Stored(stored) = &value else { return Ok(value) };
        let rows = stored.rows.try_get(|| match &stored.contents {
            Contents::Table(table, caches) => {
                self.step(table.n_rows() * caches.len(), span)?;
                let column = |(place, cache)| self.column(table, place, cache);
                let columns = caches.iter().enumerate().map(column).collect::<Fallible<Vec<_>>>()?;
                let names: Arc<[Name]> = table.names.as_slice().into();
                let record = |row: usize| {
                    let values = columns.iter().map(|column| column.cells[row].clone()).collect();
                    Value::Record(Record { names: Arc::clone(&names), values })
                };
                Ok((0..table.n_rows()).map(record).collect())
            }
            Contents::Matrix(matrix) if is_too_large(matrix) => {
                let size = format!("{} by {}", matrix.rows.len(), matrix.n_columns);
                Err(Diagnostic::new(span, format!("a matrix of {size} is past the limit of {MAX_LIST} for this use"))
                    .with_help("it can be indexed, scaled, and given to `generator_from` or `chain_from`"))
            }
            Contents::Matrix(matrix) => Ok((0..matrix.rows.len()).map(|row| dense_row(matrix, row)).collect()),
        })?;
        Ok(Value::List(Arc::clone(&rows)))
    }

    fn column(&mut self, table: &Arc<Table>, column: usize, cache: &Cache<Column>) -> Fallible<Arc<Column>> {
        cache.try_get(|| {
            let blank = |row: usize| Value::Blank(Blank { table: Arc::clone(table), row, column });
            let data = table.column(column, &mut self.warnings)?.enumerate();
            let cells: Arc<[Value]> = data.map(|(row, datum)| datum.map_or_else(|| blank(row), Value::from)).collect();
            Ok(Column { first_blank: cells.iter().position(|cell| matches!(cell, Value::Blank(_))), cells })
        })
    }

    pub fn stored_field(&mut self, stored: &Arc<Stored>, field: &Ident) -> Fallible<Value> {
        let Contents::Table(table, caches) = &stored.contents else {
            return self
                .written_out(Value::Stored(Arc::clone(stored)), field.span)
                .and_then(|rows| self.field(&rows, field));
        };
        let place = self.column_named(table, field)?;
        let column = self.column(table, place, &caches[place])?;
        column.first_blank.map_or(Ok(Value::List(Arc::clone(&column.cells))), |row| Err(table.blank_cell(row, place)))
    }

    /// A name in another letter case will do, with a warning, if only one column has it.
    fn column_named(&mut self, table: &Table, field: &Ident) -> Fallible<usize> {
        let (names, file) = (&table.names, &table.origin().name);
        if let Some(place) = names.iter().position(|name| *name == field.name) {
            return Ok(place);
        }
        let error = Diagnostic::new(field.span, format!("`{file}` has no column `{}`", field.name));
        let mut alike = (0..names.len()).filter(|&place| names[place].to_lowercase() == field.name.to_lowercase());
        let (Some(place), None) = (alike.next(), alike.next()) else {
            return Err(error
                .with_help(format!("its columns are: {}", listed(names, "and")))
                .suggesting(&field.name, names));
        };
        self.warnings.push(error.reworded(|problem| format!("{problem}, so `{}` is used", names[place])));
        Ok(place)
    }

    pub fn stored_index(&mut self, stored: &Arc<Stored>, index: &Value, span: Span) -> Fallible<Value> {
        match (stored.as_matrix(), index.as_quantity()) {
            (Some(matrix), Some(row)) if is_too_large(matrix) => {
                self.step(matrix.n_columns, span)?;
                Ok(dense_row(matrix, position_in(&self.strip(&row), matrix.rows.len(), span)?))
            }
            _ => self
                .written_out(Value::Stored(Arc::clone(stored)), span)
                .and_then(|rows| self.index(&rows, index, span)),
        }
    }
}
