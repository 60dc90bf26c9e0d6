//! The words and signs of a text that need not be a script yet.

use std::ops::Range;

use pest::Parser;

use super::{Grammar, Rule};

pub const STATEMENT_KEYWORDS: [&str; 9] =
    ["param", "let", "fn", "show", "check", "assume", "generator", "chain", "diffusion"];
pub const MODEL_KEYWORDS: [&str; 10] =
    ["state", "jump", "react", "observable", "for", "stay", "step", "potential", "drift", "noise"];
pub const DOMAINS: [&str; 4] = ["nat", "int", "bool", "real"];
pub const RESERVED: [&str; 18] = [
    "param", "let", "fn", "show", "check", "assume", "if", "then", "else", "and", "or", "not", "for", "in", "at",
    "when", "true", "false",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Comment,
    /// It may lack its closing quote.
    Text,
    Number,
    Word,
    /// Any other single character.
    Sign,
}

pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub range: Range<usize>,
}

/// They cover the text, with no gaps.
pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let whole = Grammar::parse(Rule::tokens, text).expect("any text is a row of tokens");
    whole.flat_map(|whole| whole.into_inner()).filter_map(|pair| {
        let kind = match pair.as_rule() {
            Rule::comment => Kind::Comment,
            Rule::open_string => Kind::Text,
            Rule::number => Kind::Number,
            Rule::word => Kind::Word,
            Rule::other => Kind::Sign,
            _ => return None,
        };
        Some(Token { kind, text: pair.as_str(), range: pair.as_span().start()..pair.as_span().end() })
    })
}

/// How many more brackets it opens than it closes.
pub fn open_brackets(text: &str) -> isize {
    let change = |token: Token| match token.text {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    };
    tokens(text).map(change).sum()
}

/// The word may be empty.
pub fn split_first_word(line: &str) -> (&str, &str) {
    line.split_at(line.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(line.len()))
}
