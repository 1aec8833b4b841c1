//! `settle providers`: which module needs which provider.

use std::collections::{BTreeMap, BTreeSet};

use settle_address::{ModulePath, ProviderSource};
use settle_config::{Config, Module, VersionConstraint, provider_requirements};

use crate::arguments::TestFolder;
use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};
use crate::command::test;

pub async fn run(context: &Context, test_folder: &TestFolder) -> CommandResult {
    let (config, tests) = test::with_config(context, test_folder)?;
    let in_state = BTreeSet::from_iter(context.read_state(&config).await?.provider_sources());
    let mut text = String::from("\nProviders required by configuration:\n.\n");
    write_branches(&config, &ModulePath::default(), "", &mut text);
    let own = provider_requirements([&config]);
    let mut of_tests = provider_requirements(tests.configs());
    of_tests.retain(|source, _| !own.contains_key(source));
    if !of_tests.is_empty() {
        text += "\nProviders required by tests:\n";
        text.extend(of_tests.keys().map(|source| format!("\n    provider[{source}]\n")));
    }
    if !in_state.is_empty() {
        text += "\nProviders required by state:\n";
        text.extend(in_state.iter().map(|source| format!("\n    provider[{source}]\n")));
    }
    context.terminal.print_data(text + "\n")?;
    Ok(Exit::Success)
}

fn write_branches(config: &Config, path: &ModulePath, indent: &str, text: &mut String) {
    let Some(module) = config.modules.get(path) else { return };
    let providers =
        needs(module).into_iter().map(|(source, versions)| (format!("provider[{source}] {versions}"), None));
    let calls = module.calls.keys().map(|name| (format!("module.{name}"), Some(path.child(name))));
    let mut branches = providers.chain(calls).peekable();
    while let Some((label, child)) = branches.next() {
        let (fork, stem) = if branches.peek().is_some() { ("├── ", "│   ") } else { ("└── ", "    ") };
        *text += &format!("{indent}{fork}{}\n", label.trim_end());
        if let Some(child) = child {
            write_branches(config, &child, &format!("{indent}{stem}"), text);
        }
    }
}

fn needs(module: &Module) -> BTreeMap<&ProviderSource, VersionConstraint> {
    let declared = module.required_providers.values();
    let mut needs: BTreeMap<_, _> = declared.map(|it| (&it.source, VersionConstraint::all_of(&it.versions))).collect();
    let configured = module.providers.iter().map(|block| &block.address.source);
    for source in configured.chain(module.resources.values().map(|block| &block.provider.config.source)) {
        needs.entry(source).or_default();
    }
    needs
}
