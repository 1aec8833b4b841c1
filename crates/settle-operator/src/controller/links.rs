//! Which objects lean on which, and which may have the same external object.

use std::collections::{BTreeMap, BTreeSet};

use super::conventions::{EXTERNAL_NAME, FINALIZER};
use super::managed::{Key, Managed, Origin};
use super::outcome::{Attempt, Outcome};
use crate::Offer;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    /// It takes a value from this object.
    Reads(Key),
    /// The same, and it may have an external object, which has to be deleted first.
    Needs(Key),
    /// It names this ProviderConfig.
    Names(String),
    /// The same, and it may have an external object, whose deletion takes those credentials.
    Uses(String),
    /// It has, or is about to create, an external object under this id.
    Claims { kind: usize, config: String, id: String },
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
}

impl Link {
    pub fn claims(key: &Key, object: &Managed, id: &str) -> Self {
        Self::Claims { kind: key.kind, config: object.provider_config().to_owned(), id: id.to_owned() }
    }

    pub fn all_of(offer: &Offer, key: &Key, object: &Managed) -> Vec<Link> {
        let (config, is_active) = (object.provider_config().to_owned(), object.has_finalizer(FINALIZER));
        let mut links = vec![Link::Names(config.clone())];
        links.extend(is_active.then_some(Link::Uses(config)));
        links.extend(object.annotation(EXTERNAL_NAME).map(|id| Link::claims(key, object, id)));
        let references = object.references().unwrap_or_default();
        let targets = references.iter().filter_map(|reference| offered_target(offer, &reference.from).ok()?);
        for target in targets.filter(|target| target != key) {
            links.extend(is_active.then(|| Link::Needs(target.clone())));
            links.push(Link::Reads(target));
        }
        links
    }
}

/// The object that a reference names, if it is of an offered kind.
pub fn offered_target(offer: &Offer, origin: &Origin) -> Attempt<Option<Key>> {
    let group = origin.api_version.as_deref().map(|it| it.split_once('/').map_or("", |(group, _)| group));
    let mut kinds = offer.kinds.iter().enumerate().filter(|(_, kind)| {
        kind.resource.kind == origin.kind && group.is_none_or(|group| group == kind.resource.group)
    });
    match (kinds.next(), kinds.next()) {
        (_, Some(_)) => {
            Err(Outcome::error(format!("spec.references: several groups have a {}, so give `apiVersion`", origin.kind)))
        }
        (found, None) => Ok(found.map(|(kind, _)| Key { kind, name: origin.name.as_str().into() })),
    }
}
