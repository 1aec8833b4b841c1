//! A provider's arguments while they are put together.

use serde_json::{Map, Value as Json};
use settle_provider::Block;
use settle_value::{Marks, Value};

use super::spec::Field;
use crate::fields;

/// Not every provider's schema calls its credentials sensitive.
const SECRET_WORDS: [&str; 7] = ["token", "secret", "password", "key", "credential", "auth", "header"];
/// Secrets that those words miss, at any depth.
const SECRET_NAMES: [&str; 2] = ["client_certificate", "web_identity_token"];

pub(super) struct Draft<'a> {
    pub block: &'a Block,
    pub arguments: Map<String, Json>,
}

impl<'a> Draft<'a> {
    pub fn new(block: &'a Block, arguments: Map<String, Json>) -> Self {
        Self { block, arguments }
    }

    pub fn empty(block: &'a Block) -> Self {
        Self::new(block, Map::new())
    }

    pub fn takes(&self, argument: &str) -> bool {
        self.block.attributes.contains_key(argument) || self.block.blocks.contains_key(argument)
    }

    pub fn text(&self, argument: &str) -> Option<&str> {
        self.arguments.get(argument)?.as_str().filter(|text| !text.is_empty())
    }

    /// The blocks of a name, of which a lone one may be written without its list.
    pub fn blocks(&self, name: &str) -> &[Json] {
        match self.arguments.get(name) {
            None | Some(Json::Null) => &[],
            Some(Json::Array(items)) => items,
            Some(lone) => std::slice::from_ref(lone),
        }
    }

    /// Sets an argument that `cause` asks for.
    pub fn set(&mut self, argument: &str, value: impl Into<Json>, cause: &Field<'_>) -> Result<(), String> {
        if !self.takes(argument) {
            return Err(cause.fault(&format!("needs the provider's argument `{argument}`: use a version that has it")));
        }
        self.arguments.insert(argument.to_owned(), value.into());
        Ok(())
    }

    /// A default for an argument that only some versions of the provider have.
    pub fn offer(&mut self, argument: &str, value: impl Into<Json>) {
        let is_unset = self.blocks(argument).is_empty();
        if self.takes(argument) && is_unset {
            self.arguments.insert(argument.to_owned(), value.into());
        }
    }

    /// A text of the spec outranks the same in the credentials.
    pub fn copy(&mut self, argument: &str, field: &Field<'_>) -> Result<(), String> {
        field.text()?.map_or(Ok(()), |text| self.set(argument, text, field))
    }

    /// False leaves the provider its default, since Crossplane does not tell it from an absent flag.
    pub fn switch(&mut self, argument: &str, field: &Field<'_>) -> Result<(), String> {
        match field.flag()? {
            Some(true) => self.set(argument, true, field)?,
            Some(false) => _ = self.arguments.remove(argument),
            None => {}
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Value, String> {
        let arguments = fields::provider_arguments(self.block, Json::Object(self.arguments).to_string().as_bytes())?;
        Ok(marked(&arguments, &SECRET_WORDS))
    }
}

fn marked(value: &Value, words: &[&str]) -> Value {
    value.map_children(|step, child| {
        let is_secret = |name: &str| SECRET_NAMES.contains(&name) || words.iter().any(|word| name.contains(word));
        if !child.is_null() && step.name().is_some_and(|name| is_secret(name)) {
            child.clone().with_marks(Marks::SENSITIVE)
        } else {
            marked(child, &[])
        }
    })
}
