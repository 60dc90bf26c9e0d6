//! The command line.

mod arguments;
mod console;
mod help;
mod repl;

use std::ffi::OsString;
use std::io::{self, BufRead, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::sync::Arc;

use anstream::AutoStream;
use clap::{CommandFactory, Parser};

use crate::diag::{Sources, Span, unreadable};
use crate::import::Format;
use crate::interp::{self, Event, Options};
use crate::report::{self, json};
use arguments::{Cli, Command, Engine, Job, Run};
use console::{Console, ERROR, Screen};

/// Runs the command line of this process, and gives its exit status.
pub fn main() -> u8 {
    let (mut out, mut err) = (BufWriter::new(AutoStream::auto(io::stdout())), AutoStream::auto(io::stderr()));
    let screen = Screen {
        out: &mut out,
        err: &mut err,
        width: console::terminal_width(),
        is_interactive: io::stdin().is_terminal() && io::stderr().is_terminal(),
        shows_progress: io::stderr().is_terminal(),
    };
    run(std::env::args_os(), &mut io::stdin().lock(), screen)
}

/// The same with no terminal. Gives the exit status, and what went to the two streams.
pub fn capture(arguments: impl IntoIterator<Item = OsString>, mut input: &[u8]) -> (u8, Vec<u8>, Vec<u8>) {
    let (mut out, mut err) = (AutoStream::never(Vec::new()), AutoStream::never(Vec::new()));
    let screen =
        Screen { out: &mut out, err: &mut err, width: console::WIDTH, is_interactive: false, shows_progress: false };
    (run(arguments, &mut input, screen), out.into_inner(), err.into_inner())
}

fn run(arguments: impl IntoIterator<Item = OsString>, input: &mut dyn BufRead, mut screen: Screen) -> u8 {
    let status = dispatch(Cli::try_parse_from(arguments), input, &mut screen);
    status.and_then(|status| screen.out.flush().map(|()| status)).unwrap_or_else(|error| {
        if error.kind() != io::ErrorKind::BrokenPipe {
            _ = writeln!(screen.err, "error: {error}");
        }
        ERROR
    })
}

fn dispatch(cli: Result<Cli, clap::Error>, input: &mut dyn BufRead, screen: &mut Screen) -> io::Result<u8> {
    let Cli { command, run, engine } = match cli {
        Ok(cli) => cli,
        Err(error) => {
            let stream = if error.use_stderr() { &mut screen.err } else { &mut screen.out };
            return write!(stream, "{}", error.render().ansi()).map(|()| error.exit_code() as u8);
        }
    };
    let page = match (command, run) {
        (Some(Command::Run(Job { run, engine })), _) => return run_file(&run, &engine, false, input, screen),
        (Some(Command::Check(Job { run, engine })), _) => return run_file(&run, &engine, true, input, screen),
        (None, Some(run)) => return run_file(&run, &engine, false, input, screen),
        (None, None) => return repl::run(Console::new(screen, &engine)?, engine.options(), input),
        (Some(Command::Help { name }), _) => help::page(name.as_deref(), screen.width),
        (Some(Command::Examples { name }), _) => help::example(name.as_deref()),
        (Some(Command::Completions { shell }), _) => {
            // The generator panics if it cannot write.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "uq", &mut script);
            return screen.out.write_all(&script).map(|()| 0);
        }
    };
    match page {
        Ok(page) => writeln!(screen.out, "{}", page.trim_end()).map(|()| 0),
        Err(error) => writeln!(screen.err, "{}", report::diagnostic(&error, true, &Sources::default())).map(|()| ERROR),
    }
}

fn run_file(
    run: &Run,
    engine: &Engine,
    claims_only: bool,
    input: &mut dyn BufRead,
    screen: &mut Screen,
) -> io::Result<u8> {
    let (mut console, file) = (Console::new(screen, engine)?, &*run.file);
    let options = Options { settings: run.settings.clone(), claims_only, ..engine.options() };
    let sources = Arc::clone(&console.sources);
    let script = match file {
        _ if Format::of(file).is_some() => None,
        _ if file == Path::new("-") => Some(sources.read("<stdin>", input)),
        _ => Some(sources.open(file)),
    };
    console.attend(|printer| {
        let mut document = json::Document::default();
        let report = &mut |event: Event| match run.json {
            true => {
                printer.count(&event);
                document.add(&event, &sources);
            }
            false => printer.event(event),
        };
        let outcome = match script {
            None => interp::summarise(file, &sources, &options, report).map_err(|error| vec![error]),
            Some(Ok(script)) => interp::run(&script, &sources, &options, report),
            Some(Err(error)) => Err(vec![unreadable(Span::default(), file, &error)]),
        };
        let errors = outcome.err().unwrap_or_default();
        if run.json {
            printer.line(document.finish(&errors, &sources).to_string().replace('\u{7f}', "\\u007f"));
        }
        printer.errors(&errors);
    })?;
    Ok(console.status)
}
