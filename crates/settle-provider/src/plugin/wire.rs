//! The messages of plugin protocols 5 and 6 that settle uses.
//!
//! Field numbers are those that providers report through gRPC reflection. Names do not travel, so one message serves
//! every call of the same shape. An embedded message and `bytes` look alike on the wire: `bytes` stands where decoding
//! is put off, and lets a schema of many megabytes be split by type without a copy.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;

#[derive(Clone, Copy, PartialEq, Message)]
pub struct Nothing {}

/// A value of a type that both sides know from the schema. One of the two forms is set.
#[derive(Clone, PartialEq, Message)]
pub struct Encoded {
    #[prost(bytes = "bytes", tag = "1")]
    pub msgpack: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    pub json: Bytes,
}

#[derive(Clone, PartialEq, Message)]
pub struct Identity {
    #[prost(message, optional, tag = "1")]
    pub value: Option<Encoded>,
}

/// Attributes from a state file, whose type only the provider knows.
#[derive(Clone, PartialEq, Message)]
pub struct Stored {
    #[prost(bytes = "bytes", tag = "1")]
    pub json: Bytes,
    #[prost(btree_map = "string, string", tag = "2")]
    pub flat: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Remark {
    /// 1 is an error and 2 a warning.
    #[prost(int32, tag = "1")]
    pub severity: i32,
    #[prost(string, tag = "2")]
    pub summary: String,
    #[prost(string, tag = "3")]
    pub detail: String,
    #[prost(message, optional, tag = "4")]
    pub path: Option<ValuePath>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ValuePath {
    #[prost(message, repeated, tag = "1")]
    pub steps: Vec<PathStep>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PathStep {
    #[prost(string, optional, tag = "1")]
    pub attribute: Option<String>,
    #[prost(string, optional, tag = "2")]
    pub key: Option<String>,
    #[prost(int64, optional, tag = "3")]
    pub index: Option<i64>,
}

/// Field 1, left unset, would let the provider defer its answer.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct EngineAbilities {
    #[prost(bool, tag = "2")]
    pub write_only: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Remarks {
    #[prost(message, repeated, tag = "1")]
    pub remarks: Vec<Remark>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PrintedOutput {
    #[prost(bytes = "bytes", tag = "2")]
    pub text: Bytes,
}

// Schemas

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

// The provider's configuration

#[derive(Clone, PartialEq, Message)]
pub struct ValidateProviderCall {
    #[prost(message, optional, tag = "1")]
    pub config: Option<Encoded>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ValidateProviderReply {
    #[prost(message, repeated, tag = "2")]
    pub remarks: Vec<Remark>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ConfigureCall {
    #[prost(string, tag = "1")]
    pub engine_version: String,
    #[prost(message, optional, tag = "2")]
    pub config: Option<Encoded>,
    #[prost(message, optional, tag = "3")]
    pub abilities: Option<EngineAbilities>,
}

// Resources

/// Validates a block of any kind, opens an ephemeral resource, or plans or invokes an action.
#[derive(Clone, PartialEq, Message)]
pub struct ConfigCall {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "2")]
    pub config: Option<Encoded>,
    #[prost(message, optional, tag = "3")]
    pub abilities: Option<EngineAbilities>,
}

/// Upgrades attributes or an identity.
#[derive(Clone, PartialEq, Message)]
pub struct UpgradeCall {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(uint64, tag = "2")]
    pub version: u64,
    #[prost(message, optional, tag = "3")]
    pub stored: Option<Stored>,
}

#[derive(Clone, PartialEq, Message)]
pub struct UpgradeReply {
    #[prost(message, optional, tag = "1")]
    pub value: Option<Encoded>,
    #[prost(message, repeated, tag = "2")]
    pub remarks: Vec<Remark>,
}

#[derive(Clone, PartialEq, Message)]
pub struct UpgradeIdentityReply {
    #[prost(message, optional, tag = "1")]
    pub identity: Option<Identity>,
    #[prost(message, repeated, tag = "2")]
    pub remarks: Vec<Remark>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ReadCall {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "2")]
    pub current: Option<Encoded>,
    #[prost(bytes = "bytes", tag = "3")]
    pub private: Bytes,
    #[prost(message, optional, tag = "4")]
    pub provider_meta: Option<Encoded>,
    #[prost(message, optional, tag = "5")]
    pub abilities: Option<EngineAbilities>,
    #[prost(message, optional, tag = "6")]
    pub identity: Option<Identity>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ReadReply {
    #[prost(message, optional, tag = "1")]
    pub value: Option<Encoded>,
    #[prost(message, repeated, tag = "2")]
    pub remarks: Vec<Remark>,
    #[prost(bytes = "bytes", tag = "3")]
    pub private: Bytes,
    #[prost(message, optional, tag = "4")]
    pub deferral: Option<Nothing>,
    #[prost(message, optional, tag = "5")]
    pub identity: Option<Identity>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PlanCall {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "2")]
    pub prior: Option<Encoded>,
    #[prost(message, optional, tag = "3")]
    pub proposed: Option<Encoded>,
    #[prost(message, optional, tag = "4")]
    pub config: Option<Encoded>,
    #[prost(bytes = "bytes", tag = "5")]
    pub private: Bytes,
    #[prost(message, optional, tag = "6")]
    pub provider_meta: Option<Encoded>,
    #[prost(message, optional, tag = "7")]
    pub abilities: Option<EngineAbilities>,
    #[prost(message, optional, tag = "8")]
    pub identity: Option<Identity>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PlanReply {
    #[prost(message, optional, tag = "1")]
    pub value: Option<Encoded>,
    #[prost(message, repeated, tag = "2")]
    pub requires_replace: Vec<ValuePath>,
    #[prost(bytes = "bytes", tag = "3")]
    pub private: Bytes,
    #[prost(message, repeated, tag = "4")]
    pub remarks: Vec<Remark>,
    #[prost(bool, tag = "5")]
    pub is_legacy: bool,
    #[prost(message, optional, tag = "6")]
    pub deferral: Option<Nothing>,
    #[prost(message, optional, tag = "7")]
    pub identity: Option<Identity>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ApplyCall {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "2")]
    pub prior: Option<Encoded>,
    #[prost(message, optional, tag = "3")]
    pub planned: Option<Encoded>,
    #[prost(message, optional, tag = "4")]
    pub config: Option<Encoded>,
    #[prost(bytes = "bytes", tag = "5")]
    pub private: Bytes,
    #[prost(message, optional, tag = "6")]
    pub provider_meta: Option<Encoded>,
    #[prost(message, optional, tag = "7")]
    pub identity: Option<Identity>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ApplyReply {
    #[prost(message, optional, tag = "1")]
    pub value: Option<Encoded>,
    #[prost(bytes = "bytes", tag = "2")]
    pub private: Bytes,
    #[prost(message, repeated, tag = "3")]
    pub remarks: Vec<Remark>,
    #[prost(bool, tag = "4")]
    pub is_legacy: bool,
    #[prost(message, optional, tag = "5")]
    pub identity: Option<Identity>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ImportCall {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(string, tag = "2")]
    pub id: String,
    #[prost(message, optional, tag = "3")]
    pub abilities: Option<EngineAbilities>,
    #[prost(message, optional, tag = "4")]
    pub identity: Option<Identity>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ImportReply {
    #[prost(message, repeated, tag = "1")]
    pub objects: Vec<Imported>,
    #[prost(message, repeated, tag = "2")]
    pub remarks: Vec<Remark>,
    #[prost(message, optional, tag = "3")]
    pub deferral: Option<Nothing>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Imported {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "2")]
    pub value: Option<Encoded>,
    #[prost(bytes = "bytes", tag = "3")]
    pub private: Bytes,
    #[prost(message, optional, tag = "4")]
    pub identity: Option<Identity>,
}

#[derive(Clone, PartialEq, Message)]
pub struct MoveCall {
    #[prost(string, tag = "1")]
    pub from_provider: String,
    #[prost(string, tag = "2")]
    pub from_type: String,
    #[prost(uint64, tag = "3")]
    pub from_version: u64,
    #[prost(message, optional, tag = "4")]
    pub stored: Option<Stored>,
    #[prost(string, tag = "5")]
    pub type_name: String,
    #[prost(bytes = "bytes", tag = "6")]
    pub private: Bytes,
}

#[derive(Clone, PartialEq, Message)]
pub struct MoveReply {
    #[prost(message, optional, tag = "1")]
    pub value: Option<Encoded>,
    #[prost(message, repeated, tag = "2")]
    pub remarks: Vec<Remark>,
    #[prost(bytes = "bytes", tag = "3")]
    pub private: Bytes,
    #[prost(message, optional, tag = "4")]
    pub identity: Option<Identity>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ReadDataCall {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "2")]
    pub config: Option<Encoded>,
    #[prost(message, optional, tag = "3")]
    pub provider_meta: Option<Encoded>,
    #[prost(message, optional, tag = "4")]
    pub abilities: Option<EngineAbilities>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ReadDataReply {
    #[prost(message, optional, tag = "1")]
    pub value: Option<Encoded>,
    #[prost(message, repeated, tag = "2")]
    pub remarks: Vec<Remark>,
    #[prost(message, optional, tag = "3")]
    pub deferral: Option<Nothing>,
}

// Ephemeral resources

#[derive(Clone, Copy, PartialEq, Message)]
pub struct UnixTime {
    #[prost(int64, tag = "1")]
    pub seconds: i64,
    #[prost(int32, tag = "2")]
    pub nanoseconds: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct OpenReply {
    #[prost(message, repeated, tag = "1")]
    pub remarks: Vec<Remark>,
    #[prost(message, optional, tag = "2")]
    pub renew_at: Option<UnixTime>,
    #[prost(message, optional, tag = "3")]
    pub value: Option<Encoded>,
    #[prost(bytes = "bytes", tag = "4")]
    pub private: Bytes,
    #[prost(message, optional, tag = "5")]
    pub deferral: Option<Nothing>,
}

/// Renews or closes.
#[derive(Clone, PartialEq, Message)]
pub struct LeaseCall {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(bytes = "bytes", tag = "2")]
    pub private: Bytes,
}

#[derive(Clone, PartialEq, Message)]
pub struct RenewReply {
    #[prost(message, repeated, tag = "1")]
    pub remarks: Vec<Remark>,
    #[prost(message, optional, tag = "2")]
    pub renew_at: Option<UnixTime>,
    #[prost(bytes = "bytes", optional, tag = "3")]
    pub private: Option<Bytes>,
}

// Actions

#[derive(Clone, PartialEq, Message)]
pub struct PlanActionReply {
    #[prost(message, repeated, tag = "1")]
    pub remarks: Vec<Remark>,
    #[prost(message, optional, tag = "2")]
    pub deferral: Option<Nothing>,
}

/// One of the two is set, and `outcome` comes last in the stream.
#[derive(Clone, PartialEq, Message)]
pub struct ActionNews {
    #[prost(message, optional, tag = "1")]
    pub progress: Option<ActionProgress>,
    #[prost(message, optional, tag = "2")]
    pub outcome: Option<Remarks>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ActionProgress {
    #[prost(string, tag = "1")]
    pub text: String,
}

// Finding objects, and writing their configuration

#[derive(Clone, PartialEq, Message)]
pub struct ListCall {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "2")]
    pub config: Option<Encoded>,
    #[prost(bool, tag = "3")]
    pub wants_values: bool,
    #[prost(uint64, tag = "4")]
    pub limit: u64,
}

/// The stream has one for each object. One without an identity only carries remarks.
#[derive(Clone, PartialEq, Message)]
pub struct Listed {
    #[prost(message, optional, tag = "1")]
    pub identity: Option<Identity>,
    #[prost(string, tag = "2")]
    pub display_name: String,
    #[prost(message, optional, tag = "3")]
    pub value: Option<Encoded>,
    #[prost(message, repeated, tag = "4")]
    pub remarks: Vec<Remark>,
}

#[derive(Clone, PartialEq, Message)]
pub struct GenerateCall {
    #[prost(string, tag = "1")]
    pub type_name: String,
    #[prost(message, optional, tag = "2")]
    pub value: Option<Encoded>,
}

#[derive(Clone, PartialEq, Message)]
pub struct GenerateReply {
    #[prost(message, optional, tag = "1")]
    pub config: Option<Encoded>,
    #[prost(message, repeated, tag = "2")]
    pub remarks: Vec<Remark>,
}

// Functions

#[derive(Clone, PartialEq, Message)]
pub struct FunctionsReply {
    #[prost(btree_map = "string, message", tag = "1")]
    pub functions: BTreeMap<String, Signature>,
    #[prost(message, repeated, tag = "2")]
    pub remarks: Vec<Remark>,
}

#[derive(Clone, PartialEq, Message)]
pub struct FunctionCall {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, repeated, tag = "2")]
    pub arguments: Vec<Encoded>,
}

#[derive(Clone, PartialEq, Message)]
pub struct FunctionReply {
    #[prost(message, optional, tag = "1")]
    pub value: Option<Encoded>,
    #[prost(message, optional, tag = "2")]
    pub failure: Option<FunctionFailure>,
}

#[derive(Clone, PartialEq, Message)]
pub struct FunctionFailure {
    #[prost(string, tag = "1")]
    pub text: String,
    #[prost(uint64, optional, tag = "2")]
    pub argument: Option<u64>,
}
