//! The pure decisions on pace, comparisons and owners.

use std::collections::BTreeSet;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use settle_converge::{
    Claim, Namesakes, Pace, Settings, Wish, are_told_apart, broken_promises, changed_underfoot, contested_arguments,
    decided_changes, differing_paths, differs_only_in_order, mentions, shared_objects,
};
use settle_value::{Marks, Path, Step, Type, Value, json};

/// JSON, in which `"?"` is an unknown string.
fn value(text: &str) -> Value {
    fn with_unknowns(value: &Value) -> Value {
        match value.as_str() {
            Some("?") => Value::unknown(Type::String),
            _ => value.map_children(|_, child| with_unknowns(child)),
        }
    }
    with_unknowns(&json::from_untyped_json(&serde_json::from_str(text).expect("JSON")).expect("a value"))
}

fn names(paths: impl IntoIterator<Item = Path>) -> Vec<String> {
    paths.into_iter().map(|path| path.to_string()).collect()
}

fn wish<'a>(config: &'a Value, planned: &'a Value) -> Wish<'a> {
    Wish { config, planned, ignored: &[] }
}

fn contested_argument<'a>(a: Wish<'a>, b: Wish<'_>) -> Option<&'a str> {
    contested_arguments(a, b).first().copied()
}

#[test]
fn calls_that_were_sent_together_narrow_the_pace_once() {
    let mut pace = Pace::new(10, 10);
    let generation = pace.generation();
    let falls = [10, 9, 8].map(|concurrent| pace.push_back(generation, concurrent));
    assert_eq!((falls, pace.limit()), ([true, false, false], 5));
    assert!(pace.push_back(pace.generation(), 5));
    assert_eq!(pace.limit(), 2);
}

#[test]
fn the_pace_widens_only_while_calls_wait_on_an_api_that_keeps_up() {
    let limit_after = |pace: &mut Pace, millis| {
        (0..200).for_each(|_| pace.succeed(Duration::from_millis(millis)));
        pace.limit()
    };
    assert_eq!(limit_after(&mut Pace::new(10, 64), 2), 10);
    let mut pace = Pace::new(10, 64);
    assert_eq!([100, 400].map(|millis| limit_after(&mut pace, millis)), [64, 10]);
    let mut pace = Pace::new(10, 64);
    pace.push_back(0, 10);
    assert_eq!(limit_after(&mut pace, 100), 10);
}

#[test]
fn the_pace_of_local_calls_narrows_again_when_they_reach_an_api() {
    let mut pace = Pace::for_local_calls(10, 64);
    let limits = [2, 100].map(|millis| {
        (0..200).for_each(|_| pace.succeed(Duration::from_millis(millis)));
        pace.limit()
    });
    assert_eq!(limits, [64, 10]);
}

