//! A stack's name is its folder, as a clean path with slashes from the working one, which is `.` itself.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use settle_engine::{in_stack, path_from_top};
use settle_syntax::{Diagnostic, Diagnostics, SourceFile, Span};
use settle_sys::paths::NATIVE;

pub(crate) const TOP: &str = ".";

/// A path from the top as one from a stack's folder.
pub fn path_from_stack(stack: &str, path: &str) -> String {
    if stack == TOP || NATIVE.is_absolute(path) {
        return path.to_owned();
    }
    format!("{}{path}", "../".repeat(stack.split('/').count()))
}

/// A folder and those above it, up to the top.
pub(crate) fn upwards(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| match folder.rsplit_once('/') {
        Some((parent, _)) => Some(parent),
        None => (*folder != TOP).then_some(TOP),
    })
}

/// The way to a stack, to which other paths can be joined.
pub(crate) fn way_to(stack: &str) -> PathBuf {
    if stack == TOP { PathBuf::new() } else { Path::new(stack).components().collect() }
}

/// With each file named by its path from the top, and not from the stack.
pub fn seen_from_top(stack: &str, diagnostics: Diagnostics) -> Diagnostics {
    let mut copies = HashMap::new();
    let mut moved = |span: &Span| {
        // The original is kept, so that no other file gets its address.
        let (_, copy) =
            copies.entry(Arc::as_ptr(&span.file)).or_insert_with(|| (span.file.clone(), copy_of(stack, span)));
        span.in_copy(copy)
    };
    diagnostics.map(|one| Diagnostic {
        labels: one.labels.iter().map(|(span, remark)| (moved(span), remark.clone())).collect(),
        ..one
    })
}

/// The same, and each names the stack.
pub fn about_stack(stack: &str, diagnostics: Diagnostics) -> Diagnostics {
    seen_from_top(stack, diagnostics).map(|one| {
        let subject = one.subject.as_ref().map_or_else(|| format!("stack {stack}"), |subject| in_stack(stack, subject));
        Diagnostic { subject: Some(subject.into()), ..one }
    })
}

pub(crate) fn span_from_top(stack: &str, span: &Span) -> Span {
    span.in_copy(&copy_of(stack, span))
}

fn copy_of(stack: &str, Span { file, .. }: &Span) -> Arc<SourceFile> {
    // A flag or the value of a variable can be a source too.
    match file.name.starts_with(['<', '-']) {
        true => file.clone(),
        false => SourceFile::new(path_from_top(stack, &file.name), file.text.as_str()),
    }
}
