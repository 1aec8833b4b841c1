//! `error` blocks: which messages belong to which class.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use regex::Regex;
use settle_syntax::{Block, Diagnostic, Diagnostics, Expr, Span};

use super::ErrorClass;
use super::message::{Message, single_spaced};
use super::pattern::Pattern;
use super::reader::{self, Reader};

const LABELS: &[(&str, Finding)] = &[
    ("exists", Finding::Class(ErrorClass::Exists)),
    ("unknown_outcome", Finding::Class(ErrorClass::UnknownOutcome)),
    ("conflict", Finding::Class(ErrorClass::Conflict)),
    ("throttle", Finding::Class(ErrorClass::Throttle)),
    ("unavailable", Finding::Class(ErrorClass::Unavailable)),
    ("expired", Finding::Class(ErrorClass::Expired)),
    ("lag", Finding::Class(ErrorClass::Lag)),
    ("permanent", Finding::Class(ErrorClass::Permanent)),
    ("refused", Finding::Class(ErrorClass::Refused)),
    ("in_use", Finding::InUse),
];

#[derive(Clone, Copy, Debug)]
pub(super) enum Finding {
    Class(ErrorClass),
    /// It matters to a delete alone, so a later block still gives the class.
    InUse,
}

#[derive(Debug)]
pub(super) struct ErrorRule {
    pub finding: Finding,
    providers: Vec<Pattern>,
    types: Vec<Pattern>,
    dependants: Vec<Pattern>,
    condition: Condition,
    exceptions: Vec<Condition>,
}

/// Holds if each list that is not empty has a match.
#[derive(Debug)]
struct Condition {
    statuses: Vec<RangeInclusive<u16>>,
    phrases: Vec<String>,
    regexes: Vec<LazyRegex>,
}

/// Most runs see no error, and should not pay for compiling the built-in table.
#[derive(Debug)]
struct LazyRegex {
    source: String,
    span: Span,
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

impl ErrorRule {
    pub fn read(block: &Block, mistakes: &mut Diagnostics) -> Option<ErrorRule> {
        let finding = mistakes.take(reader::choice_label(block, LABELS));
        let mut body = Reader::new(&block.body, mistakes);
        let providers = body.list("providers", reader::pattern);
        let types = body.list("types", reader::pattern);
        let dependants = body.list("dependants", reader::pattern);
        let condition = Condition::read(block, &mut body);
        let exceptions = body.blocks("unless", |block, mistakes| {
            mistakes.take(reader::no_label(block));
            let mut body = Reader::new(&block.body, mistakes);
            let condition = Condition::read(block, &mut body);
            body.finish();
            Some(condition)
        });
        body.finish();
        Some(ErrorRule { finding: finding?, providers, types, dependants, condition, exceptions })
    }

    pub fn matches(&self, deleted: &BTreeSet<String>, provider: &str, resource_type: &str, message: &Message) -> bool {
        any_or_empty(&self.providers, |pattern| pattern.matches(provider))
            && any_or_empty(&self.types, |pattern| pattern.matches(resource_type))
            && any_or_empty(&self.dependants, |pattern| deleted.iter().any(|name| pattern.matches(name)))
            && self.condition.holds(message)
            && !self.exceptions.iter().any(|exception| exception.holds(message))
    }

    pub fn broken_regexes(&self) -> impl Iterator<Item = Diagnostic> {
        let conditions = std::iter::once(&self.condition).chain(&self.exceptions);
        conditions.flat_map(|condition| &condition.regexes).filter_map(|regex| match regex.get() {
            Ok(compiled) if compiled.is_match("") => Some(
                Diagnostic::error("this regular expression matches an empty message")
                    .at(&regex.span)
                    .help("make it require some text, or it will match errors that it was not meant for"),
            ),
            Ok(_) => None,
            Err(error) => Some(
                Diagnostic::error("this is not a valid regular expression")
                    .at(&regex.span)
                    .detail(error.to_string())
                    .help("correct it, or use `text` to match the words as they are"),
            ),
        })
    }
}

impl Condition {
    fn read(block: &Block, body: &mut Reader<'_>) -> Condition {
        body.require_one_of(block, &["status", "text", "regex"]);
        Condition {
            statuses: body.list("status", status),
            phrases: body.list("text", phrase),
            regexes: body.list("regex", |expr| {
                Ok(LazyRegex { source: reader::text(expr)?, span: expr.span.clone(), compiled: OnceLock::new() })
            }),
        }
    }

    fn holds(&self, message: &Message) -> bool {
        any_or_empty(&self.statuses, |range| message.statuses.iter().any(|status| range.contains(status)))
            && any_or_empty(&self.phrases, |phrase| message.says(phrase))
            && any_or_empty(&self.regexes, |regex| regex.get().is_ok_and(|regex| regex.is_match(&message.text)))
    }
}

impl LazyRegex {
    fn get(&self) -> Result<&Regex, &regex::Error> {
        self.compiled.get_or_init(|| Regex::new(&self.source)).as_ref()
    }
}

fn any_or_empty<T>(items: &[T], test: impl Fn(&T) -> bool) -> bool {
    items.is_empty() || items.iter().any(test)
}

fn status(expr: &Expr) -> Result<RangeInclusive<u16>, Diagnostic> {
    let parse = |text: &str| match text {
        "4xx" => Some(400..=499),
        "5xx" => Some(500..=599),
        _ => text.parse().ok().filter(|status| (400..600).contains(status)).map(|status| status..=status),
    };
    reader::parsed(expr, "the HTTP status of an error", r#"write a number from 400 to 599, "4xx" or "5xx""#, parse)
}

fn phrase(expr: &Expr) -> Result<String, Diagnostic> {
    let parse = |text: &str| Some(single_spaced(text).to_lowercase()).filter(|phrase| !phrase.is_empty());
    reader::parsed(expr, "a phrase", "write some words of the error message", parse)
}
