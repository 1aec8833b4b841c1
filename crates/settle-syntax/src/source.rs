//! Source files and ranges within them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// A file's text under the name that messages use for it.
pub struct SourceFile {
    pub name: String,
    pub text: String,
}

impl SourceFile {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into() })
    }
}

/// A byte range of a file. It holds the file, so a diagnostic can be rendered anywhere.
#[derive(Clone)]
pub struct Span {
    pub file: Arc<SourceFile>,
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(file: &Arc<SourceFile>, range: Range<usize>) -> Self {
        let clamp = |offset: usize| u32::try_from(file.text.floor_char_boundary(offset)).unwrap_or(u32::MAX);
        Self { file: file.clone(), start: clamp(range.start), end: clamp(range.end.max(range.start)) }
    }

    /// The same range of a copy of its file, which may have another name.
    pub fn in_copy(&self, file: &Arc<SourceFile>) -> Span {
        Span::new(file, self.range())
    }

    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn text(&self) -> &str {
        self.file.text.get(self.range()).unwrap_or_default()
    }

    /// From the start of this span to the end of a later one in the same file.
    pub fn to(&self, last: &Span) -> Span {
        Span::new(&self.file, self.start as usize..last.end as usize)
    }

    /// Whether all of `inner` lies within this span.
    pub fn contains(&self, inner: &Span) -> bool {
        Arc::ptr_eq(&self.file, &inner.file) && self.start <= inner.start && inner.end <= self.end
    }

    /// The line on which the span starts, counted from 1.
    pub fn line(&self) -> usize {
        self.text_before().bytes().filter(|byte| *byte == b'\n').count() + 1
    }

    /// The character at which the span starts in its line, counted from 1.
    pub fn column(&self) -> usize {
        self.text_before().chars().rev().take_while(|c| *c != '\n').count() + 1
    }

    fn text_before(&self) -> &str {
        self.file.text.get(..self.start as usize).unwrap_or_default()
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.range() == other.range() && self.file.name == other.file.name
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.name, self.line())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}:{}", self.column())
    }
}
