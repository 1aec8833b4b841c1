//! Whether a loop may write an object now, given what it has written before.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use settle_converge::LoopLimits;

use crate::budget::{Budget, ProviderBudget, after};

const MOST_STREAKS: usize = 16;
const LONGEST_PATH: usize = 200;

/// Stands for the whole object among the paths, when it has to be created again.
const EXISTENCE: &str = "";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IntendedWrite {
    /// A digest of the object's configuration.
    pub wish: String,
    /// The attributes that it changes. Empty for a create.
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    ObjectBudget {
        until: Timestamp,
    },
    ProviderBudget {
        until: Timestamp,
    },
    /// Something else keeps changing these attributes, or with no paths, deleting the object.
    Breaker {
        paths: Vec<String>,
        until: Timestamp,
    },
}

/// What a loop remembers of one object's writes. Its size is bounded, and its JSON is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WriteHistory {
    budget: Budget,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_write: Option<Timestamp>,
    /// The wish of the last write that succeeded. A further write under it is a correction.
    #[serde(skip_serializing_if = "Option::is_none")]
    fulfilled: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    streaks: Vec<Streak>,
}

/// Corrections of one attribute in a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Streak {
    path: String,
    count: u32,
    last: Timestamp,
}

impl Refusal {
    /// When to ask again.
    pub fn until(&self) -> Timestamp {
        let (Self::ObjectBudget { until } | Self::ProviderBudget { until } | Self::Breaker { until, .. }) = self;
        *until
    }
}

impl WriteHistory {
    /// Spends nothing: [`charge`](Self::charge) and [`record`](Self::record) do.
    pub fn permit(
        &self,
        write: &IntendedWrite,
        provider: &ProviderBudget,
        limits: &LoopLimits,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        self.check_breaker(write, limits, now)?;
        if let Some(until) = self.budget.empty_until(limits.object_writes, limits.write_window, now) {
            return Err(Refusal::ObjectBudget { until });
        }
        let earned = provider.0.empty_until(limits.provider_writes, limits.write_window, now);
        match earned.zip(self.recent_until(limits, now)) {
            Some((earned, exempt)) => Err(Refusal::ProviderBudget { until: earned.min(exempt) }),
            None => Ok(()),
        }
    }

    /// Spends the provider's budget on a write that is not yet recorded, if that is a repeated one.
    pub fn charge(&self, provider: &mut ProviderBudget, limits: &LoopLimits, now: Timestamp) {
        if self.recent_until(limits, now).is_some() {
            provider.0.spend(limits.provider_writes, limits.write_window, now);
        }
    }

    /// Notes a write that was sent.
    pub fn record(&mut self, write: &IntendedWrite, limits: &LoopLimits, now: Timestamp, succeeded: bool) {
        self.budget.spend(limits.object_writes, limits.write_window, now);
        self.last_write = Some(now);
        if succeeded && self.is_correction(write) {
            self.count_correction(write, limits, now);
        } else if succeeded {
            self.fulfilled = Some(write.wish.clone());
            self.streaks.clear();
        }
    }

    /// Whether it is too old to refuse anything, and can be dropped.
    pub fn has_lapsed(&self, limits: &LoopLimits, now: Timestamp) -> bool {
        let memory = limits.write_window.max(limits.breaker_window.saturating_add(limits.cool_down));
        self.last_write.is_none_or(|last| after(last, memory) < now)
    }

    /// The wish of the last write that succeeded.
    pub fn fulfilled(&self) -> Option<&str> {
        self.fulfilled.as_deref()
    }

    fn is_correction(&self, write: &IntendedWrite) -> bool {
        self.fulfilled.as_ref() == Some(&write.wish)
    }

    /// Until when a further write is a repeated one.
    fn recent_until(&self, limits: &LoopLimits, now: Timestamp) -> Option<Timestamp> {
        self.last_write.map(|last| after(last, limits.write_window)).filter(|until| *until > now)
    }

    fn check_breaker(&self, write: &IntendedWrite, limits: &LoopLimits, now: Timestamp) -> Result<(), Refusal> {
        if !self.is_correction(write) {
            return Ok(());
        }
        let paths = tracked_paths(write);
        let is_open = |streak: &&Streak| paths.contains(&*streak.path) && streak.open_until(limits) > now;
        let open: Vec<&Streak> =
            self.streaks.iter().filter(|streak| streak.has_tripped(limits)).filter(is_open).collect();
        let Some(until) = open.iter().map(|streak| streak.open_until(limits)).max() else { return Ok(()) };
        let paths = open.iter().map(|streak| streak.path.clone()).filter(|path| path != EXISTENCE).collect();
        Err(Refusal::Breaker { paths, until })
    }

    fn count_correction(&mut self, write: &IntendedWrite, limits: &LoopLimits, now: Timestamp) {
        self.streaks.retain(|streak| streak.ends(limits) >= now);
        let mut paths = tracked_paths(write);
        for streak in self.streaks.iter_mut().filter(|streak| paths.remove(&*streak.path)) {
            (streak.count, streak.last) = (streak.count.saturating_add(1), now);
        }
        let begun = paths.into_iter().take(MOST_STREAKS).map(|path| Streak { path: path.into(), count: 1, last: now });
        self.streaks.extend(begun);
        self.streaks.sort_by_key(|streak| Reverse((streak.last, streak.count)));
        self.streaks.truncate(MOST_STREAKS);
    }
}

impl Streak {
    fn has_tripped(&self, limits: &LoopLimits) -> bool {
        self.count >= limits.corrections
    }

    /// The time that an open breaker imposed is no sign of peace, so it does not count towards the window.
    fn ends(&self, limits: &LoopLimits) -> Timestamp {
        after(if self.has_tripped(limits) { self.open_until(limits) } else { self.last }, limits.breaker_window)
    }

    fn open_until(&self, limits: &LoopLimits) -> Timestamp {
        after(self.last, limits.cool_down)
    }
}

fn tracked_paths(write: &IntendedWrite) -> BTreeSet<&str> {
    if write.paths.is_empty() {
        return BTreeSet::from([EXISTENCE]);
    }
    write.paths.iter().map(|path| &path[..path.floor_char_boundary(LONGEST_PATH)]).collect()
}
