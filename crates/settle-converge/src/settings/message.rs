//! What can be read from the text of a provider's error: HTTP statuses, phrases and a wait.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;

use super::{FailedCall, duration};

pub(super) struct Message {
    /// With single spaces, since providers wrap their lines.
    pub text: String,
    lower_case: String,
    /// The 4xx and 5xx statuses that it shows.
    pub statuses: Vec<u16>,
    /// Where the first of them is. What comes before is the provider's own account, and not the server's.
    first_status: usize,
}

impl Message {
    pub fn new(text: &str) -> Message {
        let text = single_spaced(text);
        let lower_case = text.to_lowercase();
        let (positions, statuses): (Vec<usize>, Vec<u16>) = statuses(&lower_case).into_iter().unzip();
        Message { first_status: positions.first().copied().unwrap_or(lower_case.len()), statuses, text, lower_case }
    }

    /// Whether a lower-case phrase occurs as whole words, and so not within a name or a URL.
    pub fn says(&self, phrase: &str) -> bool {
        let joins = |c: char| c.is_alphanumeric() || "_-/".contains(c);
        self.lower_case.match_indices(phrase).any(|(start, _)| {
            let (before, after) = (&self.lower_case[..start], &self.lower_case[start + phrase.len()..]);
            // A JSON body may be quoted with its line breaks escaped.
            let is_joined_before = before.ends_with(joins) && !before.ends_with("\\n");
            !(phrase.starts_with(char::is_alphanumeric) && is_joined_before
                || phrase.ends_with(char::is_alphanumeric) && after.starts_with(|c| joins(c) || c == '='))
        })
    }

    /// A 404 may come from the read that follows a successful write, so it rules a refusal out.
    pub fn shows_refusal(&self) -> bool {
        !self.statuses.is_empty() && self.statuses.iter().all(|status| *status < 500 && *status != 404)
    }

    /// Which call it is about, as far as its words tell.
    pub fn call(&self) -> FailedCall {
        // To Google's IAM resources, setting the policy is the write itself.
        let account = &self.lower_case[..self.first_status].replace("error setting iam policy for ", "");
        let finds = |regex: &Option<Regex>, text: &str| regex.as_ref().is_some_and(|regex| regex.is_match(text));
        if finds(&WAITING, &self.lower_case) || account.contains("waiting for ") {
            FailedCall::Wait
        } else if finds(&AFTERWARDS, &self.lower_case) {
            FailedCall::Later
        } else if finds(&OCI_OTHER_CALL, &self.lower_case) || finds(&OTHER_CALL, account) && !finds(&PREPARING, account)
        {
            FailedCall::Other
        } else {
            FailedCall::Own
        }
    }

    /// The longest wait that it asks for.
    pub fn wait(&self) -> Option<Duration> {
        let waits = WAIT_LEAD.as_ref()?.find_iter(&self.lower_case).filter_map(|lead| {
            let rest = &self.lower_case[lead.end()..];
            let with_unit = duration::leading(rest).map(|(wait, _)| wait);
            with_unit.or_else(|| header_seconds(rest).filter(|_| lead.as_str().contains("after")))
        });
        waits.max()
    }
}

pub(super) fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

static WAITING: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"\bwaiting for (state\b|the condition\b|[^:]*\b(create|creation|creating|to be(come)?)\b)").ok()
});

static AFTERWARDS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let reading = r"read|fetch|get|retriev|refresh|describ|tag|find|found|look";
    Regex::new(&format!(r"\b({reading})[^:]*\b(after (its |the )?creat|(newly|just)[ -]created)|\bread(ing)? back\b"))
        .ok()
});

