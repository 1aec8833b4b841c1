//! The messages that `-json` has plan, apply, destroy and refresh print, one to a line. None holds a sensitive value.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use settle_address::ResourceInstance;
use settle_engine::{Action, Change, Counts, Goal, Plan, Reason, Standing, Status};
use settle_state::StoredOutput;
use settle_syntax::{Diagnostic, LANGUAGE_VERSION, TERRAFORM_VERSION};
use settle_value::Str;
use settle_value::json::type_to_json;

use super::members::{merged, sparse};
use super::reports;
use super::value::plain;
use crate::message::{Level, Message};
use crate::release::RELEASE;
use crate::view::diagnostic::headline;
use crate::view::plan::tally;
use crate::view::verdict::completion;

pub fn version() -> Message {
    let message = Message::new("version", format!("settle {LANGUAGE_VERSION}")).with("ui", json!("1.2"));
    // Readers look for the version under the name of the engine that they were written for.
    let message = message.with("tofu", json!(LANGUAGE_VERSION)).with("terraform", json!(TERRAFORM_VERSION));
    message.with("settle", json!(RELEASE))
}

pub fn diagnostic(diagnostic: &Diagnostic) -> Message {
    let message = Message::new("diagnostic", headline(diagnostic)).with("diagnostic", reports::diagnostic(diagnostic));
    message.at_level(Level::of(diagnostic))
}

pub fn plan(plan: &Plan) -> Vec<Message> {
    plan_with(plan, Some(plan_summary(plan)))
}

pub(super) fn plan_summary(plan: &Plan) -> Message {
    let counts = planned_counts(plan);
    summary(format!("Plan: {}.", tally(counts)), counts, "plan")
}

pub(super) fn planned_counts(plan: &Plan) -> Counts {
    let is_refresh_only = plan.options.goal == Goal::RefreshOnly;
    if is_refresh_only { Counts { invoked: plan.invocations.len(), ..Counts::default() } } else { plan.counts() }
}

/// One stack of several has no summary of its own.
pub fn plan_with(plan: &Plan, summary: Option<Message>) -> Vec<Message> {
    let drift = super::plan::listed_drift(plan).map(|drift| {
        let text = format!("{}: Drift detected ({})", drift.address, action_of(drift));
        Message::new("resource_drift", text).with("change", change(drift))
    });
    let outputs = plan.outputs.iter().map(|(name, output)| {
        let is_sensitive = output.was_sensitive || output.is_sensitive;
        (name, json!({ "sensitive": is_sensitive, "action": action(output.action) }))
    });
    let outputs = (outputs.len() > 0).then(|| output_message(outputs));
    let verdict = if plan.is_settled() { "The plan leaves nothing to do" } else { "The plan is not settled" };
    let convergence = Message::new("settle_plan", verdict).with("plan", super::plan::convergence(plan));
    drift.chain(planned_changes(plan)).chain(summary).chain(outputs).chain([convergence]).collect()
}

pub fn planned_changes(plan: &Plan) -> impl Iterator<Item = Message> {
    let changes = acted_on(plan).map(|planned| {
        let text = format!("{}: Plan to {}", planned.address, action_of(planned));
        Message::new("planned_change", text).with("change", change(planned))
    });
    changes.chain(plan.invocations.iter().map(super::actions::planned))
}

/// Readers take `planned_change` and `change_summary` for the whole run's, so a round keeps its own inside.
pub fn round(number: usize, plan: &Plan, is_approved: bool) -> Message {
    let text = format!("Round {number}: {}{}", tally(plan.counts()), if is_approved { "" } else { ", left undone" });
    let changes: Json = acted_on(plan).map(change).collect();
    Message::new("settle_round", text)
        .with("round", json!({ "number": number, "approved": is_approved, "changes": changes }))
}

pub fn applied(goal: Goal, counts: Counts) -> Message {
    summary(completion(goal, counts), counts, if goal == Goal::Destroy { "destroy" } else { "apply" })
}

pub fn outputs(all: &BTreeMap<Str, StoredOutput>) -> Message {
    output_message(all.iter().map(|(name, StoredOutput { value, sensitive })| {
        let members = [
            ("sensitive", Some(json!(sensitive))),
            ("type", Some(type_to_json(&value.ty()))),
            ("value", (!sensitive).then(|| plain(value))),
        ];
        (name, sparse(members))
    }))
}

