//! gRPC calls to a plugin, which turn its failures into problems.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::uri::PathAndQuery;
use prost::Message;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use tonic::client::Grpc;
use tonic::transport::Channel;
use tonic::{Code, Request, Status, Streaming};

use super::codec::Verbatim;
use super::handshake::{self, root_cause};
use super::output::Recorder;
use super::process::{EXIT_PATIENCE, Process, Program};
use super::protocol::{Method, Protocol};
use super::wire;
use super::{crash, in_task};
use crate::{Problem, RequestLog};

const SHUTDOWN_PATIENCE: Duration = Duration::from_millis(250);

/// The process ends with the last clone.
#[derive(Clone)]
pub struct Connection {
    pub protocol: Protocol,
    name: Arc<str>,
    channel: Channel,
    process: Arc<Process>,
}

/// The messages of a streamed answer. Dropping it cancels the call.
pub struct Stream<R> {
    messages: UnboundedReceiver<Result<R, Problem>>,
    _reader: AbortOnDropHandle<()>,
}

impl<R> Stream<R> {
    pub async fn next(&mut self) -> Result<Option<R>, Problem> {
        self.messages.recv().await.transpose()
    }
}

impl Connection {
    pub async fn open(program: &Program) -> Result<Self, Problem> {
        let (process, protocol, channel) = handshake::start(program).await.map_err(|cause| {
            let detail = format!("`{}`: {cause}", program.executable.display());
            crash(format!("the provider `{}` did not start", program.name), detail)
        })?;
        tokio::spawn(drain_forwarded_output(channel.clone(), protocol, process.output.recorder()));
        Ok(Self { protocol, name: program.name.clone(), channel, process: Arc::new(process) })
    }

    pub fn is_alive(&self) -> bool {
        self.process.is_alive()
    }

    pub fn request_log(&self) -> &RequestLog {
        &self.process.output.requests
    }

    pub async fn call<C, R>(&self, method: Method, call: C) -> Result<R, Problem>
    where
        C: Message + 'static,
        R: Message + Default + 'static,
    {
        self.call_if_offered(method, call).await?.ok_or_else(|| self.not_offered(method))
    }

    pub fn stream<C, R>(&self, method: Method, call: C) -> Stream<R>
    where
        C: Message + 'static,
        R: Message + Default + 'static,
    {
        let (connection, call, (sender, messages)) = (self.clone(), call.encode_to_vec().into(), unbounded_channel());
        let reader = tokio::spawn(async move {
            let forward = async {
                let mut stream =
                    open_stream(connection.channel.clone(), method.path(connection.protocol), call).await?;
                while let Some(message) = stream.message().await? {
                    let _ = sender.send(connection.decode(method, message));
                }
                Ok::<_, Status>(())
            };
            let problem = match forward.await {
                Ok(()) => return,
                Err(status) if status.code() == Code::Unimplemented => connection.not_offered(method),
                Err(status) => connection.explain(method, status).await,
            };
            let _ = sender.send(Err(problem));
        });
        Stream { messages, _reader: AbortOnDropHandle::new(reader) }
    }

    fn not_offered(&self, method: Method) -> Problem {
        let summary = format!("the provider `{}` does not offer `{}`", self.name, method.name(self.protocol));
        Problem::error(summary, "A newer release of the provider may.")
    }

    /// Gives nothing if the provider is older than the method.
    pub async fn call_if_offered<C, R>(&self, method: Method, call: C) -> Result<Option<R>, Problem>
    where
        C: Message + 'static,
        R: Message + Default + 'static,
    {
        let reply = self.call_in_task(method, call.encode_to_vec().into()).await?;
        reply.map(|reply| self.decode(method, reply)).transpose()
    }

    fn decode<R: Message + Default>(&self, method: Method, reply: Bytes) -> Result<R, Problem> {
        R::decode(reply).map_err(|error| {
            let summary = format!("the provider `{}` failed in `{}`", self.name, method.name(self.protocol));
            Problem::error(summary, format!("Its answer cannot be read: {error}."))
        })
    }

    async fn call_in_task(&self, method: Method, call: Bytes) -> Result<Option<Bytes>, Problem> {
        let connection = self.clone();
        in_task(async move {
            match connection.exchange(method, call).await {
                Ok(reply) => Ok(Some(reply)),
                Err(status) if status.code() == Code::Unimplemented => Ok(None),
                Err(status) => Err(connection.explain(method, status).await),
            }
        })
        .await
    }

    /// Gives the plugin a moment to clean up and leave by itself.
    pub async fn shut_down(&self) {
        let leaving = async {
            // It usually hangs up in place of an answer.
            let _ = self.exchange(Method::ShutDown, Bytes::new()).await;
            self.process.ending_within(SHUTDOWN_PATIENCE).await
        };
        let _ = timeout(SHUTDOWN_PATIENCE, leaving).await;
        self.process.end().await;
    }

    async fn exchange(&self, method: Method, call: Bytes) -> Result<Bytes, Status> {
        let path = PathAndQuery::from_static(method.path(self.protocol));
        let mut client = ready_client(self.channel.clone()).await?;
        Ok(client.unary(Request::new(call), path, Verbatim).await?.into_inner())
    }

    async fn explain(&self, method: Method, status: Status) -> Problem {
        let (name, method) = (&self.name, method.name(self.protocol));
        // A status that the plugin sent has no source.
        let is_cut_off = status.source().is_some();
        let may_have_died = is_cut_off || matches!(status.code(), Code::Unavailable | Code::Internal | Code::Cancelled);
        let ending = if may_have_died { self.process.ending_within(EXIT_PATIENCE).await } else { None };
        let cause = match ending {
            Some(ending) => format!("It ended during `{method}` ({ending})."),
            None if is_cut_off => format!("Its connection broke during `{method}`: {}.", root_cause(&status)),
            None => return Problem::error(format!("the provider `{name}` failed in `{method}`"), status.message()),
        };
        self.process.end().await;
        crash(format!("the provider `{name}` crashed"), self.process.with_last_output(cause))
    }
}

async fn ready_client(channel: Channel) -> Result<Grpc<Channel>, Status> {
    let mut client = Grpc::new(channel).max_decoding_message_size(usize::MAX);
    client.ready().await.map_err(|error| Status::from_error(error.into()))?;
    Ok(client)
}

async fn open_stream(channel: Channel, path: &'static str, call: Bytes) -> Result<Streaming<Bytes>, Status> {
    let (mut client, path) = (ready_client(channel).await?, PathAndQuery::from_static(path));
    Ok(client.server_streaming(Request::new(call), path, Verbatim).await?.into_inner())
}

/// After the handshake, what a plugin's code prints comes by gRPC, and blocks the plugin unless it is read.
/// A panic still goes to the process's own stderr.
async fn drain_forwarded_output(channel: Channel, protocol: Protocol, mut recorder: Recorder) -> Result<(), Status> {
    let mut stream = open_stream(channel, Method::StreamOutput.path(protocol), Bytes::new()).await?;
    while let Some(printed) = stream.message().await? {
        recorder.record(&wire::PrintedOutput::decode(printed).unwrap_or_default().text);
    }
    Ok(())
}
