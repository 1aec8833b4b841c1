//! Which resource type a CRD of Crossplane's stands for. It does not say, but its names and its fields tell.
//!
//! The type may be missing from this version of the provider, and many types have the same fields. So the names always
//! have to agree too.

use std::collections::BTreeSet;

use settle_converge::Settings;
use settle_provider::Kind;
use settle_value::Str;

use super::definition::Definition;
use crate::Offer;
use crate::fields::shape::fields_of;
use crate::naming::{self, letters};

/// Fields that say nothing of a type.
const COMMON: [&str; 3] = ["id", "region", "timeouts"];

/// What a type's CRD would be called.
pub(super) struct Expectation {
    pub type_name: Str,
    /// The type's name without the provider's, and without separators.
    letters: String,
    pub label: String,
    kind: String,
    /// A `kind` block gives the CRD's kind.
    is_pinned: bool,
}

/// How well the names agree, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    /// No type is known in the CRD's group, and this one's name ends in the kind.
    Ending,
    /// It is of the same group, and its name has all the kind's words.
    Words,
    /// Its whole name is the kind.
    Whole,
    Derived,
    Pinned,
}

impl Likeness {
    /// Takes the share of all their fields that the two have in common, and the share of the CRD's alone.
    fn is_borne_out(self, overlap: f64, coverage: f64) -> bool {
        match self {
            Likeness::Ending => overlap >= 0.8,
            Likeness::Words | Likeness::Whole => overlap >= 0.6,
            // The provider may be years newer than the CRD.
            Likeness::Derived => coverage >= 0.5,
            Likeness::Pinned => true,
        }
    }
}

pub(super) fn expectations(offer: &Offer, settings: &Settings) -> Vec<Expectation> {
    let provider = &offer.source.name;
    let expectation = |type_name: Str| {
        let rule = settings.kind_rule(&type_name);
        let own = naming::resource(provider, &type_name, &rule).ok();
        let own_label = own.as_ref().and_then(|own| naming::split_group(provider, &own.group)).map(|it| it.0);
        Expectation {
            letters: letters(type_name.split_once('_').map_or(&type_name, |(_, rest)| rest)),
            label: rule.crd_group.or(own_label.map(str::to_owned)).unwrap_or_default(),
            is_pinned: rule.crd_kind.is_some(),
            kind: letters(&rule.crd_kind.or(own.map(|own| own.kind)).unwrap_or_default()),
            type_name,
        }
    };
    offer.schemas.type_names(Kind::Managed).into_iter().map(expectation).collect()
}

/// The types whose names fit. This needs none of their schemas.
pub(super) fn candidates<'e>(all: &'e [Expectation], definition: &Definition) -> Vec<(Likeness, &'e Expectation)> {
    let (label, kind) = (&*definition.label, letters(&definition.resource.kind));
    let words = words(&definition.resource.kind);
    let is_group_known = all.iter().any(|it| it.letters.starts_with(label));
    let likeness = |it: &Expectation| match (it.label == label, it.kind == kind) {
        (true, true) if it.is_pinned => Some(Likeness::Pinned),
        _ if it.is_pinned => None,
        (true, true) => Some(Likeness::Derived),
        _ if it.letters == format!("{label}{kind}") => Some(Likeness::Derived),
        _ if it.letters == kind => Some(Likeness::Whole),
        (true, false) if words.iter().all(|word| it.letters.contains(word)) => Some(Likeness::Words),
        (false, _) if !is_group_known && it.letters.ends_with(&kind) => Some(Likeness::Ending),
        _ => None,
    };
    all.iter().filter_map(|it| Some((likeness(it)?, it))).collect()
}

pub(super) fn type_of(offer: &Offer, all: &[Expectation], definition: &Definition) -> Result<Str, String> {
    let fields = distinctive(definition.for_provider.attributes().chain(definition.at_provider.attributes()));
    let mut candidates = candidates(all, definition);
    candidates.sort_by_key(|(likeness, _)| std::cmp::Reverse(*likeness));
    for equals in candidates.chunk_by(|one, other| one.0 == other.0) {
        let judged = equals.iter().filter_map(|(likeness, it)| {
            let schema = offer.schemas.resource(Kind::Managed, &it.type_name)?;
            let attributes = distinctive(fields_of(&schema.block).map(|field| &**field.argument));
            let (shared, all) = (fields.intersection(&attributes).count(), fields.union(&attributes).count());
            let share = |whole: usize| if whole == 0 { 1.0 } else { shared as f64 / whole as f64 };
            let (overlap, coverage) = (share(all), share(fields.len()));
            // Of two with the same fields, the shorter name has fewer words that the kind lacks.
            let rank = ((overlap * 10.0).round() as i64, -(it.letters.len() as i64));
            likeness.is_borne_out(overlap, coverage).then_some((rank, &it.type_name))
        });
        let mut judged: Vec<_> = judged.collect();
        judged.sort();
        match &judged[..] {
            [.., (one, first), (other, second)] if one == other => {
                return Err(format!("it could be a `{first}` or a `{second}`"));
            }
            [.., (_, best)] => return Ok(Str::clone(best)),
            [] => {}
        }
    }
    Err(format!("this version of {} has no resource type with its name and its fields", offer.source))
}

fn distinctive<'n>(names: impl Iterator<Item = &'n str>) -> BTreeSet<String> {
    names.map(letters).filter(|name| !COMMON.contains(&name.as_str())).collect()
}

/// `VPCIpamPool` has `vpc`, `ipam` and `pool`.
fn words(kind: &str) -> Vec<String> {
    let chars: Vec<char> = kind.chars().collect();
    let mut words: Vec<String> = Vec::new();
    for (position, c) in chars.iter().enumerate() {
        let is_upper = |at: Option<usize>| at.and_then(|at| chars.get(at)).is_none_or(|c| !c.is_ascii_lowercase());
        let starts = c.is_ascii_uppercase() && !(is_upper(position.checked_sub(1)) && is_upper(Some(position + 1)));
        match words.last_mut().filter(|_| !starts) {
            Some(word) => word.push(c.to_ascii_lowercase()),
            None => words.push(c.to_ascii_lowercase().into()),
        }
    }
    words
}
