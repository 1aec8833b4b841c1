//! What a provider says about itself.

use bytes::Bytes;
use prost::Message;
use std::collections::BTreeMap;

use super::Remark;

#[derive(Clone, PartialEq, Message)]
pub struct SchemasReply {
    #[prost(message, optional, tag = "1")]
    pub provider: Option<TypeSchema>,
    /// Each value is a TypeSchema.
    #[prost(btree_map = "string, bytes", tag = "2")]
    pub managed: BTreeMap<String, Bytes>,
    #[prost(btree_map = "string, bytes", tag = "3")]
    pub data: BTreeMap<String, Bytes>,
    #[prost(btree_map = "string, bytes", tag = "8")]
    pub ephemeral: BTreeMap<String, Bytes>,
    #[prost(btree_map = "string, bytes", tag = "9")]
    pub lists: BTreeMap<String, Bytes>,
    /// Each value is an ActionType.
    #[prost(btree_map = "string, bytes", tag = "11")]
    pub actions: BTreeMap<String, Bytes>,
    #[prost(message, repeated, tag = "4")]
    pub remarks: Vec<Remark>,
    #[prost(message, optional, tag = "5")]
    pub provider_meta: Option<TypeSchema>,
    #[prost(message, optional, tag = "6")]
    pub abilities: Option<ProviderAbilities>,
    #[prost(btree_map = "string, message", tag = "7")]
    pub functions: BTreeMap<String, Signature>,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct ProviderAbilities {
    #[prost(bool, tag = "1")]
    pub plans_destroy: bool,
    #[prost(bool, tag = "2")]
    pub works_without_schema_call: bool,
    #[prost(bool, tag = "3")]
    pub moves_state: bool,
    #[prost(bool, tag = "4")]
    pub generates_config: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct ActionType {
    /// A TypeSchema.
    #[prost(bytes = "bytes", tag = "1")]
    pub schema: Bytes,
}

#[derive(Clone, PartialEq, Message)]
pub struct TypeSchema {
    #[prost(uint64, tag = "1")]
    pub version: u64,
    #[prost(message, optional, tag = "2")]
    pub block: Option<BlockSchema>,
}

#[derive(Clone, PartialEq, Message)]
pub struct BlockSchema {
    /// Each is an AttributeSchema, and the AttributeExtras of the protocol in use.
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub attributes: Vec<Bytes>,
    #[prost(message, repeated, tag = "3")]
    pub blocks: Vec<NestedBlockSchema>,
    #[prost(string, tag = "4")]
    pub description: String,
    /// An enum, in which 0 is plain text and 1 is Markdown.
    #[prost(bool, tag = "5")]
    pub is_markdown: bool,
    #[prost(bool, tag = "6")]
    pub deprecated: bool,
    #[prost(string, tag = "7")]
    pub deprecation_message: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct AttributeSchema {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(bytes = "bytes", tag = "2")]
    pub type_json: Bytes,
    #[prost(string, tag = "3")]
    pub description: String,
    #[prost(bool, tag = "4")]
    pub required: bool,
    #[prost(bool, tag = "5")]
    pub optional: bool,
    #[prost(bool, tag = "6")]
    pub computed: bool,
    #[prost(bool, tag = "7")]
    pub sensitive: bool,
    #[prost(bool, tag = "8")]
    pub is_markdown: bool,
    #[prost(bool, tag = "9")]
    pub deprecated: bool,
}

/// The one place where the two protocols give field numbers different meanings.
#[derive(Clone, PartialEq, Message)]
pub struct AttributeExtras5 {
    #[prost(bool, tag = "10")]
    pub write_only: bool,
    #[prost(string, tag = "11")]
    pub deprecation_message: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct AttributeExtras6 {
    #[prost(message, optional, tag = "10")]
    pub nested: Option<NestedAttributes>,
    #[prost(bool, tag = "11")]
    pub write_only: bool,
    #[prost(string, tag = "12")]
    pub deprecation_message: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct NestedAttributes {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    pub attributes: Vec<Bytes>,
    #[prost(int32, tag = "3")]
    pub nesting: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct NestedBlockSchema {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub block: Option<BlockSchema>,
    /// From 1: single, list, set, map, group.
    #[prost(int32, tag = "3")]
    pub nesting: i32,
    #[prost(int64, tag = "4")]
    pub min_items: i64,
    #[prost(int64, tag = "5")]
    pub max_items: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Signature {
    #[prost(message, repeated, tag = "1")]
    pub parameters: Vec<SignatureParameter>,
    #[prost(message, optional, tag = "2")]
    pub variadic: Option<SignatureParameter>,
    #[prost(message, optional, tag = "3")]
    pub result: Option<SignatureResult>,
    #[prost(string, tag = "4")]
    pub summary: String,
    #[prost(string, tag = "5")]
    pub description: String,
    #[prost(string, tag = "7")]
    pub deprecation: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct SignatureParameter {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(bytes = "bytes", tag = "2")]
    pub type_json: Bytes,
    #[prost(bool, tag = "3")]
    pub allows_null: bool,
    #[prost(bool, tag = "4")]
    pub allows_unknown: bool,
    #[prost(string, tag = "5")]
    pub description: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct SignatureResult {
    #[prost(bytes = "bytes", tag = "1")]
    pub type_json: Bytes,
}

#[derive(Clone, PartialEq, Message)]
pub struct IdentitySchemasReply {
    /// Each value is an IdentityLayout.
    #[prost(btree_map = "string, bytes", tag = "1")]
    pub managed: BTreeMap<String, Bytes>,
}

#[derive(Clone, PartialEq, Message)]
pub struct IdentityLayout {
    #[prost(uint64, tag = "1")]
    pub version: u64,
    #[prost(message, repeated, tag = "2")]
    pub attributes: Vec<IdentityAttribute>,
}

#[derive(Clone, PartialEq, Message)]
pub struct IdentityAttribute {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(bytes = "bytes", tag = "2")]
    pub type_json: Bytes,
    #[prost(bool, tag = "3")]
    pub required_for_import: bool,
    #[prost(string, tag = "5")]
    pub description: String,
}

/// Not a message of the protocol: all that a provider said about itself, as the schema cache holds it.
#[derive(Clone, PartialEq, Message)]
pub struct Description {
    #[prost(bool, tag = "1")]
    pub is_protocol_6: bool,
    #[prost(message, optional, tag = "2")]
    pub schemas: Option<SchemasReply>,
    #[prost(message, optional, tag = "3")]
    pub identities: Option<IdentitySchemasReply>,
}
