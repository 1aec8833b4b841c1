//! A server's word on where a module's package is.

use regex::{Captures, Regex};
use settle_config::is_local_source;
use settle_syntax::Diagnostic;
use url::Url;

use super::source::{Kind, Remote};
use crate::http::{self, Answer};

/// The source that a server names, which may be relative to it, but is never a plain file of this machine.
pub fn referred_to(server: &Url, location: &str) -> Result<(Remote, String), Diagnostic> {
    let (remote, within) = match location.starts_with('/') || is_local_source(location) {
        true => Remote::parse(http::resolve(server, location)?.as_str())?,
        false => Remote::parse(location)?,
    };
    match remote.kind {
        Kind::File => Err(http::malformed(server, "It refers to a file on this machine.")),
        _ => Ok((remote, within)),
    }
}

/// From the header `X-Terraform-Get`, or else from the page.
pub fn location(answer: &Answer) -> Result<String, Diagnostic> {
    answer.module_location().or_else(|| meta_location(&String::from_utf8_lossy(&answer.body))).ok_or_else(|| {
        http::malformed(&answer.url, "It has no `X-Terraform-Get` header.")
            .help("if this is an archive, add `?archive=zip` or `?archive=tar.gz` to its address")
    })
}

/// The content of `<meta name="terraform-get" content="…">` in the head of a page.
fn meta_location(page: &str) -> Option<String> {
    let tags = Regex::new(r#"(?is)<!--.*?-->|<(meta|body|/head)\b((?:"[^"]*"|'[^']*'|[^>])*)>"#).ok()?;
    let attributes = Regex::new(r#"([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))"#).ok()?;
    let attribute = |tag: &str, name: &str| {
        let (_, [_, value]) =
            attributes.captures_iter(tag).find(|found| found[1].eq_ignore_ascii_case(name))?.extract();
        Some(value.to_owned()).filter(|value| !value.is_empty())
    };
    let tags = tags.captures_iter(page).filter(|tag| tag.get(1).is_some());
    let metas = tags.take_while(|tag| tag[1].eq_ignore_ascii_case("meta"));
    let mut ours = metas.filter(|tag| attribute(&tag[2], "name").as_deref() == Some("terraform-get"));
    unescape(&ours.find_map(|tag| attribute(&tag[2], "content"))?)
}

fn unescape(text: &str) -> Option<String> {
    let entities = Regex::new("&(?:amp|#([0-9]+)|#x([0-9a-fA-F]+));").ok()?;
    let character = |found: &Captures| {
        let number = |group, radix| char::from_u32(u32::from_str_radix(found.get(group)?.as_str(), radix).ok()?);
        number(1, 10).or_else(|| number(2, 16)).unwrap_or('&').to_string()
    };
    Some(entities.replace_all(text, character).into_owned())
}
