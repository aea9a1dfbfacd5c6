//! Small servers on Ringfence's own stack: tokio on one thread, rustls, hyper and axum.

use std::{env, process::Command, sync::Arc};

use axum::{Json, Router, body::Bytes, routing::post};
use base64::{Engine, prelude::BASE64_STANDARD};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto,
    service::TowerToHyperService,
};
use json_patch::{AddOperation, Patch, PatchOperation, jsonptr::PointerBuf};
use kube::core::{
    DynamicObject, ResourceExt,
    admission::{AdmissionRequest, AdmissionResponse, AdmissionReview},
};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde::Deserialize;
use serde_json::json;
use tokio::net::TcpListener;

use crate::support::{pki::Authority, server::Server, workspace::Workspace};

const INJECTED: &str = "ringfence/injected";
/// This does what Ringfence does to a new Deployment that is named `web`.
const LABEL_WEB: &str = concat!(
    r#"[{"op":"add","path":"/spec/template/metadata/labels/owner.ringfence~1deployment.apps","value":"web"},"#,
    r#"{"op":"add","path":"/metadata/annotations","value":{"ringfence/injected":"owner.ringfence/deployment.apps"}}]"#,
);

/// The least that any webhook must do.
fn echo_the_uid(body: &[u8], more_fields: &str) -> Vec<u8> {
    #[derive(Deserialize)]
    struct Review<'a> {
        #[serde(borrow)]
        request: Request<'a>,
    }
    #[derive(Deserialize)]
    struct Request<'a> {
        uid: &'a str,
    }
    let uid = serde_json::from_slice::<Review<'_>>(body).expect("a review").request.uid;
    format!(
        r#"{{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{{"uid":"{uid}","allowed":true{more_fields}}}}}"#
    )
    .into()
}

/// Restores a Deployment's labels through kube's admission types.
fn restore(review: AdmissionReview<DynamicObject>) -> Json<AdmissionReview<DynamicObject>> {
    let request: AdmissionRequest<DynamicObject> = review.try_into().expect("a request");
    let mut operations = Vec::new();
    if let (Some(object), Some(old)) = (&request.object, &request.old_object)
        && let Some(listed) = old.annotations().get(INJECTED)
    {
        let mut add = |path: &[&str], value| {
            operations
                .push(PatchOperation::Add(AddOperation { path: PointerBuf::from_tokens(path.iter().copied()), value }));
        };
        let [sent, stored] = [object, old].map(|it| &it.data["spec"]["template"]["metadata"]["labels"]);
        for key in listed.split(',').filter(|key| sent[key] != stored[key]) {
            add(&["spec", "template", "metadata", "labels", key], stored[key].clone());
        }
        if object.annotations().get(INJECTED) != Some(listed) {
            add(&["metadata", "annotations", INJECTED], listed.as_str().into());
        }
    }
    let mut response = AdmissionResponse::from(&request);
    if !operations.is_empty() {
        response = response.with_patch(Patch(operations)).expect("a patch");
    }
    Json(response.into_review())
}

/// Runs the baseline of this name in a process of its own.
pub fn start(name: &str, workspace: &Workspace, authority: &Authority) -> Server {
    let (certificate, key) = authority.issue().write(workspace, name);
    let mut command = Command::new(env::current_exe().expect("this program's path"));
    Server::listening(workspace.spawn(command.args(["baseline", name]).arg(certificate).arg(key)))
}

/// Takes `floor`, `fixed-patch`, `usual` or `lean`, a certificate and a key. It announces its ports as Ringfence does.
pub fn serve(arguments: &[String]) -> ! {
    let chain = vec![CertificateDer::from_pem_file(&arguments[1]).expect("a certificate")];
    let key = PrivateKeyDer::from_pem_file(&arguments[2]).expect("a key");
    let builder = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = builder
        .with_safe_default_protocol_versions()
        .and_then(|it| it.with_no_client_auth().with_single_cert(chain, key));
    let mut config = config.expect("a TLS configuration");
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let route = match arguments[0].as_str() {
        "floor" => post(async |body: Bytes| ([("content-type", "application/json")], echo_the_uid(&body, ""))),
        "fixed-patch" => {
            let patch = format!(r#","patchType":"JSONPatch","patch":"{}""#, BASE64_STANDARD.encode(LABEL_WEB));
            let patch: &str = patch.leak();
            post(async move |body: Bytes| ([("content-type", "application/json")], echo_the_uid(&body, patch)))
        }
        "usual" => post(async |Json(review)| restore(review)),
        // axum's extractor tracks the path for its error messages, which has a cost.
        _ => post(async |body: Bytes| restore(serde_json::from_slice(&body).expect("a review"))),
    };
    let router = Router::new().route("/mutate", route);

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
    runtime.block_on(async {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a port");
        let address = listener.local_addr().expect("an address");
        println!("{}", json!({"message": "listening", "listen": address, "admin_listen": address}));
        loop {
            let (stream, _) = listener.accept().await.expect("a connection");
            let _ = stream.set_nodelay(true);
            let (acceptor, service) = (acceptor.clone(), TowerToHyperService::new(router.clone()));
            tokio::spawn(async move {
                let stream = TokioIo::new(acceptor.accept(stream).await.ok()?);
                auto::Builder::new(TokioExecutor::new()).serve_connection(stream, service).await.ok()
            });
        }
    })
}
