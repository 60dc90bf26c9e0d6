//! Random numbers, made a batch at a time by several xoshiro256++ generators side by side.

use super::ziggurat::{EXPONENTIAL, NORMAL};
use super::{Isa, Kernel};

const GENERATORS: usize = 64;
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
    spare: SplitMix,
    /// For each law: a batch, and how much of it has been used.
    batches: [Batch; 3],
    used: [usize; 3],
}

impl Random {
    /// Streams of different seeds or numbers are independent.
    pub fn new(isa: Isa, seed: u64, stream: u64) -> Random {
        let mut spare = SplitMix(SplitMix(SplitMix(seed).next() ^ stream).next());
        let generators = std::array::from_fn(|_| std::array::from_fn(|_| spare.next()));
        Random { isa, generators, spare, batches: [const { Batch([0.0; BATCH]) }; 3], used: [BATCH; 3] }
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
            self.isa.run(Refill { law, generators: &mut self.generators, spare: &mut self.spare, batch });
            *used = 0;
        }
        let from = std::mem::replace(used, BATCH.min(*used + wanted));
        &batch[from..*used]
    }
}

/// SplitMix64, which seeds the other generators and then serves for the odd number.
struct SplitMix(u64);

impl SplitMix {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let x = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ x >> 31
    }
}

struct Refill<'a> {
    law: Law,
    generators: &'a mut Generators,
    spare: &'a mut SplitMix,
    batch: &'a mut [f64; BATCH],
}

impl Kernel for Refill<'_> {
    type Output = ();

    #[inline(always)]
    fn run<const FMA: bool>(self) {
        fill_with_bits(self.generators, self.batch);
        match self.law {
            Law::Uniform => {
                for x in self.batch {
                    *x = uniform(x.to_bits());
                }
            }
            Law::Exponential => EXPONENTIAL.shape(self.batch, || self.spare.next()),
            Law::Normal => NORMAL.shape(self.batch, || self.spare.next()),
        }
    }
}

/// The loop over the generators is the outer one, since that is the form that the compiler turns into vectors.
#[inline(always)]
fn fill_with_bits(generators: &mut Generators, batch: &mut [f64; BATCH]) {
    let [all_a, all_b, all_c, all_d] = generators;
    for k in 0..GENERATORS {
        let (mut a, mut b, mut c, mut d) = (all_a[k], all_b[k], all_c[k], all_d[k]);
        for turn in 0..BATCH / GENERATORS {
            batch[turn * GENERATORS + k] = f64::from_bits(a.wrapping_add(d).rotate_left(23).wrapping_add(a));
            (c, d) = (c ^ a, d ^ b);
            (a, b, c, d) = (a ^ d, b ^ c, c ^ b << 17, d.rotate_left(45));
        }
        (all_a[k], all_b[k], all_c[k], all_d[k]) = (a, b, c, d);
    }
}

/// The middle of one of 2^52 equal cells, chosen by the high bits.
#[inline(always)]
pub(super) fn uniform(bits: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | bits >> 12) - (1.0 - f64::EPSILON / 2.0)
}
