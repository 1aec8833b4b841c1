//! One key in KMS.

use std::io;

use reqwest::Method;
use serde_json::Value as Json;
use settle_service::{Arguments, Reply};
use settle_syntax::Diagnostic;

use crate::identity::Identity;
use crate::network::Network;
use crate::service::{Call, Service};

pub struct Kms {
    key_id: String,
    service: Service,
    identity: Identity,
}

impl Kms {
    /// `key_id` is an ID, an ARN or an alias.
    pub fn new(key_id: String, arguments: Arguments) -> Result<Self, Diagnostic> {
        let network = Network::new(arguments)?;
        Ok(Self { key_id, service: network.service("kms")?, identity: Identity::new(arguments, &network)? })
    }

    /// Every request names the key, so that a file cannot choose another.
    pub async fn ask(&self, action: &str, mut request: Json) -> io::Result<Json> {
        request["KeyId"] = self.key_id.as_str().into();
        let headers = vec![
            ("content-type", "application/x-amz-json-1.1".to_owned()),
            ("x-amz-target", format!("TrentService.{action}")),
        ];
        let body = request.to_string();
        let call = Call { method: Method::POST, target: String::new(), headers, body: body.as_bytes() };
        let reply = self.identity.send(&self.service, &call).await.and_then(Reply::accepted);
        let reply = reply.map_err(|error| io::Error::other(format!("{action} failed: {error}")))?;
        serde_json::from_slice(&reply.body).map_err(|_| io::Error::other("the answer of KMS is not JSON"))
    }
}
