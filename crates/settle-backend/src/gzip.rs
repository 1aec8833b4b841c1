//! States that are stored compressed.

use std::io::{self, Read};

use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};

pub(crate) fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut packed = Vec::new();
    GzEncoder::new(bytes, Compression::default()).read_to_end(&mut packed)?;
    Ok(packed)
}

/// Fails unless the stream is whole and has its checksum. What follows it is ignored.
pub(crate) fn expand(packed: &[u8]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match GzDecoder::new(packed).read_to_end(&mut bytes) {
        Ok(_) => Ok(bytes),
        Err(error) => Err(io::Error::other(format!("the stored state is not whole gzip: {error}"))),
    }
}
