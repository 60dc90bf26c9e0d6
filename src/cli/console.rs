//! Prints what the workers find as they find it, and shows how far they have come.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use nu_ansi_term::Style;

use super::arguments::Engine;
use crate::context::{Stage, Workers};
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
const BAR_COLUMNS: usize = 70;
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
            let (mut last_word, mut has_bar, printed) = (Instant::now(), false, printed);
            let mut listen = || loop {
                let next = match printed.try_recv() {
                    Ok(line) => Ok(line),
                    Err(_) => screen.out.flush().map(|()| printed.recv_timeout(TICK))?,
                };
                if matches!(next, Err(RecvTimeoutError::Timeout)) {
                    if screen.shows_progress && last_word.elapsed() >= PATIENCE {
                        screen.overwrite(&progress(workers.stage().as_deref(), last_word.elapsed()))?;
                        has_bar = true;
                    }
                    continue;
                }
                if std::mem::take(&mut has_bar) {
                    screen.overwrite("")?;
                }
                let Ok(line) = next else { return Ok(()) };
                last_word = Instant::now();
                screen.print(&line)?;
            };
            listen().inspect_err(|_: &io::Error| workers.interruption().store(true, Ordering::Relaxed))
        });
        outcome.and_then(|()| screen.out.flush())
    }
}

fn progress(stage: Option<&Stage>, elapsed: Duration) -> String {
    let spinner = ['⠋', '⠙', '⠸', '⠴', '⠦', '⠇'][(elapsed.as_millis() / TICK.as_millis()) as usize % 6];
    let doing = match stage {
        Some(stage @ Stage { total: Some(total), .. }) => {
            let percent = (100.0 * stage.done() as f64 / *total as f64).min(100.0) as usize;
            format!("{} {:░<25} {percent}%", stage.doing, "█".repeat(percent / 4))
        }
        Some(stage) => format!("{}: {}", stage.doing, stage.done()),
        None => "working".to_owned(),
    };
    format!("{spinner} {doing}  {} s", elapsed.as_secs())
}

impl Screen<'_> {
    /// Replaces the line of the progress bar. The cursor never rests at the right edge, where the echo of Ctrl-C would
    /// wrap and leave the bar behind.
    fn overwrite(&mut self, text: &str) -> io::Result<()> {
        let room = self.width.saturating_sub(1).min(BAR_COLUMNS);
        self.err.write_all(format!("\r{text:room$.room$}\r").as_bytes())
    }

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
