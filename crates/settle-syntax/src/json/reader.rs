//! JSON text to expressions. Unlike a general JSON library, it keeps places and repeated keys.

use std::sync::Arc;

use settle_value::{Number, Type, Value};

use crate::native::{Parser, Shift};
use crate::{Diagnostic, Expr, ExprKind, JsonString, MAX_NESTING, SourceFile, Span, content_start, too_deep};

pub(super) struct Reader<'a> {
    pub file: &'a Arc<SourceFile>,
    pub position: usize,
}

pub(super) struct DecodedString {
    pub text: String,
    pub shifts: Vec<Shift>,
}

impl<'a> Reader<'a> {
    pub fn document(file: &'a Arc<SourceFile>) -> Result<Expr, Diagnostic> {
        let mut reader = Self { file, position: content_start(&file.text) };
        let root = reader.value(0)?;
        if !reader.peek().is_empty() {
            return Err(
                reader.error("there is more text after the JSON value", "remove it, or check the brackets before it")
            );
        }
        Ok(root)
    }

    /// Decodes again a string that was read before.
    pub fn string_at(span: &'a Span) -> Result<DecodedString, Diagnostic> {
        Self { file: &span.file, position: span.range().start }.decode_string()
    }

    fn rest(&self) -> &'a str {
        self.file.text.get(self.position..).unwrap_or_default()
    }

    pub fn peek(&mut self) -> &'a str {
        let rest = self.rest().trim_start_matches([' ', '\t', '\r', '\n']);
        self.position = self.file.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.peek().starts_with(token);
        if found {
            self.position += token.len();
        }
        found
    }

    pub fn error(&self, summary: &str, help: &str) -> Diagnostic {
        Diagnostic::error(summary).at(&Span::new(self.file, self.position..self.position + 1)).help(help)
    }

    fn value(&mut self, depth: usize) -> Result<Expr, Diagnostic> {
        let first = self.peek().bytes().next();
        let start = self.position;
        if depth >= MAX_NESTING {
            return Err(too_deep(&Span::new(self.file, start..start + 1)));
        }
        let kind = match first {
            Some(b'{') => self.sequence("}", |reader| reader.property(depth + 1)).map(ExprKind::Object),
            Some(b'[') => self.sequence("]", |reader| reader.value(depth + 1)).map(ExprKind::Tuple),
            Some(b'"') => self.string(depth),
            _ => self.scalar().map(ExprKind::Literal),
        }?;
        Ok(Expr { kind, span: Span::new(self.file, start..self.position) })
    }

    fn sequence<T>(
        &mut self,
        closing: &str,
        item: impl Fn(&mut Self) -> Result<T, Diagnostic>,
    ) -> Result<Vec<T>, Diagnostic> {
        self.position += 1;
        let mut items = Vec::new();
        while !self.eat(closing) {
            if !items.is_empty() {
                self.separator(closing)?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn separator(&mut self, closing: &str) -> Result<(), Diagnostic> {
        let comma = self.position;
        if !self.eat(",") {
            return Err(self.error(
                &format!("expected `,` or `{closing}`"),
                "separate items with commas, and close every bracket",
            ));
        }
        if self.peek().starts_with(closing) {
            return Err(self.trailing_comma(comma));
        }
        Ok(())
    }

    pub fn trailing_comma(&mut self, comma: usize) -> Diagnostic {
        self.position = comma;
        self.error("JSON allows no comma after the last item", "remove the comma")
    }

    fn property(&mut self, depth: usize) -> Result<(Expr, Expr), Diagnostic> {
        const FORM: &str = r#"write a property as `"name": value`, and a comment as `"//": "text"`"#;
        if !self.peek().starts_with('"') {
            return Err(self.error("expected a property name in double quotes", FORM));
        }
        let key = self.value(depth)?;
        if !self.eat(":") {
            return Err(self.error("expected `:` after the property name", FORM));
        }
        Ok((key, self.value(depth)?))
    }

    pub fn scalar(&mut self) -> Result<Value, Diagnostic> {
        let rest = self.rest();
        let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c)).unwrap_or(rest.len());
        let value = match &rest[..length] {
            "null" => Some(Value::null(Type::Dynamic)),
            word @ ("true" | "false") => Some(Value::bool(word == "true")),
            word if is_json_number(word) => Number::parse(word).map(Value::number),
            _ => None,
        };
        let help = "write an object, an array, a string in double quotes, a number, `true`, `false` or `null`";
        let value = value.ok_or_else(|| self.error("expected a JSON value", help))?;
        self.position += length;
        Ok(value)
    }

    fn string(&mut self, depth: usize) -> Result<ExprKind, Diagnostic> {
        let DecodedString { text, shifts } = self.decode_string()?;
        let template = Parser::embedded(self.file, &text, &shifts, depth).whole_template();
        Ok(ExprKind::JsonString(Box::new(JsonString { text: text.into(), template })))
    }

    pub fn decode_string(&mut self) -> Result<DecodedString, Diagnostic> {
        let (mut text, mut shifts) = (String::new(), Vec::new());
        self.position += 1;
        loop {
            shifts.push(Shift { in_text: text.len(), in_file: self.position });
            let rest = self.rest();
            let plain = rest.find(|c| c == '"' || c == '\\' || c < ' ').unwrap_or(rest.len());
            text.push_str(&rest[..plain]);
            self.position += plain;
            match rest.as_bytes().get(plain) {
                Some(b'"') => {
                    self.position += 1;
                    return Ok(DecodedString { text, shifts });
                }
                Some(b'\\') => text.push(self.escape()?),
                _ => {
                    let help = r#"close it with `"`, and write newlines and tabs as `\n` and `\t`"#;
                    return Err(self.error("a string is not closed, or holds a control character", help));
                }
            }
        }
    }

    fn escape(&mut self) -> Result<char, Diagnostic> {
        let rest = self.rest();
        if let Some(first) = leading_code_unit(rest) {
            // Half of a surrogate pair becomes the replacement character, as in tofu.
            let units = [Some(first), leading_code_unit(&rest[6..])].into_iter().flatten();
            let character =
                char::decode_utf16(units).next().and_then(Result::ok).unwrap_or(char::REPLACEMENT_CHARACTER);
            self.position += 6 * character.len_utf16();
            return Ok(character);
        }
        let character = match rest.as_bytes().get(1) {
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(*byte),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return Err(self.error("invalid escape sequence", r"write `\\` for a backslash")),
        };
        self.position += 2;
        Ok(character)
    }
}

fn leading_code_unit(text: &str) -> Option<u16> {
    let digits = text.strip_prefix("\\u")?.get(..4).filter(|digits| !digits.starts_with('+'))?;
    u16::from_str_radix(digits, 16).ok()
}

fn is_json_number(word: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    (whole == "0" || !whole.starts_with('0'))
        && [whole, fraction, exponent.strip_prefix(['+', '-']).unwrap_or(exponent)].into_iter().all(is_digits)
}
