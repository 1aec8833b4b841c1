//! The provider interface, schemas, plugin processes and the built-in provider.

mod built_in;
mod plugin;
mod provider;
mod requests;
mod schema;

pub use built_in::{BuiltIn, Host};
pub use plugin::{PluginFactory, SchemaCache};
pub use provider::*;
pub use requests::{Attribution, Deed, Logged, LoggedCall, Request, RequestLog};
pub use schema::*;
