//! The mistakes after the first. The nesting is in doubt by then, so only tokens and their neighbours are judged.

use std::sync::Arc;

use super::reader::Reader;
use crate::mistakes::Mistakes;
use crate::{Diagnostic, Diagnostics, SourceFile};

#[derive(Clone, Copy, PartialEq)]
enum Previous {
    Nothing,
    Opening,
    Comma(usize),
    Colon,
    Value,
}

pub(super) fn all_mistakes(file: &Arc<SourceFile>, first: Diagnostic) -> Diagnostics {
    let (mut mistakes, mut next) = (Mistakes::default(), Some(first));
    while let Some(error) = next.filter(|_| !mistakes.is_full()) {
        let offset = error.span().map_or(file.text.len(), |span| span.range().start);
        mistakes.note(error);
        let next_line = file.text[offset..].find('\n').map(|newline| offset + newline + 1);
        next = next_line.and_then(|position| Reader { file, position }.check_tokens().err());
    }
    mistakes.into_diagnostics()
}

impl Reader<'_> {
    fn check_tokens(&mut self) -> Result<(), Diagnostic> {
        let mut previous = Previous::Nothing;
        while let Some(first) = self.peek().bytes().next() {
            let start = self.position;
            previous = match (previous, first) {
                (Previous::Comma(comma), b'}' | b']') => return Err(self.trailing_comma(comma)),
                (Previous::Nothing | Previous::Value, b',') => Previous::Comma(start),
                (Previous::Nothing | Previous::Value, b':') => Previous::Colon,
                (Previous::Nothing | Previous::Value | Previous::Opening, b'}' | b']') => Previous::Value,
                (Previous::Value, _) => {
                    return Err(self.error("expected `,` or `:`", "put `:` after a name, and `,` between items"));
                }
                (_, b'{' | b'[') => Previous::Opening,
                (_, b'"') => self.decode_string().map(|_| Previous::Value)?,
                _ => match self.scalar() {
                    Ok(_) => Previous::Value,
                    // A line that starts no better than the last one went on is not JSON at all.
                    Err(_) if previous == Previous::Nothing => return Ok(()),
                    Err(error) => return Err(error),
                },
            };
            self.position = self.position.max(start + 1);
        }
        Ok(())
    }
}
