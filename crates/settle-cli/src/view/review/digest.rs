//! What every form of the summary says, before it is cut to size.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use settle_address::ResourceInstance;
use settle_engine::{Action, Causes, Change, FirstCause, Link, Plan, Upstream};
use settle_value::Step;

use super::addresses::{across_modules, by_block, is_product, of_changes};
use super::notes::{self, Note};
use super::phrases::{self, is_loss};
use crate::style::without_colour;
use crate::view::change::sign;
use crate::view::plan::closing_line;
use crate::view::wording::{counted, listed};

pub struct Digest<'a> {
    plan: &'a Plan,
    causes: &'a Causes,
    /// Drift comes last, and what destroys comes first.
    pub entries: Vec<Entry<'a>>,
    /// The number of each first cause's entry, from 1.
    pub numbers: Vec<usize>,
    pub notes: Vec<Note>,
    /// The line that starts with `Plan:` or `No changes.`, in colour.
    pub closing: String,
}

pub struct Entry<'a> {
    pub number: usize,
    pub cause: &'a FirstCause,
    pub title: String,
    pub tally: String,
    /// One line for each leaf that the cause changes, the commonest first.
    pub differences: Vec<String>,
    pub direct: Vec<&'a Change>,
    /// What changes only because something else does.
    pub following: Vec<&'a Change>,
}

/// Objects that are destroyed or replaced.
pub struct Loss {
    pub action: Action,
    pub addresses: String,
    pub reason: String,
    pub count: usize,
}

/// What one row of losses may stand for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fold {
    Nothing,
    /// A block, in as many rows as it takes for each to name just its objects.
    Exactly,
    Block,
    /// A type within a module.
    Type,
    /// A type within all modules.
    Modules,
}

/// An object that another pushes out of its key is destroyed under a key that the reader knows for another.
fn in_state(change: &Change) -> &ResourceInstance {
    change.former_key().unwrap_or(&change.address.instance)
}

#[derive(Default)]
struct Members<'a> {
    direct: Vec<usize>,
    following: Vec<usize>,
    links: Vec<(usize, &'a Link)>,
}

impl<'a> Digest<'a> {
    pub fn new(plan: &'a Plan, causes: &'a Causes) -> Self {
        let mut members: Vec<Members> = causes.first.iter().map(|_| Members::default()).collect();
        for (change, account) in causes.accounts.iter().enumerate() {
            for link in &account.links {
                if let Upstream::First(cause) = link.upstream {
                    members[cause].links.push((change, link));
                }
            }
            for own in account.first.iter().copied() {
                let Members { direct, following, links } = &mut members[own];
                if links.last().is_some_and(|(last, _)| *last == change) { direct } else { following }.push(change);
            }
        }
        let mut order: Vec<usize> = (0..members.len()).collect();
        order.sort_by_cached_key(|cause| {
            let all = || members[*cause].direct.iter().chain(&members[*cause].following);
            let destroys = |at: &usize| plan.changes[*at].action == Action::Delete;
            let is_harmful = all().any(|at| destroys(at) || causes.accounts[*at].forcing.contains(cause));
            (causes.first[*cause].kind.is_drift(), !is_harmful, Reverse(all().count()))
        });
        let mut numbers = vec![0; order.len()];
        let entries = order.iter().zip(1..).map(|(cause, number)| {
            numbers[*cause] = number;
            Entry::new(plan, causes, *cause, &members[*cause], number)
        });
        let entries = entries.collect();
        Self { plan, causes, entries, numbers, notes: notes::of(plan, causes), closing: closing_line(plan) }
    }

    /// Every object is in a row.
    pub fn losses(&self, fold: Fold, most_keys: usize) -> Vec<Loss> {
        let mut rows: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (at, change) in self.plan.changes.iter().enumerate().filter(|(_, change)| is_loss(change.action)) {
            let (path, action) = (change.address.instance.path(), change.action);
            let module = (fold < Fold::Modules).then_some(path.module);
            let name = (fold < Fold::Type).then_some(path.resource.name);
            let own = (fold == Fold::Nothing).then_some(at);
            let key = (action.is_replace(), module, path.resource.type_name, name, action as u8, own);
            rows.entry(key).or_default().push(at);
        }
        let place = |at: &usize| in_state(&self.plan.changes[*at]);
        let split = |mut row: Vec<usize>| {
            if fold != Fold::Exactly || is_product(&row.iter().map(place).collect::<Vec<_>>()) {
                return vec![row];
            }
            row.sort_by_key(place);
            row.chunk_by(|a, b| place(a).module == place(b).module).map(<[_]>::to_vec).collect()
        };
        rows.into_values().flat_map(split).map(|row| self.loss(&row, most_keys)).collect()
    }

