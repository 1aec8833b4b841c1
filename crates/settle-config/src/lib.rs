//! Configuration files as a typed module tree.

mod compatibility;
mod content;
mod decode;
mod early;
mod files;
mod loader;
mod loose_version;
mod model;
mod overrides;
mod providers;
mod query;
mod state_reads;
mod test_files;
mod test_model;
mod version;

pub use early::{Site, early_scope};
pub use files::{Files, Folder, ModuleRequest, Rooted};
pub use loader::{is_local_source, load, load_alone, load_in_workspace, load_root};
pub use loose_version::{LooseConstraint, LooseVersion};
pub use model::*;
pub use providers::{ProviderRequirement, provider_requirements};
pub use query::{WithQueries, is_query_file};
pub use state_reads::{StateRead, StateReads, state_reads};
pub use test_files::{DEFAULT_TEST_FOLDER, Tested, load_tests};
pub use test_model::*;
pub use version::{Version, VersionConstraint};
