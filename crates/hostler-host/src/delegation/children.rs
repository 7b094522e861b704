//! A delegator's children, and what its agent is told of them.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hostler_protocol::{Outcome, ThreadId};
use serde::Serialize;
use tokio::sync::{RwLock, mpsc, watch};
use tokio::time::{Instant, timeout_at};

use super::child::{Follower, News, Progress};
use super::{Assignment, Follow, wait_until};
use crate::error::{Doing, Result, mistake};
use crate::plan::Mandate;

/// Of children that have ended, the oldest are forgotten past this.
const MAX_REMEMBERED: usize = 100;
/// Agents refuse or cut a tool result that is much longer.
const MAX_ANSWER_BYTES: usize = 48 << 10;

/// A tool's result to come. Dropping it leaves the child running.
pub(crate) type Pending = BoxFuture<'static, Result<String>>;

/// Dropping this cancels those that still run.
#[derive(Default)]
pub(crate) struct Children {
    all: VecDeque<Child>,
    started: u64,
    /// A parent's runner, which passes requests on to its user.
    news: Option<mpsc::Sender<News>>,
    errands: Arc<RwLock<()>>,
}

struct Child {
    progress: watch::Receiver<Progress>,
    stop: watch::Sender<bool>,
}

#[derive(Serialize)]
struct Report<'a> {
    thread: Option<&'a ThreadId>,
    provider: Option<&'a str>,
    status: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    latest: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<&'a [String]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    answer: Option<&'a str>,
}

impl Children {
    pub(crate) fn of_runner(news: mpsc::Sender<News>, errands: Arc<RwLock<()>>) -> Self {
        Self { news: Some(news), errands, ..Self::default() }
    }

    /// Also gives the number under which its news will come.
    pub(crate) fn start(
        &mut self,
        mandate: Mandate,
        assignment: Assignment,
    ) -> Result<(u64, Pending)> {
        let has_ended = |child: &Child| child.progress.borrow().outcome.is_some();
        let limit = mandate.limits.max_children;
        if self.all.iter().filter(|child| !has_ended(child)).count() >= limit {
            let message = format!("`max_children` is {limit}, and that many are at work");
            return Err(mistake("too_many_delegates", message, "follow or cancel one first"));
        }
        if self.all.len() >= MAX_REMEMBERED {
            self.all.iter().position(has_ended).map(|oldest| self.all.remove(oldest));
        }
        self.started += 1;
        let ((publisher, mut progress), (stop, stopped)) =
            (watch::channel(Progress::default()), watch::channel(false));
        let follower = Follower {
            number: self.started,
            progress: publisher,
            stop: stopped,
            news: self.news.clone(),
            errands: self.errands.clone(),
        };
        let (until, has_parent) = (wait_until(assignment.wait_seconds), self.news.is_some());
        tokio::spawn(follower.run(mandate, assignment));
        self.all.push_back(Child { progress: progress.clone(), stop });
        let result = async move {
            let has_begun = |it: &Progress| it.thread.is_some() || it.outcome.is_some();
            timeout_at(wait_until(None), progress.wait_for(has_begun)).await.ok();
            wait(progress, until, has_parent).await
        };
        Ok((self.started, result.boxed()))
    }

    pub(crate) fn follow(&self, follow: &Follow) -> Result<Pending> {
        let progress = self.find(follow)?.progress.clone();
        Ok(wait(progress, wait_until(follow.wait_seconds), self.news.is_some()).boxed())
    }

    pub(crate) fn cancel(&self, follow: &Follow) -> Result<Pending> {
        self.find(follow)?.stop.send_replace(true);
        self.follow(follow)
    }

    pub(crate) fn stop_all(&self) {
        for child in &self.all {
            child.stop.send_replace(true);
        }
    }

    pub(crate) fn forget_all(&mut self) {
        self.all.clear();
    }

    fn find(&self, Follow { thread, .. }: &Follow) -> Result<&Child> {
        let is_named = |child: &&Child| {
            let own = child.progress.borrow().thread.as_ref().map(ThreadId::to_string);
            thread.is_none() || own == *thread
        };
        self.all.iter().rfind(is_named).ok_or_else(|| {
            let hint = "give the `thread` that `start_delegate` returned in this turn";
            mistake("unknown_delegate", "there is no such delegate", hint)
        })
    }
}

/// With no parent to pass a request on, the agent is told of it at once, so that it can tell its user.
async fn wait(
    mut progress: watch::Receiver<Progress>,
    until: Instant,
    has_parent: bool,
) -> Result<String> {
    let known = progress.borrow().requests.clone();
    let has_news = |it: &Progress| {
        it.outcome.is_some() || (!has_parent && it.requests.iter().any(|it| !known.contains(it)))
    };
    timeout_at(until, progress.wait_for(has_news)).await.ok();
    let progress = progress.borrow().clone();
    describe(&progress, has_parent)
}

fn describe(progress: &Progress, has_parent: bool) -> Result<String> {
    const AGAIN: &str = "Call follow_delegate to wait for it again.";
    let Progress { thread, provider, activity, requests, files, text, error, outcome, .. } =
        progress;
    if let (None, Some(refusal)) = (thread, error) {
        return Err(refusal.clone().into());
    }
    let answer = text.as_deref().map(|text| &text[..text.floor_char_boundary(MAX_ANSWER_BYTES)]);
    let (status, note) = match (outcome.as_ref().map(Outcome::as_str), requests.first(), thread) {
        (Some(outcome), ..) => {
            let is_cut = answer != text.as_deref();
            (outcome, is_cut.then(|| "The answer is too long, and its end is left out.".to_owned()))
        }
        (None, Some(request), Some(thread)) if !has_parent => {
            let ask = format!("Tell the user to answer with `hostler attach {thread}`.");
            ("needs_input", Some(format!("It asks the user: {}. {ask} {AGAIN}", request.title)))
        }
        (None, Some(_), _) => ("needs_input", Some(format!("It waits for the user. {AGAIN}"))),
        (None, None, _) => ("running", Some(AGAIN.to_owned())),
    };
    let report = Report {
        thread: thread.as_ref(),
        provider: provider.as_deref(),
        status,
        note,
        error: error.as_ref().map(|error| error.message.as_str()),
        latest: activity.as_deref().filter(|_| outcome.is_none()),
        files: Some(files.as_slice()).filter(|files| !files.is_empty()),
        answer,
    };
    serde_json::to_string(&report).doing("describe the delegate")
}
