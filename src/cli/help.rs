//! `uq help` and `uq examples`.

use nu_ansi_term::Style;

use crate::bundle;
use crate::check::builtins::{self, Action, Builtin, EXAMPLE_MODELS, KEYWORDS, Need, argument_help, builtin};
use crate::diag::{Diagnostic, Fallible, Span};
use crate::report::wrapping;

const SECTIONS: [&str; 6] = [
    "Queries",
    "Claims and constants",
    "Models from others",
    "Inside a query",
    "Files and pictures",
    "Numbers and lists",
];

fn section(builtin: &Builtin) -> &'static str {
    SECTIONS[match builtin.action {
        Action::Query(_) | Action::Simulation(_) | Action::Inequality(_) => 0,
        Action::Claim(_) | Action::Constant(_) => 1,
        Action::Derive(_) | Action::Wait(_) => 2,
        Action::Within(_) => 3,
        Action::Data(_) => 4,
        Action::Unary(_) | Action::Binary(_) | Action::Fold(_) | Action::List(_) => 5,
    }]
}

pub fn topics() -> impl Iterator<Item = &'static str> {
    builtins::all().map(|builtin| builtin.name).chain(KEYWORDS.iter().map(|keyword| keyword.name))
}

fn heading(text: &str) -> String {
    Style::new().bold().paint(text).to_string()
}

/// A name, and its text wrapped beside it.
fn entry(name: &str, text: &str, width: usize) -> String {
    let (first, rest) = (format!("  {name:<20} "), " ".repeat(23));
    textwrap::fill(text, wrapping(width.max(60)).initial_indent(&first).subsequent_indent(&rest)) + "\n"
}

pub fn page(name: Option<&str>, width: usize) -> Fallible<String> {
    let Some(name) = name else { return Ok(index(width)) };
    let (title, help, arguments, example) = match (builtin(name), KEYWORDS.iter().find(|keyword| keyword.name == name))
    {
        (Some(found), _) => {
            let optional = found.params.iter().filter(|param| matches!(param.need, Need::Named | Need::Optional));
            let explained =
                optional.filter_map(|param| Some(entry(param.name, argument_help(found, param.name)?, width)));
            let is_statement = ["assume ", "save(", "plot("].iter().any(|start| found.example.starts_with(start));
            let example = format!("{}{}", if is_statement { "" } else { "show " }, found.example);
            (found.signature(), found.help, explained.collect(), example)
        }
        (None, Some(found)) => (found.form.to_owned(), found.help, String::new(), found.example.to_owned()),
        (None, None) => return Err(unknown_topic(name)),
    };
    let models = EXAMPLE_MODELS.iter().filter(|(name, _)| example.replace("queue.", "").contains(name));
    let prelude: String = models.map(|(_, text)| format!("{text}\n")).collect();
    let paragraphs =
        [textwrap::fill(&heading(&title), wrapping(width)) + "\n" + &textwrap::fill(help, wrapping(width)), arguments];
    let text: String =
        paragraphs.iter().filter(|text| !text.is_empty()).map(|text| format!("{}\n\n", text.trim_end())).collect();
    Ok(format!("{text}{}\n{prelude}{example}", heading("Example:")))
}

fn unknown_topic(name: &str) -> Diagnostic {
    let error = Diagnostic::new(Span::default(), format!("there is no built-in or keyword named `{name}`"));
    match builtins::all().find(|builtin| builtin.params.iter().any(|param| param.name == name)) {
        Some(owner) => error.with_help(format!("it is an argument of `{}`, whose page explains it", owner.name)),
        None if let Some(own) = builtins::translation(name) => error.with_help(format!("write `{own}`")),
        None => error.with_help("`uq help` lists them").suggesting(name, topics()),
    }
}

fn index(width: usize) -> String {
    let keywords: String = KEYWORDS.iter().map(|keyword| entry(keyword.name, keyword.form, width)).collect();
    let part = |title: &str| {
        let own = builtins::all().filter(|builtin| section(builtin) == title);
        format!(
            "\n{}\n{}",
            heading(title),
            own.map(|builtin| entry(builtin.name, builtin.help, width)).collect::<String>()
        )
    };
    let ending = "`uq help NAME` has an example of each, `uq examples` has whole scripts, and `uq --help` the options.";
    format!("{}\n{keywords}{}\n{ending}", heading("Keywords"), SECTIONS.map(part).concat())
}

pub fn example(name: Option<&str>) -> Fallible<String> {
    let Some(name) = name else {
        let scripts = bundle::files().filter(|(name, _)| !name.contains('.'));
        return Ok(scripts.map(|(name, text)| format!("{name:<20} {}\n", first_sentence(text))).collect());
    };
    bundle::file(name).map(str::to_owned).ok_or_else(|| {
        Diagnostic::new(Span::default(), format!("there is no example named `{name}`"))
            .with_help("`uq examples` lists them")
            .suggesting(name, bundle::files().map(|(name, _)| name))
    })
}

/// Of the comment that a script opens with.
fn first_sentence(script: &str) -> String {
    let comment = script.lines().map_while(|line| line.strip_prefix("# ")).collect::<Vec<_>>().join(" ") + " ";
    let end = [". ", "? "].iter().filter_map(|stop| comment.find(stop)).min();
    comment[..end.map_or(comment.len(), |at| at + 1)].trim_end().to_owned()
}
