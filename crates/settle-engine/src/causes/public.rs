//! The strings and numbers that may be quoted from the source, since the full plan prints them too.

use std::collections::HashSet;

use settle_config::Module;
use settle_value::Value;

use super::question::text_of;
use crate::{Action, Plan};

pub(super) struct Public(HashSet<String>);

impl Public {
    pub fn of(plan: &Plan, root: &Module) -> Self {
        let mut open = HashSet::new();
        for change in plan.changes.iter().filter(|change| change.action != Action::NoOp) {
            let address = &change.address.instance;
            let keys = address.module.0.iter().map(|(_, key)| key).chain([&address.key]);
            open.extend(keys.filter_map(|key| text_of(&key.to_value()?)));
            if change.before.is_null() {
                add_open_texts(&change.after, &mut open);
            } else if !change.after.is_null() {
                change.differences().iter().for_each(|difference| add_open_texts(&difference.after, &mut open));
            }
        }
        for file in plan.files_read.keys() {
            let tails = file.match_indices('/').flat_map(|(at, _)| [&file[at..], &file[at + 1..]]);
            open.extend(tails.map(str::to_owned).chain([file.clone(), format!("/{file}")]));
        }
        for change in plan.changes.iter().chain(&plan.drift) {
            [&change.before, &change.after].into_iter().for_each(|side| remove_secrets(side, false, &mut open));
        }
        for (name, value) in &plan.variables {
            remove_secrets(value, root.variables.get(name).is_some_and(|variable| variable.sensitive), &mut open);
        }
        for output in plan.outputs.values() {
            remove_secrets(&output.before, output.was_sensitive, &mut open);
            remove_secrets(&output.after, output.is_sensitive, &mut open);
        }
        Self(open)
    }

    pub fn has(&self, text: &str) -> bool {
        self.0.contains(text)
    }
}

fn add_open_texts(value: &Value, open: &mut HashSet<String>) {
    if value.marks().is_empty() {
        open.extend(text_of(value));
        value.children().for_each(|(_, child)| add_open_texts(child, open));
    }
}

fn remove_secrets(value: &Value, is_within_secret: bool, open: &mut HashSet<String>) {
    let is_secret = is_within_secret || !value.marks().is_empty();
    if is_secret && let Some(text) = text_of(value) {
        open.remove(&text);
    }
    value.children().for_each(|(_, child)| remove_secrets(child, is_secret, open));
}
