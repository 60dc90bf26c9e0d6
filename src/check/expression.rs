//! The types of expressions.

use std::sync::Arc;

use indexmap::IndexMap;

use super::builtins::Shape;
use super::types::Type;
use super::{Checker, Scope, wrong_type};
use crate::diag::{Diagnostic, listed};
use crate::quantity::Comparison;
use crate::syntax::ast::{Expr, ExprKind, Ident, Loops, Relation};

pub fn no_such_field<S: AsRef<str>>(
    field: &Ident,
    owner: &str,
    known: impl IntoIterator<Item = S> + Clone,
) -> Diagnostic {
    let error = Diagnostic::new(field.span, format!("{owner} has no field `{}`", field.name));
    error.with_help(format!("its fields are: {}", listed(known.clone(), "and"))).suggesting(&field.name, known)
}

pub const NUMBER_FIELDS: [&str; 3] = ["lo", "hi", "value"];

impl Checker {
    pub fn expect(&mut self, expr: &Expr, shape: Shape) -> Type {
        let found = self.expr(expr);
        if found.fits(shape) { found } else { self.fail(wrong_type(expr.span, shape, found.describe())) }
    }

    pub fn expr(&mut self, expr: &Expr) -> Type {
        match &*expr.kind {
            ExprKind::Number(_) => Type::Number,
            ExprKind::Truth(_) => Type::Truth,
            ExprKind::Text(_) => Type::Text,
            ExprKind::Name(name) => self.name(name, expr.span),
            ExprKind::Negate(inner) => self.expect(inner, Shape::Numeric).broadcast(&Type::Number),
            ExprKind::Not(inner) => self.all(&[inner], Shape::Truth, Type::Truth),
            ExprKind::Arithmetic(_, a, b) => self.expect(a, Shape::Numeric).broadcast(&self.expect(b, Shape::Numeric)),
            ExprKind::And(a, b) | ExprKind::Or(a, b) => self.all(&[a, b], Shape::Truth, Type::Truth),
            ExprKind::Compare(first, links) => self.comparison(first, links),
            ExprKind::Range(a, b) => self.all(&[a, b], Shape::Number, Type::list_of(Type::Number)),
            ExprKind::If(condition, yes, no) => {
                self.expect(condition, Shape::Truth);
                self.expr(yes).or(&self.expr(no))
            }
            ExprKind::List(items) => {
                let items: Vec<Type> = items.iter().map(|item| self.expr(item)).collect();
                Type::list_of(items.into_iter().reduce(|a, b| a.or(&b)).unwrap_or(Type::Unknown))
            }
            ExprKind::Comprehension(item, loops) => Type::list_of(self.looping(loops, |checker| checker.expr(item))),
            ExprKind::Record(entries) => {
                let mut fields = IndexMap::new();
                for (field, value) in entries {
                    if fields.insert(field.name.clone(), self.expr(value)).is_some() {
                        self.fail(Diagnostic::new(field.span, format!("the field `{}` is given twice", field.name)));
                    }
                }
                Type::Record(Arc::new(fields))
            }
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, expr.span),
            ExprKind::Index(owner, index) => match (self.expr(owner), self.expr(index)) {
                (Type::List(_) | Type::Record(_), Type::Text | Type::Unknown) => Type::Unknown,
                (found, _) if !found.fits(Shape::List) => {
                    self.fail(wrong_type(owner.span, Shape::List, found.describe()))
                }
                (found, Type::Number | Type::Truth | Type::Text | Type::Unknown) => found.item(),
                (_, found) => self.fail(wrong_type(index.span, Shape::Number, found.describe())),
            },
            ExprKind::Field(owner, field) => {
                let owner = self.expr(owner);
                self.field(&owner, field)
            }
        }
    }

    fn all(&mut self, parts: &[&Expr], shape: Shape, result: Type) -> Type {
        parts.iter().for_each(|part| _ = self.expect(part, shape));
        result
    }

    fn comparison(&mut self, first: &Expr, links: &[(Relation, Expr)]) -> Type {
        let mut left = (first, self.expr(first));
        for (relation, next) in links {
            let right = if *relation == Relation::In { self.expect(next, Shape::List) } else { self.expr(next) };
            let other = if *relation == Relation::In { right.item() } else { right.clone() };
            let both = |shape: Shape| left.1.fits(shape) && other.fits(shape);
            let is_equality =
                matches!(relation, Relation::In | Relation::Order(Comparison::Equal | Comparison::NotEqual));
            if !(both(Shape::Number) || (is_equality && (both(Shape::Text) || both(Shape::List)))) {
                let error = Diagnostic::new(
                    left.0.span.to(next.span),
                    format!("cannot compare {} with {}", left.1.describe(), other.describe()),
                );
                let is_record = matches!((&left.1, &other), (Type::Record(_), _) | (_, Type::Record(_)));
                self.fail(if is_record {
                    error.with_help("pick one of the record's fields, such as a bound's `.range`")
                } else {
                    error
                });
            }
            left = (next, right);
        }
        Type::Truth
    }

    fn field(&mut self, owner: &Type, field: &Ident) -> Type {
        match owner {
            Type::Unknown => Type::Unknown,
            Type::Number if NUMBER_FIELDS.contains(&&*field.name) => Type::Number,
            Type::Number => self.fail(no_such_field(field, "a number", NUMBER_FIELDS)),
            Type::List(item) => Type::list_of(self.field(item, field)),
            Type::Record(fields) => match fields.get(&field.name) {
                Some(found) => found.clone(),
                None => self.fail(no_such_field(field, "this record", fields.keys())),
            },
            _ => self.fail(Diagnostic::new(field.span, format!("{} has no fields", owner.describe()))),
        }
    }

    pub fn looping<T>(&mut self, loops: &Loops, body: impl FnOnce(&mut Checker) -> T) -> T {
        self.scopes.push(Scope::Variables(IndexMap::new()));
        for (variable, list) in &loops.binders {
            let item = self.expect(list, Shape::List).item();
            self.define(variable, item);
        }
        loops.filter.iter().for_each(|filter| _ = self.expect(filter, Shape::Truth));
        let result = body(self);
        self.scopes.pop();
        result
    }
}
