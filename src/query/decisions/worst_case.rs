//! The model that attains an end of a long-run range.

use super::Period;
use crate::bounds::{self, entropy_range, minimise};
use crate::chain::{LongRun, Tilt};
use crate::diag::{Diagnostic, Fallible};
use crate::expr::{Average, Expr, Observable};
use crate::interval::rational_of;
use crate::model::Model;
use crate::quantity::{Binary, Real};
use crate::query::bound::rough;
use crate::query::{BoundRequest, Closeness, Formula, Instance, Method, Query};

/// The most edges of a chain whose worst case is written out.
const MAX_EDGES: usize = 5_000_000;
/// So many jumps are named when it is shown.
const SHOWN: usize = 6;

pub enum Budget {
    Eta(f64),
    /// A share for each jump.
    Rates(Vec<Real>),
}

impl Query<'_> {
    /// For the upper end of `sign` times f.
    pub fn worst_case(&mut self, instance: &Instance, f: &Formula, budget: &Budget, sign: f64) -> Fallible<Instance> {
        self.need_markov(instance)?;
        let flat = self.flat(instance)?;
        let chain = self.chain(&flat)?;
        if chain.n_edges() > MAX_EDGES {
            return Err(Diagnostic::new(self.span, format!("a worst case is limited to {MAX_EDGES} transitions")));
        }
        let shares = |shares: &[Real]| -> Vec<Real> {
            let moves = (!instance.model.is_flat()).then(|| instance.model.moves()).flatten();
            moves.map_or(shares.to_vec(), |moves| moves.iter().map(|own| shares[own.jump].clone()).collect())
        };
        let observable = self.as_plain(instance, f, budget, sign)?;
        let reward = chain.reward(&observable, f.span)?;
        let (end, (model, factors)) = match budget {
            Budget::Rates(given) => {
                self.need_rates(instance)?;
                let (shares, found) = (shares(given), reward.control(&shares(given), sign).long_run());
                let factor = |edge: usize, jump: Option<usize>| {
                    let op = if found.is_high[edge] { Binary::Add } else { Binary::Sub };
                    jump.and_then(|jump| op.apply(&Real::ONE, &shares[jump]).ok()).unwrap_or(Real::ONE)
                };
                (found.value.hi(), chain.rerated(factor))
            }
            Budget::Eta(eta) => {
                let mut cgf = LongRun::new(Tilt { reward: &reward, sign, fixed: None });
                if *eta > 0.0 && reward.range().width() > 0.0 {
                    minimise(&mut cgf, eta.min(1e100), f64::INFINITY, reward.size());
                }
                let c = cgf.kept().map_or(0.0, |(c, _)| c);
                let tilts = polished(&mut cgf, c, *eta).map(|(c, logarithms)| reward.tilts(sign * c, &logarithms));
                let range = entropy_range(&reward, bounds::Budget::Overall(*eta), None).range;
                let factor = |edge: usize, _| tilts.as_ref().map_or(Real::ONE, |tilts| rational_of(tilts[edge]).into());
                ((range.interval() * sign).hi(), chain.rerated(factor))
            }
        };
        let note = changes(&model, &factors);
        let worst = Instance { note: Some(note), ..Instance::new(Model { sample: None, ..model }) };
        let reached = self.chain(&worst)?.reward(&observable, f.span)?.mean().value() * sign;
        let spent = match budget {
            Budget::Eta(eta) => {
                self.quietly(|quiet| quiet.entropy_rate(&worst, &flat, Some(f), None))?.lo() - 1.001 * eta
            }
            Budget::Rates(_) => 0.0,
        };
        let own = reward.mean().value() * sign;
        if spent > 0.0 || (end - reached).abs() > 1e-4 * (end - own).abs() + 1e-8 * end.abs() + 1e-15 * reward.size() {
            let message = format!("no model was found that attains this end of the range, {}", rough(end * sign));
            return Err(Diagnostic::new(self.span, message).with_help(
                "it may be reached only by lingering in transient states, or by rates that change with time",
            ));
        }
        Ok(worst)
    }

    /// The worst case of a ratio G/D is that of G - rD, where r is the end of its range.
    fn as_plain(&mut self, instance: &Instance, f: &Formula, budget: &Budget, sign: f64) -> Fallible<Observable> {
        let (top, bottom) = match Average::new(&f.expr)? {
            Average::Plain(observable) => return Ok(observable),
            Average::Ratio(top, bottom) => (top, bottom),
        };
        let bound = match budget {
            Budget::Rates(shares) => self.bound_by_rates(instance, f, shares, &Period::default())?,
            Budget::Eta(eta) => {
                let closeness = Closeness::Eta(bounds::enclosing((*eta).into()));
                let request = BoundRequest {
                    f: f.clone(),
                    closeness,
                    horizon: None,
                    starts_stationary: false,
                    alpha: None,
                    beta: None,
                };
                self.bound(instance, &request, Method::Sharp)?
            }
        };
        let end = Some((bound.range.whole().interval() * sign).hi() * sign).filter(|end| end.is_finite());
        let end =
            end.ok_or_else(|| Diagnostic::new(self.span, "no model attains this end of the range, which is infinite"))?;
        let direction =
            Expr::constant(if self.chain(instance)?.reward(&bottom, f.span)?.mean().value() < 0.0 { -1 } else { 1 });
        Ok(top.plus(bottom.times(&Expr::constant(rational_of(-end)))).times(&direction))
    }
}

