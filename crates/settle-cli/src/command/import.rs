//! `settle import`

use settle_address::ResourceInstance;
use settle_engine::Engine;

use super::session::{Needs, Session};
use super::{CommandResult, Context, Exit};
use crate::view::progress::Progress;
use crate::view::style::{GREEN, paint};

pub async fn run(context: &Context, address: &ResourceInstance, id: &str) -> CommandResult {
    let (session, ledger) =
        Session::open(context, Needs { operation: "import", allows_empty_folder: false, converge: true }).await?;
    let work = async |engine: &Engine, progress: &Progress| {
        context.check(progress.during(engine.import(&ledger, address, id)).await)
    };
    session.run(context, work).await?;
    context
        .terminal
        .print(&format!("\n{} {address} is now in the state.\n", paint(GREEN.bold(), "Import successful!")));
    Ok(Exit::Success)
}
