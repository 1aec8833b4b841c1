//! What the real sshd of the end-to-end tests cannot be made to do.

use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use russh::keys::PrivateKey;
use russh::keys::ssh_key::private::Ed25519Keypair;
use russh::server::{self, Auth, ChannelOpenHandle, Msg, Response, Session};
use russh::{Channel, ChannelId, MethodKind};
use settle_ssh::{Address, Client, Exit, Host, Platform, Route};
use tokio::net::TcpListener;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;
type Commands = Arc<Mutex<Vec<String>>>;

const PASSWORD: &str = "correct-horse";

/// It asks two questions at login, and serves one command on each connection.
struct Terse {
    commands: Commands,
    has_served: bool,
}

impl server::Handler for Terse {
    type Error = russh::Error;

    async fn auth_keyboard_interactive<'a>(
        &'a mut self,
        _: &str,
        _: &str,
        response: Option<Response<'a>>,
    ) -> Result<Auth, Self::Error> {
        let prompts = vec![("Password:".into(), false), ("Again:".into(), false)].into();
        Ok(match response.map(Iterator::collect::<Vec<_>>) {
            None => Auth::Partial { name: "".into(), instructions: "".into(), prompts },
            Some(answers) if answers == [PASSWORD, PASSWORD] => Auth::Accept,
            Some(_) => Auth::reject(),
        })
    }

    async fn channel_open_session(
        &mut self,
        _: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<(), Self::Error> {
        if std::mem::replace(&mut self.has_served, true) {
            return Err(russh::Error::Disconnect);
        }
        reply.accept().await;
        Ok(())
    }

    async fn exec_request(&mut self, id: ChannelId, command: &[u8], session: &mut Session) -> Result<(), Self::Error> {
        self.commands.lock().iter_mut().for_each(|it| it.push(String::from_utf8_lossy(command).into_owned()));
        // All that `scp` says about one file: ready, announced, and received.
        session.data(id, if command.starts_with(b"scp") { vec![0; 3] } else { b"hello\r\n".to_vec() })
    }

    async fn channel_eof(&mut self, id: ChannelId, session: &mut Session) -> Result<(), Self::Error> {
        session.exit_status_request(id, 0)?;
        session.close(id)
    }
}

async fn start(password: &str) -> Outcome<(Route, Commands)> {
    let (listener, commands) = (TcpListener::bind("127.0.0.1:0").await?, Commands::default());
    let address = Address::new("127.0.0.1", listener.local_addr()?.port());
    let mut config = server::Config::default();
    config.keys = vec![PrivateKey::from(Ed25519Keypair::from_seed(&[1; 32]))];
    config.methods = [MethodKind::KeyboardInteractive][..].into();
    config.auth_rejection_time = Duration::ZERO;
    let (config, shared) = (Arc::new(config), commands.clone());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let handler = Terse { commands: shared.clone(), has_served: false };
            drop(server::run_stream(config.clone(), stream, handler).await);
        }
    });
    let target = Host { address, user: "a".into(), password: Some(password.into()), identity: None, trusted: None };
    let timeout = Duration::from_secs(180);
    Ok((Route { target, bastion: None, proxy: None, agent: None, platform: Platform::Windows, timeout }, commands))
}

#[tokio::test]
async fn a_connection_that_is_lost_between_commands_is_made_again() -> Outcome {
    let (route, commands) = start(PASSWORD).await?;
    let (mut client, mut lines) = (Client::connect(route, |error| panic!("{error}")).await?, Vec::new());
    let exit = client.run_script(b"echo hello", "C:/my temp/a.cmd", &mut |line| lines.push(line)).await?;

    assert_eq!((exit, lines), (Exit::Status(0), vec!["hello".to_owned()]));
    let upload = "scp -t \"C:/my temp\"";
    assert_eq!(*commands.lock().map_err(|error| error.to_string())?, [upload, "C:/my temp/a.cmd", upload]);
    Ok(())
}

#[tokio::test]
async fn wrong_answers_are_a_refused_login() -> Outcome {
    let (route, _) = start("wrong").await?;
    let (sender, mut failures) = tokio::sync::mpsc::unbounded_channel();
    tokio::select! {
        _ = Client::connect(route, |error| drop(sender.send(error.to_string()))) => panic!("it stopped trying"),
        Some(failure) = failures.recv() => {
            assert!(failure.starts_with("the login was refused (tried: the password)"), "{failure}");
        }
    }
    Ok(())
}
