//! The principals that a run has just made. Other services refuse them for a while, each in words of its own.

use std::cell::RefCell;
use std::collections::VecDeque;

use settle_converge::{mentions, texts_in};
use settle_value::Value;
use tokio::time::Instant;

use super::Subject;

/// The attributes by which others name a principal.
const NAMES: [&str; 9] =
    ["id", "arn", "iam_arn", "name", "email", "client_id", "object_id", "principal_id", "s3_canonical_user_id"];

/// Each name with the time of its create, oldest first.
#[derive(Default)]
pub(crate) struct Principals(RefCell<VecDeque<(Instant, String)>>);

impl Subject<'_> {
    pub(super) fn note_principal(&self, created: &Value) {
        // An Azure resource of any type may come with a principal of its own.
        let identities = created.get("identity").and_then(Value::items).unwrap_or_default();
        let own = identities.iter().filter_map(|identity| identity.get("principal_id"));
        let is_principal = self.connection.build.is_remote() && self.runtime.settings.is_principal(&self.ty.name);
        let names = NAMES.iter().filter(|_| is_principal).filter_map(|name| created.get(name)).chain(own);
        let names = names.filter_map(Value::as_str).filter(|name| !name.is_empty());
        self.runtime.principals.0.borrow_mut().extend(names.map(|name| (Instant::now(), name.to_owned())));
    }

    pub(super) fn names_new_principal(&self, config: &Value) -> bool {
        let mut principals = self.runtime.principals.0.borrow_mut();
        while principals.pop_front_if(|(made, _)| made.elapsed() > self.runtime.settings.budgets.lag).is_some() {}
        if !self.follows_change || principals.is_empty() {
            return false;
        }
        texts_in(config).iter().any(|text| principals.iter().any(|(_, name)| mentions(text, name)))
    }
}
