//! Logs what a pass has found, unless the passes before it have said so already.

use std::collections::BTreeSet;

use settle_syntax::Diagnostic;

use super::pass::{Ending, Report};
use super::remainder::Notice;

pub(super) struct News {
    folder: String,
    /// What the last pass with a plan has found. It is not repeated after a broken edit or a locked state.
    known: BTreeSet<String>,
    /// What has ended the passes since then.
    obstacles: BTreeSet<String>,
}

impl News {
    pub fn new(folder: &str) -> Self {
        Self { folder: folder.to_owned(), known: BTreeSet::new(), obstacles: BTreeSet::new() }
    }

    /// For an error that has just happened. The pass's report will have it too.
    pub fn tell_at_once(&mut self, error: &Diagnostic) {
        if !self.obstacles.contains(&key_of(error)) && self.known.insert(key_of(error)) {
            log_diagnostic(&self.folder, error);
        }
    }

    pub fn tell(&mut self, report: &Report) {
        let mut found = BTreeSet::new();
        let mut is_new = |key: String| {
            let is_known = self.known.contains(&key) || self.obstacles.contains(&key);
            found.insert(key) && !is_known
        };
        for diagnostic in report.diagnostics.iter().filter(|diagnostic| is_new(key_of(diagnostic))) {
            match report.outcome {
                Ending::Locked if diagnostic.is_error() => log_lock(&self.folder, diagnostic),
                _ => log_diagnostic(&self.folder, diagnostic),
            }
        }
        for notice in report.remainder.iter().flat_map(|remainder| &remainder.notices) {
            // A budget ends a little later after each write to any of the provider's objects.
            if is_new(format!("{} {:?}", notice.message, notice.attributes)) {
                log_notice(&self.folder, notice);
            }
        }
        match report.outcome {
            _ if report.remainder.is_some() => (self.known, self.obstacles) = (found, BTreeSet::new()),
            Ending::Abandoned => {}
            _ => self.obstacles = found,
        }
    }
}

/// The detail of a warning may show a value that differs on every read.
fn key_of(diagnostic: &Diagnostic) -> String {
    let detail = if diagnostic.is_error() { diagnostic.detail.as_str() } else { "" };
    format!("{:?} {:?} {} {detail}", place(diagnostic), diagnostic.subject, diagnostic.summary)
}

fn place(diagnostic: &Diagnostic) -> Option<String> {
    diagnostic.span().map(ToString::to_string)
}

fn log_diagnostic(folder: &str, diagnostic: &Diagnostic) {
    let Diagnostic { summary, detail, labels, help, subject, .. } = diagnostic;
    let remarks = labels.iter().filter(|(_, remark)| !remark.is_empty()).map(|(span, it)| format!("{span}: {it}"));
    let lines: Vec<String> = Some(detail.clone()).filter(|it| !it.is_empty()).into_iter().chain(remarks).collect();
    let (detail, place) = ((!lines.is_empty()).then(|| lines.join("\n")), place(diagnostic));
    let (address, help) = (subject.as_deref(), help.as_deref());
    match diagnostic.is_error() {
        true => tracing::error!(folder, address, place, detail, help, "{summary}"),
        false => tracing::warn!(folder, address, place, detail, help, "{summary}"),
    }
}

fn log_lock(folder: &str, refusal: &Diagnostic) {
    // The rest of its advice is for a command that has given up.
    let help = refusal.help.as_deref().and_then(|help| help.split_once("; ")).map(|(_, way_out)| way_out);
    tracing::info!(folder, detail = refusal.detail, help, "waiting: {}", refusal.summary);
}

fn log_notice(folder: &str, Notice { message, address, action, cause, attributes, until, help }: &Notice) {
    let until = until.map(|until| format!("{until:.0}"));
    tracing::warn!(folder, address, action, reason = cause.name(), attributes, until, help, "{message}");
}
