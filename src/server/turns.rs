//! Lends something scarce, such as threads or memory, to the namespaces in turn, so that a busy one keeps no other waiting.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The API server writes a request's namespace ahead of its user and its objects.
const NAMESPACE_IS_WITHIN: usize = 4 << 10;

/// An amount to share out, of which one namespace can hold only a part.
///
/// A review queues for the whole only once it is within its namespace's part, and queues are fair. So the namespaces take
/// turns. Whoever stops waiting leaves the queue.
pub struct Turns {
    whole: Arc<Semaphore>,
    part: usize,
    /// A namespace has one for as long as one of its reviews waits or runs.
    parts: Mutex<HashMap<String, Weak<Semaphore>>>,
}

/// The right to an amount, until this is dropped.
pub struct Turn {
    _permits: [OwnedSemaphorePermit; 2],
}

impl Turns {
    pub fn new(whole: usize, part: usize) -> Self {
        Self { whole: Arc::new(Semaphore::new(whole)), part, parts: Mutex::default() }
    }

    pub async fn wait(&self, namespace: &str, amount: usize) -> Option<Turn> {
        let amount = amount.min(self.part).try_into().ok()?;
        let of_its_part = self.part_of(namespace).acquire_many_owned(amount).await.ok()?;
        Some(Turn { _permits: [of_its_part, self.whole.clone().acquire_many_owned(amount).await.ok()?] })
    }

    /// `None` if it would have to wait.
    pub fn take(&self, namespace: &str, amount: usize) -> Option<Turn> {
        let amount = amount.min(self.part).try_into().ok()?;
        let of_its_part = self.part_of(namespace).try_acquire_many_owned(amount).ok()?;
        Some(Turn { _permits: [of_its_part, self.whole.clone().try_acquire_many_owned(amount).ok()?] })
    }

    fn part_of(&self, namespace: &str) -> Arc<Semaphore> {
        let mut parts = self.parts.lock();
        parts.get(namespace).and_then(Weak::upgrade).unwrap_or_else(|| {
            parts.retain(|_, part| part.strong_count() > 0);
            let part = Arc::new(Semaphore::new(self.part));
            parts.insert(namespace.into(), Arc::downgrade(&part));
            part
        })
    }
}

/// The namespace whose turn a review must wait for. Decoding it is part of the work, so this goes by its text.
pub fn namespace_in(body: &[u8]) -> String {
    const KEY: &[u8] = b"\"namespace\":";
    let opening = &body[..body.len().min(NAMESPACE_IS_WITHIN)];
    let Some(key_at) = opening.windows(KEY.len()).position(|bytes| bytes == KEY) else { return String::new() };
    // A name that is cut short could be that of another namespace.
    match Vec::from_iter(opening[key_at + KEY.len()..].splitn(3, |byte| *byte == b'"'))[..] {
        [_, name, _] => String::from_utf8_lossy(name).into(),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, poll};
    use ringfence_test_support::project_file;
    use serde_json::Value;

    use super::*;

    #[tokio::test]
    async fn a_namespace_goes_before_the_backlog_of_another_and_whoever_leaves_gives_up_their_place() {
        let turns = Turns::new(1, 1);
        let running = turns.wait("busy", 1).await;
        let [mut left, mut backlog, mut other] = ["busy", "busy", "quiet"].map(|it| Box::pin(turns.wait(it, 1)));
        for waiting in [&mut left, &mut backlog, &mut other] {
            assert!(poll!(waiting).is_pending());
        }
        drop((running, left));
        assert!(poll!(&mut backlog).is_pending());
        drop(other.now_or_never().unwrap());
        assert!(backlog.now_or_never().is_some());
    }

    #[test]
    fn a_namespace_that_has_its_part_is_refused_and_no_other_is() {
        let turns = Turns::new(20, 10);
        let _held = turns.take("busy", 1000).unwrap();
        assert!(turns.take("busy", 1).is_none() && turns.take("quiet", 10).is_some());
    }

    #[test]
    fn the_namespace_is_found_in_what_an_api_server_sends() {
        for path in std::fs::read_dir(project_file("tests/data/reviews")).unwrap().map(|entry| entry.unwrap().path()) {
            let body = std::fs::read(path).unwrap();
            assert_eq!(serde_json::from_slice::<Value>(&body).unwrap()["request"]["namespace"], namespace_in(&body));
        }
    }

    #[test]
    fn a_body_that_is_cut_anywhere_names_its_own_namespace_or_none() {
        let body = br#"{"name":"\"namespace\":\"other\"","namespace":"team-a","operation":"CREATE"}"#;
        let mut found = Vec::from_iter((0..body.len()).map(|length| namespace_in(&body[..length])));
        found.dedup();
        assert_eq!(found, ["", "team-a"]);
    }
}
