//! Keeps an object in the account where it lives, and believes its absence only from there.

use serde_json::json;
use settle_provider::Object;
use sha2::{Digest, Sha256};

use super::{Reach, Visit};
use crate::controller::conventions::{ACCEPT_ABSENCE, ACCEPT_ACCOUNT, EXTERNAL_NAME, Readiness, Reason};
use crate::controller::outcome::{Attempt, Outcome};
use crate::controller::whereabouts::account_in;

impl Visit<'_> {
    /// Before any call for the object.
    pub(super) fn check_account(&self, Reach { journal, whereabouts, .. }: &Reach<'_>) -> Attempt<()> {
        let may_exist = journal.dossier.has_object() || journal.doubt().is_some();
        let mut memory = journal.dossier.memory.borrow_mut();
        let lives = memory.home.as_ref().and_then(|home| home.account.as_deref()).filter(|_| may_exist);
        if let Some((lives, leads)) = lives.zip(whereabouts.home.account.as_deref()).filter(|it| it.0 != it.1) {
            self.check_move(lives, leads)?;
            memory.home = Some(whereabouts.home.clone());
        }
        Ok(())
    }

    /// Where no account is remembered yet, the ARN that the object last had tells.
    pub(super) fn check_arn(&self, reach: &Reach<'_>, earlier: Option<&str>, found: Option<&Object>) -> Attempt<()> {
        let is_remembered = reach.journal.dossier.memory.borrow().home.as_ref().is_some_and(|it| it.account.is_some());
        let now = match found {
            Some(found) => found.value.get("arn").and_then(|arn| account_in(arn.as_str()?)),
            None => reach.whereabouts.home.account.as_deref(),
        };
        match earlier.and_then(account_in).zip(now) {
            Some((lives, leads)) if lives != leads && !is_remembered => self.check_move(lives, leads),
            _ => Ok(()),
        }
    }

    fn check_move(&self, lives: &str, leads: &str) -> Attempt<()> {
        if self.handle.view().annotation(ACCEPT_ACCOUNT) == Some(leads) {
            return Ok(());
        }
        Err(Outcome::new(
            Reason::WrongAccount,
            format!(
                "the external object lives in the account {lives}, and the credentials now lead to {leads}. Put them \
                 right; or, to go on there and leave this one behind, set the annotation {ACCEPT_ACCOUNT} to {leads:?}"
            ),
        ))
    }

    /// For a managed object that reads as gone. `keeps_its_name` if a successor could not have its external name.
    pub(super) fn check_absence(&self, reach: &Reach<'_>, keeps_its_name: bool) -> Attempt<()> {
        let (dossier, now) = (reach.journal.dossier, &reach.whereabouts.home.credentials);
        let stored = dossier.memory.borrow().home.clone().map(|home| home.credentials);
        let is_same = stored.is_none_or(|stored| stored == *now) || dossier.seen_with.borrow().as_ref() == Some(now);
        let view = self.handle.view();
        match view.annotation(EXTERNAL_NAME) {
            _ if !is_same => {
                self.not_found(reach, "has not been seen since the ProviderConfig or its credentials changed")
            }
            Some(_) if keeps_its_name && reach.policies.create && !view.is_deleted => self.not_found(reach, "is gone"),
            _ => Ok(()),
        }
    }

    /// Stops unless a person has accepted this very absence. `cause` goes on from the external object's name.
    pub(super) fn not_found(&self, reach: &Reach<'_>, cause: &str) -> Attempt<()> {
        let (view, incarnation) = (self.handle.view(), reach.journal.dossier.memory.borrow().incarnation);
        let name = view.annotation(EXTERNAL_NAME).map(|name| format!(" {name:?}")).unwrap_or_default();
        // The letter keeps YAML from taking it for a number.
        let token = format!("a{:.12x}", Sha256::digest(json!([view.uid, incarnation, name]).to_string()));
        if view.annotation(ACCEPT_ABSENCE) == Some(&token) {
            return Ok(());
        }
        self.findings.borrow_mut().readiness = Some(Readiness::Unavailable);
        let next = if view.is_deleted { "let this object go" } else { "create another" };
        Err(Outcome::new(
            Reason::NotFound,
            format!(
                "the external object{name} {cause}. Check the region, the credentials and the annotation \
                 {EXTERNAL_NAME}; if it is gone for good, set the annotation {ACCEPT_ABSENCE} to {token} to {next}"
            ),
        ))
    }

    /// The external object has just been read.
    pub(super) fn note_seen(&self, reach: &Reach<'_>) {
        let (dossier, now) = (reach.journal.dossier, &reach.whereabouts.home);
        dossier.seen_with.replace(Some(now.credentials.clone()));
        if dossier.memory.borrow().home.as_ref().is_none_or(|home| home.account.is_none() && now.account.is_some()) {
            self.move_in(reach);
        }
    }

    /// The external object is about to be created here, or has been found here.
    pub(super) fn move_in(&self, reach: &Reach<'_>) {
        reach.journal.dossier.memory.borrow_mut().home = Some(reach.whereabouts.home.clone());
        reach.journal.dossier.seen_with.take();
    }
}
