//! The engine's events as they happen: lines of text or JSON in a pipeline, and a live list on a terminal.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::convert::Infallible;
use std::fmt::Write;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use settle_backend::OnBackendWait;
use settle_engine::{Activity, Event, Observer};
use settle_lifecycle::{Cause, LONG_WAIT, Wait, Waits};
use settle_state::ObjectAddress;
use tokio::time::{Instant, sleep};

use super::event::{describe, duration, executing, reminder, reminder_of_backend, reminder_of_wait, waiter, wording};
use super::json::{hooks, waiting};
use crate::log;
use crate::message::{Level, Message};
use crate::reporter::Reporter;
use crate::terminal::{Format, Terminal};

const REMINDER_INTERVAL: Duration = LONG_WAIT;
/// How often the reasons for long waits are worked out.
const SURVEY_INTERVAL: Duration = Duration::from_secs(1);
const LIVE_TICK: Duration = Duration::from_millis(100);
const PLAIN_TICK: Duration = Duration::from_millis(500);
const MOST_LIVE_LINES: usize = 8;

pub struct Progress {
    terminal: Terminal,
    reporter: Rc<Reporter>,
    running: RefCell<HashMap<ObjectAddress, Operation>>,
    /// On a terminal, lines wait for the next tick, since each write has the live list drawn again.
    unwritten: RefCell<String>,
    finished: Cell<usize>,
    /// The number of operations, once an apply has begun.
    expected: Cell<Option<usize>>,
    waits: RefCell<Waits>,
    /// The long waits of work that is not among the running operations, as of the last survey.
    other_waits: RefCell<Vec<Wait>>,
    last_survey: Cell<Option<Instant>>,
    last_reminder_of_others: Cell<Option<Instant>>,
}

struct Operation {
    activity: Activity,
    id: Option<String>,
    started: Instant,
    reminders: u32,
    /// The kind of the provisioner that began last.
    provisioner: Option<&'static str>,
    /// For the live list, as of the last survey.
    cause: Option<Cause>,
}

impl Progress {
    pub fn new(terminal: &Terminal, reporter: Rc<Reporter>) -> Self {
        let (running, unwritten, finished, expected) = Default::default();
        let (waits, other_waits, last_survey, last_reminder_of_others) = Default::default();
        Self {
            terminal: terminal.clone(),
            reporter,
            running,
            unwritten,
            finished,
            expected,
            waits,
            other_waits,
            last_survey,
            last_reminder_of_others,
        }
    }

