//! The command line.

mod help;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand};

use crate::diag::{Diagnostic, Sources, Span, unreadable};
use crate::import::Format;
use crate::interp::{self, Event, Options, Standing};
use crate::report::{json, save, text};

/// Expressions may be nested thousands deep. Pages of a stack cost nothing until they are used.
const STACK_BYTES: usize = 256 << 20;

#[derive(Parser)]
#[command(name = "uq", version, about, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
#[command(disable_help_subcommand = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: Option<Run>,
}

#[derive(Subcommand)]
enum Command {
    /// Run a script, or summarise a PRISM or SBML model
    Run(Run),
    /// Give only the verdicts on a script's claims
    Check(Run),
    /// Explain a built-in function, or list them all
    Help { name: Option<String> },
}

#[derive(Args)]
struct Run {
    /// A .uq script, a PRISM or SBML file, or - for standard input
    file: PathBuf,
    /// Replace a param
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
    settings: Vec<(String, String)>,
    /// Write one JSON object instead of text
    #[arg(long)]
    json: bool,
    /// The seed of a simulation that names none
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Refuse a model with more states [default: 20000000, or fewer if memory is short]
    #[arg(long, value_name = "N")]
    max_states: Option<usize>,
}

fn setting(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().to_owned(), value.to_owned()))
        .ok_or_else(|| "expected NAME=VALUE".to_owned())
}

/// Runs the command line, and gives its exit status: 0, or 1 if a claim does not hold, or 2 for an error.
pub fn main(
    arguments: impl IntoIterator<Item = OsString>,
    input: &mut (dyn Read + Send),
    out: &mut (dyn Write + Send),
    err: &mut (dyn Write + Send),
) -> u8 {
    let (run, claims_only) = match Cli::try_parse_from(arguments) {
        Ok(Cli { command: Some(Command::Check(run)), .. }) => (run, true),
        Ok(Cli { command: Some(Command::Run(run)), .. } | Cli { run: Some(run), .. }) => (run, false),
        Ok(Cli { command: Some(Command::Help { name }), .. }) => {
            let page = help::page(name.as_deref());
            _ = match &page {
                Ok(page) => writeln!(out, "{page}"),
                Err(error) => writeln!(err, "{}", text::diagnostic(error, true, &Sources::default())),
            };
            return if page.is_ok() { 0 } else { 2 };
        }
        Ok(_) => unreachable!("clap asks for a command or a file"),
        Err(error) => {
            _ = if error.use_stderr() { write!(err, "{}", error.render()) } else { write!(out, "{}", error.render()) };
            return error.exit_code() as u8;
        }
    };
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(run.threads.map_or(0, usize::from)).stack_size(STACK_BYTES).build();
    let status =
        pool.map_err(io::Error::other).and_then(|pool| pool.install(|| execute(&run, claims_only, input, out, err)));
    status.unwrap_or_else(|error| {
        if error.kind() != io::ErrorKind::BrokenPipe {
            _ = writeln!(err, "error: {error}");
        }
        2
    })
}

fn execute(
    run: &Run,
    claims_only: bool,
    input: &mut dyn Read,
    out: &mut dyn Write,
    err: &mut dyn Write,
) -> io::Result<u8> {
    let (sources, mut document) = (Sources::default(), json::Document::default());
    let (mut all_hold, mut written) = (true, Ok(()));
    let mut report = |event: Event| {
        all_hold &=
            !matches!(&event, Event::Check(check) if matches!(check.standing, Standing::Fails | Standing::Undecided));
        let result = match &event {
            _ if run.json => return document.add(&event, &sources),
            Event::Result { name, value } => writeln!(out, "{}", text::result(name, value)).and_then(|()| out.flush()),
            Event::Check(check) => writeln!(out, "{}", text::check(check)).and_then(|()| out.flush()),
            Event::Warning(warning) => writeln!(err, "{}", text::diagnostic(warning, false, &sources)),
        };
        written = std::mem::replace(&mut written, Ok(())).and(result);
    };
    let folder = run.file.parent().unwrap_or(Path::new("")).to_owned();
    let options = Options {
        settings: run.settings.clone(),
        max_states: run.max_states,
        seed: run.seed,
        claims_only,
        folder,
        writer: Some(save::write),
    };
    let errors = evaluate(&run.file, input, &sources, &options, &mut report).err().unwrap_or_default();
    written?;
    if run.json {
        serde_json::to_writer(&mut *out, &document.finish(&errors, &sources))?;
        writeln!(out)?;
    }
    out.flush()?;
    errors.iter().try_for_each(|error| writeln!(err, "{}", text::diagnostic(error, true, &sources)))?;
    Ok(if errors.is_empty() { u8::from(!all_hold) } else { 2 })
}

fn evaluate(
    file: &Path,
    input: &mut dyn Read,
    sources: &Sources,
    options: &Options,
    report: &mut dyn FnMut(Event),
) -> Result<(), Vec<Diagnostic>> {
    if Format::of(file).is_some() {
        return interp::summarise(file, sources, options, report);
    }
    let source = if file == Path::new("-") { sources.read("<stdin>", input) } else { sources.open(file) };
    interp::run(&*source.map_err(|error| vec![unreadable(Span::default(), file, &error)])?, sources, options, report)
}
