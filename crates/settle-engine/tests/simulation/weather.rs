//! Which faults strike, and how often.

use std::collections::BTreeSet;

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Conflict,
    Throttle,
    UnseenDependency,
    Timeout,
    TimeoutAfterEffect,
    Crash,
    CrashAfterEffect,
    /// A create reports success and no object, and made none. An update reports success and changes nothing.
    Lost,
    /// A create returns an object that does not exist.
    Vanished,
    /// A create reports success and no object, but made one.
    Hidden,
    /// A create returns its object together with an error.
    Partial,
    /// Reads do not show the write for a while.
    Lag,
    /// The call outlasts a checkpoint, and its place under a narrowed limit.
    Slow,
    Unavailable,
    UnavailableAfterEffect,
    /// The write is carried out, and its answer does not fit the schema.
    Unreadable,
    UnreadableAndThrottled,
    /// One read denies an old object.
    FalseGone,
    /// A delete reports success and does nothing.
    FeignedDeletion,
    /// Once there is a plan, the provider refuses its configuration.
    RefusedSettings,
}

/// Calm by default.
#[derive(Clone, Debug, Default)]
pub struct Weather {
    /// A few faults at a high rate reach corners that all of them at a low rate would not.
    faults: Vec<Fault>,
    percent: u32,
    /// A write that overlaps another is refused, in words that no rule knows.
    pub races: bool,
    /// Every write is throttled, so only a budget ends the retries.
    pub is_storm: bool,
    /// The serials of the objects that have had their one false "gone".
    pub denied: BTreeSet<u64>,
}

impl Fault {
    pub const ALL: [Fault; 20] = [
        Fault::Conflict,
        Fault::Throttle,
        Fault::UnseenDependency,
        Fault::Timeout,
        Fault::TimeoutAfterEffect,
        Fault::Crash,
        Fault::CrashAfterEffect,
        Fault::Lost,
        Fault::Vanished,
        Fault::Hidden,
        Fault::Partial,
        Fault::Lag,
        Fault::Slow,
        Fault::Unavailable,
        Fault::UnavailableAfterEffect,
        Fault::Unreadable,
        Fault::UnreadableAndThrottled,
        Fault::FalseGone,
        Fault::FeignedDeletion,
        Fault::RefusedSettings,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Fault::Conflict => "fault: conflict",
            Fault::Throttle => "fault: throttle",
            Fault::UnseenDependency => "fault: unseen dependency",
            Fault::Timeout => "fault: timeout",
            Fault::TimeoutAfterEffect => "fault: timeout after the effect",
            Fault::Crash => "fault: crash",
            Fault::CrashAfterEffect => "fault: crash after the effect",
            Fault::Lost => "fault: lost write",
            Fault::Vanished => "fault: vanished object",
            Fault::Hidden => "fault: hidden object",
            Fault::Partial => "fault: object with an error",
            Fault::Lag => "fault: lag",
            Fault::Slow => "fault: slow call",
            Fault::Unavailable => "fault: 503",
            Fault::UnavailableAfterEffect => "fault: 503 after the effect",
            Fault::Unreadable => "fault: unreadable answer",
            Fault::UnreadableAndThrottled => "fault: unreadable answer beside a throttle",
            Fault::FalseGone => "fault: false gone",
            Fault::FeignedDeletion => "fault: feigned deletion",
            Fault::RefusedSettings => "fault: refused settings",
        }
    }
}

impl Weather {
    pub fn random(random: &mut Rng) -> Self {
        Self {
            faults: (0..random.usize(1..=7)).filter_map(|_| random.choice(Fault::ALL)).collect(),
            percent: random.u32(10..70),
            races: random.u32(..5) == 0,
            is_storm: random.u32(..60) == 0,
            denied: BTreeSet::new(),
        }
    }

    fn draw(&self, random: &mut Rng) -> Option<Fault> {
        random.choice(&self.faults).copied().filter(|_| random.u32(..100) < self.percent)
    }

    /// For a fault that has few chances, and so does not share them with the others.
    pub fn strikes(&self, fault: Fault, random: &mut Rng) -> bool {
        self.faults.contains(&fault) && random.u32(..100) < self.percent
    }

    pub fn for_write(&self, is_deletion: bool, random: &mut Rng) -> Option<Fault> {
        if is_deletion && self.strikes(Fault::FeignedDeletion, random) {
            return Some(Fault::FeignedDeletion);
        }
        self.draw(random).filter(|it| !matches!(it, Fault::FalseGone | Fault::FeignedDeletion | Fault::RefusedSettings))
    }

    /// Reads fail more seldom, or few plans would get as far as an apply.
    pub fn for_read(&self, random: &mut Rng) -> Option<Fault> {
        let fault = self.draw(random).filter(|_| random.u32(..3) == 0);
        fault.filter(|fault| matches!(fault, Fault::Throttle | Fault::Timeout | Fault::Unavailable | Fault::Crash))
    }
}
