//! A create whose outcome was never learnt blocks its address, until a look-up proves that it made nothing.

use std::time::Duration;

use settle_state::{Doubt, DoubtCause};
use settle_value::Value;

use super::Subject;
use super::look_up::{Finding, Probe};
use crate::Fallible;

/// What a look-up says of a create that is in doubt.
#[derive(Clone, Debug)]
pub enum Presence {
    Absent,
    Found { id: String },
    Unknown,
}

impl Subject<'_> {
    /// Whether a doubt keeps this address from being written. Without an API there is no object to duplicate,
    /// but one whose state was lost, such as a password, has been in use.
    pub fn is_blocked_by(&self, doubt: &Doubt) -> bool {
        self.runtime.policy.look_ups && (self.connection.build.is_remote() || doubt.cause == DoubtCause::StateLost)
    }

    /// Looks under the id that the create was sent for, or failing that under the sure id of what is `planned` now.
    /// One that was named ahead may have got its id from a result that was lost with it, such as a random suffix.
    pub async fn look_into_doubt(&self, doubt: &Doubt, planned: &Value) -> Fallible<Presence> {
        if !self.connection.has_known_config() {
            return Ok(Presence::Unknown);
        }
        let of_today = || self.sure_id(planned).filter(|_| doubt.cause != DoubtCause::Queued);
        self.look_for_doubted(&Doubt { id: doubt.id.clone().or_else(of_today), ..*doubt }).await
    }

    /// An API gets as long to show the object of an old create as that of a new one. Some importers accept any id, so
    /// nothing is guessed. What a type that acts has done leaves nothing to find.
    pub(super) async fn look_for_doubted(&self, doubt: &Doubt) -> Fallible<Presence> {
        let settings = &self.runtime.settings;
        let ids = doubt.id.iter().filter(|_| !settings.acts(&self.ty.name)).cloned().collect();
        // One that was named ahead may have been sent at any time since.
        let age = if doubt.cause == DoubtCause::Queued { Duration::ZERO } else { self.runtime.age_of(doubt.since) };
        let patience = settings.budgets.look_up.saturating_sub(age);
        let judge = async |id: &str, probe: Probe| match probe {
            Probe::Found(_) => (Finding::Something(id.to_owned()), true),
            Probe::Null => (Finding::Absent, false),
            Probe::Failed | Probe::Futile => (Finding::Nothing, false),
        };
        Ok(match self.look_up(ids, patience, judge).await? {
            Finding::Match(id, _) | Finding::Something(id) => Presence::Found { id },
            Finding::Absent => Presence::Absent,
            Finding::Nothing => Presence::Unknown,
        })
    }
}
