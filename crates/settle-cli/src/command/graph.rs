//! `settle graph`

use settle_engine::Engine;
use settle_state::State;

use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::session::Session;
use crate::view;
use crate::view::progress::Progress;

pub async fn run(context: &Context) -> CommandResult {
    let session = Session::inspect(context, context.root.config()?, &State::default())?;
    let blocks = session.run(context, async |engine: &Engine, _: &Progress| Ok(engine.dependency_graph())).await?;
    context.terminal.print_data(view::graph::render(&blocks))?;
    Ok(Exit::Success)
}
