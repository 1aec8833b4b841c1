//! A storage that encrypts what another one keeps.

use std::cell::RefCell;
use std::io;

use async_trait::async_trait;
use settle_state::{Explained, Storage};
use settle_syntax::Diagnostic;

use crate::journal;
use crate::target::{Subject, Target};

pub(crate) struct EncryptedStorage {
    inner: Box<dyn Storage>,
    target: Target,
    /// The state in clear, while the stored one can be read only through a fallback.
    outdated: RefCell<Option<Vec<u8>>>,
}

impl EncryptedStorage {
    pub fn new(inner: Box<dyn Storage>, target: Target) -> Self {
        Self { inner, target, outdated: RefCell::default() }
    }
}

fn io_error(diagnostic: Diagnostic) -> io::Error {
    io::Error::other(Explained(diagnostic))
}

#[async_trait(?Send)]
impl Storage for EncryptedStorage {
    fn name(&self) -> String {
        self.inner.name()
    }

    fn is_writable(&self) -> bool {
        self.inner.is_writable()
    }

    fn is_read_by_people(&self) -> bool {
        self.inner.is_read_by_people() && !self.target.encrypts()
    }

    async fn read_state(&self) -> io::Result<Vec<u8>> {
        let opened = self.target.open(self.inner.read_state().await?, Subject::State).map_err(io_error)?;
        self.outdated.replace((opened.position > 0).then(|| opened.clear.clone()));
        Ok(opened.clear)
    }

    async fn write_state(&self, bytes: &[u8]) -> io::Result<()> {
        // Otherwise the backup would stay in clear, or under the key that is being retired.
        if let Some(original) = self.outdated.borrow().as_ref().filter(|_| self.target.encrypts()) {
            self.inner.substitute_backup(self.stored_form(original)?);
        }
        let sealed = self.target.encrypts().then(|| self.stored_form(bytes)).transpose()?;
        self.inner.write_state(sealed.as_deref().unwrap_or(bytes)).await?;
        self.outdated.take();
        Ok(())
    }

    fn stored_form(&self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        if bytes.is_empty() { Ok(Vec::new()) } else { self.target.seal(bytes, Subject::State).map_err(io_error) }
    }

    fn keep_backup(&self) {
        self.inner.keep_backup();
    }

    fn needs_rewriting(&self) -> bool {
        self.outdated.borrow().is_some() || self.inner.needs_rewriting()
    }

    async fn read_journal(&self) -> io::Result<Option<Vec<u8>>> {
        let stored = self.inner.read_journal().await?;
        stored.map(|stored| journal::open(&self.target, &stored)).transpose().map_err(io_error)
    }

    fn append_to_journal(&self, line: &[u8]) -> io::Result<()> {
        self.inner.append_to_journal(&journal::seal(&self.target, line).map_err(io_error)?)
    }

    async fn sync_journal(&self) -> io::Result<()> {
        self.inner.sync_journal().await
    }

    fn remove_journal(&self) -> io::Result<()> {
        self.inner.remove_journal()
    }

    fn set_journal_aside(&self) -> io::Result<String> {
        self.inner.set_journal_aside()
    }
}
