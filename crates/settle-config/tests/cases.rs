//! Configurations that load, and those that are refused, with the lines to blame.
//!
//! A case starts with `== name => verdict`. Its text is `main.tf`, until `-- path` starts another file. Verdicts are
//! tofu's, except where tofu names no line, fails only later, or refuses what has an evident meaning. A verdict that
//! starts with `validate` or `plan` is for a configuration that loads, and that this phase refuses.

use std::collections::BTreeSet;
use std::fs;

use settle_config::{Config, Folder, ProviderChoice, ProviderKey, load};
use settle_syntax::{Diagnostic, Diagnostics};

fn load_case(text: &str, diagnostics: &mut Diagnostics) -> Option<Config> {
    let root = tempfile::tempdir().ok()?;
    for file in format!("main.tf\n{text}").split("\n-- ") {
        let (name, content) = file.split_once('\n').unwrap_or((file, ""));
        let path = root.path().join(name);
        fs::create_dir_all(path.parent()?).and_then(|()| fs::write(path, content)).ok()?;
    }
    load(&Folder(root.path().into()), &|_| None, diagnostics)
}

fn show_provider(choice: &ProviderChoice) -> String {
    let key = match &choice.key {
        Some(ProviderKey::Own(key) | ProviderKey::Passed(_, key)) => format!("[{}]", key.span.text()),
        None => String::new(),
    };
    format!(" {}{key}", choice.config).replace("registry.opentofu.org/hashicorp/", "")
}

fn places<'a>(found: impl Iterator<Item = &'a Diagnostic>) -> String {
    let spans = found.filter(|it| it.is_error()).filter_map(Diagnostic::span);
    let lines: BTreeSet<_> = spans.map(|span| (&span.file.name, span.line())).collect();
    lines.iter().map(|(file, line)| format!("{file}:{line}")).collect::<Vec<_>>().join(" ")
}

fn late_verdict(config: &Config) -> Option<String> {
    let late = || config.modules.values().map(|module| &module.late_errors);
    let phases = [
        ("validate", places(late().flat_map(|it| it.validation.iter()))),
        ("plan", places(late().flat_map(|it| it.plan.iter().chain(it.instance.iter())))),
    ];
    phases.into_iter().find(|(_, places)| !places.is_empty()).map(|(phase, places)| format!("{phase} {places}"))
}

/// `accepted` gives what follows `ok` in the verdict.
#[track_caller]
fn check(cases: &str, accepted: fn(&Config) -> String) {
    let mut failures = Vec::new();
    for case in format!("\n{cases}").split("\n== ").skip(1) {
        let (title, text) = case.split_once('\n').unwrap_or((case, ""));
        let mut diagnostics = Diagnostics::default();
        let verdict = match load_case(text, &mut diagnostics) {
            Some(config) => late_verdict(&config).unwrap_or_else(|| format!("ok{}", accepted(&config))),
            None => places(diagnostics.iter()),
        };
        if Some(&*verdict) != title.split(" => ").nth(1) || diagnostics.iter().any(|found| found.help.is_none()) {
            failures.push(format!("{title}, but got {verdict}: {diagnostics}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn blocks() {
    check(include_str!("cases/blocks.txt"), |_| String::new());
}

#[test]
fn language_blocks() {
    check(include_str!("cases/language.txt"), |_| String::new());
}

#[test]
fn resources() {
    check(include_str!("cases/resources.txt"), |_| String::new());
}

#[test]
fn overrides() {
    check(include_str!("cases/overrides.txt"), |_| String::new());
}

#[test]
fn modules() {
    check(include_str!("cases/modules.txt"), |_| String::new());
}

#[test]
fn several_errors() {
    check(include_str!("cases/several_errors.txt"), |_| String::new());
}

#[test]
fn constants() {
    check(include_str!("cases/constants.txt"), |_| String::new());
}

#[test]
fn providers() {
    check(include_str!("cases/providers.txt"), |config| {
        let resources = config.modules.values().flat_map(|module| module.resources.values());
        resources.map(|block| show_provider(&block.provider)).collect()
    });
}
