//! The versions of modules and of `required_version`, which take more forms than those of providers.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use settle_syntax::Diagnostic;

use crate::version::{Operator, Prerelease, clauses, is_label, malformed_version, split_suffix, write_suffixes};

/// It may start with `v`, have any count of numbers, and leave out the `-` before a prerelease: `v1.2.3.4rc1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LooseVersion {
    /// As many as were written.
    numbers: Vec<u64>,
    prerelease: Prerelease,
    build: String,
}

/// Conditions that a version must all meet. The default has none. Unlike for a provider, `~> 1` has no upper end.
#[derive(Clone, Debug, Default)]
pub struct LooseConstraint {
    text: String,
    clauses: Vec<(LooseVersion, Operator)>,
}

impl LooseVersion {
    pub(crate) fn release(major: u64, minor: u64, patch: u64) -> Self {
        Self { numbers: vec![major, minor, patch], prerelease: Prerelease(String::new()), build: String::new() }
    }

    /// The major and the minor number.
    pub(crate) fn series(&self) -> (u64, u64) {
        (self.number(0), self.number(1))
    }

    fn number(&self, position: usize) -> u64 {
        self.numbers.get(position).copied().unwrap_or(0)
    }

    fn parse(text: &str) -> Option<Self> {
        let (text, build) = split_suffix(text.strip_prefix('v').unwrap_or(text), '+')?;
        let (numbers, suffix) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        let prerelease = suffix.strip_prefix('-').filter(|rest| !rest.is_empty()).unwrap_or(suffix);
        let numbers = numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        (is_label(prerelease, "-~") && is_label(build, "-~")).then(|| Self {
            numbers,
            prerelease: Prerelease(prerelease.into()),
            build: build.into(),
        })
    }

    /// Missing numbers read as zero, and the build does not count.
    pub fn compare(&self, other: &Self) -> Ordering {
        self.compare_numbers(other, usize::MAX).then_with(|| self.prerelease.cmp(&other.prerelease))
    }

    fn compare_numbers(&self, other: &Self, most: usize) -> Ordering {
        let count = self.numbers.len().max(other.numbers.len()).min(most);
        self.padded(count).take(count).cmp(other.padded(count).take(count))
    }

    fn padded(&self, fewest: usize) -> impl Iterator<Item = u64> {
        (0..self.numbers.len().max(fewest)).map(|position| self.number(position))
    }

    fn is_prerelease(&self) -> bool {
        !self.prerelease.0.is_empty()
    }

    fn meets(&self, operator: Operator, bound: &Self) -> bool {
        let order = self.compare(bound);
        // A range holds only the prereleases of its own bound.
        let is_in_reach = !self.is_prerelease() || bound.is_prerelease() && self.padded(3).eq(bound.padded(3));
        match operator {
            Operator::Equal => order.is_eq(),
            Operator::NotEqual => order.is_ne(),
            _ if !is_in_reach => false,
            Operator::Greater => order.is_gt(),
            Operator::GreaterOrEqual => order.is_ge(),
            Operator::LessOrEqual => order.is_le(),
            Operator::Less => order.is_lt(),
            Operator::SameMajor | Operator::SameMinor => {
                order.is_ge()
                    && self.is_prerelease() == bound.is_prerelease()
                    && self.padded(3).count() >= bound.numbers.len()
                    && self.compare_numbers(bound, bound.numbers.len() - 1).is_eq()
            }
        }
    }
}

impl LooseConstraint {
    pub fn is_empty(&self) -> bool {
        self.clauses.is_empty()
    }

    pub fn allows(&self, version: &LooseVersion) -> bool {
        self.clauses.iter().all(|(bound, operator)| version.meets(*operator, bound))
    }

    /// Whether it allows a version from `first` up to, and without, `end`.
    pub(crate) fn allows_any(&self, first: &LooseVersion, end: &LooseVersion) -> bool {
        // The least such version is `first`, a bound, or the release that follows a bound.
        let near_bounds = self.clauses.iter().flat_map(|(bound, _)| {
            let ((major, minor), patch) = (bound.series(), bound.number(2));
            let release = |patch| LooseVersion::release(major, minor, patch);
            [bound.clone(), release(patch), release(patch.saturating_add(1))]
        });
        let mut candidates = near_bounds.chain([first.clone()]);
        candidates.any(|it| it.compare(first).is_ge() && it.compare(end).is_lt() && self.allows(&it))
    }

    /// A prerelease is installed only where a clause asks for exactly that version.
    pub fn selects(&self, version: &LooseVersion) -> bool {
        let is_exact = self.clauses.iter().any(|(_, operator)| *operator == Operator::Equal);
        self.allows(version) && (is_exact || !version.is_prerelease())
    }
}

impl FromStr for LooseVersion {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        Self::parse(text).ok_or_else(|| malformed_version(text))
    }
}

impl FromStr for LooseConstraint {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let clauses = clauses(text, |operator, bound| Some((LooseVersion::parse(bound)?, operator)))?;
        Ok(Self { text: text.trim().into(), clauses })
    }
}

/// The form in `modules.json`, and in requests to a registry.
impl fmt::Display for LooseVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.padded(3).map(|number| number.to_string())).join("."))?;
        write_suffixes(&self.prerelease, &self.build, f)
    }
}

impl fmt::Display for LooseConstraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(constraint: &str, selected: &str) {
        let constraint: LooseConstraint = constraint.parse().unwrap();
        let versions = ["v1", "1.2.3", "1.2.3.4", "1.2.3.10", "1.2.4.0", "2.0rc1", "2.0.0-01", "2024.01.05+a"];
        let versions = versions.map(|text| text.parse::<LooseVersion>().unwrap());
        let matching = versions.iter().filter(|version| constraint.selects(version)).map(ToString::to_string);
        assert_eq!(Vec::from_iter(matching).join(" "), selected);
    }

    #[test]
    fn constraints_select_versions() {
        check("~> 1", "1.0.0 1.2.3 1.2.3.4 1.2.3.10 1.2.4.0 2024.1.5+a");
        check("~> v1.2.3", "1.2.3 1.2.3.4 1.2.3.10 1.2.4.0");
        check("~> 1.2.3.0", "1.2.3.4 1.2.3.10");
        check("> 1.2.3.4, < 2", "1.2.3.10 1.2.4.0");
        check("1.2.4", "1.2.4.0");
        check("= 2.0.0-rc1", "2.0.0-rc1");
        check("2.0.0-01", "2.0.0-01");
        check(">= 2.0.0-01", "2024.1.5+a");
        check("~> 1.0.0-a", "");
    }

    #[test]
    fn malformed_constraints_are_refused() {
        for text in ["", "latest", "1.", "1..2", "1.2.x", "vv1", "1.0+", "1.0-a..b", "1.0-a/b", ">= 1 < 2"] {
            assert!(text.parse::<LooseConstraint>().is_err(), "accepted `{text}`");
        }
    }
}
