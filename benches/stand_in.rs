//! An API server that serves a population, for sizes that a real one would take too long to load.

use std::{collections::HashMap, convert::Infallible, sync::Arc, thread, time::Duration};

use axum::{
    Router,
    body::Body,
    extract::State,
    response::{IntoResponse, Response},
};
use http::{HeaderMap, StatusCode, Uri};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::{
    RINGFENCE,
    population::{Population, RESOURCES},
    support::{
        objects::Build,
        pki::Authority,
        server::{self, Server},
        workspace::Workspace,
    },
};

pub struct StandIn {
    /// Each object's JSON, made beforehand so that a list costs this process little. Pods and
    /// Namespaces are metadata alone, which is how Ringfence asks for them.
    lists: HashMap<&'static str, Vec<String>>,
    watches: Mutex<Vec<(String, mpsc::Sender<String>)>>,
}

/// Ringfence, watching a stand-in.
pub struct Rig {
    pub server: Server,
    pub stand_in: Arc<StandIn>,
    pub ready_after: Duration,
    pub authority: Authority,
    pub workspace: Workspace,
}

impl Rig {
    pub fn start(population: Population) -> Self {
        let lists = RESOURCES.map(|resource| {
            let objects = population.0.iter().flat_map(|app| app.objects(resource));
            let namespaces = population.namespaces().into_iter().filter(|_| resource == "namespaces");
            (resource, objects.chain(namespaces).map(|object| as_served(object).to_string()).collect())
        });
        let stand_in = Arc::new(StandIn { lists: lists.into(), watches: Mutex::default() });
        let listener = std::net::TcpListener::bind("127.0.0.1:0").expect("a port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let router = Router::new().fallback(answer).with_state(stand_in.clone());
        thread::spawn(move || {
            listener.set_nonblocking(true)?;
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await })
        });

        let (workspace, authority) = (Workspace::new(), Authority::new());
        let kubeconfig = json!({
            "current-context": "c", "clusters": [{"name": "c", "cluster": {"server": url}}],
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        });
        let mut command = server::serve(RINGFENCE, &workspace, &authority, "tls");
        command.arg("--kubeconfig").arg(workspace.write("kubeconfig", kubeconfig.to_string()));
        let started = std::time::Instant::now();
        let server = Server::start(&workspace, &mut command);
        Self { server, stand_in, ready_after: started.elapsed(), authority, workspace }
    }
}

impl StandIn {
    /// Ends every watch with a 410, so that each kind is listed again.
    pub fn expire_watches(&self) {
        let gone = json!({"type": "ERROR", "object": {"kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}});
        for (_, watch) in std::mem::take(&mut *self.watches.lock()) {
            let _ = watch.blocking_send(format!("{gone}\n"));
        }
    }

    pub fn send_pod_event(&self, change: &str, pod: Value) {
        let watch =
            self.watches.lock().iter().rev().find(|(resource, _)| resource == "pods").map(|(_, watch)| watch.clone());
        let event = json!({"type": change, "object": as_served(pod)});
        watch.expect("a watch on pods").blocking_send(format!("{event}\n")).expect("the watch is open");
    }
}

fn as_served(object: Value) -> Value {
    let mut object = object.with("/metadata/resourceVersion", "1");
    if object["kind"] == "Pod" || object["kind"] == "Namespace" {
        return json!({"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": object["metadata"].take()});
    }
    object
}

async fn answer(State(stand_in): State<Arc<StandIn>>, uri: Uri, headers: HeaderMap) -> Response {
    let resource = uri.path().rsplit('/').next().unwrap_or_default();
    let query: HashMap<_, _> =
        uri.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('=')).collect();
    let wants_metadata =
        headers.get("accept").is_some_and(|accept| accept.to_str().is_ok_and(|it| it.contains("Partial")));
    if resource.contains('.') || (resource == "pods" && !wants_metadata) {
        return StatusCode::NOT_FOUND.into_response();
    }
    if query.contains_key("watch") {
        let (sender, mut events) = mpsc::channel(1024);
        stand_in.watches.lock().push((resource.into(), sender));
        let lines = futures::stream::poll_fn(move |context| {
            events.poll_recv(context).map(|line| line.map(Ok::<_, Infallible>))
        });
        return Body::from_stream(lines).into_response();
    }
    let all = stand_in.lists.get(resource).map_or(&[][..], Vec::as_slice);
    let number = |key| query.get(key).and_then(|text| text.parse::<usize>().ok());
    let start = number("continue").unwrap_or(0);
    let end = all.len().min(start + number("limit").unwrap_or(all.len()));
    let metadata =
        json!({"resourceVersion": "1", "continue": if end < all.len() { end.to_string() } else { String::new() }});
    format!(r#"{{"metadata":{metadata},"items":[{}]}}"#, all[start..end].join(",")).into_response()
}
