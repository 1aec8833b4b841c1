//! The plain text of templates: where it ends, its escapes, and the indentation of `<<-`.

use super::cursor::leading_newline;
use super::template::Piece;
use super::{Parsed, Parser};

/// What ends a template.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Delimiter<'a> {
    Quote,
    /// A line with only this word, whatever its indentation.
    Marker(&'a str),
    EndOfText,
}

impl Parser<'_> {
    /// Reads the end of the template that starts at `opening`, if it comes next.
    pub(super) fn eat_delimiter(&mut self, delimiter: Delimiter, opening: usize, starts_line: bool) -> Parsed<bool> {
        let rest = self.rest();
        let length = match delimiter {
            Delimiter::EndOfText => rest.is_empty().then_some(0),
            Delimiter::Quote if rest.is_empty() || rest.starts_with(['\n', '\r']) => {
                let help = "close it with `\"`; for several lines, write `\\n` or use a heredoc";
                return Err(self.error(
                    self.position..self.position,
                    "a string is still open at the end of the line",
                    help,
                ));
            }
            Delimiter::Quote => rest.starts_with('"').then_some(1),
            Delimiter::Marker(marker) if rest.is_empty() => {
                let help = format!("end it with a line that holds only `{marker}`, followed by a newline");
                return Err(self.error(opening..opening + 2, "this heredoc is never closed", &help));
            }
            Delimiter::Marker(marker) if starts_line => closing_line(rest, marker),
            Delimiter::Marker(_) => None,
        };
        self.advance(length.unwrap_or(0));
        Ok(length.is_some())
    }

    /// Reads up to a `${` or a `%{`, or to the end of the string or the line.
    pub(super) fn text(&mut self, delimiter: Delimiter) -> Parsed<String> {
        let is_quoted = delimiter == Delimiter::Quote;
        let mut text = String::new();
        loop {
            let rest = self.rest();
            let plain = rest.find(['$', '%', '"', '\\', '\n', '\r']).unwrap_or(rest.len());
            text.push_str(&rest[..plain]);
            self.advance(plain);
            match &rest.as_bytes()[plain..] {
                [] | [b'$' | b'%', b'{', ..] => return Ok(text),
                [b'"' | b'\n' | b'\r', ..] if is_quoted => return Ok(text),
                [b'\\', ..] if is_quoted => text.push(self.escape()?),
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => {
                    text.push_str(&rest[plain + 1..plain + 3]);
                    self.advance(3);
                }
                // In tofu such a newline is a piece of its own, so a strip marker after it spares the blank.
                [b'$' | b'%', b' ' | b'\t' | b'\r', ..]
                    if !is_quoted && !text.ends_with(['$', '%']) && leading_newline(&rest[plain + 2..]).is_some() =>
                {
                    text.push_str(&rest[plain..plain + 2]);
                    self.advance(2);
                    return Ok(text);
                }
                [byte, ..] => {
                    text.push(char::from(*byte));
                    self.advance(1);
                    if *byte == b'\n' {
                        return Ok(text);
                    }
                }
            }
        }
    }

    fn escape(&mut self) -> Parsed<char> {
        let rest = self.rest();
        let code_point = |length: usize| {
            let digits = rest.get(2..length).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
            (digits.and_then(|digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?)), length)
        };
        let (character, length) = match rest.as_bytes().get(1) {
            Some(b'n') => (Some('\n'), 2),
            Some(b'r') => (Some('\r'), 2),
            Some(b't') => (Some('\t'), 2),
            Some(byte @ (b'"' | b'\\')) => (Some(char::from(*byte)), 2),
            Some(b'u') => code_point(6),
            Some(b'U') => code_point(10),
            _ => (None, 2),
        };
        let help =
            r#"write `\\` for a backslash; the other escapes are `\n`, `\r`, `\t`, `\"`, `\uXXXX` and `\UXXXXXXXX`"#;
        let Some(character) = character else {
            self.tolerate(self.error(self.position..self.position + 2, "invalid escape sequence", help))?;
            self.advance(1);
            return Ok('\\');
        };
        self.advance(length);
        Ok(character)
    }
}

/// The length of a heredoc's last line, if `text` starts with it. The newline is left to end the attribute.
pub(crate) fn closing_line(text: &str, marker: &str) -> Option<usize> {
    let is_blank = |c: char| c.is_whitespace() && c != '\n' && c != '\r';
    let after = text.trim_start_matches(is_blank).strip_prefix(marker)?.trim_start_matches(is_blank);
    leading_newline(after).map(|_| text.len() - after.len())
}

/// Removes the indentation that all lines share.
///
/// As in tofu, this follows the strip markers: text whose preceding newline was stripped no longer starts a line, and
/// keeps its indentation. Blank lines are left as they are.
pub(super) fn remove_indentation(pieces: &mut [Piece]) {
    let mut shared = usize::MAX;
    let mut lines = Vec::new();
    let mut starts_line = true;
    for piece in pieces {
        let Piece::Text(text) = piece else {
            if std::mem::take(&mut starts_line) {
                return;
            }
            continue;
        };
        let ends_line = text.ends_with('\n');
        if std::mem::replace(&mut starts_line, ends_line) && !(ends_line && text.trim_start().is_empty()) {
            shared = shared.min(text.chars().take_while(|c| c.is_whitespace()).count());
            lines.push(text);
        }
    }
    for line in lines {
        let length: usize = line.chars().take(shared).map(char::len_utf8).sum();
        line.replace_range(..length, "");
    }
}
