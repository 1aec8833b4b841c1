//! Opening a root module: its configuration, variables, state and providers. It knows no terminal and no flags.
//!
//! A [`RootFolder`] says where the module is and what a run was given. [`Project::open`] gathers all that a plan
//! needs from it. The public modules hold the single steps, for work that needs only the state or the backend.

mod attendant;
pub mod backend;
mod destination;
pub mod encryption;
mod environment;
mod host;
pub mod ledger;
pub mod places;
pub mod plan_file;
mod project;
pub mod providers;
mod resume;
mod root_folder;
mod ssh;
mod variables;
mod warnings;
pub mod workspace;

pub use attendant::Attendant;
pub use destination::{Destination, unused_backup_path};
pub use environment::Environment;
pub use host::{HostWithKeys, LocalHost, Neighbours};
pub use project::{Project, RunOptions, Source, WhenEmpty};
pub use resume::planned_config;
pub use root_folder::{Parameters, RootFolder, SETTINGS_FILE};
pub use ssh::Ssh;
pub use variables::{Assignments, VariableSource};
pub use warnings::Warnings;
