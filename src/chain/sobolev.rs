//! What a finite chain's law says of its log-Sobolev constant β, the least with μ[g² log g²] ≤ β E(g) when μ[g²] = 1.

use super::Chain;
use super::classes::{Closed, Irreducible};
use crate::interval::{Ball, Interval};

/// Test functions other than spikes are tried only on a chain with no more edges than this.
const MAX_EDGES: usize = 20_000;

impl Chain {
    /// An upper bound on β/α, and a lower bound on β. `None` unless there is one closed class, with a known law.
    ///
    /// Theorem (Diaconis and Saloff-Coste): β ≤ α log(1/p - 1) / (1 - 2p), where p is the least probability.
    pub fn log_sobolev(&self) -> Option<(f64, f64)> {
        let classes = self.classes();
        let class = match classes.closed() {
            [Closed::Absorbing(_)] => return Some((2.0, 0.0)),
            [Closed::Larger(class)] => class,
            _ => return None,
        };
        let logs: Vec<Interval> = class.law().as_ref().as_ref()?.logarithms().collect();
        let least = Interval::point(logs.iter().map(|log| log.lo()).fold(0.0, f64::min));
        let distance = Interval::ONE - least.exp() * 2.0;
        let ratio = match distance.magnitude() {
            // It is 2 atanh(d) / d, which is below 2 + d² here.
            near if near < 1e-4 => Interval::point(near).square() + 2.0,
            _ => ((-least.exp()).log1p() - least) / distance,
        };

        // A spike at x has the entropy log(1/μ(x)), and the exit rate for its energy.
        let spikes = (0..class.len()).map(|x| ((-logs[x] / exit(class, x)).lo(), x));
        let (spike, peak) = spikes.max_by(|a, b| a.0.total_cmp(&b.0))?;
        let is_small = class.moves.graph.n_edges() <= MAX_EDGES;
        Some((ratio.hi(), if is_small { spike.max(slopes(class, &logs, peak)) } else { spike }))
    }

    /// A state x for which some g that takes one value at x, and another elsewhere, has μ[`entropy`(g²)] > E(g).
    pub fn refute_with_a_spike(&self, entropy: impl Fn(Interval) -> Interval) -> Option<usize> {
        let classes = self.classes();
        let [Closed::Larger(class)] = classes.closed() else { return None };
        let law = class.law();
        let refutes = |&(x, p): &(usize, Interval)| {
            // g² is 1 - `share` away from x.
            [1.0, 0.9, 0.5, 0.1, 0.01].into_iter().any(|share| {
                let (rest, elsewhere) = (Interval::ONE - p, Interval::ONE - share);
                let here = (Interval::ONE - rest * elsewhere) / p;
                let energy = p * exit(class, x) * (here.sqrt() - elsewhere.sqrt()).square();
                (p * entropy(here) + rest * entropy(elsewhere)).lo() > energy.hi()
            })
        };
        let probabilities = law.as_ref().as_ref()?.probabilities().enumerate();
        probabilities.step_by(class.len() / 2000 + 1).find(refutes).map(|(x, _)| class.state(x))
    }
}

fn exit(class: &Irreducible, x: usize) -> Interval {
    class.moves.flow(x, |_, y| Ball::point((y != x).into())).interval()
}

/// The best quotient among functions that fall geometrically with the distance from `peak`.
fn slopes(class: &Irreducible, logs: &[Interval], peak: usize) -> f64 {
    let (links, moves) = (class.links(), &class.moves);
    let mut depths = vec![f64::INFINITY; class.len()];
    depths[peak] = 0.0;
    for x in links.graph.breadth_first(peak) {
        let next = depths[x as usize] + 1.0;
        links.graph.targets(x as usize).iter().for_each(|&y| depths[y as usize] = depths[y as usize].min(next));
    }
    let quotient = |slope: f64| {
        let log_square = |x: usize| Interval::point(-2.0 * slope) * depths[x];
        let top = (0..logs.len()).map(|x| (logs[x] + log_square(x)).hi()).fold(f64::NEG_INFINITY, f64::max);
        let changes = [-1.0, 0.0, 1.0].map(|step| Interval::point(-slope * step).expm1().square());
        let (mut mass, mut entropy, mut energy) = (Interval::ZERO, Interval::ZERO, Interval::ZERO);
        for x in 0..logs.len() {
            let weight = (logs[x] + log_square(x) - top).exp();
            let change = |_, y: usize| changes[(depths[y] - depths[x] + 1.0) as usize].into();
            (mass, entropy) = (mass + weight, entropy + weight * (log_square(x) - top));
            energy = energy + weight * moves.flow(x, change).interval() / 2.0;
        }
        ((entropy - mass * mass.log()) / energy).lo()
    };
    (-24..=8).map(|k| quotient(2f64.powf(f64::from(k) / 3.0))).fold(0.0, f64::max)
}
