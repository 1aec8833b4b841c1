//! The results as JUnit XML, in the form that Terraform writes: a suite for each file, and a case for each run.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use settle_suite::{RunReport, Status};
use settle_syntax::{Diagnostics, Severity};

use super::FileResult;
use super::problems::{false_claims, left_behind};
use crate::style::without_colour;
use crate::view::diagnostic::of_severity;

type Xml = Writer<Vec<u8>>;

pub fn junit(files: &[FileResult]) -> io::Result<Vec<u8>> {
    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").write_inner_content(|xml| files.iter().try_for_each(|file| suite(xml, file)))?;
    Ok(xml.into_inner())
}

fn suite(xml: &mut Xml, file: &FileResult) -> io::Result<()> {
    let count = |status| file.runs.iter().filter(|run| run.status == status).count();
    let failed_clean_up = usize::from(file.has_failed_to_clean_up());
    let counts = [
        ("tests", file.runs.len() + failed_clean_up),
        ("skipped", count(Status::Skip)),
        ("failures", count(Status::Fail)),
        ("errors", count(Status::Error) + failed_clean_up),
    ]
    .map(|(name, count)| (name, count.to_string()));
    let element = xml.create_element("testsuite").with_attribute(("name", &*allowed(&file.name)));
    element.with_attributes(counts.iter().map(|(name, count)| (*name, count.as_str()))).write_inner_content(|xml| {
        file.runs.iter().try_for_each(|run| case(xml, &file.name, run))?;
        if failed_clean_up == 0 {
            return Ok(());
        }
        // A dashboard shows only cases, and must not be green while objects are left.
        let texts = file.clean_ups.iter().map(|it| errors(&it.diagnostics) + &left_behind(Some(&file.name), it));
        let attributes = [("name", "(clean-up)"), ("classname", &*allowed(&file.name))];
        let case = xml.create_element("testcase").with_attributes(attributes);
        case.write_inner_content(|xml| outcome(xml, "error", "The clean-up failed", &texts.collect::<String>()))
            .map(drop)
    })?;
    Ok(())
}

fn case(xml: &mut Xml, file: &str, run: &RunReport) -> io::Result<()> {
    let (seconds, started) = (format!("{:.3}", run.elapsed.as_secs_f64()), format!("{:.0}", run.started));
    let attributes =
        [("name", &*run.name), ("classname", &*allowed(file)), ("time", &seconds), ("timestamp", &started)];
    xml.create_element("testcase").with_attributes(attributes).write_inner_content(|xml| {
        let cause = run.first_error().map(|error| if error.detail.is_empty() { &error.summary } else { &error.detail });
        let (cause, text) = (cause.map_or("", String::as_str), errors(&run.diagnostics) + &false_claims(run));
        match run.status {
            Status::Pass => {}
            Status::Skip => outcome(xml, "skipped", "An earlier run had an error, or the tests were interrupted", "")?,
            Status::Fail => outcome(xml, "failure", cause, &text)?,
            Status::Error => outcome(xml, "error", cause, &text)?,
        }
        let warnings = allowed(&of_severity(&run.diagnostics, Severity::Warning, true));
        if !warnings.is_empty() {
            xml.create_element("system-err").write_text_content(BytesText::new(&warnings))?;
        }
        Ok(())
    })?;
    Ok(())
}

fn outcome(xml: &mut Xml, kind: &str, message: &str, text: &str) -> io::Result<()> {
    let element = xml.create_element(kind).with_attribute(("message", &*allowed(message)));
    element.write_text_content(BytesText::new(&allowed(text))).map(drop)
}

fn errors(diagnostics: &Diagnostics) -> String {
    of_severity(diagnostics, Severity::Error, false)
}

/// XML has no way to write most control characters.
fn allowed(text: &str) -> String {
    let is_barred =
        |it: char| matches!(it, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    without_colour(text).replace(is_barred, "\u{fffd}")
}
