//! Addresses that share one remote object, at plan time and at verification.

use std::collections::BTreeMap;

use settle_address::{Mode, ProviderInstance};
use settle_converge::{Claim, Wish, contested_argument, shared_objects};
use settle_state::ObjectAddress;
use settle_syntax::{Diagnostic, Severity};
use settle_value::{Path, Value};

use crate::Engine;
use crate::walk::Walk;

pub(crate) struct Owner<'a> {
    pub address: &'a ObjectAddress,
    pub provider: &'a ProviderInstance,
    pub claim: Claim,
    /// What it plans the object to be. Null if it is being deleted.
    pub wish: Value,
}

impl Engine {
    /// A provider that takes no settings reaches no API, so equal objects of its are a coincidence.
    pub(crate) fn may_share_objects(&self, address: &ObjectAddress, provider: &ProviderInstance) -> bool {
        let settings = self.catalog.0.get(&provider.config.source).map(|schemas| schemas.provider());
        let has_settings = settings.is_some_and(|block| !block.attributes.is_empty() || !block.blocks.is_empty());
        self.setup.converge && has_settings && address.instance.resource.mode == Mode::Managed
    }

    /// The groups of owners that have one object.
    pub(crate) fn co_owners<'o, 'a>(&self, owners: &'o [Owner<'a>]) -> Vec<Vec<&'o Owner<'a>>> {
        let mut by_type: BTreeMap<_, Vec<&Owner<'_>>> = BTreeMap::new();
        for owner in owners {
            by_type.entry((owner.provider, &owner.address.instance.resource.type_name)).or_default().push(owner);
        }
        let mut groups = Vec::new();
        for alike in by_type.into_values() {
            let claims: Vec<Claim> = alike.iter().map(|owner| owner.claim.clone()).collect();
            groups
                .extend(shared_objects(&claims).into_iter().map(|group| group.into_iter().map(|i| alike[i]).collect()));
        }
        groups
    }
}

impl Walk<'_> {
    /// An error if the owners want different things of their object and `is_sure` that it is one. Else a warning.
    pub(crate) fn judge_owners(&self, owners: &[&Owner<'_>], is_sure: bool) -> Diagnostic {
        let declared = |owner: &Owner<'_>| self.engine.declared(&owner.address.instance.path());
        let configured = |owner: &Owner<'_>| self.arguments(&self.instance(&owner.address.instance)?).ok();
        let configs: Vec<(Value, &Value)> = owners.iter().filter_map(|it| Some((configured(it)?, &it.wish))).collect();
        let wishes: Vec<Wish<'_>> = configs.iter().map(|(config, planned)| Wish { config, planned }).collect();
        let contested = wishes.windows(2).find_map(|pair| contested_argument(pair[0], pair[1]));
        let names = owners.iter().map(|owner| owner.address.to_string()).collect::<Vec<_>>().join(", ");
        let object = owners
            .iter()
            .find_map(|owner| owner.claim.sure_id.as_ref())
            .map_or_else(String::new, |id| format!(" ({id})"));
        let manage = if is_sure { "manage" } else { "may manage" };
        let diagnostic = match contested {
            Some(argument) => Diagnostic::new(
                if is_sure { Severity::Error } else { Severity::Warning },
                format!("{names} {manage} one remote object{object}, and want different values for `{argument}`"),
            )
            .detail("The configuration is at fault: each write undoes the others, and deleting one deletes the object of all.")
            .help("merge them into one resource; settle forgets the removed ones and keeps the object"),
            None => Diagnostic::warning(format!("{names} {manage} one remote object{object}"))
                .detail("They agree for now. Once they differ, each write will undo the others.")
                .help("keep one of them; settle forgets the removed ones and keeps the object"),
        };
        let path = contested.map(Path::attribute).unwrap_or_default();
        let places =
            owners.iter().filter_map(|owner| Some((declared(owner)?.bound.body.span_of(&path), owner.address)));
        places.take(20).fold(diagnostic, |diagnostic, (span, address)| diagnostic.label(span, address.to_string()))
    }
}
