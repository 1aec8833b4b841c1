//! Going on after a mistake. Brackets tell where the faulty item ends, and indentation does where they don't add up.

use super::cursor::{Newlines, leading_identifier};
use super::template_text::{Delimiter, closing_line};
use super::{Parsed, Parser, leading_number};
use crate::{Body, Diagnostic, MAX_NESTING};

const SYMBOLS: &str = "=,.:?!<>+-*/%";

/// What the skipped text is inside of.
#[derive(Clone, Copy)]
enum Enclosure<'a> {
    /// With the bracket that closes it.
    Brackets(char),
    /// With the offset at which it opens.
    Template(Delimiter<'a>, usize),
}

impl<'a> Parser<'a> {
    /// Notes a mistake after which the text still makes sense. Only in a lone expression or template is it the end.
    pub(super) fn tolerate(&mut self, error: Box<Diagnostic>) -> Parsed<()> {
        let Some(mistakes) = &mut self.mistakes else { return Err(error) };
        mistakes.note(*error);
        Ok(())
    }

    pub(super) fn note(&mut self, error: Diagnostic) {
        if let Some(mistakes) = &mut self.mistakes {
            mistakes.note(error);
        }
    }

    /// After a mistake in the header of a block with labels, moves into its body if that clearly is one.
    /// Returns where the body opens.
    pub(super) fn enter_body(&mut self, start: usize) -> Option<usize> {
        let failed_at = self.position;
        let line = self.rest().lines().next().unwrap_or_default().trim_end();
        if line.ends_with('{') && !line.ends_with("${") && !line.contains('=') {
            self.advance(line.len());
        } else if !(self.eat_newlines() && (self.eat("{") || self.indentation(self.position) > self.indentation(start)))
        {
            self.position = failed_at;
            return None;
        }
        self.last_skip = Some(self.position);
        Some(failed_at)
    }

    /// Moves to the item after the faulty one at `start`, reading again from `from` to learn which brackets are open.
    /// Bad characters, escapes and strings on the way are mistakes of their own.
    pub(super) fn skip_item(&mut self, start: usize, from: usize) {
        let (failed_at, own) = (std::mem::replace(&mut self.position, from), self.indentation(start));
        self.newlines = Newlines::Separate;
        let (mut open, mut is_indented) = (Vec::new(), own > 0);
        while !self.rest().is_empty() {
            if open.len() > MAX_NESTING || self.mistakes.as_ref().is_some_and(|mistakes| mistakes.is_full()) {
                self.advance(self.rest().len());
            } else if let Some(Enclosure::Template(delimiter, opening)) = open.last().copied() {
                self.skip_text(delimiter, opening, &mut open);
            } else if !self.eat_newlines() {
                self.skip_token(&mut open);
            } else if let Some((level, marker)) = innermost_heredoc(&open) {
                if let Some(length) = closing_line(self.rest(), marker) {
                    self.advance(length);
                    open.truncate(level);
                }
            } else {
                let (next, indentation) = (self.rest(), self.indentation(self.position));
                is_indented |= indentation > own;
                let follows = match next.chars().next() {
                    _ if indentation > own => false,
                    Some('}') => indentation < own || (open.is_empty() && !is_indented),
                    Some(']' | ')') => false,
                    _ => open.is_empty() || (is_indented && may_start_item(next)),
                };
                if follows && self.position >= failed_at {
                    break;
                }
            }
        }
        self.last_skip = Some(self.position);
    }

