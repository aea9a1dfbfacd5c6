//! `ringfence serve` with no cluster, and ways to talk to it by hand.

use std::{io::Read, net::TcpStream, process::Command, sync::Arc};

use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::{Value, json};

use super::{
    objects::{Build, cache, review, service},
    pki::Authority,
    server::{self, Server},
    workspace::Workspace,
};

/// A server that has no cluster, with the CA that it is trusted by.
pub struct Standalone {
    pub server: Server,
    pub authority: Authority,
    pub workspace: Workspace,
}

impl Standalone {
    pub fn start(program: &str, prepare: impl FnOnce(&mut Command, &Workspace, &Authority)) -> Self {
        let (workspace, authority) = (Workspace::new(), Authority::new());
        let mut command = server::serve(program, &workspace, &authority, "tls");
        prepare(&mut command, &workspace, &authority);
        Self { server: Server::start(&workspace, &mut command), authority, workspace }
    }

    /// What it decides about [`leaky_review`].
    pub fn decision(&self) -> Value {
        self.server.ask(&self.authority.client(), "/validate?timeout=3s", &leaky_review())["auditAnnotations"]["decision"].take()
    }

    /// A TLS connection that offers one protocol, to write to by hand.
    pub fn connect(&self, protocol: &str) -> rustls::StreamOwned<rustls::ClientConnection, TcpStream> {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(self.authority.pem().as_bytes()).unwrap()).unwrap();
        let builder = rustls::ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let mut config =
            builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots).with_no_client_auth();
        config.alpn_protocols = vec![protocol.into()];
        let mut connection = rustls::ClientConnection::new(Arc::new(config), "localhost".try_into().unwrap()).unwrap();
        let mut socket = TcpStream::connect(self.server.address).unwrap();
        socket.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
        connection.complete_io(&mut socket).unwrap();
        rustls::StreamOwned::new(connection, socket)
    }
}

/// The CREATE of a Service that the default configuration denies.
pub fn leaky_review() -> Value {
    let service = service("alpha", json!({"role": "master"})).owned_by(&cache("alpha"));
    review("demo", &service.annotated("note", "private-text"), None)
}

/// Whatever arrives until the server closes the connection. Fails if it never does.
pub fn read_to_close(mut stream: impl Read) -> String {
    let mut bytes = Vec::new();
    let ended = stream.read_to_end(&mut bytes).map_err(|error| error.kind());
    assert_ne!(ended, Err(std::io::ErrorKind::WouldBlock), "the connection was never closed");
    String::from_utf8_lossy(&bytes).into_owned()
}
