//! Finds the syntax errors that follow the first, by blanking out what was wrong and parsing again.

use pest::Parser;

use super::tokens::{MODEL_KEYWORDS, STATEMENT_KEYWORDS, open_brackets, split_first_word};
use super::{Grammar, Rule, check_nesting, errors};
use crate::diag::{Diagnostic, Source};

const MAX_ERRORS: usize = 8;
/// Each further error costs a parse of the whole text.
const MAX_BYTES: usize = 1 << 20;

pub fn with_later_errors(source: &Source, rule: Rule, first: Diagnostic) -> Vec<Diagnostic> {
    let (mut text, mut found) = (source.text.clone(), vec![first]);
    if text.len() > MAX_BYTES || check_nesting(source, "#").is_err() {
        return found;
    }
    while found.len() < MAX_ERRORS {
        let place = found[found.len() - 1].span().range().start;
        let faulty = faulty_part(&text, place);
        text.replace_range(faulty.clone(), &" ".repeat(faulty.len()));
        match Grammar::parse(rule, &text) {
            // An error at the very end is most likely the echo of an earlier one.
            Err(error) if (place + 1..text.trim_end().len()).contains(&errors::place(&error)) => {
                found.push(errors::describe(source, &error));
            }
            _ => break,
        }
    }
    found
}

/// The statement or the part of a model that an error is in. If that opens or closes a block, all up to the next
/// statement of the script.
fn faulty_part(text: &str, place: usize) -> std::ops::Range<usize> {
    let line_starts = || std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    let first_word = |at: usize| split_first_word(&text[at..]).0;
    let begins_part = |&at: &usize| {
        let at = text.len() - text[at..].trim_start_matches([' ', '\t']).len();
        text[at..].starts_with('}')
            || STATEMENT_KEYWORDS.iter().chain(&MODEL_KEYWORDS).any(|word| *word == first_word(at))
    };
    // An unclosed bracket is noticed only at the keyword that follows it.
    let is_before = |&at: &usize| at <= place && !text[at..place].trim().is_empty();
    let own_line = line_starts().take_while(|&at| at <= place).last().unwrap_or(0);
    let last_part = line_starts().filter(is_before).rfind(begins_part).unwrap_or(0);
    let start =
        if open_brackets(&text[last_part..own_line]) == 0 && !is_before(&own_line) { own_line } else { last_part };
    let end = line_starts().filter(|&at| at > start && !is_before(&at)).find(begins_part).unwrap_or(text.len());
    let part = &text[start..end];
    if part.matches('{').count() == part.matches('}').count() {
        return start..end;
    }
    let begins_statement = |&at: &usize| at >= end && STATEMENT_KEYWORDS.contains(&first_word(at));
    0..line_starts().find(begins_statement).unwrap_or(text.len())
}
