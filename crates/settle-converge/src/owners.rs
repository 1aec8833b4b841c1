//! Which addresses have, or will have, the same remote object.

use std::collections::BTreeMap;

use settle_value::{Data, Path, Step, Value};

/// What one address says of a remote object. Claims are compared within one provider configuration and type.
#[derive(Clone, Debug, Default)]
pub struct Claim {
    /// From a template in the rules, or planned by the provider.
    pub sure_id: Option<String>,
    /// The object as it was just read.
    pub read: Option<Value>,
}

/// The groups of two or more claims on one object, as positions in `claims`.
///
/// Claims meet by a sure id, or by an `id` under which they read the same. An equal `id` alone proves nothing.
pub fn shared_objects(claims: &[Claim]) -> Vec<Vec<usize>> {
    let mut group_of: Vec<usize> = (0..claims.len()).collect();
    let mut by_sure_id: BTreeMap<&str, usize> = BTreeMap::new();
    let mut by_id: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (position, claim) in claims.iter().enumerate() {
        let same_sure_id = claim.sure_id.as_deref().map(|id| *by_sure_id.entry(id).or_insert(position));
        let same_read = claim.read.as_ref().and_then(|read| read.get("id")?.as_str()).and_then(|id| {
            let distinct = by_id.entry(id).or_default();
            let twin = distinct.iter().copied().find(|other| claims[*other].read == claim.read);
            distinct.extend(twin.is_none().then_some(position));
            twin
        });
        for other in same_sure_id.into_iter().chain(same_read) {
            let (a, b) = (leader(&group_of, position), leader(&group_of, other));
            group_of[a.max(b)] = a.min(b);
        }
    }
    let mut groups: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for position in 0..claims.len() {
        groups.entry(leader(&group_of, position)).or_default().push(position);
    }
    groups.into_values().filter(|group| group.len() > 1).collect()
}

fn leader(group_of: &[usize], mut position: usize) -> usize {
    while group_of[position] != position {
        position = group_of[position];
    }
    position
}

/// What one owner wants: its arguments, and the object that its provider plans from them.
#[derive(Clone, Copy, Debug)]
pub struct Wish<'a> {
    pub config: &'a Value,
    pub planned: &'a Value,
    /// What it leaves to others. An empty path stands for everything.
    pub ignored: &'a [Path],
}

/// The arguments on which two owners differ, both as configured and as planned, and that neither ignores.
///
/// The configurations alone could differ in what the provider fills in, and the plans alone in how it spells "nothing".
pub fn contested_arguments<'a>(a: Wish<'a>, b: Wish<'_>) -> Vec<&'a str> {
    let ignored: Vec<&[Step]> = a.ignored.iter().chain(b.ignored).map(|path| &path.0[..]).collect();
    let differs = |mine: &Value, theirs: &Value, step: &Step| {
        conflict(mine.child(step), theirs.child(step), &within(&ignored, step))
    };
    // `timeouts` is the SDK's own block, which no API sees.
    let names = a.config.entries().into_iter().flatten().map(|(name, _)| name).filter(|name| &***name != "timeouts");
    let is_contested = |step: Step| differs(a.config, b.config, &step) && differs(a.planned, b.planned, &step);
    names.filter(|name| is_contested(Step::Attribute((*name).clone()))).map(|name| &**name).collect()
}

/// What is left of the ignored paths below a step.
fn within<'p>(ignored: &[&'p [Step]], step: &Step) -> Vec<&'p [Step]> {
    let rest = |path: &&'p [Step]| match path.split_first() {
        None => Some(*path),
        Some((first, rest)) => (first == step).then_some(rest),
    };
    ignored.iter().filter_map(rest).collect()
}

/// Whether two values differ whatever their unknown parts turn out to be. All forms of "nothing" are equal.
pub fn conflicts(a: &Value, b: &Value) -> bool {
    conflict(Some(a), Some(b), &[])
}

fn conflict(a: Option<&Value>, b: Option<&Value>, ignored: &[&[Step]]) -> bool {
    if ignored.iter().any(|path| path.is_empty()) || a.into_iter().chain(b).any(|value| !value.is_known()) {
        return false;
    }
    let is_filled = |value: &&Value| !value.is_null() && value.as_str() != Some("") && value.length() != Some(0);
    let (a, b) = (a.filter(is_filled), b.filter(is_filled));
    let lacks = |items: &[Value], others: &[Value]| {
        items.iter().any(|item| others.iter().all(|other| conflict(Some(item), Some(other), &[])))
    };
    match (a.map(Value::data), b.map(Value::data)) {
        _ if a == b => false,
        (Some(Data::String(a)), Some(Data::String(b))) => !crate::equal_documents(a, b),
        (Some(Data::Set(a)), Some(Data::Set(b))) => lacks(a, b) || lacks(b, a),
        _ if a.into_iter().chain(b).all(|value| value.length().is_some()) => {
            a.into_iter().chain(b).flat_map(Value::children).any(|(step, _)| {
                let [a, b] = [a, b].map(|value| value.and_then(|value| value.child(&step)));
                conflict(a, b, &within(ignored, &step))
            })
        }
        _ => true,
    }
}
