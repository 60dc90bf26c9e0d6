//! The relative entropy that one chain's moves have, state by state, with respect to another's.

use hashbrown::HashMap;
use indexmap::IndexSet;

use super::explore::StateIndex;
use super::moves::Kinds;
use super::reward::group_jumps;
use super::{Chain, Reward, Start};
use crate::expr::JumpSet;
use crate::interval::{Ball, Interval};
use crate::model::Clock;
use crate::quantity::{Binary, Real};

pub struct Entropy<'a> {
    alt: &'a Chain,
    base: &'a Chain,
    /// For each state of the alternative: the same state in the base, and the entropy per unit time there.
    partners: Vec<Option<usize>>,
    rates: Vec<Ball>,
    /// The earliest state that the base lacks, or in which the alternative has a move that the base lacks.
    forbidden: Option<usize>,
    /// The group of each jump of the alternative. Those of group 0 are not counted.
    groups: Vec<usize>,
}

impl<'a> Entropy<'a> {
    /// Variable k of the base is variable `matching[k]` of the alternative. Moves to the same state are merged, unless
    /// one of the `counted` sets tells them apart.
    pub fn new(alt: &'a Chain, base: &'a Chain, matching: &[usize], counted: &[JumpSet]) -> Entropy<'a> {
        let partners = partners(alt, base, matching);
        let (mut groups, counted) = (IndexSet::new(), counted.iter().collect::<Vec<_>>());
        let [alt_groups, base_groups] = [alt, base].map(|chain| group_jumps(&chain.model, &counted, &mut groups));
        let (mut alt_kinds, mut base_kinds) = (Kinds::after(&alt.moves.kinds), Kinds::after(&base.moves.kinds));
        let (mut known, mut rates, mut forbidden) = (HashMap::new(), Vec::new(), None);
        for (x, &partner) in partners.iter().enumerate() {
            let rate = partner.and_then(|partner| {
                let own = merged(alt, x, &alt_groups, &mut alt_kinds, |y| partners[y]);
                let others = merged(base, partner, &base_groups, &mut base_kinds, Some);
                let term = |&(key, kind): &(Key, u32)| {
                    let own = kind_at(&own, key);
                    let rate = || own.map_or(Real::ZERO, |kind| alt_kinds.get(kind).rate.clone());
                    *known.entry((own, kind)).or_insert_with(|| divergence(&rate(), &base_kinds.get(kind).rate))
                };
                // The probability of a move with no counterpart may be a remainder that is not surely above 0.
                let unmatched = own.iter().filter(|&&(key, _)| kind_at(&others, key).is_none());
                match unmatched.map(|&(_, kind)| alt_kinds.get(kind).rate.is_positive()).max() {
                    Some(true) => None,
                    Some(false) => Some(Interval::NON_NEGATIVE),
                    None => Some(others.iter().map(term).sum()),
                }
            });
            forbidden = forbidden.or(rate.is_none().then_some(x));
            rates.push(rate.map_or(Ball::ZERO, Ball::from));
        }
        Entropy { alt, base, partners, rates, forbidden, groups: alt_groups }
    }

    /// Adds the cost of the alternative's waits. A path does not show those that end in an unseen jump, so a state with
    /// such a jump may pay any part of its cost.
    pub fn add_waits(&mut self, cost: &Reward) {
        let is_uncounted =
            |edge: usize| self.alt.moves.kind(edge).jump.is_none_or(|jump| self.groups[jump as usize] == 0);
        for (x, rate) in self.rates.iter_mut().enumerate() {
            let is_hidden = self.alt.graph().edges(x).any(|(edge, y)| y == x && is_uncounted(edge));
            *rate = *rate + if is_hidden { cost.rate(x).interval().hull(Interval::ZERO).into() } else { cost.rate(x) };
        }
    }

    /// A state in which the alternative can do what the base cannot, and the number of moves that reach it.
    pub fn forbidden(&self) -> Option<(usize, usize)> {
        let (x, graph) = (self.forbidden?, self.alt.graph());
        // States are numbered breadth first, so each depth is one stretch of them.
        let (mut stretch, mut depth) = (0..1, 0);
        while stretch.end <= x {
            let last = graph.rows(stretch.clone()).map(|edge| graph.target(edge)).max()?;
            (stretch, depth) = (stretch.end..last + 1, depth + 1);
        }
        Some((x, depth))
    }

    /// Whether some state's entropy has no upper bound, so that it may hide a move that the base lacks.
    pub fn may_be_infinite(&self) -> bool {
        self.rates.iter().any(|rate| !rate.interval().is_finite())
    }

    pub fn starts_alike(&self) -> bool {
        self.partners[0] == Some(0)
    }

    /// The entropy per unit time in each state of the alternative, but 0 where that is infinite.
    pub fn in_alt(&self) -> Reward<'a> {
        Reward::of_states(self.alt, self.rates.clone())
    }

    /// The same on the states of the base, and 0 where the alternative never goes.
    pub fn in_base(&self) -> Vec<Ball> {
        let mut rates = vec![Ball::ZERO; self.base.n_states()];
        self.partners
            .iter()
            .zip(&self.rates)
            .for_each(|(partner, &rate)| partner.iter().for_each(|&x| rates[x] = rate));
        rates
    }

    /// A start of the base, as one of the alternative. `None` if that does not reach all those states.
    pub fn translate(&self, start: &Start) -> Option<Start> {
        let own: HashMap<usize, usize> =
            self.partners.iter().enumerate().filter_map(|(x, &partner)| Some((partner?, x))).collect();
        start.renumbered(|x| own.get(&x).copied())
    }
}

