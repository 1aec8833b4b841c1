//! Planning, ordering and applying.

mod across;
mod apply;
mod body;
mod catalog;
mod causes;
mod deprecations;
mod drawing;
mod expression;
mod graph;
mod groups;
mod inspect;
mod leases;
mod lists;
mod plan;
mod planned_creates;
mod program;
mod provisioner;
mod query;
mod rivals;
mod run;
mod schedule;
mod standing;
mod trial;
mod walk;

pub use across::{Owned, Party, Ruling, Stake, in_stack, path_from_top, rulings};
pub use apply::{Applied, Approver};
pub use catalog::Catalog;
pub use causes::{
    Account, CauseKind, Causes, Difference, FirstCause, Given, Hop, Link, Place, Reading, StackPlan, Upstream,
};
pub use deprecations::DeprecationScope;
pub use drawing::{Arrow, Drawing};
pub use plan::fixes::{Fix, Objection};
pub use plan::model::*;
pub use plan::saved::SavedPlan;
pub use program::Program;
pub use provisioner::{Errand, Remote, Transcript, Work};
pub use query::{Adoption, Hit, Listing, Query};
pub use run::{Input, Inputs, Run};
pub use settle_lifecycle::{Action, Activity, Event, InvocationStage, Observer, Reason};
use settle_lifecycle::{Fallible, Halt};
pub use standing::{Cause, Counts, Standing, Status};
pub use trial::Trial;
pub use walk::named::final_value;
