//! Finding out whether an object that is to be deleted is the very one that another address wants.

use std::time::Duration;

use settle_converge::Namesakes;
use settle_provider::Object;
use settle_value::Value;

use super::Subject;
use crate::Fallible;

/// For a write to show on another replica.
const WAIT_BEFORE_SECOND_LOOK: Duration = Duration::from_secs(1);

impl Subject<'_> {
    /// Whether reads prove that a delete of `doomed` could only hit `wanted`, which has its id. `written` are the
    /// arguments that this run has written the latter with.
    pub async fn delete_would_hit(&self, doomed: &Object, wanted: &Object, written: Option<&Value>) -> Fallible<bool> {
        let look = async || {
            let (now, theirs) = (self.refresh(doomed, None, None).await?, self.read(wanted, None).await?);
            let namesakes = Namesakes { planned: &doomed.value, doomed: &now.value, wanted: &theirs.value, written };
            Fallible::Ok(now.value.is_null() || namesakes.are_one())
        };
        let is_proved = look().await?;
        if is_proved || written.is_none() {
            return Ok(is_proved);
        }
        self.runtime.pause(WAIT_BEFORE_SECOND_LOOK).await?;
        look().await
    }
}
