//! A state in memory.

use settle_state::{Ledger, MemoryStorage};
use settle_syntax::Diagnostics;

use crate::{STATE, decode};

#[tokio::test]
async fn the_next_ledger_finds_what_the_last_one_left() {
    let (storage, mut warnings) = (MemoryStorage::default(), Diagnostics::default());
    let first = Ledger::open(Box::new(storage.clone()), &mut warnings).await.unwrap();
    assert!(first.state().objects.is_empty());
    first.edit(|state| state.objects = decode(STATE).objects);
    first.finish().await.unwrap();

    let second = Ledger::open(Box::new(storage.clone().read_only()), &mut warnings).await.unwrap();
    assert_eq!(second.state().objects, decode(STATE).objects);
    assert!(warnings.is_empty() && storage.files().journal.is_none());
}
