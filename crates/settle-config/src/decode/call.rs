//! `module` blocks.

use settle_syntax::{Diagnostic, Diagnostics, Expr, ExprKind};
use settle_value::Str;

use super::{lifecycle, provider, reference};
use crate::content::{Content, Decoded, Schema, duplicate, only_attributes};
use crate::{ModuleCall, PassedProvider};

pub(super) const SCHEMA: Schema = Schema {
    attributes: &["source", "version", "count", "for_each", "depends_on", "providers"],
    blocks: &[("lifecycle", 0), ("_", 0)],
    is_open: true,
};

/// These may use variables and locals, so they are evaluated for each place where the calling module is used.
#[derive(Clone)]
pub(crate) struct CallSource {
    pub source: Expr,
    pub version: Option<Expr>,
}

pub(super) fn decode(name: Str, mut content: Content, warnings: &mut Diagnostics) -> Decoded<(ModuleCall, CallSource)> {
    let source = CallSource { source: content.required("source")?, version: content.optional("version") };
    let call = ModuleCall {
        name,
        source: String::new(),
        version: None,
        repetition: lifecycle::of_call(&mut content)?,
        depends_on: reference::depends_on(&mut content, warnings)?,
        providers: content
            .optional("providers")
            .map(|map| passed_providers(&map, warnings))
            .transpose()?
            .unwrap_or_default(),
        arguments: only_attributes(content.rest)?
            .into_iter()
            .map(|argument| (argument.name.clone(), argument))
            .collect(),
        header: content.header,
    };
    Ok((call, source))
}

pub(super) fn passed_providers(map: &Expr, warnings: &mut Diagnostics) -> Result<Vec<PassedProvider>, Diagnostic> {
    let ExprKind::Object(entries) = &map.kind else {
        let error = Diagnostic::error("`providers` must be a map that is written out").at(&map.span);
        return Err(error.help("write it like `{ aws = aws.east }`"));
    };
    let mut passed: Vec<PassedProvider> = Vec::new();
    for (key, value) in entries {
        let in_child = provider::reference(&as_written(key), warnings)?;
        if in_child.key.is_some() {
            let error = Diagnostic::error("a module receives a provider without an instance key").at(&key.span);
            return Err(error.help("put the key on the right of the `=`"));
        }
        let mut earlier = passed.iter().map(|earlier| &earlier.in_child);
        if let Some(first) =
            earlier.find(|first| first.local_name == in_child.local_name && first.alias == in_child.alias)
        {
            return Err(duplicate(&format!("provider `{}`", in_child.span.text()), &key.span, &first.span));
        }
        passed.push(PassedProvider { in_child, in_parent: provider::reference(value, warnings)? });
    }
    Ok(passed)
}

/// The parser reads a bare key as a string, but here it is a reference.
fn as_written(key: &Expr) -> Expr {
    match &key.kind {
        ExprKind::Literal(_) if !key.span.text().starts_with('"') => {
            Expr { kind: ExprKind::Variable(key.span.text().into()), span: key.span.clone() }
        }
        _ => key.clone(),
    }
}
