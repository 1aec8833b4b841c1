//! While one stack asks a person something, what the others print is held back.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Stream, Terminal};

#[derive(Default)]
pub struct Floor {
    turn: tokio::sync::Mutex<()>,
    held: Mutex<Option<Held>>,
}

struct Held {
    speaker: Option<Arc<str>>,
    texts: Vec<(Stream, String)>,
}

/// Dropping it prints what was held back.
pub struct Turn<'a> {
    terminal: &'a Terminal,
    _turn: tokio::sync::MutexGuard<'a, ()>,
}

impl Floor {
    fn held(&self) -> MutexGuard<'_, Option<Held>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_taken(&self) -> bool {
        self.held().is_some()
    }

    /// Whether it has taken the text, to print it later.
    pub(super) fn holds_back(&self, stack: &str, stream: Stream, text: &str) -> bool {
        let mut held = self.held();
        let held = held.as_mut().filter(|held| held.speaker.as_deref() != Some(stack));
        held.map(|held| held.texts.push((stream, text.to_owned()))).is_some()
    }
}

impl Terminal {
    pub async fn take_floor(&self) -> Turn<'_> {
        let turn = self.floor.turn.lock().await;
        *self.floor.held() = Some(Held { speaker: self.stack.clone(), texts: Vec::new() });
        self.live().draw(&[]);
        Turn { terminal: self, _turn: turn }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let held = self.terminal.floor.held().take();
        held.into_iter().flat_map(|held| held.texts).for_each(|(stream, text)| self.terminal.write(stream, &text));
    }
}
