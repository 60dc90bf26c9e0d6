//! Picks the kind of picture, the columns and the scales that suit a value.

use indexmap::{IndexMap, IndexSet};

use super::frame::{Cell, Frame, Marks, frames, has_labels, has_ranges, numbers};
use super::{Axis, Figure, Mark, Point, Series};
use crate::diag::{Diagnostic, Fallible, Span, listed};
use crate::interp::outcome::Shown;

/// More than these cannot be told apart.
const MAX_SERIES: usize = 8;
const MAX_BARS: usize = 60;
/// On a linear axis, a law is cut where its probabilities fall below this share of the greatest.
const INVISIBLE: f64 = 1e-4;

/// What the user has asked for. The rest is chosen.
#[derive(Default)]
pub struct Request {
    pub x: Option<String>,
    pub y: Vec<String>,
    pub is_log: Option<[bool; 2]>,
    pub title: Option<String>,
    pub x_label: Option<String>,
    pub y_label: Option<String>,
}

fn refusal(message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(Span::default(), message)
}

impl Figure {
    /// Its errors have no place.
    pub fn of(data: &Shown, request: Request) -> Fallible<Figure> {
        let (x, y, status) = (Axis::default(), Axis::default(), data.status());
        let mut figure = Figure {
            title: String::new(),
            mark: Mark::Line,
            x,
            y,
            series: Vec::new(),
            notes: Vec::new(),
            is_law: false,
            status,
        };
        let mut axes = <[Marks; 2]>::default();
        let frames = frames(data);
        for frame in frames.iter().filter(|frame| frame.columns.len() > 1) {
            match frame.is_law() && request.y.is_empty() {
                true => figure.add_law(frame, &request, &mut axes[0])?,
                false => figure.add_table(frame, &request, &mut axes)?,
            }
        }
        if axes.iter().any(|axis| axis.has_numbers && !axis.labels.is_empty()) {
            return Err(refusal("labels and numbers cannot share an axis"));
        }
        figure.series.retain(|series| !series.points.is_empty());
        if !figure.points().any(|point| [point.value, point.lo, point.hi].iter().any(|end| end.is_finite())) {
            return Err(refusal("there is nothing here to draw, as it has no finite numbers")
                .with_help("a picture is of a table, a list, a bound or a record, such as `stationary(M)`"));
        }
        [figure.x.labels, figure.y.labels] = axes.map(|axis| Vec::from_iter(axis.labels));
        figure.fit()?;
        figure.choose_scales(request.is_log)?;
        let of = |axis: &Axis| Some(axis.label.clone()).filter(|label| !label.is_empty());
        let described = of(&figure.y).zip(of(&figure.x)).map(|(y, x)| format!("{y} against {x}"));
        figure.title = request.title.or(described).unwrap_or_else(|| figure.y.label.clone());
        figure.x.label = request.x_label.unwrap_or(figure.x.label);
        figure.y.label = request.y_label.unwrap_or(figure.y.label);
        Ok(figure)
    }

    pub fn points(&self) -> impl Iterator<Item = &Point> + Clone {
        self.series.iter().flat_map(|series| &series.points)
    }

    fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|own| own == note) {
            self.notes.push(note.to_owned());
        }
    }

    /// The marginal law of each variable.
    fn add_law(&mut self, frame: &Frame, request: &Request, axis: &mut Marks) -> Fallible<()> {
        let (chances, all) = (&frame.columns["probability"], || frame.columns.keys().take(frame.columns.len() - 1));
        let mut variables: Vec<&String> = match &request.x {
            Some(name) => vec![name],
            None => all().filter(|name| !has_labels(&frame.columns[*name])).collect(),
        };
        variables.extend(all().take(variables.is_empty().into()));
        for name in &variables {
            let mut sums: IndexMap<u64, Point> = IndexMap::new();
            for (at, chance) in numbers(frame.column(name)?, axis).into_iter().zip(chances) {
                if let (Some([x, ..]), Some([value, lo, hi])) = (at, chance.numbers()) {
                    let sum = sums.entry(x.to_bits()).or_insert(Point { x, value: 0.0, lo: 0.0, hi: 0.0 });
                    *sum = Point { x, value: sum.value + value, lo: sum.lo + lo, hi: sum.hi + hi };
                }
            }
            let mut points: Vec<Point> = sums.into_values().collect();
            points.sort_by(|a, b| a.x.total_cmp(&b.x));
            let least = INVISIBLE * points.iter().map(|point| point.value).fold(0.0, f64::max);
            let is_visible = |point: &Point| point.value >= least;
            if let (Some(first), Some(last)) = (points.iter().position(is_visible), points.iter().rposition(is_visible))
                && 2 * (last - first) < points.len()
                && points.len() > 30
                && axis.labels.is_empty()
                && !request.is_log.is_some_and(|is_log| is_log[1])
            {
                points = points.drain(first..=last).collect();
                self.note("the tails are too low to see, and are left out: `log = \"y\"` shows them");
            }
            self.series.push(Series { name: joined(&frame.name, name, variables.len()), points });
        }
        if frame.columns.len() > 2 {
            self.note("each variable's own law, summed over the others");
        }
        self.mark = match self.series.len() {
            _ if !axis.labels.is_empty() => Mark::Bars,
            1 => Mark::Columns,
            _ => Mark::Line,
        };
        self.x.label = if let [name] = variables[..] { name.clone() } else { "value".to_owned() };
        (self.y.label, self.is_law) = ("probability".to_owned(), true);
        Ok(())
    }

    fn add_table(&mut self, frame: &Frame, request: &Request, axes: &mut [Marks; 2]) -> Fallible<()> {
        let x_name = request.x.as_ref().or(frame.columns.keys().next()).expect("a frame has columns");
        let xs = numbers(frame.column(x_name)?, &mut axes[0]);
        let has = |names: &[&str]| frame.columns.keys().eq(names);
        let (is_ensemble, is_spectrum) = (has(&["time", "mean", "sd"]) && request.y.is_empty(), has(&["re", "im"]));
        let group = frame.grouping(x_name, &request.y).filter(|_| !is_spectrum && x_name != "time");
        let others = || frame.columns.keys().filter(|name| *name != x_name && Some(*name) != group);
        let mut y_names: Vec<&String> = request.y.iter().collect();
        if y_names.is_empty() {
            let numeric = others().filter(|name| !has_labels(&frame.columns[*name]));
            y_names.extend(numeric.take(if is_ensemble { 1 } else { usize::MAX }));
            y_names.extend(others().take(y_names.is_empty().into()));
        }

        let mut is_whole = true;
        for name in &y_names {
            let column = frame.column(name)?;
            let mut groups: IndexMap<String, Vec<Point>> = IndexMap::new();
            for (row, (at, cell)) in xs.iter().zip(numbers(column, &mut axes[1])).enumerate() {
                let (Some([x, ..]), Some([value, mut lo, mut hi])) = (*at, cell) else { continue };
                if is_ensemble && let Some([sd, ..]) = frame.columns["sd"][row].numbers().filter(|sd| sd[0].is_finite())
                {
                    (lo, hi) = (value - sd, value + sd);
                }
                is_whole &= value.fract() == 0.0;
                let key =
                    group.map_or(String::new(), |group| format!("{group} = {}", frame.columns[group][row].text()));
                groups.entry(key).or_default().extend(x.is_finite().then_some(Point { x, value, lo, hi }));
            }
            for (key, mut points) in groups {
                points.sort_by(|a, b| a.x.total_cmp(&b.x));
                let owner = if key.is_empty() { frame.name.clone() } else { joined(&frame.name, &key, 2) };
                self.series.push(Series { name: joined(&owner, name, y_names.len()), points });
            }
        }

        let shows_ranges = y_names.iter().any(|name| has_ranges(&frame.columns[*name]));
        self.mark = match () {
            _ if !axes[0].labels.is_empty() && shows_ranges => Mark::Ranges,
            _ if !axes[0].labels.is_empty() => Mark::Bars,
            _ if is_spectrum => Mark::Dots,
            _ if x_name == "time" && is_whole && !is_ensemble => Mark::Steps,
            _ => Mark::Line,
        };
        let unseen: Vec<_> =
            others().filter(|name| !y_names.contains(name) && has_labels(&frame.columns[*name])).collect();
        if x_name == "time"
            && request.y.is_empty()
            && let Some(first) = unseen.first()
        {
            self.note(&format!("labels need a picture of their own: `y = \"{first}\"`"));
        }
        match self.mark {
            Mark::Ranges => self.note("bar: the range; dot: the model's own value"),
            _ if shows_ranges => self.note("band: the range; line: the model's own value"),
            _ if is_ensemble => self.note("band: one standard deviation of the paths on each side of their mean"),
            _ => {}
        }
        self.x.label.clone_from(x_name);
        self.y.label = if let [name] = y_names[..] { name.clone() } else { "value".to_owned() };
        Ok(())
    }

    /// Leaves out what there is no room for. Bars become one series, with a row each.
    fn fit(&mut self) -> Fallible<()> {
        if !self.y.labels.is_empty() && (self.y.labels.len() > MAX_BARS || !self.x.labels.is_empty()) {
            return Err(refusal("there is nothing here to draw, as it has only labels"));
        }
        if self.series.len() > MAX_SERIES {
            self.note(&format!("the first {MAX_SERIES} of {} series", self.series.len()));
            self.series.truncate(MAX_SERIES);
        }
        if !matches!(self.mark, Mark::Bars | Mark::Ranges) {
            return Ok(());
        }
        let label = |series: &Series, point: &Point| {
            let own = self.x.labels.get(point.x as usize).map_or("", String::as_str);
            joined(own, &series.name, self.series.len())
        };
        let rows =
            self.series.iter().flat_map(|series| series.points.iter().map(move |point| (label(series, point), *point)));
        let (unbounded, mut rows): (Vec<_>, Vec<_>) =
            rows.partition(|(_, point)| (point.lo, point.hi) == (f64::NEG_INFINITY, f64::INFINITY));
        rows.sort_by(|a, b| a.1.x.total_cmp(&b.1.x));
        if !unbounded.is_empty() {
            let names: Vec<_> = unbounded.into_iter().take(12).map(|(label, _)| label).collect();
            self.note(&format!("no bound from {}", names.join(", ")));
        }
        if rows.len() > MAX_BARS {
            self.note(&format!("the first {MAX_BARS} of {} rows", rows.len()));
        }
        let placed = rows
            .into_iter()
            .take(MAX_BARS)
            .enumerate()
            .map(|(k, (label, point))| (label, Point { x: k as f64, ..point }));
        let (labels, points) = placed.unzip();
        (self.x.labels, self.series) = (labels, vec![Series { name: String::new(), points }]);
        Ok(())
    }

    fn choose_scales(&mut self, wanted: Option<[bool; 2]>) -> Fallible<()> {
        let xs: Vec<f64> = self.points().map(|point| point.x).collect();
        let ys: Vec<f64> = self.points().flat_map(|point| [point.lo, point.hi]).filter(|y| y.is_finite()).collect();
        let is_row = matches!(self.mark, Mark::Bars | Mark::Ranges);
        let [x, y] = match wanted {
            // Rows have only one scale, whichever letter is used for it.
            Some([x, y]) if is_row => [false, x || y],
            Some(wanted) => wanted,
            None => [
                self.mark == Mark::Line && suits_logarithms(xs.clone(), 1.5),
                matches!(self.mark, Mark::Line | Mark::Ranges) && !self.is_law && suits_logarithms(ys.clone(), 2.0),
            ],
        };
        (self.x.is_log, self.y.is_log) = (x && self.x.labels.is_empty(), y && self.y.labels.is_empty());
        if [(self.x.is_log, xs), (self.y.is_log, ys)]
            .iter()
            .any(|(is_log, all)| *is_log && all.iter().all(|&v| v <= 0.0))
        {
            return Err(refusal("a log scale needs numbers above 0, and there are none"));
        }
        Ok(())
    }
}

