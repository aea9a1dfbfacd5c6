//! The ports that a Service's matches declare.

use std::collections::BTreeMap;

use super::{Match, MatchSet};
use crate::{
    decode::{Port, TargetPort},
    model::{ObjectId, Target},
};

/// The selected pods of one workload, or one group of pods that have no template.
pub struct Endpoint<'s, 'a> {
    /// The workload, or the first of the pods.
    pub id: ObjectId<&'a str>,
    /// Its template and its pods, as far as they are selected. There is at least one.
    pub matches: Vec<&'s Match<'a>>,
    /// `None` if they are unknown.
    pub ports: Option<Vec<&'a Port>>,
    /// It has live pods, and none of them was read. A webhook may have given them ports that their template lacks.
    pub has_unread_pods: bool,
}

impl<'a> Endpoint<'_, 'a> {
    pub fn declares(&self, target: &TargetPort) -> bool {
        self.ports.iter().flatten().any(|port| target.is(port))
    }

    pub fn has_no_ports(&self) -> bool {
        self.ports.as_ref().is_some_and(Vec::is_empty)
    }

    pub fn is_a_server(&self) -> bool {
        self.matches.iter().all(|selected| selected.is_a_server())
    }
}

impl<'a> MatchSet<'a> {
    /// The matches by workload, each with the ports of its template and its pods together. A webhook may have added a
    /// sidecar to the pods, and a rollout may have changed the template.
    pub fn endpoints(&self) -> Vec<Endpoint<'_, 'a>> {
        let mut endpoints = BTreeMap::new();
        for selected in &self.selected {
            let id = selected.endpoint_id();
            let endpoint = endpoints.entry(id).or_insert(Endpoint {
                id,
                matches: Vec::new(),
                ports: None,
                has_unread_pods: false,
            });
            endpoint.matches.push(selected);
            for ports in self.ports_of(selected) {
                endpoint.ports.get_or_insert_default().extend(ports);
            }
        }
        for endpoint in endpoints.values_mut() {
            let mut live = endpoint.matches.iter().filter(|selected| selected.is_live()).peekable();
            endpoint.has_unread_pods = live.peek().is_some() && live.all(|selected| self.own_ports(selected).is_none());
        }
        endpoints.into_values().collect()
    }

    /// Whether the subject sends clients to these pods. Only a Service's named ports can keep them away.
    pub fn sends_clients_to(&self, selected: &Match<'a>) -> bool {
        let Some(service) = self.subject.as_service() else { return true };
        let ports = self.ports_of(selected);
        ports.is_empty() || service.sends_clients_to(&Vec::from_iter(ports.into_iter().flatten()))
    }

    /// Whether these are several pods of a crowd that have no template. The server reads the ports of just one of
    /// those, and the others may have more.
    pub fn has_unread_ports(&self, selected: &Match<'a>) -> bool {
        let Target::Pods(group) = selected.target else { return false };
        group.is_a_crowd()
            && group.shape.ports.is_none()
            && self.template_ports(selected).is_none()
            && group.selected_by(&self.subject.main.selector).nth(1).is_some()
    }

    /// The lists of ports that are known for a match: its own, and for live pods their template's.
    fn ports_of(&self, selected: &Match<'a>) -> Vec<&'a [Port]> {
        self.own_ports(selected).into_iter().chain(self.template_ports(selected)).collect()
    }

    /// The ports of a template, or those that live pods really have.
    pub fn own_ports(&self, selected: &Match<'a>) -> Option<&'a [Port]> {
        match selected.target {
            Target::Template(_, template) => template.ports.as_deref(),
            Target::Pods(group) => {
                let read = || self.context.pod_ports.get(selected.id().name).map(|ports| &**ports);
                group.shape.ports.as_deref().or_else(read)
            }
            Target::Service(..) => None,
        }
    }

    /// The ports of the nearest template above live pods. A Deployment's ReplicaSet has none of its own in the index.
    fn template_ports(&self, selected: &Match<'a>) -> Option<&'a [Port]> {
        let Target::Pods(_) = selected.target else { return None };
        let makers = selected.chain.owners.iter().map_while(|owner| self.context.view.workload_by_id(*owner));
        makers.flat_map(|workload| &workload.templates).next()?.ports.as_deref()
    }
}

impl<'a> Match<'a> {
    /// What its ports are told under. An operator's pods share an owner but not their ports, so each group stands
    /// alone.
    pub fn endpoint_id(&self) -> ObjectId<&'a str> {
        if self.maker().is_some() { self.source() } else { self.id() }
    }
}
