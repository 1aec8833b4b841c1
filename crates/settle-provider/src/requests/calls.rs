//! When the calls about one type ran. A line names only a type, so time has to tell whose it is.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::trails::Trail;

/// The last line of a call may be read after its answer.
const LAG: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Calls {
    /// Their starts, oldest first.
    running: Vec<Instant>,
    /// Starts and ends, both ascending: a call that ran wholly within another is left out.
    ended: VecDeque<(Instant, Instant)>,
}

impl Calls {
    pub fn begin(&mut self, now: Instant) {
        self.running.push(now);
    }

    pub fn end(&mut self, began: Instant, now: Instant) {
        if let Some(place) = self.running.iter().position(|start| *start == began) {
            self.running.remove(place);
        }
        self.ended.truncate(self.ended.partition_point(|(start, _)| *start < began));
        self.ended.push_back((began, now));
        let oldest = self.running.first().copied().unwrap_or(now);
        self.ended.drain(..self.ended.partition_point(|(_, end)| *end < oldest));
    }

    /// Whether it may be that of a call which has ended.
    pub fn may_be_over(&self, trail: &Trail) -> bool {
        let begun = self.ended.partition_point(|(start, _)| *start <= trail.began);
        let last_end = self.ended.range(..begun).next_back().map(|(_, end)| *end);
        last_end.is_some_and(|end| trail.began <= end && trail.latest.last_logged <= end + LAG)
    }

    pub fn has_one_owner(&self, trail: &Trail) -> bool {
        self.running.partition_point(|start| *start <= trail.began) == 1 && !self.may_be_over(trail)
    }
}
