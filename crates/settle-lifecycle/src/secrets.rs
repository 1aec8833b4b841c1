//! Keeps sensitive values out of text that the engine did not write, such as a provider's errors.

use std::cell::RefCell;
use std::collections::BTreeSet;

use settle_value::{Data, Str, Value};

/// Hiding a shorter string would garble ordinary words.
const SHORTEST: usize = 4;
/// A longer secret is a document, and not an address or a token.
const LONGEST_ADDRESS: usize = 2048;

#[derive(Default)]
pub(crate) struct Secrets(RefCell<BTreeSet<Str>>);

impl Secrets {
    /// Remembers the marked strings within a value.
    pub fn learn(&self, value: &Value) {
        self.learn_within(value, false);
    }

    fn learn_within(&self, value: &Value, is_marked: bool) {
        let is_marked = is_marked || !value.marks().is_empty();
        match value.data() {
            Data::String(text) if is_marked && text.len() >= SHORTEST => drop(self.0.borrow_mut().insert(text.clone())),
            _ if is_marked || !value.deep_marks().is_empty() => {
                value.children().for_each(|(_, child)| self.learn_within(child, is_marked));
            }
            _ => {}
        }
    }

    /// Whether a piece of an address holds a secret or is a piece of one, in any case of letters.
    pub fn overlap(&self, piece: &str) -> bool {
        let piece = piece.to_ascii_lowercase();
        self.0.borrow().iter().filter(|secret| secret.len() <= LONGEST_ADDRESS).any(|secret| {
            let secret = secret.to_ascii_lowercase();
            let is_within = match piece.len() {
                SHORTEST.. => secret.contains(&piece),
                _ => secret.split('/').any(|segment| segment == piece),
            };
            is_within || piece.contains(&secret)
        })
    }

    pub fn hide(&self, text: String) -> String {
        let known = self.0.borrow();
        let mut secrets: Vec<String> = Vec::new();
        for secret in known.iter() {
            // APIs echo requests, where a secret is escaped as JSON.
            let mut escaped = String::new();
            settle_value::json::write_string(secret, &mut escaped);
            let forms = [&**secret, &escaped[1..escaped.len() - 1]];
            secrets.extend(forms.into_iter().filter(|form| text.contains(form)).map(str::to_owned));
        }
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets.iter().fold(text, |text, secret| text.replace(secret, "(sensitive value)"))
    }
}
