//! Errors and warnings, with the source lines that they point at.

use std::collections::{HashMap, HashSet};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use settle_syntax::{Diagnostic, Diagnostics, Severity, Span};

use super::wording::listed;
use crate::style::{BOLD, CYAN, RED, YELLOW, paint};

pub fn warnings(diagnostics: &Diagnostics) -> String {
    of_severity(diagnostics, Severity::Warning, true)
}

pub fn of_severity(diagnostics: &Diagnostics, severity: Severity, consolidates: bool) -> String {
    if !consolidates {
        let mut seen = HashSet::new();
        let rendered = diagnostics.iter().filter(|one| one.severity == severity).map(render);
        return rendered.filter(|text| seen.insert(text.clone())).collect();
    }
    let with_repeats = |(first, repeats): &(&Diagnostic, Vec<&Span>)| match repeats.as_slice() {
        [] => render(first),
        _ => format!("{}(also at {})\n", render(first), visible(&listed(repeats))),
    };
    fold(diagnostics, severity).iter().map(with_repeats).collect()
}

/// One line for each warning, as `-compact-warnings` asks.
pub fn compact_warnings(diagnostics: &Diagnostics) -> String {
    let line = |(first, repeats): &(&Diagnostic, Vec<&Span>)| {
        let subject = first.subject.as_ref().map(|subject| format!(", with {}", visible(subject))).unwrap_or_default();
        let places = first.span().map(|span| format!(" ({})", listed([&span].into_iter().chain(repeats))));
        format!("{}{subject}{}\n", headline(first), visible(&places.unwrap_or_default()))
    };
    let lines: String = fold(diagnostics, Severity::Warning).iter().map(line).collect();
    if lines.is_empty() { lines } else { format!("\n{lines}") }
}

/// Each diagnostic, with the other places that have the same thing to say about the same subject.
fn fold(diagnostics: &Diagnostics, severity: Severity) -> Vec<(&Diagnostic, Vec<&Span>)> {
    let mut folded: Vec<(&Diagnostic, Vec<&Span>)> = Vec::new();
    let (mut positions, mut places) = (HashMap::new(), HashSet::new());
    for one in diagnostics.iter().filter(|one| one.severity == severity) {
        let position = *positions.entry((&one.summary, &one.subject, &one.detail)).or_insert(folded.len());
        let new_place = one.span().filter(|span| places.insert((position, &span.file.name, span.range())));
        match folded.get_mut(position) {
            Some((_, repeats)) => repeats.extend(new_place),
            None => folded.push((one, Vec::new())),
        }
    }
    folded
}

fn render(diagnostic: &Diagnostic) -> String {
    let mut text = format!("\n{}\n", headline(diagnostic));
    if let Some(subject) = &diagnostic.subject {
        text += &format!("  with {}\n", visible(subject));
    }
    let level = if diagnostic.is_error() { Level::ERROR } else { Level::WARNING };
    text += &excerpt(level, &diagnostic.labels);
    for (traversal, statement) in diagnostic.values() {
        text += &format!("  {} {}\n", paint(BOLD, visible(traversal)), visible(statement));
    }
    if !diagnostic.labels.is_empty() && !diagnostic.detail.is_empty() {
        text.push('\n');
    }
    for line in visible(diagnostic.detail.trim_end()).lines() {
        text += format!("  {line}").trim_end();
        text.push('\n');
    }
    if let Some(help) = &diagnostic.help {
        text += &format!("  {} {}\n", paint(CYAN.bold(), "help:"), visible(help.trim_end()).replace('\n', "\n  "));
    }
    text
}

pub(super) fn headline(diagnostic: &Diagnostic) -> String {
    let (colour, word) = if diagnostic.is_error() { (RED, "Error:") } else { (YELLOW, "Warning:") };
    format!("{} {}", paint(colour.bold(), word), paint(BOLD, visible(&capitalised(&diagnostic.summary))))
}

/// Control characters as their Unicode pictures, so that a provider or a file cannot command the terminal.
/// The renderer of excerpts does the same to its own text.
fn visible(text: &str) -> String {
    let picture = |character: char| match character {
        '\n' | '\t' => character,
        '\0'..' ' => char::from_u32(u32::from('␀') + u32::from(character)).unwrap_or(char::REPLACEMENT_CHARACTER),
        '\x7f' => '␡',
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.replace("\r\n", "\n").chars().map(picture).collect()
}

/// Leaves alone a text that starts with an address, a file name or settle's own name.
pub fn capitalised(text: &str) -> String {
    let first_word = text.split(' ').next().unwrap_or_default().trim_end_matches([',', ':']);
    match text.split_at_checked(1) {
        Some((first, rest)) if first_word != "settle" && first_word.bytes().all(|byte| byte.is_ascii_lowercase()) => {
            first.to_uppercase() + rest
        }
        _ => text.to_owned(),
    }
}

/// The lines that the labels point at. The first label is the one at fault.
fn excerpt(level: Level<'_>, labels: &[(Span, String)]) -> String {
    if labels.is_empty() {
        return String::new();
    }
    let kinds = [AnnotationKind::Primary].into_iter().chain(std::iter::repeat(AnnotationKind::Context));
    let labels: Vec<_> = labels.iter().zip(kinds).collect();
    let neighbours =
        labels.chunk_by(|((a, _), _), ((b, _), _)| a.file.name == b.file.name && a.file.text == b.file.text);
    let snippets = neighbours.filter_map(|labels| {
        let spans = || labels.iter().map(|((span, _), _)| span);
        let earliest = spans().min_by_key(|span| span.range().start)?;
        let (text, last) = (&earliest.file.text, spans().map(|span| span.range().end).max()?);
        // The renderer measures every line that it is given, so it gets only those that matter.
        let start = text.get(..earliest.range().start)?.rfind('\n').map_or(0, |newline| newline + 1);
        let end = text.get(last..)?.find('\n').map_or(text.len(), |newline| last + newline + 1);
        let annotations = labels.iter().map(|((span, remark), kind)| {
            let annotation = kind.span(span.range().start - start..span.range().end - start);
            annotation.label((!remark.is_empty()).then_some(remark.as_str()))
        });
        let snippet = Snippet::source(text.get(start..end)?).line_start(earliest.line());
        Some(snippet.path(earliest.file.name.as_str()).annotations(annotations))
    });
    let rendered = Renderer::styled().render(&[Group::with_level(level).elements(snippets)]);
    format!("{}\n", rendered.trim_matches('\n'))
}
