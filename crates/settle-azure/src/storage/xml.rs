//! The XML in which Blob Storage answers.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;

/// The text of each element at `path`. `None` if the document is cut short, or has another root.
pub(super) fn texts_at(document: &[u8], path: &[&str]) -> Option<Vec<String>> {
    let mut reader = Reader::from_str(str::from_utf8(document).ok()?.trim_start_matches('\u{feff}'));
    let (mut depth, mut texts) = (0, Vec::new());
    loop {
        match reader.read_event().ok()? {
            Event::Start(element) if element.name().as_ref() != path[depth].as_bytes() => {
                reader.read_to_end(element.name()).ok()?;
            }
            Event::Start(element) if depth + 1 == path.len() => {
                texts.push(unescape(&reader.read_text(element.name()).ok()?).ok()?.into_owned());
            }
            Event::Start(_) => depth += 1,
            Event::End(_) if depth <= 1 => return Some(texts),
            Event::End(_) => depth -= 1,
            Event::Eof => return None,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(document: &str) -> Option<Vec<String>> {
        texts_at(document.as_bytes(), &["List", "Blob", "Name"])
    }

    #[test]
    fn only_the_elements_at_the_path_count() {
        let blobs = "<Blob><Name>a &amp; b</Name><Tags><Name>c</Name></Tags></Blob><Blob><Name>&#233;</Name></Blob>";
        let document = format!("\u{feff}<?xml version=\"1.0\"?><List><Name>d</Name>{blobs}<Next/></List>");
        assert_eq!(names(&document).unwrap(), ["a & b", "é"]);
        assert_eq!(names("<List></List>"), Some(vec![]));
    }

    #[test]
    fn what_is_not_a_whole_list_is_not_an_empty_one() {
        for document in ["", "welcome", "<html><p>welcome</p></html>", "<List><Blob><Name>a</Name></Blob>"] {
            assert_eq!(names(document), None, "{document}");
        }
    }
}
