//! Whether two objects with one `id` are one object. An equal id alone proves nothing: it may count within a path, or
//! name a family of versions.

use std::collections::BTreeSet;

use settle_value::Value;

use crate::texts_in;

/// An object that is to be deleted, beside one with its id that is wanted.
#[derive(Clone, Copy, Debug)]
pub struct Namesakes<'a> {
    /// The former as the plan read it, and as it reads now.
    pub planned: &'a Value,
    pub doomed: &'a Value,
    /// The latter as it reads now.
    pub wanted: &'a Value,
    /// The arguments of the latter, if this run has written it.
    pub written: Option<&'a Value>,
}

impl Namesakes<'_> {
    /// True if both read the same, or if the write of one shows in the read of the other. Reads can differ all the
    /// same, since they give back from the state what no API knows.
    pub fn are_one(&self) -> bool {
        let [planned, doomed, wanted] = [self.planned, self.doomed, self.wanted].map(Value::without_deep_marks);
        let Some(written) = self.written.filter(|_| doomed != wanted) else { return doomed == wanted };
        let is_set = |step: &_| written.child(step).is_some_and(|argument| !argument.is_null());
        let has_equal_arguments = doomed.children().all(|(step, it)| !is_set(&step) || wanted.child(&step) == Some(it));
        let news = &texts_in(written) - &texts_in(&planned);
        let followed = |(step, now): &(_, &Value)| planned.child(step) != Some(now) && wanted.child(step) == Some(now);
        let mut followed = doomed.children().filter(followed);
        followed.any(|(step, now)| has_equal_arguments || is_set(&step) || !texts_in(now).is_disjoint(&news))
    }
}

/// Whether two objects have names that are unique beyond their ids, and differ in those.
pub fn are_told_apart(a: &Value, b: &Value) -> bool {
    ["arn", "self_link"].iter().any(|attribute| {
        let name = |object| Value::get(object, attribute)?.as_str().filter(|name| !name.is_empty());
        name(a).zip(name(b)).is_some_and(|(a, b)| a != b)
    })
}

/// A guess that a create with these texts would overwrite an object or take it over: it has the object's own name.
pub fn may_take_over(texts: &BTreeSet<String>, object: &Value) -> bool {
    own_names(object).any(|name| texts.contains(name))
}

/// Its id, the last part of that, and its `name`.
pub fn own_names(object: &Value) -> impl Iterator<Item = &str> {
    let text = |attribute| object.get(attribute).and_then(Value::as_str);
    [text("id"), text("id").and_then(|id| id.rsplit(['/', ':']).next()), text("name")].into_iter().flatten()
}
