//! The SSH agent on this machine.

use std::path::PathBuf;

use russh::Channel;
use russh::client::Msg;
use russh::keys::PublicKey;
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use settle_sys::{LocalStream, connect_locally};

use crate::Identity;
use crate::keys::entries;

#[derive(Clone)]
pub struct Agent {
    socket: PathBuf,
    preferred: Option<Preference>,
}

#[derive(Clone)]
struct Preference {
    comment: String,
    key: Option<PublicKey>,
}

impl Agent {
    /// Fails if nothing listens there.
    pub async fn at(socket: PathBuf) -> std::io::Result<Self> {
        connect_locally(&socket).await?;
        Ok(Self { socket, preferred: None })
    }

    /// Offers one key first, since a host allows few attempts. It is the key in `file` or `file.pub`, or the one whose
    /// comment ends with `comment`.
    pub fn preferring(self, comment: &str, file: PathBuf) -> Self {
        let key = [file.with_added_extension("pub"), file].iter().find_map(|path| {
            let text = std::fs::read_to_string(path).ok()?;
            let public = entries(&text).find_map(|entry| PublicKey::from_openssh(&entry).ok());
            public.or_else(|| Some(Identity::parse(&text).ok()?.key.public_key().clone()))
        });
        Self { preferred: Some(Preference { comment: comment.to_owned(), key }), ..self }
    }

    /// A signer and its keys, in the order in which to offer them.
    pub(crate) async fn open(&self) -> Option<(AgentClient<LocalStream>, Vec<AgentIdentity>)> {
        let mut signer = AgentClient::connect(connect_locally(&self.socket).await.ok()?);
        let mut identities = signer.request_identities().await.ok()?;
        if let Some(Preference { comment, key }) = &self.preferred {
            identities.sort_by_key(|it| {
                let is_key = key.as_ref().is_some_and(|key| key.key_data() == it.public_key().key_data());
                (!is_key && it.comment() != comment, !it.comment().ends_with(comment))
            });
        }
        Some((signer, identities))
    }

    /// Lets the host talk to the agent, until either side closes.
    pub(crate) async fn serve(self, channel: Channel<Msg>) {
        let mut host = channel.into_stream();
        if let Ok(mut agent) = connect_locally(&self.socket).await {
            let _ = tokio::io::copy_bidirectional(&mut host, &mut agent).await;
        }
    }
}
