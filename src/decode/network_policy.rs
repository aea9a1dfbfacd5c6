//! The rules of a NetworkPolicy, besides their peers' selectors.

use serde::{Deserialize, de::IgnoredAny};

use super::{FieldPath, Port, PortRef, SelectorField, Text, json::List, paths::at, ports::Protocol};
use crate::kinds::Effect;

/// What a NetworkPolicy lets through.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PolicyRules {
    pub ports: Box<[OpenPort]>,
    /// For ingress and egress: whether it admits every peer, by a rule or because `policyTypes` leaves that out.
    pub is_open: [bool; 2],
}

/// A port that a rule lets through.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OpenPort {
    pub path: FieldPath,
    pub is_ingress: bool,
    /// `None` for every port of its protocol.
    pub port: Option<PortRef>,
    /// The last of a range.
    pub end: Option<u16>,
    pub protocol: Protocol,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
struct Spec<'a> {
    policy_types: List<Text<'a>>,
    ingress: List<Option<Rule>>,
    egress: List<Option<Rule>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rule {
    from: List<Peer>,
    to: List<Peer>,
    ports: List<WrittenPort>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Peer {
    pod_selector: Option<IgnoredAny>,
    namespace_selector: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WrittenPort {
    port: Option<PortRef>,
    end_port: Option<u16>,
    protocol: Option<Protocol>,
}

impl PolicyRules {
    /// Also takes out the peers of a direction that `policyTypes` leaves out, since those have no effect.
    pub(super) fn decode(json: &str, peers: &mut Vec<SelectorField>) -> Self {
        let Ok(spec) = at::<Spec<'_>>(json, "spec").map(Option::unwrap_or_default) else { return Self::default() };
        let (mut ports, mut is_open) = (Vec::new(), [true; 2]);
        let directions =
            [("Ingress", Effect::IngressPeers, &spec.ingress), ("Egress", Effect::EgressPeers, &spec.egress)];
        for ((name, effect, rules), is_open) in directions.into_iter().zip(&mut is_open) {
            let is_ingress = effect == Effect::IngressPeers;
            let by_default = spec.policy_types.is_empty() && (is_ingress || !rules.is_empty());
            if !by_default && spec.policy_types.iter().all(|it| &**it != name) {
                peers.retain(|peer| peer.effect != effect);
                continue;
            }
            let mut for_everyone =
                rules.iter().filter(|rule| rule.as_ref().is_none_or(|it| it.from.len() + it.to.len() == 0));
            *is_open = for_everyone.clone().next().is_some();
            // No port can be wrong where all are open, or where some of the destinations are outside the cluster.
            if for_everyone.any(|rule| rule.as_ref().is_none_or(|it| it.ports.is_empty())) {
                continue;
            }
            let is_of_pods = |peer: &Peer| peer.pod_selector.is_some() || peer.namespace_selector.is_some();
            for (position, rule) in rules.iter().enumerate() {
                let Some(rule) = rule.as_ref().filter(|rule| rule.to.iter().all(is_of_pods)) else { continue };
                ports.extend(rule.ports.iter().enumerate().map(|(number, written)| OpenPort {
                    path: format!("spec.{}[{position}].ports[{number}]", name.to_ascii_lowercase()).into(),
                    is_ingress,
                    port: written.port.clone(),
                    end: written.end_port,
                    protocol: written.protocol.unwrap_or_default(),
                }));
            }
        }
        Self { ports: ports.into(), is_open }
    }
}

impl OpenPort {
    /// Whether it lets through this port of a pod.
    pub fn admits(&self, port: &Port) -> bool {
        self.protocol == port.protocol
            && match &self.port {
                None => true,
                Some(PortRef::Number(first)) => (*first..=self.end.unwrap_or(*first)).contains(&port.number),
                Some(named) => named.names(port),
            }
    }
}
