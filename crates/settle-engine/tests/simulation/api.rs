//! What the API does with a call and says to it, in the weather of the moment.

use std::time::Duration;

use crate::cloud::{Fields, Kind};
use crate::stage::World;
use crate::weather::Fault;

/// Within what settle waits for a young object that reads as gone.
pub const LONGEST_LAG: Duration = Duration::from_secs(3);
/// Within the budget of a look-up.
pub const LONGEST_HIDING: Duration = Duration::from_secs(12);

/// From this age on, an object is denied by no more than a single read.
const OLD_AGE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Create,
    Update,
    Delete,
}

#[derive(Debug)]
pub struct Write {
    pub verb: Verb,
    pub kind: Kind,
    pub fields: Fields,
    /// The provider's token and the write-only argument. Either may be empty.
    pub secrets: [String; 2],
}

/// What the API says to a write.
#[derive(Debug, Default)]
pub struct Answer {
    pub object: Option<Fields>,
    pub error: Option<&'static str>,
    pub is_unreadable: bool,
}

const CONFLICT: &str = "unexpected status code 409: another change is being made";
pub const THROTTLE: &str = "unexpected status code 429: too many requests, retry after 2 seconds";
const RACE: &str = "unexpected status code 400: revision 17 cannot be folded in";
const UNSEEN_DEPENDENCY: &str = "unexpected status code 400: Invalid principal in policy";
const TIMEOUT: &str = "unexpected status code 504: please try again";
const EXISTS: &str = "unexpected status code 409: an object of that name already exists";
pub const NOT_FOUND: &str = "unexpected status code 404: no such object";
const UNAVAILABLE: &str = "unexpected status code 503: no healthy upstream";
pub const EXPIRED: &str = "unexpected status code 401: the token has expired";

impl Answer {
    fn failed(error: &'static str) -> Self {
        Self { error: Some(error), ..Self::default() }
    }

    fn done(object: Fields) -> Self {
        Self { object: Some(object), ..Self::default() }
    }
}

/// The words for a fault that strikes a call which changes nothing.
pub fn read_error(fault: Fault) -> &'static str {
    match fault {
        Fault::Throttle => THROTTLE,
        Fault::Unavailable => UNAVAILABLE,
        _ => TIMEOUT,
    }
}

impl World {
    pub fn serve_read(&mut self, kind: Kind, id: &str) -> Option<Fields> {
        let remote = self.cloud.find(kind, id)?;
        let is_denied = remote.born.elapsed() >= OLD_AGE
            && self.weather.strikes(Fault::FalseGone, &mut self.random)
            && self.weather.denied.insert(remote.serial);
        if is_denied {
            self.log.reach(Fault::FalseGone.name());
        }
        let read = self.cloud.read(kind, id, &mut self.log).filter(|_| !is_denied);
        self.audit.was_misled |= read.as_ref() != Some(&remote.fields);
        read
    }

    pub fn serve(&mut self, write: &Write, fault: Option<Fault>) -> Answer {
        self.check_sent(write);
        fault.iter().for_each(|fault| self.log.reach(fault.name()));
        let answer = match self.refusal(write, fault) {
            Some(error) => {
                if write.verb == Verb::Delete && ![THROTTLE, TIMEOUT, UNAVAILABLE].contains(&error) {
                    self.note_refused_deletion(write);
                }
                // Some providers return the planned values with a failed update.
                let object = Some(write.fields.clone()).filter(|_| write.verb == Verb::Update);
                Answer { object, ..Answer::failed(error) }
            }
            None => self.carry_out(write, fault),
        };
        let is_planned =
            |it: &Fields, name| write.fields.get(name).is_empty() || write.fields.get(name) == it.get(name);
        self.audit.was_surprised |=
            answer.object.iter().any(|it| !["zone", "value", "arn"].iter().all(|name| is_planned(it, *name)));
        self.log.note(|| format!("    {write:?}\n      -> {answer:?}"));
        match fault {
            Some(Fault::TimeoutAfterEffect) => Answer::failed(TIMEOUT),
            Some(Fault::UnavailableAfterEffect) => Answer::failed(UNAVAILABLE),
            _ if answer.error.is_some() => answer,
            Some(Fault::Unreadable) => Answer { is_unreadable: true, ..Answer::default() },
            Some(Fault::UnreadableAndThrottled) => Answer { is_unreadable: true, ..Answer::failed(THROTTLE) },
            _ => answer,
        }
    }

