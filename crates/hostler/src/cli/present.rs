//! Puts a thread's events on the screen, and its requests to the user.

use std::io::{self, IsTerminal};
use std::time::Duration;

use hostler::Client;
use hostler_protocol::{Event, EventBody, Request, RequestId, RequestOutcome, ThreadId};

use super::args::RequestPolicy;
use super::exit::{Result, Stop};
use super::signals::{self, Interrupt};
use super::terminal::Terminal;
use super::{Context, ask};
use crate::view::{Detail, Line, Stream, TurnView, error, figures, request};

pub(super) const CANCELLING: &str = "Cancelling; Ctrl-C again leaves at once.";
pub(super) const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
/// In a burst, the screen and signals get their turn after this many events.
pub(super) const EVENTS_PER_FLUSH: usize = 4096;

pub(super) struct Presenter<'a> {
    pub(super) context: &'a mut Context,
    pub(super) view: TurnView,
    pub(super) terminal: Option<Terminal>,
    pub(super) interrupt: Interrupt,
    /// Whether a request has closed for want of a person.
    pub(super) needed_person: bool,
    /// The `seq` of the last event that was handled.
    after: u64,
    policy: RequestPolicy,
    /// Open requests that the user has been asked or told about.
    presented: Vec<RequestId>,
}

pub(super) fn new_view(
    context: &Context,
    detail: Detail,
    thread: &ThreadId,
    folder: &str,
) -> TurnView {
    let (client, thread) = (context.client.clone(), thread.clone());
    let blob_path = move |blob: &_| client.blob_path(&thread, blob);
    TurnView::new(detail, folder, blob_path, context.screen.width())
}

impl<'a> Presenter<'a> {
    pub(super) fn new(
        context: &'a mut Context,
        view: TurnView,
        policy: RequestPolicy,
        terminal: Option<Terminal>,
        interrupt: Interrupt,
    ) -> Self {
        let (needed_person, after, presented) = (false, 0, Vec::new());
        Self { context, view, terminal, interrupt, needed_person, after, policy, presented }
    }

    /// For when `view` is new.
    pub(super) fn reset(&mut self) {
        self.presented.clear();
    }

    pub(super) fn handle(&mut self, event: &Event) {
        self.after = event.seq;
        if let EventBody::RequestClosed(closed) = &event.body {
            self.presented.retain(|id| *id != closed.request_id);
            if closed.outcome == RequestOutcome::Unanswered {
                self.needed_person |= closed.needed_person();
                self.view.advise(self.view.how_to_allow(closed));
            }
        }
        self.view.handle(event);
        self.write_rows();
    }

    pub(super) fn write_rows(&mut self) {
        for (stream, row) in self.view.take_rows() {
            self.context.screen.line(stream, &row);
        }
    }

    /// What a running turn has on the screen that may still change.
    pub(super) fn live_rows(&mut self) -> Vec<Line> {
        if signals::take_suspension() {
            self.context.screen.abandon_live_rows();
        }
        self.view.resize(self.context.screen.width());
        let mut rows = self.view.live_text();
        if io::stderr().is_terminal() {
            rows.extend(self.view.live_status(figures::now()));
        }
        rows
    }

    /// Leaves nothing on the screen that would be redrawn.
    pub(super) fn settle(&mut self) {
        self.view.settle();
        self.write_rows();
        self.context.screen.draw(&[]);
    }

    pub(super) fn note(&mut self, text: &str) {
        self.settle();
        self.context.screen.say(&Line::remark(text));
    }

    /// Policy closes what it decides as it opens it, so this holds only at the log's end.
    pub(super) fn request_to_present(&self) -> Option<Request> {
        let mut open = self.view.requests().iter().filter(|_| self.policy != RequestPolicy::Deny);
        open.find(|request| !self.presented.contains(&request.id)).cloned()
    }

    pub(super) async fn present(&mut self, thread: &ThreadId, request: &Request) -> Result<()> {
        self.presented.push(request.id.clone());
        self.settle();
        self.context.flush()?;
        let mut lines = match self.ask(thread, request).await {
            Ok(true) => return Ok(()),
            Err(Stop::Failed(failure)) if failure.code.as_deref() == Some("bad_answer") => {
                // It is still open, and so is asked again.
                self.presented.pop();
                self.context.screen.lines(Stream::Err, &error::error(&failure.message));
                return Ok(());
            }
            Err(Stop::Failed(failure)) => error::failure(&failure),
            _ => Vec::new(),
        };
        lines.extend(self.view.describe(request, self.context.screen.width()));
        lines.extend(request::how_to_answer(thread, request));
        self.context.screen.lines(Stream::Err, &lines);
        Ok(())
    }

    /// False if the request cannot be asked here. The turn's other events wait in the log meanwhile.
    async fn ask(&mut self, thread: &ThreadId, request: &Request) -> Result<bool> {
        let Some(terminal) = self.terminal.as_ref().filter(|_| self.policy == RequestPolicy::Ask)
        else {
            return Ok(false);
        };
        let description = self.view.describe(request, terminal.width());
        let client = &self.context.client;
        let answer = tokio::select! {
            biased;
            () = self.interrupt.wait() => return Ok(true),
            closed = until_closed(client, thread, self.after, &request.id) => Err(closed?),
            answer = ask::request(terminal, request, &description) => Ok(answer),
        };
        match answer {
            Ok(answer) => match answer.map_err(|error| Stop::could_not("ask", &error))? {
                Some(answer) => drop(client.answer(thread, Some(&request.id), answer).await?),
                None => return Ok(false),
            },
            Err(RequestOutcome::Answered) => self.note("Answered elsewhere."),
            Err(_) => self.note("The request is no longer open."),
        }
        Ok(true)
    }
}

async fn until_closed(
    client: &Client,
    thread: &ThreadId,
    after: u64,
    request: &RequestId,
) -> Result<RequestOutcome> {
    let mut events = client.events(thread, after).await?;
    loop {
        if let EventBody::RequestClosed(closed) = events.next().await?.event.body
            && closed.request_id == *request
        {
            return Ok(closed.outcome);
        }
    }
}
