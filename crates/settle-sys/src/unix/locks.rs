//! Locks on files, which tofu and terraform see.
//!
//! Their `fcntl` locks do not see `flock`, and a plain `fcntl` lock ends when any descriptor of the file closes. A lock
//! on the open file description conflicts with theirs, and lasts as long as its `File`.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

/// Locks a file that is open for reading and writing. `false` if another has it.
pub fn try_lock(file: &File) -> io::Result<bool> {
    match on_whole_file(file, libc::F_OFD_SETLK) {
        Ok(_) => Ok(true),
        Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => Ok(false),
        Err(error) => Err(error),
    }
}

/// Whether another run of settle has locked the file. Asking keeps nobody from locking it.
pub fn is_locked(file: &File) -> bool {
    on_whole_file(file, libc::F_OFD_GETLK).is_ok_and(|holder| holder.l_type != libc::F_UNLCK as libc::c_short)
}

#[expect(unsafe_code, reason = "no crate wraps these two commands on macOS")]
fn on_whole_file(file: &File, command: libc::c_int) -> io::Result<libc::flock> {
    let mut lock =
        libc::flock { l_type: libc::F_WRLCK as _, l_whence: libc::SEEK_SET as _, l_start: 0, l_len: 0, l_pid: 0 };
    // SAFETY: the descriptor is open, and both commands take a pointer to one `flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock),
    }
}
