//! An HTTP/2 connection to a plugin, which sends the calls that are ready together in one write.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::task::Poll;

use bytes::Bytes;
use h2::client::{Builder, SendRequest};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};

/// Large enough that no answer waits for flow control.
const WINDOW_BYTES: u32 = 1 << 30;
const BATCH_BYTES: usize = 64 << 10;

pub type Channel = SendRequest<Bytes>;

/// The connection is served by a task, which ends with the last call after the last clone, or when the plugin hangs up.
pub async fn over(socket: impl AsyncRead + AsyncWrite + Send + 'static) -> io::Result<Channel> {
    let (incoming, mut outgoing) = tokio::io::split(socket);
    // `h2` flushes after nearly every call, and each write to the socket wakes the plugin. So it writes to memory.
    let (queued, queue) = tokio::io::duplex(BATCH_BYTES);
    let mut builder = Builder::new();
    builder.initial_window_size(WINDOW_BYTES).initial_connection_window_size(WINDOW_BYTES).enable_push(false);
    let wire = tokio::io::join(BufReader::with_capacity(BATCH_BYTES, incoming), queue);
    let (channel, connection) = builder.handshake(wire).await.map_err(io::Error::other)?;
    tokio::spawn(last_in_line(async move {
        let mut queued = BufReader::with_capacity(BATCH_BYTES, queued);
        // The calls under way learn of a failure from their streams.
        tokio::select! {
            biased;
            _ = connection => {}
            _ = tokio::io::copy_buf(&mut queued, &mut outgoing) => {}
        }
    }));
    Ok(channel)
}

/// Whenever `work` is woken, the other tasks that are ready run first.
async fn last_in_line<T>(work: impl Future<Output = T>) -> T {
    let (mut work, mut has_waited) = (pin!(work), false);
    poll_fn(|context| {
        has_waited = !has_waited;
        if has_waited {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        work.as_mut().poll(context)
    })
    .await
}

/// Lets the caller's other work that is ready run first. Unlike tokio's `yield_now`, it needs no runtime.
pub async fn step_aside() {
    last_in_line(async {}).await;
}
