//! API servers that one test at a time has to itself. Starting one costs more than most tests do, so they are used again.

use std::{collections::BTreeSet, fs, ops::Deref, sync::LazyLock, thread};

use parking_lot::{Condvar, Mutex};

use crate::prelude::*;

/// The places that no test has. Each is `None` until a test has started its server.
static FREE: LazyLock<Mutex<Vec<Option<Spare>>>> = LazyLock::new(|| Mutex::new(vec![None, None, None]));
static RETURNED: Condvar = Condvar::new();

struct Spare {
    cluster: ControlPlane,
    /// The prefix and the name of each built-in resource that can be deleted. Custom objects go with their CRD.
    resources: Vec<(String, String)>,
    /// The paths of the objects that it started with.
    own_objects: BTreeSet<String>,
}

/// An API server with no controllers and no CRDs. What the test has made is deleted when this is dropped.
pub struct Lent(Option<Spare>);

impl Lent {
    pub fn wait() -> Self {
        let mut free = FREE.lock();
        RETURNED.wait_while(&mut free, |free| free.is_empty());
        let mut lent = Self(free.pop().flatten());
        drop(free);
        lent.0.get_or_insert_with(Spare::start);
        lent
    }
}

impl Deref for Lent {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.0.as_ref().unwrap().cluster
    }
}

impl Drop for Lent {
    /// The server of a test that has failed may be in any state, so the next test starts another.
    fn drop(&mut self) {
        let spare = self.0.take().filter(|_| !thread::panicking());
        // On a thread, so that the place is given back even if this fails.
        let emptied = thread::spawn(|| spare.inspect(Spare::empty)).join();
        let is_emptied = emptied.is_ok();
        FREE.lock().push(emptied.unwrap_or_default());
        RETURNED.notify_one();
        assert!(is_emptied, "cannot delete what the test has made");
    }
}

impl Spare {
    fn start() -> Self {
        let cluster = ControlPlane::api_server_only(&[]);
        let mut spare = Self { resources: deletable_resources(&cluster), own_objects: BTreeSet::new(), cluster };
        spare.own_objects = spare.objects();
        spare
    }

    fn empty(&self) {
        let delete_all = || {
            let made = Vec::from_iter(self.objects().difference(&self.own_objects).cloned());
            made.iter().for_each(|path| self.delete(path));
            made
        };
        eventually(delete_all, Vec::<String>::new());
        // kubectl and helm remember which kinds there were.
        let _ = fs::remove_dir_all(self.cluster.workspace.path("home"));
    }

    /// There is no garbage collector, kubelet or namespace controller to finish a deletion.
    fn delete(&self, path: &str) {
        let at_once = format!("{path}?propagationPolicy=Background&gracePeriodSeconds=0");
        self.cluster.request("DELETE", &at_once, "").unwrap();
        if path.strip_prefix("/api/v1/namespaces/").is_some_and(|rest| !rest.contains('/')) {
            let ending = self.cluster.read(path).with("/spec/finalizers", json!([]));
            self.cluster.answer_to("PUT", &format!("{path}/finalize"), &ending);
        }
    }

    /// The path of each object, but for those that the API server keeps for itself in `kube-system`.
    fn objects(&self) -> BTreeSet<String> {
        let mut paths = BTreeSet::new();
        for (prefix, resource) in &self.resources {
            let list = wait_for(resource, || {
                let (status, body) = self.cluster.request("GET", &format!("{prefix}/{resource}"), "").unwrap();
                (status == 200).then(|| serde_json::from_str::<Value>(&body).unwrap())
            });
            for object in items(&list).iter().filter(|object| object["metadata"]["namespace"] != "kube-system") {
                let namespace = object["metadata"]["namespace"].as_str();
                let scope = namespace.map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
                paths.insert(format!("{prefix}{scope}/{resource}/{}", name(object)));
            }
        }
        paths
    }
}

fn deletable_resources(cluster: &ControlPlane) -> Vec<(String, String)> {
    let groups = cluster.read("/apis")["groups"].take();
    let versions = groups.as_array().unwrap().iter().flat_map(|group| group["versions"].as_array().unwrap());
    let prefixes = versions.map(|version| format!("/apis/{}", version["groupVersion"].as_str().unwrap()));
    let mut found = Vec::new();
    for prefix in prefixes.chain(["/api/v1".into()]) {
        for resource in cluster.read(&prefix)["resources"].as_array().unwrap() {
            let verbs = resource["verbs"].as_array().unwrap();
            if verbs.contains(&json!("list")) && verbs.contains(&json!("delete")) {
                found.push((prefix.clone(), resource["name"].as_str().unwrap().into()));
            }
        }
    }
    found
}
