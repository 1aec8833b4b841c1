//! `/healthz`, `/readyz` and `/metrics` over plain HTTP.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use prometheus_client::encoding::text::encode;
use prometheus_client::registry::Registry;
use settle_syntax::Diagnostic;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const PLAIN_TEXT: &str = "text/plain; charset=utf-8";

/// Clients that hang must not use up the file descriptors that the loop needs.
const MOST_CONNECTIONS: usize = 128;
const LONGEST_CONNECTION: Duration = Duration::from_secs(10);
const WAIT_AFTER_ERROR: Duration = Duration::from_millis(100);

/// What `/readyz` answers. It starts as not ready, and clones share one answer.
#[derive(Clone, Debug, Default)]
pub struct Health(Arc<AtomicBool>);

impl Health {
    pub fn set_ready(&self, is_ready: bool) {
        self.0.store(is_ready, Ordering::Relaxed);
    }
}

/// Serves until the runtime ends. `address` is `HOST:PORT`, or `:PORT` for every interface.
pub async fn serve(address: &str, registry: Registry, health: Health) -> Result<SocketAddr, Diagnostic> {
    let (listener, bound) = listen(address).await?;
    tokio::spawn(accept(listener, Arc::new(Pages { registry, health })));
    tracing::info!(address = %bound, "serving health and metrics");
    Ok(bound)
}

/// Takes an address as [`serve`] does, and also returns the one that was bound.
pub async fn listen(address: &str) -> Result<(TcpListener, SocketAddr), Diagnostic> {
    let cannot_listen = |error: io::Error| {
        Diagnostic::error(format!("cannot listen on `{address}`: {error}"))
            .help("give a free address, such as `127.0.0.1:9090`, or `:9090` for every interface")
    };
    let listener = bind(address).await.map_err(cannot_listen)?;
    let bound = listener.local_addr().map_err(cannot_listen)?;
    Ok((listener, bound))
}

async fn bind(address: &str) -> io::Result<TcpListener> {
    match address.strip_prefix(':').and_then(|port| port.parse::<u16>().ok()) {
        // The first takes both families, where the host has IPv6.
        Some(port) => {
            let everywhere: [SocketAddr; 2] =
                [(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()];
            TcpListener::bind(everywhere.as_slice()).await
        }
        None => TcpListener::bind(address).await,
    }
}

async fn accept(listener: TcpListener, pages: Arc<Pages>) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                Ok((stream, _)) => drop(connections.spawn(pages.clone().answer(stream))),
                Err(_) => tokio::time::sleep(WAIT_AFTER_ERROR).await,
            }
        }
    }
}

struct Pages {
    registry: Registry,
    health: Health,
}

impl Pages {
    async fn answer(self: Arc<Self>, stream: TcpStream) {
        let service = service_fn(|request| std::future::ready(Ok::<_, Infallible>(self.page(&request))));
        let connection = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
        // A client that goes away or stalls is its own concern.
        drop(tokio::time::timeout(LONGEST_CONNECTION, connection).await);
    }

    fn page<Body>(&self, request: &Request<Body>) -> Response<String> {
        let plain = |status, text: &str| response(status, PLAIN_TEXT, format!("{text}\n"));
        if ![Method::GET, Method::HEAD].contains(request.method()) {
            return plain(StatusCode::METHOD_NOT_ALLOWED, "use GET");
        }
        match request.uri().path() {
            "/readyz" if !self.health.0.load(Ordering::Relaxed) => plain(StatusCode::SERVICE_UNAVAILABLE, "not ready"),
            "/healthz" | "/readyz" => plain(StatusCode::OK, "ok"),
            "/metrics" => {
                let mut text = String::new();
                match encode(&mut text, &self.registry) {
                    Ok(()) => response(StatusCode::OK, OPEN_METRICS, text),
                    Err(_) => plain(StatusCode::INTERNAL_SERVER_ERROR, "the metrics cannot be encoded"),
                }
            }
            _ => plain(StatusCode::NOT_FOUND, "the pages are /healthz, /readyz and /metrics"),
        }
    }
}

fn response(status: StatusCode, content_type: &'static str, body: String) -> Response<String> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
