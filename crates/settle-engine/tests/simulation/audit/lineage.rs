//! Which addresses stand for one instance, told from their text: a block `b3` moves to `b3_7`.

/// Without what a `moved` block changes.
fn unmoved(address: &str) -> String {
    let Some((start, end)) = suffix(address) else { return address.to_owned() };
    format!("{}{}", &address[..start], &address[end..])
}

/// Where the `_7` of a label lies.
fn suffix(address: &str) -> Option<(usize, usize)> {
    let start = address.rfind('_').filter(|at| address[at + 1..].starts_with(|it: char| it.is_ascii_digit()))?;
    Some((start, address[start..].find('[').map_or(address.len(), |length| start + length)))
}

/// Whether any number of moves, written or implied by `count`, can lead from one to the other.
pub fn are_kin(first: &str, second: &str) -> bool {
    first == second || unmoved(first).replace("[0]", "") == unmoved(second).replace("[0]", "")
}

/// Whether one plan would move an object from `old` to `new`, or keep it there. A written move rules out an implied one.
pub fn leads_to(old: &str, new: &str) -> bool {
    let [old_suffix, new_suffix] = [old, new].map(|address| suffix(address).map(|(start, end)| &address[start..end]));
    match new_suffix {
        _ if old_suffix != new_suffix => unmoved(old) == unmoved(new),
        Some(_) => are_kin(old, new) && old.ends_with(']') == new.ends_with(']'),
        None => are_kin(old, new),
    }
}
