//! Chooses among candidates with the evidence of the whole plan, and so groups the changes by first cause.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::arguments::Finding;
use super::excerpt::Line;
use super::leads::{Identity, Lead, Origin, Trace};
use super::model::{Account, CauseKind, Difference, FirstCause, Hop, Link, Place, Upstream};
use super::public::Public;
use super::question::text_of;
use super::trace::Tracer;

/// What unchanged objects get their values from. It was there before, unless an apply stopped half-way.
#[derive(Default)]
pub(super) struct Vouched {
    origins: HashSet<Identity>,
    hops: HashSet<Identity>,
}

impl Vouched {
    pub fn add(&mut self, trace: Trace<'_>) {
        for lead in trace.choices.iter().flatten() {
            self.origins.insert(lead.identity());
            for hop in Hop::all(lead.trail.as_deref()) {
                self.hops.insert(hop.identity.clone());
            }
        }
    }
}

/// One reason of one change, and the leads that could be behind it.
struct Question<'e> {
    change: usize,
    difference: Option<Difference>,
    forces_replacement: bool,
    leads: Vec<Lead<'e>>,
}

type Key = (CauseKind, Line);

#[derive(Default)]
struct Score {
    is_sure: bool,
    is_secret: bool,
    mentions: usize,
}

impl<'e> Tracer<'e> {
    /// `findings` has those of each change, in the plan's order, and perhaps then those of the outputs.
    pub fn judge(&self, findings: Vec<Vec<Finding<'e>>>, vouched: &Vouched) -> (Vec<FirstCause>, Vec<Account>) {
        let mut accounts: Vec<Account> = findings.iter().map(|_| Account::default()).collect();
        let mut questions = Vec::new();
        for (change, all) in findings.into_iter().enumerate() {
            for finding in all {
                let forces_replacement = self.plan.changes.get(change).is_some_and(|it| finding.forces(it));
                let Finding { difference, trace: Trace { certain, choices } } = finding;
                for leads in certain.into_iter().map(|lead| vec![lead]).chain(choices) {
                    questions.push(Question { change, difference: difference.clone(), forces_replacement, leads });
                }
            }
        }
        blame_lists(&mut questions);
        questions.iter_mut().for_each(|question| question.narrow(vouched));
        let keys: Vec<Vec<Key>> =
            questions.iter().map(|it| it.leads.iter().map(|lead| self.key(lead)).collect()).collect();
        let mut scores: BTreeMap<&Key, Score> = BTreeMap::new();
        for (question, keys) in questions.iter().zip(&keys) {
            for (position, (lead, key)) in question.leads.iter().zip(keys).enumerate() {
                let score = scores.entry(key).or_default();
                score.is_sure |= lead.is_sure && keys.len() == 1;
                score.is_secret |= lead.is_secret;
                score.mentions += usize::from(!keys[..position].contains(key));
            }
        }
        let public = Public::of(self.plan, self.walk.run.program.config.root());
        let mut places: BTreeMap<&Key, Rc<Place>> = BTreeMap::new();
        let (mut groups, mut numbers): (Vec<Group>, BTreeMap<&Key, usize>) = Default::default();
        for (question, keys) in questions.iter().zip(&keys) {
            let mut ranked: Vec<(&Lead, &Key)> = question.leads.iter().zip(keys).collect();
            ranked.sort_by_key(|(lead, key)| {
                let Score { is_sure, mentions, .. } = scores[key];
                (is_fallback(lead), !is_sure, !lead.is_in_root, lead.is_long_shot, std::cmp::Reverse(mentions))
            });
            let mut seen = std::collections::BTreeSet::new();
            ranked.retain(|(_, key)| seen.insert(*key));
            let Some(&(best, key)) = ranked.first() else { continue };
            let placed = ranked.iter().filter(|(lead, _)| !matches!(lead.origin, Origin::Reading(_) | Origin::Nowhere));
            let own = placed.map(|&(lead, key)| {
                let place = || Rc::new(self.place(lead, scores[key].is_secret, question.difference.as_ref(), &public));
                let shared = places.entry(key).or_insert_with(place).clone();
                (key, if lead.kind == CauseKind::NewBlocks { place() } else { shared })
            });
            let own: Vec<(&Key, Rc<Place>)> = own.collect();
            let upstream = match best.origin {
                Origin::Reading(reading) => Upstream::Reading(reading),
                _ => {
                    let number = *numbers.entry(key).or_insert(groups.len());
                    if number == groups.len() {
                        groups.push(Group {
                            key,
                            candidates: own.clone(),
                            is_sure: scores[key].is_sure,
                            turns: Vec::new(),
                        });
                    }
                    groups[number].admit(best, &own, vouched);
                    // A called module gets a new block far more rarely than its caller switches one on.
                    if best.is_in_root && best.kind == CauseKind::Edit {
                        let unlikely = ranked.iter().filter(|(lead, _)| is_fallback(lead) && !lead.is_in_root);
                        unlikely.for_each(|(_, key)| groups[number].candidates.retain(|(other, _)| other != key));
                    }
                    Upstream::First(number)
                }
            };
            accounts[question.change].links.push(Link {
                difference: question.difference.clone(),
                forces_replacement: question.forces_replacement,
                upstream,
                trail: best.trail.clone(),
                places: own.into_iter().map(|(_, place)| place).collect(),
            });
        }
        (conclude(groups, &mut accounts), accounts)
    }

