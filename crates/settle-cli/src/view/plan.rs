//! A plan as a person reads it.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use settle_address::ResourcePath;
use settle_engine::{Action, Change, Counts, Goal, OutputChange, Plan, Program, Remark};
use settle_value::{Str, Value};

use super::change;
use super::diff::{Diff, compare_values, write_outputs};
use super::lens::Lens;
use super::wording::{counted, listed};
use crate::style::{BOLD, CYAN, GREEN, YELLOW, paint};

const LEGEND: [(Action, &str); 8] = [
    (Action::Create, "create"),
    (Action::Update, "update in-place"),
    (Action::Delete, "destroy"),
    (Action::DeleteThenCreate, "destroy and then create replacement"),
    (Action::CreateThenDelete, "create replacement and then destroy"),
    (Action::ForgetThenCreate, "forget and then create replacement"),
    (Action::Read, "read (data resources)"),
    (Action::Forget, "forget"),
];

/// The resources that a plan's new values are computed from, each with an attribute or as a whole.
pub type Origins = BTreeSet<(ResourcePath, Option<Str>)>;

pub(super) fn attributes_of(origins: &Origins, block: ResourcePath) -> impl Iterator<Item = Option<&str>> {
    origins.range((block.clone(), None)..).take_while(move |(path, _)| *path == block).map(|(_, name)| name.as_deref())
}

pub fn render(plan: &Plan, lens: Lens<'_>, origins: &Origins) -> String {
    let mut text = String::new();
    write_drift(&mut text, plan, lens, origins);
    let has_actions = has_actions(plan);
    write_opening(&mut text, plan);
    write_actions(&mut text, plan, lens);
    if has_actions {
        let _ = writeln!(text, "\n{}", closing_line(plan));
    }
    write_output_changes(&mut text, plan, lens);
    if let Some(conclusion) = conclusion(plan).filter(|_| !has_actions) {
        let _ = writeln!(text, "\n{conclusion}");
    }
    text
}

pub(super) fn write_opening(text: &mut String, plan: &Plan) {
    if has_actions(plan) {
        write_legend(text, plan);
        let _ = writeln!(text, "\nsettle will perform the following actions:");
    }
}

pub(super) fn write_actions(text: &mut String, plan: &Plan, lens: Lens<'_>) {
    match plan.options.goal {
        // All else that such a plan does, moves included, is shown as drift.
        Goal::RefreshOnly => plan.invocations.iter().for_each(|it| change::write_invocation(text, it, lens)),
        Goal::Normal | Goal::Destroy => write_changes(text, plan, lens),
    }
}

fn has_actions(plan: &Plan) -> bool {
    let has_changes = plan.changes.iter().any(Change::has_effect) || !plan.deferred.is_empty();
    (has_changes && plan.options.goal != Goal::RefreshOnly) || !plan.invocations.is_empty()
}

/// The one line that tools look for.
pub(super) fn closing_line(plan: &Plan) -> String {
    let conclusion = conclusion(plan).filter(|_| !has_actions(plan));
    conclusion.unwrap_or_else(|| format!("{} {}.", paint(BOLD, "Plan:"), tally(plan.counts())))
}

/// A further round, or as the first what a stack needs beyond its preview. Tools take the line that starts with `Plan:`
/// for the whole run's, so it has none.
pub fn render_round(number: usize, plan: &Plan, lens: Lens<'_>) -> String {
    let mut text = format!("\n{} what was just applied calls for more:\n", paint(BOLD, format!("Round {number}:")));
    write_changes(&mut text, plan, lens);
    let Counts { added, changed, destroyed, .. } = plan.counts();
    let _ = writeln!(text, "\nThis round adds {added}, changes {changed} and destroys {destroyed}.");
    write_output_changes(&mut text, plan, lens);
    text
}

pub fn origins(program: &Program, plan: &Plan) -> Origins {
    if plan.drift.is_empty() { Origins::new() } else { program.attributes_behind(plan) }
}

pub(super) fn tally(Counts { imported, added, changed, destroyed, forgotten, invoked }: Counts) -> String {
    let imports = if imported > 0 { format!("{imported} to import, ") } else { String::new() };
    let forgets = if forgotten > 0 { format!(", {forgotten} to forget") } else { String::new() };
    let invocations = if invoked > 0 { format!(". Actions: {invoked} to invoke") } else { String::new() };
    format!("{imports}{added} to add, {changed} to change, {destroyed} to destroy{forgets}{invocations}")
}

