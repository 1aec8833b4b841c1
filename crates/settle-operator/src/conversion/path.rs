//! Places in an object, as in `spec.forProvider.rule[0].name`. A path holds in every version: it finds a block whether
//! or not that is written as a list of one.

use std::fmt;

use serde_json::{Value as Json, json};

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Key(String),
    Index(usize),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path(Vec<Step>);

impl Path {
    pub fn dotted(text: &str) -> Self {
        Self(text.split('.').map(|key| Step::Key(key.to_owned())).collect())
    }

    /// Reads what `Display` writes.
    pub fn parse(mut text: &str) -> Option<Self> {
        let mut steps = Vec::new();
        while !text.is_empty() {
            let (step, rest) = match text.strip_prefix('[') {
                Some(inside) if inside.starts_with('"') => {
                    let mut quoted = serde_json::Deserializer::from_str(inside).into_iter();
                    (Step::Key(quoted.next()?.ok()?), inside.get(quoted.byte_offset()..)?.strip_prefix(']')?)
                }
                Some(inside) => {
                    let (index, rest) = inside.split_once(']')?;
                    (Step::Index(index.parse().ok()?), rest)
                }
                None => {
                    let (key, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
                    (Step::Key(key.to_owned()), rest)
                }
            };
            steps.push(step);
            text = rest.strip_prefix('.').unwrap_or(rest);
        }
        matches!(steps.last(), Some(Step::Key(_))).then_some(Self(steps))
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    pub fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    pub fn is_in(&self, section: &str) -> bool {
        matches!(self.0.first(), Some(Step::Key(first)) if first == section)
    }

    pub fn find<'a>(&self, object: &'a mut Json) -> Option<&'a mut Json> {
        descend(object, &self.0).filter(|value| !value.is_null())
    }

    /// Whether the block that would hold the field is there, and the field is not.
    pub fn is_vacant(&self, object: &mut Json) -> bool {
        let Some((_, parents)) = self.0.split_last() else { return false };
        descend(object, parents).is_some_and(|parent| block(parent).is_object()) && self.find(object).is_none()
    }

    /// Makes the blocks on the way. Returns false if something other than one block is in the way.
    pub fn put(&self, object: &mut Json, value: Json) -> bool {
        let place = self.0.iter().try_fold(object, |parent, step| match step {
            Step::Index(_) => child(parent, step),
            Step::Key(key) => {
                if parent.is_null() || *parent == json!([]) {
                    *parent = json!({});
                }
                Some(block(parent).as_object_mut()?.entry(key).or_insert(Json::Null))
            }
        });
        place.map(|place| *place = value).is_some()
    }

    /// Also removes the blocks that held nothing else, up to the `kept` outermost.
    pub fn remove(&self, object: &mut Json, kept: usize) {
        for depth in (kept..self.0.len()).rev() {
            let parent = descend(object, &self.0[..depth]).and_then(|parent| block(parent).as_object_mut());
            let (Some(parent), Step::Key(key)) = (parent, &self.0[depth]) else { return };
            parent.remove(key);
            if !parent.is_empty() {
                return;
            }
        }
    }
}

fn descend<'a>(object: &'a mut Json, steps: &[Step]) -> Option<&'a mut Json> {
    steps.iter().try_fold(object, child)
}

fn child<'a>(parent: &'a mut Json, step: &Step) -> Option<&'a mut Json> {
    match step {
        Step::Key(key) => block(parent).get_mut(key),
        Step::Index(0) if parent.is_object() => Some(parent),
        Step::Index(index) => parent.get_mut(index),
    }
}

fn block(value: &mut Json) -> &mut Json {
    if value.as_array().is_some_and(|items| items.len() == 1) { &mut value[0] } else { value }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Key(key) if key.is_empty() || key.contains(['.', '[']) => write!(f, "[{}]", json!(key)),
            Step::Key(key) if position == 0 => f.write_str(key),
            Step::Key(key) => write!(f, ".{key}"),
        })
    }
}
