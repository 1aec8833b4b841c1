//! `provider` blocks, the entries of `required_providers`, and references to provider configurations.

use settle_address::{ModulePath, ProviderConfig, ProviderSource, Resource, is_provider_name};
use settle_lang::constant;
use settle_syntax::{Accessor, AccessorKind, Attribute, Diagnostic, Diagnostics, Expr, ExprKind, Span};
use settle_value::Str;

use super::reference::{bare, items, split};
use crate::content::{Content, Schema, as_text, constant_text};
use crate::{
    Module, ProviderBlock, ProviderChoice, ProviderKey, ProviderReference, RequiredProvider, VersionConstraint,
};

pub(super) const SCHEMA: Schema = Schema {
    attributes: &["alias", "version", "for_each", "count", "depends_on", "source"],
    blocks: &[("_", 0), ("lifecycle", 0), ("locals", 0)],
    is_open: true,
};

const REQUIREMENT_KEYS: [&str; 3] = ["source", "version", "configuration_aliases"];

pub(super) fn check_local_name(name: &str, span: &Span) -> Result<(), Diagnostic> {
    if is_provider_name(name) && name == name.to_lowercase() {
        return Ok(());
    }
    Err(Diagnostic::error(format!("`{name}` is not a valid name for a provider"))
        .at(span)
        .help("use lower-case letters and digits, with single dashes between them"))
}

pub(super) fn add_block(
    module: &mut Module,
    local_name: Str,
    alias: Option<Str>,
    mut content: Content,
    found: &mut Diagnostics,
) {
    found.take(content.refuse_reserved(&["count", "depends_on", "source", "lifecycle", "locals"]));
    let for_each = content.optional("for_each");
    if let (Some(for_each), None) = (&for_each, &alias) {
        let error = Diagnostic::error("a default provider configuration cannot have `for_each`");
        found.push(error.at(&for_each.span).help("give it an `alias`"));
    }
    if let Some(version) = content.optional("version") {
        let warning = Diagnostic::warning("`version` in a provider block is deprecated");
        found.push(warning.at(&version.span).help("move it to `required_providers`"));
        let required = module.required_providers.entry(local_name.clone());
        let required = required.or_insert_with(|| implied(&local_name, &content.header));
        required.versions.extend(found.take(version_constraint(&version)));
    }
    let address = ProviderConfig { module: ModulePath::default(), source: module.provider_source(&local_name), alias };
    let (header, body) = (content.header, content.rest);
    module.providers.push(ProviderBlock { address, local_name, header, body, for_each, is_from_test: false });
}

fn implied(local_name: &str, span: &Span) -> RequiredProvider {
    let source = ProviderSource::implied(local_name);
    RequiredProvider { source, span: span.clone(), versions: Vec::new(), configuration_aliases: Vec::new() }
}

fn version_constraint(expr: &Expr) -> Result<VersionConstraint, Diagnostic> {
    constant_text(expr, "version")?.parse().map_err(|error: Diagnostic| error.at(&expr.span))
}

pub(super) fn decode_requirement(
    Attribute { name, name_span, value, .. }: &Attribute,
) -> Result<RequiredProvider, Diagnostic> {
    check_local_name(name, name_span)?;
    let mut required = implied(name, name_span);
    let ExprKind::Object(entries) = &value.kind else {
        required.versions.push(version_constraint(value)?);
        return Ok(required);
    };
    for (key, value) in entries {
        match as_text(&constant(key)?, "a key", &key.span)?.as_str() {
            "source" => {
                required.source =
                    constant_text(value, "source")?.parse().map_err(|error: Diagnostic| error.at(&value.span))?;
            }
            "version" => required.versions = vec![version_constraint(value)?],
            "configuration_aliases" => {
                let aliases = items(value, "configuration_aliases")?.iter().map(|item| configuration_alias(name, item));
                required.configuration_aliases = aliases.filter_map(Result::transpose).collect::<Result<_, _>>()?;
            }
            other => {
                return Err(Diagnostic::error(format!("a provider requirement has no `{other}`"))
                    .at(&key.span)
                    .suggest(other, REQUIREMENT_KEYS, "settings for the provider go in a `provider` block"));
            }
        }
    }
    Ok(required)
}

/// Nothing for the default configuration, which may be listed and needs no declaring.
fn configuration_alias(local_name: &Str, item: &Expr) -> Result<Option<Str>, Diagnostic> {
    match reference_in(&item.to_native()?)? {
        ProviderReference { local_name: name, alias, key: None, .. } if name == *local_name => Ok(alias),
        _ => Err(Diagnostic::error(format!("this is not an alias of `{local_name}`"))
            .at(&item.span)
            .help(format!("write `{local_name}.ALIAS`"))),
    }
}

pub(super) fn reference(expr: &Expr, warnings: &mut Diagnostics) -> Result<ProviderReference, Diagnostic> {
    reference_in(&bare(expr, warnings)?)
}

fn reference_in(expr: &Expr) -> Result<ProviderReference, Diagnostic> {
    use AccessorKind::{Attribute, Index};
    let (local_name, alias, key) = match split(expr) {
        Some((name, [])) => (name, None, None),
        Some((name, [Accessor { kind: Attribute(alias), .. }])) => (name, Some(alias.clone()), None),
        Some((name, [Accessor { kind: Attribute(alias), .. }, Accessor { kind: Index(key), .. }])) => {
            (name, Some(alias.clone()), Some(key.clone()))
        }
        _ => {
            return Err(Diagnostic::error("this is not a reference to a provider configuration")
                .at(&expr.span)
                .help("write it like `aws`, `aws.east` or `aws.by_region[each.key]`"));
        }
    };
    check_local_name(local_name, &expr.span)?;
    Ok(ProviderReference { local_name: local_name.into(), alias, key, span: expr.span.clone() })
}

/// The local name of the provider that a resource without a `provider` argument uses.
pub(super) fn implied_name(resource: &Resource) -> String {
    resource.type_name.split('_').next().unwrap_or_default().to_lowercase()
}

/// The configuration that a resource asks for, before inheritance.
pub(super) fn choice(module: &Module, resource: &Resource, reference: Option<ProviderReference>) -> ProviderChoice {
    let (source, alias, key) = match reference {
        Some(ProviderReference { local_name, alias, key, .. }) => (module.provider_source(&local_name), alias, key),
        None => (module.provider_source(&implied_name(resource)), None, None),
    };
    ProviderChoice {
        config: ProviderConfig { module: ModulePath::default(), source, alias },
        key: key.map(ProviderKey::Own),
    }
}
