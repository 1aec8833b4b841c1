//! `settle plan -generate-config-out`, and the file that generated blocks go into.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use settle_backend::file_error;
use settle_engine::Run;
use settle_syntax::{Diagnostic, Diagnostics};

use super::context::Context;
use super::session::{Needs, Session};
use crate::view::progress::Progress;

/// The plan that follows reads the new file like any other, so it shows what an apply would really do.
pub async fn write_missing_blocks(context: &Context, needs: Needs<'_>, file: &Path) -> Result<(), Diagnostics> {
    check_is_new(file)?;
    let (session, ledger) = Session::open(context, needs).await?;
    let work = async |run: &Run, progress: &Progress| {
        let (state, mut diagnostics) = (ledger.state().clone(), Diagnostics::default());
        progress.during(run.generate_config(&state, &mut diagnostics)).await.ok_or(diagnostics)
    };
    let text = session.run(context, work).await?;
    if !text.is_empty() {
        write_new(file, &text)?;
        context.terminal.print(&format!("Wrote the missing resource blocks to {}. Review them.\n", file.display()));
    }
    Ok(())
}

pub fn check_is_new(file: &Path) -> Result<(), Diagnostic> {
    if file.symlink_metadata().is_err() {
        return Ok(());
    }
    let error = Diagnostic::error(format!("`{}` exists, and generated blocks go into a new file", file.display()));
    Err(error.help("name another file, or delete that one"))
}

pub fn write_new(file: &Path, text: &str) -> Result<(), Diagnostic> {
    let written = File::create_new(file).and_then(|mut new| new.write_all(text.as_bytes()));
    written.map_err(|error| file_error("write", file, &error))
}
