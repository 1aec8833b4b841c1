//! What a manifest leaves out of an object that exists.
//!
//! An *outline* is the dotted path of an argument without positions, such as `rule.port`.

use std::collections::BTreeSet;

use serde_json::Value as Json;
use settle_provider::Block;
use settle_value::{Path, Step, Type, Value};

use super::decode::is_object;
use super::observe::shown;
use super::secrets::one_or_many;
use super::shape::{Field, Form, Shape};

/// These can be set, but are the provider's to derive.
const DERIVED: [&str; 2] = ["id", "tags_all"];

#[derive(Clone, Debug)]
pub struct Omission {
    pub path: Path,
    pub outline: String,
    /// It is a key of a map.
    pub is_key: bool,
    /// The observed value, as a spec would give it. Null if it is sensitive.
    pub value: Json,
}

/// The outlines of what `given` sets.
pub fn stated(block: &Block, given: &Json) -> BTreeSet<String> {
    fn gather(shape: Shape<'_>, given: &Json, outline: &str, found: &mut BTreeSet<String>) {
        match shape.form() {
            Form::Object(fields) => {
                for field in fields {
                    let (key, is_secret) = field.key_in(given);
                    let Some(given) = given.get(key).filter(|given| !given.is_null()) else { continue };
                    let outline = longer(outline, field.argument);
                    if !is_secret {
                        gather(field.shape, given, &outline, found);
                    }
                    found.insert(outline);
                }
            }
            Form::List(element) | Form::Set(element) | Form::Lone(element) => {
                one_or_many(given).iter().for_each(|item| gather(element, item, outline, found));
            }
            Form::Primitive(_) | Form::Free | Form::Map(_) => {}
        }
    }
    let mut found = BTreeSet::new();
    gather(Shape::Body(block), given, "", &mut found);
    found
}

/// The arguments and map keys that `given` omits, as far as a path leads to them: not among several blocks of a kind,
/// where a position says nothing of which is which.
pub fn omissions(block: &Block, given: &Json, observed: &Value) -> Vec<Omission> {
    let mut found = Vec::new();
    omit(Shape::Body(block), given, observed, &Path::default(), "", &mut found);
    found
}

fn omit(shape: Shape<'_>, given: &Json, observed: &Value, path: &Path, outline: &str, found: &mut Vec<Omission>) {
    match (shape.form(), one_or_many(given), observed.items()) {
        (Form::Object(fields), ..) => {
            for field in fields.iter().filter(|field| may_be_kept(field)) {
                let Some(observed) = observed.get(field.argument) else { continue };
                let (key, is_secret) = field.key_in(given);
                let (path, outline) =
                    (path.join(Step::Attribute(field.argument.clone())), longer(outline, field.argument));
                if !is_secret && (!given[&key].is_null() || matches!(field.shape.form(), Form::Map(_))) {
                    omit(field.shape, &given[&key], observed, &path, &outline, found);
                }
                if given[&key].is_null() {
                    let value = as_given(field.shape, observed, observed.as_number().is_some())
                        .filter(|_| !is_secret)
                        .unwrap_or_default();
                    found.push(Omission { path, outline, is_key: false, value });
                }
            }
        }
        (Form::Map(element @ Shape::Typed(Type::String)), ..) => {
            for (key, value) in observed.entries().into_iter().flatten().filter(|it| given.get(&**it.0).is_none()) {
                let (path, value) = (path.join(Step::Key(key.clone())), shown(element, value).unwrap_or_default());
                found.push(Omission { path, outline: longer(outline, key), is_key: true, value });
            }
        }
        (Form::Lone(body), [given], _) => omit(body, given, observed, path, outline, found),
        (Form::List(element), [given], Some([observed])) if is_object(element) => {
            omit(element, given, observed, &path.join(Step::Index(0)), outline, found);
        }
        _ => {}
    }
}

/// Where no path leads, in a set or a longer list: gives each item the rest of the observed item that agrees with it.
pub struct Completion<'a> {
    /// Takes an outline.
    pub is_kept: &'a dyn Fn(&str) -> bool,
    /// Providers return 0 for a number that is not set, too, and may refuse it as input.
    pub keeps_zero: bool,
}

