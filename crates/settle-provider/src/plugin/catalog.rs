//! A plugin's schemas. Each type stays in its wire form until it is asked for: a run uses a few of thousands.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use settle_value::Str;

use super::protocol::Protocol;
use super::schema_decoding;
use super::wire;
use crate::{Block, Capabilities, FunctionSchema, FunctionText, Functions, Kind, ResourceSchema, Schemas};

pub struct Catalog {
    /// Each process must be asked for its schemas, because that is when it sets itself up.
    pub needs_schema_call: bool,
    protocol: Protocol,
    provider: Block,
    provider_meta: Option<Block>,
    managed: Types,
    data: Types,
    ephemeral: Types,
    actions: Types,
    lists: Types,
    functions: Functions,
    signatures: BTreeMap<String, wire::Signature>,
    capabilities: Capabilities,
}

type Types = BTreeMap<String, LazySchema>;

struct LazySchema {
    encoded: Bytes,
    identity: Option<Bytes>,
    decoded: OnceLock<Result<Arc<ResourceSchema>, String>>,
}

impl Catalog {
    pub fn new(description: wire::Description) -> Result<Self, String> {
        let protocol = if description.is_protocol_6 { Protocol::V6 } else { Protocol::V5 };
        let schemas = description.schemas.unwrap_or_default();
        let abilities = schemas.abilities.unwrap_or_default();
        let provider_meta = schemas.provider_meta.and_then(|schema| schema.block);
        Ok(Self {
            needs_schema_call: !abilities.works_without_schema_call,
            protocol,
            provider: schema_decoding::block(&schemas.provider.and_then(|it| it.block).unwrap_or_default(), protocol)?,
            provider_meta: provider_meta.map(|block| schema_decoding::block(&block, protocol)).transpose()?,
            managed: index(schemas.managed, description.identities.unwrap_or_default().managed),
            data: index(schemas.data, BTreeMap::new()),
            ephemeral: index(schemas.ephemeral, BTreeMap::new()),
            actions: index(schemas.actions, BTreeMap::new()),
            lists: index(schemas.lists, BTreeMap::new()),
            functions: schema_decoding::functions(&schemas.functions)?,
            signatures: schemas.functions,
            capabilities: Capabilities {
                plans_destroy: abilities.plans_destroy,
                moves_state: abilities.moves_state,
                generates_config: abilities.generates_config,
            },
        })
    }

    fn types(&self, kind: Kind) -> &Types {
        match kind {
            Kind::Managed => &self.managed,
            Kind::Data => &self.data,
            Kind::Ephemeral => &self.ephemeral,
            Kind::Action => &self.actions,
            Kind::List => &self.lists,
        }
    }

    fn decoded(&self, kind: Kind, name: &str) -> Option<&Result<Arc<ResourceSchema>, String>> {
        let LazySchema { encoded, identity, decoded } = self.types(kind).get(name)?;
        let decode = || match kind {
            Kind::Action => schema_decoding::action(encoded, self.protocol),
            _ => schema_decoding::resource(encoded, identity.as_ref(), self.protocol),
        };
        Some(decoded.get_or_init(|| decode().map(Arc::new)))
    }
}

fn index(schemas: BTreeMap<String, Bytes>, mut identities: BTreeMap<String, Bytes>) -> Types {
    let entries = schemas.into_iter().map(|(name, encoded)| {
        let identity = identities.remove(&name);
        (name, LazySchema { encoded, identity, decoded: OnceLock::new() })
    });
    entries.collect()
}

impl Schemas for Catalog {
    fn provider(&self) -> &Block {
        &self.provider
    }

    fn provider_meta(&self) -> Option<&Block> {
        self.provider_meta.as_ref()
    }

    fn resource(&self, kind: Kind, name: &str) -> Option<Arc<ResourceSchema>> {
        self.decoded(kind, name)?.as_ref().ok().cloned()
    }

    fn defect(&self, kind: Kind, name: &str) -> Option<String> {
        self.decoded(kind, name)?.as_ref().err().cloned()
    }

    fn type_names(&self, kind: Kind) -> Vec<Str> {
        self.types(kind).keys().map(|name| name.as_str().into()).collect()
    }

    fn function(&self, name: &str) -> Option<Arc<FunctionSchema>> {
        self.functions.get(name).cloned()
    }

    fn function_text(&self, name: &str) -> FunctionText {
        self.signatures.get(name).map(schema_decoding::function_text).unwrap_or_default()
    }

    fn function_names(&self) -> Vec<Str> {
        self.functions.keys().cloned().collect()
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities
    }
}
