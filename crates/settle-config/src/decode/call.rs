//! `module` blocks.

use settle_lang::{constant, references};
use settle_syntax::{Attribute, Diagnostic, Diagnostics, Expr, ExprKind};
use settle_value::Str;

use super::{lifecycle, provider, reference};
use crate::content::{Content, Schema, duplicate, stray_blocks};
use crate::{LateErrors, ModuleCall, PassedProvider};

pub(super) const SCHEMA: Schema = Schema {
    attributes: &["source", "version", "count", "for_each", "depends_on", "providers"],
    blocks: &[("lifecycle", 0), ("_", 0)],
    is_open: true,
};

/// Terraform's own argument, and to tofu the name of a variable like any other. So it stays among the arguments.
pub(crate) const HIDES_DEPRECATIONS: &str = "ignore_nested_deprecations";

/// These may use variables and locals, so they are evaluated for each place where the calling module is used.
#[derive(Clone)]
pub(crate) struct CallSource {
    pub source: Expr,
    pub version: Option<Expr>,
}

impl CallSource {
    /// Whether it uses nothing else in its module.
    pub fn is_fixed(&self) -> bool {
        self.version.iter().chain([&self.source]).all(|expr| references(expr).is_empty())
    }
}

pub(super) fn decode(
    name: Str,
    mut content: Content,
    late: &mut LateErrors,
    found: &mut Diagnostics,
) -> Option<(ModuleCall, CallSource)> {
    let (source, version) = (found.take(content.required("source")), content.optional("version"));
    let repetition = lifecycle::of_call(&mut content, found);
    let depends_on = reference::depends_on(&mut content, found);
    let providers = content.optional("providers").map(|map| passed_providers(&map, found)).unwrap_or_default();
    let body = found.take(content.rest.resolve_json_blocks(|_| None))?;
    late.validation.extend(stray_blocks(&body));
    let call = ModuleCall {
        name,
        source: String::new(),
        version: None,
        repetition,
        depends_on,
        providers,
        hides_deprecations: body.attribute(HIDES_DEPRECATIONS).and_then(fixed_flag).unwrap_or(false),
        arguments: body.attributes.into_iter().map(|argument| (argument.name.clone(), argument)).collect(),
        header: content.header,
    };
    Some((call, CallSource { source: source?, version }))
}

pub(crate) fn fixed_flag(argument: &Attribute) -> Option<bool> {
    constant(&argument.value).ok()?.as_bool()
}

pub(super) fn passed_providers(map: &Expr, found: &mut Diagnostics) -> Vec<PassedProvider> {
    let mut passed: Vec<PassedProvider> = Vec::new();
    let ExprKind::Object(entries) = &map.kind else {
        let error = Diagnostic::error("`providers` must be a map that is written out").at(&map.span);
        found.push(error.help("write it like `{ aws = aws.east }`"));
        return passed;
    };
    for (key, value) in entries {
        let sides = [&as_written(key), value].map(|side| provider::reference(side, found));
        let [Some(in_child), Some(in_parent)] = sides.map(|side| found.take(side)) else { continue };
        if in_child.key.is_some() {
            let error = Diagnostic::error("a module receives a provider without an instance key").at(&key.span);
            found.push(error.help("put the key on the right of the `=`"));
        }
        let mut earlier = passed.iter().map(|earlier| &earlier.in_child);
        match earlier.find(|first| first.local_name == in_child.local_name && first.alias == in_child.alias) {
            Some(first) => found.push(duplicate(&format!("provider `{}`", key.span.text()), &key.span, &first.span)),
            None => passed.push(PassedProvider { in_child, in_parent }),
        }
    }
    passed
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
