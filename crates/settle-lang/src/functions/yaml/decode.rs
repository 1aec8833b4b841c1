//! Builds a value from the events of one YAML document.

use std::collections::{BTreeMap, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};

use libyaml_safer::{EventData, Parser};
use settle_value::{Type, Value};

use super::scalar::{self, CORE_TAGS};
use crate::functions::limits::{check_element_count, check_nesting};

/// The parser cannot end a block of text without a line break. It keeps this one as it is, to be taken off again.
const ADDED_BREAK: char = '\u{2028}';

pub(super) fn document(text: &str) -> Result<Value, String> {
    let terminated = if text.ends_with(['\n', ADDED_BREAK]) { text.to_owned() } else { format!("{text}{ADDED_BREAK}") };
    let mut parser = Parser::new();
    parser.set_input(terminated.as_bytes());
    let (anchors, length) = (HashMap::new(), text.len() as u64);
    let mut reader = Reader { parser, length, anchors, nodes: 0, copied_nodes: 0, deepest: 0, line: 1 };
    // The parser panics on a tag that is directly followed by a comma.
    let result =
        catch_unwind(AssertUnwindSafe(|| reader.document())).unwrap_or_else(|_| Err("a tag has no value".into()));
    result.map_err(|cause| format!("not valid YAML at line {}: {cause}", reader.line))
}

#[derive(Clone)]
struct Anchored {
    value: Value,
    nodes: usize,
    height: usize,
}

/// An alias shares its value, yet whatever walks the result visits each copy. So copies count towards the limits.
struct Reader<'a> {
    parser: Parser<&'a [u8]>,
    /// Of the text as it was given.
    length: u64,
    anchors: HashMap<String, Anchored>,
    nodes: usize,
    copied_nodes: usize,
    deepest: usize,
    line: u64,
}

impl Reader<'_> {
    fn next(&mut self) -> Result<EventData, String> {
        let mut event = self.parser.parse().map_err(|error| {
            self.line = error.problem_mark().map_or(self.line, |mark| mark.line + 1);
            error.problem().to_owned()
        })?;
        self.line = event.start_mark.line + 1;
        if let EventData::Scalar { value, .. } = &mut event.data
            && event.end_mark.index > self.length
            && value.ends_with(ADDED_BREAK)
        {
            value.pop();
        }
        Ok(event.data)
    }

    fn document(&mut self) -> Result<Value, String> {
        self.next()?;
        if self.next()? == EventData::StreamEnd {
            return Err("there is no document".to_owned());
        }
        let value = self.node(0)?.ok_or("the document has no value")?;
        self.next()?;
        if self.next()? == EventData::StreamEnd { Ok(value) } else { Err("there is more than one document".to_owned()) }
    }

    /// `None` at the end of a collection.
    fn node(&mut self, depth: usize) -> Result<Option<Value>, String> {
        check_nesting(depth)?;
        let (nodes_before, deepest_before) = (self.nodes, std::mem::replace(&mut self.deepest, depth));
        self.nodes += 1;
        let (anchor, value) = match self.next()? {
            EventData::Alias { anchor } => (None, Some(self.alias(&anchor, depth)?)),
            EventData::Scalar { anchor, tag, value, style, .. } => {
                (anchor, Some(scalar::resolve(&value, tag.as_deref(), style)?))
            }
            EventData::SequenceStart { anchor, tag, .. } => {
                self.begin(anchor.as_deref(), tag.as_deref(), "seq")?;
                let items = std::iter::from_fn(|| self.node(depth + 1).transpose()).collect::<Result<Vec<_>, _>>()?;
                (anchor, Some(Value::tuple(items)))
            }
            EventData::MappingStart { anchor, tag, .. } => {
                self.begin(anchor.as_deref(), tag.as_deref(), "map")?;
                (anchor, Some(self.mapping(depth + 1)?))
            }
            _ => (None, None),
        };
        if let Some((anchor, value)) = anchor.zip(value.clone()) {
            self.anchors
                .insert(anchor, Anchored { value, nodes: self.nodes - nodes_before, height: self.deepest - depth });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(value)
    }

    fn begin(&mut self, anchor: Option<&str>, tag: Option<&str>, kind: &str) -> Result<(), String> {
        if let Some(anchor) = anchor {
            self.anchors.remove(anchor);
        }
        match tag {
            Some(tag) if tag.strip_prefix(CORE_TAGS) != Some(kind) => Err(format!("the tag `{tag}` is not supported")),
            _ => Ok(()),
        }
    }

    fn alias(&mut self, anchor: &str, depth: usize) -> Result<Value, String> {
        let found = self.anchors.get(anchor).ok_or_else(|| format!("`*{anchor}` names nothing that ends before it"))?;
        self.nodes += found.nodes;
        self.copied_nodes += found.nodes;
        self.deepest = depth + found.height;
        check_element_count(self.copied_nodes)?;
        check_nesting(self.deepest)?;
        Ok(found.value.clone())
    }

    fn mapping(&mut self, depth: usize) -> Result<Value, String> {
        let mut entries = BTreeMap::new();
        while let Some(key) = self.node(depth)? {
            let key = key.convert(&Type::String).ok();
            let key = key.as_ref().and_then(Value::as_str).ok_or("a key must be a string, a number or a bool")?;
            let value = self.node(depth)?.ok_or("a key has no value")?;
            if key != "<<" {
                entries.insert(key.into(), value);
                continue;
            }
            // As in OpenTofu, and against the specification, the last mention of a key wins.
            for source in value.items().unwrap_or(std::slice::from_ref(&value)) {
                entries.extend(source.entries().ok_or("only a mapping can be merged with `<<`")?.clone());
            }
        }
        Ok(Value::object(entries))
    }
}
