//! Random numbers, made a batch at a time by several xoshiro256++ generators side by side.

use std::f64::consts::FRAC_PI_2;

use super::elementary::{log, sin_cos};
use super::{Isa, Kernel};

const GENERATORS: usize = 8;
const BATCH: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Law {
    /// Strictly between 0 and 1.
    Uniform,
    Exponential,
    Normal,
}

/// Word by word, so that each word of all the generators is a vector.
type Generators = [[u64; GENERATORS]; 4];

#[repr(align(64))]
struct Batch([f64; BATCH]);

pub struct Random {
    isa: Isa,
    generators: Generators,
    /// For each law: a batch, and how much of it has been used.
    batches: [Batch; 3],
    used: [usize; 3],
}

impl Random {
    /// Streams of different seeds or numbers are independent.
    pub fn new(isa: Isa, seed: u64, stream: u64) -> Random {
        let mut counter = scrambled(scrambled(seed).wrapping_add(stream));
        let mut word = |_| {
            counter = counter.wrapping_add(0x9e37_79b9_7f4a_7c15);
            scrambled(counter)
        };
        let generators = std::array::from_fn(|_| std::array::from_fn(&mut word));
        Random { isa, generators, batches: [const { Batch([0.0; BATCH]) }; 3], used: [BATCH; 3] }
    }

    #[inline]
    pub fn draw(&mut self, law: Law) -> f64 {
        self.take(law, 1)[0]
    }

    #[inline]
    pub fn fill(&mut self, law: Law, mut out: &mut [f64]) {
        while !out.is_empty() {
            let drawn = self.take(law, out.len());
            out.split_off_mut(..drawn.len()).expect("no more is taken than was asked").copy_from_slice(drawn);
        }
    }

    /// At least one number, and at most `wanted`.
    #[inline]
    fn take(&mut self, law: Law, wanted: usize) -> &[f64] {
        let (Batch(batch), used) = (&mut self.batches[law as usize], &mut self.used[law as usize]);
        if *used == BATCH {
            self.isa.run(Refill { law, generators: &mut self.generators, batch });
            *used = 0;
        }
        let from = std::mem::replace(used, BATCH.min(*used + wanted));
        &batch[from..*used]
    }
}

/// The output function of SplitMix64.
fn scrambled(x: u64) -> u64 {
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

struct Refill<'a> {
    law: Law,
    generators: &'a mut Generators,
    batch: &'a mut [f64; BATCH],
}

impl Kernel for Refill<'_> {
    #[inline(always)]
    fn run<const FMA: bool>(self) {
        fill_with_bits(self.generators, self.batch);
        match self.law {
            Law::Uniform => {
                for x in self.batch {
                    *x = uniform(x.to_bits());
                }
            }
            Law::Exponential => {
                for x in self.batch {
                    *x = -log::<FMA>(uniform(x.to_bits()));
                }
            }
            Law::Normal => box_muller::<FMA>(self.batch),
        }
    }
}

#[inline(always)]
fn fill_with_bits(generators: &mut Generators, batch: &mut [f64; BATCH]) {
    let [mut a, mut b, mut c, mut d] = *generators;
    for out in batch.as_chunks_mut::<GENERATORS>().0 {
        for k in 0..GENERATORS {
            out[k] = f64::from_bits(a[k].wrapping_add(d[k]).rotate_left(23).wrapping_add(a[k]));
            let (ca, db) = (c[k] ^ a[k], d[k] ^ b[k]);
            (a[k], b[k], c[k], d[k]) = (a[k] ^ db, b[k] ^ ca, ca ^ b[k] << 17, db.rotate_left(45));
        }
    }
    *generators = [a, b, c, d];
}

/// The middle of one of 2^52 equal cells, chosen by the high bits.
#[inline(always)]
fn uniform(bits: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | bits >> 12) - (1.0 - f64::EPSILON / 2.0)
}

/// Makes radii of one half of the bits, and directions of the other. Two short loops overlap better than a long one.
#[inline(always)]
fn box_muller<const FMA: bool>(batch: &mut [f64; BATCH]) {
    let (firsts, seconds) = batch.split_at_mut(BATCH / 2);
    for x in &mut *firsts {
        *x = -2.0 * log::<FMA>(uniform(x.to_bits()));
    }
    for (first, second) in firsts.iter_mut().zip(seconds) {
        // The high bits give an angle within a quarter of the circle, and the two lowest reflect it into any other.
        let bits = second.to_bits();
        let (sin, cos) = sin_cos::<FMA>((uniform(bits) - 0.5) * FRAC_PI_2);
        let radius = f64::from_bits(first.sqrt().to_bits() ^ bits << 63);
        let (x, y) = if bits & 2 == 0 { (cos, sin) } else { (sin, cos) };
        (*first, *second) = (radius * x, radius * y);
    }
}
