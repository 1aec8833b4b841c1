//! One object in a plan: what happens to it, why, and how its attributes change.

use std::fmt::Write;

use settle_address::{InstanceKey, ResourceInstance};
use settle_engine::{Action, Change, Invocation, Reason, Remark};
use settle_value::quote;

use super::diff::{Layout, write_body};
use super::lens::Lens;
use super::state::{declaration, schema_for};
use super::wording::listed;
use crate::style::{BOLD, CYAN, GREEN, RED, YELLOW, paint};

/// The three columns in front of a resource.
pub fn sign(action: Action) -> String {
    let (plus, minus) = (paint(GREEN, "+"), paint(RED, "-"));
    match action {
        Action::NoOp => "   ".to_owned(),
        Action::Create => format!("  {plus}"),
        Action::Read => format!(" {}", paint(CYAN, "<=")),
        Action::Update => format!("  {}", paint(YELLOW, "~")),
        Action::DeleteThenCreate => format!("{minus}/{plus}"),
        Action::CreateThenDelete => format!("{plus}/{minus}"),
        Action::ForgetThenCreate => format!("{}/{plus}", paint(RED, ".")),
        Action::Delete => format!("  {minus}"),
        Action::Forget => format!("  {}", paint(RED, ".")),
    }
}

pub fn write_planned(text: &mut String, change: &Change, lens: Lens<'_>) {
    write_heading(text, change, &prediction(change));
    for comment in comments(change) {
        let _ = writeln!(text, "  # ({comment})");
    }
    // An object that is only held up or remarked on has no attributes to compare.
    if change.has_effect() {
        write_attributes(text, change, lens);
    }
}

pub fn comments(change: &Change) -> impl Iterator<Item = String> {
    let spared =
        (change.action == Action::ForgetThenCreate).then(|| "the old object is forgotten, and stays".to_owned());
    let cause = change.reason.and_then(|reason| cause(reason, change));
    let causes = [cause, spared, leftover(change), origin(change), import(change)];
    causes.into_iter().flatten().chain(change.remarks.iter().filter_map(remark))
}

pub fn write_invocation(
    text: &mut String,
    Invocation { action, provider, trigger, config }: &Invocation,
    lens: Lens<'_>,
) {
    let when = trigger.as_ref().map_or_else(String::new, |trigger| {
        let order = if trigger.moment.is_before() { "before" } else { "after" };
        format!(
            " {order} {} is {}",
            trigger.resource,
            if trigger.moment.is_of_create() { "created" } else { "updated" }
        )
    });
    let _ = write!(text, "\n{BOLD}  # {action}{BOLD:#} will be invoked{when}\n    {} ", declaration(&action.resource));
    match schema_for(lens.catalog, provider, &action.resource) {
        Some(schema) => write_body(text, &lens.compare(&schema.block, config, config, &[]), Layout::Everything),
        None => text.push_str("{}\n"),
    }
}

pub fn write_drift(text: &mut String, drift: &Change, lens: Lens<'_>) {
    let finding = match drift.action {
        Action::Delete => "has been deleted".to_owned(),
        Action::NoOp => format!("has moved to {}", paint(BOLD, &drift.address)),
        _ => "has changed".to_owned(),
    };
    write_heading(text, drift, &finding);
    if let Some(comment) = origin(drift) {
        let _ = writeln!(text, "  # ({comment})");
    }
    write_attributes(text, drift, lens);
}

fn write_heading(text: &mut String, change: &Change, predicate: &str) {
    let subject = match &change.previous_address {
        Some(previous) if change.action == Action::NoOp => previous.to_string(),
        _ => change.address.to_string(),
    };
    let _ = writeln!(text, "\n{BOLD}  # {subject}{BOLD:#} {predicate}");
}

fn write_attributes(text: &mut String, change: &Change, lens: Lens<'_>) {
    let resource = &change.address.instance.resource;
    let _ = write!(text, "{} {} ", sign(change.action), declaration(resource));
    let schema = schema_for(lens.catalog, &change.provider, resource);
    let Some(schema) = schema else { return text.push_str("{}\n") };
    let after = if change.action == Action::Forget { &change.before } else { &change.after };
    let diff = lens.compare(&schema.block, &change.before, after, &change.replace_paths);
    write_body(text, &diff, if change.importing.is_some() { Layout::Everything } else { Layout::Changes });
}

