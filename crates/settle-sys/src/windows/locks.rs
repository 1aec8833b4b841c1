//! Locks on files, which tofu and terraform see.
//!
//! They lock nearly every offset, and Windows then lets nobody else read the file. settle locks two bytes far past its
//! end, which keeps them out and leaves the file readable.

use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFileEx,
};
use windows_sys::Win32::System::IO::{OVERLAPPED, OVERLAPPED_0, OVERLAPPED_0_0};

use super::check;

const FAR: u32 = 1 << 30;
/// Whoever has this byte has the lock.
const CLAIM: u32 = 0;
/// The holder also takes this one. One who only asks takes it for a moment, for which a new holder can wait.
const SIGN: u32 = 1;

pub fn try_lock(file: &File) -> io::Result<bool> {
    Ok(take(file, CLAIM, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY)?
        && take(file, SIGN, LOCKFILE_EXCLUSIVE_LOCK)?)
}

pub fn is_locked(file: &File) -> bool {
    let Ok(is_free) = take(file, SIGN, LOCKFILE_FAIL_IMMEDIATELY) else { return false };
    if is_free {
        // SAFETY: as in `take`.
        unsafe { UnlockFileEx(file.as_raw_handle(), 0, 1, 0, &mut position(SIGN)) };
    }
    !is_free
}

fn take(file: &File, byte: u32, flags: u32) -> io::Result<bool> {
    // SAFETY: the handle is open and synchronous, so the call is done with the position when it returns.
    match check(unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut position(byte)) }) {
        Err(error) if error.raw_os_error() == Some(ERROR_LOCK_VIOLATION.cast_signed()) => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

fn position(byte: u32) -> OVERLAPPED {
    let offset = OVERLAPPED_0_0 { Offset: byte, OffsetHigh: FAR };
    OVERLAPPED { Anonymous: OVERLAPPED_0 { Anonymous: offset }, ..Default::default() }
}