    fn loss(&self, row: &[usize], most_keys: usize) -> Loss {
        let changes: Vec<&Change> = row.iter().map(|at| &self.plan.changes[*at]).collect();
        let accounts = row.iter().map(|at| &self.causes.accounts[*at]);
        let causes = accounts.flat_map(|it| if it.forcing.is_empty() { &it.first } else { &it.forcing });
        let numbers: BTreeSet<usize> = causes.map(|cause| self.numbers[*cause]).collect();
        let paths = changes.iter().flat_map(|change| &change.replace_paths);
        let forcing: BTreeSet<&str> =
            paths.filter_map(|path| path.0.first().and_then(Step::name).map(|it| &**it)).collect();
        let by = if forcing.is_empty() { String::new() } else { format!("for {}; ", listed(forcing)) };
        let by =
            if changes.iter().any(|it| it.former_key().is_some()) { format!("before the moves; {by}") } else { by };
        let reason =
            phrases::plain(&format!("{by}cause{} {}", if numbers.len() > 1 { "s" } else { "" }, listed(numbers)));
        let addresses = match &changes[..] {
            [only] if only.address.deposed.is_some() => of_changes(&changes, most_keys),
            _ => across_modules(&changes.iter().map(|change| in_state(change)).collect::<Vec<_>>(), most_keys),
        };
        Loss { action: changes[0].action, addresses, reason, count: row.len() }
    }

    pub fn loss_count(&self) -> usize {
        self.plan.changes.iter().filter(|change| is_loss(change.action)).count()
    }
}

impl Loss {
    pub fn line(&self) -> String {
        format!("{} {}  # {}", without_colour(&sign(self.action)), self.addresses, self.reason)
    }
}

impl<'a> Entry<'a> {
    fn new(plan: &'a Plan, causes: &'a Causes, cause: usize, members: &Members<'_>, number: usize) -> Self {
        let changes = |all: &[usize]| all.iter().map(|at| &plan.changes[*at]).collect::<Vec<_>>();
        let (direct, following) = (changes(&members.direct), changes(&members.following));
        let all = || members.direct.iter().chain(&members.following).copied();
        let is_bystander = |at: &usize| {
            let forcing = &causes.accounts[*at].forcing;
            !forcing.is_empty() && !forcing.contains(&cause)
        };
        let (bystanders, own): (Vec<usize>, Vec<usize>) = all().partition(is_bystander);
        let shared = own.iter().filter(|at| causes.accounts[**at].first.len() > 1).count();
        let parts = [
            (!own.is_empty()).then(|| phrases::tally(&changes(&own))),
            (shared > 0).then(|| {
                let which = if shared < own.len() { format!("{shared} of them ") } else { String::new() };
                format!("{which}also under another cause")
            }),
            (!bystanders.is_empty()).then(|| format!("{} replaced for another cause", bystanders.len())),
        ];
        let (tally, cause) = (parts.into_iter().flatten().collect::<Vec<_>>().join("; "), &causes.first[cause]);
        let differences = shared_differences(&members.links, direct.len());
        Self { number, cause, title: phrases::title(cause), tally, differences, direct, following }
    }

    /// The other places that it could be.
    pub fn alternatives(&self, most: usize) -> Vec<String> {
        let others = self.cause.places.get(1..).unwrap_or_default();
        let mut lines: Vec<_> = others.iter().take(most).map(|place| format!("or {}", phrases::place(place))).collect();
        if others.len() > most {
            lines.push(format!("or {}", counted(others.len() - most, "other place")));
        }
        lines
    }

    pub fn size(&self) -> usize {
        self.direct.len() + self.following.len()
    }
}

/// A line for each block, with its sign.
pub fn rows(changes: &[&Change], most_keys: usize) -> Vec<String> {
    let mut blocks = by_block(changes.iter().copied());
    blocks.sort_by_key(|block| Reverse(block.len()));
    let of_block = |mut block: Vec<&Change>| {
        block.sort_by_key(|change| change.action as u8);
        let row =
            |same: &[&Change]| format!("{} {}", without_colour(&sign(same[0].action)), of_changes(same, most_keys));
        block.chunk_by(|a, b| a.action == b.action).map(row).collect::<Vec<_>>()
    };
    blocks.into_iter().flat_map(of_block).collect()
}

/// Values are told apart only by how they are shown, so that nothing says which secrets are equal.
fn shared_differences(links: &[(usize, &Link)], objects: usize) -> Vec<String> {
    let mut leaves: BTreeMap<_, (String, HashSet<String>, HashSet<usize>)> = BTreeMap::new();
    for (change, link) in links {
        let Some(difference) = &link.difference else { continue };
        let (line, sides) = (phrases::difference(difference), [&difference.before, &difference.after]);
        let key = (!link.forces_replacement, &difference.path, sides.map(|side| side.is_null()));
        let (_, lines, changes) = leaves.entry(key).or_insert_with(|| (line.clone(), HashSet::new(), HashSet::new()));
        lines.insert(line);
        changes.insert(*change);
    }
    let mut leaves: Vec<_> = leaves.into_iter().collect();
    leaves.sort_by_key(|((is_harmless, ..), (.., changes))| (*is_harmless, Reverse(changes.len())));
    let lines = leaves.into_iter().map(|((is_harmless, ..), (line, lines, changes))| {
        let remarks = [
            (!is_harmless).then(|| "forces replacement".to_owned()),
            (changes.len() < objects).then(|| format!("in {}", changes.len())),
            (lines.len() > 1).then(|| format!("and {} like it", lines.len() - 1)),
        ];
        let remarks: Vec<String> = remarks.into_iter().flatten().collect();
        if remarks.is_empty() { line } else { format!("{line}  # {}", remarks.join(", ")) }
    });
    lines.collect()
}
