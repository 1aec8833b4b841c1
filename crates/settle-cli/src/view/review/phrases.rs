//! The words for causes, differences and actions. All come back as one line of printable text.

use settle_engine::{Action, CauseKind, Change, Difference, FirstCause, Place};
use settle_value::Value;

use crate::view::literal::printable;
use crate::view::wording::counted;

const LONGEST_VALUE: usize = 48;
const LONGEST_PLACE: usize = 100;

/// Also spells out what would reorder or break a line without being seen.
pub fn plain(text: &str) -> String {
    let is_hidden = |character: char| matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let spelt = |it: char| if is_hidden(it) { format!("\\u{:04x}", u32::from(it)) } else { it.to_string() };
    let text = printable(text);
    if text.contains(is_hidden) { text.chars().map(spelt).collect() } else { text.into_owned() }
}

pub fn clipped(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

pub fn place(place: &Place) -> String {
    repeated_place(place, 0)
}

fn repeated_place(Place { source, line, text }: &Place, more_lines: usize) -> String {
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    let more = if more_lines > 0 { format!(" and {}", counted(more_lines, "more line")) } else { String::new() };
    plain(&format!("{source}{line}{more}: {}", clipped(text, LONGEST_PLACE)))
}

/// What a cause is, and its likeliest place if that says more. Other candidates are left to the caller.
pub fn title(cause: &FirstCause) -> String {
    let first = cause.places.first();
    let at = first.map(|place| repeated_place(place, cause.more_lines)).unwrap_or_default();
    let position = first.map(|it| format!("{}:{}", it.source, it.line.unwrap_or_default())).unwrap_or_default();
    plain(&match &cause.kind {
        CauseKind::Edit if cause.places.len() > 1 => format!("either {at}"),
        CauseKind::Edit if !cause.is_sure => format!("probably {at}"),
        CauseKind::Edit | CauseKind::Removal => at,
        CauseKind::Volatile => format!("{at} is new in every run"),
        CauseKind::NewBlocks => format!("new blocks in {}", first.map_or("the configuration", |it| &it.source)),
        CauseKind::NewModule(module) => format!("{position}: {module} has no objects yet"),
        CauseKind::RemovedBlocks(module) if module.is_root() => "blocks are gone from the root module".to_owned(),
        CauseKind::RemovedBlocks(module) => format!("blocks are gone from {module}"),
        CauseKind::RemovedModule(module) => format!("{module} is gone from the configuration"),
        CauseKind::EmptyState => "the state has no objects yet".to_owned(),
        CauseKind::Drift(name) => format!("{name} was changed outside of settle"),
        CauseKind::DeletedOutside => "objects were deleted outside of settle".to_owned(),
        CauseKind::NotKept(name) => format!("{name} did not keep the value that the last apply wrote"),
        CauseKind::Provider(type_name) => format!("the provider plans this of its own accord for {type_name}"),
        CauseKind::Sensitivity => "what is marked as sensitive has changed".to_owned(),
        CauseKind::Tainted => "tainted: a creation did not finish, or someone ran `taint`".to_owned(),
        CauseKind::Requested => "-replace asks for it".to_owned(),
        CauseKind::Destroy => "this is a destroy".to_owned(),
        CauseKind::Deposed => "left over from a replacement that did not finish".to_owned(),
        CauseKind::Check => "a check block needs it afresh".to_owned(),
    })
}

/// As in `~ tags["Env"] = "dev" -> "prod"`.
pub fn difference(Difference { path, before, after }: &Difference) -> String {
    let path = clipped(&path.to_string(), 2 * LONGEST_VALUE);
    let short = |value: &Value| clipped(&value.to_string(), 2 * LONGEST_VALUE);
    plain(&match (before.is_null(), after.is_null()) {
        (true, _) => format!("+ {path} = {}", short(after)),
        (_, true) => format!("- {path} = {}", short(before)),
        _ if !after.marks().is_empty() => format!("~ {path} = {after}"),
        _ => {
            let [old, new] = from_first_difference([before.to_string(), after.to_string()]);
            format!("~ {path} = {old} -> {new}")
        }
    })
}

/// Two long texts that were cut at the same length could look the same.
fn from_first_difference(texts: [String; 2]) -> [String; 2] {
    let shared = texts[0].chars().zip(texts[1].chars()).take_while(|(a, b)| a == b).count();
    let is_long = texts.iter().any(|text| text.chars().count() > LONGEST_VALUE);
    let skipped = if is_long && shared > LONGEST_VALUE / 2 { shared - LONGEST_VALUE / 4 } else { 0 };
    texts.map(|text| {
        let rest = clipped(&text.chars().skip(skipped).collect::<String>(), LONGEST_VALUE);
        if skipped > 0 { format!("…{rest}") } else { rest }
    })
}

pub fn verb(action: Action) -> &'static str {
    match action {
        Action::NoOp => "keep",
        Action::Create => "add",
        Action::Read => "read",
        Action::Update => "change",
        Action::DeleteThenCreate | Action::CreateThenDelete | Action::ForgetThenCreate => "replace",
        Action::Delete => "destroy",
        Action::Forget => "forget",
    }
}

pub fn is_loss(action: Action) -> bool {
    action.deletes() || action.is_replace()
}

/// As in `2 to replace, 300 to change`.
pub fn tally(changes: &[&Change]) -> String {
    let part = |name: &&str| {
        let count = changes.iter().filter(|change| verb(change.action) == *name).count();
        (count > 0).then(|| format!("{count} to {name}"))
    };
    ["destroy", "replace", "add", "change", "forget", "read"].iter().filter_map(part).collect::<Vec<_>>().join(", ")
}
