//! `settle graph`

use settle_engine::Run;
use settle_state::State;

use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::session::Session;
use crate::view;
use crate::view::progress::Progress;

pub async fn run(context: &Context) -> CommandResult {
    let session = Session::inspect(context, context.root.config()?, &State::default())?;
    let blocks = session.run(context, async |run: &Run, _: &Progress| Ok(run.program.dependency_graph())).await?;
    context.terminal.print_data(view::graph::render(&blocks))?;
    Ok(Exit::Success)
}
