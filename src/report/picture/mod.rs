//! Draws a figure. It is laid out once in the unit square, for the terminal and for files alike.

pub mod png;
mod scale;
pub mod svg;
pub mod terminal;

use super::{digits, printable, worth};
use crate::interp::figure::{Figure, Mark, Point, Series};
use crate::quantity::nearest;
use scale::Scale;

/// A line is thinned to its extremes in each of this many strips.
const STRIPS: f64 = 1000.0;
/// A series of no more points than this has a dot at each.
const FEW_POINTS: usize = 30;
const MAX_LABEL: usize = 28;

struct Layout<'a> {
    figure: &'a Figure,
    x: Scale,
    y: Scale,
}

impl<'a> Layout<'a> {
    /// `n_ticks` are for x and for y.
    fn new(figure: &'a Figure, n_ticks: [usize; 2]) -> Layout<'a> {
        let is_from_zero = matches!(figure.mark, Mark::Columns | Mark::Bars) || figure.is_law;
        let ys = figure.points().flat_map(|point| [point.lo, point.value, point.hi]).chain(is_from_zero.then_some(0.0));
        let xs = figure.points().map(|point| point.x);
        let x = match figure.mark {
            // The first and the last column need room on their outer sides.
            Mark::Columns => {
                let gap = spacing(figure, |x| x).min(f64::MAX);
                let gap = if gap == f64::MAX || figure.x.is_log { 0.0 } else { gap };
                let mut scale = Scale::new(&figure.x, xs.clone().flat_map(|x| [x - gap, x + gap]), 0.0, n_ticks[0]);
                let (first, last) =
                    xs.map(|x| scale.place(x)).fold((1.0, 0.0), |(lo, hi), at| (at.min(lo), at.max(hi)));
                scale.ticks.retain(|tick| (first - 1e-9..=last + 1e-9).contains(&tick.0));
                scale
            }
            Mark::Dots => Scale::new(&figure.x, xs, 0.04, n_ticks[0]),
            _ => Scale::new(&figure.x, xs, 0.0, n_ticks[0]),
        };
        Layout { figure, x, y: Scale::new(&figure.y, ys, 0.04, n_ticks[1]) }
    }

    fn has_rows(figure: &Figure) -> bool {
        matches!(figure.mark, Mark::Bars | Mark::Ranges)
    }

    fn placed(&self, point: &Point) -> Point {
        let [value, lo, hi] = [point.value, point.lo, point.hi].map(|y| self.y.place(y));
        Point { x: self.x.place(point.x), value, lo, hi }
    }

    /// The corners of a series' line and band, in the unit square.
    fn trace(&self, series: &Series) -> Vec<Point> {
        let mut corners: Vec<Point> = Vec::new();
        for point in series.points.iter().map(|point| self.placed(point)) {
            let held =
                corners.last().filter(|_| self.figure.mark == Mark::Steps).map(|last| Point { x: point.x, ..*last });
            corners.extend(held.into_iter().chain([point]));
        }
        let thinned = |strip: &[Point]| {
            let order = |a: &usize, b: &usize| strip[*a].value.total_cmp(&strip[*b].value);
            let extremes = [(0..strip.len()).min_by(order), (0..strip.len()).max_by(order)];
            let kept: std::collections::BTreeSet<usize> =
                extremes.into_iter().flatten().chain([0, strip.len() - 1]).collect();
            let (lo, hi) = strip.iter().fold((1.0, 0.0), |(lo, hi), point| (point.lo.min(lo), point.hi.max(hi)));
            let is_flat = !has_band(strip);
            kept.into_iter().map(|k| if is_flat { strip[k] } else { Point { lo, hi, ..strip[k] } }).collect::<Vec<_>>()
        };
        match corners.len() > 4 * STRIPS as usize && self.figure.mark != Mark::Dots {
            true => corners.chunk_by(|a, b| (a.x * STRIPS) as u32 == (b.x * STRIPS) as u32).flat_map(thinned).collect(),
            false => corners,
        }
    }

    /// The width of a column, as a share of the frame.
    fn column_width(&self) -> f64 {
        spacing(self.figure, |x| self.x.place(x)).min(0.25)
    }

    /// The lines under the picture.
    fn footnotes(&self) -> Vec<String> {
        let mut notes: Vec<String> = self.figure.notes.iter().map(|note| printable(note)).collect();
        if self.figure.points().any(|point| point.lo.is_infinite() || point.hi.is_infinite()) {
            notes.push("an infinite end is drawn at the edge".to_owned());
        }
        let Figure { x, y, .. } = self.figure;
        if self.figure.points().any(|point| (x.is_log && point.x <= 0.0) || (y.is_log && point.lo <= 0.0)) {
            notes.push("what is at or below 0 is drawn at the edge of the log scale".to_owned());
        }
        notes.extend(self.figure.status.map(|status| format!("the plotted values are {}", worth(status))));
        notes
    }
}

/// The least distance between the points of a series.
fn spacing(figure: &Figure, place: impl Fn(f64) -> f64) -> f64 {
    let neighbours = figure.series.iter().flat_map(|series| series.points.windows(2));
    neighbours.map(|pair| place(pair[1].x) - place(pair[0].x)).filter(|gap| *gap > 0.0).fold(f64::INFINITY, f64::min)
}

fn has_band(trace: &[Point]) -> bool {
    trace.iter().any(|point| point.hi - point.lo > 1e-3)
}

/// A user's text, made harmless and cut to length.
fn shortened(text: &str, max_chars: usize) -> String {
    let text = printable(text);
    if text.chars().count() <= max_chars { text } else { text.chars().take(max_chars - 1).chain(['…']).collect() }
}

/// The figures beside a bar. The ends of a range are rounded outward.
fn caption(point: &Point) -> String {
    if point.hi - point.lo > 1e-4 * point.value.abs() {
        return format!("{} to {}", digits::significant(point.lo, 4, false), digits::significant(point.hi, 4, true));
    }
    let rounded = nearest(point.value, 4);
    if rounded == 0.0 || (1e-5..1e9).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}
