//! An axis: where each value goes on it, and which values are marked.

use crate::interp::figure::Axis;

/// Anything larger is drawn as if it were this, so that differences do not overflow.
const LARGEST: f64 = 1e300;

pub struct Scale {
    is_log: bool,
    /// The ends, as exponents of ten if `is_log`.
    ends: [f64; 2],
    /// Each with its place from 0 to 1.
    pub ticks: Vec<(f64, String)>,
}

impl Scale {
    /// Covers the values with a `margin` at each end, as a share of their extent, and has about `n_ticks` marks.
    pub fn new(axis: &Axis, values: impl Iterator<Item = f64> + Clone, margin: f64, n_ticks: usize) -> Scale {
        if let count @ 1.. = axis.labels.len() {
            let ticks =
                axis.labels.iter().enumerate().map(|(k, label)| ((k as f64 + 0.5) / count as f64, label.clone()));
            return Scale { is_log: false, ends: [-0.5, count as f64 - 0.5], ticks: ticks.collect() };
        }
        let mut scale = Scale { is_log: axis.is_log, ends: [0.0, 1.0], ticks: Vec::new() };
        let placed = values.clone().filter(|value| value.is_finite()).map(|value| scale.straightened(value));
        let extent =
            placed.filter(|at| at.is_finite()).map(|at| [at, at]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        let [lo, hi] = extent.unwrap_or([0.0, 1.0]);
        let size = lo.abs().max(hi.abs());
        let room = match hi - lo {
            width if width > 1e-7 * size && width > 1e-300 => margin * width,
            _ if size > 1e-290 && !axis.is_log => 0.1 * size,
            _ => 1.0,
        };
        // Zero is a natural floor, and needs no margin.
        let is_near_zero = (0.0..4.0 * margin * hi + f64::MIN_POSITIVE).contains(&lo) && hi > 0.0 && !axis.is_log;
        scale.ends = [if is_near_zero { 0.0 } else { lo - room }, hi + room];
        // A mark that is just out of reach is worth the room.
        let reach = [-0.03, 0.03].map(|share| share * (scale.ends[1] - scale.ends[0]));
        let reach = [scale.ends[0] + reach[0], scale.ends[1] + reach[1]];
        let is_whole = values.filter(|value| value.is_finite()).all(|value| value.fract() == 0.0);
        let marked = if axis.is_log { log_ticks(reach, n_ticks) } else { even_ticks(reach, n_ticks, is_whole) };
        for (value, _) in &marked {
            let at = scale.straightened(*value);
            scale.ends = [scale.ends[0].min(at), scale.ends[1].max(at)];
        }
        scale.ticks = marked.into_iter().map(|(value, text)| (scale.place(value), text)).collect();
        scale
    }

    fn straightened(&self, value: f64) -> f64 {
        if self.is_log { value.max(0.0).log10() } else { value.clamp(-LARGEST, LARGEST) }
    }

    /// From 0 to 1. What lies outside is put on the edge.
    pub fn place(&self, value: f64) -> f64 {
        let place = (self.straightened(value) - self.ends[0]) / (self.ends[1] - self.ends[0]);
        if place.is_nan() { 0.0 } else { place.clamp(0.0, 1.0) }
    }
}

/// The number `units` × 10^`exponent`, and its text.
fn tick(units: i64, exponent: i32, is_plain: bool) -> (f64, String) {
    let value: f64 = format!("{units}e{exponent}").parse().expect("it is a number");
    (value, if is_plain || units == 0 || exponent == 0 { value.to_string() } else { format!("{value:e}") })
}

/// At multiples of 1, 2 or 5 times a power of ten.
fn even_ticks([lo, hi]: [f64; 2], n_ticks: usize, is_whole: bool) -> Vec<(f64, String)> {
    let rough = ((hi - lo) / n_ticks as f64).max(if is_whole { 1.0 } else { 0.0 });
    let exponent = rough.log10().floor() as i32;
    let unit = tick(1, exponent, false).0;
    let factor = [1, 2, 5].into_iter().find(|&factor| factor as f64 * unit >= 0.8 * rough).unwrap_or(10);
    let (step, is_plain) = (factor as f64 * unit, (1e-3..1e6).contains(&lo.abs().max(hi.abs())));
    let multiples = (lo / step - 1e-9).ceil() as i64..=(hi / step + 1e-9).floor() as i64;
    multiples.map(|k| tick(k * factor, exponent, is_plain)).collect()
}

/// At powers of ten, with 2 and 5 between them if there are few. The ends are exponents.
fn log_ticks([lo, hi]: [f64; 2], n_ticks: usize) -> Vec<(f64, String)> {
    if hi - lo < 0.8 && lo.abs() < 300.0 {
        return even_ticks([lo, hi].map(|end| 10f64.powf(end)), n_ticks, false);
    }
    let stride = ((hi - lo) / (n_ticks + 1) as f64).ceil() as i32;
    let factors = if 3.0 * (hi - lo) <= (n_ticks + 2) as f64 { &[1, 2, 5][..] } else { &[1] };
    let exponents = (lo.floor() as i32..=hi.ceil() as i32).filter(|exponent| exponent % stride == 0);
    let all =
        exponents.flat_map(|exponent| factors.iter().map(move |&units| tick(units, exponent, lo > -4.5 && hi < 5.5)));
    all.filter(|(value, _)| (lo - 1e-9..=hi + 1e-9).contains(&value.log10())).collect()
}
