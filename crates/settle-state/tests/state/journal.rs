//! Recovery from the journal, wherever a run was killed.

use std::cell::RefCell;
use std::rc::Rc;

use settle_state::{Ledger, MemoryFiles, MemoryStorage, Record, State};
use settle_syntax::{Diagnostic, Diagnostics};

use crate::{JOURNAL, JOURNAL_1, NOTES_1, STATE, decode, instance};

/// Keeps the files as they were after each operation, which is all that a kill can leave.
#[derive(Clone)]
struct Memory {
    history: Rc<RefCell<Vec<MemoryFiles>>>,
    is_writable: bool,
}

impl Memory {
    fn new(files: MemoryFiles) -> Self {
        Self { history: Rc::new(RefCell::new(vec![files])), is_writable: true }
    }

    fn with_journal(journal: impl AsRef<[u8]>) -> Self {
        Self::new(MemoryFiles { state: STATE.into(), journal: Some(journal.as_ref().into()), set_aside: None })
    }

    fn files(&self) -> MemoryFiles {
        self.history.borrow().last().cloned().unwrap_or_default()
    }

    fn remember(&self, files: &MemoryFiles) {
        let length = |files: &MemoryFiles| files.journal.as_ref().map_or(0, Vec::len);
        let (before, after) = (length(&self.files()), length(files));
        // A kill may also come in the middle of a line.
        if after > before {
            let journal = files.journal.as_ref().map(|journal| journal[..before.midpoint(after)].to_vec());
            self.history.borrow_mut().push(MemoryFiles { journal, ..files.clone() });
        }
        self.history.borrow_mut().push(files.clone());
    }

    async fn open(&self) -> Result<(Ledger, String), Diagnostic> {
        let (memory, mut warnings) = (self.clone(), Diagnostics::default());
        let storage = MemoryStorage::holding(self.files()).observed_by(move |files| memory.remember(files));
        let storage = if self.is_writable { storage } else { storage.read_only() };
        let ledger = Ledger::open(Box::new(storage), &mut warnings).await?;
        Ok((ledger, warnings.to_string()))
    }

    async fn recovered(&self) -> (State, String) {
        let (ledger, warnings) = self.open().await.expect("the state opens");
        (ledger.state().clone(), warnings)
    }
}

fn records() -> impl Iterator<Item = Record> {
    JOURNAL.lines().map(|line| serde_json::from_str(line).expect("a valid record"))
}

fn first_lines(count: usize) -> String {
    JOURNAL.split_inclusive('\n').take(count).collect()
}

#[tokio::test]
async fn every_version_of_the_journal_is_recovered() {
    check_recovery(JOURNAL_1).await;
    check_recovery(JOURNAL).await;
}

#[tokio::test]
async fn error_text_of_version_1_is_gone_after_the_next_write() {
    let with_secret =
        |text: &str| text.replace("the run ended before the create was answered", "POST /?key=hunter2: 502");
    let in_state = Memory::new(MemoryFiles { state: with_secret(NOTES_1).into(), ..MemoryFiles::default() });
    for memory in [in_state, Memory::with_journal(with_secret(JOURNAL_1))] {
        let (ledger, warnings) = memory.open().await.unwrap();
        ledger.begin().await.unwrap();
        ledger.finish().await.unwrap();
        let written = String::from_utf8(memory.files().state).unwrap();
        assert!(!written.contains("hunter2") && !warnings.contains("hunter2"), "{written}\n{warnings}");
        assert_eq!(decode(written).notes.doubts.len(), 1);
    }
}

