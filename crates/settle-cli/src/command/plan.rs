//! `settle plan`, and the planning that other commands begin with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use settle_address::Selector;
use settle_engine::{Given, Goal, Plan, PlanOptions, Run};
use settle_project::{encryption, ledger, plan_file};
use settle_state::Ledger;
use settle_syntax::{Diagnostic, Diagnostics, SourceFile};
use settle_value::Str;

use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::session::{Needs, Session};
use super::{fixes, generate};
use crate::arguments::{PlanCommand, PlanFlags, SelectionFlags};
use crate::terminal::{Format, is_in_automation};
use crate::view;
use crate::view::json::stream;
use crate::view::progress::Progress;

pub async fn run(context: &Context, command: &PlanCommand) -> CommandResult {
    let options = options(&command.planning)?;
    command.write_fixes.as_deref().map(generate::check_is_new).transpose()?;
    if let Some(file) = &command.generate_config_out {
        generate::write_missing_blocks(context, needs(&command.planning, "plan"), file).await?;
    }
    let (session, ledger) = Session::open(context, needs(&command.planning, "plan")).await?;
    if command.out.is_some() {
        encryption::of(&context.root, &session.project.config)?.fetch_plan_key();
    }
    context.check(ledger::unsaved_recovery(&ledger))?;
    let work = async |run: &Run, progress: &Progress| {
        let (plan, diagnostics) = make(run, progress, &ledger, options).await?;
        show(context, run, &plan, command.summary.then_some(&session.project.given));
        if let Some(file) = &command.write_fixes {
            fixes::write(context, run, progress, &plan, file).await?;
        }
        context.check(diagnostics)?;
        Ok(plan)
    };
    let plan = session.run(context, work).await?;
    context.check_not_interrupted()?;
    context.report(Diagnostics::default());
    let exit = if command.detailed_exitcode && !plan.is_settled() { Exit::Unsettled } else { Exit::Success };
    if let Some(file) = &command.out {
        plan_file::write(&context.root, &session.project, &ledger, plan, session.converge, file)?;
        say_saved(context, file);
    }
    Ok(exit)
}

pub fn say_saved(context: &Context, file: &Path) {
    let advice =
        if is_in_automation() { String::new() } else { format!("To carry it out, run: settle apply {file:?}\n") };
    context.terminal.print_text(&format!("\nSaved the plan to: {}\n{advice}", file.display()));
}

/// Given where the variables got their values, it shows the summary.
pub fn show(context: &Context, run: &Run, plan: &Plan, summary: Option<&BTreeMap<Str, Given>>) {
    let terminal = &context.terminal;
    if terminal.takes_messages() {
        stream::plan(plan).into_iter().for_each(|message| terminal.emit(message));
    }
    if terminal.format() == Format::Json {
        return;
    }
    if let Some(given) = summary {
        return terminal.print_text(&view::review::text::render(plan, &run.causes(plan, given).with_repeats_merged()));
    }
    let origins = view::plan::origins(&run.program, plan);
    terminal.print_text(&view::plan::render(plan, context.lens(&run.program.catalog), &origins));
}

pub fn needs<'a>(flags: &PlanFlags, operation: &'a str) -> Needs<'a> {
    Needs { operation, allows_empty_folder: flags.destroy, converge: flags.converge }
}

pub fn options(flags: &PlanFlags) -> Result<PlanOptions, Diagnostic> {
    let conflict = |first, second| {
        Err(Diagnostic::error(format!("{first} cannot go with {second}")).help("leave one of them out"))
    };
    let goal = match (flags.destroy, flags.refresh_only) {
        _ if flags.invoke.len() > 1 => return conflict("-invoke", "another -invoke"),
        (true, _) if !flags.invoke.is_empty() => return conflict("destroying", "-invoke"),
        _ if !flags.invoke.is_empty() => Goal::RefreshOnly,
        (true, true) => return conflict("destroying", "-refresh-only"),
        (true, false) if !flags.replace.is_empty() => return conflict("destroying", "-replace"),
        (false, true) if !flags.refresh => return conflict("-refresh-only", "-refresh=false"),
        (true, false) => Goal::Destroy,
        (false, true) => Goal::RefreshOnly,
        (false, false) => Goal::Normal,
    };
    let (mut targets, excludes) = selection(&flags.selection)?;
    targets.extend(flags.invoke.iter().cloned().map(Selector::from));
    Ok(PlanOptions {
        goal,
        skip_refresh: !flags.refresh,
        targets,
        excludes,
        replace: flags.replace.clone(),
        retry_held: flags.retry_held,
        retry_doubts: flags.retry_doubts,
        allow_deferral: flags.allow_deferral,
        invoke: flags.invoke.first().cloned(),
        ..PlanOptions::default()
    })
}

/// What to plan alone, and what to leave out.
pub fn selection(flags: &SelectionFlags) -> Result<(Vec<Selector>, Vec<Selector>), Diagnostic> {
    let targets = with_listed(&flags.target, &flags.target_file)?;
    if targets.is_empty() && !flags.target_file.is_empty() {
        let error = Diagnostic::error("the files of -target-file name no address");
        return Err(error.help("to plan everything, leave out -target-file"));
    }
    Ok((targets, with_listed(&flags.exclude, &flags.exclude_file)?))
}

fn with_listed(typed: &[Selector], files: &[PathBuf]) -> Result<Vec<Selector>, Diagnostic> {
    let mut all = typed.to_vec();
    for path in files {
        let file = SourceFile::read(path, &path.display().to_string())?;
        let lines = (1..).zip(file.text.lines().map(str::trim));
        for (number, line) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
            all.push(line.parse().map_err(|error: Diagnostic| error.about(format!("{}:{number}", file.name)))?);
        }
    }
    Ok(all)
}

/// A plan can come with errors, if the rest of it is still worth carrying out.
pub async fn make(
    run: &Run,
    progress: &Progress,
    ledger: &Ledger,
    options: PlanOptions,
) -> Result<(Plan, Diagnostics), Diagnostics> {
    let (state, mut diagnostics) = (ledger.state().clone(), Diagnostics::default());
    match progress.during(run.plan(&state, options, &mut diagnostics)).await {
        Some(plan) => Ok((plan, diagnostics)),
        None => Err(diagnostics),
    }
}
