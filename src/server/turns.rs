//! Lends something scarce, such as a thread, to the namespaces in turn, so that a busy one keeps no other waiting.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// How many bytes of one namespace's reviews may wait. The budget for bodies has room for those of several.
const ROOM: usize = 4 << 20;
/// A small review counts as this many bytes, so that 256 wait at most.
const SMALLEST: usize = 16 << 10;
/// The API server writes a request's namespace ahead of its user and its objects.
const NAMESPACE_IS_WITHIN: usize = 4 << 10;

/// A few places, of which a namespace has one at a time.
///
/// Only the first review of each namespace queues for a place, and queues are fair. So the namespaces take turns.
/// Whoever stops waiting leaves the queue.
pub struct Turns {
    places: Arc<Semaphore>,
    queues: Mutex<HashMap<String, Weak<Queue>>>,
}

/// The reviews of one namespace. It is there for as long as one of them waits or runs.
struct Queue {
    front: Arc<Semaphore>,
    room: Semaphore,
}

/// The right to a place, until this is dropped.
pub struct Turn {
    _permits: [OwnedSemaphorePermit; 2],
    _queue: Arc<Queue>,
}

impl Turns {
    pub fn of(places: usize) -> Self {
        Self { places: Arc::new(Semaphore::new(places)), queues: Mutex::default() }
    }

    pub fn are_all_taken(&self) -> bool {
        self.places.available_permits() == 0
    }

    pub async fn wait(&self, namespace: &str) -> Option<Turn> {
        let queue = self.queue(namespace);
        let front = queue.front.clone().acquire_owned().await.ok()?;
        let place = self.places.clone().acquire_owned().await.ok()?;
        Some(Turn { _permits: [front, place], _queue: queue })
    }

    /// The same for a review of this size, but `None` at once if the namespace has too many waiting.
    pub async fn wait_if_there_is_room(&self, namespace: &str, bytes: usize) -> Option<Turn> {
        let queue = self.queue(namespace);
        let _room = queue.room.try_acquire_many(bytes.clamp(SMALLEST, ROOM) as u32).ok()?;
        self.wait(namespace).await
    }

    fn queue(&self, namespace: &str) -> Arc<Queue> {
        let mut queues = self.queues.lock();
        if let Some(queue) = queues.get(namespace).and_then(Weak::upgrade) {
            return queue;
        }
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = Arc::new(Queue { front: Arc::new(Semaphore::new(1)), room: Semaphore::new(ROOM) });
        queues.insert(namespace.into(), Arc::downgrade(&queue));
        queue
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
        let turns = Turns::of(1);
        let running = turns.wait("busy").await;
        let [mut left, mut backlog, mut other] = ["busy", "busy", "quiet"].map(|it| Box::pin(turns.wait(it)));
        for waiting in [&mut left, &mut backlog, &mut other] {
            assert!(poll!(waiting).is_pending());
        }
        drop((running, left));
        assert!(poll!(&mut backlog).is_pending());
        drop(other.now_or_never().unwrap());
        assert!(backlog.now_or_never().is_some());
    }

    #[tokio::test]
    async fn a_namespace_that_has_too_much_waiting_is_refused_and_no_other_is() {
        let turns = Turns::of(2);
        let _running = turns.wait("busy").await;
        let mut waiting = Box::pin(turns.wait_if_there_is_room("busy", ROOM));
        assert!(poll!(&mut waiting).is_pending());
        assert!(turns.wait_if_there_is_room("busy", 1).await.is_none());
        assert!(turns.wait_if_there_is_room("quiet", 1).await.is_some());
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