fn partners(alt: &Chain, base: &Chain, matching: &[usize]) -> Vec<Option<usize>> {
    let mut index = StateIndex::new(&base.layout);
    (0..base.n_states()).for_each(|x| _ = index.number(base.packed(x)));
    let partner = |x: usize| {
        let codes = alt.codes(x);
        let recoded =
            base.model.variables.iter().zip(matching).map(|(variable, &k)| match &alt.model.variables[k].meaning {
                meaning if *meaning == variable.meaning => Some(codes[k]),
                meaning => variable.meaning.code(&meaning.datum(&codes[k].into())),
            });
        let packed = base.layout.pack(recoded.collect::<Option<Vec<_>>>()?)?;
        Some(index.number(&packed)).filter(|&y| y < base.n_states())
    };
    (0..alt.n_states()).map(partner).collect()
}

type Key = (Option<usize>, usize);

/// The total rate out of `x` for each target and group of jumps, in order.
fn merged(
    chain: &Chain,
    x: usize,
    groups: &[usize],
    kinds: &mut Kinds,
    name: impl Fn(usize) -> Option<usize>,
) -> Vec<(Key, u32)> {
    let group = |edge: usize| chain.moves.kind(edge).jump.map_or(0, |jump| groups[jump as usize]);
    // In continuous time, a path does not show a jump that changes nothing and is not counted.
    let is_seen = |&(edge, y): &(usize, usize)| y != x || group(edge) > 0 || chain.clock() == Clock::Discrete;
    let edges = chain.graph().edges(x).filter(is_seen);
    let mut row: Vec<(Key, u32)> = edges.map(|(edge, y)| ((name(y), group(edge)), chain.moves.kind_of[edge])).collect();
    row.sort_unstable();
    row.dedup_by(|next, kept| {
        let is_same = next.0 == kept.0;
        if is_same {
            kept.1 = kinds.combine(Binary::Add, kept.1, next.1);
        }
        is_same
    });
    row
}

fn kind_at(row: &[(Key, u32)], key: Key) -> Option<u32> {
    row.binary_search_by_key(&key, |&(key, _)| key).ok().map(|place| row[place].1)
}

/// a log(a/b) - a + b, which is b ((1 + t) log(1 + t) - t) for t = a/b - 1.
fn divergence(a: &Real, b: &Real) -> Interval {
    if a.is_zero() {
        return b.interval();
    }
    let Ok(ratio) = Binary::Div.apply(a, b) else { return Interval::NON_NEGATIVE };
    let t = Binary::Sub.apply(&ratio, &Real::ONE).map_or(Interval::ENTIRE, |t| t.interval());
    if t.magnitude() < 0.01 {
        // The series is t² Σ (-t)^k / ((k + 1)(k + 2)), whose terms from k = 8 on sum to less than t^8.
        let series = (0..8)
            .rev()
            .fold(Interval::within(1.0), |later, k| Interval::ONE / f64::from((k + 1) * (k + 2)) - t * later);
        return b.interval() * t.square() * series;
    }
    let log = crate::quantity::Unary::Log.apply(&ratio).map_or(Interval::ENTIRE, |log| log.interval());
    (a.interval() * (log - 1.0) + b.interval()).max(Interval::ZERO)
}
