//! The methods that rest on the invariant law: each checks its hypotheses, gathers its numbers, and says what they were.

use super::ingredients::Sourced;
use super::{Found, Method, Study};
use crate::bounds::{asymptotic_variance, f_sobolev, liapunov, lipschitz, log_sobolev, poincare, two_sided};
use crate::diag::{Cause, Diagnostic, Fallible};
use crate::expr::Expr;
use crate::interval::{Interval, rational_of};
use crate::model::{Clock, Dynamics};
use crate::quantity::{Binary, Comparison, Quantity, Status, nearest};
use crate::query::continuous::lipschitz_energy;
use crate::query::{Constant, Fact, Formula};

const SIGNS: [f64; 2] = [1.0, -1.0];

/// To four digits, for an explanation.
pub fn rough(x: f64) -> String {
    let rounded = nearest(x, 4);
    if rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) || x.is_infinite() {
        (rounded + 0.0).to_string()
    } else {
        format!("{rounded:e}")
    }
}

fn both(side: impl Fn(f64) -> Fallible<f64>) -> Fallible<Quantity> {
    Ok(two_sided([side(SIGNS[0])?, side(SIGNS[1])?]))
}

impl Sourced {
    fn named(&self, symbol: &str) -> String {
        format!("{symbol} = {} ({})", rough(self.most), self.source)
    }
}

