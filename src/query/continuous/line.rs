//! A diffusion on the line, whose generator is D(g″ - E′g′), seen on a fine grid over the bulk of its law.

use crate::expr::{Derivatives, Expr};
use crate::interval::{Interval, rational_of};
use crate::prove::{Cell, Outcome, Prover, Side, Taylor, Weight};
use crate::query::extremes::supremum;

/// The grid ends about where E is this far above its least.
const DEPTH: f64 = 50.0;
const N_CELLS: usize = 1 << 14;

pub struct Grid {
    pub nodes: Vec<f64>,
    /// The node where E is about least.
    pub lowest: usize,
}

/// A function on a cell: at any x there, it is within `middle` + `slope`·(x - the cell's middle).
#[derive(Clone, Copy)]
pub struct Local {
    pub middle: Interval,
    pub slope: Interval,
    pub range: Interval,
}

impl Grid {
    /// It is `stretch` times as wide as the bulk.
    pub fn new(weight: &Weight, n_cells: usize, stretch: f64) -> Grid {
        let (bulk, lowest) = weight.bulk(DEPTH);
        let (first, step) = (bulk.mid() - 0.5 * stretch * bulk.width(), stretch * bulk.width() / n_cells as f64);
        let nodes: Vec<f64> = (0..=n_cells).map(|k| first + step * k as f64).collect();
        Grid { lowest: nodes.partition_point(|&node| node < lowest).clamp(1, n_cells - 1), nodes }
    }

    pub fn length(&self, cell: usize) -> Interval {
        Interval::point(self.nodes[cell + 1]) - self.nodes[cell]
    }

    /// Of a function that has a value everywhere.
    pub fn locals(&self, function: &Expr) -> Vec<Local> {
        let taylor = Taylor::new(std::slice::from_ref(function));
        let local = |cell: usize| {
            let (series, half) = (
                &taylor.along(&[Interval::new(self.nodes[cell], self.nodes[cell + 1])], 0, 2)[0],
                self.length(cell) / 2.0,
            );
            let (middle, slope, range) = (taylor.values(&[half + self.nodes[cell]])[0], series.get(1), series.get(0));
            match slope.is_finite() {
                true => Local { middle, slope, range: range.intersect(middle + slope * Interval::within(half.hi())) },
                false => Local { middle: range, slope: Interval::ZERO, range },
            }
        };
        (0..self.nodes.len() - 1).map(local).collect()
    }

    /// What lies beyond it, on the left and on the right.
    pub fn tails(&self) -> [Cell; 2] {
        let [first, last] = [0, self.nodes.len() - 1].map(|k| Some(rational_of(self.nodes[k])));
        [Side { hi: first, ..Side::REALS }, Side { lo: last, ..Side::REALS }].map(|side| Cell(vec![side]))
    }

    /// A grid beyond which E rises, with a positive lower bound on its slope outward on each side.
    fn with_rising_tails(weight: &Weight) -> Option<(Grid, [f64; 2])> {
        let slope = Derivatives::new(0).of(weight.energy());
        [1.0, 2.0, 8.0].into_iter().find_map(|stretch| {
            let grid = Grid::new(weight, N_CELLS, stretch);
            matches!(Prover::with_share(10).given_a_value(&slope.is_defined(), &grid.tails()), Outcome::Proved)
                .then_some(())?;
            let [left, right] = grid.tails();
            let rises = [-supremum(&slope, &[left]), -supremum(&-slope.clone(), &[right])];
            (rises[0] > 0.0 && rises[1] > 0.0 && grid.nodes.is_sorted_by(|a, b| a < b)).then_some((grid, rises))
        })
    }
}

/// Upper bounds for one cell, where w = e^-E is scaled by its value at a node, or by its least on the cell.
#[derive(Clone, Copy)]
struct Ratios {
    length: f64,
    /// The cell's mass and w at its outer node, over its least w; and both again, over w at its inner node.
    over_least: [f64; 2],
    over_inner: [f64; 2],
}

/// An upper bound on Dα.
///
/// Theorem (Hardy): for any point m, and any g that is 0 there and rises away from it, Dα is at most the supremum of
/// T/(w g′), where T integrates g w from x outward. Replacing g′ by T/w brings that down to the best constant for m.
/// Beyond the grid E′ ≥ κ, and g′ = κg/2 makes the ratio at most 4/κ², with T/w ≤ 2g/κ at the last node.
pub fn poincare(weight: &Weight) -> Option<f64> {
    let (grid, rises) = Grid::with_rising_tails(weight)?;
    let (taylor, cells) = (Taylor::new(std::slice::from_ref(weight.energy())), grid.locals(weight.energy()));
    let at_nodes: Vec<Interval> = grid.nodes.iter().map(|&node| taylor.values(&[node.into()])[0]).collect();
    let ratios = |is_right: bool| -> Vec<Ratios> {
        let of_cell = |k: usize| {
            let (inner, outer, range) =
                (at_nodes[k + usize::from(!is_right)], at_nodes[k + usize::from(is_right)], cells[k].range);
            let over = |energy: Interval| {
                [((energy - range).exp() * grid.length(k)).hi(), (energy - outer).exp().hi()].map(|x| x.max(1e-100))
            };
            Ratios { length: grid.length(k).hi(), over_least: over(range), over_inner: over(inner) }
        };
        if is_right { (0..N_CELLS).map(of_cell).collect() } else { (0..N_CELLS).rev().map(of_cell).collect() }
    };
    let (left, right) = (ratios(false), ratios(true));
    let (mut ends, mut best) = ([1, N_CELLS], f64::INFINITY);
    while ends[1] - ends[0] > 1 {
        let m = ends[0].midpoint(ends[1]);
        let (below, above) = rayon::join(|| hardy(&left[N_CELLS - m..], rises[0]), || hardy(&right[m..], rises[1]));
        (best, ends[usize::from(below > above)]) = (best.min(below.max(above)), m);
    }
    best.is_finite().then_some(best)
}

