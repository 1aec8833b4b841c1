//! The summary as one page. The plan goes in as JSON, which the page's script only ever inserts as text.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value as Json, json};
use settle_address::ResourceInstance;
use settle_engine::{Account, Action, Catalog, Causes, Change, Plan, Upstream};
use sha2::{Digest as _, Sha256};

use super::digest::{Digest, Entry, Fold};
use super::phrases::{plain, verb};
use crate::style::without_colour;
use crate::view::lens::Lens;
use crate::view::{change, plan};

const BODY: &str = include_str!("page/body.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(include_str!("page/graph.js"), include_str!("page/page.js"));

/// `catalog_of` gives that of an address's stack.
pub fn render<'a>(plan: &Plan, causes: &Causes, catalog_of: impl Fn(&ResourceInstance) -> &'a Catalog) -> String {
    let lens = |address: &ResourceInstance| Lens { catalog: catalog_of(address), shows_sensitive: false };
    // No `<` is left, so nothing in it can end the element or open a comment.
    let data = data(plan, causes, lens).to_string().replace('<', "\\u003c");
    // A browser hashes the text after it has made every line end a line feed.
    let [style, script] = [STYLE, SCRIPT].map(|text| text.replace("\r\n", "\n"));
    let [style_hash, script_hash] = [&style, &script].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; form-action 'none'; \
         style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>settle plan</title>\n<style>{style}</style>\n</head>\n<body>\n{BODY}\
         <script type=\"application/json\" id=\"plan\">{data}</script>\n<script>{script}</script>\n</body>\n</html>\n"
    )
}

fn data<'a>(plan: &Plan, causes: &Causes, lens: impl Fn(&ResourceInstance) -> Lens<'a>) -> Json {
    let digest = Digest::new(plan, causes);
    let shown = plan.changes.iter().zip(&causes.accounts).filter(|(change, _)| plan::is_shown(change));
    let mut objects: Vec<Json> = shown
        .map(|(change, account)| planned(change, account, causes, &digest, lens(&change.address.instance)))
        .collect();
    for drift in plan.drift.iter().filter(|drift| drift.action == Action::Delete || !drift.differences().is_empty()) {
        objects.push(object(
            drift,
            "drift",
            written(|text| change::write_drift(text, drift, lens(&drift.address.instance))),
        ));
    }
    let losses = digest.losses(Fold::Exactly, 25).into_iter();
    let losses =
        losses.map(|loss| json!({ "action": verb(loss.action), "addresses": loss.addresses, "reason": loss.reason }));
    let notes =
        digest.notes.iter().map(|note| json!({ "heading": note.heading, "count": note.count, "lines": note.lines }));
    let rest = written(|text| {
        plan.invocations
            .iter()
            .for_each(|invocation| change::write_invocation(text, invocation, lens(&invocation.action)));
        plan::write_output_changes(text, plan, Lens { catalog: &Catalog::default(), shows_sensitive: false });
    });
    json!({
        "closing": without_colour(&digest.closing),
        "time": plan.time.strftime("%F %T UTC").to_string(),
        "lossCount": digest.loss_count(),
        "losses": losses.collect::<Vec<_>>(),
        "causes": digest.entries.iter().map(cause).collect::<Vec<_>>(),
        "notes": notes.collect::<Vec<_>>(),
        "objects": objects,
        "rest": rest,
    })
}

fn cause(entry: &Entry<'_>) -> Json {
    json!({
        "number": entry.number,
        "title": entry.title,
        "alternatives": entry.alternatives(usize::MAX),
        "differences": super::text::first_lines(&entry.differences, 10, "difference"),
        "tally": entry.tally,
        "isDrift": entry.cause.kind.is_drift(),
    })
}

fn planned(change: &Change, account: &Account, causes: &Causes, digest: &Digest<'_>, lens: Lens<'_>) -> Json {
    let action = match change.action {
        Action::NoOp if change.importing.is_some() => "import",
        Action::NoOp if change.previous_address.is_some() => "move",
        action => verb(action),
    };
    let (mut direct, mut follows) = (BTreeSet::new(), BTreeSet::new());
    for link in &account.links {
        match link.upstream {
            Upstream::First(cause) => direct.insert(digest.numbers[cause]),
            Upstream::Reading(reading) => follows.insert(plain(&causes.readings[reading].address.path().to_string())),
        };
    }
    let mut object = object(change, action, written(|text| change::write_planned(text, change, lens)));
    object["causes"] = json!(account.first.iter().map(|cause| digest.numbers[*cause]).collect::<BTreeSet<_>>());
    object["direct"] = json!(direct);
    object["follows"] = json!(follows);
    object
}

fn object(change: &Change, action: &str, diff: String) -> Json {
    let block = change.address.instance.path();
    json!({
        "address": plain(&change.address.to_string()),
        "block": plain(&block.to_string()),
        "module": plain(&block.module.to_string()),
        "action": action,
        "diff": diff,
    })
}

fn written(write: impl FnOnce(&mut String)) -> String {
    let mut text = String::new();
    write(&mut text);
    without_colour(&text).trim_matches('\n').lines().map(plain).collect::<Vec<_>>().join("\n")
}
