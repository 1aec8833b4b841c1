//! Reading and writing version 4.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};
use settle_state::{DoubtCause, State};

use crate::{NOTES, NOTES_1, STATE, WRITERS, decode, instance};

fn as_json(text: impl AsRef<[u8]>) -> Json {
    serde_json::from_slice(text.as_ref()).expect("valid JSON")
}

/// Without what may differ between two writers: the engine's version, and the order of the resources.
fn normalised(mut file: Json) -> Json {
    file["terraform_version"].take();
    file["resources"].as_array_mut().expect("a list").sort_by_key(|resource| resource["type"].to_string());
    file
}

fn with(text: &str, pointer: &str, value: Json) -> String {
    let mut file = as_json(text);
    *file.pointer_mut(pointer).expect("a place in the fixture") = value;
    file.to_string()
}

#[test]
fn a_state_is_written_as_it_was_read() {
    for text in [STATE, NOTES, &with(WRITERS, "/settle/version", json!(2))] {
        let written = decode(text).encode().unwrap();
        assert_eq!(normalised(as_json(&written)), normalised(as_json(text)));
        assert_eq!(decode(&written), decode(text));
    }
}

#[test]
fn attributes_lose_their_layout_and_nothing_else() {
    let state = decode(STATE);
    let server = state.current(&instance("example_server.web[0]")).unwrap();
    assert_eq!(server.attributes, r#"{"id":"s-2","note":"two  spaces \\","ratio":1.10,"keys":[{"secret":"x"}]}"#);
    assert_eq!(server.sensitive[0].to_string(), "keys[0].secret");
    assert_eq!((server.tainted, &server.private[..]), (true, &b"null"[..]));
    assert_eq!(state.objects.len(), 4);
}

#[test]
fn an_empty_file_is_an_empty_state_and_no_notes_are_no_key() {
    assert_eq!(decode(""), State::default());
    assert!(as_json(State::default().encode().unwrap()).get("settle").is_none());
}

#[test]
fn version_1_of_the_notes_is_read() {
    let (notes, admin) = (decode(NOTES_1).notes, instance("example_user.admin"));
    let doubt = &notes.doubts[&instance(r#"module.app["eu"].example_server.web[1]"#)];
    assert_eq!(doubt.since.to_string(), "2026-01-15T08:00:00Z");
    assert_eq!(doubt.cause, DoubtCause::Interrupted);
    let difference = &notes.differences[&admin];
    assert_eq!((difference.held, &difference.remote["password"]), (true, &None));
    assert_eq!(difference.remote["email"].as_deref(), Some("9f86d081884c7d65"));
    assert_eq!(notes.created[&admin].to_string(), "2026-01-15T08:00:00.25Z");
}

#[test]
fn a_writer_is_kept_only_while_it_wrote_all_of_its_provider_s_objects() {
    let mut state = decode(WRITERS);
    let object = state.objects.values_mut().next().unwrap();
    assert_eq!(object.writer.0.as_deref(), Some("acme/example 1.2.3"));
    Arc::make_mut(object).writer.0 = Some("acme/example 1.3.0".into());
    assert!(decode(state.encode().unwrap()).objects.values().all(|object| object.writer.0.is_none()));
}

#[test]
fn notes_follow_their_object() {
    let (mut notes, to) = (decode(NOTES).notes, instance("example_user.root"));
    notes.rename(&instance("example_user.admin"), &to);
    assert!(notes.differences.keys().eq([&to]) && notes.created.keys().eq([&to]));
}

#[test]
fn damaged_and_foreign_files_are_refused() {
    let server = |field: &str, value| with(STATE, &format!("/resources/1/instances/0/{field}"), value);
    for (text, expected) in [
        (STATE[..STATE.len() / 2].to_owned(), "is damaged"),
        (" ".to_owned(), "is damaged"),
        ("{}".to_owned(), "it has no `version`"),
        (with(STATE, "/version", json!(3)), "has the old format 3"),
        (r#"{"version": 5, "resources": "of another shape"}"#.to_owned(), "has the newer format 5"),
        (r#"{"serial": 1, "encrypted_data": "AAAA"}"#.to_owned(), "is encrypted"),
        (with(NOTES, "/settle", json!({ "version": 3, "doubts": [] })), "a `settle` key of the newer format 3"),
        (with(NOTES, "/settle/doubts", json!({ "no address": {} })), "is damaged"),
        (with(STATE, "/outputs/sizes/value", json!("text")), "output `sizes`"),
        (with(STATE, "/resources/0/mode", json!("other")), "the unknown mode `other`"),
        (with(STATE, "/resources/0/provider", json!(null)), "it names no provider"),
        (with(STATE, "/resources/1/instances/1/deposed", json!("")), "`example_server.web[0]` is there twice"),
        (server("index_key", json!(-1)), "an invalid `index_key`"),
        (server("status", json!("sleepy")), "the unknown status `sleepy`"),
        (format!("\u{feff}{STATE}"), "byte order mark"),
        (format!("\0{}", &STATE[1..]), "cut short"),
        (r#"{"version": 3, "modules": [{"resources": {"a.b": {}}}]}"#.to_owned(), "has the old format 3"),
        (server("private", json!("%")), "`private` is not base64"),
    ] {
        let error = State::decode(text.as_bytes(), "it").expect_err(expected);
        assert!(error.to_string().contains(expected) && error.help.is_some(), "`{error}` lacks `{expected}`");
    }
}

#[test]
fn what_tofu_reads_as_missing_is_read_so() {
    let server = "/resources/1/instances/0";
    for (pointer, value) in [
        ("/terraform_version".to_owned(), json!(null)),
        ("/outputs/sizes/sensitive".to_owned(), json!(null)),
        (format!("{server}/provider"), json!("")),
        (format!("{server}/attributes"), json!(null)),
        (format!("{server}/schema_version"), json!(null)),
        (format!("{server}/create_before_destroy"), json!(null)),
    ] {
        let mut file = as_json(STATE);
        let (parent, name) = pointer.rsplit_once('/').unwrap();
        file.pointer_mut(parent).unwrap()[name] = value;
        assert!(decode(file.to_string()).objects.keys().eq(decode(STATE).objects.keys()), "{pointer}");
    }
}

#[test]
fn an_old_format_is_read_if_it_holds_nothing() {
    assert_eq!(decode(r#"{"version": 1}"#), State::default());
    let workspace = r#"{"version": 3, "serial": 2, "lineage": "a", "modules": [{"path": ["root"], "resources": {}}]}"#;
    assert_eq!(decode(workspace), State { lineage: "a".into(), serial: 2, ..State::default() });
}

/// Whatever is accepted must be written and read again without a change.
fn check_refused_or_kept(bytes: &[u8]) {
    if let Ok(state) = State::decode(bytes, "it") {
        assert_eq!(decode(state.encode().expect("what was read can be written")), state);
    }
}

fn pointers(json: &Json, here: String) -> Vec<String> {
    let inner: Vec<_> = match json {
        Json::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        Json::Object(members) => members.iter().map(|(key, member)| (key.clone(), member)).collect(),
        _ => Vec::new(),
    };
    inner
        .into_iter()
        .flat_map(|(step, child)| pointers(child, format!("{here}/{step}")))
        .chain([here.clone()])
        .collect()
}

#[test]
fn no_value_in_any_place_makes_the_decoder_panic() {
    let values = as_json(r#"[null, true, -1, 0.5, 1e400, 18446744073709551616, "", "é[\"", [], [[{}]], {}]"#);
    for text in [STATE, NOTES] {
        for pointer in pointers(&as_json(text), String::new()) {
            for value in values.as_array().unwrap() {
                check_refused_or_kept(with(text, &pointer, value.clone()).as_bytes());
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn no_damage_to_the_bytes_makes_the_decoder_panic(
        text in select(vec![STATE, NOTES]),
        splices in prop::collection::vec((any::<Index>(), 0..4usize, "[\\[\\]{}\",.\\\\0-9a-eé-]{0,2}"), 1..4),
    ) {
        let mut bytes = as_json(text).to_string().into_bytes();
        for (place, removed, inserted) in splices {
            let start = place.index(bytes.len() - removed);
            bytes.splice(start..start + removed, inserted.bytes());
        }
        check_refused_or_kept(&bytes);
    }
}
