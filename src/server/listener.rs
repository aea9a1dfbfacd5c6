//! Accepts connections, and sheds those that stall.

use std::{
    convert::Infallible,
    io,
    net::SocketAddr,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Context;
use axum::response::Response;
use http::Request;
use hyper::{
    body::Incoming,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
};
use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};
use tokio::{
    io::{AsyncRead, AsyncWrite, BufReader},
    net::{TcpListener, TcpStream},
    sync::{AcquireError, Notify, OwnedSemaphorePermit, Semaphore},
    time::{sleep, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;
use tracing::debug;

use super::{options::Address, tls::Acceptor};
use crate::metrics::{Fault, Metrics};

const MAX_CONNECTIONS: u32 = 1024;
/// The kubelet and a few scrapers.
pub const ROOM_FOR_ADMIN: u32 = 64;
/// For the connections to the API server, and for files.
const OTHER_FILES: u32 = 128;
/// For the handshake and the first request's headers together.
const FIRST_REQUEST: Duration = Duration::from_secs(10);
/// A new connection is not asked to make room before it has had this long to send a request.
const GRACE: Duration = Duration::from_secs(1);
/// From one request to the next one's headers. The API server closes an idle connection after
/// 90 s; closing it sooner would race with its next call.
const IDLE: Duration = Duration::from_secs(100);
/// How long a closing connection gets to finish its requests.
const LINGER: Duration = Duration::from_secs(15);
const MAX_HEADER_BYTES: u32 = 64 << 10;
const READ_BUFFER: usize = 16 << 10;
const MAX_STREAMS: u32 = 128;
const STREAM_WINDOW: u32 = 128 << 10;
const ACCEPT_RETRY: Duration = Duration::from_millis(20);

/// A bound socket, for the webhook or for the admin pages.
pub struct Listener {
    socket: TcpListener,
    /// How many connections it keeps at once.
    room: u32,
    metrics: Arc<Metrics>,
}

/// Whatever answers a listener's requests.
pub trait Routes:
    Service<Request<Incoming>, Response = Response, Error = Infallible, Future: Send> + Clone + Send + Sync + 'static
{
}

impl<S> Routes for S where
    S: Service<Request<Incoming>, Response = Response, Error = Infallible, Future: Send>
        + Clone
        + Send
        + Sync
        + 'static
{
}

struct Shared<R> {
    routes: R,
    tls: Option<Acceptor>,
    closing: CancellationToken,
    /// Asks the oldest connection that has yet to send a request to make room.
    crowded: Notify,
    /// If there are few such, asks the oldest of the others to finish and close.
    full: Notify,
    /// Each connection that has yet to send a request holds a copy, so that they can be counted.
    silent: Arc<()>,
    metrics: Arc<Metrics>,
}

/// What a connection has done so far.
enum Doing {
    Silent {
        _counted: Arc<()>,
    },
    /// Its latest request began then.
    Asked(Instant),
}

type Activity = Arc<Mutex<Doing>>;

impl Doing {
    fn asked_at(&self) -> Option<Instant> {
        if let Self::Asked(at) = self { Some(*at) } else { None }
    }
}

/// How many connections the webhook may have, so that they never take the files that the probes and the watches need.
pub fn room_for_reviews() -> u32 {
    let files = getrlimit(Resource::Nofile).current.and_then(|limit| u32::try_from(limit).ok()).unwrap_or(u32::MAX);
    files.saturating_sub(ROOM_FOR_ADMIN + OTHER_FILES).max(files / 4).clamp(1, MAX_CONNECTIONS)
}

impl Listener {
    pub async fn bind(address: Address, room: u32, metrics: Arc<Metrics>) -> anyhow::Result<Self> {
        let socket = TcpListener::bind(&*address.0).await;
        let shown = address.0.last().map(ToString::to_string).unwrap_or_default();
        Ok(Self { socket: socket.with_context(|| format!("cannot listen on {shown}"))?, room, metrics })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Serves until `closing`, and then waits for the requests in flight.
    pub async fn serve(self, routes: impl Routes, tls: Option<Acceptor>, closing: CancellationToken) {
        let Self { socket, room, metrics } = self;
        let (crowded, full, silent) = Default::default();
        let shared = Arc::new(Shared { routes, tls, closing, crowded, full, silent, metrics });
        let places = Arc::new(Semaphore::new(room as usize));
        let accept = async {
            loop {
                let accepted = socket.accept().await;
                if accepted.is_err() || places.available_permits() == 0 {
                    shared.metrics.count(Fault::Overloaded);
                    shared.ask_for_room(room);
                }
                // Most likely there is no file descriptor left, until a connection closes.
                let Ok((stream, _)) = accepted else {
                    sleep(ACCEPT_RETRY).await;
                    continue;
                };
                let Ok(place) = shared.make_room(&places).await else { break };
                let shared = shared.clone();
                tokio::spawn(async move {
                    shared.connection(stream).await;
                    drop(place);
                });
            }
        };
        shared.closing.run_until_cancelled(accept).await;
        drop(socket);
        let _ = places.acquire_many(room).await;
    }
}

impl<R: Routes> Shared<R> {
    /// A few silent connections are only new ones, which will soon speak.
    fn ask_for_room(&self, room: u32) {
        if Arc::strong_count(&self.silent) > room as usize / 4 {
            self.crowded.notify_one()
        } else {
            self.full.notify_one()
        }
    }

    async fn make_room(&self, places: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit, AcquireError> {
        loop {
            match timeout(GRACE + GRACE / 4, places.clone().acquire_owned()).await {
                Ok(place) => return place,
                Err(_) => self.full.notify_one(),
            }
        }
    }

    async fn connection(&self, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let activity = Arc::new(Mutex::new(Doing::Silent { _counted: self.silent.clone() }));
        let talk = async {
            let Some(tls) = &self.tls else { return self.http(stream, &activity).await };
            // rustls reads 4 KiB at a time, which would take several system calls for one review.
            match tls.accept(BufReader::with_capacity(READ_BUFFER, stream)).await {
                Ok(stream) => self.http(stream, &activity).await,
                Err(error) => {
                    self.metrics.count(Fault::Handshake);
                    debug!(%error, "a TLS handshake failed");
                }
            }
        };
        tokio::select! {
            () = talk => {}
            () = self.stalled(&activity) => {}
        }
    }

    /// Ends only if the connection should be dropped for not sending a first request.
    async fn stalled(&self, activity: &Activity) {
        let deadline = Instant::now() + FIRST_REQUEST;
        let crowded = tokio::select! {
            () = async { sleep(GRACE).await; self.crowded.notified().await } => true,
            () = self.closing.cancelled() => false,
            () = sleep_until(deadline.into()) => false,
        };
        if activity.lock().asked_at().is_some() {
            if crowded {
                self.crowded.notify_one();
            }
            return std::future::pending().await;
        }
        self.metrics.count(Fault::Timeout);
    }

    async fn http(&self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, activity: &Activity) {
        let (routes, latest) = (self.routes.clone(), activity.clone());
        let service = service_fn(move |request| {
            *latest.lock() = Doing::Asked(Instant::now());
            routes.call(request)
        });
        let mut builder = auto::Builder::new(TokioExecutor::new());
        builder.http1().max_buf_size(MAX_HEADER_BYTES as usize);
        // With room for every stream's window, huge reviews that wait their turn can't block small ones.
        builder
            .http2()
            .max_header_list_size(MAX_HEADER_BYTES)
            .max_concurrent_streams(MAX_STREAMS)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(STREAM_WINDOW * MAX_STREAMS);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            _ = &mut connection => return,
            () = self.closing.cancelled() => {}
            () = self.full.notified() => {}
            () = idle(activity) => {}
        }
        connection.as_mut().graceful_shutdown();
        let _ = timeout(LINGER, connection).await;
    }
}

async fn idle(activity: &Activity) {
    loop {
        let deadline = activity.lock().asked_at().unwrap_or_else(Instant::now) + IDLE;
        if deadline <= Instant::now() {
            return;
        }
        sleep_until(deadline.into()).await;
    }
}
