//! Runs the command line in this process.

use serde_json::Value;

pub struct Output {
    pub status: u8,
    pub out: String,
    pub err: String,
}

pub fn uq(arguments: &[&str], input: &str) -> Output {
    let (status, out, err) = uq::cli::capture(["uq"].iter().chain(arguments).map(Into::into), input.as_bytes());
    let err = String::from_utf8(err).unwrap();
    assert!(!err.contains("internal error"), "{err}\n{input}");
    Output { status, out: String::from_utf8(out).unwrap(), err }
}

/// What a terminal would show, and the exit status unless that is 0.
pub fn transcript(arguments: &[&str], input: &str) -> String {
    let Output { status, out, err } = uq(arguments, input);
    format!("{out}{err}{}", if status == 0 { String::new() } else { format!("exit status {status}") })
}

/// The JSON of a script that must run to its end.
#[track_caller]
pub fn json(script: &str) -> Value {
    let output = uq(&["run", "-", "--json"], script);
    assert!(output.status < 2, "{}\n{script}", output.err);
    serde_json::from_str(&output.out).unwrap()
}

pub fn ends(number: &Value) -> (f64, f64) {
    let end = |name: &str| number[name].as_f64().or_else(|| number[name].as_str()?.parse().ok());
    end("lo").zip(end("hi")).unwrap_or_else(|| panic!("{number} is not a number"))
}

/// Asserts a certified enclosure of `expected`, which was itself rounded, of at most that relative width.
#[track_caller]
pub fn assert_encloses(number: &Value, expected: f64, width: f64) {
    let ((lo, hi), slack) = (ends(number), 1e-13 * expected.abs());
    assert_eq!(number["status"], "certified");
    assert!(lo <= expected + slack && expected - slack <= hi, "{number} misses {expected}");
    assert!(hi - lo <= width * expected.abs(), "{number} is too wide for {expected}");
}

/// A file for one test, in the build's own scratch folder.
pub fn scratch(name: &str, contents: impl AsRef<[u8]>) -> String {
    let path = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, contents).unwrap();
    path
}

/// An empty folder for one test.
pub fn folder(name: &str) -> String {
    let path = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    _ = std::fs::remove_dir_all(&path);
    std::fs::create_dir_all(&path).unwrap();
    path
}

pub const QUEUE: &str = "generator queue {
  param arrival = 2
  state n: 0..3 = 0
  jump arrive: n -> n + 1 at arrival when n < 3
  jump serve: n -> n - 1 at 3 when n > 0
}
";

/// A test for each row, which snapshots the transcript of a model and a script.
macro_rules! told {
    ($($name:ident: $model:expr, $script:literal;)*) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!($crate::common::transcript(&["-"], &format!("{}{}", $model, $script)));
        }
    )*};
}
