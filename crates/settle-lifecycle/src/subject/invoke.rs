//! Actions: calls that act, and are sent once whatever comes back.

use settle_address::Trigger;
use settle_provider::Provider;
use settle_value::Value;
use tokio::sync::mpsc;

use super::Subject;
use crate::pool::gate::Traffic;
use crate::{Event, Fallible, InvocationStage};

impl Subject<'_> {
    pub async fn plan_action(&self, config: &Value) -> Fallible<()> {
        self.validate(config).await?;
        self.ask(Traffic::Compute, None, async |provider| provider.plan_action(&self.ty, config).await).await
    }

    /// `on_sending` is called once nothing can keep the call from going out.
    pub async fn invoke(&self, config: &Value, trigger: Option<&Trigger>, on_sending: impl FnOnce()) -> Fallible<()> {
        let runtime = self.runtime;
        let notify = |stage| {
            runtime.notify(Event::Invocation {
                action: self.address.instance.clone(),
                trigger: trigger.cloned(),
                stage,
            })
        };
        runtime.process(&self.connection).await?;
        let permit = self.admitted(Traffic::Write, false).await?;
        on_sending();
        notify(InvocationStage::Started);
        let (sender, mut messages) = mpsc::unbounded_channel();
        let call = async {
            let pass_on = move |message| drop(sender.send(message));
            self.call(permit, &async |provider: &dyn Provider| provider.invoke_action(&self.ty, config, &pass_on).await)
                .await
        };
        let show = async {
            while let Some(message) = messages.recv().await {
                notify(InvocationStage::Progress(runtime.without_secrets(message)));
            }
        };
        let (called, ()) = futures::join!(call, show);
        let result = called.and_then(|(reply, _)| self.accept(reply));
        notify(match &result {
            Ok(()) => InvocationStage::Complete,
            Err(halt) => InvocationStage::Failed(halt.clone().into_errors().to_string()),
        });
        result
    }
}
