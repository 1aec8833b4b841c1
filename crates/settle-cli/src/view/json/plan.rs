//! A plan, as `show -json` gives it.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};
use settle_address::{Mode, ResourceInstance};
use settle_config::Config;
use settle_engine::{Action, Catalog, Change, Goal, OutputChange, Plan, Remark};
use settle_state::{State, StoredOutput};
use settle_syntax::{Diagnostic, LANGUAGE_VERSION};
use settle_value::json::type_to_json;
use settle_value::{Path, Step, Value};

use super::checks::checks;
use super::configuration::configuration;
use super::members::{merged, sparse, unless_empty};
use super::modules::{ModuleTree, identification};
use super::state::state;
use super::value::{plain, sensitive_mask, unknown_mask};
use crate::view::plan::{Origins, attributes_of};
use crate::view::state::schema_for;

pub fn plan(plan: &Plan, config: &Config, catalog: &Catalog, origins: &Origins) -> Result<Json, Diagnostic> {
    let is_refresh_only = plan.options.goal == Goal::RefreshOnly;
    let changes: Vec<&Change> = plan.changes.iter().filter(|change| !is_refresh_only && is_listed(change)).collect();
    let variables: Json =
        plan.variables.iter().map(|(name, value)| (&**name, json!({ "value": plain(value) }))).collect();
    let outputs: Json = plan.outputs.iter().map(|(name, output)| (&**name, output_change(output))).collect();
    let prior = state(&refreshed(plan), catalog)?;
    Ok(sparse([
        ("format_version", Some(json!("1.2"))),
        ("terraform_version", Some(json!(LANGUAGE_VERSION))),
        ("variables", unless_empty(variables)),
        ("planned_values", Some(planned_values(plan, &changes, catalog))),
        ("resource_drift", unless_empty(listed_drift(plan).map(resource_change).collect::<Json>())),
        ("resource_changes", unless_empty(changes.iter().copied().map(resource_change).collect::<Json>())),
        ("action_invocations", unless_empty(plan.invocations.iter().map(super::actions::listed).collect::<Json>())),
        ("output_changes", unless_empty(outputs)),
        ("prior_state", Some(prior).filter(|prior| prior.get("values").is_some())),
        ("configuration", Some(configuration(config, catalog))),
        ("relevant_attributes", unless_empty(relevant_attributes(plan, origins))),
        ("checks", unless_empty(checks(&plan.checks))),
        ("timestamp", Some(json!(plan.time.strftime("%FT%TZ").to_string()))),
        ("errored", Some(json!(plan.changes.iter().any(Change::is_blocked)))),
        ("settle", Some(convergence(plan))),
    ]))
}

/// The format has no drift in a destroy plan.
pub(super) fn listed_drift(plan: &Plan) -> impl Iterator<Item = &Change> {
    plan.drift.iter().filter(|drift| match plan.options.goal {
        Goal::Normal => drift.action != Action::NoOp,
        Goal::RefreshOnly => true,
        Goal::Destroy => false,
    })
}

/// The format's prior state has no results of checks, and already has each output that the plan could compute.
fn refreshed(plan: &Plan) -> State {
    let mut state = State { checks: Vec::new(), ..plan.prior.clone() };
    let computed =
        plan.outputs.iter().filter(|(_, it)| plan.options.goal != Goal::Destroy && it.after.is_wholly_known());
    for (name, OutputChange { after, is_sensitive, .. }) in computed {
        match after.is_null() {
            true => state.outputs.remove(name),
            false => {
                state.outputs.insert(name.clone(), StoredOutput { value: after.clone(), sensitive: *is_sensitive })
            }
        };
    }
    state
}

/// An origin is a block, so each of its instances is listed.
fn relevant_attributes(plan: &Plan, origins: &Origins) -> Json {
    let instances: BTreeSet<_> = plan.changes.iter().map(|change| &change.address.instance).collect();
    let describe = |instance: &ResourceInstance| {
        let attributes = attributes_of(origins, instance.path());
        let one = |name: Option<&str>| json!({ "resource": instance.to_string(), "attribute": Vec::from_iter(name) });
        attributes.map(one).collect::<Vec<_>>()
    };
    instances.into_iter().flat_map(describe).collect()
}

fn is_listed(change: &Change) -> bool {
    let is_managed = change.address.instance.resource.mode == Mode::Managed;
    !change.is_out_of_scope() && (is_managed || change.action == Action::Read)
}

fn actions(action: Action) -> Json {
    match action {
        Action::NoOp => json!(["no-op"]),
        Action::Create => json!(["create"]),
        Action::Read => json!(["read"]),
        Action::Update => json!(["update"]),
        Action::DeleteThenCreate => json!(["delete", "create"]),
        Action::CreateThenDelete => json!(["create", "delete"]),
        Action::ForgetThenCreate => json!(["forget", "create"]),
        Action::Delete => json!(["delete"]),
        Action::Forget => json!(["forget"]),
    }
}

