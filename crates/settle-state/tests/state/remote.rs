//! A remote state names every create before it is sent, at a cost that grows with the state and no faster.

use std::cell::Cell;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Waker};

use jiff::Timestamp;
use settle_address::ResourceInstance;
use settle_state::{
    Doubt, DoubtCause, Journal, Keeping, Ledger, MemoryFiles, MemoryStorage, Record, State, StoredObject,
};
use settle_syntax::Diagnostics;

use crate::{STATE, decode, instance};

struct Apply {
    storage: MemoryStorage,
    ledger: Ledger,
    /// The serial, and the size of every state so far.
    uploads: Rc<Cell<(u64, usize)>>,
}

async fn open(storage: MemoryStorage) -> Ledger {
    let keeping = Keeping { is_remote: true, ..Keeping::default() };
    Ledger::open_with(Box::new(storage), keeping, &mut Diagnostics::default()).await.expect("the state opens")
}

fn item(index: usize) -> ResourceInstance {
    instance(&format!("example_item.many[{index}]"))
}

fn object(padding: usize) -> Arc<StoredObject> {
    let model = decode(STATE).current(&instance("example_server.web[0]")).cloned().expect("the fixture has it");
    Arc::new(StoredObject { attributes: format!(r#"{{"id":"{}"}}"#, "x".repeat(padding)), ..(*model).clone() })
}

impl Apply {
    /// On a state that has one object of this size.
    async fn begin(padding: usize, queued: usize) -> Self {
        let (storage, uploads) = (MemoryStorage::default(), Rc::default());
        let ledger = open(storage.clone()).await;
        ledger.edit(|state| drop(state.objects.insert(instance("example_item.old").into(), object(padding))));
        ledger.begin().await.expect("memory takes it");
        ledger.queue_creates((0..queued).map(|index| (item(index), Some(index.to_string()))));
        Self { storage, ledger, uploads }
    }

    /// Returns whether it took a write.
    async fn announce(&self, index: usize, id: &str) -> bool {
        let doubt = Doubt { since: Timestamp::now(), cause: DoubtCause::Interrupted, id: Some(id.to_owned()) };
        self.ledger.record(Record::Doubt { instance: item(index), doubt: Some(doubt) }).expect("memory takes it");
        self.ledger.announce(&item(index)).await.expect("memory takes it");
        let (serial, (last, bytes)) = (self.ledger.state().serial, self.uploads.get());
        if serial != last {
            self.uploads.set((serial, bytes + self.storage.files().state.len()));
        }
        serial != last
    }

    fn conclude(&self, index: usize, object: Arc<StoredObject>) {
        let created = Record::Created { instance: item(index), object, deposing: None, at: None };
        self.ledger.record(created).expect("memory takes it");
    }

    fn stored(&self) -> State {
        decode(self.storage.files().state)
    }

    /// Goes on until the stored state names creates ahead, and returns the first that has not been sent.
    async fn create_until_named_ahead(&self) -> usize {
        let mut sent = 0;
        while !self.stored().notes.doubts.values().any(|doubt| doubt.cause == DoubtCause::Queued) {
            self.announce(sent, &sent.to_string()).await;
            self.conclude(sent, object(0));
            sent += 1;
        }
        sent
    }
}

/// One create at a time is the worst case, as no two share a write.
async fn check_cost(padding: usize, order: Vec<usize>) {
    let (apply, small) = (Apply::begin(padding, order.len()).await, object(0));
    let mut stored = apply.stored();
    for index in order {
        if apply.announce(index, &index.to_string()).await {
            stored = apply.stored();
        }
        assert_eq!(stored.notes.doubts[&item(index)].id, Some(index.to_string()));
        apply.conclude(index, small.clone());
    }
    apply.ledger.finish().await.expect("memory takes it");
    let (uploaded, size) = (apply.uploads.get().1, apply.storage.files().state.len());
    assert!(uploaded + size < 20 * size, "{uploaded} bytes for a state of {size}");
    assert!(apply.stored().notes.doubts.is_empty());
}

#[tokio::test]
async fn uploads_stay_under_twenty_times_the_state() {
    check_cost(0, (0..2_000).collect()).await;
    check_cost(0, (0..20_000).collect()).await;
}

#[tokio::test]
async fn rationed_writes_are_few_even_for_a_small_state() {
    let (storage, keeping) =
        (MemoryStorage::default(), Keeping { is_remote: true, is_rationed: true, ..Keeping::default() });
    let ledger = Ledger::open_with(Box::new(storage.clone()), keeping, &mut Diagnostics::default()).await.unwrap();
    ledger.begin().await.unwrap();
    ledger.queue_creates((0..40).map(|index| (item(index), Some(index.to_string()))));
    let (apply, mut writes) = (Apply { storage, ledger, uploads: Rc::default() }, 0);
    for index in 0..40 {
        writes += usize::from(apply.announce(index, &index.to_string()).await);
        assert!(apply.stored().notes.doubts.contains_key(&item(index)));
        apply.conclude(index, object(0));
    }
    assert_eq!(writes, 4);
}

#[tokio::test]
async fn uploads_stay_linear_beside_a_large_object_and_in_an_order_that_was_not_foreseen() {
    check_cost(2 << 20, (0..2_000).collect()).await;
    check_cost(0, (0..2_000).rev().collect()).await;
}

#[tokio::test]
async fn a_small_state_names_only_what_is_sent() {
    let apply = Apply::begin(0, 30).await;
    for index in 0..30 {
        apply.announce(index, &index.to_string()).await;
        assert!(apply.stored().notes.doubts.keys().eq([&item(index)]));
        apply.conclude(index, object(0));
    }
}

#[tokio::test]
async fn a_create_under_another_id_than_was_named_is_named_again() {
    let apply = Apply::begin(1 << 20, 100).await;
    let next = apply.create_until_named_ahead().await;
    assert!(!apply.announce(next, &next.to_string()).await);
    assert!(apply.announce(next + 1, "other").await);
    assert_eq!(apply.stored().notes.doubts[&item(next + 1)].id.as_deref(), Some("other"));
}

#[tokio::test]
async fn a_journal_clears_the_creates_that_its_own_run_never_sent() {
    let apply = Apply::begin(1 << 20, 100).await;
    let next = apply.create_until_named_ahead().await;
    apply.announce(next, &next.to_string()).await;
    let (mut files, named) = (apply.storage.files(), apply.stored().notes.doubts);
    let recovered = open(MemoryStorage::holding(files.clone())).await;
    assert!(recovered.state().notes.doubts.keys().eq([&item(next)]));

    // The journal of a later run knows nothing of a lost one's creates.
    files.journal = None;
    let elsewhere = MemoryStorage::holding(files);
    open(elsewhere.clone()).await.begin().await.unwrap();
    assert_eq!(open(elsewhere).await.state().notes.doubts, named);
}

#[tokio::test]
async fn once_told_to_stop_a_run_saves_at_once_and_with_each_result() {
    let apply = Apply::begin(1 << 20, 100).await;
    let next = apply.create_until_named_ahead().await;
    apply.announce(next, &next.to_string()).await;
    let mut saving = pin!(tokio::task::unconstrained(apply.ledger.keep_saving(async {})));
    // Memory never makes it wait, so one poll does all that is due now.
    let mut save_what_is_due = || assert!(saving.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());

    save_what_is_due();
    assert!(apply.stored().notes.doubts.keys().eq([&item(next)]));
    apply.conclude(next, object(0));
    save_what_is_due();
    assert!(apply.stored().current(&item(next)).is_some());
}

#[tokio::test]
async fn a_run_that_stops_early_leaves_none_named_ahead() {
    let apply = Apply::begin(1 << 20, 100).await;
    apply.create_until_named_ahead().await;
    apply.ledger.checkpoint().await.unwrap();
    apply.ledger.finish().await.unwrap();
    assert!(apply.stored().notes.doubts.is_empty());
}

#[tokio::test]
async fn version_2_of_creates_named_ahead_is_read() {
    let (state, journal) =
        (include_bytes!("fixtures/queued_version_2.json"), include_bytes!("fixtures/queued_version_2.jsonl"));
    let files = MemoryFiles { state: state.into(), journal: Some(journal.into()), set_aside: None };
    let ledger = open(MemoryStorage::holding(files)).await;
    let causes: Vec<_> = ledger.state().notes.doubts.iter().map(|(at, doubt)| (at.clone(), doubt.cause)).collect();
    assert_eq!(causes, [(item(0), DoubtCause::Interrupted), (item(2), DoubtCause::Queued)]);
}
