//! Fields that leave a spec which Crossplane has filled in. Either their author wants them cleared, or the spec has
//! been replaced by the manifest as it was written.

use settle_lifecycle::Decision;
use settle_lifecycle::single::Proposal;
use settle_value::{Path, Step};

use super::speech::{field_paths, listed};
use super::{Reach, Visit};
use crate::controller::conventions::{ACCEPT_REMOVAL, RETRY, Reason};
use crate::controller::dossier::Dossier;
use crate::controller::memory::Rest;
use crate::controller::outcome::{Attempt, Outcome};

impl Visit<'_> {
    /// A removal alone keeps the value. Beside another change, that could be half of a switch from one field to another.
    pub(super) async fn check_removal(&self, reach: &Reach<'_>, proposal: &Proposal) -> Attempt<()> {
        let rest = reach.journal.dossier.memory.borrow().keeping.as_ref().and_then(|it| it.at_rest.clone());
        let was_stated = |outline: &String| rest.as_ref().is_some_and(|rest| rest.stated.contains(outline));
        let removed: Vec<Path> =
            reach.outlines.held.iter().filter(|it| was_stated(&it.0)).map(|it| it.1.clone()).collect();
        let (is_quiet, fields) = (proposal.decision == Decision::Keep, listed(&field_paths(reach.kind, &removed)));
        if is_quiet {
            self.note_rest(reach);
        }
        match (removed.is_empty(), is_quiet) {
            (true, _) => Ok(()),
            (false, true) => {
                let note =
                    format!("Kept the value of {fields}, which left the spec. To clear one, give it an empty value");
                self.event("KeptOmittedFields", &note).await;
                Ok(())
            }
            (false, false) => Err(Outcome::new(
                Reason::RemovalUnclear,
                format!(
                    "{fields} left the spec, and {} is to change too. To clear what left, set the annotation \
                     {ACCEPT_REMOVAL} to {}. To keep it, put it back, or change the annotation {RETRY}",
                    listed(&field_paths(reach.kind, &proposal.paths)),
                    self.removal_token()
                ),
            )),
        }
    }

    pub(super) fn heed_removal(&self, dossier: &Dossier) {
        let is_accepted = self.handle.view().annotation(ACCEPT_REMOVAL) == Some(&self.removal_token());
        if let Some(keeping) = dossier.memory.borrow_mut().keeping.as_mut().filter(|_| is_accepted) {
            keeping.governed.extend(keeping.at_rest.iter().flat_map(|rest| rest.stated.iter().cloned()));
        }
    }

    /// It is good for one spec.
    fn removal_token(&self) -> String {
        format!("g{}", self.handle.view().generation)
    }

    pub(super) fn note_rest(&self, reach: &Reach<'_>) {
        if let Some(keeping) = &mut reach.journal.dossier.memory.borrow_mut().keeping {
            let stated = reach.outlines.stated.difference(&keeping.governed).cloned().collect();
            keeping.at_rest = Some(Rest { generation: self.handle.view().generation, stated });
        }
    }

    /// What has been written for an edit is the manifest's from now on. Correcting drift shows no such thing.
    pub(super) fn take_charge(&self, reach: &Reach<'_>, proposal: &Proposal) {
        let Some(keeping) = &mut reach.journal.dossier.memory.borrow_mut().keeping else { return };
        keeping.inherited.get_or_insert_default();
        let rested = keeping.at_rest.as_ref().map(|rest| rest.generation);
        let is_first = proposal.decision == Decision::Create && rested.is_none();
        let is_edit = rested != Some(self.handle.view().generation);
        let changed: Vec<String> = proposal.paths.iter().filter(|_| is_edit).map(outline).collect();
        let is_within =
            |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|it| it.is_empty() || it.starts_with('.'));
        let is_written =
            |it: &&String| is_first || changed.iter().any(|path| is_within(it, path) || is_within(path, it));
        keeping.governed.extend(reach.outlines.stated.iter().filter(is_written).cloned());
    }
}

fn outline(path: &Path) -> String {
    let names = path.0.iter().filter_map(|step| if let Step::Attribute(name) = step { Some(&**name) } else { None });
    names.collect::<Vec<_>>().join(".")
}
