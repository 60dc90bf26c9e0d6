//! The memory of a block of paths: a row for each quantity, with a lane for each path.

use hashbrown::HashMap;

use super::graph::Custom;
use crate::jit::kernels::Random;

/// A cache line, in floats.
pub(super) const LINE: usize = 8;
/// So many floats of remembered arguments are the most that are kept.
const MAX_REMEMBERED: usize = 1 << 20;

/// Every row exists twice. A routine reads the values of now and writes the next ones, so updates are simultaneous,
/// and the state in which something went wrong is still there.
pub struct Block {
    /// The two banks of rows, then a routine's scratch rows.
    memory: Vec<f64>,
    /// Where the first row starts, at the start of a cache line.
    origin: usize,
    /// The length of a row, which may be more than its lanes.
    pub(super) stride: usize,
    pub(super) n_rows: usize,
    /// The bank of now: 0 or 1.
    pub(super) bank: usize,
    pub(super) answers: Answers,
}

impl Block {
    pub(super) fn new(stride: usize, n_rows: usize, n_scratch: usize) -> Block {
        assert!(stride.is_multiple_of(LINE));
        let memory = vec![0.0; (2 * n_rows + n_scratch) * stride + LINE];
        let origin = memory.as_ptr().addr().wrapping_neg() / size_of::<f64>() % LINE;
        Block { memory, origin, stride, n_rows, bank: 0, answers: Answers::default() }
    }

    #[inline]
    pub(super) fn parts(&mut self) -> (&mut [f64], &mut Answers) {
        (&mut self.memory[self.origin..], &mut self.answers)
    }

    #[inline]
    fn start(&self, bank: usize, row: usize) -> usize {
        self.origin + (bank * self.n_rows + row) * self.stride
    }

    #[inline]
    pub fn now(&self, row: usize) -> &[f64] {
        &self.memory[self.start(self.bank, row)..][..self.stride]
    }

    #[inline]
    pub fn next(&self, row: usize) -> &[f64] {
        &self.memory[self.start(1 - self.bank, row)..][..self.stride]
    }

    /// The values of now in these rows.
    #[inline]
    pub fn lane(&self, rows: std::ops::Range<usize>, lane: usize) -> impl Iterator<Item = f64> {
        rows.map(move |row| self.now(row)[lane])
    }

    /// Makes the next values those of now.
    #[inline]
    pub fn advance(&mut self) {
        self.bank = 1 - self.bank;
    }

    /// The value stays until a routine writes that row.
    #[inline]
    pub fn set(&mut self, row: usize, lane: usize, value: f64) {
        for start in [self.start(0, row), self.start(1, row)] {
            self.memory[start + lane] = value;
        }
    }

    /// [`Block::set`], for every lane.
    pub fn fill(&mut self, row: usize, value: f64) {
        for start in [self.start(0, row), self.start(1, row)] {
            self.memory[start..][..self.stride].fill(value);
        }
    }

    pub fn copy_lane(&mut self, from: usize, to: usize) {
        let rows = self.memory[self.origin..].chunks_exact_mut(self.stride).take(2 * self.n_rows);
        rows.for_each(|row| row[to] = row[from]);
    }
}

/// What each pure [`Custom`] has given so far.
#[derive(Default)]
pub(super) struct Answers {
    known: HashMap<Vec<u64>, f64>,
    size: usize,
    key: Vec<u64>,
    args: Vec<f64>,
}

impl Answers {
    /// `number` tells this function from any other that is asked here.
    pub fn ask(&mut self, number: usize, custom: &Custom, args: impl Iterator<Item = f64>, random: &mut Random) -> f64 {
        self.args.clear();
        self.args.extend(args);
        let function = match custom {
            Custom::Random(sample) => return sample(&self.args, random),
            Custom::Pure(function) => function,
        };
        self.key.clear();
        self.key.extend(self.args.iter().map(|arg| arg.to_bits()).chain([number as u64]));
        if let Some(&answer) = self.known.get(&self.key) {
            return answer;
        }
        self.size += self.key.len() + LINE;
        if self.size > MAX_REMEMBERED {
            (self.known, self.size) = (HashMap::new(), 0);
        }
        *self.known.entry(self.key.clone()).or_insert(function(&self.args))
    }
}
