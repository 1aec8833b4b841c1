//! Plans of creates, kept for the apply of the same run, so that a provider is not asked the same thing twice.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::{Rc, Weak};

use settle_address::ResourceInstance;
use settle_lifecycle::{Connection, Planned, Subject};
use settle_value::Value;

#[derive(Default)]
pub(crate) struct PlannedCreates(RefCell<HashMap<ResourceInstance, Asked>>);

struct Asked {
    connection: Weak<Connection>,
    config: Value,
    planned: Planned,
}

impl PlannedCreates {
    pub fn clear(&self) {
        self.0.take();
    }

    pub fn keep(&self, subject: &Subject<'_>, config: &Value, planned: &Planned) {
        if config.is_wholly_known() {
            let connection = Rc::downgrade(&subject.connection);
            let asked = Asked { connection, config: config.clone(), planned: planned.clone() };
            self.0.borrow_mut().insert(subject.address.instance.clone(), asked);
        }
    }

    /// The answer that the same provider configuration gave to the same arguments.
    pub fn take(&self, subject: &Subject<'_>, config: &Value) -> Option<Planned> {
        let asked = self.0.borrow_mut().remove(&subject.address.instance)?;
        let is_same = asked.connection.ptr_eq(&Rc::downgrade(&subject.connection)) && asked.config == *config;
        is_same.then_some(asked.planned)
    }
}