pub fn prediction(change: &Change) -> String {
    let alarming = |word| paint(RED.bold(), word);
    match (change.action, change.reason) {
        (Action::Create, _) => "will be created".to_owned(),
        (Action::Read, _) => "will be read during apply".to_owned(),
        (Action::Update, _) => "will be updated in-place".to_owned(),
        (Action::Delete, _) => format!("will be {}", alarming("destroyed")),
        (Action::Forget, _) => format!("will be {} from the state, but not destroyed", alarming("removed")),
        (Action::NoOp, _) if change.previous_address.is_some() => {
            format!("has moved to {}", paint(BOLD, &change.address))
        }
        (Action::NoOp, _) if change.importing.is_some() => "will be imported".to_owned(),
        (Action::NoOp, _) => "is left as it is".to_owned(),
        (_, Some(Reason::ReplaceBecauseTainted)) => format!("is tainted, so it must be {}", alarming("replaced")),
        (_, Some(Reason::ReplaceByRequest)) => format!("will be {}, as requested", alarming("replaced")),
        (_, Some(Reason::ReplaceByTriggers)) => {
            format!("will be {} due to changes in replace_triggered_by", alarming("replaced"))
        }
        _ => format!("must be {}", alarming("replaced")),
    }
}

fn cause(reason: Reason, change: &Change) -> Option<String> {
    let ResourceInstance { module, resource, key } = &change.address.instance;
    Some(match reason {
        Reason::DeleteBecauseNoResourceConfig => format!("because {resource} is not in configuration"),
        Reason::DeleteBecauseNoModule => format!("because {module} is not in configuration"),
        Reason::DeleteBecauseNoMoveTarget => {
            format!("because it was moved to {resource}, which is not in configuration")
        }
        Reason::DeleteBecauseCountIndex => format!("because index {key} is out of range for count"),
        Reason::DeleteBecauseEachKey => format!("because key {key} is not in for_each map"),
        Reason::DeleteBecauseEnabledFalse => "because enabled is false".to_owned(),
        Reason::DeleteBecauseWrongRepetition => match key {
            InstanceKey::Single => "because resource uses count or for_each".to_owned(),
            InstanceKey::Index(_) => "because resource does not use count".to_owned(),
            InstanceKey::Key(_) => "because resource does not use for_each".to_owned(),
        },
        Reason::ForgotBecauseLifecycleDestroyInConfig => "because lifecycle.destroy is false".to_owned(),
        Reason::ForgotBecauseLifecycleDestroyInState => {
            "because lifecycle.destroy was false when last applied".to_owned()
        }
        Reason::ReadBecauseConfigUnknown => "config refers to values not yet known".to_owned(),
        Reason::ReadBecauseDependencyPending => "depends on a resource or a module with changes pending".to_owned(),
        Reason::ReadBecauseCheckNested => "a check block needs it afresh".to_owned(),
        Reason::ReplaceBecauseTainted
        | Reason::ReplaceBecauseCannotUpdate
        | Reason::ReplaceByRequest
        | Reason::ReplaceByTriggers => return None,
    })
}

fn leftover(change: &Change) -> Option<String> {
    change.address.deposed.as_ref().map(|_| "left over from a replacement that did not finish".to_owned())
}

fn origin(change: &Change) -> Option<String> {
    let previous = change.previous_address.as_ref().filter(|_| change.action != Action::NoOp)?;
    Some(format!("moved from {previous}"))
}

fn import(change: &Change) -> Option<String> {
    let key =
        change.importing.as_ref().filter(|_| change.action != Action::NoOp || change.previous_address.is_some())?;
    let then = if change.action.deletes() { ", and the imported object is then destroyed" } else { "" };
    Some(format!("imported from {key}{then}"))
}

pub fn remark(remark: &Remark) -> Option<String> {
    Some(match remark {
        Remark::OutOfScope => return None,
        Remark::Held { paths, accepted } => {
            let acceptance = if *accepted { ", as settle.hcl expects" } else { "" };
            format!("held{acceptance}: writing does not change {}", listed(paths))
        }
        Remark::Disputed(paths) => format!("held: its reads keep disagreeing on {}", listed(paths)),
        Remark::InDoubt(doubt) => {
            let since = doubt.since.strftime("%F %T UTC");
            format!("in doubt: it may exist already, from a create sent at {since}: {}", doubt.cause)
        }
        Remark::EqualDocument(name) => {
            format!("{} differs only in JSON formatting, so it forces no replacement", quote(name))
        }
        Remark::Blocked { rivals, elsewhere, .. } => {
            let names = rivals.iter().map(ToString::to_string).chain(elsewhere.iter().cloned());
            format!("not written, as these want one remote object: {}", listed(names))
        }
        Remark::KeptElsewhere(owner) => format!("the remote object stays, as {owner} has it too"),
        Remark::KeptFor(owner) => format!("the remote object stays, as {owner} has it too"),
        Remark::Succeeds(former) => format!("created only after {former}, the same remote object, is destroyed"),
        Remark::FollowedBy(dependants) => format!("these change because of it: {}", listed(dependants)),
        Remark::FollowsId(id) => format!("it is the object that this key asks for, {}", quote(id)),
        Remark::Displaced => "no key asks for it, and another object takes its old one".to_owned(),
        Remark::Tentative => "it is kept if the unknown values turn out to force no replacement".to_owned(),
        Remark::SeemsWhole => {
            "it reads back as configured: if it lacks nothing that a read cannot show, `settle untaint` keeps it"
                .to_owned()
        }
    })
}
