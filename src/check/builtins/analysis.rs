//! Questions about a model that are answered with a proof, and the models that are made from others.

use super::{Action, Builtin, F, MODEL, Param, Shape, named, optional, required, table};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constant {
    Hessian,
    Liapunov,
    Poincare,
    LogSobolev,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Within {
    Count,
    Label,
    Reward,
    Drift,
    Diff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    States,
    Transitions,
    Mean,
    TimeTo,
    Variance,
    AsymptoticVariance,
    Stationary,
    Gap,
    Spectrum,
    Cgf,
    EntropyRate,
    Kappa,
    Bound,
    Compare,
    WorstCase,
    Tolerance,
    Sensitivity,
    Formula,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    Reversible,
    Ergodic,
    Always,
    Decay,
    FSobolev,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Derivation {
    Truncate,
    Until,
    SemiMarkov,
    Euler,
    Metropolis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Gamma,
    Weibull,
    Lognormal,
    PhaseType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inequality {
    Gibbs,
    Bernstein,
}

const CONDITION: Param = required("condition", Shape::Truth);
const HORIZON: Param = named("horizon", Shape::Number);
const ON: Param = named("on", Shape::Any);
const ETA: Param = named("eta", Shape::Number);
const AGAINST: Param = named("against", Shape::Model);
const RATES: Param = named("rates", Shape::Any);
const CONFIDENCE: Param = named("confidence", Shape::Number);
const TIME: Param = named("time", Shape::Number);
const START: Param = named("start", Shape::Text);
const ALPHA: Param = named("alpha", Shape::Number);
const BETA: Param = named("beta", Shape::Number);
const MEAN: Param = optional("mean", Shape::Number);

pub(super) static TABLE: &[Builtin] = {
    use Action as A;
    use Shape::*;
    table! {
        "truncate", A::Derive(Derivation::Truncate), &[MODEL, CONDITION], Model,
            "The model without the jumps that would make the condition false.", "states(truncate(queue, n <= 2))";
        "until", A::Derive(Derivation::Until), &[MODEL, CONDITION], Model,
            "The model, stopped for good as soon as the condition holds.", "mean(until(queue, n == 5), n == 5, time = 10)";
        "semi_markov", A::Derive(Derivation::SemiMarkov), &[MODEL, required("wait", Any)], Model,
            "A generator's jump chain, which holds in x for wait / q(x).", "entropy_rate(semi_markov(queue, wait = gamma(2)), queue)";
        "gamma", A::Wait(Family::Gamma), &[required("shape", Number), MEAN], Any,
            "A gamma law of waits, of mean 1 unless told.", "mean(semi_markov(queue, wait = gamma(2, mean = 1 + n)), n)";
        "weibull", A::Wait(Family::Weibull), &[required("shape", Number), MEAN], Any,
            "A Weibull law of waits, of mean 1 unless told.", "entropy_rate(semi_markov(queue, wait = weibull(1.5)), queue)";
        "lognormal", A::Wait(Family::Lognormal), &[required("sigma", Number), MEAN], Any,
            "A law of waits whose logarithm is normal, of mean 1 unless told.", "entropy_rate(semi_markov(queue, wait = lognormal(0.8)), queue)";
        "phase_type", A::Wait(Family::PhaseType), &[required("start", List), required("matrix", List)], Any,
            "The law of the time that a chain with this sub-generator takes to leave.",
            "entropy_rate(semi_markov(queue, wait = phase_type([1, 0], [[-2, 2], [0, -2]])), queue)";
        "euler", A::Derive(Derivation::Euler), &[MODEL, required("dt", Number), named("path", Text), named("drift", Numeric)], Model,
            "The Euler–Maruyama scheme for a diffusion, averaged over its mesh points or its \"interpolated\" path.", "euler(well, 0.01)";
        "metropolis", A::Derive(Derivation::Metropolis), &[MODEL, required("step", Number), named("proposal", Text)], Model,
            "A Metropolis sampler for a potential, by random walk or with \"langevin\" proposals.", "metropolis(well, step = 0.5)";
        "count", A::Within(Within::Count), &[required("jumps", Jumps)], Number,
            "In a query: the number of such jumps per unit time.", "mean(queue, count(serve))";
        "label", A::Within(Within::Label), &[required("name", Text)], Truth,
            "In a query: a label of a PRISM model.", "mean(load(\"uq:disks.sm\"), label(\"degraded\"))";
        "reward", A::Within(Within::Reward), &[required("name", Any)], Number,
            "In a query: a reward of a PRISM model, by name or by place.", "mean(load(\"uq:disks.sm\"), reward(1))";

        "states", A::Query(Query::States), &[MODEL], Number, "The number of reachable states.", "states(queue)";
        "transitions", A::Query(Query::Transitions), &[MODEL], Number,
            "The number of ordered pairs of different states with a jump.", "transitions(queue)";
        "mean", A::Query(Query::Mean), &[MODEL, F, TIME, HORIZON], Number,
            "The long-run average of f; or its expectation at a time; or its average up to a horizon.", "mean(queue, n, time = 2)";
        "time_to", A::Query(Query::TimeTo), &[MODEL, CONDITION], Number,
            "The expected time until the condition first holds. `bound(M, time_to(M, c), rates = …)` gives its range.", "time_to(queue, n == 5)";
        "variance", A::Query(Query::Variance), &[MODEL, F], Number, "The variance of f under the invariant law.", "variance(queue, n)";
        "asymptotic_variance", A::Query(Query::AsymptoticVariance), &[MODEL, F], Number,
            "The limit of T times the variance of the average of f up to T.", "asymptotic_variance(queue, n)";
        "stationary", A::Query(Query::Stationary), &[MODEL], Table(&[]),
            "A table of the long-run probability of each state.", "stationary(queue)";
        "gap", A::Query(Query::Gap), &[MODEL], Number, "The spectral gap of the symmetrised generator.", "gap(queue)";
        "spectrum", A::Query(Query::Spectrum), &[MODEL, required("k", Number)], Table(&["re", "im"]),
            "The k eigenvalues of the generator that have the greatest real part.", "spectrum(queue, 3)";
        "cgf", A::Query(Query::Cgf), &[MODEL, F, required("c", Number), HORIZON], Number,
            "The growth rate of E exp(c ∫f), in the long run or up to a horizon.", "cgf(queue, n, 0.1)";
        "entropy_rate", A::Query(Query::EntropyRate),
            &[required("alt", Model), required("base", Model), optional("f", Number), HORIZON], Number,
            "The relative entropy per unit time of one model's paths with respect to another's.", "entropy_rate(queue(arrival = 2.2), queue)";
        "kappa", A::Query(Query::Kappa), &[MODEL, F], Number,
            "The supremum of μ[f g²] - E(g) when μ[g²] = 1: the growth rate for the symmetrised generator.", "kappa(queue, n / 10)";
        "bound", A::Query(Query::Bound), &[MODEL, F, RATES, named("params", Any), ETA, AGAINST, CONFIDENCE, named("method", Text), TIME, HORIZON, START, ALPHA, BETA], Bound,
            "Where the average of f can be, if the truth is only close to the model.", "bound(queue, n, rates = 10%)";
        "compare", A::Query(Query::Compare), &[MODEL, F, ETA, AGAINST, CONFIDENCE, HORIZON, START, ALPHA, BETA], Table(&[]),
            "The range by every method, with the reason where one does not apply.", "compare(queue, n, eta = 0.01)";
        "worst_case", A::Query(Query::WorstCase), &[MODEL, F, RATES, ETA, named("side", Text)], Model,
            "The model that attains the \"upper\" or the \"lower\" end of the long-run range.", "worst_case(queue, n == 2, rates = 10%)";
        "tolerance", A::Query(Query::Tolerance),
            &[MODEL, F, named("below", Number), named("above", Number), TIME, HORIZON, named("jumps", List)], Any,
            "The greatest `rates` and `eta` at which the average of f stays on one side of a limit.", "tolerance(queue, n, below = 2)";
        "sensitivity", A::Query(Query::Sensitivity), &[MODEL, F], Any,
            "The change in the long-run mean, in per cent, for one per cent more of each param and each jump's rate.", "sensitivity(queue, n)";
        "drift", A::Within(Within::Drift), &[required("g", Number)], Number,
            "In a query or a claim: the generator applied to g.", "mean(queue, drift(n^2))";
        "diff", A::Within(Within::Diff), &[required("g", Number), required("x", Number)], Number,
            "In a query or a claim: the derivative of g in a variable.", "formula(well, diff(x^4, x))";
        "formula", A::Query(Query::Formula), &[MODEL, F], Text, "An expression, simplified, as a string.", "formula(well, drift(x^2))";
        "hessian", A::Constant(Constant::Hessian), &[MODEL, ON], Number,
            "The infimum of the least eigenvalue of the potential's Hessian.", "hessian(well)";
        "liapunov", A::Constant(Constant::Liapunov), &[MODEL, required("U", Number), required("phi", Number), ON], Number,
            "The least b with -AU/U >= phi - b, where U >= 1 and phi >= 0.", "liapunov(well, U = exp(x^2), phi = x^2)";
        "poincare", A::Constant(Constant::Poincare), &[MODEL], Number, "The best constant of the Poincaré inequality.", "poincare(queue)";
        "log_sobolev", A::Constant(Constant::LogSobolev), &[MODEL], Number,
            "The best constant of the log-Sobolev inequality.", "log_sobolev(well)";
        "always", A::Claim(Claim::Always), &[MODEL, CONDITION, ON], Truth,
            "Whether the condition holds in every state.", "always(well, drift(x^2) <= 3 - x^2)";
        "reversible", A::Claim(Claim::Reversible), &[MODEL], Truth, "Whether detailed balance holds.", "reversible(queue)";
        "ergodic", A::Claim(Claim::Ergodic), &[MODEL], Truth, "Whether there is one closed class, positive recurrent and surely reached.", "ergodic(queue)";
        "decay", A::Claim(Claim::Decay), &[MODEL, required("functions", Number), required("measures", Number)], Truth,
            "That functions and measures settle at these rates, which gives a reversible model a Poincaré constant. It can only be assumed.",
            "assume decay(queue, functions = 0.5, measures = 0.5)";
        "f_sobolev", A::Claim(Claim::FSobolev), &[MODEL, required("F", Any)], Truth,
            "That μ[g² F(g²)] ≤ E(g) when μ[g²] = 1, for a function F. It can only be assumed.", "assume f_sobolev(queue, weak_log)";
        "gibbs", A::Inequality(Inequality::Gibbs), &[required("cgf", Any), required("eta", Number), named("upto", Number)], Number,
            "The infimum over c > 0 of (cgf(c) + eta) / c, for a function of one number.", "gibbs(normal_cgf, 0.02)";
        "bernstein", A::Inequality(Inequality::Bernstein), &[required("variance", Number), required("scale", Number), required("eta", Number)], Number,
            "sqrt(2 variance eta) + scale eta.", "bernstein(2, 0.5, 0.1)";
    }
};
