//! Calls of built-ins, of functions, and of models with params replaced.

use super::builtins::{self, Action, Builtin, Data, Fold, Shape, builtin};
use super::types::{Interface, Type};
use super::{Checker, Scope, wrong_type};
use crate::diag::{Diagnostic, Fallible, Span, listed};
use crate::syntax::ast::{Argument, Expr, ExprKind, Name};

/// The arguments of a call of a `fn`, in the order of its parameters.
pub fn match_arguments<'a>(names: &[Name], arguments: &'a [Argument], span: Span) -> Fallible<Vec<&'a Expr>> {
    let find = |(k, name): (usize, &Name)| {
        let by_name =
            || arguments.iter().find(|argument| argument.name.as_ref().is_some_and(|given| given.name == *name));
        arguments.get(k).filter(|argument| argument.name.is_none()).or_else(by_name).map(|argument| &argument.value)
    };
    let matched = names.iter().enumerate().map(find).collect::<Option<_>>().filter(|_| arguments.len() == names.len());
    matched.ok_or_else(|| {
        Diagnostic::new(
            span,
            format!("this call does not match the function's arguments, which are: {}", listed(names, "and")),
        )
    })
}

pub fn no_such_jump<'a>(name: &str, span: Span, known: impl Iterator<Item = &'a Name> + Clone) -> Diagnostic {
    let known = known.filter(|known| !known.is_empty());
    let error = Diagnostic::new(span, format!("the model has no jump named `{name}`"));
    error.with_help(format!("its named jumps are: {}", listed(known.clone(), "and"))).suggesting(name, known)
}

pub fn no_such_param<'a>(name: &str, span: Span, known: impl Iterator<Item = &'a Name> + Clone) -> Diagnostic {
    let error = Diagnostic::new(span, format!("the model reads no param named `{name}`"));
    error.with_help(format!("its params are: {}", listed(known.clone(), "and"))).suggesting(name, known)
}

pub fn outside_a_query(builtin: &Builtin, span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("`{}` has a meaning only in a query or an observable", builtin.name))
        .with_help(format!("for example, `{}`", builtin.example))
}

impl Checker {
    pub fn call(&mut self, callee: &Expr, arguments: &[Argument], span: Span) -> Type {
        let (outer, n_errors) = (std::mem::take(&mut self.reading), self.errors.len());
        let found = match callee.as_name() {
            Some(name) => self.lookup(name, callee.span),
            None => Some(self.expr(callee)),
        };
        let reads = std::mem::replace(&mut self.reading, outer);
        let is_callable = matches!(found, Some(Type::Function(..) | Type::Model(_)));
        let called = match (callee.as_name().filter(|_| !is_callable), found) {
            // A built-in's name is still its own in a call, unless a function or a model has taken it.
            (Some(name), found) if let Some(builtin) = builtin(name) => {
                self.errors.truncate(n_errors);
                self.reading.extend(reads.iter().filter(|_| matches!(found, Some(Type::Unknown))));
                return self.builtin(builtin, arguments, span);
            }
            (Some(name), None) => {
                return self.unknown(
                    name,
                    callee.span,
                    &builtins::all().map(|builtin| builtin.name).collect::<Vec<_>>(),
                );
            }
            (_, found) => found.unwrap_or(Type::Unknown),
        };
        self.reading.extend(&reads);
        self.callee_reads.insert(callee.span, reads);
        arguments.iter().for_each(|argument| _ = self.expr(&argument.value));
        match &called {
            Type::Unknown => Type::Unknown,
            Type::Function(names, result) => match match_arguments(names, arguments, span) {
                Ok(_) => Type::clone(result),
                Err(error) => self.fail(error),
            },
            Type::Model(interface) => {
                self.replacements(interface.as_deref(), arguments);
                called
            }
            _ => self.fail(
                Diagnostic::new(callee.span, format!("{} cannot be called", called.describe()))
                    .with_help("write a product with `*`"),
            ),
        }
    }

