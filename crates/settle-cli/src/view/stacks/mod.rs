//! Several stacks as a person reads them. Only the last lines have the words that tools look for.

pub mod plan;
pub mod verdict;

use std::fmt::Write;

use settle_engine::Counts;

use crate::style::{BOLD, paint};

pub fn heading(stack: &str) -> String {
    format!("\n{}\n", paint(BOLD.underline(), format!("Stack {stack}")))
}

/// A row for each stack. Further lines of a row stand below it.
fn table<'a>(rows: impl Iterator<Item = (&'a str, String)>) -> String {
    let rows: Vec<_> = rows.collect();
    let Some(width) = rows.iter().map(|(name, _)| name.chars().count()).max() else { return String::new() };
    let mut text = format!("\n{}\n", paint(BOLD, "Stacks:"));
    for (name, row) in rows {
        let _ = writeln!(text, "  {name:width$}  {}", row.trim_end().replace('\n', "\n  "));
    }
    text
}

/// As in `adds 2, destroys 1`. The words are for imports, creates, updates, deletes, forgets and actions.
fn deeds(
    Counts { imported, added, changed, destroyed, forgotten, invoked }: Counts,
    words: [&str; 6],
) -> Option<String> {
    let counts = words.into_iter().zip([imported, added, changed, destroyed, forgotten, invoked]);
    let parts: Vec<String> =
        counts.filter(|(_, count)| *count > 0).map(|(word, count)| format!("{word} {count}")).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}