/// The bound hardly depends on c near its best, but the tilted model's entropy does. So c is moved until that is η.
fn polished(cgf: &mut LongRun, mut c: f64, eta: f64) -> Option<(f64, Vec<crate::interval::Ball>)> {
    use crate::chain::Cgf;
    (c > 0.0).then_some(())?;
    let (first, mut last, mut below, mut above) = (c, None::<(f64, f64)>, 0.0, f64::INFINITY);
    for round in 0..60 {
        let probe = cgf.probe(c, 1e-10 * eta / c);
        let miss = ((c * probe.slope - probe.value).max(1e-300) / eta).ln();
        *(if miss < 0.0 { &mut below } else { &mut above }) = c;
        if miss.abs() <= 1e-8 || above - below <= 1e-15 * c {
            break;
        }
        if below > 2.0 * first && above == f64::INFINITY {
            // No c spends all of η: the end is the greatest value of f.
            c = first;
            break;
        }
        let power = last.map_or(2.0, |(before, missed)| (miss - missed) / (c / before).ln());
        let (secant, stride) = (c * (-miss / power).exp(), 1.0 + 1e-6 * 10f64.powi(round.min(6)));
        last = Some((c, miss));
        c = match (below > 0.0, above.is_finite()) {
            _ if miss.abs() < 0.1 && power > 0.01 && below < secant && secant < above => secant,
            (true, true) => below.midpoint(above),
            (true, false) => c * stride,
            (false, _) => c / stride,
        };
    }
    Some((c, cgf.with_vector(c).1.to_vec()))
}

/// The jumps whose rates change most, in words.
fn changes(model: &Model, factors: &[[f64; 2]]) -> String {
    let mut by_name = indexmap::IndexMap::new();
    for (jump, &[lo, hi]) in model.jumps.iter().zip(factors).filter(|(_, [lo, hi])| lo <= hi) {
        let range: &mut [f64; 2] =
            by_name.entry(jump.describe().replace("this jump", "jumps with no name")).or_insert([lo, hi]);
        *range = [range[0].min(lo), range[1].max(hi)];
    }
    let size = |[lo, hi]: &[f64; 2]| (1.0 - lo).max(hi - 1.0);
    by_name.retain(|_, range| size(range) > 5e-5);
    by_name.sort_by(|_, a, _, b| size(b).total_cmp(&size(a)));
    let percent = |factor: f64| format!("{:+}%", (1e3 * (factor - 1.0)).round() / 10.0);
    let words = by_name.iter().take(SHOWN).map(|(name, &[lo, hi])| match (percent(lo), percent(hi)) {
        (lo, hi) if lo == hi => format!("{name} {lo}"),
        (lo, hi) => format!("{name} {lo} to {hi} by state"),
    });
    let more = (by_name.len() > SHOWN).then(|| format!("{} more", by_name.len() - SHOWN));
    match words.chain(more).collect::<Vec<_>>() {
        words if words.is_empty() => "no rate changed".to_owned(),
        words => words.join(", "),
    }
}
