//! `settle graph`

use settle_engine::Engine;
use settle_state::State;

use super::{CommandResult, Context, Exit, inspection};
use crate::view;
use crate::view::progress::Progress;

pub async fn run(context: &Context) -> CommandResult {
    let session = inspection::session(context, context.config()?, &State::default())?;
    let blocks = session.run(context, async |engine: &Engine, _: &Progress| Ok(engine.dependency_graph())).await?;
    context.terminal.print_data(view::graph::render(&blocks))?;
    Ok(Exit::Success)
}
