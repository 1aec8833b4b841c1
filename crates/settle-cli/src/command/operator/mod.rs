//! `settle operator crds`, `check`, `manifests` and `run`

mod check;
mod conversion;
mod dry_run;
mod prepare;
mod provider;
mod serve;

use serde_json::Value as Json;
use settle_operator::{Installation, Installed};

use self::prepare::{Prepared, prepare};
use super::context::Context;
use super::exit::{CommandResult, Exit};
use crate::arguments::{ManifestsFlags, OperatorCommand};

pub async fn run(context: &Context, command: OperatorCommand) -> CommandResult {
    let to_terminal = |line: &str| context.terminal.print_error(&format!("- {line}\n"));
    match command {
        OperatorCommand::Crds(flags) => {
            let Prepared { offer, .. } = prepare(context, &flags, &to_terminal).await?;
            print(context, settle_operator::crds(&offer))
        }
        OperatorCommand::Check(flags) => {
            check::run(context, prepare(context, &flags.offer, &to_terminal).await?, &flags)
        }
        OperatorCommand::Manifests(flags) => {
            let prepared = prepare(context, &flags.offer, &to_terminal).await?;
            let installed = Installed::new(prepared.offer.clone(), prepared.settings.clone());
            if let Err(cause) = installed.ask_cluster().await {
                to_terminal(&format!(
                    "The rights may miss some of Crossplane's kinds, since no cluster was asked: {cause}"
                ));
            }
            print(context, settle_operator::manifests(&installed, &installation(context, flags, &prepared)))
        }
        OperatorCommand::Run(flags) => serve::run(context, flags).await,
        OperatorCommand::HandBack(flags) => conversion::hand_back(context, &flags).await,
    }
}

fn print(context: &Context, objects: impl IntoIterator<Item = Json>) -> CommandResult {
    for object in objects {
        context.check_not_interrupted()?;
        context.terminal.print_data(settle_operator::yaml_document(&object)?)?;
    }
    Ok(Exit::Success)
}

fn installation(context: &Context, flags: ManifestsFlags, prepared: &Prepared) -> Installation {
    let mut run_flags = vec![format!("-provider={}", prepared.provider.pinned)];
    run_flags.extend(prepared.offer.kinds.iter().map(|kind| format!("-type={}", kind.ty.name)));
    run_flags.push(format!("-interval={}s", flags.offer.interval.as_secs_f64()));
    run_flags.extend(context.flags.parallelism.map(|most| format!("-parallelism={most}")));
    Installation {
        namespace: flags.namespace,
        secret_namespaces: flags.secret_namespace,
        image: flags.image,
        flags: run_flags,
        selector: flags.selector,
        settings: prepared.settings_file.as_ref().map(|file| file.text.clone()),
        converts: flags.offer.types.is_empty(),
    }
}
