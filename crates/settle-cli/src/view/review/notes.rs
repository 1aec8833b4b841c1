//! All that a plan has besides actions on objects, such as imports, moves, remarks, failing checks and drift.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::discriminant;

use settle_address::ResourceInstance;
use settle_engine::{Action, Causes, Change, Goal, Plan, Remark, Upstream};
use settle_state::CheckStatus;
use settle_value::Step;

use super::addresses::{by_block, folded, of_changes};
use super::phrases::plain;
use crate::view::change;
use crate::view::wording::listed;

const MOST_KEYS: usize = 3;

pub struct Note {
    pub heading: &'static str,
    /// Of objects, blocks or outputs, whichever the note is about.
    pub count: usize,
    pub lines: Vec<String>,
}

pub fn of(plan: &Plan, causes: &Causes) -> Vec<Note> {
    let changes = || plan.changes.iter().filter(|change| !change.is_out_of_scope());
    let imports = blockwise("Imports", changes().filter(|change| change.importing.is_some()), |_| String::new());
    let is_moved = |change: &&Change| change.previous_address.is_some() && change.former_key().is_none();
    let moves = blockwise("Moves", changes().filter(is_moved), former_addresses);
    let mut all = vec![selection(plan), checks(plan), drift(plan, causes), remarks(plan), deferrals(plan)];
    all.extend([imports, moves, new_keys(plan), invocations(plan), outputs(plan)]);
    all.retain(|note| note.count > 0);
    all.iter_mut().flat_map(|note| &mut note.lines).for_each(|line| *line = plain(line));
    all
}

fn blockwise<'a>(
    heading: &'static str,
    changes: impl Iterator<Item = &'a Change>,
    detail: impl Fn(&[&Change]) -> String,
) -> Note {
    let blocks = by_block(changes);
    let lines = blocks.iter().map(|block| format!("{}{}", of_changes(block, MOST_KEYS), detail(block))).collect();
    Note { heading, count: blocks.iter().map(Vec::len).sum(), lines }
}

fn folded_by_block<'a>(instances: impl Iterator<Item = &'a ResourceInstance>) -> Vec<String> {
    let mut blocks: BTreeMap<_, Vec<&ResourceInstance>> = BTreeMap::new();
    instances.for_each(|instance| blocks.entry(instance.path()).or_default().push(instance));
    blocks.values().map(|block| folded(block, MOST_KEYS)).collect()
}

fn former_addresses(block: &[&Change]) -> String {
    format!(" from {}", listed(folded_by_block(block.iter().filter_map(|change| change.previous_address.as_ref()))))
}

fn new_keys(plan: &Plan) -> Note {
    let is_kept = |change: &&Change| change.former_key().is_some() && change.action != Action::Delete;
    let blocks = by_block(plan.changes.iter().filter(is_kept));
    let line = |block: &Vec<&Change>| {
        let first = block.first()?;
        let rest =
            if block.len() > 1 { format!(", and {} more of that block", block.len() - 1) } else { String::new() };
        Some(format!("{} -> {}{rest}", first.former_key()?, first.address))
    };
    let (count, lines) = (blocks.iter().map(Vec::len).sum(), blocks.iter().filter_map(line).collect());
    Note { heading: "Moves to new keys", count, lines }
}

fn selection(plan: &Plan) -> Note {
    let options = &plan.options;
    let targets = options.targets.iter().filter(|_| options.invoke.is_none()).map(|it| format!("-target={it}"));
    let lines: Vec<String> = targets.chain(options.excludes.iter().map(|it| format!("-exclude={it}"))).collect();
    Note { heading: "Only a part is planned", count: lines.len(), lines }
}

/// Without their messages, which may quote what no plan shows.
fn checks(plan: &Plan) -> Note {
    let failing = plan.checks.iter().filter(|check| matches!(check.status, CheckStatus::Fail | CheckStatus::Error));
    let lines: Vec<String> = failing.map(|check| check.config_addr.clone()).collect();
    Note { heading: "Failing checks", count: lines.len(), lines }
}

