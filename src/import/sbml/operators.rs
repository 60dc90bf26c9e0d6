//! The operators of MathML that SBML allows, in terms of ours.

use std::ops::RangeInclusive;

use crate::diag::{Cause, Diagnostic, Span};
use crate::expr::{Expr, Op, joined};
use crate::interval::Rational;
use crate::quantity::{Binary, Comparison, Quantity, Unary};

/// The factorial of anything larger overflows the doubles that SBML is defined in.
const MAX_FACTORIAL: i64 = 170;

/// The operators, by the numbers of operands that they take. A degree or a base is not counted.
const OPERATORS: [(RangeInclusive<usize>, &str); 6] = [
    (0..=usize::MAX, "plus times and or xor"),
    (1..=usize::MAX, "min max"),
    (2..=usize::MAX, "eq lt leq gt geq"),
    (1..=2, "minus"),
    (2..=2, "divide power quotient rem neq implies"),
    (
        1..=1,
        "root log ln exp abs floor ceiling factorial not sin cos tan sec csc cot sinh cosh tanh sech csch coth \
         arcsin arccos arctan arcsec arccsc arccot arcsinh arccosh arctanh arcsech arccsch arccoth",
    ),
];

pub fn operator(name: &str) -> Option<(&'static str, RangeInclusive<usize>)> {
    OPERATORS.into_iter().find_map(|(counts, names)| Some((names.split(' ').find(|own| *own == name)?, counts)))
}

pub fn no_value(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(span, message).because(Cause::Undefined)
}

pub fn apply(name: &str, operands: &[Expr], span: Span) -> Expr {
    let all = || operands.iter().cloned();
    let fold =
        |op: Binary, neutral: i64| joined(all(), |a, b| a.binary(op, b, span)).unwrap_or(Expr::constant(neutral));
    let logic = |join: &dyn Fn(Expr, Expr) -> Expr, neutral: bool| {
        joined(all().map(condition), join).unwrap_or(Expr::constant(neutral))
    };
    let chain = |op: Comparison| {
        let links = operands.windows(2).map(|pair| pair[0].clone().compare(op, pair[1].clone(), span));
        joined(links, Expr::and).expect("a comparison has two sides")
    };
    match (name, operands) {
        ("plus", _) => fold(Binary::Add, 0),
        ("times", _) => fold(Binary::Mul, 1),
        ("min", _) => fold(Binary::Min, 0),
        ("max", _) => fold(Binary::Max, 0),
        ("and", _) => logic(&Expr::and, true),
        ("or", _) => logic(&Expr::or, false),
        ("xor", _) => logic(&|a, b| a.is(Comparison::NotEqual, b), false),
        ("eq", _) => chain(Comparison::Equal),
        ("neq", _) => chain(Comparison::NotEqual),
        ("lt", _) => chain(Comparison::Less),
        ("leq", _) => chain(Comparison::LessOrEqual),
        ("gt", _) => chain(Comparison::Greater),
        ("geq", _) => chain(Comparison::GreaterOrEqual),
        ("piecewise", _) => {
            let (pieces, otherwise) = operands.as_chunks::<2>();
            let last = otherwise.first().cloned();
            let last = last.unwrap_or_else(|| Expr::undefined(no_value(span, "no piece of this formula applies")));
            pieces.iter().rfold(last, |rest, [value, test]| condition(test.clone()).then_else(value.clone(), rest))
        }
        (_, [x]) => of_one(name, x.clone(), span),
        (_, [a, b]) => of_two(name, a.clone(), b.clone(), span),
        _ => unreachable!("the operands were counted"),
    }
}

/// Any number but 0 is true.
fn condition(x: Expr) -> Expr {
    if matches!(x.op(), Op::Compare(_) | Op::And | Op::Or) { x } else { x.is(Comparison::NotEqual, Expr::constant(0)) }
}

