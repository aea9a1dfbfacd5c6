//! A throwaway CA, and HTTPS clients that trust it.

use std::{path::PathBuf, time::Duration};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use ureq::{
    Agent,
    tls::{Certificate, RootCerts, TlsConfig, TlsConfigBuilder},
};

use super::workspace::Workspace;

/// A CA for one test.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its key.
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

impl Default for Authority {
    fn default() -> Self {
        Self::new()
    }
}

impl Authority {
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "test-ca");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, new_key()).expect("a CA"))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// For loopback, and for the name that the shipped registration calls.
    pub fn issue(&self) -> Pair {
        let names = ["127.0.0.1", "localhost", "ringfence.ringfence-system.svc"].map(String::from);
        let key = new_key();
        let certificate = CertificateParams::new(names).and_then(|params| params.signed_by(&key, &self.0));
        Pair { certificate: certificate.expect("a certificate").pem(), key: key.serialize_pem() }
    }

    pub fn trust(&self) -> TlsConfigBuilder {
        let root = Certificate::from_der(self.0.der()).to_owned();
        TlsConfig::builder().root_certs(RootCerts::new_with_certs(&[root]))
    }

    pub fn client(&self) -> Agent {
        client(self.trust())
    }
}

impl Pair {
    pub fn write(&self, workspace: &Workspace, name: &str) -> (PathBuf, PathBuf) {
        (workspace.write(&format!("{name}.crt"), &self.certificate), workspace.write(&format!("{name}.key"), &self.key))
    }
}

pub fn new_key() -> KeyPair {
    KeyPair::generate().expect("a key")
}

/// It uses no proxy, and takes a 4xx or 5xx as an answer like any other.
pub fn client(tls: TlsConfigBuilder) -> Agent {
    let config = Agent::config_builder().tls_config(tls.build()).proxy(None).http_status_as_error(false);
    config.timeout_global(Some(Duration::from_secs(120))).build().into()
}
