//! Many root modules as one. It knows no terminal and no flags.
//!
//! An [`Estate`] is what the files say: which folders are stacks, and their [`Order`]. A [`Joint`] has their states
//! open. It makes one [`JointPlan`], and its apply ends in one [`Verdict`]. A [`Roster`] has a loop for each.

mod contests;
mod estate;
mod joint;
mod names;
mod order;
mod roster;
mod sharing;

pub use estate::{Estate, Stack, Surroundings, check_distinct_states};
pub use joint::{Desk, Ending, Further, Joint, JointOptions, JointPlan, Planned, Planning, SavedStacks, Verdict};
pub use names::{about_stack, path_from_stack, seen_from_top};
pub use order::{Need, Order};
pub use roster::Roster;
pub use sharing::Commons;
