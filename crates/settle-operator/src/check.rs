//! Whether the operator would understand some manifests, judged without a cluster or a cloud.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value as Json;
use settle_converge::Settings;

use crate::credentials::Config;
use crate::installed::{Binding, Catalog, Crd, Definition, KindName, Role, Secrecy};
use crate::{Offer, fields, naming};

/// Takes in documents in any order, and judges the provider's objects against the CRDs among them.
pub struct Check {
    catalog: Catalog,
    served_versions: HashMap<KindName, Vec<String>>,
    objects: Vec<(String, Json)>,
}

#[derive(Debug, Serialize)]
pub struct Verdict {
    pub file: String,
    /// As in `Bucket.s3.aws.upbound.io/logs`.
    pub object: String,
    /// The resource type behind its kind.
    pub r#type: Option<String>,
    /// Why it would stop, if it would.
    pub problem: Option<String>,
}

impl Check {
    pub fn new(offer: Offer, settings: Settings) -> Self {
        let own: Vec<Json> = crate::crds(&offer).filter(|_| !offer.kinds.is_empty()).collect();
        let mut check =
            Self { catalog: Catalog::new(offer, settings), served_versions: HashMap::new(), objects: Vec::new() };
        own.into_iter().for_each(|crd| check.add("", crd));
        check
    }

    pub fn add(&mut self, file: &str, mut document: Json) {
        match document["kind"].as_str() {
            Some("List") => {
                let items = document["items"].as_array_mut().map(std::mem::take).unwrap_or_default();
                items.into_iter().for_each(|item| self.add(file, item));
            }
            Some("CustomResourceDefinition") => {
                if let Ok(crd) = serde_json::from_str::<Crd>(&document.to_string()) {
                    self.catalog.forget(&crd.kind_name());
                    self.catalog.learn(&crd);
                    self.served_versions.insert(crd.kind_name(), crd.served_versions());
                }
            }
            _ if naming::split_group(&self.catalog.offer.source.name, group_and_version(&document).0).is_some() => {
                self.objects.push((file.to_owned(), document));
            }
            _ => {}
        }
    }

    pub fn verdicts(&self) -> impl Iterator<Item = Verdict> {
        self.objects.iter().map(|(file, object)| {
            let kind = format!("{}.{}", object["kind"].as_str().unwrap_or_default(), group_and_version(object).0);
            let name = object["metadata"]["name"].as_str().unwrap_or_default();
            let is_managed = self.catalog.definition(&kind).is_some_and(|it| it.role == Role::Managed);
            let r#type =
                is_managed.then(|| self.catalog.binding(&kind).ok()).flatten().map(|it| it.ty.name.to_string());
            Verdict {
                r#type,
                file: file.clone(),
                object: format!("{kind}/{name}"),
                problem: self.judge(&kind, object).err(),
            }
        })
    }

    fn judge(&self, kind: &str, object: &Json) -> Result<(), String> {
        let definition = self.catalog.definition(kind).ok_or("there is no CRD of its kind among the files")?;
        let version = group_and_version(object).1;
        if !self.served_versions.get(kind).is_some_and(|served| served.iter().any(|it| it == version)) {
            return Err(format!("its CRD does not serve {version}"));
        }
        match definition.role {
            Role::Managed => self.judge_spec(&*self.catalog.binding(kind)?, &object["spec"]),
            Role::ProviderConfig => self.judge_config(&definition, object),
            Role::Usage => Ok(()),
        }
    }

    fn judge_spec(&self, kind: &Binding, spec: &Json) -> Result<(), String> {
        fields::arguments(kind.block(), &kind.translated(spec, Secrecy::Dropped)?, &Default::default())?;
        for pointer in kind.definition.pointers(spec)? {
            let about = |cause: String| format!("spec.{}: {cause}", pointer.field());
            let target = self.catalog.binding(&pointer.kind).map_err(about)?;
            let attribute = kind.meant_attribute(&pointer, &target);
            if let Some(attribute) = attribute.filter(|attribute| !target.can_give(attribute)) {
                return Err(about(format!("a {} shows no `{attribute}`", pointer.kind)));
            }
            if !kind.takes(&pointer) {
                return Err(about(format!("`{}` has no such argument in this version of the provider", kind.ty.name)));
            }
        }
        Ok(())
    }

    fn judge_config(&self, definition: &Definition, object: &Json) -> Result<(), String> {
        let (offer, namespace) = (&self.catalog.offer, object["metadata"]["namespace"].as_str().unwrap_or("default"));
        let namespace = Some(namespace).filter(|_| definition.is_namespaced);
        let config =
            Config { provider: &offer.source.name, block: offer.schemas.provider(), spec: &object["spec"], namespace };
        config.secrets().map(drop)
    }
}

fn group_and_version(object: &Json) -> (&str, &str) {
    object["apiVersion"].as_str().and_then(|it| it.split_once('/')).unwrap_or_default()
}
