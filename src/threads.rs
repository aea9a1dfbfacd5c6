//! The threads that must run for as long as the server does.

use std::{
    io,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, OnceLock},
    thread::{self, JoinHandle},
};

use tracing::error;

/// Starts such threads, and remembers the first that ends.
#[derive(Clone, Default)]
pub struct Threads {
    dead: Arc<OnceLock<&'static str>>,
}

impl Threads {
    pub fn spawn(&self, name: &'static str, work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
        let dead = self.dead.clone();
        thread::Builder::new().name(name.into()).spawn(move || {
            let _ = catch_unwind(AssertUnwindSafe(work));
            dead.get_or_init(|| name);
            error!(thread = name, "a thread has stopped for good; failing /healthz");
        })
    }

    /// The name of one that has ended. Only a restart brings it back.
    pub fn dead(&self) -> Option<&'static str> {
        self.dead.get().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_is_dead_whether_it_panics_or_returns() {
        let ends: [fn(); 2] = [|| panic!("a bug"), || ()];
        for end in ends {
            let threads = Threads::default();
            assert_eq!(threads.dead(), None);
            threads.spawn("scan", end).unwrap().join().unwrap();
            assert_eq!(threads.dead(), Some("scan"));
        }
    }
}
