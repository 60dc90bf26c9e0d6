//! The prompt: statements and commands, from a keyboard or a pipe.

mod commands;
mod completion;
mod editor;

use std::io::{self, BufRead, Read};
use std::sync::{Arc, Mutex};

use reedline::Signal;

use super::console::{Console, terminal_width};
use crate::cache::lock;
use crate::diag::MAX_SOURCE_BYTES;
use crate::interp::{Options, Session};
use crate::syntax::is_unfinished;
use crate::syntax::tokens::open_brackets;

struct Repl<'a, 's> {
    console: Console<'a, 's>,
    options: Options,
    /// The editor looks in it for names to complete, while nothing runs.
    session: Arc<Mutex<Session>>,
    lines_read: usize,
    has_quit: bool,
}

/// Gives the exit status. From a pipe, that is as for a script, although an error does not stop it.
pub fn run(console: Console, options: Options, input: &mut dyn BufRead) -> io::Result<u8> {
    let session = Arc::new(Mutex::new(Session::new(&console.sources, &options)));
    let mut repl = Repl { console, options, session, lines_read: 0, has_quit: false };
    let status = match repl.console.screen.is_interactive {
        true => repl.converse().map(|()| 0),
        false => repl.read_all(input).map(|()| repl.console.status),
    };
    // Values can be nested too deeply to drop on this thread's stack.
    let Repl { mut console, session, .. } = repl;
    console.attend(|_| drop(session)).and(status)
}

/// `depth` is the number of brackets that are open.
fn is_complete(input: &str, depth: isize) -> bool {
    commands::parse(input).is_some() || (depth <= 0 && !is_unfinished(input))
}

impl Repl<'_, '_> {
    fn converse(&mut self) -> io::Result<()> {
        signal_hook::flag::register(signal_hook::consts::SIGINT, self.console.interruption())?;
        let mut editor = editor::new(Arc::clone(&self.session));
        let version = env!("CARGO_PKG_VERSION");
        writeln!(self.console.screen.err, "uq {version}. `:help` explains the prompt, and Ctrl-D leaves it.")?;
        while !self.has_quit {
            match editor.read_line(&editor::Prompt)? {
                Signal::Success(input) => {
                    // A history that cannot be written is no reason to stop.
                    _ = editor.sync_history();
                    self.console.screen.width = terminal_width();
                    self.lines_read = 0;
                    self.take("<prompt>", &input)?;
                }
                Signal::CtrlD => break,
                _ => {}
            }
        }
        Ok(())
    }

    fn read_all(&mut self, input: &mut dyn BufRead) -> io::Result<()> {
        let (mut pending, mut line, mut depth) = (String::new(), Vec::new(), 0);
        while !self.has_quit && input.take(MAX_SOURCE_BYTES).read_until(b'\n', &mut line)? > 0 {
            let text = encoding_rs::UTF_8.decode_with_bom_removal(&line).0;
            if (pending.len() + line.len()) as u64 >= MAX_SOURCE_BYTES {
                return Err(io::Error::other(format!(
                    "a statement is longer than the limit of {} MiB",
                    MAX_SOURCE_BYTES >> 20
                )));
            }
            (pending, depth) = (pending + &text, depth + open_brackets(&text));
            // A comment waits for the statement that it is about.
            if !text.trim_start().starts_with('#') && is_complete(&pending, depth) {
                self.take("<stdin>", &std::mem::take(&mut pending))?;
                depth = 0;
            }
            line.clear();
        }
        self.take("<stdin>", &pending)
    }

    fn take(&mut self, origin: &str, input: &str) -> io::Result<()> {
        let lines_before = self.lines_read;
        self.lines_read += input.lines().count();
        if input.trim().is_empty() {
            return Ok(());
        }
        let sources = Arc::clone(&self.console.sources);
        let Repl { console, options, session, has_quit, .. } = self;
        console.attend(|printer| {
            let session = &mut *lock(session);
            let outcome = match commands::parse(input) {
                Some((name, argument)) => {
                    commands::Scope { session, sources: &sources, options, printer, has_quit }.obey(name, argument)
                }
                None => {
                    session.enter(&sources.add_part(origin, input, lines_before), &mut |event| printer.event(event))
                }
            };
            printer.errors(&outcome.err().unwrap_or_default());
        })
    }
}
