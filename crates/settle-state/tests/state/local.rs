//! The files on disk: the lock, the backup and their permissions.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use settle_state::{Access, Journal, Ledger, LocalStorage, Record};
use settle_syntax::{Diagnostic, Diagnostics};
use tempfile::TempDir;

use crate::{JOURNAL, STATE, decode, instance};

const LOCKED: Access<'_> = Access::Locked { operation: "the first apply", timeout: Duration::ZERO };

fn folder_with_state() -> (TempDir, PathBuf) {
    let folder = TempDir::new().expect("a temporary folder");
    let path = folder.path().join("state");
    fs::write(&path, STATE).expect("the folder is writable");
    (folder, path)
}

async fn open(path: &Path, access: Access<'_>) -> Result<Ledger, Diagnostic> {
    Ledger::open(Box::new(LocalStorage::open(path, access).await?), &mut Diagnostics::default()).await
}

async fn save_a_change(ledger: &Ledger) {
    ledger.edit(|state| drop(state.objects.pop_first()));
    ledger.checkpoint().await.expect("the state is writable");
}

fn names_in(folder: &TempDir) -> Vec<String> {
    let entries = fs::read_dir(folder).expect("the folder exists").flatten();
    let mut names: Vec<String> = entries.map(|entry| entry.file_name().display().to_string()).collect();
    names.sort();
    names
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).expect("the file exists").permissions().mode() & 0o777
}

#[tokio::test]
async fn the_lock_keeps_out_other_writers_across_checkpoints() {
    let (_folder, path) = folder_with_state();
    let first = open(&path, LOCKED).await.unwrap();
    for _ in 0..2 {
        let refusal = open(&path, LOCKED).await.err().unwrap();
        assert!(refusal.summary.contains("is locked") && refusal.detail.contains("the first apply"), "{refusal}");
        assert!(open(&path, Access::Read).await.is_ok() && open(&path, Access::Unlocked).await.is_ok());
        save_a_change(&first).await;
    }
    drop(first);
    assert!(open(&path, LOCKED).await.is_ok());
}

#[tokio::test]
async fn a_writer_that_waits_gets_the_lock_and_the_newest_state() {
    let (_folder, path) = folder_with_state();
    let first = open(&path, LOCKED).await.unwrap();
    let patient = Access::Locked { operation: "apply", timeout: Duration::MAX };
    let (second, ()) = tokio::join!(biased; open(&path, patient), async move { save_a_change(&first).await });
    assert_eq!(second.unwrap().state().serial, 8);
}

#[tokio::test]
async fn a_lock_leaves_no_files_behind() {
    let folder = TempDir::new().unwrap();
    drop(open(&folder.path().join("state"), LOCKED).await.unwrap());
    assert_eq!(names_in(&folder), [""; 0]);
}

#[tokio::test]
async fn the_backup_is_the_state_from_before_the_run() {
    let (folder, path) = folder_with_state();
    let ledger = open(&path, LOCKED).await.unwrap();
    save_a_change(&ledger).await;
    save_a_change(&ledger).await;
    drop(ledger);
    assert_eq!(fs::read_to_string(path.with_extension("backup")).unwrap(), STATE);
    assert_eq!(decode(fs::read(&path).unwrap()).serial, 9);
    assert_eq!(names_in(&folder), ["state", "state.backup"]);
}

#[tokio::test]
async fn the_journal_is_private_and_the_state_keeps_its_permissions() {
    let (_folder, path) = folder_with_state();
    fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
    let ledger = open(&path, LOCKED).await.unwrap();
    ledger.begin().await.unwrap();
    ledger.record(Record::Remove { address: instance("example_server.web[0]").into() }).unwrap();
    ledger.sync().await.unwrap();
    assert_eq!(mode(&path.with_extension("journal")), 0o600);
    ledger.finish().await.unwrap();
    assert_eq!((mode(&path), mode(&path.with_extension("backup"))), (0o640, 0o640));
    assert!(!path.with_extension("journal").exists());
}

#[tokio::test]
async fn the_backup_is_as_private_as_it_was_and_as_the_state_is() {
    for (state, backup) in [(0o644, 0o600), (0o600, 0o644)] {
        let (_folder, path) = folder_with_state();
        fs::write(path.with_extension("backup"), "").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(state)).unwrap();
        fs::set_permissions(path.with_extension("backup"), Permissions::from_mode(backup)).unwrap();
        save_a_change(&open(&path, LOCKED).await.unwrap()).await;
        assert_eq!(mode(&path.with_extension("backup")), 0o600);
    }
}

#[tokio::test]
async fn a_journal_on_disk_is_recovered_or_else_kept() {
    for (journal, kept) in [(format!("{JOURNAL}{{\"torn"), 0), (JOURNAL.replacen("5d26", "0000", 1), 1)] {
        let (folder, path) = folder_with_state();
        fs::write(path.with_extension("journal"), journal).unwrap();
        drop(open(&path, LOCKED).await.unwrap());
        assert_eq!(decode(fs::read(&path).unwrap()).serial, 8);
        assert!(!path.with_extension("journal").exists());
        assert_eq!(names_in(&folder).iter().filter(|name| name.starts_with("state.journal.kept-")).count(), kept);
    }
}

