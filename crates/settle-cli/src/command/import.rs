//! `settle import`

use settle_address::ResourceInstance;
use settle_engine::Run;

use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::session::{Needs, Session};
use crate::style::{GREEN, paint};
use crate::view::progress::Progress;

pub async fn run(context: &Context, address: &ResourceInstance, id: &str) -> CommandResult {
    let (session, ledger) =
        Session::open(context, Needs { operation: "import", allows_empty_folder: false, converge: true }).await?;
    let work =
        async |run: &Run, progress: &Progress| context.check(progress.during(run.import(&ledger, address, id)).await);
    session.run(context, work).await?;
    context
        .terminal
        .print(&format!("\n{} {address} is now in the state.\n", paint(GREEN.bold(), "Import successful!")));
    Ok(Exit::Success)
}
