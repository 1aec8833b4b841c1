//! What is written, what is refused, and what becomes of a journal that is not whole.

use std::fs;
use std::path::Path;

use settle_encryption::{Encryption, KeyRing, is_encrypted};
use settle_lang::Variables;
use settle_state::{Access, Ledger, LocalStorage, State, Storage};
use settle_syntax::Diagnostics;

const DECLARATIONS: &str = r#"
key_provider "pbkdf2" "new" {
  passphrase = "the new passphrase"
  iterations = 200000
}
key_provider "pbkdf2" "old" {
  passphrase = "the old passphrase"
  iterations = 200000
}
method "aes_gcm" "new" { keys = key_provider.pbkdf2.new }
method "aes_gcm" "old" { keys = key_provider.pbkdf2.old }
method "unencrypted" "none" {}
"#;

fn configure(text: &str) -> Result<Encryption, Diagnostics> {
    Encryption::configure(None, text, &Variables::default(), &KeyRing::default())
}

/// The first method writes, and each of the others is the fallback of the one before.
fn with_methods(methods: &[&str]) -> Encryption {
    let choices: Vec<String> = methods.iter().map(|method| format!("method = method.{method}\n")).collect();
    let state = format!("state {{\n{}{}", choices.join("fallback {\n"), "}\n".repeat(methods.len()));
    configure(&format!("{DECLARATIONS}{state}")).expect("a configuration")
}

async fn storage(folder: &Path, methods: &[&str]) -> Box<dyn Storage> {
    let local = LocalStorage::open(&folder.join("state"), Access::Unlocked).await.expect("a storage");
    with_methods(methods).wrap_storage(Box::new(local))
}

#[track_caller]
fn check_refused(text: &str, words: &str) {
    let error = configure(text).err().expect(text).to_string();
    assert!(error.contains(words), "`{text}` failed with: {error}");
}

#[test]
fn mistakes_are_named() {
    let with_key = |arguments: &str| {
        format!(
            "key_provider pbkdf2 k {{\n{arguments}\n}}\nmethod aes_gcm m {{ keys = key_provider.pbkdf2.k }}\n\
             plan {{ method = method.aes_gcm.m }}"
        )
    };
    check_refused("\nkey_provider xor k {}", "TF_ENCRYPTION:2: there is no key provider of the type `xor`");
    check_refused("method rot13 m {}", "no encryption method of the type `rot13`");
    check_refused("state { enforced = true }", "no encryption `method`");
    check_refused("state { method = method.aes_gcm.m }", "`method.aes_gcm.m` is not declared");
    check_refused("state { enforce = true }", "unexpected argument `enforce`");
    check_refused("plan {}\nplan {}", "declared twice");
    check_refused("method unencrypted u {}\nplan {\nmethod = method.unencrypted.u\nenforced = true\n}", "enforced");
    check_refused(&with_key(""), "either `passphrase` or `chain`");
    check_refused(&with_key("passphrase = \"short\""), "too short");
    check_refused(&with_key("chain = key_provider.pbkdf2.k"), "its own `chain`");
    check_refused(&with_key("passphrase = \"0123456789abcdef\"\niterations = 1000"), "`iterations` is out of range");
    check_refused(&with_key("passphrase = \"0123456789abcdef\"\nkey_length = 20"), "a key of 20 bytes");
}

#[test]
fn errors_do_not_carry_the_text_of_the_environment() {
    let errors = configure(r#"{"key_provider": {"pbkdf2": {"k": {"pasphrase": "hunter2"}}}}"#).err().unwrap();
    assert!(errors.iter().flat_map(|error| &error.labels).all(|(span, _)| !span.file.text.contains("hunter2")));
}

#[test]
fn a_blank_environment_sets_nothing() {
    assert_eq!(configure(" \t\r\n").unwrap().seal_state(b"{}").unwrap(), b"{}");
}

#[test]
fn json_may_write_a_reference_with_or_without_a_template() {
    let text = r#"{
        "key_provider": { "pbkdf2": {
            "a": { "passphrase": "the new passphrase", "iterations": 200000 },
            "b": { "chain": "<key_provider.pbkdf2.a>", "iterations": 200000 }
        } },
        "method": { "aes_gcm": { "m": { "keys": "<key_provider.pbkdf2.b>" } } },
        "plan": { "method": "<method.aes_gcm.m>" }
    }"#;
    for (start, end) in [("", ""), ("${", "}")] {
        let encryption = configure(&text.replace('<', start).replace('>', end)).unwrap();
        assert!(is_encrypted(&encryption.seal_plan(b"{}").unwrap()));
    }
}

