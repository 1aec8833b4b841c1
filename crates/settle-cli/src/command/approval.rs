//! Getting a yes for a plan, and for each further round.

use async_trait::async_trait;
use settle_backend::DEFAULT_WORKSPACE;
use settle_engine::{Approver, Catalog, Goal, Plan, PlanOptions};
use settle_syntax::Diagnostic;

use super::context::Context;
use crate::style::{BOLD, paint};
use crate::terminal::Format;
use crate::view;
use crate::view::json::stream;
use crate::view::progress::Progress;

pub struct Approval<'a> {
    pub context: &'a Context,
    pub progress: &'a Progress,
    pub catalog: &'a Catalog,
    /// `-auto-approve`
    pub is_automatic: bool,
    pub allows_rounds: bool,
}

impl Approval<'_> {
    pub fn asks_about(&self, plan: &Plan) -> bool {
        !self.is_automatic && plan.has_effect()
    }

    pub async fn approve_first(&self, plan: &Plan) -> Result<bool, Diagnostic> {
        self.context.check_not_interrupted()?;
        if !self.asks_about(plan) {
            return Ok(true);
        }
        let workspace = self.context.root.workspace()?;
        let place =
            if workspace == DEFAULT_WORKSPACE { String::new() } else { format!(" in workspace \"{workspace}\"") };
        ask_for_plan(self.context, &plan.options, &place).await
    }
}

/// `place` ends the question.
pub async fn ask_for_plan(context: &Context, options: &PlanOptions, place: &str) -> Result<bool, Diagnostic> {
    let (question, refusal) = match options.goal {
        _ if options.invoke.is_some() => ("Do you want to invoke this action", "Apply cancelled."),
        Goal::Normal => ("Do you want to perform these actions", "Apply cancelled."),
        Goal::Destroy => ("Do you really want to destroy all resources", "Destroy cancelled."),
        Goal::RefreshOnly => ("Do you want to record these changes in the state", "Apply cancelled."),
    };
    let answer = confirm(context, &format!("{question}{place}?")).await;
    context.check_not_interrupted()?;
    if answer == Some(false) {
        context.terminal.print(&format!("{refusal}\n"));
    }
    answer.ok_or_else(|| {
        Diagnostic::error("the plan needs approval, and there is nobody to ask")
            .help("pass -auto-approve, or save the plan with `settle plan -out=FILE` and apply that")
    })
}

/// There is no answer where there is nobody to ask.
pub async fn confirm(context: &Context, question: &str) -> Option<bool> {
    if !context.flags.input {
        return None;
    }
    let answer = context.ask(&format!("{}\n  Only 'yes' approves.", paint(BOLD, question)), false).await?;
    Some(answer.trim() == "yes")
}

#[async_trait(?Send)]
impl Approver for Approval<'_> {
    fn allows_rounds(&self) -> bool {
        self.allows_rounds
    }

    async fn approve_round(&self, number: usize, plan: &Plan, is_routine: bool) -> bool {
        let terminal = &self.context.terminal;
        if terminal.format() == Format::Json {
            let is_approved = self.is_automatic && is_routine;
            terminal.emit(stream::round(number, plan, is_approved));
            return is_approved;
        }
        self.progress.pause();
        terminal.print_text(&view::plan::render_round(number, plan, self.context.lens(self.catalog)));
        let answer = match self.is_automatic {
            true if is_routine => Some(true),
            // A pipeline may leave its input open, and would wait for ever.
            true if !terminal.has_person() => None,
            _ => confirm(self.context, "Do you want to perform these actions too?").await,
        };
        terminal.emit(stream::round(number, plan, answer == Some(true)));
        terminal.print_text(match answer {
            Some(true) => "\n",
            Some(false) => "This round is left undone.\n",
            None => "\nThis round needs a person's approval, so it is left undone.\n",
        });
        answer == Some(true)
    }
}
