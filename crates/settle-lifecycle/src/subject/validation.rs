//! Has a provider check an object's arguments. Within one plan, equal arguments that it has accepted are not sent again.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use settle_address::ProviderInstance;
use settle_provider::{Problem, Provider, Reply};
use settle_value::{Value, msgpack};
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

use super::Subject;
use crate::Fallible;
use crate::pool::gate::Traffic;

/// The warnings with which a provider accepted some arguments. Nothing if it did not.
type Acceptance = OnceCell<Option<Vec<Problem>>>;

/// By the digest of a type's name and the arguments as they are sent.
type Acceptances = HashMap<[u8; 32], Rc<Acceptance>>;

#[derive(Default)]
pub(crate) struct Validations(RefCell<HashMap<ProviderInstance, Acceptances>>);

impl Validations {
    /// A provider may look at files or at its API, which writes can change.
    pub fn forget(&self) {
        self.0.take();
    }

    fn of(&self, subject: &Subject<'_>, config: &Value) -> Rc<Acceptance> {
        let sent = msgpack::encode(config, subject.ty.block().ty());
        // A double's arguments go to a process that may not be configured.
        let separator = [u8::from(subject.connection.build.original.is_some())];
        let digest =
            Sha256::new().chain_update(&*subject.ty.name).chain_update(separator).chain_update(sent).finalize();
        let mut all = self.0.borrow_mut();
        all.entry(subject.connection.address.clone()).or_default().entry(digest.into()).or_default().clone()
    }
}

impl Subject<'_> {
    pub async fn validate(&self, config: &Value) -> Fallible<()> {
        self.warnings_about(config).await.map(drop)
    }

    /// For the plan of a managed object. Each object gets the warnings for itself, and an error is never shared.
    pub(super) async fn validate_once(&self, config: &Value) -> Fallible<()> {
        let (acceptance, own) = (self.runtime.validations.of(self, config), Cell::new(None));
        let ask = async || self.warnings_about(config).await.map_err(|halt| own.set(Some(halt))).ok();
        match (acceptance.get_or_init(ask).await, own.take()) {
            (Some(warnings), _) => self.accept(Reply { value: Some(()), problems: warnings.clone() }),
            (None, Some(halt)) => Err(halt),
            (None, None) => Box::pin(self.validate(config)).await,
        }
    }

    /// They are reported too.
    async fn warnings_about(&self, config: &Value) -> Fallible<Vec<Problem>> {
        let validate = async |provider: &dyn Provider| {
            let Reply { value, problems } = provider.validate(&self.ty, config).await;
            Reply { value: value.map(|()| problems.clone()), problems }
        };
        if let Some(original) = &self.connection.build.original {
            let process = self.runtime.general_process(original).await?;
            return self.accept(self.runtime.locally(Traffic::Compute, 0, validate(&*process)).await?);
        }
        self.ask(Traffic::Compute, None, validate).await
    }
}
