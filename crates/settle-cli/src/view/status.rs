//! What the state remembers of objects that did not settle.

use std::fmt::Write;

use jiff::Timestamp;
use settle_state::Notes;

use super::wording::listed;
use crate::style::{BOLD, YELLOW, paint};

pub fn render(notes: &Notes) -> String {
    let mut text = String::new();
    let mut entry = |address: String, status: &str, since: Timestamp, facts: String, next_step: &str| {
        let (address, status, since) =
            (paint(BOLD, address), paint(YELLOW.bold(), status), since.strftime("%F %T UTC"));
        let gap = if text.is_empty() { "" } else { "\n" };
        let _ = writeln!(text, "{gap}{address} is {status} since {since}\n  {facts}\n  {next_step}");
    };
    for (address, difference) in &notes.differences {
        let (status, next_step) = match difference.held {
            true => ("held", "Change its configuration, or write it once more with `settle apply -retry-held`."),
            false => ("pending", "The next apply writes it again."),
        };
        let facts = format!("After it was written, it still differed at {}.", listed(difference.paths()));
        entry(address.to_string(), status, difference.since, facts, next_step);
    }
    for (address, doubt) in &notes.doubts {
        let facts = format!("It may exist although the state does not have it: {}", doubt.cause);
        let next_step = "If it exists, import it. If not, run `settle status -clear` with its address, or `settle apply -retry-doubts`.";
        entry(address.to_string(), "in doubt", doubt.since, facts, next_step);
    }
    if text.is_empty() { "Nothing is held, pending or in doubt.\n".to_owned() } else { text }
}
