//! Gillespie's direct method on a block of paths at once. Each keeps its own time, and every step computes every rate.
//!
//! A path whose next jump would come after its next stop does not jump, and raises a flag. One that has passed its last
//! stop gives its lane to the last path of the block, so no work is spent on it.

use indexmap::IndexMap;

use super::channels::{Change, Channel, Channels, reach, sound_totals};
use super::pace::Pace;
use super::{Engine, Halt, Measure, Plan, Point, Task, blocks, waits};
use crate::diag::Fallible;
use crate::jit::floats::{Block, Float, Graph, MAX_COUNT, Routine};
use crate::jit::kernels::{Isa, Law, is_clear};
use crate::model::{Clock, Domain, Dynamics, Model};

/// The rows that follow the variables.
const TIME: usize = 0;
/// The integral of the observable since the last stop.
const EARNED: usize = 1;
/// The time of the next stop, and its number.
const DEADLINE: usize = 2;
const STOP: usize = 3;
/// What was left of a semi-Markov wait at the last stop.
const RESIDUAL: usize = 4;
/// 0 after a jump, 1 at a stop, NaN at a fault.
const FLAG: usize = 5;
const VALUES: usize = 6;

/// In steps of up to this size, a count cannot get from its limit to where it is rounded.
const SMALL_STEP: f64 = 1024.0;

pub struct Lockstep {
    n: usize,
    width: usize,
    step: Routine,
    /// Writes the values that are measured at a stop, or NaN.
    observe: Routine,
}

impl Lockstep {
    pub fn new<'g>(graph: &'g Graph, mut channels: Channels<'g>, plan: &Plan) -> Fallible<Lockstep> {
        let n = channels.state.len();
        let step = step(graph, &mut channels, plan);
        let functions = if let Measure::Values(functions) = &plan.measure { &functions[..] } else { &[] };
        let values = functions.iter().map(|f| channels.value_of(f)).map(|(value, fault)| value | fault);
        let values: Vec<_> = (n + VALUES..).zip(values).collect();
        let width = plan.width_for(graph)?;
        let [step, observe] = [&step, &values]
            .map(|outputs| Routine::compile(Isa::widest(), graph, outputs, n + VALUES + values.len(), width));
        Ok(Lockstep { n, width, step, observe })
    }

    fn point(&self, block: &Block, lane: usize) -> Point {
        Point { time: block.now(self.n + TIME)[lane], state: block.lane(0..self.n, lane).collect() }
    }

    fn draw_block(&self, block: &mut Block, mut n_lanes: usize, task: &mut Task) -> Result<(), Halt> {
        let (n, plan) = (self.n, task.run.plan);
        plan.model.variables.iter().enumerate().for_each(|(row, variable)| block.fill(row, variable.initial as f64));
        [TIME, EARNED, STOP, RESIDUAL].into_iter().for_each(|row| block.fill(n + row, 0.0));
        block.fill(n + DEADLINE, plan.stops[0]);
        task.trace(0.0, block.lane(0..n, 0))?;
        let (mut pace, mut stopped) = (Pace::default(), Vec::new());
        while n_lanes > 0 {
            pace.step(task, || {
                let times = block.now(n + TIME);
                self.point(block, (0..n_lanes).min_by(|&a, &b| times[a].total_cmp(&times[b])).unwrap_or(0))
            })?;
            self.step.run(block, n_lanes, &mut task.random);
            let flags = &block.next(n + FLAG)[..n_lanes];
            if is_clear(flags) {
                block.advance();
                task.trace(block.now(n + TIME)[0], block.lane(0..n, 0))?;
                continue;
            }
            if let Some(lane) = flags.iter().position(|flag| flag.is_nan()) {
                return Err(Halt::Fault(self.point(block, lane)));
            }
            stopped.clear();
            stopped.extend((0..n_lanes).rev().filter(|&lane| flags[lane] != 0.0));
            block.advance();
            self.observe.run(block, n_lanes, &mut task.random);
            for &lane in &stopped {
                if self.pass_stop(block, lane, task)? {
                    n_lanes -= 1;
                    block.copy_lane(n_lanes, lane);
                }
            }
        }
        Ok(())
    }

    /// Records what a path shows at a stop, and tells whether that was its last.
    fn pass_stop(&self, block: &mut Block, lane: usize, task: &mut Task) -> Result<bool, Halt> {
        let (n, plan, stop) = (self.n, task.run.plan, block.now(self.n + STOP)[lane] as usize);
        if let Measure::Average(_) = plan.measure {
            task.record(stop, 0, block.now(n + EARNED)[lane]);
            block.set(n + EARNED, lane, 0.0);
        } else {
            for function in 0..plan.measure.n_values() {
                match block.next(n + VALUES + function)[lane] {
                    value if value.is_nan() => return Err(Halt::Fault(self.point(block, lane))),
                    value => task.record(stop, function, value),
                }
            }
        }
        let Some(&deadline) = plan.stops.get(stop + 1) else { return Ok(true) };
        block.set(n + DEADLINE, lane, deadline);
        block.set(n + STOP, lane, (stop + 1) as f64);
        Ok(false)
    }
}

