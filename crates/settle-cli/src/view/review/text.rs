//! The summary for a terminal. It grows with the number of causes, and hardly with that of objects.

use std::fmt::Write;

use settle_engine::{Causes, Change, Plan};

use super::addresses::{by_block, of_changes};
use super::digest::{Digest, Entry, Fold, Loss};
use super::phrases::plain;
use crate::style::{BOLD, CYAN, GREEN, GREY, PLAIN, RED, YELLOW, paint};
use crate::view::change::sign;
use crate::view::wording::counted;

const WIDTH: usize = 110;
const MOST_LOSSES_NAMED: usize = 25;
const MOST_LOSS_ROWS: usize = 12;
const MOST_KEYS: usize = 3;
/// For edits, and again for drift. Further causes get one line each, and then only a count.
const MOST_IN_FULL: usize = 6;
const MOST_CAUSES: usize = 20;
const MOST_LINES: usize = 3;

pub fn render(plan: &Plan, causes: &Causes) -> String {
    let (digest, mut text) = (Digest::new(plan, causes), String::new());
    if digest.loss_count() > 0 {
        let _ = writeln!(text, "\n{} ({})", paint(RED.bold(), "Destroys and replacements"), digest.loss_count());
    }
    for loss in losses(&digest) {
        let _ = writeln!(text, "  {} {}  {GREY}# {}{GREY:#}", sign(loss.action), loss.addresses, loss.reason);
    }
    let (edits, drift) = digest.entries.split_at(digest.entries.partition_point(|it| !it.cause.kind.is_drift()));
    write_entries(&mut text, &paint(BOLD, "Causes"), edits);
    write_entries(&mut text, &paint(CYAN.bold(), "Drift"), drift);
    for (position, note) in digest.notes.iter().enumerate() {
        let _ =
            writeln!(text, "{}{} ({})", if position == 0 { "\n" } else { "" }, paint(BOLD, note.heading), note.count);
        for line in first_lines(&note.lines, MOST_LINES + 2, "line") {
            let _ = writeln!(text, "  {line}");
        }
    }
    let _ = writeln!(text, "\n{}", digest.closing);
    text
}

fn losses(digest: &Digest<'_>) -> Vec<Loss> {
    if digest.loss_count() <= MOST_LOSSES_NAMED {
        return digest.losses(Fold::Exactly, usize::MAX);
    }
    let rows = |fold| digest.losses(fold, 2 * MOST_KEYS);
    let fitting = [Fold::Block, Fold::Type].into_iter().map(rows).find(|rows| rows.len() <= MOST_LOSS_ROWS);
    fitting.unwrap_or_else(|| rows(Fold::Modules))
}

fn write_entries(text: &mut String, heading: &str, entries: &[Entry<'_>]) {
    if !entries.is_empty() {
        let _ = writeln!(text, "\n{heading}");
    }
    for entry in entries.iter().take(MOST_IN_FULL) {
        let _ = writeln!(text, "{:>3}. {}", entry.number, paint(BOLD, &entry.title));
        let mut lines = entry.alternatives(MOST_LINES - 1);
        lines.extend(first_lines(&entry.differences, MOST_LINES, "difference").iter().map(|line| signed(line)));
        lines.push(entry.tally.clone());
        lines.extend(blocks("in", &entry.direct).into_iter().chain(blocks("then", &entry.following)));
        for line in lines {
            let _ = writeln!(text, "     {line}");
        }
    }
    for entry in entries.iter().take(MOST_CAUSES).skip(MOST_IN_FULL) {
        let _ = writeln!(text, "{:>3}. {}  {GREY}# {}{GREY:#}", entry.number, paint(BOLD, &entry.title), entry.tally);
    }
    if let Some(rest @ [_, ..]) = entries.get(MOST_CAUSES..) {
        let objects = rest.iter().flat_map(|entry| entry.direct.iter().chain(&entry.following));
        let objects: std::collections::HashSet<_> = objects.map(|change| &change.address).collect();
        let (causes, objects) = (counted(rest.len(), "more cause"), counted(objects.len(), "object"));
        let _ = writeln!(text, "     and {causes} of {objects}: `show -html` has them all");
    }
}

/// A line of a difference, with its sign in colour.
pub fn signed(line: &str) -> String {
    let style = [('+', GREEN), ('-', RED), ('~', YELLOW)].into_iter().find(|(sign, _)| line.starts_with(*sign));
    let (style, (sign, rest)) = style.map_or((PLAIN, ("", line)), |(_, style)| (style, line.split_at(1)));
    format!("{}{rest}", paint(style, sign))
}

pub(super) fn first_lines(lines: &[String], most: usize, noun: &str) -> Vec<String> {
    if lines.len() <= most.saturating_add(1) {
        return lines.to_vec();
    }
    [&lines[..most], &[format!("and {}", counted(lines.len() - most, &format!("more {noun}")))]].concat()
}

/// As many blocks as fit one line, the largest first.
fn blocks(word: &str, changes: &[&Change]) -> Option<String> {
    let mut blocks = by_block(changes.iter().copied());
    blocks.sort_by_key(|block| std::cmp::Reverse(block.len()));
    let module = &changes.first()?.address.instance.module;
    let is_shared =
        blocks.len() > 1 && module.is_called() && changes.iter().all(|it| it.address.instance.module == *module);
    let prefix = if is_shared { plain(&module.to_string()) } else { String::new() };
    let mut names = blocks.iter().map(|block| {
        let name = of_changes(block, MOST_KEYS);
        name.strip_prefix(&format!("{prefix}.")).map(str::to_owned).unwrap_or(name)
    });
    let (mut line, mut shown) = (format!("{prefix}{}{}", if is_shared { ": " } else { "" }, names.next()?), 1);
    for name in names {
        if line.len() + name.len() > WIDTH - 20 {
            line += &format!(" and {}", counted(blocks.len() - shown, "more block"));
            break;
        }
        line += &format!(", {name}");
        shown += 1;
    }
    Some(paint(GREY, format!("{word} {line}")))
}
