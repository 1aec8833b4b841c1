//! The chain from a first cause to the object that was asked about.

use std::fmt::Write;

use settle_engine::Link;

use crate::style::{BOLD, GREY, paint};

pub fn render(links: &[Link]) -> String {
    let mut text = String::new();
    for (position, link) in links.iter().enumerate() {
        let place = link.span.as_ref().map(|span| paint(GREY, format!(" ({span})"))).unwrap_or_default();
        let _ = writeln!(text, "\n{}. {}{place}", position + 1, paint(BOLD, &link.address));
        for line in link.text.lines() {
            let _ = writeln!(text, "   {line}");
        }
    }
    text
}
