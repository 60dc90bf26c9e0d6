//! The maximum-likelihood chain or generator of an observed sequence: each count of moves from a state, over the steps
//! or the time that were spent there.

use hashbrown::HashMap;
use indexmap::IndexSet;

use super::Rows;
use crate::diag::{Diagnostic, Fallible, Span};
use crate::model::{Clock, Datum, Domain, Meaning, Model, Sample, Variable};
use crate::quantity::{Binary, Real};

/// `times` says when each state was entered, and where that list was written.
pub fn fit(seen: &[Datum], times: Option<(&[Real], Span)>, span: Span) -> Fallible<Model> {
    if let Some((times, span)) = times.filter(|(times, _)| times.len() != seen.len()) {
        return Err(Diagnostic::new(span, format!("there are {} states, but {} times", seen.len(), times.len())));
    }
    if seen.len() < 2 {
        return Err(Diagnostic::new(span, "`fit` needs a sequence of at least two states"));
    }
    let (meaning, seen) = encoded(seen, span)?;
    let mut codes: Vec<i64> = seen.iter().copied().collect::<hashbrown::HashSet<_>>().into_iter().collect();
    codes.sort_unstable();
    let name = |state: usize| meaning.datum(&codes[state].into());
    let states: Vec<usize> = seen.iter().map(|code| codes.partition_point(|other| other < code)).collect();
    let mut counts = HashMap::<(usize, usize), usize>::new();
    for pair in states.windows(2).filter(|pair| times.is_none() || pair[0] != pair[1]) {
        *counts.entry((pair[0], pair[1])).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_unstable();

    // Every state but the last one seen is left, on the way to it.
    let last = states[states.len() - 1];
    if !counts.iter().any(|&((from, to), _)| from == last && to != last) {
        let message = format!("`{}` is never left, so the record does not say what follows it", name(last));
        return Err(Diagnostic::new(span, message).with_help("end the record before it, or write the model by hand"));
    }
    let mut spent = vec![Real::ZERO; codes.len()];
    for (k, &state) in states[..states.len() - 1].iter().enumerate() {
        let stay = times.map_or(Ok(Real::ONE), |(times, span)| stay(times, k, span))?;
        spent[state] = Binary::Add.apply(&spent[state], &stay).expect("times are finite");
    }
    if let Some(state) = spent.iter().position(|time| !time.is_positive()) {
        let message = format!("no time is spent in `{}`, so its rates would be infinite", name(state));
        return Err(Diagnostic::new(times.map_or(span, |(_, span)| span), message));
    }

    let mut rows = Rows::from(vec![Vec::new(); codes.len()]);
    for &((from, to), count) in &counts {
        rows[from].push((to, Binary::Div.apply(&(count as i64).into(), &spent[from]).expect("the time is positive")));
    }
    let rarest = counts.iter().min_by_key(|(_, count)| count);
    let sample = Sample {
        length: spent.iter().fold(Real::ZERO, |total, time| Binary::Add.apply(&total, time).expect("times are finite")),
        rarest: rarest.map(|&((from, to), count)| (format!("`{}` to `{}`", name(from), name(to)), count)),
    };
    let clock = if times.is_some() { Clock::Continuous } else { Clock::Discrete };
    let (lo, hi) = (codes[0], codes[codes.len() - 1]);
    let is_range = hi - lo + 1 == codes.len() as i64 && !matches!(&meaning, Meaning::Number(unit) if !unit.is_one());
    let domain = if is_range { Domain::between(lo, hi) } else { Domain::Set(codes.into()) };
    let variable = Variable { name: "s".into(), index: None, domain, meaning, initial: seen[0] };
    Ok(Model { sample: Some(sample), ..super::model("fit", span, variable, clock, rows) })
}

/// The code of each value. Labels are numbered as they first appear, and numbers count their common denominator.
fn encoded(seen: &[Datum], span: Span) -> Fallible<(Meaning, Vec<i64>)> {
    let kind = std::mem::discriminant::<Datum>;
    if let Some(k) = seen.iter().position(|datum| kind(datum) != kind(&seen[0])) {
        let entries = format!("entry {}, `{}`, is unlike the first", k + 1, seen[k]);
        return Err(Diagnostic::new(span, format!("the states must be all numbers or all labels, but {entries}")));
    }
    let unfit = |datum: &Datum| {
        Diagnostic::new(span, format!("a state must be an exact number of at most 18 digits, but one is {datum}"))
            .with_help("group the values into classes, with `floor` for example")
    };
    let meaning = match seen[0] {
        Datum::Label(_) => {
            let mut labels = IndexSet::<_, hashbrown::DefaultHashBuilder>::default();
            let names = seen.iter().filter_map(|datum| if let Datum::Label(name) = datum { Some(name) } else { None });
            let places = names.map(|name| labels.insert_full(name).0 as i64).collect();
            return Ok((Meaning::Label(labels.into_iter().cloned().collect()), places));
        }
        Datum::Number(_) => {
            let numbers = seen.iter().filter_map(|datum| if let Datum::Number(x) = datum { Some(x) } else { None });
            Meaning::of_numbers(numbers).map_err(|x| unfit(&Datum::Number(x.clone())))?
        }
        Datum::Truth(_) => Meaning::Truth,
    };
    let code = |datum| {
        meaning.code(datum).filter(|&code| Domain::Range(None, None).contains(code)).ok_or_else(|| unfit(datum))
    };
    let codes = seen.iter().map(code).collect::<Fallible<_>>()?;
    Ok((meaning, codes))
}

/// The time from the entry at `place` to the next.
fn stay(times: &[Real], place: usize, span: Span) -> Fallible<Real> {
    let (from, to) = (&times[place], &times[place + 1]);
    let length = Binary::Sub.apply(to, from).ok().filter(|length| !length.is_infinite() && !length.is_negative());
    length.ok_or_else(|| {
        let entries = format!("entry {} is {from} and entry {} is {to}", place + 1, place + 2);
        Diagnostic::new(span, format!("times must be finite and must not decrease, but {entries}"))
            .with_help("each is the time at which its state was entered, not how long it lasted")
    })
}
