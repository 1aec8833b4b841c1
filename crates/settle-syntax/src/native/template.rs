//! Quoted strings, heredocs and template files.
//!
//! A template is first read as a flat run of pieces, because strip markers and `<<-` act on neighbours whatever their
//! nesting. The directives are paired up afterwards.

use std::ops::Range;

use settle_value::Value;

use super::cursor::{Newlines, leading_identifier, leading_newline};
use super::expression::LoopHead;
use super::template_text::{Delimiter, remove_indentation};
use super::{Parsed, Parser};
use crate::{Diagnostic, Expr, ExprKind, TemplatePart};

const DIRECTIVES: &str = "the directives are `if`, `else`, `endif`, `for` and `endfor`; write `%%{` for a plain `%{`";

pub(super) enum Piece {
    /// At most one line, except in a quoted string. A strip marker reaches no further.
    Text(String),
    Interpolation(Expr),
    Directive(Box<Directive>, Range<usize>),
}

pub(super) enum Directive {
    If(Expr),
    For(LoopHead),
    /// `else`, `endif` or `endfor`.
    End(&'static str),
}

type Pieces = std::vec::IntoIter<Piece>;

/// The directive that ended a run of parts, and its place.
type Ending = Option<(&'static str, Range<usize>)>;

impl<'a> Parser<'a> {
    pub(crate) fn whole_template(mut self) -> Result<Expr, Diagnostic> {
        let kind = self.pieces(Delimiter::EndOfText, 0).and_then(|pieces| self.assemble(pieces));
        kind.map(|kind| self.finish(kind, 0)).map_err(|error| *error)
    }

    pub(super) fn quoted_template(&mut self) -> Parsed<ExprKind> {
        let opening = self.position;
        self.advance(1);
        let pieces = self.pieces(Delimiter::Quote, opening)?;
        self.assemble(pieces)
    }

    pub(super) fn quoted_label(&mut self) -> Parsed<String> {
        let opening = self.position;
        self.advance(1);
        let text = self.text(Delimiter::Quote)?;
        if !self.eat_delimiter(Delimiter::Quote, opening, false)? {
            let help = "use plain text, with `$${` or `%%{` for those characters";
            return Err(self.error(self.position..self.position + 2, "a block label cannot be a template", help));
        }
        Ok(text)
    }

    pub(super) fn heredoc(&mut self) -> Parsed<ExprKind> {
        let (opening, is_indented) = (self.position, self.rest().starts_with("<<-"));
        let marker = self.heredoc_marker()?;
        let mut pieces = self.pieces(Delimiter::Marker(marker), opening)?;
        if is_indented {
            remove_indentation(&mut pieces);
        }
        self.assemble(pieces)
    }

    /// Reads a heredoc's first line.
    pub(super) fn heredoc_marker(&mut self) -> Parsed<&'a str> {
        let opening = self.position;
        self.advance(if self.rest().starts_with("<<-") { 3 } else { 2 });
        let marker = leading_identifier(self.rest());
        self.advance(marker.len());
        let Some(newline) = leading_newline(self.rest()).filter(|_| !marker.is_empty()) else {
            let help = "write `<<END` or `<<-END`, with nothing after it on the line";
            return Err(self.error(opening..self.position, "a heredoc must start with a marker and a newline", help));
        };
        self.advance(newline);
        Ok(marker)
    }

    fn pieces(&mut self, delimiter: Delimiter, opening: usize) -> Parsed<Vec<Piece>> {
        let mut pieces = Vec::new();
        let (mut starts_line, mut strips_next) = (true, false);
        while !self.eat_delimiter(delimiter, opening, starts_line)? {
            if self.rest().starts_with("${") || self.rest().starts_with("%{") {
                strips_next = self.sequence(&mut pieces)?;
                starts_line = false;
            } else {
                let text = self.text(delimiter)?;
                starts_line = text.ends_with('\n');
                pieces.push(Piece::Text(if strips_next { text.trim_start().to_owned() } else { text }));
                strips_next = false;
            }
        }
        Ok(pieces)
    }

    /// Reads `${…}` or `%{…}`, and tells whether it ends with a strip marker.
    fn sequence(&mut self, pieces: &mut Vec<Piece>) -> Parsed<bool> {
        let start = self.position;
        let is_directive = self.rest().starts_with('%');
        self.advance(2);
        if self.rest().starts_with('~') {
            self.advance(1);
            if let Some(Piece::Text(text)) = pieces.last_mut() {
                text.truncate(text.trim_end().len());
            }
        }
        let outer = self.set_newlines(Newlines::Ignored);
        // Templates take more stack than brackets, so they count twice.
        pieces.push(self.nested(|parser| {
            if is_directive { parser.directive(start) } else { parser.expression().map(Piece::Interpolation) }
        })?);
        let strips_next = self.eat("~}");
        if !strips_next {
            self.close("}", start + 1, "close it after one expression; write `$${` or `%%{` to keep it as plain text")?;
        }
        self.newlines = outer;
        Ok(strips_next)
    }

    fn directive(&mut self, start: usize) -> Parsed<Piece> {
        let directive = if self.eat_keyword("if") {
            Directive::If(self.expression()?)
        } else if self.eat_keyword("for") {
            Directive::For(self.loop_head("write `%{ for v in items }` or `%{ for k, v in items }`")?)
        } else if let Some(word) = ["else", "endif", "endfor"].into_iter().find(|word| self.eat_keyword(word)) {
            Directive::End(word)
        } else {
            return Err(self.unexpected("a template directive", DIRECTIVES));
        };
        Ok(Piece::Directive(Box::new(directive), start..self.position))
    }

    fn assemble(&mut self, pieces: Vec<Piece>) -> Parsed<ExprKind> {
        let is_one_piece = pieces.len() == 1;
        let (mut parts, ending) = self.parts(&mut pieces.into_iter())?;
        if let Some((word, range)) = ending {
            let help = "remove it, or add the directive that it belongs to";
            self.tolerate(self.error(range, &format!("`{word}` has nothing to end"), help))?;
        }
        if parts.len() > 1 {
            return Ok(ExprKind::Template(parts));
        }
        Ok(match parts.pop() {
            None => ExprKind::Literal(Value::string("")),
            Some(TemplatePart::Text(text)) => ExprKind::Literal(Value::string(text)),
            Some(TemplatePart::Interpolation(expr)) if is_one_piece => ExprKind::Interpolation(Box::new(expr)),
            Some(part) => ExprKind::Template(vec![part]),
        })
    }

    fn parts(&mut self, pieces: &mut Pieces) -> Parsed<(Vec<TemplatePart>, Ending)> {
        let (mut parts, mut text) = (Vec::new(), String::new());
        loop {
            let piece = pieces.next();
            if !text.is_empty() && !matches!(piece, Some(Piece::Text(_))) {
                parts.push(TemplatePart::Text(std::mem::take(&mut text).into()));
            }
            match piece {
                None => return Ok((parts, None)),
                Some(Piece::Text(more)) => text.push_str(&more),
                Some(Piece::Interpolation(expr)) => parts.push(TemplatePart::Interpolation(expr)),
                Some(Piece::Directive(directive, range)) => parts.push(match *directive {
                    Directive::End(word) => return Ok((parts, Some((word, range)))),
                    Directive::If(condition) => self.branches(condition, pieces, range)?,
                    Directive::For(LoopHead { key_name, value_name, collection }) => {
                        let (body, ending) = self.nested(|parser| parser.parts(pieces))?;
                        self.require_ending("endfor", ending, range)?;
                        TemplatePart::For { key_name, value_name, collection, body }
                    }
                }),
            }
        }
    }

    fn branches(&mut self, condition: Expr, pieces: &mut Pieces, opening: Range<usize>) -> Parsed<TemplatePart> {
        let (then, ending) = self.nested(|parser| parser.parts(pieces))?;
        let (otherwise, ending) = match ending {
            Some(("else", _)) => self.nested(|parser| parser.parts(pieces))?,
            ending => (Vec::new(), ending),
        };
        self.require_ending("endif", ending, opening)?;
        Ok(TemplatePart::If { condition, then, otherwise })
    }

    fn require_ending(&mut self, expected: &str, ending: Ending, opening: Range<usize>) -> Parsed<()> {
        let (summary, range) = match ending {
            Some((word, _)) if word == expected => return Ok(()),
            Some((word, range)) => (format!("expected `{expected}`, found `{word}`"), range),
            None => ("this directive is never ended".to_owned(), opening),
        };
        self.tolerate(self.error(range, &summary, &format!("end the open directive with `%{{ {expected} }}`")))
    }
}
