//! gRPC on HTTP/2: how messages are framed, and how a call ends.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use h2::RecvStream;
use http::header::{CONTENT_TYPE, TE};
use http::uri::{Authority, PathAndQuery, Scheme};
use http::{HeaderMap, HeaderValue, Request, Uri};
use percent_encoding::percent_decode;
use prost::Message;

use super::channel::Channel;
use super::handshake::root_cause;

/// A flag for compression, and the length in four bytes.
const PREFIX_BYTES: usize = 5;

const OK: u32 = 0;
pub const CANCELLED: u32 = 1;
const UNKNOWN: u32 = 2;
pub const UNIMPLEMENTED: u32 = 12;
pub const INTERNAL: u32 = 13;
pub const UNAVAILABLE: u32 = 14;

#[derive(Debug, PartialEq)]
pub enum Failure {
    /// The plugin ended the call so, or sent what is not an answer.
    Status { code: u32, message: String },
    /// The connection broke, for this reason.
    CutOff(String),
}

/// The one message of a call, as it travels.
pub struct Framed(Bytes);

/// What comes back for a call. Dropping it cancels the call.
pub struct Answer {
    /// Absent once the call has ended.
    body: Option<RecvStream>,
    received: BytesMut,
}

impl From<h2::Error> for Failure {
    fn from(error: h2::Error) -> Self {
        Self::CutOff(root_cause(&error))
    }
}

fn malformed(what: &str) -> Failure {
    Failure::Status { code: INTERNAL, message: format!("Its answer {what}.") }
}

impl Framed {
    pub fn new(message: &impl Message) -> Self {
        let length = message.encoded_len();
        let mut framed = Vec::with_capacity(PREFIX_BYTES + length);
        framed.put_u8(0);
        // A plugin refuses a message long before this limit.
        framed.put_u32(length.try_into().unwrap_or(u32::MAX));
        // A vector has room for anything.
        let _ = message.encode(&mut framed);
        Self(framed.into())
    }
}

impl Answer {
    pub async fn to(mut channel: Channel, path: &'static str, call: Framed) -> Result<Self, Failure> {
        let (response, mut body) = channel.send_request(request(path), false)?;
        // A plugin may answer before it has read the call, and the response tells of any failure.
        let _ = body.send_data(call.0, true);
        let (head, body) = response.await?.into_parts();
        // A call that has no message to give ends with its headers.
        let has_ended = outcome(&head.headers).transpose()?.is_some();
        if !head.status.is_success() {
            return Err(malformed(&format!("has the HTTP status {}", head.status)));
        }
        Ok(Self { body: (!has_ended).then_some(body), received: BytesMut::new() })
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>, Failure> {
        loop {
            if let Some(message) = take_message(&mut self.received)? {
                return Ok(Some(message));
            }
            let Some(body) = &mut self.body else {
                return if self.received.is_empty() { Ok(None) } else { Err(malformed("ends within a message")) };
            };
            if let Some(piece) = body.data().await.transpose()? {
                body.flow_control().release_capacity(piece.len())?;
                self.received.extend_from_slice(&piece);
            } else {
                let trailers = body.trailers().await?;
                self.body = None;
                trailers.as_ref().and_then(outcome).unwrap_or_else(|| Err(malformed("has no status")))?;
            }
        }
    }

    /// The message of a call that gives one.
    pub async fn only(mut self) -> Result<Bytes, Failure> {
        let message = self.next().await?.ok_or_else(|| malformed("has no message"))?;
        while self.next().await?.is_some() {}
        Ok(message)
    }
}

fn request(path: &'static str) -> Request<()> {
    let uri = Uri::builder().scheme(Scheme::HTTP).authority(Authority::from_static("localhost"));
    let mut request = Request::new(());
    *request.method_mut() = http::Method::POST;
    *request.uri_mut() = uri.path_and_query(PathAndQuery::from_static(path)).build().unwrap_or_default();
    request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
    request.headers_mut().insert(TE, HeaderValue::from_static("trailers"));
    request
}

/// How the call ended, if these headers say.
fn outcome(headers: &HeaderMap) -> Option<Result<(), Failure>> {
    let code = headers.get("grpc-status")?.to_str().ok().and_then(|code| code.parse().ok()).unwrap_or(UNKNOWN);
    if code == OK {
        return Some(Ok(()));
    }
    let message = headers.get("grpc-message").map(HeaderValue::as_bytes).unwrap_or_default();
    Some(Err(Failure::Status { code, message: percent_decode(message).decode_utf8_lossy().into_owned() }))
}

/// The first message, once all of it has come.
fn take_message(received: &mut BytesMut) -> Result<Option<Bytes>, Failure> {
    let Some(&[is_compressed, ref length @ ..]) = received.first_chunk::<PREFIX_BYTES>() else { return Ok(None) };
    if is_compressed != 0 {
        return Err(malformed("is compressed, which was not asked for"));
    }
    let length = u32::from_be_bytes(*length) as usize;
    if received.len() - PREFIX_BYTES < length {
        return Ok(None);
    }
    received.advance(PREFIX_BYTES);
    Ok(Some(received.split_to(length).freeze()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_whole_however_they_were_cut() {
        let (mut received, mut messages) = (BytesMut::new(), Vec::new());
        for byte in b"\0\0\0\0\x02ab\0\0\0\0\0\0\0\0\0\x02c" {
            received.put_u8(*byte);
            messages.extend(take_message(&mut received).unwrap());
        }
        assert_eq!(messages, [Bytes::from_static(b"ab"), Bytes::new()]);
        assert!(take_message(&mut BytesMut::from(&b"\x01\0\0\0\0"[..])).is_err());
    }

    #[test]
    fn a_status_has_its_message_decoded() {
        let of = |code: &'static str| {
            let mut headers = HeaderMap::new();
            headers.insert("grpc-status", HeaderValue::from_static(code));
            headers.insert("grpc-message", HeaderValue::from_static("100%25 f%C3%BCll"));
            outcome(&headers)
        };
        assert_eq!(of("0"), Some(Ok(())));
        assert_eq!(of("13"), Some(Err(Failure::Status { code: INTERNAL, message: "100% füll".into() })));
        assert_eq!(of("?"), Some(Err(Failure::Status { code: UNKNOWN, message: "100% füll".into() })));
        assert_eq!(outcome(&HeaderMap::new()), None);
    }
}
