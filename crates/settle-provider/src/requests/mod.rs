//! What a provider's log tells of the requests that it makes, for a call that takes long.
//!
//! Hosts and paths are kept as they were logged, and may hold secrets.

mod calls;
mod line;
mod trails;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use settle_value::Str;
use tokio::time::Instant;

use self::calls::Calls;
use self::trails::{Step, Trail, Trails};

/// Of one process.
#[derive(Clone, Default)]
pub struct RequestLog(Arc<Mutex<Records>>);

#[derive(Default)]
struct Records {
    trails: Trails,
    /// By type.
    calls: HashMap<Str, Calls>,
}

/// A call that is under way, until this is dropped.
pub struct LoggedCall {
    log: RequestLog,
    type_name: Str,
    began: Instant,
}

/// A part that is not known is empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub method: &'static str,
    pub host: String,
    pub path: String,
    /// As in `EC2/CreateVpc`.
    pub operation: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Deed {
    Request(Request),
    /// Polling for one of these states, which have spaces between them.
    StateWait(String),
    /// Sleeping until the API's rate limit is lifted.
    RateLimit,
}

/// What a line is known to be about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribution {
    Call,
    /// Some object of the call's type.
    Type,
    /// Any object of the provider.
    Provider,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Logged {
    pub deed: Deed,
    pub attribution: Attribution,
    /// Of the last answer, which is to an earlier attempt unless `is_answered`.
    pub status: Option<u16>,
    pub is_answered: bool,
    /// How often it is known to have happened during the call.
    pub times: u32,
    pub age: Duration,
}

impl RequestLog {
    pub fn record(&self, line: &str) {
        if let Some(entry) = line::parse(line) {
            self.records().trails.add(entry, Instant::now());
        }
    }

    /// The type's name is empty for the call that configures the provider.
    pub fn begin(&self, type_name: &Str) -> LoggedCall {
        let (mut records, began) = (self.records(), Instant::now());
        records.calls.entry(type_name.clone()).or_default().begin(began);
        LoggedCall { log: self.clone(), type_name: type_name.clone(), began }
    }

    fn records(&self) -> MutexGuard<'_, Records> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl LoggedCall {
    /// The best account of what the call is doing. `id` is that of its object.
    pub fn last_logged(&self, id: Option<&str>) -> Option<Logged> {
        let records = self.log.records();
        let (step, attribution) = self.of_its_type(&records, id).or_else(|| self.of_no_type(&records.trails))?;
        Some(Logged {
            deed: step.deed.clone(),
            attribution,
            status: step.status,
            is_answered: step.is_answered,
            times: if step.began >= self.began { step.times() } else { 1 },
            age: step.last_logged.elapsed(),
        })
    }

    fn of_its_type<'r>(&self, records: &'r Records, id: Option<&str>) -> Option<(&'r Step, Attribution)> {
        let calls = records.calls.get(&self.type_name).filter(|_| !self.type_name.is_empty())?;
        let is_candidate = |trail: &&Trail| *trail.type_name == *self.type_name && trail.began >= self.began;
        let candidates: Vec<_> = records.trails.iter().filter(is_candidate).collect();
        let only = |fits: &dyn Fn(&Deed) -> bool| {
            let mut fitting = candidates.iter().filter(|trail| fits(&trail.latest.deed));
            fitting.next().filter(|_| fitting.next().is_none())
        };
        let own = candidates.iter().filter(|trail| calls.has_one_owner(trail)).max_by_key(|trail| trail.began);
        let own = own.or_else(|| only(&|deed| id.is_some_and(|id| deed.is_about(id))));
        let likelihood =
            |trail: &&&Trail| (!calls.may_be_over(trail), !trail.latest.has_succeeded(), Reverse(trail.began));
        let step = &own.or_else(|| candidates.iter().max_by_key(likelihood))?.latest;
        // The provider's HTTP client may log its retries by itself, and name no call.
        let retried = records.trails.unowned(&step.deed).filter(|it| it.last_logged >= step.last_logged);
        let retried = retried.filter(|it| it.status.is_some() || it.times() > 1);
        let is_own = own.is_some() && (retried.is_none() || only(&|deed| *deed == step.deed).is_some());
        Some((retried.unwrap_or(step), if is_own { Attribution::Call } else { Attribution::Type }))
    }

    fn of_no_type<'r>(&self, trails: &'r Trails) -> Option<(&'r Step, Attribution)> {
        let steps = trails.iter().filter(|trail| trail.type_name.is_empty()).map(|trail| &trail.latest);
        let step = steps.filter(|step| step.last_logged >= self.began).max_by_key(|step| step.last_logged)?;
        // A provider that is not yet configured serves no object.
        Some((step, if self.type_name.is_empty() { Attribution::Call } else { Attribution::Provider }))
    }
}

impl Drop for LoggedCall {
    fn drop(&mut self) {
        if let Some(calls) = self.log.records().calls.get_mut(&self.type_name) {
            calls.end(self.began, Instant::now());
        }
    }
}

impl Deed {
    fn is_about(&self, id: &str) -> bool {
        let Deed::Request(Request { path, .. }) = self else { return false };
        !id.is_empty() && path.strip_suffix(id).is_some_and(|rest| rest.ends_with('/'))
    }
}
