//! The file of `plan -write-fixes`.

use std::collections::BTreeMap;

use settle_engine::{Fix, Objection};
use settle_value::quote;

const HEADING: &str = "\
# Suggested by `settle plan -write-fixes`. Read each block, and delete those that are not meant: a new name may
# be for a new object, and an object that was found may be someone else's.
";

pub fn render(fixes: &BTreeMap<Fix, Option<Objection>>) -> String {
    let entry = |(fix, objection): (&Fix, &Option<Objection>)| match objection {
        None => format!("\n{}", block(fix)),
        Some(objection) => {
            let lines: String = block(fix).lines().map(|line| format!("# {line}\n")).collect();
            format!("\n# {}\n{lines}", explanation(*objection))
        }
    };
    [HEADING.to_owned()].into_iter().chain(fixes.iter().map(entry)).collect()
}

fn block(fix: &Fix) -> String {
    match fix {
        Fix::Move { from, to } => format!("moved {{\n  from = {from}\n  to   = {to}\n}}\n"),
        Fix::Import { to, id } => {
            format!("import {{\n  to = {to}\n  id = {}\n}}\n", quote(id.as_deref().unwrap_or("ITS ID")))
        }
        Fix::Remove(block) => {
            format!("removed {{\n  from = {block}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}\n")
        }
    }
}

fn explanation(objection: Objection) -> &'static str {
    match objection {
        Objection::ReplacedAnyway => "With this block the object would still be replaced.",
        Objection::NotFound => "It is in doubt, and no look-up has found it. If you do, fill in its id.",
        Objection::StillDeleted => {
            "The plan deletes this object under another address. Run `settle state rm` on that first."
        }
    }
}
