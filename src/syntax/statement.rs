//! Statements, and the items of a model's block.

use std::sync::Arc;

use pest::iterators::Pair;

use super::ast::{
    Body, Definition, Domain, Effect, Expr, ExprKind, Ident, Item, ItemKind, Jump, ModelKind, Statement, StatementKind,
    Target,
};
use super::{Reader, Rule, exactly, first, last_two, parts};
use crate::diag::{Diagnostic, Fallible};

const MAX_COEFFICIENT: i64 = 10_000;

impl Reader<'_> {
    /// A bare `name = value` keeps a param a param, and is otherwise a `let`.
    pub fn statement(self, pair: Pair<Rule>, is_param: &dyn Fn(&str) -> bool) -> Fallible<Statement> {
        let span = self.span(&pair);
        let pair = if pair.as_rule() == Rule::statement { first(pair) } else { pair };
        let mut implied = None;
        let kind = match pair.as_rule() {
            Rule::check => StatementKind::Check(self.expr(first(pair))?),
            Rule::assume => StatementKind::Assume(self.expr(first(pair))?),
            Rule::show if parts(pair.clone()).count() == 1 => StatementKind::Show(self.expr(first(pair))?),
            Rule::show => StatementKind::ShowAs(self.definition(pair)?),
            Rule::output | Rule::bare => {
                let expr = self.expr(first(pair))?;
                let callee = if let ExprKind::Call(callee, _) = &*expr.kind { callee.as_name() } else { None };
                match callee.map(|name| &**name) {
                    Some("save") => StatementKind::Save(expr),
                    Some("plot") => StatementKind::Show(expr),
                    _ => {
                        implied = Some("show");
                        StatementKind::Show(expr)
                    }
                }
            }
            Rule::assignment => {
                let [name, value] = exactly(pair);
                let (name, value) = (self.ident(&name), self.expr(value)?);
                let (keyword, body) =
                    if is_param(&name.name) { ("param", Body::Param(value)) } else { ("let", Body::Let(value)) };
                implied = Some(keyword);
                StatementKind::Define(Arc::new(Definition { name, body }))
            }
            _ => StatementKind::Define(self.definition(pair)?),
        };
        Ok(Statement { kind, span, implied })
    }

    fn definition(self, pair: Pair<Rule>) -> Fallible<Arc<Definition>> {
        let rule = pair.as_rule();
        let mut parts = parts(pair);
        let last = parts.next_back().expect("a definition has a body");
        let mut names: Vec<Ident> = parts.map(|part| self.ident(&part)).collect();
        let body = match rule {
            Rule::param => Body::Param(self.expr(last)?),
            Rule::fn_ => Body::Function(names.split_off(1), self.expr(last)?),
            Rule::model => {
                let kinds = [ModelKind::Generator, ModelKind::Chain, ModelKind::Diffusion];
                let kind =
                    kinds.into_iter().find(|kind| kind.keyword() == &*names[0].name).expect("the grammar knows these");
                Body::Model(kind, self.block(last)?)
            }
            _ => Body::Let(self.expr(last)?),
        };
        Ok(Arc::new(Definition { name: names.pop().expect("a definition has a name"), body }))
    }

    fn block(self, pair: Pair<Rule>) -> Fallible<Vec<Item>> {
        parts(pair).map(|item| self.item(first(item))).collect()
    }

    fn item(self, pair: Pair<Rule>) -> Fallible<Item> {
        let span = self.span(&pair);
        let kind = match pair.as_rule() {
            Rule::state => {
                let [target, domain, initial] = exactly(pair);
                ItemKind::State {
                    target: self.target(target)?,
                    domain: self.domain(first(domain))?,
                    initial: self.expr(initial)?,
                }
            }
            Rule::jump | Rule::react => ItemKind::Jump(Box::new(self.jump(pair)?)),
            Rule::for_ => {
                let [loops, block] = exactly(pair);
                ItemKind::For(self.loops(loops)?, self.block(block)?)
            }
            Rule::stay => ItemKind::Stay,
            Rule::step => self.assignment(pair).map(|(target, law)| ItemKind::Step(target, law))?,
            Rule::drift => self.assignment(pair).map(|(target, drift)| ItemKind::Drift(target, drift))?,
            Rule::potential => ItemKind::Potential(self.expr(first(pair))?),
            Rule::noise => {
                let (target, noise) = last_two(pair);
                ItemKind::Noise(target.map(|target| self.target(target)).transpose()?, self.expr(noise)?)
            }
            _ => ItemKind::Define(self.definition(pair)?),
        };
        Ok(Item { kind, span })
    }

    fn domain(self, pair: Pair<Rule>) -> Fallible<Domain> {
        Ok(match (pair.as_rule(), pair.as_str()) {
            (Rule::domain_word, "nat") => Domain::Nat,
            (Rule::domain_word, "int") => Domain::Int,
            (Rule::domain_word, "bool") => Domain::Bool,
            (Rule::domain_word, _) => Domain::Real,
            (Rule::domain_set, _) => {
                let span = self.span(&pair);
                let values = parts(pair).map(|value| self.expr(value)).collect::<Fallible<Vec<_>>>()?;
                let label = |value: &Expr| Some(Ident { name: value.as_name()?.clone(), span: value.span });
                let labels = values.iter().map(label).collect::<Option<_>>();
                labels.map_or_else(|| Domain::Values(Expr::new(ExprKind::List(values), span)), Domain::Labels)
            }
            _ => Domain::Values(self.expr(pair)?),
        })
    }

    fn target(self, pair: Pair<Rule>) -> Fallible<Target> {
        let span = self.span(&pair);
        let mut inner = parts(pair);
        let name = self.ident(&inner.next().expect("a target has a name"));
        Ok(Target {
            name,
            indices: inner.flat_map(parts).map(|index| self.expr(index)).collect::<Fallible<_>>()?,
            span,
        })
    }

    fn assignment(self, pair: Pair<Rule>) -> Fallible<(Target, Expr)> {
        let [target, value] = exactly(pair);
        Ok((self.target(target)?, self.expr(value)?))
    }

    fn jump(self, pair: Pair<Rule>) -> Fallible<Jump> {
        let (mut name, mut rate, mut guard, mut updates, mut sides) = (None, None, None, Vec::new(), Vec::new());
        for part in parts(pair) {
            match part.as_rule() {
                Rule::jump_name => name = Some(self.target(first(part))?),
                Rule::rate => rate = Some(self.expr(first(part))?),
                Rule::guard => guard = Some(self.expr(first(part))?),
                Rule::update => updates.push(self.assignment(part)?),
                _ => sides.push(
                    parts(part)
                        .filter(|p| p.as_rule() == Rule::species)
                        .map(|p| self.species(p))
                        .collect::<Fallible<_>>()?,
                ),
            }
        }
        let effect = sides.try_into().map_or(Effect::Updates(updates), Effect::Reaction);
        Ok(Jump { name, effect, rate: rate.expect("a jump has a rate"), guard })
    }

    fn species(self, pair: Pair<Rule>) -> Fallible<(i64, Target)> {
        let (written, target) = last_two(pair);
        let coefficient = written.map_or(Ok(1), |written| {
            let coefficient = written.as_str().parse().ok().filter(|&n| n <= MAX_COEFFICIENT);
            coefficient.ok_or_else(|| {
                Diagnostic::new(self.span(&written), format!("a coefficient is limited to {MAX_COEFFICIENT}"))
            })
        })?;
        Ok((coefficient, self.target(target)?))
    }
}