    fn key(&self, lead: &Lead<'e>) -> Key {
        let (source, line, name) = self.line_of(lead);
        let line = if lead.kind == CauseKind::NewBlocks { (source, None, String::new()) } else { (source, line, name) };
        (
            lead.kind.clone(),
            if let Origin::Reading(at) = lead.origin { (String::new(), Some(at), String::new()) } else { line },
        )
    }
}

/// Any block without objects could be new, so that is said only where nothing else can be.
fn is_fallback(lead: &Lead<'_>) -> bool {
    matches!(lead.kind, CauseKind::NewBlocks | CauseKind::NewModule(_))
}

/// When a list grows or shrinks, its later elements move. The edit is then that of the list.
fn blame_lists(questions: &mut [Question<'_>]) {
    let resized = questions.iter().flat_map(|question| &question.leads).filter(|lead| lead.is_about_keys);
    let resized: HashMap<Identity, Lead> = resized.map(|lead| (lead.identity(), lead.clone())).collect();
    for lead in questions.iter_mut().flat_map(|question| &mut question.leads) {
        let is_edit = lead.kind == CauseKind::Edit && !matches!(lead.origin, Origin::Reading(_) | Origin::Block { .. });
        if let Some(list) = lead.list.as_ref().filter(|_| is_edit).and_then(|list| resized.get(list)) {
            let (trail, is_secret) = (lead.trail.take(), lead.is_secret || list.is_secret);
            *lead = Lead { trail, is_secret, is_sure: lead.is_sure, ..list.clone() };
        }
    }
}

impl Question<'_> {
    fn narrow(&mut self, vouched: &Vouched) {
        let is_vouched = |lead: &Lead| vouched.origins.contains(&lead.identity());
        if self.leads.iter().all(is_vouched) {
            self.leads.iter_mut().for_each(|lead| lead.is_sure = false);
        } else {
            self.leads.retain(|lead| !is_vouched(lead));
        }
        // A candidate that holds what only the new text has is the likelier.
        let open = self.difference.as_ref().filter(|it| (it.before.deep_marks() | it.after.deep_marks()).is_empty());
        let Some(Difference { before, after, .. }) = open.filter(|_| self.leads.len() > 1) else { return };
        let Some(new) = text_of(after) else { return };
        let old = text_of(before).unwrap_or_default();
        let is_news = |lead: &Lead| {
            let is_literal = match lead.origin {
                Origin::Written { expr, .. } => super::trace::is_constant(expr),
                _ => true,
            };
            // That the whole new value stands somewhere is true whatever has changed.
            let is_part = text_of(&lead.value).is_none_or(|text| text != new);
            is_literal && is_part && !lead.is_secret && !lead.is_about_keys && brings(&lead.value, &old, &new)
        };
        if self.leads.iter().all(|lead| lead.kind == CauseKind::Edit)
            && self.leads.iter().any(is_news)
            && !old.is_empty()
        {
            self.leads.sort_by_cached_key(|lead| !is_news(lead));
        }
    }
}

fn brings(value: &settle_value::Value, old: &str, new: &str) -> bool {
    match text_of(value) {
        Some(text) => new.contains(&text) && !old.contains(&text),
        None => value.children().any(|(_, child)| brings(child, old, new)),
    }
}

struct Group<'a> {
    key: &'a Key,
    /// Those that all its members have.
    candidates: Vec<(&'a Key, Rc<Place>)>,
    is_sure: bool,
    /// For each member, the last hop that leads to a value which others have had all along.
    turns: Vec<Option<Place>>,
}

impl<'a> Group<'a> {
    fn admit(&mut self, lead: &Lead<'_>, own: &[(&'a Key, Rc<Place>)], vouched: &Vouched) {
        self.candidates.retain(|candidate| candidate.0 == self.key || own.contains(candidate));
        let hops = Hop::all(lead.trail.as_deref()).take_while(|hop| !vouched.hops.contains(&hop.identity));
        let turn = vouched.origins.contains(&lead.identity()).then(|| hops.last()).flatten().map(|hop| Place {
            source: hop.file.to_string(),
            line: Some(hop.line),
            text: format!("{} now leads to a value that other objects have already", hop.name),
        });
        if self.turns.last() != Some(&turn) {
            self.turns.push(turn);
        }
    }
}

/// Groups that come down to one hop become one cause.
fn conclude(groups: Vec<Group<'_>>, accounts: &mut [Account]) -> Vec<FirstCause> {
    let (mut first, mut numbers, mut by_turn) = (Vec::<FirstCause>::new(), Vec::new(), HashMap::new());
    for Group { key: (kind, _), candidates, is_sure, turns } in groups {
        let shown = candidates.iter().take(if is_sure { 1 } else { usize::MAX });
        let mut places: Vec<Place> = shown.map(|(_, place)| Place::clone(place)).collect();
        let mut number = first.len();
        if let [Some(turn)] = &turns[..] {
            number = *by_turn.entry((turn.source.clone(), turn.line, turn.text.clone())).or_insert(number);
            places.insert(0, turn.clone());
        }
        match first.get_mut(number) {
            Some(cause) => cause.places.extend(places.into_iter().skip(1)),
            None => first.push(FirstCause { kind: kind.clone(), places, is_sure, more_lines: 0 }),
        }
        numbers.push(number);
    }
    for link in accounts.iter_mut().flat_map(|account| &mut account.links) {
        if let Upstream::First(number) = &mut link.upstream {
            *number = numbers[*number];
        }
    }
    first
}
