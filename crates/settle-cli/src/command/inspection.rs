//! An engine for commands that only look: it takes no lock, and asks for no variables.

use std::collections::BTreeMap;
use std::sync::Arc;

use settle_config::Config;
use settle_state::State;
use settle_syntax::Diagnostics;

use super::Context;
use super::session::Session;
use crate::providers;

pub fn session(context: &Context, config: Config, state: &State) -> Result<Session, Diagnostics> {
    let providers = providers::installed(&context.install_folders(), &config, state)?;
    Ok(Session { config: Arc::new(config), variables: BTreeMap::new(), settings: None, providers, converge: true })
}
