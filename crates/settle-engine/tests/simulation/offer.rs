//! The schemas of the provider `sim`, and its objects as values.

use std::sync::{Arc, LazyLock};

use settle_provider::{Attribute, Block, Capabilities, FunctionSchema, Object, Parameter, ResourceSchema};
use settle_provider::{Kind as Mode, ResourceType, Schemas};
use settle_value::{Str, Type, Value};

use crate::cloud::{Fields, Kind};

pub struct Offer {
    settings: Block,
    resource: Arc<ResourceSchema>,
    lookup: Arc<ResourceSchema>,
    token: Arc<ResourceSchema>,
    stamp: Arc<FunctionSchema>,
}

pub static OFFER: LazyLock<Arc<Offer>> = LazyLock::new(|| {
    let (required, computed) = (|| Attribute::required(Type::String), || Attribute::computed(Type::String));
    let schema = |given: &[&'static str], others: Vec<(&'static str, Attribute)>| {
        let block = Block::of_attributes(given.iter().map(|name| (*name, required())).chain(others));
        Arc::new(ResourceSchema { version: 0, block, identity: None })
    };
    let secret = Attribute { write_only: true, ..Attribute::optional(Type::String) };
    let text = Parameter { name: "text".into(), ty: Type::String, allows_null: false, allows_unknown: false };
    Arc::new(Offer {
        settings: Block::of_attributes(["region", "token"].map(|name| (name, Attribute::optional(Type::String)))),
        resource: schema(&["name", "zone", "value"], vec![("id", computed()), ("arn", computed()), ("secret", secret)]),
        lookup: schema(&["name", "kind", "ids", "attribute"], vec![("result", computed())]),
        token: schema(&[], vec![("secret", computed())]),
        stamp: Arc::new(FunctionSchema { parameters: vec![text], variadic: None, returns: Type::String }),
    })
});

impl Schemas for Offer {
    fn provider(&self) -> &Block {
        &self.settings
    }

    fn resource(&self, mode: Mode, _name: &str) -> Option<Arc<ResourceSchema>> {
        Some(match mode {
            Mode::Managed => self.resource.clone(),
            Mode::Data => self.lookup.clone(),
            Mode::Ephemeral => self.token.clone(),
            Mode::Action | Mode::List => return None,
        })
    }

    fn type_names(&self, mode: Mode) -> Vec<Str> {
        match mode {
            Mode::Managed => Kind::ALL.map(|kind| kind.type_name().into()).into(),
            Mode::Data => vec!["sim_lookup".into()],
            Mode::Ephemeral => vec!["sim_token".into()],
            Mode::Action | Mode::List => Vec::new(),
        }
    }

    fn function(&self, _name: &str) -> Option<Arc<FunctionSchema>> {
        Some(self.stamp.clone())
    }

    fn function_names(&self) -> Vec<Str> {
        vec!["stamp".into()]
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }
}

/// What is unknown or null comes out empty.
pub fn text_in<'a>(value: &'a Value, name: &str) -> &'a str {
    value.get(name).and_then(Value::as_str).unwrap_or_default()
}

pub fn fields_of(value: &Value) -> Fields {
    let text = |name| text_in(value, name).to_owned();
    Fields { id: text("id"), name: text("name"), zone: text("zone"), value: text("value"), arn: text("arn") }
}

pub fn object_of(ty: &ResourceType, fields: Option<Fields>) -> Object {
    let Some(Fields { id, name, zone, value, arn }) = fields else { return Object::new(ty.null()) };
    let texts = [("id", id), ("name", name), ("zone", zone), ("value", value), ("arn", arn)];
    let attributes = texts.into_iter().map(|(name, text)| (name, Value::string(text)));
    Object::new(Value::object(attributes.chain([("secret", Value::null(Type::String))])))
}
