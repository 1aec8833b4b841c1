//! `ConversionReview` over TLS.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::catalog::Catalog;
use super::certificate::Identity;
use super::endpoint::PATH;

/// Several times the largest object that the API server accepts.
const MOST_BYTES: usize = 16 << 20;
const MOST_CONNECTIONS: usize = 256;
const LONGEST_READ: Duration = Duration::from_secs(10);
/// Longer than the API server keeps an idle connection, so that it is the one to close it.
const LONGEST_IDLE: Duration = Duration::from_secs(120);
const WAIT_AFTER_ERROR: Duration = Duration::from_millis(100);

type Refusal = (StatusCode, String);

#[derive(Deserialize)]
struct Review {
    request: Asked,
}

#[derive(Deserialize)]
struct Asked {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    api_version: String,
    objects: Vec<Json>,
}

pub async fn serve(listener: TcpListener, identity: watch::Receiver<Identity>, catalog: Catalog) {
    let (catalog, mut connections) = (Arc::new(catalog), JoinSet::new());
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                Ok((stream, _)) => {
                    // The API server may keep connections for each CRD, and idle ones must not shut out the rest.
                    let is_kept = connections.len() < MOST_CONNECTIONS / 2;
                    let tls = TlsAcceptor::from(identity.borrow().tls.clone());
                    connections.spawn(converse(stream, tls, is_kept, catalog.clone()));
                }
                Err(_) => sleep(WAIT_AFTER_ERROR).await,
            }
        }
    }
}

/// A client that goes away or stalls is its own concern.
async fn converse(stream: TcpStream, tls: TlsAcceptor, is_kept: bool, catalog: Arc<Catalog>) {
    drop(stream.set_nodelay(true));
    let Ok(Ok(stream)) = timeout(LONGEST_READ, tls.accept(stream)).await else { return };
    let service = service_fn(|request| async { Ok::<_, Infallible>(response(answer(request, &catalog).await)) });
    let mut http = http1::Builder::new();
    http.keep_alive(is_kept).timer(TokioTimer::new());
    http.header_read_timeout(if is_kept { LONGEST_IDLE } else { LONGEST_READ });
    drop(http.serve_connection(TokioIo::new(stream), service).await);
}

async fn answer(request: Request<Incoming>, catalog: &Catalog) -> Result<Json, Refusal> {
    let (head, body) = request.into_parts();
    let Some(crd) = head.uri.path().strip_prefix(PATH).filter(|_| head.method == Method::POST) else {
        return Err((StatusCode::NOT_FOUND, format!("POST a ConversionReview to {PATH}CRD")));
    };
    let Asked { uid, api_version, objects } = read(body).await?.request;
    let response = match catalog.convert(crd, &objects, &api_version).await {
        Ok(objects) => json!({"uid": uid, "result": {"status": "Success"}, "convertedObjects": objects}),
        Err(error) => {
            let message = [error.summary].into_iter().chain(error.help).collect::<Vec<_>>().join("; ");
            tracing::warn!(crd, error = message, "a conversion failed");
            json!({"uid": uid, "result": {"status": "Failure", "message": message}})
        }
    };
    Ok(json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "response": response}))
}

async fn read(body: Incoming) -> Result<Review, Refusal> {
    let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("a review may have up to {MOST_BYTES} bytes"));
    if body.size_hint().lower() > MOST_BYTES as u64 {
        return Err(too_large());
    }
    let bytes = match timeout(LONGEST_READ, Limited::new(body, MOST_BYTES).collect()).await {
        Ok(Ok(collected)) => collected.to_bytes(),
        Ok(Err(error)) if error.is::<LengthLimitError>() => return Err(too_large()),
        _ => return Err((StatusCode::REQUEST_TIMEOUT, "the review did not arrive whole".to_owned())),
    };
    serde_json::from_slice(&bytes)
        .map_err(|error| (StatusCode::BAD_REQUEST, format!("not a ConversionReview: {error}")))
}

fn response(answer: Result<Json, Refusal>) -> Response<String> {
    let (status, content_type, body) = match answer {
        Ok(review) => (StatusCode::OK, "application/json", review.to_string()),
        Err((status, reason)) => (status, "text/plain; charset=utf-8", reason),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
