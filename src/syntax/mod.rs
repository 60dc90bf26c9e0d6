//! From the text of a script to its syntax tree.

pub mod ast;
mod errors;
mod expression;
mod hints;
mod recovery;
mod statement;
pub mod tokens;

use pest::Parser;
use pest::iterators::Pair;

pub use errors::{MAX_CHAIN, check_nesting, too_long, unexpected};

use crate::diag::{Diagnostic, Fallible, Source, Span};

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/uq.pest"]
struct Grammar;

pub fn parse_script(source: &Source) -> Result<Vec<ast::Statement>, Vec<Diagnostic>> {
    Reader { source }.statements(Rule::script, &|_| false)
}

/// What is typed at the prompt. `is_param` tells which names are params so far.
pub fn parse_input(source: &Source, is_param: &dyn Fn(&str) -> bool) -> Result<Vec<ast::Statement>, Vec<Diagnostic>> {
    Reader { source }.statements(Rule::input, is_param)
}

/// Whether the only fault of some input, with its brackets closed, is that it stops too soon.
pub fn is_unfinished(input: &str) -> bool {
    let text = format!("{input}\n");
    Grammar::parse(Rule::input, &text).is_err_and(|error| errors::place(&error) == text.len())
}

pub fn parse_expr(source: &Source) -> Fallible<ast::Expr> {
    let reader = Reader { source };
    reader.expr(first(reader.parse(Rule::lone_expr)?))
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    source: &'a Source,
}

impl<'a> Reader<'a> {
    fn statements(self, rule: Rule, is_param: &dyn Fn(&str) -> bool) -> Result<Vec<ast::Statement>, Vec<Diagnostic>> {
        let whole = self.parse(rule).map_err(|first| recovery::with_later_errors(self.source, rule, first))?;
        parts(whole).map(|pair| self.statement(pair, is_param)).collect::<Fallible<_>>().map_err(|error| vec![error])
    }

    fn parse(self, rule: Rule) -> Fallible<Pair<'a, Rule>> {
        check_nesting(self.source, "#")?;
        let mut pairs =
            Grammar::parse(rule, &self.source.text).map_err(|error| errors::describe(self.source, &error))?;
        Ok(pairs.next().expect("a parse gives the rule that was asked for"))
    }

    /// A rule takes in the space and comments after it while looking for more, so its last token ends it.
    fn span(self, pair: &Pair<Rule>) -> Span {
        let mut last = pair.clone();
        while let Some(inner) = last.clone().into_inner().next_back() {
            last = inner;
        }
        self.source.span(pair.as_span().start(), last.as_span().start() + last.as_str().trim_end().len())
    }

    fn ident(self, pair: &Pair<Rule>) -> ast::Ident {
        ast::Ident { name: pair.as_str().trim_matches('"').into(), span: self.span(pair) }
    }
}

/// The parts of a rule, without its keywords and punctuation.
fn parts(pair: Pair<Rule>) -> impl DoubleEndedIterator<Item = Pair<Rule>> {
    pair.into_inner().filter(|part| part.as_rule() != Rule::EOI && errors::token(part.as_rule()).is_none())
}

fn first(pair: Pair<Rule>) -> Pair<Rule> {
    parts(pair).next().expect("the grammar gives this rule a part")
}

/// The parts of a rule that always has `N`.
fn exactly<const N: usize>(pair: Pair<Rule>) -> [Pair<Rule>; N] {
    let mut parts = parts(pair);
    std::array::from_fn(|_| parts.next().expect("the grammar gives this rule that many parts"))
}

/// The last part of a rule, and the one before it if there is one.
fn last_two(pair: Pair<Rule>) -> (Option<Pair<Rule>>, Pair<Rule>) {
    let mut parts = parts(pair);
    let last = parts.next_back().expect("the grammar gives this rule a part");
    (parts.next_back(), last)
}
