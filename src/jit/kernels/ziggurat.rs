//! Normal and exponential numbers from random bits, by the ziggurat of Marsaglia and Tsang.
//!
//! Layers of equal area cover the density. A draw picks a layer and a point along it, and more than 99 times in 100 that
//! point is short of the end of the layer above, and so surely under the density.

use std::sync::LazyLock;

use super::random::uniform;

const LAYERS: usize = 1024;

pub static NORMAL: LazyLock<Ziggurat<true>> = LazyLock::new(|| Ziggurat::new(4.038849846109505, 0.0012263246463530852));
pub static EXPONENTIAL: LazyLock<Ziggurat<false>> =
    LazyLock::new(|| Ziggurat::new(9.256164544265545, 0.00097967899066202));

/// A point along a layer is a whole number, of which this is the whole length.
const LENGTH: f64 = (1u64 << 63) as f64;

/// Layer k lies between `heights[k]` and the next. The lowest holds the tail too.
pub struct Ziggurat<const IS_NORMAL: bool> {
    /// For each layer: its length over [`LENGTH`], and the point where the layer above ends.
    layers: [(f64, u64); LAYERS],
    pub(super) heights: [f64; LAYERS + 1],
    tail: f64,
}

impl<const IS_NORMAL: bool> Ziggurat<IS_NORMAL> {
    fn density(x: f64) -> f64 {
        if IS_NORMAL { (-x * x / 2.0).exp() } else { (-x).exp() }
    }

    /// The start of the tail, and the area of a layer, are those at which the last layer just reaches the top.
    fn new(tail: f64, area: f64) -> Self {
        let (mut ends, mut heights) = ([0.0; LAYERS + 1], [0.0; LAYERS + 1]);
        (ends[0], ends[1], heights[1]) = (area / Self::density(tail), tail, Self::density(tail));
        for k in 2..=LAYERS {
            heights[k] = heights[k - 1] + area / ends[k - 1];
            let depth = if k == LAYERS { 0.0 } else { -heights[k].ln() };
            ends[k] = if IS_NORMAL { (2.0 * depth).sqrt() } else { depth };
        }
        let layers = std::array::from_fn(|k| (ends[k] / LENGTH, (ends[k + 1] / ends[k] * LENGTH) as u64));
        Ziggurat { layers, heights, tail }
    }

    /// A layer from the low bits, a point from the high ones, and whether it is surely under the density.
    #[inline(always)]
    fn point(&self, bits: u64) -> (usize, f64, bool) {
        let (layer, along) = (bits as usize % LAYERS, if IS_NORMAL { bits } else { bits >> 1 } as i64);
        let (scale, sure) = self.layers[layer];
        (layer, along as f64 * scale, along.unsigned_abs() < sure)
    }

    /// Replaces bits by numbers. `spare` gives more bits, for the few points that need a closer look.
    #[inline(always)]
    pub fn shape(&self, batch: &mut [f64], mut spare: impl FnMut() -> u64) {
        // The inner loop is unrolled.
        for group in batch.as_chunks_mut::<8>().0 {
            for slot in group {
                let (_, x, is_sure) = self.point(slot.to_bits());
                *slot = if is_sure { x } else { self.examine(slot.to_bits(), &mut spare) };
            }
        }
    }

    #[cold]
    fn examine(&self, mut bits: u64, spare: &mut impl FnMut() -> u64) -> f64 {
        loop {
            let (layer, x, is_sure) = self.point(bits);
            if layer == 0 && !is_sure {
                return self.in_tail(|| -uniform(spare()).ln()).copysign(x);
            }
            let (bottom, top) = (self.heights[layer], self.heights[layer + 1]);
            if is_sure || bottom + uniform(spare()) * (top - bottom) < Self::density(x) {
                return x;
            }
            bits = spare();
        }
    }

    fn in_tail(&self, mut exponential: impl FnMut() -> f64) -> f64 {
        loop {
            let beyond = exponential() / if IS_NORMAL { self.tail } else { 1.0 };
            if !IS_NORMAL || beyond * beyond < 2.0 * exponential() {
                return self.tail + beyond;
            }
        }
    }
}
