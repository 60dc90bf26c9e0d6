//! The examples and their data, which are part of the program so that they work in any folder.

use std::path::Path;

/// A path that starts with this names a bundled file.
pub const PREFIX: &str = "uq:";

macro_rules! files {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../examples/", $path)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "bursting_gene.uq",
    "call_centre.uq",
    "credit_rating.uq",
    "disk_array.uq",
    "double_well.uq",
    "epidemic.uq",
    "erlang_a.uq",
    "gene_switch.uq",
    "genetic_oscillator.uq",
    "infinite_server.uq",
    "ising_sampler.uq",
    "posterior.uq",
    "pump_log.uq",
    "raid6.uq",
    "self_repressor.uq",
    "server.uq",
    "staffing.uq",
    "paper/changed_rates.uq",
    "paper/changed_waits.uq",
    "paper/euler_scheme.uq",
    "paper/exclusion.uq",
    "paper/hypercube.uq",
    "paper/mm_infinity.uq",
    "paper/ornstein_uhlenbeck.uq",
    "data/pump_log.csv",
    "data/subscribers.csv",
    "prism/disks.sm",
    "sbml/self_repressor.xml",
];

/// The name and the text of each. A script's name has no extension.
pub fn files() -> impl Iterator<Item = (&'static str, &'static str)> + Clone {
    FILES.iter().map(|&(path, text)| (path.rsplit('/').next().unwrap_or(path).trim_end_matches(".uq"), text))
}

pub fn file(name: &str) -> Option<&'static str> {
    files().find(|(own, _)| *own == name.trim_end_matches(".uq")).map(|(_, text)| text)
}

/// The name that follows the prefix, if the path has it.
pub fn name_in(path: &Path) -> Option<&str> {
    path.to_str()?.strip_prefix(PREFIX)
}
