//! Stands between Ringfence and the API server, and misbehaves on request.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::json;

use super::{control_plane::ControlPlane, free_port, wait_until, workspace::Process};

const THROTTLED: &str = r#"{"kind":"Status","status":"Failure","reason":"TooManyRequests","code":429}"#;

/// Stands between Ringfence and the API server, to make watches fail in chosen ways.
pub struct Proxy {
    /// Leads to the proxy, with the administrator's rights.
    pub kubeconfig: PathBuf,
    faults: Arc<Faults>,
    /// Takes TLS and the credentials off, so that requests can be read.
    _kubectl: Process,
}

#[derive(Default)]
struct Faults {
    /// A GET whose first line has all of these in it is answered with a 429.
    throttled: Mutex<Option<Vec<String>>>,
    /// Watches get their headers, and then nothing.
    silent: AtomicBool,
    watches: Mutex<Vec<TcpStream>>,
}

impl Proxy {
    pub fn start(cluster: &ControlPlane) -> Self {
        let port = free_port();
        let kubectl = cluster.workspace.spawn(cluster.tool("kubectl").args(["proxy", &format!("--port={port}")]));
        wait_until("kubectl proxy", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port");
        let server = format!("http://{}", listener.local_addr().expect("an address"));
        let faults = Arc::new(Faults::default());
        let shared = faults.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(upstream) = TcpStream::connect(("127.0.0.1", port)) else { return };
                relay(client, upstream, &shared);
            }
        });
        let config = json!({
            "current-context": "c", "clusters": [{"name": "c", "cluster": {"server": server}}],
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        });
        let kubeconfig = cluster.workspace.write(&format!("proxy-{port}.kubeconfig"), config.to_string());
        Self { kubeconfig, faults, _kubectl: kubectl }
    }

    /// Answers each GET whose URL has all these parts with a 429. With `None`, stops doing so.
    pub fn throttle(&self, parts: Option<&[&str]>) {
        *self.faults.throttled.lock() = parts.map(|parts| parts.iter().map(ToString::to_string).collect());
    }

    pub fn silence_watches(&self, silent: bool) {
        self.faults.silent.store(silent, Ordering::Relaxed);
    }

    /// Closes the connection of every watch so far, and returns how many there were.
    pub fn cut_watches(&self) -> usize {
        let watches = std::mem::take(&mut *self.faults.watches.lock());
        watches.iter().for_each(|watch| drop(watch.shutdown(Shutdown::Both)));
        watches.len()
    }

    pub fn watches(&self) -> usize {
        self.faults.watches.lock().len()
    }
}

fn relay(client: TcpStream, upstream: TcpStream, faults: &Arc<Faults>) {
    let is_watch = Arc::new(AtomicBool::new(false));
    let twin = |stream: &TcpStream| stream.try_clone().expect("a second handle");
    let (from_client, mut to_client, mut to_upstream) = (twin(&client), twin(&client), twin(&upstream));
    let (shared, watching) = (faults.clone(), is_watch.clone());
    thread::spawn(move || {
        each_chunk(from_client, |chunk| {
            let text = String::from_utf8_lossy(chunk);
            if let Some(line) = text.lines().next().filter(|line| line.starts_with("GET ")) {
                if shared.throttled.lock().as_ref().is_some_and(|parts| parts.iter().all(|part| line.contains(part))) {
                    let head = format!("HTTP/1.1 429 Too Many Requests\r\nContent-Length: {}\r\n\r\n", THROTTLED.len());
                    return to_client.write_all((head + THROTTLED).as_bytes());
                }
                watching.store(line.contains("watch=true"), Ordering::Relaxed);
                if line.contains("watch=true") {
                    shared.watches.lock().push(to_client.try_clone()?);
                }
            }
            to_upstream.write_all(chunk)
        });
        let _ = to_upstream.shutdown(Shutdown::Both);
    });
    let (shared, mut to_client) = (faults.clone(), client);
    thread::spawn(move || {
        each_chunk(upstream, |chunk| {
            let end_of_head =
                chunk.windows(4).position(|bytes| bytes == b"\r\n\r\n").filter(|_| chunk.starts_with(b"HTTP/"));
            let (head, body) = chunk.split_at(end_of_head.map_or(0, |position| position + 4));
            to_client.write_all(head)?;
            while is_watch.load(Ordering::Relaxed) && shared.silent.load(Ordering::Relaxed) {
                thread::sleep(Duration::from_millis(50));
            }
            to_client.write_all(body)
        });
        let _ = to_client.shutdown(Shutdown::Both);
    });
}

fn each_chunk(mut stream: TcpStream, mut handle: impl FnMut(&[u8]) -> std::io::Result<()>) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = stream.read(&mut buffer) {
        if handle(&buffer[..length]).is_err() {
            return;
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.silence_watches(false);
    }
}
