//! Signals, heard on a thread of their own, so that a blocked write cannot make hostler deaf.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rustix::process::{Signal, getpid, kill_process};
use tokio::signal::unix::{self, SignalKind, signal};
use tokio::sync::watch;

use super::exit::{Exit, Result, Stop};
use super::modes;

/// A cancel takes at most 5 s. Past this the process leaves, which cancels its turn too.
const GRACE: Duration = Duration::from_secs(8);

static WAS_SUSPENDED: AtomicBool = AtomicBool::new(false);
static WAS_RESUMED: AtomicBool = AtomicBool::new(false);

/// Whether Ctrl-C or SIGTERM has come.
#[derive(Clone)]
pub(super) struct Interrupt(watch::Sender<Option<Signal>>);

impl Interrupt {
    pub(super) fn listen() -> Result<Self> {
        let failed = |error| Stop::could_not("listen for signals", &error);
        let runtime = super::runtime()?;
        let listener = {
            let _inside = runtime.enter();
            Listener::register().map_err(failed)?
        };
        let sender = watch::Sender::new(None);
        let interrupt = Self(sender.clone());
        let thread = std::thread::Builder::new().name("signals".to_owned());
        thread.spawn(move || runtime.block_on(listener.run(sender))).map_err(failed)?;
        Ok(interrupt)
    }

    pub(super) fn has_come(&self) -> bool {
        self.0.borrow().is_some()
    }

    pub(super) fn is_ctrl_c(&self) -> bool {
        *self.0.borrow() == Some(Signal::INT)
    }

    /// For a command that has dealt with it, and goes on.
    pub(super) fn clear(&self) {
        self.0.send_replace(None);
    }

    pub(super) async fn wait(&self) {
        let _ = self.0.subscribe().wait_for(Option::is_some).await;
    }

    /// `None` if the interrupt comes first.
    pub(super) async fn or<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.wait() => None,
            result = work => Some(result),
        }
    }
}

/// The programs that are being asked have process groups of their own, so only dropping the work ends them.
pub(super) async fn until_interrupted(work: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    Interrupt::listen()?.or(work).await.unwrap_or(Ok(Exit::Cancelled))
}

/// Whether the shell has had the terminal since the last call.
pub(super) fn take_suspension() -> bool {
    WAS_SUSPENDED.swap(false, Ordering::Relaxed)
}

/// Whether the process has been continued since the last call.
pub(super) fn take_resumption() -> bool {
    WAS_RESUMED.swap(false, Ordering::Relaxed)
}

struct Listener {
    interrupt: unix::Signal,
    terminate: unix::Signal,
    quit: unix::Signal,
    suspend: unix::Signal,
    resume: unix::Signal,
}

impl Listener {
    fn register() -> io::Result<Self> {
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            quit: signal(SignalKind::quit())?,
            suspend: signal(SignalKind::from_raw(Signal::TSTP.as_raw()))?,
            resume: signal(SignalKind::from_raw(Signal::CONT.as_raw()))?,
        })
    }

    async fn run(mut self, sender: watch::Sender<Option<Signal>>) {
        let mut receiver = sender.subscribe();
        loop {
            let signal = self.next_request_to_end().await;
            if signal == Signal::QUIT {
                break;
            }
            sender.send_replace(Some(signal));
            tokio::select! {
                biased;
                _ = receiver.wait_for(Option::is_none) => {}
                _ = tokio::time::timeout(GRACE, self.next_request_to_end()) => break,
            }
        }
        modes::restore();
        std::process::exit(Exit::Cancelled as i32);
    }

    async fn next_request_to_end(&mut self) -> Signal {
        loop {
            tokio::select! {
                _ = self.interrupt.recv() => return Signal::INT,
                _ = self.terminate.recv() => return Signal::TERM,
                _ = self.quit.recv() => return Signal::QUIT,
                _ = self.suspend.recv() => {
                    modes::restore();
                    WAS_SUSPENDED.store(true, Ordering::Relaxed);
                    let _ = kill_process(getpid(), Signal::STOP);
                }
                _ = self.resume.recv() => {
                    modes::reapply();
                    WAS_RESUMED.store(true, Ordering::Relaxed);
                }
            }
        }
    }
}
