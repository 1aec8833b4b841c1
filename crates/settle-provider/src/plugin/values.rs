//! Values, objects, paths and problems, to and from their wire form.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use settle_syntax::Severity;
use settle_value::{Path, Step, Type, Value, ValueError, json, msgpack};

use super::wire;
use crate::{Object, Problem, ResourceType, StoredAttributes};

const WARNING: i32 = 2;

pub fn encode(value: &Value, ty: &Type) -> wire::Encoded {
    wire::Encoded { msgpack: msgpack::encode(value, ty).into(), json: Bytes::new() }
}

/// A value that was not sent is null.
pub fn decode(encoded: Option<wire::Encoded>, ty: &Type) -> Result<Value, Problem> {
    let decoded = match encoded.unwrap_or_default() {
        wire::Encoded { msgpack, .. } if !msgpack.is_empty() => msgpack::decode(&msgpack, ty),
        wire::Encoded { json, .. } if !json.is_empty() => json::decode(&String::from_utf8_lossy(&json), ty),
        _ => Ok(Value::null(ty.clone())),
    };
    decoded.map_err(|error: ValueError| {
        let detail = format!("{error}. This is a bug in the provider.");
        Problem::error("the provider's answer does not fit its own schema", detail)
    })
}

pub fn encode_identity(identity: Option<&Value>, ty: &ResourceType) -> Option<wire::Identity> {
    let (identity, schema) = identity.filter(|identity| names_object(identity)).zip(ty.schema.identity.as_ref())?;
    Some(wire::Identity { value: Some(encode(identity, schema.attributes.ty())) })
}

pub fn decode_identity(identity: Option<wire::Identity>, ty: &ResourceType) -> Result<Option<Value>, Problem> {
    let Some((identity, schema)) = identity.zip(ty.schema.identity.as_ref()) else { return Ok(None) };
    Ok(Some(decode(identity.value, schema.attributes.ty())?).filter(names_object))
}

/// For want of an identity the SDK gives one of nulls. Sent back, that fails the call as a change of identity.
fn names_object(identity: &Value) -> bool {
    identity.children().any(|(_, part)| !part.is_null())
}

pub fn decode_object(
    ty: &ResourceType,
    value: Option<wire::Encoded>,
    private: Bytes,
    identity: Option<wire::Identity>,
) -> Result<Object, Problem> {
    let value = decode(value, ty.block().ty())?;
    // An object that was just created must not be lost over its identity, which the next read gives again.
    Ok(Object { value, private: private.into(), identity: decode_identity(identity, ty).unwrap_or_default() })
}

pub fn encode_stored(stored: StoredAttributes<'_>) -> Result<wire::Stored, Problem> {
    if !stored.is_flat {
        return Ok(wire::Stored { json: Bytes::copy_from_slice(stored.json.as_bytes()), ..Default::default() });
    }
    let flat = serde_json::from_str(stored.json)
        .map_err(|error| Problem::error("the state's `attributes_flat` is not a map of strings", error.to_string()))?;
    Ok(wire::Stored { json: Bytes::new(), flat })
}

pub fn problems(remarks: Vec<wire::Remark>) -> Vec<Problem> {
    let problem = |remark: wire::Remark| Problem {
        severity: if remark.severity == WARNING { Severity::Warning } else { Severity::Error },
        path: remark.path.map(path).unwrap_or_default(),
        ..Problem::error(remark.summary, remark.detail)
    };
    remarks.into_iter().map(problem).collect()
}

/// The path as far as its steps can be read.
pub fn path(path: wire::ValuePath) -> Path {
    let step = |step: wire::PathStep| match step {
        wire::PathStep { attribute: Some(name), .. } => Some(Step::Attribute(name.into())),
        wire::PathStep { key: Some(key), .. } => Some(Step::Key(key.into())),
        wire::PathStep { index, .. } => index?.try_into().ok().map(Step::Index),
    };
    Path(path.steps.into_iter().map_while(step).collect())
}

/// Go's zero time, which means never, lies before 1970.
pub fn time(time: Option<wire::UnixTime>) -> Option<SystemTime> {
    let wire::UnixTime { seconds, nanoseconds } = time?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::new(seconds.try_into().ok()?, nanoseconds.try_into().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_come_as_json_or_not_at_all() {
        let ty = Type::object([("id", Type::String)]);
        let as_json = |text: &'static str| Some(wire::Encoded { json: text.into(), msgpack: Bytes::new() });
        assert_eq!(decode(as_json(r#"{"id":"a"}"#), &ty).unwrap().to_string(), r#"{id = "a"}"#);
        assert!(decode(None, &ty).unwrap().is_null());
        assert!(decode(as_json("[]"), &ty).unwrap_err().summary.contains("does not fit"));
    }

    #[test]
    fn an_identity_of_nulls_is_none() {
        let with = |name| Value::object([("name", name), ("region", Value::null(Type::String))]);
        let identities = [with(Value::string("a")), with(Value::null(Type::String)), Value::null(Type::Dynamic)];
        assert_eq!(identities.each_ref().map(names_object), [true, false, false]);
    }
}
