//! Deletions that the API reported and did not make, and when the engine cannot be asked to find that out.

use settle_syntax::Diagnostic;

use super::Key;
use crate::api::Write;
use crate::cloud::{Fields, Kind};
use crate::stage::World;

pub struct Feint {
    /// As the delete was sent.
    fields: Fields,
    /// Set if the API's latest answer about the object is one that it also gives after a true deletion.
    cover: Option<&'static str>,
    was_reported: bool,
}

impl World {
    pub fn note_feigned_deletion(&mut self, Write { kind, fields, .. }: &Write) {
        let feint = Feint { fields: fields.clone(), cover: None, was_reported: false };
        self.audit.feints.insert((*kind, fields.id.clone()), feint);
    }

    /// `read` is absent after an error too, which is how many providers say that an object is gone.
    pub fn note_read(&mut self, kind: Kind, id: &str, read: Option<&Fields>) {
        if let Some(feint) = self.audit.feints.get_mut(&(kind, id.to_owned())).filter(|it| read != Some(&it.fields)) {
            feint.cover = Some("limit: no read showed a feigned deletion");
        }
    }

    pub fn note_refused_deletion(&mut self, Write { kind, fields, .. }: &Write) {
        if let Some(feint) = self.audit.feints.get_mut(&(*kind, fields.id.clone())) {
            feint.cover = Some("limit: the repeat of a feigned deletion was refused");
        }
    }

    pub(super) fn hear_of_deletion(&mut self, diagnostic: &Diagnostic) {
        for feint in self.audit.feints.values_mut().filter(|_| diagnostic.summary.contains("may not be deleted")) {
            feint.was_reported |= diagnostic.detail.contains(&format!("id={} ", feint.fields.id));
        }
    }

    /// Why the engine may let go of an object that still exists.
    pub(super) fn excuse_for(&self, key: &Key) -> Option<&'static str> {
        let feint = self.audit.feints.get(key)?;
        match feint.cover {
            _ if feint.was_reported => Some("person: was told of an unconfirmed deletion"),
            Some(cover) => Some(cover),
            None if self.audit.was_cut_short => Some("limit: a run ended before it found a feigned deletion"),
            None => self.has_lookalike(key.0, &feint.fields).then_some("limit: a write may have made it again"),
        }
    }

    /// Whether this run writes what could be the same remote thing, so that a second delete would undo that write.
    fn has_lookalike(&self, kind: Kind, deleted: &Fields) -> bool {
        let values = |it: &Fields| ["id", "name", "zone", "value", "arn"].map(|name| it.get(name).to_lowercase());
        let mut written = self.audit.grants.iter().filter(|(_, grant)| grant.writes_values());
        written.any(|((other_kind, name), _)| match self.cloud.newest(*other_kind, name) {
            _ if *other_kind == kind => *name == deleted.name,
            Some(other) => values(other).iter().any(|value| values(deleted).contains(value)),
            None => false,
        })
    }

    /// An object that was rightly let go is removed, as after a deletion that lags. Any other stays, and is missed.
    pub(super) fn excuse_feints(&mut self, stored: &[Key]) {
        let standing = self.audit.feints.keys().filter(|key| self.cloud.objects.contains_key(key));
        let (kept, dropped): (Vec<Key>, Vec<Key>) = standing.cloned().partition(|key| stored.contains(key));
        kept.iter().for_each(|_| self.log.reach("engine: kept an object that was not deleted"));
        for key in dropped {
            if let Some(excuse) = self.excuse_for(&key) {
                self.log.reach(excuse);
                self.cloud.objects.remove(&key);
            }
        }
        self.audit.feints.clear();
    }
}