/// The drift that is no cause of a change. Outside a refresh-only plan, that is mostly providers filling in defaults.
fn drift(plan: &Plan, causes: &Causes) -> Note {
    let is_answered = |drift: &Change| {
        let links = plan.position_of(&drift.address.instance).map_or(&[][..], |at| &causes.accounts[at].links);
        links.iter().any(|link| matches!(link.upstream, Upstream::First(cause) if causes.first[cause].kind.is_drift()))
    };
    let names = |drift: &Change| -> Vec<String> {
        let all = drift.differences().into_iter();
        match drift.action {
            Action::Delete => vec!["deleted".to_owned()],
            _ => all.filter_map(|it| it.path.0.first().and_then(Step::name).map(ToString::to_string)).collect(),
        }
    };
    let is_refresh = plan.options.goal == Goal::RefreshOnly;
    let is_news = |drift: &&Change| drift.action != Action::NoOp && (is_refresh || !names(drift).is_empty());
    let detail = |block: &[&Change]| match block.iter().flat_map(|drift| names(drift)).collect::<BTreeSet<_>>() {
        names if names.is_empty() => String::new(),
        names => format!(": {}", listed(names)),
    };
    let unanswered = plan.drift.iter().filter(is_news).filter(|drift| !is_answered(drift));
    if is_refresh {
        return blockwise("Changed outside", unanswered, detail);
    }
    let types: Vec<&str> = unanswered.map(|drift| &*drift.address.instance.resource.type_name).collect();
    let line = format!("only recorded in the state: {}", listed(BTreeSet::from_iter(&types)));
    Note { heading: "Other drift", count: types.len(), lines: vec![line] }
}

fn remarks(plan: &Plan) -> Note {
    let is_news = |remark: &&Remark| {
        let is_told_elsewhere = matches!(remark, Remark::FollowedBy(_) | Remark::FollowsId(_) | Remark::Displaced);
        !is_told_elsewhere && !matches!(remark, Remark::Held { accepted: true, .. })
    };
    let (mut rows, mut positions, mut count) = (Vec::<(Vec<&Change>, String, bool)>::new(), HashMap::new(), 0);
    for change in &plan.changes {
        let worded = change.remarks.iter().filter(is_news).filter_map(|it| Some((it, change::remark(it)?)));
        let worded: Vec<_> = worded.collect();
        count += usize::from(!worded.is_empty());
        for (remark, words) in worded {
            let at = *positions.entry((discriminant(remark), change.address.instance.path())).or_insert(rows.len());
            if at == rows.len() {
                rows.push((Vec::new(), words.clone(), true));
            }
            rows[at].0.push(change);
            rows[at].2 &= rows[at].1 == words;
        }
    }
    // What keeps the plan from settling must not be the part that is cut.
    rows.sort_by_key(|(changes, ..)| !changes.iter().any(|it| it.is_held() || it.is_blocked() || it.doubt().is_some()));
    let line = |(changes, words, is_shared): &(Vec<&Change>, String, bool)| {
        format!("{}: {}{words}", of_changes(changes, MOST_KEYS), if *is_shared { "" } else { "such as " })
    };
    Note { heading: "Remarks", count, lines: rows.iter().map(line).collect() }
}

fn deferrals(plan: &Plan) -> Note {
    let lines = plan.deferred.iter().map(|deferred| {
        let others: Vec<_> = deferred.waiting.iter().filter(|block| !deferred.block.touches(block)).collect();
        let waiting = if others.is_empty() { String::new() } else { format!("; {} must wait", listed(others)) };
        format!("{}: {}{waiting}", deferred.block, deferred.reason)
    });
    Note { heading: "Deferred to a further round", count: plan.deferred.len(), lines: lines.collect() }
}

fn invocations(plan: &Plan) -> Note {
    let lines = folded_by_block(plan.invocations.iter().map(|invocation| &invocation.action));
    Note { heading: "Actions to invoke", count: plan.invocations.len(), lines }
}

fn outputs(plan: &Plan) -> Note {
    let kinds = [(Action::Delete, "removed"), (Action::Update, "changed"), (Action::Create, "new")];
    let line = |(action, word): &(Action, &str)| {
        let names = listed(plan.outputs.iter().filter(|(_, output)| output.action == *action).map(|(name, _)| name));
        (!names.is_empty()).then(|| format!("{word}: {names}"))
    };
    let count = plan.outputs.values().filter(|output| output.action != Action::NoOp).count();
    Note { heading: "Outputs", count, lines: kinds.iter().filter_map(line).collect() }
}
