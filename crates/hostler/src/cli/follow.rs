//! Following one turn to its end.

use std::io::{self, IsTerminal};
use std::time::Duration;

use hostler::{Client, Logged};
use hostler_protocol::{EventBody, Request, RequestId, RequestOutcome, ThreadId, TurnId};

use super::args::RequestPolicy;
use super::exit::{Exit, Result, Stop};
use super::signals::{self, Interrupt};
use super::terminal::{Terminal, echo};
use super::{Context, ask};
use crate::view::request::{self, Menu};
use crate::view::{Detail, Line, Stream, TurnView, error, figures};

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
/// In a burst, the screen and signals get their turn after this many events.
const EVENTS_PER_FLUSH: usize = 4096;

#[derive(PartialEq)]
pub(super) enum Role {
    /// Began the turn, and cancels it on leaving.
    Owner,
    Guest,
}

pub(super) struct Follow {
    pub(super) role: Role,
    pub(super) thread: ThreadId,
    pub(super) turn: TurnId,
    pub(super) after: u64,
    pub(super) folder: String,
    /// With `Deny`, the runner closes each request by itself.
    pub(super) policy: RequestPolicy,
    pub(super) terminal: Option<Terminal>,
    pub(super) interrupt: Interrupt,
}

struct Follower<'a> {
    context: &'a mut Context,
    follow: Follow,
    view: TurnView,
    /// Set while rows are being redrawn.
    live: Option<echo::Muted>,
    /// Open requests that the user has been asked or told about.
    presented: Vec<RequestId>,
    needed_person: bool,
    is_cancelled: bool,
}

impl Follow {
    pub(super) async fn until_end(self, context: &mut Context) -> Result<Exit> {
        let screen = &context.screen;
        let detail = match (context.json, screen.is_terminal()) {
            (true, _) => Detail::Nothing,
            (false, false) => Detail::Progress,
            (false, true) => Detail::Full,
        };
        let view = TurnView::new(detail, &self.folder, screen.width());
        let mut follower = Follower {
            view: if self.role == Role::Guest { view.with_prompt() } else { view },
            live: (detail == Detail::Full && screen.can_redraw()).then(echo::mute),
            context,
            follow: self,
            presented: Vec::new(),
            needed_person: false,
            is_cancelled: false,
        };
        match follower.run().await {
            Err(Stop::OutputClosed) if follower.follow.role == Role::Owner => Ok(Exit::Cancelled),
            result => result,
        }
    }
}

