//! What sets the pods of one group apart, packed tightly: a large cluster has 150,000 of them.

use std::cmp::Ordering;

/// What sets one live pod apart from the others of its group.
///
/// It owns its name by default. `Pod<&str>` borrows it from its group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pod<Name = Box<str>> {
    pub name: Name,
    /// What the placeholder in its shape's labels stands for.
    pub number: u32,
    /// The relist that last returned this pod. Pods from older ones are swept.
    pub relist: u16,
    /// A few bits of its UID, to tell it from an earlier pod of the same name. The whole would double its size.
    pub uid_bits: u16,
}

impl<Name> Pod<Name> {
    fn with_name<Other>(&self, name: Other) -> Pod<Other> {
        Pod { name, number: self.number, relist: self.relist, uid_bits: self.uid_bits }
    }
}

impl Pod {
    pub fn borrowed(&self) -> Pod<&str> {
        self.with_name(&*self.name)
    }
}

impl Pod<&str> {
    pub fn into_owned(self) -> Pod {
        self.with_name(self.name.into())
    }
}

/// Pods in the order of their names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct PodList {
    /// All the names, one after another.
    names: String,
    /// In place of its name, each has where that ends in `names`.
    pods: Vec<Pod<u32>>,
}

impl PodList {
    pub fn len(&self) -> usize {
        self.pods.len()
    }

    pub fn get(&self, position: usize) -> Pod<&str> {
        self.pods[position].with_name(&self.names[self.start(position)..self.start(position + 1)])
    }

    /// The same as `get(position).number`, for a search that needs no name.
    pub fn number(&self, position: usize) -> u32 {
        self.pods[position].number
    }

    /// Where the pod of this name is, or else where it would go.
    pub fn position(&self, name: &str) -> Result<usize, usize> {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            match self.get(middle).name.cmp(name) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return Ok(middle),
                Ordering::Greater => high = middle,
            }
        }
        Err(low)
    }

    /// Adds a pod whose name is new, and returns its position.
    pub fn insert(&mut self, pod: Pod<&str>) -> usize {
        let position = self.position(pod.name).unwrap_or_else(|position| position);
        // Most groups are small, and doubling would waste a quarter of the memory for pods.
        if self.pods.len() == self.pods.capacity() {
            self.pods.reserve_exact(1 + self.pods.len() / 8);
        }
        if self.names.len() + pod.name.len() > self.names.capacity() {
            self.names.reserve_exact(pod.name.len().max(self.names.len() / 8));
        }
        let start = self.start(position);
        self.names.insert_str(start, pod.name);
        self.pods.insert(position, pod.with_name(start as u32));
        self.pods[position..].iter_mut().for_each(|later| later.name += pod.name.len() as u32);
        position
    }

    /// Takes a newer state of the pod at this position, which has the same name.
    pub fn refresh(&mut self, position: usize, pod: Pod<&str>) {
        self.pods[position] = pod.with_name(self.pods[position].name);
    }

    pub fn remove(&mut self, position: usize) {
        let length = self.names.drain(self.start(position)..self.start(position + 1)).as_str().len();
        self.pods.remove(position);
        self.pods[position..].iter_mut().for_each(|later| later.name -= length as u32);
    }

    fn start(&self, position: usize) -> usize {
        position.checked_sub(1).map_or(0, |previous| self.pods[previous].name as usize)
    }
}
