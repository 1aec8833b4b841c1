//! Which objects lean on which, and which may have the same external object.

use std::collections::{BTreeMap, BTreeSet};

use std::rc::Rc;

use super::conventions::{EXTERNAL_NAME, FINALIZER};
use super::managed::{Key, Managed, Origin};
use super::outcome::{Attempt, Outcome};
use crate::installed::{Catalog, KindName, Named, Pointer};

type Labels = Vec<(String, String)>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    /// It takes a value from this object.
    Reads(Key),
    /// The same, and it may have an external object, which has to be deleted first.
    Needs(Key),
    /// It chooses among the objects with these labels. Its memory says which it has chosen.
    Selects { kind: KindName, namespace: Option<Rc<str>>, labels: Labels },
    /// It is of this kind, and is being deleted.
    Leaves(KindName),
    /// It names this ProviderConfig.
    Names(Key),
    /// The same, and it may have an external object, whose deletion takes those credentials.
    Uses(Key),
    /// It has, or is about to create, an external object under this id.
    Claims { kind: KindName, place: String, id: String },
    /// Its external object has this ARN, which is the same through any ProviderConfig and in both scopes.
    Shows(String),
}

#[derive(Default)]
pub struct Links(BTreeMap<Link, BTreeSet<Key>>);

impl Links {
    pub fn add(&mut self, key: &Key, links: &[Link]) {
        for link in links {
            self.0.entry(link.clone()).or_default().insert(key.clone());
        }
    }

    pub fn remove(&mut self, key: &Key, links: &[Link]) {
        for link in links {
            if self.0.get_mut(link).is_some_and(|keys| keys.remove(key) && keys.is_empty()) {
                self.0.remove(link);
            }
        }
    }

    pub fn holders(&self, link: &Link) -> impl Iterator<Item = &Key> {
        self.0.get(link).into_iter().flatten()
    }

    /// The objects that choose among those of this one's kind and namespace, each with the labels that it asks for.
    pub fn choosers(&self, target: &Key) -> impl Iterator<Item = (&Labels, &Key)> {
        let first =
            Link::Selects { kind: target.kind.clone(), namespace: target.namespace.clone(), labels: Vec::new() };
        let alike = self.0.range(first..).map_while(move |(link, keys)| match link {
            Link::Selects { kind, namespace, labels } if (kind, namespace) == (&target.kind, &target.namespace) => {
                Some(keys.iter().map(move |key| (labels, key)))
            }
            _ => None,
        });
        alike.flatten()
    }
}

impl Link {
    /// settle's own ids have their region in them, and Crossplane's do not.
    pub fn claims(catalog: &Catalog, key: &Key, object: &Managed, id: &str) -> Self {
        let is_own = catalog.definition(&key.kind).is_some_and(|definition| definition.is_own());
        let region = object.region().filter(|_| !is_own).unwrap_or_default();
        let place = format!("{} {region}", object.provider_config(&catalog.offer.source.name).title());
        Self::Claims { kind: key.kind.clone(), place, id: id.to_owned() }
    }

    pub fn all_of(catalog: &Catalog, key: &Key, object: &Managed) -> Vec<Link> {
        let Some(definition) = catalog.definition(&key.kind) else { return Vec::new() };
        let (config, is_active) = (object.provider_config(&catalog.offer.source.name), object.has_finalizer(FINALIZER));
        let mut links = vec![Link::Names(config.clone())];
        links.extend(is_active.then_some(Link::Uses(config)));
        links.extend(object.is_deleted.then(|| Link::Leaves(key.kind.clone())));
        // Crossplane's external name is often only the last part of an id, such as `live` for every function's alias.
        let at_provider = object.at_provider();
        links.extend(at_provider["arn"].as_str().filter(|arn| !arn.is_empty()).map(|arn| Link::Shows(arn.to_owned())));
        let id = match definition.is_own() {
            true => object.annotation(EXTERNAL_NAME).map(str::to_owned),
            false => at_provider["id"].as_str().map(str::to_owned),
        };
        links.extend(id.map(|id| Link::claims(catalog, key, object, &id)));
        let references = object.references().unwrap_or_default();
        let mut targets: Vec<Key> = references.iter().filter_map(|it| served_target(catalog, &it.from).ok()?).collect();
        for pointer in definition.pointers(&object.spec.open()).unwrap_or_default() {
            match pointer.active_selector() {
                Some(selector) => links.push(Link::Selects {
                    kind: pointer.kind.clone(),
                    namespace: target_namespace(object, selector.namespace.as_deref()),
                    labels: selector.match_labels.clone().into_iter().collect(),
                }),
                None => targets.extend(pointer.named.iter().map(|named| named_target(object, &pointer, named))),
            }
        }
        for target in targets.into_iter().filter(|target| target != key) {
            links.extend(is_active.then(|| Link::Needs(target.clone())));
            links.push(Link::Reads(target));
        }
        links
    }
}

pub fn named_target(object: &Managed, pointer: &Pointer, named: &Named) -> Key {
    let namespace = target_namespace(object, named.namespace.as_deref());
    Key { kind: pointer.kind.clone(), namespace, name: named.name.as_str().into() }
}

pub fn target_namespace(object: &Managed, given: Option<&str>) -> Option<Rc<str>> {
    object.namespace.clone().map(|own| given.filter(|given| !given.is_empty()).map_or(own, Rc::from))
}

/// The object that one of `spec.references` names, if it is of a kind that is served.
pub fn served_target(catalog: &Catalog, origin: &Origin) -> Attempt<Option<Key>> {
    let group = origin.api_version.as_deref().map(|it| it.split_once('/').map_or("", |(group, _)| group));
    let mut kinds = catalog.namesakes(&origin.kind).into_iter().filter(|kind| {
        !kind.is_namespaced && group.is_none_or(|group| group == kind.resource.group) && catalog.serves(kind)
    });
    match (kinds.next(), kinds.next()) {
        (_, Some(_)) => {
            Err(Outcome::error(format!("spec.references: several groups have a {}, so give `apiVersion`", origin.kind)))
        }
        (found, None) => {
            Ok(found.map(|kind| Key { kind: kind.name.clone(), namespace: None, name: origin.name.as_str().into() }))
        }
    }
}
