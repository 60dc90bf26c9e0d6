//! Questions that are answered by drawing paths.

use super::{Formula, Instance, Query};
use crate::diag::{Diagnostic, Fallible};
use crate::expr::{Average, Observable};
use crate::interval::Interval;
use crate::model::{Dynamics, Model};
use crate::quantity::{Quantity, Real};
use crate::simulate::{self, Measure, Moments, Plan, decimal, range_of};

pub use crate::simulate::MAX_PATHS;

/// How paths are to be drawn.
#[derive(Clone, Copy)]
pub struct Sampling {
    pub paths: u64,
    pub dt: Option<f64>,
    pub seed: u64,
}

/// What the paths show of one function at one time.
pub struct Spread {
    pub mean: Quantity,
    pub sd: Quantity,
}

/// About a second and a half of one core.
const ESTIMATE_WORK: f64 = 1.5e9;
const MORE_PATHS: &str = "something rare may have been missed; draw more paths, or longer ones";

/// An estimate of which only a range is known.
fn somewhere_in(range: Interval, estimate: f64) -> Quantity {
    let [lo, middle, hi] = [range.lo(), estimate, range.hi()].map(|x| Quantity::statistical(x, 0.0));
    lo.hull(&middle).hull(&hi).estimated(estimate)
}

impl Query<'_> {
    /// The expected average of `f` between two times.
    pub fn simulate(
        &mut self,
        instance: &Instance,
        f: &Formula,
        times: [f64; 2],
        sampling: Sampling,
    ) -> Fallible<Quantity> {
        let Average::Plain(observable) = Average::new(&f.expr)? else {
            return Err(Diagnostic::new(f.span, "`simulate` takes no ratio of counts")
                .with_help("simulate each side on its own, and divide the results"));
        };
        let plan = self.plan(&instance.model, Measure::Average(observable.clone()), times.to_vec(), sampling)?;
        let moments = plan.run()?.moments[1];
        need_finite(&moments, f)?;
        Ok(match moments.has_varied() {
            true => Quantity::statistical(moments.mean(), moments.error_of_mean()),
            false => self.unvaried(range_of(&instance.model, &observable), moments.mean()),
        })
    }

    /// A statistical estimate of the long-run average of `f`, for any model, at the cost of about a second.
    ///
    /// It proves nothing: not even that there is a long run, although it warns where the paths show none.
    pub fn estimate_mean(&mut self, instance: &Instance, f: &Formula) -> Fallible<Quantity> {
        let (model, average) = (&*instance.model, Average::new(&f.expr)?);
        let estimate = simulate::long_run(model, &average, ESTIMATE_WORK, self.context.seed, self.span)?;
        if !estimate.has_settled {
            let message = format!("the average was still changing after a time of {}", decimal(estimate.length, 3));
            self.warn(message, "there may be no long run; or use `simulate`, with a later `time` and a `burn_in`");
        }
        Ok(match average {
            _ if estimate.has_varied => Quantity::statistical(estimate.mean, estimate.stderr),
            Average::Plain(observable) => self.unvaried(range_of(model, &observable), estimate.mean),
            Average::Ratio(..) => self.unvaried(Some(Interval::ENTIRE), estimate.mean),
        })
    }

    /// For each function, a row for each of the times, which may be in any order.
    pub fn ensemble(
        &mut self,
        instance: &Instance,
        functions: &[Formula],
        times: &[f64],
        sampling: Sampling,
    ) -> Fallible<Vec<Vec<Spread>>> {
        if let Some(f) = functions.iter().find(|f| f.expr.has_counts()) {
            return Err(Diagnostic::new(f.span, "a path has no count of jumps at a single time")
                .with_help("use `simulate`, or count in a state variable"));
        }
        let mut stops = times.to_vec();
        stops.sort_by(f64::total_cmp);
        stops.dedup();
        let measure = Measure::Values(functions.iter().map(|f| f.expr.clone()).collect());
        let plan = self.plan(&instance.model, measure, stops, sampling)?;
        let moments = plan.run()?.moments;
        let mut tables = Vec::new();
        for (k, f) in functions.iter().enumerate() {
            let at = |time: f64| &moments[plan.stops.partition_point(|&stop| stop < time) * functions.len() + k];
            times.iter().try_for_each(|&time| need_finite(at(time), f))?;
            let unvaried = times.iter().find(|&&time| time > 0.0 && !at(time).has_varied());
            let range = unvaried.and_then(|_| range_of(&instance.model, &Observable::of_state(f.expr.clone())));
            if let Some((&time, _)) = unvaried.zip(range) {
                let time = decimal(time, 15);
                let message = format!("this did not vary between paths at time {time}, so its error is unknown");
                self.warnings.push(Diagnostic::new(f.span, message).with_help(MORE_PATHS));
            }
            tables.push(times.iter().map(|&time| spread(at(time), range.filter(|_| time > 0.0))).collect());
        }
        Ok(tables)
    }

    /// Rows of the time and then the code of each variable.
    pub fn trajectory(
        &mut self,
        instance: &Instance,
        time: f64,
        sampling: Sampling,
    ) -> Fallible<impl Iterator<Item = Real> + use<>> {
        let path = self.plan(&instance.model, Measure::Path, vec![time], sampling)?.run()?.path;
        Ok(path
            .into_iter()
            .map(|x| if x.fract() == 0.0 && x.abs() < 9e15 { (x as i64).into() } else { decimal(x, 15) }))
    }

    fn plan<'m>(&self, model: &'m Model, measure: Measure, stops: Vec<f64>, sampling: Sampling) -> Fallible<Plan<'m>> {
        let error = |problem: &str| Diagnostic::new(self.span, format!("`{}` {problem}", model.name));
        let dt = match (&model.dynamics, sampling.dt) {
            (Dynamics::Diffusion(_), Some(dt)) => dt,
            (Dynamics::Diffusion(_), None) => {
                return Err(
                    error("is a diffusion, so its paths need a step `dt`").with_help("for example, `dt = 0.001`")
                );
            }
            (Dynamics::Euler(scheme), dt) if dt.is_none_or(|dt| dt == scheme.dt.estimate()) => scheme.dt.estimate(),
            (Dynamics::Euler(scheme), _) => {
                return Err(error(&format!("is a scheme with its own `dt` of {}", scheme.dt)));
            }
            (_, Some(_)) => return Err(error("is not a diffusion, so its paths are exact and take no `dt`")),
            (_, None) => 1.0,
        };
        Ok(Plan { model, span: self.span, measure, stops, dt, paths: sampling.paths, seed: sampling.seed })
    }

    /// Paths that all agree are no evidence of how much others might differ.
    fn unvaried(&mut self, range: Option<Interval>, mean: f64) -> Quantity {
        if range.is_some() {
            let seen = decimal(mean, 6);
            self.warn(format!("the average never varied: every path gave {seen}, so its error is unknown"), MORE_PATHS);
        }
        somewhere_in(range.unwrap_or(mean.into()), mean)
    }
}

fn need_finite(moments: &Moments, f: &Formula) -> Fallible<()> {
    match moments.is_finite() {
        true => Ok(()),
        false => Err(Diagnostic::new(f.span, "this grows so large on some paths that its variance overflows")
            .with_help("stop at an earlier time; for a diffusion, try a shorter `dt`")),
    }
}

/// If n paths agree, then with 95% confidence the chance of any other value, within `range`, is below 3/n.
fn spread(moments: &Moments, range: Option<Interval>) -> Spread {
    let mean = moments.mean();
    if moments.has_varied() {
        let sd = Quantity::statistical(moments.sd(), moments.error_of_sd()).not_negative();
        return Spread { mean: Quantity::statistical(mean, moments.error_of_mean()), sd };
    }
    let (chance, elsewhere) = ((3.0 / moments.count()).min(1.0), range.map_or(Interval::ZERO, |range| range - mean));
    let sd = Interval::new(0.0, elsewhere.magnitude() * chance.sqrt());
    Spread { mean: somewhere_in(elsewhere * chance + mean, mean), sd: somewhere_in(sd, 0.0) }
}
