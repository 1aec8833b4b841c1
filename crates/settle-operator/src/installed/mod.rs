//! The CRDs that a cluster has of one provider, whether settle's own or Crossplane's, and the types behind them.

mod binding;
mod catalog;
mod definition;
mod dialect;
mod external_name;
mod layout;
mod listing;
mod matching;
mod pointers;

pub use binding::Binding;
pub use catalog::Catalog;
pub use definition::{Crd, Definition, KindName, Role};
pub use dialect::Secrecy;
pub use listing::CRD_PAGE;
pub use pointers::{Named, Pointer, Selector};
