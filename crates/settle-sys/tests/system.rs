//! What every system must do alike.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};

use settle_sys as sys;

#[test]
fn a_lock_keeps_out_other_holders_but_not_readers_and_ends_with_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    let open = || sys::private_file().read(true).append(true).open(&path).unwrap();
    let (mut holder, rival) = (open(), open());
    assert!(!sys::is_locked(&rival));
    assert!(sys::try_lock(&holder).unwrap());
    holder.write_all(b"kept").unwrap();
    sys::sync(&holder).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"kept");
    assert!(sys::is_locked(&File::open(&path).unwrap()));
    assert!(!sys::try_lock(&rival).unwrap());
    drop(holder);
    assert!(sys::try_lock(&rival).unwrap());
}

#[test]
fn a_private_file_is_made_once_and_can_be_written_anew() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("plan");
    let create = || sys::private_file().write(true).create_new(true).open(&path);
    create().unwrap().write_all(b"a long text").unwrap();
    assert_eq!(create().unwrap_err().kind(), ErrorKind::AlreadyExists);
    sys::write_private_file(&path, b"short").unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"short");
    assert_eq!(sys::write_private_file(&folder.path().join("no/plan"), b"").unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn a_file_is_told_from_one_that_takes_its_place() {
    let folder = tempfile::tempdir().unwrap();
    let (path, moved) = (folder.path().join("journal"), folder.path().join("moved"));
    let file = File::create(&path).unwrap();
    let before = sys::Stamp::of(&path).unwrap();
    sys::write_at(&file, 2, b"x").unwrap();
    assert_ne!(sys::Stamp::of(&path).unwrap(), before);
    assert!(sys::is_file_at(&file, &path).unwrap());
    fs::rename(&path, &moved).unwrap();
    fs::write(&path, "").unwrap();
    assert!(!sys::is_file_at(&file, &path).unwrap() && sys::is_file_at(&file, &moved).unwrap());
    assert!(sys::is_same_file(&path, folder.path().join("./journal")) && !sys::is_same_file(&path, &moved));
    assert!(sys::may_write_in(&folder.path().join("yet/to/be/made")));
}

#[test]
fn only_a_whole_tilde_at_the_start_is_the_home_folder() {
    assert_eq!(sys::from_home("~/a/b"), sys::home_folder().unwrap().join("a/b"));
    assert_eq!([sys::from_home("~a/b"), sys::from_home("a/~")], ["~a/b", "a/~"].map(std::path::PathBuf::from));
}
