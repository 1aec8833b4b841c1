//! The address of an invocation: the place in a resource's `lifecycle` that asks for it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ResourceInstance;

/// The serialised names are those of JSON output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Moment {
    BeforeCreate,
    BeforeUpdate,
    AfterCreate,
    AfterUpdate,
}

/// In the order in which they fire.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Trigger {
    pub resource: ResourceInstance,
    pub moment: Moment,
    /// The position of its `action_trigger` block, and that of the action within its list.
    pub block: usize,
    pub position: usize,
}

impl Moment {
    pub const ALL: [Self; 4] = [Self::BeforeCreate, Self::AfterCreate, Self::BeforeUpdate, Self::AfterUpdate];

    pub fn keyword(self) -> &'static str {
        match self {
            Self::BeforeCreate => "before_create",
            Self::AfterCreate => "after_create",
            Self::BeforeUpdate => "before_update",
            Self::AfterUpdate => "after_update",
        }
    }

    pub fn is_before(self) -> bool {
        matches!(self, Self::BeforeCreate | Self::BeforeUpdate)
    }

    pub fn is_of_create(self) -> bool {
        matches!(self, Self::BeforeCreate | Self::AfterCreate)
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.moment.keyword(), self.resource)
    }
}
