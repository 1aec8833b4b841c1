//! A spec as an installed CRD has it, in the words of settle's own CRDs. Nothing in it is passed over in silence.

use serde_json::{Map, Value as Json, json};
use settle_value::{Path, Step};

use super::binding::Binding;
use super::definition::Definition;
use super::layout::Layout;
use crate::fields::shape::{Form, SECRET_SUFFIX, Shape};
use crate::fields::{field_name, one_or_many, steps, written};
use crate::naming::is_same_name;

pub(super) const PARTS: [&str; 2] = ["forProvider", "initProvider"];
const OTHER_FIELDS: [&str; 5] =
    ["deletionPolicy", "managementPolicies", "providerConfigRef", "references", "writeConnectionSecretToRef"];

/// What becomes of the fields that name a Secret.
#[derive(Clone, Copy)]
pub enum Secrecy<'a> {
    /// They are kept. Those of a namespaced object name a Secret of its own namespace, whatever they say.
    Within(Option<&'a str>),
    Dropped,
}

impl Binding {
    /// `forProvider` and `initProvider`, without their `…Ref` and `…Selector` fields.
    pub fn translated(&self, spec: &Json, secrecy: Secrecy<'_>) -> Result<Json, String> {
        let is_known = |key: &str| PARTS.contains(&key) || OTHER_FIELDS.contains(&key);
        if let Some((key, _)) = spec.as_object().into_iter().flatten().find(|it| !is_known(it.0) && !it.1.is_null()) {
            return Err(format!("`spec.{key}` is not supported: remove it, or leave this kind to Crossplane"));
        }
        let part = |part: &'static str| {
            let translation = Translation { binding: self, secrecy, root: format!("spec.{part}") };
            let (shape, layout) = (Shape::Body(self.block()), &self.definition.for_provider);
            Ok((part, translation.value(shape, layout, &spec[part], &Path::default())?))
        };
        PARTS.into_iter().map(part).collect()
    }

    /// The sensitive arguments whose Secrets the spec asks to have filled, as fields.
    pub fn generated_fields(&self, spec: &Json) -> Vec<String> {
        let is_on = |switch: &str| PARTS.iter().find_map(|part| spec[part][field_name(switch)].as_bool()) == Some(true);
        let arguments = self.rule.generates.iter().filter(|(switch, _)| is_on(switch)).filter_map(|it| it.1.as_ref());
        arguments.map(|argument| field_name(argument) + SECRET_SUFFIX).collect()
    }
}

struct Translation<'a> {
    binding: &'a Binding,
    secrecy: Secrecy<'a>,
    root: String,
}

impl Translation<'_> {
    /// What has the wrong type is left for decoding to report.
    fn value(&self, shape: Shape<'_>, layout: &Layout, json: &Json, path: &Path) -> Result<Json, String> {
        match (shape.form(), json) {
            (Form::Object(_), Json::Object(entries)) => self.object(shape, layout, entries, path),
            (Form::Object(_), Json::Array(items)) if items.len() <= 1 => {
                self.value(shape, layout, items.first().unwrap_or_default(), &path.join(Step::Index(0)))
            }
            (Form::List(element) | Form::Set(element) | Form::Lone(element), Json::Array(items)) => {
                let item = |(index, item)| self.value(element, layout, item, &path.join(Step::Index(index)));
                items.iter().enumerate().map(item).collect()
            }
            (Form::List(element) | Form::Set(element) | Form::Lone(element), Json::Object(_)) => {
                Ok(json!([self.value(element, layout, json, path)?]))
            }
            (Form::Map(element), Json::Object(entries)) => {
                let layout = if let Layout::Map(layout) = layout { layout } else { &Layout::Free };
                let entry = |(key, json): (&String, _)| {
                    Ok((key.clone(), self.value(element, layout, json, &path.join(Step::Key(key.as_str().into())))?))
                };
                entries.iter().map(entry).collect()
            }
            _ => Ok(json.clone()),
        }
    }

    fn object(
        &self,
        shape: Shape<'_>,
        layout: &Layout,
        entries: &Map<String, Json>,
        at: &Path,
    ) -> Result<Json, String> {
        let Form::Object(fields) = shape.form() else { return Ok(Json::Null) };
        let (mut translated, is_own) = (Map::new(), self.binding.definition.is_own());
        for (key, json) in entries.iter().filter(|it| !it.1.is_null()) {
            let is_unlisted = !layout.fields().is_empty() && layout.fields().iter().all(|(name, _)| **name != **key);
            let (layout, path) = (layout.field(key), at.join(Step::Attribute(key.as_str().into())));
            let named = |name: &str| fields.iter().find(|field| is_same_name(field.argument, name));
            let in_secret = key.strip_suffix(SECRET_SUFFIX).and_then(named);
            let (name, json) = match (named(key), in_secret, self.meaning(&path)) {
                _ if matches!(layout, Layout::Pointer(_)) => continue,
                (None, Some(field), _) => match self.secrecy {
                    Secrecy::Within(namespace) => (field_name(field.argument) + SECRET_SUFFIX, within(namespace, json)),
                    Secrecy::Dropped => continue,
                },
                // Decoding has the better advice for a slip in one of these.
                _ if is_own && named(key).is_none_or(|field| field.name() != *key) => (key.clone(), json.clone()),
                (Some(field), ..) if field.is_input() || !self.is_region(&path) => {
                    (field_name(field.argument), self.value(field.shape, layout, json, &path)?)
                }
                (_, _, Some(None)) => continue,
                (_, _, Some(Some(argument))) if named(argument).is_some() => (field_name(argument), json.clone()),
                _ if is_unlisted => return Err(format!("`{}` is not a field of its CRD", written(&self.root, &path))),
                _ => {
                    return Err(format!(
                        "`{}` is not an argument of `{}` in this version of the provider: remove it, or choose the \
                         version that the CRD was made for in -provider",
                        written(&self.root, &path),
                        self.binding.ty.name
                    ));
                }
            };
            translated.insert(name, json);
        }
        Ok(translated.into())
    }

    /// Where the type has no such argument, the region is the provider's.
    fn is_region(&self, path: &Path) -> bool {
        *path == Path::attribute("region") && self.binding.ty.name.starts_with("aws_")
    }

    /// For a field that the provider lacks: the argument that it stands for, or none if it is acted on elsewhere.
    fn meaning(&self, path: &Path) -> Option<Option<&str>> {
        let rule = &self.binding.rule;
        let outline = path.0.iter().filter_map(|step| step.name().map(|name| &**name)).collect::<Vec<_>>().join(".");
        if self.is_region(path) || rule.generates.keys().any(|switch| is_same_name(switch, &outline)) {
            return Some(None);
        }
        rule.fields.iter().find(|(field, _)| is_same_name(field, &outline)).map(|(_, argument)| argument.as_deref())
    }
}

