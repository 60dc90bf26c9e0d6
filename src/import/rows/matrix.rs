//! From a matrix of rates or of probabilities to a model. Rows may be off by rounding, and by no more.

use super::Rows;
use crate::diag::{Diagnostic, Fallible, Span};
use crate::import::data::Matrix;
use crate::interval::Interval;
use crate::model::{Clock, Datum, Domain, Meaning, Model, Variable};
use crate::quantity::{Binary, Comparison, Real, Unary};

/// A row's sum may miss by its largest entry over this.
const TOLERANCE: i64 = 1_000_000;

type Entries<'a> = &'a [(usize, Real)];

/// `start` is the first state, counted from 1, with the place where it was given.
pub fn from_matrix(matrix: &Matrix, clock: Clock, start: (Real, Span), span: Span) -> Fallible<Model> {
    let n_states = matrix.rows.len();
    if n_states == 0 || n_states != matrix.n_columns {
        let name = matrix.file.as_ref().map_or("this one".to_owned(), |(name, _)| format!("`{name}`"));
        let message = format!("the matrix must be square, but {name} is {n_states} by {}", matrix.n_columns);
        return Err(Diagnostic::new(span, message));
    }
    check_entries(matrix, clock, span)?;
    let is_bare = clock == Clock::Continuous && (0..n_states).all(|state| matrix.entry(state, state).is_zero());
    let wanted = Real::from(clock == Clock::Discrete);
    let mut rows = Rows::with_capacity(n_states);
    for (state, entries) in matrix.rows.iter().enumerate() {
        let shortfall = if is_bare { Real::ZERO } else { difference(&wanted, &total(entries)) };
        if !is_rounding(&shortfall, entries) {
            return Err(wrong_sum(matrix, state, &wanted, span));
        }
        rows.push(match clock {
            Clock::Continuous => entries.iter().filter(|(target, _)| *target != state).cloned().collect(),
            Clock::Discrete => mended(entries.clone(), state, &shortfall),
        });
    }
    let domain = Domain::between(1, n_states as i64);
    let variable = Variable { name: "s".into(), index: None, domain, meaning: Meaning::INTEGER, initial: 1 };
    let name = if clock == Clock::Continuous { "generator_from" } else { "chain_from" };
    Ok(super::model(name, span, variable.starting_at(&Datum::Number(start.0), start.1)?, clock, rows))
}

fn check_entries(matrix: &Matrix, clock: Clock, span: Span) -> Fallible<()> {
    for (row, entries) in matrix.rows.iter().enumerate() {
        for (column, value) in entries {
            let problem = match value {
                _ if value.exact().is_none() && !value.interval().is_finite() => "is not finite",
                _ if value.is_positive() || (clock == Clock::Continuous && *column == row) => continue,
                _ if value.is_negative() => "is negative",
                _ => "is too near 0 to tell whether the move can happen",
            };
            let message = format!("{} has {value} in column {}, which {problem}", matrix.describe(row), column + 1);
            let is_rate = clock == Clock::Discrete && *column == row && value.is_negative();
            let error = Diagnostic::new(span, message);
            return Err(if is_rate { error.with_help("a matrix of rates is for `generator_from`") } else { error });
        }
    }
    Ok(())
}

fn sum(a: &Real, b: &Real) -> Real {
    Binary::Add.apply(a, b).expect("the entries are finite")
}

fn difference(a: &Real, b: &Real) -> Real {
    Binary::Sub.apply(a, b).expect("the entries are finite")
}

fn total(entries: Entries) -> Real {
    entries.iter().fold(Real::ZERO, |total, (_, value)| sum(&total, value))
}

fn is_rounding(shortfall: &Real, entries: Entries) -> bool {
    let size = |x: &Real| Unary::Abs.apply(x).expect("every number has a size");
    let least = Binary::Mul.apply(&size(shortfall), &TOLERANCE.into()).expect("the entries are finite");
    least.is_zero() || entries.iter().any(|(_, x)| Comparison::LessOrEqual.decide(&least, &size(x)) == Some(true))
}

/// The diagonal takes up the shortfall, or the largest entry does if the diagonal might then be negative.
fn mended(mut entries: Vec<(usize, Real)>, state: usize, shortfall: &Real) -> Vec<(usize, Real)> {
    if shortfall.is_zero() {
        return entries;
    }
    let diagonal = entries.binary_search_by_key(&state, |entry| entry.0).unwrap_or_else(|place| {
        entries.insert(place, (state, Real::ZERO));
        place
    });
    let staying = sum(&entries[diagonal].1, shortfall);
    if staying.is_positive() || staying.is_zero() {
        entries[diagonal].1 = staying;
    } else {
        let by_size = |a: &&mut (usize, Real), b: &&mut (usize, Real)| b.1.estimate().total_cmp(&a.1.estimate());
        let (_, largest) = entries.iter_mut().min_by(by_size).expect("the row sums to about 1");
        *largest = sum(largest, shortfall);
    }
    entries.retain(|(_, value)| !value.is_zero());
    entries
}

fn wrong_sum(matrix: &Matrix, state: usize, wanted: &Real, span: Span) -> Diagnostic {
    let found = total(&matrix.rows[state]);
    let error = Diagnostic::new(span, format!("{} sums to {found}, not {wanted}", matrix.describe(state)));
    let mut columns = Rows::from(vec![Vec::new(); matrix.n_columns]);
    matrix.rows.iter().flatten().for_each(|(column, value)| columns[*column].push((0, value.clone())));
    let all_sum_to = |lines: &Rows, wanted: &Real| {
        lines.iter().all(|entries| is_rounding(&difference(wanted, &total(entries)), entries))
    };
    let is_near = (found.interval() - wanted.interval()).abs().hi() < 0.05;
    error.with_help(match wanted.is_zero() {
        _ if all_sum_to(&columns, wanted) => {
            "the columns do, so the matrix is transposed: a row holds the moves from a state"
        }
        true if all_sum_to(&matrix.rows, &Real::ONE) => "a matrix of probabilities is for `chain_from`",
        true => "with only zeros on the diagonal, it is filled in",
        false if found.interval() == Interval::ZERO => "a state that is never left has 1 on the diagonal",
        false if is_near => "if the figures were rounded, rescale them with `[row / sum(row) for row in P]`",
        false => "counts and percentages become probabilities with `[row / sum(row) for row in P]`",
    })
}
