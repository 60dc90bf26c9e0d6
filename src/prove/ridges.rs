//! Takes a sum apart, and recognises the terms that read the state only through one affine form.

use hashbrown::HashMap;

use super::polynomial::Expansion;
use crate::expr::{Expr, Op, SpaceId};
use crate::quantity::{Binary, Real, Unary};

/// A part that is shared is taken apart only so often, or sums of sums could multiply without limit.
const MAX_VISITS: usize = 64;

/// The terms of a sum, with constant factors taken into them.
pub fn terms(expr: &Expr) -> Vec<Expr> {
    let (mut pending, mut visits, mut found) = (vec![(expr, Expr::constant(1))], HashMap::new(), Vec::new());
    let is_factor = |c: &Expr| c.as_constant().is_some_and(|c| !c.is_zero());
    while let Some((part, factor)) = pending.pop() {
        let count = *visits.entry(part.address()).and_modify(|count| *count += 1).or_insert(1);
        match (part.op(), part.args()) {
            (Op::Constant(_), _) => {}
            _ if count > MAX_VISITS => found.push(factor * part.clone()),
            (Op::Binary(Binary::Add), [a, b]) => pending.extend([(b, factor.clone()), (a, factor)]),
            (Op::Binary(Binary::Sub), [a, b]) => pending.extend([(b, -factor.clone()), (a, factor)]),
            (Op::Unary(Unary::Neg), [a]) => pending.push((a, -factor)),
            (Op::Binary(Binary::Mul), [c, a] | [a, c]) if is_factor(c) => pending.push((a, factor * c.clone())),
            (Op::Binary(Binary::Div), [a, c]) if is_factor(c) => pending.push((a, factor / c.clone())),
            _ => found.push(factor * part.clone()),
        }
    }
    found
}

/// The expression as a function of variable 0, if it reads the state only through one affine form, whose numbers
/// need not be rational. The terms of a regression then share one profile.
pub fn of_one_form(expr: &Expr, form: &mut Option<Expansion>, done: &mut HashMap<usize, Expr>) -> Option<Expr> {
    if let Some(known) = done.get(&expr.address()).or(expr.is_fixed().then_some(expr)) {
        return Some(known.clone());
    }
    let result = match affine_form(expr) {
        Some(own) => (*form.get_or_insert_with(|| own.clone()) == own).then(|| Expr::variable(SpaceId::SCRATCH, 0))?,
        None => expr.with_args(expr.args().iter().map(|arg| of_one_form(arg, form, done)).collect::<Option<Vec<_>>>()?),
    };
    done.insert(expr.address(), result.clone());
    Some(result)
}

/// Its constant and slopes, if it is written as a sum of multiples of variables.
fn affine_form(expr: &Expr) -> Option<Expansion> {
    fn add(expr: &Expr, factor: &Real, form: &mut Expansion, budget: &mut usize) -> Option<()> {
        *budget = budget.checked_sub(1)?;
        let scaled = |op: Binary, by: &Expr| op.apply(factor, by.as_constant()?).ok();
        let (key, value) = match (expr.op(), expr.args()) {
            (Op::Variable(index), _) => (vec![*index], factor.clone()),
            (Op::Constant(_), _) => (Vec::new(), scaled(Binary::Mul, expr)?),
            (Op::Binary(Binary::Add), [a, b]) => {
                return add(a, factor, form, budget).and_then(|()| add(b, factor, form, budget));
            }
            (Op::Binary(Binary::Sub), [a, b]) => {
                return add(a, factor, form, budget)
                    .and_then(|()| add(b, &Unary::Neg.apply(factor).ok()?, form, budget));
            }
            (Op::Unary(Unary::Neg), [a]) => return add(a, &Unary::Neg.apply(factor).ok()?, form, budget),
            (Op::Binary(Binary::Mul), [c, a] | [a, c]) if c.as_constant().is_some() => {
                return add(a, &scaled(Binary::Mul, c)?, form, budget);
            }
            (Op::Binary(Binary::Div), [a, c]) => return add(a, &scaled(Binary::Div, c)?, form, budget),
            _ => return None,
        };
        let total = form.entry(key).or_insert(Real::ZERO);
        Binary::Add.apply(total, &value).ok().map(|sum| *total = sum)
    }
    let mut form = Expansion::new();
    add(expr, &Real::ONE, &mut form, &mut 100_000).map(|()| form)
}