#[test]
fn a_fallback_reads_and_never_writes() {
    let state = br#"{"serial": 7, "lineage": "l", "secret": 1}"#;
    let (old, new) = (with_methods(&["aes_gcm.old"]), with_methods(&["aes_gcm.new"]));
    let both = with_methods(&["aes_gcm.new", "aes_gcm.old", "unencrypted.none"]);
    let sealed = old.seal_state(state).unwrap();
    assert!(is_encrypted(&sealed) && sealed.starts_with(br#"{"serial":7,"lineage":"l","meta":"#));
    assert_ne!(sealed, old.seal_state(state).unwrap(), "a nonce was used twice");
    assert!(new.open_state(&sealed).is_err() && new.open_state(state).is_err());
    assert!(Encryption::default().open_state(&sealed).is_err());
    assert_eq!(both.open_state(&sealed).unwrap(), state);
    assert_eq!(both.open_state(state).unwrap(), state);
    assert_eq!(new.open_state(&both.seal_state(state).unwrap()).unwrap(), state);
}

#[tokio::test]
async fn a_journal_shows_where_it_is_torn_or_damaged() {
    let folder = tempfile::tempdir().unwrap();
    let (storage, path) = (storage(folder.path(), &["aes_gcm.new"]).await, folder.path().join("state.journal"));
    for line in ["1\n", "2\n", "3\n"] {
        storage.append_to_journal(line.as_bytes()).unwrap();
    }
    let whole = fs::read_to_string(&path).unwrap();
    let lines: Vec<&str> = whole.lines().collect();
    let with_second = |line: &str| whole.replace(lines[1], line);
    let cases = [
        (whole.clone(), "1\n2\n3\n"),
        (whole[..whole.len() - 1].to_owned(), "1\n2\n?"),
        (whole[..whole.len() - 50].to_owned(), "1\n2\n?"),
        (with_second(&lines[1][..40]), "1\n?\n3\n"),
        (with_second(&lines[1].replace("data\":\"", "data\":\"AAAA")), "1\n?\n3\n"),
        (with_second("4"), "1\n?\n3\n"),
    ];
    for (stored, expected) in cases {
        fs::write(&path, stored).unwrap();
        assert_eq!(storage.read_journal().await.unwrap().unwrap(), expected.as_bytes());
    }
}

#[tokio::test]
async fn a_journal_without_its_method_is_an_error() {
    for method in ["aes_gcm.old", "unencrypted.none"] {
        let folder = tempfile::tempdir().unwrap();
        storage(folder.path(), &[method]).await.append_to_journal(b"1\n").unwrap();
        assert!(storage(folder.path(), &["aes_gcm.new"]).await.read_journal().await.is_err());
        let with_fallback = storage(folder.path(), &["aes_gcm.new", method]).await;
        assert_eq!(with_fallback.read_journal().await.unwrap().unwrap(), b"1\n");
    }
}

#[tokio::test]
async fn a_state_read_through_a_fallback_is_rewritten_with_its_backup() {
    for method in ["aes_gcm.old", "unencrypted.none"] {
        let folder = tempfile::tempdir().unwrap();
        for methods in [&[method][..], &["aes_gcm.new", method], &["aes_gcm.new", method]] {
            let storage = storage(folder.path(), methods).await;
            Ledger::open(storage, &mut Diagnostics::default()).await.unwrap().finish().await.unwrap();
        }
        for (name, serial) in [("state", 2), ("state.backup", 1)] {
            let clear = with_methods(&["aes_gcm.new"]).open_state(&fs::read(folder.path().join(name)).unwrap());
            assert_eq!(State::decode(&clear.unwrap(), name).unwrap().serial, serial, "{name}");
        }
    }
}