async fn check_recovery(journal: &str) {
    let memory = Memory::with_journal(journal);
    let (state, warnings) = memory.recovered().await;
    let web = instance("example_server.web[0]");
    let servers = state.objects.iter().filter(|(address, _)| address.instance == web);
    let servers: Vec<_> = servers.map(|(at, it)| (at.deposed.as_deref(), &it.attributes[..11], it.tainted)).collect();
    assert_eq!(servers, [(None, r#"{"id":"s-3""#, false), (Some("ffee0011"), r#"{"id":"s-2""#, true)]);
    assert!(state.notes.doubts.keys().eq([&instance("example_server.unanswered")]));
    assert_eq!(state.notes.created[&web].to_string(), "2026-01-15T08:00:02Z");
    assert!(warnings.contains("the last apply was interrupted") && warnings.contains("3 object(s)"), "{warnings}");
    assert_eq!((decode(memory.files().state), state.serial, memory.files().journal), (state, 8, None));
}

#[test]
fn records_are_written_in_version_2() {
    let written: Vec<String> = records().map(|record| serde_json::to_string(&record).unwrap()).collect();
    assert_eq!(written, JOURNAL.lines().collect::<Vec<_>>());
}

#[tokio::test]
async fn a_torn_last_line_counts_as_not_written() {
    for length in (0..JOURNAL.len()).step_by(7).chain([JOURNAL.len() - 1]) {
        let torn = &JOURNAL[..length];
        let whole = Memory::with_journal(first_lines(torn.matches('\n').count()));
        assert_eq!(Memory::with_journal(torn).recovered().await, whole.recovered().await, "{length} bytes");
    }
}

#[tokio::test]
async fn a_damaged_line_keeps_what_precedes_it_and_names_what_follows() {
    let journal = JOURNAL.replacen(r#"{"put""#, "{put", 1);
    let memory = Memory::with_journal(&journal);
    let (state, warnings) = memory.recovered().await;
    assert_eq!(state.objects, Memory::with_journal(first_lines(5)).recovered().await.0.objects);
    assert!(is_in_doubt(&state, "example_server.unanswered"));
    assert!(warnings.contains("line 6 is damaged") && warnings.contains("example_server.unanswered"), "{warnings}");
    assert_eq!((decode(memory.files().state), memory.files().set_aside), (state, Some(journal.into())));
}

#[tokio::test]
async fn the_journal_of_another_state_is_set_aside_and_its_objects_are_named() {
    for (own, other) in [(r#""serial":7"#, r#""serial":6"#), (r#""serial":7"#, r#""serial":8"#), ("5d26", "0000")] {
        let memory = Memory::with_journal(JOURNAL.replacen(own, other, 1));
        let (state, warnings) = memory.recovered().await;
        assert_eq!(state.objects, decode(STATE).objects);
        assert!(is_in_doubt(&state, "example_server.unanswered") && !is_in_doubt(&state, "example_server.web[0]"));
        assert!(warnings.contains("cannot be replayed") && warnings.contains("example_server.web[0]"), "{warnings}");
        assert!(memory.files().journal.is_none() && memory.files().set_aside.is_some());
    }
}

#[tokio::test]
async fn a_newer_journal_is_refused_and_left_alone() {
    let memory = Memory::with_journal(JOURNAL.replacen(r#""version":2"#, r#""version":3"#, 1));
    assert!(memory.open().await.err().unwrap().summary.contains("has the newer format 3"));
    assert_eq!(memory.history.borrow().len(), 1);
}

#[tokio::test]
async fn a_reader_sees_the_journal_and_writes_nothing() {
    let reader = Memory { is_writable: false, ..Memory::with_journal(JOURNAL) };
    let (state, warnings) = reader.recovered().await;
    assert!(state.has_same_content(&Memory::with_journal(JOURNAL).recovered().await.0));
    assert_eq!((warnings.as_str(), reader.history.borrow().len()), ("", 1));
}

#[tokio::test]
async fn an_unchanged_state_is_not_written() {
    let memory = Memory::new(MemoryFiles { state: STATE.into(), ..MemoryFiles::default() });
    let (ledger, _) = memory.open().await.unwrap();
    ledger.begin().await.unwrap();
    ledger.finish().await.unwrap();
    assert_eq!(memory.files(), memory.history.borrow()[0]);
}

#[tokio::test]
async fn a_kill_at_any_step_of_a_run_or_of_its_recovery_loses_no_record() {
    let memory = Memory::new(MemoryFiles { state: STATE.into(), ..MemoryFiles::default() });
    let (ledger, _) = memory.open().await.unwrap();
    ledger.begin().await.unwrap();
    // For each entry of the history, the state that has been promised by then.
    let mut promised = Vec::new();
    for (position, record) in records().enumerate().skip(1) {
        let before = ledger.state().clone();
        ledger.record(record).unwrap();
        promised.resize(memory.history.borrow().len() - 1, before);
        if position % 2 == 0 {
            ledger.checkpoint().await.unwrap();
        }
        promised.resize(memory.history.borrow().len(), ledger.state().clone());
    }
    ledger.finish().await.unwrap();
    promised.resize(memory.history.borrow().len(), ledger.state().clone());

    for (files, expected) in memory.history.take().into_iter().zip(promised) {
        let recovery = Memory::new(files);
        recovery.recovered().await;
        for files in recovery.history.take() {
            let (state, warnings) = Memory::new(files.clone()).recovered().await;
            let journal = String::from_utf8(files.journal.unwrap_or_default()).unwrap();
            assert!(state.has_same_content(&expected), "recovering from\n{journal}");
            assert!(!warnings.contains("cannot be replayed"), "{warnings}\n{journal}");
        }
    }
}

fn is_in_doubt(state: &settle_state::State, address: &str) -> bool {
    state.notes.doubts.keys().any(|instance| instance.to_string() == address)
}