impl Engine for Lockstep {
    fn width(&self) -> usize {
        self.width
    }

    fn cost(&self) -> f64 {
        self.step.cost()
    }

    fn draw(&self, n_paths: u64, task: &mut Task) -> Result<(), Halt> {
        let mut block = Routine::block_for(&[&self.step, &self.observe]);
        blocks(n_paths, self.width).try_for_each(|n_lanes| {
            task.go_on(0.0)?;
            self.draw_block(&mut block, n_lanes, task)
        })
    }
}

/// The rows that one step changes, and their new values.
fn step<'g>(graph: &'g Graph, channels: &mut Channels<'g>, plan: &Plan) -> Vec<(usize, Float<'g>)> {
    let (model, n) = (plan.model, channels.state.len());
    let [time, earned, deadline, stop, residual] =
        [TIME, EARNED, DEADLINE, STOP, RESIDUAL].map(|row| graph.input(n + row));
    let weights: Vec<Float> = channels.list.iter().map(|channel| channel.weight).collect();
    let (place, total) = graph.pick(&weights, !matches!(model.dynamics, Dynamics::Chain { .. }));
    let (sound, can_move) = (sound_totals(&model.dynamics), total.above(0.0));
    let mut faults = vec![channels.fault, !total.at_most(sound.hi())];
    if sound.lo() > 0.0 {
        faults.push(can_move & total.below(sound.lo()));
    }

    let wait = match (&model.wait, model.clock()) {
        (Some(law), _) => {
            let (wait, fault) = waits::draw(graph, &mut channels.numbers, law);
            faults.push(can_move & fault);
            residual.above(0.0).select(residual, can_move.select(wait / total, f64::INFINITY))
        }
        (None, Clock::Continuous) => graph.draw(Law::Exponential) / total,
        (None, Clock::Discrete) if matches!(plan.measure, Measure::Path) => graph.constant(1.0),
        (None, Clock::Discrete) => can_move.select(1.0, f64::INFINITY),
    };
    let arrival = time + wait;
    let fires = arrival.at_most(deadline);
    let fired = Fired { graph, place: fires.select(place, weights.len() as f64), list: &channels.list };
    faults.extend(fired.list.iter().enumerate().map(|(k, channel)| fired.is(k) & channel.fault));

    let (mut next, domain_fault) = fired.state(model, &channels.state);
    let mut reward = fired.reward();
    faults.push(domain_fault);
    if let (Some(constraint), Clock::Discrete) = (&model.constraint, model.clock()) {
        let condition = Channels::numbers_at(graph, model, &next).lower(constraint);
        let is_allowed = condition.is_nonzero();
        next.iter_mut().zip(&channels.state).for_each(|(next, &now)| *next = is_allowed.select(*next, now));
        reward = is_allowed.select(reward, 0.0);
        faults.push(condition.fault);
    }

    let mut outputs = vec![(n + TIME, arrival.min(deadline))];
    outputs.extend(next.into_iter().enumerate());
    if let Measure::Average(f) = &plan.measure {
        let (value, fault) = channels.value_of(&f.state);
        outputs.push((n + EARNED, earned + value * wait.min(deadline - time) + reward));
        faults.push(stop.above(0.0) & fault);
    }
    if model.wait.is_some() {
        outputs.push((n + RESIDUAL, fires.select(0.0, arrival - deadline)));
    }
    outputs.push((n + FLAG, fires.select(0.0, 1.0) | graph.any(faults)));
    outputs
}

