//! Finding out whether an object that is to be deleted is the very one that another address wants.

use std::time::Duration;

use settle_converge::{Namesakes, conflicts};
use settle_provider::Object;
use settle_value::Value;

use super::Subject;
use crate::Fallible;

/// For a write to show on another replica.
const WAIT_BEFORE_SECOND_LOOK: Duration = Duration::from_secs(1);

impl Subject<'_> {
    /// Which of the `wanted` objects with its id a delete of `doomed` would hit, if reads prove that. Each comes with
    /// its arguments, if this run has written it.
    pub async fn hit_by_delete(&self, doomed: &Object, wanted: &[(Object, Option<Value>)]) -> Fallible<Option<usize>> {
        let look = async || {
            let now = self.refresh(doomed, None, None).await?.value;
            if now.is_null() {
                return Ok(Some(0));
            }
            for (position, (known, written)) in wanted.iter().enumerate() {
                // Where no write shows, only equal reads are proof, which an object that is known to differ does not give.
                if now == doomed.value && conflicts(&now, &known.value) {
                    continue;
                }
                let read = self.read(known, None).await?.value;
                if (Namesakes { planned: &doomed.value, doomed: &now, wanted: &read, written: written.as_ref() })
                    .are_one()
                {
                    return Fallible::Ok(Some(position));
                }
            }
            Ok(None)
        };
        let hit = look().await?;
        if hit.is_some() || wanted.iter().all(|(_, written)| written.is_none()) {
            return Ok(hit);
        }
        self.runtime.pause(WAIT_BEFORE_SECOND_LOOK).await?;
        look().await
    }
}
