//! The engine's events as they happen: lines of text or JSON in a pipeline, and a live list on a terminal.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::convert::Infallible;
use std::fmt::Write;
use std::rc::Rc;
use std::time::Duration;

use settle_engine::{Activity, Event, Observer};
use settle_state::ObjectAddress;
use tokio::time::{Instant, sleep};

use super::event::{describe, duration, executing, reminder, wording};
use super::json::hooks;
use crate::log;
use crate::message::Level;
use crate::reporter::Reporter;
use crate::terminal::{Format, Terminal};

const REMINDER_INTERVAL: Duration = Duration::from_secs(10);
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
}

struct Operation {
    activity: Activity,
    id: Option<String>,
    started: Instant,
    reminders: u32,
    /// The kind of the provisioner that began last.
    provisioner: Option<&'static str>,
}

impl Progress {
    pub fn new(terminal: &Terminal, reporter: Rc<Reporter>) -> Self {
        let (running, unwritten, finished, expected) = Default::default();
        Self { terminal: terminal.clone(), reporter, running, unwritten, finished, expected }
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
        }
    }

    fn remind(&self) {
        for (address, operation) in self.running.borrow_mut().iter_mut() {
            let (activity, elapsed) = (operation.activity, operation.started.elapsed());
            if elapsed >= REMINDER_INTERVAL * (operation.reminders + 1) {
                operation.reminders += 1;
                let text = reminder(address, activity, operation.id.as_deref(), elapsed);
                if self.terminal.format() == Format::Text && !self.terminal.is_live() {
                    self.write(&text);
                }
                self.terminal.emit(hooks::reminder(address, activity, elapsed, text));
            }
        }
    }

    /// A tally, and the operations that have run longest.
    fn live_lines(&self) -> Vec<String> {
        let running = self.running.borrow();
        if running.is_empty() {
            return Vec::new();
        }
        let (finished, count) = (self.finished.get(), running.len());
        let total = self.expected.get().map(|total| format!(" of {}", total.max(finished + count))).unwrap_or_default();
        let mut oldest: Vec<_> = running.iter().collect();
        oldest.sort_unstable_by_key(|(_, operation)| operation.started);
        let lines = oldest.into_iter().take(MOST_LIVE_LINES).map(|(address, operation)| {
            format!("  {address}: {}... {}", wording(operation.activity).0, duration(operation.started.elapsed()))
        });
        [format!("{finished}{total} done, {count} running")].into_iter().chain(lines).collect()
    }

    fn write(&self, line: &str) {
        let _ = writeln!(self.unwritten.borrow_mut(), "{line}");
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
                running.insert(address.clone(), Operation { activity, id, started, reminders: 0, provisioner: None });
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
        let is_concise = self.terminal.format() == Format::Concise;
        match event {
            // The live list shows it for as long as it matters.
            Event::Started { .. } => !is_concise && !self.terminal.is_live(),
            Event::Finished { activity, .. } => !is_concise && *activity != Activity::Refresh,
            Event::Verifying { .. } => !is_concise,
            _ => true,
        }
    }
}

impl Observer for Progress {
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
