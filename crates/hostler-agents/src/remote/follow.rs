//! Reads one far turn's events, each once, across any number of lost links.

use std::collections::{HashSet, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hostler_protocol::{
    Blob, ErrorCategory, Event, EventBody, Failure, Item, ItemKind, ItemStatus, Notice, NoticeCode,
    RequestId, Thread, ThreadId, ThreadStatus, TurnId,
};
use hostler_provider::{Command, Image, MAX_FRAME_BYTES, Report, Text, TurnEnd};
use serde_json::json;
use tokio::sync::{mpsc, watch};

use super::api::{Api, Backoff, data_lines, given_up, is_outage, read_more, unreached};
use super::wire::Place;
use super::{Result, reports};

/// What the reading of a turn and the carrying of its orders share.
pub(super) struct FarTurn<'a> {
    pub api: &'a Api,
    reports: &'a mpsc::Sender<Vec<Report>>,
    pub thread: &'a ThreadId,
    pub turn: &'a TurnId,
    pub has_started: watch::Sender<bool>,
    pub is_cancelled: AtomicBool,
    /// The ids and texts of those that the far agent has not yet taken.
    steers: Mutex<VecDeque<(String, String)>>,
}

struct Reader<'a> {
    far: &'a FarTurn<'a>,
    place: Place,
    /// Set while the link is lost.
    outage: Option<Backoff>,
    /// Opened in the stream. The far policy may close them in its next event, so they are not passed on yet.
    unconfirmed: HashSet<RequestId>,
    /// The far thread at some `seq`. What waits in it is asked once the stream has come that far.
    snapshot: Option<Thread>,
    asked: HashSet<RequestId>,
}

impl<'a> FarTurn<'a> {
    pub(super) fn new(
        api: &'a Api,
        reports: &'a mpsc::Sender<Vec<Report>>,
        place: &'a Place,
    ) -> Self {
        Self {
            api,
            reports,
            thread: &place.thread,
            turn: &place.turn,
            has_started: watch::Sender::new(place.has_started),
            is_cancelled: AtomicBool::new(false),
            steers: Mutex::default(),
        }
    }

    /// Until the turn has ended or `commands` are closed. It fails if the turn is out of reach, and may still run.
    pub(super) async fn run(
        &self,
        place: Place,
        early: VecDeque<Command>,
        commands: &mut mpsc::Receiver<Command>,
    ) -> Result<()> {
        let (unconfirmed, asked) = Default::default();
        let reader = Reader { far: self, place, outage: None, unconfirmed, snapshot: None, asked };
        // The host may send its next prompt as soon as it hears of the end, so that is told when nothing takes orders.
        let end = tokio::select! {
            read = reader.read_to_end() => read.map(Some),
            obeyed = self.obey(early, commands) => obeyed.map(|()| None),
        };
        if let Some(last) = end.map_err(|failure| given_up(self.thread, failure))? {
            self.report(last).await;
        }
        Ok(())
    }

    pub(super) async fn report(&self, reports: Vec<Report>) {
        self.reports.send(reports).await.ok();
    }

    pub(super) async fn notify(&self, code: NoticeCode, message: String) {
        self.report(vec![Notice::new(code, message).into()]).await;
    }

    pub(super) fn steers(&self) -> MutexGuard<'_, VecDeque<(String, String)>> {
        self.steers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Reader<'_> {
    /// Gives the reports that end the turn.
    async fn read_to_end(mut self) -> Result<Vec<Report>> {
        loop {
            let failure = match self.read_stream().await {
                Ok(last) => return Ok(last),
                Err(failure) => failure,
            };
            let is_news = self.outage.is_none() && is_outage(&failure);
            let notice = is_news.then(|| reports::reconnecting(&failure).into());
            // Even empty, it keeps the host from taking the session for stalled.
            self.far.report(Vec::from_iter(notice)).await;
            let patience = self.far.api.patience;
            self.outage.get_or_insert_with(|| Backoff::new(patience)).wait(failure).await?;
        }
    }

    async fn read_stream(&mut self) -> Result<Vec<Report>> {
        let mut stream = self.far.api.events(self.far.thread, self.place.after).await?;
        self.take_snapshot().await?;
        self.outage = None;
        let (mut unread, mut batch) = (Vec::new(), Vec::new());
        loop {
            self.ask(&mut batch)?;
            if !batch.is_empty() {
                batch.push(Report::Underway(json!(self.place)));
            }
            self.far.report(std::mem::take(&mut batch)).await;
            if !self.unconfirmed.is_empty() {
                self.take_snapshot().await?;
                continue;
            }
            let known = unread.len();
            if !read_more(&mut stream, &mut unread, MAX_FRAME_BYTES).await? {
                return Err(unreached("its stream of events ended"));
            }
            let Some(end) = unread[known..].iter().rposition(|byte| *byte == b'\n') else {
                continue;
            };
            let rest = unread.split_off(known + end + 1);
            let lines = std::mem::replace(&mut unread, rest);
            for data in data_lines(&lines) {
                if self.take(data, &mut batch).await {
                    return Ok(batch);
                }
            }
        }
    }