#[tokio::test]
async fn a_damaged_state_is_left_as_it_is() {
    let (folder, path) = folder_with_state();
    fs::write(&path, "{").unwrap();
    assert!(open(&path, LOCKED).await.err().unwrap().summary.contains("is damaged"));
    assert_eq!((fs::read_to_string(&path).unwrap(), names_in(&folder)), ("{".into(), vec!["state".to_owned()]));
}

#[tokio::test]
async fn the_state_stays_the_same_file() {
    let (folder, path) = folder_with_state();
    let (inode, second_name) = (fs::metadata(&path).unwrap().ino(), folder.path().join("hard"));
    fs::hard_link(&path, &second_name).unwrap();
    save_a_change(&open(&path, LOCKED).await.unwrap()).await;
    assert_eq!((fs::metadata(&path).unwrap().ino(), decode(fs::read(second_name).unwrap()).serial), (inode, 8));
}

#[tokio::test]
async fn files_that_were_there_are_kept() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("state");
    fs::write(&path, "").unwrap();
    fs::write(path.with_extension("new"), "a draft of the user's").unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o660)).unwrap();
    drop(open(&path, LOCKED).await.unwrap());
    save_a_change(&open(&path, LOCKED).await.unwrap()).await;
    assert_eq!((mode(&path), names_in(&folder)), (0o660, vec!["state".to_owned(), "state.new".to_owned()]));
}

#[tokio::test]
async fn a_link_to_nothing_gets_its_target_with_the_first_write() {
    let folder = TempDir::new().unwrap();
    let link = folder.path().join("link");
    symlink("target", &link).unwrap();
    drop(open(&link, LOCKED).await.unwrap());
    assert_eq!(names_in(&folder), ["link"]);
    save_a_change(&open(&link, LOCKED).await.unwrap()).await;
    assert!(link.is_symlink());
    assert_eq!(decode(fs::read(folder.path().join("target")).unwrap()).serial, 1);
}

#[tokio::test]
async fn a_file_that_was_put_in_its_place_gets_the_write_and_the_lock() {
    let (_folder, path) = folder_with_state();
    let ledger = open(&path, LOCKED).await.unwrap();
    fs::remove_file(&path).unwrap();
    fs::write(&path, STATE).unwrap();
    save_a_change(&ledger).await;
    assert_eq!(decode(fs::read(&path).unwrap()).serial, 8);
    assert!(open(&path, LOCKED).await.is_err());
}

#[tokio::test]
async fn a_write_that_was_cut_short_is_read_from_its_copy_and_then_finished() {
    let newer = STATE.replacen("7", "9", 1);
    assert_eq!(decode(&newer).serial, 9);
    // The first is what a kill leaves, and the second what a loss of power may.
    for torn in [format!("\0{}", &STATE[1..]), STATE[..100].to_owned()] {
        let (folder, path) = folder_with_state();
        fs::write(path.with_extension("settle-copy"), &newer).unwrap();
        fs::write(&path, &torn).unwrap();
        assert_eq!(open(&path, Access::Read).await.unwrap().state().serial, 9);
        assert_eq!(fs::read_to_string(&path).unwrap(), torn);
        drop(open(&path, LOCKED).await.unwrap());
        assert_eq!((&fs::read_to_string(&path).unwrap(), names_in(&folder)), (&newer, vec!["state".to_owned()]));
    }
}

#[tokio::test]
async fn a_copy_never_stands_in_for_a_whole_state_or_for_later_damage() {
    let (folder, path) = folder_with_state();
    let copy = path.with_extension("settle-copy");
    fs::write(&copy, STATE.replacen("7", "9", 1)).unwrap();
    File::open(&copy).unwrap().set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    fs::write(&path, "{").unwrap();
    assert!(open(&path, Access::Read).await.err().unwrap().summary.contains("is damaged"));
    fs::write(&path, STATE).unwrap();
    assert_eq!(open(&path, LOCKED).await.unwrap().state().serial, 7);
    assert_eq!(names_in(&folder), ["state"]);
}

#[tokio::test]
async fn the_journal_of_a_run_that_is_going_is_left_to_it() {
    let (_folder, path) = folder_with_state();
    let running = open(&path, Access::Unlocked).await.unwrap();
    let late = open(&path, Access::Unlocked).await.unwrap();
    running.begin().await.unwrap();
    running.record(Record::Remove { address: instance("example_server.web[0]").into() }).unwrap();
    for access in [Access::Read, Access::Plan { timeout: Duration::ZERO }] {
        assert_eq!(*open(&path, access).await.unwrap().state(), decode(STATE));
    }
    for access in [LOCKED, Access::Unlocked] {
        assert!(open(&path, access).await.err().unwrap().summary.contains("is locked"));
    }
    assert!(late.begin().await.unwrap_err().detail.contains("another run"));
    assert_eq!(fs::read_to_string(&path).unwrap(), STATE);

    let done = running.state().clone();
    drop(running);
    assert!(open(&path, Access::Plan { timeout: Duration::ZERO }).await.unwrap().state().has_same_content(&done));
}

#[tokio::test]
async fn a_state_that_is_a_link_stays_one() {
    let (folder, path) = folder_with_state();
    let link = folder.path().join("link");
    symlink(&path, &link).unwrap();
    save_a_change(&open(&link, LOCKED).await.unwrap()).await;
    assert!(link.is_symlink());
    assert_eq!(decode(fs::read(&path).unwrap()).serial, 8);
}
