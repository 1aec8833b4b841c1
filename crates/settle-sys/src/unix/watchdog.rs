//! macOS has no signal for a parent's death. A shell waits on a pipe from the engine, and kills the plugin if it breaks.

use std::io::{self, PipeWriter, Write};
use std::process::Stdio;

use tokio::process::{Child, Command};

/// The first line is the plugin's process id, and the second says that it has ended.
const SCRIPT: &str = r#"trap '' HUP INT TERM; read -r plugin && ! read -r ended && kill -9 "$plugin""#;

pub struct Tie(Option<PipeWriter>);

impl Tie {
    #[expect(unsafe_code, reason = "the plugin names itself before exec, so that it never runs unwatched")]
    pub(super) async fn spawn(mut command: Command) -> io::Result<(Child, Self)> {
        let (reader, writer) = io::pipe()?;
        let mut watchdog = Command::from(crate::shell(SCRIPT));
        watchdog.env_clear().stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?;
        let (to_watchdog, tie) = (writer.try_clone()?, Self(Some(writer)));
        // SAFETY: the closure formats a number on the stack and makes two async-signal-safe system calls.
        unsafe {
            command.pre_exec(move || {
                let mut line = io::Cursor::new([0; 16]);
                writeln!(line, "{}", std::process::id())?;
                (&to_watchdog).write_all(&line.get_ref()[..line.position() as usize])
            });
        }
        Ok((command.spawn()?, tie))
    }
}

impl Drop for Tie {
    /// The plugin's id may soon be another process's.
    fn drop(&mut self) {
        let _ = self.0.take().map(|mut watchdog| watchdog.write_all(b"\n"));
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[tokio::test]
    async fn the_plugin_is_killed_when_the_pipe_breaks() {
        let (mut plugin, mut tie) = Tie::spawn(crate::shell("exec sleep 60").into()).await.unwrap();
        // This is all that the engine's death does.
        drop(tie.0.take());
        assert_eq!(plugin.wait().await.unwrap().signal(), Some(libc::SIGKILL));
    }

    #[tokio::test]
    async fn a_dismissed_watchdog_kills_nothing() {
        let (mut other, tie) = Tie::spawn(crate::shell("sleep 0.5").into()).await.unwrap();
        drop(tie);
        assert!(other.wait().await.unwrap().success());
    }
}
