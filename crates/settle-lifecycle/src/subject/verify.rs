//! Reads an object back after writes, and plans it again.

use std::time::Duration;

use settle_provider::Object;
use settle_value::Value;

use super::Subject;
use super::mismatch::Mismatch;
use crate::Fallible;

const WAIT_BEFORE_SECOND_READ: Duration = Duration::from_secs(1);

pub enum ReadBack {
    Settled(Value),
    Gone,
    Differs(Box<Mismatch>),
}

impl Subject<'_> {
    /// Only reads. `config` is the value that was sent, so that `timestamp()` makes no difference.
    pub async fn verify(&self, written: &Object, config: &Value, age: Option<Duration>) -> Fallible<ReadBack> {
        self.judge_read(self.refresh(written, age, None).await?, written, config).await
    }

    /// A difference counts only if a later read has one too.
    pub async fn judge_read(&self, read: Object, known: &Object, config: &Value) -> Fallible<ReadBack> {
        let first = match self.compare(read, config).await? {
            ReadBack::Differs(first) if !first.is_own_accord => first,
            result => return Ok(result),
        };
        self.runtime.pause(WAIT_BEFORE_SECOND_READ).await?;
        let mut result = Box::pin(async { self.compare(self.refresh(known, None, None).await?, config).await }).await?;
        if let ReadBack::Differs(second) = &mut result {
            second.note_volatile(&first);
        }
        Ok(result)
    }

    async fn compare(&self, read: Object, config: &Value) -> Fallible<ReadBack> {
        if read.value.is_null() {
            return Ok(ReadBack::Gone);
        }
        let planned = self.plan_update(&read, config).await?;
        Ok(match planned.object.value == read.value {
            true => ReadBack::Settled(read.value),
            false => ReadBack::Differs(Box::new(Box::pin(self.mismatch(&read, planned, config)).await)),
        })
    }
}
