//! How a state is packed into words.

use dashu_base::Gcd;

use crate::model::{Domain, Variable};

/// A word stays clear of the sign bit, so that it is an ordinary integer.
const WORD_BITS: u32 = 62;

#[derive(Debug)]
pub struct Layout {
    pub(super) fields: Vec<Field>,
    n_words: usize,
}

/// A variable's code is `lo + stride * n`, where n is held in `bits` bits of a word.
#[derive(Debug)]
pub(super) struct Field {
    pub word: usize,
    pub shift: u32,
    pub bits: u32,
    pub lo: i64,
    pub stride: i64,
    /// The greatest n.
    pub last: i64,
    /// The codes allowed, if not every n is.
    pub only: Option<Domain>,
}

impl Field {
    /// The bits that hold `code`, if it is in the domain and there is room for it.
    pub fn encode(&self, code: i64) -> Option<u64> {
        let offset = code.checked_sub(self.lo)?;
        let fits = offset >= 0 && offset % self.stride == 0 && offset / self.stride <= self.last;
        (fits && self.only.as_ref().is_none_or(|domain| domain.contains(code))).then(|| (offset / self.stride) as u64)
    }
}

impl Layout {
    /// An unbounded variable gets room for codes up to `reach` in size.
    pub fn new(variables: &[Variable], reach: i64) -> Layout {
        let (mut word, mut used) = (0, 0);
        let place = |variable: &Variable| {
            let (lo, hi, stride) = match &variable.domain {
                Domain::Range(lo, hi) => (lo.unwrap_or(-reach), hi.unwrap_or(reach), 1),
                Domain::Real(_) => unreachable!("real states are never listed"),
                Domain::Set(codes) => {
                    let stride = codes.windows(2).map(|pair| (pair[1] - pair[0]) as u64).reduce(Gcd::gcd);
                    (codes[0], codes[codes.len() - 1], stride.unwrap_or(1) as i64)
                }
            };
            let last = (hi - lo) / stride;
            let bits = i64::BITS - last.leading_zeros();
            if used + bits > WORD_BITS {
                (word, used) = (word + 1, 0);
            }
            used += bits;
            let has_holes = matches!(&variable.domain, Domain::Set(codes) if codes.len() as i64 <= last);
            Field { word, shift: used - bits, bits, lo, stride, last, only: has_holes.then(|| variable.domain.clone()) }
        };
        let fields = variables.iter().map(place).collect();
        Layout { fields, n_words: word + 1 }
    }

    pub fn n_words(&self) -> usize {
        self.n_words
    }

    pub fn n_bits(&self) -> u32 {
        self.fields.iter().map(|field| field.bits).sum()
    }

    pub fn word_of(&self, variable: usize) -> usize {
        self.fields[variable].word
    }

    pub fn pack(&self, codes: impl IntoIterator<Item = i64>) -> Option<Vec<u64>> {
        let mut words = vec![0; self.n_words];
        for (field, code) in self.fields.iter().zip(codes) {
            words[field.word] |= field.encode(code)? << field.shift;
        }
        Some(words)
    }

    pub fn unpack(&self, words: &[u64]) -> impl Iterator<Item = i64> {
        let held = |field: &Field| (words[field.word] >> field.shift & ((1 << field.bits) - 1)) as i64;
        self.fields.iter().map(move |field| field.lo + field.stride * held(field))
    }
}
