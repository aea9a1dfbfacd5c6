//! Works out which plain files could be in one cluster.
//!
//! Files are judged together, unless they can't all be applied. `prod/` and `staging/` that both define Deployment
//! `shop` are alternatives: each is judged without the other, and with all that they have in common. A folder with
//! such alternatives is not one cluster but a collection, of overlays or examples, so there every branch that has both
//! selectors and pods is judged apart.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    ffi::OsStr,
    path::PathBuf,
};

use super::{Manifest, walk::folder_of};
use crate::{kinds::Kind, model::ObjectId};

type Identity<'a> = (&'a str, &'a ObjectId);

/// One file that was read as it is.
pub struct File<'a> {
    pub path: PathBuf,
    /// Where its objects are among all the objects.
    pub positions: Vec<usize>,
    /// The namespace that a kustomization above it would move its objects to.
    pub namespace: Option<&'a str>,
}

/// A file or a folder, with all that is under it.
#[derive(Default)]
struct Branch<'a> {
    /// The ways to apply it, each as the positions of its objects.
    sets: Vec<Vec<usize>>,
    identities: HashSet<Identity<'a>>,
    /// The namespaces that kustomizations set for its files.
    namespaces: BTreeSet<&'a str>,
    has_selectors: bool,
    has_pods: bool,
}

/// The positions of the objects of known kinds, in sets that hold no object twice.
pub fn sets(files: &[File<'_>], objects: &[Manifest]) -> Vec<Vec<usize>> {
    let mut sets = branch(files.iter().collect(), 0, objects).sets;
    sets.iter_mut().for_each(|set| set.sort_unstable());
    sets.retain(|set| !set.is_empty());
    sets
}

/// The branch of a folder that is `depth` levels deep, given all the files under it.
fn branch<'a>(files: Vec<&'a File<'a>>, depth: usize, objects: &'a [Manifest]) -> Branch<'a> {
    let (mut own, mut subfolders) = (Vec::new(), BTreeMap::<&OsStr, Vec<&File<'_>>>::new());
    for file in files {
        match folder_of(&file.path).iter().nth(depth) {
            Some(subfolder) => subfolders.entry(subfolder).or_default().push(file),
            None => own.push(Branch::of(file, objects)),
        }
    }
    // A folder's own files are one branch beside its subfolders, as a simple example is beside its variants.
    let mut children = vec![combine(&own, objects)];
    children.extend(subfolders.into_values().map(|files| branch(files, depth + 1, objects)));
    combine(&children, objects)
}

/// Makes groups of the children until each has been whole in one.
fn combine<'a>(children: &[Branch<'a>], objects: &'a [Manifest]) -> Branch<'a> {
    let (mut whole, mut is_done) = (Branch::default(), vec![false; children.len()]);
    let mut seen = HashSet::new();
    let is_a_collection =
        children.iter().filter(|it| it.stands_alone()).flat_map(|it| &it.identities).any(|it| !seen.insert(it));
    while is_done.contains(&false) {
        let (done, waiting): (Vec<usize>, Vec<usize>) = (0..children.len()).partition(|child| is_done[*child]);
        let (mut group, mut ways) = (Group { is_in_a_collection: is_a_collection, ..Group::default() }, 1);
        for child in waiting.into_iter().chain(done) {
            if group.offer(&children[child]) == Joined::Whole && !is_done[child] {
                is_done[child] = true;
                ways = ways.max(children[child].sets.len());
            }
        }
        whole.sets.extend((0..ways).map(|way| group.set(way, objects)));
    }
    for child in children {
        whole.identities.extend(&child.identities);
        whole.namespaces.extend(&child.namespaces);
        whole.has_selectors |= child.has_selectors;
        whole.has_pods |= child.has_pods;
    }
    whole
}

impl<'a> Branch<'a> {
    fn of(file: &File<'a>, objects: &'a [Manifest]) -> Self {
        let known = Vec::from_iter(file.positions.iter().copied().filter(|position| objects[*position].kind.is_some()));
        // Many files repeat a Namespace, and are still applied together.
        let namespaced = || known.iter().map(|it| &objects[*it]).filter(|it| it.kind != Some(Kind::Namespace));
        let selects = |object: &Manifest| object.kind.is_some_and(Kind::is_selecting);
        Self {
            identities: namespaced().filter_map(Manifest::identity).collect(),
            namespaces: file.namespace.into_iter().filter(|_| namespaced().next().is_some()).collect(),
            has_selectors: namespaced().any(selects),
            has_pods: !namespaced().all(selects),
            sets: vec![known],
        }
    }

    /// With only a Job or only a Service, a branch says nothing by itself. It must be meant to replace a part.
    fn stands_alone(&self) -> bool {
        self.has_selectors && self.has_pods
    }
}

/// Branches that are applied together. Where two define one object, the earlier one's counts.
#[derive(Default)]
struct Group<'b, 'a> {
    members: Vec<&'b Branch<'a>>,
    /// For each object, whether a member that stands alone defines it.
    taken: HashMap<Identity<'a>, bool>,
    namespaces: BTreeSet<&'a str>,
    is_in_a_collection: bool,
    has_one_that_stands_alone: bool,
}

#[derive(PartialEq, Eq)]
enum Joined {
    Whole,
    InPart,
    No,
}

impl<'b, 'a> Group<'b, 'a> {
    fn offer(&mut self, branch: &'b Branch<'a>) -> Joined {
        let is_bound_elsewhere = !self.namespaces.is_empty()
            && !branch.namespaces.is_empty()
            && self.namespaces.is_disjoint(&branch.namespaces);
        let is_one_too_many = self.is_in_a_collection && self.has_one_that_stands_alone && branch.stands_alone();
        if is_bound_elsewhere || is_one_too_many || branch.identities.iter().any(|it| self.taken.get(it) == Some(&true))
        {
            return Joined::No;
        }
        let overlaps = branch.identities.iter().any(|identity| self.taken.contains_key(identity));
        self.members.push(branch);
        self.taken.extend(branch.identities.iter().map(|identity| (*identity, branch.stands_alone())));
        self.namespaces.extend(&branch.namespaces);
        self.has_one_that_stands_alone |= branch.stands_alone();
        if overlaps { Joined::InPart } else { Joined::Whole }
    }

    /// One way to apply the group. Trying every combination of its members' ways would take too long.
    fn set(&self, way: usize, objects: &[Manifest]) -> Vec<usize> {
        let sets = self.members.iter().filter_map(|member| member.sets.get(way.checked_rem(member.sets.len())?));
        let (mut positions, mut seen) = (Vec::from_iter(sets.flatten().copied()), HashSet::new());
        positions.retain(|position| {
            let object = &objects[*position];
            object.kind == Some(Kind::Namespace) || object.identity().is_none_or(|identity| seen.insert(identity))
        });
        positions
    }
}
