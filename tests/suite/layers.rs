//! The invariants of `ARCHITECTURE.md` that can be read off the source.

use std::fs;
use std::path::Path;

/// A module may use only those of earlier rows. In a row that is `true`, it may also use those before it in that row.
const LAYERS: &[(&[&str], bool)] = &[
    (&["bundle", "cache", "context", "diag", "interval", "quantity", "linalg"], true),
    (&["syntax", "expr"], false),
    (&["model", "jit"], true),
    (&["check", "import", "prove", "chain", "simulate"], false),
    (&["bounds"], false),
    (&["query"], false),
    (&["interp"], false),
    (&["report"], false),
    (&["api", "cli"], false),
];

/// The path below `src` and the text of each file of the library, other than its tests.
fn sources(folder: &Path) -> Vec<(String, String)> {
    let read = |path: &Path| match path.strip_prefix("src").unwrap().to_str().unwrap().replace('\\', "/") {
        _ if path.is_dir() => sources(path),
        name if name.ends_with("tests.rs") || name == "lib.rs" || name == "main.rs" => Vec::new(),
        name => vec![(name, fs::read_to_string(path).unwrap())],
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| read(&entry.unwrap().path())).collect()
}

fn files_with(needle: &str) -> Vec<String> {
    sources(Path::new("src")).into_iter().filter(|(_, text)| text.contains(needle)).map(|(name, _)| name).collect()
}

fn place(module: &str) -> (usize, usize) {
    let found = LAYERS
        .iter()
        .enumerate()
        .find_map(|(row, (names, _))| Some((row, names.iter().position(|name| *name == module)?)));
    found.unwrap_or_else(|| panic!("`{module}` is in no layer"))
}

#[test]
fn no_module_uses_a_higher_layer() {
    for (file, text) in sources(Path::new("src")) {
        let own = place(file.split(['/', '.']).next().unwrap());
        assert!(!text.contains("crate::{") && !text.contains("super::super"), "{file} hides what it uses");
        for rest in text.split("crate::").skip(1) {
            let used = place(rest.split(|c: char| !c.is_alphanumeric()).next().unwrap());
            let is_allowed = used == own || used.0 < own.0 || (used < own && LAYERS[own.0].1);
            assert!(is_allowed, "{file} uses crate::{}", rest.lines().next().unwrap());
        }
    }
}

#[test]
fn only_a_certificate_makes_a_certified_number() {
    let makers = files_with("Quantity::certified");
    assert!(makers.len() > 1);
    for file in makers {
        assert!(file.starts_with("quantity/") || file.ends_with("/certify.rs"), "{file} certifies a number");
    }
    // The interpreter hands a model's own constants back to the script, with their status kept beside them.
    assert_eq!(files_with("Quantity::given"), ["interp/value.rs"]);
}

#[test]
fn unsafe_code_is_only_in_the_jit() {
    assert!(files_with("unsafe").iter().all(|file| file.starts_with("jit/")));
}

#[test]
fn the_library_never_prints() {
    for call in ["print!(", "println!(", "dbg!(", "io::stdout", "io::stderr"] {
        assert!(files_with(call).iter().all(|file| file.starts_with("cli/")), "{call}");
    }
}
