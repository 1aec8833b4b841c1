//! The commands that install providers and modules.

pub mod init;
mod modules;
mod platforms;
mod progress;
mod schema;
mod tree;

use super::context::Context;
use super::exit::CommandResult;
use super::stacks;
use crate::arguments::{InstallCommand, ProvidersCommand};

pub async fn run(context: &Context, command: InstallCommand) -> CommandResult {
    match command {
        InstallCommand::Init(flags) if flags.stacks.are_given() => stacks::init(context, &flags).await,
        InstallCommand::Init(flags) => init::run(context, &flags).await,
        InstallCommand::Get { update, test_folder, .. } => modules::run(context, update, &test_folder),
        InstallCommand::Providers { command, test_folder } => match command {
            None => tree::run(context, &test_folder).await,
            Some(ProvidersCommand::Lock(flags)) => platforms::lock(context, flags),
            Some(ProvidersCommand::Mirror { platform, lock_file, folder }) => {
                platforms::mirror(context, platform, lock_file, &folder, &test_folder)
            }
            Some(ProvidersCommand::Schema { .. }) => schema::run(context).await,
        },
    }
}