    async fn take_snapshot(&mut self) -> Result<()> {
        let once = self.far.api.with_patience(Duration::ZERO);
        self.snapshot = Some(once.get(&["threads", self.far.thread.as_str()]).await?);
        self.unconfirmed.clear();
        Ok(())
    }

    /// Passes on what the far hostler leaves to a person, after the items that it is about.
    fn ask(&mut self, batch: &mut Vec<Report>) -> Result<()> {
        let Some(thread) = self.snapshot.take_if(|it| it.last_seq <= self.place.after) else {
            return Ok(());
        };
        if thread.status == ThreadStatus::Idle {
            let message = "the remote hostler's thread no longer has it";
            return Err(Failure::new(ErrorCategory::Protocol, message).into());
        }
        for request in thread.requests.into_iter().filter(|_| self.place.has_started) {
            if self.asked.insert(request.id.clone()) {
                batch.push(reports::ask(request, &thread.settings.cwd).into());
            }
        }
        Ok(())
    }

    /// True if the event ends the turn.
    async fn take(&mut self, data: &[u8], batch: &mut Vec<Report>) -> bool {
        let Ok(Event { seq, turn, body, .. }) = serde_json::from_slice(data) else {
            batch.push(Report::Unhandled(String::from_utf8_lossy(data).into_owned()));
            return false;
        };
        if seq <= self.place.after {
            return false;
        }
        self.place.after = seq;
        match body {
            EventBody::RequestClosed(closed) => {
                let id = closed.request_id;
                self.snapshot.iter_mut().for_each(|it| it.requests.retain(|open| open.id != id));
                self.unconfirmed.remove(&id);
                self.asked.remove(&id);
                batch.push(Report::AskWithdrawn(id.to_string()));
            }
            _ if turn.as_ref() != Some(self.far.turn) => {}
            EventBody::RequestOpened(opened) => drop(self.unconfirmed.insert(opened.request.id)),
            EventBody::TurnQueued(_) => {
                let message = "the turn waits in the queue of the remote hostler";
                batch.push(Notice::new(NoticeCode::Provider, message).into());
            }
            EventBody::TurnStarted(_) => {
                self.place.has_started = true;
                self.far.has_started.send_replace(true);
            }
            EventBody::ItemEnded(it) if it.item.kind == ItemKind::Prompt => {
                batch.extend(self.steered(&it.item))
            }
            EventBody::ItemStarted(it) | EventBody::ItemUpdated(it)
                if matches!(it.item.kind, ItemKind::Prompt | ItemKind::Image) => {}
            EventBody::ItemStarted(it) | EventBody::ItemUpdated(it) => {
                batch.push(reports::item(it.item).into())
            }
            EventBody::ItemEnded(it) => batch.push(self.whole(it.item).await),
            EventBody::ItemDelta(it) => {
                batch.push(Text::new(it.item_id.as_str(), it.kind, it.field, it.text).into())
            }
            EventBody::Usage(update) => batch.push(reports::usage(update).into()),
            EventBody::Notice(notice) => batch.extend(reports::notice(notice).map(Report::from)),
            EventBody::ProviderUnhandled(it) => batch.push(Report::Unhandled(it.raw)),
            EventBody::TurnEnded(ended) => {
                let is_ours = self.far.is_cancelled.load(Ordering::Relaxed);
                batch.push(if is_ours { TurnEnd::Cancelled } else { reports::end(ended) }.into());
                return true;
            }
            _ => {}
        }
        false
    }

    /// A far `prompt` item is completed once the agent has taken it. The first is the turn's own prompt.
    fn steered(&self, item: &Item) -> Option<Report> {
        let mut steers = self.far.steers();
        let at = steers.iter().position(|(_, text)| Some(text) == item.fields.text.as_ref())?;
        let (id, _) = steers.remove(at)?;
        (item.status == ItemStatus::Completed).then_some(Report::Steered(id))
    }

    /// With what the far hostler has put in blobs. Failing that, the heads serve.
    async fn whole(&self, mut item: Item) -> Report {
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        if let Some(blob) = item.blob.take()
            && let Some(bytes) = self.fetch(&blob).await
        {
            if item.kind == ItemKind::Image {
                return Report::Image(Image::new(blob.media_type, BASE64_STANDARD.encode(bytes)));
            }
            item.fields.output = Some(text(bytes));
        }
        for change in item.fields.changes.iter_mut().flatten() {
            if let Some(blob) = change.blob.take()
                && let Some(bytes) = self.fetch(&blob).await
            {
                change.diff = text(bytes);
            }
        }
        reports::item(item).into()
    }

    async fn fetch(&self, blob: &Blob) -> Option<Vec<u8>> {
        let path = ["threads", self.far.thread.as_str(), "blobs", &blob.id];
        self.far.api.get_bytes(&path).await.ok()
    }
}
