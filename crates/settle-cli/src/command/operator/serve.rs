//! `settle operator run`

use settle_operator::{Installed, Operator};

use super::conversion::Conversions;
use super::prepare::{Prepared, prepare};
use crate::arguments::OperatorRunFlags;
use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};

pub async fn run(context: &Context, flags: OperatorRunFlags) -> CommandResult {
    settle_reconcile::start_logging(crate::stdio::errors);
    let mut conversions = Conversions::serve(context, &flags).await?;
    let Prepared { offer, provider, settings, .. } =
        prepare(context, &flags.offer, &|line| tracing::info!("{line}")).await?;
    conversions.take_over(context, Installed::new(offer.clone(), settings.clone())).await?;
    let operator = Operator {
        offer,
        factory: provider.factory,
        settings,
        interval: flags.offer.interval,
        namespace: flags.namespace,
        selector: flags.selector,
        lease: flags.lease,
        elects_leader: flags.leader_election,
        listen: flags.listen,
        parallelism: context.flags.parallelism.map(usize::from),
        stop: context.root.stop.clone(),
    };
    if flags.dry_run {
        return super::dry_run::run(context, operator, flags.json).await;
    }
    settle_operator::run(operator).await?;
    Ok(Exit::Success)
}
