//! Counts and lists in running text.

use std::fmt::Display;

/// `1 object` or `3 objects`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few items with commas between them, and how many are left out.
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const MOST_LISTED: usize = 5;
    let mut items = items.into_iter();
    let first = items.by_ref().take(MOST_LISTED).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => first,
        rest => format!("{first} and {rest} more"),
    }
}
