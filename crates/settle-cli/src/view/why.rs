//! Every cause of some objects' changes, and the way from each cause to them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write;

use settle_address::{InstanceKey, ResourceInstance, Target};
use settle_engine::{Action, Causes, Change, Goal, Link, Plan, Reading, Upstream};
use settle_syntax::Diagnostic;

use super::change;
use super::plan::is_shown;
use super::review::addresses::of_changes;
use super::review::phrases::{self, plain};
use super::review::text::signed;
use super::wording::counted;
use crate::style::{BOLD, GREY, RED, paint};

const MOST_KEYS: usize = 5;

pub struct Answer<'a> {
    pub plan: &'a Plan,
    pub causes: &'a Causes,
    pub target: &'a Target,
    /// Positions among the plan's changes: what was asked about and all that it follows from, causes first.
    pub changes: Vec<usize>,
    /// The first causes of all those, in the order in which they come up.
    pub first: Vec<usize>,
    /// Sentences on what the plan has no change for, as it is deferred or in doubt.
    pub waiting: Vec<String>,
}

/// A step without a key stands for all instances.
pub fn covers(target: &Target, instance: &ResourceInstance) -> bool {
    let keys = instance.module.0.iter().map(|(_, key)| key).chain([&instance.key]);
    let own = if let Target::Resource(resource) = target { Some(&resource.key) } else { None };
    let wanted = target.module().0.iter().map(|(_, key)| key).chain(own);
    target.touches(&instance.path()) && wanted.zip(keys).all(|(a, b)| *a == InstanceKey::Single || a == b)
}

impl<'a> Answer<'a> {
    pub fn new(plan: &'a Plan, causes: &'a Causes, target: &'a Target) -> Result<Self, Diagnostic> {
        let listed = || plan.changes.iter().enumerate().filter(|(_, change)| !change.is_out_of_scope());
        let is_asked = |change: &Change| {
            covers(target, &change.address.instance)
                || change.previous_address.as_ref().is_some_and(|it| covers(target, it))
        };
        let asked: Vec<usize> = listed().filter(|(_, change)| is_asked(change)).map(|(at, _)| at).collect();
        let deferrals = plan.deferred.iter().flat_map(|deferred| {
            let blocks = deferred.waiting.iter().filter(|block| target.touches(block));
            blocks
                .map(|it| format!("{it} waits for a further round, because in {}, {}", deferred.block, deferred.reason))
        });
        let doubts =
            plan.prior.notes.doubts.iter().filter(|(it, _)| covers(target, it) && plan.position_of(it).is_none());
        let doubts = doubts.map(|(instance, doubt)| format!("{instance} is in doubt, because {}", doubt.cause));
        let waiting: Vec<String> = deferrals.chain(doubts).map(|line| plain(&line)).collect();
        if asked.is_empty() && waiting.is_empty() {
            let names = listed().flat_map(|(_, change)| Target::all_containing(&change.address.instance));
            let names: BTreeSet<String> = names.map(|name| name.to_string()).collect();
            let error = Diagnostic::error(format!("the plan has no {target}"));
            return Err(error.suggest(
                &target.to_string(),
                names,
                "give the address of an instance, a block or a module",
            ));
        }
        let changes = causes.behind(&asked);
        let links = changes.iter().flat_map(|at| &causes.accounts[*at].links);
        let mut first: Vec<usize> = links
            .filter_map(|link| if let Upstream::First(cause) = link.upstream { Some(cause) } else { None })
            .collect();
        let mut seen = HashSet::new();
        first.retain(|cause| seen.insert(*cause));
        Ok(Self { plan, causes, target, changes, first, waiting })
    }

    /// The number of each first cause, from 1.
    pub fn numbers(&self) -> HashMap<usize, usize> {
        self.first.iter().copied().zip(1..).collect()
    }

    pub fn render(&self) -> String {
        let (mut text, numbers) = (String::new(), self.numbers());
        if !self.first.is_empty() {
            let _ =
                writeln!(text, "\n{}", paint(BOLD, if self.first.len() > 1 { "First causes" } else { "First cause" }));
        }
        for (cause, number) in self.first.iter().map(|cause| &self.causes.first[*cause]).zip(1..) {
            let _ = writeln!(text, "{number:>3}. {}", phrases::title(cause));
            for place in cause.places.iter().skip(1) {
                let _ = writeln!(text, "     or {}", phrases::place(place));
            }
        }
        let (shown, mut idle): (Vec<usize>, Vec<usize>) = self.changes.iter().partition(|at| {
            let change = &self.plan.changes[**at];
            is_shown(change) || !change.remarks.is_empty()
        });
        for group in self.alike(&shown) {
            self.write_group(&mut text, &group, &numbers);
        }
        for line in &self.waiting {
            let _ = writeln!(text, "\n{line}");
        }
        let is_refresh = self.plan.options.goal == Goal::RefreshOnly;
        let asked = self.plan.drift.iter().filter(|drift| is_refresh && covers(self.target, &drift.address.instance));
        let mut drifted = HashSet::new();
        for drift in asked.filter(|drift| drift.action == Action::Update) {
            let _ = writeln!(text, "\n{} has changed outside", paint(BOLD, of_changes(&[drift], MOST_KEYS)));
            text.extend(drift.differences().iter().map(|it| format!("  {}\n", signed(&phrases::difference(it)))));
            drifted.insert(&drift.address);
        }
        idle.retain(|at| !drifted.contains(&self.plan.changes[*at].address));
        let _ = match &idle[..] {
            [] => Ok(()),
            [only] => {
                let address = of_changes(&[&self.plan.changes[*only]], MOST_KEYS);
                let norm = if is_refresh { "the state" } else { "its configuration" };
                writeln!(text, "\n{} has no change: it matches {norm}", paint(BOLD, address))
            }
            all => writeln!(
                text,
                "\n{} of {} have no change",
                counted(all.len(), "object"),
                plain(&self.target.to_string())
            ),
        };
        text
    }

