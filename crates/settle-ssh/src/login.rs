//! Offers each credential once, as far as the host takes its kind. A host may ask for several in turn.

use std::collections::VecDeque;

use russh::MethodKind;
use russh::client::{AuthResult, KeyboardInteractiveAuthResponse};
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{Algorithm, HashAlg, PrivateKeyWithHashAlg};
use settle_sys::LocalStream;

use crate::dial::Session;
use crate::{Agent, Error, Host, Identity};

/// A host that keeps asking is not going to take the password.
const MOST_CHALLENGES: usize = 8;

enum Offer<'a> {
    Key(&'a Identity),
    Password(&'a str),
    Answers(&'a str),
    FromAgent(Box<AgentIdentity>),
}

impl Offer<'_> {
    fn method_and_name(&self) -> (MethodKind, &'static str) {
        match self {
            Self::Key(Identity { certificate: Some(_), .. }) => (MethodKind::PublicKey, "the certificate"),
            Self::Key(_) => (MethodKind::PublicKey, "the private key"),
            Self::Password(_) => (MethodKind::Password, "the password"),
            Self::Answers(_) => (MethodKind::KeyboardInteractive, "the password"),
            Self::FromAgent(_) => (MethodKind::PublicKey, "the agent's keys"),
        }
    }
}

pub(crate) async fn log_in(session: &mut Session, host: &Host, mut agent: Option<&Agent>) -> Result<(), Error> {
    let user = &*host.user;
    let mut answer = session.authenticate_none(user).await?;
    let mut signer = None;
    let mut offers: VecDeque<Offer<'_>> = host.identity.iter().map(Offer::Key).collect();
    offers.extend(host.password.iter().flat_map(|password| [Offer::Password(password), Offer::Answers(password)]));
    let mut tried = Vec::new();
    while let AuthResult::Failure { remaining_methods: wanted, .. } = &answer {
        let next = offers.iter().position(|offer| wanted.contains(&offer.method_and_name().0));
        let Some(offer) = next.and_then(|position| offers.remove(position)) else {
            // The agent is asked last, so that one that hangs costs no login that could do without it.
            if let Some(agent) = agent.take()
                && let Some((opened, held)) = agent.open().await
            {
                signer = Some(opened);
                offers.extend(held.into_iter().map(|identity| Offer::FromAgent(Box::new(identity))));
                continue;
            }
            tried.dedup();
            return Err(Error::LoginRefused { tried, wanted: wanted.iter().map(String::from).collect() });
        };
        tried.push(offer.method_and_name().1);
        let reply = match (offer, &mut signer) {
            (Offer::Key(identity), _) => Some(with_key(session, user, identity).await?),
            (Offer::Password(password), _) => Some(session.authenticate_password(user, password).await?),
            (Offer::Answers(password), _) => Some(with_answers(session, user, password).await?),
            (Offer::FromAgent(identity), Some(signer)) => with_agent(session, user, *identity, signer).await?,
            (Offer::FromAgent(_), None) => None,
        };
        answer = reply.unwrap_or(answer);
    }
    Ok(())
}

/// SHA-2 for an RSA key, unless the host is too old to say that it has it.
async fn hash_for(session: &Session, algorithm: Algorithm) -> Result<Option<HashAlg>, Error> {
    Ok(if algorithm.is_rsa() { session.best_supported_rsa_hash().await?.flatten() } else { None })
}

async fn with_key(session: &mut Session, user: &str, identity: &Identity) -> Result<AuthResult, Error> {
    let key = PrivateKeyWithHashAlg::new(identity.key.clone(), hash_for(session, identity.key.algorithm()).await?);
    Ok(match &identity.certificate {
        Some(certificate) => session.authenticate_openssh_cert(user, key, certificate.clone()).await?,
        None => session.authenticate_publickey(user, key).await?,
    })
}

/// `None` if the agent would not sign.
async fn with_agent(
    session: &mut Session,
    user: &str,
    identity: AgentIdentity,
    signer: &mut AgentClient<LocalStream>,
) -> Result<Option<AuthResult>, Error> {
    let hash = hash_for(session, identity.public_key().algorithm()).await?;
    let answer = match identity {
        AgentIdentity::PublicKey { key, .. } => session.authenticate_publickey_with(user, key, hash, signer).await,
        AgentIdentity::Certificate { certificate, .. } => {
            session.authenticate_certificate_with(user, certificate, hash, signer).await
        }
    };
    Ok(answer.ok())
}

/// Keyboard-interactive login, with the password as the answer to every question.
async fn with_answers(session: &mut Session, user: &str, password: &str) -> Result<AuthResult, Error> {
    let mut reply = session.authenticate_keyboard_interactive_start(user, None).await?;
    for _ in 0..MOST_CHALLENGES {
        reply = match reply {
            KeyboardInteractiveAuthResponse::Success => return Ok(AuthResult::Success),
            KeyboardInteractiveAuthResponse::Failure { remaining_methods, partial_success } => {
                return Ok(AuthResult::Failure { remaining_methods, partial_success });
            }
            KeyboardInteractiveAuthResponse::InfoRequest { prompts, .. } => {
                session.authenticate_keyboard_interactive_respond(vec![password.to_owned(); prompts.len()]).await?
            }
        };
    }
    Err(Error::LoginRefused { tried: vec!["the password"], wanted: Vec::new() })
}
