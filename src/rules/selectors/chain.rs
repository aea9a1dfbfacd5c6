//! A pod's owners, followed up as far as the namespace's objects go.

use std::fmt;

use crate::model::{Kind, Lineage, Member, Owner, Release, View};

/// Real chains have a handful of links.
const MAX_LINKS: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Chain<'a> {
    /// The nearest first.
    pub owners: Vec<Link<'a>>,
    /// The release of the object at the top.
    pub release: Option<&'a Release>,
    /// It ends at a pod or workload that is not in view, and may go on above.
    pub broken: bool,
}

impl<'a> Chain<'a> {
    pub fn of(member: Member<'a>, view: &'a dyn View) -> Self {
        let mut chain = Self::default();
        if let Member::Template(workload, _) = member {
            chain.owners.push(Link { group: workload.kind.group(), kind: workload.kind.name(), name: &workload.name });
        }
        let followed = chain.owners.len();
        chain.extend(member.lineage());
        chain.follow(followed, view)
    }

    /// The owner, and whatever owns it.
    pub fn above(owner: &'a Owner, view: &'a dyn View) -> Self {
        Self { owners: vec![owner.into()], ..Self::default() }.follow(0, view)
    }

    pub fn has(&self, owner: Link<'_>) -> bool {
        self.owners.iter().any(|link| link.is(owner))
    }

    /// Whether both have some owner or their release in common.
    pub fn meets(&self, other: &Chain<'_>) -> bool {
        self.release.zip(other.release).is_some_and(|(one, other)| one.name == other.name)
            || self.owners.iter().any(|owner| other.has(*owner))
    }

    fn follow(mut self, mut next: usize, view: &'a dyn View) -> Self {
        while let Some(owner) = self.owners.get(next) {
            next += 1;
            let lineage = match owner.known_kind() {
                Some(Kind::Pod) => view.pod(owner.name).map(|group| &group.shape.lineage),
                Some(kind) if kind.is_workload() => view.workload(kind, owner.name).map(|workload| &workload.lineage),
                _ => continue,
            };
            match lineage {
                Some(lineage) => self.extend(lineage),
                None => self.broken = true,
            }
        }
        self
    }

    fn extend(&mut self, lineage: &'a Lineage) {
        if let Lineage::Release(release) = lineage {
            self.release.get_or_insert(release);
        }
        for owner in lineage.references() {
            if self.owners.len() == MAX_LINKS {
                self.broken = true;
            } else if !self.has(owner.into()) {
                self.owners.push(owner.into());
            }
        }
    }
}

/// An [`Owner`] that borrows its parts, so that a workload can be one as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
}

impl Link<'_> {
    pub fn is(self, other: Link<'_>) -> bool {
        self.name == other.name && self.has_kind_of(other)
    }

    pub fn has_kind_of(self, other: Link<'_>) -> bool {
        self.group == other.group && self.kind.eq_ignore_ascii_case(other.kind)
    }

    pub fn known_kind(self) -> Option<Kind> {
        Kind::find(self.group, self.kind)
    }

    /// Whether a CustomResourceDefinition defines its kind. Their groups must have a dot.
    pub fn is_custom(self) -> bool {
        self.group.contains('.')
    }
}

impl<'a> From<&'a Owner> for Link<'a> {
    fn from(owner: &'a Owner) -> Self {
        Self { group: &owner.group, kind: &owner.kind, name: &owner.name }
    }
}

impl fmt::Display for Link<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}
