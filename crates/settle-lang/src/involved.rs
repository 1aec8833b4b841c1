//! The values that an error shows, as in `var.x is "a"`.

use std::collections::BTreeMap;
use std::sync::Arc;

use settle_syntax::{Accessor, AccessorKind, Diagnostic, Expr, ExprKind, Span};
use settle_value::{Data, Marks, Type, Value, quote};

use crate::access::follow;
use crate::references::references_within;
use crate::{Reference, Scope};

/// Longer text is cut.
const MOST_CHARACTERS: usize = 120;

/// Adds what each reference in `expr` stands for. Nothing of a sensitive or ephemeral value is told.
pub fn with_values(diagnostic: Diagnostic, expr: &Expr, scope: &dyn Scope) -> Diagnostic {
    with_values_within(diagnostic, expr, &expr.span, scope)
}

/// `scope` has the names of the loops around `focus`.
pub(crate) fn with_values_within(diagnostic: Diagnostic, expr: &Expr, focus: &Span, scope: &dyn Scope) -> Diagnostic {
    if diagnostic.values.is_some() {
        return diagnostic;
    }
    let told = |reference: &Reference<'_>| {
        let (traversal, value) = reach(reference, scope)?;
        Some((traversal, statement(&value)?))
    };
    let values: BTreeMap<String, String> = references_within(expr, focus).iter().filter_map(told).collect();
    Diagnostic { values: (!values.is_empty()).then(|| Arc::new(values)), ..diagnostic }
}

/// Follows a reference as far as it is written out and leads somewhere.
fn reach(reference: &Reference<'_>, scope: &dyn Scope) -> Option<(String, Value)> {
    let (mut value, taken) = scope.resolve(reference).ok()?;
    let (own, further) = reference.accessors.split_at_checked(taken)?;
    let mut traversal = reference.root.to_string() + &own.iter().map(written).collect::<Option<String>>()?;
    for accessor in further {
        // How far the way leads into a secret would tell which keys it has.
        let Some(step) = written(accessor).filter(|_| value.marks().is_empty()) else { break };
        let Ok(inner) = follow(value.clone(), std::slice::from_ref(accessor), scope) else { break };
        traversal += &step;
        value = inner;
    }
    Some((traversal, value))
}

fn written(accessor: &Accessor) -> Option<String> {
    match &accessor.kind {
        AccessorKind::Attribute(name) => Some(format!(".{name}")),
        AccessorKind::Index(Expr { kind: ExprKind::Literal(key), .. }) => Some(format!("[{}]", brief(key))),
        _ => None,
    }
}

/// `None` when nothing is known of the value.
fn statement(value: &Value) -> Option<String> {
    let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    Some(match value.data() {
        _ if value.marks().contains(Marks::SENSITIVE) => "has a sensitive value".to_owned(),
        _ if value.marks().contains(Marks::EPHEMERAL) => "has an ephemeral value".to_owned(),
        Data::Unknown(Type::Dynamic, _) => return None,
        Data::Unknown(Type::Object(_), _) => "is an object".to_owned(),
        Data::Unknown(ty, _) => format!("is a {ty}"),
        Data::Object(entries) => match entries.keys().next() {
            None => "is object with no attributes".to_owned(),
            Some(name) if entries.len() == 1 => {
                format!("is object with 1 attribute {}", brief(&Value::string(name.clone())))
            }
            Some(_) => format!("is object with {}", counted(entries.len(), "attribute")),
        },
        Data::List(_) | Data::Set(_) | Data::Tuple(_) | Data::Map(_) => match value.length() {
            None => format!("is a {}", value.ty()),
            Some(0) => format!("is empty {}", value.ty()),
            Some(length) => format!("is {} with {}", value.ty(), counted(length, "element")),
        },
        Data::Null(_) | Data::Bool(_) | Data::Number(_) | Data::String(_) => format!("is {}", brief(value)),
    })
}

/// A string, a number or a bool for a message. A long string costs no more than a short one.
pub(crate) fn brief(value: &Value) -> String {
    let start = |text: &str| text.char_indices().nth(MOST_CHARACTERS).map(|(end, _)| text[..end].to_owned());
    match value.as_str().filter(|_| value.marks().is_empty()) {
        Some(text) => {
            start(text).map_or_else(|| quote(text), |start| format!("{}… ({} bytes)", quote(&start), text.len()))
        }
        None => {
            let text = value.to_string();
            start(&text).map_or(text, |start| start + "…")
        }
    }
}
