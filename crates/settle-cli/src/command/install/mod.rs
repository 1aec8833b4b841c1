//! The commands that install providers and modules.

mod init;
mod modules;
mod platforms;
mod progress;
mod schema;
mod tree;

use super::context::Context;
use super::exit::CommandResult;
use crate::arguments::{InstallCommand, ProvidersCommand};

pub async fn run(context: &Context, command: InstallCommand) -> CommandResult {
    match command {
        InstallCommand::Init(flags) => init::run(context, &flags).await,
        InstallCommand::Get { update, .. } => modules::run(context, update),
        InstallCommand::Providers { command } => match command {
            None => tree::run(context).await,
            Some(ProvidersCommand::Lock(flags)) => platforms::lock(context, flags),
            Some(ProvidersCommand::Mirror { platform, folder }) => platforms::mirror(context, platform, &folder),
            Some(ProvidersCommand::Schema { .. }) => schema::run(context).await,
        },
    }
}
