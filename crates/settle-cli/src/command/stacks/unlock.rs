//! `settle force-unlock -all`: the locks that one dead run has left on several stacks.

use settle_backend::Backend;
use settle_project::backend;
use settle_state::LockInfo;
use settle_syntax::{Diagnostic, Diagnostics};

use crate::arguments::StackFlags;
use crate::command::backend::confirm;
use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};

struct Held {
    backend: Backend,
    workspace: String,
    lock: LockInfo,
}

pub async fn force_unlock(context: &Context, id: &str, is_forced: bool) -> CommandResult {
    let (estate, mut held, mut exit) = (super::survey(context, &StackFlags::default())?, Vec::new(), Exit::Success);
    for (name, stack) in super::each(context, &estate) {
        context.check_not_interrupted()?;
        match lock_of(&stack).await {
            Ok(found) => held.extend(found.map(|found| (name, stack, found))),
            Err(errors) => exit = stack.conclude(Err(errors)),
        }
    }
    let named = held.iter().map(|(.., held)| &held.lock).find(|lock| lock.id == id).cloned().ok_or_else(|| {
        Diagnostic::error(format!("no stack has a lock with the ID {id}"))
            .help("if a run was refused, check that this is its folder and its workspace")
    })?;
    held.retain(|(.., held)| held.lock.is_of_same_run(&named));
    let names = held.iter().map(|(name, ..)| *name).collect::<Vec<_>>().join(", ");
    let question = format!("Lift the locks on {names}? If their run is still going, two may then write those states.");
    if !is_forced && !confirm(context, &question, "-force").await? {
        context.terminal.print("The locks stay.\n");
        return Ok(Exit::Failure);
    }
    for (_, stack, Held { backend, workspace, lock }) in held {
        match backend.force_unlock(&workspace, &lock.id).await {
            Ok(()) => {
                stack.terminal.print(&format!("The state in {} has been unlocked.\n", backend.locate(&workspace)))
            }
            Err(error) => exit = stack.conclude(Err(error.into())),
        }
    }
    Ok(exit)
}

async fn lock_of(stack: &Context) -> Result<Option<Held>, Diagnostics> {
    let (backend, workspace) = (backend::of_state(&stack.root, &stack.root.root_config()?)?, stack.root.workspace()?);
    Ok(backend.liftable_lock(&workspace).await?.map(|lock| Held { backend, workspace, lock }))
}
