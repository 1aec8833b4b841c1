//! Values as HCL text and back, for the functions of the built-in provider.

use settle_syntax::{SourceFile, is_identifier, parse_native};
use settle_value::{Data, Value, quote};

use super::strings::character_count;
use crate::constant;

const INDENT: &str = "  ";

/// An object or a map as the content of a `.tfvars` file. Marks are the caller's to carry over.
pub fn encode_tfvars(value: &Value) -> Result<String, String> {
    let entries = value.entries().ok_or_else(|| format!("expected an object or a map, found {}", value.ty()))?;
    if let Some(name) = entries.keys().find(|name| !is_identifier(name)) {
        return Err(format!("{} cannot be the name of a variable", quote(name)));
    }
    let mut layout = Layout::default();
    for (name, value) in entries.iter() {
        layout.assignment(name.to_string(), value)?;
    }
    Ok(layout.render())
}

/// The content of a `.tfvars` file as an object.
pub fn decode_tfvars(text: &str) -> Result<Value, String> {
    let body = parse_native(&SourceFile::new("the text", text))
        .map_err(|errors| errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))?;
    if !body.blocks.is_empty() {
        return Err("a file of variables holds no blocks".to_owned());
    }
    let attributes = body
        .attributes
        .iter()
        .map(|attribute| Ok((attribute.name.clone(), constant(&attribute.value).map_err(|error| error.to_string())?)));
    Ok(Value::object(attributes.collect::<Result<Vec<_>, String>>()?))
}

/// A value as an expression. Marks are the caller's to carry over.
pub fn encode_expr(value: &Value) -> Result<String, String> {
    if value.is_null() {
        return Err("the value must not be null".to_owned());
    }
    let mut layout = Layout { lines: vec![Line::default()] };
    layout.expression(value)?;
    Ok(layout.render().trim_end_matches('\n').to_owned())
}

#[derive(Default)]
struct Line {
    key: Option<String>,
    text: String,
    /// The brackets that the line opens, less those that it closes.
    opened: isize,
}

#[derive(Default)]
struct Layout {
    lines: Vec<Line>,
}

impl Layout {
    fn put(&mut self, text: &str, opened: isize) {
        if let Some(line) = self.lines.last_mut() {
            line.text.push_str(text);
            line.opened += opened;
        }
    }

    fn assignment(&mut self, key: String, value: &Value) -> Result<(), String> {
        self.lines.push(Line { key: Some(key), ..Line::default() });
        self.expression(value)
    }

    fn expression(&mut self, value: &Value) -> Result<(), String> {
        match value.data() {
            Data::Unknown(..) => return Err("the value is not known yet".to_owned()),
            Data::Null(_) => self.put("null", 0),
            Data::Bool(truth) => self.put(&truth.to_string(), 0),
            Data::Number(number) => self.put(&number.to_string(), 0),
            Data::String(text) => self.put(&literal(text), 0),
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
                self.put("[", 1);
                for (position, item) in items.iter().enumerate() {
                    self.put(if position == 0 { "" } else { ", " }, 0);
                    self.expression(item)?;
                }
                self.put("]", -1);
            }
            Data::Map(entries) | Data::Object(entries) => {
                self.put("{", 1);
                for (key, value) in entries.iter() {
                    self.assignment(if is_identifier(key) { key.to_string() } else { literal(key) }, value)?;
                }
                self.lines.extend((!entries.is_empty()).then(Line::default));
                self.put("}", -1);
            }
        }
        Ok(())
    }

    /// As the formatter would: one level for each line with open brackets, and neighbouring `=` signs aligned.
    fn render(&self) -> String {
        let aligns = |line: &Line| line.key.is_some() && line.opened == 0;
        let key_width = |line: &Line| line.key.as_deref().map_or(0, character_count);
        let mut output = String::new();
        // For each level, how many brackets were open before it.
        let (mut levels, mut open) = (Vec::new(), 0);
        for group in self.lines.chunk_by(|a, b| aligns(a) && aligns(b)) {
            let width = group.iter().map(key_width).max().unwrap_or(0);
            for line in group {
                levels.retain(|before| *before < open + line.opened);
                output += &INDENT.repeat(levels.len());
                output.extend(line.key.as_ref().map(|key| format!("{key}{} = ", " ".repeat(width - key_width(line)))));
                output.extend([&line.text, "\n"]);
                levels.extend((line.opened > 0).then_some(open));
                open += line.opened;
            }
        }
        output
    }
}

/// A quoted string, in which characters that do not show are escaped too.
fn literal(text: &str) -> String {
    // After another character, Rust escapes exactly those that Unicode does not class as visible.
    let shows = |character: char| character.is_ascii() || format!("a{character}").escape_debug().count() == 2;
    let escaped = |character: char| match u32::from(character) {
        _ if shows(character) => character.to_string(),
        code @ ..=0xffff => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    };
    quote(text).chars().map(escaped).collect()
}
