//! Messages for the user, each with the place that it is about.

mod source;

pub use source::{MAX_SOURCE_BYTES, Source, Sources, Span};

use crate::context::{Abort, guarded};

/// The result of anything that a user's input can make fail.
pub type Fallible<T> = Result<T, Diagnostic>;

/// Why there is no value. All but the first are not always errors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The input is wrong, or past a limit.
    Invalid,
    /// A model has more states than can be listed.
    TooLarge,
    /// An expression has no value. That is harmless in a branch that no state takes.
    Undefined,
    /// Enclosures are too wide to settle a question. In a claim, that is a verdict.
    Undecided,
    /// The user stopped the work.
    Interrupted,
}

/// An error or a warning.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    cause: Cause,
    span: Span,
    message: String,
    label: Option<String>,
    help: Option<String>,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self(Box::new(Details { cause: Cause::Invalid, span, message: message.into(), label: None, help: None }))
    }

    pub fn at(mut self, span: Span) -> Self {
        self.0.span = span;
        self
    }

    pub fn because(mut self, cause: Cause) -> Self {
        self.0.cause = cause;
        self
    }

    /// Adds a few words to print under the source line.
    pub fn with_label(mut self, label: impl Into<String>) -> Self {
        self.0.label = Some(label.into());
        self
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Rewrites the message, to put it in context.
    pub fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        self.0.message = reword(&self.0.message);
        self
    }

    /// Suggests the known name that `name` is most like, if any is close.
    pub fn suggesting<S: AsRef<str>>(self, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        match nearest(name, known) {
            Some(other) => self.with_help(format!("did you mean `{other}`?")),
            None => self,
        }
    }

    pub fn cause(&self) -> Cause {
        self.0.cause
    }

    pub fn span(&self) -> Span {
        self.0.span
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn label(&self) -> Option<&str> {
        self.0.label.as_deref()
    }

    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

/// The known name that `name` is most like, if any is close.
pub fn nearest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<String> {
    let (lower, most) = (name.to_lowercase(), name.chars().count() / 3);
    let others = known
        .into_iter()
        .filter(|other| other.as_ref() != name && other.as_ref().len().abs_diff(name.len()) <= 4 * most);
    let measured =
        others.map(|other| (strsim::osa_distance(&lower, &other.as_ref().to_lowercase()), other.as_ref().to_owned()));
    measured.filter(|(distance, _)| *distance <= most).min().map(|(_, other)| other)
}

/// Does some work for the statement at `span`. If that is interrupted or panics, the results so far are not lost.
pub fn attempt<T>(span: Span, work: impl FnOnce() -> Fallible<T>) -> Fallible<T> {
    guarded(work).unwrap_or_else(|abort| {
        Err(match abort {
            Abort::Interrupted => Diagnostic::new(span, "interrupted").because(Cause::Interrupted),
            Abort::Bug(message) => Diagnostic::new(span, format!("internal error: {message}"))
                .with_help("this is a fault of uq, not of the script"),
        })
    })
}

pub fn unreadable(span: Span, path: &std::path::Path, error: &std::io::Error) -> Diagnostic {
    let cause = if error.kind() == std::io::ErrorKind::NotFound {
        "there is no such file".to_owned()
    } else {
        error.to_string()
    };
    Diagnostic::new(span, format!("cannot read `{}`: {cause}", path.display()))
}

/// Lists names in prose, as in "`a`, `b` and `c`", cutting a long list short.
pub fn listed<S: AsRef<str>>(names: impl IntoIterator<Item = S>, conjunction: &str) -> String {
    const SHOWN: usize = 12;
    let mut names: Vec<_> = names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect();
    if names.len() > SHOWN + 1 {
        let hidden = names.split_off(SHOWN).len();
        names.push(format!("{hidden} more"));
    }
    match names.split_last() {
        None => "none".to_owned(),
        Some((last, [])) => last.clone(),
        Some((last, rest)) => format!("{} {conjunction} {last}", rest.join(", ")),
    }
}