impl Follower<'_> {
    async fn run(&mut self) -> Result<Exit> {
        let mut events = self.context.client.events(&self.follow.thread, self.follow.after).await?;
        let mut next = None;
        loop {
            for _ in 0..EVENTS_PER_FLUSH {
                if let Some(exit) = next.take().and_then(|logged| self.handle(&logged)) {
                    return Ok(exit);
                }
                next = events.next_logged()?;
                if next.is_none() {
                    break;
                }
            }
            if self.follow.interrupt.has_come() && !self.is_cancelled {
                if self.follow.role == Role::Guest {
                    self.note(&format!("Left thread {}; its turn goes on.", self.follow.thread));
                    return Ok(Exit::Cancelled);
                }
                self.cancel().await?;
                continue;
            }
            // Policy closes what it decides as it opens it, so only the log's end says what is open.
            if next.is_none()
                && let Some(request) = self.request_to_present()
            {
                self.present(&request).await?;
                continue;
            }
            self.redraw()?;
            if next.is_none() {
                tokio::select! {
                    logged = events.next() => next = Some(logged?),
                    () = tokio::time::sleep(REDRAW_INTERVAL), if self.live.is_some() => {}
                    () = self.follow.interrupt.wait(), if !self.is_cancelled => {}
                }
            }
        }
    }

    /// Gives the exit code once the turn has ended.
    fn handle(&mut self, Logged { event, json, .. }: &Logged) -> Option<Exit> {
        self.follow.after = event.seq;
        if event.turn.as_ref().is_some_and(|turn| *turn != self.follow.turn) {
            return None;
        }
        let screen = &mut self.context.screen;
        if self.context.json {
            screen.json(json);
        }
        match &event.body {
            EventBody::RequestClosed(closed) => {
                self.presented.retain(|id| *id != closed.request_id);
                if closed.outcome == RequestOutcome::Unanswered {
                    self.needed_person = true;
                    let advice = self.view.request(&closed.request_id).map(request::how_to_allow);
                    self.view.advise(advice.unwrap_or_default());
                }
            }
            EventBody::TurnEnded(ended) if !self.context.json => match &ended.output {
                Some(output) => screen.piped_text(&output.to_string()),
                None => screen.piped_text(&ended.text),
            },
            _ => {}
        }
        self.view.handle(event);
        self.write_rows();
        let EventBody::TurnEnded(ended) = &event.body else { return None };
        Some(match Exit::of_turn(ended) {
            _ if self.is_cancelled => Exit::Cancelled,
            Exit::Success if self.needed_person => Exit::NeededPerson,
            exit => exit,
        })
    }

    fn write_rows(&mut self) {
        for (stream, row) in self.view.take_rows() {
            self.context.screen.line(stream, &row);
        }
    }

    fn redraw(&mut self) -> Result<()> {
        let screen = &mut self.context.screen;
        if self.live.is_some() {
            if signals::take_suspension() {
                screen.abandon_live_rows();
            }
            self.view.resize(screen.width());
            let mut rows = self.view.live_text();
            if io::stderr().is_terminal() {
                rows.extend(self.view.live_status(figures::now()));
            }
            screen.draw(&rows);
        }
        self.context.flush()
    }

    /// Leaves nothing on the screen that would be redrawn.
    fn settle(&mut self) {
        self.view.settle();
        self.write_rows();
        self.context.screen.draw(&[]);
    }

    fn note(&mut self, text: &str) {
        self.settle();
        self.context.screen.say(&Line::remark(text));
    }

    async fn cancel(&mut self) -> Result<()> {
        self.is_cancelled = true;
        self.note("Cancelling; Ctrl-C again leaves at once.");
        self.context.client.cancel(&self.follow.thread, Some(&self.follow.turn)).await?;
        Ok(())
    }

    fn request_to_present(&self) -> Option<Request> {
        if self.follow.policy == RequestPolicy::Deny || self.is_cancelled {
            return None;
        }
        self.view.requests().iter().find(|request| !self.presented.contains(&request.id)).cloned()
    }

    async fn present(&mut self, request: &Request) -> Result<()> {
        self.presented.push(request.id.clone());
        self.settle();
        self.context.flush()?;
        let was_live = self.live.take().is_some();
        let is_settled = self.ask(request).await;
        self.live = was_live.then(echo::mute);
        let mut lines = match is_settled {
            Ok(true) => return Ok(()),
            Err(Stop::Failed(failure)) => error::failure(&failure),
            _ => Vec::new(),
        };
        lines.extend(self.describe(request, self.context.screen.width()));
        lines.extend(request::how_to_answer(&self.follow.thread, request));
        self.context.screen.lines(Stream::Err, &lines);
        Ok(())
    }

    /// False if the request cannot be asked here. The turn's other events wait in the log meanwhile.
    async fn ask(&mut self, request: &Request) -> Result<bool> {
        let asks = self.follow.policy == RequestPolicy::Ask;
        let width = self.follow.terminal.as_ref().filter(|_| asks).map(Terminal::width);
        let description = width.map(|width| self.describe(request, width));
        let Follow { thread, after, terminal, interrupt, .. } = &self.follow;
        let (Some(terminal), Some(description), Some(menu)) =
            (terminal, description, Menu::of(request))
        else {
            return Ok(false);
        };
        let client = &self.context.client;
        let answer = tokio::select! {
            biased;
            () = interrupt.wait() => return Ok(true),
            closed = until_closed(client, thread, *after, &request.id) => Err(closed?),
            answer = ask::request(terminal, &description, &menu) => Ok(answer),
        };
        match answer {
            Ok(answer) => {
                let answer = answer.map_err(|error| Stop::could_not("ask", &error))?;
                client.answer(thread, Some(&request.id), answer).await?;
            }
            Err(RequestOutcome::Answered) => self.note("Answered elsewhere."),
            Err(_) => self.note("The request is no longer open."),
        }
        Ok(true)
    }

    fn describe(&mut self, request: &Request, width: usize) -> Vec<Line> {
        let item = self.view.review(request);
        let blob_path = |blob: &_| self.context.client.blob_path(&self.follow.thread, blob);
        request::describe(request, item.as_ref(), &self.follow.folder, blob_path, width)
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
