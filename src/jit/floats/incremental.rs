//! Evaluates a graph on one path, and after a change only the nodes that it reaches.
//!
//! This is an interpreter. A change reaches a handful of nodes, and a jump to compiled code for each would cost as much.

use std::ops::Range;
use std::sync::Arc;

use super::block::Answers;
use super::graph::{Args, Custom, Id, Op};
use super::schedule::count_uses;
use super::{Float, Graph};
use crate::jit::kernels::Random;

pub struct Incremental {
    /// The nodes that the roots need, in order. Each has the register of its place here, and the inputs come first.
    nodes: Vec<(Op, Args)>,
    /// The register of each node of the graph that has one.
    registers: Vec<usize>,
    /// The registers of 0 and 1.
    units: [u32; 2],
    readers: Vec<Vec<u32>>,
    tables: Vec<Arc<[f64]>>,
    customs: Vec<Custom>,
    /// The programs that have been made, end to end.
    code: Vec<Instruction>,
}

/// Sums and products are the common case. Both are a b + c, so the processor has no branch to guess.
#[derive(Clone, Copy)]
struct Instruction {
    out: u32,
    /// a, b and c; or [`OTHER`], for whatever the node at `out` is.
    args: [u32; 3],
}

const OTHER: [u32; 3] = [u32::MAX; 3];

pub struct Registers {
    pub values: Vec<f64>,
    answers: Answers,
}

impl Incremental {
    /// `None` if the roots need a draw, which no change of the state would renew.
    pub fn new<'g>(graph: &'g Graph, inputs: &[Float<'g>], roots: &[Float<'g>]) -> Option<Incremental> {
        let units = [0.0, 1.0].map(|unit| graph.constant(unit));
        let (uses, all) = (count_uses(graph, roots.iter().chain(&units).map(|root| root.id)), graph.nodes.borrow());
        let others = (0..all.len()).filter(|&id| uses[id] > 0 && !matches!(all[id].0, Op::Input(_)));
        let order: Vec<Id> = inputs.iter().map(|input| input.id).chain(others).collect();
        let (tables, customs) = (graph.tables.borrow().clone(), graph.customs.borrow().clone());
        let (mut nodes, mut registers, mut readers) = (Vec::new(), vec![usize::MAX; all.len()], Vec::<Vec<u32>>::new());
        for (register, &id) in order.iter().enumerate() {
            let (op, args) = &all[id];
            match *op {
                Op::Draw(..) => return None,
                Op::Custom(number) if matches!(customs[number], Custom::Random(_)) => return None,
                _ => registers[id] = register,
            }
            args.iter().for_each(|&arg| readers[registers[arg]].push(register as u32));
            nodes.push((*op, args.iter().map(|&arg| registers[arg]).collect()));
            readers.push(Vec::new());
        }
        let units = units.map(|unit| registers[unit.id] as u32);
        Some(Incremental { units, nodes, registers, readers, tables, customs, code: Vec::new() })
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Of an input or a root.
    pub fn register(&self, node: Float) -> usize {
        self.registers[node.id]
    }

    /// These inputs' registers and all that depend on them, in order.
    pub fn reached_from(&self, inputs: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut pending: std::collections::BinaryHeap<_> = inputs.into_iter().map(std::cmp::Reverse).collect();
        let mut reached = Vec::new();
        while let Some(std::cmp::Reverse(register)) = pending.pop() {
            if reached.last() != Some(&register) {
                reached.push(register);
                pending.extend(self.readers[register].iter().map(|&reader| std::cmp::Reverse(reader as usize)));
            }
        }
        reached
    }

    /// Makes a program that computes these registers, which are in order.
    pub fn program(&mut self, registers: impl IntoIterator<Item = usize>) -> Range<usize> {
        let (start, [zero, one]) = (self.code.len(), self.units);
        for out in registers {
            let args = match &self.nodes[out] {
                (Op::Input(_) | Op::Constant(_), _) => continue,
                (Op::Mul, args) => [args[0] as u32, args[1] as u32, zero],
                (Op::Add, args) => [args[0] as u32, one, args[1] as u32],
                _ => OTHER,
            };
            self.code.push(Instruction { out: out as u32, args });
        }
        start..self.code.len()
    }

    /// With the constants in place, and these values of the inputs.
    pub fn registers(&self, inputs: &[f64]) -> Registers {
        let value = |&(op, _): &(Op, Args)| match op {
            Op::Input(row) => inputs[row],
            Op::Constant(bits) => f64::from_bits(bits),
            _ => 0.0,
        };
        Registers { values: self.nodes.iter().map(value).collect(), answers: Answers::default() }
    }

    #[inline]
    pub fn run(&self, program: Range<usize>, Registers { values, answers }: &mut Registers, random: &mut Random) {
        let values = &mut values[..];
        for &Instruction { out, args: [a, b, c] } in &self.code[program] {
            values[out as usize] = match values.get(a as usize) {
                Some(first) => first * values[b as usize] + values[c as usize],
                None => self.evaluate(out as usize, values, answers, random),
            };
        }
    }

    #[inline]
    fn evaluate(&self, register: usize, values: &[f64], answers: &mut Answers, random: &mut Random) -> f64 {
        let (op, args) = (self.nodes[register].0, &self.nodes[register].1[..]);
        let arg = |k: usize| values[args[k]];
        match op {
            Op::Lookup(table) => self.tables[table][(arg(0) as usize).min(self.tables[table].len() - 1)],
            Op::Custom(_) if arg(0).to_bits() == 0 => arg(1),
            Op::Custom(number) => answers.ask(number, &self.customs[number], (2..args.len()).map(arg), random),
            _ => op.evaluate(arg).expect("there are no draws"),
        }
    }
}
