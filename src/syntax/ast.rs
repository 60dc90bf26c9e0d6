//! A script as it was written.

use std::sync::Arc;

use crate::diag::Span;
use crate::interval::Rational;
use crate::quantity::{Binary, Comparison};

pub type Name = Arc<str>;

#[derive(Clone, Debug)]
pub struct Ident {
    pub name: Name,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
    /// The keyword that a script would need before it, if it was written without one.
    pub implied: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Define(Arc<Definition>),
    /// A definition that is also reported.
    ShowAs(Arc<Definition>),
    Show(Expr),
    /// A bare `save(…)`.
    Save(Expr),
    Check(Expr),
    Assume(Expr),
}

#[derive(Debug)]
pub struct Definition {
    pub name: Ident,
    pub body: Body,
}

#[derive(Debug)]
pub enum Body {
    Param(Expr),
    Let(Expr),
    Function(Vec<Ident>, Expr),
    Model(ModelKind, Vec<Item>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelKind {
    Generator,
    Chain,
    Diffusion,
}

#[derive(Debug)]
pub struct Item {
    pub kind: ItemKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ItemKind {
    Define(Arc<Definition>),
    /// An index of the target is the length of an array.
    State {
        target: Target,
        domain: Domain,
        initial: Expr,
    },
    Jump(Box<Jump>),
    For(Loops, Vec<Item>),
    Stay,
    Step(Target, Expr),
    Potential(Expr),
    Drift(Target, Expr),
    Noise(Option<Target>, Expr),
}

#[derive(Debug)]
pub enum Domain {
    Nat,
    Int,
    Bool,
    Real,
    Labels(Vec<Ident>),
    /// A list of values, or a range.
    Values(Expr),
}

/// A name with indices: a variable, or the name of a jump.
#[derive(Debug)]
pub struct Target {
    pub name: Ident,
    pub indices: Vec<Expr>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Jump {
    pub name: Option<Target>,
    pub effect: Effect,
    pub rate: Expr,
    pub guard: Option<Expr>,
}

#[derive(Debug)]
pub enum Effect {
    Updates(Vec<(Target, Expr)>),
    /// What a reaction uses and makes, each with its coefficient.
    Reaction([Vec<(i64, Target)>; 2]),
}

#[derive(Debug)]
pub struct Loops {
    pub binders: Vec<(Ident, Expr)>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Arc<ExprKind>,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    Number(Rational),
    Truth(bool),
    Text(Name),
    Name(Name),
    Negate(Expr),
    Not(Expr),
    Arithmetic(Binary, Expr, Expr),
    And(Expr, Expr),
    Or(Expr, Expr),
    /// A chain such as `0 <= n < K`.
    Compare(Expr, Vec<(Relation, Expr)>),
    Range(Expr, Expr),
    If(Expr, Expr, Expr),
    List(Vec<Expr>),
    Comprehension(Expr, Loops),
    Record(Vec<(Ident, Expr)>),
    Call(Expr, Vec<Argument>),
    Index(Expr, Expr),
    Field(Expr, Ident),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Order(Comparison),
    In,
}

#[derive(Debug)]
pub struct Argument {
    pub name: Option<Ident>,
    pub value: Expr,
}

impl Statement {
    pub fn definition(&self) -> Option<&Arc<Definition>> {
        match &self.kind {
            StatementKind::Define(definition) | StatementKind::ShowAs(definition) => Some(definition),
            _ => None,
        }
    }

    pub fn is_claim(&self) -> bool {
        matches!(self.kind, StatementKind::Check(_) | StatementKind::Assume(_))
    }
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Expr {
        Expr { kind: Arc::new(kind), span }
    }

    pub fn as_name(&self) -> Option<&Name> {
        if let ExprKind::Name(name) = &*self.kind { Some(name) } else { None }
    }

    /// The mean and the standard deviation, if it is `normal(mean, sd)`.
    pub fn as_normal(&self) -> Option<[&Expr; 2]> {
        let ExprKind::Call(callee, arguments) = &*self.kind else { return None };
        let find = |k: usize, name: &str| {
            let by_name =
                arguments.iter().find(|argument| argument.name.as_ref().is_some_and(|own| &*own.name == name));
            by_name.or(arguments.get(k).filter(|argument| argument.name.is_none())).map(|argument| &argument.value)
        };
        (&**callee.as_name()? == "normal" && arguments.len() == 2).then(|| Some([find(0, "mean")?, find(1, "sd")?]))?
    }

    /// Read as the name of some jumps, as in `flip[2]` or `"in"`: that name, and the indices.
    pub fn as_jumps(&self) -> Option<(&Name, Vec<&Expr>)> {
        match &*self.kind {
            ExprKind::Name(name) | ExprKind::Text(name) => Some((name, Vec::new())),
            ExprKind::Index(inner, index) => {
                inner.as_jumps().map(|(name, indices)| (name, [indices, vec![index]].concat()))
            }
            _ => None,
        }
    }
}

impl ModelKind {
    pub fn keyword(self) -> &'static str {
        match self {
            ModelKind::Generator => "generator",
            ModelKind::Chain => "chain",
            ModelKind::Diffusion => "diffusion",
        }
    }
}