    /// Keeps the display current for as long as the work takes.
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        let result = tokio::select! {
            biased;
            result = work => result,
            never = self.tick() => match never {},
        };
        self.pause();
        self.running.borrow_mut().clear();
        self.other_waits.take();
        result
    }

    /// Writes what is due and takes the live list away, until something runs again.
    pub fn pause(&self) {
        self.terminal.show_live(&[]);
        self.terminal.print_text(&self.unwritten.take());
    }

    async fn tick(&self) -> Infallible {
        loop {
            if self.terminal.is_live() {
                sleep(LIVE_TICK).await;
                self.terminal.print_text(&self.unwritten.take());
                self.terminal.show_live(&self.live_lines());
            } else {
                sleep(PLAIN_TICK).await;
            }
            self.remind();
            if is_due(&self.last_survey, SURVEY_INTERVAL) {
                self.survey();
            }
        }
    }

    fn remind(&self) {
        for (address, operation) in self.running.borrow_mut().iter_mut() {
            let (activity, elapsed) = (operation.activity, operation.started.elapsed());
            if elapsed >= REMINDER_INTERVAL * (operation.reminders + 1) {
                operation.reminders += 1;
                let cause = self.waits.borrow().cause_of(address);
                let text = reminder(address, activity, operation.id.as_deref(), elapsed, cause.as_ref());
                self.give_reminder(text, |text| hooks::reminder(address, activity, elapsed, cause.as_ref(), text));
            }
        }
    }

    fn give_reminder(&self, text: String, message: impl FnOnce(String) -> Message) {
        if self.terminal.format() == Format::Text && !self.terminal.is_live() {
            self.write(&text);
        }
        self.terminal.emit(message(text));
    }

    fn survey(&self) {
        let (waits, mut running) = (self.waits.borrow(), self.running.borrow_mut());
        let others = waits.long(|address| running.contains_key(address));
        if !others.is_empty() && is_due(&self.last_reminder_of_others, REMINDER_INTERVAL) {
            for wait in &others {
                self.give_reminder(reminder_of_wait(wait), |text| waiting::message(wait, text));
            }
        }
        self.other_waits.replace(others);
        if self.terminal.is_live() {
            let mut slow: Vec<_> = running.iter_mut().filter(|(_, it)| it.started.elapsed() >= LONG_WAIT).collect();
            slow.sort_unstable_by_key(|(_, operation)| operation.started);
            for (address, operation) in slow.into_iter().take(MOST_LIVE_LINES) {
                operation.cause = waits.cause_of(address);
            }
        }
    }

    /// A tally, and the work that has run longest. A cause has a line of its own, since long lines are cut.
    fn live_lines(&self) -> Vec<String> {
        let (running, others) = (self.running.borrow(), self.other_waits.borrow());
        if running.is_empty() && others.is_empty() {
            return Vec::new();
        }
        let (finished, count) = (self.finished.get(), running.len());
        let total = self.expected.get().map(|total| format!(" of {}", total.max(finished + count))).unwrap_or_default();
        let mut oldest: Vec<_> = running.iter().collect();
        oldest.sort_unstable_by_key(|(_, operation)| operation.started);
        let mut lines = vec![format!("{finished}{total} done, {count} running")];
        for (address, Operation { activity, started, cause, .. }) in oldest.into_iter().take(MOST_LIVE_LINES) {
            lines.push(format!("  {address}: {}... {}", wording(*activity).0, duration(started.elapsed())));
            lines.extend(cause.iter().flat_map(live_cause));
        }
        for wait in others.iter().rev().take(MOST_LIVE_LINES / 2) {
            let (subject, state) = waiter(wait);
            lines.push(format!("  {subject}: Still {state}... {}", duration(wait.elapsed)));
            lines.extend(live_cause(&wait.cause));
        }
        lines
    }

    fn write(&self, line: &str) {
        let _ = writeln!(self.unwritten.borrow_mut(), "{}", self.terminal.labelled(line));
        if !self.terminal.is_live() {
            self.terminal.print_text(&self.unwritten.take());
        }
    }

    fn track(&self, event: &Event) {
        let mut running = self.running.borrow_mut();
        match event {
            Event::ApplyStarted { operations } => {
                self.finished.set(0);
                self.expected.set(Some(*operations));
            }
            Event::Started { address, activity, id } => {
                let (activity, id, started) = (*activity, id.clone(), Instant::now());
                running.insert(
                    address.clone(),
                    Operation { activity, id, started, reminders: 0, provisioner: None, cause: None },
                );
            }
            Event::Provisioning { address, kind, .. } => {
                running.get_mut(address).into_iter().for_each(|operation| operation.provisioner = Some(kind));
            }
            Event::Finished { address, activity, .. } | Event::Failed { address, activity } => {
                running.remove(address);
                let counts =
                    matches!(activity, Activity::Create | Activity::Update | Activity::Delete | Activity::Read);
                self.finished.set(self.finished.get() + usize::from(counts || self.expected.get().is_none()));
            }
            _ => {}
        }
    }

    fn emit(&self, event: &Event, text: String) {
        let running = self.running.borrow();
        let operation = match event {
            Event::Provisioning { address, .. } | Event::Finished { address, .. } | Event::Failed { address, .. } => {
                running.get(address)
            }
            _ => None,
        };
        if let Some(kind) = operation.and_then(|operation| operation.provisioner) {
            hooks::end_of_provisioner(kind, event).into_iter().for_each(|message| self.terminal.emit(message));
        }
        let elapsed = operation.map(|operation| operation.started.elapsed()).unwrap_or_default();
        hooks::message(event, elapsed, text).into_iter().for_each(|message| self.terminal.emit(message));
    }

    fn is_worth_a_line(&self, event: &Event) -> bool {
        let is_concise = self.terminal.format() != Format::Text;
        match event {
            // The live list shows it for as long as it matters.
            Event::Started { .. } => !is_concise && !self.terminal.is_live(),
            Event::Finished { activity, .. } => !is_concise && *activity != Activity::Refresh,
            Event::Verifying { .. } => !is_concise,
            _ => true,
        }
    }
}

/// Whether so long has passed since the last time, which is then now.
fn is_due(last: &Cell<Option<Instant>>, interval: Duration) -> bool {
    let is_due = last.get().is_none_or(|last| last.elapsed() >= interval);
    if is_due {
        last.set(Some(Instant::now()));
    }
    is_due
}

/// A request would not fit beside the words that lead up to it.
fn live_cause(cause: &Cause) -> Vec<String> {
    let text = cause.to_string();
    match text.split_once(": ").filter(|_| matches!(cause, Cause::Provider(_))) {
        Some((lead, request)) => vec![format!("    {lead}:"), format!("    {request}")],
        None => vec![format!("    {text}")],
    }
}

/// Reports the wait for a backend that is away. It may come at any point of any command that saves a state.
pub fn of_backend(terminal: &Terminal) -> OnBackendWait {
    let terminal = terminal.clone();
    Arc::new(move |wait| {
        let text = reminder_of_backend(&wait);
        if terminal.format() != Format::Json {
            terminal.print_error(&format!("{}\n", terminal.labelled(&text)));
        }
        terminal.emit(waiting::backend_message(&wait, &text));
    })
}

impl Observer for Progress {
    fn watch(&self, waits: Waits) {
        self.waits.replace(waits);
    }

    fn notify(&self, event: Event) {
        if let Event::Error(error) = event {
            self.pause();
            return self.reporter.announce(*error);
        }
        if let Some(text) = describe(&event) {
            log::write(level(&event), &text);
            if self.is_worth_a_line(&event) {
                self.write(&text);
            }
            if self.terminal.takes_messages() {
                self.emit(&event, text);
            }
        }
        self.track(&event);
        if let Event::Provisioning { address, kind: kind @ "local-exec", command } = event {
            self.notify(Event::ProvisionerOutput { address, kind, line: executing(command.as_deref()) });
        }
    }
}

/// For work that shows no progress.
pub struct LoggedEvents;

impl Observer for LoggedEvents {
    fn notify(&self, event: Event) {
        describe(&event).into_iter().for_each(|text| log::write(level(&event), &text));
    }
}

fn level(event: &Event) -> Level {
    match event {
        Event::Started { .. } | Event::ProvisionerOutput { .. } => Level::Debug,
        Event::Retrying { .. } | Event::Narrowed { .. } | Event::LookingUp { .. } => Level::Warn,
        Event::Failed { .. } => Level::Error,
        _ => Level::Info,
    }
}
