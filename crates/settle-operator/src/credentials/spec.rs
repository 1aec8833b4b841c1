//! A spec that remembers which fields were read, so that none is ignored in silence.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::Value as Json;

pub(super) struct Spec<'a> {
    json: &'a Json,
    /// By address, since a key with a dot in it would pass for another path.
    uses: RefCell<BTreeMap<*const Json, Use>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    /// It changes nothing, unless it is opened after all.
    Accepted,
    /// Its fields or items each have to be read.
    Opened,
    Whole,
}

/// A place in a spec, which may be empty.
#[derive(Clone)]
pub(super) struct Field<'a> {
    spec: &'a Spec<'a>,
    json: &'a Json,
    pub path: String,
}

impl<'a> Spec<'a> {
    pub fn new(json: &'a Json) -> Self {
        Self { json, uses: RefCell::default() }
    }

    pub fn root(&self) -> Field<'_> {
        Field { spec: self, json: self.json, path: "spec".into() }
    }

    pub fn refuse_unread(&self) -> Result<(), String> {
        self.check(self.json, "spec")
    }

    fn check(&self, json: &Json, path: &str) -> Result<(), String> {
        let used = self.uses.borrow().get(&std::ptr::from_ref(json)).copied();
        match (used, json) {
            (Some(Use::Accepted | Use::Whole), _) | (_, Json::Null) => Ok(()),
            (None, _) => Err(format!("`{path}` is not supported: remove it")),
            (Some(Use::Opened), Json::Object(fields)) => {
                fields.iter().try_for_each(|(name, json)| self.check(json, &format!("{path}.{name}")))
            }
            (Some(Use::Opened), Json::Array(items)) => {
                items.iter().enumerate().try_for_each(|(index, json)| self.check(json, &format!("{path}[{index}]")))
            }
            (Some(Use::Opened), _) => Err(format!("`{path}` must be an object")),
        }
    }
}

impl<'a> Field<'a> {
    pub fn get(&self, name: &str) -> Self {
        self.note(Use::Opened);
        Self { spec: self.spec, json: &self.json[name], path: format!("{}.{name}", self.path) }
    }

    pub fn is_given(&self) -> bool {
        !self.json.is_null()
    }

    /// For a field that changes nothing, whatever it holds.
    pub fn accept(&self) {
        self.note(Use::Accepted);
    }

    pub fn accept_all(&self, names: &[&str]) {
        names.iter().for_each(|name| self.get(name).accept());
    }

    /// An empty string counts as absent, since templates leave such strings behind.
    pub fn text(&self) -> Result<Option<&'a str>, String> {
        self.note(Use::Whole);
        match self.json {
            Json::Null => Ok(None),
            Json::String(text) => Ok(Some(text.as_str()).filter(|text| !text.is_empty())),
            _ => Err(self.fault("must be a string")),
        }
    }

    pub fn required_text(&self) -> Result<&'a str, String> {
        self.text()?.ok_or_else(|| self.missing())
    }

    pub fn flag(&self) -> Result<Option<bool>, String> {
        self.note(Use::Whole);
        match self.json {
            Json::Null => Ok(None),
            Json::Bool(flag) => Ok(Some(*flag)),
            _ => Err(self.fault("must be true or false")),
        }
    }

    pub fn items(&self) -> Result<Vec<Self>, String> {
        self.note(Use::Opened);
        let item = |(index, json)| Self { spec: self.spec, json, path: format!("{}[{index}]", self.path) };
        match self.json {
            Json::Null => Ok(Vec::new()),
            Json::Array(items) => Ok(items.iter().enumerate().map(item).collect()),
            _ => Err(self.fault("must be a list")),
        }
    }

    /// `what` goes on from the field's name.
    pub fn fault(&self, what: &str) -> String {
        format!("`{}` {what}", self.path)
    }

    pub fn missing(&self) -> String {
        self.fault("is missing: set it")
    }

    fn note(&self, used: Use) {
        let mut uses = self.spec.uses.borrow_mut();
        let known = uses.entry(self.json).or_insert(used);
        *known = used.max(*known);
    }
}
