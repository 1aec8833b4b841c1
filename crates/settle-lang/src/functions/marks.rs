//! The functions that set, clear and test marks.

use settle_value::{Marks, Type, Value};

use super::signature::{ANY, Function};

pub(super) fn functions() -> Vec<Function> {
    vec![
        on_marks("sensitive", |value| value.clone().with_marks(Marks::SENSITIVE)),
        on_marks("nonsensitive", |value| value.clone().without_marks(Marks::SENSITIVE)),
        on_marks("issensitive", is_sensitive),
        on_marks("ephemeralasnull", ephemeral_as_null),
    ]
}

fn on_marks(name: &'static str, body: fn(&Value) -> Value) -> Function {
    Function::new(name, [ANY.or_null().or_unknown()], Type::Dynamic, move |args| Ok(body(&args[0])))
        .nullable()
        .handling_marks()
}

/// An unknown value may still turn out to be sensitive. One that already is stays so, and Terraform says that at once.
fn is_sensitive(value: &Value) -> Value {
    if value.is_known() || value.is_sensitive() {
        Value::bool(value.is_sensitive())
    } else {
        Value::unknown_not_null(Type::Bool)
    }
}

fn ephemeral_as_null(value: &Value) -> Value {
    if value.marks().contains(Marks::EPHEMERAL) {
        Value::null(value.ty()).with_marks(value.marks()).without_marks(Marks::EPHEMERAL)
    } else if value.deep_marks().contains(Marks::EPHEMERAL) {
        value.map_children(|_, child| ephemeral_as_null(child))
    } else if !value.is_known() {
        Value::unknown(value.ty()).with_marks(value.marks())
    } else {
        value.clone()
    }
}
