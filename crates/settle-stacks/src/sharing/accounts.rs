//! Which provider configurations of different stacks reach the same objects.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use settle_address::ProviderSource;
use settle_lifecycle::{Account, Accounts};
use settle_value::Value;

use super::folder::Folder;

/// Settings that say how objects or requests are labelled, and not where they go.
const LABELS: [&str; 7] =
    ["default_labels", "default_tags", "ignore_tags", "max_retries", "retry_mode", "session_name", "user_agent"];

/// The provider, its settings without labels, and the folder if that may lead to other credentials.
type Key = (ProviderSource, Value, Option<PathBuf>);

/// Clones share one list.
#[derive(Clone, Default)]
pub struct AccountBook(Rc<RefCell<Vec<Key>>>);

impl AccountBook {
    /// For the pool of the stack in `folder`.
    pub fn accounts_of(&self, folder: &Path) -> Accounts {
        let (book, path) = (self.clone(), folder.to_owned());
        Box::new(move |source, config| {
            let (settings, folder) = (without_labels(&config.without_deep_marks()), Folder::new(&path));
            let is_local = folder.bears_on(&settings) || folder.bears_on_login(source);
            let number = |folder| book.number((source.clone(), settings.clone(), folder));
            Account { limits: number(None), objects: number(is_local.then(|| path.clone())) }
        })
    }

    fn number(&self, key: Key) -> usize {
        let mut keys = self.0.borrow_mut();
        keys.iter().position(|known| *known == key).unwrap_or_else(|| {
            keys.push(key);
            keys.len() - 1
        })
    }
}

fn without_labels(value: &Value) -> Value {
    match (value.entries(), value.items()) {
        (Some(entries), _) => {
            let kept = entries.iter().filter(|(name, _)| !LABELS.contains(&&***name));
            Value::object(kept.map(|(name, value)| (name.clone(), without_labels(value))))
        }
        (_, Some(items)) => Value::tuple(items.iter().map(without_labels)),
        _ => value.clone(),
    }
}
