//! `output` blocks.

use settle_lang::TypeConstraint;
use settle_syntax::Diagnostics;
use settle_value::Str;

use super::{condition, reference};
use crate::Output;
use crate::content::{Content, Schema};

pub(super) const SCHEMA: Schema = Schema {
    attributes: &["value", "description", "sensitive", "ephemeral", "deprecated", "depends_on", "type"],
    blocks: &[("precondition", 0)],
    is_open: false,
};

pub(super) fn decode(name: Str, mut content: Content, found: &mut Diagnostics) -> Option<Output> {
    let value = found.take(content.required("value"));
    Some(Output {
        name,
        constraint: content.optional("type").and_then(|ty| found.take(TypeConstraint::parse(&ty))),
        description: found.take(content.text("description")).flatten(),
        sensitive: found.take(content.flag("sensitive")).flatten().unwrap_or(false),
        ephemeral: found.take(content.flag("ephemeral")).flatten().unwrap_or(false),
        deprecated: found.take(content.text("deprecated")).flatten(),
        depends_on: reference::depends_on(&mut content, found),
        preconditions: condition::decode_all(&mut content, "precondition", found),
        header: content.header,
        value: value?,
    })
}
