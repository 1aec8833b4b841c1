//! The calls about ephemeral resources, actions, lists and functions.

use bytes::Bytes;
use prost::Message;
use std::collections::BTreeMap;

use super::{Encoded, Identity, Nothing, Remark, Remarks, Signature};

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
