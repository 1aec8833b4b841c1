//! A journal is encrypted line by line, so that it can grow, and be cut short, like a clear one.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use settle_state::CANCEL_LINE;
use settle_syntax::Diagnostic;

use crate::envelope::Envelope;
use crate::target::{Subject, Target};

/// Stands for a line that cannot be read. Replay finds no record in it, and so reports it and keeps the journal.
const UNREADABLE: &[u8] = b"?";

fn lines(journal: &[u8]) -> impl Iterator<Item = &[u8]> {
    journal.split_inclusive(|byte| *byte == b'\n')
}

pub(crate) fn seal(target: &Target, clear: &[u8]) -> Result<Vec<u8>, Diagnostic> {
    if clear == CANCEL_LINE {
        return Ok(clear.to_vec());
    }
    let mut sealed = Vec::new();
    for line in lines(clear) {
        sealed.extend(target.seal(line.strip_suffix(b"\n").unwrap_or(line), Subject::Journal)?);
        sealed.push(b'\n');
    }
    Ok(sealed)
}

/// Fails where another configuration could read more, so that the journal stays in place for it.
pub(crate) fn open(target: &Target, stored: &[u8]) -> Result<Vec<u8>, Diagnostic> {
    let mut clear = Vec::new();
    // Each with the method that opened it, which comes first from then on: another may wait for a service each time.
    let mut proven_keys = BTreeMap::new();
    for line in lines(stored).filter(|line| !line.ends_with(CANCEL_LINE)) {
        let Some(line) = line.strip_suffix(b"\n") else {
            // A kill tore it, and replay knows that by the missing end of line.
            clear.extend(UNREADABLE);
            break;
        };
        match Envelope::read(line) {
            Ok(Some(envelope)) => {
                match target.open_envelope(&envelope, Subject::Journal, proven_keys.get(&envelope.meta).copied()) {
                    Ok(opened) => {
                        clear.extend(opened.clear);
                        proven_keys.insert(envelope.meta, opened.position);
                    }
                    // The key has opened other lines, so this one is damaged.
                    Err(_) if proven_keys.contains_key(&envelope.meta) => clear.extend(UNREADABLE),
                    Err(error) => return Err(error),
                }
            }
            Ok(None) => match target.accept_clear(line.to_vec(), Subject::Journal) {
                Ok(opened) => clear.extend(opened.clear),
                Err(error) if proven_keys.is_empty() && serde_json::from_slice::<IgnoredAny>(line).is_ok() => {
                    return Err(error);
                }
                Err(_) => clear.extend(UNREADABLE),
            },
            Err(_) => clear.extend(UNREADABLE),
        }
        clear.push(b'\n');
    }
    Ok(clear)
}
