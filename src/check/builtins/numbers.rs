//! Functions of numbers and lists.

use super::{Action, Builtin, Need, Param, Shape, required, table};
use crate::quantity::{Binary, Unary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Sum,
    Product,
    Min,
    Max,
    Any,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListAction {
    Len,
    Dot,
    Norm,
    Linspace,
    Logspace,
}

const LIST: &[Param] = &[required("list", Shape::List)];
const X: &[Param] = &[required("x", Shape::Numeric)];
const PAIR: &[Param] = &[required("a", Shape::Numeric), required("b", Shape::Numeric)];
const SEVERAL: &[Param] =
    &[required("x", Shape::Numeric), Param { name: "…", shape: Shape::Numeric, need: Need::Rest }];
const GRID: &[Param] = &[required("a", Shape::Number), required("b", Shape::Number), required("n", Shape::Number)];

pub(super) static TABLE: &[Builtin] = {
    use Action as A;
    use Shape::*;
    table! {
        "abs", A::Unary(Unary::Abs), X, Numeric, "The absolute value.", "abs(-3)";
        "floor", A::Unary(Unary::Floor), X, Numeric, "The greatest whole number that is at most x.", "floor(-2.5)";
        "ceil", A::Unary(Unary::Ceil), X, Numeric, "The least whole number that is at least x.", "ceil(-2.5)";
        "sqrt", A::Unary(Unary::Sqrt), X, Numeric, "The square root.", "sqrt(2)";
        "exp", A::Unary(Unary::Exp), X, Numeric, "e to the power x.", "exp(2)";
        "expm1", A::Unary(Unary::Expm1), X, Numeric, "exp(x) - 1, accurate for a small x.", "expm1(1e-20)";
        "log", A::Unary(Unary::Log), X, Numeric, "The natural logarithm.", "log(10)";
        "log1p", A::Unary(Unary::Log1p), X, Numeric, "log(1 + x), accurate for a small x.", "log1p(1e-20)";
        "sin", A::Unary(Unary::Sin), X, Numeric, "The sine of an angle in radians.", "sin(1)";
        "cos", A::Unary(Unary::Cos), X, Numeric, "The cosine.", "cos(1)";
        "tan", A::Unary(Unary::Tan), X, Numeric, "The tangent.", "tan(1)";
        "atan", A::Unary(Unary::Atan), X, Numeric, "The angle whose tangent is x.", "atan(1)";
        "sinh", A::Unary(Unary::Sinh), X, Numeric, "The hyperbolic sine.", "sinh(1)";
        "cosh", A::Unary(Unary::Cosh), X, Numeric, "The hyperbolic cosine.", "cosh(1)";
        "tanh", A::Unary(Unary::Tanh), X, Numeric, "The hyperbolic tangent.", "tanh(1)";
        "div", A::Binary(Binary::FloorDiv), PAIR, Numeric, "a / b, rounded down.", "div(-7, 2)";
        "mod", A::Binary(Binary::Mod), PAIR, Numeric, "What `div` leaves over.", "mod(-1, 5)";
        "choose", A::Binary(Binary::Choose), PAIR, Numeric, "The number of ways to pick b things out of a.", "choose(5, 2)";
        "min", A::Fold(Fold::Min), SEVERAL, Numeric, "The least of a list, or of several numbers.", "min(4, 2)";
        "max", A::Fold(Fold::Max), SEVERAL, Numeric, "The greatest of a list, or of several numbers.", "max([1, 5, 3])";
        "sum", A::Fold(Fold::Sum), LIST, Numeric, "The sum of a list.", "sum(i^2 for i in 1..4)";
        "prod", A::Fold(Fold::Product), LIST, Numeric, "The product of a list.", "prod(1..5)";
        "any", A::Fold(Fold::Any), LIST, Truth, "Whether some item is true.", "any(i > 2 for i in 1..3)";
        "all", A::Fold(Fold::All), LIST, Truth, "Whether every item is true.", "all(i > 2 for i in 1..3)";
        "len", A::List(ListAction::Len), LIST, Number, "The number of items.", "len(3..7)";
        "dot", A::List(ListAction::Dot), &[required("a", List), required("b", List)], Numeric,
            "The inner product, or a product with a matrix.", "dot([[1, 2], [3, 4]], [1, -2])";
        "norm", A::List(ListAction::Norm), LIST, Number, "The Euclidean length.", "norm([3, 4])";
        "linspace", A::List(ListAction::Linspace), GRID, List, "n numbers from a to b, in equal steps.", "linspace(0, 1, 5)";
        "logspace", A::List(ListAction::Logspace), GRID, List, "n numbers from a to b, in equal ratios.", "logspace(0.1, 100, 4)";
    }
};
