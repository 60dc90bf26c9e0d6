//! Splits what is to be averaged into a function of the state and weights on counted jumps.

use hashbrown::HashMap;

use super::{Expr, Name, Op};
use crate::diag::{Diagnostic, Fallible, Span};
use crate::quantity::{Binary, Unary};

/// The jumps with a name, or only those among them whose indices begin with `indices`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JumpSet {
    pub name: Name,
    pub indices: Vec<i64>,
}

impl JumpSet {
    pub fn contains(&self, jump: &JumpSet) -> bool {
        self.name == jump.name && jump.indices.starts_with(&self.indices)
    }
}

/// Earns `state` per unit time, and a weight each time that a counted jump fires. Weights are read before the jump.
#[derive(Clone, Debug)]
pub struct Observable {
    pub state: Expr,
    pub weights: Vec<(JumpSet, Expr)>,
}

#[derive(Clone, Debug)]
pub enum Average {
    Plain(Observable),
    /// The quotient of two long-run averages.
    Ratio(Observable, Observable),
}

impl Observable {
    pub fn of_state(state: Expr) -> Observable {
        Observable { state, weights: Vec::new() }
    }

    /// What a jump of that name earns.
    pub fn weight(&self, jump: &JumpSet) -> Expr {
        super::sum(self.weights.iter().filter(|(jumps, _)| jumps.contains(jump)).map(|(_, weight)| weight.clone()))
    }

    /// Applies a linear function to each part.
    pub fn map(&self, f: impl Fn(Expr) -> Expr) -> Observable {
        let weights = self.weights.iter().map(|(jumps, weight)| (jumps.clone(), f(weight.clone()))).collect();
        Observable { state: f(self.state.clone()), weights }
    }

    pub fn times(&self, factor: &Expr) -> Observable {
        self.map(|part| scaled(part, Binary::Mul, factor, Span::default()))
    }

    pub fn plus(mut self, other: Observable) -> Observable {
        let add = |a: Expr, b: Expr| a.binary(Binary::Add, b, Span::default());
        self.state = add(self.state, other.state);
        for (jumps, weight) in other.weights {
            match self.weights.iter_mut().find(|(own, _)| *own == jumps) {
                Some((_, own)) => *own = add(own.clone(), weight),
                None => self.weights.push((jumps, weight)),
            }
        }
        self
    }

    fn as_fixed(&self) -> Option<&Expr> {
        (self.weights.is_empty() && self.state.is_fixed()).then_some(&self.state)
    }
}

/// A part that is absent stays so: the weight of a count need not have a value where its jump cannot fire.
fn scaled(part: Expr, op: Binary, factor: &Expr, span: Span) -> Expr {
    let is_absent = part.as_constant().is_some_and(|value| value.is_zero());
    if is_absent && !factor.is_fixed() { part } else { part.binary(op, factor.clone(), span) }
}

impl Average {
    pub fn new(expr: &Expr) -> Fallible<Average> {
        split(expr, &mut HashMap::new())
    }

    /// The sets of jumps that are counted.
    pub fn counted(&self) -> Vec<JumpSet> {
        self.parts().flat_map(|part| &part.weights).map(|(jumps, _)| jumps.clone()).collect()
    }

    fn parts(&self) -> impl Iterator<Item = &Observable> {
        match self {
            Average::Plain(only) => std::iter::once(only).chain(None),
            Average::Ratio(top, bottom) => std::iter::once(top).chain(Some(bottom)),
        }
    }

    fn negated(self) -> Average {
        let minus_one = Expr::constant(-1);
        match self {
            Average::Plain(only) => Average::Plain(only.times(&minus_one)),
            Average::Ratio(top, bottom) => Average::Ratio(top.times(&minus_one), bottom),
        }
    }
}

fn split(expr: &Expr, done: &mut HashMap<usize, Average>) -> Fallible<Average> {
    use Average::{Plain, Ratio};
    if !expr.has_counts() {
        return Ok(Plain(Observable::of_state(expr.clone())));
    }
    if let Some(average) = done.get(&expr.address()) {
        return Ok(average.clone());
    }
    let (args, span) = (&expr.0.args, expr.0.span);
    let parts = args.iter().map(|arg| split(arg, done)).collect::<Fallible<Vec<_>>>()?;
    let sum = |a: &Average, b: Average| match (a.clone(), b) {
        (Plain(a), Plain(b)) => Some(Plain(a.plus(b))),
        (Ratio(top, bottom), Plain(c)) | (Plain(c), Ratio(top, bottom)) => {
            Some(Ratio(top.plus(bottom.times(c.as_fixed()?)), bottom))
        }
        (Ratio(..), Ratio(..)) => None,
    };
    let average = match (&expr.0.op, &parts[..]) {
        (Op::Count(jumps), _) => {
            Some(Plain(Observable { state: Expr::constant(0), weights: vec![(jumps.clone(), Expr::constant(1))] }))
        }
        (Op::Unary(Unary::Neg), [a]) => Some(a.clone().negated()),
        (Op::Binary(Binary::Add), [a, b]) => sum(a, b.clone()),
        (Op::Binary(Binary::Sub), [a, b]) => sum(a, b.clone().negated()),
        (Op::Binary(Binary::Mul), [Plain(a), Plain(b)]) if a.weights.is_empty() => Some(Plain(b.times(&a.state))),
        (Op::Binary(Binary::Mul), [Plain(a), Plain(b)]) if b.weights.is_empty() => Some(Plain(a.times(&b.state))),
        (Op::Binary(Binary::Mul), [Ratio(top, bottom), Plain(c)] | [Plain(c), Ratio(top, bottom)]) => {
            c.as_fixed().map(|c| Ratio(top.times(c), bottom.clone()))
        }
        (Op::Binary(Binary::Div), [Plain(a), Plain(b)]) => Some(match b.as_fixed() {
            Some(c) => Plain(a.map(|part| scaled(part, Binary::Div, c, span))),
            None => Ratio(a.clone(), b.clone()),
        }),
        (Op::Binary(Binary::Div), [Ratio(top, bottom), Plain(c)]) => {
            c.as_fixed().map(|c| Ratio(top.map(|part| scaled(part, Binary::Div, c, span)), bottom.clone()))
        }
        (Op::Binary(Binary::Div), [Plain(c), Ratio(top, bottom)]) => {
            c.as_fixed().map(|c| Ratio(bottom.times(c), top.clone()))
        }
        (Op::If, [_, Plain(yes), Plain(no)]) if !args[0].has_counts() => {
            let yes = yes.map(|part| args[0].clone().then_else(part, Expr::constant(0)));
            Some(Plain(yes.plus(no.map(|part| args[0].clone().then_else(Expr::constant(0), part)))))
        }
        _ => None,
    };
    let average = average.ok_or_else(|| {
        Diagnostic::new(placed(expr), "a count of jumps can only be scaled, added, or divided by another such sum")
            .with_help("take each mean on its own, and combine the results")
    })?;
    done.insert(expr.address(), average.clone());
    Ok(average)
}

/// The place of `expr` or, if it has none, of a count inside it.
fn placed(expr: &Expr) -> Span {
    match expr.0.args.iter().find(|arg| arg.has_counts()) {
        Some(inner) if expr.0.span == Span::default() => placed(inner),
        _ => expr.0.span,
    }
}
