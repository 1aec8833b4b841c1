//! A CRD together with its resource type.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::{Value as Json, json};
use settle_converge::{KindRule, Settings};
use settle_provider::{Attribute, Block, ResourceType};
use settle_value::{Path, Step, Type, Value};

use super::definition::Definition;
use super::layout::Layout;
use crate::naming::is_same_name;
use crate::{Offer, fields, offer};

pub struct Binding {
    pub definition: Rc<Definition>,
    pub ty: ResourceType,
    pub rule: KindRule,
    /// The top-level argument whose default is the external name.
    pub name_argument: Option<String>,
    pub(super) settings: Settings,
}

impl Binding {
    pub(super) fn new(
        offer: &Offer,
        settings: &Settings,
        definition: Rc<Definition>,
        type_name: &str,
    ) -> Result<Self, String> {
        let ty = offer::resource_type(&offer.source, &*offer.schemas, type_name).map_err(|error| error.summary)?;
        let (rule, block) = (settings.kind_rule(type_name), ty.block());
        let known = rule.name_argument.clone().filter(|name| block.attributes.get(&**name).is_some_and(may_be_name));
        let name_argument = match definition.is_own() {
            true => known,
            false => {
                known.filter(|name| !definition.for_provider.has(name)).or_else(|| missing_name(block, &definition))
            }
        };
        Ok(Self { definition, ty, rule, name_argument, settings: settings.clone() })
    }

    pub fn block(&self) -> &Block {
        self.ty.block()
    }

    pub fn takes_region(&self) -> bool {
        self.block().attributes.get("region").is_some_and(Attribute::is_configurable)
    }

    pub fn shows(&self, attribute: &str) -> bool {
        self.definition.at_provider.has(attribute)
    }

    /// `status.atProvider`. Crossplane's has an `id` even where the type has none.
    pub fn at_provider(&self, value: &Value) -> Json {
        let mut observed = fields::observed(self.block(), value);
        if self.definition.is_own() {
            return observed;
        }
        if observed.get("id").is_none() {
            observed["id"] = json!(self.crossplanes_name(value));
        }
        self.definition.at_provider.fitted(&observed).unwrap_or_else(|| json!({}))
    }

    pub fn connection_details(&self, value: &Value) -> BTreeMap<String, Vec<u8>> {
        let mut details = fields::connection_details(self.block(), value);
        let id = value.get("id").filter(|_| self.definition.is_own()).and_then(fields::text_of);
        details.extend(id.map(|id| ("attribute.id".to_owned(), id.into_bytes())));
        for (key, template) in &self.rule.connection {
            let text = template.as_ref().and_then(|it| it.render(value)).as_ref().and_then(fields::text_of);
            details.extend(text.map(|text| (key.clone(), text.into_bytes())));
        }
        details
    }

    /// The field that sets the argument at `path`, as this CRD has it.
    pub fn field_path(&self, path: &Path) -> String {
        let own = fields::field_path(self.block(), path);
        let Some(steps) = fields::steps(&own).ok().filter(|_| !self.definition.is_own()) else { return own };
        let mut layout = &self.definition.for_provider;
        let steps = steps.into_iter().skip(2).filter(|step| match step.name() {
            Some(name) => {
                layout = layout.fields().iter().find(|it| is_same_name(&it.0, name)).map_or(&Layout::Free, |it| &it.1);
                true
            }
            None => !matches!(layout, Layout::Object(_)),
        });
        fields::written("spec.forProvider", &Path(steps.collect::<Vec<Step>>()))
    }
}

fn may_be_name(attribute: &Attribute) -> bool {
    attribute.is_configurable() && attribute.ty == Type::String && !attribute.sensitive && !attribute.write_only
}

/// Crossplane leaves the name out of `forProvider`. An optional argument may be missing only because it is newer than
/// the CRD, so it also has to be one that the provider would make up.
fn missing_name(block: &Block, definition: &Definition) -> Option<String> {
    let missing = block.attributes.iter().filter(|(name, it)| may_be_name(it) && !definition.for_provider.has(name));
    let names = missing.filter(|(name, attribute)| {
        let has_prefix = block.attributes.contains_key(format!("{name}_prefix").as_str());
        attribute.required || has_prefix || (attribute.computed && &***name == "name")
    });
    match &names.collect::<Vec<_>>()[..] {
        [(name, _)] => Some(name.to_string()),
        _ => None,
    }
}