impl Completion<'_> {
    pub fn fill(&self, block: &Block, argument: &str, given: &mut Json, observed: &Value) {
        let field = super::shape::fields_of(block).find(|field| **field.argument == *argument && !field.is_secret());
        if let Some((field, observed)) = field.zip(observed.get(argument))
            && let Some(given) = given.get_mut(field.name())
        {
            self.complete(field.shape, given, observed, argument, false);
        }
    }

    fn complete(&self, shape: Shape<'_>, given: &mut Json, observed: &Value, outline: &str, is_matched: bool) {
        let form = shape.form();
        if let (Form::Object(fields), Json::Object(_)) = (&form, &*given) {
            for field in fields.iter().filter(|field| may_be_kept(field) && !field.is_secret()) {
                let Some(observed) = observed.get(field.argument) else { continue };
                let ((key, is_secret), outline) = (field.key_in(given), longer(outline, field.argument));
                if !given[&key].is_null() && !is_secret {
                    self.complete(field.shape, &mut given[&key], observed, &outline, is_matched);
                } else if is_matched && !is_secret && (self.is_kept)(&outline) {
                    given[&key] = as_given(field.shape, observed, self.keeps_zero).unwrap_or_default();
                }
            }
            return;
        }
        let items = match given {
            Json::Array(items) => items.as_mut_slice(),
            one => std::slice::from_mut(one),
        };
        match (form, items, observed.items().unwrap_or_default()) {
            (Form::Lone(body), [item], _) => self.complete(body, item, observed, outline, is_matched),
            (Form::List(element), [item], [observed]) => self.complete(element, item, observed, outline, is_matched),
            (Form::List(element) | Form::Set(element), items, observed) if is_object(element) => {
                let mut free: Vec<(&Value, Json)> =
                    observed.iter().filter_map(|it| Some((it, shown(element, it)?))).collect();
                // The fullest first, since a short item may agree with several.
                let mut items: Vec<&mut Json> = items.iter_mut().collect();
                items.sort_by_key(|item| std::cmp::Reverse(item.as_object().map_or(0, |entries| entries.len())));
                for item in items {
                    let agreeing = free.iter().enumerate().filter(|(_, (_, shown))| agrees(item, shown));
                    let closest = agreeing.min_by_key(|(_, (_, shown))| shown.to_string().len()).map(|(at, _)| at);
                    if let Some(position) = closest {
                        self.complete(element, item, free.swap_remove(position).0, outline, true);
                    }
                }
            }
            _ => {}
        }
    }
}

/// Whether all that is given is so in what is shown.
fn agrees(given: &Json, shown: &Json) -> bool {
    match (given, shown) {
        (Json::Null, _) => true,
        (Json::Object(entries), Json::Object(_)) => {
            entries.iter().all(|(key, it)| key.ends_with(super::shape::SECRET_SUFFIX) || agrees(it, &shown[key]))
        }
        (Json::Array(_) | Json::Object(_), Json::Array(items)) => {
            let given = one_or_many(given);
            given.len() == items.len() && given.iter().all(|given| items.iter().any(|item| agrees(given, item)))
        }
        (Json::Number(one), Json::Number(other)) => one.as_f64() == other.as_f64(),
        _ => given == shown,
    }
}

/// Only arguments, and none that is empty: providers return those for what is not set, and refuse them as input.
fn as_given(shape: Shape<'_>, value: &Value, keeps_zero: bool) -> Option<Json> {
    let json = match shape.form() {
        _ if value.is_null() || value.is_sensitive() => return None,
        Form::Object(fields) => {
            let inputs = fields.iter().filter(|field| field.is_input() && !field.is_secret());
            return Some(
                inputs
                    .filter_map(|it| Some((it.name(), as_given(it.shape, value.get(it.argument)?, keeps_zero)?)))
                    .collect(),
            );
        }
        Form::Lone(body) => as_given(body, value, keeps_zero).into_iter().collect(),
        Form::List(element) | Form::Set(element) if is_object(element) => {
            value.items()?.iter().filter_map(|item| as_given(element, item, keeps_zero)).collect()
        }
        _ => shown(shape, value)?,
    };
    let is_empty = json == "" || (json == 0 && !keeps_zero) || json.as_array().is_some_and(Vec::is_empty);
    (!is_empty).then_some(json)
}

fn may_be_kept(field: &Field<'_>) -> bool {
    let is_derived = DERIVED.contains(&&**field.argument) && field.attribute.is_some_and(|it| it.computed);
    field.is_input() && !is_derived && field.attribute.is_none_or(|attribute| !attribute.write_only)
}

fn longer(outline: &str, name: &str) -> String {
    if outline.is_empty() { name.to_owned() } else { format!("{outline}.{name}") }
}
