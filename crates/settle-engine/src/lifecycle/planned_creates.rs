//! Plans of creates, kept for the apply of the same run, so that a provider is not asked the same thing twice.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::{Rc, Weak};

use settle_address::ResourceInstance;
use settle_value::Value;

use super::Subject;
use super::plan::Planned;
use crate::providers::connection::Connection;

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
}

impl Subject<'_> {
    pub fn keep_planned_create(&self, config: &Value, planned: &Planned) {
        if config.is_wholly_known() {
            let connection = Rc::downgrade(&self.connection);
            let asked = Asked { connection, config: config.clone(), planned: planned.clone() };
            self.engine.planned_creates.0.borrow_mut().insert(self.address.instance.clone(), asked);
        }
    }

    /// The answer that the same provider configuration gave to the same arguments.
    pub fn take_planned_create(&self, config: &Value) -> Option<Planned> {
        let asked = self.engine.planned_creates.0.borrow_mut().remove(&self.address.instance)?;
        let is_same = asked.connection.ptr_eq(&Rc::downgrade(&self.connection)) && asked.config == *config;
        is_same.then_some(asked.planned)
    }
}
