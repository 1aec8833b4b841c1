//! The objects of a bucket in Cloud Storage, through its JSON API.

mod content;
mod encryption;
mod endpoint;

use std::io;

use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::Value as Json;
use settle_service::Reply;

pub use self::encryption::Encryption;
pub use self::endpoint::Endpoint;
use crate::Login;
use crate::web::{self, accepted, accepted_json, encode, number, refusal, text};

const SCOPE: &str = "https://www.googleapis.com/auth/devstorage.read_write";
/// An object can be made between the answer that it is missing and the listing that is to confirm it.
const MOST_READS: usize = 3;

pub struct Bucket {
    name: String,
    endpoint: Endpoint,
    login: Login,
}

impl Bucket {
    /// `None` if no bucket can have that name.
    pub fn new(name: &str, endpoint: Endpoint, login: Login) -> Option<Self> {
        let is_name = name.starts_with(|first: char| first.is_ascii_alphanumeric()) && !name.contains('/');
        is_name.then(|| Self { name: name.to_owned(), endpoint, login })
    }

    /// The names of all objects that start with `prefix`, or with `is_shallow` those that have no further slash.
    pub async fn list(&self, prefix: &str, is_shallow: bool) -> io::Result<Vec<String>> {
        let (mut names, mut page_token) = (Vec::new(), None);
        loop {
            let mut query = vec![("prefix", prefix)];
            query.extend(is_shallow.then_some(("delimiter", "/")));
            query.extend(page_token.as_deref().map(|token| ("pageToken", token)));
            let page = listing(self.send(self.request(Method::GET, None).await?.query(&query)).await?)?;
            names.extend(names_in(&page).map(str::to_owned));
            match text(&page, "nextPageToken") {
                None => return Ok(names),
                Some(next) if page_token.as_deref() == Some(next) => {
                    return Err(io::Error::other("the server lists the same page again and again"));
                }
                Some(next) => page_token = Some(next.to_owned()),
            }
        }
    }

    /// `None` only if the bucket is there, and the object is not.
    pub async fn read(&self, name: &str, encryption: &Encryption) -> io::Result<Option<Vec<u8>>> {
        for _ in 0..MOST_READS {
            let reply = self.download(name, None, encryption).await?;
            if reply.status != StatusCode::NOT_FOUND {
                return downloaded(reply).map(Some);
            }
            if self.lacks(name, &reply).await? {
                return Ok(None);
            }
        }
        Err(io::Error::other("the bucket lists the object, but the server answers 404 Not Found for it"))
    }

    /// `None` if that generation is gone.
    pub async fn read_generation(&self, name: &str, generation: u64) -> io::Result<Option<Vec<u8>>> {
        let reply = self.download(name, Some(generation), &Encryption::Usual).await?;
        (reply.status != StatusCode::NOT_FOUND).then(|| downloaded(reply)).transpose()
    }

    /// The number that each write of an object changes. `None` if there is no object.
    pub async fn generation(&self, name: &str) -> io::Result<Option<u64>> {
        for _ in 0..MOST_READS {
            let reply = self.send(self.request(Method::GET, Some(name)).await?).await?;
            if reply.status != StatusCode::NOT_FOUND {
                return generation_in(reply).map(Some);
            }
            if self.lacks(name, &reply).await? {
                break;
            }
        }
        Ok(None)
    }

    pub async fn write(&self, name: &str, bytes: &[u8], encryption: &Encryption) -> io::Result<()> {
        generation_in(self.send(encryption.for_write(self.upload(name, bytes).await?)).await?).map(drop)
    }

    /// Its generation. `None` if the object is there already, perhaps from an attempt whose answer was lost.
    pub async fn create(&self, name: &str, bytes: &[u8]) -> io::Result<Option<u64>> {
        let reply = self.send(self.upload(name, bytes).await?.query(&[("ifGenerationMatch", 0)])).await?;
        (reply.status != StatusCode::PRECONDITION_FAILED).then(|| generation_in(reply)).transpose()
    }

