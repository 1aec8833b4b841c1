//! Pure decisions about failed calls, pacing and results that differ from the plan.

mod compare;
mod documents;
mod holds;
mod ids;
mod leaves;
mod owners;
mod pace;
mod retry;
mod settings;

pub use compare::{broken_promises, changed_underfoot, decided_changes, differing_paths};
pub use documents::equal_documents;
pub use holds::{should_hold, still_holds};
pub use ids::guess_ids;
pub use leaves::{Leaf, differing_leaves};
pub use owners::{Claim, Wish, contested_arguments, shared_objects};
pub use pace::Pace;
pub use retry::{Attempts, Failure, Operation, Response};
pub use settings::{
    Budgets, Cap, ErrorClass, ErrorMeaning, FailedCall, HoldPolicy, KindRule, LoopLimits, Settings, Template,
};
