//! The versions of providers, and the constraints that configurations put on them.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use settle_syntax::Diagnostic;

/// A semantic version. Missing numbers read as zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Version {
    pub major: u64,
    pub minor: u64,
    pub patch: u64,
    prerelease: Prerelease,
    build: String,
}

/// Empty for a release, which comes after its prereleases. Unlike in strict SemVer, a number may start with zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Prerelease(pub String);

/// Conditions that a version must all meet: `>= 1.2, != 1.4.0`. The default has none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VersionConstraint {
    /// Sorted and without repeats, as in a lock file.
    clauses: Vec<(Version, Operator)>,
}

/// In the order in which a lock file lists clauses with the same version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Operator {
    Greater,
    GreaterOrEqual,
    Equal,
    /// `~> 1.2.3`
    SameMinor,
    /// `~> 1.2`
    SameMajor,
    LessOrEqual,
    Less,
    NotEqual,
}

/// A token comes before any that is a prefix of it.
const OPERATORS: [(&str, Operator); 7] = [
    ("~>", Operator::SameMajor),
    (">=", Operator::GreaterOrEqual),
    ("<=", Operator::LessOrEqual),
    ("!=", Operator::NotEqual),
    (">", Operator::Greater),
    ("<", Operator::Less),
    ("=", Operator::Equal),
];

impl Version {
    pub fn is_prerelease(&self) -> bool {
        !self.prerelease.0.is_empty()
    }

    /// Also tells how many of the three numbers were written.
    fn parse(text: &str) -> Option<(Self, usize)> {
        let (text, build) = split_suffix(text, '+')?;
        let (text, prerelease) = split_suffix(text, '-')?;
        let numbers: Vec<u64> = text.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let [major, minor, patch] = [0, 1, 2].map(|position| numbers.get(position).copied().unwrap_or(0));
        let version = Self { major, minor, patch, prerelease: Prerelease(prerelease.into()), build: build.into() };
        (numbers.len() <= 3 && is_label(prerelease, "-") && is_label(build, "-")).then_some((version, numbers.len()))
    }

    /// What ranges compare, which leaves out the build.
    fn precedence(&self) -> (u64, u64, u64, &Prerelease) {
        (self.major, self.minor, self.patch, &self.prerelease)
    }
}

/// Nothing if the separator is there and the suffix is not.
pub(crate) fn split_suffix(text: &str, separator: char) -> Option<(&str, &str)> {
    text.split_once(separator).map_or(Some((text, "")), |parts| (!parts.1.is_empty()).then_some(parts))
}

/// Nothing, or words with dots between them, of letters, digits and `others`.
pub(crate) fn is_label(text: &str, others: &str) -> bool {
    let is_word =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c));
    text.is_empty() || text.split('.').all(is_word)
}

impl Ord for Prerelease {
    fn cmp(&self, other: &Self) -> Ordering {
        // Numbers go by their value, and before other words.
        fn words(text: &str) -> impl Iterator<Item = (bool, Option<u64>, &str)> {
            text.split('.').map(|word| (word.parse::<u64>().is_err(), word.parse().ok(), word))
        }
        self.0.is_empty().cmp(&other.0.is_empty()).then_with(|| words(&self.0).cmp(words(&other.0)))
    }
}

impl PartialOrd for Prerelease {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.precedence(), &self.build).cmp(&(other.precedence(), &other.build))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl FromStr for Version {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        Self::parse(text).map(|(version, _)| version).ok_or_else(|| malformed_version(text))
    }
}

pub(crate) fn malformed_version(text: &str) -> Diagnostic {
    Diagnostic::error(format!("`{text}` is not a version")).help("write it like `1.2.3` or `1.2.3-beta1`")
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)?;
        write_suffixes(&self.prerelease, &self.build, f)
    }
}

pub(crate) fn write_suffixes(prerelease: &Prerelease, build: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    [('-', prerelease.0.as_str()), ('+', build)]
        .into_iter()
        .filter(|(_, suffix)| !suffix.is_empty())
        .try_for_each(|(separator, suffix)| write!(f, "{separator}{suffix}"))
}

impl VersionConstraint {
    /// Joins constraints. Join them before asking [`Self::allows`], since one may admit a prerelease for all.
    pub fn all_of<'a>(constraints: impl IntoIterator<Item = &'a VersionConstraint>) -> Self {
        Self::new(constraints.into_iter().flat_map(|constraint| constraint.clauses.iter().cloned()).collect())
    }

    fn new(mut clauses: Vec<(Version, Operator)>) -> Self {
        clauses.sort();
        clauses.dedup();
        Self { clauses }
    }

    pub fn is_empty(&self) -> bool {
        self.clauses.is_empty()
    }

    /// A prerelease is allowed only where a clause asks for exactly that version.
    pub fn allows(&self, version: &Version) -> bool {
        (!version.is_prerelease() || self.clauses.iter().any(|(_, operator)| *operator == Operator::Equal))
            && self.clauses.iter().all(|(bound, operator)| operator.holds(version, bound))
    }
}

