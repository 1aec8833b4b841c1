//! The methods for one kind of file: the first writes, and any may read.

use std::borrow::Cow;
use std::sync::Arc;

use serde::de::IgnoredAny;
use settle_syntax::Diagnostic;

use crate::envelope::{Envelope, Identity, Metadata};
use crate::method::Method;

#[derive(Clone)]
pub(crate) struct Target {
    pub methods: Arc<[Method]>,
}

impl Default for Target {
    fn default() -> Self {
        Self { methods: Arc::new([Method::Unencrypted]) }
    }
}

/// What is being read or written.
#[derive(Clone, Copy)]
pub(crate) enum Subject {
    State,
    Journal,
    Plan,
    RemoteState,
}

impl Subject {
    /// A program may take a wrong key without complaint, and give noise.
    fn could_be(self, clear: &[u8]) -> bool {
        matches!(self, Subject::Plan) || serde_json::from_slice::<IgnoredAny>(clear).is_ok()
    }

    fn noun_and_block(self) -> (&'static str, &'static str) {
        match self {
            Subject::State => ("the state", "state"),
            Subject::Journal => ("the journal of an interrupted apply", "state"),
            Subject::Plan => ("the plan", "plan"),
            Subject::RemoteState => ("the remote state", "remote_state_data_sources"),
        }
    }
}

pub(crate) struct Opened {
    pub clear: Vec<u8>,
    /// Of the method that opened it. Unless that is the first, it is not stored the way it would be written now.
    pub position: usize,
}

impl Target {
    pub fn encrypts(&self) -> bool {
        matches!(self.methods.first(), Some(Method::Encrypted(..)))
    }

    /// Whether there is a key from outside to write with, which is then at hand for the rest of the run.
    pub fn fetch_key(&self) -> bool {
        let Some(Method::Encrypted(_, cipher)) = self.methods.first() else { return false };
        cipher.keys().is_some_and(|keys| keys.are_from_outside() && keys.for_writing(&mut Metadata::new()).is_ok())
    }

    pub fn seal(&self, clear: &[u8], subject: Subject) -> Result<Vec<u8>, Diagnostic> {
        let Some(Method::Encrypted(address, cipher)) = self.methods.first() else { return Ok(clear.to_vec()) };
        let mut metadata = Metadata::new();
        let (identity, ciphertext) = match subject {
            Subject::State => (Identity::of_state(clear), cipher.encrypt(clear, &mut metadata)),
            Subject::Journal => (Identity::default(), cipher.encrypt_journal_line(clear, &mut metadata)),
            _ => (Identity::default(), cipher.encrypt(clear, &mut metadata)),
        };
        let sealed = ciphertext.and_then(|it| Ok(serde_json::to_vec(&Envelope::new(identity, metadata, it))?));
        sealed.map_err(|cause| {
            Diagnostic::error(format!("cannot encrypt with `{address}`"))
                .detail(cause.to_string())
                .help("nothing was written in clear; once the method and its keys work, run the command again")
        })
    }

    /// What is owned and in clear is handed on, and not copied.
    pub fn open<'a>(&self, stored: impl Into<Cow<'a, [u8]>>, subject: Subject) -> Result<Opened, Diagnostic> {
        let stored = stored.into();
        let envelope = Envelope::read(&stored).map_err(|cause| {
            Diagnostic::error(format!("{} is encrypted in a form that cannot be read", subject.noun_and_block().0))
                .detail(cause)
                .help("use the engine that wrote it, or restore it from a copy")
        })?;
        match envelope {
            Some(envelope) => self.open_envelope(&envelope, subject, None),
            // There is no state yet.
            None if stored.is_empty() => Ok(Opened { clear: Vec::new(), position: 0 }),
            None => self.accept_clear(stored.into_owned(), subject),
        }
    }

    pub fn accept_clear(&self, stored: Vec<u8>, subject: Subject) -> Result<Opened, Diagnostic> {
        let (noun, block) = subject.noun_and_block();
        match self.methods.iter().position(|method| matches!(method, Method::Unencrypted)) {
            Some(position) => Ok(Opened { clear: stored, position }),
            None => Err(Diagnostic::error(format!("{noun} is not encrypted, but the configuration says it must be"))
                .help(format!(
                    "if you expect that, declare `method \"unencrypted\" \"old\" {{}}` and add \
                     `fallback {{ method = method.unencrypted.old }}` under `{block}` until it is encrypted"
                ))),
        }
    }

    /// `likely` is the position of a method to try first.
    pub fn open_envelope(
        &self,
        envelope: &Envelope,
        subject: Subject,
        likely: Option<usize>,
    ) -> Result<Opened, Diagnostic> {
        let mut failures = Vec::new();
        let mut methods: Vec<_> = self.methods.iter().enumerate().collect();
        methods.sort_by_key(|(position, _)| Some(*position) != likely);
        for (position, method) in methods {
            let Method::Encrypted(address, cipher) = method else { continue };
            match cipher.decrypt(&envelope.encrypted_data.0, &envelope.meta) {
                Ok(clear) if cipher.authenticates() || subject.could_be(&clear) => {
                    return Ok(Opened { clear, position });
                }
                Ok(_) => failures.push(format!("`{address}`: what it decrypted is not JSON")),
                Err(cause) => failures.push(format!("`{address}`: {cause}")),
            }
        }
        let (noun, block) = subject.noun_and_block();
        Err(if failures.is_empty() {
            Diagnostic::error(format!("{noun} is encrypted, and no key is configured for it"))
                .help(format!("give its method under `{block}`, in the `encryption` block or in TF_ENCRYPTION"))
        } else {
            Diagnostic::error(format!("{noun} cannot be decrypted"))
                .detail(failures.join("\n"))
                .help(format!("check your access to the key; if that was replaced, keep the old method as a `fallback` under `{block}`"))
        })
    }
}
