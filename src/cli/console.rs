//! Prints what the workers find as they find it, and shows how far they have come.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use nu_ansi_term::Style;

use super::arguments::Engine;
use crate::context::Workers;
use crate::diag::{Diagnostic, Sources};
use crate::interp::{Event, Standing};
use crate::report::{self, printable, text};

/// Exit statuses.
const UNPROVED: u8 = 1;
pub const ERROR: u8 = 2;

/// The columns of output that does not go to a terminal.
pub const WIDTH: usize = 110;
/// Work that has been silent for this long gets a progress bar.
const PATIENCE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

pub fn terminal_width() -> usize {
    let size = io::stdout().is_terminal().then(|| crossterm::terminal::size().ok()).flatten();
    size.filter(|size| size.0 > 0).map_or(WIDTH, |(columns, _)| columns.into())
}

/// The streams take out colours if they are not wanted.
pub struct Screen<'a> {
    pub out: &'a mut dyn Write,
    pub err: &'a mut dyn Write,
    pub width: usize,
    pub is_interactive: bool,
    pub shows_progress: bool,
}

pub struct Console<'a, 's> {
    pub screen: &'a mut Screen<'s>,
    pub sources: Arc<Sources>,
    /// The worst so far.
    pub status: u8,
    workers: Workers,
}

/// A worker's way to the screen.
pub struct Printer<'a> {
    lines: SyncSender<Line>,
    sources: &'a Sources,
    width: usize,
    status: &'a mut u8,
}

enum Line {
    Out(String),
    Err(String),
}

impl<'a, 's> Console<'a, 's> {
    pub fn new(screen: &'a mut Screen<'s>, engine: &Engine) -> io::Result<Self> {
        Ok(Console {
            screen,
            sources: Arc::default(),
            status: 0,
            workers: Workers::new(engine.threads.map(usize::from))?,
        })
    }

    pub fn interruption(&self) -> Arc<AtomicBool> {
        Arc::clone(self.workers.interruption())
    }

    /// Has the workers do some work, and waits for it. If the screen fails, the work is interrupted.
    pub fn attend(&mut self, work: impl FnOnce(&mut Printer) + Send) -> io::Result<()> {
        let Console { screen, sources, status, workers } = self;
        let (lines, printed) = sync_channel(256);
        let mut printer = Printer { lines, sources, width: screen.width, status };
        workers.interruption().store(false, Ordering::Relaxed);
        let outcome = workers.pool.in_place_scope(|scope| {
            scope.spawn(move |_| work(&mut printer));
            let (mut last_word, mut bar, printed) = (Instant::now(), None, printed);
            let mut listen = || loop {
                let next = match printed.try_recv() {
                    Ok(line) => Ok(line),
                    Err(_) => screen.out.flush().map(|()| printed.recv_timeout(TICK))?,
                };
                match next {
                    Ok(line) => {
                        (last_word, bar) = (Instant::now(), None);
                        screen.print(&line)?;
                    }
                    Err(RecvTimeoutError::Disconnected) => return Ok(()),
                    Err(RecvTimeoutError::Timeout) if screen.shows_progress && last_word.elapsed() >= PATIENCE => {
                        let fresh =
                            || ProgressBar::new_spinner().with_elapsed(PATIENCE).with_finish(ProgressFinish::AndClear);
                        show_progress(bar.get_or_insert_with(fresh), workers);
                        // At the end of the line, the echo of Ctrl-C would wrap, and leave the bar behind.
                        write!(screen.err, "\r")?;
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                }
            };
            listen().inspect_err(|_: &io::Error| workers.interruption().store(true, Ordering::Relaxed))
        });
        outcome.and_then(|()| screen.out.flush())
    }
}

fn show_progress(bar: &ProgressBar, workers: &Workers) {
    let stage = workers.stage();
    let template = match stage.as_ref().map(|stage| stage.total) {
        Some(Some(_)) => "{spinner} {msg} {bar:30} {percent}%  {elapsed}",
        Some(None) => "{spinner} {msg}: {human_pos}  {elapsed}",
        None => "{spinner} {msg}  {elapsed}",
    };
    bar.set_style(ProgressStyle::with_template(template).expect("the template is well formed"));
    bar.update(|state| {
        state.set_len(stage.as_ref().and_then(|stage| stage.total).unwrap_or(0));
        state.set_pos(stage.as_ref().map_or(0, |stage| stage.done()));
    });
    bar.set_message(stage.map_or("working", |stage| stage.doing));
}

impl Screen<'_> {
    fn print(&mut self, line: &Line) -> io::Result<()> {
        match line {
            Line::Out(text) => writeln!(self.out, "{text}"),
            // The two streams often go to one place, where their order matters.
            Line::Err(text) => self.out.flush().and_then(|()| writeln!(self.err, "{text}")),
        }
    }
}

impl Printer<'_> {
    pub fn width(&self) -> usize {
        self.width
    }

    /// Sending fails only once the screen has, and that is reported.
    fn send(&self, line: Line) {
        _ = self.lines.send(line);
    }

    pub fn line(&self, text: String) {
        self.send(Line::Out(text));
    }

    /// Takes an event into the exit status, without printing it.
    pub fn count(&mut self, event: &Event) {
        if matches!(event, Event::Check(check) if matches!(check.standing, Standing::Fails | Standing::Undecided)) {
            *self.status = UNPROVED.max(*self.status);
        }
    }

    pub fn event(&mut self, event: Event) {
        self.count(&event);
        self.send(match &event {
            Event::Result { name, value } => Line::Out(text::result(name, value, self.width)),
            Event::Check(check) => Line::Out(text::check(check)),
            Event::Warning(warning) => Line::Err(report::diagnostic(warning, false, self.sources)),
            Event::Note(note) => Line::Err(Style::new().dimmed().paint(printable(note)).to_string()),
        });
    }

    pub fn errors(&mut self, errors: &[Diagnostic]) {
        for error in errors {
            *self.status = ERROR;
            self.send(Line::Err(report::diagnostic(error, true, self.sources)));
        }
    }
}
