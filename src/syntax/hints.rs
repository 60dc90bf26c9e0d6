//! Guesses at what a syntax error was meant to be, most often a habit from PRISM, Python or C.

use std::ops::Range;

use super::tokens::{MODEL_KEYWORDS, RESERVED, STATEMENT_KEYWORDS, split_first_word};
use crate::diag::{listed, nearest};

const JUMP: &str = "`jump name: n -> n + 1 at rate when n < 5`";

/// `message` says what was expected at `found`.
pub fn hint(text: &str, found: Range<usize>, message: &str) -> Option<String> {
    let (before, rest) = (text[..found.start].trim_end(), &text[found.start..]);
    let line = text[text[..found.start].rfind('\n').map_or(0, |at| at + 1)..].lines().next().unwrap_or("").trim_start();
    let (is_new_line, found) = (text[before.len()..found.start].contains('\n'), &text[found]);
    let expects = |what: &str| message.split(", found").next().is_some_and(|expected| expected.contains(what));
    if let Some(hint) = foreign_line(line) {
        return Some(hint);
    }
    let hint = match found {
        word if RESERVED.contains(&word) && expects("a name") => return Some(format!("`{word}` is a reserved word")),
        "" if before.matches('{').count() > before.matches('}').count() => "a `{` has not been closed",
        "&" => "write `and`",
        "|" => "write `or`",
        "!" => "write `not`",
        "(" if line.starts_with("let ") && expects("`=`") => "write a function as `fn f(x) = x^2`",
        "?" => "write `if c then a else b`",
        "if" if expects("`when`") => "a jump's condition follows `when`",
        "if" if expects("an operator") && !is_new_line => "the condition comes first: `if c then a else b`",
        "'" => "write an update as `x -> x + 1`, and a string in double quotes",
        "“" | "”" => "a string takes straight quotes",
        "≤" | "≥" | "≠" | "−" | "×" | "→" => "operators are plain: `<=`, `>=`, `!=`, `-`, `*` and `->`",
        "*" if before.ends_with('*') => "write a power as `x^2`",
        "/" if rest.starts_with("//") || before.ends_with('/') => {
            "a comment starts with `#`, and `div(a, b)` divides and rounds down"
        }
        "%" => "write a remainder as `mod(a, b)`, and a percentage with no space before `%`",
        _ if before.ends_with('%') && found.starts_with(char::is_alphanumeric) => "write a remainder as `mod(a, b)`",
        "=" | "+" | "-" if expects("`->`") => "write an update as `x -> x + 1`",
        "=" if rest.starts_with("=>") => "write a function as `fn f(x) = …`, and an implication as `not a or b`",
        "=" if expects("an operator") => "write `==` to compare",
        ":" if expects("`]`") => "write a range as `a..b`, and a part of a list as `[x[i] for i in a..b]`",
        ":" if expects("`=`") && before.matches('{').count() > before.matches('}').count() => {
            "write a record as `{name = value}`"
        }
        "\"" if expects("a value") => "a string must end on the line where it starts",
        "." if expects("a value") => "a point needs digits on both sides, as in `0.5`",
        _ if before.strip_suffix('.').is_some_and(|rest| rest.ends_with(|c: char| c.is_ascii_digit())) => {
            "a point needs digits on both sides, as in `1.0`"
        }
        _ if expects("`then`") && !is_new_line => "write `if c then a else b`",
        _ if line.starts_with("state ") && !is_new_line && found != "state" => {
            "a state has a domain and a start: `state n: 0..9 = 0`"
        }
        _ if expects("`at`") => return Some(format!("a jump is written {JUMP}")),
        _ if expects("an operator") && is_new_line => "a bracket on an earlier line may not be closed",
        _ if expects("a statement") && MODEL_KEYWORDS.contains(&found) => {
            return Some(format!("`{found}` belongs inside a model, such as `generator name {{ … }}`"));
        }
        _ if expects("a statement") => return Some(keyword(line, &STATEMENT_KEYWORDS, "a statement")),
        "show" | "check" | "assume" if expects("a part of the model") => "a model's `{` has not been closed",
        _ if expects("a part of the model") => {
            return Some(keyword(line, &[&MODEL_KEYWORDS[..], &STATEMENT_KEYWORDS[..3]].concat(), "a part of a model"));
        }
        _ if expects("an operator")
            && before.ends_with(|c: char| c.is_ascii_digit())
            && found.starts_with(char::is_alphabetic) =>
        {
            "write a product with `*`"
        }
        _ => return None,
    };
    Some(hint.to_owned())
}

/// A whole line of another language.
fn foreign_line(line: &str) -> Option<String> {
    let (word, rest) = split_first_word(line);
    let is_keyword = rest.trim_start().starts_with(char::is_alphabetic) || rest.trim().is_empty();
    Some(match word {
        "ctmc" | "dtmc" | "module" if is_keyword => {
            "a model is `generator name { … }` or `chain name { … }`; `load(\"file.sm\")` reads PRISM as it is"
                .to_owned()
        }
        "const" if is_keyword => "write a constant as `param name = value`".to_owned(),
        "def" if is_keyword => "write a function as `fn f(x) = x^2`".to_owned(),
        "import" if is_keyword => "nothing needs importing: `uq help` lists the built-ins".to_owned(),
        "print" if rest.starts_with('(') => "write `show` before a value to print it".to_owned(),
        "" if line.starts_with('[') && line.contains("->") => format!("a PRISM command is written {JUMP}"),
        _ if rest.trim_start().starts_with(':') && rest.contains(" init ") => {
            "a PRISM variable is written `state n: 0..9 = 0`".to_owned()
        }
        _ => return None,
    })
}

/// For a line that starts with none of the keywords that it might.
fn keyword(line: &str, known: &[&str], what: &str) -> String {
    let (word, rest) = split_first_word(line);
    let rest = rest.trim_start();
    match nearest(word, known) {
        _ if !word.is_empty() && rest.starts_with('=') && !rest.starts_with("==") => {
            format!("write `let {word} = …`, or `param {word} = …` for a value that may be replaced")
        }
        Some(near) => format!("did you mean `{near}`?"),
        None if known.contains(&"show") && (word.is_empty() || !rest.starts_with(char::is_alphabetic)) => {
            "write `show` before a value to print it".to_owned()
        }
        None => format!("{what} starts with {}", listed(known, "or")),
    }
}