/// The channel that fires in each lane: its place in the list, or the list's length if none does.
struct Fired<'a, 'g> {
    graph: &'g Graph,
    place: Float<'g>,
    list: &'a [Channel<'g>],
}

impl<'g> Fired<'_, 'g> {
    fn is(&self, channel: usize) -> Float<'g> {
        self.place.equals(channel as f64)
    }

    /// The constant that goes with the channel that fired, or 0.
    fn constant(&self, entries: &[(usize, f64)]) -> Float<'g> {
        // A table is quicker than two tests, but one that is nearly empty would crowd the cache.
        if entries.len() < 2 || entries.len() * 32 < self.list.len() {
            return self.graph.sum(entries.iter().map(|&(k, entry)| self.is(k).select(entry, 0.0)));
        }
        let mut table = vec![0.0; self.list.len() + 1];
        entries.iter().for_each(|&(k, entry)| table[k] = entry);
        self.place.look_up(table)
    }

    fn reward(&self) -> Float<'g> {
        let rewards = || self.list.iter().map(|channel| channel.reward).enumerate().filter(|(_, own)| !own.is_zero());
        let constants: Vec<_> = rewards().filter_map(|(k, reward)| Some((k, reward.as_constant()?))).collect();
        let others = rewards().filter(|(_, reward)| reward.as_constant().is_none());
        others.fold(self.constant(&constants), |rest, (k, reward)| self.is(k).select(reward, rest))
    }

    /// The next state, and where it is outside the domains.
    fn state(&self, model: &Model, now: &[Float<'g>]) -> (Vec<Float<'g>>, Float<'g>) {
        let mut changes: Vec<Vec<(usize, &Change)>> = vec![Vec::new(); now.len()];
        for (k, channel) in self.list.iter().enumerate() {
            channel.changes.iter().for_each(|change| changes[change.variable].push((k, change)));
        }
        // Variables with the same bound share one test: of the least or the greatest of them.
        let (mut lowest, mut highest) = (IndexMap::<i64, Float>::new(), IndexMap::<i64, Float>::new());
        let (mut next, mut faults) = (Vec::new(), Vec::new());
        for ((variable, &x), changes) in model.variables.iter().zip(now).zip(changes) {
            let steps: Vec<_> = changes.iter().filter_map(|(k, own)| Some((*k, own.value.offset_from(x)?))).collect();
            let others = changes.iter().filter(|(_, change)| change.value.offset_from(x).is_none());
            let value = others.fold(x + self.constant(&steps), |rest, (k, own)| self.is(*k).select(own.value, rest));
            next.push(value);

            let bounds = reach(variable);
            let reached = changes.iter().fold(bounds, |range, (_, change)| range.hull(change.range));
            if reached.lo() < bounds.lo() && !(-MAX_COUNT - SMALL_STEP..-MAX_COUNT).contains(&reached.lo()) {
                lowest.entry(bounds.lo() as i64).and_modify(|least| *least = least.min(value)).or_insert(value);
            }
            if reached.hi() > bounds.hi() && !(MAX_COUNT + 1.0..=MAX_COUNT + SMALL_STEP).contains(&reached.hi()) {
                highest.entry(bounds.hi() as i64).and_modify(|most| *most = most.max(value)).or_insert(value);
            }
            if let Domain::Set(codes) = &variable.domain
                && codes.len() as f64 <= bounds.width()
            {
                faults.push(!self.graph.any(codes.iter().map(|&code| value.equals(code as f64))));
            }
        }
        faults.extend(lowest.into_iter().map(|(bound, least)| least.below(bound as f64)));
        faults.extend(highest.into_iter().map(|(bound, most)| most.above(bound as f64)));
        (next, self.graph.any(faults))
    }
}
