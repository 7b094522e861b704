//! The host, as the loop and its tools see it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hostler_protocol::{Notice, NoticeCode};
use hostler_provider::{Ask, Children, Prompt, Reply, Report};
use tokio::sync::{mpsc, oneshot};

#[derive(Clone)]
pub(crate) struct Host {
    pub children: Children,
    /// Weak, so that a task of an MCP client's cannot keep the session from ending.
    reports: mpsc::WeakSender<Vec<Report>>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    keys: u64,
    asks: HashMap<String, oneshot::Sender<Reply>>,
    steers: Vec<Prompt>,
}

impl Host {
    pub(super) fn new(reports: &mpsc::Sender<Vec<Report>>, children: Children) -> Self {
        Self { children, reports: reports.downgrade(), state: Arc::default() }
    }

    /// For an item or an ask.
    pub(crate) fn new_key(&self) -> String {
        let mut state = self.state();
        state.keys += 1;
        state.keys.to_string()
    }

    pub(crate) async fn report(&self, report: impl Into<Report>) {
        self.report_all(vec![report.into()]).await;
    }

    /// Even none shows that the session is alive.
    pub(crate) async fn report_all(&self, reports: Vec<Report>) {
        if let Some(sender) = self.reports.upgrade() {
            sender.send(reports).await.ok();
        }
    }

    pub(crate) async fn notice(&self, code: NoticeCode, message: String) {
        self.report(Notice::new(code, message)).await;
    }

    pub(crate) async fn ask(&self, ask: Ask) -> Reply {
        let (sender, reply) = oneshot::channel();
        self.state().asks.insert(ask.key.clone(), sender);
        self.report(ask).await;
        reply.await.unwrap_or(Reply::Cancelled)
    }

    pub(super) fn deliver(&self, key: &str, reply: Reply) {
        if let Some(waiting) = self.state().asks.remove(key) {
            waiting.send(reply).ok();
        }
    }

    pub(super) fn add_steer(&self, steer: Prompt) {
        self.state().steers.push(steer);
    }

    pub(super) fn take_steers(&self) -> Vec<Prompt> {
        std::mem::take(&mut self.state().steers)
    }

    pub(super) fn has_steers(&self) -> bool {
        !self.state().steers.is_empty()
    }

    pub(super) fn forget_turn(&self) {
        let mut state = self.state();
        state.asks.clear();
        state.steers.clear();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
