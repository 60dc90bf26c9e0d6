//! The compiled function that lists the enabled branches of a state.

use super::listed::Listed;
use crate::chain::moves::Kinds;
use crate::expr::{Evaluator, ExprId, Tape};
use crate::jit::{Layout, Lowering, Output, Program};
use crate::model::{Branch, Command, Model};
use crate::quantity::Real;

/// A rate above this would overflow in sums.
pub const MAX_RATE: f64 = 1e300;

/// One branch of the model, with its expressions on a tape.
pub struct Site<'a> {
    pub jump: u32,
    pub factor: usize,
    /// Numbered across the whole model.
    pub command_number: usize,
    pub command: &'a Command,
    pub branch: &'a Branch,
    pub guard: ExprId,
    pub rate: ExprId,
    pub values: Vec<ExprId>,
    /// The words of the state that it may change. Its record is a [`Tag`], then their new values.
    pub words: Vec<usize>,
    /// Whether it makes an edge by itself.
    pub is_alone: bool,
}

/// From the lowest bit: the outcome of the rate, two fault flags, and the site.
#[derive(Clone, Copy)]
pub struct Tag(pub u64);

impl Tag {
    const UPDATE_FAULT: u32 = 32;
    const GUARD_FAULT: u32 = 33;
    const SITE: u32 = 34;
    /// The outcomes that are not kinds.
    const ZERO_RATE: u32 = u32::MAX - 1;
    const BAD_RATE: u32 = u32::MAX;

    #[inline]
    pub fn site(self) -> usize {
        (self.0 >> Tag::SITE) as usize
    }

    /// The kind of its edge, if its rate is positive and nothing is wrong.
    #[inline]
    pub fn sound_kind(self) -> Option<u32> {
        (self.0 & ((1 << Tag::SITE) - 1) < Tag::ZERO_RATE.into()).then_some(self.0 as u32)
    }

    /// The kind of its edge if its rate is positive, whatever its updates do.
    pub fn kind(self) -> Option<u32> {
        Some(self.0 as u32).filter(|&kind| kind < Tag::ZERO_RATE)
    }

    pub fn has_bad_guard(self) -> bool {
        self.0 >> Tag::GUARD_FAULT & 1 == 1
    }

    pub fn has_bad_rate(self) -> bool {
        self.0 as u32 == Tag::BAD_RATE
    }
}

pub fn sites<'a>(model: &'a Model, layout: &Layout, listed: &Listed, tape: &mut Tape) -> Vec<Site<'a>> {
    let (mut sites, mut command_number) = (Vec::new(), 0);
    for (number, jump) in model.jumps.iter().enumerate().filter(|&(number, _)| !listed.has(number)) {
        let commands =
            jump.factors.iter().enumerate().flat_map(|(factor, commands)| commands.iter().map(move |c| (factor, c)));
        for (factor, command) in commands {
            command_number += 1;
            for branch in &command.branches {
                let mut words: Vec<_> = branch.updates.iter().map(|update| layout.word_of(update.variable)).collect();
                words.sort_unstable();
                words.dedup();
                sites.push(Site {
                    jump: number as u32,
                    factor,
                    command_number,
                    command,
                    branch,
                    guard: tape.add(&command.guard),
                    rate: tape.add(&branch.rate),
                    values: branch.updates.iter().map(|update| tape.add(&update.value)).collect(),
                    words,
                    is_alone: jump.factors.len() == 1
                        && !matches!(model.dynamics, crate::model::Dynamics::UniformChoice),
                });
            }
        }
    }
    sites
}

/// A program that asks for [`outcome`]s, with a site's number as the question.
pub fn compile<'a>(sites: &[Site], tape: &'a Tape, layout: &'a Layout, kinds: &mut Kinds) -> Program<'a> {
    let mut lowering = Lowering::new(tape, layout);
    let mut output = |(number, site): (usize, &Site)| {
        let guard = lowering.condition(site.guard);
        let mut words: Vec<_> = site.words.iter().map(|&word| lowering.ints().word(word)).collect();
        let mut update_fault = lowering.ints().constant(0);
        for (update, &value) in site.branch.updates.iter().zip(&site.values) {
            let place = site.words.binary_search(&layout.word_of(update.variable)).expect("the word was listed");
            let assigned = lowering.assign(words[place], update.variable, value);
            (words[place], update_fault) = (assigned.value, lowering.ints().or(update_fault, assigned.fault));
        }
        let outcome = match site.branch.rate.as_constant() {
            Some(rate) => lowering.ints().constant(classify(site, Some(rate.clone()), kinds).into()),
            None => lowering.keyed(&[site.rate], number),
        };
        let ints = lowering.ints();
        let one = ints.constant(1);
        let fields = [
            (one, (number as i64) << Tag::SITE),
            (outcome, 1),
            (guard.fault, 1 << Tag::GUARD_FAULT),
            (update_fault, 1 << Tag::UPDATE_FAULT),
        ];
        words.insert(0, ints.weighted_sum(&fields).expect("the size of a model is limited"));
        Output { when: ints.or(guard.value, guard.fault), words }
    };
    let outputs: Vec<_> = sites.iter().enumerate().map(&mut output).collect();
    Program::compile(lowering, &outputs)
}

pub fn outcome(site: &Site, evaluator: &mut Evaluator, kinds: &mut Kinds) -> u32 {
    classify(site, evaluator.value(site.rate).ok(), kinds)
}

fn classify(site: &Site, rate: Option<Real>, kinds: &mut Kinds) -> u32 {
    match rate {
        Some(rate) if rate.is_zero() => Tag::ZERO_RATE,
        Some(rate) if rate.is_positive() && rate.interval().hi() <= MAX_RATE => kinds.number(Some(site.jump), rate),
        _ => Tag::BAD_RATE,
    }
}
