//! The syntax errors of one file.

use std::ops::{Range, RangeInclusive};

use crate::{Diagnostic, Diagnostics};

/// A file with more is likely not configuration at all.
const MOST_MISTAKES: usize = 100;

/// Each with its line. A line has one at most, since a second mostly follows from the first.
#[derive(Default)]
pub(crate) struct Mistakes(Vec<(RangeInclusive<usize>, Diagnostic)>);

impl Mistakes {
    pub fn note(&mut self, error: Diagnostic) {
        let (text, offset) = error.span().map_or(("", 0), |span| (&*span.file.text, span.range().start));
        if self.is_full() || self.0.iter().any(|(line, _)| line.contains(&offset)) {
            return;
        }
        let start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
        let end = text[offset..].find('\n').map_or(text.len(), |newline| offset + newline);
        self.0.push((start..=end, error));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= MOST_MISTAKES
    }

    /// Whether one of the lines of `range` has a mistake.
    pub fn touch(&self, range: Range<usize>) -> bool {
        self.0.iter().any(|(line, _)| *line.start() <= range.end && range.start <= *line.end())
    }

    /// In the order of the file.
    pub fn into_diagnostics(mut self) -> Diagnostics {
        self.0.sort_by_key(|(line, _)| *line.start());
        if self.is_full()
            && let Some((_, last)) = self.0.last_mut()
        {
            last.detail = format!("No more than {MOST_MISTAKES} mistakes of a file are listed.");
        }
        self.0.into_iter().map(|(_, error)| error).collect()
    }
}
