//! The life of one child thread, as its delegator sees it.

use std::sync::Arc;
use std::time::Duration;

use hostler_protocol::{
    Event, EventBody, Failure, ItemKind, Outcome, Request, ThreadId, TurnEnded, Usage,
};
use tokio::sync::{RwLock, mpsc, watch};
use tokio::time::sleep;

use super::Assignment;
use crate::client::{Accepted, Events};
use crate::error::Result;
use crate::plan::Mandate;

/// A cancel takes 5 s at most. A child that is silent for longer is left to it.
const STOP_LIMIT: Duration = Duration::from_secs(8);
const MAX_BATCH: usize = 1000;

/// What a parent's runner is told of the child with this number.
pub(crate) struct News {
    pub(crate) number: u64,
    pub(crate) tidings: Tidings,
}

pub(crate) enum Tidings {
    Started {
        thread: ThreadId,
        provider: String,
        task: String,
    },
    /// A request that policy has answered comes with its answer.
    Events(Vec<Event>),
    /// Always the last.
    Ended(Box<Progress>),
}

#[derive(Clone, Default)]
pub(crate) struct Progress {
    pub(super) thread: Option<ThreadId>,
    pub(super) provider: Option<String>,
    /// The title of its latest tool call.
    pub(super) activity: Option<String>,
    pub(super) requests: Vec<Request>,
    pub(super) files: Vec<String>,
    pub(crate) usage: Usage,
    pub(crate) text: Option<String>,
    pub(crate) error: Option<Failure>,
    /// Set once it has ended.
    pub(crate) outcome: Option<Outcome>,
}

impl Progress {
    fn apply(&mut self, body: &EventBody) {
        match body {
            EventBody::ItemStarted(started)
                if !matches!(
                    started.item.kind,
                    ItemKind::Prompt | ItemKind::Message | ItemKind::Reasoning
                ) =>
            {
                self.activity = Some(started.item.title.clone())
            }
            EventBody::RequestOpened(opened) => self.requests.push(opened.request.clone()),
            EventBody::RequestClosed(closed) => {
                self.requests.retain(|request| request.id != closed.request_id)
            }
            EventBody::Usage(update) => self.usage = update.usage.clone(),
            EventBody::TurnEnded(ended) => {
                let TurnEnded { outcome, text, provider, files, usage, error, .. } = ended.clone();
                (self.outcome, self.text, self.error) = (Some(outcome), Some(text), error);
                (self.provider, self.files, self.usage) = (Some(provider), files, usage);
            }
            _ => {}
        }
    }
}

pub(super) struct Follower {
    pub(super) number: u64,
    pub(super) progress: watch::Sender<Progress>,
    pub(super) stop: watch::Receiver<bool>,
    pub(super) news: Option<mpsc::Sender<News>>,
    pub(super) errands: Arc<RwLock<()>>,
}

impl Follower {
    pub(super) async fn run(self, mandate: Mandate, assignment: Assignment) {
        let mut progress = Progress::default();
        if let Err(failure) = self.follow(&mandate, assignment, &mut progress).await {
            (progress.outcome, progress.error) = (Some(Outcome::Failed), Some(*failure));
        }
        progress.outcome.get_or_insert(Outcome::Cancelled);
        // The parent's log has the end before its agent does.
        self.tell(Tidings::Ended(progress.clone().into())).await;
        self.progress.send_replace(progress);
    }

    async fn follow(
        &self,
        mandate: &Mandate,
        assignment: Assignment,
        progress: &mut Progress,
    ) -> Result<()> {
        let (accepted, provider) = tokio::select! {
            started = self.start(mandate, &assignment) => started?,
            () = self.stopped() => return Ok(()),
        };
        let thread = accepted.thread.clone();
        (progress.thread, progress.provider) = (Some(thread.clone()), Some(provider.clone()));
        self.tell(Tidings::Started { thread, provider, task: assignment.task }).await;
        self.progress.send_replace(progress.clone());
        let events = mandate.client().events(&accepted.thread, accepted.after).await?;
        // The turn is cancelled when `accepted` is dropped: here, or by the death of this process.
        let give_up = async {
            self.stopped().await;
            drop(accepted);
            sleep(STOP_LIMIT).await
        };
        tokio::select! {
            read = self.read(events, progress) => read,
            () = give_up => Ok(()),
        }
    }

    async fn start(
        &self,
        mandate: &Mandate,
        assignment: &Assignment,
    ) -> Result<(Accepted, String)> {
        let _errand = self.errands.read().await;
        let (settings, options) = mandate.admit(assignment)?;
        let provider = settings.provider.clone();
        Ok((mandate.client().start(settings, &assignment.task, &options).await?, provider))
    }

    async fn read(&self, mut events: Events, progress: &mut Progress) -> Result<()> {
        while progress.outcome.is_none() {
            let (mut batch, mut next) = (Vec::new(), Some(events.next().await?));
            while let Some(logged) = next.take() {
                progress.apply(&logged.event.body);
                batch.push(logged.event);
                if progress.outcome.is_none() && batch.len() < MAX_BATCH {
                    next = events.next_logged()?;
                }
            }
            self.tell(Tidings::Events(batch)).await;
            if progress.outcome.is_none() {
                self.progress.send_replace(progress.clone());
            }
        }
        Ok(())
    }

    async fn stopped(&self) {
        self.stop.clone().wait_for(|is_stopped| *is_stopped).await.ok();
    }

    async fn tell(&self, tidings: Tidings) {
        if let Some(news) = &self.news {
            news.send(News { number: self.number, tidings }).await.ok();
        }
    }
}