fn resource_change(change: &Change) -> Json {
    let Change { address, before, after, .. } = change;
    let import = |key: &Value| sparse([(if key.as_str().is_some() { "id" } else { "identity" }, Some(plain(key)))]);
    let details = sparse([
        ("actions", Some(actions(change.action))),
        ("before", Some(plain(before))),
        ("after", Some(plain(after))),
        ("after_unknown", Some(if after.is_wholly_known() { json!({}) } else { unknown_mask(after) })),
        ("before_sensitive", Some(sensitive_mask(before))),
        ("after_sensitive", Some(sensitive_mask(after))),
        ("replace_paths", unless_empty(change.replace_paths.iter().map(steps).collect::<Json>())),
        ("importing", change.importing.as_ref().map(import)),
    ]);
    let rest = sparse([
        ("previous_address", change.previous_address.as_ref().map(|previous| json!(previous.to_string()))),
        ("module_address", unless_empty(address.instance.module.to_string())),
        ("deposed", address.deposed.as_deref().map(Json::from)),
        ("change", Some(details)),
        ("action_reason", change.reason.map(|reason| json!(reason))),
    ]);
    merged(identification(address, &change.provider), rest)
}

fn steps(path: &Path) -> Json {
    let step = |step: &Step| match step {
        Step::Attribute(name) | Step::Key(name) => json!(&**name),
        Step::Index(index) => json!(index),
    };
    path.0.iter().map(step).collect()
}

fn output_change(output: &OutputChange) -> Json {
    let OutputChange { before, after, .. } = output;
    // Readers hide each side by its own flag, and a value that was or will be sensitive must be hidden on both.
    let is_sensitive = json!(output.was_sensitive || output.is_sensitive);
    sparse([
        ("actions", Some(actions(output.action))),
        ("before", Some(plain(before))),
        ("after", after.is_known().then(|| plain(after))),
        ("after_unknown", Some(if after.is_wholly_known() { json!(false) } else { unknown_mask(after) })),
        ("before_sensitive", Some(is_sensitive.clone())),
        ("after_sensitive", Some(is_sensitive)),
    ])
}

fn planned_values(plan: &Plan, changes: &[&Change], catalog: &Catalog) -> Json {
    let mut tree = ModuleTree::default();
    for Change { address, provider, after, .. } in changes.iter().filter(|change| !change.after.is_null()) {
        let schema = schema_for(catalog, provider, &address.instance.resource);
        let content = sparse([
            ("schema_version", schema.map(|schema| json!(schema.version))),
            ("values", Some(plain(after))),
            ("sensitive_values", Some(sensitive_mask(after))),
        ]);
        tree.add(&address.instance.module, merged(identification(address, provider), content));
    }
    let planned_output = |output: &OutputChange| {
        let known = Some(&output.after).filter(|after| after.is_wholly_known());
        sparse([
            ("sensitive", Some(json!(output.was_sensitive || output.is_sensitive))),
            ("type", known.map(|value| type_to_json(&value.ty()))),
            ("value", known.map(plain)),
        ])
    };
    let remaining = plan.outputs.iter().filter(|(_, output)| output.action != Action::Delete);
    let outputs: Json = remaining.map(|(name, output)| (&**name, planned_output(output))).collect();
    sparse([("outputs", unless_empty(outputs)), ("root_module", Some(tree.into_json()))])
}

/// What only settle has to say: what is held, in doubt, blocked or deferred.
pub(super) fn convergence(plan: &Plan) -> Json {
    fn texts<T: ToString>(items: impl IntoIterator<Item = T>) -> Json {
        items.into_iter().map(|item| item.to_string()).collect()
    }
    let (mut holds, mut doubts, mut blocked) = (Vec::new(), Vec::new(), Vec::new());
    for change in &plan.changes {
        for remark in &change.remarks {
            let address = change.address.instance.to_string();
            match remark {
                Remark::Held { paths, accepted } => {
                    holds.push(json!({ "address": address, "paths": texts(paths), "accepted": accepted }));
                }
                Remark::Disputed(paths) => {
                    holds.push(json!({ "address": address, "paths": texts(paths), "accepted": false }));
                }
                Remark::InDoubt(doubt) => {
                    doubts.push(json!({ "address": address, "since": doubt.since, "cause": doubt.cause.to_string() }))
                }
                Remark::Blocked { .. } => {
                    blocked.push(json!({ "address": address, "rivals": change.rivalry().map(|(names, _)| names) }));
                }
                _ => {}
            }
        }
    }
    let deferred = plan.deferred.iter().map(|deferred| {
        json!({ "address": deferred.block.to_string(), "reason": deferred.reason, "waiting": texts(&deferred.waiting) })
    });
    json!({
        "format_version": "1.0",
        "settled": plan.is_settled(),
        "holds": holds,
        "doubts": doubts,
        "blocked": blocked,
        "deferred": deferred.collect::<Json>(),
    })
}
