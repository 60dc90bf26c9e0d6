//! Chooses one of several events in each lane, by their weights.

use super::{GROUP, Kernel, fused};

/// Sets `place` to the number of running totals that the draw reaches, so an event of weight 0 is never chosen.
pub struct Pick<'a> {
    pub memory: &'a [f64],
    /// An event's weight is a factor times the row of `memory` that starts at an offset.
    pub events: &'a [(f64, usize)],
    pub uniforms: &'a [f64],
    /// Whether the weights are shares of their total. Otherwise they are probabilities, and no event may be chosen.
    pub is_relative: bool,
    pub place: &'a mut [f64],
    pub total: &'a mut [f64],
}

impl Kernel for Pick<'_> {
    type Output = ();

    #[inline(always)]
    fn run<const FMA: bool>(self) {
        let outputs = self.place.as_chunks_mut::<GROUP>().0.iter_mut().zip(self.total.as_chunks_mut::<GROUP>().0);
        for (group, ((place, total), uniforms)) in outputs.zip(self.uniforms.as_chunks::<GROUP>().0).enumerate() {
            let memory = &self.memory[group * GROUP..];
            let mut sum = [0.0; GROUP];
            for &event in self.events {
                add::<FMA>(&mut sum, memory, event);
            }
            *total = sum;
            let mut draw = *uniforms;
            if self.is_relative {
                for lane in 0..GROUP {
                    draw[lane] *= sum[lane];
                }
            }
            // Adding the weights up again is cheaper than storing their running totals.
            let (mut sum, mut passed) = ([0.0; GROUP], [0u64; GROUP]);
            for &event in self.events {
                add::<FMA>(&mut sum, memory, event);
                for lane in 0..GROUP {
                    passed[lane] = passed[lane].wrapping_add(u64::from(sum[lane] <= draw[lane]));
                }
            }
            // AVX2 has no instruction to make a float of a 64-bit integer.
            const WHOLE: f64 = (1u64 << 52) as f64;
            for lane in 0..GROUP {
                place[lane] = f64::from_bits(WHOLE.to_bits() | passed[lane]) - WHOLE;
            }
        }
    }
}

#[inline(always)]
fn add<const FMA: bool>(sum: &mut [f64; GROUP], memory: &[f64], (factor, offset): (f64, usize)) {
    let weights = &memory[offset..offset + GROUP];
    for lane in 0..GROUP {
        sum[lane] = fused::<FMA>(factor, weights[lane], sum[lane]);
    }
}
