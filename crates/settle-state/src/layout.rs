//! Indenting JSON as text, which leaves every number and string exactly as it was written.

use std::io::{self, Write};

const STEP: usize = 2;

/// Takes JSON without blanks between its tokens, in pieces of any size, so that it is never held in both forms.
#[derive(Default)]
pub(crate) struct Indented {
    pub bytes: Vec<u8>,
    depth: usize,
    place: Place,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    BetweenTokens,
    /// An empty object or array stays on its line.
    AfterOpening,
    InString,
    AfterBackslash,
}

impl Indented {
    fn push(&mut self, byte: u8) {
        self.place = match (self.place, byte) {
            (Place::InString, b'"') | (Place::AfterOpening, b'}' | b']') => Place::BetweenTokens,
            (Place::InString, b'\\') => Place::AfterBackslash,
            (Place::InString | Place::AfterBackslash, _) => Place::InString,
            (Place::BetweenTokens | Place::AfterOpening, _) => return self.push_outside_strings(byte),
        };
        self.bytes.push(byte);
    }

    fn push_outside_strings(&mut self, byte: u8) {
        if self.place == Place::AfterOpening {
            self.depth += 1;
            self.new_line();
        } else if matches!(byte, b'}' | b']') {
            self.depth = self.depth.saturating_sub(1);
            self.new_line();
        }
        self.bytes.push(byte);
        self.place = Place::BetweenTokens;
        match byte {
            b'"' => self.place = Place::InString,
            b'{' | b'[' => self.place = Place::AfterOpening,
            b',' => self.new_line(),
            b':' => self.bytes.push(b' '),
            _ => {}
        }
    }

    fn new_line(&mut self) {
        self.bytes.push(b'\n');
        self.bytes.resize(self.bytes.len() + self.depth * STEP, b' ');
    }
}

impl Write for Indented {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        if self.place == Place::InString && !piece.contains(&b'"') && !piece.contains(&b'\\') {
            self.bytes.extend_from_slice(piece);
        } else {
            piece.iter().for_each(|byte| self.push(*byte));
        }
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_blanks_between_tokens_change() {
        let value = serde_json::json!({ "a": [1, {}, [], [[null]]], "b\\": "\",{[:]}\\", "é": { "c": true } });
        let compact = value.to_string();
        for size in 1..=compact.len() {
            let mut indented = Indented::default();
            compact.as_bytes().chunks(size).try_for_each(|piece| indented.write_all(piece)).unwrap();
            assert_eq!(String::from_utf8(indented.bytes).unwrap(), format!("{value:#}"));
        }
    }
}
