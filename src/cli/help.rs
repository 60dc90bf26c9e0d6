//! `uq help`, from the table of built-ins.

use crate::check::builtins::{self, EXAMPLE_MODELS, builtin};
use crate::diag::{Diagnostic, Fallible, Span};

pub fn page(name: Option<&str>) -> Fallible<String> {
    let Some(name) = name else {
        let lines = builtins::all().map(|builtin| format!("{:<20} {}", builtin.name, builtin.help));
        return Ok(lines.collect::<Vec<_>>().join("\n"));
    };
    let found = builtin(name).ok_or_else(|| {
        Diagnostic::new(Span::default(), format!("there is no built-in named `{name}`"))
            .with_help("`uq help` lists them")
            .suggesting(name, builtins::all().map(|builtin| builtin.name))
    })?;
    let prelude: String = EXAMPLE_MODELS
        .iter()
        .filter(|(name, _)| found.example.contains(name))
        .map(|(_, text)| format!("{text}\n"))
        .collect();
    let keyword = if found.example.starts_with("assume ") { "" } else { "show " };
    Ok(format!("{}\n{}\n\nExample:\n{prelude}{keyword}{}", found.signature(), found.help, found.example))
}
