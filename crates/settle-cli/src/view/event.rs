//! The engine's events in words.

use std::fmt::Display;
use std::time::Duration;

use settle_backend::BackendWait;
use settle_engine::{Activity, Event, InvocationStage};
use settle_lifecycle::{Cause, Wait, Waiter};
use settle_state::ObjectAddress;

use super::literal::{printable, quoted};
use super::wording::counted;
use crate::style::{BOLD, YELLOW, paint};

/// How an activity is worded as it starts, goes on and ends.
pub fn wording(activity: Activity) -> (&'static str, &'static str, &'static str) {
    match activity {
        Activity::Refresh => ("Refreshing state", "refreshing", "Refresh"),
        Activity::Read => ("Reading", "reading", "Read"),
        Activity::Import => ("Importing", "importing", "Import"),
        Activity::Open => ("Opening", "opening", "Open"),
        Activity::Close => ("Closing", "closing", "Close"),
        Activity::Create => ("Creating", "creating", "Creation"),
        Activity::Update => ("Modifying", "modifying", "Modifications"),
        Activity::Delete => ("Destroying", "destroying", "Destruction"),
        Activity::Forget => ("Forgetting", "forgetting", "Removal from the state"),
    }
}

/// One line, if the event is worth any.
pub fn describe(event: &Event) -> Option<String> {
    let bracketed = |id: Option<&String>| id.map(|id| format!(" [{}]", printable(id))).unwrap_or_default();
    Some(match event {
        Event::ApplyStarted { .. } | Event::Error(_) | Event::Verifying { objects: 0 } => return None,
        Event::Started { address, activity, id } => {
            line(address, format_args!("{}...{}", wording(*activity).0, bracketed(id.as_ref())))
        }
        Event::Finished { address, activity, id, elapsed } => {
            let (noun, id) = (wording(*activity).2, bracketed(id.as_ref()));
            line(address, format_args!("{noun} complete after {}{id}", duration(*elapsed)))
        }
        Event::Failed { address, activity } => {
            line(address, paint(YELLOW, format_args!("Failed while {}", wording(*activity).1)))
        }
        Event::Retrying { address, reason, wait } => {
            let when = wait.map_or("alone".to_owned(), |wait| format!("in {:.1}s", wait.as_secs_f64()));
            line(address, format_args!("{} ({reason})", paint(YELLOW, format_args!("Trying again {when}"))))
        }
        Event::Narrowed { provider, limit, reason } => {
            line(provider, format_args!("Slowing to {} at a time ({reason})", counted(*limit, "call")))
        }
        Event::LookingUp { address, reason } => line(address, format_args!("Looking for the object... ({reason})")),
        Event::Adopted { address, id } => line(address, format_args!("Found and adopted{}", bracketed(Some(id)))),
        Event::Provisioning { address, kind, .. } => line(address, format_args!("Provisioning with '{kind}'...")),
        Event::ProvisionerOutput { address, kind, line: text } => line(format_args!("{address} ({kind})"), text),
        Event::Invocation { action, trigger, stage } => {
            let cause = trigger.as_ref().map(|trigger| format!(" (triggered by {})", trigger.resource));
            let cause = cause.unwrap_or_default();
            match stage {
                InvocationStage::Started => format!("{BOLD}Action started: {action}{cause}{BOLD:#}"),
                InvocationStage::Progress(message) => line(format_args!("Action {action}{cause}"), printable(message)),
                InvocationStage::Complete => format!("{BOLD}Action complete: {action}{cause}{BOLD:#}"),
                InvocationStage::Failed(_) => paint(YELLOW, format_args!("Action failed: {action}{cause}")),
            }
        }
        Event::Verifying { objects } => format!("Verifying {}...", counted(*objects, "object")),
    })
}

/// The first line of the output of `local-exec`.
pub fn executing(command: Option<&[String]>) -> String {
    match command {
        Some(words) => format!("Executing: [{}]", words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")),
        None => "(the command is sensitive, so neither it nor its output is shown)".to_owned(),
    }
}

pub fn reminder(
    address: &ObjectAddress,
    activity: Activity,
    id: Option<&str>,
    elapsed: Duration,
    cause: Option<&Cause>,
) -> String {
    let id = id.map(|id| format!("{}, ", printable(id))).unwrap_or_default();
    let cause = cause.map(|cause| format!(" {cause}")).unwrap_or_default();
    line(address, format_args!("Still {}... [{id}{} elapsed]{cause}", wording(activity).1, duration(elapsed)))
}

/// For work whose start was not announced.
pub fn reminder_of_wait(wait: &Wait) -> String {
    let (subject, state) = waiter(wait);
    line(subject, format_args!("Still {state}... [{} elapsed] {}", duration(wait.elapsed), wait.cause))
}

/// Who waits, and in what state.
pub fn waiter(Wait { waiter, others, cause, .. }: &Wait) -> (String, &'static str) {
    let state = match (waiter, cause) {
        (Waiter::Provider(_), _) => "configuring",
        (_, Cause::Gate(_) | Cause::Deletion | Cause::Creation) => "queued",
        _ => "working",
    };
    (if *others == 0 { waiter.to_string() } else { format!("{waiter} and {others} more") }, state)
}

pub fn reminder_of_backend(wait: &BackendWait) -> String {
    line("Backend", format_args!("Still away... [{} elapsed] {wait}", duration(wait.elapsed)))
}

fn line(subject: impl Display, message: impl Display) -> String {
    format!("{BOLD}{subject}:{BOLD:#} {message}")
}

/// Whole seconds, as in `45s` or `1h2m3s`.
pub fn duration(elapsed: Duration) -> String {
    let seconds = elapsed.as_secs();
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, seconds) => format!("{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{hours}h{minutes}m{seconds}s"),
    }
}
