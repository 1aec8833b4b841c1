//! Globs from text. Only what is no address can be a glob, so no address selects more for there being globs.

use std::str::FromStr;

use settle_syntax::{Diagnostic, ExprKind, SourceFile, parse_expression};

use crate::glob::{Block, Call, Key, Pattern, is_bare};
use crate::{Glob, Mode, Selector};

const FORMS: &str = "write it like `aws_iam_*.*`, `module.app_*`, `module.env[prod-*]` or `**.aws_s3_bucket.*`";
/// A shell turns `["*.example.com"]` into `[*.example.com]`, which must not come to mean other keys too.
const KEY_FORMS: &str = "in a key, all but letters, digits, `_`, `-` and `*` needs quotes, and the shell may have \
    removed them: `[\"*.example.com\"]` is one key, and `[*\".example.com\"]` is every key with that end";

/// What stands between two dots.
struct Segment<'a> {
    name: &'a str,
    key: Key,
}

impl FromStr for Selector {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        match text.parse() {
            Err(_) if unquoted(text).any(|(_, character)| character == '*') => text.parse().map(Selector::Glob),
            address => address.map(Selector::Address),
        }
    }
}

impl FromStr for Glob {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let glob = segments(text.trim()).and_then(|segments| glob(&segments));
        glob.map_err(|help| Diagnostic::error(format!("`{text}` is not a valid glob")).help(help))
    }
}

/// The characters outside quotes, with their positions.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    text.char_indices().filter(move |(_, character)| {
        is_quoted ^= *character == '"' && !is_escaped;
        is_escaped = is_quoted && *character == '\\' && !is_escaped;
        !is_quoted && *character != '"'
    })
}

/// Splits at each unquoted character that `is_separator` accepts.
fn split(text: &str, mut is_separator: impl FnMut(char) -> bool) -> Vec<&str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (position, separator) in unquoted(text).filter(|(_, character)| is_separator(*character)) {
        parts.push(&text[start..position]);
        start = position + separator.len_utf8();
    }
    parts.push(&text[start..]);
    parts
}

fn segments(text: &str) -> Result<Vec<Segment<'_>>, &'static str> {
    let mut is_in_key = false;
    let parts = split(text, |character| {
        is_in_key = character == '[' || (is_in_key && character != ']');
        character == '.' && !is_in_key
    });
    let segments = parts.into_iter().map(|part| match part.split_once('[') {
        Some((name, rest)) => Ok(Segment { name, key: key(rest.strip_suffix(']').ok_or(FORMS)?).ok_or(KEY_FORMS)? }),
        None => Ok(Segment { name: part, key: Key::Unwritten }),
    });
    segments.collect()
}

fn key(text: &str) -> Option<Key> {
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return text.parse().ok().map(Key::Index);
    }
    let pieces = split(text, |character| character == '*');
    let piece = |piece: &&str| match piece.starts_with('"') {
        true => match parse_expression(&SourceFile::new("address", *piece)).ok()?.kind {
            ExprKind::Literal(ref value) => value.as_str().map(str::to_owned),
            _ => None,
        },
        false => (pieces.len() > 1 && piece.chars().all(is_bare)).then(|| (*piece).to_owned()),
    };
    pieces.iter().map(piece).collect::<Option<_>>().map(Key::of_pieces)
}

fn glob(mut rest: &[Segment<'_>]) -> Result<Glob, &'static str> {
    let mut calls = Vec::new();
    loop {
        match rest {
            [first, tail @ ..] if first.is("**") => {
                // A module has all that lies within it anyway.
                calls.extend((!tail.is_empty()).then_some(Call::AnyDepth));
                rest = tail;
            }
            [first, call, tail @ ..] if first.is("module") => {
                calls.push(Call::One(call.pattern()?, call.key.clone()));
                rest = tail;
            }
            _ => break,
        }
    }
    let (mode, type_name, name) = match rest {
        [] if matches!(calls.last(), Some(Call::One(..))) => return Ok(Glob { calls, block: None }),
        [type_name, name] if !type_name.is("data") && !type_name.is("ephemeral") => (Mode::Managed, type_name, name),
        [keyword, type_name, name] => {
            let modes = [Mode::Managed, Mode::Data, Mode::Ephemeral, Mode::Action];
            (modes.into_iter().find(|mode| keyword.is(mode.keyword())).ok_or(FORMS)?, type_name, name)
        }
        _ => return Err(FORMS),
    };
    if type_name.key != Key::Unwritten {
        return Err(FORMS);
    }
    let block = Block { mode, type_name: type_name.pattern()?, name: name.pattern()?, key: name.key.clone() };
    Ok(Glob { calls, block: Some(block) })
}

impl Segment<'_> {
    fn is(&self, word: &str) -> bool {
        self.name == word && self.key == Key::Unwritten
    }

    fn pattern(&self) -> Result<Pattern, &'static str> {
        match self.name {
            name if name.contains("**") => Err("`**` stands alone, for modules at any depth: `**.aws_s3_bucket.*`"),
            name if name.is_empty() || !name.chars().all(|it| it == '*' || is_bare(it)) => Err(FORMS),
            name => Ok(Pattern(name.split('*').map(str::to_owned).collect())),
        }
    }
}