    /// Afterwards there is no such object, or none of that generation.
    pub async fn delete(&self, name: &str, generation: Option<u64>) -> io::Result<()> {
        let request = self.request(Method::DELETE, Some(name)).await?.query(&[("ifGenerationMatch", generation)]);
        let reply = self.send(request).await?;
        match reply.status {
            StatusCode::PRECONDITION_FAILED if generation.is_some() => Ok(()),
            StatusCode::NOT_FOUND => match self.generation(name).await? {
                Some(found) if generation.is_none_or(|it| it == found) => Err(refusal(&reply)),
                _ => Ok(()),
            },
            _ => accepted(reply).map(drop),
        }
    }

    /// A missing bucket, a wrong endpoint and a proxy answer 404 too, so a listing has to agree.
    async fn lacks(&self, name: &str, not_found: &Reply) -> io::Result<bool> {
        let request = self.request(Method::GET, None).await?.query(&[("prefix", name), ("maxResults", "1")]);
        let reply = self.send(request).await?;
        // A role may be bound to some objects, and then cannot list.
        if reply.status == StatusCode::FORBIDDEN && String::from_utf8_lossy(&not_found.body).contains("No such object")
        {
            return Ok(true);
        }
        Ok(names_in(&listing(reply)?).all(|listed| listed != name))
    }

    async fn download(&self, name: &str, generation: Option<u64>, encryption: &Encryption) -> io::Result<Reply> {
        let request = self.request(Method::GET, Some(name)).await?;
        let request = request.query(&[("alt", "media")]).query(&[("generation", generation)]);
        self.send(encryption.for_read(request)).await
    }

    async fn upload(&self, name: &str, bytes: &[u8]) -> io::Result<RequestBuilder> {
        let request = self.request_at(Method::POST, &format!("/upload/storage/v1/b/{}/o", encode(&self.name))).await?;
        Ok(content::attach(request.query(&[("uploadType", "multipart"), ("name", name)]), name, bytes))
    }

    async fn request(&self, method: Method, object: Option<&str>) -> io::Result<RequestBuilder> {
        let object = object.map(|name| format!("/{}", encode(name))).unwrap_or_default();
        self.request_at(method, &format!("b/{}/o{object}", encode(&self.name))).await
    }

    async fn request_at(&self, method: Method, path: &str) -> io::Result<RequestBuilder> {
        Ok(self.login.client().await?.request(method, self.endpoint.url.join(path).map_err(io::Error::other)?))
    }

    async fn send(&self, request: RequestBuilder) -> io::Result<Reply> {
        match self.endpoint.is_emulator {
            true => web::send_checked(request, content::check).await,
            false => self.login.send(SCOPE, request, content::check).await,
        }
    }
}

fn not_storage() -> io::Error {
    io::Error::other("the answer is not one of Cloud Storage: check the endpoint and the proxy")
}

fn listing(reply: Reply) -> io::Result<Json> {
    let page = accepted_json(reply)?;
    if page["kind"] == "storage#objects" || page["items"].is_array() { Ok(page) } else { Err(not_storage()) }
}

fn names_in(page: &Json) -> impl Iterator<Item = &str> {
    page["items"].as_array().into_iter().flatten().filter_map(|item| text(item, "name"))
}

fn generation_in(reply: Reply) -> io::Result<u64> {
    number(&accepted_json(reply)?, "generation").ok_or_else(not_storage)
}

/// An empty answer would pass for no state, so it counts only with the checksum that the service sends.
fn downloaded(reply: Reply) -> io::Result<Vec<u8>> {
    let reply = accepted(reply)?;
    let is_whole =
        reply.status == StatusCode::OK && (!reply.body.is_empty() || reply.headers.contains_key("x-goog-hash"));
    if is_whole { content::unpack(reply) } else { Err(not_storage()) }
}
