//! The log: one JSON object a line, on standard error.

use std::{
    io::{self, BufWriter, Stderr, Write, stderr},
    sync::mpsc,
    thread,
    time::{Duration, SystemTime},
};

use serde::Serialize;
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlocking, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{filter::Targets, prelude::*};

use super::reporting::Logged;
use crate::admission::AuditRecord;

/// Past this many lines that nothing has read, more are dropped and counted, so that no review waits for a reader.
const MAX_UNREAD_LINES: usize = 1024;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);
/// After a write, how long further lines are left to gather.
const GATHER_FOR: Duration = Duration::from_millis(5);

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
    pub lines: Lines,
}

/// The queue of lines that the thread has yet to write.
#[derive(Clone)]
pub struct Lines(pub NonBlocking);

/// A line in the form that `tracing` gives all the others.
#[derive(Serialize)]
struct Line<'a> {
    timestamp: String,
    level: &'static str,
    message: &'static str,
    #[serde(flatten)]
    request: &'a Logged,
    #[serde(flatten)]
    record: &'a AuditRecord,
}

impl Lines {
    /// For the line that a review writes. `cargo bench -- log-line` shows what `tracing`'s formatter would cost.
    pub fn decided(&self, request: &Logged, record: &AuditRecord) {
        if LevelFilter::current() < LevelFilter::INFO {
            return;
        }
        let (timestamp, message) = (humantime::format_rfc3339_micros(SystemTime::now()).to_string(), "decided");
        let mut line = Vec::with_capacity(512);
        if serde_json::to_writer(&mut line, &Line { timestamp, level: "INFO", message, request, record }).is_ok() {
            line.push(b'\n');
            // A full queue drops the line and counts it, which is no error.
            let _ = self.0.clone().write_all(&line);
        }
    }

    /// How many lines have been dropped because nothing read them.
    pub fn dropped(&self) -> usize {
        self.0.error_counter().dropped_lines()
    }
}

impl Log {
    /// Libraries stay quiet: they would log each retry, and whole objects.
    pub fn start(level: LevelFilter) -> Self {
        let builder = NonBlockingBuilder::default().buffered_lines_limit(MAX_UNREAD_LINES).thread_name("log");
        let (queue, writer) = builder.finish(Batches(BufWriter::new(stderr())));
        let lines = Lines(queue.clone());
        let format = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false);
        let format = format.with_current_span(false).with_span_list(false).log_internal_errors(false);
        let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
        let _ = tracing_subscriber::registry().with(format.with_writer(queue)).with(ours).try_init();
        // A rule's panic is logged with its request. The default message could quote the object.
        std::panic::set_hook(Box::new(|panic| {
            tracing::error!(at = panic.location().map(ToString::to_string), "panic");
        }));
        Self { writer, lines }
    }

    /// Writes what is left, if anything reads it.
    pub fn finish(self) {
        // A guard that can't flush says so on standard output, which may be the same unread pipe.
        let (done, flushed) = mpsc::channel::<()>();
        thread::spawn(move || drop((self.writer, done)));
        let _ = flushed.recv_timeout(FLUSH_TIMEOUT);
    }
}
