//! `why -json`. Values are in it only as the text that a person would see, so it holds no secret.

use serde_json::{Value as Json, json};
use settle_engine::{Action, CauseKind, Link, Place, Upstream};

use crate::view::review::phrases;
use crate::view::why::{Answer, covers, remarks};

pub fn why(answer: &Answer<'_>) -> Json {
    let (Answer { plan, causes, target, .. }, numbers) = (answer, answer.numbers());
    let first = answer.first.iter().map(|at| {
        let cause = &causes.first[*at];
        json!({
            "id": numbers[at],
            "kind": kind(&cause.kind),
            "description": phrases::title(cause),
            "sure": cause.is_sure,
            "places": cause.places.iter().map(place).collect::<Vec<_>>(),
        })
    });
    let reason = |link: &Link| {
        let via = link.hops().map(|hop| json!({ "name": &*hop.name, "source": &*hop.file, "line": hop.line }));
        let mut reason = json!({
            "forces_replacement": link.forces_replacement,
            "via": via.collect::<Vec<_>>(),
            "places": link.places.iter().map(|it| place(it)).collect::<Vec<_>>(),
        });
        if let Some(difference) = &link.difference {
            reason["path"] = json!(difference.path.to_string());
            reason["before"] = json!(difference.before.to_string());
            reason["after"] = json!(difference.after.to_string());
        }
        match link.upstream {
            Upstream::First(cause) => reason["cause"] = json!(numbers[&cause]),
            Upstream::Reading(reading) => {
                let reading = &causes.readings[reading];
                reason["follows"] =
                    json!({ "address": reading.address.to_string(), "attribute": reading.attribute.as_deref() });
            }
        }
        reason
    };
    let objects = answer.changes.iter().map(|at| {
        let change = &plan.changes[*at];
        json!({
            "address": change.address.instance.to_string(),
            "deposed": change.address.deposed.as_deref(),
            "action": action(change.action),
            "asked": covers(target, &change.address.instance),
            "remarks": remarks(change),
            "reasons": causes.accounts[*at].links.iter().map(reason).collect::<Vec<_>>(),
        })
    });
    json!({
        "format_version": "1.0",
        "address": target.to_string(),
        "causes": first.collect::<Vec<_>>(),
        "objects": objects.collect::<Vec<_>>(),
        "waiting": answer.waiting,
    })
}

fn place(Place { source, line, text }: &Place) -> Json {
    json!({ "source": source, "line": line, "text": text })
}

fn action(action: Action) -> &'static str {
    match action {
        Action::NoOp => "noop",
        Action::Create => "create",
        Action::Update => "update",
        Action::Delete => "delete",
        other => phrases::verb(other),
    }
}

fn kind(kind: &CauseKind) -> &'static str {
    match kind {
        CauseKind::Edit => "edit",
        CauseKind::Volatile => "volatile",
        CauseKind::NewBlocks => "new_blocks",
        CauseKind::NewModule(_) => "new_module",
        CauseKind::RemovedBlocks(_) => "removed_blocks",
        CauseKind::RemovedModule(_) => "removed_module",
        CauseKind::Removal => "removal",
        CauseKind::EmptyState => "empty_state",
        CauseKind::Drift(_) => "drift",
        CauseKind::DeletedOutside => "deleted_outside",
        CauseKind::NotKept(_) => "not_kept",
        CauseKind::Provider(_) => "provider",
        CauseKind::Sensitivity => "sensitivity",
        CauseKind::Tainted => "tainted",
        CauseKind::Requested => "requested",
        CauseKind::Destroy => "destroy",
        CauseKind::Deposed => "deposed",
        CauseKind::Check => "check",
    }
}
