//! Schemas from their wire form. An error says what is wrong with the provider's description.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;
use settle_value::{Str, Type, json};

use super::protocol::Protocol;
use super::wire;
use crate::{
    Attribute, Block, Description, FunctionSchema, FunctionText, Functions, IdentitySchema, NestedBlock, Nesting,
    Parameter, ResourceSchema,
};

/// Nested attributes are decoded level by level, so the protobuf library's own limit does not see their depth.
const DEEPEST_NESTING: usize = 100;

pub fn resource(schema: &Bytes, identity: Option<&Bytes>, protocol: Protocol) -> Result<ResourceSchema, String> {
    let wire::TypeSchema { version, block: body } = decode(schema)?;
    let block = block(&body.unwrap_or_default(), protocol)?;
    Ok(ResourceSchema { version, block, identity: identity.map(self::identity).transpose()? })
}

pub fn action(action: &Bytes, protocol: Protocol) -> Result<ResourceSchema, String> {
    resource(&decode::<wire::ActionType>(action)?.schema, None, protocol)
}

pub fn block(schema: &wire::BlockSchema, protocol: Protocol) -> Result<Block, String> {
    let blocks = schema.blocks.iter().map(|nested| {
        let decoded = NestedBlock {
            nesting: nesting(nested.nesting)?,
            block: nested.block.as_ref().map(|inner| block(inner, protocol)).transpose()?.unwrap_or_default(),
            min_items: nested.min_items.try_into().unwrap_or(0),
            max_items: nested.max_items.try_into().unwrap_or(0),
        };
        Ok((nested.name.as_str().into(), decoded))
    });
    let mut block = Block::new(attributes(&schema.attributes, protocol, 0)?, blocks.collect::<Result<_, String>>()?);
    block.deprecated = schema.deprecated;
    block.deprecation_message = schema.deprecation_message.clone();
    block.description = Description { text: schema.description.clone(), is_markdown: schema.is_markdown };
    Ok(block)
}

pub fn functions(signatures: &BTreeMap<String, wire::Signature>) -> Result<Functions, String> {
    signatures.iter().map(|(name, signature)| Ok((name.as_str().into(), function(signature)?.into()))).collect()
}

fn function(signature: &wire::Signature) -> Result<FunctionSchema, String> {
    let parameter = |parameter: &wire::SignatureParameter| {
        let wire::SignatureParameter { name, type_json, allows_null, allows_unknown, .. } = parameter.clone();
        ty(&type_json).map(|ty| Parameter { name, ty, allows_null, allows_unknown })
    };
    Ok(FunctionSchema {
        parameters: signature.parameters.iter().map(parameter).collect::<Result<_, _>>()?,
        variadic: signature.variadic.as_ref().map(parameter).transpose()?,
        returns: ty(&signature.result.as_ref().ok_or("a function has no result type")?.type_json)?,
    })
}

pub fn function_text(signature: &wire::Signature) -> FunctionText {
    let wire::Signature { parameters, variadic, summary, description, deprecation, .. } = signature.clone();
    let parameters = parameters.into_iter().chain(variadic).map(|parameter| parameter.description).collect();
    FunctionText { summary, description, deprecation, parameters }
}

fn attributes(encoded: &[Bytes], protocol: Protocol, depth: usize) -> Result<BTreeMap<Str, Attribute>, String> {
    if depth > DEEPEST_NESTING {
        return Err(format!("attributes are nested more than {DEEPEST_NESTING} levels deep"));
    }
    encoded.iter().map(|encoded| attribute(encoded, protocol, depth)).collect()
}

fn attribute(encoded: &Bytes, protocol: Protocol, depth: usize) -> Result<(Str, Attribute), String> {
    let wire::AttributeSchema {
        name,
        type_json,
        required,
        optional,
        computed,
        sensitive,
        deprecated,
        description,
        is_markdown,
    } = decode(encoded)?;
    let description = Description { text: description, is_markdown };
    let wire::AttributeExtras6 { nested, write_only, deprecation_message } = match protocol {
        Protocol::V5 => {
            let wire::AttributeExtras5 { write_only, deprecation_message } = decode(encoded)?;
            wire::AttributeExtras6 { nested: None, write_only, deprecation_message }
        }
        Protocol::V6 => decode(encoded)?,
    };
    let (ty, nested) = match nested {
        Some(inner) => {
            let nesting = nesting(inner.nesting)?;
            let block = Block::new(attributes(&inner.attributes, protocol, depth + 1)?, BTreeMap::new());
            (nesting.type_of(block.ty()), Some((nesting, block)))
        }
        None => (ty(&type_json).map_err(|reason| format!("`{name}`: {reason}"))?, None),
    };
    Ok((
        name.into(),
        Attribute {
            ty,
            nested,
            required,
            optional,
            computed,
            sensitive,
            write_only,
            deprecated,
            deprecation_message,
            description,
        },
    ))
}

fn identity(encoded: &Bytes) -> Result<IdentitySchema, String> {
    let layout: wire::IdentityLayout = decode(encoded)?;
    let attributes = layout.attributes.iter().map(|it| {
        let declare = if it.required_for_import { Attribute::required } else { Attribute::optional };
        let description = Description { text: it.description.clone(), is_markdown: false };
        Ok((it.name.as_str(), Attribute { description, ..declare(ty(&it.type_json)?) }))
    });
    let attributes = Block::of_attributes(attributes.collect::<Result<Vec<_>, String>>()?);
    Ok(IdentitySchema { version: layout.version, attributes })
}

fn nesting(number: i32) -> Result<Nesting, String> {
    Ok(match number {
        1 => Nesting::Single,
        2 => Nesting::List,
        3 => Nesting::Set,
        4 => Nesting::Map,
        5 => Nesting::Group,
        _ => return Err(format!("{number} is not a kind of nesting")),
    })
}

fn ty(type_json: &[u8]) -> Result<Type, String> {
    json::type_from_bytes(type_json).map_err(|error| error.to_string())
}

fn decode<M: Message + Default>(encoded: &Bytes) -> Result<M, String> {
    M::decode(encoded.clone()).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_protocol_has_its_own_field_for_write_only() {
        let common = wire::AttributeSchema { type_json: "\"string\"".into(), ..Default::default() }.encode_to_vec();
        let is_write_only = |extras: &[u8], protocol| {
            attribute(&[&common, extras].concat().into(), protocol, 0).map(|(_, attribute)| attribute.write_only)
        };
        assert_eq!(is_write_only(&[10 << 3, 1], Protocol::V5), Ok(true));
        assert_eq!(is_write_only(&[11 << 3, 1], Protocol::V6), Ok(true));
        // In protocol 5, field 11 is a deprecation message.
        assert_eq!(is_write_only(&[11 << 3 | 2, 1, b'x'], Protocol::V5), Ok(false));
    }

    #[test]
    fn each_protocol_has_its_own_field_for_a_deprecation_message() {
        let common = wire::AttributeSchema { type_json: "\"string\"".into(), ..Default::default() }.encode_to_vec();
        for (number, protocol) in [(11, Protocol::V5), (12, Protocol::V6)] {
            let encoded = [&common[..], &[number << 3 | 2, 1, b'x']].concat();
            assert_eq!(attribute(&encoded.into(), protocol, 0).unwrap().1.deprecation_message, "x");
        }
    }
}