impl Study<'_> {
    pub fn under_the_invariant_law(&self, method: Method) -> Fallible<Found> {
        let found = self.attempt(method).map_err(|error| {
            error.reworded(|text| format!("the method \"{}\" does not apply: {text}", method.name()))
        })?;
        Ok(Found { range: found.range.within(&self.known.possible_range()?), ..found })
    }

    fn attempt(&self, method: Method) -> Fallible<Found> {
        if self.request.f.expr.has_counts() {
            return Err(self
                .needs("a function of the state, not a count of jumps")
                .with_help("\"sharp\" takes counts"));
        }
        if self.request.horizon.is_some() && self.instance.model.clock() == Clock::Discrete {
            return Err(self
                .needs("a long-run average: for a chain it compares invariant laws, and says nothing of a `horizon`")
                .with_help("\"sharp\" takes one"));
        }
        if self.distance.mesh.is_some() && !matches!(method, Method::Poincare | Method::LogSobolev | Method::Lipschitz)
        {
            return Err(self.on_the_mesh());
        }
        let status = self.known.recurrence()?;
        let (eta, note) = self.entropy_from_the_start()?;
        let found = match method {
            Method::Kappa if eta == 0.0 => self.shifted(Quantity::exact(0), "Corollary 3.5".to_owned()),
            Method::Kappa => self.kappa(eta),
            Method::Poincare => self.poincare(eta),
            Method::AsymptoticVariance => self.asymptotic_variance(eta),
            Method::Liapunov => self.liapunov(eta),
            Method::LogSobolev => self.log_sobolev(eta),
            Method::Lipschitz => self.lipschitz(eta),
            Method::FSobolev => self.f_sobolev(eta),
            Method::Best | Method::Sharp | Method::Local => unreachable!("those need no invariant law"),
        }?;
        let (range, bias) = (found.range.weakened(status), found.bias.map(|bias| bias.weakened(status)));
        Ok(Found { range, bias, basis: found.basis + &note, ..found })
    }

    fn needs(&self, what: &str) -> Diagnostic {
        self.error(format!("it needs {what}"))
    }

    pub fn on_the_mesh(&self) -> Diagnostic {
        self.needs("an average over the whole path, not only the mesh points of a scheme")
            .with_help("use `path = \"interpolated\"`, or \"poincare\", \"log_sobolev\" or \"lipschitz\"")
    }

    /// The theorems start the model from μ, so a start at x costs log(1/μ(x)) more.
    fn entropy_from_the_start(&self) -> Fallible<(f64, String)> {
        let (eta, model) = (self.distance.eta.hi(), &self.instance.model);
        let Some(length) = self.request.horizon.as_ref().filter(|_| !self.request.starts_stationary) else {
            return Ok((eta, String::new()));
        };
        if model.is_continuous() {
            return Ok((f64::INFINITY, "; a start at one point is infinitely far from the invariant law".to_owned()));
        }
        let is_initial =
            |index: usize| model.variable(index).is(Comparison::Equal, Expr::constant(model.variables[index].initial));
        let start = Formula { expr: Expr::all((0..model.variables.len()).map(is_initial)), span: self.known.span };
        let chance = self.known.ask(|query| query.certified_mean(self.instance, &start, None))?;
        let more = (-chance.interval().log() / length.interval()).max(Interval::ZERO);
        Ok(((more + eta).hi(), format!("; the start adds {} to η", rough(more.hi()))))
    }

    /// From a bound on the bias.
    fn shifted(&self, bias: Quantity, basis: String) -> Fallible<Found> {
        let range = bias.binary(Binary::Add, &self.known.mean()?).map_err(|fault| fault.at(self.known.span))?;
        Ok(Found { range, bias: Some(bias), basis, is_tight: true })
    }

    fn alpha(&self) -> Fallible<Sourced> {
        self.known.constant(&Constant::Poincare, self.request.alpha.as_ref())
    }

    fn beta(&self) -> Fallible<Sourced> {
        self.known.constant(&Constant::LogSobolev, self.request.beta.as_ref())
    }

    fn range_of_f(&self) -> Fallible<String> {
        self.known.possible().map(|possible| format!("f from {} to {}", rough(possible.lo()), rough(possible.hi())))
    }

    /// The constant for the mesh points of a scheme, as a function of the step and of the diffusion's own.
    fn at_the_mesh(&self, constant: &Sourced, rule: fn(Interval, Interval) -> Interval) -> (f64, String) {
        match &self.distance.mesh {
            Some(step) => {
                let most = rule(step.interval(), step.interval() / constant.most).hi();
                (most, format!(", which is {} on the mesh", rough(most)))
            }
            None => (constant.most, String::new()),
        }
    }

    fn beta_at_the_mesh(&self, beta: &Sourced) -> (f64, String) {
        self.at_the_mesh(beta, |step, ratio| step / ratio.tanh())
    }

    fn poincare(&self, eta: f64) -> Fallible<Found> {
        let (alpha, variance) = (self.alpha()?, self.known.variance()?);
        let (most, note) = self.at_the_mesh(&alpha, |step, ratio| step / -(-ratio).expm1());
        let bias = both(|sign| Ok(poincare::bias(most, variance.hi(), self.known.reach(sign)?, eta)))?;
        let basis = format!(
            "Theorem 4.4, with {}{note}, a variance of at most {}, and {}",
            alpha.named("α"),
            rough(variance.hi()),
            self.range_of_f()?
        );
        self.shifted(bias.weakened(alpha.status).weakened(variance.status()), basis)
    }

    /// What the two theorems for reversible models share: α, σ², the status of it all, and its description.
    fn reversible(&self) -> Fallible<(f64, f64, Status, String)> {
        let (balance, alpha) = (self.known.balance()?, self.alpha()?);
        let sigma_squared = self.known.sigma_squared(alpha.most)?;
        let words = format!("{}, σ² = {}", alpha.named("α"), rough(sigma_squared.hi()));
        Ok((alpha.most, sigma_squared.hi(), balance.and(alpha.status).and(sigma_squared.status()), words))
    }

    fn asymptotic_variance(&self, eta: f64) -> Fallible<Found> {
        let (alpha, sigma_squared, status, words) = self.reversible()?;
        let bias = both(|sign| Ok(asymptotic_variance::bias(alpha, sigma_squared, self.known.reach(sign)?, eta)))?;
        self.shifted(bias.weakened(status), format!("Theorem 4.6, with {words}, and {}", self.range_of_f()?))
    }

    fn liapunov(&self, eta: f64) -> Fallible<Found> {
        let conditions: Vec<_> = (self.instance.known().into_iter())
            .filter_map(|(fact, status)| {
                if let Fact::Liapunov { phi, b } = fact { Some((phi, b.interval().hi(), status)) } else { None }
            })
            .collect();
        if conditions.is_empty() {
            let claim = format!("check liapunov({}, U = …, phi = …) <= b", self.instance.model.name);
            return Err(self
                .needs("a drift condition that holds on the whole space")
                .with_help(format!("first `{claim}`, with no `on`")));
        }
        let (alpha, sigma_squared, mut status, words) = self.reversible()?;
        let (f, mean, spread) = (&self.request.f, self.known.mean()?.interval(), self.known.variance()?.hi().sqrt());
        let mut used = Vec::new();
        let mut side = |sign: f64| {
            let by = |(phi, b, own): &(Expr, f64, Status)| {
                let excess = |k: f64| {
                    let expr = Expr::constant(rational_of(sign)) * f.expr.clone()
                        - Expr::constant(rational_of(k)) * phi.clone();
                    let highest = self.known.ask(|query| query.highest(self.instance, &Formula { expr, span: f.span }));
                    highest
                        .ok()
                        .filter(|highest| highest.is_finite())
                        .map_or(f64::INFINITY, |highest| (Interval::point(highest) - mean * sign).hi())
                };
                let guess = Some(spread / (b + 1.0 / alpha)).filter(|guess| guess.is_normal()).unwrap_or(1.0);
                (liapunov::bias(alpha, *b, sigma_squared, eta, guess, excess), *own, *b)
            };
            let (bias, own, b) =
                conditions.iter().map(by).min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))).expect("there is one");
            status = status.and(own);
            used.push(rough(b));
            bias
        };
        let bias = two_sided(SIGNS.map(&mut side));
        used.dedup();
        self.shifted(
            bias.weakened(status),
            format!("Theorem 4.8, with {words}, and the drift condition with b = {}", used.join(" and ")),
        )
    }

    fn log_sobolev(&self, eta: f64) -> Fallible<Found> {
        let (beta, width) = (self.beta()?, self.known.possible()?.width());
        let (most, note) = self.beta_at_the_mesh(&beta);
        let basis = |what: &str| format!("Theorem 4.13, with {}{note}, and {what}", beta.named("β"));
        let bias = two_sided([if eta == 0.0 { 0.0 } else { log_sobolev::bounded_bias(most, eta, width) }; 2]);
        let plain =
            self.shifted(bias.weakened(beta.status), basis(&format!("Hoeffding's lemma for {}", self.range_of_f()?)))?;
        if eta == 0.0 || eta == f64::INFINITY {
            return Ok(plain);
        }
        let f = &self.request.f.expr;
        let generating = self
            .instance
            .model
            .is_continuous()
            .then(|| self.known.ask(|query| query.generating(self.instance, f)))
            .flatten();
        let (ends, what) = match (generating, self.known.atoms()) {
            (Some(generating), _) => {
                let spread = self.known.variance()?.value().sqrt();
                let end = |sign: f64| {
                    log_sobolev::end(most, eta, spread, |t| generating(sign * t, false), |t| generating(sign * t, true))
                };
                (SIGNS.map(end), "the law of f".to_owned())
            }
            (None, Some(atoms)) => {
                let end = |sign: f64| {
                    let law = atoms.times(sign);
                    let coarse = law.coarsened();
                    log_sobolev::end(most, eta, law.spread(), |t| coarse.log_generating(t), |t| law.log_generating(t))
                };
                (
                    SIGNS.map(end),
                    if self.known.is_listed() {
                        "the law of f".to_owned()
                    } else {
                        format!("the mean of {}", self.range_of_f()?)
                    },
                )
            }
            // Herbst's argument is one more way to bound the same generating function.
            (None, None) => return Ok(self.lipschitz(eta).ok().filter(|_| width.is_infinite()).unwrap_or(plain)),
        };
        let range = two_sided(ends).within(&plain.range);
        let moved = range.binary(Binary::Sub, &self.known.mean()?).unwrap_or_else(|_| Quantity::unknown());
        Ok(Found { range, bias: plain.bias.map(|bias| bias.within(&moved)), basis: basis(&what), is_tight: true })
    }

    fn lipschitz(&self, eta: f64) -> Fallible<Found> {
        let Dynamics::Diffusion(diffusion) = &self.instance.model.dynamics else {
            return Err(self.needs("a diffusion"));
        };
        let (beta, _) = (self.beta()?, self.known.possible()?);
        let energy = lipschitz_energy(diffusion, &self.request.f.expr);
        if energy.is_infinite() {
            return Err(self
                .needs("a Lipschitz f, and no bound on the slope of this one was found")
                .with_help("\"log_sobolev\" takes an f that grows faster"));
        }
        let (most, note) = self.beta_at_the_mesh(&beta);
        let bias = two_sided([lipschitz::bias([beta.most, most], energy, eta); 2]).weakened(beta.status);
        self.shifted(
            bias,
            format!(
                "Theorem 4.13 by Herbst's argument, with {}{note}, and |σᵀ∇f| ≤ {}",
                beta.named("β"),
                rough(energy.sqrt())
            ),
        )
    }

    fn f_sobolev(&self, eta: f64) -> Fallible<Found> {
        let known = self.instance.known().into_iter();
        let Some((function, status)) =
            known.rev().find_map(
                |(fact, status)| if let Fact::FSobolev(function) = fact { Some((function, status)) } else { None },
            )
        else {
            let claim = format!("assume f_sobolev({}, F)", self.instance.model.name);
            return Err(self
                .needs("an F-Sobolev inequality")
                .with_help(format!("if you know one, say so with `{claim}`")));
        };
        let lacking = |what: &str| self.needs(what).because(Cause::Undecided);
        let atoms =
            self.known.atoms().ok_or_else(|| lacking("a finite model, or a bounded f whose mean is certified"))?;
        let psi = f_sobolev::Conjugate::new(&function)
            .ok_or_else(|| lacking("an F that has a value for t > 0, and is bounded below or makes t F(t) convex"))?;
        let range = two_sided(SIGNS.map(|sign| f_sobolev::end(&psi, eta, &atoms.times(sign)))).weakened(status);
        Ok(Found {
            range,
            bias: None,
            basis: "Theorem B.2, repaired, with the assumed F and the law of f".to_owned(),
            is_tight: true,
        })
    }
}
