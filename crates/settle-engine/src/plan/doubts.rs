//! What a plan does about creates whose outcome was never learnt.

use settle_address::ResourceInstance;
use settle_lifecycle::{Dialect, Presence, Subject};
use settle_state::{Doubt, DoubtCause, Notes};
use settle_syntax::{Diagnostic, Severity};

use super::Planner;
use crate::{Change, Fallible, Plan, Remark, Run};

impl<'e> Planner<'e> {
    /// A replacement that was only named ahead has orphaned nothing if its sure id is that of the object in the state.
    pub(super) fn drop_doubt_of_kept_object(&self, subject: &Subject<'e>, change: &Change) {
        let (doubts, instance) = (&mut self.prior.borrow_mut().notes.doubts, &change.address.instance);
        if let Some(Doubt { cause: DoubtCause::Queued, id: Some(id), .. }) = doubts.get(instance)
            && !change.before.is_null()
            && !self.run.runtime.settings.acts(&instance.resource.type_name)
            && subject.sure_id(&change.before).as_ref() == Some(id)
        {
            doubts.remove(instance);
        }
    }

    /// Drops the doubt about an address that is to be written if a look-up resolves it, and else remarks on it.
    pub(super) async fn look_into_doubt(&self, subject: &Subject<'e>, change: &mut Change) -> Fallible<()> {
        let instance = &change.address.instance;
        let doubt = self.prior.borrow().notes.doubts.get(instance).cloned();
        let Some(mut doubt) = doubt.filter(|doubt| subject.is_blocked_by(doubt)) else { return Ok(()) };
        let presence = Box::pin(subject.look_into_doubt(&doubt, &change.after)).await?;
        let finding = match presence {
            Presence::Absent => {
                self.prior.borrow_mut().notes.doubts.remove(instance);
                return Ok(());
            }
            Presence::Found { id } => format!("An object exists under its id, {}.", doubt.id.insert(id)),
            Presence::Unknown => "No look-up can tell whether it made one.".to_owned(),
        };
        let warning = self.run.blocking_doubt(Severity::Warning, instance, &doubt);
        let detail = format!("{} {finding}", warning.detail);
        self.run.runtime.report(warning.detail(detail));
        change.remarks.push(Remark::InDoubt(doubt));
        Ok(())
    }
}

impl Run {
    pub(crate) fn blocking_doubt(&self, severity: Severity, instance: &ResourceInstance, doubt: &Doubt) -> Diagnostic {
        let adoption = self.program.adoption(&instance.clone().into(), doubt.id.as_deref());
        Diagnostic { severity, ..doubt_warning(instance, doubt) }.help(format!(
            "neither it nor what depends on it is written until you have looked for the object. If there is none, \
             answer yes at the prompt, pass -retry-doubts, or run `settle status -clear '{instance}'`; {adoption}"
        ))
    }

    /// Names the doubts that no change of a plan is blocked by, so that none is passed over in silence.
    pub(crate) fn warn_of_idle_doubts(&self, plan: &Plan, notes: &Notes) {
        let blocks = |instance| plan.position_of(instance).is_some_and(|at| plan.changes[at].doubt().is_some());
        for (instance, doubt) in notes.doubts.iter().filter(|(instance, _)| !blocks(instance)) {
            let help =
                format!("look for it, and import or delete it; `settle status -clear '{instance}'` drops the doubt");
            self.runtime.report(doubt_warning(instance, doubt).help(help));
        }
    }
}

fn doubt_warning(instance: &ResourceInstance, doubt: &Doubt) -> Diagnostic {
    Diagnostic::warning(format!("{instance} is in doubt: an object may exist that the state does not have"))
        .detail(format!("At {:.0}, {}.", doubt.since, doubt.cause))
        .about(instance)
}
