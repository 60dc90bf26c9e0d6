//! Compiled code that computes some rows of a block from the others.

use rayon::prelude::*;

use super::block::LINE;
use super::code::{Code, Loop};
use super::emit::VECTOR_BYTES;
use super::graph::{Custom, Id, Op};
use super::schedule::{Place, Schedule, Stage};
use super::tables::Tables;
use super::{Block, Float, Graph};
use crate::jit::kernels::{Apply, Function, GROUP, Isa, Law, Pick, Random, is_clear};

/// So many loops are worth a thread of their own to compile.
const LOOPS_PER_MODULE: usize = 16;

pub struct Routine {
    isa: Isa,
    width: usize,
    stride: usize,
    n_rows: usize,
    n_scratch: usize,
    /// For when each bank is that of now.
    steps: [Vec<Step>; 2],
    tables: Vec<f64>,
    size: usize,
    _code: Vec<Code>,
}

/// Rows are given by their offsets in a block's memory.
enum Step {
    Loop(Loop),
    Apply { function: Function, argument: usize, out: usize },
    Draw { law: Law, out: usize },
    Pick { events: Vec<(f64, usize)>, uniforms: usize, is_relative: bool, out: usize },
    Custom { number: usize, custom: Custom, rows: Vec<usize>, out: usize },
}

impl Routine {
    /// For blocks of `n_rows` rows of `width` lanes. Each output is a row and its next value.
    pub fn compile(isa: Isa, graph: &Graph, outputs: &[(usize, Float)], n_rows: usize, width: usize) -> Routine {
        // Rows an even number of cache lines apart would compete for a few of the cache's sets.
        let stride = width.next_multiple_of(GROUP) + LINE;
        let outputs: Vec<(usize, Id)> = outputs.iter().map(|&(row, value)| (row, value.id)).collect();
        let schedule = Schedule::new(graph, &outputs, isa.has_fma());
        let inputs =
            schedule.homes.iter().filter_map(|home| if let Some(Place::Now(row)) = home { Some(row) } else { None });
        assert!(inputs.chain(outputs.iter().map(|(row, _)| row)).all(|&row| row < n_rows));

        let loops: Vec<&[_]> = schedule.stages.iter().filter_map(Stage::as_loop).collect();
        let tables = Tables::new(graph, &schedule);
        let compile = |loops: &[&[_]]| Code::new(&schedule, loops, &tables, stride * size_of::<f64>());
        let code: Vec<Code> = loops.par_chunks(LOOPS_PER_MODULE).map(compile).collect();
        let steps = [0, 1].map(|bank| {
            let offset = |id: Id| match schedule.homes[id].expect("a call and its arguments have rows") {
                Place::Now(row) => (bank * n_rows + row) * stride,
                Place::Next(row) => ((1 - bank) * n_rows + row) * stride,
                Place::Scratch(row) => (2 * n_rows + row) * stride,
            };
            let mut compiled = code.iter().flat_map(|code| &code.loops);
            let step = |stage: &Stage| match *stage {
                Stage::Loop(_) => Step::Loop(*compiled.next().expect("each loop was compiled")),
                Stage::Call(id) => Step::call(graph, id, offset),
            };
            schedule.stages.iter().map(step).collect()
        });
        let (n_scratch, size) = (schedule.n_scratch, schedule.size());
        Routine {
            isa,
            width,
            stride,
            n_rows,
            n_scratch,
            steps,
            tables: tables.pairs.into_flattened(),
            size,
            _code: code,
        }
    }

    /// Roughly how long a run takes for one lane, in nanoseconds.
    pub fn cost(&self) -> f64 {
        0.13 * self.size as f64
    }

    /// A block that all of these can run on.
    pub fn block_for(routines: &[&Routine]) -> Block {
        let n_scratch = routines.iter().map(|routine| routine.n_scratch).max().unwrap_or(0);
        Block::new(routines[0].stride, routines[0].n_rows, n_scratch)
    }

    /// Writes the next values in the first `n_lanes` lanes, and nothing of meaning in the others.
    pub fn run(&self, block: &mut Block, n_lanes: usize, random: &mut Random) {
        let (stride, bank_size, bank) = (self.stride, self.n_rows * self.stride, block.bank);
        assert!(block.stride == stride && block.n_rows == self.n_rows && (1..=self.width).contains(&n_lanes));
        let (memory, answers) = block.parts();
        let memory = &mut memory[..2 * bank_size + self.n_scratch * stride];
        for step in &self.steps[bank] {
            match *step {
                Step::Loop(code) => {
                    let (start, bytes) =
                        (memory.as_mut_ptr(), (n_lanes * size_of::<f64>()).next_multiple_of(VECTOR_BYTES));
                    // SAFETY: `compile` checked that the code names only rows of the banks, and `memory` was just cut to
                    // hold those and the scratch rows. A row is aligned, and `bytes` fits in it. The code clamps each
                    // index to its table.
                    unsafe {
                        let [now, next, scratch] = [bank, 1 - bank, 2].map(|part| start.add(part * bank_size));
                        code(now, next, scratch, self.tables.as_ptr(), bytes);
                    }
                }
                Step::Apply { function, argument, out } => {
                    let (known, out) = memory.split_at_mut(out);
                    self.isa.run(Apply {
                        function,
                        arguments: &known[argument..][..n_lanes],
                        out: &mut out[..n_lanes],
                    });
                }
                Step::Draw { law, out } => random.fill(law, &mut memory[out..][..n_lanes]),
                Step::Pick { ref events, uniforms, is_relative, out } => {
                    let (memory, out) = memory.split_at_mut(out);
                    let (place, total) = out.split_at_mut(stride);
                    let uniforms = &memory[uniforms..][..n_lanes.next_multiple_of(GROUP)];
                    self.isa.run(Pick { memory, events, uniforms, is_relative, place, total });
                }
                Step::Custom { number, ref custom, ref rows, out } => {
                    memory.copy_within(rows[1]..rows[1] + n_lanes, out);
                    if is_clear(&memory[rows[0]..][..n_lanes]) {
                        continue;
                    }
                    for lane in 0..n_lanes {
                        if memory[rows[0] + lane].to_bits() != 0 {
                            let args = rows[2..].iter().map(|row| memory[row + lane]);
                            memory[out + lane] = answers.ask(number, custom, args, random);
                        }
                    }
                }
            }
        }
    }
}

impl Step {
    fn call(graph: &Graph, id: Id, offset: impl Fn(Id) -> usize) -> Step {
        let (op, args) = &graph.nodes.borrow()[id];
        let (rows, out): (Vec<usize>, _) = (args.iter().map(|&arg| offset(arg)).collect(), offset(id));
        match *op {
            Op::Function(function) => Step::Apply { function, argument: rows[0], out },
            Op::Draw(law, _) => Step::Draw { law, out },
            Op::Pick { factors, is_relative } => {
                let events = graph.tables.borrow()[factors].iter().copied().zip(rows[1..].iter().copied()).collect();
                Step::Pick { events, uniforms: rows[0], is_relative, out }
            }
            Op::Custom(number) => Step::Custom { number, custom: graph.customs.borrow()[number].clone(), rows, out },
            _ => unreachable!("nothing else is a call"),
        }
    }
}
