//! A comprehension, whose items are worked out on all cores if they ask questions of a model.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::Evaluation;
use super::env::Env;
use super::lists::{MAX_LIST, too_long};
use super::value::Value;
use crate::context::{Progress, fits_in_memory};
use crate::diag::{Diagnostic, Fallible, Span};
use crate::syntax::ast::{self, Loops};

/// About the bytes that a query needs for each unit of a model's weight.
const BYTES_PER_WEIGHT: usize = 200;

impl Evaluation<'_> {
    /// The first item shows whether there are queries, and how large. It also lists any model that they all share.
    pub fn comprehension(&mut self, item: &ast::Expr, loops: &Loops, span: Span, env: &Env) -> Fallible<Vec<Value>> {
        let (mut items, mut later, mut heaviest) = (Vec::new(), Vec::new(), None);
        self.each_round(loops, env, &mut |this, env, filter| {
            if filter.is_some() {
                return Err(Diagnostic::new(span, "the length of this list depends on the state").with_help(
                    "put the comprehension straight into `sum`, `prod`, `any` or `all`, or use `if … then … else`",
                ));
            }
            if heaviest.is_some() {
                later.push(env.clone());
            } else {
                let outer = this.heaviest.take();
                items.push(this.eval(item, env)?);
                heaviest = this.heaviest;
                this.heaviest = this.heaviest.max(outer);
            }
            if items.len() + later.len() > MAX_LIST { Err(too_long(span)) } else { Ok(false) }
        })?;
        let Some(weight) = heaviest else { return Ok(items) };
        let fits = |&n_threads: &usize| fits_in_memory(2 * weight * BYTES_PER_WEIGHT * n_threads);
        let n_threads = (2..=rayon::current_num_threads()).rev().find(fits).unwrap_or(1);
        for (value, apart) in self.side_by_side(item, &later, n_threads) {
            self.warnings.extend(apart.warnings);
            self.taint.join(apart.taint);
            self.heaviest = self.heaviest.max(apart.heaviest);
            self.step(apart.steps, span)?;
            items.push(value?);
        }
        Ok(items)
    }

    /// In order, up to the first that fails. Each thread has one item at a time, which keeps the memory in bounds.
    fn side_by_side(&self, item: &ast::Expr, rounds: &[Env], n_threads: usize) -> Vec<(Fallible<Value>, Self)> {
        let (next, progress) = (AtomicUsize::new(0), Progress::start("sweeping", Some(rounds.len() as u64)));
        let work = || {
            let place = next.fetch_add(1, Ordering::Relaxed);
            let mut apart = Evaluation { depth: self.depth, ..self.script.evaluation() };
            let value = apart.eval(item, rounds.get(place)?);
            progress.advance(1);
            if value.is_err() {
                next.store(rounds.len(), Ordering::Relaxed);
            }
            Some((place, (value, apart)))
        };
        let workers = (0..n_threads.min(rounds.len())).into_par_iter().with_max_len(1);
        let mut found: Vec<_> = workers.flat_map_iter(|_| std::iter::from_fn(work)).collect();
        found.sort_by_key(|(place, _)| *place);
        found.into_iter().map(|(_, outcome)| outcome).collect()
    }
}
