//! Attributes and blocks.

use super::{Parsed, Parser};
use crate::ast::repeated_attributes;
use crate::mistakes::Mistakes;
use crate::{Attribute, Block, Body, Diagnostics, Label};

const ITEM_FORMS: &str = "write an argument as `name = value`, and a block as `kind \"label\" { … }`";

impl Parser<'_> {
    /// Where there are mistakes, the body has only the items without any.
    pub(crate) fn file_body(mut self, errors: &mut Diagnostics) -> Body {
        self.mistakes = Some(Mistakes::default());
        let mut body = self.items(None);
        self.keep_intact(&mut body);
        errors.extend(self.mistakes.into_iter().flat_map(Mistakes::into_diagnostics));
        body
    }

    /// Reads up to the brace that closes the one at `opening`, or else to the end of the file.
    fn items(&mut self, opening: Option<usize>) -> Body {
        let (mut attributes, mut blocks) = (Vec::new(), Vec::new());
        let mut has_stray_text = false;
        let (mut margin, mut is_overrun) = (None, false);
        while !self.eat_body_end(opening, is_overrun) {
            let (start, indentation) = (self.position, self.indentation(self.position));
            is_overrun |=
                indentation < *margin.get_or_insert(indentation) && opening.is_some_and(|at| self.is_sure_since(at));
            let read = match self.eat_identifier() {
                Some(name) if self.peek().starts_with('=') => self.attribute(name, start).map(|it| attributes.push(it)),
                Some(name) => self.block(name, start).map(|it| blocks.push(it)),
                None => {
                    self.skip_stray_text(std::mem::replace(&mut has_stray_text, true));
                    continue;
                }
            };
            let (error, from) = match read {
                Err(error) => (error, start),
                Ok(()) if self.eat_newlines() || self.peek().is_empty() => continue,
                Ok(()) => {
                    let help = "put each argument and block on a line of its own";
                    (self.unexpected("the end of the line", help), self.position)
                }
            };
            self.note(*error);
            self.skip_item(start, from);
        }
        repeated_attributes(&attributes).for_each(|error| self.note(error));
        Body { attributes, blocks, span: self.span_from(opening.unwrap_or(0)) }
    }

    /// Moves to the next item, or past the end of the body. Tells whether it was the end.
    /// A body `is_overrun` if an item stood to the left of its first, before any mistake could have cost it its brace.
    fn eat_body_end(&mut self, opening: Option<usize>, is_overrun: bool) -> bool {
        self.eat_newlines();
        if !self.peek().is_empty() {
            return opening.is_some() && self.eat("}");
        }
        if let Some(opening) = opening.filter(|opening| is_overrun || self.is_sure_since(*opening)) {
            self.note(*self.unclosed("}", opening));
            self.last_skip = Some(self.position);
        }
        true
    }

    /// Whether every brace after `offset` was counted.
    fn is_sure_since(&self, offset: usize) -> bool {
        self.last_skip.is_none_or(|skip| skip <= offset)
    }

    /// More such text in one body, or a brace that is left over after a mistake, has the same cause.
    fn skip_stray_text(&mut self, is_repeated: bool) {
        let is_left_over = self.last_skip.is_some() && self.rest().starts_with('}');
        if !is_repeated && !is_left_over {
            let error = self.unexpected("an argument or a block", ITEM_FORMS);
            self.note(*error);
        }
        self.skip_item(self.position, self.position);
    }

    fn attribute(&mut self, name: &str, start: usize) -> Parsed<Attribute> {
        let name_span = self.span_from(start);
        self.expect("=", "a block on one line holds one argument at most; otherwise start a new line after `{`")?;
        Ok(Attribute { name: name.into(), name_span, value: self.expression()?, from_json: false })
    }

    fn block(&mut self, kind: &str, start: usize) -> Parsed<Block> {
        let has_label = self.peek().starts_with('"');
        let (labels, opening) = match self.labels() {
            Ok(labels) => (labels, None),
            Err(error) if !has_label => return Err(error),
            Err(error) => {
                let Some(opening) = self.enter_body(start) else { return Err(error) };
                self.note(*error);
                (Vec::new(), Some(opening))
            }
        };
        let header = self.span_from(start);
        let body = match opening {
            Some(opening) => self.nested(|parser| Ok(parser.items(Some(opening))))?,
            None => self.braced_body()?,
        };
        Ok(Block { kind: kind.into(), labels, body, header })
    }

    fn braced_body(&mut self) -> Parsed<Body> {
        let opening = self.start();
        self.advance(1);
        if self.eat_newlines() || self.peek().is_empty() || self.peek().starts_with('}') {
            self.nested(|parser| Ok(parser.items(Some(opening))))
        } else {
            self.one_line_body(opening)
        }
    }

    /// Reads up to the opening brace.
    fn labels(&mut self) -> Parsed<Vec<Label>> {
        let mut labels = Vec::new();
        while !self.peek().starts_with('{') {
            let start = self.position;
            let text = if self.peek().starts_with('"') {
                self.quoted_label()?.into()
            } else {
                self.identifier(if labels.is_empty() { "`=` or `{`" } else { "`{`" }, ITEM_FORMS)?.into()
            };
            labels.push(Label { text, span: self.span_from(start) });
        }
        Ok(labels)
    }

    fn one_line_body(&mut self, opening: usize) -> Parsed<Body> {
        let start = self.start();
        let name = self.identifier("an argument", ITEM_FORMS)?;
        let attribute = self.attribute(name, start)?;
        self.close("}", opening, "a block on one line holds one argument at most, and must close on that line")?;
        Ok(Body { attributes: vec![attribute], blocks: Vec::new(), span: self.span_from(opening) })
    }
}
