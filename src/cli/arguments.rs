//! What may be written on the command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueHint};

use crate::interp::Options;
use crate::report::save;

const AFTER_HELP: &str = "With no file, uq starts a prompt. For a first look, try:\n  uq examples server | uq run -";

#[derive(Parser)]
#[command(name = "uq", version, about, after_help = AFTER_HELP)]
#[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
#[command(mut_arg("file", |file| file.required(false)))]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub run: Option<Run>,
    #[command(flatten)]
    pub engine: Engine,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a script, or summarise a PRISM or SBML model
    Run(Job),
    /// Give only the verdicts on a script's claims
    Check(Job),
    /// Explain a built-in function or a keyword, or list them all
    Help { name: Option<String> },
    /// Print a bundled example, or list them all
    Examples { name: Option<String> },
    /// Print a script that completes these arguments in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Job {
    #[command(flatten)]
    pub run: Run,
    #[command(flatten)]
    pub engine: Engine,
}

#[derive(Args)]
pub struct Run {
    /// A .uq script, a PRISM or SBML file, or - for standard input
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: PathBuf,
    /// Replace a param
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting, requires = "file")]
    pub settings: Vec<(String, String)>,
    /// Write one JSON object instead of text
    #[arg(long, requires = "file")]
    pub json: bool,
}

#[derive(Args)]
pub struct Engine {
    /// The seed of a simulation that names none
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Refuse a model with more states [default: 20000000, or fewer if memory is short]
    #[arg(long, value_name = "N")]
    max_states: Option<usize>,
}

impl Engine {
    pub fn options(&self) -> Options {
        Options { max_states: self.max_states, seed: self.seed, writer: Some(save::write), ..Options::default() }
    }
}

fn setting(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(name, value)| (name.trim().to_owned(), value.to_owned()))
        .ok_or_else(|| "expected NAME=VALUE".to_owned())
}
