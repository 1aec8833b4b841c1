//! The messages and the documents of a run of several stacks.

use serde_json::{Map, Value as Json, json};
use settle_engine::Plan;
use settle_stacks::{Ending, Estate, JointPlan, Planned, Planning, Verdict, seen_from_top};
use settle_syntax::{Diagnostic, Diagnostics};

use super::members::merged;
use super::{reports, stream};
use crate::message::Message;
use crate::view::stacks::plan::is_conclusive;
use crate::view::wording::counted;

/// What follows the messages of each stack's own plan.
pub fn plan_messages(joint: &JointPlan, estate: &Estate, overview: &Plan) -> impl Iterator<Item = Message> {
    let stacks = joint.in_order().map(|(name, planning)| {
        let own = match planning {
            Planning::Planned(planned) => json!({
                "status": "planned",
                "preview": planned.plan.options.preview.is_some(),
                "settled": planned.plan.is_settled(),
                "changes": stream::numbers(stream::planned_counts(&planned.plan)),
            }),
            Planning::Failed => json!({ "status": "failed" }),
            Planning::Skipped(cause) => json!({ "status": "skipped", "cause": cause }),
        };
        (name, merged(own, json!({ "after": earlier(joint, name) })))
    });
    let all = Message::new("settle_stacks", counted(joint.stacks.len(), "stack")).with("stacks", stacks.collect());
    let summary = (is_conclusive(joint) || !joint.has_failed()).then(|| stream::plan_summary(overview));
    [all.with("unchanged", estate.left_out.keys().map(String::as_str).collect())].into_iter().chain(summary)
}

fn earlier(joint: &JointPlan, name: &str) -> Json {
    joint.order.needs(name).map(|(earlier, _)| earlier).collect()
}

pub fn outcome(text: &str, verdict: &Verdict) -> Message {
    let stacks = verdict.stacks.iter().map(|(name, ending)| {
        let own = match ending {
            Ending::Applied { standing, outdated, lost, .. } => {
                let lost: Vec<String> = lost.iter().map(ToString::to_string).collect();
                merged(stream::outcome_of(standing), json!({ "status": "applied", "outdated": outdated, "lost": lost }))
            }
            Ending::Unplanned => json!({ "status": "unplanned" }),
            Ending::Left => json!({ "status": "unapproved" }),
            Ending::Skipped { cause } => json!({ "status": "skipped", "cause": cause }),
            Ending::Interrupted => json!({ "status": "interrupted" }),
        };
        (name, merged(own, json!({ "settled": ending.is_settled(), "failed": ending.has_failed() })))
    });
    let outcome = json!({
        "settled": verdict.is_settled(),
        "failed": verdict.has_failed(),
        "changes": stream::numbers(verdict.counts()),
        "stacks": stacks.collect::<Json>(),
    });
    Message::new("settle_outcome", text).with("outcome", outcome)
}

/// Each stack's plan as it alone would give it. All their `resource_changes` are at the top too, where a policy that
/// was written for one plan looks for them, and would otherwise pass whatever the plans do.
pub fn plan(joint: &JointPlan) -> Result<Json, Diagnostic> {
    let (mut stacks, mut changes) = (Map::new(), Vec::new());
    for (name, Planned { run, plan, .. }) in joint.planned() {
        let program = &run.program;
        let own = super::plan(plan, &program.config, &program.catalog, &program.attributes_behind(plan))?;
        let listed = own.get("resource_changes").and_then(Json::as_array).into_iter().flatten();
        changes.extend(listed.map(|change| merged(change.clone(), json!({ "stack": name }))));
        let stack = json!({ "after": earlier(joint, name), "preview": plan.options.preview.is_some(), "plan": own });
        stacks.insert(name.to_owned(), stack);
    }
    Ok(json!({ "format_version": "1.2", "resource_changes": changes, "stacks": stacks }))
}

/// One report, in which each diagnostic names its stack.
pub fn validation(own: Diagnostics, stacks: &[(&str, Diagnostics)]) -> Json {
    let placed = stacks.iter().flat_map(|(name, all)| seen_from_top(name, all.clone()));
    let mut report = reports::validation(&placed.chain(own).collect());
    let names = stacks.iter().flat_map(|(name, all)| all.iter().map(move |_| name));
    for (diagnostic, name) in report["diagnostics"].as_array_mut().into_iter().flatten().zip(names) {
        diagnostic["stack"] = json!(name);
    }
    report
}
