//! Gillespie's direct method on one path at a time, for a model in which a jump changes few of many rates.
//!
//! A jump recomputes only what it reaches, and the rates are summed in a tree. Each sum is made afresh from its parts, so
//! no rounding builds up, and a total of 0 is exact.

use std::ops::Range;

use super::channels::{Channels, sound_totals};
use super::pace::Pace;
use super::{Engine, Halt, Measure, Plan, Point, Task};
use crate::jit::floats::{Float, Graph, Incremental, MAX_COUNT, Registers};
use crate::jit::kernels::{GROUP, Law, Random};
use crate::model::{Clock, Dynamics};

/// Rough times in nanoseconds: of a jump, of each weight and each other node that it changes, and of a node in lockstep.
const JUMP_COST: f64 = 70.0;
const WEIGHT_COST: f64 = 8.0;
const NODE_COST: f64 = 3.0;
const LOCKSTEP_COST: f64 = 0.15;
/// The most instructions and weights in the lists of all channels.
const MAX_LISTED: usize = 30_000_000;

/// Numbers here are registers, of which the variables are the first.
pub struct Sparse {
    graph: Incremental,
    everything: Range<usize>,
    /// A factor and a register for each channel.
    weights: Vec<(f64, usize)>,
    effects: Vec<Effect>,
    /// The lists of all channels, end to end: variables that become a register plus a constant, and stale weights.
    changes: Vec<(u32, u32, f64)>,
    stale: Vec<u32>,
    fault: usize,
    /// The functions that are measured, each with its fault.
    functions: Vec<[usize; 2]>,
    cost: f64,
}

struct Effect {
    changes: Range<usize>,
    program: Range<usize>,
    stale: Range<usize>,
    reward: usize,
    fault: usize,
}

impl Sparse {
    /// `None` if the model needs what only lockstep has, or would run faster in it.
    pub fn new<'g>(graph: &'g Graph, channels: &mut Channels<'g>, plan: &Plan) -> Option<Sparse> {
        let model = plan.model;
        let is_truncated_chain = model.constraint.is_some() && model.clock() == Clock::Discrete;
        let functions = match &plan.measure {
            _ if model.wait.is_some() || is_truncated_chain => return None,
            Measure::Average(f) => std::slice::from_ref(&f.state),
            Measure::Values(functions) => functions,
            Measure::Path => return None,
        };
        let functions: Vec<[Float; 2]> = functions.iter().map(|f| channels.value_of(f).into()).collect();
        let Channels { state, list, fault, .. } = &*channels;
        let weights: Vec<(f64, Float)> = list.iter().map(|channel| channel.weight.factored()).collect();
        let source = |variable: usize, value: Float<'g>| match value.offset_from(state[variable]) {
            Some(step) => (state[variable], step),
            None => (value, 0.0),
        };
        let mut roots: Vec<Float> = weights.iter().map(|&(_, core)| core).chain([*fault]).collect();
        roots.extend(functions.as_flattened());
        for channel in list {
            roots.extend([channel.reward, channel.fault]);
            roots.extend(channel.changes.iter().map(|change| source(change.variable, change.value).0));
        }
        let mut graph = Incremental::new(graph, state, &roots)?;

        let idle_lanes = (GROUP as f64 / plan.paths as f64).max(1.0).sqrt();
        let lockstep_cost = LOCKSTEP_COST * (graph.len() + 2 * (list.len() + state.len())) as f64 * idle_lanes;
        let weights: Vec<_> = weights.into_iter().map(|(factor, core)| (factor, graph.register(core))).collect();
        let mut weighed = vec![Vec::new(); graph.len()];
        weights.iter().enumerate().for_each(|(k, &(_, register))| weighed[register].push(k as u32));
        let (mut effects, mut changes, mut stale, mut cost) = (Vec::new(), Vec::new(), Vec::new(), 0.0);
        for channel in list {
            let reached = graph.reached_from(channel.changes.iter().map(|change| change.variable));
            let (first_change, first_stale) = (changes.len(), stale.len());
            stale.extend(reached.iter().flat_map(|&register| &weighed[register]));
            changes.extend(channel.changes.iter().map(|change| {
                let (from, step) = source(change.variable, change.value);
                (change.variable as u32, graph.register(from) as u32, step)
            }));
            let (program, [reward, fault]) =
                (graph.program(reached), [channel.reward, channel.fault].map(|x| graph.register(x)));
            cost += JUMP_COST + WEIGHT_COST * (stale.len() - first_stale) as f64 + NODE_COST * program.len() as f64;
            // Where every jump reaches everything, the lists would take long to finish.
            if cost > lockstep_cost * (4 * effects.len() + 64).min(list.len()) as f64
                || program.end + stale.len() > MAX_LISTED
            {
                return None;
            }
            effects.push(Effect {
                changes: first_change..changes.len(),
                program,
                stale: first_stale..stale.len(),
                reward,
                fault,
            });
        }
        let functions = functions.into_iter().map(|pair| pair.map(|node| graph.register(node))).collect();
        let (everything, fault, cost) =
            (graph.program(0..graph.len()), graph.register(*fault), cost / list.len() as f64);
        (!list.is_empty()).then_some(Sparse {
            graph,
            everything,
            weights,
            effects,
            changes,
            stale,
            fault,
            functions,
            cost,
        })
    }
}

