//! The summary for a pull request. All that comes from the plan stands in code, where nothing is markup or a mention.

use std::fmt::Write;

use settle_engine::{Causes, Plan};

use super::digest::{Digest, Entry, Fold, Loss, rows};
use super::phrases::clipped;
use super::text::first_lines;
use crate::style::without_colour;
use crate::view::wording::counted;

/// GitHub takes 65,536 code points in the body of a pull request, and no fewer in a comment. Bytes are never fewer than
/// those, and the rest is room for what a pipeline adds.
const MOST_BYTES: usize = 60_000;
/// For the sentence that says what was left out.
const RESERVE: usize = 500;
const LONGEST_LINE: usize = 400;
const MOST_LINES: usize = 20;
const MOST_KEYS: usize = 10;

pub fn render(plan: &Plan, causes: &Causes) -> String {
    let digest = Digest::new(plan, causes);
    let mut text = format!("{}\n", without_colour(&digest.closing));
    let mut left_out = Vec::new();
    write_losses(&mut text, &digest, &mut left_out);
    let mut notes = String::new();
    for note in &digest.notes {
        let with = |most| {
            format!(
                "\n### {} ({})\n\n{}",
                note.heading,
                note.count,
                fenced("text", &first_lines(&note.lines, most, "line"))
            )
        };
        let full = with(MOST_LINES);
        notes += &if full.len() < MOST_BYTES / 30 { full } else { with(2) };
    }
    let (mut shown, mut heading) = (0, "");
    for entry in &digest.entries {
        let own = if entry.cause.kind.is_drift() { "\n### Drift\n" } else { "\n### Causes\n" };
        let section = format!("{}{}", if own == heading { "" } else { own }, section(entry));
        if text.len() + section.len() + notes.len() + RESERVE > MOST_BYTES {
            break;
        }
        text += &section;
        (shown, heading) = (shown + 1, own);
    }
    let rest = &digest.entries[shown..];
    if !rest.is_empty() {
        let drift = rest.iter().filter(|entry| entry.cause.kind.is_drift()).count();
        let of_drift = if drift > 0 { format!(", {drift} of them drift") } else { String::new() };
        left_out.push(format!("{} of {}{of_drift}", counted(rest.len(), "cause"), digest.entries.len()));
    }
    text += &notes;
    if !left_out.is_empty() {
        let _ = writeln!(
            text,
            "\n**Left out to fit GitHub's limit:** {}. `settle show -html` has everything.",
            left_out.join("; ")
        );
    }
    text
}

/// They get more than half of the room, and are folded further before any is left out.
fn write_losses(text: &mut String, digest: &Digest<'_>, left_out: &mut Vec<String>) {
    if digest.loss_count() == 0 {
        return;
    }
    let room = MOST_BYTES * 3 / 5;
    let size = |loss: &Loss| loss.line().len().min(4 * LONGEST_LINE) + 1;
    let fits = |losses: &Vec<Loss>| losses.iter().map(size).sum::<usize>() < room;
    let is_whole = |losses: &Vec<Loss>| losses.iter().all(|loss| loss.line().len() <= LONGEST_LINE);
    let named = Some(digest.losses(Fold::Exactly, usize::MAX)).filter(is_whole);
    let folds = [(Fold::Nothing, 1), (Fold::Block, MOST_KEYS), (Fold::Block, 1), (Fold::Type, MOST_KEYS)];
    let mut forms = named.into_iter().chain(folds.into_iter().map(|(fold, keys)| digest.losses(fold, keys)));
    let losses = forms.find(fits).unwrap_or_else(|| digest.losses(Fold::Modules, MOST_KEYS));
    let sizes = losses.iter().scan(0, |sum, loss| {
        *sum += size(loss);
        Some(*sum)
    });
    let (shown, rest) = losses.split_at(sizes.take_while(|sum| *sum < room).count());
    let lines: Vec<String> = shown.iter().map(|loss| loss.line().trim_start().to_owned()).collect();
    let _ = write!(text, "\n### Destroys and replacements ({})\n\n{}", digest.loss_count(), fenced("diff", &lines));
    if !rest.is_empty() {
        let count = rest.iter().map(|loss| loss.count).sum();
        left_out.push(format!("the addresses of {} destroyed or replaced", counted(count, "more object")));
    }
}

fn section(entry: &Entry<'_>) -> String {
    let mut text = format!("\n**{}.** {}: {}\n", entry.number, code(&entry.title), entry.tally);
    let lines = [entry.alternatives(5), first_lines(&entry.differences, MOST_LINES / 2, "difference")].concat();
    if !lines.is_empty() {
        let _ = write!(text, "\n{}", fenced("diff", &lines));
    }
    let mut objects = first_lines(&rows(&entry.direct, MOST_KEYS), MOST_LINES, "block");
    if !entry.following.is_empty() {
        objects.push("# These follow:".to_owned());
        objects.extend(first_lines(&rows(&entry.following, MOST_KEYS), MOST_LINES, "block"));
    }
    let summary = counted(entry.size(), "object");
    let _ = write!(text, "\n<details><summary>{summary}</summary>\n\n{}\n</details>\n", fenced("text", &objects));
    text
}

/// A run of backticks that is longer than any in the text, and so cannot be closed by it.
fn delimiter(text: &str, shortest: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(shortest.max(longest + 1))
}

/// GitHub's parser takes no run of more than 80 backticks for a delimiter, so longer ones are broken up.
fn tamed(line: &str) -> String {
    clipped(line, LONGEST_LINE).replace(&"`".repeat(32), &format!("{}\\u0060", "`".repeat(31)))
}

fn code(text: &str) -> String {
    let text = tamed(text);
    let ticks = delimiter(&text, 1);
    if ticks.len() > 1 { format!("{ticks} {text} {ticks}") } else { format!("`{text}`") }
}

fn fenced(language: &str, lines: &[String]) -> String {
    let body: String = lines.iter().map(|line| tamed(line) + "\n").collect();
    let fence = delimiter(&body, 3);
    format!("{fence}{language}\n{body}{fence}\n")
}