/// The cells are in order outward. Only positive numbers are added and multiplied, so a last factor covers all rounding.
fn hardy(cells: &[Ratios], rise: f64) -> f64 {
    let (mut slopes, mut best) = (vec![1.0; cells.len()], f64::INFINITY);
    for _ in 0..40 {
        let heights: Vec<f64> =
            cells.iter().zip(&slopes).scan(0.0, |g, (cell, slope)| Some((*g += cell.length * slope, *g).1)).collect();
        let (mut outward, mut most, mut top) = (2.0 * heights[cells.len() - 1] / rise, 4.0 / (rise * rise), 0.0f64);
        for ((cell, slope), &g) in cells.iter().zip(&mut slopes).zip(&heights).rev() {
            let next = cell.over_least[0] * g + cell.over_least[1] * outward;
            outward = cell.over_inner[0] * g + cell.over_inner[1] * outward;
            (most, top, *slope) = (most.max(next / *slope), top.max(next), next);
        }
        if !(top + outward + most).is_finite() {
            break;
        }
        slopes.iter_mut().for_each(|slope| *slope = (*slope / top).max(1e-150));
        let has_settled = most > 0.9999 * best;
        best = best.min(most);
        if has_settled {
            break;
        }
    }
    best * (1.0 + 1e-9)
}

/// Encloses 2∫T²/(Dw) over ∫w, where T integrates (f - m)w from x outward, as the Poisson equation has Du′ = T/w.
///
/// Beyond the grid, if |f - m| ≤ G e^(κy/4) at the distance y, then |T|/w ≤ 4G e^(κy/4) / 3κ.
pub fn asymptotic_variance(weight: &Weight, f: &Expr, mean: Interval, diffusivity: Interval) -> Option<Interval> {
    let (grid, rises) = Grid::with_rising_tails(weight)?;
    let centred = f.clone() - Expr::constant(mean);
    let density = (Expr::constant(-weight.log_total()) - weight.energy().clone()).apply(crate::quantity::Unary::Exp);
    let (flows, densities) = (grid.locals(&(centred.clone() * density.clone())), grid.locals(&density));
    let mut total = Interval::ZERO;
    for (side, tail) in grid.tails().into_iter().enumerate() {
        let (end, outward) = (grid.nodes[side * N_CELLS], if side == 0 { -1.0 } else { 1.0 });
        let (rise, x) = (
            crate::prove::simplest(0.9 * rises[side], 0.05 * rises[side]),
            Expr::variable(crate::expr::SpaceId::SCRATCH, 0),
        );
        let damping = ((x - Expr::constant(rational_of(end))) * Expr::constant(rational_of(-0.25 * outward) * &rise))
            .apply(crate::quantity::Unary::Exp);
        let mut prover = Prover::default();
        let size = prover
            .magnitude(&centred, std::slice::from_ref(&tail))
            .min(prover.magnitude(&(centred.clone() * damping), &[tail]));
        let (rise, at_end) = (Interval::from(&rise), crate::prove::enclose(&density, &[end.into()]));
        let ratio = Interval::point(size) * 4.0 / (rise * 3.0);
        total = total + Interval::new(0.0, (ratio.square() * at_end * 2.0 / rise).hi());
        let mut carried = Interval::within((ratio * at_end).hi());
        let cells: Vec<usize> =
            if side == 0 { (0..grid.lowest).collect() } else { (grid.lowest..N_CELLS).rev().collect() };
        for k in cells {
            let (h, flow, w) = (grid.length(k), flows[k], densities[k]);
            // The mean of a function over a stretch differs from its middle value by less than the spread of its slope.
            let spread = |slope: Interval| Interval::within((h * slope.width() / 8.0).hi());
            let at_middle = carried + (flow.middle + flow.slope * h * (outward / 4.0)) * h / 2.0;
            let ratio = (carried + flow.range * h * Interval::new(0.0, 1.0)) / w.range;
            let slope = ratio * flow.range * (-2.0 * outward) - ratio.square() * w.slope;
            let own = if w.middle.relative_width() < 1e-6 && slope.is_finite() {
                at_middle.square() / w.middle + spread(slope)
            } else {
                ratio.square() * w.range
            };
            (total, carried) = (total + own * h, carried + (flow.middle + spread(flow.slope)) * h);
        }
    }
    Some((total * 2.0 / diffusivity).max(Interval::ZERO)).filter(|limit| limit.is_finite())
}
