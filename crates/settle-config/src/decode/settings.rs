//! `terraform` blocks.

use std::collections::BTreeMap;

use settle_lang::constant;
use settle_syntax::{Block, Body, Diagnostic, Diagnostics, Span};
use settle_value::Str;

use super::provider;
use crate::content::{Decoded, Schema, duplicate, only_attributes, repeated_block, unsupported};
use crate::{Backend, Module, RequiredProvider, overrides};

const SCHEMA: Schema = Schema {
    // The first is judged before the module is read. The others are Terraform's own, and OpenTofu passes over them.
    attributes: &["required_version", "language", "experiments"],
    blocks: &[
        ("required_providers", 0),
        ("backend", 1),
        ("cloud", 0),
        ("state_store", 1),
        ("encryption", 0),
        ("provider_meta", 1),
    ],
    is_open: false,
};

#[derive(Default)]
pub(super) struct Settings {
    required_providers: BTreeMap<Str, RequiredProvider>,
    required_providers_header: Option<Span>,
    provider_metas: BTreeMap<Str, Block>,
    /// A `backend`, `cloud` or `state_store` block. An override may put one in place of another.
    storage: Option<Block>,
    encryption: Option<Block>,
}

impl Settings {
    pub fn add(&mut self, body: Body, header: Span, is_override: bool) -> Decoded<()> {
        let content = SCHEMA.read(body, header)?;
        for block in content.known.blocks {
            match &*block.kind {
                "required_providers" => self.require_providers(block, is_override)?,
                "provider_meta" => self.add_provider_meta(block, is_override)?,
                "encryption" => match &mut self.encryption {
                    Some(first) if !is_override => {
                        return Err(repeated_block("encryption", &block.header, &first.header).into());
                    }
                    Some(base) => overrides::merge_encryption(&mut base.body, block.body)?,
                    None => self.encryption = Some(block),
                },
                _ => match &self.storage {
                    Some(first) if !is_override => {
                        return Err(repeated_block("backend", &block.header, &first.header).into());
                    }
                    _ => self.storage = Some(block),
                },
            }
        }
        Ok(())
    }

    fn require_providers(&mut self, block: Block, is_override: bool) -> Decoded<()> {
        if let Some(first) = self.required_providers_header.as_ref().filter(|_| !is_override) {
            return Err(repeated_block(&block.kind, &block.header, first).into());
        }
        self.required_providers_header = Some(block.header);
        let mut errors = Diagnostics::default();
        for attribute in only_attributes(block.body)? {
            let required = errors.take(provider::decode_requirement(&attribute));
            self.required_providers.extend(required.map(|required| (attribute.name, required)));
        }
        errors.into_result(())
    }

    /// As in tofu, one in an override file is checked and has no effect.
    fn add_provider_meta(&mut self, block: Block, is_override: bool) -> Decoded<()> {
        block.labels.iter().try_for_each(|name| provider::check_local_name(&name.text, &name.span))?;
        only_attributes(block.body.clone())?.iter().try_for_each(|attribute| constant(&attribute.value).map(drop))?;
        let Some(name) = block.labels.first().map(|label| label.text.clone()).filter(|_| !is_override) else {
            return Ok(());
        };
        if let Some(first) = self.provider_metas.get(&name) {
            return Err(duplicate(&format!("the `provider_meta` of `{name}`"), &block.header, &first.header).into());
        }
        self.provider_metas.insert(name, block);
        Ok(())
    }

    pub fn finish(self, module: &mut Module, is_root: bool, diagnostics: &mut Diagnostics) {
        module.required_providers = self.required_providers;
        module.provider_metas = self.provider_metas;
        module.encryption = self.encryption.filter(|_| is_root);
        let Some(Block { kind, labels, body, header }) = self.storage else { return };
        if !is_root {
            let warning = Diagnostic::warning(format!("a `{kind}` block has no effect in a called module"));
            diagnostics.push(warning.at(&header).help("the root module decides where the state is kept"));
        } else if let ("backend", [label]) = (&*kind, labels.as_slice()) {
            module.backend = Some(Backend { kind: label.text.clone(), header, body });
        } else {
            diagnostics.push(unsupported(
                &format!("`{kind}` blocks"),
                &header,
                "keep the state with a `backend` block",
            ));
        }
    }
}
