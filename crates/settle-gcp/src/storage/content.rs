//! An object's bytes on their way, with their checksum.

use std::io::{self, Read};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crc32c::crc32c;
use flate2::read::MultiGzDecoder;
use reqwest::header::CONTENT_TYPE;
use reqwest::{RequestBuilder, StatusCode};
use serde_json::json;
use settle_service::Reply;
use uuid::Uuid;

fn checksum(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(crc32c(bytes).to_be_bytes())
}

/// The service stores nothing that fails the checksum. The type is the one that tofu's states and locks get.
pub(super) fn attach(request: RequestBuilder, name: &str, bytes: &[u8]) -> RequestBuilder {
    const TYPE: &str = "text/plain; charset=utf-8";
    let boundary = Uuid::new_v4().simple();
    let properties = json!({ "name": name, "crc32c": checksum(bytes), "contentType": TYPE });
    let start = |kind| format!("--{boundary}\r\nContent-Type: {kind}\r\n\r\n");
    let head = format!("{}{properties}\r\n{}", start("application/json"), start(TYPE));
    let body = [head.as_bytes(), bytes, format!("\r\n--{boundary}--\r\n").as_bytes()].concat();
    request.header(CONTENT_TYPE, format!("multipart/related; boundary={boundary}")).body(body)
}

fn is_gzip(reply: &Reply, header: &str) -> bool {
    reply.headers.get(header).is_some_and(|value| value == "gzip")
}

/// The checksum is of the stored bytes, so it says nothing of a download that was packed or unpacked on its way.
pub(super) fn check(reply: &Reply) -> io::Result<()> {
    let is_as_stored = is_gzip(reply, "content-encoding") == is_gzip(reply, "x-goog-stored-content-encoding");
    let hashes = reply.headers.get_all("x-goog-hash").iter().filter_map(|value| value.to_str().ok());
    let expected = hashes.flat_map(|text| text.split(',')).find_map(|hash| hash.trim().strip_prefix("crc32c="));
    if reply.status == StatusCode::OK && is_as_stored && expected.is_some_and(|sum| sum != checksum(&reply.body)) {
        return Err(io::Error::other("the download was damaged on its way: it fails its CRC32C checksum"));
    }
    Ok(())
}

/// An object that `gcloud storage cp --gzip-local` made is sent packed, whatever was asked for.
pub(super) fn unpack(reply: Reply) -> io::Result<Vec<u8>> {
    if !is_gzip(&reply, "content-encoding") {
        return Ok(reply.body);
    }
    let mut bytes = Vec::new();
    MultiGzDecoder::new(&reply.body[..]).read_to_end(&mut bytes)?;
    Ok(bytes)
}