fn of_two(name: &str, a: Expr, b: Expr, span: Span) -> Expr {
    let join = |a: Expr, op: Binary, b: Expr| a.binary(op, b, span);
    match name {
        "minus" => join(a, Binary::Sub, b),
        "divide" => join(a, Binary::Div, b),
        "power" => join(a, Binary::Pow, b),
        "implies" => condition(a).negation().or(condition(b)),
        "root" if a.as_constant() == Some(&2.into()) => b.unary(Unary::Sqrt, span),
        "root" => join(b, Binary::Pow, join(Expr::constant(1), Binary::Div, a)),
        "log" => join(b.unary(Unary::Log, span), Binary::Div, a.unary(Unary::Log, span)),
        // MathML rounds toward zero, so that the remainder has the sign of the dividend.
        "quotient" => {
            let ratio = join(a, Binary::Div, b);
            let [up, down] = [Unary::Ceil, Unary::Floor].map(|op| ratio.clone().unary(op, span));
            ratio.is(Comparison::Less, Expr::constant(0)).then_else(up, down)
        }
        "rem" => join(a.clone(), Binary::Sub, join(b.clone(), Binary::Mul, of_two("quotient", a, b, span))),
        _ => unreachable!("`{name}` does not take two operands"),
    }
}

fn of_one(name: &str, x: Expr, span: Span) -> Expr {
    let (join, number) = (|a: Expr, op: Binary, b: Expr| a.binary(op, b, span), |n: i64| Expr::constant(n));
    let (own, of) = (|op: Unary| x.clone().unary(op, span), |name: &str| of_one(name, x.clone(), span));
    let inverse = |x: Expr| join(number(1), Binary::Div, x);
    let root = |a: Expr, op: Binary, b: Expr| join(a, op, b).unary(Unary::Sqrt, span);
    let square = || join(x.clone(), Binary::Pow, number(2));
    match name {
        "minus" => own(Unary::Neg),
        "not" => x.negation(),
        "abs" => own(Unary::Abs),
        "floor" => own(Unary::Floor),
        "ceiling" => own(Unary::Ceil),
        "exp" => own(Unary::Exp),
        "ln" => own(Unary::Log),
        "sin" => own(Unary::Sin),
        "cos" => own(Unary::Cos),
        "tan" => own(Unary::Tan),
        "sinh" => own(Unary::Sinh),
        "cosh" => own(Unary::Cosh),
        "tanh" => own(Unary::Tanh),
        "arctan" => own(Unary::Atan),
        "sec" => inverse(of("cos")),
        "csc" => inverse(of("sin")),
        "cot" => join(of("cos"), Binary::Div, of("sin")),
        "sech" => inverse(of("cosh")),
        "csch" => inverse(of("sinh")),
        "coth" => inverse(of("tanh")),
        "arcsin" => {
            let below = join(number(1), Binary::Add, root(number(1), Binary::Sub, square()));
            join(number(2), Binary::Mul, join(x, Binary::Div, below).unary(Unary::Atan, span))
        }
        "arccos" => {
            let right_angle = join(Expr::constant(Quantity::pi().real().clone()), Binary::Div, number(2));
            join(right_angle, Binary::Sub, of("arcsin"))
        }
        "arcsinh" => join(x.clone(), Binary::Add, root(square(), Binary::Add, number(1))).unary(Unary::Log, span),
        "arccosh" => join(x.clone(), Binary::Add, root(square(), Binary::Sub, number(1))).unary(Unary::Log, span),
        "arctanh" => {
            let below = own(Unary::Neg).unary(Unary::Log1p, span);
            join(join(own(Unary::Log1p), Binary::Sub, below), Binary::Div, number(2))
        }
        "arcsec" => of_one("arccos", inverse(x), span),
        "arccsc" => of_one("arcsin", inverse(x), span),
        "arccot" => of_one("arctan", inverse(x), span),
        "arcsech" => of_one("arccosh", inverse(x), span),
        "arccsch" => of_one("arcsinh", inverse(x), span),
        "arccoth" => of_one("arctanh", inverse(x), span),
        "factorial" => factorial(x, span),
        _ => unreachable!("`{name}` does not take one operand"),
    }
}

fn factorial(x: Expr, span: Span) -> Expr {
    let products = (0..=MAX_FACTORIAL).scan(Rational::ONE, |product, n| {
        *product *= Rational::from(n.max(1));
        Some(Expr::constant(product.clone()))
    });
    let limits = [Expr::constant(0), x.clone(), Expr::constant(MAX_FACTORIAL)];
    let is_listed =
        apply("leq", &limits, span).and(x.clone().unary(Unary::Floor, span).is(Comparison::Equal, x.clone()));
    let problem = no_value(span, format!("a factorial is only of the whole numbers from 0 to {MAX_FACTORIAL}"));
    let value = is_listed.then_else((x + Expr::constant(1)).select(products, span), Expr::undefined(problem));
    if value.is_fixed() { value.fixed_value().map_or_else(Expr::undefined, Expr::constant) } else { value }
}
