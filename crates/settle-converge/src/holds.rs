//! When an object that writing does not change stops being written, and when that ends.

use std::collections::BTreeMap;
use std::time::Duration;

use settle_state::Difference;
use settle_value::Value;

use crate::HoldPolicy;
use crate::leaves::leaves_of_order;

/// Whether a difference that has just survived a write is held: the write before it had the same values, and left the
/// same leaves differing. Their remote values need not be equal, as a password that is salted anew shows.
pub fn should_hold(earlier: Option<&Difference>, seen: &Difference, policy: HoldPolicy) -> bool {
    let is_alike = |earlier: &Difference| match earlier.leaves.is_empty() {
        true => earlier.paths() == seen.paths(),
        false => earlier.leaves.keys().eq(seen.leaves.keys()),
    };
    policy != HoldPolicy::Exempt && earlier.is_some_and(|earlier| is_of_same_write(earlier, seen) && is_alike(earlier))
}

/// Whether a recorded hold covers all of the difference that a plan finds now.
pub fn still_holds(recorded: &Difference, now: &Difference, policy: HoldPolicy) -> bool {
    let is_covered = |(name, digest)| recorded.leaves.get(name).is_some_and(|held| held.is_none() || held == digest);
    let covers = match recorded.leaves.is_empty() {
        // Without leaves, a value that changes on every read could hide anything.
        true => recorded.remote == now.remote,
        false => now.leaves.iter().all(is_covered),
    };
    recorded.held && policy != HoldPolicy::Exempt && is_of_same_write(recorded, now) && covers
}

/// Whether a difference is still remembered when a read finds none: a list that changes its order has the configured
/// one now and then. One that has survived only one write may have been lag, and is forgotten after a week.
pub fn outlasts_match(recorded: &Difference, read: &Value, age: Duration) -> bool {
    let of_order: BTreeMap<_, _> = leaves_of_order(read).into_iter().map(|it| (it.name, Some(it.remote))).collect();
    (recorded.held || age < Duration::from_secs(7 * 24 * 3600))
        && !recorded.leaves.is_empty()
        && recorded.leaves.iter().all(|(name, digest)| of_order.get(name) == Some(digest))
}

fn is_of_same_write(a: &Difference, b: &Difference) -> bool {
    (&a.configuration, &a.provider_version) == (&b.configuration, &b.provider_version)
}
