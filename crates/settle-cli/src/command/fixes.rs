//! `settle plan -write-fixes`

use std::path::Path;

use settle_engine::{Plan, Run};
use settle_syntax::Diagnostics;

use super::context::Context;
use super::generate;
use crate::view;
use crate::view::progress::Progress;
use crate::view::wording::counted;

pub async fn write(
    context: &Context,
    run: &Run,
    progress: &Progress,
    plan: &Plan,
    file: &Path,
) -> Result<(), Diagnostics> {
    let fixes = progress.during(run.fixes(plan)).await;
    context.check_not_interrupted()?;
    if fixes.is_empty() {
        context.terminal.print_text(&format!("\nThe plan suggests no fixes, so {} was not written.\n", file.display()));
        return Ok(());
    }
    generate::write_new(file, &view::fixes::render(&fixes))?;
    let blocks = counted(fixes.len(), "suggestion");
    context.terminal.print_text(&format!("\nWrote {blocks} to {}. Read them, and plan again.\n", file.display()));
    Ok(())
}
