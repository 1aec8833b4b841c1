//! The commands that report on every stack without a plan: `validate`, `output`, `status` and `graph`.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use serde_json::{Value as Json, json};
use settle_engine::{Drawing, in_stack};
use settle_stacks::{Commons, Estate};
use settle_state::{Notes, State, StoredOutput};
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::Str;

use crate::arguments::{GraphFlags, OutputCommand, StatusFlags, ValidateFlags};
use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};
use crate::command::validate::{diagnose, say_valid};
use crate::view::wording::counted;
use crate::view::{self, json};

/// Each starts those of its providers that cannot be shared.
const VALIDATED_AT_ONCE: usize = 4;
const STATES_READ_AT_ONCE: usize = 16;

pub async fn validate(context: &Context, flags: &ValidateFlags) -> CommandResult {
    let surveyed = super::survey(context, &flags.stacks);
    let own = context.with_unreported(
        surveyed.as_ref().map_err(Clone::clone).and_then(|it| Ok(it.check()?)).err().unwrap_or_default(),
    );
    let stacks: Vec<_> = surveyed.iter().flat_map(|estate| super::each(context, estate)).collect();
    let commons = Commons::open(stacks.len());
    let checks = stream::iter(&stacks).map(async |(name, it)| (*name, diagnose(it, flags, commons.as_ref()).await));
    let found: Vec<(&str, Diagnostics)> = checks.buffered(VALIDATED_AT_ONCE).collect().await;
    if let Some(commons) = commons {
        commons.close().await;
    }
    let all = || found.iter().map(|(_, diagnostics)| diagnostics).chain([&own]);
    let exit = if all().any(Diagnostics::has_errors) { Exit::Failure } else { Exit::Success };
    if context.wants_document(flags.json) {
        context.terminal.print_document(&format!("{:#}\n", json::stacks::validation(own.clone(), &found)))?;
    }
    if flags.json {
        return Ok(exit);
    }
    let has_warnings = !all().all(Diagnostics::is_empty);
    stacks.iter().zip(found).for_each(|((_, stack), (_, diagnostics))| stack.report(diagnostics));
    context.report(own);
    if exit == Exit::Success {
        say_valid(context, &format!("The configuration of {}", counted(stacks.len(), "stack")), has_warnings);
    }
    Ok(exit)
}

pub async fn output(context: &Context, command: &OutputCommand) -> CommandResult {
    let estate = super::survey(context, &command.stacks)?;
    let (states, exit) = read_states(context, &estate).await;
    let mut stacks: BTreeMap<&str, _> = states.into_iter().map(|(name, state)| (name, state.outputs)).collect();
    if let Some(wanted) = command.name.as_deref() {
        let names: Vec<Str> = stacks.values().flat_map(|outputs| outputs.keys().cloned()).collect();
        stacks.values_mut().for_each(|outputs| outputs.retain(|name, _| &**name == wanted));
        stacks.retain(|_, outputs| !outputs.is_empty());
        if stacks.is_empty() {
            let error = Diagnostic::error(format!("no stack's state has an output `{wanted}`"));
            return Err(error.suggest(wanted, names, "`settle output -all` lists those that they have").into());
        }
    }
    if context.wants_document(command.json) {
        let document: Json = stacks.iter().map(|(name, outputs)| (*name, json::outputs(outputs))).collect();
        context.terminal.print_document(&format!("{document:#}\n"))?;
    }
    if !command.json {
        let named = stacks
            .into_iter()
            .flat_map(|(stack, own)| own.into_iter().map(move |(name, it)| (in_stack(stack, name).into(), it)));
        let all: BTreeMap<Str, StoredOutput> = named.collect();
        context.terminal.print_data(view::state::outputs(&all, context.flags.show_sensitive))?;
    }
    Ok(exit)
}

pub async fn status(context: &Context, flags: &StatusFlags) -> CommandResult {
    let estate = super::survey(context, &flags.stacks)?;
    let ((states, exit), mut all) = (read_states(context, &estate).await, Notes::default());
    if context.wants_document(flags.json) {
        let stacks: Json = states.iter().map(|(name, state)| (*name, json::status(&state.notes))).collect();
        context.terminal.print_document(&format!("{:#}\n", json!({ "format_version": "1.0", "stacks": stacks })))?;
    }
    for (stack, State { notes, .. }) in states {
        all.differences.extend(notes.differences.into_iter().map(|(address, it)| (address.in_stack(stack), it)));
        all.doubts.extend(notes.doubts.into_iter().map(|(address, it)| (address.in_stack(stack), it)));
    }
    // That nothing is held is not known if a state could not be read.
    if !flags.json && (exit == Exit::Success || all != Notes::default()) {
        context.terminal.print(&view::status::render(&all));
    }
    Ok(exit)
}

/// A state that cannot be read is reported, and left out.
async fn read_states<'a>(context: &'a Context, estate: &'a Estate) -> (Vec<(&'a str, State)>, Exit) {
    let reads = stream::iter(super::each(context, estate)).map(async |(name, stack)| {
        let state = async { stack.read_state(&stack.root.root_config()?).await }.await;
        stack.report(state.as_ref().err().cloned().unwrap_or_default());
        Some((name, state.ok()?))
    });
    let states: Vec<_> = reads.buffered(STATES_READ_AT_ONCE).collect().await;
    let exit = if states.iter().all(Option::is_some) { Exit::Success } else { Exit::Failure };
    (states.into_iter().flatten().collect(), exit)
}

pub fn graph(context: &Context, flags: &GraphFlags) -> CommandResult {
    let Estate { order, .. } = super::survey(context, &flags.stacks)?;
    if !flags.draw_cycles {
        order.check_for_cycle()?;
    }
    let names: Vec<&str> = order.names().collect();
    let waits =
        |at: usize| order.needs(names[at]).filter_map(|(earlier, _)| names.binary_search(&earlier).ok()).collect();
    context.terminal.print_data(view::graph::render(&Drawing::of_stacks(&names, waits)))?;
    Ok(Exit::Success)
}
