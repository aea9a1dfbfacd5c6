//! The ports that pods declare, and those that a Service sends traffic to.

use std::fmt;

use compact_str::CompactString;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    Text,
    json::{List, from_raw},
    object::Spec,
};

/// A port that a container declares. It may listen on others too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Port {
    /// Empty if it has none.
    pub name: CompactString,
    pub number: u16,
    protocol: Protocol,
}

/// Where one port of a Service sends its traffic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetPort {
    pub target: Target,
    protocol: Protocol,
}

/// The value of a `targetPort`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged)]
pub enum Target {
    /// Every selected pod gets traffic on this port, whether it listens there or not.
    Number(u16),
    /// Only the selected pods that declare a port of this name get traffic.
    Name(CompactString),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Protocol {
    #[default]
    Tcp,
    Udp,
    Sctp,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Container<'a> {
    ports: List<ContainerPort>,
    restart_policy: Text<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ContainerPort {
    name: Option<CompactString>,
    container_port: u16,
    protocol: Option<Protocol>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ServicePort {
    port: u16,
    target_port: Option<Target>,
    protocol: Option<Protocol>,
}

/// The ports of a pod's containers and sidecars, or `None` if its containers are not there or can't be read.
pub(super) fn declared(containers: Option<&RawValue>, init_containers: Option<&RawValue>) -> Option<Box<[Port]>> {
    let containers: List<Container<'_>> = from_raw(containers?)?;
    let init_containers: List<Container<'_>> = init_containers.map_or(Some(List::default()), from_raw)?;
    let sidecars = init_containers.iter().filter(|container| &*container.restart_policy == "Always");
    let ports = containers.iter().chain(sidecars).flat_map(|container| container.ports.iter()).map(|port| Port {
        name: port.name.clone().unwrap_or_default(),
        number: port.container_port,
        protocol: port.protocol.unwrap_or_default(),
    });
    Some(ports.collect())
}

impl TargetPort {
    /// The targets of a Service's ports. There are none if they can't be read.
    pub fn all(spec: &Spec<'_>) -> Box<[Self]> {
        let ports: List<ServicePort> = spec.ports.and_then(from_raw).unwrap_or_default();
        let targets = ports.iter().map(|port| {
            let is_set = |target: &Target| *target != Target::Number(0) && *target != Target::Name("".into());
            let target = port.target_port.clone().filter(is_set).unwrap_or(Target::Number(port.port));
            Self { target, protocol: port.protocol.unwrap_or_default() }
        });
        targets.collect()
    }

    /// The same port of the Service, with this name as its target.
    pub fn by_name(&self, name: &str) -> Self {
        Self { target: Target::Name(name.into()), protocol: self.protocol }
    }

    pub fn is_named(&self) -> bool {
        matches!(self.target, Target::Name(_))
    }

    /// Whether this declared port is the target. Kubernetes looks at the protocol only when it resolves a name.
    pub fn is(&self, port: &Port) -> bool {
        match &self.target {
            Target::Number(number) => port.number == *number,
            Target::Name(name) => port.name == *name && port.protocol == self.protocol,
        }
    }
}

impl fmt::Display for TargetPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.target {
            Target::Number(number) => number.fmt(f)?,
            Target::Name(name) => name.fmt(f)?,
        }
        match self.protocol {
            Protocol::Tcp => Ok(()),
            Protocol::Udp => f.write_str("/UDP"),
            Protocol::Sctp => f.write_str("/SCTP"),
        }
    }
}
