//! The results of `validate -json` and `status -json`.

use serde_json::{Value as Json, json};
use settle_state::Notes;
use settle_syntax::{Diagnostic, Diagnostics, Span};

use super::members::sparse;
use crate::view::diagnostic::capitalised;

pub fn validation(diagnostics: &Diagnostics) -> Json {
    let errors = diagnostics.iter().filter(|one| one.is_error()).count();
    json!({
        "format_version": "1.0",
        "valid": errors == 0,
        "error_count": errors,
        "warning_count": diagnostics.0.len() - errors,
        "diagnostics": diagnostics.iter().map(diagnostic).collect::<Json>(),
    })
}

pub(super) fn diagnostic(diagnostic: &Diagnostic) -> Json {
    // The format has one place for all prose, and editors show nothing else.
    let remarks = diagnostic.labels.first().map(|(_, remark)| remark);
    let paragraphs = remarks.into_iter().chain([&diagnostic.detail]).chain(&diagnostic.help);
    let detail: Vec<String> = paragraphs.filter(|text| !text.is_empty()).map(|text| capitalised(text)).collect();
    sparse([
        ("severity", Some(json!(if diagnostic.is_error() { "error" } else { "warning" }))),
        ("summary", Some(json!(capitalised(&diagnostic.summary)))),
        ("detail", Some(json!(detail.join("\n\n")))),
        ("address", diagnostic.subject.as_deref().map(Json::from)),
        ("range", diagnostic.span().map(range)),
        ("snippet", snippet(diagnostic)),
    ])
}

fn range(span: &Span) -> Json {
    let position = |byte: usize| {
        let point = Span::new(&span.file, byte..byte);
        json!({ "line": point.line(), "column": point.column(), "byte": byte })
    };
    json!({ "filename": span.file.name, "start": position(span.range().start), "end": position(span.range().end) })
}

fn snippet(diagnostic: &Diagnostic) -> Option<Json> {
    let span = diagnostic.span()?;
    let values =
        diagnostic.values().map(|(traversal, statement)| json!({ "traversal": traversal, "statement": statement }));
    let (text, range) = (&span.file.text, span.range());
    let start = text.get(..range.start)?.rfind('\n').map_or(0, |newline| newline + 1);
    let end = text.get(range.end..)?.find('\n').map_or(text.len(), |newline| range.end + newline);
    Some(json!({
        "context": null,
        "code": text.get(start..end)?,
        "start_line": span.line(),
        "highlight_start_offset": range.start - start,
        "highlight_end_offset": range.end - start,
        "values": values.collect::<Json>(),
    }))
}

pub fn status(notes: &Notes) -> Json {
    let differences = |held: bool| -> Json {
        let chosen = notes.differences.iter().filter(|(_, difference)| difference.held == held);
        chosen
            .map(|(address, it)| json!({ "address": address.to_string(), "since": it.since, "paths": it.paths() }))
            .collect()
    };
    let doubts = notes.doubts.iter().map(
        |(address, it)| json!({ "address": address.to_string(), "since": it.since, "cause": it.cause.to_string() }),
    );
    json!({
        "format_version": "1.0",
        "holds": differences(true),
        "pending": differences(false),
        "doubts": doubts.collect::<Json>(),
    })
}
