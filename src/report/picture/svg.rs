//! A figure as SVG.

use super::{FEW_POINTS, Layout, MAX_LABEL, caption, has_band, shortened};
use crate::interp::figure::{Figure, Mark, Point};

const WIDTH: f64 = 800.0;
const FRAME_HEIGHT: f64 = 360.0;
const ROW_HEIGHT: f64 = 30.0;
/// About the width of a character of a label.
const LETTER: f64 = 8.0;
/// Those of Okabe and Ito, which colour-blind readers can tell apart, with grey for their yellow.
const COLOURS: [&str; 8] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"];
const INK: &str = "#222222";
const FAINT: &str = "#666666";

/// The drawing so far, and the frame that the data go in.
struct Sheet {
    elements: Vec<String>,
    left: f64,
    top: f64,
    width: f64,
    height: f64,
}

pub fn draw(figure: &Figure) -> String {
    let has_rows = Layout::has_rows(figure);
    let layout = Layout::new(figure, if has_rows { [1, 5] } else { [7, 6] });
    let ([across, up], labels) = match has_rows {
        true => ([&layout.y, &layout.x], [&figure.y.label, &figure.x.label]),
        false => ([&layout.x, &layout.y], [&figure.x.label, &figure.y.label]),
    };
    let widest = |texts: &mut dyn Iterator<Item = String>| {
        texts.map(|text| text.chars().count()).max().unwrap_or(0) as f64 * LETTER
    };
    let left = 48.0 + widest(&mut up.ticks.iter().map(|tick| shortened(&tick.1, MAX_LABEL)));
    let right = match figure.series.len() {
        _ if has_rows => 24.0 + widest(&mut figure.points().map(caption)),
        1 => 36.0,
        _ => 60.0 + widest(&mut figure.series.iter().map(|series| shortened(&series.name, MAX_LABEL))),
    };
    let height = if has_rows { ROW_HEIGHT * up.ticks.len().max(3) as f64 } else { FRAME_HEIGHT };
    let mut sheet = Sheet { elements: Vec::new(), left, top: 52.0, width: WIDTH - left - right, height };

    sheet.text([WIDTH / 2.0, 30.0], "middle", 17, INK, &shortened(&figure.title, 80));
    for (place, label) in &across.ticks {
        sheet.line(&[[*place, 0.0], [*place, 1.0]], "#e6e6e6", 1.0);
        sheet.text([sheet.at([*place, 0.0])[0], sheet.top + height + 19.0], "middle", 13, INK, label);
    }
    for (place, label) in &up.ticks {
        let place = if has_rows { 1.0 - place } else { *place };
        if !has_rows {
            sheet.line(&[[0.0, place], [1.0, place]], "#e6e6e6", 1.0);
        }
        sheet.text([left - 8.0, sheet.at([0.0, place])[1] + 4.5], "end", 13, INK, &shortened(label, MAX_LABEL));
    }
    sheet.line(&[[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]], FAINT, 1.0);
    sheet.text([left + sheet.width / 2.0, sheet.top + height + 42.0], "middle", 14, INK, &shortened(labels[0], 70));
    sheet.elements.push(r#"<g transform="rotate(-90)">"#.to_owned());
    sheet.text(
        [-sheet.top - height / 2.0, 24.0],
        "middle",
        14,
        INK,
        &shortened(labels[1], (height / LETTER) as usize + 6),
    );
    sheet.elements.push("</g>".to_owned());

    if has_rows {
        sheet.rows(&layout)
    } else {
        sheet.series(&layout)
    }

    let mut bottom = sheet.top + height + 52.0;
    for note in layout.footnotes() {
        bottom += 17.0;
        sheet.text([16.0, bottom], "start", 12, FAINT, &shortened(&note, 115));
    }
    let (height, elements) = (bottom + 12.0, sheet.elements.join("\n"));
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="DejaVu Sans, Verdana, sans-serif">
<rect width="100%" height="100%" fill="white"/>
{elements}
</svg>
"#
    )
}

impl Sheet {
    /// From the unit square to the page.
    fn at(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        [self.left + x * self.width, self.top + (1.0 - y) * self.height]
    }

