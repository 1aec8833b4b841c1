//! Addresses of modules, resources and providers. States and configurations share them.

mod dependencies;
mod glob;
mod glob_parsing;
mod parsing;
mod positions;
mod provider;
mod resource;
mod stack;
mod target_set;
mod trigger;

pub use dependencies::{BlockTable, Dependencies, DependencyPart};
pub use glob::{Glob, Selector};
pub use parsing::is_provider_name;
pub use positions::Positions;
pub use provider::{ProviderConfig, ProviderInstance, ProviderSource};
pub use resource::{InstanceKey, Mode, ModuleInstance, ModulePath, Resource, ResourceInstance, ResourcePath, Target};
pub use stack::is_stack_step;
pub use target_set::TargetSet;
pub use trigger::{Moment, Trigger};