pub fn outcome(text: &str, standing: &Standing) -> Message {
    Message::new("settle_outcome", text).with("outcome", outcome_of(standing))
}

pub(super) fn outcome_of(standing: &Standing) -> Json {
    let addresses = |status: Status| standing.with_status(&status).map(ToString::to_string).collect::<Json>();
    let skipped = standing
        .skipped()
        .map(|(address, cause)| json!({ "address": address.to_string(), "cause": cause.to_string() }));
    json!({
        "settled": standing.is_settled(),
        "failed": standing.has_failed(),
        "changes": numbers(standing.counts),
        "failures": addresses(Status::Failed),
        "skipped": skipped.collect::<Json>(),
        "rivals": addresses(Status::Rival),
        "pending": addresses(Status::Pending),
        "held": addresses(Status::Held),
        "in_doubt": addresses(Status::InDoubt),
        "unverified": addresses(Status::Unverified),
    })
}

pub(super) fn resource(instance: &ResourceInstance) -> Json {
    address(instance, "resource")
}

/// Its members are named after `noun`.
pub(super) fn address(instance: &ResourceInstance, noun: &str) -> Json {
    let ResourceInstance { module, resource, key } = instance;
    json!({
        "addr": instance.to_string(),
        "module": module.to_string(),
        noun: format!("{resource}{key}"),
        "implied_provider": resource.type_name.split('_').next(),
        format!("{noun}_type"): &*resource.type_name,
        format!("{noun}_name"): &*resource.name,
        format!("{noun}_key"): key.to_value().as_ref().map(plain),
    })
}

fn acted_on(plan: &Plan) -> impl Iterator<Item = &Change> {
    let may_act = plan.options.goal != Goal::RefreshOnly;
    plan.changes.iter().filter(move |change| may_act && change.has_effect() && !change.is_out_of_scope())
}

fn change(change: &Change) -> Json {
    let import = change.importing.as_ref().map(|key| {
        let id = key.as_str().filter(|_| key.marks().is_empty());
        sparse([("id", id.map(Json::from))])
    });
    sparse([
        ("resource", Some(resource(&change.address.instance))),
        ("previous_resource", change.previous_address.as_ref().map(resource)),
        ("action", Some(json!(action_of(change)))),
        ("reason", change.reason.map(reason)),
        ("importing", import),
    ])
}

fn action_of(change: &Change) -> &'static str {
    match change.action {
        Action::NoOp if change.previous_address.is_some() => "move",
        Action::NoOp if change.importing.is_some() => "import",
        other => action(other),
    }
}

fn action(action: Action) -> &'static str {
    match action {
        Action::NoOp => "noop",
        Action::Create => "create",
        Action::Read => "read",
        Action::Update => "update",
        Action::DeleteThenCreate | Action::CreateThenDelete | Action::ForgetThenCreate => "replace",
        Action::Delete => "delete",
        Action::Forget => "remove",
    }
}

/// The stream has its own names for why an object is replaced.
fn reason(reason: Reason) -> Json {
    match reason {
        Reason::ReplaceBecauseTainted => json!("tainted"),
        Reason::ReplaceBecauseCannotUpdate => json!("cannot_update"),
        Reason::ReplaceByRequest => json!("requested"),
        Reason::ReplaceByTriggers => json!("replace_triggered_by"),
        other => json!(other),
    }
}

fn summary(text: String, counts: Counts, operation: &str) -> Message {
    Message::new("change_summary", text).with("changes", merged(numbers(counts), json!({ "operation": operation })))
}

pub(super) fn numbers(Counts { imported, added, changed, destroyed, forgotten, invoked }: Counts) -> Json {
    let counts =
        json!({ "add": added, "change": changed, "import": imported, "remove": destroyed, "forget": forgotten });
    merged(counts, sparse([("action_invocation", (invoked > 0).then(|| json!(invoked)))]))
}

fn output_message<'a>(outputs: impl ExactSizeIterator<Item = (&'a Str, Json)>) -> Message {
    let count = outputs.len();
    let outputs = outputs.map(|(name, output)| (&**name, output)).collect();
    Message::new("outputs", format!("Outputs: {count}")).with("outputs", outputs)
}
