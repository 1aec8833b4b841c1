//! The lines that end an apply.

use settle_engine::{Counts, Goal, PlanOptions, Unsettled};

use super::wording::{counted, listed};
use crate::style::{GREEN, YELLOW, paint};

pub fn completion(goal: Goal, Counts { imported, added, changed, destroyed, forgotten }: Counts) -> String {
    let imports = if imported > 0 { format!("{imported} imported, ") } else { String::new() };
    let forgets = if forgotten > 0 { format!(", {forgotten} forgotten") } else { String::new() };
    let line = match goal {
        Goal::Destroy => format!("Destroy complete! Resources: {destroyed} destroyed{forgets}."),
        _ => format!(
            "Apply complete! Resources: {imports}{added} added, {changed} changed, {destroyed} destroyed{forgets}."
        ),
    };
    format!("\n{}\n", paint(GREEN.bold(), line))
}

/// Whether the fixed point was reached. A run that failed or only refreshed cannot claim it.
pub fn closing_line(options: &PlanOptions, unsettled: &Unsettled, has_failed: bool) -> String {
    if unsettled.is_empty() {
        let scope = if options.targets.is_empty() && options.excludes.is_empty() {
            ""
        } else {
            " in the part that was planned"
        };
        return match has_failed || options.goal == Goal::RefreshOnly {
            true => String::new(),
            false => format!("\n{} nothing is left to do{scope}.\n", paint(GREEN.bold(), "Settled:")),
        };
    }
    let Unsettled { pending, held, in_doubt, unverified } = unsettled;
    let kinds = [(pending, "pending"), (held, "held"), (in_doubt, "in doubt"), (unverified, "unverified")];
    let present = kinds.iter().filter(|(objects, _)| !objects.is_empty());
    let parts = present.map(|(objects, kind)| format!("{} {kind}", counted(objects.len(), "object")));
    format!("\n{} {}.\n", paint(YELLOW.bold(), "Not settled:"), listed(parts))
}
