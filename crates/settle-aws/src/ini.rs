//! The syntax of AWS's shared files, as the SDK for Go reads it. A line that means nothing is skipped.

use std::collections::BTreeMap;

/// A setting within another has both names, as in `s3.endpoint_url`.
pub(crate) type Section = BTreeMap<String, String>;
pub(crate) type Sections = BTreeMap<String, Section>;

const BLANKS: [char; 2] = [' ', '\t'];
const COMMENT_MARKS: [char; 2] = ['#', ';'];

/// Sections of one name are joined, and the later of two settings wins.
pub(crate) fn parse(text: &str) -> Sections {
    let (mut sections, mut current, mut last_key) = (Sections::new(), None, None::<String>);
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with(COMMENT_MARKS)) {
        if let Some(name) = heading(line) {
            (current, last_key) = (Some(sections.entry(name).or_default()), None);
            continue;
        }
        let Some(section) = &mut current else { continue };
        let is_indented = line.starts_with(BLANKS);
        let above = last_key.as_ref().filter(|_| is_indented);
        let parent = above.filter(|key| section.get(*key).is_some_and(String::is_empty));
        match (setting(if is_indented { line } else { without_comment(line) }), parent) {
            (Some((key, value)), Some(parent)) => {
                section.insert(format!("{parent}.{key}"), value.to_owned());
            }
            (Some((key, value)), None) => {
                let value = if is_indented { without_comment(value).trim() } else { value };
                section.insert(key.clone(), value.to_owned());
                last_key = Some(key);
            }
            (None, Some(_)) => {}
            (None, None) => {
                if let Some(continued) = above.and_then(|key| section.get_mut(key)) {
                    continued.extend(["\n", line.trim_start()]);
                }
            }
        }
    }
    sections
}

fn heading(line: &str) -> Option<String> {
    let name = line.split(COMMENT_MARKS).next()?.trim().strip_prefix('[')?.strip_suffix(']')?.trim();
    Some(match name.split_once(BLANKS) {
        Some((kind, name)) => format!("{kind} {}", name.trim_start()),
        None => name.to_owned(),
    })
}

fn setting(line: &str) -> Option<(String, &str)> {
    let (key, value) = line.split_once(['=', ':'])?;
    let value = value.trim();
    let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    Some((key.trim().to_lowercase(), unquoted.unwrap_or(value)))
}

/// A mark starts a comment only after a blank, since a secret may have one in it.
fn without_comment(text: &str) -> &str {
    let mut heads = text.match_indices(COMMENT_MARKS).map(|(at, _)| &text[..at]);
    heads.find(|head| head.ends_with(BLANKS)).unwrap_or(text)
}
