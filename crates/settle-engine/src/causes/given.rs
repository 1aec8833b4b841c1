//! Where the value of a root variable was given. A saved plan keeps this, as it has no files of values.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use settle_syntax::{Expr, ExprKind, Span};
use settle_value::Step;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Given {
    /// A file, or `-var` and the like.
    pub source: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    outline: Option<Outline>,
}

/// The line of a value, and of those of its parts that stand on others.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Outline {
    line: usize,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    parts: BTreeMap<String, Outline>,
}

impl Given {
    pub fn by(source: impl Into<String>) -> Self {
        Self { source: source.into(), outline: None }
    }

    /// For all the values of a file at once, so that its lines are counted once.
    pub fn in_file<'a>(values: impl IntoIterator<Item = &'a Expr>) -> Vec<Self> {
        let mut lines = Lines::default();
        let given = |it: &Expr| Self { source: it.span.file.name.clone(), outline: Some(Outline::of(it, &mut lines)) };
        values.into_iter().map(given).collect()
    }

    pub(super) fn line(&self, path: &[Step]) -> Option<usize> {
        let mut outline = self.outline.as_ref()?;
        for step in path {
            let part = match step {
                Step::Index(index) => outline.parts.get(&index.to_string()),
                Step::Attribute(name) | Step::Key(name) => outline.parts.get(&**name),
            };
            let Some(part) = part else { break };
            outline = part;
        }
        Some(outline.line)
    }
}

impl Outline {
    fn of(expr: &Expr, lines: &mut Lines) -> Self {
        let name = |key: &Expr| super::question::text_of(&settle_lang::constant(key).ok()?);
        let parts: Vec<(String, &Expr)> = match &expr.kind {
            ExprKind::Tuple(items) => items.iter().enumerate().map(|(index, it)| (index.to_string(), it)).collect(),
            ExprKind::Object(entries) => entries.iter().filter_map(|(key, it)| Some((name(key)?, it))).collect(),
            _ => Vec::new(),
        };
        let line = lines.of(&expr.span).1;
        let parts = parts.into_iter().map(|(name, part)| (name, Self::of(part, lines)));
        Self { line, parts: parts.filter(|(_, part)| part.line != line || !part.parts.is_empty()).collect() }
    }
}

/// Finds lines without counting from the start of the file each time.
#[derive(Default)]
pub(super) struct Lines(HashMap<Rc<str>, (Rc<str>, Vec<usize>)>);

impl Lines {
    pub fn of(&mut self, span: &Span) -> (Rc<str>, usize) {
        let file = &span.file;
        if !self.0.contains_key(file.name.as_str()) {
            let name: Rc<str> = file.name.as_str().into();
            self.0.insert(name.clone(), (name, file.text.match_indices('\n').map(|(at, _)| at).collect()));
        }
        let (name, breaks) = &self.0[file.name.as_str()];
        (name.clone(), breaks.partition_point(|at| *at < span.range().start) + 1)
    }
}