/// What there is to say when no resource is acted on.
fn conclusion(plan: &Plan) -> Option<String> {
    if plan.has_effect() {
        return Some("Applying this plan only updates the state. It leaves the infrastructure as it is.".to_owned());
    }
    if !plan.is_settled() {
        let count = |test: fn(&Change) -> bool| plan.changes.iter().filter(|change| test(change)).count();
        let kinds = [(count(Change::is_held), "held"), (count(Change::is_blocked), "blocked")];
        let parts = kinds
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, kind)| format!("{} {kind}", counted(*count, "object")));
        return Some(format!("{} {}.", paint(YELLOW.bold(), "Nothing to write, but not settled:"), listed(parts)));
    }
    let finding = match plan.options.goal {
        Goal::Normal => "Your infrastructure matches the configuration.",
        Goal::Destroy => "No objects need to be destroyed.",
        Goal::RefreshOnly => "Your infrastructure still matches the configuration.",
    };
    Some(format!("{} {}", paint(GREEN.bold(), "No changes."), paint(BOLD, finding)))
}

fn write_legend(text: &mut String, plan: &Plan) {
    let used = LEGEND.iter().filter(|(action, _)| plan.changes.iter().any(|change| change.action == *action));
    let lines: String = used.map(|(action, meaning)| format!("{} {meaning}\n", change::sign(*action))).collect();
    if !lines.is_empty() {
        let _ = write!(text, "\nResource actions are indicated with the following symbols:\n{lines}");
    }
}

pub(super) fn is_shown(change: &Change) -> bool {
    let is_news = |remark: &Remark| !matches!(remark, Remark::Held { accepted: true, .. });
    !change.is_out_of_scope() && (change.has_effect() || change.remarks.iter().any(is_news))
}

fn write_changes(text: &mut String, plan: &Plan, lens: Lens<'_>) {
    for change in plan.changes.iter().filter(|change| is_shown(change)) {
        change::write_planned(text, change, lens);
        for invocation in
            plan.triggered_by(&change.address.instance).iter().filter(|_| change.address.deposed.is_none())
        {
            change::write_invocation(text, invocation, lens);
        }
    }
    for deferred in &plan.deferred {
        let block = Some(deferred.block.to_string()).filter(|name| !name.is_empty());
        let block = block.as_deref().unwrap_or("A part of the root module");
        let _ = writeln!(text, "\n{BOLD}  # {block}{BOLD:#} is deferred to a further round");
        let _ = writeln!(text, "  # ({})", deferred.reason);
        let others: Vec<_> = deferred.waiting.iter().filter(|block| !deferred.block.touches(block)).collect();
        if !others.is_empty() {
            let _ = writeln!(text, "  # (these wait for it: {})", listed(others));
        }
    }
}

pub(super) fn write_drift(text: &mut String, plan: &Plan, lens: Lens<'_>, origins: &Origins) {
    if plan.drift.is_empty() {
        return;
    }
    let planned: HashMap<_, _> = plan.changes.iter().map(|change| (&change.address, change)).collect();
    let is_relevant = |drift: &&Change| {
        plan.options.goal == Goal::RefreshOnly
            || spreads(drift, origins)
            || planned.get(&drift.address).is_some_and(|change| explains(drift, change))
    };
    let mut relevant = plan.drift.iter().filter(is_relevant).peekable();
    if relevant.peek().is_some() {
        let _ = writeln!(
            text,
            "\n{} {}",
            paint(CYAN.bold(), "Note:"),
            paint(BOLD, "Objects have changed outside of settle")
        );
        relevant.for_each(|drift| change::write_drift(text, drift, lens));
    }
}

/// Whether other changes are computed from what has drifted.
fn spreads(drift: &Change, origins: &Origins) -> bool {
    let has_drifted = |name: Option<&str>| name.is_none_or(|name| drift.before.get(name) != drift.after.get(name));
    drift.action != Action::NoOp && attributes_of(origins, drift.address.instance.path()).any(has_drifted)
}

/// Whether the change makes up for the drift. Other drift is mostly providers filling in defaults.
fn explains(drift: &Change, change: &Change) -> bool {
    let is_set_back = |(name, found): (&Str, &Value)| {
        drift.before.get(name) != Some(found) && change.after.get(name).is_some_and(|to| to.is_known() && to != found)
    };
    match drift.action {
        Action::Delete => change.action == Action::Create,
        _ => change.action != Action::NoOp && drift.after.entries().into_iter().flatten().any(is_set_back),
    }
}

pub(super) fn write_output_changes(text: &mut String, plan: &Plan, lens: Lens<'_>) {
    let changed = plan.outputs.iter().filter(|(_, output)| output.action != Action::NoOp);
    let diffs: Vec<_> = changed.map(|(name, output)| (name, output_diff(output, lens))).collect();
    if !diffs.is_empty() {
        text.push_str("\nChanges to Outputs:");
        write_outputs(text, &diffs);
    }
}

fn output_diff(output: &OutputChange, lens: Lens<'_>) -> Diff {
    let before = lens.output(&output.before, output.was_sensitive);
    let after = lens.output(&output.after, output.is_sensitive);
    let is_removed = output.action == Action::Delete || (after.is_null() && !before.is_null());
    compare_values((output.action != Action::Create).then_some(&before), (!is_removed).then_some(&after))
}
