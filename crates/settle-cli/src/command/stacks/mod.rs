//! The commands with `-all` or `-changed`, and those that are given a saved plan of several stacks.

mod apply;
mod desk;
mod init;
mod plan;
mod reports;
mod review;
mod unlock;

use std::path::Path;

use settle_stacks::{Estate, SavedStacks, Surroundings};
use settle_syntax::{Diagnostic, Diagnostics};

pub use self::apply::{apply, apply_saved};
pub use self::init::init;
pub use self::plan::plan;
pub use self::reports::{graph, output, status, validate};
pub use self::review::{show, why};
pub use self::unlock::force_unlock;
use super::context::Context;
use crate::arguments::StackFlags;
use crate::view::progress;

fn survey(context: &Context, flags: &StackFlags) -> Result<Estate, Diagnostics> {
    surrounded(context, |surroundings| Estate::survey(surroundings, flags.changed.as_deref()))
}

fn read_saved(context: &Context, file: &Path) -> Result<SavedStacks, Diagnostics> {
    surrounded(context, |surroundings| SavedStacks::read(surroundings, file))
}

fn surrounded<T>(context: &Context, work: impl FnOnce(Surroundings<'_>) -> T) -> T {
    let on_backend_wait = &|stack: &str| progress::of_backend(&context.terminal.of_stack(stack));
    work(Surroundings { top: &context.root, on_backend_wait })
}

/// Each stack with a context of its own, by name.
fn each<'a>(context: &'a Context, estate: &'a Estate) -> impl Iterator<Item = (&'a str, Context)> {
    estate.stacks.iter().map(|(name, stack)| (name.as_str(), context.of_stack(name, &stack.root)))
}

/// For the saved plan of a single root module.
pub fn refuse_for_one(flags: &StackFlags, file: &Path) -> Result<(), Diagnostic> {
    if !flags.are_given() {
        return Ok(());
    }
    let error = Diagnostic::error(format!("the plan in {} is for one root module", file.display()));
    Err(error.help("leave out -all and -changed, or make a new plan with them"))
}
