//! The entropy that a record of finite length cannot rule out.

use crate::diag::{Diagnostic, Fallible};
use crate::interval::rational_of;
use crate::quantity::{Quantity, Real, Status};
use crate::query::{Instance, Query};

/// With fewer of some transition than this, the stated confidence is too high.
const ENOUGH: usize = 20;

impl Query<'_> {
    /// Twice the log-likelihood ratio of one observable is asymptotically the square of a normal variate.
    pub fn entropy_of_sampling(&mut self, instance: &Instance, level: &Real) -> Fallible<Quantity> {
        let Some(sample) = &instance.model.sample else {
            return Err(Diagnostic::new(self.span, "`confidence` is for a model from `fit`")
                .with_help("use `rates`, `params` or `eta`"));
        };
        if !(level.estimate() > 0.0 && level.estimate() < 1.0) {
            return Err(Diagnostic::new(
                self.span,
                format!("`confidence` must be above 0% and below 100%, but it is {level}"),
            )
            .with_help("for example, `confidence = 95%`"));
        }
        if let Some((transition, count @ ..ENOUGH)) = &sample.rarest {
            let times = if *count == 1 { "once".to_owned() } else { format!("{count} times") };
            self.warn(
                format!("{transition} was seen only {times}, so the range may be too narrow"),
                "the confidence is right only for a long record",
            );
        }
        let eta = pxfm::f_erfinv(level.estimate()).powi(2) / sample.length.estimate();
        Ok(Quantity::exact(rational_of(eta.min(f64::MAX))).weakened(Status::Statistical))
    }
}
