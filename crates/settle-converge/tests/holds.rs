//! When a difference is held, and what a hold covers.

use serde_json::json;
use settle_converge::HoldPolicy::{Accept, Exempt, Warn};
use settle_converge::{differing_leaves, differing_paths, should_hold, still_holds};
use settle_state::Difference;
use settle_value::json::from_untyped_json;

/// Of an object whose one argument is `wanted`, and reads as `remote`.
fn difference(wanted: serde_json::Value, remote: serde_json::Value) -> Difference {
    let [wanted, remote] = [wanted, remote].map(|it| from_untyped_json(&json!({ "a": it })).expect("a value"));
    let leaves = differing_leaves(&remote, &wanted, &differing_paths(&remote, &wanted));
    Difference {
        since: Default::default(),
        remote: [("a".to_owned(), Some(remote.to_string()))].into(),
        leaves: leaves.into_iter().map(|leaf| (leaf.name, Some(leaf.remote))).collect(),
        configuration: "c".into(),
        provider_version: "1.0.0".into(),
        held: true,
    }
}

fn of_documents(wanted: serde_json::Value, remote: serde_json::Value) -> Difference {
    difference(wanted.to_string().into(), remote.to_string().into())
}

#[test]
fn a_hold_needs_two_writes_of_the_same_values_that_left_the_same_leaves() {
    let wanted = json!({"name": "A", "size": 1});
    let seen = of_documents(wanted.clone(), json!({"name": "a", "size": 1}));
    for (earlier, expected) in [
        (None, false),
        (Some(seen.clone()), true),
        (Some(of_documents(wanted.clone(), json!({"name": "salted", "size": 1}))), true),
        (Some(of_documents(wanted.clone(), json!({"name": "A", "size": 2}))), false),
        (Some(of_documents(wanted, json!({"name": "a", "size": 2}))), false),
        (Some(Difference { configuration: "d".into(), ..seen.clone() }), false),
        (Some(Difference { provider_version: "1.0.1".into(), ..seen.clone() }), false),
    ] {
        let decisions = [Warn, Accept, Exempt].map(|policy| should_hold(earlier.as_ref(), &seen, policy));
        assert_eq!(decisions, [expected, expected, false], "after {earlier:?}");
    }
}

#[test]
fn a_hold_ends_with_a_change_of_configuration_provider_or_policy() {
    let held = difference(json!("A"), json!("a"));
    assert!(still_holds(&held, &held, Warn) && still_holds(&held, &held, Accept));
    assert!(!still_holds(&held, &held, Exempt));
    assert!(!still_holds(&Difference { held: false, ..held.clone() }, &held, Warn));
    assert!(!still_holds(&held, &Difference { configuration: "d".into(), ..held.clone() }, Warn));
    assert!(!still_holds(&held, &Difference { provider_version: "1.0.1".into(), ..held.clone() }, Warn));
    assert!(!still_holds(&held, &difference(json!("A"), json!("b")), Warn));
}

#[test]
fn a_value_that_changes_on_every_read_hides_no_drift_beside_it() {
    let reading = |password: &str, admin: bool| {
        of_documents(json!({"password": "p", "admin": false}), json!({"password": password, "admin": admin}))
    };
    let mut held = reading("salt-1", false);
    held.leaves.values_mut().for_each(|remote| *remote = None);
    assert!(still_holds(&held, &reading("salt-2", false), Warn));
    assert!(!still_holds(&held, &reading("salt-2", true), Warn));
}

#[test]
fn a_hold_on_a_reordered_list_covers_only_the_order() {
    for difference in [difference, of_documents] {
        let reading = |members: &[&str]| difference(json!({"members": ["a", "b", "c"]}), json!({"members": members}));
        let held = reading(&["c", "b", "a"]);
        assert!(still_holds(&held, &reading(&["b", "a", "c"]), Warn));
        assert!(!still_holds(&held, &reading(&["c", "b", "a", "intruder"]), Warn));
        assert!(!still_holds(&held, &reading(&["c", "b", "intruder"]), Warn));
    }
}

#[test]
fn a_hold_on_a_shuffled_list_covers_the_order_within_its_items() {
    let reading = |rules| of_documents(json!([{"ports": [1, 2]}, {"ports": [3, 4]}]), rules);
    let held = reading(json!([{"ports": [4, 3]}, {"ports": [1, 2]}]));
    assert!(still_holds(&held, &reading(json!([{"ports": [3, 4]}, {"ports": [2, 1]}])), Warn));
    assert!(!still_holds(&held, &reading(json!([{"ports": [3, 2]}, {"ports": [4, 1]}])), Warn));

    let held_within = reading(json!([{"ports": [2, 1]}, {"ports": [3, 4]}]));
    assert!(!still_holds(&held_within, &held, Warn));
}

#[test]
fn a_hold_without_leaves_covers_only_the_very_values_that_it_saw() {
    let now = difference(json!("A"), json!("a"));
    let stored = Difference { leaves: Default::default(), ..now.clone() };
    assert!(still_holds(&stored, &now, Warn));
    assert!(!still_holds(&Difference { remote: [("a".to_owned(), None)].into(), ..stored }, &now, Warn));
}
