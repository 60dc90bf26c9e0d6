//! An error or a warning, with the line that it is about.

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, MietteError, MietteSpanContents, Severity,
    SourceCode, SourceSpan, SpanContents, ThemeStyles,
};

use super::printable;
use crate::diag::{Diagnostic, Sources, Span};

/// More of a source line than this is not worth quoting.
const MAX_QUOTED: usize = 400;

pub fn diagnostic(diagnostic: &Diagnostic, is_error: bool, sources: &Sources) -> String {
    let (heading, span) = (if is_error { "error" } else { "warning" }, diagnostic.span());
    let mut message = MietteDiagnostic::new(printable(diagnostic.message())).with_severity(Severity::Advice);
    message.help = diagnostic.help().map(printable);
    let mut theme = GraphicalTheme { styles: ThemeStyles::ansi(), ..GraphicalTheme::unicode_nocolor() };
    theme.styles.advice = if is_error { theme.styles.error } else { theme.styles.warning }.bold();
    theme.styles.highlights = vec![theme.styles.advice];
    theme.characters.advice = format!("{heading}:");
    let report = if span == Span::default() {
        miette::Report::new(message)
    } else {
        let (source, range) = (sources.of(span), span.range());
        let (line, column) = source.position(span);
        let line_start = source.text[..range.start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = source.text[range.start..].find('\n').map_or(source.text.len(), |at| range.start + at);
        if line_end - line_start > MAX_QUOTED {
            message.message = format!("{}:{line}:{column}: {}", printable(&source.name), message.message);
            miette::Report::new(message)
        } else {
            // Only the line itself is quoted. Each byte that a terminal would obey becomes a space, which keeps the places.
            let blanked = |c: char| {
                if printable(&c.to_string()).starts_with('\\') && !matches!(c, '\\' | '\t') {
                    " ".repeat(c.len_utf8())
                } else {
                    c.into()
                }
            };
            let text = source.text[line_start..line_end].chars().map(blanked).collect::<String>() + " ";
            let width = (range.end.min(line_end) - range.start).max(1);
            let label = LabeledSpan::new(diagnostic.label().map(printable), range.start - line_start, width);
            let quoted = QuotedLine { name: printable(&source.name), text, line, column };
            miette::Report::new(message.with_label(label)).with_source_code(quoted)
        }
    };
    let mut rendered = String::new();
    let handler =
        GraphicalReportHandler::new_themed(theme).with_context_lines(0).with_wrap_lines(false).with_links(false);
    handler.render_report(&mut rendered, report.as_ref()).expect("writing to a string cannot fail");
    rendered.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

/// One whole line of a file, whatever part of it is asked for. `line` and `column` count from 1.
struct QuotedLine {
    name: String,
    text: String,
    line: usize,
    column: usize,
}

impl SourceCode for QuotedLine {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let (name, bytes) = (self.name.clone(), self.text.as_bytes());
        Ok(Box::new(MietteSpanContents::new_named(
            name,
            bytes,
            (0..bytes.len()).into(),
            self.line - 1,
            self.column - 1,
            1,
        )))
    }
}
