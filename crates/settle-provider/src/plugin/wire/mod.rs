//! The messages of plugin protocols 5 and 6 that settle uses.
//!
//! Field numbers are those that providers report through gRPC reflection. Names do not travel, so one message serves
//! every call of the same shape. An embedded message and `bytes` look alike on the wire: `bytes` stands where decoding
//! is put off, and lets a schema of many megabytes be split by type without a copy.

mod extras;
mod resources;
mod schemas;

use bytes::Bytes;
use prost::Message;
use std::collections::BTreeMap;

pub use self::extras::*;
pub use self::resources::*;
pub use self::schemas::*;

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
