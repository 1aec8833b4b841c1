//! A state as a person reads it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use settle_address::{ProviderInstance, Resource};
use settle_engine::Catalog;
use settle_provider::ResourceSchema;
use settle_state::{ObjectAddress, State, StoredObject, StoredOutput};
use settle_syntax::Diagnostic;
use settle_value::{Marks, Str, Value, json};

use super::diff::{Layout, unchanged, write_body, write_listed};
use super::lens::Lens;
use super::literal;
use crate::style::{GREEN, paint};

pub fn render(state: &State, lens: Lens<'_>) -> Result<String, Diagnostic> {
    if state.objects.is_empty() && state.outputs.is_empty() {
        return Ok("The state is empty.\n".to_owned());
    }
    let objects = state.objects.iter().map(|(address, stored)| object(address, stored, lens));
    let mut text = objects.collect::<Result<Vec<_>, _>>()?.join("\n");
    if !state.outputs.is_empty() {
        text.push_str("\n\nOutputs:\n");
        for (name, StoredOutput { value, sensitive }) in &state.outputs {
            write_listed(&mut text, name, &unchanged(&lens.output(value, *sensitive)));
        }
        text.push('\n');
    }
    Ok(text)
}

pub fn object(address: &ObjectAddress, stored: &StoredObject, lens: Lens<'_>) -> Result<String, Diagnostic> {
    let (schema, value) = decode(address, stored, lens.catalog)?;
    let taint = if stored.tainted { " (tainted)" } else { "" };
    let mut text = format!("# {address}:{taint}\n{} ", declaration(&address.instance.resource));
    write_body(&mut text, &lens.compare(&schema.block, &value, &value, &[]), Layout::Listing);
    Ok(text)
}

pub fn outputs_section(all: &BTreeMap<Str, StoredOutput>, shows_sensitive: bool) -> String {
    if all.is_empty() {
        String::new()
    } else {
        format!("\n{}\n\n{}", paint(GREEN.bold(), "Outputs:"), outputs(all, shows_sensitive))
    }
}

pub fn outputs(all: &BTreeMap<Str, StoredOutput>, shows_sensitive: bool) -> String {
    let mut text = String::new();
    for (name, output) in all {
        let value = if output.sensitive && !shows_sensitive {
            "<sensitive>".to_owned()
        } else {
            literal::render(&output.value)
        };
        let _ = writeln!(text, "{name} = {value}");
    }
    text
}

/// As in `resource "aws_vpc" "main"`.
pub(super) fn declaration(resource: &Resource) -> String {
    format!("{} \"{}\" \"{}\"", resource.mode.keyword(), resource.type_name, resource.name)
}

pub(super) fn schema_for(
    catalog: &Catalog,
    provider: &ProviderInstance,
    resource: &Resource,
) -> Option<Arc<ResourceSchema>> {
    catalog.resource_type(&provider.config.source, resource).ok().map(|ty| ty.schema)
}

/// An object's attributes with their sensitive marks. Those of an older schema are taken as they are.
pub(super) fn decode(
    address: &ObjectAddress,
    stored: &StoredObject,
    catalog: &Catalog,
) -> Result<(Arc<ResourceSchema>, Value), Diagnostic> {
    let ty = catalog.resource_type(&stored.provider.config.source, &address.instance.resource);
    let schema = ty.map_err(|error| error.about(address))?.schema;
    let unreadable = |cause: String| {
        let error = Diagnostic::error("the attributes in the state cannot be read").about(address).detail(cause);
        error.help("look at them with `settle state pull`")
    };
    let attributes = serde_json::from_str(&stored.attributes).map_err(|error| unreadable(error.to_string()))?;
    let value = json::from_json(&attributes, schema.block.ty()).or_else(|_| json::from_untyped_json(&attributes));
    let value = value.map_err(|error| unreadable(error.to_string()))?;
    let mut sensitive = schema.block.paths_where(&value, |attribute| attribute.sensitive);
    sensitive.extend_from_slice(&stored.sensitive);
    Ok((schema, value.with_marks_at(&sensitive, Marks::SENSITIVE)))
}
