//! Opening, renewing and closing an ephemeral resource.

use settle_provider::{Lease, Provider};
use settle_value::{Marks, Value};

use super::Subject;
use crate::pool::gate::Traffic;
use crate::rules::marks;
use crate::{Activity, Fallible};

impl Subject<'_> {
    pub async fn open(&self, config: &Value) -> Fallible<(Value, Lease)> {
        let open = async |provider: &dyn Provider| {
            self.connection.usage.note_lease();
            provider.open_ephemeral(&self.ty, config).await
        };
        let opened = self.ask(Traffic::Read, Some(Activity::Open), open).await;
        let (value, lease) = self.announced(Activity::Open, opened, |_| None)?;
        let value = marks::like(self.ty.block(), &value, config).with_marks(Marks::EPHEMERAL);
        self.runtime.secrets.learn(&value);
        Ok((value, lease))
    }

    pub async fn renew(&self, lease: &Lease) -> Fallible<Lease> {
        self.ask(Traffic::Renewal, None, async |provider| provider.renew_ephemeral(&self.ty, lease).await).await
    }

    /// It passes no gate, so that it also works after a stop.
    pub async fn close(&self, lease: &Lease) -> Fallible<()> {
        self.announce(Activity::Close, None);
        let closed = match self.runtime.process(&self.connection).await {
            Ok(process) => self.accept(process.close_ephemeral(&self.ty, lease).await),
            Err(halt) => Err(halt),
        };
        self.announced(Activity::Close, closed, |()| None)
    }
}
