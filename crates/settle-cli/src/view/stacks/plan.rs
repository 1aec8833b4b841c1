//! A joint plan.

use settle_backend::DEFAULT_WORKSPACE;
use settle_engine::{Goal, Plan};
use settle_stacks::{Estate, JointPlan, Planned, Planning};

use super::{deeds, heading, table};
use crate::style::{BOLD, GREEN, GREY, RED, YELLOW, paint};
use crate::view::lens::Lens;
use crate::view::plan;
use crate::view::wording::{counted, listed};

/// What each stack changes, where it has anything to show.
pub fn sections(joint: &JointPlan, overview: &Plan, shows_sensitive: bool) -> String {
    let mut text = String::new();
    plan::write_opening(&mut text, overview);
    for (name, Planned { run, plan, .. }) in joint.planned() {
        let (lens, mut section) = (Lens { catalog: &run.program.catalog, shows_sensitive }, String::new());
        plan::write_drift(&mut section, plan, lens, &plan::origins(&run.program, plan));
        plan::write_actions(&mut section, plan, lens);
        plan::write_output_changes(&mut section, plan, lens);
        if !section.is_empty() {
            text += &(heading(name) + &section);
        }
    }
    text
}

/// A line for each stack, in the order of the apply.
pub fn outline(joint: &JointPlan, estate: &Estate) -> String {
    let rows = joint.in_order().map(|(name, planning)| {
        let row = match planning {
            Planning::Planned(planned) => intent(joint, name, planned),
            Planning::Failed => paint(RED.bold(), "failed"),
            Planning::Skipped(cause) => format!("{}, since {cause} failed", paint(YELLOW.bold(), "skipped")),
        };
        (name, row)
    });
    let left_out = match estate.left_out.len() {
        0 => String::new(),
        count => format!("\n-changed has left out {}: {}.\n", counted(count, "stack"), listed(estate.left_out.keys())),
    };
    table(rows) + &left_out
}

fn intent(joint: &JointPlan, name: &str, Planned { run, plan, .. }: &Planned) -> String {
    let words = ["imports", "adds", "changes", "destroys", "forgets", "invokes"];
    let intent = match deeds(plan.counts(), words).filter(|_| joint.goal != Goal::RefreshOnly) {
        Some(deeds) => deeds,
        None if !plan.deferred.is_empty() => "has changes that are not known yet".to_owned(),
        None if plan.has_effect() => "only updates its state".to_owned(),
        None if plan.is_settled() => "unchanged".to_owned(),
        None => "not settled".to_owned(),
    };
    let earlier = listed(joint.order.needs(name).map(|(earlier, _)| earlier));
    let notes = [
        (run.workspace() != DEFAULT_WORKSPACE).then(|| format!("in workspace \"{}\"", run.workspace())),
        (!earlier.is_empty() && (plan.has_effect() || plan.options.preview.is_some()))
            .then(|| format!("after {earlier}")),
    ];
    let notes: Vec<String> = notes.into_iter().flatten().collect();
    if notes.is_empty() { intent } else { format!("{intent}  {}", paint(GREY, format!("# {}", notes.join(", ")))) }
}

/// Whether the overview's own closing line is true of the whole run.
pub fn is_conclusive(joint: &JointPlan) -> bool {
    !joint.stacks.is_empty() && (joint.has_effect() || !joint.has_failed())
}

pub fn closing_line(joint: &JointPlan, overview: &Plan) -> String {
    match is_conclusive(joint) {
        true => format!("\n{}\n", plan::closing_line(overview)),
        false if joint.has_failed() => String::new(),
        false => {
            format!("\n{} {}\n", paint(GREEN.bold(), "No changes."), paint(BOLD, "No stack's files have changed."))
        }
    }
}

/// It follows the errors.
pub fn failure_line(joint: &JointPlan) -> String {
    let unplanned: Vec<&str> =
        joint.in_order().filter(|(_, it)| it.planned().is_none()).map(|(name, _)| name).collect();
    match unplanned.len() {
        0 => String::new(),
        count => format!(
            "\n{} {} of {}: {}.\n",
            paint(RED.bold(), "Not planned:"),
            count,
            counted(joint.stacks.len(), "stack"),
            listed(unplanned)
        ),
    }
}
