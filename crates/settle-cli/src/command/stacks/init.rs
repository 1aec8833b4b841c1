//! `settle init -all`: one stack after the other, since each may ask, and they share the caches.

use std::path::PathBuf;

use settle_project::places;
use settle_stacks::{Stack, check_distinct_states, path_from_stack};

use crate::arguments::InitFlags;
use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};
use crate::command::install;
use crate::style::{GREEN, RED, paint};
use crate::view::stacks::heading;
use crate::view::wording::{counted, listed};

pub async fn init(context: &Context, flags: &InitFlags) -> CommandResult {
    let estate = super::survey(context, &flags.stacks)?;
    let all = estate.stacks.iter().chain(&estate.left_out).filter(|_| flags.backend.backend);
    check_distinct_states(all.filter_map(|(name, stack)| {
        let place = places::after_init(&stack.root, &flags_of(name, stack, flags).backend.backend_config);
        stack.root.warnings.take();
        Some((name.as_str(), place?))
    }))?;
    let mut failed = Vec::new();
    for (name, stack) in &estate.stacks {
        context.check_not_interrupted()?;
        context.terminal.print_text(&heading(name));
        let own = context.of_stack(name, &stack.root);
        if own.conclude(install::init::run(&own, &flags_of(name, stack, flags)).await) != Exit::Success {
            failed.push(name);
        }
    }
    let all = counted(estate.stacks.len(), "stack");
    context.terminal.print(&match failed.len() {
        0 => format!("\n{} {all}.\n", paint(GREEN.bold(), "Initialized:")),
        count => format!("\n{} {count} of {all}: {}.\n", paint(RED.bold(), "Not initialized:"), listed(&failed)),
    });
    Ok(if failed.is_empty() { Exit::Success } else { Exit::Failure })
}

/// The paths of the command line start from the working folder. Its settings outrank those of `settle.hcl`.
fn flags_of(name: &str, stack: &Stack, given: &InitFlags) -> InitFlags {
    let mut flags = given.clone();
    let is_file = |setting: &str| !setting.is_empty() && !setting.contains('=');
    let settings =
        given.backend.backend_config.iter().map(|it| if is_file(it) { path_from_stack(name, it) } else { it.clone() });
    flags.backend.backend_config = stack.backend_config.iter().cloned().chain(settings).collect();
    for folder in flags.plugin_dir.iter_mut().filter(|folder| !folder.as_os_str().is_empty()) {
        *folder = PathBuf::from(path_from_stack(name, &folder.to_string_lossy()));
    }
    flags
}
