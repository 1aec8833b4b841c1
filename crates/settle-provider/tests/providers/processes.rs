//! How plugins start, crash and end.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use settle_provider::{Kind, Object, ProviderFactory};

use crate::support::{Running, Sandbox, body, executable, success};

/// A process that has ended but is not yet reaped does not count.
fn is_running(pid: Pid) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().expect("`ps`").stdout;
    state.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

async fn wait_for_end(pid: Pid) {
    for _ in 0..6000 {
        if !is_running(pid) {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("the plugin still runs");
}

#[tokio::test]
async fn a_panic_is_shown_with_the_exit_status() {
    let sandbox = Sandbox::running("integrations/github");
    let github = Running::start(&sandbox.factory()).await;
    let ty = github.ty(Kind::Managed, "github_repository");
    let object = Object::new(body(&ty, json!({"id": "a", "name": "a"})));
    // It has not been configured, so it has no client and panics. Later calls get the same explanation.
    for _ in 0..2 {
        let problem = github.provider.read(&ty, &object).await.problems.remove(0);
        assert!(problem.is_crash && problem.summary == "the provider `my-test` crashed", "{problem:?}");
        assert!(problem.detail.contains("`ReadResource` (exit status: 2)"), "{}", problem.detail);
        assert!(problem.detail.contains("\n\npanic: ") && problem.detail.contains("goroutine"), "{}", problem.detail);
    }
}

#[tokio::test]
async fn a_failed_start_says_why() {
    for (script, expected) in [
        ("echo 'no licence' >&2; exit 3", "It ended (exit status: 3). Its last output:\n\nno licence"),
        ("echo hello", "it printed `hello` in place of a handshake"),
        ("echo '1|4|unix|socket|grpc|'", "it speaks plugin protocol 4"),
        ("echo \"1|5|unix|$PLUGIN_UNIX_SOCKET_DIR/absent|grpc|\"", "cannot connect to its socket"),
        ("echo '1|5|tcp|127.0.0.1:1|grpc|'", "it has no certificate, so any user could call it"),
    ] {
        let sandbox = Sandbox::with_script(script);
        let problem = sandbox.factory().start().await.err().unwrap();
        assert!(problem.is_crash && problem.detail.contains(expected), "{problem:?}");
        assert!(!sandbox.starts()[0].socket_folder.exists());
    }
}

/// Go's plugins listen on a port only on Windows, but they speak TLS anywhere.
fn asking_for_tls(then: &str) -> Sandbox {
    Sandbox::with_script(&format!("[ -n \"$PLUGIN_CLIENT_CERT\" ] || exec echo '1|5|tcp|127.0.0.1:1|grpc|'; {then}"))
}

#[tokio::test]
async fn a_plugin_that_wants_a_port_is_started_again_with_mutual_tls() {
    let sandbox = asking_for_tls(&format!("exec '{}'", executable("hashicorp/null").display()));
    let null = Running::start(&sandbox.factory()).await;
    success(null.provider.configure(&null.schemas.provider().empty_value()).await);
    assert_eq!(sandbox.starts().len(), 2);
}

#[tokio::test]
async fn a_server_with_another_certificate_than_the_plugin_announced_is_refused() {
    let ours = r#"$(echo "$PLUGIN_CLIENT_CERT" | grep -v -e - | tr -d '\r\n')"#;
    let null = executable("hashicorp/null");
    let announce = format!(r#"{{ read -r line; echo "${{line%|*}}|{ours}"; }}"#);
    let sandbox = asking_for_tls(&format!("mkfifo line; {announce} <line & exec '{}' >line", null.display()));
    let problem = sandbox.factory().start().await.err().unwrap();
    assert!(problem.detail.contains("certificate is refused"), "{problem:?}");
}

#[tokio::test]
async fn a_plugin_is_private_and_quiet_and_leaves_nothing_behind() {
    let sandbox = Sandbox::running("hashicorp/null");
    let null = Running::start(&sandbox.factory()).await;
    let start = sandbox.starts().remove(0);
    assert_eq!(start.socket_folder.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    assert_eq!(start.sdk_log_level, "off");
    null.provider.shut_down().await;
    assert!(!is_running(start.pid) && !start.socket_folder.exists());
}

#[tokio::test]
async fn neither_ctrl_c_nor_a_flood_of_output_stops_a_plugin() {
    let null = executable("hashicorp/null");
    let script = format!("kill -INT $$; head -c 1000000 /dev/zero >&2; exec '{}'", null.display());
    let sandbox = Sandbox::with_script(&script);
    let null = Running::start(&sandbox.factory()).await;
    kill_process(sandbox.starts()[0].pid, Signal::INT).unwrap();
    success(null.provider.configure(&null.schemas.provider().empty_value()).await);
}

#[tokio::test]
async fn an_unused_process_ends_with_its_factory() {
    let sandbox = Sandbox::running("hashicorp/null");
    sandbox.factory().schemas().await.unwrap();
    wait_for_end(sandbox.starts()[0].pid).await;
    assert!(!sandbox.starts()[0].socket_folder.exists());
}

/// Runs itself again as the engine that is killed.
#[tokio::test]
async fn a_plugin_dies_with_a_killed_engine() {
    use std::os::unix::process::ExitStatusExt;
    const FOLDER: &str = "SETTLE_TEST_ENGINE_FOLDER";
    if let Some(folder) = std::env::var_os(FOLDER) {
        let _plugin = crate::support::factory_in(folder.as_ref()).start().await.unwrap();
        kill_process(rustix::process::getpid(), Signal::KILL).unwrap();
    }
    let sandbox = Sandbox::running("hashicorp/null");
    let mut engine = Command::new(std::env::current_exe().unwrap());
    engine.arg("a_plugin_dies_with_a_killed_engine").env(FOLDER, sandbox.path());
    assert_eq!(engine.output().unwrap().status.signal(), Some(9));
    let start = sandbox.starts().remove(0);
    wait_for_end(start.pid).await;
    std::fs::remove_dir_all(start.socket_folder).unwrap();
}
