//! Pure decisions about failed calls, pacing and results that differ from the plan.

mod compare;
mod documents;
mod holds;
mod ids;
mod leaves;
mod namesakes;
mod owners;
mod pace;
mod retry;
mod settings;
mod texts;

pub use compare::{broken_promises, changed_underfoot, decided_changes, differing_paths};
pub use documents::equal_documents;
pub use holds::{outlasts_match, should_hold, still_holds};
pub use ids::guess_ids;
pub use leaves::{Leaf, differing_leaves, differs_only_in_order};
pub use namesakes::{Namesakes, are_told_apart, may_take_over, own_names};
pub use owners::{Claim, Wish, conflicts, contested_arguments, shared_objects};
pub use pace::Pace;
pub use retry::{Attempts, Failure, Operation, Response};
pub use settings::{
    Budgets, Cap, EntryRule, ErrorClass, ErrorMeaning, FailedCall, Folders, HoldPolicy, KindRule, LoopLimits, Settings,
    StackRule, Template,
};
pub use texts::{mentions, texts_in};
