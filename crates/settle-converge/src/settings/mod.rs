//! What settle knows about providers, and what the user chose: `settle.hcl` first, then the built-in table.

mod duration;
mod entry_rule;
mod error_rule;
mod hold_rule;
mod id_template;
mod kind_rule;
mod loop_limits;
mod message;
mod pattern;
mod read;
mod reader;
mod retention;
mod stack_rule;
mod template;

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use settle_syntax::{Diagnostics, SourceFile, parse_native};
use settle_value::Value;

pub use entry_rule::EntryRule;
use error_rule::{ErrorRule, Finding};
use hold_rule::HoldRule;
use id_template::IdTemplate;
pub use kind_rule::KindRule;
pub use loop_limits::LoopLimits;
use message::Message;
use pattern::Pattern;
pub use stack_rule::{Folders, StackRule};
pub use template::Template;

#[derive(Clone, Debug)]
pub struct Settings {
    pub budgets: Budgets,
    pub loops: LoopLimits,
    /// The top-level `on_lost_create`, if it is set.
    stops_on_lost_create: Option<bool>,
    /// Whether a `count` or `for_each` that is not known yet may be left to a further round.
    pub allows_deferral: bool,
    own: Arc<Rules>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budgets {
    /// For conflicts and throttles.
    pub retry: Duration,
    pub unknown_outcome: Duration,
    pub lag: Duration,
    pub look_up: Duration,
    pub rounds: usize,
}

const MAX_ROUNDS: usize = 5;

impl Default for Budgets {
    fn default() -> Self {
        Self {
            retry: Duration::from_secs(300),
            unknown_outcome: Duration::from_secs(30),
            lag: Duration::from_secs(60),
            look_up: Duration::from_secs(15),
            rounds: MAX_ROUNDS,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ErrorMeaning {
    pub class: ErrorClass,
    /// A wait that the message gives.
    pub wait: Option<Duration>,
    /// Whatever its class, the write may have been carried out: it shows a 5xx, or it is about another call.
    pub may_have_acted: bool,
    pub call: FailedCall,
    /// Whatever its class, it says that something still uses the object.
    pub in_use: bool,
    /// It shows a 404, and no other status.
    pub not_found: bool,
}

/// One write of a provider is several calls to its API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailedCall {
    /// Nothing points away from the write itself.
    Own,
    /// A read or a further step, before or after the write.
    Other,
    Later,
    /// The wait for an accepted write to finish.
    Wait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorClass {
    Exists,
    /// The call may have taken effect.
    UnknownOutcome,
    Conflict,
    Throttle,
    /// A throttle that does not say whether the call was carried out.
    Unavailable,
    /// The credentials that the provider's process holds are no longer taken.
    Expired,
    /// Something that was just created is not visible everywhere yet.
    Lag,
    /// Never retried: a provider's own wait timeout, or by a user's rule.
    Permanent,
    /// The call had no effect: it got a 4xx other than 404 that no rule knows, or it reached no server.
    Refused,
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cap {
    pub concurrency: Option<usize>,
    /// The least time between the starts of two calls.
    pub interval: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HoldPolicy {
    Warn,
    /// Held, but a plan counts it as no change.
    Accept,
    /// Never held.
    Exempt,
}

/// The blocks of one file, in the order in which they were written.
#[derive(Debug, Default)]
struct Rules {
    errors: Vec<ErrorRule>,
    providers: Vec<(Pattern, Cap)>,
    types: Vec<TypeRule>,
    entries: Vec<EntryRule>,
    holds: Vec<HoldRule>,
    kinds: Vec<(Pattern, KindRule)>,
    stacks: Vec<StackRule>,
}

#[derive(Debug)]
struct TypeRule {
    types: Pattern,
    cap: Cap,
    /// `Some(None)` is `id = null`, which hides the templates of later blocks.
    id: Option<Option<IdTemplate>>,
    id_suffix: Option<Option<IdTemplate>>,
    documents: Vec<Pattern>,
    byte_exact: Vec<Pattern>,
    acts: Option<bool>,
    outlives_delete: Option<bool>,
    keeps_history: Option<bool>,
    is_principal: Option<bool>,
    stops_on_lost_create: Option<bool>,
}

static BUILT_IN: LazyLock<Arc<Rules>> = LazyLock::new(|| table("built_in.hcl", include_str!("../built_in.hcl")));

static BUILT_IN_ERRORS: LazyLock<Arc<Rules>> = LazyLock::new(|| table("errors.hcl", include_str!("../errors.hcl")));

static BUILT_IN_EFFECTS: LazyLock<Arc<Rules>> = LazyLock::new(|| table("effects.hcl", include_str!("../effects.hcl")));

static BUILT_IN_ENTRIES: LazyLock<Arc<Rules>> = LazyLock::new(|| table("entries.hcl", include_str!("../entries.hcl")));

/// Tables of their own, since only the operator needs them.
static BUILT_IN_KINDS: LazyLock<[Arc<Rules>; 6]> = LazyLock::new(|| {
    [
        table("names.hcl", include_str!("../kinds/names.hcl")),
        table("crd_names.hcl", include_str!("../kinds/crd_names.hcl")),
        table("external_names.hcl", include_str!("../kinds/external_names.hcl")),
        table("annotations.hcl", include_str!("../kinds/annotations.hcl")),
        table("references.hcl", include_str!("../kinds/references.hcl")),
        table("connections.hcl", include_str!("../kinds/connections.hcl")),
    ]
});

/// A test reads the same text as a user's file, so it is known to hold no mistake.
fn table(name: &str, text: &str) -> Arc<Rules> {
    let body = parse_native(&SourceFile::new(name, text)).ok();
    body.and_then(|body| read::settings(&body).ok()).map(|settings| settings.own).unwrap_or_default()
}

impl ErrorMeaning {
    /// Of an error whose text says nothing, or is not to be believed.
    pub fn of_class(class: ErrorClass) -> Self {
        let may_have_acted = class == ErrorClass::UnknownOutcome;
        Self { class, wait: None, may_have_acted, call: FailedCall::Own, in_use: false, not_found: false }
    }
}

impl Settings {
    pub fn built_in() -> Settings {
        Settings {
            budgets: Budgets::default(),
            loops: LoopLimits::default(),
            stops_on_lost_create: None,
            allows_deferral: false,
            own: Arc::default(),
        }
    }

    /// The built-in table, with the rules of a `settle.hcl` before it.
    pub fn with_file(file: &Arc<SourceFile>) -> Result<Settings, Diagnostics> {
        Self::with_files([file])
    }

    /// The same with several files, of which an earlier one outranks a later one.
    pub fn with_files<'a>(files: impl IntoIterator<Item = &'a Arc<SourceFile>>) -> Result<Settings, Diagnostics> {
        let bodies = files.into_iter().map(parse_native).collect::<Result<Vec<_>, _>>()?;
        let Some(body) = bodies.into_iter().reduce(read::layered) else { return Ok(Self::built_in()) };
        let settings = read::settings(&body)?;
        let mistakes: Diagnostics = settings.own.errors.iter().flat_map(ErrorRule::broken_regexes).collect();
        mistakes.into_result(settings)
    }

    pub fn stack_rules(&self) -> &[StackRule] {
        &self.own.stacks
    }

    /// What an error of `provider` (its type, such as `aws`) means. The first rule that matches decides.
    pub fn classify(&self, provider: &str, resource_type: &str, message: &str) -> ErrorMeaning {
        self.classify_after(&BTreeSet::new(), provider, resource_type, message)
    }

    /// The same, when this run has deleted dependants of the object, of the types in `deleted`.
    pub fn classify_after(
        &self,
        deleted: &BTreeSet<String>,
        provider: &str,
        resource_type: &str,
        message: &str,
    ) -> ErrorMeaning {
        let (message, mut in_use) = (Message::new(message), false);
        let rules = self.own.errors.iter().chain(&BUILT_IN_ERRORS.errors);
        let mut matching = rules.filter(|rule| rule.matches(deleted, provider, resource_type, &message));
        let found = matching.find_map(|rule| match rule.finding {
            Finding::Class(class) => Some(class),
            Finding::InUse => {
                in_use = true;
                None
            }
        });
        let class = match found {
            Some(class) => class,
            None if message.shows_refusal() => ErrorClass::Refused,
            None => ErrorClass::Other,
        };
        let call = message.call();
        // Without a sign of a server, a failed read is as a rule that of a local file, before anything was sent.
        let has_reached_server = !message.statuses.is_empty() || class.is_pushback();
        let may_have_acted = matches!(class, ErrorClass::UnknownOutcome | ErrorClass::Unavailable)
            || message.statuses.iter().any(|status| *status >= 500)
            || matches!(call, FailedCall::Later | FailedCall::Wait)
            || (call == FailedCall::Other && has_reached_server);
        let not_found = !message.statuses.is_empty() && message.statuses.iter().all(|status| *status == 404);
        ErrorMeaning { class, wait: message.wait(), may_have_acted, call, in_use, not_found }
    }

    /// Whether writing or reading a type does something that must not happen twice, as running a function does.
    pub fn acts(&self, resource_type: &str) -> bool {
        self.effect_rules(resource_type).find_map(|rule| rule.acts).unwrap_or(false)
    }

    /// Whether an object can still be read after its deletion: by the design of its type, or by its own arguments.
    pub fn outlives_delete(&self, resource_type: &str, object: &Value) -> bool {
        let of_type = self.effect_rules(resource_type).find_map(|rule| rule.outlives_delete);
        of_type.unwrap_or_else(|| retention::steers_own_deletion(object))
    }

    /// Whether each update of a type adds a commit or a version, even one that changes nothing.
    pub fn keeps_history(&self, resource_type: &str) -> bool {
        self.effect_rules(resource_type).find_map(|rule| rule.keeps_history).unwrap_or(false)
    }

    /// Whether other objects can name one of a type as who acts, or who is given access.
    pub fn is_principal(&self, resource_type: &str) -> bool {
        self.effect_rules(resource_type).find_map(|rule| rule.is_principal).unwrap_or(false)
    }

    /// The lists of a type whose items can be objects of other types.
    pub fn lists_of(&self, resource_type: &str) -> impl Iterator<Item = &EntryRule> {
        self.own.entries.iter().chain(&BUILT_IN_ENTRIES.entries).filter(move |rule| rule.holder == resource_type)
    }

    /// Whether to fail, rather than create once more, when a created object is gone and its absence is not proved.
    pub fn stops_on_lost_create(&self, resource_type: &str) -> bool {
        let of_type = |table: &Rules| {
            table
                .types
                .iter()
                .filter(|rule| rule.types.matches(resource_type))
                .find_map(|rule| rule.stops_on_lost_create)
        };
        of_type(&self.own).or(self.stops_on_lost_create).or_else(|| of_type(&BUILT_IN)).unwrap_or(true)
    }

    pub fn provider_cap(&self, provider: &str) -> Cap {
        let blocks = self.tables().flat_map(|table| &table.providers);
        first_of_each(blocks.filter(|(names, _)| names.matches(provider)).map(|(_, cap)| *cap))
    }

    pub fn type_cap(&self, resource_type: &str) -> Cap {
        first_of_each(self.type_rules(resource_type).map(|rule| rule.cap))
    }

    /// The import id that a template gives, unless a part of it is unknown, null, empty or marked.
    /// It need not equal the object's `id` attribute.
    pub fn sure_id(&self, resource_type: &str, planned: &Value) -> Option<String> {
        let template = self.type_rules(resource_type).find_map(|rule| rule.id.as_ref())?.as_ref()?;
        let id = template.render(planned)?;
        match self.type_rules(resource_type).find_map(|rule| rule.id_suffix.as_ref()) {
            Some(Some(suffix)) if suffix.extends(template, planned) => Some(id + &suffix.render(planned)?),
            _ => Some(id),
        }
    }

    /// Whether a top-level argument holds a document, whose formatting means nothing.
    pub fn is_document(&self, resource_type: &str, attribute: &str) -> bool {
        let lists = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(attribute));
        self.type_rules(resource_type)
            .find(|rule| lists(&rule.byte_exact) || lists(&rule.documents))
            .is_some_and(|rule| !lists(&rule.byte_exact))
    }

    /// `address` is an instance's, as printed.
    pub fn hold_policy(&self, address: &str, resource_type: &str) -> HoldPolicy {
        hold_rule::policy(&self.own.holds, address, resource_type)
    }

    /// Each field comes from the first matching block that gives it.
    pub fn kind_rule(&self, resource_type: &str) -> KindRule {
        let blocks = self.own.kinds.iter().chain(BUILT_IN_KINDS.iter().flat_map(|table| &table.kinds));
        let matching = blocks.filter(|(types, _)| types.matches(resource_type));
        matching.fold(KindRule::default(), |first, (_, later)| first.or(later))
    }

    fn tables(&self) -> impl Iterator<Item = &Rules> {
        [&*self.own, &**BUILT_IN].into_iter()
    }

    fn effect_rules(&self, resource_type: &str) -> impl Iterator<Item = &TypeRule> {
        self.own.types.iter().chain(&BUILT_IN_EFFECTS.types).filter(move |rule| rule.types.matches(resource_type))
    }

    fn type_rules(&self, resource_type: &str) -> impl Iterator<Item = &TypeRule> {
        self.tables().flat_map(|table| &table.types).filter(move |rule| rule.types.matches(resource_type))
    }
}

fn first_of_each(caps: impl Iterator<Item = Cap>) -> Cap {
    caps.fold(Cap::default(), |first, later| Cap {
        concurrency: first.concurrency.or(later.concurrency),
        interval: first.interval.or(later.interval),
    })
}
