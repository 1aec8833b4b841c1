//! `settle graph`

use settle_engine::{Drawing, Run};
use settle_project::{plan_file, planned_config};
use settle_state::State;

use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::session::Session;
use super::show;
use crate::arguments::{GraphFlags, GraphKind};
use crate::view;
use crate::view::progress::Progress;

pub async fn run(context: &Context, flags: &GraphFlags) -> CommandResult {
    let saved = flags.plan.as_ref().map(|file| plan_file::read(&context.root, file)).transpose()?;
    let implied = saved.as_ref().map(|_| GraphKind::Apply).or(flags.draw_cycles.then_some(GraphKind::Plan));
    let kind = flags.kind.or(implied);
    let config = saved.as_ref().map_or_else(|| context.root.config(), |saved| planned_config(&context.root, saved))?;
    let state = match (&saved, flags.kind) {
        (Some(saved), _) => saved.plan.prior.clone(),
        (None, Some(_)) => context.read_state(&config).await?,
        (None, None) => State::default(),
    };
    let drawing = if let Some(GraphKind::Plan | GraphKind::PlanRefreshOnly) = kind {
        Drawing::of_declarations(&config, &show::catalog(context, &config, &state).await?, &state, flags.draw_cycles)?
    } else {
        let draw = async |run: &Run, _: &Progress| match (kind, &saved) {
            (None, _) => Ok(Drawing::of_resources(&run.program)),
            (Some(GraphKind::PlanDestroy), _) => Drawing::of_destroy(&run.program, &state),
            (_, Some(saved)) => Drawing::of_apply(&run.program, &saved.plan),
            (_, None) => Ok(Drawing::default()),
        };
        Session::inspect(context, config, &state)?.run(context, draw).await?
    };
    context.terminal.print_data(view::graph::render(&drawing))?;
    Ok(Exit::Success)
}