    fn refusal(&mut self, write: &Write, fault: Option<Fault>) -> Option<&'static str> {
        let [token, argument] = &write.secrets;
        if !self.accepts(token, "secret: in a provider's settings") || !self.accepts(argument, "secret: write-only") {
            return Some(EXPIRED);
        }
        match fault {
            _ if self.weather.is_storm => {
                self.log.reach("call: refused in a storm");
                Some(THROTTLE)
            }
            Some(Fault::Conflict) => Some(CONFLICT),
            Some(Fault::Throttle) => Some(THROTTLE),
            Some(Fault::Unavailable) => Some(UNAVAILABLE),
            Some(Fault::UnseenDependency) => Some(UNSEEN_DEPENDENCY),
            Some(Fault::Timeout | Fault::Crash) => Some(TIMEOUT),
            _ if self.weather.races && self.cloud.writes_in_flight > 1 => {
                self.log.reach("call: refused for overlapping another");
                Some(RACE)
            }
            _ => None,
        }
    }

    /// For how long reads will not show a write.
    fn lag(&mut self, verb: Verb, fault: Option<Fault>) -> Duration {
        let longest = match (fault, verb) {
            (Some(Fault::Hidden | Fault::TimeoutAfterEffect | Fault::UnavailableAfterEffect), Verb::Create) => {
                LONGEST_HIDING
            }
            (Some(Fault::Lag | Fault::TimeoutAfterEffect | Fault::UnavailableAfterEffect), _) => LONGEST_LAG,
            (Some(Fault::Partial | Fault::Unreadable | Fault::UnreadableAndThrottled), _) if self.random.bool() => {
                LONGEST_LAG
            }
            _ => Duration::ZERO,
        };
        if self.random.u32(..4) == 0 { Duration::ZERO } else { longest.mul_f64(self.random.f64()) }
    }

    fn carry_out(&mut self, write: &Write, fault: Option<Fault>) -> Answer {
        let (Write { kind, fields, .. }, lag) = (write, self.lag(write.verb, fault));
        match write.verb {
            Verb::Create if self.cloud.find(*kind, &fields.name).is_some() => Answer::failed(EXISTS),
            Verb::Create => self.create(write, fault, lag),
            Verb::Update if fault == Some(Fault::Lost) => {
                self.note_feigned(write);
                Answer::done(fields.clone())
            }
            Verb::Update => {
                let Some(object) = self.cloud.update(*kind, fields, lag, &mut self.log) else {
                    return Answer::failed(NOT_FOUND);
                };
                self.note_made(write);
                Answer::done(object)
            }
            Verb::Delete => {
                let Some(serial) = self.cloud.find(*kind, &fields.id).map(|remote| remote.serial) else {
                    return Answer::failed(NOT_FOUND);
                };
                self.check_deleted(serial, &fields.id);
                match fault {
                    Some(Fault::FeignedDeletion) => self.note_feigned_deletion(write),
                    _ => drop(self.cloud.delete(*kind, &fields.id)),
                }
                Answer::default()
            }
        }
    }

    fn create(&mut self, write: &Write, fault: Option<Fault>, lag: Duration) -> Answer {
        self.check_create_accepted(write);
        self.check_for_copies(write);
        let (serial, object) = self.cloud.create(write.kind, &write.fields, lag, &mut self.log);
        self.note_birth(write, serial, self.creates_again && fault == Some(Fault::Hidden));
        if matches!(fault, Some(Fault::Lost | Fault::Vanished)) {
            self.cloud.delete(write.kind, &object.id);
            self.note_feigned(write);
        } else {
            self.note_made(write);
        }
        match fault {
            Some(Fault::Lost | Fault::Hidden) => Answer::default(),
            Some(Fault::Partial) => Answer { error: self.random.choice([THROTTLE, TIMEOUT]), ..Answer::done(object) },
            _ => Answer::done(object),
        }
    }
}
