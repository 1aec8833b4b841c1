//! The parser's position in the text, and the reading of single tokens.

use std::ops::Range;
use std::sync::Arc;

use super::Parsed;
use crate::mistakes::Mistakes;
use crate::{Diagnostic, MAX_NESTING, SourceFile, Span, content_start, too_deep};

/// Ties an offset in the decoded text of a JSON string to one in its file. It holds until the next escape.
#[derive(Clone, Copy)]
pub(crate) struct Shift {
    pub in_text: usize,
    pub in_file: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Newlines {
    /// In a body or an object, a newline ends the item.
    Separate,
    Ignored,
}

pub(crate) struct Parser<'a> {
    file: &'a Arc<SourceFile>,
    pub(super) text: &'a str,
    shifts: &'a [Shift],
    pub(super) position: usize,
    /// Where the last token ended. Looking ahead moves `position` past blanks, but not this.
    token_end: usize,
    pub(super) newlines: Newlines,
    depth: usize,
    /// Present in a file of attributes and blocks, where the parser goes on after a mistake.
    pub(super) mistakes: Option<Mistakes>,
    /// Where it last went on. Braces before that may have been miscounted.
    pub(super) last_skip: Option<usize>,
}

/// Whether the text can be written as a bare name.
pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && leading_identifier(text).len() == text.len()
}

pub(crate) fn leading_identifier(text: &str) -> &str {
    if !text.starts_with(|c| c == '_' || unicode_ident::is_xid_start(c)) {
        return "";
    }
    &text[..text.find(|c| c != '-' && !unicode_ident::is_xid_continue(c)).unwrap_or(text.len())]
}

pub(crate) fn leading_newline(text: &str) -> Option<usize> {
    ["\n", "\r\n"].into_iter().find(|newline| text.starts_with(newline)).map(str::len)
}

impl<'a> Parser<'a> {
    pub(crate) fn new(file: &'a Arc<SourceFile>) -> Self {
        Self::embedded(file, &file.text, &[], 0)
    }

    /// Reads text that was decoded from a part of `file`, and that already stands `depth` levels deep.
    pub(crate) fn embedded(file: &'a Arc<SourceFile>, text: &'a str, shifts: &'a [Shift], depth: usize) -> Self {
        let position = content_start(text);
        Self {
            file,
            text,
            shifts,
            position,
            token_end: position,
            newlines: Newlines::Separate,
            depth,
            mistakes: None,
            last_skip: None,
        }
    }

    pub(super) fn rest(&self) -> &'a str {
        self.text.get(self.position..).unwrap_or_default()
    }

    pub(super) fn advance(&mut self, length: usize) {
        self.position += length;
        self.token_end = self.position;
    }

    pub(super) fn span(&self, range: Range<usize>) -> Span {
        let in_file = |offset: usize| {
            let earlier = &self.shifts[..self.shifts.partition_point(|shift| shift.in_text <= offset)];
            earlier.last().map_or(offset, |shift| shift.in_file + offset - shift.in_text)
        };
        Span::new(self.file, in_file(range.start)..in_file(range.end))
    }

    /// From `start` to the end of the last token.
    pub(super) fn span_from(&self, start: usize) -> Span {
        self.span(start..self.token_end)
    }

    /// Moves to the next token, and returns the text from there on.
    pub(super) fn peek(&mut self) -> &'a str {
        loop {
            let rest = self.rest();
            let blank = match rest.as_bytes() {
                [b' ' | b'\t', ..] => Some(1),
                [b'#', ..] | [b'/', b'/', ..] => Some(rest.find('\n').unwrap_or(rest.len())),
                [b'/', b'*', ..] => rest[2..].find("*/").map(|length| length + 4),
                _ if self.newlines == Newlines::Ignored => leading_newline(rest),
                _ => None,
            };
            match blank {
                Some(length) => self.position += length,
                None => return rest,
            }
        }
    }

    /// The offset of the next token.
    pub(super) fn start(&mut self) -> usize {
        self.peek();
        self.position
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        let found = self.peek().starts_with(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    pub(super) fn eat_keyword(&mut self, keyword: &str) -> bool {
        leading_identifier(self.peek()) == keyword && self.eat(keyword)
    }

    /// Skips any newlines, and tells whether there was one.
    pub(super) fn eat_newlines(&mut self) -> bool {
        let mut found = false;
        while let Some(length) = leading_newline(self.peek()) {
            self.position += length;
            found = true;
        }
        found
    }

    pub(super) fn eat_identifier(&mut self) -> Option<&'a str> {
        let name = leading_identifier(self.peek());
        (!name.is_empty()).then(|| {
            self.advance(name.len());
            name
        })
    }

    pub(super) fn identifier(&mut self, expected: &str, help: &str) -> Parsed<&'a str> {
        self.eat_identifier().ok_or_else(|| self.unexpected(expected, help))
    }

    pub(super) fn expect(&mut self, token: &str, help: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"), help)) }
    }

    /// Reads the bracket that closes the one at `opening`.
    pub(super) fn close(&mut self, bracket: &str, opening: usize, help: &str) -> Parsed<()> {
        if self.peek().is_empty() {
            return Err(self.unclosed(bracket, opening));
        }
        self.expect(bracket, help)
    }

    /// Parses something one level deeper.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_NESTING {
            return Err(self.refuse_depth());
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Sets the meaning of newlines, and returns the one to restore after the closing bracket.
    pub(super) fn set_newlines(&mut self, newlines: Newlines) -> Newlines {
        std::mem::replace(&mut self.newlines, newlines)
    }

    fn refuse_depth(&self) -> Box<Diagnostic> {
        too_deep(&self.span(self.position..self.position + 1)).into()
    }

    pub(super) fn error(&self, range: Range<usize>, summary: &str, help: &str) -> Box<Diagnostic> {
        Diagnostic::error(summary).at(&self.span(range)).help(help).into()
    }

    pub(super) fn unclosed(&self, bracket: &str, opening: usize) -> Box<Diagnostic> {
        self.error(opening..opening + 1, "this bracket is never closed", &format!("add the matching `{bracket}`"))
    }

    /// An error at the next token. Habits from other languages get their own advice.
    pub(super) fn unexpected(&mut self, expected: &str, help: &str) -> Box<Diagnostic> {
        let rest = self.peek();
        let start = self.position;
        if rest.starts_with("/*") {
            return self.error(start..start + 2, "this comment is never closed", "end it with `*/`");
        }
        let length = leading_identifier(rest).len().max(rest.chars().next().map_or(0, char::len_utf8));
        let (found, help) = match &rest[..length] {
            "" => ("the end of the text".to_owned(), help),
            _ if leading_newline(rest).is_some() => ("the end of the line".to_owned(), help),
            token @ ("'" | "`" | "“" | "”") => {
                (format!("`{token}`"), "write strings between straight double quotes")
            }
            ";" => ("`;`".to_owned(), "separate arguments with newlines, and items of a list with commas"),
            "$" => ("`$`".to_owned(), "outside a string, write the expression without `${` and `}`"),
            token @ ("&" | "|" | "^") => (format!("`{token}`"), "the logical operators are `&&`, `||` and `!`"),
            "\"" => ("a string".to_owned(), help),
            token => (format!("`{}`", token.escape_debug()), help),
        };
        self.error(start..start + length, &format!("expected {expected}, found {found}"), help)
    }
}
