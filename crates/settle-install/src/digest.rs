//! The SHA-256 of a stream. It cannot be split among threads, but it can run beside the reading and the writing.

use std::io::{self, Read, Write};
use std::sync::mpsc;
use std::thread;

use sha2::{Digest, Sha256};

const CHUNK_BYTES: usize = 1 << 20;
const CHUNKS_AHEAD: usize = 3;

/// Copies all of `source`, and gives its length and its digest in hex.
pub fn copy(source: &mut dyn Read, sink: &mut dyn Write) -> io::Result<(u64, String)> {
    let mut length = 0;
    let mut next = |mut chunk: Vec<u8>| {
        chunk.clear();
        length += source.take(CHUNK_BYTES as u64).read_to_end(&mut chunk)? as u64;
        sink.write_all(&chunk).map(|()| chunk)
    };
    let first = next(Vec::new())?;
    let mut hasher = Sha256::new_with_prefix(&first);
    if first.len() == CHUNK_BYTES {
        hash_beside(&mut hasher, next)?;
    }
    Ok((length, format!("{:x}", hasher.finalize())))
}

/// `next` fills a buffer anew, and leaves it empty at the end.
fn hash_beside(hasher: &mut Sha256, mut next: impl FnMut(Vec<u8>) -> io::Result<Vec<u8>>) -> io::Result<()> {
    thread::scope(|scope| {
        let (filled, to_hash) = mpsc::channel::<Vec<u8>>();
        let (hashed, to_fill) = mpsc::channel();
        thread::Builder::new().spawn_scoped(scope, move || {
            for chunk in to_hash {
                hasher.update(&chunk);
                let _ = hashed.send(chunk);
            }
        })?;
        for buffer in std::iter::repeat_with(|| Vec::with_capacity(CHUNK_BYTES)).take(CHUNKS_AHEAD).chain(to_fill) {
            let chunk = next(buffer)?;
            if chunk.is_empty() {
                break;
            }
            filled.send(chunk).map_err(io::Error::other)?;
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_chunk_is_copied_and_hashed_in_its_order() {
        let bytes = Vec::from_iter(0..=250).repeat(CHUNK_BYTES * (CHUNKS_AHEAD + 2) / 250);
        for length in [0, 1, CHUNK_BYTES, bytes.len()] {
            let (source, mut sink) = (&bytes[..length], Vec::new());
            let expected = (length as u64, format!("{:x}", Sha256::digest(source)));
            assert_eq!(copy(&mut { source }, &mut sink).unwrap(), expected);
            assert!(sink == source);
        }
    }

    #[test]
    fn a_sink_that_fills_up_is_an_error() {
        let mut sink = vec![0; 2 * CHUNK_BYTES];
        assert!(copy(&mut vec![0; 3 * CHUNK_BYTES].as_slice(), &mut sink.as_mut_slice()).is_err());
    }
}