impl Engine for Sparse {
    fn width(&self) -> usize {
        1
    }

    fn cost(&self) -> f64 {
        self.cost
    }

    fn draw(&self, n_paths: u64, task: &mut Task) -> Result<(), Halt> {
        let state: Vec<f64> = task.run.plan.model.variables.iter().map(|variable| variable.initial as f64).collect();
        let (registers, tree) = (self.graph.registers(&state), Tree::new(self.weights.len()));
        let mut path = Path { code: self, registers, tree, time: 0.0, pending: Vec::new(), pace: Pace::default() };
        path.refresh(self.everything.clone(), 0..self.weights.len(), &mut task.random);
        let start = (path.registers.values.clone(), path.tree.clone());
        for _ in 0..n_paths {
            task.go_on(0.0)?;
            path.registers.values.clone_from(&start.0);
            (path.tree, path.time, path.pace) = (start.1.clone(), 0.0, Pace::default());
            (0..task.run.plan.stops.len()).try_for_each(|stop| path.run_to(stop, task))?;
        }
        Ok(())
    }
}

struct Path<'a> {
    code: &'a Sparse,
    registers: Registers,
    tree: Tree,
    time: f64,
    /// The new values of a jump's variables, until all are known.
    pending: Vec<f64>,
    pace: Pace,
}

