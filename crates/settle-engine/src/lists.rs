//! Inline lists against the resources that are items of them, at plan time and at verification.

use std::collections::BTreeMap;

use settle_address::ResourceInstance;
use settle_state::ObjectAddress;
use settle_syntax::Diagnostic;
use settle_value::{Path, Value};

use crate::{Change, Run};

const MOST_PLACES: usize = 20;

/// An update that is planned, or that the next plan will have.
pub(crate) struct Rewrite<'a> {
    pub change: &'a Change,
    pub before: &'a Value,
    pub after: &'a Value,
}

impl Run {
    /// Reports each rewrite that takes the item of a `wanted` object out of a list, and returns the rivals of each.
    /// A list that has the item too, or that is left to others, is no rival.
    pub(crate) fn judge_lists<'a, 'c>(
        &self,
        rewrites: impl Iterator<Item = Rewrite<'a>>,
        wanted: impl Iterator<Item = (&'c Change, &'a Value)> + Clone,
    ) -> Vec<Vec<ResourceInstance>> {
        let type_of = |change: &Change| change.address.instance.resource.type_name.clone();
        let mut by_type: BTreeMap<_, Vec<Rewrite<'a>>> = BTreeMap::new();
        rewrites.for_each(|rewrite| by_type.entry(type_of(rewrite.change)).or_default().push(rewrite));
        let mut fights: BTreeMap<(&ObjectAddress, &str), Vec<&ObjectAddress>> = BTreeMap::new();
        for (holder_type, rewrites) in &by_type {
            for rule in self.runtime.settings.lists_of(holder_type) {
                let mut removals: BTreeMap<_, Vec<_>> = BTreeMap::new();
                for Rewrite { change, before, after } in rewrites {
                    if let Some((removes, link)) = rule.removal(before, after).zip(rule.link_of_holder(before)) {
                        removals.entry((&change.provider, link)).or_default().push((&change.address, removes));
                    }
                }
                for (change, entry) in wanted.clone().take_while(|_| !removals.is_empty()) {
                    let Some(link) = rule.link_of_entry(&type_of(change), entry) else { continue };
                    let holders = removals.get(&(&change.provider, link)).into_iter().flatten();
                    for (holder, _) in holders.filter(|(_, removes)| removes(entry)) {
                        fights.entry((holder, &rule.list)).or_default().push(&change.address);
                    }
                }
            }
        }
        let judge = |((holder, list), entries): ((&ObjectAddress, &str), Vec<&ObjectAddress>)| {
            self.runtime.report(self.fight_over_list(holder, list, &entries));
            [holder].into_iter().chain(entries).map(|address| address.instance.clone()).collect()
        };
        fights.into_iter().map(judge).collect()
    }

    fn fight_over_list(&self, holder: &ObjectAddress, list: &str, entries: &[&ObjectAddress]) -> Diagnostic {
        let names = entries.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        let error = Diagnostic::error(format!("{holder} claims all of `{list}`, and so would remove {names}"))
            .detail("The configuration is at fault: each apply would remove what the one before it has added.")
            .help(format!(
                "keep all items in one place, or add `lifecycle {{ ignore_changes = [{list}] }}` to {holder}"
            ));
        let places =
            [(holder, Path::attribute(list))].into_iter().chain(entries.iter().map(|it| (*it, Path::default())));
        places.take(MOST_PLACES).fold(error, |error, (address, path)| {
            let span = self.program.declared(&address.instance.path()).map(|it| it.bound.body.span_of(&path));
            span.into_iter().fold(error, |error, span| error.label(span, address.to_string()))
        })
    }
}