    fn skip_token(&mut self, open: &mut Vec<Enclosure<'a>>) {
        let (rest, start) = (self.peek(), self.position);
        let Some(first) = rest.chars().next() else { return };
        let word = leading_identifier(rest).len().max(leading_number(rest).len());
        let mut length = first.len_utf8();
        match first {
            _ if word > 0 => length = word,
            '(' => open.push(Enclosure::Brackets(')')),
            '[' => open.push(Enclosure::Brackets(']')),
            '{' => open.push(Enclosure::Brackets('}')),
            '"' => open.push(Enclosure::Template(Delimiter::Quote, start)),
            ')' | ']' | '}' => {
                let mut closers = open.iter().rev().map_while(|enclosure| match enclosure {
                    Enclosure::Brackets(closer) => Some(*closer),
                    Enclosure::Template(..) => None,
                });
                let closed = closers.position(|closer| closer == first).map_or(0, |inner| inner + 1);
                open.truncate(open.len() - closed);
            }
            '<' if rest.starts_with("<<") => {
                let marker = self.heredoc_marker().ok();
                return open.extend(marker.map(|marker| Enclosure::Template(Delimiter::Marker(marker), start)));
            }
            '&' | '|' if rest[1..].starts_with(first) => length = 2,
            '~' if rest.starts_with("~}") => {}
            _ if SYMBOLS.contains(first) && !rest.starts_with("/*") => {}
            _ => {
                let error = self.unexpected("a name, a value or an operator", "remove it, or put it in a string");
                self.note(*error);
                if rest.starts_with("/*") {
                    length = rest.len();
                }
            }
        }
        self.advance(length);
    }

    fn skip_text(&mut self, delimiter: Delimiter<'a>, opening: usize, open: &mut Vec<Enclosure<'a>>) {
        match self.eat_delimiter(delimiter, opening, self.text[..self.position].ends_with('\n')) {
            Ok(true) => drop(open.pop()),
            Ok(false) if self.rest().starts_with("${") || self.rest().starts_with("%{") => {
                self.advance(2);
                open.push(Enclosure::Brackets('}'));
            }
            Ok(false) => drop(self.text(delimiter)),
            Err(error) => {
                // One that began on an earlier line was only mistaken for a string.
                if !self.text[opening..self.position].contains('\n') {
                    self.note(*error);
                }
                let outside = innermost_heredoc(open).map_or(0, |(level, _)| level + 1);
                let outermost = open[outside..].iter().position(|it| matches!(it, Enclosure::Template(..)));
                open.truncate(outermost.map_or(0, |level| outside + level));
            }
        }
    }

    /// The blanks at the start of the line that has `offset`.
    pub(super) fn indentation(&self, offset: usize) -> usize {
        let before = &self.text[..offset];
        let line = &before[before.rfind('\n').map_or(0, |newline| newline + 1)..];
        line.len() - line.trim_start_matches([' ', '\t']).len()
    }

    /// Keeps the items without a mistake. One that is out of line may be the rest of a block that closed too early.
    pub(super) fn keep_intact(&self, body: &mut Body) {
        let Some(mistakes) = self.mistakes.as_ref().filter(|mistakes| !mistakes.is_empty()) else { return };
        let starts = body.blocks.iter().map(|it| &it.header).chain(body.attributes.iter().map(|it| &it.name_span));
        let margin = starts.map(|span| span.range().start).min().map_or(0, |first| self.indentation(first));
        body.blocks.retain(|block| {
            let range = block.header.range().start..block.body.span.range().end;
            !mistakes.touch(range.clone()) && [range.start, range.end].iter().all(|at| self.indentation(*at) == margin)
        });
        body.attributes.retain(|attribute| {
            let range = attribute.name_span.to(&attribute.value.span).range();
            !mistakes.touch(range.clone()) && self.indentation(range.start) == margin
        });
    }
}

/// Whether a line starts with a name that is no part of an expression. `fmt` may put such a part at the item's margin.
fn may_start_item(line: &str) -> bool {
    let name = leading_identifier(line);
    !name.is_empty() && !line[name.len()..].starts_with(['.', ',', '(', '[', ')', ']'])
}

/// Its level and its marker.
fn innermost_heredoc<'a>(open: &[Enclosure<'a>]) -> Option<(usize, &'a str)> {
    open.iter().enumerate().rev().find_map(|(level, enclosure)| match enclosure {
        Enclosure::Template(Delimiter::Marker(marker), _) => Some((level, *marker)),
        _ => None,
    })
}
