//! From the enabled branches of one state to its edges: products of factors, and probabilities that sum to 1.

use std::ops::Range;

use smallvec::SmallVec;

use super::code::{MAX_RATE, Site, Tag};
use super::{Stop, faults};
use crate::chain::moves::Kinds;
use crate::diag::Diagnostic;
use crate::expr::Tape;
use crate::interval::Interval;
use crate::jit::Layout;
use crate::model::{Dynamics, Model};
use crate::quantity::{Binary, Comparison, Real};

/// The most edges that one jump may multiply out to in one state.
const MAX_COMBINATIONS: usize = 1 << 24;

pub struct Row<'a> {
    model: &'a Model,
    layout: &'a Layout,
    tape: &'a Tape,
    sites: &'a [Site<'a>],
    pub kinds: Kinds,
    /// The kind of each edge, and its packed target.
    pub found: Vec<u32>,
    pub targets: Vec<u64>,
    /// The number of enabled combinations of commands.
    choices: usize,
    one: u32,
}

/// A state, and what the compiled code wrote for it.
#[derive(Clone, Copy)]
struct Records<'r> {
    state: &'r [u64],
    words: &'r [u64],
}

impl<'a> Row<'a> {
    pub fn new(
        model: &'a Model,
        layout: &'a Layout,
        tape: &'a Tape,
        sites: &'a [Site<'a>],
        mut kinds: Kinds,
    ) -> Row<'a> {
        let one = kinds.number(None, Real::ONE);
        Row { model, layout, tape, sites, kinds, found: Vec::new(), targets: Vec::new(), choices: 0, one }
    }

    #[inline]
    pub fn fill(&mut self, state: &[u64], words: &[u64], listed: &[(u32, u64)]) -> Result<(), Stop> {
        self.found.clear();
        self.targets.clear();
        self.choices = 0;
        let mut at = 0;
        while let Some(&tag) = words.get(at) {
            let (tag, site) = (Tag(tag), &self.sites[Tag(tag).site()]);
            match (site.is_alone, tag.sound_kind(), state, &site.words[..]) {
                (true, Some(kind), [_], [_]) => {
                    self.found.push(kind);
                    self.targets.push(words[at + 1]);
                    at += 2;
                }
                _ => at = self.add_jump(Records { state, words }, at)?,
            }
        }
        for &(kind, target) in listed {
            self.found.push(kind);
            self.targets.push(target);
        }
        if matches!(self.model.dynamics, Dynamics::Generator) { Ok(()) } else { self.complete(state) }
    }

    /// Adds the edges of the jump whose records begin at `at`, and returns where they end.
    fn add_jump(&mut self, records: Records, mut at: usize) -> Result<usize, Stop> {
        let sites = self.sites;
        let site_at = |at: usize| &sites[Tag(records.words[at]).site()];
        let jump = site_at(at).jump;
        let (mut starts, mut factors) = (SmallVec::<[usize; 8]>::new(), SmallVec::<[Range<usize>; 4]>::new());
        while at < records.words.len() && site_at(at).jump == jump {
            if Tag(records.words[at]).has_bad_guard() {
                return Err(self.fault(records, at));
            }
            match factors.last_mut() {
                Some(last) if site_at(starts[last.start]).factor == site_at(at).factor => last.end += 1,
                _ => factors.push(starts.len()..starts.len() + 1),
            }
            starts.push(at);
            at += 1 + site_at(at).words.len();
        }
        if factors.len() < self.model.jumps[jump as usize].factors.len() {
            return Ok(at);
        }
        if let Some(&bad) = starts.iter().find(|&&start| Tag(records.words[start]).has_bad_rate()) {
            return Err(self.fault(records, bad));
        }
        if factors.iter().fold(1, |count: usize, factor| count.saturating_mul(factor.len())) > MAX_COMBINATIONS {
            let jump = self.model.jumps[jump as usize].describe();
            let message = format!("{jump} has more outcomes in one state than the limit of {MAX_COMBINATIONS}");
            return Err(Diagnostic::new(site_at(starts[0]).command.span, message).into());
        }
        if matches!(self.model.dynamics, Dynamics::UniformChoice) {
            let mut combinations = 1;
            for factor in &factors {
                let commands =
                    starts[factor.clone()].chunk_by(|&a, &b| site_at(a).command_number == site_at(b).command_number);
                combinations *= commands.clone().count();
                commands.into_iter().try_for_each(|command| self.check_command(records, command))?;
            }
            self.choices += combinations;
        }
        self.multiply(records, &starts, &factors, None, &mut SmallVec::<[u64; 4]>::from_slice(records.state))?;
        Ok(at)
    }

    /// `so_far` is the kind of the branches taken until now, and the record of one whose update is at fault.
    fn multiply(
        &mut self,
        records: Records,
        starts: &[usize],
        factors: &[Range<usize>],
        so_far: Option<(u32, Option<usize>)>,
        target: &mut [u64],
    ) -> Result<(), Stop> {
        let Some((factor, others)) = factors.split_first() else {
            let (kind, faulty) = so_far.expect("a jump has a factor");
            if let Some(at) = faulty {
                return Err(self.fault(records, at));
            }
            // Each factor is within the limit, but their product need not be.
            let rate = self.kinds.get(kind).ball;
            if rate.estimate() + rate.radius() > 1.001 * MAX_RATE {
                let site = &self.sites[Tag(records.words[starts[0]]).site()];
                return Err(faults::too_fast(self.model, site, &self.codes(records.state)).into());
            }
            self.found.push(kind);
            self.targets.extend(target.iter());
            return Ok(());
        };
        for &at in &starts[factor.clone()] {
            let tag = Tag(records.words[at]);
            let Some(own) = tag.kind() else { continue };
            let kind = so_far.map_or(own, |(kind, _)| self.kinds.combine(Binary::Mul, kind, own));
            let faulty = so_far.and_then(|(_, faulty)| faulty).or(tag.sound_kind().is_none().then_some(at));
            // Factors change different bits, so their changes add up, and making one twice undoes it.
            let changes = self.sites[tag.site()].words.iter().zip(&records.words[at + 1..]);
            let toggle =
                |target: &mut [u64]| changes.clone().for_each(|(&word, new)| target[word] ^= new ^ records.state[word]);
            toggle(target);
            self.multiply(records, starts, others, Some((kind, faulty)), target)?;
            toggle(target);
        }
        Ok(())
    }

    fn check_command(&mut self, records: Records, starts: &[usize]) -> Result<(), Diagnostic> {
        let kinds = starts.iter().filter_map(|&at| Tag(records.words[at]).kind());
        let total = kinds.reduce(|a, b| self.kinds.combine(Binary::Add, a, b));
        let total = &total.map_or(Real::ZERO, |total| self.kinds.get(total).rate.clone());
        if Comparison::Equal.decide(total, &Real::ONE) == Some(false) {
            let span = self.sites[Tag(records.words[starts[0]]).site()].command.span;
            return Err(faults::wrong_total(self.model, span, total, &self.codes(records.state)));
        }
        Ok(())
    }

    /// Makes a row of probabilities sum to 1, with a self-loop for whatever stays.
    fn complete(&mut self, state: &[u64]) -> Result<(), Stop> {
        let staying = match self.model.dynamics {
            _ if self.found.is_empty() => Some(self.one),
            Dynamics::Chain { stays } => self.remainder(state, stays)?,
            Dynamics::UniformChoice if self.choices > 1 => {
                let choices = self.kinds.number(None, (self.choices as i64).into());
                self.found.iter_mut().for_each(|kind| *kind = self.kinds.combine(Binary::Div, *kind, choices));
                None
            }
            _ => None,
        };
        if let Some(kind) = staying {
            self.found.push(kind);
            self.targets.extend_from_slice(state);
        }
        Ok(())
    }

    fn remainder(&mut self, state: &[u64], stays: bool) -> Result<Option<u32>, Diagnostic> {
        let total = self.kinds.total(&self.found);
        let left = self.kinds.combine(Binary::Sub, self.one, total);
        let rate = &self.kinds.get(left).rate;
        if rate.is_negative() || (rate.is_positive() && !stays) {
            let error =
                faults::wrong_total(self.model, self.model.span, &self.kinds.get(total).rate, &self.codes(state));
            let advice = "write `stay` in the block to leave the rest of the probability where it is";
            return Err(if rate.is_positive() { error.with_help(advice) } else { error });
        }
        if rate.is_positive() {
            return Ok(Some(left));
        }
        let unsure = (stays && !rate.is_zero()).then(|| rate.interval().max(Interval::ZERO));
        Ok(unsure.map(|rate| self.kinds.number(None, rate.into())))
    }

    #[cold]
    fn fault(&self, records: Records, at: usize) -> Stop {
        let site = &self.sites[Tag(records.words[at]).site()];
        faults::diagnose(self.model, self.tape, site, &self.codes(records.state))
            .map_or_else(Stop::Error, |()| Stop::Cramped)
    }

    fn codes(&self, state: &[u64]) -> Vec<i64> {
        self.layout.unpack(state).collect()
    }
}
