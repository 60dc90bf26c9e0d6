//! The texts that have been read, and places in them.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, RwLock};

use crate::bundle;

/// A longer script or model file is refused.
pub const MAX_SOURCE_BYTES: u64 = 64 << 20;

/// A stretch of one source, in bytes. The default is nowhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    source: u32,
    start: u32,
    end: u32,
}

impl Span {
    /// From the start of `self` to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end.max(self.start), ..self }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A script or model file, under the name that messages give it.
#[derive(Debug)]
pub struct Source {
    id: u32,
    pub name: String,
    pub text: String,
    /// Where the relative paths in it start, if it is a file.
    folder: Option<PathBuf>,
    /// The lines that came before it, if it is one part of a longer input.
    lines_before: usize,
    line_starts: Vec<usize>,
}

impl Source {
    /// The text of a file, which must have at most `max_bytes`.
    pub fn read_text(path: &Path, max_bytes: u64) -> io::Result<String> {
        if let Some(name) = bundle::name_in(path) {
            return bundle::file(name).map(str::to_owned).ok_or(io::ErrorKind::NotFound.into());
        }
        let file = std::fs::File::open(path)?;
        if file.metadata()?.len() > max_bytes { Err(too_long(max_bytes)) } else { decoded(file, max_bytes) }
    }

    pub fn span(&self, start: usize, end: usize) -> Span {
        Span { source: self.id, start: start as u32, end: end as u32 }
    }

    pub fn is_file(&self) -> bool {
        self.folder.is_some()
    }

    pub fn is_same_file(&self, other: &Source) -> bool {
        self.is_file() && other.is_file() && self.name == other.name
    }

    /// The file that a path in it means.
    pub fn resolve(&self, path: &str) -> PathBuf {
        self.folder
            .as_ref()
            .filter(|_| !path.starts_with(bundle::PREFIX))
            .map_or(path.into(), |folder| folder.join(path))
    }

    /// The line and column at which `span` starts, counted from 1.
    pub fn position(&self, span: Span) -> (usize, usize) {
        let start = span.range().start;
        let line = self.line_starts.partition_point(|&line_start| line_start <= start);
        (self.lines_before + line, self.text[self.line_starts[line - 1]..start].chars().count() + 1)
    }
}

/// Every source of a run. A [`Span`] is an index into these.
#[derive(Debug, Default)]
pub struct Sources(RwLock<Vec<Arc<Source>>>);

impl Sources {
    pub fn add(&self, name: &str, text: &str) -> Arc<Source> {
        self.add_part(name, text, 0)
    }

    pub fn add_part(&self, name: &str, text: &str, lines_before: usize) -> Arc<Source> {
        self.insert(name, text, None, lines_before)
    }

    /// The text of the file at `path`.
    pub fn add_file(&self, path: &Path, text: &str) -> Arc<Source> {
        self.insert(&path.to_string_lossy(), text, Some(path.parent().unwrap_or(Path::new("")).to_owned()), 0)
    }

    fn insert(&self, name: &str, text: &str, folder: Option<PathBuf>, lines_before: usize) -> Arc<Source> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).to_owned();
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let mut sources = self.0.write().expect("nothing panics while adding a source");
        let (id, name) = (sources.len() as u32 + 1, name.to_owned());
        let source = Arc::new(Source { id, name, text, folder, lines_before, line_starts });
        sources.push(Arc::clone(&source));
        source
    }

    pub fn read(&self, name: &str, reader: impl Read) -> io::Result<Arc<Source>> {
        Ok(self.add(name, &decoded(reader, MAX_SOURCE_BYTES)?))
    }

    pub fn open(&self, path: &Path) -> io::Result<Arc<Source>> {
        Ok(self.add_file(path, &Source::read_text(path, MAX_SOURCE_BYTES)?))
    }

    pub fn of(&self, span: Span) -> Arc<Source> {
        Arc::clone(&self.0.read().expect("nothing panics while adding a source")[span.source as usize - 1])
    }

    /// The name of its source, its line and its column, unless it is nowhere.
    pub fn place(&self, span: Span) -> Option<(String, usize, usize)> {
        let source = (span != Span::default()).then(|| self.of(span))?;
        let (line, column) = source.position(span);
        Some((source.name.clone(), line, column))
    }

    /// The file that a path means, if it is written at `span`.
    pub fn resolve(&self, path: &str, span: Span) -> PathBuf {
        self.of(span).resolve(path)
    }

    /// The text at `span`, on one line.
    pub fn quote(&self, span: Span) -> String {
        self.of(span).text[span.range()].lines().map(str::trim).collect::<Vec<_>>().join(" ")
    }
}

fn decoded(reader: impl Read, max_bytes: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    reader.take(max_bytes + 1).read_to_end(&mut bytes)?;
    match bytes.len() as u64 > max_bytes {
        true => Err(too_long(max_bytes)),
        false => Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned()),
    }
}

fn too_long(max_bytes: u64) -> io::Error {
    io::Error::other(format!("it is longer than the limit of {} MiB", max_bytes >> 20))
}
