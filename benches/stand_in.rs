//! An API server that serves fixed lists, for sizes that a real one would take too long to load.

use std::{collections::HashMap, convert::Infallible, path::PathBuf, sync::Arc, thread, time::Duration};

use axum::{
    Json, Router,
    body::Body,
    extract::State,
    response::{IntoResponse, Response},
};
use http::{StatusCode, Uri};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{sync::mpsc, time::timeout};

use crate::support::{
    objects::{self, Build},
    workspace::Workspace,
};

const MONITORS: &str = "monitoring.coreos.com";
const BOOKMARK_EVERY: Duration = Duration::from_secs(60);

pub struct StandIn {
    url: String,
    /// Each object's JSON by its resource, made beforehand so that a list costs this process little.
    lists: HashMap<String, Vec<String>>,
    watches: Mutex<Vec<(String, mpsc::Sender<String>)>>,
}

impl StandIn {
    /// It serves every object as it is given here, whatever a request asks for.
    pub fn start(all: impl Iterator<Item = Value>) -> Arc<Self> {
        let mut lists: HashMap<String, Vec<String>> = HashMap::new();
        for object in all {
            let resource = objects::collection(&object).rsplit('/').next().unwrap_or_default().to_owned();
            lists.entry(resource).or_default().push(object.with("/metadata/resourceVersion", "1").to_string());
        }
        let listener = std::net::TcpListener::bind("127.0.0.1:0").expect("a port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let stand_in = Arc::new(Self { url, lists, watches: Mutex::default() });
        let router = Router::new().fallback(answer).with_state(stand_in.clone());
        thread::spawn(move || {
            listener.set_nonblocking(true)?;
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await })
        });
        stand_in
    }

    pub fn write_kubeconfig(&self, workspace: &Workspace) -> PathBuf {
        let kubeconfig = json!({
            "current-context": "c", "clusters": [{"name": "c", "cluster": {"server": self.url}}],
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        });
        workspace.write("kubeconfig", kubeconfig.to_string())
    }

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
        let event = json!({"type": change, "object": as_watched(pod).with("/metadata/resourceVersion", "1")});
        watch.expect("a watch on pods").blocking_send(format!("{event}\n")).expect("the watch is open");
    }
}

/// The object as the server asks for it: of a pod, that is the metadata alone.
pub fn as_watched(mut object: Value) -> Value {
    if object["kind"] == "Pod" {
        return json!({"apiVersion": "v1", "kind": "Pod", "metadata": object["metadata"].take()});
    }
    object
}

async fn answer(State(stand_in): State<Arc<StandIn>>, uri: Uri) -> Response {
    let version = json!({"groupVersion": format!("{MONITORS}/v1"), "version": "v1"});
    match Vec::from_iter(uri.path().split('/').skip(1))[..] {
        ["apis", MONITORS] => Json(json!({"name": MONITORS, "versions": [version]})).into_response(),
        ["apis", MONITORS, "v1"] => {
            let served = ["podmonitors", "servicemonitors"]
                .map(|name| json!({"name": name, "singularName": "", "kind": "", "namespaced": true, "verbs": []}));
            Json(json!({"groupVersion": version["groupVersion"], "resources": served})).into_response()
        }
        ["api", _, resource] | ["apis", _, _, resource] => collection(&stand_in, resource, &uri),
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

/// Answers a list or a watch of all namespaces.
fn collection(stand_in: &StandIn, resource: &str, uri: &Uri) -> Response {
    let query: HashMap<_, _> =
        uri.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('=')).collect();
    if query.contains_key("watch") {
        let (sender, events) = mpsc::channel(1024);
        stand_in.watches.lock().push((resource.into(), sender));
        // A watch that stays silent is taken for dead.
        let bookmark = r#"{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"1"}}}"#;
        let lines = futures::stream::unfold(events, move |mut events| async move {
            let line = timeout(BOOKMARK_EVERY, events.recv()).await.unwrap_or_else(|_| Some(format!("{bookmark}\n")));
            Some((Ok::<_, Infallible>(line?), events))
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
