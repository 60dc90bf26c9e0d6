//! What the theorems need to know of a model and an observable. Each is worked out once, when it is first wanted.

use std::cell::OnceCell;
use std::sync::Arc;

use super::if_certified;
use crate::bounds::{Atoms, two_sided};
use crate::chain::Chain;
use crate::context::Context;
use crate::diag::{Cause, Diagnostic, Fallible, Span};
use crate::interval::Interval;
use crate::model::Clock;
use crate::quantity::{Binary, Comparison, Quantity, Real, Status};
use crate::query::{Constant, Fact, Formula, Instance, Query, Space, Verdict};

pub struct Ingredients<'a> {
    pub context: Context,
    pub span: Span,
    instance: &'a Instance,
    f: &'a Formula,
    possible: OnceCell<Fallible<Quantity>>,
    mean: OnceCell<Fallible<Quantity>>,
    variance: OnceCell<Fallible<Quantity>>,
    sigma_squared: OnceCell<Fallible<Quantity>>,
    recurrence: OnceCell<Fallible<Status>>,
    balance: OnceCell<Fallible<Status>>,
    constants: [OnceCell<Fallible<Sourced>>; 2],
    atoms: OnceCell<Option<Atoms>>,
}

/// An upper bound on a constant, and where it came from.
#[derive(Clone)]
pub struct Sourced {
    pub most: f64,
    pub status: Status,
    pub source: &'static str,
}

