//! The order that every write keeps: intent, call, result.

use std::sync::Arc;

use settle_converge::broken_promises;
use settle_provider::{ApplyRequest, Object, Provider, Reply, WriteReply, Written};
use settle_state::{Journal, Record};
use settle_syntax::{Diagnostic, Severity};
use settle_value::{Path, Value};

use super::Subject;
use crate::pool::gate::{Passage, Traffic};
use crate::{Activity, Fallible, Halt};

/// One call that changes a remote object.
pub(super) struct Write<'a> {
    pub activity: Activity,
    pub intent: Record,
    pub request: ApplyRequest<'a>,
    pub alone: bool,
}

impl Subject<'_> {
    /// A journal that cannot be written stops the whole run: work that it did not record could be lost.
    pub fn record(&self, journal: &dyn Journal, record: Record) -> Fallible<()> {
        Ok(journal.record(record).inspect_err(|_| self.runtime.stop.cancel())?)
    }

    pub fn store(&self, journal: &dyn Journal, object: &Object, tainted: bool) -> Fallible<()> {
        let object = Arc::new(self.storable(object, tainted)?);
        self.record(journal, Record::Put { address: self.address.clone(), object, deposing: None })
    }

    /// Makes the intent durable, and with it every result before it, and then sends the write.
    pub(super) async fn send(&self, journal: &dyn Journal, write: Write<'_>) -> Fallible<(WriteReply, Passage)> {
        self.runtime.prepare(&self.connection).await?;
        let permit = self.admitted(Traffic::Write, write.alone).await?;
        let earlier = journal.state().notes.doubts.get(&self.address.instance).cloned();
        self.record(journal, write.intent)?;
        journal.sync().await.inspect_err(|_| self.runtime.stop.cancel())?;
        if matches!(write.activity, Activity::Create) && self.connection.build.is_remote() {
            let leave = match journal.announce(&self.address.instance).await {
                Ok(has_waited) if has_waited && self.runtime.is_stopping() => Err(Halt::Stopped),
                Ok(_) => Ok(()),
                Err(error) => Err(error.into()),
            };
            leave.inspect_err(|_| {
                self.runtime.wind_down.cancel();
                // It is never sent. A journal that cannot say so leaves a needless doubt, which is safe.
                let _ = journal.record(self.doubt_record(earlier));
            })?;
        }
        self.announce(write.activity, Some(write.request.prior));
        let apply = async |provider: &dyn Provider| {
            let WriteReply { written, problems } = provider.apply(&self.ty, write.request).await;
            Reply { value: Some(written), problems }
        };
        let (Reply { value, problems }, passage) = self.call(permit, &apply).await?;
        let written = match value.unwrap_or(Written::NoAnswer) {
            Written::Object { object, is_legacy } => {
                Written::Object { object: self.received(object, write.request.planned), is_legacy }
            }
            other => other,
        };
        Ok((WriteReply { written, problems }, passage))
    }

    /// Checks an object that a write returned against its plan. It is in the state by now, whatever this finds.
    pub(super) fn check_result(&self, planned: &Value, result: &Value, is_legacy: bool) -> Fallible<()> {
        if !result.is_wholly_known() {
            return Err(self.provider_fault("left values unknown after a write", &Path::default()).into());
        }
        let Some(path) = broken_promises(planned, result).into_iter().next().filter(|_| !is_legacy) else {
            return Ok(());
        };
        let fault = self.provider_fault(&format!("returned another value for `{path}` than it had planned"), &path);
        let fault = fault.detail(describe_difference(planned, result, &path, ["planned", "returned"]));
        if !self.runtime.policy.rounds {
            return Err(fault.into());
        }
        self.runtime.report(Diagnostic { severity: Severity::Warning, ..fault });
        Ok(())
    }
}

/// Two lines that show both values at a path. A value that is sensitive on one side is hidden on both.
pub fn describe_difference(first: &Value, second: &Value, path: &Path, names: [&str; 2]) -> String {
    const LONGEST: usize = 400;
    let values = [first.at(path), second.at(path)];
    let marks = values.iter().flatten().fold(settle_value::Marks::NONE, |marks, value| marks | value.deep_marks());
    let width = names.iter().map(|name| name.len()).max().unwrap_or_default() + 1;
    let line = |(name, value): (&str, Option<Value>)| {
        let text = value.map_or_else(|| "nothing".to_owned(), |value| value.with_marks(marks).to_string());
        let ending = if text.len() > LONGEST { "…" } else { "" };
        format!("  {:width$} {}{ending}", format!("{name}:"), &text[..text.floor_char_boundary(LONGEST)])
    };
    names.into_iter().zip(values).map(line).collect::<Vec<_>>().join("\n")
}
