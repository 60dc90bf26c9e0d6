//! Syntax errors in the user's terms, and the limits on the shape of a text.

use pest::RuleType;
use pest::error::{Error, ErrorVariant, InputLocation};

use super::{Rule, hints};
use crate::diag::{Diagnostic, Source, Span};

/// The deepest nesting of brackets, and the most operators and operands between one pair of them.
const MAX_NESTING: usize = 100;
pub const MAX_CHAIN: usize = 20_000;

pub fn too_long(span: Span) -> Diagnostic {
    Diagnostic::new(span, format!("this expression is longer than the limit of {MAX_CHAIN} operators and operands"))
        .with_help("write a long sum or product as `sum([…])` or `prod([…])`")
}

/// Refuses brackets nested past the limit, before a parser recurses into them.
pub fn check_nesting(source: &Source, comment: &str) -> Result<(), Diagnostic> {
    let (mut depth, mut line_start) = (0usize, 0);
    for line in source.text.split_inclusive('\n') {
        let mut is_quoted = false;
        for (at, &byte) in line.as_bytes().iter().enumerate() {
            match byte {
                b'"' => is_quoted = !is_quoted,
                _ if is_quoted => {}
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth = depth.saturating_sub(1),
                _ if line.as_bytes()[at..].starts_with(comment.as_bytes()) => break,
                _ => {}
            }
            if depth > MAX_NESTING {
                let span = source.span(line_start + at, line_start + at + 1);
                return Err(Diagnostic::new(
                    span,
                    format!("brackets are nested more deeply than the limit of {MAX_NESTING}"),
                ));
            }
        }
        line_start += line.len();
    }
    Ok(())
}

pub(super) fn place<R>(error: &Error<R>) -> usize {
    let (InputLocation::Pos(start) | InputLocation::Span((start, _))) = error.location;
    start
}

/// "Expected this, found that", where `expectation` puts the rules that were tried in words.
pub fn unexpected<R: RuleType>(
    source: &Source,
    error: &Error<R>,
    expectation: impl Fn(&[R]) -> Vec<String>,
) -> Diagnostic {
    let start = place(error);
    let rest = &source.text[start..];
    let is_word_part = |c: char| c.is_alphanumeric() || c == '_';
    let length = match rest.chars().next() {
        Some(c) if is_word_part(c) => rest.find(|c| !is_word_part(c)).unwrap_or(rest.len()),
        other => other.map_or(0, char::len_utf8),
    };
    let span = source.span(start, start + length);
    let ErrorVariant::ParsingError { positives, .. } = &error.variant else {
        return Diagnostic::new(span, "this is nested too deeply");
    };
    let found = match &rest[..length] {
        "" => "the end of the text".to_owned(),
        "\n" | "\r" => "the end of the line".to_owned(),
        "\u{fffd}" => "a byte that is not UTF-8".to_owned(),
        token => format!("`{}`", token.chars().take(40).collect::<String>()),
    };
    let expected: indexmap::IndexSet<String> = expectation(positives).into_iter().collect();
    let mut expected: Vec<String> = expected.into_iter().collect();
    let message = match expected.pop() {
        None => format!("did not expect {found}"),
        Some(last) if expected.is_empty() => format!("expected {last}, found {found}"),
        Some(last) => format!("expected {} or {last}, found {found}", expected.join(", ")),
    };
    Diagnostic::new(span, message)
}

pub(super) fn describe(source: &Source, error: &Error<Rule>) -> Diagnostic {
    let diagnostic = unexpected(source, error, expectation);
    match hints::hint(&source.text, diagnostic.span().range(), diagnostic.message()) {
        Some(hint) => diagnostic.with_help(hint),
        None => diagnostic,
    }
}

fn expectation(rules: &[Rule]) -> Vec<String> {
    let goes_on = rules.contains(&Rule::operator);
    let starts_value = rules.contains(&Rule::operand) || rules.contains(&Rule::expr) || rules.contains(&Rule::number);
    let words = |&rule: &Rule| {
        Some(
            match rule {
                Rule::script | Rule::input | Rule::statement => "a statement",
                Rule::item => "a part of the model",
                Rule::operator => "an operator",
                Rule::domain => "a domain such as `0..9` or `{up, down}`",
                Rule::expr | Rule::operand | Rule::argument | Rule::lone_expr | Rule::number => "a value",
                Rule::name | Rule::word | Rule::target | Rule::update | Rule::binder | Rule::entry | Rule::species
                    if !starts_value =>
                {
                    "a name"
                }
                Rule::side => "a species or `0`",
                Rule::rate | Rule::kw_at => "`at`",
                Rule::guard | Rule::kw_when => "`when`",
                Rule::block => "`{`",
                Rule::line_end if goes_on => "the end of the line",
                Rule::line_end | Rule::open_bracket | Rule::dot | Rule::kw_for | Rule::kw_if => return None,
                Rule::open_paren if goes_on => return None,
                _ => return token(rule).map(|token| format!("`{token}`")),
            }
            .to_owned(),
        )
    };
    rules.iter().filter_map(words).collect()
}

/// The text of a rule that is only a keyword or punctuation.
pub(super) fn token(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::line_end => ";",
        Rule::open_paren => "(",
        Rule::close_paren => ")",
        Rule::open_bracket => "[",
        Rule::close_bracket => "]",
        Rule::open_brace | Rule::open_block => "{",
        Rule::close_brace | Rule::close_block => "}",
        Rule::comma => ",",
        Rule::colon => ":",
        Rule::arrow => "->",
        Rule::tilde => "~",
        Rule::equals => "=",
        Rule::plus => "+",
        Rule::dot => ".",
        Rule::kw_param => "param",
        Rule::kw_let => "let",
        Rule::kw_fn => "fn",
        Rule::kw_show => "show",
        Rule::kw_check => "check",
        Rule::kw_assume => "assume",
        Rule::kw_observable => "observable",
        Rule::kw_state => "state",
        Rule::kw_jump => "jump",
        Rule::kw_react => "react",
        Rule::kw_step => "step",
        Rule::kw_potential => "potential",
        Rule::kw_drift => "drift",
        Rule::kw_noise => "noise",
        Rule::kw_at => "at",
        Rule::kw_when => "when",
        Rule::kw_for => "for",
        Rule::kw_in => "in",
        Rule::kw_if => "if",
        Rule::kw_then => "then",
        Rule::kw_else => "else",
        _ => return None,
    })
}
