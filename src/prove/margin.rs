//! Turns a condition into a function whose sign tells its truth.

use hashbrown::HashMap;

use crate::expr::{Expr, Op};
use crate::quantity::{Binary, Comparison, Unary};

/// How far a condition is from failing: it holds where this is positive, and fails where it is negative.
pub fn margin(condition: &Expr) -> Expr {
    visit(condition, false, &mut HashMap::new())
}

fn visit(condition: &Expr, is_negated: bool, done: &mut HashMap<(usize, bool), Expr>) -> Expr {
    let (args, key) = (condition.args(), (condition.address(), is_negated));
    if let Some(known) = done.get(&key) {
        return known.clone();
    }
    let is_condition = |expr: &Expr| matches!(expr.op(), Op::Compare(_) | Op::And | Op::Or);
    let margin = match condition.op() {
        Op::And | Op::Or => {
            let op = if (*condition.op() == Op::And) != is_negated { Binary::Min } else { Binary::Max };
            visit(&args[0], is_negated, done).binary(op, visit(&args[1], is_negated, done), Default::default())
        }
        Op::Compare(Comparison::Equal) if is_condition(&args[0]) && args[1].is_zero() => {
            visit(&args[0], !is_negated, done)
        }
        Op::Compare(op) => {
            let difference = args[0].clone() - args[1].clone();
            match if is_negated { op.negated() } else { *op } {
                Comparison::Greater | Comparison::GreaterOrEqual => difference,
                Comparison::Less | Comparison::LessOrEqual => args[1].clone() - args[0].clone(),
                Comparison::NotEqual => difference.apply(Unary::Abs),
                Comparison::Equal => -difference.apply(Unary::Abs),
            }
        }
        _ => {
            (condition.clone() * Expr::constant(2) - Expr::constant(1))
                * Expr::constant(if is_negated { -1 } else { 1 })
        }
    };
    done.entry(key).or_insert(margin).clone()
}
