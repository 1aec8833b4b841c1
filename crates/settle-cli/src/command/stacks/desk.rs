//! Attending each stack of a joint run: its progress, its errors, and its further questions.

use std::cell::RefCell;
use std::rc::Rc;

use async_trait::async_trait;
use futures::future::LocalBoxFuture;
use settle_engine::{Approver, Observer, Plan, Run};
use settle_project::{Attendant, RootFolder};
use settle_stacks::{Desk, Further, JointOptions};
use settle_syntax::Diagnostics;

use crate::command::approval::Approval;
use crate::command::context::Context;
use crate::command::exit::{CommandResult, Exit};
use crate::view::progress::Progress;
use crate::view::stacks::heading;

#[derive(Clone, Copy)]
pub struct Terms<'a> {
    /// Tells other runs why the states are locked.
    pub operation: &'a str,
    pub converge: bool,
    /// `-auto-approve`
    pub is_automatic: bool,
    pub allows_rounds: bool,
}

struct StackDesk {
    context: Context,
    progress: Rc<Progress>,
    is_automatic: bool,
    allows_rounds: bool,
}

/// `work` opens the stacks. What they have left to report, as of giving up a lock, is reported after it.
pub async fn attended(
    context: &Context,
    Terms { operation, converge, is_automatic, allows_rounds }: Terms<'_>,
    work: impl AsyncFnOnce(JointOptions<'_>) -> CommandResult,
) -> CommandResult {
    let desks = RefCell::new(Vec::new());
    let desk_of = |name: &str, root: &Rc<RootFolder>| -> Rc<dyn Desk> {
        let context = context.of_stack(name, root);
        let progress = Rc::new(Progress::new(&context.terminal, context.reporter.clone()));
        let desk = Rc::new(StackDesk { context, progress, is_automatic, allows_rounds });
        desks.borrow_mut().push(desk.clone());
        desk
    };
    let options = JointOptions {
        access: context.write_access(operation),
        parallelism: context.flags.parallelism.map(usize::from),
        deprecations: context.flags.deprecation,
        converge,
        desk_of: &desk_of,
    };
    let result = work(options).await;
    let exits: Vec<Exit> = desks.take().iter().map(|desk| desk.context.conclude(Ok(Exit::Success))).collect();
    result.map(|exit| if exits.contains(&Exit::Failure) { Exit::Failure } else { exit })
}

#[async_trait(?Send)]
impl Desk for StackDesk {
    fn attendant(&self) -> &dyn Attendant {
        &self.context
    }

    fn observer(&self) -> Rc<dyn Observer> {
        self.progress.clone()
    }

    async fn attend(&self, work: LocalBoxFuture<'_, ()>) {
        self.progress.during(work).await;
    }

    fn report(&self, diagnostics: Diagnostics) {
        self.context.report(diagnostics);
    }

    async fn approve(&self, run: &Run, plan: &Plan, further: Further) -> bool {
        let Self { context, progress, is_automatic, allows_rounds } = self;
        let (number, is_routine) = match further {
            Further::Round { number, is_routine } => (number, is_routine),
            Further::Sequel if !allows_rounds => return false,
            // It is what `-auto-approve` would apply in that folder next.
            Further::Sequel => (1, true),
        };
        progress.pause();
        let _turn = context.terminal.take_floor().await;
        context.terminal.print_text(&context.terminal.stack().map(heading).unwrap_or_default());
        let (catalog, is_automatic, allows_rounds) = (&run.program.catalog, *is_automatic, *allows_rounds);
        Approval { context, progress, catalog, is_automatic, allows_rounds }
            .approve_round(number, plan, is_routine)
            .await
    }

    fn allows_rounds(&self) -> bool {
        self.allows_rounds
    }
}
