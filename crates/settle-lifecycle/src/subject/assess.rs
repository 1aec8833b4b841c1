//! Asks the provider for the facts that a decision needs.

use settle_converge::HoldPolicy;
use settle_provider::Object;
use settle_state::Difference;
use settle_value::{Path, Value};

use super::Subject;
use super::mismatch::{Mismatch, changed_paths};
use super::plan::Planned;
use crate::decide::{Facts, decide};
use crate::{Decision, Fallible, Reason};

/// What the state and the command line say of an object.
#[derive(Default)]
pub struct Circumstances {
    pub is_tainted: bool,
    /// A replacement that a flag or a trigger asks for.
    pub demand: Option<Reason>,
    /// What its last write left differing. Leave it out to have a held object written.
    pub recorded: Option<Difference>,
}

pub struct Assessment {
    pub decision: Decision,
    /// The plan for the existing object, or that of a create if there is none or it is tainted.
    pub planned: Planned,
    /// Present for a hold.
    pub held: Option<Box<Mismatch>>,
}

impl Assessment {
    /// What an update changes, or what forces a replacement.
    pub fn paths(&self, current: &Value) -> Vec<Path> {
        match self.decision {
            Decision::Create | Decision::Keep => Vec::new(),
            Decision::Replace(_) => self.planned.replace_paths.clone(),
            Decision::Hold { .. } | Decision::Update => changed_paths(current, &self.planned),
        }
    }
}

impl Subject<'_> {
    pub async fn assess(&self, current: Option<&Object>, config: &Value, known: Circumstances) -> Fallible<Assessment> {
        self.validate_once(config).await?;
        let is_tainted = known.is_tainted && current.is_some();
        let kept = current.filter(|_| !is_tainted);
        let planned = match kept {
            Some(current) => self.plan_update(current, config).await?,
            None => self.plan_create(config, Vec::new()).await?,
        };
        let recorded = known.recorded.as_ref().filter(|recorded| recorded.held && self.runtime.policy.holds);
        let mismatch = match kept.filter(|current| recorded.is_some() && current.value != planned.object.value) {
            Some(current) => Some(Box::new(Box::pin(self.mismatch(current, planned.clone(), config)).await)),
            None => None,
        };
        let seen = mismatch.as_ref().filter(|it| !it.is_own_accord).map(|mismatch| {
            let seen = self.difference(mismatch, config);
            // A document that is held for its order comes back in the API's spelling when it has the configured one.
            match recorded.filter(|it| mismatch.is_spelling() && self.still_remembers(it, &mismatch.remote, config)) {
                Some(recorded) => Difference { leaves: recorded.leaves.clone(), ..seen },
                None => seen,
            }
        });
        let decision = decide(Facts {
            planned: kept.map(|_| planned.action),
            is_tainted,
            demand: known.demand,
            recorded,
            seen: seen.as_ref(),
            hold_policy: if seen.is_some() { self.hold_policy() } else { HoldPolicy::Warn },
        });
        Ok(Assessment { decision, planned, held: mismatch.filter(|_| matches!(decision, Decision::Hold { .. })) })
    }
}
