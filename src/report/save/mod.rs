//! A value as a file, which is written whole or not at all.

mod csv;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::json;
use super::picture::{png, svg};
use crate::diag::listed;
use crate::interp::Shown;
use crate::interp::figure::{Figure, Request};

/// Writes a value, given the claims that have been assumed.
type Encoder = fn(&Shown, &[String], &mut dyn Write) -> io::Result<()>;

/// Each extension, and what writes it.
const FORMATS: [(&str, Encoder); 4] = [
    ("csv", |value, assumptions, out| csv::write(data(value), assumptions, out)),
    ("json", |value, assumptions, out| write_json(data(value), assumptions, out)),
    ("svg", |value, _, out| out.write_all(picture(value)?.as_bytes())),
    ("png", |value, _, out| out.write_all(&png::render(&picture(value)?)?)),
];

pub fn write(value: &Shown, path: &Path, assumptions: &[String]) -> io::Result<()> {
    let is_named = |extension: &str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
    let (_, encode) = FORMATS.into_iter().find(|(extension, _)| is_named(extension)).ok_or_else(|| {
        let known = FORMATS.map(|(extension, _)| format!(".{extension}"));
        io::Error::other(format!("its name must end in {}", listed(known, "or")))
    })?;
    replace(path, |out| encode(value, assumptions, out))
}

fn data(value: &Shown) -> &Shown {
    if let Shown::Plot(plot) = value { &plot.data } else { value }
}

fn picture(value: &Shown) -> io::Result<String> {
    if let Shown::Plot(plot) = value {
        return Ok(svg::draw(&plot.figure));
    }
    let figure = Figure::of(value, Request::default()).map_err(|error| io::Error::other(error.message()))?;
    Ok(svg::draw(&figure))
}

/// Gives a file new contents, or else leaves it as it was.
pub fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // A link is followed, not replaced.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let earlier = fs::metadata(&path).ok();
    match &earlier {
        _ if !folder.is_dir() => return Err(io::Error::other("its folder does not exist")),
        Some(earlier) if !earlier.is_file() => return Err(io::Error::other("something else has that name")),
        Some(earlier) if earlier.permissions().readonly() => return Err(io::Error::other("it is read-only")),
        _ => {}
    }

    // The draft takes the name only once it is complete, and is removed if it never is.
    let draft = tempfile::Builder::new().prefix(".uq").make_in(folder, |draft| File::create_new(draft))?;
    earlier.map_or(Ok(()), |earlier| draft.as_file().set_permissions(earlier.permissions()))?;
    let mut out = BufWriter::new(draft.as_file());
    fill(&mut out)?;
    out.into_inner()?.sync_all()?;
    draft.persist(path).map(drop).map_err(|failure| failure.error)
}

/// A list gets a line for each item, so that a long one is never held whole.
fn write_json(value: &Shown, assumptions: &[String], out: &mut dyn Write) -> io::Result<()> {
    let Shown::List(items) = value else { return writeln!(out, "{:#}", json::result(value, assumptions)) };
    write!(out, "[")?;
    for (k, item) in items.iter().enumerate() {
        write!(out, "{}\n  {}", if k == 0 { "" } else { "," }, json::result(item, assumptions))?;
    }
    writeln!(out, "\n]")
}