impl Path<'_> {
    fn run_to(&mut self, stop: usize, task: &mut Task) -> Result<(), Halt> {
        let (code, plan) = (self.code, task.run.plan);
        let (model, deadline, sound) = (plan.model, plan.stops[stop], sound_totals(&plan.model.dynamics));
        let integrand = code.functions.first().filter(|_| matches!(plan.measure, Measure::Average(_)) && stop > 0);
        let mut earned = 0.0;
        loop {
            let (values, time, total) = (&self.registers.values, self.time, self.tree.total());
            let here = || Point { time, state: values[..model.variables.len()].to_vec() };
            let is_set = |register: usize| values[register].to_bits() != 0;
            self.pace.step(task, here)?;
            if is_set(code.fault) || !(total == 0.0 || sound.contains(total)) || integrand.is_some_and(|f| is_set(f[1]))
            {
                return Err(Halt::Fault(here()));
            }
            let wait = match model.clock() {
                _ if total == 0.0 => f64::INFINITY,
                Clock::Continuous => task.random.draw(Law::Exponential) / total,
                Clock::Discrete => 1.0,
            };
            earned += integrand.map_or(0.0, |f| values[f[0]] * wait.min(deadline - time));
            self.time = deadline.min(time + wait);
            if time + wait > deadline {
                break;
            }
            let scale = if matches!(model.dynamics, Dynamics::Chain { .. }) { 1.0 } else { total };
            let Some(channel) = self.tree.find(task.random.draw(Law::Uniform) * scale) else { continue };
            let effect = &code.effects[channel];
            let changes = &code.changes[effect.changes.clone()];
            self.pending.clear();
            self.pending.extend(changes.iter().map(|&(_, from, step)| values[from as usize] + step));
            let is_in_domain = |(&(variable, ..), value): (&(u32, u32, f64), &f64)| {
                value.abs() <= MAX_COUNT && model.variables[variable as usize].domain.contains(*value as i64)
            };
            if is_set(effect.fault) || !changes.iter().zip(&self.pending).all(is_in_domain) {
                return Err(Halt::Fault(here()));
            }
            earned += values[effect.reward];
            for (&(variable, ..), &value) in changes.iter().zip(&self.pending) {
                self.registers.values[variable as usize] = value;
            }
            let stale = code.stale[effect.stale.clone()].iter().map(|&channel| channel as usize);
            self.refresh(effect.program.clone(), stale, &mut task.random);
        }
        let values = &self.registers.values;
        for (function, &[value, fault]) in code.functions.iter().enumerate() {
            match plan.measure {
                Measure::Average(_) => task.record(stop, function, earned),
                _ if values[fault].to_bits() == 0 => task.record(stop, function, values[value]),
                _ => {
                    return Err(Halt::Fault(Point { time: deadline, state: values[..model.variables.len()].to_vec() }));
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn refresh(&mut self, program: Range<usize>, stale: impl Iterator<Item = usize>, random: &mut Random) {
        self.code.graph.run(program, &mut self.registers, random);
        for channel in stale {
            let (factor, register) = self.code.weights[channel];
            self.tree.set(channel, factor * self.registers.values[register]);
        }
    }
}

/// Sums of weights, four to a node. Entry k of the whole array has the entries of node k for its parts.
#[derive(Clone)]
struct Tree {
    nodes: Vec<[f64; 4]>,
    /// A power of 4: the entry of the first weight.
    first_leaf: usize,
}

impl Tree {
    fn new(n_weights: usize) -> Tree {
        let first_leaf = 1usize << n_weights.next_power_of_two().trailing_zeros().next_multiple_of(2);
        Tree { nodes: vec![[0.0; 4]; (2 * first_leaf).div_ceil(4)], first_leaf }
    }

    fn total(&self) -> f64 {
        self.nodes[0][1]
    }

    #[inline]
    fn set(&mut self, channel: usize, weight: f64) {
        let (mut entry, mut sum) = (self.first_leaf + channel, weight);
        while entry > 1 {
            let node = &mut self.nodes[entry / 4];
            node[entry % 4] = sum;
            // The same sum whichever entry is new, but with no wait for the store above.
            sum = (sum + node[(entry % 4) ^ 1]) + (node[(entry % 4) ^ 2] + node[(entry % 4) ^ 3]);
            entry /= 4;
        }
        self.nodes[0][1] = sum;
    }

    /// The channel at which the running total passes `draw`. One of weight 0 is never found.
    #[inline]
    fn find(&self, mut draw: f64) -> Option<usize> {
        let mut entry = 1;
        while entry < self.first_leaf {
            let [a, b, c, _] = self.nodes[entry];
            let before = [0.0, a, a + b, a + b + c];
            let part = before[1..].iter().filter(|&&sum| sum <= draw).count();
            (entry, draw) = (4 * entry + part, draw - before[part]);
        }
        (draw < self.nodes[entry / 4][entry % 4]).then_some(entry - self.first_leaf)
    }
}