    /// The instances of a block that change in the same places for the same reasons are explained once.
    fn alike(&self, changes: &[usize]) -> Vec<Vec<usize>> {
        let (mut groups, mut positions) = (Vec::<Vec<usize>>::new(), HashMap::new());
        for at in changes {
            let change = &self.plan.changes[*at];
            let reason = |link: &Link| {
                let upstream = match link.upstream {
                    Upstream::First(cause) => Ok(cause),
                    Upstream::Reading(at) => {
                        Err((self.causes.readings[at].address.path(), &self.causes.readings[at].attribute))
                    }
                };
                (link.difference.as_ref().map(|it| it.path.to_string()), upstream)
            };
            let reasons: Vec<_> = self.causes.accounts[*at].links.iter().map(reason).collect();
            let remarks: Vec<_> = change.remarks.iter().map(std::mem::discriminant).collect();
            let extras = (change.importing.is_some(), change.previous_address.is_some(), remarks);
            let key = (change.address.instance.path(), change.action as u8, reasons, extras);
            let position = *positions.entry(key).or_insert(groups.len());
            groups.resize_with(groups.len().max(position + 1), Vec::new);
            groups[position].push(*at);
        }
        groups
    }

    fn write_group(&self, text: &mut String, group: &[usize], numbers: &HashMap<usize, usize>) {
        let changes: Vec<&Change> = group.iter().map(|at| &self.plan.changes[*at]).collect();
        let prediction = match (&changes[0].previous_address, changes[0].action) {
            (Some(_), Action::NoOp) => "only moves in the state".to_owned(),
            _ => change::prediction(changes[0]),
        };
        let _ = writeln!(text, "\n{} {prediction}", paint(BOLD, of_changes(&changes, MOST_KEYS)));
        if changes.len() > 1 {
            let _ = writeln!(text, "  {GREY}# (all for the same reasons as {}){GREY:#}", of_changes(&changes[..1], 1));
        }
        for comment in remarks(changes[0]) {
            let _ = writeln!(text, "  # ({comment})");
        }
        for link in &self.causes.accounts[group[0]].links {
            self.write_link(text, link, numbers);
        }
    }

    fn write_link(&self, text: &mut String, link: &Link, numbers: &HashMap<usize, usize>) {
        if let Some(difference) = &link.difference {
            let force = if link.forces_replacement { paint(RED, " # forces replacement") } else { String::new() };
            let _ = writeln!(text, "  {}{force}", signed(&phrases::difference(difference)));
        }
        for hop in link.hops() {
            let _ = writeln!(text, "      via {} {GREY}({}:{}){GREY:#}", plain(&hop.name), plain(&hop.file), hop.line);
        }
        match link.upstream {
            Upstream::Reading(reading) => {
                let _ = writeln!(text, "      follows {}", read(&self.causes.readings[reading]));
            }
            Upstream::First(number) => {
                let cause = &self.causes.first[number];
                let _ = writeln!(text, "      cause {}: {}", numbers[&number], phrases::title(cause));
                for place in
                    link.places.iter().filter(|place| link.places.len() > 1 && Some(&***place) != cause.places.first())
                {
                    let _ = writeln!(text, "      {GREY}or, for this alone, {}{GREY:#}", phrases::place(place));
                }
            }
        }
    }
}

/// What the plan itself says of a change.
pub fn remarks(change: &Change) -> Vec<String> {
    let moved = change.previous_address.as_ref().filter(|_| change.action == Action::NoOp);
    let all = moved.map(|previous| format!("moved from {previous}")).into_iter().chain(change::comments(change));
    all.map(|comment| plain(&comment)).collect()
}

fn read(Reading { address, attribute, .. }: &Reading) -> String {
    plain(&attribute.as_ref().map_or_else(|| address.to_string(), |name| format!("{address}.{name}")))
}
