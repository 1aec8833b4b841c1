//! `settle query`

use std::path::Path;

use settle_address::ResourceInstance;
use settle_config::WithQueries;
use settle_engine::{Listing, Query, Run};
use settle_project::{Project, Source, WhenEmpty};
use settle_state::Access;
use settle_syntax::{Diagnostic, Diagnostics};
use settle_value::Value;

use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::generate;
use super::session::Session;
use crate::arguments::QueryFlags;
use crate::view::progress::Progress;
use crate::view::query as view;
use crate::view::wording::counted;

pub async fn run(context: &Context, flags: &QueryFlags) -> CommandResult {
    let (file, shows_sensitive) = (flags.generate_config_out.as_deref(), context.flags.show_sensitive);
    file.map(generate::check_is_new).transpose()?;
    let source = Source::Folder { files: &WithQueries(context.root.files()), when_empty: WhenEmpty::Proceed };
    let (project, ledger) = Project::open(&context.root, source, Access::Read, Some(context)).await?;
    let on_start = |address: &ResourceInstance, config: &Value| {
        context.terminal.emit(view::start(address, config, shows_sensitive));
    };
    let work = async |run: &Run, progress: &Progress| {
        let (state, mut diagnostics) = (ledger.state().clone(), Diagnostics::default());
        let query = Query { generates: file.is_some(), on_start: &on_start };
        Ok((progress.during(run.query(&state, query, &mut diagnostics)).await, diagnostics))
    };
    let (listings, diagnostics) = Session { project, converge: true }.run(context, work).await?;
    if context.terminal.takes_messages() {
        let messages = listings.iter().flat_map(|listing| view::messages(listing, shows_sensitive));
        messages.for_each(|message| context.terminal.emit(message));
    }
    if !flags.json {
        context.terminal.print_data(view::table(&listings))?;
        context.check(warning_of_empty(&listings).into_iter().collect::<Diagnostics>())?;
    }
    context.check(diagnostics)?;
    file.map(|file| write_blocks(context, &listings, file)).transpose()?;
    Ok(Exit::Success)
}

fn warning_of_empty(listings: &[Listing]) -> Option<Diagnostic> {
    let empty: Vec<String> = listings.iter().filter(|it| it.hits.is_empty()).map(|it| it.address.to_string()).collect();
    (!empty.is_empty()).then(|| Diagnostic::warning(format!("nothing was found by {}", empty.join(", "))))
}

fn write_blocks(context: &Context, listings: &[Listing], file: &Path) -> Result<(), Diagnostic> {
    let adoptions = listings.iter().flat_map(|listing| &listing.hits).filter_map(|hit| hit.adoption.as_ref());
    let blocks: Vec<String> = adoptions.map(|it| format!("\n{}\n{}", it.resource, it.import)).collect();
    if blocks.is_empty() {
        let warning = Diagnostic::warning(format!("`{}` is not written, as it would be empty", file.display()));
        context.root.warnings.push(warning);
        return Ok(());
    }
    let heading = "# Written by `settle query -generate-config-out`. Review it before you apply.\n";
    generate::write_new(file, &format!("{heading}{}", blocks.concat()))?;
    let objects = counted(blocks.len(), "object");
    context.terminal.print(&format!("Wrote the blocks for {objects} to {}. Review them.\n", file.display()));
    Ok(())
}
