//! `settle why`

use settle_engine::Run;

use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::plan;
use super::session::Session;
use crate::arguments::WhyCommand;
use crate::view;
use crate::view::progress::Progress;

pub async fn run(context: &Context, command: &WhyCommand) -> CommandResult {
    let options = plan::options(&command.planning)?;
    let (session, ledger) = Session::open(context, plan::needs(&command.planning, "plan")).await?;
    let work = async |run: &Run, progress: &Progress| {
        // The plan's own remarks, on every object, would bury the answer about this one.
        let (plan, _) = plan::make(run, progress, &ledger, options).await?;
        context.terminal.print(&view::why::render(&run.program.explain(&plan, &command.address)?));
        Ok(Exit::Success)
    };
    session.run(context, work).await
}
