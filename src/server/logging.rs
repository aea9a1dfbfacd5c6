//! The log: one JSON object a line, on standard error.

use std::{
    io::{self, BufWriter, Stderr, Write, stderr},
    sync::mpsc,
    thread,
    time::Duration,
};

use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{filter::Targets, prelude::*};

/// Past this many lines that nothing has read, more are dropped and counted, so that no review waits for a reader.
const MAX_UNREAD_LINES: usize = 1024;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);
/// After a write, how long further lines are left to gather.
const GATHER_FOR: Duration = Duration::from_millis(25);
const BATCH_BYTES: usize = 64 << 10;

/// Standard error, written in batches. Waking the log's thread for each line would cost more than judging the review.
struct Batches(BufWriter<Stderr>);

impl Write for Batches {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.write(line)
    }

    /// The thread calls this whenever it has emptied its queue.
    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()?;
        thread::sleep(GATHER_FOR);
        Ok(())
    }
}

/// The thread that writes the log.
pub struct Log {
    writer: WorkerGuard,
    /// Counts the lines that were dropped because nothing read them.
    pub dropped: ErrorCounter,
}

impl Log {
    /// Libraries stay quiet: they would log each retry, and whole objects.
    pub fn start(level: LevelFilter) -> Self {
        let builder = NonBlockingBuilder::default().buffered_lines_limit(MAX_UNREAD_LINES).thread_name("log");
        let (queue, writer) = builder.finish(Batches(BufWriter::with_capacity(BATCH_BYTES, stderr())));
        let dropped = queue.error_counter();
        let format = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false);
        let format = format.with_current_span(false).with_span_list(false).log_internal_errors(false);
        let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
        let _ = tracing_subscriber::registry().with(format.with_writer(queue)).with(ours).try_init();
        // A rule's panic is logged with its request. The default message could quote the object.
        std::panic::set_hook(Box::new(|panic| {
            tracing::error!(at = panic.location().map(ToString::to_string), "panic");
        }));
        Self { writer, dropped }
    }

    /// Writes what is left, if anything reads it.
    pub fn finish(self) {
        // A guard that can't flush says so on standard output, which may be the same unread pipe.
        let (done, flushed) = mpsc::channel::<()>();
        thread::spawn(move || drop((self.writer, done)));
        let _ = flushed.recv_timeout(FLUSH_TIMEOUT);
    }
}
