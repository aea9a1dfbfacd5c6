//! The two ways to be stopped.

use std::io;

/// The signal to drain and stop, and the one to stop at once.
#[cfg(unix)]
pub struct Signals {
    pub terminate: tokio::signal::unix::Signal,
    pub interrupt: tokio::signal::unix::Signal,
}

#[cfg(unix)]
impl Signals {
    pub fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self { terminate: signal(SignalKind::terminate())?, interrupt: signal(SignalKind::interrupt())? })
    }
}

/// The signal to drain and stop, and the one to stop at once.
#[cfg(windows)]
pub struct Signals {
    pub terminate: tokio::signal::windows::CtrlShutdown,
    pub interrupt: tokio::signal::windows::CtrlC,
}

#[cfg(windows)]
impl Signals {
    pub fn new() -> io::Result<Self> {
        Ok(Self { terminate: tokio::signal::windows::ctrl_shutdown()?, interrupt: tokio::signal::windows::ctrl_c()? })
    }
}
