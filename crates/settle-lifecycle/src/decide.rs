//! What an object needs. The plan and the operator both ask here.

use settle_converge::{HoldPolicy, still_holds};
use settle_state::Difference;

use crate::{Action, Reason};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Create,
    Keep,
    /// It differs, and writing has been found not to help. `settle.hcl` may accept that.
    Hold {
        is_accepted: bool,
    },
    Update,
    Replace(Reason),
}

#[derive(Clone, Copy)]
pub(crate) struct Facts<'a> {
    /// What the provider plans for the existing object. Absent if there is none.
    pub planned: Option<Action>,
    pub is_tainted: bool,
    /// A replacement that a flag or a trigger asks for.
    pub demand: Option<Reason>,
    /// What the last write left, and what differs now. The latter is absent if it may not be held.
    pub recorded: Option<&'a Difference>,
    pub seen: Option<&'a Difference>,
    pub hold_policy: HoldPolicy,
}

pub(crate) fn decide(Facts { planned, is_tainted, demand, recorded, seen, hold_policy }: Facts<'_>) -> Decision {
    let is_held = || recorded.zip(seen).is_some_and(|(recorded, seen)| still_holds(recorded, seen, hold_policy));
    match (planned, demand) {
        _ if is_tainted => Decision::Replace(Reason::ReplaceBecauseTainted),
        (None, _) => Decision::Create,
        (_, Some(reason)) => Decision::Replace(reason),
        (Some(Action::NoOp), _) => Decision::Keep,
        _ if is_held() => Decision::Hold { is_accepted: hold_policy == HoldPolicy::Accept },
        (Some(Action::Update), _) => Decision::Update,
        _ => Decision::Replace(Reason::ReplaceBecauseCannotUpdate),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_taint_and_a_demand_outrank_a_hold() {
        let held = Difference {
            since: Default::default(),
            remote: [("size".to_owned(), Some("1".to_owned()))].into(),
            leaves: [("size".to_owned(), Some("1".to_owned()))].into(),
            configuration: "a".to_owned(),
            provider_version: "1.0.0".to_owned(),
            held: true,
        };
        let facts = Facts {
            planned: Some(Action::Update),
            is_tainted: false,
            demand: None,
            recorded: Some(&held),
            seen: Some(&held),
            hold_policy: HoldPolicy::Warn,
        };
        let requested = Reason::ReplaceByRequest;
        for (facts, expected) in [
            (facts, Decision::Hold { is_accepted: false }),
            (Facts { hold_policy: HoldPolicy::Accept, ..facts }, Decision::Hold { is_accepted: true }),
            (Facts { hold_policy: HoldPolicy::Exempt, ..facts }, Decision::Update),
            (Facts { seen: None, ..facts }, Decision::Update),
            (Facts { demand: Some(requested), ..facts }, Decision::Replace(requested)),
            (Facts { is_tainted: true, ..facts }, Decision::Replace(Reason::ReplaceBecauseTainted)),
            (Facts { planned: Some(Action::NoOp), ..facts }, Decision::Keep),
            (Facts { planned: None, demand: Some(requested), ..facts }, Decision::Create),
        ] {
            assert_eq!(decide(facts), expected);
        }
    }
}
