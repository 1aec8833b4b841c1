//! The reasons for a wait, and their words. None holds a sensitive value.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use settle_address::ProviderInstance;
use settle_provider::{Attribution, Deed, Logged, Request};
use settle_state::ObjectAddress;
use settle_value::Str;

#[derive(Clone, Debug)]
pub struct Wait {
    /// Of several, the one that has waited longest.
    pub waiter: Waiter,
    /// How many more wait for the same reason.
    pub others: usize,
    pub elapsed: Duration,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Waiter {
    Object(ObjectAddress),
    /// It is being configured.
    Provider(ProviderInstance),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    Gate(Obstacle),
    /// That of an object whose id this one may take.
    Deletion,
    /// That of an object which may take this one's id.
    Creation,
    /// `attempt` is the number of the next one.
    Retry {
        attempt: usize,
        reason: &'static str,
        remaining: Duration,
    },
    LookUp,
    /// That of a provider's process.
    Start,
    Provider(Option<Logged>),
}

/// Why the gate does not admit a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The limit that holds when nothing else does.
    Usual,
    Parallelism(usize),
    Narrowed {
        provider: ProviderInstance,
        limit: usize,
    },
    /// This and the next are from `settle.hcl`, for the provider or the type of that name.
    Concurrency {
        name: Str,
        limit: usize,
    },
    Rate {
        name: Str,
    },
    Pause {
        provider: ProviderInstance,
        remaining: Duration,
    },
    MustBeAlone,
    AnotherIsAlone,
}

impl Waiter {
    pub fn object(&self) -> Option<&ObjectAddress> {
        match self {
            Waiter::Object(address) => Some(address),
            Waiter::Provider(_) => None,
        }
    }
}

impl Display for Waiter {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Waiter::Object(address) => address.fmt(f),
            Waiter::Provider(address) => address.fmt(f),
        }
    }
}

impl Display for Cause {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Cause::Gate(obstacle) => write!(f, "waiting at the gate: {obstacle}"),
            Cause::Deletion => f.write_str("waiting for the deletion of an object that may have the same name"),
            Cause::Creation => f.write_str("waiting for the creation of an object that may have the same name"),
            Cause::Retry { attempt, reason, remaining } => {
                write!(f, "waiting to retry: attempt {attempt} in {}s ({reason})", seconds_left(*remaining))
            }
            Cause::LookUp => f.write_str("waiting on a look-up of the object"),
            Cause::Start => f.write_str("waiting for the provider to start"),
            Cause::Provider(None) => f.write_str("waiting on the provider"),
            Cause::Provider(Some(logged)) => write!(f, "waiting on the provider; {}", in_words(logged)),
        }
    }
}

impl Display for Obstacle {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Obstacle::Usual => f.write_str("the usual limit on calls at once"),
            Obstacle::Parallelism(limit) => write!(f, "-parallelism={limit}"),
            Obstacle::Narrowed { provider, limit } => {
                write!(f, "{} was slowed to {limit} at a time after calls failed", provider.config.source.name)
            }
            Obstacle::Concurrency { name, limit } => write!(f, "`concurrency = {limit}` for {name} in settle.hcl"),
            Obstacle::Rate { name } => write!(f, "the `rate` for {name} in settle.hcl"),
            Obstacle::Pause { provider, remaining } => {
                let (name, seconds) = (&provider.config.source.name, seconds_left(*remaining));
                write!(f, "the API of {name} asked for a pause, which ends in {seconds}s")
            }
            Obstacle::MustBeAlone => f.write_str("it is to run alone, once the other calls have ended"),
            Obstacle::AnotherIsAlone => f.write_str("another call is running alone"),
        }
    }
}

fn seconds_left(remaining: Duration) -> u128 {
    remaining.as_millis().div_ceil(1000)
}

fn in_words(logged: &Logged) -> String {
    let Logged { deed, attribution, status, is_answered, times, age } = logged;
    let whose = match attribution {
        Attribution::Call => "",
        Attribution::Type => ", for this or another object of the type",
        Attribution::Provider => ", for this or another object",
    };
    let ago = format!("{}s ago", age.as_secs());
    let request = match deed {
        Deed::Request(request) => request,
        Deed::StateWait(states) if states.is_empty() => return format!("last logged{whose}: polling ({ago})"),
        Deed::StateWait(states) => return format!("last logged{whose}: polling for the state `{states}` ({ago})"),
        Deed::RateLimit => return format!("last logged{whose}: sleeping for the API's rate limit ({ago})"),
    };
    let repeats = if *times > 1 { format!(", {times} times so far") } else { String::new() };
    let outcome = match status {
        Some(status) if *is_answered => format!("status {status}, {ago}{repeats}"),
        Some(status) => format!("{ago}{repeats}, earlier status {status}"),
        None => format!("{ago}{repeats}"),
    };
    format!("last request{whose}: {} ({outcome})", name_of(request))
}

fn name_of(Request { method, host, path, operation }: &Request) -> String {
    let words = [method, format!("{host}{path}").as_str(), operation].map(str::to_owned);
    words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
