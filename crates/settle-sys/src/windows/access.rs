//! Who may read a file. A private one is open to its user, the system and the administrators, as a user's profile is.

use std::ffi::{OsStr, c_void};
use std::fs::{File, OpenOptions};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;
use std::{io, slice};

use windows_sys::Win32::Foundation::{INVALID_HANDLE_VALUE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, GetNamedSecurityInfoW,
    SDDL_REVISION_1, SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetTokenInformation, SECURITY_ATTRIBUTES, SetFileSecurityW, TOKEN_QUERY, TOKEN_USER,
    TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateFileW, FILE_ADD_FILE, FILE_ATTRIBUTE_NORMAL, FILE_FLAG_BACKUP_SEMANTICS,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::check;

/// Memory that the system has allocated for us.
struct Allocated(*mut c_void);

impl Drop for Allocated {
    fn drop(&mut self) {
        // SAFETY: each call that fills an `Allocated` says to free its result in this way.
        unsafe { LocalFree(self.0) };
    }
}

fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// The real path of the folder is in the form that may be longer than 260 characters.
fn wide_path(path: &Path) -> Vec<u16> {
    let long = || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    long().filter(|long| long.as_os_str().len() >= 240).map_or_else(|| wide(path), wide)
}

fn user_id() -> io::Result<String> {
    // It has room and the alignment for a `TOKEN_USER` and the longest id after it.
    let (mut token, mut user, mut length, mut text) = (null_mut(), [0_u64; 32], 0, null_mut());
    // SAFETY: every pointer is to a local of the size that is given. `user` is read only once it has been filled, and
    // `text` ends with a zero.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let (token, size) = (OwnedHandle::from_raw_handle(token), size_of_val(&user) as u32);
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, user.as_mut_ptr().cast(), size, &mut length))?;
        check(ConvertSidToStringSidW((*user.as_ptr().cast::<TOKEN_USER>()).User.Sid, &mut text))?;
        let _text = Allocated(text.cast());
        Ok(String::from_utf16_lossy(slice::from_raw_parts(text, (0..).take_while(|at| *text.add(*at) != 0).count())))
    }
}

fn private_list() -> io::Result<Allocated> {
    let text = wide(format!("D:P(A;;FA;;;{})(A;;FA;;;SY)(A;;FA;;;BA)", user_id()?));
    let mut list = Allocated(null_mut());
    // SAFETY: `text` ends with a zero, and the size of the result is optional.
    check(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(text.as_ptr(), SDDL_REVISION_1, &mut list.0, null_mut())
    })?;
    Ok(list)
}

fn list_of(path: &Path) -> Option<Allocated> {
    let (path, mut list, mut entries) = (wide_path(path), Allocated(null_mut()), null_mut());
    let (kind, part, none) = (SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, null_mut());
    // SAFETY: `path` ends with a zero, and the parts that are not asked for may be null.
    let error =
        unsafe { GetNamedSecurityInfoW(path.as_ptr(), kind, part, none, none, &mut entries, null_mut(), &mut list.0) };
    (error == 0).then_some(list)
}

/// The file has its list from the start, so that nobody can open it first.
fn create_with(list: &Allocated, path: &Path) -> io::Result<()> {
    let size = size_of::<SECURITY_ATTRIBUTES>() as u32;
    let attributes = SECURITY_ATTRIBUTES { nLength: size, lpSecurityDescriptor: list.0, bInheritHandle: 0 };
    let path = wide_path(path);
    // SAFETY: `path` ends with a zero, `attributes` outlives the call, and a valid handle is ours to close.
    unsafe {
        let file = CreateFileW(path.as_ptr(), 0, 0, &attributes, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, null_mut());
        check((file != INVALID_HANDLE_VALUE).into())?;
        drop(OwnedHandle::from_raw_handle(file));
    }
    Ok(())
}

pub(crate) fn open_private(options: OpenOptions, must_be_new: bool, path: &Path) -> io::Result<File> {
    match create_with(&private_list()?, path) {
        Err(error) if must_be_new => Err(error),
        Err(error) => options.open(path).map_err(|it| if it.kind() == io::ErrorKind::NotFound { error } else { it }),
        Ok(()) => options.open(path),
    }
}

pub(crate) fn make_private(_: &File, path: &Path) -> io::Result<()> {
    // A device has no list, nor has a file on FAT, and a share may keep its lists to itself.
    // SAFETY: the path ends with a zero, and the list is one that the system has made.
    unsafe { SetFileSecurityW(wide_path(path).as_ptr(), DACL_SECURITY_INFORMATION, private_list()?.0) };
    Ok(())
}

pub fn create_no_wider_than(model: &Path, path: &Path) -> io::Result<File> {
    // One that exists keeps its own list.
    let _ = create_with(&list_of(model).map_or_else(private_list, Ok)?, path);
    File::create(path)
}

pub(crate) fn check_write_access(folder: &Path) -> io::Result<()> {
    OpenOptions::new().access_mode(FILE_ADD_FILE).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(folder).map(drop)
}
