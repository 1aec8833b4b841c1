//! Two habits of Go's HTTP client that servers rely on, and reqwest lacks.

use std::error::Error;
use std::io;

use reqwest::header::{CONTENT_LENGTH, HeaderMap, TRANSFER_ENCODING};
use url::Url;

/// Whether a failure to read an answer is only its end. Many small servers close without the farewell of TLS.
pub fn is_end_by_closing(headers: &HeaderMap, error: &(dyn Error + 'static)) -> bool {
    let mut causes = std::iter::successors(Some(error), |error| (*error).source());
    let is_abrupt = |cause: &io::Error| cause.kind() == io::ErrorKind::UnexpectedEof;
    ![CONTENT_LENGTH, TRANSFER_ENCODING].iter().any(|name| headers.contains_key(name))
        && causes.any(|cause| cause.downcast_ref().is_some_and(is_abrupt))
}

/// Parses an address and keeps the `.` and `..` of its path, which a server may take for letters.
pub fn parse_as_written(text: &str) -> Option<Url> {
    const MASK: &str = "a-dot-segment-follows";
    let (path, rest) = text.split_at(text.find(['?', '#']).unwrap_or(text.len()));
    let is_dots = |part: &str| matches!(&*part.to_ascii_lowercase().replace("%2e", "."), "." | "..");
    if !path.split('/').any(is_dots) {
        return Url::parse(text).ok();
    }
    let mask = |part: &str| if is_dots(part) { format!("{MASK}{part}") } else { part.to_owned() };
    let masked = Url::parse(&(path.split('/').map(mask).collect::<Vec<_>>().join("/") + rest)).ok()?;
    let mut base = masked.clone();
    base.set_path("");
    base.set_query(None);
    base.set_fragment(None);
    // reqwest takes only a `Url`, and this is the one way to make one that is not resolved. The offsets that follow
    // the text stay right, as only the path grows.
    let mut fields = base.serialize_internal(serde_json::value::Serializer).ok()?;
    *fields.get_mut(0)? = format!("{}{}", base.as_str().trim_end_matches('/'), masked.path().replace(MASK, "")).into();
    let mut url = Url::deserialize_internal(fields).ok()?;
    url.set_query(masked.query());
    Some(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_dots_are_left_as_written() {
        let url = parse_as_written("HTTP://u:p@A.test:81/a b/./%2E./../c?x=/./#part").unwrap();
        assert_eq!(url.as_str(), "http://u:p@a.test:81/a%20b/./%2E./../c?x=/./");
        assert_eq!((url.path(), url.query()), ("/a%20b/./%2E./../c", Some("x=/./")));
    }
}
