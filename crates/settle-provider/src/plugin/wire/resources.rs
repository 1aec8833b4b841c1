//! The calls about resources and data sources.

use bytes::Bytes;
use prost::Message;

use super::{Encoded, EngineAbilities, Identity, Nothing, Remark, Stored, ValuePath};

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
