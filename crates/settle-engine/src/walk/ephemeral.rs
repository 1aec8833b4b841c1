//! Opens ephemeral resources, which each phase does anew.

use settle_value::{Marks, Value};

use super::{Walk, Wanted};
use crate::Fallible;

impl<'e> Walk<'e> {
    /// While its arguments are unknown, or what it depends on is still to change, it stays closed and unknown.
    pub async fn open_ephemeral(&self, wanted: &Wanted<'e>, must_wait: bool) -> Fallible<()> {
        self.check_preconditions(wanted)?;
        let config = self.arguments(wanted)?;
        let subject = self.subject(wanted)?;
        let ty = &subject.ty;
        if must_wait || !config.is_wholly_known() {
            wanted.publish(Value::unknown(ty.block().ty().clone()).with_marks(Marks::EPHEMERAL));
            return Ok(());
        }
        subject.validate(&config).await?;
        let (value, lease) = subject.open(&config).await?;
        self.run.leases.add(&subject, lease);
        self.conclude(wanted, value)
    }
}
