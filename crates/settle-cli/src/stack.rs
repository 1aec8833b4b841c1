//! Threads on which a configuration can be evaluated.

use std::thread;

/// Evaluation recurses as deep as a configuration nests. Only the part that is used takes memory.
const STACK_BYTES: usize = 512 << 20;

pub fn deep_thread(name: &str) -> thread::Builder {
    thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES)
}
