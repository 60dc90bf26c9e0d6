//! What Cranelift's 128-bit vectors would do slowly: elementary functions, random numbers and the choice of an event.
//!
//! Each is plain Rust without branches, compiled once for each instruction set. The widest is picked at run time.

mod elementary;
mod pick;
mod random;
mod ziggurat;

use std::sync::LazyLock;

pub use elementary::{Apply, Function};
pub use pick::Pick;
pub use random::{Law, Random};

/// Kernels work on this many lanes at a time, so a row is a multiple of it.
pub const GROUP: usize = 16;

/// An implementation must be `#[inline(always)]`, or it is compiled for the baseline alone.
pub trait Kernel {
    type Output;

    fn run<const FMA: bool>(self) -> Self::Output;
}

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Level {
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

const BASELINE_HAS_FMA: bool = cfg!(target_arch = "aarch64");

impl Isa {
    /// Narrowest first.
    pub fn available() -> Vec<Isa> {
        let levels = [
            (Level::Baseline, true),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx2, is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")),
            #[cfg(target_arch = "x86_64")]
            (Level::Avx512, is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512dq")),
        ];
        levels.into_iter().take_while(|&(_, is_present)| is_present).map(|(level, _)| Isa(level)).collect()
    }

    #[inline]
    pub fn widest() -> Isa {
        static WIDEST: LazyLock<Isa> = LazyLock::new(|| Isa::available().pop().expect("there is always the baseline"));
        *WIDEST
    }

    pub fn has_fma(self) -> bool {
        self.0 != Level::Baseline || BASELINE_HAS_FMA
    }

    #[inline]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        match self.0 {
            Level::Baseline => kernel.run::<BASELINE_HAS_FMA>(),
            // SAFETY: only `available` makes an `Isa`, after it has detected these features.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { with_avx2(kernel) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { with_avx512(kernel) },
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn with_avx2<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<true>()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512dq,avx2,fma")]
fn with_avx512<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<true>()
}

/// Whether no bit of these lanes is set.
#[inline]
pub fn is_clear(lanes: &[f64]) -> bool {
    struct Union<'a>(&'a [f64]);

    impl Kernel for Union<'_> {
        type Output = u64;

        #[inline(always)]
        fn run<const FMA: bool>(self) -> u64 {
            self.0.iter().fold(0, |bits, lane| bits | lane.to_bits())
        }
    }
    Isa::widest().run(Union(lanes)) == 0
}

/// a b + c. Without the instruction, `mul_add` would be a slow library call.
#[inline(always)]
fn fused<const FMA: bool>(a: f64, b: f64, c: f64) -> f64 {
    if FMA { a.mul_add(b, c) } else { a * b + c }
}

#[cfg(test)]
mod tests;
