//! What a line that starts with a colon does.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::bundle;
use crate::cli::console::Printer;
use crate::cli::help;
use crate::diag::{Diagnostic, Sources, Span, unreadable};
use crate::import::Format;
use crate::interp::{Event, Options, Session};
use crate::report::{printable, save};

/// Each with what it takes, and what it does.
pub const COMMANDS: [(&str, &str, &str); 8] = [
    ("help", "[NAME]", "explain a built-in or a keyword; `:help index` lists them"),
    ("examples", "[NAME]", "print a bundled example, or list them"),
    ("load", "FILE", "run a script or an example here, or name the model in a PRISM or SBML file"),
    ("save", "FILE", "write the work so far as a script; `:save!` replaces a file that is there"),
    ("list", "", "print the definitions and the claims"),
    ("drop", "NAME", "forget a name, and whatever depends on it"),
    ("reset", "", "forget everything"),
    ("quit", "", "leave, as Ctrl-D does"),
];

const INTRODUCTION: &str = "Type any statement, or an expression to see its value. A block goes on until its `}`.
Define a name again, or write `name = value`, and what depends on it follows.
Tab completes, Ctrl-C stops a query or clears the line, and Ctrl-R searches the history.
";

pub struct Scope<'a, 'p> {
    pub session: &'a mut Session,
    pub sources: &'a Arc<Sources>,
    pub options: &'a Options,
    pub printer: &'a mut Printer<'p>,
    pub has_quit: &'a mut bool,
}

/// The command and its argument, if the input is one. What a newcomer types to get help or get out counts too.
pub fn parse(input: &str) -> Option<(&str, &str)> {
    let mut lines = input.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let line = lines.next().filter(|_| lines.all(str::is_empty))?;
    let command =
        line.strip_prefix(':').or(["help", "quit", "exit", "quit()", "exit()"].contains(&line).then_some(line))?;
    let (name, argument) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
    Some((name.trim_end_matches("()"), argument.trim().trim_matches('"')))
}

fn refusal(message: String) -> Diagnostic {
    Diagnostic::new(Span::default(), message)
}

/// As a shell would read it.
pub fn path_of(argument: &str) -> PathBuf {
    let in_home = argument.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| argument.into())
}

impl Scope<'_, '_> {
    pub fn obey(&mut self, name: &str, argument: &str) -> Result<(), Vec<Diagnostic>> {
        let given = Some(argument).filter(|argument| !argument.is_empty());
        let page = match (name, given) {
            ("help" | "h" | "?", None) => {
                let line =
                    |(name, takes, does): (&str, &str, &str)| format!("\n  {:<18} {does}", format!(":{name} {takes}"));
                Ok(INTRODUCTION.to_owned() + &COMMANDS.map(line).concat())
            }
            ("help" | "h" | "?", Some(topic)) => help::page(given.filter(|_| topic != "index"), self.printer.width()),
            ("examples", _) => help::example(given),
            ("list", None) => {
                Ok(self.session.listing().lines().map(|line| printable(&line.replace('\t', "    ")) + "\n").collect())
            }
            ("load", Some(file)) => return self.load(file),
            ("save" | "save!", Some(file)) => self.save(&path_of(file), name == "save!").map(|()| String::new()),
            ("drop", Some(name)) => return self.session.forget(name, &mut |event| self.printer.event(event)),
            ("reset", None) => {
                *self.session = Session::new(self.sources, self.options);
                Ok(String::new())
            }
            ("quit" | "q" | "exit", None) => {
                *self.has_quit = true;
                Ok(String::new())
            }
            _ => Err(match COMMANDS.iter().find(|command| command.0 == name.trim_end_matches('!')) {
                Some((name, takes, _)) => refusal(format!("write `{}`", format!(":{name} {takes}").trim_end())),
                None => refusal(format!("there is no command `:{name}`"))
                    .with_help("`:help` lists them")
                    .suggesting(&format!(":{name}"), COMMANDS.map(|command| format!(":{}", command.0))),
            }),
        };
        let page = page.map_err(|error| vec![error])?;
        if !page.is_empty() {
            self.printer.line(page.trim_end().to_owned());
        }
        Ok(())
    }

    fn load(&mut self, file: &str) -> Result<(), Vec<Diagnostic>> {
        let is_bundled = !Path::new(file).exists() && bundle::file(file).is_some();
        let path = if is_bundled { format!("{}{file}", bundle::PREFIX).into() } else { path_of(file) };
        let source = if Format::of(&path).is_some() {
            let statement = format!("let model = load(\"{}\")", path.display());
            self.printer.event(Event::Note(statement.clone()));
            self.sources.add("<prompt>", &statement)
        } else {
            self.sources.open(&path).map_err(|error| vec![unreadable(Span::default(), &path, &error)])?
        };
        self.session.enter(&source, &mut |event| self.printer.event(event))
    }

    fn save(&mut self, path: &Path, may_replace: bool) -> Result<(), Diagnostic> {
        let name = path.display();
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        if path.exists() && !may_replace {
            return Err(refusal(format!("`{name}` is already there")).with_help(format!("`:save! {name}` replaces it")));
        }
        let script = self.session.script(folder, &mut |event| self.printer.event(event))?;
        save::replace(path, |out| out.write_all(script.as_bytes()))
            .map_err(|error| refusal(format!("cannot save `{name}`: {error}")))?;
        self.printer.event(Event::Note(format!("saved {name}")));
        Ok(())
    }
}
