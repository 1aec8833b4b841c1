//! Crossplane's field paths, such as `spec.forProvider.rule[0].tags["a.b"]`.

use serde_json::Value as Json;
use settle_provider::Block;
use settle_value::{Path, Step, Type};

use super::shape::{Form, Shape};

/// No object nests this deep, and it bounds what [`set`] builds.
const MOST_STEPS: usize = 64;

/// The field that sets the argument at `path`. Of a Secret's content it names nothing.
pub fn field_path(block: &Block, path: &Path) -> String {
    let mut shape = Shape::Body(block);
    let mut steps = Vec::new();
    for step in &path.0 {
        let mut form = shape.form();
        if let Form::Lone(body) = form {
            steps.push(Step::Index(0));
            form = body.form();
        }
        let field = match &form {
            Form::Object(fields) => fields.iter().find(|field| Some(field.argument) == step.name()),
            _ => None,
        };
        steps.push(field.map_or_else(|| step.clone(), |field| Step::Attribute(field.name().into())));
        shape = match (field, &form) {
            (Some(field), _) if field.is_secret() => break,
            (Some(field), _) => field.shape,
            (None, Form::Map(element) | Form::List(element) | Form::Set(element)) => *element,
            (None, _) => Shape::Typed(&Type::Dynamic),
        };
    }
    written("spec.forProvider", &Path(steps))
}

pub(crate) fn written(root: &str, path: &Path) -> String {
    let is_plain = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    let step = |step: &Step| match step {
        Step::Index(index) => format!("[{index}]"),
        Step::Attribute(name) | Step::Key(name) if is_plain(name) => format!(".{name}"),
        Step::Attribute(name) | Step::Key(name) => format!("[{}]", Json::from(&**name)),
    };
    std::iter::once(root.to_owned()).chain(path.0.iter().map(step)).collect()
}

/// `None` where nothing is, or null.
pub fn get<'a>(json: &'a Json, path: &str) -> Result<Option<&'a Json>, String> {
    let found = parse(path)?.iter().try_fold(json, |json, step| match step {
        Step::Index(index) => json.get(index),
        Step::Attribute(name) | Step::Key(name) => json.get(&**name),
    });
    Ok(found.filter(|json| !json.is_null()))
}

/// Creates what is missing on the way. A list grows by one item at most, so that it has no gaps.
pub fn set(json: &mut Json, path: &str, value: Json) -> Result<(), String> {
    let mut place = json;
    for step in parse(path)? {
        if place.is_null() {
            *place = if step.name().is_some() { Json::Object(Default::default()) } else { Json::Array(Vec::new()) };
        }
        place = match (place, step) {
            (Json::Object(entries), Step::Attribute(name) | Step::Key(name)) => {
                entries.entry(&*name).or_insert(Json::Null)
            }
            (Json::Array(items), Step::Index(index)) => {
                let length = items.len();
                items.extend((index == length).then_some(Json::Null));
                items
                    .get_mut(index)
                    .ok_or_else(|| format!("`{path}` leaves a gap: set item {length} before {index}"))?
            }
            (_, Step::Index(index)) => return Err(format!("`{path}` takes item {index} of what is not a list")),
            (_, Step::Attribute(name) | Step::Key(name)) => {
                return Err(format!("`{path}` takes the field `{name}` of what is not an object"));
            }
        };
    }
    *place = value;
    Ok(())
}

pub(crate) fn parse(path: &str) -> Result<Vec<Step>, String> {
    let mut steps = Vec::new();
    let mut rest = path;
    while steps.is_empty() || !rest.is_empty() {
        let next = match rest.strip_prefix('[') {
            Some(inner) => bracketed(inner),
            None if steps.is_empty() => named(rest),
            None => rest.strip_prefix('.').and_then(named),
        };
        let (step, after) = next
            .filter(|_| steps.len() < MOST_STEPS)
            .ok_or_else(|| format!(r#"`{path}` is not a field path such as `rule[0].tags["a.b"]`"#))?;
        steps.push(step);
        rest = after;
    }
    Ok(steps)
}

fn named(text: &str) -> Option<(Step, &str)> {
    let (name, rest) = text.split_at(text.find(['.', '[', ']']).unwrap_or(text.len()));
    (!name.is_empty()).then(|| (Step::Attribute(name.into()), rest))
}

/// A position, or a key in double quotes, single quotes or none.
fn bracketed(text: &str) -> Option<(Step, &str)> {
    if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        let key = strings.next()?.ok()?;
        return Some((Step::Key(key.into()), text[strings.byte_offset()..].strip_prefix(']')?));
    }
    if let Some(quoted) = text.strip_prefix('\'') {
        return quoted.split_once("']").map(|(key, rest)| (Step::Key(key.into()), rest));
    }
    let (inner, rest) = text.split_once(']').filter(|(inner, _)| !inner.is_empty() && !inner.contains('['))?;
    Some((inner.parse().map_or_else(|_| Step::Key(inner.into()), Step::Index), rest))
}
