//! One blob: its content, metadata, lease and snapshots.

use std::collections::BTreeMap;
use std::io;

use reqwest::{Method, StatusCode};
use settle_service::{Reply, md5_base64};

use super::{Answer, Call, Container, not_from_storage};
use crate::web::header;

const METADATA_PREFIX: &str = "x-ms-meta-";
const LEASE_ID: &str = "x-ms-lease-id";

/// The names are in lower case.
pub type Metadata = BTreeMap<String, String>;

pub struct Blob<'a> {
    pub(super) container: &'a Container,
    pub(super) name: String,
}

pub struct Properties {
    pub metadata: Metadata,
    pub is_leased: bool,
    pub is_empty: bool,
    version: String,
}

pub enum Leasing {
    Granted,
    Refused,
    NoBlob,
}

#[derive(PartialEq)]
pub enum Release {
    Done,
    /// No lease has this ID, perhaps because of an attempt whose answer was lost.
    PerhapsDone,
    NoSuchLease,
}

impl Blob<'_> {
    pub async fn content(&self) -> io::Result<Option<Vec<u8>>> {
        Ok(self.fetch(Method::GET).await?.map(|reply| reply.body))
    }

    pub async fn properties(&self) -> io::Result<Option<Properties>> {
        let Some(reply) = self.fetch(Method::HEAD).await? else { return Ok(None) };
        let metadata = reply.headers.iter().filter_map(|(name, value)| {
            let name = name.as_str().strip_prefix(METADATA_PREFIX)?;
            Some((name.to_owned(), String::from_utf8_lossy(value.as_bytes()).into_owned()))
        });
        Ok(Some(Properties {
            metadata: metadata.collect(),
            is_leased: header(&reply, "x-ms-lease-status") == Some("locked"),
            is_empty: header(&reply, "content-length") == Some("0"),
            version: header(&reply, "etag").ok_or_else(not_from_storage)?.to_owned(),
        }))
    }

    /// Replaces the metadata too.
    pub async fn write(&self, bytes: &[u8], metadata: &Metadata, lease: Option<&str>) -> io::Result<()> {
        let call = self.upload(bytes).with_metadata(metadata).with_lease(lease);
        self.container.send(call).await?.having(StatusCode::CREATED).map(drop)
    }

    /// Makes it empty, unless it is there by now.
    pub async fn create(&self) -> io::Result<()> {
        let answer = self.container.send(self.upload(&[]).with("if-none-match", "*")).await?;
        match answer.code() {
            Some("BlobAlreadyExists" | "ConditionNotMet" | "LeaseIdMissing") => Ok(()),
            _ => answer.having(StatusCode::CREATED).map(drop),
        }
    }

    pub async fn set_metadata(&self, metadata: &Metadata, lease: &str) -> io::Result<()> {
        let call = self.change(&[("comp", "metadata")]).with_metadata(metadata).with(LEASE_ID, lease);
        self.container.send(call).await?.having(StatusCode::OK).map(drop)
    }

    /// Stores the metadata of `properties`. Fails if the blob has been changed or leased since they were read.
    pub async fn update_metadata(&self, properties: &Properties) -> io::Result<()> {
        let call = self.change(&[("comp", "metadata")]).with_metadata(&properties.metadata);
        self.container.send(call.with("if-match", &properties.version)).await?.having(StatusCode::OK).map(drop)
    }

    pub async fn snapshot(&self, lease: Option<&str>) -> io::Result<()> {
        let call = self.change(&[("comp", "snapshot")]).with_lease(lease);
        self.container.send(call).await?.having(StatusCode::CREATED).map(drop)
    }

    pub async fn delete(&self, lease: Option<&str>) -> io::Result<()> {
        let answer = self.container.send(self.call(Method::DELETE, &[]).with_lease(lease)).await?;
        if answer.is_about_missing_blob() { Ok(()) } else { answer.having(StatusCode::ACCEPTED).map(drop) }
    }

    /// The lease has no end. Asking again with the same ID is granted, so a lost answer does no harm.
    pub async fn lease(&self, id: &str) -> io::Result<Leasing> {
        let call = self.on_lease("acquire").with("x-ms-lease-duration", "-1").with("x-ms-proposed-lease-id", id);
        match self.container.send(call).await? {
            answer if answer.is_about_missing_blob() => Ok(Leasing::NoBlob),
            answer if answer.is_lease_conflict() => Ok(Leasing::Refused),
            answer => answer.having(StatusCode::CREATED).map(|_| Leasing::Granted),
        }
    }

    pub async fn release(&self, id: &str) -> io::Result<Release> {
        if id.parse::<uuid::Uuid>().is_err() {
            return Ok(Release::NoSuchLease);
        }
        match self.container.send(self.on_lease("release").with(LEASE_ID, id)).await? {
            answer if answer.is_lease_conflict() && answer.was_repeated => Ok(Release::PerhapsDone),
            answer if answer.is_lease_conflict() || answer.is_about_missing_blob() => Ok(Release::NoSuchLease),
            answer => answer.having(StatusCode::OK).map(|_| Release::Done),
        }
    }

    async fn fetch(&self, method: Method) -> io::Result<Option<Reply>> {
        let answer = self.container.send(self.with_key(self.call(method, &[]))).await?;
        if answer.is_about_missing_blob() {
            return Ok(None);
        }
        let reply = answer.having(StatusCode::OK)?;
        header(&reply, "x-ms-blob-type").ok_or_else(not_from_storage)?;
        Ok(Some(reply))
    }

    fn call<'a>(&'a self, method: Method, query: &'a [(&str, &str)]) -> Call<'a> {
        Call { method, blob: Some(&self.name), query, ..Call::default() }
    }

    fn with_key<'a>(&self, call: Call<'a>) -> Call<'a> {
        self.container.own_key.iter().fold(call, |call, (name, value)| call.with(name, value))
    }

    /// A call that stores something, and so says how to encrypt it.
    fn change<'a>(&'a self, query: &'a [(&str, &str)]) -> Call<'a> {
        let call = self.with_key(self.call(Method::PUT, query));
        self.container.encryption_scope.iter().fold(call, |call, scope| call.with("x-ms-encryption-scope", scope))
    }

    fn upload<'a>(&'a self, body: &'a [u8]) -> Call<'a> {
        Call { body, ..self.change(&[]) }
            .with("x-ms-blob-type", "BlockBlob")
            .with("content-type", "application/json")
            .with("content-md5", &md5_base64(body))
    }

    fn on_lease(&self, action: &str) -> Call<'_> {
        self.call(Method::PUT, &[("comp", "lease")]).with("x-ms-lease-action", action)
    }
}

impl Call<'_> {
    fn with(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    fn with_lease(self, lease: Option<&str>) -> Self {
        lease.into_iter().fold(self, |call, id| call.with(LEASE_ID, id))
    }

    fn with_metadata(self, metadata: &Metadata) -> Self {
        metadata.iter().fold(self, |call, (name, value)| call.with(&format!("{METADATA_PREFIX}{name}"), value))
    }
}

impl Answer {
    fn is_lease_conflict(&self) -> bool {
        self.reply.status == StatusCode::CONFLICT && self.code().is_some_and(|code| code.starts_with("Lease"))
    }
}
