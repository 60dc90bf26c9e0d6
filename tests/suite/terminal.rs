//! The program on a real pseudo-terminal, whose screen is emulated.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use pty_process::blocking::{Command, Pty, open};

use crate::common::{QUEUE, folder, uq};

const PROGRAM: &str = env!("CARGO_BIN_EXE_uq");
/// Only so that a failure ends. Nothing here measures speed.
const GIVE_UP: Duration = Duration::from_secs(120);
/// Many minutes of work.
const ENDLESS: &str = "simulate(queue, n, time = 1e6, paths = 10000)";
const WHERE_IS_THE_CURSOR: &[u8] = b"\x1b[6n";

struct Terminal {
    pty: Arc<Pty>,
    child: Child,
    output: Receiver<Vec<u8>>,
    screen: vt100::Parser,
    /// All the bytes so far.
    seen: Vec<u8>,
}

impl Terminal {
    fn start(folder: &str, arguments: &[&str], variables: &[(&str, &str)]) -> Terminal {
        let (pty, other_end) = open().unwrap();
        pty.resize(pty_process::Size::new(200, 120)).unwrap();
        let command = Command::new(PROGRAM).args(arguments).env_clear().env("TERM", "xterm").env("HOME", folder);
        let child = command.envs(variables.iter().copied()).current_dir(folder).spawn(other_end).unwrap();
        let (pty, (sender, output)) = (Arc::new(pty), channel());
        let reader = Arc::clone(&pty);
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = (&*reader).read(&mut bytes) {
                _ = sender.send(bytes[..count].to_vec());
            }
        });
        let screen = vt100::Parser::new(200.try_into().unwrap(), 120.try_into().unwrap(), 0);
        Terminal { pty, child, output, screen, seen: Vec::new() }
    }

    fn prompt(folder: &str) -> Terminal {
        let mut terminal = Terminal::start(folder, &[], &[]);
        terminal.wait_for_prompt("uq> ");
        terminal
    }

    fn press(&mut self, keys: &str) {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    fn wait_until(&mut self, what: &str, is_so: impl Fn(&vt100::Screen) -> bool) {
        while !is_so(self.screen.screen()) {
            let Ok(bytes) = self.output.recv_timeout(GIVE_UP) else {
                panic!("waited for {what:?}, but the screen is:\n{}", self.screen.screen().contents());
            };
            for byte in bytes {
                self.screen.process(&[byte]);
                self.seen.push(byte);
                if self.seen.ends_with(WHERE_IS_THE_CURSOR) {
                    let (row, column) = self.screen.screen().cursor_position();
                    self.press(&format!("\x1b[{};{}R", row + 1, column + 1));
                }
            }
        }
    }

    #[track_caller]
    fn wait_for(&mut self, text: &str) {
        self.wait_until(text, |screen| screen.contents().contains(text));
    }

    /// Until this is all that is before the cursor.
    #[track_caller]
    fn wait_for_prompt(&mut self, line: &str) {
        self.wait_until(line, |screen| {
            let (row, column) = screen.cursor_position();
            !screen.hide_cursor() && screen.contents_between(row, 0, row, column) == line
        });
    }

    /// Types a line, and waits for some new text and then the next prompt.
    #[track_caller]
    fn enter(&mut self, line: &str, answer: &str) {
        self.press(&format!("{line}\r"));
        self.wait_for(answer);
        self.wait_for_prompt("uq> ");
    }

    fn has_colour(&self) -> bool {
        let screen = self.screen.screen();
        (0..200).any(|row| (0..120).any(|column| screen.cell(row, column).unwrap().fgcolor() != vt100::Color::Default))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn a_whole_conversation() {
    let folder = folder("conversation");
    let mut terminal = Terminal::prompt(&folder);

    terminal.enter("param service = 3", "service = 3");
    terminal.press("generator queue {\r");
    terminal.wait_for_prompt("... ");
    terminal
        .press("state n: 0..1 = 0\rjump arrive: n -> 1 at 1 when n == 0\rjump serve: n -> 0 at service when n == 1\r");
    terminal.enter("}", "... }");
    terminal.enter("show busy = mean(queue, n)", "busy = 0.25");
    assert!(terminal.has_colour());

    terminal.enter("mean(queue, m)", "`m` is not defined");
    terminal.enter("service = 4", "updated `queue` and `busy`");
    terminal.enter("busy", "busy = 0.2");

    // A built-in, a name, a jump of that model, and a named argument.
    for (keys, line) in [
        ("bou\t", "bound("),
        ("que\t", "bound(queue"),
        (", count(arr\t", "bound(queue, count(arrive"),
        ("), rat\t", "bound(queue, count(arrive), rates = "),
    ] {
        terminal.press(keys);
        terminal.wait_for_prompt(&format!("uq> {line}"));
    }
    terminal.enter("50%).range", "to 1.2");

    terminal.press(&format!("{ENDLESS}\r"));
    terminal.wait_for("drawing paths");
    terminal.press("\x03");
    terminal.wait_for("error: interrupted");
    terminal.wait_for_prompt("uq> ");
    assert!(!terminal.screen.screen().contents().contains("drawing paths"));
    terminal.press("half typed");
    terminal.wait_for_prompt("uq> half typed");
    terminal.press("\x03");
    terminal.wait_for_prompt("uq> ");
    terminal.enter("states(queue)", "states(queue) = 2");

    terminal.enter(":save work.uq", "saved work.uq");
    terminal.press("\x04");
    assert!(terminal.child.wait().unwrap().success());
    let saved = uq(&[&format!("{folder}/work.uq")], "");
    assert_eq!(saved.status, 0);
    insta::assert_snapshot!(std::fs::read_to_string(format!("{folder}/work.uq")).unwrap() + &saved.out);

    let mut terminal = Terminal::prompt(&folder);
    terminal.press("\x1b[A");
    terminal.wait_for_prompt("uq> :save work.uq");
}

#[test]
fn colour_follows_the_terminal_and_no_color() {
    let folder = folder("colour");
    std::fs::write(format!("{folder}/a.uq"), "check 1 < 2\nshow log(0)").unwrap();
    for (variables, is_coloured) in [(&[][..], true), (&[("NO_COLOR", "1")], false)] {
        let mut terminal = Terminal::start(&folder, &["a.uq"], variables);
        terminal.wait_for("╰────");
        assert_eq!(terminal.has_colour(), is_coloured);
    }
    let mut terminal = Terminal::start(&folder, &[], &[("NO_COLOR", "1")]);
    terminal.wait_for_prompt("uq> ");
    terminal.enter("check 1 < 2", "holds");
    assert!(!terminal.has_colour());
    let piped = std::process::Command::new(PROGRAM).arg("a.uq").env_clear().current_dir(folder).output().unwrap();
    assert!(piped.stdout.starts_with(b"holds") && piped.stderr.starts_with(b"error") && !piped.stderr.contains(&0x1b));
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let file = format!("{}/a.uq", folder("closed_pipe"));
    std::fs::write(&file, format!("{QUEUE}{}show {ENDLESS}", "show 1..100\n".repeat(1000))).unwrap();
    let mut child =
        std::process::Command::new(PROGRAM).arg(file).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    assert_eq!(String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap(), "");
}

#[test]
fn loading_a_file_again_forgets_what_it_no_longer_says() {
    let folder = folder("reload");
    let mut terminal = Terminal::prompt(&folder);
    std::fs::write(format!("{folder}/a.uq"), "let gone = 1\nshow a = 2\ncheck a == 2").unwrap();
    terminal.enter(":load a.uq", "holds");
    terminal.enter("show b = 10 * a", "b = 20");
    std::fs::write(format!("{folder}/a.uq"), "show a = 3").unwrap();
    terminal.enter(":load a.uq", "updated `b`");
    terminal.enter(":save b.uq", "saved");
    assert_eq!(std::fs::read_to_string(format!("{folder}/b.uq")).unwrap(), "show a = 3\nshow b = 10 * a\n");
}