/// Providers say what they were doing at the start of a clause, and HTTP clients name the method or the operation.
static OTHER_CALL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let doing = "reading|retrieving|fetching|getting|describing|listing|refreshing|polling|tagging|setting";
    let verbs = "read|retrieve|fetch|get|describe|list|refresh|poll|tag";
    let forms = [
        format!(r"(^|[:,] |\b(error|while|when|failed) )({doing})\b"),
        format!(r"\b(failed to|unable to|could not|couldn't|cannot) ({verbs})\b"),
        r#"\b(get|head) "?(https?://|/)"#.to_owned(),
        r"operation error [^:]+: (get|describe|list|head|tag|createtags)".to_owned(),
        // Azure's older client. Its check for an existing object, before the write, has words in front.
        r"^[a-z0-9.]+client#(get|list)".to_owned(),
    ];
    Regex::new(&forms.join("|")).ok()
});

/// Oracle's provider names the operation after the status. In a create, an update is a further step.
static OCI_OTHER_CALL: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\boperation name: (get|list|head|update|change)").ok());

/// A client that cannot log in, or get the key to seal a secret with, says so in the words of a read. It has sent nothing.
static PREPARING: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"\b(get identity|get credentials|cached credentials|retrieve credentials|cannot fetch token|secrets/public-key)\b").ok()
});

static WAIT_LEAD: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let verbs = r"retry[-_ ]?(after(_?seconds)?|delay|in)|try( it)? again (in|after)|resets? in|please wait( for)?";
    Regex::new(&format!(r#"({verbs})[ :='"\\\[]*((about|at least) )?"#)).ok()
});

/// The bare number of a `Retry-After` header. A date, a time of day or a Unix time is none.
fn header_seconds(text: &str) -> Option<Duration> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let goes_on = rest.starts_with(|c: char| c.is_alphabetic() || "-:/".contains(c));
    let is_count = [" attempt", " retries", " tries"].iter().any(|noun| rest.starts_with(noun));
    digits.parse().ok().filter(|seconds| *seconds <= 86_400 && !goes_on && !is_count).map(Duration::from_secs)
}

/// Last words of a label that announces a status: `StatusCode: 429`, `Error 429:`, `response code '429'`.
const STATUS_LABELS: &[&str] = &[
    "status",
    "statuscode",
    "httpstatus",
    "httpstatuscode",
    "code",
    "errorcode",
    "responsecode",
    "http",
    "httperror",
    "error",
    "response",
    "returned",
    "responded",
    "http/1.0",
    "http/1.1",
    "http/2",
    "http/2.0",
];

/// Last words of a label that announces some other number: `port: 443`, `revision (409)`.
const OTHER_LABELS: &[&str] = &[
    "id",
    "ids",
    "uid",
    "gid",
    "pid",
    "requestid",
    "port",
    "ports",
    "revision",
    "rev",
    "version",
    "resourceversion",
    "generation",
    "serial",
    "line",
    "column",
    "offset",
    "index",
    "size",
    "length",
    "count",
    "total",
    "number",
    "limit",
    "max",
    "maximum",
    "min",
    "minimum",
    "quota",
    "priority",
    "value",
    "name",
    "key",
    "ttl",
    "vlan",
    "after",
    "remaining",
    "expected",
    "want",
];

/// Units, which make a quantity of the number before them.
const UNITS: &[&str] = &["ms", "s", "seconds", "bytes", "kb", "mb", "gb", "characters", "items", "entries"];

const REASON_PHRASES: &[(u16, &str)] = &[
    (400, "bad request"),
    (401, "unauthorized"),
    (403, "forbidden"),
    (404, "not found"),
    (405, "method not allowed"),
    (408, "request timeout"),
    (409, "conflict"),
    (412, "precondition failed"),
    (422, "unprocessable"),
    (423, "locked"),
    (429, "too many requests"),
    (500, "internal server error"),
    (502, "bad gateway"),
    (503, "service unavailable"),
    (504, "gateway time"),
];

