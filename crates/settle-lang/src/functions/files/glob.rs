//! The patterns of `fileset`: `*`, `?`, `[a-z]`, `{a,b}` and `**`. Only folders that can match are read.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use settle_sys::paths::NATIVE;

use crate::functions::limits::check_element_count;
use crate::functions::paths::absolute;

const MOST_ALTERNATIVES: usize = 4096;

enum Segment {
    Name(String),
    Wildcard(Regex),
    AnyFolders,
}

/// The regular files that match, relative to `folder`. That starts from `root`, and is itself a pattern.
pub(super) fn matching_files(root: &Path, folder: &str, pattern: &str) -> Result<Vec<String>, String> {
    let mut search = Search::default();
    let (volume, within) = NATIVE.split_volume(folder);
    let start = if NATIVE.is_absolute(folder) { PathBuf::from(format!("{volume}/")) } else { root.to_owned() };
    for alternative in alternatives(&clean(&format!("./{within}/{pattern}")))? {
        search.visit(&start, &alternative.split('/').map(segment).collect::<Result<Vec<_>, _>>()?)?;
    }
    let folder = absolute(root, folder);
    Ok(search.found.iter().map(|path| relative(&folder, &clean(&path.to_string_lossy()))).collect())
}

/// On Windows a backslash so comes between parts, and escapes nothing.
fn clean(path: &str) -> String {
    NATIVE.with_slashes(&NATIVE.clean(path))
}

fn relative(folder: &str, path: &str) -> String {
    let [from, to] = [folder, path].map(|path| path.split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>());
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let parts: Vec<&str> = from[shared..].iter().map(|_| "..").chain(to[shared..].iter().copied()).collect();
    clean(&parts.join("/"))
}

/// The patterns without braces that `pattern` stands for.
fn alternatives(pattern: &str) -> Result<Vec<String>, String> {
    let (mut pending, mut plain) = (vec![pattern.to_owned()], Vec::new());
    while let Some(pattern) = pending.pop() {
        match first_choice(&pattern)?.as_slice() {
            cuts @ [open, .., close] => {
                let choices = cuts.windows(2).map(|pair| &pattern[pair[0] + 1..pair[1]]);
                pending.extend(choices.map(|choice| [&pattern[..*open], choice, &pattern[close + 1..]].concat()));
            }
            _ => plain.push(pattern),
        }
        if pending.len() + plain.len() > MOST_ALTERNATIVES {
            return Err(format!("the pattern has more than the limit of {MOST_ALTERNATIVES} alternatives"));
        }
    }
    Ok(plain)
}

/// The offsets of the first `{`, of its commas and of its `}`.
fn first_choice(pattern: &str) -> Result<Vec<usize>, String> {
    let (mut cuts, mut depth) = (Vec::new(), 0_usize);
    let mut bytes = pattern.bytes().enumerate();
    while let Some((offset, byte)) = bytes.next() {
        depth += usize::from(byte == b'{');
        match byte {
            b'\\' => drop(bytes.next()),
            b'{' | b',' if depth == 1 => cuts.push(offset),
            b'}' if depth == 1 => return Ok([cuts, vec![offset]].concat()),
            // Without a `{` it stands for itself, as in Terraform.
            b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    if depth == 0 { Ok(cuts) } else { Err("the pattern has a `{` without a `}`".to_owned()) }
}

fn segment(text: &str) -> Result<Segment, String> {
    if text == "**" {
        return Ok(Segment::AnyFolders);
    }
    if !text.contains(['*', '?', '[', '\\']) {
        return Ok(Segment::Name(text.to_owned()));
    }
    let invalid = || format!("`{text}` is not a valid pattern");
    let escaped = |character: char| format!("\\x{{{:x}}}", u32::from(character));
    let (mut source, mut is_in_class) = (String::new(), false);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        source += &match (character, is_in_class) {
            ('\\', _) => escaped(characters.next().ok_or_else(invalid)?),
            ('*', false) => ".*".to_owned(),
            ('?', false) => ".".to_owned(),
            ('[', false) => {
                is_in_class = true;
                if characters.next_if(|next| matches!(next, '^' | '!')).is_some() { "[^" } else { "[" }.to_owned()
            }
            (']', true) | ('-', true) => {
                is_in_class = character == '-';
                character.to_string()
            }
            _ => escaped(character),
        };
    }
    Regex::new(&format!("(?s)^{source}$")).map(Segment::Wildcard).map_err(|_| invalid())
}

#[derive(Default)]
struct Search {
    found: Vec<PathBuf>,
    /// The real paths of the links that led here, to notice one that leads in a circle.
    links: Vec<PathBuf>,
}

impl Search {
    fn visit(&mut self, path: &Path, segments: &[Segment]) -> Result<(), String> {
        let Some((segment, rest)) = segments.split_first() else {
            self.found.extend(path.is_file().then(|| path.to_owned()));
            return check_element_count(self.found.len());
        };
        // What cannot be listed holds no matches.
        let entries = || fs::read_dir(path).into_iter().flatten().flatten();
        match segment {
            Segment::Name(name) if name == "." => self.visit(path, rest),
            Segment::Name(name) => {
                let next = path.join(name);
                if next.exists() { self.visit(&next, rest) } else { Ok(()) }
            }
            Segment::Wildcard(regex) => entries()
                .filter(|entry| regex.is_match(&entry.file_name().to_string_lossy()))
                .try_for_each(|entry| self.visit(&entry.path(), rest)),
            Segment::AnyFolders if !path.is_dir() => Ok(()),
            Segment::AnyFolders => {
                self.visit(path, rest)?;
                for entry in entries() {
                    match entry.path() {
                        folder if folder.is_dir() => self.descend(&folder, segments)?,
                        file if rest.is_empty() => self.visit(&file, rest)?,
                        _ => {}
                    }
                }
                Ok(())
            }
        }
    }

    fn descend(&mut self, folder: &Path, segments: &[Segment]) -> Result<(), String> {
        if !folder.is_symlink() {
            return self.visit(folder, segments);
        }
        let Some(target) = folder.canonicalize().ok().filter(|target| !self.links.contains(target)) else {
            return Ok(());
        };
        self.links.push(target);
        self.visit(folder, segments)?;
        self.links.pop();
        Ok(())
    }
}
