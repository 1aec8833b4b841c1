//! The principals that a run has just made. Other services refuse them for a while, each in words of its own.

use std::cell::{RefCell, RefMut};
use std::collections::VecDeque;

use settle_converge::{mentions, texts_in};
use settle_provider::Problem;
use settle_value::Value;
use tokio::time::Instant;

use super::Subject;

/// The attributes by which others name a principal.
const NAMES: [&str; 9] =
    ["id", "arn", "iam_arn", "name", "email", "client_id", "object_id", "principal_id", "s3_canonical_user_id"];

/// What an error calls a principal, just before its name.
const WORDS: [&str; 8] = ["principal", "account", "identity", "member", "role", "user", "grantee", "assignee"];

struct Name {
    made: Instant,
    text: String,
    /// Its type is known to be a principal's.
    is_sure: bool,
}

/// The names of new objects, oldest first.
#[derive(Default)]
pub(crate) struct Principals(RefCell<VecDeque<Name>>);

impl Subject<'_> {
    fn recent_names(&self) -> RefMut<'_, VecDeque<Name>> {
        let mut names = self.runtime.principals.0.borrow_mut();
        while names.pop_front_if(|name| name.made.elapsed() > self.runtime.settings.budgets.lag).is_some() {}
        names
    }

    pub(super) fn note_principal(&self, created: &Value) {
        if !self.connection.build.is_remote() {
            return;
        }
        // An Azure resource of any type may come with a principal of its own.
        let identities = created.get("identity").and_then(Value::items).unwrap_or_default();
        let own = identities.iter().filter_map(|identity| Some((identity.get("principal_id")?, true)));
        let is_sure = self.runtime.settings.is_principal(&self.ty.name);
        let values = NAMES.iter().filter_map(|name| Some((created.get(name)?, is_sure))).chain(own);
        let name = |(value, is_sure): (&Value, bool)| {
            let text = value.as_str().filter(|text| !text.is_empty())?.to_owned();
            Some(Name { made: Instant::now(), text, is_sure })
        };
        self.recent_names().extend(values.filter_map(name));
    }

    /// An object of another type counts if the error speaks of a principal, and quotes its name.
    pub(super) fn names_new_principal(&self, config: &Value, problems: &[Problem]) -> bool {
        if !self.follows_change {
            return false;
        }
        let complains_of = |name: &str| {
            let mut texts = problems.iter().flat_map(|problem| [&problem.summary, &problem.detail]);
            let is_about = |text: &String| {
                let words: Vec<&str> = text.split_whitespace().collect();
                let is_principal = |word: &str| WORDS.contains(&word.trim_end_matches(':').to_lowercase().as_str());
                words.windows(2).any(|pair| is_principal(pair[0]) && mentions(pair[1], name))
            };
            texts.any(|text| text.contains(name) && is_about(text))
        };
        let (arguments, names) = (texts_in(config), self.recent_names());
        let mut suspects = names.iter().filter(|name| name.is_sure || complains_of(&name.text));
        suspects.any(|name| arguments.iter().any(|argument| mentions(argument, &name.text)))
    }
}
