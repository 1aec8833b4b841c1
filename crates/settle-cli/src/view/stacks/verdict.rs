//! The lines that end a joint apply.

use std::collections::BTreeMap;

use settle_engine::{Goal, in_stack};
use settle_stacks::{Ending, Verdict};

use super::{deeds, table};
use crate::style::{GREEN, RED, YELLOW, paint};
use crate::view::wording::{counted, listed};
use crate::view::{state, verdict};

/// What was done, the outputs, and where each stack stands. Only a run that `verifies` can claim the fixed point.
pub fn render(goal: Goal, all: &Verdict, verifies: bool, shows_sensitive: bool) -> String {
    let mut outputs = BTreeMap::new();
    for (stack, ending) in all.stacks.iter().filter(|_| !all.has_failed()) {
        if let Ending::Applied { outputs: own, .. } = ending {
            outputs.extend(own.iter().map(|(name, output)| (in_stack(stack, name).into(), output.clone())));
        }
    }
    let opening = if all.has_failed() { verdict::failure_line } else { verdict::completion };
    let rows = all.stacks.iter().map(|(name, ending)| (name.as_str(), row(ending, verifies)));
    opening(goal, all.counts()) + &state::outputs_section(&outputs, shows_sensitive) + &table(rows)
}

fn row(ending: &Ending, verifies: bool) -> String {
    let (good, bad, open) = (GREEN.bold(), RED.bold(), YELLOW.bold());
    let (style, word, reason) = match ending {
        Ending::Applied { standing, .. } if standing.has_failed() => {
            (bad, "failed", Some(verdict::leftovers(standing)))
        }
        Ending::Applied { lost, .. } if !lost.is_empty() => {
            (bad, "failed", Some(format!("it has lost {}", listed(lost))))
        }
        Ending::Applied { standing, .. } if !standing.is_settled() => {
            (open, "not settled", Some(verdict::leftovers(standing)))
        }
        Ending::Applied { outdated, .. } if !outdated.is_empty() => {
            (open, "not settled", Some(format!("the outputs of {} have changed since it read them", listed(outdated))))
        }
        Ending::Applied { .. } => (good, if verifies { "settled" } else { "applied" }, None),
        Ending::Unplanned => (bad, "failed", Some("it has no plan".to_owned())),
        Ending::Left => (open, "not applied", Some("it needs more than was approved".to_owned())),
        Ending::Skipped { cause } => (open, "skipped", Some(format!("it follows {cause}"))),
        Ending::Interrupted => (open, "not applied", Some("the run was interrupted".to_owned())),
    };
    let done = deeds(ending.counts(), ["imported", "added", "changed", "destroyed", "forgot", "invoked"]);
    let facts = [done, reason].into_iter().flatten().collect::<Vec<_>>().join("; ");
    let culprits =
        if let Ending::Applied { standing, .. } = ending { verdict::culprits(standing) } else { String::new() };
    format!("{}{}{facts}\n{culprits}", paint(style, word), if facts.is_empty() { "" } else { ": " })
}

pub fn closing_line(all: &Verdict, verifies: bool) -> String {
    let stacks = counted(all.stacks.len(), "stack");
    let open: Vec<&String> = all.stacks.iter().filter(|(_, it)| !it.is_settled()).map(|(name, _)| name).collect();
    match open.len() {
        0 if verifies => format!("\n{} nothing is left to do in {stacks}.\n", paint(GREEN.bold(), "Settled:")),
        0 => String::new(),
        count => format!("\n{} {count} of {stacks}: {}.\n", paint(YELLOW.bold(), "Not settled:"), listed(open)),
    }
}
