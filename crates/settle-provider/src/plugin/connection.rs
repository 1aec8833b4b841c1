//! gRPC calls to a plugin, which turn its failures into problems.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use prost::Message;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::channel::{Channel, step_aside};
use super::grpc::{self, Answer, Failure, Framed};
use super::handshake;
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
        let (connection, call, (sender, messages)) = (self.clone(), Framed::new(&call), unbounded_channel());
        let reader = tokio::spawn(async move {
            let forward = async {
                let mut answer = connection.send(method, call).await?;
                while let Some(message) = answer.next().await? {
                    let _ = sender.send(connection.decode(method, message));
                }
                Ok::<_, Failure>(())
            };
            let problem = match forward.await {
                Ok(()) => return,
                Err(Failure::Status { code: grpc::UNIMPLEMENTED, .. }) => connection.not_offered(method),
                Err(failure) => connection.explain(method, failure).await,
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
        let reply = self.call_in_task(method, Framed::new(&call)).await?;
        reply.map(|reply| self.decode(method, reply)).transpose()
    }

    fn decode<R: Message + Default>(&self, method: Method, reply: Bytes) -> Result<R, Problem> {
        R::decode(reply).map_err(|error| {
            let summary = format!("the provider `{}` failed in `{}`", self.name, method.name(self.protocol));
            Problem::error(summary, format!("Its answer cannot be read: {error}."))
        })
    }

    async fn call_in_task(&self, method: Method, call: Framed) -> Result<Option<Bytes>, Problem> {
        // The calls that are ready at one time then wake the other thread once, and go out together.
        step_aside().await;
        let connection = self.clone();
        in_task(async move {
            match connection.exchange(method, call).await {
                Ok(reply) => Ok(Some(reply)),
                Err(Failure::Status { code: grpc::UNIMPLEMENTED, .. }) => Ok(None),
                Err(failure) => Err(connection.explain(method, failure).await),
            }
        })
        .await
    }

    /// Gives the plugin a moment to clean up and leave by itself.
    pub async fn shut_down(&self) {
        let leaving = async {
            // It usually hangs up in place of an answer.
            let _ = self.exchange(Method::ShutDown, Framed::new(&wire::Nothing {})).await;
            self.process.ending_within(SHUTDOWN_PATIENCE).await
        };
        let _ = timeout(SHUTDOWN_PATIENCE, leaving).await;
        self.process.end().await;
    }

    async fn send(&self, method: Method, call: Framed) -> Result<Answer, Failure> {
        Answer::to(self.channel.clone(), method.path(self.protocol), call).await
    }

    async fn exchange(&self, method: Method, call: Framed) -> Result<Bytes, Failure> {
        self.send(method, call).await?.only().await
    }

    async fn explain(&self, method: Method, failure: Failure) -> Problem {
        let (name, method) = (&self.name, method.name(self.protocol));
        let may_have_died = matches!(
            failure,
            Failure::CutOff(_) | Failure::Status { code: grpc::UNAVAILABLE | grpc::INTERNAL | grpc::CANCELLED, .. }
        );
        let ending = if may_have_died { self.process.ending_within(EXIT_PATIENCE).await } else { None };
        let cause = match (ending, failure) {
            (Some(ending), _) => format!("It ended during `{method}` ({ending})."),
            (None, Failure::CutOff(reason)) => format!("Its connection broke during `{method}`: {reason}."),
            (None, Failure::Status { message, .. }) => {
                return Problem::error(format!("the provider `{name}` failed in `{method}`"), message);
            }
        };
        self.process.end().await;
        crash(format!("the provider `{name}` crashed"), self.process.with_last_output(cause))
    }
}

/// After the handshake, what a plugin's code prints comes by gRPC, and blocks the plugin unless it is read.
/// A panic still goes to the process's own stderr.
async fn drain_forwarded_output(channel: Channel, protocol: Protocol, mut recorder: Recorder) -> Result<(), Failure> {
    let mut answer = Answer::to(channel, Method::StreamOutput.path(protocol), Framed::new(&wire::Nothing {})).await?;
    while let Some(printed) = answer.next().await? {
        recorder.record(&wire::PrintedOutput::decode(printed).unwrap_or_default().text);
    }
    Ok(())
}
