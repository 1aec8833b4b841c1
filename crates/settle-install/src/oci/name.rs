//! The names of repositories and tags.

use std::fmt;

use regex::Regex;
use url::Url;

pub const DOCKER_HUB: &str = "docker.io";

#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct RepositoryName {
    /// With its port, as it was written.
    pub registry: String,
    /// Empty in a prefix that stands for the whole registry.
    pub path: String,
}

impl RepositoryName {
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_prefix(text).filter(|name| !name.path.is_empty())
    }

    pub fn parse_prefix(text: &str) -> Option<Self> {
        const PART: &str = "[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*";
        let (registry, path) = text.split_once('/').map_or((text, None), |(registry, path)| (registry, Some(path)));
        let is_host = !registry.contains(['@', '?', '#', '\\']) && Url::parse(&format!("https://{registry}")).is_ok();
        (is_host && path.is_none_or(|path| fits(&format!("{PART}(/{PART})*"), path)))
            .then(|| Self { registry: registry.into(), path: path.unwrap_or_default().into() })
    }

    /// How many parts of this name `prefix` spells out, the registry among them. None if it is for others.
    pub fn parts_in(&self, prefix: &Self) -> Option<usize> {
        let parts = prefix.path.split('/').filter(|part| !part.is_empty());
        let is_prefix = parts.clone().eq(self.path.split('/').take(parts.clone().count()));
        (is_prefix && self.registry.eq_ignore_ascii_case(&prefix.registry)).then(|| 1 + parts.count())
    }
}

pub fn is_tag(text: &str) -> bool {
    fits("[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}", text)
}

fn fits(pattern: &str, text: &str) -> bool {
    Regex::new(&format!("^{pattern}$")).is_ok_and(|pattern| pattern.is_match(text))
}

impl fmt::Display for RepositoryName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.registry, self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_counts_in_whole_parts() {
        let name = RepositoryName::parse("a.test:5000/team/net").unwrap();
        let parts = |prefix| name.parts_in(&RepositoryName::parse_prefix(prefix).unwrap());
        assert_eq!(["a.test:5000", "a.test:5000/team", "a.test:5000/team/net"].map(parts), [1, 2, 3].map(Some));
        assert_eq!(["a.test", "a.test:5000/tea", "a.test:5000/team/net/more"].map(parts), [None; 3]);
        for text in ["a.test", "a.test/", "a.test/Net", "a.test/a/../b", "a.test/net:1", "me@a.test/net", "/net"] {
            assert_eq!(RepositoryName::parse(text), None, "{text}");
        }
    }
}
