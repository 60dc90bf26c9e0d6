//! A figure in characters. Lines are in Braille dots, of which a cell has two across and four down.

use nu_ansi_term::{Color, Style};
use textwrap::core::display_width;

use super::scale::Scale;
use super::{Layout, MAX_LABEL, caption, has_band, shortened};
use crate::interp::figure::{Figure, Mark, Point};

const HEIGHT: usize = 16;
const WIDTHS: [usize; 2] = [20, 76];
const COLOURS: [Color; 8] = [
    Color::Cyan,
    Color::Yellow,
    Color::Green,
    Color::Magenta,
    Color::Red,
    Color::Blue,
    Color::Default,
    Color::DarkGray,
];
const BLANK_BRAILLE: u32 = 0x2800;
/// The bit of each dot of a Braille cell, by its row from the top and then its column.
const DOTS: [[u32; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
const EIGHTHS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// Rows of characters from the top, each with the series that gives its colour.
struct Canvas(Vec<Vec<(char, usize)>>);

pub fn draw(figure: &Figure, room: usize) -> String {
    let has_rows = Layout::has_rows(figure);
    let sides: Vec<String> = match figure.series.len() {
        _ if has_rows => figure.points().map(caption).collect(),
        1 => Vec::new(),
        _ => figure.series.iter().map(|series| shortened(&series.name, MAX_LABEL)).collect(),
    };
    let widest = |texts: &[String]| texts.iter().map(|text| display_width(text)).max().unwrap_or(0);
    let labels = |layout: &Layout| {
        let ticks = if has_rows { &layout.x.ticks } else { &layout.y.ticks };
        ticks.iter().map(|tick| shortened(&tick.1, MAX_LABEL)).collect::<Vec<_>>()
    };
    let margin = widest(&labels(&Layout::new(figure, [1, 4])));
    let width = room.saturating_sub(margin + widest(&sides) + 6).clamp(WIDTHS[0], WIDTHS[1]);
    let layout = Layout::new(figure, if has_rows { [1, width / 12] } else { [width / 11, 4] });

    let height = if has_rows { figure.x.labels.len() } else { HEIGHT };
    let mut canvas = Canvas(vec![vec![(' ', 0); width]; height]);
    let (mut lefts, mut rights) = (vec![String::new(); height], vec![String::new(); height]);
    if has_rows {
        figure.points().enumerate().for_each(|(row, point)| canvas.bar(row, &layout, point));
        (lefts, rights) = (labels(&layout), sides);
    } else {
        layout.y.ticks.iter().zip(labels(&layout)).for_each(|(tick, label)| lefts[canvas.row(tick.0)] = label);
        for (k, series) in figure.series.iter().enumerate() {
            let trace = layout.trace(series);
            canvas.series(k, &layout, &trace);
            // Each name stands where its line ends, so that it can be told without colour.
            let end = canvas.row(trace[trace.len() - 1].value);
            let free = (0..height).filter(|&row| rights[row].is_empty()).min_by_key(|row| row.abs_diff(end));
            if let (Some(name), Some(row)) = (sides.get(k), free) {
                rights[row] = COLOURS[k].paint(name).to_string();
            }
        }
    }

    let (across, names) = match has_rows {
        true => (&layout.y, [&figure.y.label, &figure.x.label]),
        false => (&layout.x, [&figure.x.label, &figure.y.label]),
    };
    let mut lines = vec![Style::new().bold().paint(shortened(&figure.title, room.max(40))).to_string()];
    lines.extend((!names[1].is_empty()).then(|| shortened(names[1], room.max(40))));
    for ((cells, left), right) in canvas.0.iter().zip(lefts).zip(rights) {
        let edge = if left.is_empty() { '│' } else { '┤' };
        lines.push(format!("{}{left} {edge}{} {right}", " ".repeat(margin - display_width(&left)), painted(cells)));
    }
    lines.extend(ruler(across, width).map(|line| " ".repeat(margin + 1) + &line));
    lines.push(format!("{}{:^width$}", " ".repeat(margin + 2), shortened(names[0], width)));
    lines.extend(layout.footnotes().into_iter().map(|note| Style::new().dimmed().paint(note).to_string()));
    lines.iter().map(|line| line.trim_end()).collect::<Vec<_>>().join("\n")
}

fn painted(cells: &[(char, usize)]) -> String {
    let run = |run: &[(char, usize)]| {
        let text: String = run.iter().map(|cell| cell.0).collect();
        if run[0].0 == ' ' { text } else { COLOURS[run[0].1].paint(text).to_string() }
    };
    cells.chunk_by(|a, b| a.1 == b.1 && (a.0 == ' ') == (b.0 == ' ')).map(run).collect()
}

/// Which of `count` equal parts a place from 0 to 1 is in.
fn part(place: f64, count: usize) -> usize {
    ((place * count as f64) as usize).min(count - 1)
}

/// The lower edge, and the labels that have room under it.
fn ruler(scale: &Scale, width: usize) -> [String; 2] {
    let (mut edge, mut labels) = (vec!['─'; width], String::new());
    for (place, label) in &scale.ticks {
        let column = part(*place, width);
        let start = (column + 1).saturating_sub(label.len() / 2);
        if labels.is_empty() || start > labels.len() {
            edge[column] = '┬';
            labels += &(" ".repeat(start - labels.len()) + label);
        }
    }
    [['└'].into_iter().chain(edge).collect(), labels]
}

impl Canvas {
    fn width(&self) -> usize {
        self.0[0].len()
    }

    fn row(&self, y: f64) -> usize {
        part(1.0 - y, self.0.len())
    }

    fn dot(&mut self, [x, y]: [f64; 2], series: usize) {
        let (across, down) = (part(x, 2 * self.width()), part(1.0 - y, 4 * self.0.len()));
        let cell = &mut self.0[down / 4][across / 2];
        let earlier = u32::from(cell.0).saturating_sub(BLANK_BRAILLE);
        let dots = char::from_u32(BLANK_BRAILLE | earlier | DOTS[down % 4][across % 2]);
        *cell = (dots.expect("every set of dots is a character"), series);
    }

    fn series(&mut self, series: usize, layout: &Layout, trace: &[Point]) {
        let (width, height) = (self.width(), self.0.len());
        match layout.figure.mark {
            Mark::Dots => trace
                .iter()
                .for_each(|point| self.0[part(1.0 - point.value, height)][part(point.x, width)] = ('●', series)),
            Mark::Columns => {
                let half = (layout.column_width() * width as f64 / 2.0 - 1.0).max(0.0) / width as f64;
                let mut heights = vec![0; width];
                for point in trace {
                    for own in &mut heights[part((point.x - half).max(0.0), width)..=part(point.x + half, width)] {
                        *own = (*own).max((point.value * 8.0 * height as f64).round() as usize);
                    }
                }
                for (column, eighths) in heights.into_iter().enumerate() {
                    for level in 0..eighths.div_ceil(8) {
                        self.0[height - 1 - level][column] = (EIGHTHS[(eighths - 8 * level).min(8) - 1], series);
                    }
                }
            }
            _ => {
                let points: Vec<Point> =
                    trace.windows(2).flat_map(|pair| between(pair[0], pair[1])).chain(trace.last().copied()).collect();
                for point in points.iter().filter(|_| has_band(trace)) {
                    for row in self.row(point.hi)..=self.row(point.lo) {
                        let cell = &mut self.0[row][part(point.x, width)];
                        *cell = if cell.0 == ' ' { ('░', series) } else { *cell };
                    }
                }
                points.iter().for_each(|point| self.dot([point.x, point.value], series));
            }
        }
    }

    fn bar(&mut self, row: usize, layout: &Layout, point: &Point) {
        let placed = layout.placed(point);
        let [zero, value, lo, hi] =
            [layout.y.place(0.0), placed.value, placed.lo, placed.hi].map(|at| part(at, self.width()));
        let cells = &mut self.0[row];
        if layout.figure.mark == Mark::Bars {
            return cells[zero.min(value)..=zero.max(value)].fill((if zero == value { '▏' } else { '█' }, 0));
        }
        cells[lo..=hi].fill(('━', 0));
        cells[lo].0 = if point.lo.is_finite() { '┣' } else { '◀' };
        cells[hi].0 = if point.hi.is_finite() { '┫' } else { '▶' };
        cells[value].0 = '●';
    }
}

/// Points from one to the other, closer together than any two dots.
fn between(a: Point, b: Point) -> impl Iterator<Item = Point> {
    let count = ((b.x - a.x).abs().max((b.value - a.value).abs()) * 4.0 * WIDTHS[1] as f64) as usize + 1;
    (0..count).map(move |k| {
        let mix = |a: f64, b: f64| a + (b - a) * k as f64 / count as f64;
        Point { x: mix(a.x, b.x), value: mix(a.value, b.value), lo: mix(a.lo, b.lo), hi: mix(a.hi, b.hi) }
    })
}
