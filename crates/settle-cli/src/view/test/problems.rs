//! The words for false assertions, and for objects that a test has left behind.

use settle_suite::{CleanUp, RunReport};
use settle_syntax::Severity;
use settle_value::{Marks, Str, Value};

use crate::style::{RED, paint};
use crate::view::diagnostic::of_severity;
use crate::view::diff::{compare_values, write_outputs};

pub fn false_claims(run: &RunReport) -> String {
    let claims = run.false_claims.iter().map(|claim| {
        let sides = claim.sides.as_ref().map(difference).unwrap_or_default();
        of_severity(&claim.diagnostic.clone().into(), Severity::Error, false) + &sides
    });
    claims.collect()
}

/// The sides of a false `==`, as a change from the left to the right.
pub fn difference([left, right]: &[Value; 2]) -> String {
    let is_secret = |side: &Value| side.is_sensitive() || side.deep_marks().contains(Marks::EPHEMERAL);
    if is_secret(left) || is_secret(right) {
        return "\n  The two sides are not shown, because one is sensitive.\n".to_owned();
    }
    let mut text = String::from("\n  From the left side of `==` to the right:");
    let (left_type, right_type) = (left.ty(), right.ty());
    if left_type != right_type && right.convert(&left_type).is_ok_and(|it| it.equals(left) == Some(true)) {
        return format!("{text} only the type differs, {left_type} -> {right_type}\n");
    }
    write_outputs(&mut text, &[(&Str::from("value"), compare_values(Some(left), Some(right)))]);
    text
}

pub fn left_behind(file: Option<&str>, CleanUp { run, left, saved_in, diagnostics }: &CleanUp) -> String {
    let origin = match file.zip(run.as_ref()) {
        Some((file, run)) if diagnostics.has_errors() => {
            format!("{file}/{run} has left objects that could not be destroyed")
        }
        Some((file, run)) => {
            format!("{file}/{run} has left objects that it mocks, overrides or forgets, or that are in doubt")
        }
        None => "Tests that were killed have left objects behind".to_owned(),
    };
    let names: String = left.iter().map(|address| format!("  - {address}\n")).collect();
    let advice = saved_in.as_ref().map_or_else(String::new, |path| {
        let path = path.display();
        format!("Their state is saved in {path}. Destroy them with `settle destroy -state={path}`, or by hand.\n")
    });
    format!("\n{}\n{names}{advice}", paint(RED.bold(), format!("{origin}:")))
}
