//! What is asked of an expression: which part of its value, and what that part was before.

use std::fmt::Write;

use settle_value::{Data, Str, Type, Value, json};

/// One step into a value. `Has` and `Size` only come last.
#[derive(Clone, Debug)]
pub(super) enum Pick {
    Name(Str),
    Index(usize),
    /// The element that equals this, wherever it stands.
    Member(Value),
    Any,
    /// What a string holds as JSON.
    Decoded,
    /// Whether there is this key, or this element.
    Has(Value),
    Size,
}

#[derive(Clone, Debug)]
pub(super) enum Was {
    /// It may have changed, from who knows what.
    Unknown,
    /// It has changed from this. Null also stands for what was not there.
    Value(Value),
    /// It has not changed, so the question is what that vouches for.
    Same,
}

impl Pick {
    /// Whether there is some key that has gone. It is the same for all of them, so that the answer is found once.
    pub fn gone() -> Self {
        Pick::Has(nothing())
    }

    /// To name the entry of a secret key, even by its line, would give the key away.
    pub fn of_key(key: &Value) -> Self {
        match (key.as_number().and_then(|number| number.to_u64()), text_of(key)) {
            _ if is_marked(key) => Pick::Any,
            (Some(index), _) => Pick::Index(index as usize),
            (_, Some(name)) => Pick::Name(name.into()),
            _ => Pick::Any,
        }
    }

    /// The step to one element of a loop over `collection`.
    pub fn of_element(collection: &Value, key: &Value) -> Self {
        if matches!(collection.data(), Data::Set(_)) { Pick::Member(key.clone()) } else { Self::of_key(key) }
    }

    pub fn is_about_keys(&self) -> bool {
        matches!(self, Pick::Has(_) | Pick::Size)
    }

    pub fn then(self, rest: &[Pick]) -> Vec<Pick> {
        std::iter::once(self).chain(rest.iter().cloned()).collect()
    }
}

impl Was {
    pub fn flag(value: bool) -> Self {
        Was::Value(Value::bool(value))
    }

    pub fn is_same(&self) -> bool {
        matches!(self, Was::Same)
    }
}

pub(super) fn is_marked(value: &Value) -> bool {
    !value.marks().is_empty()
}

pub(super) fn nothing() -> Value {
    Value::null(Type::Dynamic)
}

/// A string, number or bool as a template would write it.
pub(super) fn text_of(value: &Value) -> Option<String> {
    match value.data() {
        Data::String(text) => Some(text.to_string()),
        Data::Number(number) => Some(number.to_string()),
        Data::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

/// The object or array that a string holds as JSON.
pub(super) fn document(value: &Value) -> Option<Value> {
    let text = value.as_str().filter(|text| text.trim_start().starts_with(['{', '[']))?;
    json::from_untyped_json(&serde_json::from_str(text).ok()?).ok()
}

/// Providers write null, an empty string and an empty collection for one another.
pub(super) fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str() == Some("") || value.length() == Some(0)
}

/// Equal but for the conversions between an expression and an object.
pub(super) fn is_alike(a: &Value, b: &Value) -> bool {
    if !a.is_wholly_known() || !b.is_wholly_known() {
        return false;
    }
    a == b || (is_blank(a) && is_blank(b)) || (a.length().is_some() == b.length().is_some() && gist(a) == gist(b))
}

/// Whether an object's value has all that a configured one sets.
pub(super) fn is_met_by(configured: &Value, value: &Value) -> bool {
    let is_map = matches!(value.data(), Data::Map(_));
    match (configured.items().zip(value.items()), configured.entries().zip(value.entries())) {
        (Some((wanted, items)), _) if matches!(value.data(), Data::Set(_)) => {
            wanted.len() == items.len() && wanted.iter().all(|one| items.iter().any(|item| is_met_by(one, item)))
        }
        (Some((wanted, items)), _) => {
            wanted.len() == items.len() && wanted.iter().zip(items).all(|(one, item)| is_met_by(one, item))
        }
        (_, Some((wanted, entries))) if !is_map || wanted.len() == entries.len() => {
            wanted.iter().all(|(name, one)| is_met_by(one, entries.get(name).unwrap_or(&nothing())))
        }
        _ => configured.is_null() || is_alike(configured, value),
    }
}

/// A text that values which are alike share. It holds secrets, and is only for comparing.
pub(super) fn gist(value: &Value) -> String {
    let mut text = String::new();
    write_gist(&mut text, value);
    text
}

fn write_gist(text: &mut String, value: &Value) {
    if let Some(scalar) = text_of(value).filter(|scalar| !scalar.is_empty()) {
        let _ = write!(text, "{}:{scalar}", scalar.len());
    } else if !value.is_known() {
        text.push('?');
    } else if !is_blank(value) {
        text.push('(');
        for (step, child) in value.children().filter(|(step, child)| step.name().is_none() || !is_blank(child)) {
            let _ = write!(text, "{:?}", step.name().map_or("", |name| name));
            write_gist(text, child);
        }
        text.push(')');
    }
}

/// A text that only equal paths share.
pub(super) fn path_gist(path: &[Pick]) -> String {
    let one = |pick: &Pick| match pick {
        Pick::Member(value) => format!("Member({})", gist(value)),
        Pick::Has(value) => format!("Has({})", gist(value)),
        other => format!("{other:?}"),
    };
    path.iter().map(one).collect()
}
