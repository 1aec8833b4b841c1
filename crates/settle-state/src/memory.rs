//! A state that is kept in memory, and ends with the process.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use async_trait::async_trait;

use crate::Storage;

/// What another storage would keep in files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MemoryFiles {
    pub state: Vec<u8>,
    pub journal: Option<Vec<u8>>,
    /// The latest journal that could not be replayed.
    pub set_aside: Option<Vec<u8>>,
}

type Observer = dyn Fn(&MemoryFiles);

/// Clones share their files, so one ledger after another can open the same state. Nothing locks it.
#[derive(Clone, Default)]
pub struct MemoryStorage {
    files: Rc<RefCell<MemoryFiles>>,
    is_read_only: bool,
    observer: Option<Rc<Observer>>,
}

impl MemoryStorage {
    pub fn holding(files: MemoryFiles) -> Self {
        Self { files: Rc::new(RefCell::new(files)), ..Self::default() }
    }

    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    /// `observer` sees the files after each change.
    pub fn observed_by(self, observer: impl Fn(&MemoryFiles) + 'static) -> Self {
        Self { observer: Some(Rc::new(observer)), ..self }
    }

    pub fn files(&self) -> MemoryFiles {
        self.files.borrow().clone()
    }

    fn change(&self, change: impl FnOnce(&mut MemoryFiles)) -> io::Result<()> {
        change(&mut self.files.borrow_mut());
        if let Some(observer) = &self.observer {
            observer(&self.files.borrow());
        }
        Ok(())
    }
}

#[async_trait(?Send)]
impl Storage for MemoryStorage {
    fn name(&self) -> String {
        "memory".to_owned()
    }

    fn is_writable(&self) -> bool {
        !self.is_read_only
    }

    async fn read_state(&self) -> io::Result<Vec<u8>> {
        Ok(self.files.borrow().state.clone())
    }

    async fn write_state(&self, bytes: &[u8]) -> io::Result<()> {
        self.change(|files| files.state = bytes.into())
    }

    async fn read_journal(&self) -> io::Result<Option<Vec<u8>>> {
        Ok(self.files.borrow().journal.clone())
    }

    fn append_to_journal(&self, line: &[u8]) -> io::Result<()> {
        self.change(|files| files.journal.get_or_insert_default().extend(line))
    }

    async fn sync_journal(&self) -> io::Result<()> {
        Ok(())
    }

    fn remove_journal(&self) -> io::Result<()> {
        self.change(|files| files.journal = None)
    }

    fn set_journal_aside(&self) -> io::Result<String> {
        self.change(|files| files.set_aside = files.journal.take()).map(|()| self.name())
    }
}
