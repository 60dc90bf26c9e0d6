//! What may be meant by the start of a word, from where it stands.

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use reedline::{CompletionResult, Span, Suggestion};

use super::commands::{COMMANDS, path_of};
use crate::bundle;
use crate::cache::lock;
use crate::check::builtins::{self, Need, Shape, builtin};
use crate::cli::help;
use crate::interp::Session;
use crate::query::Method;
use crate::syntax::tokens::{Kind, MODEL_KEYWORDS, RESERVED, STATEMENT_KEYWORDS, Token, tokens};

pub struct Completer(pub Arc<Mutex<Session>>);

/// Each text, with what it means if that is known.
type Candidates = Vec<(String, Option<&'static str>)>;

impl reedline::Completer for Completer {
    fn complete(&mut self, line: &str, cursor: usize) -> CompletionResult {
        let (typed, mut candidates) = candidates(&lock(&self.0), &line[..cursor]);
        candidates.retain(|(text, _)| text.starts_with(typed));
        let distinct: IndexMap<String, Option<&str>> = candidates.into_iter().collect();
        // A menu with descriptions has one column, which is too long for many.
        let is_short = distinct.len() <= 10;
        let suggestion = |(value, help): (String, Option<&str>)| Suggestion {
            value,
            description: help.filter(|_| is_short).map(str::to_owned),
            span: Span::new(cursor - typed.len(), cursor),
            ..Suggestion::default()
        };
        CompletionResult::fresh(distinct.into_iter().map(suggestion).collect::<Vec<_>>())
    }
}

fn plain<S: ToString>(texts: impl IntoIterator<Item = S>) -> Candidates {
    texts.into_iter().map(|text| (text.to_string(), None)).collect()
}

/// The part of the line that is to be completed, and what it might become.
fn candidates<'a>(session: &Session, line: &'a str) -> (&'a str, Candidates) {
    if let Some(command) = line.strip_prefix(':') {
        let examples = || plain(bundle::files().map(|(name, _)| name));
        return match command.split_once(' ') {
            None => (command, COMMANDS.iter().map(|(name, _, does)| (name.to_string(), Some(*does))).collect()),
            Some(("help", typed)) => (typed, plain(help::topics())),
            Some(("examples", typed)) => (typed, examples()),
            Some(("drop", typed)) => (typed, plain(session.names())),
            Some(("load", typed)) if !typed.is_empty() => (typed, [files(typed), examples()].concat()),
            Some((_, typed)) => (typed, files(typed)),
        };
    }
    let mut tokens: Vec<Token> = tokens(line).filter(|token| !token.text.trim().is_empty()).collect();
    let typed = tokens.pop_if(|last| last.kind != Kind::Sign && last.range.end == line.len());
    let before = |back: usize| tokens.len().checked_sub(back).map_or("", |place| tokens[place].text);
    match typed {
        Some(Token { kind: Kind::Text, text, .. }) if before(2) == "method" => {
            (&text[1..], plain(Method::NAMED.map(Method::name)))
        }
        Some(Token { kind: Kind::Text, text, .. }) => (&text[1..], files(&text[1..])),
        Some(Token { kind: Kind::Comment | Kind::Number, .. }) => ("", Vec::new()),
        _ if before(1) == "." && before(2) != "." => {
            let fields =
                if before(2) == ")" { plain(builtins::BOUND_FIELDS) } else { plain(session.parts(before(2)).fields) };
            (typed.map_or("", |word| word.text), fields)
        }
        _ => (typed.map_or("", |word| word.text), in_expression(session, &tokens)),
    }
}

/// Nearest in scope first: the arguments of the call around it, the names of the models of queries, and then the rest.
fn in_expression(session: &Session, tokens: &[Token]) -> Candidates {
    let mut open = Vec::new();
    for (place, token) in tokens.iter().enumerate() {
        match token.text {
            "(" | "[" | "{" => open.push(place),
            ")" | "]" | "}" => _ = open.pop(),
            _ => {}
        }
    }
    let callee = |place: usize| (tokens[place].text == "(" && place > 0).then(|| tokens[place - 1].text);
    let mut found = Vec::new();
    if let Some(name) = open.last().and_then(|&place| callee(place))
        && tokens.last().is_some_and(|last| matches!(last.text, "(" | ","))
    {
        let params = builtin(name).into_iter().flat_map(|builtin| builtin.params.iter().skip(1));
        let named = params.filter(|param| param.need != Need::Rest && param.name != "f").map(|param| param.name.into());
        found.extend(plain(named.chain(session.parts(name).arguments).map(|name| format!("{name} = "))));
    }
    for &place in open.iter().rev() {
        if callee(place).and_then(builtin).is_some_and(|builtin| builtin.params[0].shape == Shape::Model)
            && let Some(model) = tokens.get(place + 1)
        {
            let parts = session.parts(model.text);
            found.extend(plain(parts.members.into_iter().chain(parts.arguments)));
        }
    }
    found.extend(plain(session.names()));
    found.extend(builtins::all().map(|builtin| (format!("{}(", builtin.name), Some(builtin.help))));
    let is_in_block = open.last().is_some_and(|&place| tokens[place].text == "{");
    let keywords = if is_in_block { &MODEL_KEYWORDS[..] } else { &STATEMENT_KEYWORDS[..] };
    found.extend(plain(keywords.iter().chain(&RESERVED).filter(|_| open.is_empty() || is_in_block)));
    found
}

fn files(typed: &str) -> Candidates {
    let folder = &typed[..typed.rfind('/').map_or(0, |at| at + 1)];
    let entries =
        std::fs::read_dir(path_of(if folder.is_empty() { "." } else { folder })).into_iter().flatten().flatten();
    let name = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok().filter(|name| !name.contains(char::is_control))?;
        Some(format!("{folder}{name}{}", if entry.path().is_dir() { "/" } else { "" }))
    };
    let mut names: Vec<String> = entries.filter_map(name).collect();
    names.sort();
    plain(names)
}