    fn replacements(&mut self, interface: Option<&Interface>, arguments: &[Argument]) {
        for (k, argument) in arguments.iter().enumerate() {
            let Some(given) = &argument.name else {
                self.fail(Diagnostic::new(
                    argument.value.span,
                    "a model is called with the names of the params to replace, as in `M(a = 3)`",
                ));
                continue;
            };
            let is_param = |place: usize| self.reads.get(place).is_some_and(|reads| reads.contains(&place));
            let outer = self.globals.keys().enumerate().filter(|&(place, _)| is_param(place)).map(|(_, name)| name);
            let error = match interface.map(|interface| interface.params.iter().chain(outer)) {
                _ if arguments[..k]
                    .iter()
                    .any(|other| other.name.as_ref().is_some_and(|other| other.name == given.name)) =>
                {
                    Diagnostic::new(given.span, format!("`{}` is replaced twice", given.name))
                }
                Some(known) if known.clone().all(|name| *name != given.name) => {
                    no_such_param(&given.name, given.span, known)
                }
                _ => continue,
            };
            self.fail(error);
        }
    }

    fn builtin(&mut self, builtin: &'static Builtin, arguments: &[Argument], span: Span) -> Type {
        let call = match builtin.bind(arguments, span) {
            Ok(call) => call,
            Err(error) => return self.fail(error),
        };
        self.loads |= builtin.action == Action::Data(Data::Load);
        self.mentions.paths.extend(
            call.get("path")
                .filter(|path| matches!((builtin.action, &*path.kind), (Action::Data(_), ExprKind::Text(_))))
                .map(|path| path.span),
        );
        let has_model = self.scopes.iter().any(|scope| !matches!(scope, Scope::Variables(_)));
        if matches!(builtin.action, Action::Within(_)) && !has_model {
            return self.fail(outside_a_query(builtin, span));
        }
        let given =
            || builtin.params.iter().zip(&call.given).filter_map(|(param, given)| Some((param.shape, (*given)?)));
        let models: Vec<Type> = given()
            .filter(|(shape, _)| *shape == Shape::Model)
            .map(|(shape, model)| self.expect(model, shape))
            .collect();
        let depth = self.scopes.len();
        if builtin.params[0].shape == Shape::Model {
            self.scopes.push(Scope::Query(if let Type::Model(interface) = &models[0] {
                interface.clone()
            } else {
                None
            }));
        }
        let rest = call.rest.iter().map(|argument| (builtin.params[builtin.params.len() - 1].shape, &argument.value));
        let argument = |(shape, value): (Shape, &Expr)| {
            if shape == Shape::Jumps { self.jumps(value) } else { self.expect(value, shape) }
        };
        let found: Vec<Type> = given().filter(|(shape, _)| *shape != Shape::Model).chain(rest).map(argument).collect();
        self.scopes.truncate(depth);
        match (builtin.action, &found[..]) {
            (Action::Derive(_), _) => models[0].clone(),
            (Action::Fold(Fold::Min | Fold::Max), [Type::Number | Type::Truth]) => {
                self.fail(Diagnostic::new(span, format!("`{}` takes a list, or at least two numbers", builtin.name)))
            }
            (Action::Fold(fold), [list]) => {
                let (shape, item) =
                    (if matches!(fold, Fold::Any | Fold::All) { Shape::Truth } else { Shape::Numeric }, list.item());
                match (item.fits(shape), shape) {
                    (false, _) => self.fail(
                        wrong_type(call.at(0).span, shape, item.describe())
                            .reworded(|text| format!("{text}, in each item")),
                    ),
                    (true, Shape::Truth) => Type::Truth,
                    (true, _) => item.broadcast(&Type::Number),
                }
            }
            (Action::Unary(_) | Action::Binary(_) | Action::Fold(_), _) => {
                found.iter().fold(Type::Number, |a, b| a.broadcast(b))
            }
            _ => Type::of_result(builtin.result),
        }
    }

    fn jumps(&mut self, expr: &Expr) -> Type {
        let Some((name, indices)) = expr.as_jumps() else {
            return self.fail(Diagnostic::new(expr.span, "expected the name of a jump"));
        };
        indices.into_iter().for_each(|index| _ = self.expect(index, Shape::Number));
        let model = self.scopes.iter().rev().find(|scope| !matches!(scope, Scope::Variables(_)));
        if let Some(Scope::Query(Some(model))) = model
            && !model.jumps.contains(name)
        {
            let error = no_such_jump(name, expr.span, model.jumps.iter());
            // A variable may hold the name as a string.
            if !(expr.as_name().is_some() && matches!(self.lookup(name, expr.span), Some(Type::Text | Type::Unknown))) {
                self.fail(error);
            }
        }
        Type::Unknown
    }
}
