//! The limit on calls that may start agents outside any thread, as a list of models does.

use axum::http::StatusCode;
use tokio::sync::Semaphore;

use super::problem::{Refusal, Result};

const MAX_RUNNING: usize = 8;
/// With those that wait. Each has a time limit of its own, so the wait has one too.
const MAX_OPEN: usize = 64;

pub(super) struct Lookups {
    running: Semaphore,
    open: Semaphore,
}

impl Lookups {
    pub(super) fn new() -> Self {
        Self { running: Semaphore::new(MAX_RUNNING), open: Semaphore::new(MAX_OPEN) }
    }

    pub(super) async fn run<T>(&self, lookup: impl Future<Output = T>) -> Result<T> {
        let _open = self.open.try_acquire().map_err(|_| {
            let detail = format!("{MAX_OPEN} calls are asking providers already");
            Refusal::new(StatusCode::TOO_MANY_REQUESTS, "too_many_lookups", detail)
        })?;
        let _running = self.running.acquire().await;
        Ok(lookup.await)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::future::pending;

    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_few_run_more_wait_and_the_rest_are_refused() {
        let (lookups, started) = (Lookups::new(), Cell::new(0));
        let endless = || {
            Box::pin(lookups.run(async {
                started.set(started.get() + 1);
                pending::<()>().await;
            }))
        };
        let mut open = Vec::from_iter((0..MAX_OPEN).map(|_| endless()));
        assert!(open.iter_mut().all(|call| call.now_or_never().is_none()));
        assert_eq!(started.get(), MAX_RUNNING);
        assert!(matches!(endless().now_or_never(), Some(Err(_))));
        drop(open);
        assert!(matches!(lookups.run(async { 7 }).now_or_never(), Some(Ok(7))));
    }
}
