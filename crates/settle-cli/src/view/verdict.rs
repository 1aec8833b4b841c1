//! The lines that end an apply.

use std::collections::BTreeMap;
use std::fmt::Write;

use settle_engine::{Cause, Counts, Goal, PlanOptions, Standing, Status};
use settle_state::ObjectAddress;

use super::wording::counted;
use crate::style::{GREEN, RED, YELLOW, paint};

pub fn completion(goal: Goal, counts: Counts) -> String {
    format!("\n{}\n", paint(GREEN.bold(), summary(goal, "complete!", counts)))
}

fn summary(goal: Goal, ending: &str, counts: Counts) -> String {
    let Counts { imported, added, changed, destroyed, forgotten, invoked } = counts;
    let invocations = if invoked > 0 { format!(" Actions: {invoked} invoked.") } else { String::new() };
    let imports = if imported > 0 { format!("{imported} imported, ") } else { String::new() };
    let forgets = if forgotten > 0 { format!(", {forgotten} forgotten") } else { String::new() };
    match goal {
        Goal::Destroy => format!("Destroy {ending} Resources: {destroyed} destroyed{forgets}."),
        _ => format!(
            "Apply {ending} Resources: {imports}{added} added, {changed} changed, {destroyed} destroyed{forgets}.{invocations}"
        ),
    }
}

/// What was done, and each failure with the changes that it kept from being made.
pub fn failure(goal: Goal, standing: &Standing) -> String {
    format!("{}{}", failure_line(goal, standing.counts), culprits(standing))
}

pub(super) fn failure_line(goal: Goal, counts: Counts) -> String {
    format!("\n{}\n", paint(RED.bold(), summary(goal, "failed.", counts)))
}

pub(super) fn culprits(standing: &Standing) -> String {
    let is_culprit = |(_, status): &(_, &Status)| matches!(status, Status::Failed | Status::InDoubt | Status::Rival);
    let culprits = standing.objects.iter().filter(is_culprit).map(|(address, _)| Cause::Object(address.clone()));
    let mut skipped: BTreeMap<Cause, Vec<&ObjectAddress>> = culprits.map(|cause| (cause, Vec::new())).collect();
    standing.skipped().for_each(|(address, cause)| skipped.entry(cause.clone()).or_default().push(address));
    let mut text = String::new();
    for (cause, addresses) in skipped {
        let fate = match &cause {
            Cause::Interruption => "was cut short",
            Cause::Declaration(_) => "failed",
            Cause::Object(address) => match standing.objects.get(address) {
                Some(Status::Failed) => "failed",
                Some(Status::InDoubt) => "is in doubt",
                Some(Status::Rival) => "has a rival",
                _ => "needs a new plan",
            },
        };
        let _ = writeln!(text, "  {cause} {fate}");
        text.extend(addresses.iter().map(|address| format!("    skipped: {address}\n")));
    }
    text
}

/// Whether the fixed point was reached. Only a run that has read its writes back can claim it.
pub fn closing_line(options: &PlanOptions, standing: &Standing, verifies: bool) -> String {
    if !standing.has_failed() && (!verifies || (standing.is_settled() && options.goal == Goal::RefreshOnly)) {
        return String::new();
    }
    if standing.is_settled() {
        let scope = if options.is_partial() { " in the part that was planned" } else { "" };
        return format!("\n{} nothing is left to do{scope}.\n", paint(GREEN.bold(), "Settled:"));
    }
    format!("\n{} {}.\n", paint(YELLOW.bold(), "Not settled:"), leftovers(standing))
}

/// As in `1 object failed, 2 objects skipped`.
pub(super) fn leftovers(standing: &Standing) -> String {
    let count = |status: Status| standing.with_status(&status).count();
    let kinds = [
        (count(Status::Failed), "failed"),
        (standing.skipped().count(), "skipped"),
        (count(Status::Rival), "with a rival"),
        (count(Status::Pending), "pending"),
        (count(Status::Held), "held"),
        (count(Status::InDoubt), "in doubt"),
        (count(Status::Unverified), "unverified"),
    ];
    let present = kinds.into_iter().filter(|(count, _)| *count > 0);
    let parts: Vec<String> = present.map(|(count, kind)| format!("{} {kind}", counted(count, "object"))).collect();
    if parts.is_empty() { "the run failed".to_owned() } else { parts.join(", ") }
}
