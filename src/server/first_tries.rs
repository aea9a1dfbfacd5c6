//! Shares out the one thread on which every review gets its first try.
//!
//! A try is short, but one namespace can send hundreds at once. So after one that was slow or was given up, the namespaces
//! take turns, and the sockets are read between any two tries. That ends a moment later, once nobody is waiting.

use std::{
    future::poll_fn,
    pin::pin,
    task::Poll,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::task::yield_now;

use super::turns::Turns;

/// Several times what an ordinary review takes.
const SLOW: Duration = Duration::from_micros(500);
/// Long enough to last from one slow try of a flood to the next.
const TAKE_TURNS_FOR: Duration = Duration::from_millis(20);

/// The queue for that thread.
pub struct FirstTries {
    turns: Turns,
    take_turns_until: Mutex<Instant>,
}

impl Default for FirstTries {
    fn default() -> Self {
        Self { turns: Turns::of(1), take_turns_until: Mutex::new(Instant::now()) }
    }
}

impl FirstTries {
    /// Makes a try, in its namespace's turn if the thread is in demand.
    pub async fn make<T, E, F>(&self, namespace: impl FnOnce() -> String, start: impl FnOnce() -> F) -> Result<T, E>
    where
        F: Future<Output = Result<T, E>>,
    {
        let others_are_waiting = self.turns.are_all_taken();
        if others_are_waiting || Instant::now() < *self.take_turns_until.lock() {
            // The turn ends as the try begins, since a try may wait for a live read, and then leaves the thread free.
            let _turn = self.turns.wait(&namespace()).await;
            // tokio reads the sockets before it comes back to a task that has yielded.
            yield_now().await;
        }
        // Each poll is timed on its own, so that a wait for a live read does not count.
        let mut under_way = pin!(start());
        poll_fn(|context| {
            let started = Instant::now();
            let progress = under_way.as_mut().poll(context);
            let ended = Instant::now();
            if matches!(progress, Poll::Ready(Err(_))) || ended - started > SLOW {
                *self.take_turns_until.lock() = ended + TAKE_TURNS_FOR;
            }
            progress
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use std::{future::pending, sync::Arc, thread::sleep};

    use futures::FutureExt;
    use tokio::{net::UnixStream, task::JoinSet};

    use super::*;

    const FLOOD: usize = 50;

    /// How many tries of a flood are made before one from another namespace, whose request arrives during the first.
    async fn tries_ahead<F>(flooding_try: fn() -> F) -> usize
    where
        F: Future<Output = Result<(), ()>> + Send + 'static,
    {
        let (first_tries, made) = (Arc::new(FirstTries::default()), Arc::new(Mutex::new(0)));
        let (client, server) = UnixStream::pair().unwrap();
        client.writable().await.unwrap();
        let (client, mut flood) = (Arc::new(client), JoinSet::new());
        for _ in 0..FLOOD {
            let (first_tries, made, client) = (first_tries.clone(), made.clone(), client.clone());
            let start = move || async move {
                client.try_write(b"a request").unwrap();
                *made.lock() += 1;
                flooding_try().await
            };
            flood.spawn(async move { first_tries.make(|| "busy".into(), start).await });
        }
        server.readable().await.unwrap();
        first_tries.make(|| "quiet".into(), async || Ok::<_, ()>(*made.lock())).await.unwrap()
    }

    #[tokio::test]
    async fn a_flood_of_tries_that_are_slow_or_given_up_does_not_go_before_another_namespace() {
        let slow = || async {
            sleep(2 * SLOW);
            Ok(())
        };
        let slow_and_then_waiting = || async {
            sleep(2 * SLOW);
            pending().await
        };
        let given_up = || async { Err(()) };
        for ahead in [tries_ahead(slow).await, tries_ahead(slow_and_then_waiting).await, tries_ahead(given_up).await] {
            assert!(ahead < FLOOD / 5, "{ahead}");
        }
    }

    #[tokio::test]
    async fn taking_turns_ends_after_a_moment_once_nobody_is_waiting() {
        let first_tries = FirstTries::default();
        let make = || first_tries.make(|| "quiet".into(), async || Ok::<_, ()>(())).now_or_never();
        first_tries.make(|| "busy".into(), async || Err::<(), _>(())).await.unwrap_err();
        sleep(TAKE_TURNS_FOR);
        let waiting = first_tries.turns.wait("busy").await;
        assert!(make().is_none());
        drop(waiting);
        assert!(make().is_some());
    }
}
