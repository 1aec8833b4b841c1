//! `settle operator crds`, `manifests` and `run`

mod provider;
mod serve;

use std::sync::Arc;

use serde_json::Value as Json;
use settle_converge::Settings;
use settle_operator::{Installation, Offer};
use settle_syntax::{Diagnostic, Diagnostics, SourceFile};

use self::provider::Provider;
use super::session::read_settings;
use super::{CommandResult, Context, Exit};
use crate::arguments::{ManifestsFlags, OfferFlags, OperatorCommand};

pub async fn run(context: &Context, command: OperatorCommand) -> CommandResult {
    let to_terminal = |line: &str| context.terminal.print_error(&format!("- {line}\n"));
    match command {
        OperatorCommand::Crds(flags) => {
            let Prepared { offer, .. } = prepare(context, &flags, &to_terminal).await?;
            print(context, settle_operator::crds(&offer))
        }
        OperatorCommand::Manifests(flags) => {
            let prepared = prepare(context, &flags.offer, &to_terminal).await?;
            print(context, settle_operator::manifests(&prepared.offer, &installation(context, flags, &prepared)))
        }
        OperatorCommand::Run(flags) => serve::run(context, flags).await,
    }
}

struct Prepared {
    offer: Offer,
    provider: Provider,
    settings: Settings,
    settings_file: Option<Arc<SourceFile>>,
}

async fn prepare(context: &Context, flags: &OfferFlags, tell: &dyn Fn(&str)) -> Result<Prepared, Diagnostics> {
    let settings_file = read_settings(context)?;
    let settings = settings_file.as_ref().map_or_else(|| Ok(Settings::built_in()), Settings::with_file)?;
    let source = &flags.provider.source;
    let provider = provider::install(context, &flags.provider, tell)?;
    let schemas = provider.factory.schemas().await;
    let schemas = schemas.map_err(|problem| Diagnostic::error(problem.summary).detail(problem.detail).about(source))?;
    let offer = Offer::new(source.clone(), schemas, &flags.types, &settings)?;
    Ok(Prepared { offer, provider, settings, settings_file })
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
    }
}