/// Reads each clause of a constraint, given its operator and the text of its bound.
pub(crate) fn clauses<T>(text: &str, clause: impl Fn(Operator, &str) -> Option<T>) -> Result<Vec<T>, Diagnostic> {
    let clauses = text.split(',').map(str::trim).map(|part| {
        let (token, operator) =
            OPERATORS.into_iter().find(|(token, _)| part.starts_with(token)).unwrap_or(("", Operator::Equal));
        clause(operator, part[token.len()..].trim_start())
    });
    clauses.collect::<Option<_>>().ok_or_else(|| {
        Diagnostic::error(format!("`{text}` is not a version constraint"))
            .help("write it like `1.2.3`, `~> 1.2` or `>= 1.2, < 2.0`")
    })
}

impl Operator {
    /// `~>` lets the last number that was written grow.
    fn for_precision(self, numbers_written: usize) -> Self {
        if self == Operator::SameMajor && numbers_written == 3 { Operator::SameMinor } else { self }
    }

    fn holds(self, version: &Version, bound: &Version) -> bool {
        let order = version.precedence().cmp(&bound.precedence());
        let is_before = |major, minor| version.precedence() < (major, minor, 0, &Prerelease(String::new()));
        match self {
            Operator::Greater => order.is_gt(),
            Operator::GreaterOrEqual => order.is_ge(),
            Operator::Equal => version == bound,
            Operator::SameMinor => order.is_ge() && is_before(bound.major, bound.minor.saturating_add(1)),
            Operator::SameMajor => order.is_ge() && is_before(bound.major.saturating_add(1), 0),
            Operator::LessOrEqual => order.is_le(),
            Operator::Less => order.is_lt(),
            Operator::NotEqual => version != bound,
        }
    }
}

impl FromStr for VersionConstraint {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let clause = |operator: Operator, bound: &str| {
            Version::parse(bound).map(|(version, written)| (version, operator.for_precision(written)))
        };
        clauses(text, clause).map(Self::new)
    }
}

/// The form in a lock file.
impl fmt::Display for VersionConstraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, (bound, operator)) in self.clauses.iter().enumerate() {
            f.write_str(if position == 0 { "" } else { ", " })?;
            match operator {
                Operator::Greater => write!(f, "> {bound}"),
                Operator::GreaterOrEqual => write!(f, ">= {bound}"),
                Operator::Equal => write!(f, "{bound}"),
                Operator::SameMinor => write!(f, "~> {bound}"),
                Operator::SameMajor => write!(f, "~> {}.{}", bound.major, bound.minor).and(write_suffixes(
                    &bound.prerelease,
                    &bound.build,
                    f,
                )),
                Operator::LessOrEqual => write!(f, "<= {bound}"),
                Operator::Less => write!(f, "< {bound}"),
                Operator::NotEqual => write!(f, "!= {bound}"),
            }?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(constraint: &str, in_lock_file: &str, allowed: &str) {
        let constraint: VersionConstraint = constraint.parse().unwrap();
        assert_eq!(constraint.to_string(), in_lock_file);
        let versions = ["1.0.0", "1.2.0", "1.2.9", "1.10.0", "2.0.0-rc.1", "2.0.0"];
        let matching: Vec<_> = versions.into_iter().filter(|text| constraint.allows(&text.parse().unwrap())).collect();
        assert_eq!(matching.join(" "), allowed);
    }

    #[test]
    fn constraints_select_versions() {
        check("", "", "1.0.0 1.2.0 1.2.9 1.10.0 2.0.0");
        check("=1.2", "1.2.0", "1.2.0");
        check("~> 1", "~> 1.0", "1.0.0 1.2.0 1.2.9 1.10.0");
        check("~>1.2", "~> 1.2", "1.2.0 1.2.9 1.10.0");
        check("~> 1.2.1", "~> 1.2.1", "1.2.9");
        check("<2, != 1.2, >1, > 1.0", "> 1.0.0, != 1.2.0, < 2.0.0", "1.2.9 1.10.0");
        check("2.0.0-rc.1, >= 1", ">= 1.0.0, 2.0.0-rc.1", "2.0.0-rc.1");
        check("2.0.0-rc.1, ~> 1.2", "~> 1.2, 2.0.0-rc.1", "2.0.0-rc.1");
        check("1.2.0+a", "1.2.0+a", "");
        check("!= 2.0.0+a, >= 2.0.0+b", "!= 2.0.0+a, >= 2.0.0+b", "2.0.0");
    }

    #[test]
    fn prereleases_come_in_order_before_their_release() {
        let versions = ["1.0.0-02", "1.0.0-10", "1.0.0-rc", "1.0.0-rc.09", "1.0.0-rc.10", "1.0.0-rc.a", "1.0.0"];
        assert!(versions.map(|text| text.parse::<Version>().unwrap()).is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn malformed_constraints_are_refused() {
        for text in ["latest", ">=", "1.2.3.4", "v1.2", "^1.2", ">= 1 < 2", "1.0.0-"] {
            assert!(text.parse::<VersionConstraint>().is_err(), "accepted `{text}`");
        }
    }
}
