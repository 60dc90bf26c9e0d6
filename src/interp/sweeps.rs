//! A comprehension, whose items are worked out on all cores if they ask questions of a model.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::Evaluation;
use super::env::Env;
use super::lists::{MAX_LIST, too_long};
use super::value::Value;
use crate::context::fits_in_memory;
use crate::diag::{Diagnostic, Fallible, Span};
use crate::syntax::ast::{self, Loops};

/// About the bytes that a query needs for each unit of a model's weight.
const BYTES_PER_WEIGHT: usize = 200;

impl Evaluation<'_> {
    /// The first item shows whether there are queries, and how large. It also lists any model that they all share.
    pub fn comprehension(&mut self, item: &ast::Expr, loops: &Loops, span: Span, env: &Env) -> Fallible<Vec<Value>> {
        let (mut items, mut later, mut is_sweep) = (Vec::new(), Vec::new(), false);
        self.each_round(loops, env, &mut |this, env, filter| {
            if filter.is_some() {
                return Err(Diagnostic::new(span, "the length of this list depends on the state").with_help(
                    "put the comprehension straight into `sum`, `prod`, `any` or `all`, or use `if … then … else`",
                ));
            }
            if is_sweep {
                later.push(env.clone());
            } else {
                let outer = this.heaviest.take();
                items.push(this.eval(item, env)?);
                let n_threads = rayon::current_num_threads();
                is_sweep = n_threads > 1
                    && this.heaviest.is_some_and(|weight| fits_in_memory(2 * weight * BYTES_PER_WEIGHT * n_threads));
                this.heaviest = this.heaviest.max(outer);
            }
            if items.len() + later.len() > MAX_LIST { Err(too_long(span)) } else { Ok(false) }
        })?;
        for (value, apart) in self.side_by_side(item, &later) {
            self.warnings.extend(apart.warnings);
            self.taint.join(apart.taint);
            self.heaviest = self.heaviest.max(apart.heaviest);
            self.step(apart.steps, span)?;
            items.push(value?);
        }
        Ok(items)
    }

    /// In order, up to the first that fails. Each thread has one item at a time, which keeps the memory in bounds.
    fn side_by_side(&self, item: &ast::Expr, rounds: &[Env]) -> Vec<(Fallible<Value>, Self)> {
        let next = AtomicUsize::new(0);
        let work = || {
            let place = next.fetch_add(1, Ordering::Relaxed);
            let mut apart = Evaluation { depth: self.depth, ..self.script.evaluation() };
            let value = apart.eval(item, rounds.get(place)?);
            if value.is_err() {
                next.store(rounds.len(), Ordering::Relaxed);
            }
            Some((place, (value, apart)))
        };
        let workers = (0..rayon::current_num_threads().min(rounds.len())).into_par_iter().with_max_len(1);
        let mut found: Vec<_> = workers.flat_map_iter(|_| std::iter::from_fn(work)).collect();
        found.sort_by_key(|(place, _)| *place);
        found.into_iter().map(|(_, outcome)| outcome).collect()
    }
}