    fn corners(&self, corners: &[[f64; 2]]) -> String {
        corners
            .iter()
            .map(|&corner| self.at(corner))
            .map(|[x, y]| format!("{x:.1},{y:.1}"))
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn text(&mut self, [x, y]: [f64; 2], anchor: &str, size: u32, colour: &str, text: &str) {
        // XML has no way at all to write the last two.
        let text = text
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
        self.elements.push(format!(
            r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}" font-size="{size}" fill="{colour}">{text}</text>"#
        ));
    }

    fn line(&mut self, corners: &[[f64; 2]], colour: &str, width: f64) {
        let corners = self.corners(corners);
        self.elements.push(format!(
            r#"<polyline points="{corners}" fill="none" stroke="{colour}" stroke-width="{width}" stroke-linejoin="round"/>"#
        ));
    }

    fn area(&mut self, corners: &[[f64; 2]], colour: &str, opacity: f64) {
        let corners = self.corners(corners);
        self.elements.push(format!(r#"<polygon points="{corners}" fill="{colour}" fill-opacity="{opacity}"/>"#));
    }

    fn block(&mut self, [left, right]: [f64; 2], [bottom, top]: [f64; 2], colour: &str, opacity: f64) {
        self.area(&[[left, bottom], [right, bottom], [right, top], [left, top]], colour, opacity);
    }

    fn dot(&mut self, centre: [f64; 2], colour: &str, radius: f64) {
        let [x, y] = self.at(centre);
        self.elements.push(format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" fill="{colour}"/>"#));
    }

    fn series(&mut self, layout: &Layout) {
        let figure = layout.figure;
        for (k, (series, colour)) in figure.series.iter().zip(COLOURS).enumerate() {
            let trace = layout.trace(series);
            let along = |end: fn(&Point) -> f64| trace.iter().map(|point| [point.x, end(point)]).collect::<Vec<_>>();
            let [lower, middle, upper] = [along(|point| point.lo), along(|point| point.value), along(|point| point.hi)];
            match figure.mark {
                Mark::Columns if trace.len() > 200 => {
                    let ends = [[middle[middle.len() - 1][0], 0.0], [middle[0][0], 0.0]];
                    self.area(&[&middle[..], &ends].concat(), colour, 0.85);
                }
                Mark::Columns => {
                    let half = 0.42 * layout.column_width();
                    middle.iter().for_each(|&[x, y]| self.block([x - half, x + half], [0.0, y], colour, 0.85));
                }
                Mark::Dots => middle.iter().for_each(|&centre| self.dot(centre, colour, 4.0)),
                _ => {
                    if has_band(&trace) {
                        let outline: Vec<_> = lower.iter().chain(upper.iter().rev()).copied().collect();
                        self.area(&outline, colour, 0.18);
                        [lower, upper].iter().for_each(|edge| self.line(edge, colour, 0.7));
                    }
                    self.line(&middle, colour, if trace.len() > 500 { 1.0 } else { 2.0 });
                    if figure.mark == Mark::Line && trace.len() <= FEW_POINTS {
                        middle.iter().for_each(|&centre| self.dot(centre, colour, 3.0));
                    }
                }
            }
            if figure.series.len() > 1 {
                let (y, step) = (1.0 - (10.0 + 22.0 * k as f64) / self.height, 1.0 / self.width);
                self.line(&[[1.0 + 16.0 * step, y], [1.0 + 38.0 * step, y]], colour, 3.0);
                let [x, y] = self.at([1.0, y]);
                self.text([x + 44.0, y + 4.5], "start", 13, INK, &shortened(&series.name, MAX_LABEL));
            }
        }
    }

    fn rows(&mut self, layout: &Layout) {
        let (half, least) = (0.3 * ROW_HEIGHT / self.height, 1.0 / self.width);
        for point in layout.figure.points() {
            let Point { x, value, lo, hi } = layout.placed(point);
            let (y, band) = (1.0 - x, [1.0 - x - half, 1.0 - x + half]);
            if layout.figure.mark == Mark::Bars {
                self.block([layout.y.place(0.0), value], band, COLOURS[0], 0.85);
            } else {
                self.block([lo, hi.max(lo + least)], band, COLOURS[0], 0.45);
                self.dot([value, y], INK, 3.5);
            }
            let [x, y] = self.at([1.0, y]);
            self.text([x + 10.0, y + 4.5], "start", 13, FAINT, &caption(point));
        }
    }
}
