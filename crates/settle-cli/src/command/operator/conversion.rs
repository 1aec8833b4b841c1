//! The conversion webhook of `settle operator run`, and `settle operator hand-back`.

use settle_operator::Installed;
use settle_operator::conversion::{self, Conversion, Endpoint, Webhook};
use settle_syntax::Diagnostic;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::arguments::{HandBackFlags, OperatorRunFlags};
use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};

/// Answers until it is dropped, not until the signal: the writes that the operator still finishes need conversions.
pub struct Conversions {
    webhook: Option<Webhook>,
    takes_all: bool,
    _running: DropGuard,
}

impl Conversions {
    /// Comes before the provider's download, since the Service already sends reviews to this pod.
    pub async fn serve(context: &Context, flags: &OperatorRunFlags) -> Result<Self, Diagnostic> {
        let stop = CancellationToken::new();
        let mut webhook = None;
        if let Some(conversion) = chosen(flags, &stop).filter(|_| !flags.dry_run) {
            webhook = context.root.stop.run_until_cancelled(Webhook::serve(conversion)).await.transpose()?;
        }
        Ok(Self { webhook, takes_all: flags.offer.types.is_empty(), _running: stop.drop_guard() })
    }

    /// With `-type`, Crossplane may still serve the other kinds, so their CRDs are left alone.
    pub async fn take_over(&mut self, context: &Context, installed: Installed) -> Result<(), Diagnostic> {
        let Some(webhook) = self.webhook.take() else { return Ok(()) };
        if !self.takes_all {
            installed.ask_cluster().await.map_err(|cause| {
                let error = Diagnostic::error("cannot list the CustomResourceDefinitions").detail(cause);
                error.help("grant list, watch and patch on them")
            })?;
        }
        let (offered, takes_all) = (installed.served(), self.takes_all);
        let is_taken =
            move |group: &str, kind: &str| takes_all || offered.iter().any(|it| it.0 == group && it.1 == kind);
        context.root.stop.run_until_cancelled(webhook.take_over(is_taken)).await.unwrap_or(Ok(()))
    }
}

fn chosen(flags: &OperatorRunFlags, stop: &CancellationToken) -> Option<Conversion> {
    let service = flags.conversion.conversion_service.clone().map(Endpoint::Service);
    Some(Conversion {
        provider: flags.offer.provider.source.clone(),
        listen: flags.conversion.conversion_listen.clone()?,
        endpoint: service.or(flags.conversion.conversion_url.clone().map(Endpoint::Url))?,
        namespace: flags.namespace.clone(),
        stop: stop.clone(),
    })
}

pub async fn hand_back(context: &Context, flags: &HandBackFlags) -> CommandResult {
    let tell = |line: &str| context.terminal.print(&format!("{line}\n"));
    let outcome = context.root.stop.run_until_cancelled(conversion::hand_back(&flags.provider.source, &tell)).await;
    context.check_not_interrupted()?;
    let problems = outcome.transpose()?.unwrap_or_default();
    if problems.has_errors() {
        return Err(problems);
    }
    context.report(problems);
    Ok(Exit::Success)
}
