//! `settle console`

use std::io::{self, IsTerminal};

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use settle_engine::{Plan, PlanOptions, Run};
use settle_lang::{Scope, evaluate};
use settle_state::State;
use settle_syntax::{Diagnostic, Diagnostics, ExprKind, SourceFile, parse_expression};

use super::context::Context;
use super::exit::{CommandResult, Exit};
use super::plan;
use super::session::{Needs, Session};
use crate::terminal::Format;
use crate::view::literal;
use crate::view::progress::Progress;

const HELP: &str = "Type an expression to see its value, or `type(EXPRESSION)` to see its type.\n\
    Resources have the values in the state. `exit` or Ctrl-D ends the console.";

pub async fn run(context: &Context, is_planned: bool) -> CommandResult {
    if is_planned {
        return run_planned(context).await;
    }
    let config = context.root.config()?;
    let state = context.read_state(&config).await?;
    let mut session = Session::inspect(context, config, &state)?;
    let mut diagnostics = Diagnostics::default();
    session.project.inputs =
        context.root.assignments()?.inputs(&session.project.config.root().variables, &mut diagnostics);
    context.check(diagnostics)?;
    session.run(context, async |run: &Run, _: &Progress| serve(context, run, &state, None).await).await
}

async fn run_planned(context: &Context) -> CommandResult {
    let needs = Needs { operation: "plan", allows_empty_folder: true, converge: true };
    let (session, ledger) = Session::open(context, needs).await?;
    // Standard output is for the answers.
    context.terminal.choose(Format::Concise);
    let work = async move |run: &Run, progress: &Progress| {
        let (plan, diagnostics) = plan::make(run, progress, &ledger, PlanOptions::default()).await?;
        // A person may stay for hours, and must not keep other runs out.
        drop(ledger);
        context.check(diagnostics)?;
        serve(context, run, &plan.prior, Some(&plan)).await
    };
    session.run(context, work).await
}

async fn serve(context: &Context, run: &Run, state: &State, plan: Option<&Plan>) -> CommandResult {
    let mut ending = Ok(());
    context.check(run.console(state, plan, async |scope: &dyn Scope| ending = converse(context, scope)).await)?;
    ending?;
    Ok(Exit::Success)
}

/// A person may go on after a mistake. Piped input ends at the first, so that a script notices.
fn converse(context: &Context, scope: &dyn Scope) -> Result<(), Diagnostic> {
    let mut editor = io::stdin().is_terminal().then(DefaultEditor::new).transpose().map_err(unreadable)?;
    while !context.root.stop.is_cancelled() {
        let entry = match read_entry(editor.as_mut()) {
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            entry => entry.map_err(unreadable)?,
        };
        let result = match entry.trim() {
            "" => continue,
            "exit" => break,
            "help" => Ok(HELP.to_owned()),
            _ => answer(&entry, scope),
        };
        match result {
            Err(mistake) if editor.is_some() => context.report(mistake.into()),
            Err(mistake) => return Err(mistake),
            Ok(answer) => {
                context.terminal.emit_text(&answer);
                context.terminal.print_data(answer + "\n")?;
            }
        }
    }
    Ok(())
}

fn unreadable(error: ReadlineError) -> Diagnostic {
    Diagnostic::error("cannot read standard input").detail(error.to_string()).help("give it expressions in UTF-8")
}

/// A line, and more for as long as a bracket is open or a line ends in a backslash.
fn read_entry(mut editor: Option<&mut DefaultEditor>) -> Result<String, ReadlineError> {
    let mut entry = String::new();
    loop {
        let line = match &mut editor {
            Some(editor) => editor.readline(if entry.is_empty() { "> " } else { ". " }),
            None => crate::stdio::read_line()?.ok_or(ReadlineError::Eof),
        };
        let line = match line {
            Err(ReadlineError::Eof) if !entry.is_empty() => return Ok(entry),
            line => line?,
        };
        if let Some(start) = line.strip_suffix('\\') {
            entry += start;
            continue;
        }
        entry += &line;
        if !has_open_bracket(&entry) || parse_expression(&SourceFile::new("", &entry)).is_ok() {
            editor.map(|editor| editor.add_history_entry(&entry)).transpose()?;
            return Ok(entry);
        }
        entry.push('\n');
    }
}

fn has_open_bracket(text: &str) -> bool {
    let (mut depth, mut is_quoted, mut characters) = (0_isize, false, text.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '"' => is_quoted = !is_quoted,
            '(' | '[' | '{' if !is_quoted => depth += 1,
            ')' | ']' | '}' if !is_quoted => depth -= 1,
            _ => {}
        }
    }
    depth > 0
}

fn answer(entry: &str, scope: &dyn Scope) -> Result<String, Diagnostic> {
    let expression = parse_expression(&SourceFile::new("<console-input>", entry))?;
    if let ExprKind::Call(call) = &expression.kind
        && let ("type", [argument]) = (&*call.name, call.arguments.as_slice())
    {
        return Ok(literal::render_type(&evaluate(argument, scope)?.ty()));
    }
    Ok(literal::render(&evaluate(&expression, scope)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_strings_are_not_open() {
        assert!(has_open_bracket("merge({ a = \")\" },"));
        assert!(!has_open_bracket(r#"upper("\"(")"#));
    }
}