impl<'a> Ingredients<'a> {
    pub fn new(query: &Query, instance: &'a Instance, f: &'a Formula) -> Ingredients<'a> {
        Ingredients {
            context: query.context,
            span: query.span,
            instance,
            f,
            possible: OnceCell::new(),
            mean: OnceCell::new(),
            variance: OnceCell::new(),
            sigma_squared: OnceCell::new(),
            recurrence: OnceCell::new(),
            balance: OnceCell::new(),
            constants: Default::default(),
            atoms: OnceCell::new(),
        }
    }

    /// A theorem needs only one end of an enclosure, so a wide one is not worth a warning.
    pub fn ask<T>(&self, question: impl FnOnce(&mut Query) -> T) -> T {
        question(&mut Query { context: self.context, span: self.span, warnings: &mut Vec::new() })
    }

    pub fn chain(&self) -> Option<Arc<Chain>> {
        self.ask(|query| query.listed(self.instance)).ok().flatten()
    }

    pub fn is_listed(&self) -> bool {
        self.chain().is_some()
    }

    /// Whether neither the states nor a box of them can be listed.
    pub fn is_beyond_listing(&self) -> bool {
        let space = self.ask(|query| query.space(self.instance));
        space.map_or(true, |space| matches!(&*space, Space::Unlisted(unlisted) if unlisted.is_bounded()))
    }

    /// The range of f.
    pub fn possible_range(&self) -> Fallible<Quantity> {
        self.possible.get_or_init(|| self.ask(|query| query.possible(self.instance, self.f))).clone()
    }

    pub fn possible(&self) -> Fallible<Interval> {
        self.possible_range().map(|range| range.interval())
    }

    /// Keeps a long-run mean that has been worked out already.
    pub fn keep_mean(&self, mean: Fallible<Quantity>) -> Fallible<Quantity> {
        self.mean.get_or_init(|| mean).clone()
    }

    /// μ[f]. Without a certificate it may be anywhere that f goes.
    pub fn mean(&self) -> Fallible<Quantity> {
        let mean = self.mean.get_or_init(|| self.ask(|query| query.certified_mean(self.instance, self.f, None)));
        match if_certified(mean.clone())? {
            Some(mean) => Ok(mean),
            None => self.possible_range(),
        }
    }

    /// How far `sign`·f rises above its mean.
    pub fn reach(&self, sign: f64) -> Fallible<f64> {
        let (highest, mean) = ((self.possible()? * sign).hi(), self.mean()?.interval() * sign);
        Ok(if highest.is_finite() { (Interval::point(highest) - mean.lo()).hi().max(0.0) } else { highest })
    }

    /// Without a certificate, its upper end is the most that the range of f allows.
    pub fn variance(&self) -> Fallible<Quantity> {
        let work = || match if_certified(self.ask(|query| query.certified_variance(self.instance, self.f)))? {
            Some(variance) => Ok(variance),
            None => {
                let most = (Interval::point(self.possible()?.width()).square() / 4.0).hi();
                Ok(two_sided([most.min((Interval::point(self.reach(1.0)?) * self.reach(-1.0)?).hi()), 0.0]))
            }
        };
        self.variance.get_or_init(work).clone()
    }

    /// An upper bound on σ² of the generator. For a chain, that exceeds the chain's own by the variance. It is never
    /// above 2α Var.
    pub fn sigma_squared(&self, alpha: f64) -> Fallible<Quantity> {
        let work = || {
            let own = self.ask(|query| query.asymptotic_variance(self.instance, self.f))?;
            match self.instance.model.clock() {
                Clock::Continuous => Ok(own),
                Clock::Discrete => own.binary(Binary::Add, &self.variance()?).map_err(|fault| fault.at(self.span)),
            }
        };
        match if_certified(self.sigma_squared.get_or_init(work).clone())? {
            Some(known) if known.hi().is_finite() => Ok(known),
            _ => self
                .variance()
                .map(|variance| two_sided([(variance.interval() * alpha * 2.0).hi(), 0.0]).weakened(variance.status())),
        }
    }

    /// The law of f, or one that is more spread out.
    pub fn atoms(&self) -> Option<&Atoms> {
        let work = || {
            let (mean, possible) = (self.mean().ok()?.interval(), self.possible().ok()?);
            let listed = || self.f.state_reward(&*self.chain()?, "bound").ok()?.histogram();
            let is_located = possible.is_finite() && mean.width() < 1e-3 * possible.width();
            listed().map(|atoms| Atoms::new(atoms, mean)).or(is_located.then(|| Atoms::at_the_ends(possible, mean)))
        };
        self.atoms.get_or_init(work).as_ref()
    }

    /// The grounds for taking all the reachable states to be one recurrent class.
    pub fn recurrence(&self) -> Fallible<Status> {
        let work = || match self.ask(|query| query.transient_state(self.instance))? {
            Some(state) => Err(Diagnostic::new(
                self.span,
                format!("it needs one recurrent class, but the model leaves ({state}) for good"),
            )
            .with_help("the invariant law does not see an alternative that lingers there; \"sharp\" does")),
            None => match self.hypothesis(&Fact::Ergodic, "one recurrent class", "ergodic")? {
                Status::Certified => Ok(Status::Certified),
                _ if self.ask(|query| query.may_have_unseen_transients(self.instance))? => {
                    let message = "it needs every reachable state to be recurrent, which `ergodic` does not say";
                    Err(Diagnostic::new(self.span, message).because(Cause::Undecided).with_help(
                        "without a list of the states, that is shown only if each move can be undone by another",
                    ))
                }
                status => Ok(status),
            },
        };
        self.recurrence.get_or_init(work).clone()
    }

    pub fn balance(&self) -> Fallible<Status> {
        self.balance.get_or_init(|| self.hypothesis(&Fact::Reversible, "a reversible model", "reversible")).clone()
    }

    fn hypothesis(&self, fact: &Fact, what: &str, claim: &str) -> Fallible<Status> {
        let claim = format!("{claim}({})", self.instance.model.name);
        match self.ask(|query| query.decide(self.instance, fact))? {
            (Verdict::Holds, status) => Ok(status),
            (Verdict::Fails(reason, _), _) => Err(Diagnostic::new(self.span, format!("it needs {what}, but {reason}"))
                .with_help(format!("`check {claim}` fails"))),
            (Verdict::Undecided(reason), _) => {
                Err(Diagnostic::new(self.span, format!("it needs {what}, which was not proved: {reason}"))
                    .because(Cause::Undecided)
                    .with_help(format!("if it is true, say so with `assume {claim}`")))
            }
        }
    }

    /// α or β: the one that was `given`, or else the best that is known. A study is given the same one every time.
    pub fn constant(&self, which: &Constant, given: Option<&Real>) -> Fallible<Sourced> {
        let (place, what, claim) = match which {
            Constant::Poincare => (0, "a Poincaré constant α", "poincare"),
            _ => (1, "a log-Sobolev constant β", "log_sobolev"),
        };
        let work = || {
            let limits = self.ask(|query| query.constant_from_above(self.instance, which, given))?;
            let is_met = given.is_none_or(|given| Comparison::LessOrEqual.decide(&limits.hi, given) == Some(true));
            let most = given.unwrap_or(&limits.hi).interval().hi();
            if is_met && most.is_finite() {
                return Ok(Sourced { most, status: limits.status, source: limits.source });
            }
            let claim =
                format!("{claim}({}) <= {}", self.instance.model.name, given.map_or("…".to_owned(), Real::to_string));
            let is_false = limits.lo.is_infinite()
                || given.is_some_and(|given| Comparison::Greater.decide(&limits.lo, given) == Some(true));
            let problem = match &limits.obstacle {
                _ if limits.lo.is_infinite() => "the model has none".to_owned(),
                Some(Verdict::Undecided(reason)) => format!("none was proved: {reason}"),
                _ if is_false => format!("the one given is too small: the best is {}", limits.enclosure().real()),
                _ => format!("all that was proved is that the best is {}", limits.enclosure().real()),
            };
            let error = Diagnostic::new(self.span, format!("it needs {what}, but {problem}"));
            Err(match is_false {
                true => error.with_help(format!("`check {claim}` fails")),
                false => {
                    error.because(Cause::Undecided).with_help(format!("if you know one, say so with `assume {claim}`"))
                }
            })
        };
        self.constants[place].get_or_init(work).clone()
    }
}
