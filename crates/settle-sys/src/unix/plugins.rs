//! Starting a plugin so that it cannot outlive the engine, and keeping others from reaching it.

use std::fs::Permissions;
use std::io::{self, IsTerminal};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use tempfile::TempDir;
use tokio::process::{Child, Command};

#[cfg(target_os = "linux")]
pub use self::death_signal::Tie;
#[cfg(not(target_os = "linux"))]
pub use super::watchdog::Tie;

/// A socket's whole path must fit in about a hundred bytes.
const LONGEST_TEMPORARY_FOLDER: usize = 64;

/// A place for a socket that no other user can reach, on a system where plugins listen on one.
pub fn private_socket_folder() -> io::Result<Option<TempDir>> {
    let usual = std::env::temp_dir();
    let fits = usual.is_absolute() && usual.as_os_str().len() <= LONGEST_TEMPORARY_FOLDER;
    let parent = if fits { usual } else { PathBuf::from("/tmp") };
    tempfile::Builder::new().prefix("settle-").permissions(Permissions::from_mode(0o700)).tempdir_in(parent).map(Some)
}

/// Starts a process that dies with this one, and not from a Ctrl-C. Keep the [`Tie`] until it has ended.
#[expect(unsafe_code, reason = "a signal can only be set aside between fork and exec")]
pub async fn spawn_tied(mut command: Command) -> io::Result<(Child, Tie)> {
    // A pipeline cancels a job by signalling its whole group, and a plugin must live to finish its calls. At a terminal
    // it stays in the group, so that a credential helper can ask for a code.
    if !io::stdin().is_terminal() {
        command.process_group(0);
    }
    // SAFETY: `signal` is async-signal-safe, and `SIG_IGN` installs no handler.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_IGN);
            Ok(())
        });
    }
    Tie::spawn(command).await
}

#[cfg(target_os = "linux")]
mod death_signal {
    use std::io;
    use std::sync::{LazyLock, mpsc};

    use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};
    use tokio::process::{Child, Command};
    use tokio::runtime::Handle;
    use tokio::sync::oneshot;

    /// The kernel holds it.
    pub struct Tie(());

    impl Tie {
        #[expect(unsafe_code, reason = "this setting can only be made between fork and exec")]
        pub(super) async fn spawn(mut command: Command) -> io::Result<(Child, Self)> {
            let engine = getpid();
            // SAFETY: the closure makes only async-signal-safe system calls. It takes no lock and does not allocate.
            unsafe {
                command.pre_exec(move || {
                    set_parent_process_death_signal(Some(Signal::KILL))?;
                    // The engine may have died just before that.
                    if getppid() == Some(engine) { Ok(()) } else { Err(rustix::io::Errno::SRCH.into()) }
                });
            }
            Ok((spawn_from_lasting_thread(command).await?, Self(())))
        }
    }

    /// The parent-death signal comes when the *thread* that forked ends, and a runtime's threads come and go.
    async fn spawn_from_lasting_thread(command: Command) -> io::Result<Child> {
        type Order = (Command, Handle, oneshot::Sender<io::Result<Child>>);
        static ORDERS: LazyLock<mpsc::Sender<Order>> = LazyLock::new(|| {
            let (orders, inbox) = mpsc::channel::<Order>();
            // If there is no thread to be had, the inbox closes and every order fails below.
            let _ = std::thread::Builder::new().name("plugin-parent".into()).spawn(move || {
                for (mut command, runtime, answer) in inbox {
                    let _context = runtime.enter();
                    let _ = answer.send(command.spawn());
                }
            });
            orders
        });
        let (answer, child) = oneshot::channel();
        let _ = ORDERS.send((command, Handle::current(), answer));
        child.await.map_err(|_| io::Error::other("cannot start a thread"))?
    }
}
