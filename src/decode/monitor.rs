//! The fields of a monitor, besides its selector.

use compact_str::CompactString;
use serde::Deserialize;
use serde_json::Result;

use super::{
    Object, PortRef, Text,
    json::{List, loose},
    paths::at,
};
use crate::{kinds::Kind, labels::LabelSet};

/// A monitor of any kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Monitor {
    /// Its own labels, which a Prometheus selects it by.
    pub labels: LabelSet,
    /// One for each of its endpoints. There are none if those can't be read.
    pub ports: Box<[ScrapedPort]>,
    /// It may scrape fewer targets than its ports give, since a relabelling keeps or drops some.
    pub filters_its_targets: bool,
}

/// The port that one endpoint scrapes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ScrapedPort {
    /// The Service's port of this name.
    OfService(CompactString),
    /// One that a container must declare, whether a Service lists it or not.
    Declared(PortRef),
    /// Every port.
    Any,
    /// It is a pattern or a placeholder, or it need not be declared.
    Unknown,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a", expecting = "a map")]
struct Endpoint<'a> {
    port: Option<PortRef>,
    port_number: Option<PortRef>,
    target_port: Option<PortRef>,
    relabelings: List<Relabelling<'a>>,
    relabel_configs: List<Relabelling<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a", expecting = "a map")]
struct Relabelling<'a> {
    #[serde(deserialize_with = "loose")]
    action: Text<'a>,
}

impl Monitor {
    pub(super) fn decode(kind: Kind, object: &Object<'_>, json: &str) -> Result<Self> {
        let endpoints: List<Endpoint<'_>> = match at(json, kind.endpoints_path()) {
            Err(error) if kind.is_read_by_path() => return Err(error),
            endpoints => endpoints.unwrap_or_default().unwrap_or_default(),
        };
        // In this role, VictoriaMetrics scrapes each Service's own address, and no pod.
        let role = at::<Text<'_>>(json, "spec.discoveryRole").unwrap_or_default().unwrap_or_default();
        let scrapes_no_pod = &*role == "service";
        let port = |endpoint: &Endpoint<'_>| match endpoint.port(kind) {
            ScrapedPort::Declared(_) if scrapes_no_pod => ScrapedPort::Unknown,
            port => port,
        };
        Ok(Self {
            labels: object.labels().iter().collect(),
            ports: endpoints.iter().map(port).collect(),
            filters_its_targets: scrapes_no_pod || endpoints.iter().any(Endpoint::filters),
        })
    }
}

impl Endpoint<'_> {
    fn port(&self, kind: Kind) -> ScrapedPort {
        let is_set = |target: &&PortRef| **target != PortRef::Number(0) && **target != PortRef::Name("".into());
        let [port, number, target] =
            [&self.port, &self.port_number, &self.target_port].map(|it| it.as_ref().filter(is_set));
        // Each operator writes the value into a regular expression as it is.
        let is_a_pattern = |name: &str| !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        match (port, number.or(target)) {
            (Some(PortRef::Name(name)), _) | (None, Some(PortRef::Name(name))) if is_a_pattern(name) => {
                ScrapedPort::Unknown
            }
            // GKE scrapes a number whether it is declared or not, and the other kinds take none here.
            (Some(PortRef::Number(_)), _) => ScrapedPort::Unknown,
            (Some(PortRef::Name(name)), _) if kind.selectors().iter().any(|at| at.selects == Kind::Service) => {
                ScrapedPort::OfService(name.clone())
            }
            (Some(target), _) | (None, Some(target)) => ScrapedPort::Declared(target.clone()),
            (None, None) => ScrapedPort::Any,
        }
    }

    fn filters(&self) -> bool {
        let mut actions =
            self.relabelings.iter().chain(&*self.relabel_configs).map(|it| it.action.to_ascii_lowercase());
        actions.any(|action| action.starts_with("keep") || action.starts_with("drop"))
    }
}
