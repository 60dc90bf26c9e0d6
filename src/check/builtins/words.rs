//! The help for keywords, and for the optional arguments that built-ins share.

use super::Builtin;

pub struct Keyword {
    pub name: &'static str,
    pub form: &'static str,
    pub help: &'static str,
    /// Statements, which may use one of [`super::EXAMPLE_MODELS`].
    pub example: &'static str,
}

macro_rules! keywords {
    ($($name:literal, $form:literal, $help:literal, $example:literal;)*) => {
        &[$(Keyword { name: $name, form: $form, help: $help, example: $example }),*]
    };
}

pub static KEYWORDS: &[Keyword] = keywords! {
    "param", "param name = value", "A value that `--set name=value` or a call `M(name = value)` may replace.",
        "show mean(queue(arrival = 2.5), n)";
    "let", "let name = value", "A name for any value. It follows the params that it reads.",
        "param load = 0.8\nlet idle = 1 - load\nshow idle";
    "fn", "fn name(x, y) = value", "A function of numbers or of states. It cannot call itself.",
        "fn cost(n) = 3 * n^2\nshow mean(queue, cost(n))";
    "show", "show value, or show name = value", "Reports a value, and with a name defines it too.",
        "show length = mean(queue, n)\nshow length.hi";
    "check", "check claim", "Proves or refutes a claim. The exit status is 1 if one fails or is undecided.",
        "check bound(queue, n, rates = 10%).range < 2";
    "assume", "assume claim", "Takes on trust what cannot be proved. Whatever rests on it has the status `assumed`.",
        "assume decay(queue, functions = 0.5, measures = 0.5)";
    "generator", "generator name { … }", "A model in continuous time, with `state`s and with `jump`s that have rates.",
        "show queue";
    "chain", "chain name { … }", "A model in steps. Its `jump`s have probabilities that sum to 1, unless it says `stay`. `chain_from` makes one from a matrix.",
        "chain weather {\n  state wet: bool = false\n  jump wet -> not wet at if wet then 0.5 else 0.2\n  stay\n}\nshow mean(weather, wet)";
    "diffusion", "diffusion name { … }",
        "A model on `real` states. It has a `potential V`, or `drift x = …` for each state; and `noise s`, which is √2 for a bare potential.",
        "diffusion spring {\n  state x: real = 0\n  drift x = -2 * x\n  noise 1\n}\nshow variance(spring, x)";
    "state", "state name: domain = start",
        "A variable of a model. A domain is `0..9`, `nat`, `int`, `bool`, `{up, down}`, `{-1, 1}` or `real`. `state s[N]` is an array.",
        "generator lamps {\n  state on[3]: bool = false\n  for i in 1..3 { jump on[i] -> not on[i] at i }\n}\nshow mean(lamps, sum(on))";
    "jump", "jump name: x -> value, y -> value at rate when condition",
        "A move of a model. The name and the condition may be left out, and the updates happen together.",
        "show mean(queue, count(serve))";
    "react", "react name: 2 A + B -> C at constant", "A jump by the law of mass action. An empty side is `0`.",
        "generator gene {\n  state P: nat = 0\n  react make: 0 -> P at 5\n  react decay: P -> 0 at 0.1\n}\nshow mean(gene, P)";
    "observable", "observable name = value", "In a model: a function of the state that queries can name.",
        "generator unit {\n  state s: {up, down} = up\n  jump s -> down at 0.01 when s == up\n  jump s -> up at 1 when s == down\n  observable outage = s == down\n}\nshow mean(unit, outage)";
    "for", "for i in 1..n if condition { … }", "In a model: its jumps for each i. In brackets after a value: a list, or a sweep.",
        "show [{arrival = a, length = mean(queue(arrival = a), n)} for a in 1..3]";
    "step", "step x ~ normal(mean, sd)", "In a `chain` on `real` states: the law of the next value.",
        "chain noisy {\n  state x: real = 0\n  step x ~ normal(x / 2, 1)\n}\nshow variance(noisy, x)";
};

pub fn argument_help(builtin: &Builtin, name: &str) -> Option<&'static str> {
    Some(match (builtin.name, name) {
        (_, "rates") => "How far each rate may be off: `20%`, or by jump, `{fail = 20%}`.",
        (_, "params") => "How far each param may be off: `{repair = 10%, load = [0.5, 0.7]}`.",
        (_, "eta") => "The greatest relative entropy per unit time of the truth with respect to the model.",
        (_, "against") => "A model that is nearer the truth. Its entropy rate is taken for `eta`.",
        (_, "confidence") => "For a model from `fit`: covers the sampling error at this level, such as `95%`.",
        (_, "method") => "A theorem by name, such as \"sharp\" or \"poincare\". `compare` lists them.",
        (_, "time") => "The expectation at this time, not the long run.",
        (_, "horizon") => "The average from 0 up to this time, not the long run.",
        ("bound" | "compare", "start") => "With \"stationary\", a horizon starts from the long-run law.",
        (_, "start") => "The first state, by its number from 1. Names in a file are not kept.",
        (_, "alpha") => "A Poincaré constant to use, which must be proved or assumed.",
        (_, "beta") => "A log-Sobolev constant to use, which must be proved or assumed.",
        (_, "side") => "\"upper\", which is the default, or \"lower\".",
        (_, "below" | "above") => "The limit. Give one of the two.",
        (_, "jumps") => "The names of the jumps whose rates are in doubt, as strings.",
        (_, "on") => "A box to keep to: `[-3, 3]`, or `{x = [0, 1]}`.",
        (_, "dt") => "The step of a diffusion's Euler–Maruyama scheme.",
        (_, "seed") => "Replaces `--seed` for this query.",
        (_, "burn_in") => "The time before which f is not counted.",
        (_, "decimal") => "The decimal mark, \".\" or \",\", for a file that leaves it in doubt.",
        (_, "times") => "When each state was entered. The last entry ends the record.",
        (_, "upto") => "The greatest c to try.",
        (_, "mean") => "The mean of a wait, as a multiple of the generator's own.",
        (_, "path") => "\"interpolated\" averages over the whole path.",
        (_, "drift") => "A drift for the scheme to use in place of the diffusion's.",
        (_, "proposal") => "\"langevin\" follows the gradient, as MALA does.",
        (_, "f") => "Keeps apart the jumps that it counts.",
        (_, "x") => "The name of the column to go across. The default is the first.",
        (_, "y") => "The name of a column to draw, or a list of names; or a list of values, against the list `data`.",
        (_, "log") => "\"x\", \"y\", \"xy\" or \"none\". The default suits the data.",
        (_, "title" | "x_label" | "y_label") => "Replaces that text.",
        _ => return None,
    })
}
