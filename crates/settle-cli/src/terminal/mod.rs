//! Standard input and output. A reader that goes away never ends a run.

mod floor;
mod live;

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anstream::{AutoStream, ColorChoice};
use settle_syntax::Diagnostic;
use settle_sys::{Echo, EchoOff};
use tokio::sync::oneshot;

use self::floor::Floor;
use self::live::LiveArea;
use crate::json_file::JsonFile;
use crate::message::Message;
use crate::stdio;
use crate::style::{BOLD, paint, without_colour};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    /// Text without the lines that only report progress.
    Concise,
    /// Standard output is kept for one document, so concise text goes to standard error.
    Document,
    /// One message to a line.
    Json,
}

#[derive(Clone, Copy)]
enum Stream {
    Output,
    Errors,
}

#[derive(Clone)]
pub struct Terminal {
    has_colour: bool,
    has_error_colour: bool,
    is_live: bool,
    format: Arc<OnceLock<Format>>,
    json_file: Arc<OnceLock<JsonFile>>,
    live: Arc<Mutex<LiveArea>>,
    floor: Arc<Floor>,
    /// The one that it speaks for, in a run of several.
    stack: Option<Arc<str>>,
}

impl Terminal {
    pub fn new(allows_colour: bool) -> Self {
        let is_capable = std::env::var_os("TERM").map_or(settle_sys::HAS_NAMELESS_TERMINALS, |name| name != "dumb");
        Self {
            has_colour: allows_colour && AutoStream::choice(&io::stdout()) != ColorChoice::Never,
            has_error_colour: allows_colour && AutoStream::choice(&io::stderr()) != ColorChoice::Never,
            // Those who pass `-no-color` want no control sequences at all.
            is_live: allows_colour && is_capable && !is_in_automation() && io::stdout().is_terminal(),
            format: Arc::default(),
            json_file: Arc::default(),
            live: Arc::default(),
            floor: Arc::default(),
            stack: None,
        }
    }

    pub fn of_stack(&self, stack: &str) -> Self {
        Self { stack: Some(stack.into()), ..self.clone() }
    }

    pub fn stack(&self) -> Option<&str> {
        self.stack.as_deref()
    }

    /// A line of progress, which may stand among those of other stacks.
    pub fn labelled(&self, line: &str) -> String {
        self.stack().map_or_else(|| line.to_owned(), |stack| labelled(stack, line))
    }

    pub fn is_live(&self) -> bool {
        self.is_live && self.format() == Format::Text
    }

    /// Sets the format for the rest of the run, in every clone.
    pub fn choose(&self, format: Format) {
        self.format.get_or_init(|| format);
    }

    pub fn format(&self) -> Format {
        self.format.get().copied().unwrap_or(Format::Text)
    }

    /// Sends the JSON there for the rest of the run, in every clone.
    pub fn write_json_into(&self, file: JsonFile) {
        self.json_file.get_or_init(|| file);
    }

    pub fn json_file(&self) -> Option<&JsonFile> {
        self.json_file.get()
    }

    /// Whether a program reads the messages, so that they are worth making.
    pub fn takes_messages(&self) -> bool {
        self.format() == Format::Json || self.json_file().is_some_and(|file| !file.is_document)
    }

    /// For programs alone: it goes to standard output with `-json`, to the file of `-json-into`, or nowhere.
    pub fn emit(&self, message: Message) {
        if self.takes_messages() {
            let message = self.stack().into_iter().fold(message, |message, stack| message.with("stack", stack.into()));
            self.print_json_line(&message.into_line());
        }
    }

    /// The same for a line that has no message's form.
    pub fn print_json_line(&self, line: &str) {
        match self.json_file() {
            Some(file) => file.write(line),
            None if self.format() == Format::Json => self.write(Stream::Output, line),
            None => {}
        }
    }

    /// The result of a command whose JSON is one document. It goes to the file of `-json-into`, if there is one.
    pub fn print_document(&self, document: &str) -> Result<(), Diagnostic> {
        match self.json_file() {
            Some(file) => file.write(document),
            None => self.print_data(document)?,
        }
        Ok(())
    }

    pub fn has_person(&self) -> bool {
        io::stdin().is_terminal() && io::stdout().is_terminal()
    }

    /// For people, and for programs as a message of the type `output`.
    pub fn print(&self, text: &str) {
        self.print_text(text);
        self.emit_text(text);
    }

    /// For people alone, where programs get a message of their own from [`Self::emit`].
    pub fn print_text(&self, text: &str) {
        match self.format() {
            Format::Text | Format::Concise => self.write(Stream::Output, text),
            Format::Document => self.print_error(text),
            Format::Json => {}
        }
    }

    pub fn emit_text(&self, text: &str) {
        if self.takes_messages() && !text.trim().is_empty() {
            self.emit(Message::new("output", text));
        }
    }

    pub fn print_error(&self, text: &str) {
        self.write(Stream::Errors, text);
    }

    /// Prints bytes as they are. They are the whole point of the command, so a full disk is an error.
    /// They have no place in a stream of messages.
    pub fn print_data(&self, data: impl AsRef<[u8]>) -> Result<(), Diagnostic> {
        if self.format() == Format::Json {
            return Ok(());
        }
        match stdio::output().write_all(data.as_ref()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                let failure = Diagnostic::error("cannot write to standard output").detail(error.to_string());
                Err(failure.help("check where it is redirected to"))
            }
            _ => Ok(()),
        }
    }

    fn write(&self, stream: Stream, text: &str) {
        if text.is_empty() || self.stack().is_some_and(|stack| self.floor.holds_back(stack, stream, text)) {
            return;
        }
        let has_colour = match stream {
            Stream::Output => self.has_colour || self.format() == Format::Json,
            Stream::Errors => self.has_error_colour,
        };
        let plain = (!has_colour).then(|| without_colour(text));
        let bytes = plain.as_deref().unwrap_or(text).as_bytes();
        let write = || match stream {
            Stream::Output => drop(stdio::output().write_all(bytes)),
            Stream::Errors => drop(stdio::errors().write_all(bytes)),
        };
        // The lock is let go first: a full pipe must not keep an interrupt from being reported.
        let spinner = self.live().spinner();
        match spinner {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        }
    }

    /// Replaces the live lines, or with none takes them away. Those of other stacks stay.
    pub fn show_live(&self, lines: &[String]) {
        let mut live = self.live();
        let merged = self.stack.as_ref().map(|stack| live.merge(stack, lines));
        if !self.floor.is_taken() {
            live.draw(merged.as_deref().unwrap_or(lines));
        }
    }

    fn live(&self) -> MutexGuard<'_, LiveArea> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads an answer of one line. There is none at the end of the input.
    pub async fn ask(&self, question: &str, is_secret: bool) -> Option<String> {
        let _silence = is_secret.then(|| EchoOff::of(Echo::Everything));
        self.print_text(&format!("\n{question}\n\n  {} ", paint(BOLD, "Enter a value:")));
        // A read cannot be cancelled, so it gets a thread that nobody has to wait for.
        let (sender, receiver) = oneshot::channel();
        std::thread::Builder::new().spawn(move || sender.send(stdio::read_line())).ok()?;
        let answer = receiver.await.ok().and_then(Result::ok).flatten();
        self.print_text("\n");
        answer
    }
}

fn labelled(stack: &str, line: &str) -> String {
    format!("[{stack}] {line}")
}

/// Whether a wrapper runs settle, so that advice on which command to type next is out of place.
pub fn is_in_automation() -> bool {
    std::env::var_os("TF_IN_AUTOMATION").is_some_and(|value| !value.is_empty())
}
