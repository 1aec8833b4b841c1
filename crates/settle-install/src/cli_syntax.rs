//! The syntax of CLI configuration files: the first version of HCL, or JSON.
//!
//! The parser for `.tf` files would refuse quoted names, nested blocks on one line, and `${HOME}` as plain text.

use std::sync::Arc;

use serde_json::Value as Json;
use settle_syntax::{Diagnostic, SourceFile, Span};

const DEEPEST_NESTING: usize = 32;

/// An argument or a block. A block's labels are items within it.
pub struct Item {
    pub name: String,
    pub span: Span,
    pub value: Node,
}

pub enum Node {
    /// A string, a number or a bool.
    Text(String),
    List(Vec<Node>),
    Object(Vec<Item>),
}

impl Node {
    /// The items of an object, or of each object in a list, which is how JSON repeats a block.
    pub fn items(&self) -> Vec<&Item> {
        self.elements().iter().flat_map(|it| if let Node::Object(items) = it { &items[..] } else { &[] }).collect()
    }

    pub fn get(&self, name: &str) -> Option<&Item> {
        self.items().into_iter().find(|item| item.name == name)
    }

    /// Numbers and bools stay text.
    pub fn to_json(&self) -> Json {
        match self {
            Node::Text(text) => text.as_str().into(),
            Node::List(elements) => elements.iter().map(Node::to_json).collect(),
            Node::Object(items) => items.iter().map(|item| (item.name.clone(), item.value.to_json())).collect(),
        }
    }

    /// The elements of a list. Anything else is a list of itself.
    pub fn elements(&self) -> &[Node] {
        if let Node::List(elements) = self { elements } else { std::slice::from_ref(self) }
    }

    pub fn text(&self) -> Option<&str> {
        if let Node::Text(text) = self { Some(text) } else { None }
    }
}

pub fn parse(file: &Arc<SourceFile>) -> Result<Node, Diagnostic> {
    let mut reader = Reader { file, rest: file.text.trim_start_matches('\u{feff}'), is_json: false };
    reader.is_json = reader.next_is("{");
    let root = if reader.is_json { reader.node(0)? } else { Node::Object(reader.items(0)?) };
    reader.skip_blanks();
    if reader.rest.is_empty() { Ok(root) } else { Err(reader.expected("a setting")) }
}

struct Reader<'a> {
    file: &'a Arc<SourceFile>,
    rest: &'a str,
    is_json: bool,
}

impl Reader<'_> {
    fn items(&mut self, depth: usize) -> Result<Vec<Item>, Diagnostic> {
        let mut items = Vec::new();
        while !self.next_is("}") && !self.rest.is_empty() {
            items.push(self.item(depth)?);
            self.take(",");
        }
        Ok(items)
    }

    fn item(&mut self, depth: usize) -> Result<Item, Diagnostic> {
        self.check_depth(depth)?;
        let start = self.offset();
        let name = self.text("a name")?;
        let span = Span::new(self.file, start..self.offset());
        let has_value = self.take("=") || self.take(":") || self.next_is("{");
        let value = if has_value { self.node(depth + 1)? } else { Node::Object(vec![self.item(depth + 1)?]) };
        Ok(Item { name, span, value })
    }

    fn node(&mut self, depth: usize) -> Result<Node, Diagnostic> {
        self.check_depth(depth)?;
        if self.take("{") {
            let items = self.items(depth)?;
            if self.take("}") { Ok(Node::Object(items)) } else { Err(self.expected("`}`")) }
        } else if self.take("[") {
            let mut elements = Vec::new();
            while !self.take("]") {
                elements.push(self.node(depth + 1)?);
                self.take(",");
            }
            Ok(Node::List(elements))
        } else {
            self.text("a value").map(Node::Text)
        }
    }

    fn text(&mut self, what: &str) -> Result<String, Diagnostic> {
        let (text, length) = if let Some(found) = quoted_template(self.rest).filter(|_| !self.is_json) {
            found
        } else if self.rest.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
            let text = strings.next().and_then(Result::ok).ok_or_else(|| self.expected("a well-formed string"))?;
            (text, strings.byte_offset())
        } else {
            let word = self.rest.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).next();
            let word = word.filter(|word| !word.is_empty()).ok_or_else(|| self.expected(what))?;
            (word.to_owned(), word.len())
        };
        self.rest = &self.rest[length..];
        Ok(text)
    }

    fn take(&mut self, token: &str) -> bool {
        let is_next = self.next_is(token);
        if is_next {
            self.rest = &self.rest[token.len()..];
        }
        is_next
    }

    fn next_is(&mut self, token: &str) -> bool {
        self.skip_blanks();
        self.rest.starts_with(token)
    }

    fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start();
            let comments = [("#", "\n"), ("//", "\n"), ("/*", "*/")];
            let Some((_, end)) = comments.into_iter().find(|(start, _)| self.rest.starts_with(start)) else { return };
            self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
        }
    }

    fn offset(&self) -> usize {
        self.file.text.len() - self.rest.len()
    }

    fn check_depth(&self, depth: usize) -> Result<(), Diagnostic> {
        if depth > DEEPEST_NESTING { Err(self.expected("less nesting")) } else { Ok(()) }
    }

    /// Names the line without a span, since showing the line could show a token.
    fn expected(&self, what: &str) -> Diagnostic {
        let place = Span::new(self.file, self.offset()..self.offset());
        Diagnostic::error(format!("the CLI configuration cannot be read at {place}"))
            .detail(format!("Expected {what}."))
            .help("write settings as `name = \"value\"` or `name { … }`")
    }
}

/// A string with `${ … }`, within which quotes do not end it and nothing is escaped. Also gives its length.
fn quoted_template(source: &str) -> Option<(String, usize)> {
    let (mut as_json, mut depth) = (String::from('"'), 0_usize);
    let mut characters = source.strip_prefix('"')?.char_indices().take_while(|(_, character)| *character != '\n');
    while let Some((position, character)) = characters.next() {
        match (character, depth) {
            ('"', 0) => return Some((serde_json::from_str(&(as_json + "\"")).ok()?, position + 2)),
            ('\\', 0) => as_json.extend([character, characters.next()?.1]),
            ('"' | '\\', _) => as_json.extend(['\\', character]),
            _ => {
                depth += usize::from(character == '{' && (depth > 0 || as_json.ends_with('$')));
                depth = depth.saturating_sub(usize::from(character == '}'));
                as_json.push(character);
            }
        }
    }
    None
}

/// Each label of a block such as `host "example.com" { … }`, with the argument `name` under it.
pub fn labelled<'a>(block: &'a Item, name: &'a str) -> impl Iterator<Item = (&'a str, &'a Item)> {
    block.value.items().into_iter().filter_map(move |label| Some((label.name.as_str(), label.value.get(name)?)))
}

pub fn text<'a>(item: &Item, node: &'a Node) -> Result<&'a str, Diagnostic> {
    node.text().ok_or_else(|| invalid(&item.span, &format!("`{}` must hold text", item.name)))
}

/// Names the line without a span, since showing the lines around it could show a token.
pub fn invalid(span: &Span, summary: &str) -> Diagnostic {
    Diagnostic::error(summary).detail(format!("It is at {span}.")).help("correct the CLI configuration")
}