fn statuses(text: &str) -> Vec<(usize, u16)> {
    let (mut plain, mut bracketed) = (Vec::new(), Vec::new());
    let names_operation = text.contains(" operation name: ");
    for (start, _) in text.match_indices(['4', '5']) {
        let Some(digits) = text.get(start..start + 3) else { continue };
        let Ok(status) = digits.parse::<u16>() else { continue };
        let (before, after) = (&text[..start], &text[start + 3..]);
        // Oracle's provider writes `409-Conflict, …`.
        if names_operation && (before.is_empty() || before.ends_with(": ")) && is_joined_to_code(after) {
            plain.push((start, status));
        }
        if !stands_alone(before, after) {
            continue;
        }
        let label = Label::ending(before);
        if label.is_status() || follows_url(before) || has_reason_phrase(status, after) {
            plain.push((start, status));
        } else if OTHER_LABELS.contains(&label.word) {
            continue;
        } else if (before.is_empty() || before.ends_with(": ")) && !after.starts_with([',', ')', '}']) {
            plain.push((start, status));
        } else if before.ends_with(['(', '[']) && after.starts_with([')', ']']) && !is_index(before) {
            bracketed.push((start, status));
        }
    }
    // Providers also put ids in brackets, as in `reading project (500): … 403 Forbidden`.
    if plain.is_empty() { bracketed } else { plain }
}

/// Whether the digits are a whole number, and no part of an address, a path, an id, a decimal or a quantity.
fn stands_alone(before: &str, after: &str) -> bool {
    let is_bounded = (before.is_empty() || before.ends_with([' ', ':', '=', '\'', '"', '(', '[', '`']))
        && !after.starts_with(|c: char| c.is_alphanumeric() || "_-/%@".contains(c));
    let goes_on = after.strip_prefix(['.', ':', ',']).is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
    let next_word = after.strip_prefix(' ').and_then(|rest| rest.split(|c: char| !c.is_alphabetic()).next());
    is_bounded
        && !goes_on
        && !next_word.is_some_and(|word| UNITS.contains(&word))
        && !last_token(before).contains("://")
}

fn is_joined_to_code(after: &str) -> bool {
    let code = after.strip_prefix('-').and_then(|rest| rest.split_once(','));
    code.is_some_and(|(code, _)| !code.is_empty() && code.chars().all(|c| c.is_ascii_alphabetic()))
}

fn last_token(text: &str) -> &str {
    text.rsplit(' ').next().unwrap_or_default()
}

/// Go's API clients write `POST https://host/path: 409 …`.
fn follows_url(before: &str) -> bool {
    before.strip_suffix(": ").is_some_and(|before| last_token(before).contains("://"))
}

fn has_reason_phrase(status: u16, after: &str) -> bool {
    let after = after.trim_start_matches([' ', ':', '-', '(', ')']);
    REASON_PHRASES.iter().any(|(known, phrase)| *known == status && after.starts_with(phrase))
}

/// `rule[409]` is an element, but `[POST /rules][409]` is a status.
fn is_index(before: &str) -> bool {
    before.strip_suffix('[').is_some_and(|before| before.ends_with(|c: char| c.is_alphanumeric() || c == '_'))
}

/// The last two words before a number.
struct Label<'a> {
    previous: &'a str,
    word: &'a str,
}

impl<'a> Label<'a> {
    fn ending(text: &'a str) -> Self {
        // A host such as `api.status` or a path such as `/v1/code` stays one word, and so is no label.
        let is_separator = |c: char| !c.is_alphanumeric() && !"./".contains(c);
        let mut words = text.rsplit(is_separator).filter(|word| !word.is_empty());
        let word = words.next().unwrap_or_default();
        Label { word, previous: words.next().unwrap_or_default() }
    }

    fn is_status(&self) -> bool {
        match self.word {
            "with" => self.previous == "responded",
            "is" | "was" | "of" => matches!(self.previous, "status" | "code"),
            word => STATUS_LABELS.contains(&word) && !matches!(self.previous, "exit" | "expected"),
        }
    }
}