impl<'a> Frame<'a> {
    fn column(&self, name: &str) -> Fallible<&[Cell<'a>]> {
        self.columns.get(name).map(Vec::as_slice).ok_or_else(|| {
            refusal(format!("this has no column `{name}`"))
                .with_help(format!("its columns are {}", listed(self.columns.keys(), "and")))
                .suggesting(name, self.columns.keys())
        })
    }

    fn is_law(&self) -> bool {
        self.columns.last().is_some_and(|(name, chances)| {
            let total: f64 = chances.iter().filter_map(Cell::numbers).map(|[value, ..]| value).sum();
            name == "probability" && !has_ranges(chances) && (total - 1.0).abs() < 1e-4
        })
    }

    /// In a sweep of two params, the one that is not on the axis.
    fn grouping(&self, x_name: &str, y_names: &[String]) -> Option<&String> {
        let xs: Vec<String> = self.columns[x_name].iter().take(10_000).map(Cell::text).collect();
        let is_other = |name: &&String| *name != x_name && !y_names.contains(name);
        let other = self.columns.keys().take(self.columns.len() - 1).find(is_other)?;
        let keys: Vec<String> = self.columns[other].iter().take(xs.len()).map(Cell::text).collect();
        let count = |texts: &[String]| texts.iter().collect::<IndexSet<_>>().len();
        let is_grid = xs.iter().zip(&keys).collect::<IndexSet<_>>().len() == xs.len();
        (is_grid && count(&xs) < xs.len() && count(&keys) < keys.len()).then_some(other)
    }
}

/// The name of one of `count` parts of something.
fn joined(owner: &str, part: &str, count: usize) -> String {
    match (owner, count) {
        ("", _) => part.to_owned(),
        (_, 1) => owner.to_owned(),
        _ => format!("{owner}, {part}"),
    }
}

/// Whether they span so many decades, and are spread more evenly in their logarithms than as they are.
fn suits_logarithms(mut values: Vec<f64>, decades: f64) -> bool {
    values.sort_by(f64::total_cmp);
    let [least, .., greatest] = values[..] else { return false };
    let middle = values[(values.len() - 1) / 2];
    least > 0.0 && (greatest / least).log10() >= decades && middle - least < 0.2 * (greatest - least)
}
