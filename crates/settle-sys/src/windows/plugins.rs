//! Starting a plugin so that it cannot outlive the engine.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null;

use tempfile::TempDir;
use tokio::process::{Child, Command};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP;

use super::check;

/// The only handle of a job, whose process is killed when it closes.
pub struct Tie(OwnedHandle);

/// Plugins listen on a port here, which every user can reach.
pub fn private_socket_folder() -> io::Result<Option<TempDir>> {
    Ok(None)
}

pub async fn spawn_tied(mut command: Command) -> io::Result<(Child, Tie)> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    // What the plugin starts is left out of the job: a resource may be a server that is meant to stay.
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK;
    // SAFETY: both arguments are optional, and a handle that is not null is ours to close.
    let tie = unsafe {
        let job = CreateJobObjectW(null(), null());
        check((!job.is_null()).into())?;
        Tie(OwnedHandle::from_raw_handle(job))
    };
    let (job, size) = (tie.0.as_raw_handle(), size_of_val(&limits) as u32);
    // SAFETY: the buffer is of the type that its class names.
    check(unsafe {
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size)
    })?;
    let mut child = command.creation_flags(CREATE_NEW_PROCESS_GROUP).kill_on_drop(true).spawn()?;
    // SAFETY: both handles are open.
    let joined = child.raw_handle().map_or(Ok(()), |process| check(unsafe { AssignProcessToJobObject(job, process) }));
    // One that has already ended cannot join, and its last words say more than this error.
    if child.try_wait()?.is_none() {
        joined?;
    }
    Ok((child, tie))
}