#[test]
fn differences_are_named_by_their_innermost_paths() {
    for (a, b, expected) in [
        (r#"{"a":{"b":1,"c":2}}"#, r#"{"a":{"b":1,"c":3}}"#, &["a.c"][..]),
        (r#"{"a":[1,2]}"#, r#"{"a":[1,3]}"#, &["a[1]"]),
        (r#"{"a":[1,2]}"#, r#"{"a":[1]}"#, &["a"]),
        (r#"{"a":1}"#, r#"{"b":1}"#, &["a", "b"]),
        (r#"{"a":{"b":1}}"#, r#"{"a":null}"#, &["a"]),
    ] {
        assert_eq!(names(differing_paths(&value(a), &value(b))), expected, "{a} and {b}");
    }
}

#[test]
fn no_path_shows_a_key_of_a_sensitive_map() {
    let with = |map, marks| Value::object([("secrets", value(map).with_marks(marks))]);
    let (hidden, plain) = (with(r#"{"root":"a"}"#, Marks::SENSITIVE), with(r#"{"root":"b"}"#, Marks::NONE));
    assert_eq!(names(differing_paths(&hidden, &plain)), ["secrets"]);
    assert_eq!(names(broken_promises(&plain, &hidden)), ["secrets"]);
}

#[test]
fn unknown_members_of_a_set_may_merge_but_not_multiply() {
    let set = |text| Value::set(Type::String, value(text).items().unwrap().iter().cloned());
    let planned = set(r#"["a","?"]"#);
    for (actual, is_kept) in
        [(r#"["a","b"]"#, true), (r#"["a"]"#, true), (r#"["b"]"#, false), (r#"["a","b","c"]"#, false)]
    {
        assert_eq!(broken_promises(&planned, &set(actual)).is_empty(), is_kept, "{actual}");
    }
}

#[test]
fn unknown_values_count_as_changes_only_where_there_is_no_other() {
    let before = value(r#"{"etag":"1","size":"s"}"#);
    assert_eq!(names(decided_changes(&before, &value(r#"{"etag":"?","size":"m"}"#))), ["size"]);
    assert_eq!(names(decided_changes(&before, &value(r#"{"etag":"?","size":"s"}"#))), ["etag"]);
}

#[test]
fn a_retry_overwrites_only_what_was_shown() {
    let (shown, planned) = (r#"{"etag":"1","size":"s","zone":"a"}"#, r#"{"etag":"?","size":"m","zone":"a"}"#);
    for (current, expected) in [
        (shown, &[][..]),
        (r#"{"etag":"2","size":"m","zone":"a"}"#, &[]),
        (r#"{"etag":"2","size":"l","zone":"a"}"#, &["size"]),
        (r#"{"etag":"1","size":"s","zone":"b"}"#, &["zone"]),
    ] {
        assert_eq!(names(changed_underfoot(&value(shown), &value(current), &value(planned))), expected, "{current}");
    }
}

#[test]
fn only_known_and_really_different_arguments_are_contested() {
    for (a, b, expected) in [
        (r#"{"a":"1","b":"1"}"#, r#"{"a":"1","b":"2"}"#, Some("b")),
        (r#"{"a":"1"}"#, r#"{"a":"?"}"#, None),
        (r#"{"a":"1"}"#, r#"{"a":null}"#, Some("a")),
        (r#"{"a":[{"b":"1","c":"?"}]}"#, r#"{"a":[{"b":"1","c":"2"}]}"#, None),
        (r#"{"a":[{"b":"1","c":"?"}]}"#, r#"{"a":[{"b":"2","c":"2"}]}"#, Some("a")),
        (r#"{"a":"[1,2]"}"#, r#"{"a":"[ 1, 2 ]"}"#, None),
        (r#"{"a":"[1,2]"}"#, r#"{"a":"[2,1]"}"#, Some("a")),
    ] {
        let (first, second) = (value(a), value(b));
        let [first, second] = [&first, &second].map(|config| wish(config, config));
        assert_eq!([contested_argument(first, second), contested_argument(second, first)], [expected; 2], "{b}");
    }
}

#[test]
fn an_argument_is_contested_only_if_configurations_and_plans_both_differ() {
    let [one, two, blank, null] = [r#"{"a":"1"}"#, r#"{"a":"2"}"#, r#"{"a":""}"#, r#"{"a":null}"#].map(value);
    assert_eq!(contested_argument(wish(&one, &one), wish(&two, &one)), None);
    assert_eq!(contested_argument(wish(&one, &one), wish(&one, &two)), None);
    assert_eq!(contested_argument(wish(&blank, &blank), wish(&null, &null)), None);
    assert_eq!(contested_argument(wish(&null, &two), wish(&one, &one)), Some("a"));
}

#[test]
fn what_an_owner_ignores_is_not_contested() {
    let [first, second] = [r#"{"rule":[{"a":"1","b":"1"}]}"#, r#"{"rule":[{"a":"2","b":"1"}]}"#].map(value);
    let steps = |last: &str| vec![Step::Attribute("rule".into()), Step::Index(0), Step::Attribute(last.into())];
    for (ignored, expected) in [(steps("b"), &["rule"][..]), (steps("a"), &[]), (Vec::new(), &[])] {
        let ignoring = Wish { config: &first, planned: &first, ignored: &[Path(ignored)] };
        assert_eq!(contested_arguments(ignoring, wish(&second, &second)), expected);
        assert_eq!(contested_arguments(wish(&second, &second), ignoring), expected);
    }
}

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![Just(Value::null(Type::String)), "[xy]".prop_map(Value::string)];
    leaf.prop_recursive(3, 10, 2, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::tuple),
            prop::collection::btree_map("[ab]", inner, 0..3).prop_map(Value::object),
        ]
    })
}

fn with_unknown(value: &Value, text: &str) -> Value {
    match value.as_str() == Some(text) {
        true => Value::unknown(Type::String),
        false => value.map_children(|_, child| with_unknown(child, text)),
    }
}

fn claims() -> impl Strategy<Value = Vec<Claim>> {
    let read = ("[abc]", "[xy]")
        .prop_map(|(id, rest)| Value::object([("id", Value::string(id)), ("rest", Value::string(rest))]));
    let claim = (prop::option::of("[a-e]"), prop::option::of(read)).prop_map(|(sure_id, read)| Claim { sure_id, read });
    prop::collection::vec(claim, 0..9)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_pace_keeps_its_bounds_and_recovers(
        usual in 1..12usize,
        widest in 0..70usize,
        events in prop::collection::vec((0..40u8, 1..70usize), 0..80),
    ) {
        let (mut pace, mut ceiling, mut resting) = (Pace::new(usual, widest), widest.max(usual), usual);
        for (kind, amount) in events {
            let before = pace.limit();
            match kind {
                0 => {
                    prop_assert_eq!(pace.serialize(), resting > 1);
                    (ceiling, resting) = (1, 1);
                }
                1..8 => {
                    let fell = pace.push_back(pace.generation(), amount);
                    prop_assert_eq!((fell, pace.limit() < before), (before > 1, before > 1));
                    ceiling = resting;
                }
                _ => pace.succeed(Duration::from_millis(amount as u64 * 4)),
            }
            let widening = if before < resting { 1 } else { 3 };
            prop_assert!((1..=ceiling.min(before + widening)).contains(&pace.limit()));
        }
        (0..5000).for_each(|_| pace.succeed(Duration::from_millis(1)));
        prop_assert!(pace.limit() >= resting);
    }

    #[test]
    fn differing_paths_are_exactly_where_values_differ(a in values(), b in values()) {
        let paths = differing_paths(&a, &b);
        prop_assert_eq!(paths.is_empty(), a == b);
        for path in &paths {
            prop_assert_ne!(a.at(path), b.at(path));
            prop_assert_eq!(paths.iter().filter(|other| other.starts_with(path)).count(), 1);
        }
        prop_assert_eq!(BTreeSet::from_iter(differing_paths(&b, &a)), BTreeSet::from_iter(paths.clone()));
        prop_assert_eq!(broken_promises(&a, &b), paths);
    }

    #[test]
    fn an_unknown_promises_less_than_a_value(a in values(), b in values()) {
        let planned = with_unknown(&a, "x");
        prop_assert_eq!(broken_promises(&planned, &a), []);
        prop_assert_eq!(broken_promises(&a, &planned).is_empty(), planned.is_wholly_known());
        let strict = broken_promises(&a, &b);
        prop_assert!(broken_promises(&planned, &b).iter().all(|path| strict.contains(path)));
    }

    #[test]
    fn an_object_at_its_old_value_or_its_target_may_be_retried(shown in values(), planned in values()) {
        prop_assert_eq!(changed_underfoot(&shown, &shown, &planned), None);
        prop_assert_eq!(changed_underfoot(&shown, &planned, &planned), None);
    }

    #[test]
    fn claims_share_an_object_exactly_if_a_chain_of_sure_ids_and_equal_reads_joins_them(claims in claims()) {
        let meet = |a: &Claim, b: &Claim| {
            (a.sure_id.is_some() && a.sure_id == b.sure_id) || (a.read.is_some() && a.read == b.read)
        };
        let joined_to = |start: usize| {
            claims.iter().fold(vec![start], |group, _| {
                let joins = |it: &usize| *it == start || group.iter().any(|other| meet(&claims[*it], &claims[*other]));
                (0..claims.len()).filter(joins).collect()
            })
        };
        let expected: BTreeSet<Vec<usize>> = (0..claims.len()).map(joined_to).filter(|group| group.len() > 1).collect();
        prop_assert_eq!(shared_objects(&claims), Vec::from_iter(expected));
    }
}

#[test]
fn namesakes_are_one_only_if_they_read_the_same_or_a_write_shows_in_both() {
    let object = |path: &str, size: u8, echo: u8, first: u8| {
        value(&format!(r#"{{"id": "a", "path": "{path}", "size": {size}, "echo": "[{echo}]", "first": {first}}}"#))
    };
    let (planned, written) = (object("/x", 1, 1, 1), value(r#"{"path": "/x", "size": 2}"#));
    for (doomed, wanted, is_written, expected) in [
        (object("/x", 1, 1, 1), object("/x", 1, 1, 1), false, true),
        (object("/x", 2, 2, 1), object("/x", 2, 2, 2), true, true),
        (object("/x", 1, 2, 1), object("/x", 2, 2, 2), true, true),
        // Another path, and another version of one family.
        (object("/x", 1, 1, 1), object("/y", 1, 1, 1), true, false),
        (object("/x", 1, 1, 1), object("/x", 1, 1, 2), true, false),
        // What both have come to show is not what was written.
        (object("/x", 1, 7, 1), object("/x", 2, 7, 2), true, false),
        (object("/x", 2, 2, 1), object("/x", 2, 2, 2), false, false),
    ] {
        let written = is_written.then_some(&written);
        assert_eq!(
            Namesakes { planned: &planned, doomed: &doomed, wanted: &wanted, written }.are_one(),
            expected,
            "{doomed} and {wanted}"
        );
    }
    let [first, second] = [r#"{"arn": "family:1"}"#, r#"{"arn": "family:2"}"#].map(value);
    assert!(are_told_apart(&first, &second) && !are_told_apart(&first, &first) && !are_told_apart(&first, &planned));
}

#[test]
fn a_list_is_a_rival_only_of_the_entries_whose_items_it_removes() {
    let settings = Settings::built_in();
    let group = |ingress: &str| value(&format!(r#"{{"id": "sg-1", "ingress": {ingress}, "egress": []}}"#));
    let before = group(
        r#"[{"from_port": 22, "to_port": 22, "cidr_blocks": ["a", "b"]}, {"from_port": 80, "to_port": 80, "cidr_blocks": ["c"]}]"#,
    );
    let after = group(r#"[{"from_port": 22, "to_port": 22, "cidr_blocks": ["a"]}]"#);
    let is_removed = |after: &Value, group: &str, direction: &str, port: u8, block: &str| {
        let entry = value(&format!(
            r#"{{"security_group_id": "{group}", "type": "{direction}", "from_port": {port}, "to_port": {port}, "cidr_blocks": ["{block}"]}}"#
        ));
        settings.lists_of("aws_security_group").any(|rule| {
            rule.link_of_entry("aws_security_group_rule", &entry) == rule.link_of_holder(&before)
                && rule.removal(&before, after).is_some_and(|removes| removes(&entry))
        })
    };
    assert!(is_removed(&after, "sg-1", "ingress", 22, "b") && is_removed(&after, "sg-1", "ingress", 80, "c"));
    assert!(!is_removed(&after, "sg-1", "ingress", 22, "a"));
    let wider = group(r#"[{"from_port": 22, "to_port": 80, "cidr_blocks": ["a", "b"]}]"#);
    assert!(!is_removed(&wider, "sg-1", "ingress", 22, "b"));
    assert!(!is_removed(&after, "sg-1", "egress", 80, "c"));
    assert!(!is_removed(&after, "sg-2", "ingress", 80, "c"));
    assert!(!is_removed(&group(r#"[{"cidr_blocks": ["?"]}]"#), "sg-1", "ingress", 80, "c"));
}

#[test]
fn order_and_names_are_compared_whole() {
    let is_reordered = |a, b| differs_only_in_order(&value(a), &value(b));
    assert!(is_reordered(r#"[[1, 2], [3]]"#, r#"[[3], [2, 1]]"#) && is_reordered(r#""[1, 2]""#, r#""[2,1]""#));
    assert!(!is_reordered("[1, 2]", "[1, 2]") && !is_reordered("[1, 2]", "[2, 1, 1]"));
    assert_eq!(["role/app", "app", "app-2", "webapp"].map(|text| mentions(text, "app")), [true, true, false, false]);
}
