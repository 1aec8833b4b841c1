//! Reading the kinds of value that several commands take.

use std::str::FromStr;
use std::time::Duration;

use settle_address::Selector;
use settle_syntax::Diagnostic;

pub fn address<T: FromStr<Err = Diagnostic>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: Diagnostic| {
        let hint = if text.contains('[') && !text.contains('"') { "; the shell may have removed quotes" } else { "" };
        format!("{}{hint}", error.summary)
    })
}

pub fn selector(text: &str) -> Result<Selector, String> {
    if !text.contains('*') {
        return address(text);
    }
    text.parse().map_err(|error: Diagnostic| format!("{}; {}", error.summary, error.help.unwrap_or_default()))
}

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let signed = if text == "0" { Some(jiff::SignedDuration::ZERO) } else { text.parse().ok() };
    signed.and_then(|signed| Duration::try_from(signed).ok()).ok_or("give a number with its unit, as in 90s or 5m")
}
