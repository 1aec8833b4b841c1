//! Schemas for the tests.

use std::collections::BTreeMap;
use std::sync::Arc;

use settle_converge::Settings;
use settle_operator::Offer;
use settle_provider::{
    Attribute, Block, Capabilities, FunctionSchema, Kind, NestedBlock, Nesting, ResourceSchema, Schemas,
};
use settle_syntax::SourceFile;
use settle_value::{Str, Type};

pub fn text() -> Attribute {
    Attribute::optional(Type::String)
}

pub fn sensitive(attribute: Attribute) -> Attribute {
    Attribute { sensitive: true, ..attribute }
}

pub fn nested(nesting: Nesting, block: Block) -> Attribute {
    let ty = nesting.type_of(block.ty());
    Attribute { nested: Some((nesting, block)), ..Attribute::optional(ty) }
}

pub fn blocks(nesting: Nesting, block: Block) -> NestedBlock {
    NestedBlock { nesting, block, min_items: 0, max_items: 0 }
}

pub fn body<'a>(
    attributes: impl IntoIterator<Item = (&'a str, Attribute)>,
    blocks: impl IntoIterator<Item = (&'a str, NestedBlock)>,
) -> Block {
    let blocks = blocks.into_iter().map(|(name, nested)| (name.into(), nested)).collect();
    Block::new(Block::of_attributes(attributes).attributes, blocks)
}

/// A type with one of nearly everything.
pub fn server() -> Block {
    let login = || body([("user_name", text()), ("pass_word", sensitive(text()))], []);
    let rule = body([("rule_id", text()), ("port", Attribute::optional(Type::Number))], []);
    body(
        [
            ("id", Attribute { computed: true, ..text() }),
            ("arn", Attribute::computed(Type::String)),
            ("private_key", sensitive(Attribute::computed(Type::String))),
            ("host_name", Attribute::required(Type::String)),
            ("size", Attribute::optional(Type::Number)),
            ("tags", Attribute::optional(Type::map(Type::String))),
            ("zones", Attribute::optional(Type::list(Type::String))),
            ("routes", Attribute::optional(Type::set(Type::object([("cidr_block", Type::String)])))),
            ("anything", Attribute::optional(Type::Dynamic)),
            ("token", sensitive(text())),
            ("token_wo", Attribute { write_only: true, ..text() }),
            ("pin", sensitive(Attribute::optional(Type::Number))),
            ("old_keys", sensitive(Attribute::optional(Type::list(Type::String)))),
            ("environment", sensitive(Attribute::optional(Type::map(Type::String)))),
            ("admin", nested(Nesting::Single, login())),
            ("guests", nested(Nesting::Map, login())),
        ],
        [
            ("rule", NestedBlock { max_items: 3, ..blocks(Nesting::List, rule) }),
            ("login", blocks(Nesting::Set, login())),
            ("time_outs", blocks(Nesting::Single, body([("create", text()), ("delete", text())], []))),
        ],
    )
}

struct Types(Block, BTreeMap<String, Block>);

impl Schemas for Types {
    fn provider(&self) -> &Block {
        &self.0
    }

    fn resource(&self, _: Kind, name: &str) -> Option<Arc<ResourceSchema>> {
        self.1.get(name).map(|block| Arc::new(ResourceSchema { version: 0, block: block.clone(), identity: None }))
    }

    fn type_names(&self, _: Kind) -> Vec<Str> {
        self.1.keys().map(|name| name.as_str().into()).collect()
    }

    fn function(&self, _: &str) -> Option<Arc<FunctionSchema>> {
        None
    }

    fn function_names(&self) -> Vec<Str> {
        Vec::new()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }
}

/// A provider with these types, of which none is chosen.
pub fn whole_provider(provider: &str, types: &[(&str, Block)]) -> Offer {
    let schemas =
        Types(Block::default(), types.iter().map(|(name, block)| ((*name).to_owned(), block.clone())).collect());
    Offer::new(provider.parse().unwrap(), Arc::new(schemas), &[], &Settings::built_in()).unwrap()
}

/// Each type has the schema `block`. An error is the summaries and details of the diagnostics.
pub fn offer(provider: &str, types: &[&str], block: &Block, settings: &str) -> Result<Offer, String> {
    let types: Vec<String> = types.iter().map(|name| (*name).to_owned()).collect();
    let schemas = Types(Block::default(), types.iter().map(|name| (name.clone(), block.clone())).collect());
    let settings = Settings::with_file(&SourceFile::new("settle.hcl", settings)).unwrap();
    Offer::new(provider.parse().unwrap(), Arc::new(schemas), &types, &settings)
        .map_err(|errors| errors.iter().map(|error| format!("{} {}", error.summary, error.detail)).collect())
}