fn within(namespace: Option<&str>, reference: &Json) -> Json {
    let mut reference = reference.clone();
    match (&mut reference, namespace) {
        (Json::Array(items), _) => items.iter_mut().for_each(|item| *item = within(namespace, item)),
        (Json::Object(entries), Some(namespace)) => drop(entries.insert("namespace".to_owned(), namespace.into())),
        _ => {}
    }
    reference
}

impl Definition {
    /// Whether a path such as `spec.forProvider.rule[0].port` is of an argument that this version does not have.
    pub fn lacks(&self, field: &str) -> bool {
        let within = PARTS.iter().find_map(|part| field.strip_prefix("spec.")?.strip_prefix(part)?.strip_prefix('.'));
        let steps = within.and_then(|path| steps(path).ok()).unwrap_or_default();
        let mut names =
            steps.iter().filter_map(|step| if let Step::Attribute(name) = step { Some(name) } else { None });
        let found = names.try_fold(&self.for_provider, |layout, name| {
            layout.fields().iter().find(|(key, _)| **key == **name).map(|(_, layout)| layout)
        });
        found.is_none()
    }

    /// Without a conversion webhook, the API server empties each block that was given in the form of another version.
    /// `applied` is the spec as it was sent, where that is sure.
    pub fn with_lost_blocks(&self, mut spec: Json, applied: &Json) -> Result<Json, String> {
        for part in PARTS.into_iter().filter(|_| !self.is_own()) {
            let Some(stored) = spec.get_mut(part) else { continue };
            restore(&self.for_provider, stored, &applied[part], &Path::default()).map_err(|path| {
                format!(
                    "`{}` was given in the form of another version, and the API server has dropped its contents: apply \
                     the manifest as {}, or let the operator convert between versions and apply it again",
                    written(&format!("spec.{part}"), &path),
                    self.resource.api_version
                )
            })?;
        }
        Ok(spec)
    }
}

fn restore(layout: &Layout, stored: &mut Json, applied: &Json, path: &Path) -> Result<(), Path> {
    let is_emptied = |json: &Json| json.as_object().is_some_and(Map::is_empty);
    let is_lost = match (layout, &*stored) {
        (Layout::Object(_), Json::Array(items)) => !items.is_empty() && items.iter().all(is_emptied),
        (Layout::List(_), json) => is_emptied(json),
        _ => false,
    };
    match stored {
        _ if is_lost && applied.is_null() => return Err(path.clone()),
        _ if is_lost => *stored = applied.clone(),
        Json::Array(items) => {
            let element = if let Layout::List(element) = layout { element } else { layout };
            for (index, item) in items.iter_mut().enumerate() {
                let applied = one_or_many(applied).get(index).unwrap_or_default();
                restore(element, item, applied, &path.join(Step::Index(index)))?;
            }
        }
        Json::Object(entries) => {
            for (key, json) in entries {
                restore(layout.field(key), json, &applied[key], &path.join(Step::Attribute(key.as_str().into())))?;
            }
        }
        _ => {}
    }
    Ok(())
}
